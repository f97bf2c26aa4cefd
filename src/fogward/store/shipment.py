"""Rows of one log on their way into a copy of it, and how they are read."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct

from fogward import domain
from fogward.domain.errors import StoreError
from fogward.domain.records import Record
from fogward.store import wire
from fogward.store.database import DAMAGE, SEQUENCE_BITS
from fogward.store.names import KEY_BITS
from fogward.store.queries import Queries
from fogward.store.rows import as_json
from fogward.store.wire import Row, Table

Part = Table | Literal["names"]
Bulk = Literal["readings", "chunks"]
TABLES: tuple[Table, ...] = ("events", "readings", "chunks")

MOST_BYTES = 2 << 20
"""The most that a shipment is asked to hold, as its rows are weighed here."""
_ROW_BYTES = 128
_BULK = {"events": "octet_length(body)", "readings": "0", "chunks": "length(samples)"}


class UnreadableError(StoreError):
    """The next row lies in a damaged part of the file."""


class Querying(Protocol):
    def rows(self, query: str, arguments: Any = (), /) -> list[Any]: ...


class Positions(Struct):
    """For each part of a log and each origin, the id up to which a copy lacks nothing."""

    through: dict[Part, dict[int, int]] = {}

    @classmethod
    def received(cls, rows: Callable[[str], Iterable[Any]]) -> "Positions":
        """Return a copy's positions. `rows` runs a query on it."""
        positions = cls()
        for part, row_id in rows("SELECT part, id FROM received"):
            positions.move(part, row_id)
        return positions

    def after(self, part: Part, origin: int) -> int:
        return self.through.get(part, {}).get(origin, origin << _bits(part))

    def move(self, part: Part, row_id: int) -> None:
        origin = origin_of(part, row_id)
        self.through.setdefault(part, {})[origin] = max(row_id, self.after(part, origin))

    def ahead(self, part: Part, origin: int) -> tuple[int, int]:
        """Return the ids still to come from an origin: after the first, up to the second."""
        return self.after(part, origin), (origin + 1 << _bits(part)) - 1


class Filing(NamedTuple):
    """How an event is filed as its record's newest version. So a copy need not know the kind."""

    event: int
    current: int
    patient: str | None
    time: int | None


class Rows(NamedTuple):
    """A shipment, unpacked."""

    names: list[tuple[int, str]]
    tables: dict[Table, list[Row]]
    filings: list[Filing]
    through: list[tuple[Part, int]]
    """The positions that the copy has reached, once it holds these rows."""
    left_out: Sequence[str] = ()
    """What those positions pass over because it cannot be sent, in words."""


class Shipment(Struct, array_like=True):
    names: list[tuple[int, str]] = []
    tables: dict[Table, bytes] = {}
    filings: list[Filing] = []
    through: list[tuple[Part, int]] = []
    left_out: Sequence[str] = ()

    def unpack(self) -> Rows:
        tables = {table: wire.decode(table, data) for table, data in self.tables.items()}
        return Rows(self.names, tables, self.filings, self.through, self.left_out)


def pack(rows: Rows, *, plain: bool = False) -> Shipment:
    tables = {
        table: wire.encode(table, some, plain=plain) for table, some in rows.tables.items() if some
    }
    return Shipment(rows.names, tables, rows.filings, rows.through, rows.left_out)


def origin_of(part: Part, row_id: int) -> int:
    return row_id >> _bits(part)


def local_kinds() -> str:
    """Return, as a JSON array, the kinds of record that never leave this machine."""
    return as_json(sorted(name for name, kind in kinds().items() if kind.local))


def kinds() -> dict[str, type[Record]]:
    _import_kinds()
    return {kind.__name__: kind for kind in _kinds(Record)}


def shipped(table: Table) -> str:
    """Return the SQL condition that a row meets if other copies of the log are to hold it."""
    if table != "events":
        return "TRUE"
    return f"kind NOT IN (SELECT value FROM json_each('{local_kinds()}'))"


def read(
    queries: Queries, table: Table, ids: tuple[int, int], most_bytes: int, where: str = "TRUE"
) -> tuple[list[Row], int, bool]:
    """Return the first rows in a range of ids, their size, and whether more follow.

    However large the first row is, it is among them. Damage further on only ends them early.
    """
    query = f"""SELECT *, {_BULK[table]} FROM {table}
        WHERE id BETWEEN ? + 1 AND ? AND {shipped(table)} AND {where} ORDER BY id"""
    rows: list[Row] = []
    size = 0
    with queries.connection() as db:
        cursor = db.cursor()
        try:
            for row in cursor.execute(query, ids):
                if rows and size >= most_bytes:
                    return rows, size, True
                rows.append(row[:-1])
                size += row[-1] + _ROW_BYTES
        except (*DAMAGE, UnicodeDecodeError) as error:
            if rows:
                return rows, size, True
            raise UnreadableError(f"the store could not be read: {error}") from error
        finally:
            cursor.close(force=True)
    return rows, size, False


def filings(queries: Querying, events: Sequence[Row]) -> list[Filing]:
    """Return the filing of each event that no later one has replaced."""
    if not events:
        return []
    query = """SELECT event, current, patient, time FROM records
        WHERE id IN (SELECT value FROM json_each(?))"""
    ids = {row[0] for row in events}
    found: list[Any] = queries.rows(query, (as_json({row[3] for row in events}),))
    return [Filing(*row) for row in found if row[0] in ids]


def _bits(part: Part) -> int:
    return KEY_BITS if part == "names" else SEQUENCE_BITS


@cache
def _import_kinds() -> None:
    """Whether a secret stays must not depend on what this process happens to have imported."""
    for module in pkgutil.walk_packages(domain.__path__, f"{domain.__name__}."):
        import_module(module.name)


def _kinds(base: type[Record]) -> Iterator[type[Record]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)
