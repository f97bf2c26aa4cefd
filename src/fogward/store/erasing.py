"""Carries out one step of an erasure in any store, and plans the steps that empty a chart."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import apsw
import msgspec

from fogward.domain.erasure import Erasure, Span
from fogward.store import waveforms
from fogward.store.erased import AMONG, scrub
from fogward.store.indexes import IDENTIFYING, SUMMARY_WIDTHS_MS
from fogward.store.rows import STORED_NAMES, as_json
from fogward.store.shipment import Querying

ALL_TIME = 1 << 62
STEP_READINGS, STEP_CHUNKS = 2000, 300
_JOINED_MS = 5000

LIST_CORRECTIONS = """INSERT OR IGNORE INTO corrections
    SELECT NULL, record, body ->> 'last_id', body FROM records JOIN events ON events.id = event
    WHERE records.kind = 'Correction' AND json_valid(body)"""
"""A gateway carries its corrections out by itself. Only rows that arrive late need this list."""

SWEEP_AGAIN = """INSERT INTO unswept SELECT patient, 0 FROM records WHERE kind = 'Erasure'
    AND patient IS NOT NULL ON CONFLICT DO UPDATE SET turn = turn + 1"""

_CHARTS = """patient IN (SELECT key FROM names
    WHERE id IN (SELECT value FROM json_each(:charts)) AND same_as IS NULL)"""
_READINGS = f"chart_index WHERE {_CHARTS} AND measure IN {tuple(STORED_NAMES)} AND time <= :until"
_CHUNKS = f"chunk_index WHERE {_CHARTS} AND signal IN {tuple(waveforms.SIGNALS)} AND time <= :until"
_SOURCE = "coalesce((SELECT same_as FROM names WHERE key = source), source)"

# A message's counter stays: it says nothing of the patient, and it still tells a repeat.
_EMPTY_CHARTS = f"""
    DELETE FROM seen_values WHERE (source, time, measure, value) IN (
        SELECT {_SOURCE}, {IDENTIFYING}, measure, value
        FROM readings WHERE id IN (SELECT id FROM {_READINGS}));
    DELETE FROM seen_values WHERE (source, time, measure, value) IN (
        SELECT {_SOURCE}, {IDENTIFYING}, signal, CAST(digest AS REAL)
        FROM chunks WHERE id IN (SELECT id FROM {_CHUNKS}));
    DELETE FROM readings WHERE id IN (SELECT id FROM {_READINGS});
    DELETE FROM chunks WHERE id IN (SELECT id FROM {_CHUNKS});
    DELETE FROM moved_chunks WHERE id IN (SELECT id FROM {_CHUNKS});
    DELETE FROM {_READINGS};
    DELETE FROM {_CHUNKS};
    DELETE FROM summaries WHERE width IN {SUMMARY_WIDTHS_MS} AND {_CHARTS}
        AND measure IN {tuple(STORED_NAMES)} AND time <= :until"""

_NAMED = """
    INSERT OR IGNORE INTO erased_charts SELECT value FROM json_each(:charts);
    INSERT OR IGNORE INTO erased_records SELECT value FROM json_each(:records);
    INSERT OR IGNORE INTO erased_spans
        SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(:spans);
    INSERT INTO scrubbed_records SELECT value, :last_id FROM json_each(:scrubbed) WHERE TRUE
        ON CONFLICT DO UPDATE SET last_id = max(last_id, :last_id);
    INSERT INTO unswept VALUES (:patient, 0) ON CONFLICT DO UPDATE SET turn = turn + 1;

    DELETE FROM events WHERE record IN (SELECT value FROM json_each(:records))
        AND kind != 'AuditEntry';
    DELETE FROM records WHERE id IN (SELECT value FROM json_each(:records))
        AND kind != 'AuditEntry';
    DELETE FROM alarm_times WHERE patient IN (SELECT value FROM json_each(:charts));
    DELETE FROM set_aside WHERE device IN (SELECT value ->> 0 FROM json_each(:spans)
        UNION SELECT value FROM json_each(:charts));
    DELETE FROM set_aside WHERE device = '' AND EXISTS (
        SELECT 1 FROM json_each(:charts) WHERE instr(payload, CAST(value AS BLOB)))"""

_MOVED_IN = f"""SELECT DISTINCT names.id, time FROM (
        SELECT source, patient, time FROM readings WHERE id IN (SELECT id FROM {_READINGS})
        UNION ALL SELECT source, patient, time FROM chunks WHERE id IN (SELECT id FROM {_CHUNKS})
    ) JOIN names ON key = source WHERE NOT {_CHARTS} AND names.id NOT GLOB '*/*' ORDER BY 1, 2"""


def carry_out(db: apsw.Connection, step: Erasure) -> None:
    """Delete what a step names, and list it. Twice does no more. Call it inside a transaction."""
    lists = {name: as_json(getattr(step, name)) for name in ("charts", "records", "scrubbed")}
    more = {"spans": as_json(step.spans), "last_id": step.last_id, "patient": step.patient_id}
    db.execute(_NAMED, lists | more)
    query = f"SELECT * FROM events WHERE record {AMONG} AND id <= ?"
    found: list[Any] = db.execute(query, (lists["scrubbed"], step.last_id)).fetchall()
    for event_id, _, _, record_id, *_, note, body in map(scrub, found):
        db.execute("UPDATE events SET note = ?, body = ? WHERE id = ?", (note, body, event_id))
        db.execute("UPDATE corrections SET body = ? WHERE id = ?", (body, record_id))
    if step.until is not None:
        empty_charts(db, step.charts, step.until)


def catch_up(db: apsw.Connection) -> None:
    """Carry out the steps that a copy was sent while its hub's release knew of none."""
    query = """SELECT body FROM events WHERE record IN (SELECT id FROM records
        WHERE kind = 'Erasure' AND patient NOT IN erased_charts) ORDER BY id"""
    bodies: list[Any] = db.execute(query).fetchall()
    if bodies:
        with suppress(msgspec.DecodeError), db:  # The twin check names a bad row.
            for (body,) in bodies:
                carry_out(db, msgspec.json.decode(body, type=Erasure))


def empty_charts(db: apsw.Connection, charts: Sequence[str], until: int = ALL_TIME) -> None:
    """Delete the readings and chunks that are on some charts, after corrections."""
    db.execute(_EMPTY_CHARTS, {"charts": as_json(charts), "until": until})


def next_rows(log: Querying, charts: Sequence[str]) -> tuple[int, tuple[Span, ...]] | None:
    """Return the time that the next step reaches, or None if the charts are empty.

    With it come the times of the rows that were put on them by hand, which no assignment covers.
    """
    named: dict[str, Any] = {"charts": as_json(charts), "until": ALL_TIME}
    series = [("chart_index", "measure", code, STEP_READINGS) for code in STORED_NAMES]
    series += [("chunk_index", "signal", code, STEP_CHUNKS) for code in waveforms.SIGNALS]
    query = "SELECT time FROM {} WHERE patient = ? AND {} = ? ORDER BY time LIMIT ?"
    weighed = sorted(
        (time, 1 / most)
        for (key,) in log.rows(f"SELECT key FROM names WHERE id {AMONG}", (named["charts"],))
        for table, column, code, most in series
        for (time,) in log.rows(query.format(table, column), (key, code, most))
    )
    if not weighed:
        return None
    load = 0.0
    for named["until"], weight in weighed:
        if (load := load + weight) > 0.999:
            break
    spans: list[Span] = []
    for device, time in log.rows(_MOVED_IN, named):
        joins = spans and spans[-1][0] == device and time - spans[-1][2] <= _JOINED_MS
        spans.append((device, spans.pop()[1] if joins else time, time))
    return named["until"], tuple(spans)


def unswept(log: Querying) -> dict[str, int]:
    """Return the patients whose traces are yet to be cleared, each with a turn for `swept`."""
    return dict(log.rows("SELECT * FROM unswept"))


def swept(db: apsw.Connection, patient_id: str, turn: int) -> None:
    """If more has come since that turn, they stay on the list."""
    db.execute("DELETE FROM unswept WHERE patient = ? AND turn = ?", (patient_id, turn))


def empty_wal(db: apsw.Connection) -> bool:
    """Leave no old version of a page in the files. False if a reader or a backup is in the way."""
    if not db.pragma("wal_autocheckpoint"):
        return False
    patience = db.pragma("busy_timeout")
    db.set_busy_timeout(100)  # Commits wait meanwhile.
    try:
        with suppress(apsw.BusyError):
            db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
            return True
        return False
    finally:
        db.set_busy_timeout(patience)
