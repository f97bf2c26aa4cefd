"""Reads what a copy of the log lacks, what matters most first."""

from collections.abc import Collection
from copy import deepcopy

from fogward.store import shipment
from fogward.store.queries import Queries
from fogward.store.rows import as_json
from fogward.store.shipment import TABLES, Positions, Rows
from fogward.store.wire import Row, Table

_PATIENT = 2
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

    @property
    def behind(self) -> bool:
        """Whether the last call left rows for the next."""
        return bool(self._behind)

    def next(self, most_bytes: int, urgent: Collection[int] = ()) -> Rows:
        """Return about so many bytes of rows. `urgent` holds the keys of charts."""
        rows = Rows([], {table: [] for table in TABLES}, [], [])
        for table in TABLES:
            most_bytes -= self._add(rows, table, most_bytes, urgent)
        rows.filings.extend(shipment.filings(self._queries, rows.tables["events"]))
        self._add_names(rows)  # Last, so that no row is ahead of its names.
        return rows

    def _add(self, rows: Rows, table: Table, most_bytes: int, urgent: Collection[int]) -> int:
        """Add one table's next rows, and return their size."""
        size, overtake = 0, bool(urgent) and table != "events" and table in self._behind
        self._behind.add(table)
        for origin in self._origins:
            if overtake and size < most_bytes:
                size += self._add_urgent(rows, table, origin, most_bytes - size, urgent)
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
        found, size, more = shipment.read(self._queries, table, ids, most_bytes)
        if found:
            self._positions.move(table, found[-1][0])
            rows.through.append((table, found[-1][0]))
        if gone := self._sent_ahead.get((table, origin)):
            found = [row for row in found if row[0] > gone.get(row[_PATIENT], 0)]
        rows.tables[table] += found
        return size, more

    def _add_urgent(
        self, rows: Rows, table: Table, origin: int, most_bytes: int, urgent: Collection[int]
    ) -> int:
        after, last = self._positions.ahead(table, origin)
        end_of = f"SELECT coalesce(max(id), 0) FROM {table} WHERE id <= ?"
        end = self._queries.rows(end_of, (last,))[0][0]
        gone = self._sent_ahead.setdefault((table, origin), {})
        start = max(after, min(gone.get(chart, 0) for chart in urgent))
        among = f"patient IN ({','.join(map(str, urgent))})"
        found, size, more = shipment.read(self._queries, table, (start, end), most_bytes, among)
        rows.tables[table] += [row for row in found if row[0] > gone.get(row[_PATIENT], 0)]
        for chart in urgent:
            gone[chart] = max(gone.get(chart, 0), found[-1][0] if more else end)
        return size

    def _add_names(self, rows: Rows) -> None:
        query = "SELECT key, id FROM names WHERE key > ? AND key <= ? ORDER BY key"
        for origin in self._origins:
            if found := self._queries.rows(query, self._positions.ahead("names", origin)):
                rows.names.extend(found)
                rows.through.append(("names", found[-1][0]))
                self._positions.move("names", found[-1][0])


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

    Corrections may not, since a copy carries them out in the order that they come.
    """
    among = "kind != 'Correction'"
    if kinds:
        among = f"kind IN (SELECT value FROM json_each('{as_json(list(kinds))}'))"
    events, _, more = shipment.read(queries, "events", ids, _MOST_EXPRESS_BYTES, among)
    return out_of_turn(queries, events), more


def out_of_turn(queries: Queries, events: list[Row]) -> Rows:
    return Rows([], {"events": events}, shipment.filings(queries, events), [])
