"""Scores the ward's risk of sepsis in batches, and reads each patient's history off the loop."""

import asyncio
import heapq
import logging
import time
from collections.abc import Iterable, Mapping

import numpy as np

from fogward.analysis.risk import RiskAnalyser
from fogward.analysis.risk_features import REACH_S, Chart
from fogward.domain.errors import ConflictError, FogwardError
from fogward.domain.time import HOUR, Clock
from fogward.gateway.models.in_use import InUse
from fogward.gateway.patient_watch import PatientWatch
from fogward.gateway.risk_trend import read_chart
from fogward.gateway.risk_watch import RECALL_S, RiskWatch
from fogward.models.risk import KIND
from fogward.store.store import Store

logger = logging.getLogger(__name__)

_IDLE_S = 0.5
MOST_AT_ONCE = 8
"""Scores in one tick. Devices that send spot readings without pause must not slow the intake."""
_REST = 19
"""After a read, the stage rests this many times as long, so monitoring keeps the processor."""


class RiskStage:
    """A fault here costs the risk and nothing else: the rules go on without it."""

    def __init__(self, patients: Mapping[str, PatientWatch], models: InUse, clock: Clock) -> None:
        self._patients, self._models, self._clock = patients, models, clock
        self._complained = -HOUR
        self._fault = ""
        try:
            models.made(KIND, RiskAnalyser)
        except FogwardError as error:
            self._fault = str(error)
            logger.error("No risk of sepsis will be given: %s", error)

    @property
    def analyser(self) -> RiskAnalyser:
        if self._fault:
            raise ConflictError(f"no risk model is loaded: {self._fault}")
        return self._models.made(KIND, RiskAnalyser)

    def refresh(self, watches: Iterable[PatientWatch]) -> None:
        """Score those of these patients who are due, the longest waiting first."""
        now = self._clock.now()
        due = [
            each for each in watches if each.vitals.scored and each.risk.is_due(each.vitals, now)
        ]
        due = heapq.nsmallest(MOST_AT_ONCE, due, key=lambda each: each.risk.last_turn)
        try:
            if due and not self._fault:
                _score(due, self.analyser, now)
                return
        except Exception:
            self._complain("Scoring the risk of sepsis failed.")
        for watch in due:
            watch.risk.take(None, 1.0, [])

    async def run(self, store: Store) -> None:
        """Keep the histories in step with the store, the longest wanted first."""
        while not self._fault:
            watch = min(self._patients.values(), key=lambda w: w.risk.recall_at, default=None)
            if watch is None or watch.risk.recall_at > self._clock.now():
                await asyncio.sleep(_IDLE_S)
                continue
            saved = await store.log.settled()
            began = time.monotonic()
            await self._recall(watch.patient.id, watch.risk, store, saved)
            await asyncio.sleep(min(_IDLE_S, _REST * (time.monotonic() - began)))

    async def _recall(self, patient_id: str, risk: RiskWatch, store: Store, saved: bool) -> None:
        now, stored = self._clock.now(), None
        risk.recall_at = now + RECALL_S
        try:
            # While the store cannot save, memory knows more than it does.
            if saved or not risk.recalled:
                period = (now - REACH_S, now)
                stored = await asyncio.to_thread(read_chart, store.queries, patient_id, *period)
        except Exception:
            self._complain("A history could not be read for the risk of sepsis.")
        risk.remember(stored, now)

    def _complain(self, message: str) -> None:
        if self._clock.steady() - self._complained >= HOUR:
            self._complained = self._clock.steady()
            logger.exception(message)


def _score(watches: list[PatientWatch], analyser: RiskAnalyser, now: float) -> None:
    charts, tracks = zip(*(each.risk.sample(each.vitals, now) for each in watches), strict=True)
    # Each chart ends in an empty row at the present, by when some of its readings have expired.
    present = Chart.of([(0, now, {})])
    ward = Chart.join([part for chart in charts for part in (chart, present)])
    lengths = np.array([len(chart.time) + 1 for chart in charts])
    ward = ward._replace(patient=np.repeat(np.arange(len(charts)), lengths))
    risks = analyser.assess(ward, np.cumsum(lengths) - 1)
    for watch, risk, current in zip(watches, risks, tracks, strict=True):
        watch.risk.take(risk, analyser.model.high, current)
