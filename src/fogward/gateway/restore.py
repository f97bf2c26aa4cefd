"""Turns a backup into a data folder. Nothing there changes until all of it has been proved."""

import asyncio
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.storage import Backup
from fogward.domain.time import Clock
from fogward.gateway import archive, backups
from fogward.gateway.audit import anchor
from fogward.gateway.folder import Folder
from fogward.security import encryption
from fogward.store import database, durable
from fogward.store.cassandra import setting
from fogward.store.site_log import SITES_FOLDER
from fogward.store.store import FILE_NAME, Store
from fogward.store.vault import KEY_FILE

# A WAL left beside another database would corrupt it. The store is last, as what shows a whole one.
_OPTIONAL = (archive.TLS_FOLDER, SITES_FOLDER, setting.FILE_NAME)
_PARTS = (*_OPTIONAL, KEY_FILE, anchor.FILE_NAME, f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", FILE_NAME)


def restore(
    file: Path, data: Path, ask_passphrase: Callable[[], str], *, replace: bool
) -> tuple[Backup, Path | None]:
    """Return the backup that was restored, and where any store that it replaced now is."""
    clock = Clock()
    try:
        with file.open("rb") as source, _workplace(data) as draft:
            locked = archive.read_key(source)
            if (data / FILE_NAME).exists() and not replace:
                raise ConflictError(
                    f"{data} already holds a store; restore to a new folder, "
                    "or add --replace to put that store aside"
                )
            manifest = _unpack(source, encryption.unlock(locked, ask_passphrase()), draft)
            size = file.stat().st_size
            backup = Backup(
                time=manifest.time, file=str(file.resolve()), size_bytes=size, scheduled=False
            )
            asyncio.run(_begin_epoch(draft, backup, clock))
            return backup, _swap(draft, data, clock)
    except OSError as error:
        raise InvalidError(f"cannot restore: {error.filename or data}: {error.strerror}") from None


@contextmanager
def _workplace(data: Path) -> Iterator[Path]:
    """Hold the data folder and give a folder within it. A refusal leaves no trace of either."""
    draft, made = data / "restoring", [each for each in (data, *data.parents) if not each.exists()]
    try:
        with Folder(data).held():
            shutil.rmtree(draft, ignore_errors=True)  # A power cut left it.
            draft.mkdir(mode=0o700)
            try:
                yield draft
            finally:
                shutil.rmtree(draft)
    except BaseException:
        for folder in made:
            with suppress(OSError):
                if folder == data:
                    Folder(data).forget_lock()
                folder.rmdir()
        raise


def _unpack(source: BinaryIO, private_key: str, draft: Path) -> archive.Manifest:
    manifest = archive.read_stores(source, private_key, draft)
    tls = draft / archive.TLS_FOLDER
    for name in manifest.authority.keys() & archive.AUTHORITY:
        tls.mkdir(mode=0o700, exist_ok=True)
        with durable.create_private(tls / name) as part:
            part.write(manifest.authority[name])
            durable.make_durable(part)
    durable.make_names_durable(tls)
    if manifest.secrets_key:
        durable.replace_private(draft / KEY_FILE, manifest.secrets_key)
    if manifest.cassandra:
        setting.save(draft, manifest.cassandra)
    return manifest


async def _begin_epoch(draft: Path, backup: Backup, clock: Clock) -> None:
    """The gateway may have written rows after the backup, whose ids must not be used again."""
    with closing(database.open_writer(draft / FILE_NAME)) as db:
        database.begin_epoch(db, database.origins(db)[-1].site)
    with closing(Store(draft, clock)) as store:
        backups.note(store.table(Backup), backup, "restored", "console")
        store.log.stop()
        await store.log.run()
        if failure := store.damaged or store.log.failure:
            raise InvalidError(f"the restored store does not work: {failure}")


def _swap(draft: Path, data: Path, clock: Clock) -> Path | None:
    aside, old = None, [name for name in _PARTS if (data / name).exists()]
    # One that the backup lacks stays: devices trust the first, and the rest hold a hub's sites.
    old = [name for name in old if name not in _OPTIONAL or (draft / name).exists()]
    if old:
        aside = data / f"replaced-{clock.moment():%Y%m%d-%H%M%S-%f}"
        aside.mkdir(mode=0o700)
        for name in reversed(old):
            (data / name).rename(aside / name)
    for name in _PARTS:
        if (draft / name).exists():
            (draft / name).rename(data / name)
    durable.make_names_durable(data)
    return aside
