"""Holds the store's main file still, so that it can be copied while the gateway runs.

Only a checkpoint changes that file, and only the writer makes checkpoints. With those put off,
commits go on into the WAL. The copy must be made by another process: when a process closes any
descriptor of a file, POSIX drops all the locks that SQLite holds on it there.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

import apsw

from fogward.domain.errors import StoreError
from fogward.store import database
from fogward.store.store import Store

_TRIES, _TRY_EVERY_S = 300, 0.1


@asynccontextmanager
async def held_still(store: Store) -> AsyncIterator[None]:
    """While this lasts, the main file alone is the whole store as it was at the start."""
    damaged = store.damaged
    try:
        await _hold(store)
        store.held_still = True
        yield
    finally:
        store.held_still = False
        await store.log.between_commits(
            lambda db: db.pragma("wal_autocheckpoint", database.CHECKPOINT_PAGES)
        )
    if store.damaged != damaged:
        raise StoreError("the store was found damaged while it was being copied")


def check(path: Path) -> None:
    """Refuse a main file that is damaged, whose copies would in time replace every good one."""
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    try:
        with closing(apsw.Connection(f"{path.resolve().as_uri()}?immutable=1", flags)) as db:
            verdict = db.execute("PRAGMA quick_check(1)").get
    except apsw.Error as error:
        verdict = error
    if verdict != "ok":
        raise StoreError(f"the store is damaged ({' '.join(str(verdict).split())})")


def take(path: Path, still: Path) -> None:
    """Write out a hub's copy as it is at one moment, while the hub goes on adding to it."""
    still.unlink(missing_ok=True)
    still.touch(mode=0o600)
    try:
        with closing(database.open_reader(path)) as db, closing(apsw.Connection(str(still))) as to:
            to.pragma("journal_mode", "off")
            to.pragma("synchronous", "off")
            with to.backup("main", db, "main") as copying:
                copying.step()
        check(still)
    except (apsw.Error, StoreError) as error:
        raise StoreError(f"the copy in {path.parent} cannot be backed up: {error}") from error


async def _hold(store: Store) -> None:
    for _ in range(_TRIES):
        try:
            if await store.log.between_commits(_last_checkpoint):
                return
        except apsw.Error as error:
            raise StoreError(f"the store could not be made ready to copy: {error}") from error
        await asyncio.sleep(_TRY_EVERY_S)
    raise StoreError("another program is reading the store")


def _last_checkpoint(db: apsw.Connection) -> bool:
    """A passive checkpoint never waits for a reader, and so may have to be tried again."""
    frames, copied = db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_PASSIVE)
    if frames == copied:
        db.pragma("wal_autocheckpoint", 0)
    return frames == copied
