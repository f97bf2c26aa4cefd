"""Erases patients in small steps, and finishes whatever a crash or a returning past has left."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from fogward.domain.erasure import Erasure, Erasures, Progress
from fogward.domain.errors import ConflictError, StoreError
from fogward.domain.time import MINUTE, Clock
from fogward.gateway.backups import Backups
from fogward.gateway.erasure import traces
from fogward.gateway.erasure.memory import Memory
from fogward.gateway.uplink.twin import Twin
from fogward.gateway.waveforms import WaveformStage
from fogward.store import belongings, erasing
from fogward.store.erased import AMONG, Erased
from fogward.store.rows import as_json
from fogward.store.store import Store

logger = logging.getLogger(__name__)

STEP_RECORDS = 200
LOOK_EVERY_S = 1.0
_REST_S = 0.02


class Eraser:
    def __init__(
        self,
        store: Store,
        memory: Memory,
        waveforms: WaveformStage,
        twin: Twin,
        backups: Backups,
        clock: Clock,
    ) -> None:
        self._store, self.memory, self._waveforms = store, memory, waveforms
        self._twin, self._backups, self._clock = twin, backups, clock
        self._wanted = asyncio.Event()
        self._again: dict[str, float] = {}
        """When to look once more, for what a request that was under way has written since."""

    def recall(self) -> None:
        spans = self._store.queries.rows("SELECT * FROM erased_spans")
        self.memory.refuse_resends(spans, just_erased=False)

    def last_step(self, patient_id: str) -> Erasure | None:
        return self._store.queries.record(Erasure, Erasure.id_for(patient_id))

    def report(self, unfinished: Collection[str] = ()) -> Erasures:
        """List every erasure, newest first. It reads the disk, so call it on a thread."""
        queries = self._store.queries
        steps, unswept = queries.filed(Erasure), {*erasing.unswept(queries), *unfinished}
        items = [
            Progress(
                patient_id=each.patient_id,
                time=each.time,
                by=each.by,
                finished=each.done and each.patient_id not in unswept,
            )
            for each in steps
        ]
        data = self._store.path.parent
        return Erasures(items, traces.out_of_reach(data, queries, self._backups.schedule))

    async def begin(self, patient_id: str, by: str) -> Progress:
        """Take the first step, after which the patient is on no page and cannot be brought back."""
        patient, queries = self.memory.erasable(patient_id), self._store.queries
        await self._make_ready()
        charts = await asyncio.to_thread(belongings.charts_of, queries, patient_id)
        found = await asyncio.to_thread(belongings.find, queries, charts)
        if self._twin.fetching:
            raise ConflictError("the gateway is still getting its past back from the hub")
        if self.memory.erasable(patient_id) is not patient:
            raise ConflictError("this patient's record has just been changed; look at it again")
        now, step_id = self._clock.moment(), Erasure.id_for(patient_id)
        base = Erasure(id=step_id, patient_id=patient_id, time=now, by=by, charts=())
        await self.take(_first_step(base, found))
        return Progress(patient_id=patient_id, time=now, by=by, finished=False)

    async def take(self, step: Erasure) -> None:
        """Save a step with its deletions. The rest of its erasure follows by itself."""
        log, step = self._store.log, replace(step, last_id=self._store.log.last_id)
        if self.memory.holds(step.records):
            self._let_go(step, step.records)
        self.memory.refuse_resends(step.spans, just_erased=True)
        log.clear(step, "erased", partial(erasing.carry_out, step=step))
        self._wanted.set()
        if not await log.settled():
            raise StoreError(
                f"the erasure could not be saved ({log.failure}); it goes on when the store works "
                "again, and is undone if the gateway stops before then"
            )

    async def run(self) -> None:
        while True:
            self._wanted.clear()
            try:
                await self._look()
            except Exception as error:
                if not isinstance(error, StoreError):  # That has an alarm of its own.
                    logger.exception("An erasure failed, and will be tried again.")
                await asyncio.sleep(MINUTE)
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_EVERY_S):
                    await self._wanted.wait()

    async def _look(self) -> None:
        if self._store.held_still:  # During a backup, every write makes the WAL longer.
            return
        unswept = await asyncio.to_thread(erasing.unswept, self._store.queries)
        for patient_id in unswept:
            await self._sweep(patient_id)
            self._again[patient_id] = self._clock.steady() + MINUTE
        for patient_id, due in list(self._again.items()):
            if self._clock.steady() > due:
                del self._again[patient_id]
                await self._sweep(patient_id)

    async def _sweep(self, patient_id: str) -> None:
        log, queries = self._store.log, self._store.queries
        self.recall()
        while True:
            await self._make_ready()
            turn = erasing.unswept(queries).get(patient_id, -1)
            if (step := self.last_step(patient_id)) is None:  # It was forged, and is repaired.
                break
            query = f"SELECT id FROM erased_records WHERE id {AMONG}"
            held = await asyncio.to_thread(queries.rows, query, (as_json(self.memory.ids()),))
            self._let_go(step, [each for (each,) in held])
            if self._twin.fetching:  # Corrections that decide whose a row is may be yet to come.
                return
            if not await self._pass(step):
                break
        if await log.between_commits(erasing.empty_wal):
            await log.run_task(partial(erasing.swept, patient_id=patient_id, turn=turn))

    async def _pass(self, last: Erasure) -> bool:
        """Take the steps for all that is left, and say whether there were any."""
        queries, site_id = self._store.queries, self._store.log.site_id
        base = replace(last, records=(), scrubbed=(), spans=(), until=None, done=False)
        if self._waveforms.ready:
            await self._waveforms.settle(last.patient_id)
        found = await asyncio.to_thread(belongings.find, queries, last.charts)
        later = found.later + await asyncio.to_thread(
            lambda: traces.evidence(queries, site_id, Erased.read(queries))
        )
        base = replace(base, charts=tuple(found.charts))
        steps = [_first_step(base, found)] if found.first or found.scrubbed else []
        for start in range(0, len(later), STEP_RECORDS):
            steps.append(replace(base, records=tuple(later[start : start + STEP_RECORDS])))
        for step in steps:
            await self.take(step)
            await asyncio.sleep(_REST_S)
        unfinished = bool(steps) or not last.done
        while rows := await asyncio.to_thread(erasing.next_rows, queries, base.charts):
            await self.take(replace(base, until=rows[0], spans=rows[1]))
            await asyncio.sleep(_REST_S)
            unfinished = True
        if unfinished:  # A hub also holds the waveforms that were pruned here.
            await self.take(replace(base, until=erasing.ALL_TIME, done=True))
        return unfinished

    async def _make_ready(self) -> None:
        """Any task also has the end of the log indexed, which is how a chart's rows are found."""
        await self._store.log.run_task(lambda db: db.execute(erasing.LIST_CORRECTIONS).fetchall())

    def _let_go(self, step: Erasure, erased: Collection[str]) -> None:
        if patients := list(filter(None, map(self.memory.registry.patients.get, step.charts))):
            self._store.log.execute(partial(traces.clear_refused, patients=patients))
        self.memory.forget(step, erased)


def _first_step(base: Erasure, found: belongings.Belongings) -> Erasure:
    return replace(
        base,
        charts=tuple(dict.fromkeys(found.charts)),
        records=tuple(found.first),
        scrubbed=tuple(found.scrubbed),
        spans=tuple(found.spans),
    )
