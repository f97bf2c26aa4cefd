"""What a running gateway holds in memory, worked out again for a view from its copy."""

import math
from collections.abc import Callable
from typing import Literal

from fogward.analysis.ecg.rules import EcgState
from fogward.analysis.risk_features import REACH_S
from fogward.analysis.tracks import silent_after
from fogward.domain.measures import ALL_MEASURES
from fogward.domain.time import LATE_AFTER
from fogward.gateway.board import Board
from fogward.gateway.device_watch import DeviceWatch
from fogward.gateway.gateway import Gateway
from fogward.gateway.patient_watch import PatientWatch
from fogward.gateway.risk_stage import MOST_AT_ONCE
from fogward.gateway.risk_trend import read_chart
from fogward.gateway.risk_watch import RECALL_S, RiskWatch
from fogward.gateway.views import DeviceState, Tile, Ward
from fogward.hub.site import HubSite
from fogward.store.rows import HISTORY, as_json
from fogward.store.waveforms import SIGNALS

BEHIND_S = 5
_GATHERED_CHUNK_S = 6.0
"""Waveforms gather before they are sent, so an ECG is given five times this to come."""
_STOPPED = {"device_silent", "ecg_lost"}
_NEWEST_CHUNKS = f"""SELECT names.id, (time + delay) / 1e3 FROM chunks JOIN names ON key = source
    WHERE NOT flags & {HISTORY} AND chunks.id IN (
        SELECT (SELECT id FROM chunk_index WHERE patient = ? AND signal = value
            ORDER BY time DESC LIMIT 1)
        FROM json_each('{as_json(list(SIGNALS))}'))"""


class CopiedBoard(Board):
    """It calls nothing live, and no device silent, that the hub cannot know to be so."""

    def __init__(self, view: Gateway, site: HubSite) -> None:
        super().__init__(view.monitor, view.alarms, view.clock)
        self._site = site

    def ward(self) -> Ward:
        ward = super().ward()
        ward.tiles = [self._as_known(tile) for tile in ward.tiles]
        return ward

    def tile(self, patient_id: str) -> Tile:
        return self._as_known(super().tile(patient_id))

    def _as_known(self, tile: Tile) -> Tile:
        if not self._site.in_touch:
            tile.risk, tile.ecg = None, tile.ecg and "silent"
            for latest in tile.vitals.values():
                latest.state = "late" if latest.state == "live" else latest.state
        return tile

    def _state(self, watch: DeviceWatch) -> DeviceState:
        state = super()._state(watch)
        if state == "retired" or watch.device.interval_s is None:
            return state
        if not self._site.in_touch:
            return "unknown"
        if (alarm := self._alarms.of(watch.device.id).get("device_silent")) and alarm.holds:
            return "silent"
        if state != "silent":
            return state
        if self._site.standing.behind_s > BEHIND_S:
            return "unknown"
        waited = self._clock.steady() - watch.heard
        on_its_way = watch.last_reading is not None and waited < silent_after(_GATHERED_CHUNK_S)
        return "sending" if on_its_way else "silent"


def recollect(view: Gateway, risks: dict[str, RiskWatch]) -> dict[str, RiskWatch]:
    """Fill a new view. Return the patients' risks, which spare the next view most of that work."""
    view.recall()
    heard: dict[str, float] = {}

    def note(device_id: str, arrived: float) -> None:
        heard[device_id] = max(arrived, heard.get(device_id, arrived))

    for watch in view.monitor.patients.values():
        _recall_ecg(view, watch)
        watch.has_fever = watch.patient.id in view.fevers.book.followed
        for track in watch.vitals.tracks():
            if track.source.id and track.source.interval_s and not track.source.derived:
                note(track.source.id, track.arrived)
    now, steady = view.clock.now(), view.clock.steady()
    for key, each in view.monitor.devices.items():
        if not each.device.retired:
            _note_arrivals(view, each.device.patient_id or key, note, readings=key not in heard)
        each.last_reading = heard.get(key)
        each.heard = steady - (now - heard.get(key, each.device.added.timestamp()))
    return _score(view, risks)


def _note_arrivals(
    view: Gateway, chart: str, note: Callable[[str, float], None], *, readings: bool
) -> None:
    queries, until = view.store.queries, view.clock.now() + LATE_AFTER
    for device_id, arrived in queries.rows(_NEWEST_CHUNKS, (view.store.log.names.find(chart),)):
        note(device_id, arrived)
    for reading in queries.last_readings(chart, 0, until, 1, ALL_MEASURES) if readings else ():
        note(reading.source, reading.arrived)


def _recall_ecg(view: Gateway, watch: PatientWatch) -> None:
    """The newest chunk says whether it flows, and the gateway's alarms whether it can be read."""
    chunk = view.store.queries.last_ecg(watch.patient.id, view.clock.now() + LATE_AFTER)
    device = chunk and view.monitor.devices.get(chunk.source)
    if not chunk or not device or device.device.patient_id != watch.patient.id:
        return
    holding = {kind for kind, alarm in view.alarms.of(chunk.source).items() if alarm.holds}
    detached = math.isnan(chunk.samples[-1])
    quality: Literal["good", "unreadable", "lead_off"] = "good"
    if detached or "lead_off" in holding:
        quality = "lead_off"
    elif "ecg_unreadable" in holding:
        quality = "unreadable"
    watch.ecg[chunk.source] = EcgState(
        device_id=chunk.source,
        end=chunk.end,
        arrived=chunk.arrived,
        chunk_s=max(chunk.end - chunk.time, 0 if holding & _STOPPED else _GATHERED_CHUNK_S),
        late=bool(chunk.flags & HISTORY) or chunk.arrived - chunk.end > LATE_AFTER,
        quality=quality,
        detached=detached,
        ongoing={},
        rate=None,
        rhythm=None,
        ended={},
    )


def _score(view: Gateway, earlier: dict[str, RiskWatch]) -> dict[str, RiskWatch]:
    """Go on as the gateway's own stage does: a history is read again only when it is due."""
    now, watches = view.clock.now(), view.monitor.patients
    for key, watch in watches.items():
        watch.risk = risk = earlier.get(key, watch.risk)
        if not watch.vitals.scored:
            continue
        risk.is_due(watch.vitals, now)  # A new observation brings the reading forward.
        if risk.recall_at <= now:
            risk.recall_at = now + RECALL_S
            risk.remember(read_chart(view.store.queries, key, now - REACH_S, now), now)
    everyone = list(watches.values())
    for first in range(0, len(everyone), MOST_AT_ONCE):
        view.monitor.risk.refresh(everyone[first : first + MOST_AT_ONCE])
    return {key: watch.risk for key, watch in watches.items()}
