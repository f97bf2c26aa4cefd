"""Answers the questions of someone reviewing an ECG, with all the work off the event loop."""

import asyncio
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from fogward.analysis.ecg.rules import EcgState
from fogward.domain.records import Patient
from fogward.domain.time import Clock
from fogward.gateway.ecg_review.blocks import Blocks
from fogward.gateway.ecg_review.findings import KINDS, AfBurden, FindingView, af_burden, findings_in
from fogward.gateway.ecg_review.holter import write_report
from fogward.gateway.ecg_review.strips import MarkedRun, marked_runs
from fogward.gateway.ecg_review.summary import EcgSummary, summarise
from fogward.gateway.monitor import Monitor
from fogward.store.store import Store

_BLOCKS_A_CALL = 18
"""Three hours, or about a second's work. A longer period is asked for again."""


class ReviewDesk:
    def __init__(self, store: Store, monitor: Monitor, clock: Clock) -> None:
        self._store, self._monitor, self._clock = store, monitor, clock
        self._blocks = Blocks(store, monitor.models)

    async def findings(
        self, patient_id: str, since: float, until: float, kinds: Sequence[str] = KINDS
    ) -> list[FindingView]:
        asked = (self._store.queries, patient_id, since, until)
        return await asyncio.to_thread(findings_in, *asked, kinds, self._live(patient_id))

    async def af_burden(self, patient_id: str, since: float, until: float) -> AfBurden:
        asked = (self._store.queries, patient_id, since, until)
        return await asyncio.to_thread(af_burden, *asked, self._live(patient_id))

    async def strip(self, patient_id: str, since: float, until: float) -> list[MarkedRun]:
        analysed = await self._blocks.analyse(patient_id, since, until)
        asked = (self._store.queries, patient_id, since, until)
        return await asyncio.to_thread(marked_runs, *asked, analysed.stretches)

    async def summary(self, patient_id: str, since: float, until: float) -> EcgSummary:
        analysed = await self._blocks.analyse(patient_id, since, until, _BLOCKS_A_CALL)
        findings = await self.findings(patient_id, since, until)
        af = await self.af_burden(patient_id, since, until)
        return await asyncio.to_thread(summarise, analysed, findings, af, since, until)

    async def report(self, patient: Patient, zone: ZoneInfo, since: float, until: float) -> str:
        analysed = await self._blocks.analyse(patient.id, since, until)
        findings = await self.findings(patient.id, since, until)
        af = await self.af_burden(patient.id, since, until)
        parts = (analysed.stretches, findings, af, (since, until))
        return await asyncio.to_thread(write_report, self._store.queries, patient, zone, *parts)

    def close(self) -> None:
        """Wait for the block under way, which is reading the store."""
        self._blocks.close()

    def _live(self, patient_id: str) -> list[EcgState]:
        watch, now = self._monitor.patients.get(patient_id), self._clock.now()
        return [state for state in watch.ecg.values() if state.is_live(now)] if watch else []
