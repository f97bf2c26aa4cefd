"""The store as a whole: its log, its queries, its tables, and what happens if it is damaged."""

import logging
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import apsw
import msgspec

from fogward.domain.errors import StoreError
from fogward.domain.records import R
from fogward.domain.time import Clock
from fogward.store import database
from fogward.store.batch import Batch
from fogward.store.log import Log
from fogward.store.queries import Queries
from fogward.store.table import Table

logger = logging.getLogger(__name__)


FILE_NAME = "fogward.db"


class Store:
    """A damaged file is kept beside a new one, which starts with the records that could be saved.

    Monitoring needs patients, devices and their tokens far more than it needs the past.
    """

    def __init__(self, folder: Path, clock: Clock) -> None:
        self.path = folder / FILE_NAME
        self._clock = clock
        self._tables: list[Table[Any]] = []
        self.damaged: Path | None = None
        """Where a damaged file was put."""
        self.held_still = False
        """Whether the main file is being copied, so that every write makes the WAL longer."""
        self.on_unsaved: Callable[[Batch], None] = lambda batch: None
        self._salvaged: dict[str, dict[str, str]] = {}
        try:
            self.log = Log(self.path, clock)
            self.queries = Queries(self.path, self.log.names)
            self._check()
        except database.DAMAGE:
            if hasattr(self, "log"):
                self.close()
            kept = self._put_aside()
            self._salvaged = _salvage(kept)
            self.log = Log(self.path, clock, _salvage_origins(kept))
            self.queries = Queries(self.path, self.log.names)
        except (apsw.Error, OSError) as error:
            raise StoreError(f"cannot open {self.path}: {error}") from error
        self.log.on_failure = self._on_failure

    def table(self, kind: type[R]) -> Table[R]:
        """Load the current records of a kind. Call it once for each kind."""
        table = Table(kind, self.queries.current(kind), self.log)
        for body in self._salvaged.pop(kind.__name__, {}).values():
            with suppress(msgspec.DecodeError):
                table.put(
                    msgspec.json.decode(self.log.vault.open(kind, body), type=kind), "salvaged"
                )
        self._tables.append(table)
        return table

    @property
    def tables(self) -> dict[str, Table[Any]]:
        """The tables that are loaded, by the name of their kind."""
        return {table.kind.__name__: table for table in self._tables}

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.path.parent.glob(f"{FILE_NAME}*"))

    def close(self) -> None:
        self.queries.close()
        self.log.close()

    def _check(self) -> None:
        """Read what starting up will read, so that damage there shows now."""
        with closing(database.open_reader(self.path)) as db:
            db.execute("""SELECT sum(length(body)) FROM records INDEXED BY records_current
                JOIN events ON events.id = event WHERE current""").fetchall()

    def _on_failure(self, error: Exception, batch: Batch) -> None:
        if not isinstance(error, database.DAMAGE):
            self.on_unsaved(batch)
            return
        self.close()
        self._put_aside()
        self.log.open(self.path, self.log.origins)
        self.queries = Queries(self.path, self.log.names)
        for table in self._tables:
            for record in table:
                table.put(record, "salvaged")

    def _put_aside(self) -> Path:
        self.damaged = self.path.with_name(f"damaged-{self._clock.moment():%Y%m%d-%H%M%S-%f}.db")
        logger.error("The store is damaged. It is kept as %s, and a new one begun.", self.damaged)
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{self.damaged}{suffix}")
        return self.damaged


def _salvage_origins(path: Path) -> list[database.Origin]:
    """With these, the new store is the same site's next epoch, and its hub keeps its past."""
    with suppress(apsw.Error, UnicodeDecodeError), closing(database.open_reader(path)) as db:
        return database.origins(db)
    return []


def _salvage(path: Path) -> dict[str, dict[str, str]]:
    """Return the newest readable version of each record, by kind and id.

    The log is read from both ends, since a scan stops at the first damaged page.
    """
    events: dict[int, tuple[str, str, str]] = {}
    for order in ("ASC", "DESC"):
        with suppress(apsw.Error, UnicodeDecodeError), closing(database.open_reader(path)) as db:
            for row in db.execute(f"SELECT id, kind, record, body FROM events ORDER BY id {order}"):
                events[row[0]] = row[1:]
    found: dict[str, dict[str, str]] = {}
    for _, (kind, record_id, body) in sorted(events.items()):
        found.setdefault(kind, {})[record_id] = body
    return found
