"""Moves a site's readings and chunks from its SQLite file to Cassandra.

It can be stopped at any point. The file stays the site's store until every row has been read back.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import apsw

from fogward.domain.errors import StoreError
from fogward.store import database
from fogward.store.cassandra import charts, parts
from fogward.store.cassandra.keyspace import Keyspace
from fogward.store.cassandra.parts import BULK, Part
from fogward.store.copy import explained
from fogward.store.rows import as_json
from fogward.store.shipment import Bulk

STEP_ROWS = {"readings": 50_000, "chunks": 2_000}
_INDEXES = {"readings": ("chart_index", "measure"), "chunks": ("chunk_index", "signal")}
_EMPTIED = (*BULK, "chart_index", "chunk_index", "summaries", "moved_chunks")


@explained()
def migrate(path: Path, keyspace: Keyspace, on_progress: Callable[[str, int], None]) -> None:
    """`on_progress` is told of rows that have been "copied", and then of those "verified"."""
    with closing(database.open_writer(path)) as db:
        copy = parts.prepare(db)
        if not parts.in_use(db):
            move = _Move(db, keyspace, copy, on_progress)
            if move.attempt():
                # A hub that ran since an earlier try may have taken or erased rows behind it.
                move.undo()
                if fault := move.attempt():
                    raise StoreError(f"{fault}, so nothing of this site has been deleted")
            parts.use(db)
        with db:
            for table in _EMPTIED:
                db.execute(f"DELETE FROM {table}")
        db.execute("VACUUM")


class _Move:
    def __init__(
        self, db: apsw.Connection, keyspace: Keyspace, copy: str, tell: Callable[[str, int], None]
    ) -> None:
        self._db, self._keyspace, self._copy, self._tell = db, keyspace, copy, tell

    def attempt(self) -> str | None:
        """Copy what is left, and return how Cassandra then differs from the file."""
        for kind in BULK:
            self._send(kind)
        return next(filter(None, map(self._difference, BULK)), None)

    def undo(self) -> None:
        self._keyspace.drop(self._copy, [part.key for part in parts.where(self._db, "TRUE")])
        self._db.execute("DELETE FROM cassandra_parts")

    def _send(self, kind: Bulk) -> None:
        db, query = self._db, f"SELECT * FROM {kind} WHERE id > ? ORDER BY id LIMIT ?"
        while rows := db.execute(query, (parts.last_id(db, kind), STEP_ROWS[kind])).fetchall():
            self._keyspace.write(self._copy, cut := parts.cut(kind, rows))
            with db:
                parts.enter(db, cut)
            self._tell("copied", len(rows))

    def _difference(self, kind: Bulk) -> str | None:
        reader, count = charts.Charts(self._db, self._keyspace, charts.Cache(charts.AUDIT_BYTES)), 0
        for part in parts.where(self._db, "kind = ?", (kind,)):
            rows = reader.rows_of(part)
            query = f"SELECT * FROM {kind} WHERE id IN (SELECT value FROM json_each(?))"
            own = self._db.execute(query, (as_json(list(rows)),))
            if {row[0]: row for row in own} != rows:
                return f"some {kind} came back from Cassandra changed"
            if self._on_their_charts(reader, part) != len(rows):
                return f"some {kind} would be on another chart in Cassandra"
            count += len(rows)
            self._tell("verified", len(rows))
        expected = self._db.execute(f"SELECT count(*) FROM {kind}").get
        return None if count == expected else f"Cassandra has {count:,} of {expected:,} {kind}"

    def _on_their_charts(self, reader: charts.Charts, part: Part) -> int:
        kind = part.key.kind
        index, code = _INDEXES[kind]
        query = f"""SELECT count(*) FROM json_each(?2) AS each
            CROSS JOIN {kind} AS r ON r.id = each.value CROSS JOIN {index} AS i
            ON (i.patient, i.{code}, i.time, i.id) = (?1, r.{code}, r.time, r.id)"""
        shares = reader.shares(part).items()
        return sum(self._db.execute(query, (key, as_json(ids))).get for key, ids in shares)
