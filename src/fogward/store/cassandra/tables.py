"""Makes Cassandra's rows look like a gateway's tables, so that every query is written once.

SQLite tells a virtual table which charts, codes, period and order a statement wants. Rows are
then fetched only as it asks for them, so a query with a limit stops early as it would on disk.
"""

import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import apsw
import msgspec

from fogward.store.cassandra.charts import Cache, Charts, Span
from fogward.store.cassandra.keyspace import Keyspace
from fogward.store.cassandra.moves import NO_END
from fogward.store.indexes import SUMMARY_WIDTHS_MS
from fogward.store.names import Names
from fogward.store.queries import Queries
from fogward.store.rows import as_json
from fogward.store.shipment import Bulk
from fogward.store.wire import Row

_EQUAL = apsw.SQLITE_INDEX_CONSTRAINT_EQ
_FROM: dict[int, Callable[[float], int]] = {
    apsw.SQLITE_INDEX_CONSTRAINT_GE: math.ceil,
    apsw.SQLITE_INDEX_CONSTRAINT_GT: lambda value: math.floor(value) + 1,
}
_TO: dict[int, Callable[[float], int]] = {
    apsw.SQLITE_INDEX_CONSTRAINT_LE: math.floor,
    apsw.SQLITE_INDEX_CONSTRAINT_LT: lambda value: math.ceil(value) - 1,
}


class _Form(NamedTuple):
    kind: Bulk
    places: dict[str, int] | None
    """Where each column is in the tuples that `Charts` gives. None for whole rows."""
    keys: tuple[str, ...]
    """The columns that can be asked for by value."""
    order: tuple[str, ...]
    """The order that its rows can come in."""
    ranged: str


_ENTRY = {"time": 0, "id": 1, "patient": 2, "measure": 3, "signal": 3, "value": 4}
_SUMMARY = _ENTRY | {"width": 1, "count": 4, "total": 5, "low": 6, "high": 7}
_FORMS = {
    "readings": _Form("readings", None, ("id",), ("id",), "id"),
    "chunks": _Form("chunks", None, ("id",), ("id",), "id"),
    "chart_index": _Form("readings", _ENTRY, ("patient", "measure"), ("time", "id"), "time"),
    "chunk_index": _Form("chunks", _ENTRY, ("patient", "signal"), ("time", "id"), "time"),
    "summaries": _Form("readings", _SUMMARY, ("patient", "measure", "width"), (), "time"),
}
_VIEWS = """CREATE TEMP VIEW chart AS SELECT * FROM temp.chart_index;
    CREATE TEMP VIEW waveforms AS SELECT * FROM temp.chunk_index"""


class ClusterQueries(Queries):
    def __init__(
        self, path: Path, names: Names, keyspace: Keyspace, audit: Cache | None = None
    ) -> None:
        super().__init__(path, names)
        self._keyspace, self._audit = keyspace, audit

    def rows(self, query: str, arguments: Any = ()) -> list[Any]:
        with self.connection() as db:
            with suppress(apsw.SQLError):
                return db.execute(query, arguments).fetchall()
            # APSW fails to hand an empty IN list to a virtual table. A real error comes again.
            _modules[db].takes_lists = False
            try:
                return db.execute(query, arguments, can_cache=False).fetchall()
            finally:
                _modules[db].takes_lists = True

    @contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        with super().connection() as db, db:
            _modules[db].charts.begin()
            yield db

    def _connect(self) -> apsw.Connection:
        db = super()._connect()
        # Held weakly, so that a view that is dropped closes its file.
        module: Any = _Module(Charts(weakref.proxy(db), self._keyspace, self._audit))
        _modules[db] = module
        db.pragma("temp_store", "memory")
        db.create_module("cassandra", module, use_bestindex_object=True)
        for name in _FORMS:
            db.execute(f"CREATE VIRTUAL TABLE temp.{name} USING cassandra")
        db.execute(_VIEWS)
        return db


_modules = weakref.WeakKeyDictionary[apsw.Connection, "_Module"]()


class _Module:
    def __init__(self, charts: Charts) -> None:
        self.charts = charts
        self.takes_lists = True
        """Whether a plan may take a whole IN list at once, to merge its rows in order."""

    def Create(self, db: apsw.Connection, _: str, __: str, name: str) -> tuple[str, "_Table"]:
        types = {row[1]: row[2] for row in db.execute(f"PRAGMA main.table_info({name})")}
        schema = ", ".join(f"{column} {kind}" for column, kind in types.items())
        return f"CREATE TABLE x ({schema})", _Table(name, list(types), self)

    Connect = Create


class _Table:
    def __init__(self, name: str, columns: list[str], module: _Module) -> None:
        self._name, self._form, self._columns, self._module = name, _FORMS[name], columns, module
        places = self._form.places
        self.places = [places[each] if places else at for at, each in enumerate(columns)]

    def BestIndexObject(self, plan: apsw.IndexInfo) -> bool:
        """Take over the conditions that narrow the search, and the order if it can."""
        form, taken = self._form, list[tuple[str, int]]()
        order = [
            (self._columns[plan.get_aOrderBy_iColumn(at)], plan.get_aOrderBy_desc(at))
            for at in range(plan.nOrderBy)
        ]
        descending = bool(order) and order[0][1]
        plan.orderByConsumed = order == [(each, descending) for each in form.order[: len(order)]]
        merging = bool(order) and plan.orderByConsumed and self._module.takes_lists
        for at in filter(plan.get_aConstraint_usable, range(plan.nConstraint)):
            test, column = plan.get_aConstraint_op(at), plan.get_aConstraint_iColumn(at)
            name = self._columns[column]
            keyed = test == _EQUAL and name in form.keys
            if keyed or (name == form.ranged and test in (_EQUAL, *_FROM, *_TO)):
                taken.append((name, test))
                plan.set_aConstraintUsage_argvIndex(at, len(taken))
                plan.set_aConstraintUsage_omit(at, True)
                if keyed and merging and plan.get_aConstraintUsage_in(at):
                    plan.set_aConstraintUsage_in(at, True)
        rows = 1e12 / 30 ** len(taken)
        if (form.keys[0], _EQUAL) in taken:
            rows = 1 if form.places is None else max(2, rows / 1e6)
        plan.estimatedCost, plan.estimatedRows = rows, int(rows)
        plan.idxStr = as_json((taken, descending))
        return True

    def Open(self) -> "_Cursor":
        return _Cursor(self)

    def Disconnect(self) -> None:
        pass

    Destroy = Disconnect

    def search(self, plan: str, values: Sequence[Any]) -> Iterator[Row]:
        taken, descending = msgspec.json.decode(plan)
        form, charts = self._form, self._module.charts
        charts.require()
        among, span = _narrowed(taken, values, form.ranged)
        first, *others = (among.get(key) for key in form.keys)
        if form.places is None and first is not None:
            rows = charts.with_ids(form.kind, first)
            return reversed(rows) if descending else iter(rows)
        if form.places is None:
            return chain.from_iterable(charts.by_id(form.kind, span, descending=descending))
        if self._name == "summaries":
            codes, widths = others
            wanted = [each for each in SUMMARY_WIDTHS_MS if widths is None or each in widths]
            return chain.from_iterable(charts.summaries(w, first, codes, span) for w in wanted)
        runs = charts.by_time(form.kind, first, others[0], span, descending=descending)
        return chain.from_iterable(runs)


class _Cursor:
    __slots__ = ("_places", "_row", "_rows", "_table")

    def __init__(self, table: _Table) -> None:
        self._table, self._places = table, table.places

    def Filter(self, _: int, plan: str, values: Sequence[Any]) -> None:
        self._rows = self._table.search(plan, values)
        self.Next()

    def Next(self) -> None:
        self._row: Any = next(self._rows, None)

    def Eof(self) -> bool:
        return self._row is None

    def Column(self, number: int) -> Any:
        return self._row[self._places[number]]

    def Rowid(self) -> int:
        return hash(self._row[:4])

    def Close(self) -> None:
        pass


def _narrowed(
    taken: list[tuple[str, int]], values: Sequence[Any], ranged: str
) -> tuple[dict[str, set[int]], Span]:
    """Return the values that each column may have, and the range of the ranged one."""
    among: dict[str, set[int]] = {}
    low, high = -NO_END, NO_END
    for (name, test), value in zip(taken, values, strict=True):
        if test == _EQUAL:
            given = (value if isinstance(value, set) else {value}) - {None}
            whole = {int(each) for each in given if float(each).is_integer()}
            among[name] = among.get(name, whole) & whole
        elif value is None:
            high = -NO_END
        elif test in _FROM:
            low = max(low, _FROM[test](max(-NO_END, min(value, NO_END))))
        else:
            high = min(high, _TO[test](max(-NO_END, min(value, NO_END))))
    if (exactly := among.get(ranged)) is not None:
        among[ranged] = exactly = {each for each in exactly if low <= each <= high}
        low, high = min(exactly, default=NO_END), max(exactly, default=-NO_END)
    return among, (low, high)
