"""A copy of a store, opened so that the code that reads a gateway's own store can read it."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from fogward.domain.records import Record
from fogward.domain.time import Clock
from fogward.store import database
from fogward.store.batch import Done
from fogward.store.copies import open_queries
from fogward.store.log import Log
from fogward.store.names import Names
from fogward.store.store import FILE_NAME, Store


class ReadOnlyStore(Store):
    def __init__(self, folder: Path, clock: Clock) -> None:
        self.path, self.damaged, self.held_still = folder / FILE_NAME, None, False
        self._tables, self._salvaged = [], {}
        self.log = _Unwritten(self.path, clock)
        self.queries = open_queries(self.path, self.log.names)


class _Unwritten(Log):
    """What is put here is dropped, and there is never a commit to wait for."""

    def open(self, path: Path, earlier: Sequence[database.Origin]) -> None:
        with closing(database.open_reader(path)) as db:
            self.origins, self.names = database.origins(db), Names(db)
            ends = "SELECT coalesce(max(id), 0) FROM received WHERE part != 'names'"
            self.last_id, self.last_time = db.execute(ends).get, 0.0
        _, self.site_id, self.epoch = self.origins[-1]

    def put(
        self, record: Record, action: str, actor: str | None = None, note: str | None = None
    ) -> None:
        pass

    def after_commit(self, done: Done) -> None:
        done(True)

    def close(self) -> None:
        pass
