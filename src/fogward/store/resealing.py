"""Brings every stored version of every secret under the newest key, and wipes what it was."""

from contextlib import suppress
from typing import Any

import apsw
import msgspec

from fogward.domain.sealed import is_sealed
from fogward.store.rows import as_json
from fogward.store.shipment import kinds
from fogward.store.vault import Vault

_VERSIONS = """SELECT events.id, events.kind, body FROM records
    CROSS JOIN events ON events.record = records.id AND events.kind = records.kind
    WHERE records.kind IN (SELECT value FROM json_each(?))"""
# When SQLite splits a page it leaves stale copies of rows in the gaps, which no UPDATE reaches.
# VACUUM would, but it copies every waveform too, and monitoring would wait for it.
_REWRITE_EVENTS = """CREATE TABLE resealing AS SELECT * FROM events;
    DELETE FROM events; INSERT INTO events SELECT * FROM resealing; DROP TABLE resealing"""


def at_start(db: apsw.Connection, vault: Vault) -> None:
    """A store that cannot be sealed now is still opened, and is tried again at the next start."""
    try:
        if reseal(db, vault):
            empty_wal(db)
    except apsw.Error as error:
        vault.fault = f"the store could not be rewritten ({error})"


def reseal(db: apsw.Connection, vault: Vault) -> bool:
    """Return whether anything had to change."""
    secretive = {name: kind for name, kind in kinds().items() if kind.secrets}
    changes, was_plain = [], False
    versions: list[Any] = db.execute(_VERSIONS, (as_json([*secretive]),)).fetchall()
    for event, name, body in versions:
        with suppress(msgspec.DecodeError):
            if (sealed := vault.seal(secretive[name], body)) != body:
                changes.append((sealed, event))
                was_plain = was_plain or _count_sealed(sealed) > _count_sealed(body)
    if changes:
        before = db.pragma("secure_delete")
        db.pragma("secure_delete", True)
        try:
            with db:
                db.executemany("UPDATE events SET body = ? WHERE id = ?", changes)
                if was_plain:
                    db.execute(_REWRITE_EVENTS)
        finally:
            db.pragma("secure_delete", before)
    return bool(changes)


def empty_wal(db: apsw.Connection) -> bool:
    """Return False while a backup holds the main file still, with the secrets as they were."""
    if not db.pragma("wal_autocheckpoint"):
        return False
    with suppress(apsw.BusyError):  # A reader only puts it off until the next checkpoint.
        db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    return True


def _count_sealed(body: str) -> int:
    return sum(map(is_sealed, body.split('"')))
