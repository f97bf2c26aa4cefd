"""Reading the audit log's entries, which are events like any other."""

from contextlib import suppress
from typing import NamedTuple

import msgspec

from fogward.domain.audit import TRUSTED_KEY, AuditEntry
from fogward.store.queries import Queries
from fogward.store.rows import as_json, millis

_KIND = AuditEntry.__name__
_decode = msgspec.json.Decoder(AuditEntry).decode


class Wanted(NamedTuple):
    patient_ids: list[str] | None
    actor: str | None
    flagged: bool


class Stored(NamedTuple):
    entries: list[AuditEntry]
    last_event: int
    unreadable: list[str]
    """The ids of those that do not decode."""
    misfiled: list[str]
    """The ids of those that a search by patient would miss."""


def read(queries: Queries, after: int = 0, through: int = 1 << 62) -> Stored:
    """Return the entries among a range of events, oldest first."""
    query = """SELECT events.id, record, CAST(body AS BLOB), records.kind, patient, records.time
        FROM events LEFT JOIN records ON records.id = record
        WHERE events.id > ? AND events.id <= ? AND events.kind = ? ORDER BY events.id"""
    rows = queries.rows(query, (after, through, _KIND))
    stored = Stored([], rows[-1][0] if rows else after, [], [])
    for _, record_id, body, *filed in rows:
        try:
            entry = _decode(body)
        except (msgspec.DecodeError, UnicodeDecodeError):
            stored.unreadable.append(record_id)
            continue
        stored.entries.append(entry)
        if entry.id != record_id or filed != [_KIND, entry.deed.patient_id, entry.time]:
            stored.misfiled.append(entry.id)
    return stored


def search(
    queries: Queries, wanted: Wanted, before: tuple[float, str], limit: int
) -> list[AuditEntry]:
    """Return entries newest first, from before a (time, id). Any that is unreadable is left out."""
    among = "AND patient IN (SELECT value FROM json_each(:patients))" if wanted.patient_ids else ""
    query = f"""SELECT body FROM records CROSS JOIN events ON events.id = event
        WHERE records.kind = '{_KIND}' {among} AND (records.time, records.id) < (:time, :id)
        AND (:actor IS NULL OR instr(body, :actor))
        AND (NOT :flagged OR instr(body, '"flagged":true') OR instr(body, '"refused":true'))
        ORDER BY records.time DESC, records.id DESC LIMIT :limit"""
    arguments = {
        "patients": as_json(wanted.patient_ids),
        "time": millis(before[0]),
        "id": before[1],
        "actor": f'"actor":{as_json(wanted.actor)}' if wanted.actor else None,
        "flagged": wanted.flagged,
        "limit": limit,
    }
    return _readable(queries.rows(query, arguments))


def holds(queries: Queries, entry_id: str) -> bool:
    query = "SELECT 1 FROM events WHERE record = ? AND kind = ? LIMIT 1"
    return bool(queries.rows(query, (entry_id, _KIND)))


def vouching(queries: Queries) -> list[AuditEntry]:
    """Return the entries that vouch for a key."""
    query = f"""SELECT body FROM events INDEXED BY events_vouching
        WHERE action = '{TRUSTED_KEY}' AND kind = '{_KIND}'"""
    return _readable(queries.rows(query))


def received(queries: Queries) -> int:
    """In a copy, return the event up to which none has come out of turn."""
    return int(
        queries.rows("SELECT coalesce(max(id), 0) FROM received WHERE part = 'events'")[0][0]
    )


def last_from_hub(queries: Queries) -> str | None:
    """Return the hub's newest entry, if it is among the log's last."""
    query = f"""SELECT record FROM (SELECT * FROM events WHERE id IN (SELECT event FROM records
            WHERE kind = '{_KIND}' ORDER BY time DESC LIMIT 10000))
        WHERE instr(body, '"site_id"') ORDER BY id DESC LIMIT 1"""
    return next((entry for (entry,) in queries.rows(query)), None)


def _readable(rows: list[tuple[str]]) -> list[AuditEntry]:
    entries = []
    for (body,) in rows:
        with suppress(msgspec.DecodeError):
            entries.append(_decode(body))
    return entries
