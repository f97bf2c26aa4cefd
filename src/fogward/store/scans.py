"""Walks many charts at once in order of time, forwards or backwards, a window at a time.

Times are Unix milliseconds. A window never parts the rows of one millisecond.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from fogward.domain.records import R
from fogward.store.queries import Queries
from fogward.store.rows import as_json

_GIVEN = "(SELECT value FROM json_each(:charts))"
_CHARTS = f"patient IN (SELECT key FROM names WHERE id IN {_GIVEN})"
_CODES = "(SELECT value FROM json_each(:codes))"
_PERIOD = "time >= :since AND time < :until"
_READINGS = f"{_CHARTS} AND measure IN {_CODES} AND {_PERIOD}"
_CHUNKS = f"{_CHARTS} AND signal IN {_CODES} AND {_PERIOD}"
_RECORDS = f"kind = :kind AND patient IN {_GIVEN} AND {_PERIOD}"


class Scan(NamedTuple):
    charts: Sequence[str]
    since: int
    until: int
    """The first millisecond that is left out."""
    descending: bool
    size: int
    """About how many rows make a window."""


class Row(msgspec.Struct, array_like=True, gc=False):
    """A reading. `chart` is the one that it is on now; that and `source` are keys of `Names`."""

    time: int
    id: int
    chart: int
    code: int
    number: float
    source: int
    delay: int


_rows = msgspec.json.Decoder(list[Row]).decode


def readings(
    queries: Queries, scan: Scan, codes: Sequence[int], margin: int = 0
) -> Iterator[tuple[range, list[Row]]]:
    """Yield each window with its readings and those within `margin` of it, in no order."""
    # As one row: see `periods`.
    query = f"""SELECT json_group_array(
            json_array(c.time, id, c.patient, c.measure, c.value, source, delay)
        ) FROM (SELECT * FROM chart WHERE {_READINGS}) AS c CROSS JOIN readings USING (id)"""
    given = {"charts": as_json(scan.charts), "codes": as_json(codes)}
    for window in _windows(queries, scan, ("chart_index", "new_readings"), _READINGS, given):
        period = {"since": window.start - margin, "until": window.stop + margin}
        yield window, _rows(queries.rows(query, given | period)[0][0])


def chunks(
    queries: Queries, scan: Scan, codes: Sequence[int]
) -> Iterator[list[tuple[int, int, int]]]:
    """Yield the time, id and chart of each window's chunks, in no order."""
    query = f"SELECT time, id, patient FROM waveforms WHERE {_CHUNKS}"
    given = {"charts": as_json(scan.charts), "codes": as_json(codes)}
    for window in _windows(queries, scan, ("chunk_index", "new_chunks"), _CHUNKS, given):
        yield queries.rows(query, given | {"since": window.start, "until": window.stop})


def chunk(queries: Queries, row_id: int) -> tuple[int, int, int, float, float, bytes] | None:
    """Return a chunk's source, delay, signal, rate, scale and packed samples, unless pruned."""
    query = "SELECT source, delay, signal, fs, scale, samples FROM chunks WHERE id = ?"
    return next(iter(queries.rows(query, (row_id,))), None)


def records(queries: Queries, scan: Scan, kind: type[R]) -> Iterator[tuple[range, list[R]]]:
    """Yield each window with the records of a kind that are filed in it, in no order."""
    query = f"SELECT body FROM events WHERE id IN (SELECT event FROM records WHERE {_RECORDS})"
    given, decoder = (
        {"charts": as_json(scan.charts), "kind": kind.__name__},
        msgspec.json.Decoder(kind),
    )
    for window in _windows(queries, scan, ("records",), _RECORDS, given):
        rows = queries.rows(query, given | {"since": window.start, "until": window.stop})
        yield window, [decoder.decode(body) for (body,) in rows]


def last_time(queries: Queries, chart: str, codes: Sequence[int], until: int) -> int | None:
    """Return the time of a chart's newest reading of these measures."""
    given = {"charts": as_json([chart]), "codes": as_json(codes), "since": 0, "until": until}
    query = _edge(("chart_index", "new_readings"), _READINGS, descending=True)
    return next((time for (time,) in queries.rows(query, given | {"size": 1})), None)


def place_of_row(queries: Queries, row_id: int) -> tuple[str, int] | None:
    """Return the chart that a reading or a chunk is on now, and its time."""
    # A correction may have put it on any chart, and the indexes are by chart first.
    query = """
        WITH places AS (
            SELECT i.patient, i.time FROM readings AS r CROSS JOIN names CROSS JOIN chart_index AS i
            ON (i.patient, i.measure, i.time, i.id) = (key, r.measure, r.time, r.id) WHERE r.id = ?1
            UNION ALL
            SELECT i.patient, i.time FROM chunks AS c CROSS JOIN names CROSS JOIN chunk_index AS i
            ON (i.patient, i.signal, i.time, i.id) = (key, c.signal, c.time, c.id) WHERE c.id = ?1
            UNION ALL SELECT patient, time FROM new_readings WHERE id = ?1
            UNION ALL SELECT patient, time FROM new_chunks WHERE id = ?1
        ) SELECT names.id, time FROM places CROSS JOIN names ON key = patient LIMIT 1"""
    return next(iter(queries.rows(query, (row_id,))), None)


def place_of_record(queries: Queries, record_id: str) -> tuple[str, int] | None:
    """Return the patient and the time under which a record is filed."""
    query = "SELECT patient, time FROM records WHERE id = ? AND patient NOT NULL AND time NOT NULL"
    return next(iter(queries.rows(query, (record_id,))), None)


def _windows(
    queries: Queries, scan: Scan, tables: Sequence[str], where: str, given: dict[str, Any]
) -> Iterator[range]:
    query, since, until = _edge(tables, where, descending=scan.descending), scan.since, scan.until
    while since < until:
        edge = queries.rows(query, given | {"since": since, "until": until, "size": scan.size})
        if not edge:
            yield range(since, until)
            return
        if scan.descending:
            yield range(edge[0][0], until)
            until = edge[0][0]
        else:
            yield range(since, edge[0][0] + 1)
            since = edge[0][0] + 1


def _edge(tables: Sequence[str], where: str, *, descending: bool) -> str:
    """Return the query for the time of the row at `:size` from the start.

    With a limit of its own, a table's walk leaves each series at the first row that is too late.
    """
    order = f"ORDER BY time {'DESC' if descending else 'ASC'}"
    firsts = " UNION ALL ".join(
        f"SELECT * FROM (SELECT time FROM {table} WHERE {where} {order} LIMIT :size)"
        for table in tables
    )
    return f"SELECT time FROM ({firsts}) {order} LIMIT 1 OFFSET :size - 1"
