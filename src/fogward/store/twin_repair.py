"""Puts one version of a row in the place of another, and keeps the indexes true."""

import zlib
from contextlib import suppress

import apsw
import msgspec

from fogward.domain.errors import ConflictError
from fogward.domain.records import Record
from fogward.domain.twins import Part, Side
from fogward.store import arrivals, indexes, shipment
from fogward.store.rows import millis
from fogward.store.shipment import Rows
from fogward.store.twin_reader import COLUMNS, Reader, spans_of
from fogward.store.waveforms import COUNTED_AS
from fogward.store.wire import Row

_KIND, _RECORD, _DIGEST, _SAMPLES = 2, 3, 10, 13
_NEVER_BY_ITSELF = ("Credential", "User", "Phone", "Pruning", "Erasure")
"""Events that let somebody in or excuse a deletion, which is what a forger would add."""

_CHARTS = """SELECT key FROM names WHERE id IN (SELECT id FROM names WHERE key = ?)
    OR id IN (SELECT body ->> 'target' FROM corrections)"""
_SOURCE = "coalesce((SELECT same_as FROM names WHERE key = row.source), row.source)"


def who_is_right(part: Part, gateway: Row | None, hub: Row | None) -> Side | None:
    """Return the side whose version can be kept without asking anybody, if there is one."""
    if gateway is None or hub is None:
        lone = gateway or hub
        if part == "events" and lone and lone[_KIND] in _NEVER_BY_ITSELF:
            return None
        return "gateway" if gateway else "hub"
    unlike = {index for index, value in enumerate(gateway) if value != hub[index]}
    if part != "chunks" or unlike - {_DIGEST, _SAMPLES} or _is_sound(gateway) == _is_sound(hub):
        return None
    return "gateway" if _is_sound(gateway) else "hub"


def replace(
    db: apsw.Connection, part: Part, old: Row | None, new: Row | None, *, receipts: bool = False
) -> None:
    """Replace, add or delete a row, if it is still as it was seen.

    The end that holds `new` already does this too, since its indexes may follow either version.
    """
    versions = [row for row in (old, new) if row]
    as_seen(Reader(db), part, old, new)
    row_id = versions[0][0]
    try:
        with db:
            if part == "names":
                _rename(db, row_id, new)
            elif part == "events":
                _replace_event(db, versions, new)
            else:
                for row in versions:
                    _unindex(db, part, row)
                db.execute(f"DELETE FROM {part} WHERE id = ?", (row_id,))
                arrivals.take(db, Rows([], {part: [new] if new else []}, [], []), receipts=receipts)
    except arrivals.UNFIT as error:
        raise ConflictError(f"that version of {part} {row_id} cannot be stored: {error}") from None


def as_seen(reader: Reader, part: Part, old: Row | None, new: Row | None) -> Row | None:
    """Return the row as it stands, which must be one of these versions."""
    versions = [row for row in (old, new) if row]
    if {len(row) for row in versions} != {len(COLUMNS[part])}:
        raise ConflictError(f"that is not a row of {part}")
    present = next(iter(reader.read(part, spans_of([versions[0][0]]))), None)
    if present not in (old, new):
        raise ConflictError(f"{part} {versions[0][0]} has changed since the check; check again")
    return present


def newest(db: apsw.Connection, record_id: str) -> tuple[int, Record] | None:
    """Return a record's newest version that can be read, with its event."""
    query = "SELECT id, kind, CAST(body AS BLOB) FROM events WHERE record = ? ORDER BY id DESC"
    kinds = shipment.kinds()
    for event, kind, body in db.execute(query, (record_id,)):
        with suppress(KeyError, msgspec.DecodeError, UnicodeDecodeError):
            return event, msgspec.json.decode(body, type=kinds[kind])
    return None


def _is_sound(chunk: Row) -> bool:
    return bool(zlib.crc32(chunk[_SAMPLES]) == chunk[_DIGEST])


def _rename(db: apsw.Connection, key: int, new: Row | None) -> None:
    db.execute("DELETE FROM names WHERE key = ?", (key,))
    if new:
        # Of two names that were swapped, the first to be repaired was taken for a second key.
        db.execute("UPDATE names SET same_as = NULL WHERE same_as = ? AND id != ?", new)
        arrivals.take(db, Rows([(key, new[1])], {}, [], []))


def _replace_event(db: apsw.Connection, versions: list[Row], new: Row | None) -> None:
    event = versions[0][0]
    db.execute("DELETE FROM events WHERE id = ?", (event,))
    arrivals.take(db, Rows([], {"events": [new] if new else []}, [], []))
    for record_id in {row[_RECORD] for row in versions}:
        if found := newest(db, record_id):
            last, record = found
            patient, time = record.filed_under
            filed = (record.current, patient, millis(time.timestamp()) if time else None, last)
            filing = (record_id, type(record).__name__, *filed)
            db.execute("REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)", filing)
        elif new is None or new[_RECORD] != record_id:
            db.execute("DELETE FROM records WHERE id = ? AND event = ?", (record_id, event))


def _unindex(db: apsw.Connection, part: Part, row: Row) -> None:
    """Take out what a version would have put in the indexes, on any chart that it can be on."""
    row_id, _, patient, time, *_ = row
    index, series = ("chart_index", "measure") if part == "readings" else ("chunk_index", "signal")
    entry = f"patient IN ({_CHARTS}) AND {series} = ? AND time = ? AND id = ?"
    query = f"DELETE FROM {index} WHERE {entry} RETURNING patient"
    for (chart,) in Reader(db).rows(query, (patient, row[9], time, row_id)):
        if part == "readings":
            indexes.summarise_again(db, chart, time, time)
    db.execute("DELETE FROM moved_chunks WHERE id = ?", (row_id,))
    named = ", ".join(f"?{number} AS {name}" for number, name in enumerate(COLUMNS[part], 1))
    value = "value" if part == "readings" else "digest"
    db.execute(
        f"""DELETE FROM seen_values WHERE (source, time, measure, value) IN
        (SELECT {_SOURCE}, {indexes.IDENTIFYING}, {series}, CAST({value} AS REAL)
        FROM (SELECT {named}) AS row)""",
        row,
    )
    if part == "chunks":  # A reading shares its counter with the rest of its message.
        db.execute(
            f"""DELETE FROM seen_counters WHERE (source, waveform, boot, counter) IN
            (SELECT {_SOURCE}, {COUNTED_AS}, boot, counter FROM (SELECT {named}) AS row)""",
            row,
        )
