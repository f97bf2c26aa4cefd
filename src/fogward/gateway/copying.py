"""Writes one backup of a running gateway's store, whole or not at all.

Another process does the work, at low priority. All else that touches the backup's disk is on a
thread, since a failing USB stick can hang whatever does.
"""

import asyncio
import shutil
import subprocess
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from fogward.domain.errors import ConflictError, StoreError
from fogward.domain.storage import BackupKey
from fogward.gateway import archive
from fogward.store import durable, snapshot
from fogward.store.site_log import site_folders
from fogward.store.store import Store

DRAFT = ".partial"
SPARE_BYTES = 200 << 20
"""A backup must leave this much free on the store's disk, where the WAL grows meanwhile."""
_WATCH_EVERY_S = 0.5


async def copy(store: Store, file: Path, key: BackupKey, time: datetime) -> int:
    """Back up to `file`, and return its size."""
    draft = file.with_name(file.name + DRAFT)
    try:
        backup = await asyncio.to_thread(_begin, store.path, file, draft)
        try:
            async with snapshot.held_still(store):
                await _write(archive.Job(str(store.path.parent), key, time), backup)
        finally:
            await asyncio.to_thread(backup.close)
        return await asyncio.to_thread(_finish, draft, file)
    except OSError as error:
        raise ConflictError(f"cannot write {file}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            await asyncio.to_thread(archive.scratch(store.path.parent).unlink, missing_ok=True)
            await asyncio.to_thread(draft.unlink)


def _begin(store: Path, file: Path, draft: Path) -> BinaryIO:
    # Even to look into the store's own file from this process would drop SQLite's locks.
    if file.resolve().parent == store.resolve().parent:
        raise ConflictError("a backup does not belong in the data folder; choose another place")
    if file.exists() and file.stat().st_size and not archive.is_backup(file):
        raise ConflictError(f"{file} exists and is not a fogward backup; choose another name")
    copies = [(folder / store.name).stat().st_size for folder in site_folders(store.parent)]
    need, free = store.stat().st_size + sum(copies), shutil.disk_usage(file.parent).free
    if file.parent.stat().st_dev == store.stat().st_dev:
        need += SPARE_BYTES + max(copies, default=0)
    if free < need:
        raise ConflictError(
            f"{file.parent} has {free >> 20:,} MB free, and a backup needs {need >> 20:,} MB"
        )
    return durable.create_private(draft)


async def _write(job: archive.Job, backup: BinaryIO) -> None:
    command = [sys.executable, "-P", "-m", archive.__name__]
    process = await asyncio.to_thread(
        lambda: subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=backup, stderr=subprocess.PIPE
        )
    )
    ended = asyncio.ensure_future(asyncio.to_thread(process.communicate, msgspec.json.encode(job)))
    try:
        while not (await asyncio.wait([ended], timeout=_WATCH_EVERY_S))[0]:
            if shutil.disk_usage(job.data).free < SPARE_BYTES:
                raise StoreError(
                    "the backup was stopped, because the gateway's disk is nearly full"
                )
    finally:
        process.kill()
    if process.returncode:
        said = ended.result()[1].decode(errors="replace").strip().splitlines()
        raise StoreError(said[-1] if said else "the backup's process was killed")


def _finish(draft: Path, file: Path) -> int:
    draft.replace(file)
    durable.make_names_durable(file.parent)
    return file.stat().st_size
