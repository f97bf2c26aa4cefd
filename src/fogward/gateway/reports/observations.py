"""A patient's readings as a chart's columns: one for each set, and one for each hour of streams."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from fogward.analysis.news2 import PARAMETERS, Score
from fogward.analysis.tracks import Source
from fogward.analysis.vitals import VitalsAnalyser
from fogward.domain.measures import MEASURES
from fogward.domain.records import Patient
from fogward.domain.time import HOUR, MINUTE, moment
from fogward.gateway.reports.sources import Sources
from fogward.store import lookback
from fogward.store.lookback import Minute, Spot

SET_TAKES_S = 10 * MINUTE
MOST_SPOTS_AN_HOUR = 12
"""More readings of one measure than this are a stream, whatever sent them."""

_LONGEST_CARRY_S = max(MEASURES[name].expires_s for name in PARAMETERS)
_STREAM = Source("stream", MINUTE, derived=True)


class Cell(Struct, omit_defaults=True):
    number: float
    carried: bool = False
    """Not taken with this column: an earlier or a streamed value that counts in its score."""
    range: tuple[float, float] | None = None
    """The lowest and highest reading of a streamed hour, whose `number` is their median."""


class Column(Struct, kw_only=True):
    time: datetime
    hourly: bool
    """Whether it sums up streams over the hour, or part of one, that ends at `time`."""
    cells: dict[str, Cell]
    """By measure. `heart_rate` stands for the pulse from any source."""
    news2: Score | None
    by: list[str]


class _Draft(NamedTuple):
    time: float
    cells: dict[str, Cell]
    spots: list[Spot]


@dataclass(frozen=True)
class Observations:
    columns: list[Column]
    streamed: list[Minute]
    scored: bool


def observations(
    sources: Sources, patient: Patient, since: float, until: float, *, thorough: bool = True
) -> Observations:
    """Return a period's columns, oldest first, scored by the analyser that the ward uses.

    Finding a spot reading among a stream of the same measure means reading the whole stream, so
    only a `thorough` look does. Any other counts it as part of the stream.
    """
    hours = _Hours(sources, until)
    start = hours.start_of(since - _LONGEST_CARRY_S)
    minutes = lookback.minutes(sources.queries, patient.id, start, until)
    searched_from = since - HOUR if thorough else until
    spots = _spots(sources, patient.id, minutes, hours, searched_from)
    streamed = list(_without(minutes, spots))
    by_minute: dict[float, dict[str, Minute]] = defaultdict(dict)
    for minute in streamed:
        by_minute[minute.start].setdefault(_row(minute.measure), minute)

    analyser = VitalsAnalyser()
    analyser.configure(patient.age(moment(until).date()), patient.limits, patient.care)
    drafts = [*_sets([spot for spot in spots if spot.time <= until]), *_hourly(streamed, hours)]
    columns = []
    for draft in sorted(drafts, key=lambda draft: draft.time):
        if draft.spots:
            # What the monitor showed goes in first, so that the nurse's own readings overtake it.
            began = draft.spots[0].time
            minute_start = began - began % MINUTE
            shown = by_minute.get(minute_start - MINUTE, {}) | by_minute.get(minute_start, {})
            numbers = {name: _typical([minute]) for name, minute in shown.items()}
            analyser.take(_STREAM, began - 1, began - 1, numbers)
        column = _scored(draft, analyser, sources)
        if draft.time > since:
            columns.append(column)
    recent = [minute for minute in streamed if minute.start >= since - MINUTE]
    return Observations(columns, recent, analyser.scored)


class _Hours:
    """The site's hours, which in some zones do not begin when UTC's do."""

    def __init__(self, sources: Sources, until: float) -> None:
        offset = sources.local(until).utcoffset()
        self._offset = offset.total_seconds() if offset else 0.0
        self.until = until

    def start_of(self, time: float) -> float:
        return time - (time + self._offset) % HOUR


def _spots(
    sources: Sources, chart: str, minutes: list[Minute], hours: _Hours, searched_from: float
) -> list[Spot]:
    counts: Counter[tuple[str, float]] = Counter()
    for minute in minutes:
        counts[minute.measure, hours.start_of(minute.start)] += minute.readings
    stretches = [
        (measure, start, start + HOUR, count <= MOST_SPOTS_AN_HOUR)
        for (measure, start), count in counts.items()
        if count <= MOST_SPOTS_AN_HOUR or start >= searched_from
    ]
    continuous = [device.id for device in sources.devices.values() if device.interval_s]
    spots = lookback.spots(sources.queries, chart, stretches, continuous)

    def series(spot: Spot) -> tuple[str, str, float]:
        return spot.source, spot.measure, hours.start_of(spot.time)

    sent = Counter(map(series, spots))
    return [spot for spot in spots if sent[series(spot)] <= MOST_SPOTS_AN_HOUR]


def _without(minutes: list[Minute], spots: list[Spot]) -> Iterator[Minute]:
    """Take the spot readings out of the minutes' means, which leaves the streams."""
    taken: dict[tuple[str, float], list[float]] = {}
    for spot in spots:
        taken.setdefault((spot.measure, spot.time - spot.time % MINUTE), []).append(spot.number)
    for minute in minutes:
        numbers = taken.get((minute.measure, minute.start))
        if not numbers:
            yield minute
        elif left := max(0, minute.readings - len(numbers)):
            yield minute._replace(readings=left, total=minute.total - sum(numbers))


def _sets(spots: list[Spot]) -> Iterator[_Draft]:
    """A set ends when its time is up, or when a measure is taken again."""
    sets: list[list[Spot]] = []
    for spot in spots:
        last = sets[-1] if sets else []
        again = any(each.measure == spot.measure for each in last)
        if last and not again and spot.time - last[0].time <= SET_TAKES_S:
            last.append(spot)
        else:
            sets.append([spot])
    for taken in sets:
        cells = {_row(spot.measure): Cell(spot.number) for spot in taken}
        yield _Draft(taken[-1].time, cells, taken)


def _hourly(streamed: list[Minute], hours: _Hours) -> Iterator[_Draft]:
    by_hour: dict[float, dict[str, list[Minute]]] = defaultdict(lambda: defaultdict(list))
    for minute in streamed:
        by_hour[hours.start_of(minute.start)][minute.measure].append(minute)
    for measures in by_hour.values():
        # Where there are two kinds of pulse, the one that covers more of the hour is charted.
        cells = {
            _row(name): Cell(
                _typical(run), range=(min(m.low for m in run), max(m.high for m in run))
            )
            for name, run in sorted(measures.items(), key=lambda item: len(item[1]))
        }
        end = min(max(run[-1].start for run in measures.values()) + MINUTE, hours.until)
        yield _Draft(end, cells, [])


def _scored(draft: _Draft, analyser: VitalsAnalyser, sources: Sources) -> Column:
    at = draft.time
    numbers = {name: cell.number for name, cell in draft.cells.items()}
    analyser.take(Source() if draft.spots else _STREAM, at, at, numbers)
    score = analyser.score(at)
    latest = analyser.latest(at)
    carried = {name: Cell(latest[name].good, True) for name in (score.points if score else ())}
    return Column(
        time=moment(draft.time),
        hourly=not draft.spots,
        cells=carried | draft.cells,
        news2=score,
        by=list(dict.fromkeys(sources.name_of(spot.source) for spot in draft.spots)),
    )


def _typical(run: list[Minute]) -> float:
    """A median is not moved by an artefact. A measure that is not a number takes its worst."""
    if MEASURES[run[0].measure].choices:
        return max(minute.high for minute in run)
    return round(median(minute.total / minute.readings for minute in run), 2)


def _row(measure: str) -> str:
    return "heart_rate" if measure == "pulse_rate" else measure
