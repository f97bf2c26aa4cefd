"""Rows of the log as few bytes, for sync. The format is in docs/sync-format.md."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from fogward.domain.errors import InvalidError

Table = Literal["events", "readings", "chunks"]
Row = tuple[Any, ...]

_SAMPLED = (int, int, int, int, int, int | None, int, str | None, int | None, int)
_TYPES: dict[Table, tuple[Any, ...]] = {
    "events": (int, int, str, str, str, str | None, str | None, str),
    "readings": (*_SAMPLED, float),
    "chunks": (*_SAMPLED, int, float, float, bytes),
}


class MismatchError(InvalidError):
    """This machine packs samples to other bytes than the sender did. Ask for a plain batch."""


def encode(table: Table, rows: Sequence[Row], *, plain: bool = False) -> bytes:
    """Return the rows as a batch. If `plain`, samples go as they are stored."""
    return msgspec.msgpack.encode(rows)


def decode(table: Table, data: bytes) -> list[Row]:
    """Return exactly the rows that were encoded."""
    shape: Any = list.__class_getitem__(tuple.__class_getitem__(_TYPES[table]))
    try:
        rows: list[Row] = msgspec.msgpack.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidError(f"The batch of {table} cannot be read: {error}") from error
    return rows
