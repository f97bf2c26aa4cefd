"""Plays a patient's stored ECG to the gateway's own lanes, as and when it first arrived."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import NamedTuple, cast

from fogward.analysis.ecg import EcgModels, Person
from fogward.analysis.streams import BRIDGE_S
from fogward.domain.limits import Limit
from fogward.domain.measures import MEASURES
from fogward.domain.records import Finding
from fogward.domain.time import Clock
from fogward.gateway.monitor import Monitor
from fogward.gateway.waveforms.ecg import PEOPLE_EVERY_S, EcgPlug
from fogward.gateway.waveforms.lanes import IDLE_S, Lanes, News
from fogward.hub.spark.history import History
from fogward.store import scans, waveforms
from fogward.store.queries import FOREVER, Queries
from fogward.store.rows import AGAIN, HISTORY, Chunk, as_json, millis
from fogward.store.site_log import SiteLog
from fogward.store.store import Store

_PIECE_ROWS = 500
_TOLD_WITHIN_S = 3 * BRIDGE_S


class Replayed(NamedTuple):
    findings: list[Finding]
    spans: dict[str, list[list[float]]]
    """By device, the start and end of each stretch that the hub holds."""
    unsettled: dict[str, float]
    """For each device that may still be sending, from when its gateway may have more to say."""
    seconds: float


class _Then(Clock):
    time = 0.0

    def now(self) -> float:
        return self.time

    steady = now


class _Plug(EcgPlug):
    """The lanes get what the gateway knew at the time, and nothing that could chart or alarm."""

    def __init__(self, queries: Queries, models: EcgModels, clock: Clock) -> None:
        self._queries, self._history = queries, History(queries)
        self._met: dict[str, float] = {}
        monitor = SimpleNamespace(
            models=SimpleNamespace(ecg=models),
            heart_rate_limit=self._limit,
            take_ecg=Monitor.take_ecg,
        )
        store = SimpleNamespace(queries=queries)
        super().__init__(cast(Store, store), cast(Monitor, monitor), clock)

    def meet(self, patient_id: str) -> None:
        now = self.clock.now()
        if abs(now - self._met.get(patient_id, 0)) >= PEOPLE_EVERY_S:
            self._met[patient_id] = now
            patient, age, _ = self._history.at(patient_id, now)
            pressures = (self._latest(patient_id, name) for name in ("systolic", "diastolic"))
            self.people[patient_id] = Person(age, patient.sex if patient else None, *pressures)

    def _limit(self, patient_id: str) -> Limit:
        return self._history.at(patient_id, self.clock.now()).limits["heart_rate"]

    def _latest(self, patient_id: str, measure: str) -> float | None:
        now = self.clock.now()
        found = self._queries.newest(patient_id, measure, now - MEASURES[measure].expires_s, now, 1)
        return found[0].number if found else None


def replay(log: SiteLog, chart: str, models: EcgModels, now: float) -> Replayed:
    clock = _Then()
    plug = _Plug(log.queries, models, clock)
    lanes = Lanes({"ecg": plug}, clock)
    findings: dict[str, Finding] = {}
    spans: dict[str, list[list[float]]] = {}
    unsettled: dict[str, float] = {}
    seconds = 0.0

    def keep(news: News) -> None:
        # An episode is told again as it grows. The calls, which chart and alarm, are never made.
        findings.update((each.id, each) for each in news.records if isinstance(each, Finding))

    for chunk in _as_they_arrived(log, chart):
        # A correction may have moved it since, but it was judged as its first patient's.
        news, patient_id, clock.time = News(), chunk.patient_id or chart, chunk.arrived
        lanes.tend(news)
        plug.meet(patient_id)
        lanes.take(chunk, patient_id, news, again=False)
        keep(news)
        seconds += chunk.end - chunk.time
        _extend(spans.setdefault(chunk.source, []), chunk)
        if chunk.arrived > now - IDLE_S and not chunk.flags & HISTORY:
            edge = chunk.end - _TOLD_WITHIN_S
            unsettled[chunk.source] = max(edge, unsettled.get(chunk.source, edge))
    news, clock.time = News(), FOREVER
    lanes.tend(news)
    keep(news)
    return Replayed(list(findings.values()), spans, unsettled, seconds)


def _as_they_arrived(log: SiteLog, chart: str) -> Iterator[Chunk]:
    scan = scans.Scan([chart], 0, millis(FOREVER), False, 100 * _PIECE_ROWS)
    ids = sorted(
        row[1] for rows in scans.chunks(log.queries, scan, [waveforms.ECG]) for row in rows
    )
    with log.queries.connection() as db:
        log.names.read(db)
    query = f"""SELECT * FROM chunks WHERE id IN (SELECT value FROM json_each(?))
        AND NOT flags & {AGAIN} ORDER BY id"""
    for start in range(0, len(ids), _PIECE_ROWS):
        rows = log.queries.rows(query, (as_json(ids[start : start + _PIECE_ROWS]),))
        yield from map(log.queries.chunk, rows)


def _extend(spans: list[list[float]], chunk: Chunk) -> None:
    if spans and spans[-1][0] <= chunk.time <= spans[-1][1] + IDLE_S:
        spans[-1][1] = max(spans[-1][1], chunk.end)
    else:
        spans.append([chunk.time, chunk.end])
