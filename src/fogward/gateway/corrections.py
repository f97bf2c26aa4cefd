"""Puts readings on the right chart, and lets scores and alarms follow."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from fogward.care.alarms import AlarmBook, copy_for
from fogward.domain.bluetooth import BeatIntervals
from fogward.domain.errors import ConflictError, InvalidError, StoreError
from fogward.domain.examinations import STETHOSCOPE, Examination
from fogward.domain.fevers import Fever, FeverCheck
from fogward.domain.health import Fact
from fogward.domain.heart_assessments import HeartAssessment
from fogward.domain.home import FALLS, Entry
from fogward.domain.measures import ALL_MEASURES, POSITION
from fogward.domain.records import Activity, Alarm, Correction, Evidence, Finding, Note, Patient
from fogward.domain.team import CONTENTS, Contents
from fogward.domain.time import LATE_AFTER, MINUTE, Clock, moment
from fogward.domain.verdicts import FindingVerdict
from fogward.gateway.monitor import Monitor
from fogward.gateway.registry import Registry
from fogward.gateway.waveforms import WaveformStage
from fogward.store import recharting
from fogward.store.queries import FOREVER
from fogward.store.recharting import Moved
from fogward.store.rows import millis
from fogward.store.store import Store

_EXAMPLES = 12


def in_error(chart: str) -> str:
    """Return the chart that holds another's readings that were entered in error."""
    return f"error/{chart}"


class Corrections:
    """A correction is saved before it is carried out, so one that a crash cuts short is resumed."""

    def __init__(
        self,
        store: Store,
        registry: Registry,
        monitor: Monitor,
        waveforms: WaveformStage,
        alarms: AlarmBook,
        clock: Clock,
    ) -> None:
        self._store, self._registry, self._monitor = store, registry, monitor
        self._waveforms, self._alarms, self._clock = waveforms, alarms, clock
        self._unfinished = store.table(Correction)
        self._one_at_a_time = asyncio.Lock()

    async def move(
        self,
        origin: str,
        target: str,
        by: str,
        reason: str,
        *,
        reading_ids: list[int] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        device_id: str | None = None,
    ) -> Correction:
        """Move chosen readings, or a whole period with its waveforms, from one chart to another."""
        if origin == target:
            raise InvalidError("those readings are already this patient's")
        if reading_ids is None and since is None:
            raise InvalidError("choose the readings with reading_ids, or with since")
        if reading_ids is not None:
            times = await asyncio.to_thread(self._store.queries.times_of, reading_ids)
            since, until = moment(min(times, default=0)), moment(max(times, default=0))
        choice = {
            "reading_ids": reading_ids,
            "since": since,
            "until": until,
            "device_id": device_id,
        }
        done = await self._carry_out(self._begin(origin, target, by, reason, **choice))
        if not done.readings and not done.chunks:
            raise ConflictError("no such readings are there; someone may have moved them already")
        return done

    async def merge(self, duplicate_id: str, kept_id: str, by: str, reason: str) -> Patient:
        """Make two records of one person into one."""
        open_alarms = list(self._alarms.of(duplicate_id).values())
        self._registry.check_merge(duplicate_id, kept_id)
        for alarm in open_alarms:
            self._alarms.hand_over(alarm, kept_id, by)
        self._monitor.merge(duplicate_id, kept_id)
        self._registry.merge(duplicate_id, kept_id, by, reason)
        fixes = [
            self._begin(duplicate_id, kept_id, by, reason, merge=True),
            self._begin(in_error(duplicate_id), in_error(kept_id), by, reason, merge=True),
        ]
        for fix in fixes:
            await self._carry_out(fix)
        return self._registry.patients[kept_id]

    async def run(self) -> None:
        """Finish what a crash or a failing store left half done."""
        while True:
            for fix in self._unfinished:
                with suppress(StoreError):
                    await self._carry_out(fix)
            await asyncio.sleep(MINUTE)

    def _begin(
        self, origin: str, target: str, by: str, reason: str, **choice: object
    ) -> Correction:
        log = self._store.log
        log.key(target)
        fix = Correction(
            origin=origin,
            target=target,
            by=by,
            reason=reason,
            time=self._clock.moment(),
            last_id=log.last_id,
        )
        placing = self._registry.devices.get(origin) is not None
        return self._unfinished.put(replace(fix, placing=placing, **choice), "begun", by, reason)

    async def _carry_out(self, fix: Correction) -> Correction:
        async with self._one_at_a_time:
            if self._unfinished.get(fix.id) is None:
                return fix
            until = fix.until.timestamp() if fix.until else FOREVER
            while moved := await self._move_slice(fix, until):
                gone = {(measure, time) for measure, time, _ in moved.readings}
                self._follow(fix, moved, gone)
                await self._settle_history(fix, moved, gone)
                fix, until = _counted(fix, moved), moved.since - 0.001
            await self._refile(fix)
            fix = self._unfinished.put(replace(fix, done=True), "done", fix.by)
            await self._store.log.saved()
            return fix

    async def _move_slice(self, fix: Correction, until: float) -> Moved | None:
        log = self._store.log
        return await log.run_task(lambda db: recharting.move_slice(db, log.names, fix, until))

    def _follow(self, fix: Correction, moved: Moved, gone: set[tuple[str, int]]) -> None:
        """Judge both patients again, and let the open alarms follow their evidence."""
        lost = self._monitor.forget(fix.origin, gone, fix.device_id, ecg=moved.chunks > 0)
        target = self._monitor.patients.get(fix.target)
        watched = target is not None and not target.patient.care.comfort
        following = []
        for alarm in list(self._alarms.of(fix.origin).values()):
            evidence = alarm.evidence
            if evidence is None or alarm.technical:
                continue
            scoring = {name for name, points in (evidence.points or {}).items() if points}
            if not (scoring & lost if scoring else _rests_on(alarm, fix, gone)):
                continue
            if watched and _on_a_waveform(alarm):
                self._alarms.hand_over(alarm, fix.target, fix.by)
                continue
            self._alarms.retract(alarm, fix.by)
            if watched and scoring <= lost and evidence.time.timestamp() >= moved.since - 1:
                following.append(alarm)
        for chart in (fix.origin, fix.target):
            self._monitor.recall(chart, self._store.queries)
        # A stream that has stopped cannot raise its alarm again, so that goes across as it was.
        for alarm in following:
            if not alarm.holds and target:
                self._alarms.repeat_for(alarm, fix.target, fix.by)
                self._monitor.review_patient(target)

    async def _settle_history(
        self, fix: Correction, moved: Moved, gone: set[tuple[str, int]]
    ) -> None:
        """Let the alarms that had already ended follow too, so that reports count them rightly."""
        if fix.merge or fix.placing:
            return
        filed, put = self._store.queries.filed, self._store.log.put

        async def resting(chart: str) -> list[Alarm]:
            since = moved.since - LATE_AFTER
            closed = await asyncio.to_thread(filed, Alarm, chart, since=since, current=False)
            return [alarm for alarm in closed if _rests_on(alarm, fix, gone)]

        leaving, waiting = await resting(fix.origin), await resting(fix.target)
        for alarm in waiting:
            if alarm.retracted:
                put(replace(alarm, retracted=False), "readings brought back", fix.by)
        patient = self._registry.patients.get(fix.target)
        for alarm in leaving:
            if alarm.retracted:
                continue
            put(replace(alarm, retracted=True), "readings corrected", fix.by)
            known = any(
                (each.kind, each.started) == (alarm.kind, alarm.started) for each in waiting
            )
            if patient and not known:
                put(copy_for(alarm, patient.id, patient.ward, patient.bed), "moved", fix.by)

    async def _refile(self, fix: Correction) -> None:
        """Send the records that rest on the moved data after it."""
        if fix.reading_ids is None:
            await self._waveforms.settle(fix.origin)
        for record in await asyncio.to_thread(list, self._records_for(fix)):
            self._store.log.put(replace(record, patient_id=fix.target), "moved", fix.by, fix.reason)

    def _records_for(
        self, fix: Correction
    ) -> Iterator[
        Activity
        | Alarm
        | BeatIntervals
        | Finding
        | FindingVerdict
        | Note
        | Entry
        | Fact
        | HeartAssessment
        | Examination
        | Fever
        | FeverCheck
        | Contents
    ]:
        queries = self._store.queries
        for finding in queries.filed(Finding, fix.origin):
            if _covers(fix, finding.device_id, finding.start):
                yield finding
        for verdict in queries.filed(FindingVerdict, fix.origin):
            # A heart sound is not among a period's readings, and its verdict stays with it.
            stays = verdict.device_id == STETHOSCOPE and not fix.merge
            if _covers(fix, verdict.device_id, verdict.start) and not stays:
                yield verdict
        since = fix.since.timestamp() if fix.since else 0
        for minute in queries.filed(Activity, fix.origin, since=since):
            if _covers(fix, minute.device_id, minute.start):
                yield minute
        for run in queries.filed(BeatIntervals, fix.origin, since=since):
            if _covers(fix, run.device_id, run.start):
                yield run
        if fix.merge:
            yield from queries.filed(Alarm, fix.origin, current=False)
            yield from queries.filed(Note, fix.origin)
            yield from queries.filed(Examination, fix.origin)
            yield from queries.filed(Entry, fix.origin)
            yield from queries.filed(Fever, fix.origin, current=False)
            yield from queries.filed(FeverCheck, fix.origin)
            yield from queries.filed(Fact, fix.origin, current=False)
            yield from queries.filed(HeartAssessment, fix.origin, current=False)
            for part in CONTENTS:
                yield from queries.filed(part, fix.origin)


def _counted(fix: Correction, moved: Moved) -> Correction:
    examples = [
        Evidence(
            time=moment(time / 1000),
            measure=name,
            value=ALL_MEASURES[name].value(number),
            unit=ALL_MEASURES[name].unit,
        )
        for name, time, number in moved.readings[: _EXAMPLES - len(fix.examples)]
        if name not in POSITION  # Whoever may see the chart may see these.
    ]
    return replace(
        fix,
        readings=fix.readings + len(moved.readings),
        chunks=fix.chunks + moved.chunks,
        examples=[*fix.examples, *examples],
    )


def _rests_on(alarm: Alarm, fix: Correction, gone: set[tuple[str, int]]) -> bool:
    evidence = alarm.evidence
    if evidence is None or alarm.technical:
        return False
    if _on_a_waveform(alarm):
        return _covers(fix, alarm.device_id, evidence.time)
    time = millis(evidence.time.timestamp())
    measures = [evidence.measure] if evidence.points is None else [*evidence.points, "pulse_rate"]
    return any((measure, time) in gone for measure in measures)


def _on_a_waveform(alarm: Alarm) -> bool:
    return alarm.kind in FALLS or bool(alarm.evidence and alarm.evidence.ecg)


def _covers(fix: Correction, device_id: str | None, time: datetime) -> bool:
    """Say whether a correction takes in a device's waveforms at a time."""
    in_period = (fix.since or time) <= time <= (fix.until or time)
    return fix.reading_ids is None and fix.device_id in (None, device_id) and in_period
