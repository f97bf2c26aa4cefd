"""A site's charts, read from Cassandra a part at a time through a bounded cache.

Cassandra holds rows as they arrived. Corrections are carried out here, as a part is read.
"""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import apsw
from cachetools import LRUCache

from fogward.domain.errors import StoreError
from fogward.store.cassandra import parts
from fogward.store.cassandra.keyspace import Keyspace
from fogward.store.cassandra.moves import Moves, Series
from fogward.store.cassandra.parts import ID, SPAN_BITS, Part
from fogward.store.indexes import MINUTE_MS
from fogward.store.rows import as_json
from fogward.store.shipment import Bulk
from fogward.store.wire import Row

ROWS_BYTES, MINUTES_BYTES, AUDIT_BYTES = 256 << 20, 64 << 20, 128 << 20
_ROW_BYTES, _MINUTE_BYTES = 450, 200

Span = tuple[int, int]
"""The least and the greatest, both included."""

_HOLDS = """(?5 IS NULL OR EXISTS (
    SELECT 1 FROM json_each(codes) WHERE value IN (SELECT value FROM json_each(?5))))"""


@dataclass(slots=True)
class _Held:
    part: Part
    rows: dict[int, Row]
    size: int
    placed: tuple[object, Series] | None = None


class Cache:
    """Any thread may use it. What was used longest ago goes first."""

    def __init__(self, most_bytes: int) -> None:
        self._kept = LRUCache[object, tuple[Any, int]](most_bytes, itemgetter(1))
        self._lock = threading.Lock()

    def get(self, key: object) -> Any:
        with self._lock:
            return self._kept.get(key, (None,))[0]

    def put(self, key: object, value: object, size: int) -> None:
        with self._lock:
            self._kept[key] = (value, min(size, int(self._kept.maxsize)))

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()


_rows, _minutes = Cache(ROWS_BYTES), Cache(MINUTES_BYTES)


def forget() -> None:
    """Empty the caches that this process's readers share."""
    _rows.clear()
    _minutes.clear()


class Charts:
    """It belongs to one connection, whose snapshot of the list of parts it reads."""

    def __init__(self, db: apsw.Connection, keyspace: Keyspace, audit: Cache | None = None) -> None:
        """An audit has a cache of its own, and is given what is left of a part that lacks rows."""
        self._rows, self._strict = audit or _rows, audit is None
        self._db, self._keyspace, self._copy = db, keyspace, parts.copy_id(db)
        self._moves = Moves(db)
        self._last: dict[Bulk, dict[int, Row]] = {}

    def begin(self) -> None:
        """Call it before each statement."""
        self._last.clear()
        self._moves.refresh(self._db)

    def with_ids(self, kind: Bulk, ids: Collection[int]) -> list[Row]:
        # An id that is asked for has nearly always just been found on a chart.
        last = self._last.get(kind, {})
        found = [last[each] for each in ids if each in last]
        left = sorted(each for each in ids if each not in last)
        for span, group in groupby(left, lambda each: each >> SPAN_BITS):
            wanted = set(group)
            within = "kind = ? AND span = ? AND first <= ? AND last >= ?"
            listed = parts.where(self._db, within, (kind, span, max(wanted), min(wanted)))
            for part in sorted(listed, key=lambda part: not self._rows.get((self._copy, part.key))):
                rows = self._held(part).rows
                found += [rows[each] for each in wanted if each in rows]
                if not (wanted := {each for each in wanted if each not in rows}):
                    break
        return sorted(found)

    def by_id(self, kind: Bulk, ids: Span, *, descending: bool) -> Iterator[list[Row]]:
        """Yield runs of rows, in order."""
        low, high = ids
        within = "kind = ? AND span BETWEEN ? AND ? AND last >= ? AND first <= ?"
        listed = parts.where(self._db, within, (kind, low >> SPAN_BITS, high >> SPAN_BITS, *ids))

        def run(part: Part) -> list[Row]:
            return [row for each, row in self._held(part).rows.items() if low <= each <= high]

        return _in_order([(part.first, part.last, part) for part in listed], run, descending)

    def by_time(
        self,
        kind: Bulk,
        charts: Collection[int] | None,
        codes: Collection[int] | None,
        period: Span,
        *,
        descending: bool,
    ) -> Iterator[list[Row]]:
        """Yield runs of (time, id, chart, code, value), in order. None is every chart or code."""

        def run(part: Part) -> list[Row]:
            return _chosen(self._placed(part), charts, codes, period)

        listed = self.parts_of(kind, charts, codes, period)
        return _in_order([(part.since, part.until, part) for part in listed], run, descending)

    def summaries(
        self,
        width: int,
        charts: Collection[int] | None,
        codes: Collection[int] | None,
        period: Span,
    ) -> list[Row]:
        """Return (time, width, chart, code, count, total, low, high) for the steps in a period."""
        whole = (-(-period[0] // width) * width, period[1] // width * width + width - 1)
        steps: defaultdict[tuple[int, int, int], list[Row]] = defaultdict(list)
        for part in self.parts_of("readings", charts, codes, whole):
            for start, chart, code, *figures in _chosen(self._minutes(part), charts, codes, whole):
                steps[chart, code, start - start % width].append(tuple(figures))
        found = []
        for (chart, code, start), minutes in sorted(steps.items()):
            counts, totals, lows, highs = zip(*minutes, strict=True)
            figures = [sum(counts), sum(totals), min(lows), max(highs)]
            found.append((start, width, chart, code, *figures))
        return found

    def parts_of(
        self,
        kind: Bulk,
        charts: Collection[int] | None,
        codes: Collection[int] | None,
        period: Span,
    ) -> list[Part]:
        """Return the parts that may hold rows of these charts."""
        wanted = None if codes is None else as_json(list(codes))
        within = f"kind = ?1 AND until >= ?3 AND since <= ?4 AND {_HOLDS}"
        if charts is None:
            return parts.where(self._db, within, (kind, None, *period, wanted))
        found: dict[Part, None] = {}
        for chart in charts:
            for origin, (since, until, last_id) in self._moves.sources(chart).items():
                given = (kind, origin, max(since, period[0]), min(until, period[1]), wanted)
                listed = parts.where(self._db, f"chart = ?2 AND {within}", given)
                found |= {part: None for part in listed if part.first <= last_id}
        return list(found)

    def rows_of(self, part: Part) -> dict[int, Row]:
        return self._held(part).rows

    def require(self) -> None:
        """With Cassandra down the cache lacks the newest rows, which would look like silence."""
        self._keyspace.refuse_if_down()

    def shares(self, part: Part) -> dict[int, set[int]]:
        """Return the ids of a part's rows, by the chart that they are on now."""
        found = defaultdict[int, set[int]](set)
        for (chart, _), entries in self._placed(part).items():
            found[chart].update(entry[1] for entry in entries)
        return dict(found)

    def _placed(self, part: Part) -> Series:
        held, moves = self._held(part), self._moves.touching(part)
        if held.placed is None or held.placed[0] != moves:
            held.placed = (moves, moves.place(held.rows.values()))
        return held.placed[1]

    def _minutes(self, part: Part) -> Series:
        """They are kept apart from the rows, so that a long trend is slow only the first time."""
        key, version = (self._copy, part.key), (part, self._moves.touching(part))
        if (kept := _minutes.get(key)) is None or kept[0] != version:
            found = {each: list(_by_minute(rows)) for each, rows in self._placed(part).items()}
            size = _MINUTE_BYTES * (5 + sum(map(len, found.values())))
            _minutes.put(key, kept := (version, found), size)
        series: Series = kept[1]
        return series

    def _held(self, part: Part) -> _Held:
        held: _Held | None = self._rows.get((self._copy, part.key))
        if held is None or held.part != part:
            if held and held.part.rework == part.rework and held.part.last < part.last:
                held = self._read(part, held.part.last + 1, dict(held.rows), held.size)
            else:
                held = self._read(part, part.first, {}, 0)
            self._rows.put(
                (self._copy, part.key), held, held.size + _ROW_BYTES * (len(held.rows) + 2)
            )
        self._last[part.key.kind] = held.rows
        return held

    def _read(self, part: Part, first: int, rows: dict[int, Row], size: int) -> _Held:
        # Blocks overlap where rows came again in another batch. By id, each row counts once.
        for block in self._keyspace.blocks(self._copy, part.key, first, part.last):
            rows.update((row[ID], row) for row in block.rows())
            size += len(block.body)
        if self._strict and len(rows) < part.least:
            raise StoreError(
                f"Cassandra has lost {part.least - len(rows):,} of this site's {part.key.kind} "
                "that it had confirmed; a twin check brings back those that its gateway still has"
            )
        return _Held(part, rows, size)


def _chosen(
    series: Series, charts: Collection[int] | None, codes: Collection[int] | None, period: Span
) -> list[Row]:
    found: list[Row] = []
    for (chart, code), rows in series.items():
        if (charts is None or chart in charts) and (codes is None or code in codes):
            found += rows[bisect_left(rows, period[:1]) : bisect_left(rows, (period[1] + 1,))]
    return found


def _by_minute(entries: Iterable[Row]) -> Iterator[Row]:
    for minute, group in groupby(entries, lambda entry: entry[0] // MINUTE_MS):
        _, _, charts, codes, values = zip(*group, strict=True)
        figures = (len(values), sum(values), min(values), max(values))
        yield minute * MINUTE_MS, charts[0], codes[0], *figures


def _in_order(
    listed: list[tuple[int, int, Part]], run: Callable[[Part], list[Row]], descending: bool
) -> Iterator[list[Row]]:
    """Merge parts, given each one's least and greatest first column. Each is read when due."""
    waiting: list[Row] = []
    for low, high, part in sorted(listed, key=itemgetter(descending), reverse=descending):
        if descending:
            edge = bisect_left(waiting, (high + 1,))
            due, waiting = waiting[edge:][::-1], waiting[:edge]
        else:
            edge = bisect_left(waiting, (low,))
            due, waiting = waiting[:edge], waiting[edge:]
        yield due
        waiting += run(part)
        waiting.sort()
    yield waiting[::-1] if descending else waiting
