"""Moves readings and waveforms from one chart to another.

Only the indexes change. The log keeps each row as it arrived, and the correction that moved it.
"""

from typing import Any, NamedTuple

import apsw

from fogward.domain.records import Correction
from fogward.store import indexes, waveforms
from fogward.store.names import Names
from fogward.store.queries import FOREVER
from fogward.store.rows import STORED_NAMES, as_json, millis

SLICE_MS = 2 * indexes.HOUR_MS
"""One transaction moves this much, so that merging a long stay does not hold up the writer."""

_CHOSEN = """
    i.patient = :origin AND i.time BETWEEN :since AND :until AND i.id <= :last_id
    AND (:source IS NULL OR row.source = :source
        OR row.source IN (SELECT key FROM names WHERE same_as = :source))
    AND (:ids IS NULL OR i.id IN (SELECT value FROM json_each(:ids)))
"""
_READINGS = f"""FROM json_each('{list(STORED_NAMES)}') AS code
    CROSS JOIN chart_index AS i ON i.measure = code.value
    CROSS JOIN readings AS row ON row.id = i.id WHERE {_CHOSEN}"""
_CHUNKS = f"""FROM chunk_index AS i CROSS JOIN chunks AS row ON row.id = i.id
    WHERE i.signal IN {tuple(waveforms.SIGNALS)} AND {_CHOSEN}"""

# A device or a phone that sends a moved reading again is repeating itself. A person who enters or
# imports it again means it, so those receipts go.
_ENTERED = "AND row.source IN (SELECT key FROM names WHERE id GLOB '*/*' AND id NOT GLOB 'self/*')"
_FORGET_ENTRY = f"""
    DELETE FROM seen_values WHERE (source, time, measure, value) IN (
        SELECT row.source, row.time, row.measure, row.value {_READINGS} {_ENTERED}
        UNION ALL SELECT row.source, row.time, row.signal, row.digest {_CHUNKS} {_ENTERED});
    DELETE FROM seen_counters WHERE (source, waveform, boot, counter) IN (
        SELECT row.source, FALSE, row.boot, row.counter {_READINGS} {_ENTERED}
        UNION ALL SELECT row.source, row.{waveforms.COUNTED_AS}, row.boot, row.counter
        {_CHUNKS} {_ENTERED})"""


class Moved(NamedTuple):
    since: float
    """The start of the slice. All that is later has been moved."""
    readings: list[tuple[str, int, float]]
    """Each one's measure, its time in ms as the monitor knows it, and its value."""
    chunks: int


def move_slice(db: apsw.Connection, names: Names, fix: Correction, until: float) -> Moved | None:
    """Move the newest slice of what a correction selects up to `until`. None if none is left."""
    arguments = _selection(names, fix, until)
    origin, target, since = arguments["origin"], arguments["target"], arguments["since"]
    newest = _newest(db, origin, millis(until))
    if newest < since:
        return None
    start = max(since, newest - SLICE_MS)
    arguments["since"] = start
    query = f"SELECT i.measure, i.time + min(0, row.delay), i.value {_READINGS}"
    readings = [
        (STORED_NAMES[code], time, value) for code, time, value in db.execute(query, arguments)
    ]
    db.execute(_FORGET_ENTRY, arguments)
    db.execute(
        f"""UPDATE chart_index SET patient = :target WHERE (patient, measure, time, id) IN
        (SELECT i.patient, i.measure, i.time, i.id {_READINGS})""",
        arguments,
    )
    db.execute(f"INSERT OR IGNORE INTO moved_chunks SELECT i.id, :target {_CHUNKS}", arguments)
    db.execute(
        f"""UPDATE chunk_index SET patient = :target WHERE (patient, signal, time, id) IN
        (SELECT i.patient, i.signal, i.time, i.id {_CHUNKS})""",
        arguments,
    )
    chunks = db.changes()
    if readings:
        for chart in (origin, target):
            indexes.summarise_again(db, chart, start, newest)
    return Moved(start / 1000, readings, chunks)


def move_all(db: apsw.Connection, names: Names, fix: Correction) -> None:
    """Move all that a correction selects, in one transaction."""
    until = _end(fix)
    while moved := move_slice(db, names, fix, until):
        until = moved.since - 0.001


def move_arrivals(db: apsw.Connection, names: Names, fix: Correction) -> None:
    """Move the rows that reach a copy after the correction has, before they are indexed."""
    chosen = _CHOSEN.replace("row.", "i.")
    db.execute(
        f"""INSERT OR IGNORE INTO moved_chunks SELECT id, :target FROM new_chunks AS i
            WHERE {chosen};
        UPDATE new_chunks AS i SET patient = :target WHERE {chosen};
        UPDATE new_readings AS i SET patient = :target WHERE {chosen}""",
        selection(names, fix),
    )


def selection(names: Names, fix: Correction) -> dict[str, Any]:
    """Return all that a correction selects, and where to."""
    return _selection(names, fix, _end(fix))


def _end(fix: Correction) -> float:
    return fix.until.timestamp() if fix.until else FOREVER


def _selection(names: Names, fix: Correction, until: float) -> dict[str, Any]:
    return {
        "origin": names.find(fix.origin),
        "target": names.find(fix.target),
        "since": max(0, millis(fix.since.timestamp())) if fix.since else 0,
        "until": millis(until),
        "last_id": fix.last_id,
        "source": None if fix.device_id is None else names.find(fix.device_id),
        "ids": None if fix.reading_ids is None else as_json(fix.reading_ids),
    }


def _newest(db: apsw.Connection, chart: int, until: int) -> int:
    """Return the time of a chart's newest row up to `until`, or -1."""
    query = "SELECT coalesce(max(time), -1) FROM {} WHERE patient = ? AND {} = ? AND time <= ?"
    series = [("chart_index", "measure", code) for code in STORED_NAMES]
    series += [("chunk_index", "signal", code) for code in waveforms.SIGNALS]
    return max(
        int(db.execute(query.format(table, column), (chart, code, until)).get)
        for table, column, code in series
    )
