"""A model package: numbers, a card, and a manifest that holds the digest of each."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fogward.domain.errors import InvalidError, NotFoundError, TooLargeError

FORMAT = 1
SHIPPED = Path(__file__).parent / "shipped"
MANIFEST, NUMBERS, CARD = "manifest.json", "numbers.npz", "card.md"
_MOST_UNPACKED_BYTES = 256 << 20
_DAMAGE = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error, msgspec.DecodeError)


class Manifest(msgspec.Struct):
    format: int
    kind: str
    name: str
    sha256: dict[str, str]

    @property
    def version(self) -> str:
        """The name and the start of the numbers' digest, so it changes whenever they do."""
        return f"{self.name}@{self.sha256[NUMBERS][:8]}"


class Files(msgspec.Struct, frozen=True):
    """A package as it lies in a folder, or travels."""

    manifest: bytes
    numbers: bytes
    card: bytes

    @property
    def digest(self) -> str:
        """Of all three, so that a signature on it covers the name and the card too."""
        parts = (hashlib.sha256(part).digest() for part in msgspec.structs.astuple(self))
        return hashlib.sha256(b"".join(parts)).hexdigest()


@dataclass(frozen=True, eq=False)
class Package:
    kind: str
    version: str
    arrays: dict[str, NDArray[Any]]
    card: str
    origin: str
    """What to call it in a message."""

    @property
    def name(self) -> str:
        return self.version.rpartition("@")[0]

    def damaged(self, cause: str) -> InvalidError:
        return _damaged(self.origin, cause)


Choice = str | Package
"""A word such as `default` or `paper`, a folder's path, or a package that is already open."""


def pack(kind: str, name: str, arrays: Mapping[str, ArrayLike], card: str) -> Files:
    numbers = io.BytesIO()
    np.savez(numbers, allow_pickle=False, **{name: _plain(a) for name, a in arrays.items()})
    parts = {NUMBERS: numbers.getvalue(), CARD: card.encode()}
    manifest = Manifest(FORMAT, kind, name, {file: _digest(file, parts[file]) for file in parts})
    return Files(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n", *parts.values())


def unpack(files: Files, kind: str | None, origin: str) -> Package:
    """Return a package's content, if it is whole and is a model of this kind."""
    try:
        manifest = msgspec.json.decode(files.manifest, type=Manifest)
        if manifest.format != FORMAT:
            raise InvalidError(f"{origin} is in format {manifest.format}; this reads {FORMAT}")
        if kind not in (None, manifest.kind):
            raise InvalidError(f"{origin} is a {manifest.kind!r:.40} model, not a {kind!r} one")
        for file, content in ((NUMBERS, files.numbers), (CARD, files.card)):
            if _digest(file, content) != manifest.sha256.get(file):
                raise _damaged(origin, f"{file} does not match its digest")
        with zipfile.ZipFile(io.BytesIO(files.numbers)) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise TooLargeError(f"{origin} holds over {_MOST_UNPACKED_BYTES >> 20} MB")
        with np.load(io.BytesIO(files.numbers), allow_pickle=False) as stored:
            arrays = dict(stored)
        return Package(manifest.kind, manifest.version, arrays, files.card.decode(), origin)
    except _DAMAGE as error:
        raise _damaged(origin, str(error)) from None


def save(folder: Path, kind: str, name: str, arrays: Mapping[str, ArrayLike], card: str) -> None:
    files = pack(kind, name, arrays, card)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / NUMBERS).write_bytes(files.numbers)
        (folder / CARD).write_bytes(files.card)
        (folder / MANIFEST).write_bytes(files.manifest)
    except OSError as error:
        raise InvalidError(f"cannot write a model package in {folder}: {error.strerror}") from None


def read(folder: Path) -> Files:
    if not (folder / MANIFEST).is_file():
        raise NotFoundError(f"{folder} is not a model package: it has no {MANIFEST}")
    try:
        return Files(*((folder / file).read_bytes() for file in (MANIFEST, NUMBERS, CARD)))
    except OSError as error:
        raise _damaged(str(folder), str(error)) from None


def load(folder: Path, kind: str) -> Package:
    return unpack(read(folder), kind, str(folder))


def choose(choice: Choice, shipped: Mapping[str, str], kind: str) -> Package:
    """Return the package that is meant. All who choose one that has not changed share it."""
    if isinstance(choice, Package):
        return choice
    if choice in shipped:
        return _shipped(shipped[choice], kind)
    folder = Path(choice).absolute()
    if not folder.is_dir():
        known = ", ".join(shipped)
        raise NotFoundError(f"there is no model {choice!r}; use {known} or a package's folder")
    return _unpacked(read(folder), kind, choice)


_unpacked = lru_cache(8)(unpack)


@cache
def _shipped(name: str, kind: str) -> Package:
    return load(SHIPPED / name, kind)


def _plain(values: ArrayLike) -> NDArray[Any]:
    """Clear the padding between fields, which loading leaves to chance and a digest would see."""
    array = np.asarray(values)
    if not array.dtype.names:
        return array
    plain = np.zeros(array.shape, array.dtype)
    for field in array.dtype.names:
        plain[field] = array[field]
    return plain


def _damaged(origin: str, cause: str) -> InvalidError:
    return InvalidError(f"the model package {origin} is damaged ({cause}); copy or train it again")


def _digest(file: str, content: bytes) -> str:
    # Git and editors on Windows change a text's line ends.
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if file == CARD else content).hexdigest()
