"""Turns the monitor's state into what screens show."""

from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
from msgspec.structs import asdict

from fogward.analysis.tracks import Track
from fogward.care.alarms import AlarmBook
from fogward.care.names import namesakes
from fogward.domain.presence import Near
from fogward.domain.records import URGENCY, Patient, Priority
from fogward.domain.time import HOUR, Clock, moment
from fogward.gateway.beds import place_order
from fogward.gateway.device_watch import DeviceWatch
from fogward.gateway.monitor import Monitor
from fogward.gateway.patient_watch import PatientWatch
from fogward.gateway.views import Alarms, DeviceState, DeviceView, Latest, Tile, Trace, Ward
from fogward.store.rows import Chunk


class Board:
    def __init__(self, monitor: Monitor, alarms: AlarmBook, clock: Clock) -> None:
        self._monitor, self._alarms, self._clock = monitor, alarms, clock
        self._namesakes: tuple[list[tuple[str, str]], set[str]] = ([], set())
        self.unreachable: Callable[[Iterable[str]], set[str]] = lambda patient_ids: set()
        self.near: Callable[[Iterable[Patient]], dict[str, Near]] = lambda patients: {}

    def ward(self) -> Ward:
        now = self._clock.now()
        clinical: dict[str | None, Priority] = {}
        priorities: dict[str | None, Priority] = {}
        for alarm in self._alarms.open():
            priorities.setdefault(alarm.patient_id, alarm.priority)
            if not alarm.technical:
                clinical.setdefault(alarm.patient_id, alarm.priority)
        watches = self._monitor.patients.items()
        alike = self._alike()
        tiles = [_tile(watch, priorities.get(key), key in alike, now) for key, watch in watches]
        alone = self.unreachable(self._monitor.patients)
        near = self.near(watch.patient for _, watch in watches)
        for tile in tiles:
            tile.nobody_to_reach, tile.near = tile.id in alone, near.get(tile.id)

        def sickness(tile: Tile) -> tuple[object, ...]:
            urgency = [
                URGENCY[each] if each else 0 for each in (tile.priority, clinical.get(tile.id))
            ]
            total = tile.news2.total if tile.news2 else 0
            return -urgency[0], -urgency[1], -total, place_order(tile.ward, tile.bed), tile.id

        tiles.sort(key=sickness)
        return Ward(time=moment(now), tiles=tiles, waiting_version=self._monitor.waiting_version)

    def tile(self, patient_id: str) -> Tile:
        """Return one patient's state, without what only the whole ward can tell."""
        return _tile(self._monitor.patients[patient_id], None, False, self._clock.now())

    def alarms(self) -> Alarms:
        return Alarms(time=self._clock.moment(), alarms=self._alarms.open())

    def device(self, device_id: str) -> DeviceView:
        watch = self._monitor.devices[device_id]
        last = None if watch.last_reading is None else moment(watch.last_reading)
        time, unread = watch.unread or (0, None)
        return DeviceView(
            **asdict(watch.device),
            last_reading=last,
            state=self._state(watch),
            battery=watch.battery.view(),
            unread=unread if self._clock.now() - time < HOUR else None,
        )

    def _alike(self) -> set[str]:
        patients = [watch.patient for watch in self._monitor.patients.values()]
        names = [(patient.id, patient.name) for patient in patients]
        if names != self._namesakes[0]:
            self._namesakes = (names, namesakes(patients))
        return self._namesakes[1]

    def _state(self, watch: DeviceWatch) -> DeviceState:
        if watch.device.retired:
            return "retired"
        expected = watch.last_reading is not None or watch.device.patient_id is not None
        if expected and watch.is_silent(self._clock.steady()):
            return "silent"
        if watch.last_reading is None:
            return "waiting"
        return "spot" if watch.device.interval_s is None else "sending"


def trace(chunk: Chunk, since: float = 0, until: float = float("inf")) -> Trace:
    """Return the part of a chunk that lies in a period."""
    first = max(0, int((since - chunk.time) * chunk.fs))
    last = int(np.ceil((min(until, chunk.end) - chunk.time) * chunk.fs))
    samples = chunk.samples[first:last].astype(np.float64).round(3)  # NaN is encoded as null.
    return Trace(
        patient_id=chunk.patient_id or "",
        time=chunk.time + first / chunk.fs,
        fs=chunk.fs,
        samples=samples.tolist(),
    )


def _tile(watch: PatientWatch, priority: Priority | None, namesake: bool, now: float) -> Tile:
    patient = watch.patient
    newest = max(watch.ecg.values(), key=lambda state: state.end, default=None)
    return Tile(
        id=patient.id,
        name=patient.name,
        unidentified=patient.unidentified,
        namesake=namesake,
        ward=patient.ward,
        bed=patient.bed,
        carers=patient.carers,
        care=patient.care,
        own_limits=bool(patient.limits),
        standby=patient.standby,
        due=watch.due(now),
        age=watch.age,
        sex=patient.sex,
        vitals={name: _latest(track, now) for name, track in watch.vitals.latest(now).items()},
        news2=watch.vitals.score(now),
        risk=watch.risk.latest if watch.vitals.scored else None,
        ecg=None if newest is None else newest.quality if newest.is_live(now) else "silent",
        priority=priority,
    )


def _latest(track: Track, now: float) -> Latest:
    state: Literal["live", "spot", "late", "expired"] = "live" if track.streaming else "spot"
    if now >= track.expires:
        state = "expired"
    elif track.late:
        state = "late"
    return Latest(
        value=track.measure.value(track.good),
        time=moment(track.good_time),
        age_s=round(max(0.0, now - track.good_time), 1),
        state=state,
        level=track.limit.level(track.good),
    )
