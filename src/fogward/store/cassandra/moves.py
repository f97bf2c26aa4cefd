"""Says which chart a row is on now, by playing a site's corrections over it in their order."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import apsw
import msgspec

from fogward.domain.records import Correction
from fogward.store import recharting
from fogward.store.cassandra.parts import CODE, ID, PATIENT, SOURCE, TIME, VALUE, Part
from fogward.store.names import Names
from fogward.store.wire import Row

Series = dict[tuple[int, int], list[Row]]
"""By chart and code: tuples that begin with a time, in order."""

NO_END = 1 << 62


class _Move(NamedTuple):
    origin: int
    target: int
    since: int
    until: int
    last_id: int
    source: int | None
    ids: frozenset[int] | None


class Touching(NamedTuple):
    """All that decides where one part's rows are. While it stays equal, so do they."""

    same_as: dict[int, int]
    moves: list[_Move]

    def place(self, rows: Iterable[Row]) -> Series:
        """Return (time, id, chart, code, value) for each row."""
        found: Series = defaultdict(list)
        first_key = self.same_as.get
        for row in rows:
            chart: int = first_key(row[PATIENT]) or row[PATIENT]
            for move in self.moves:
                if (
                    chart == move.origin
                    and move.since <= row[TIME] <= move.until
                    and row[ID] <= move.last_id
                    and move.source in (None, first_key(row[SOURCE]) or row[SOURCE])
                    and (move.ids is None or row[ID] in move.ids)
                ):
                    chart = move.target
            found[chart, row[CODE]].append((row[TIME], row[ID], chart, row[CODE], row[VALUE]))
        return {key: sorted(entries) for key, entries in found.items()}


class Moves:
    def __init__(self, db: apsw.Connection) -> None:
        self._version: object = None
        self.refresh(db)

    def refresh(self, db: apsw.Connection) -> None:
        ends = "SELECT (SELECT max(turn) FROM corrections), (SELECT count(*) FROM names)"
        if (version := db.execute(ends).get) == self._version:
            return
        self._same_as = dict(db.execute("SELECT key, same_as FROM names WHERE same_as IS NOT NULL"))
        names, bodies = Names(db), db.execute("SELECT body FROM corrections ORDER BY last_id, turn")
        self._moves = [_move(names, body) for (body,) in bodies]
        self._sources: dict[int, dict[int, tuple[int, int, int]]] = {}
        self._version = version

    def sources(self, chart: int) -> dict[int, tuple[int, int, int]]:
        """Return where a chart's rows may have arrived: by key, a period and the last id."""
        if chart not in self._sources:
            found = {chart: (-NO_END, NO_END, NO_END)}
            for move in reversed(self._moves):
                if move.target in found:
                    since, until, last = found.get(move.origin, (NO_END, -NO_END, 0))
                    wider = min(since, move.since), max(until, move.until), max(last, move.last_id)
                    found[move.origin] = wider
            found |= {key: found[first] for key, first in self._same_as.items() if first in found}
            self._sources[chart] = found
        return self._sources[chart]

    def touching(self, part: Part) -> Touching:
        charts, moves = {self._same_as.get(part.key.chart, part.key.chart)}, []
        for move in self._moves:
            overlaps = move.since <= part.until and move.until >= part.since
            if move.origin in charts and overlaps and move.last_id >= part.first:
                charts.add(move.target)
                moves.append(move)
        return Touching(self._same_as, moves)


def _move(names: Names, body: str) -> _Move:
    fix = msgspec.json.decode(body, type=Correction)
    ids = None if fix.reading_ids is None else frozenset(fix.reading_ids)
    return _Move(**recharting.selection(names, fix))._replace(ids=ids)
