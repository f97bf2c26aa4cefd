"""What there is to count between two looks at a site's copy: new readings, and corrected charts."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from fogward.domain.measures import MEASURES
from fogward.domain.records import Correction
from fogward.domain.time import HOUR
from fogward.domain.twins import Difference
from fogward.hub.spark.history import History
from fogward.store import database
from fogward.store.shipment import Positions, origin_of
from fogward.store.site_log import SiteLog
from fogward.store.store import FILE_NAME
from fogward.store.wire import Row

_COUNTED = {each.code: name for name, each in MEASURES.items() if not each.choices}
_PIECE_IDS = 1_000_000


class Look(Struct):
    """How far a copy had come at a moment."""

    time: float = 0
    copy: int = -1
    """How many times the copy had been begun afresh."""
    positions: Positions = field(default_factory=Positions)
    corrections: int = 0
    repairs: int = 0
    """How many of its rows the twin check had changed, and how many patients were erased."""

    def follows(self, earlier: "Look") -> bool:
        """It does not once the copy is repaired, begun afresh, or put back from a backup."""
        reached = earlier.positions.through.get("readings", {}).items()
        return (
            (self.copy, self.repairs) == (earlier.copy, earlier.repairs)
            and self.corrections >= earlier.corrections
            and all(self.positions.after("readings", origin) >= last for origin, last in reached)
        )


class Counted(NamedTuple):
    chart: str
    measure: str
    time: float
    value: float
    outside: bool | None
    """Of the patient's alarm limits at that time. None if the measure has none."""


class Arrivals(NamedTuple):
    """The readings in a range of ids, less those that a recount takes."""

    after: int
    last: int
    recounted: dict[str, float]

    def rows(self, log: SiteLog) -> Iterator[tuple[str, Row]]:
        for rows in log.by_id("readings", self.after, self.last):
            for row in rows:
                _, source, patient, time_ms, *_ = row
                chart = log.names.ids[patient]
                since = self.recounted.get(chart)
                if chart != log.names.ids[source] and (since is None or time_ms < since * 1000):
                    yield chart, row


class Recount(NamedTuple):
    """All that is on a chart from an hour on. It replaces what was counted there."""

    chart: str
    since: float
    positions: Positions

    def rows(self, log: SiteLog) -> Iterator[tuple[str, Row]]:
        if History(log.queries).is_patient(self.chart):
            for rows in log.by_chart("readings", self.chart, self.since):
                # A row that came out of turn is counted when the positions pass it.
                yield from ((self.chart, row) for row in rows if self._is_reached(row[0]))

    def _is_reached(self, row_id: int) -> bool:
        return row_id <= self.positions.after("readings", origin_of("readings", row_id))


Piece = Arrivals | Recount


def look_at(folder: Path) -> Look:
    now, copy, repairs = time.time(), _copy_number(folder), _repairs(folder)
    with closing(SiteLog(folder)) as log:
        ((corrections,),) = log.queries.rows("SELECT coalesce(max(turn), 0) FROM corrections")
        erased = "SELECT count(*) FROM records WHERE kind = 'Erasure' AND NOT current"
        repairs += log.queries.rows(erased)[0][0]
        return Look(now, copy, log.positions(), corrections, repairs)


def pieces(folder: Path, earlier: Look, later: Look) -> list[Piece]:
    """Share out the work between two looks, so that each reading is in one piece."""
    spans = [
        (earlier.positions.after("readings", origin), last)
        for origin, last in later.positions.through.get("readings", {}).items()
        if last > earlier.positions.after("readings", origin)
    ]
    if not spans and later.corrections == earlier.corrections:
        return []
    with closing(SiteLog(folder)) as log:
        recounted = _corrected(log, earlier, later, spans)
    return [
        *(Recount(chart, since, later.positions) for chart, since in recounted.items()),
        *(
            Arrivals(start, min(start + _PIECE_IDS, last), recounted)
            for after, last in spans
            for start in range(after, last, _PIECE_IDS)
        ),
    ]


def read(folder: Path, copy: int, piece: Piece) -> Iterator[Counted]:
    """Yield nothing from a copy that has been replaced since. The next look starts again."""
    if _copy_number(folder) == copy:
        with closing(SiteLog(folder)) as log:
            yield from _judged(piece.rows(log), History(log.queries))


def _judged(rows: Iterable[tuple[str, Row]], history: History) -> Iterator[Counted]:
    for chart, row in rows:
        if measure := _COUNTED.get(row[-2]):
            taken, value = row[3] / 1000, row[-1]
            limit = history.at(chart, taken).limits.get(measure)
            yield Counted(chart, measure, taken, value, limit.level(value) != 0 if limit else None)


def _corrected(
    log: SiteLog, earlier: Look, later: Look, spans: list[tuple[int, int]]
) -> dict[str, float]:
    """Return the charts that a correction touches, and from which hour.

    An old correction counts too while rows that it moves are still arriving. One that is made
    while the pieces are being read is put right after the next look.
    """
    first = min((after for after, _ in spans), default=1 << 62)
    query = "SELECT body FROM corrections WHERE turn <= ? AND (turn > ? OR last_id > ?)"
    charts: dict[str, float] = {}
    for (body,) in log.queries.rows(query, (later.corrections, earlier.corrections, first)):
        fix = msgspec.json.decode(body, type=Correction)
        start = max(0, fix.since.timestamp()) if fix.since else 0
        times = [start] if fix.reading_ids is None else log.queries.times_of(fix.reading_ids)
        for chart in (fix.origin, fix.target) if times else ():
            since = min(times) // HOUR * HOUR
            charts[chart] = min(since, charts.get(chart, since))
    return charts


def _repairs(folder: Path) -> int:
    """The evidence of each is in the hub's own store."""
    query = """SELECT count(*) FROM records JOIN events ON events.id = event
        WHERE records.kind = ? AND patient = ?
        AND body ->> 'kept' = 'gateway' AND body ->> 'table' != 'chunks'"""
    with closing(database.open_reader(folder.parent.parent / FILE_NAME)) as db:
        return int(db.execute(query, (Difference.__name__, folder.name)).get)


def _copy_number(folder: Path) -> int:
    return len(list(folder.glob("superseded-*")))
