"""A copy of another store's log, with the same rows and ids, and indexes of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw

from fogward.domain.erasure import Erasure
from fogward.domain.errors import ConflictError, StoreError
from fogward.store import arrivals, database, erasing, twin_repair
from fogward.store.database import Origin
from fogward.store.shipment import TABLES, Part, Positions, Rows
from fogward.store.twin_reader import Reader
from fogward.store.wire import Row, Table

_NO_END = 1 << 62
_CACHE_KB = 16 << 10
_CHECKPOINT_PAGES = 1000


class DivergedError(ConflictError):
    """The copy can follow its log no further: it is damaged, or holds other rows by its ids."""


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except database.DAMAGE as error:
        raise DivergedError("its copy is damaged") from error
    except (apsw.Error, OSError) as error:
        raise StoreError(f"the copy could not be saved: {error}") from error


class Copy(Reader):
    """Use it from one thread at a time.

    The twin check reaches readings and chunks only by `replace` and the methods of `Reader`.
    """

    @explained()
    def __init__(self, path: Path) -> None:
        self.path = path
        super().__init__(db := database.open_writer(path))
        db.pragma("cache_size", -_CACHE_KB)
        db.pragma("wal_autocheckpoint", _CHECKPOINT_PAGES)
        db.pragma("journal_size_limit", 8 << 20)
        arrivals.prepare(db)
        if db.execute("SELECT id FROM cursors WHERE stage = 'index'").get != _NO_END:
            with db:  # It is new. Its origins will be its log's, and it indexes rows as they come.
                db.execute("DELETE FROM origins")
                db.execute("UPDATE cursors SET id = ? WHERE stage = 'index'", (_NO_END,))

    @explained()
    def follow(self, origins: Sequence[Origin], last_id: int) -> Positions:
        """Return how much is here of the log with these origins, which ends at `last_id`."""
        known = {origin.key: origin for origin in self.origins()}
        if any(known.get(origin.key, origin) != origin for origin in origins):
            raise DivergedError("it has been restored twice from before the same moment")
        positions = self.positions()
        # Rows that came out of turn lie past the positions, and a later epoch past all of them.
        ends = [positions.after(table, origins[-1].key) for table in TABLES]
        ends += map(self._last_id, TABLES)
        if max(ends) > last_id:
            raise DivergedError("its data folder has been put back to an earlier state")
        database.add_origins(self._db, origins)
        erasing.catch_up(self._db)
        return positions

    def origins(self) -> list[Origin]:
        return database.origins(self._db)

    def positions(self) -> Positions:
        return Positions.received(self._db.execute)

    @explained()
    def take(self, rows: Rows, now: float) -> int:
        """Commit rows. Return how many could not be stored, and have been set aside."""
        return arrivals.take_what_fits(self._db, rows, now)

    @explained()
    def replace(self, part: Part, old: Row | None, new: Row | None) -> None:
        """Replace, add or delete one row, and bring the indexes into line."""
        twin_repair.replace(self._db, part, old, new)

    @explained()
    def rows(self, query: str, arguments: Sequence[Any] = ()) -> list[Any]:
        return self._db.execute(query, arguments).fetchall()

    @explained()
    def erase(self, chart: str) -> None:
        """Delete the readings and chunks that are on a chart, after corrections. Records stay."""
        with self._db:
            erasing.empty_charts(self._db, [chart])

    @explained()
    def sweep(self, step: Erasure, turn: int) -> bool:
        """Clear what an erasure's steps have left. False if a reader is in the way for now."""
        for chart in step.charts:
            self.erase(chart)  # Steps do not reach into Cassandra.
        if emptied := erasing.empty_wal(self._db):
            erasing.swept(self._db, step.patient_id, turn)
        return emptied

    def rest(self) -> None:
        """Give back the memory of the page cache."""
        self._db.release_memory()

    def close(self) -> None:
        self._db.close()

    def _last_id(self, table: Table) -> int:
        return int(self._db.execute(f"SELECT max(id) FROM {table}").get or 0)
