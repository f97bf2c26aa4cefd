"""Reads what a copy of the log lacks, what matters most first."""

from bisect import bisect_left
from collections.abc import Collection
from copy import deepcopy

from fogward.store import shipment
from fogward.store.queries import Queries
from fogward.store.rows import as_json
from fogward.store.shipment import TABLES, Part, Positions, Rows, UnreadableError
from fogward.store.wire import Row, Table

MOST_EVENT_BYTES = 16 << 20
_PATIENT, _KIND = 2, 2
_URGENT_SHARE = 0.75
"""Rows that go ahead go again on a new link. The rest makes sure that even short links gain."""
_MOST_EXPRESS_BYTES = 256 << 10


class Feed:
    """Each call goes on from the last, so a shipment that is lost needs a new feed.

    Records go first, then vitals, then waveforms. While a table has a backlog, the rows of urgent
    patients go ahead of it, and are left out when their turn comes.
    """

    def __init__(self, queries: Queries, origins: list[int], positions: Positions) -> None:
        self._queries, self._origins = queries, origins
        self._positions = deepcopy(positions)
        self._behind = set(TABLES)
        self._sent_ahead: dict[tuple[Table, int], dict[int, int]] = {}
        """By table and origin: the id up to which each urgent chart's rows have gone."""
        self._left_out: list[str] = []

    @property
    def behind(self) -> bool:
        """Whether the last call left rows for the next."""
        return bool(self._behind)

    def next(self, most_bytes: int, urgent: Collection[int] = (), *, gather: bool = False) -> Rows:
        """Return about so many bytes of rows. `urgent` holds the keys of charts.

        With `gather`, only their waveforms go, unless waveforms have a backlog.
        """
        self._left_out = []
        rows = Rows([], {table: [] for table in TABLES}, [], [], self._left_out)
        for table in TABLES:
            if table == "chunks" and gather and table not in self._behind:
                self._add_urgent(rows, table, self._origins[-1], most_bytes, urgent)
            else:
                most_bytes -= self._add(rows, table, most_bytes, urgent)
        rows.filings.extend(shipment.filings(self._queries, rows.tables["events"]))
        self._add_names(rows)  # Last, so that no row is ahead of its names.
        return rows

    def _add(self, rows: Rows, table: Table, most_bytes: int, urgent: Collection[int]) -> int:
        """Add one table's next rows, and return their size."""
        size, overtake = 0, table != "events" and table in self._behind
        self._behind.add(table)
        for origin in self._origins:
            if overtake and size < most_bytes:
                share = int(_URGENT_SHARE * (most_bytes - size))
                size += min(share, self._add_urgent(rows, table, origin, share, urgent))
            if size >= most_bytes:
                return size
            added, more = self._add_in_turn(rows, table, origin, most_bytes - size)
            size += added
            if more:
                return size
        self._behind.remove(table)
        return size

    def _add_in_turn(
        self, rows: Rows, table: Table, origin: int, most_bytes: int
    ) -> tuple[int, bool]:
        ids = self._positions.ahead(table, origin)
        try:
            found, size, more = shipment.read(self._queries, table, ids, most_bytes)
        except UnreadableError:
            last = self._end_of_damage(table, *ids)
            self._left_out.append(f"its {table} {ids[0] + 1} to {last} lie in a damaged file")
            self._reach(rows, table, last)
            return 0, True
        if found:
            self._reach(rows, table, found[-1][0])
        if table == "events" and size > MOST_EVENT_BYTES and _size(found[-1]) > MOST_EVENT_BYTES:
            event = found.pop()
            self._left_out.append(f"its event {event[0]}, a {event[_KIND]}, is too large to send")
        if gone := self._sent_ahead.get((table, origin)):
            found = [row for row in found if row[0] > gone.get(row[_PATIENT], 0)]
        rows.tables[table] += found
        return size, more

    def _add_urgent(
        self, rows: Rows, table: Table, origin: int, most_bytes: int, urgent: Collection[int]
    ) -> int:
        if not urgent:
            return 0
        after, last = self._positions.ahead(table, origin)
        end_of = f"SELECT coalesce(max(id), 0) FROM {table} WHERE id <= ?"
        end = self._queries.rows(end_of, (last,))[0][0]
        gone = self._sent_ahead.setdefault((table, origin), {})
        start = max(after, min(gone.get(chart, 0) for chart in urgent))
        among = f"patient IN ({','.join(map(str, urgent))})"
        try:
            found, size, more = shipment.read(self._queries, table, (start, end), most_bytes, among)
        except UnreadableError:
            return 0  # They go in their turn.
        rows.tables[table] += [row for row in found if row[0] > gone.get(row[_PATIENT], 0)]
        for chart in urgent:
            gone[chart] = max(gone.get(chart, 0), found[-1][0] if more else end)
        return size

    def _add_names(self, rows: Rows) -> None:
        query = "SELECT key, id FROM names WHERE key > ? AND key <= ? ORDER BY key"
        for origin in self._origins:
            if found := self._queries.rows(query, self._positions.ahead("names", origin)):
                rows.names.extend(found)
                self._reach(rows, "names", found[-1][0])

    def _reach(self, rows: Rows, part: Part, row_id: int) -> None:
        self._positions.move(part, row_id)
        rows.through.append((part, row_id))

    def _end_of_damage(self, table: Table, after: int, last: int) -> int:
        """Return the id after which a table can be read again."""

        def readable(row_id: int) -> bool:
            try:
                shipment.read(self._queries, table, (row_id, last), 0)
            except UnreadableError:
                return False
            return True

        step = 1
        while not readable(after + step):
            step *= 2
            if after + step > last:
                raise UnreadableError(f"the store's newest {table} cannot be read")
        return after + bisect_left(range(after, after + step), True, step // 2, key=readable)


def _size(event: Row) -> int:
    return len(event[-1].encode())


def open_alarms(queries: Queries, positions: Positions) -> Rows:
    """Return the open alarms and their patients, where a copy has an older version or none."""
    query = """WITH open AS (SELECT patient, event FROM records INDEXED BY records_current
            WHERE current AND kind = 'Alarm')
        SELECT * FROM events WHERE id IN (SELECT event FROM open
            UNION SELECT event FROM records WHERE id IN (SELECT patient FROM open)) ORDER BY id"""
    events: list[Row] = [
        row
        for row in queries.rows(query)
        if row[0] > positions.after("events", shipment.origin_of("events", row[0]))
    ]
    return out_of_turn(queries, events)


def newest_events(
    queries: Queries, ids: tuple[int, int], kinds: Collection[str] | None = None
) -> tuple[Rows, bool]:
    """Return events to send out of turn, and whether more follow. With no `kinds`, any that may.

    Corrections and erasures may not, since a copy carries them out in the order that they come. Nor
    may an event so long that it would keep the others waiting.
    """
    among = "kind NOT IN ('Correction', 'Erasure')"
    if kinds:
        among = f"kind IN (SELECT value FROM json_each('{as_json(list(kinds))}'))"
    among += f" AND octet_length(body) <= {_MOST_EXPRESS_BYTES}"
    events, _, more = shipment.read(queries, "events", ids, _MOST_EXPRESS_BYTES, among)
    return out_of_turn(queries, events), more


def out_of_turn(queries: Queries, events: list[Row]) -> Rows:
    return Rows([], {"events": events}, shipment.filings(queries, events), [])
