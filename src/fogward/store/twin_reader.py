"""Reads and digests a log's rows by id, the same way in a gateway's store and in a copy.

Taking each row into Python would be three times slower, and would fight the event loop for the
GIL. So SQLite folds a row's numbers into one, each multiplied by a key drawn for this check, and
SHA-256 takes those with the text and blobs. A change to one column always changes the number.
Changes to several cancel out once in half a million checks, since nobody can know the keys.
"""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any

import apsw
from msgspec import msgpack

from fogward.domain.twins import Part
from fogward.store import shipment
from fogward.store.indexes import HOUR_MS, IDENTIFYING, TIMED
from fogward.store.rows import as_json
from fogward.store.wire import Row

Span = tuple[int, int]
"""The ids after the first, up to the second."""
Hour = tuple[int, int, int, int]
"""A row of `pruned_spans`."""

_HEAD = ("id", "source", "patient", "time", "delay", "skew", "flags", "boot", "counter")
COLUMNS: dict[Part, tuple[str, ...]] = {
    "names": ("id", "name"),
    "events": ("id", "time", "kind", "record", "action", "actor", "note", "body"),
    "readings": (*_HEAD, "measure", "value"),
    "chunks": (*_HEAD, "signal", "digest", "fs", "scale", "samples"),
}
_DIGEST_BYTES = 16
_ROW_BYTES = 128
_TEXTS = ("name", "kind", "record", "action", "actor", "note", "body", "boot")
_REALS = ("value", "fs", "scale")
_NULLABLE = ("skew", "counter")
_BULK = {"events": "octet_length(body)", "chunks": "length(samples)"}
_MOST_AT_ONCE = 8 << 20
_KEY_BITS = 19
"""The most that leaves room in 64 bits for a time in milliseconds."""


class Reader:
    """Each call is one short read. Records of local kinds are passed over."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def rows(self, query: str, arguments: Sequence[Any] = ()) -> list[Any]:
        return self._db.execute(query, arguments).fetchall()

    def next_id(self, part: Part, after: int) -> int | None:
        query = f"SELECT min(id) FROM {_table(part)} WHERE id > ?"
        found: int | None = self.rows(query, (after,))[0][0]
        return found

    def read(self, part: Part, spans: Sequence[Span], most_bytes: int = 1 << 62) -> list[Row]:
        """Return the first rows in ascending spans. Text that is not UTF-8 is shown escaped."""
        names = COLUMNS[part]
        texts = [index for index, name in enumerate(names) if name in _TEXTS]
        chosen = ", ".join(
            f"CAST(t.{name} AS BLOB)" if name in _TEXTS else f"t.{name}" for name in names
        )
        query = f"SELECT {chosen}, {_BULK.get(part, 0)} {_within(part)}"
        rows: list[Row] = []
        with closing(self._db.cursor()) as cursor:
            for *row, size in cursor.execute(query, (as_json(spans),)):
                for index in texts:
                    if row[index] is not None:
                        row[index] = row[index].decode(errors="backslashreplace")
                rows.append(tuple(row))
                if (most_bytes := most_bytes - size - _ROW_BYTES) <= 0:
                    break
        return rows

    def digest(self, part: Part, spans: Sequence[Span], seed: bytes) -> tuple[int, bytes]:
        """Return how many rows lie in spans within 2**20 ids, and their digest: empty for none."""
        wanted = (as_json(spans),)
        if part in _BULK and spans and spans[-1][1] - spans[0][0] > 1:
            ((size,),) = self.rows(f"SELECT total({_BULK[part]}) {_within(part)}", wanted)
            if size > _MOST_AT_ONCE:
                halves = [self.digest(part, half, seed) for half in _halves(spans)]
                return sum(count for count, _ in halves), _hash(seed, msgpack.encode(halves))
        chosen, folded = _folding(part, seed)
        ((count, *columns),) = self.rows(f"SELECT count(*), {chosen} {_within(part)}", wanted)
        if not count:
            return 0, b""
        # SQLite turns to floating point where an integer would overflow, and that is not exact.
        if any(b"." in each or b"Inf" in each for each in columns[:folded]):
            columns = [msgpack.encode(self.read(part, spans))]
        return count, _hash(seed, *(each or b"" for each in columns))

    def hours(self, spans: Sequence[Span]) -> list[Hour]:
        """Return what stands for the receipts of these chunks, once they are pruned."""
        query = f"""SELECT source, {IDENTIFYING} / {HOUR_MS}, min({IDENTIFYING}), max({IDENTIFYING})
            {_within("chunks")} AND {TIMED} GROUP BY 1, 2"""
        return self.rows(query, (as_json(spans),))


def spans_of(ids: Sequence[int]) -> list[Span]:
    return [(row_id - 1, row_id) for row_id in sorted(ids)]


def _table(part: Part) -> str:
    return "(SELECT key AS id, id AS name FROM names)" if part == "names" else part


def _within(part: Part) -> str:
    """The order of a cross join is fixed, so rows come by span and then by id, with no sorting."""
    return f"""FROM json_each(?) AS span CROSS JOIN {_table(part)} AS t
        WHERE t.id > span.value ->> 0 AND t.id <= span.value ->> 1
        AND {"TRUE" if part == "names" else shipment.shipped(part)}"""


def _halves(spans: Sequence[Span]) -> tuple[list[Span], list[Span]]:
    middle = (spans[0][0] + spans[-1][1]) // 2
    return (
        [(after, min(last, middle)) for after, last in spans if after < middle],
        [(max(after, middle), last) for after, last in spans if last > middle],
    )


def _hash(*pieces: bytes) -> bytes:
    running = hashlib.sha256()
    for piece in pieces:
        running.update(len(piece).to_bytes(8))
        running.update(piece)
    return running.digest()[:_DIGEST_BYTES]


@lru_cache(64)
def _folding(part: Part, seed: bytes) -> tuple[str, int]:
    """Return the aggregates that stand for a part's rows, and how many of them are of numbers."""

    def key(name: str, bits: int = _KEY_BITS) -> int:
        return 1 + int.from_bytes(_hash(seed, name.encode())) % (1 << bits)

    terms, reals, others = [f"(t.id & {(1 << 20) - 1}) * {key('id')}"], [], []
    for name in COLUMNS[part][1:]:
        if name in _TEXTS or name == "samples":
            mark = f"{key('null', 32):x}"
            others.append(f"group_concat(ifnull(t.{name}, '{mark}'), '{key('between', 32):x}')")
        elif name in _REALS:
            reals.append(_exactly(f"t.{name}", key(name), key("small", 48)))
        elif name in _NULLABLE:
            terms.append(f"ifnull(t.{name} * {key(name)}, {key(f'no {name}', 48)})")
        else:
            terms.append(f"t.{name} * {key(name)}")
    # A fraction has no room for a key, so two in one number could be made to cancel.
    numbers = [f"group_concat({each})" for each in (" + ".join(terms + reals[:1]), *reals[1:])]
    return ", ".join(f"CAST({each} AS BLOB)" for each in numbers + others), len(numbers)


def _exactly(real: str, key: int, small: int) -> str:
    """Return SQL for an integer that holds every bit of a real, or for 0.5 where none can."""

    def bits(of: str) -> str:
        whole = f"CAST({of} AS INTEGER)"
        return f"{whole} * {key} + CAST(({of} - {whole}) * {1 << 60} AS INTEGER)"

    return f"""CASE WHEN {real} >= 0.004 OR {real} <= -0.004 OR {real} = 0 THEN {bits(real)}
        WHEN abs({real}) >= 4e-12 THEN {small} + {bits(f"({real} * {1 << 30})")} ELSE 0.5 END"""
