"""Everything that one transaction will write."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import apsw

from fogward.store.receipts import Receipt

Done = Callable[[bool], None]
"""Called after the commit, with whether it worked."""

Task = Callable[[apsw.Connection], object]

_READING_COLUMNS = 11
_CHUNK_COLUMNS = 14
_SET_ASIDE_PER_DEVICE = 200


@dataclass(slots=True)
class Batch:
    """Rows are kept flat, one value after another, which is how SQLite is given them."""

    names: list[Any] = field(default_factory=list)
    events: list[Any] = field(default_factory=list)
    records: list[Any] = field(default_factory=list)
    clearing: list[Task] = field(default_factory=list)
    """Deletions that `events` tell of. They go first, to make room for the rest on a full disk."""
    tasks: list[Task] = field(default_factory=list)
    readings: list[Any] = field(default_factory=list)
    chunks: list[Any] = field(default_factory=list)
    set_aside: list[Any] = field(default_factory=list)
    cursors: dict[str, int] = field(default_factory=dict)
    receipts: list[Receipt] = field(default_factory=list)
    waiting: list[Done] = field(default_factory=list)
    weight: int = 0
    """Roughly the bytes of memory held."""

    def write(self, db: apsw.Connection) -> None:
        for clear in self.clearing:
            clear(db)
        insert(db, "INSERT INTO names (key, id)", 2, self.names)
        insert(db, "INSERT INTO events", 8, self.events)
        insert(db, "REPLACE INTO records", 6, self.records)
        insert(db, "INSERT INTO readings", _READING_COLUMNS, self.readings)
        insert(db, "INSERT INTO chunks", _CHUNK_COLUMNS, self.chunks)
        insert(db, "INSERT INTO set_aside", 6, self.set_aside)
        for device in set(self.set_aside[2::6]):
            db.execute(
                "DELETE FROM set_aside WHERE device = ?1 AND id <= "
                "(SELECT id FROM set_aside WHERE device = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
                (device, _SET_ASIDE_PER_DEVICE),
            )
        for stage, last_id in self.cursors.items():
            db.execute("UPDATE cursors SET id = ? WHERE stage = ?", (last_id, stage))

    def chunk_rows(self) -> list[list[Any]]:
        starts = range(0, len(self.chunks), _CHUNK_COLUMNS)
        return [self.chunks[start : start + _CHUNK_COLUMNS] for start in starts]

    def retry_with(self, later: "Batch") -> "Batch":
        """Return what must be tried again after this batch failed.

        Records are already in force in memory, so they stay until they are saved. Messages and
        tasks go: their senders were told, and will try again.
        """
        return Batch(
            self.names + later.names,
            self.events + later.events,
            self.records + later.records,
            self.clearing + later.clearing,
        )


def insert(
    db: apsw.Connection, command: str, columns: int, values: list[Any], *, cached: bool = True
) -> None:
    """Insert many rows a statement.

    Each statement lets go of the GIL and must win it back from the event loop, so one row a
    statement would crawl under load. Sizes are powers of two, so that statements are reused.
    """
    start = 0
    while left := (len(values) - start) // columns:
        rows = min(1024, 1 << left.bit_length() - 1)
        some = values[start : start + rows * columns]
        db.execute(_statement(command, columns, rows), some, can_cache=cached)
        start += rows * columns


@cache
def _statement(command: str, columns: int, rows: int) -> str:
    return f"{command} VALUES " + ",".join([f"({','.join('?' * columns)})"] * rows)
