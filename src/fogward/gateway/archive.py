"""The backup file, and the process that writes one.

    fogward backup 1, or 2 if it holds a hub's copies
    the private key, locked by the passphrase
    an age stream of: the manifest as a line of JSON; each copy, after a line with its size;
        then the store's main file

Run as a module, this reads a `Job` on stdin, writes the backup to stdout, and explains any
failure on stderr.
"""

import io
import os
import re
import sys
from collections.abc import Generator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec

from fogward.domain.errors import FogwardError, InvalidError
from fogward.domain.storage import BackupKey
from fogward.security import encryption
from fogward.store import database, snapshot
from fogward.store.cassandra import setting
from fogward.store.durable import create_private, make_durable, make_names_durable
from fogward.store.site_log import SITES_FOLDER, site_folders
from fogward.store.store import FILE_NAME
from fogward.store.vault import KEY_FILE

FORMAT = 2
TLS_FOLDER = "tls"
AUTHORITY = ("ca.crt", "ca.key", "next-ca.crt", "next-ca.key")
_TITLE = b"fogward backup "
_LONGEST_LINE = 1000
_SYNC_BYTES = 8 << 20
_NEWER = "the backup is from a newer fogward; upgrade this one to restore it"


class Job(msgspec.Struct):
    data: str
    key: BackupKey
    time: datetime


class Manifest(msgspec.Struct):
    time: datetime
    store_format: int
    authority: dict[str, bytes]
    """The files that make devices trust this gateway. Its own certificate is issued afresh."""
    sites: list[Annotated[str, msgspec.Meta(pattern=r"^\w+\Z")]] = []
    """The ids of a hub's sites, in the order that their copies follow."""
    cassandra: setting.Setting | None = None
    secrets_key: bytes = b""


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_TITLE)) == _TITLE


def write(job: Job, backup: BinaryIO) -> None:
    data = Path(job.data)
    snapshot.check(data / FILE_NAME)
    files = [data / TLS_FOLDER / name for name in AUTHORITY]
    authority = {file.name: file.read_bytes() for file in files if file.exists()}
    sites = [folder.name for folder in site_folders(data)]
    manifest = Manifest(job.time, database.FORMAT, authority, sites, setting.load(data))
    with suppress(FileNotFoundError):
        manifest.secrets_key = (data / KEY_FILE).read_bytes()
    backup.write(_TITLE + f"{FORMAT if sites else 1}\n{job.key.locked}\n".encode())

    def put(piece: bytes) -> int:
        # On the store's own disk, one great sync at the end would hold up the gateway's commits.
        if backup.tell() % _SYNC_BYTES + len(piece) >= _SYNC_BYTES:
            make_durable(backup)
        return backup.write(piece)

    with closing(_parts(data, manifest)) as parts:
        part: BinaryIO | None = next(parts)

        def get(size: int) -> bytes:
            nonlocal part
            while part and not (piece := part.read(size)):
                part = next(parts, None)
            return piece if part else b""

        encryption.encrypt(get, put, job.key.public)
    make_durable(backup)


def scratch(data: Path) -> Path:
    """Return where a copy is held still while it goes into a backup."""
    return data / SITES_FOLDER / "backup.partial"


def _parts(data: Path, manifest: Manifest) -> Generator[BinaryIO, None, None]:
    yield io.BytesIO(msgspec.json.encode(manifest) + b"\n")
    for site in manifest.sites:
        snapshot.take(data / SITES_FOLDER / site / FILE_NAME, still := scratch(data))
        yield io.BytesIO(f"{still.stat().st_size}\n".encode())
        with still.open("rb") as copy:
            yield copy
    with (data / FILE_NAME).open("rb") as store:
        yield store


def read_key(backup: BinaryIO) -> str:
    """Read the head of a backup, and return its locked key."""
    title = re.fullmatch(_TITLE + rb"([1-9]\d*)\n", backup.readline(_LONGEST_LINE))
    if title is None:
        raise InvalidError("that file is not a fogward backup")
    if int(title[1]) > FORMAT:
        raise InvalidError(_NEWER)
    locked = backup.readline(_LONGEST_LINE)
    if not locked.endswith(b"\n"):
        raise InvalidError("the backup is cut off")
    return locked.decode("ascii", "replace").strip()


def read_stores(backup: BinaryIO, private_key: str, data: Path) -> Manifest:
    """Read the rest of a backup, writing its store and any copies into an empty folder."""
    with closing(_Unpacker(data)) as unpacker:
        encryption.decrypt(backup.read, unpacker.take, private_key)
        manifest = msgspec.json.decode(unpacker.manifest, type=Manifest)
    if manifest.store_format > database.FORMAT:
        raise InvalidError(_NEWER)
    return manifest


class _Unpacker:
    """Is given the stream in pieces of any size."""

    def __init__(self, data: Path) -> None:
        self._data, self._line, self._left = data, bytearray(), 0
        self._file: BinaryIO | None = None
        self._sites: list[str] = []
        self.manifest = b""

    def take(self, piece: bytes) -> int:
        rest = piece
        while rest:
            if self._file is None:
                head, end, rest = rest.partition(b"\n")
                self._line += head
                if end:
                    self._end_line()
                continue
            written = self._file.write(rest[: self._left])
            rest, self._left = rest[written:], self._left - written
            if not self._left:
                self.close()
                self._begin_store_if_next()
        return len(piece)

    def close(self) -> None:
        if self._file:
            with self._file as file:
                self._file = None
                make_durable(file)
            make_names_durable(Path(file.name).parent)

    def _end_line(self) -> None:
        line, self._line = bytes(self._line), bytearray()
        if self.manifest:
            folder = self._data / SITES_FOLDER / self._sites.pop(0)
            for each in (folder.parent, folder):
                each.mkdir(mode=0o700, exist_ok=True)
            make_names_durable(folder.parent)
            self._file, self._left = create_private(folder / FILE_NAME), int(line)
        else:
            self.manifest, self._sites = line, msgspec.json.decode(line, type=Manifest).sites
            self._begin_store_if_next()

    def _begin_store_if_next(self) -> None:
        if not self._sites:
            self._file, self._left = create_private(self._data / FILE_NAME), sys.maxsize


def _main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    try:
        with open(sys.stdout.fileno(), "wb", closefd=False) as backup:
            write(msgspec.json.decode(sys.stdin.buffer.read(), type=Job), backup)
    except FogwardError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"the backup could not be written: {error.strerror}")


if __name__ == "__main__":
    _main()
