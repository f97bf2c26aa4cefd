"""Rows of the log as few bytes, for sync. The format is in docs/sync-format.md."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from fogward.domain.errors import TooLargeError
from fogward.store import waveforms
from fogward.store.wire import columns, tables
from fogward.store.wire.blobs import MismatchError
from fogward.store.wire.columns import MAX_BYTES

__all__ = ["MAX_BYTES", "MAX_ROWS", "MismatchError", "Row", "Table", "decode", "encode", "warm_up"]

Table = Literal["events", "readings", "chunks"]
Row = tuple[Any, ...]

MAX_ROWS = 50_000

_FORMATS: dict[Table, bytes] = {"events": b"\x04", "readings": b"\x02", "chunks": b"\x03"}
"""A batch's first byte. Any change to a table's layout or arithmetic takes a new one."""
_READERS = {
    "events": tables.read_events,
    "readings": tables.read_readings,
    "chunks": tables.read_chunks,
}


def encode(table: Table, rows: Sequence[Row], *, plain: bool = False) -> bytes:
    """Return whole rows of a table as a batch. If `plain`, samples go as they are stored."""
    _check_rows(len(rows))
    head, by_column = _FORMATS[table] + columns.number(len(rows)), list(zip(*rows, strict=True))
    if not rows:
        return head
    if table == "chunks":
        return b"".join([head, *tables.write_chunks(by_column, plain)])
    write = tables.write_events if table == "events" else tables.write_readings
    return b"".join([head, *write(by_column)])


def decode(table: Table, data: bytes) -> list[Row]:
    """Return exactly the rows that were encoded, or raise InvalidError."""
    reader = columns.Reader(bytes(data))
    if reader.take(1) != _FORMATS[table]:
        raise columns.malformed(f"it holds no {table}, or comes from a newer fogward")
    _check_rows(count := reader.number())
    by_column = _READERS[table](reader, count) if count else []
    reader.finish()
    return list(zip(*by_column, strict=True))


def warm_up() -> None:
    """Compile or load what chunks need, which takes seconds, so that no batch waits for it."""
    packed, scale = waveforms.pack(np.zeros(8), 1.0)
    row = (0, 0, 0, 0, 0, None, 0, None, None, waveforms.ECG, 0, 250.0, scale, packed)
    decode("chunks", encode("chunks", [row]))


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise TooLargeError(f"A batch holds up to {MAX_ROWS:,} rows, not {count:,}.")
