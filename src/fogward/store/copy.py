"""A copy of another store's log, with the same rows and ids, and indexes of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw
import msgspec

from fogward.domain.errors import ConflictError, StoreError
from fogward.store import arrivals, database
from fogward.store.database import Origin
from fogward.store.indexes import SUMMARY_WIDTHS_MS
from fogward.store.names import Names
from fogward.store.rows import millis
from fogward.store.shipment import TABLES, Positions, Rows

_NO_END = 1 << 62
_CACHE_KB = 16 << 10
_CHECKPOINT_PAGES = 1000
_UNFIT = (apsw.ConstraintError, apsw.MismatchError, apsw.SQLError, msgspec.DecodeError)

_ERASE = f"""
    DELETE FROM readings WHERE id IN (SELECT id FROM chart_index WHERE patient = :chart);
    DELETE FROM chunks WHERE id IN (SELECT id FROM chunk_index WHERE patient = :chart);
    DELETE FROM moved_chunks WHERE id IN (SELECT id FROM chunk_index WHERE patient = :chart);
    DELETE FROM chart_index WHERE patient = :chart;
    DELETE FROM chunk_index WHERE patient = :chart;
    DELETE FROM summaries WHERE width IN {SUMMARY_WIDTHS_MS} AND patient = :chart"""


class DivergedError(ConflictError):
    """The copy can follow its log no further: it is damaged, or holds other rows by its ids."""


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except database.DAMAGE as error:
        raise DivergedError("its copy is damaged") from error
    except (apsw.Error, OSError) as error:
        raise StoreError(f"the copy could not be saved: {error}") from error


class Copy:
    """Use it from one thread at a time."""

    @_explained()
    def __init__(self, path: Path, *, receipts: bool = False) -> None:
        """`receipts` is for a copy that is to become a gateway's store."""
        self.path, self._receipts = path, receipts
        self._db = db = database.open_writer(path)
        db.pragma("cache_size", -_CACHE_KB)
        db.pragma("wal_autocheckpoint", _CHECKPOINT_PAGES)
        db.pragma("journal_size_limit", 8 << 20)
        arrivals.prepare(db)
        if db.execute("SELECT id FROM cursors WHERE stage = 'index'").get != _NO_END:
            with db:  # It is new. Its origins will be its log's, and it indexes rows as they come.
                db.execute("DELETE FROM origins")
                db.execute("UPDATE cursors SET id = ? WHERE stage = 'index'", (_NO_END,))

    @_explained()
    def follow(self, origins: Sequence[Origin], last_id: int) -> Positions:
        """Return how much is here of the log with these origins, which ends at `last_id`."""
        known = {origin.key: origin for origin in database.origins(self._db)}
        if any(known.get(origin.key, origin) != origin for origin in origins):
            raise DivergedError("it has been restored twice from before the same moment")
        positions = self.positions()
        # Rows that came out of turn lie past the positions, and a later epoch past all of them.
        ends = [positions.after(table, origins[-1].key) for table in TABLES]
        ends += [self._db.execute(f"SELECT max(id) FROM {table}").get or 0 for table in TABLES]
        if max(ends) > last_id:
            raise DivergedError("its data folder has been put back to an earlier state")
        database.add_origins(self._db, origins)
        return positions

    def positions(self) -> Positions:
        positions = Positions()
        for part, row_id in self._db.execute("SELECT part, id FROM received"):
            positions.move(part, row_id)
        return positions

    @_explained()
    def take(self, rows: Rows, now: float) -> int:
        """Commit rows. Return how many could not be stored, and have been set aside."""
        try:
            self._commit(rows)
        except _UNFIT:
            return self._commit_singly(rows, now)
        return 0

    @_explained()
    def rows(self, query: str, arguments: Sequence[Any] = ()) -> list[Any]:
        return self._db.execute(query, arguments).fetchall()

    def erase(self, chart: str) -> None:
        """Delete the readings and chunks that are on a chart, after corrections. Records stay."""
        with self._db:
            self._db.execute(_ERASE, {"chart": Names(self._db).find(chart)})

    def rest(self) -> None:
        """Give back the memory of the page cache."""
        self._db.release_memory()

    def close(self) -> None:
        self._db.close()

    def _commit(self, rows: Rows) -> None:
        with self._db:
            arrivals.take(self._db, rows, receipts=self._receipts)

    def _commit_singly(self, rows: Rows, now: float) -> int:
        """One row that cannot be stored must not hold up all those behind it."""
        unfit = 0
        with self._db:
            self._commit(Rows(rows.names, {}, [], []))
            for single in _singly(rows):
                try:
                    self._commit(single)
                except _UNFIT as error:
                    ((table, (row,)),) = single.tables.items()
                    kept = (millis(now), table, str(error), msgspec.msgpack.encode(row))
                    self._db.execute("INSERT INTO set_aside VALUES (NULL, ?, '', ?, ?, ?)", kept)
                    unfit += 1
            self._commit(Rows([], {}, [], rows.through))
        return unfit


def _singly(rows: Rows) -> Iterator[Rows]:
    filings = {filing.event: [filing] for filing in rows.filings}
    for table, some in rows.tables.items():
        for row in some:
            yield Rows([], {table: [row]}, filings.get(row[0], []), [])
