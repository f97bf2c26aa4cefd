"""Opening the SQLite file, and bringing its schema up to date."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import apsw

from fogward.domain.errors import StoreError
from fogward.domain.records import new_id

SEQUENCE_BITS = 40
CHECKPOINT_PAGES = 4000
DAMAGE = (apsw.CorruptError, apsw.NotADBError)

_MIGRATIONS = sorted(files("fogward.store").joinpath("migrations").iterdir(), key=lambda f: f.name)
FORMAT = len(_MIGRATIONS)


class Origin(NamedTuple):
    """A site in one epoch of its life."""

    key: int
    site: str
    epoch: str


def open_writer(path: Path, earlier: Sequence[Origin] = ()) -> apsw.Connection:
    """Open the one connection that writes and checkpoints. A new file follows on `earlier`."""
    path.touch(mode=0o600)
    db = apsw.Connection(str(path))
    try:
        db.set_busy_timeout(2000)
        db.pragma("journal_mode", "wal")
        db.pragma("synchronous", "full")
        db.pragma("fullfsync", True)  # Without it, macOS leaves a commit in the drive's cache.
        db.pragma("journal_size_limit", 64 << 20)
        db.pragma("wal_autocheckpoint", CHECKPOINT_PAGES)
        db.pragma("cache_size", -64 << 10)
        db.pragma("temp_store", "memory")
        db.pragma("secure_delete", True)  # Always, or what was pruned would outlast an erasure.
        db.transaction_mode = "IMMEDIATE"
        _migrate(db, earlier)
    except BaseException:
        db.close()
        raise
    return db


def open_reader(path: Path) -> apsw.Connection:
    db = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)
    db.set_busy_timeout(2000)
    return db


def origins(db: apsw.Connection) -> list[Origin]:
    """Return the origins of the log's rows. A gateway writes as the last."""
    return [Origin(*row) for row in db.execute("SELECT key, site, epoch FROM origins ORDER BY key")]


def add_origins(db: apsw.Connection, known: Sequence[Origin]) -> None:
    db.executemany("INSERT OR IGNORE INTO origins VALUES (?, ?, ?, TRUE)", known)


def begin_epoch(db: apsw.Connection, site: str) -> None:
    """Start a new run of sequence numbers, so that none is ever used twice for this site."""
    db.execute(
        "INSERT INTO origins SELECT coalesce(max(key) + 1, 0), ?, ?, TRUE FROM origins",
        (site, new_id()),
    )


def _migrate(db: apsw.Connection, earlier: Sequence[Origin]) -> None:
    version: int = db.pragma("user_version")
    if version > len(_MIGRATIONS):
        raise StoreError(
            f"{db.filename} is in format {version}, from a newer fogward; "
            f"this one reads up to format {len(_MIGRATIONS)}"
        )
    for number, migration in enumerate(_MIGRATIONS[version:], version + 1):
        with db:
            db.execute(migration.read_text("utf-8")).fetchall()
            db.pragma("user_version", number)
            if number == 1:
                add_origins(db, earlier)
                begin_epoch(db, earlier[-1].site if earlier else new_id())
