"""A site's copy whose readings and chunks are in Cassandra. The rest stays in its SQLite file."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fogward.domain.errors import ConflictError
from fogward.store import arrivals, twin_repair
from fogward.store.cassandra import charts, parts
from fogward.store.cassandra.keyspace import Keyspace
from fogward.store.cassandra.moves import NO_END
from fogward.store.cassandra.parts import BULK, ID, VALUE, Key
from fogward.store.cassandra.tables import ClusterQueries
from fogward.store.copy import Copy, explained
from fogward.store.erased import unerased
from fogward.store.names import Names
from fogward.store.shipment import Bulk, Part, Rows
from fogward.store.twin_reader import Reader, Span
from fogward.store.wire import Row, Table


class ClusterCopy(Copy):
    """Its own reads are the twin check's, so they see Cassandra and not what pages have cached."""

    @explained()
    def __init__(self, path: Path, keyspace: Keyspace) -> None:
        super().__init__(path)
        self._keyspace, self._id = keyspace, parts.prepare(self._db)
        self._audit = charts.Cache(charts.AUDIT_BYTES)
        self._queries = ClusterQueries(path, Names(self._db), keyspace, self._audit)
        if not parts.in_use(self._db):
            parts.use(self._db)

    @explained()
    def take(self, rows: Rows, now: float) -> int:
        """Cassandra goes first. If the hub stops before it lists them, the rows come again."""
        tables, written = dict(rows.tables), dict[Key, list[Row]]()
        for kind in BULK:
            # SQLite is left those that it would refuse, and sets them aside as it always does.
            fit, tables[kind] = _sorted_out(
                kind, unerased(Reader(self._db), kind, tables.get(kind, []))
            )
            written |= parts.cut(kind, fit)
        if written:
            self._keyspace.write(self._id, written)
        unfit = 0
        with self._db:
            parts.enter(self._db, written)
            unfit += super().take(rows._replace(tables=tables), now)
        return unfit

    @explained()
    def rows(self, query: str, arguments: Sequence[Any] = ()) -> list[Any]:
        return self._queries.rows(query, arguments)

    @explained()
    def read(self, part: Part, spans: Sequence[Span], most_bytes: int = 1 << 62) -> list[Row]:
        with self._queries.connection() as db:
            return Reader(db).read(part, spans, most_bytes)

    @explained()
    def replace(self, part: Part, old: Row | None, new: Row | None) -> None:
        """If it is cut short the row is missing, and the next twin check puts it back."""
        if part != "readings" and part != "chunks":
            return super().replace(part, old, new)
        present = twin_repair.as_seen(self, part, old, new)
        if present == new:
            return None
        if new and (cause := self._refusal(part, new)):
            raise ConflictError(f"that version of {part} {new[ID]} cannot be stored: {cause}")
        if present and (listed := parts.find(self._db, *parts.cut(part, [present]))):
            self._remove(listed.key, {present[ID]}, listed.least - 1)
        self.take(Rows([], {part: [new] if new else []}, [], []), 0)
        return None

    @explained()
    def erase(self, chart: str) -> None:
        """If it is cut short, every part can still be read, and a second call finishes."""
        db, key = self._db, Names(self._db).find(chart)
        reader = charts.Charts(db, self._keyspace, self._audit)
        self._audit.clear()
        for kind in BULK:
            for part in reader.parts_of(kind, [key], None, (-NO_END, NO_END)):
                shares = reader.shares(part)
                doomed = shares.pop(key, set())
                if not shares:
                    parts.expect(db, part.key, 0)
                    self._keyspace.drop(self._id, [part.key])
                    parts.unlist(db, part.key)
                elif doomed:
                    self._remove(part.key, doomed, part.least - len(doomed))
        self._audit.clear()
        charts.forget()

    def rest(self) -> None:
        self._audit.clear()
        super().rest()

    def close(self) -> None:
        self._queries.close()
        super().close()

    def _remove(self, key: Key, ids: set[int], least: int) -> None:
        parts.expect(self._db, key, least)
        self._keyspace.remove(self._id, key, ids)
        parts.expect(self._db, key, least)  # A reader may have cached it meanwhile.

    def _refusal(self, kind: Bulk, row: Row) -> str | None:
        """A repair does not come by the wire, so SQLite is asked whether it would take the row."""
        self._db.execute("SAVEPOINT trial")
        try:
            self._db.execute(f"INSERT INTO {kind} VALUES ({','.join('?' * len(row))})", row)
            return None if self._db.execute(f"SELECT * FROM {kind}").get == row else "wrong types"
        except arrivals.UNFIT as error:
            return str(error)
        finally:
            self._db.execute("ROLLBACK TO trial; RELEASE trial")

    def _last_id(self, table: Table) -> int:
        return super()._last_id(table) if table == "events" else parts.last_id(self._db, table)


def _sorted_out(kind: Bulk, rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Return the rows that can be stored, and the others. The wire has seen to their types."""

    def fits(row: Row) -> bool:
        if kind == "readings":
            return not math.isnan(row[VALUE])
        return row[-1] is not None and not math.isnan(row[-2]) and not math.isnan(row[-3])

    fit = list(filter(fits, rows))
    return fit, [] if len(fit) == len(rows) else [row for row in rows if not fits(row)]
