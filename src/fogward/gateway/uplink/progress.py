"""How far the hub has confirmed the log, and how much is left."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct, field

from fogward.store import shipment
from fogward.store.queries import Queries
from fogward.store.shipment import TABLES, Positions
from fogward.store.wire import Table

FILE_NAME = "sync.json"
_COUNTED_ROWS = 2000
_STORED = {"events": "time", "readings": "time + delay", "chunks": "time + delay"}


class Progress(Struct):
    """Only for show while the link is down: the hub says what it holds whenever one is made."""

    positions: Positions = field(default_factory=Positions)
    confirmed: datetime | None = None

    @classmethod
    def load(cls, folder: Path) -> "Progress":
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=cls)
        return cls()

    def save(self, folder: Path) -> None:
        with suppress(OSError):
            (folder / FILE_NAME).touch(mode=0o600)
            (folder / FILE_NAME).write_bytes(msgspec.json.encode(self))


def backlog(queries: Queries, origins: list[int], sent: Positions) -> tuple[int, float | None]:
    """Return about how many rows lie past these positions, and when the oldest was stored."""
    found = [_left(queries, table, sent.ahead(table, key)) for table in TABLES for key in origins]
    oldest = min((time for rows, time in found if rows), default=None)
    return sum(rows for rows, _ in found), oldest


def whole_through(queries: Queries, origins: list[int], confirmed: Positions) -> int:
    """Return an id up to which the hub has every chunk."""
    for origin in origins:
        after, last = confirmed.ahead("chunks", origin)
        if queries.rows("SELECT 1 FROM chunks WHERE id > ? AND id <= ? LIMIT 1", (after, last)):
            break
    return after


def _left(queries: Queries, table: Table, ids: tuple[int, int]) -> tuple[int, float]:
    """A long backlog is judged from its first rows, since counting it would mean reading it."""
    query = f"""SELECT count(*), min(id), max(id), min(stored) / 1e3,
            (SELECT max(id) FROM {table} WHERE id <= ?2)
        FROM (SELECT id, {_STORED[table]} AS stored FROM {table} WHERE id > ?1 AND id <= ?2
            AND {shipment.shipped(table)} ORDER BY id LIMIT {_COUNTED_ROWS})"""
    ((rows, first, last, oldest, end),) = queries.rows(query, ids)
    if rows == _COUNTED_ROWS:
        rows = round(rows * (end - first + 1) / (last - first + 1))
    return rows, oldest
