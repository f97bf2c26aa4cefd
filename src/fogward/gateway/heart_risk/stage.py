"""Keeps each patient's heart-disease risk in step with their record and their chart."""

import asyncio
import logging
import time
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from fogward.analysis.heart_risk import HeartRisk, HeartRiskAnalyser
from fogward.analysis.heart_risk.unreferred import assess_unreferred
from fogward.domain.health import Findings
from fogward.domain.heart_assessments import HeartAssessment, Known
from fogward.domain.records import Patient
from fogward.domain.time import HOUR, MINUTE, Clock
from fogward.gateway.heart_risk.inputs import Unused, choose
from fogward.gateway.heart_risk.readings import PRESSURE_COUNTS_S, SHOCK_BELOW, from_chart
from fogward.gateway.messages import Messages
from fogward.gateway.messages.wording import who
from fogward.gateway.monitor import Monitor
from fogward.gateway.record.book import RecordBook
from fogward.gateway.registry import Registry
from fogward.models.heart import KIND
from fogward.store.store import Store

logger = logging.getLogger(__name__)

READINGS_EVERY_S = 10.0
ADMITTED_EVERY_S = 5 * MINUTE
DISCHARGED_EVERY_S = 6 * HOUR
"""Imports, corrections and ageing give no signal, so everyone also has a regular turn."""
WORTH_KEEPING = 0.05
"""Readings alone must move the risk this far to be stored, or to lower the level."""
NEWS_AGAIN_AFTER = timedelta(days=30)
_UNWELL_FROM = 5
_IDLE_S = 0.5
_REST = 9
_RANK = {None: -1, "low": 0, "normal": 1, "high": 2}


class Assessed(Struct, frozen=True):
    time: datetime
    result: HeartRisk
    inputs: tuple[Known, ...]
    unused: list[Unused]


class _Turn(NamedTuple):
    time: float
    readings: tuple[float, ...]


class HeartStage:
    """Intake never calls this. It looks at the ward, and only at patients with heart findings."""

    def __init__(
        self,
        store: Store,
        registry: Registry,
        record: RecordBook,
        monitor: Monitor,
        messages: Messages,
        clock: Clock,
    ) -> None:
        self._store, self._patients, self._record = store, registry.patients, record
        self._monitor, self._messages, self._clock = monitor, messages, clock
        self._spells = store.table(HeartAssessment)
        self.stored = {spell.patient_id: spell for spell in self._spells}
        """Each patient's present spell, which says whether they are `urgent`."""
        self.latest: dict[str, Assessed] = {}
        self._turns: dict[str, _Turn] = {}
        self._changed = dict.fromkeys([*record.patient_ids, *self.stored])
        self._complained = -HOUR
        record.on_change = self._follow

    @property
    def analyser(self) -> HeartRiskAnalyser:
        return self._monitor.models.made(KIND, HeartRiskAnalyser)

    async def assess(self, patient_id: str) -> Assessed:
        """Assess a patient now. What is worth keeping is stored, and a high risk is told."""
        queries, devices = self._store.queries, self._monitor.devices
        turn = _Turn(self._clock.steady(), self._last_readings(patient_id))
        if followed := self._is_followed(patient_id):
            self._turns[patient_id] = turn
        charted = await asyncio.to_thread(
            from_chart, queries, patient_id, devices, self._clock.now()
        )
        patient, now = self._patients[patient_id], self._clock.moment()
        charted, passed_over = self._at_rest(patient_id, charted)
        findings, used, unused = choose(patient, self._record.of(patient_id), charted, now)
        result = assess_unreferred(self.analyser, findings)
        if (spell := self.stored.get(patient_id)) and _is_flicker(spell, result, used):
            result = replace(result, level=spell.level)
        assessed = Assessed(now, result, used, unused + passed_over)
        if followed and not patient.merged_into:
            self.latest[patient_id] = assessed
            self._keep(patient, assessed)
        return assessed

    def forget(self, patient_id: str) -> None:
        for held in (self.stored, self.latest, self._turns, self._changed):
            held.pop(patient_id, None)

    async def catch_up(self) -> None:
        """Assess everyone whose record has changed, and who is still waiting."""
        for patient_id in list(self._changed):
            await self._take_turn(patient_id)

    async def run(self) -> None:
        while True:
            if due := list(self._changed) or self._due():
                await self._store.log.settled()
            for patient_id in due:
                began = time.monotonic()
                await self._take_turn(patient_id)
                await asyncio.sleep(min(_IDLE_S, _REST * (time.monotonic() - began)))
            await asyncio.sleep(_IDLE_S)

    async def _take_turn(self, patient_id: str) -> None:
        try:
            if self._is_followed(patient_id):
                await self.assess(patient_id)
        except Exception:
            self.latest.pop(patient_id, None)
            if self._clock.steady() - self._complained >= HOUR:
                self._complained = self._clock.steady()
                logger.exception("Assessing heart-disease risk failed.")
        # An assessment reads the record after its only wait, so no change is missed here.
        self._changed.pop(patient_id, None)

    def _is_followed(self, patient_id: str) -> bool:
        facts = self._record.of(patient_id)
        return patient_id in self.stored or any(isinstance(f.detail, Findings) for f in facts)

    def _due(self) -> list[str]:
        now, due = self._clock.steady(), []
        for patient_id, turn in self._turns.items():
            every = DISCHARGED_EVERY_S
            if patient_id in self._monitor.patients:
                news = self._last_readings(patient_id) != turn.readings
                every = READINGS_EVERY_S if news else ADMITTED_EVERY_S
            if now - turn.time >= every:
                due.append(patient_id)
        return due

    def _last_readings(self, patient_id: str) -> tuple[float, ...]:
        watch = self._monitor.patients.get(patient_id)
        return tuple(map(watch.vitals.last_time, ("systolic", "cholesterol"))) if watch else ()

    def _at_rest(self, patient_id: str, charted: list[Known]) -> tuple[list[Known], list[Unused]]:
        """While a patient is acutely ill, keep the pressure from before."""
        watch, now = self._monitor.patients.get(patient_id), self._clock.now()
        if watch is None:
            return charted, []
        score, track = watch.vitals.score(now), watch.vitals.latest(now).get("systolic")
        shocked = track and now < track.expires and track.good < SHOCK_BELOW
        if not shocked and not (score and score.total >= _UNWELL_FROM):
            return charted, []
        before = self.latest.get(patient_id) or self.stored.get(patient_id)
        kept = [
            each
            for each in (before.inputs if before else ())
            if (each.name, each.source) == ("systolic", "chart")
            and each.time
            and now - each.time.timestamp() <= PRESSURE_COUNTS_S
        ]
        why = Unused("The latest blood pressure", None, "taken while acutely ill, so not at rest")
        return kept + [each for each in charted if each.name != "systolic"], [why] * bool(track)

    def _keep(self, patient: Patient, assessed: Assessed) -> None:
        spell, result, now = self.stored.get(patient.id), assessed.result, assessed.time
        new = HeartAssessment(
            patient_id=patient.id,
            since=now,
            assessed=now,
            level=result.level,
            risk=result.risk,
            inputs=assessed.inputs,
            model=result.model,
            urgent=result.level == "high",
            told=spell.told if spell else None,
        )
        if spell and not spell.urgent:
            lower_since = spell.lower_since or spell.since
            new = replace(new, lower_since=None if new.urgent else lower_since)
            if now - lower_since >= NEWS_AGAIN_AFTER:
                new = replace(new, told=None)
        if new.urgent and not new.told and self._tell(patient, new):
            new = replace(new, told=now)
        if spell and spell.level == new.level:
            if spell.told == new.told and _is_much_the_same(spell, result, assessed.inputs):
                return
            new = replace(new, id=spell.id, since=spell.since)
        elif spell:
            self._spells.change(spell, "ended", until=now)
        elif new.level is None:
            return
        self.stored[patient.id] = self._spells.put(new, "assessed")

    def _tell(self, patient: Patient, spell: HeartAssessment) -> bool:
        if patient.discharged or patient.care.comfort:
            return False
        text = (
            f"{who(patient, patient.ward, patient.bed)}: findings suggest a high chance of "
            "narrowed heart arteries. This is not an alarm. A doctor should review it."
        )
        key = f"heart-risk/{spell.id}"
        return bool(self._messages.send(key, "Heart-disease risk", text, patient_id=patient.id))

    def _follow(self, patient_id: str) -> None:
        kept_id = self._patients[patient_id].merged_into
        self._changed[kept_id or patient_id] = None
        if kept_id is None:
            return
        self.latest.pop(patient_id, None)
        self._turns.pop(patient_id, None)
        if spell := self.stored.pop(patient_id, None):
            # One person has one spell, and their circle is not told a second time.
            spell = replace(spell, patient_id=kept_id)
            if own := self.stored.get(kept_id):
                self._spells.change(spell, "merged", until=self._clock.moment())
                spell = replace(own, told=own.told or spell.told)
            self.stored[kept_id] = self._spells.put(spell, "merged")


def _is_much_the_same(spell: HeartAssessment, result: HeartRisk, used: tuple[Known, ...]) -> bool:
    """Say whether only readings have changed since a spell was stored, and the risk but little."""
    old, new = ([k for k in inputs if k.source != "chart"] for inputs in (spell.inputs, used))
    moved = abs((result.risk or 0) - (spell.risk or 0))
    return (old, spell.model) == (new, result.model) and moved < WORTH_KEEPING


def _is_flicker(spell: HeartAssessment, result: HeartRisk, used: tuple[Known, ...]) -> bool:
    falls = 0 <= _RANK[result.level] < _RANK[spell.level]
    return falls and _is_much_the_same(spell, result, used)
