"""Cuts a log's rows into Cassandra partitions, and lists those in the site's SQLite file.

A part holds one chart's rows from one span of ids, so it is bounded whatever devices send. It is
written in blocks: the rows that one batch brought.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from operator import itemgetter
from typing import Any, NamedTuple

import apsw
import msgspec

from fogward.domain.records import new_id
from fogward.store.indexes import HOUR_MS
from fogward.store.rows import as_json
from fogward.store.shipment import Bulk
from fogward.store.wire import Row

BULK: tuple[Bulk, ...] = ("readings", "chunks")
ID, SOURCE, PATIENT, TIME, CODE, VALUE = 0, 1, 2, 3, 9, 10
"""Columns of a row. `CODE` is a reading's measure or a chunk's signal."""

SPAN_BITS = 17
_BLOCK_READINGS = 5000
_BLOCK_BYTES = 256 << 10

# `cassandra_copy` has one row. A copy that is begun afresh gets a new id, and so new partitions.
_SCHEMA = """
    CREATE TABLE cassandra_copy (id TEXT NOT NULL, in_use INTEGER NOT NULL) STRICT;
    CREATE TABLE cassandra_parts (
        kind TEXT, span INTEGER, chart INTEGER, hour INTEGER,
        first INTEGER NOT NULL, last INTEGER NOT NULL,
        since INTEGER NOT NULL, until INTEGER NOT NULL,
        least INTEGER NOT NULL, rework INTEGER NOT NULL, codes TEXT NOT NULL,
        PRIMARY KEY (kind, span, chart, hour)
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX cassandra_parts_by_chart ON cassandra_parts (kind, chart, until, since);
    INSERT INTO cassandra_copy VALUES (?, FALSE)"""
_KEY = "(kind, span, chart, hour) = (?, ?, ?, ?)"


class Key(NamedTuple):
    kind: Bulk
    span: int
    chart: int
    """The one that its rows were on when they arrived."""
    hour: int
    """Chunks differ much in size, so they are parted by the hour too. 0 for readings."""


class Part(NamedTuple):
    key: Key
    first: int
    last: int
    since: int
    until: int
    least: int
    """It has this many rows or more. Fewer means that Cassandra has lost some."""
    rework: int
    """Counts its changes other than by rows after `last`."""


class Block(NamedTuple):
    """The same rows make the same block, and one with other rows never takes its place."""

    last: int
    digest: bytes
    body: bytes

    def rows(self) -> list[Row]:
        """Those of a block that has been damaged count as lost."""
        return _decode(self.body) if _digest(self.body) == self.digest else []


encode = msgspec.msgpack.encode
_decode = msgspec.msgpack.Decoder(list[tuple[Any, ...]]).decode


def _digest(body: bytes) -> bytes:
    return blake2b(body, digest_size=12).digest()


def cut(kind: Bulk, rows: Iterable[Row]) -> dict[Key, list[Row]]:
    """Return rows by part, each once and in order of id."""
    found: defaultdict[tuple[int, int, int], dict[int, Row]] = defaultdict(dict)
    hourly = kind == "chunks"
    for row in rows:
        hour = row[TIME] // HOUR_MS if hourly else 0
        found[row[ID] >> SPAN_BITS, row[PATIENT], hour][row[ID]] = row
    return {Key(kind, *key): sorted(some.values()) for key, some in found.items()}


def blocks(kind: Bulk, rows: list[Row]) -> Iterator[Block]:
    most = _BLOCK_READINGS
    if kind == "chunks":
        most = _BLOCK_BYTES // max(len(row[-1]) + 64 for row in rows) + 1
    for start in range(0, len(rows), most):
        body = encode(some := rows[start : start + most])
        yield Block(some[-1][ID], _digest(body), body)


def prepare(db: apsw.Connection) -> str:
    """Give a site's file its list of parts if it has none. Return the copy's id."""
    with db:
        if not db.table_exists("main", "cassandra_copy"):
            db.execute(_SCHEMA, (new_id(),))
    return copy_id(db)


def copy_id(db: apsw.Connection) -> str:
    return str(db.execute("SELECT id FROM cassandra_copy").get)


def in_use(db: apsw.Connection) -> bool:
    """Say whether Cassandra, and not this file, holds the site's readings and chunks."""
    listed = db.table_exists("main", "cassandra_copy")
    return listed and bool(db.execute("SELECT in_use FROM cassandra_copy").get)


def use(db: apsw.Connection) -> None:
    db.execute("UPDATE cassandra_copy SET in_use = TRUE")


def where(db: apsw.Connection, condition: str, arguments: Sequence[Any] = ()) -> list[Part]:
    query = f"SELECT * FROM cassandra_parts WHERE {condition}"
    rows: list[Any] = db.execute(query, arguments).fetchall()
    return [Part(Key(*row[:4]), *row[4:-1]) for row in rows]


def find(db: apsw.Connection, key: Key) -> Part | None:
    return next(iter(where(db, _KEY, key)), None)


def enter(db: apsw.Connection, written: dict[Key, list[Row]]) -> None:
    """List rows that Cassandra has confirmed. Call it inside a transaction."""
    entries = []
    for key, rows in written.items():
        ids, times = list(map(itemgetter(ID), rows)), list(map(itemgetter(TIME), rows))
        codes, least, rework = set(map(itemgetter(CODE), rows)), len(rows), 0
        if old := db.execute(f"SELECT * FROM cassandra_parts WHERE {_KEY}", key).get:
            first, last, since, until, least, rework, listed = old[4:]
            rework += ids[0] <= last
            least += sum(not first <= each <= last for each in ids) if ids[0] <= last else len(ids)
            ids, times = [min(first, ids[0]), max(last, ids[-1])], [*times, since, until]
            codes.update(msgspec.json.decode(listed))
        reach = (ids[0], ids[-1], min(times), max(times))
        entries.append((*key, *reach, least, rework, as_json(sorted(codes))))
    db.executemany(f"REPLACE INTO cassandra_parts VALUES ({','.join('?' * 11)})", entries)


def expect(db: apsw.Connection, key: Key, least: int) -> None:
    """Note that a part is left with fewer rows."""
    change = f"UPDATE cassandra_parts SET least = ?, rework = rework + 1 WHERE {_KEY}"
    db.execute(change, (least, *key))


def unlist(db: apsw.Connection, key: Key) -> None:
    db.execute(f"DELETE FROM cassandra_parts WHERE {_KEY}", key)


def last_id(db: apsw.Connection, kind: Bulk) -> int:
    query = """SELECT max(last) FROM cassandra_parts
        WHERE kind = ?1 AND span = (SELECT max(span) FROM cassandra_parts WHERE kind = ?1)"""
    return int(db.execute(query, (kind,)).get or 0)
