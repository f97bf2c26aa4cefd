"""Seals the secret fields of records with AES-256-GCM, under a key kept beside the store."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from fogward.domain.errors import StoreError
from fogward.domain.records import Record
from fogward.domain.sealed import SEALED, is_sealed
from fogward.store.durable import replace_private

KEY_FILE = "secrets.key"
_NONCE_BYTES = 12


class Vault:
    """The file has a key on each line. The first seals, and any of them opens."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / KEY_FILE
        self.fault: str | None = None
        """Why some secrets are in the store unsealed."""

    def seal(self, kind: type[Record], body: str) -> str:
        """Return a record's JSON with its secrets under the newest key, as far as they can be."""
        return _rewritten(kind, body, self._seal)

    def open(self, kind: type[Record], body: str) -> str:
        """Return a record's JSON with its secrets readable. One whose key is lost stays sealed."""
        return _rewritten(kind, body, self._open)

    def add_key(self) -> None:
        key = AESGCM.generate_key(256)
        try:
            # Read again, so that a file which cannot be read is never written over.
            self._save({_id_of(key): key} | self._keys | self._read())
        except OSError as error:
            raise StoreError(f"{KEY_FILE} cannot be written ({error.strerror})") from None

    def drop_old_keys(self) -> None:
        with suppress(OSError):  # They open nothing now, and go at the next rotation.
            self._save(dict([next(iter(self._keys.items()))]))

    def keep_file(self) -> None:
        """Write the keys again if their file has been deleted while they are still known."""
        with suppress(OSError):
            if self._keys and not self._path.exists():
                self._save(self._keys)

    @cached_property
    def _keys(self) -> dict[str, bytes]:
        try:
            return self._read()
        except OSError:
            return {}

    def _read(self) -> dict[str, bytes]:
        try:
            lines = re.findall(rb"\b[0-9a-f]{64}\b", self._path.read_bytes())
        except FileNotFoundError:
            lines = []
        return {_id_of(key): key for key in (bytes.fromhex(line.decode()) for line in lines)}

    def _save(self, keys: dict[str, bytes]) -> None:
        replace_private(self._path, "".join(f"{key.hex()}\n" for key in keys.values()).encode())
        self._keys = keys

    def _seal(self, value: str, place: bytes) -> str:
        if not self._keys:
            try:
                self.add_key()
            except StoreError as error:
                # Under a key that is not on disk, the secret would be lost at the next start.
                self.fault = str(error)
                return value
        name, key = next(iter(self._keys.items()))
        found = SEALED.fullmatch(value)
        if (found and found[1] == name) or is_sealed(value := self._open(value, place)):
            return value
        nonce = os.urandom(_NONCE_BYTES)
        return f"sealed:{name}:{(nonce + AESGCM(key).encrypt(nonce, value.encode(), place)).hex()}"

    def _open(self, value: str, place: bytes) -> str:
        if (found := SEALED.fullmatch(value)) and (key := self._keys.get(found[1])):
            box = bytes.fromhex(found[2])
            with suppress(InvalidTag):
                return AESGCM(key).decrypt(box[:_NONCE_BYTES], box[_NONCE_BYTES:], place).decode()
        return value


def _rewritten(kind: type[Record], body: str, change: Callable[[str, bytes], str]) -> str:
    """Each secret is bound to its record and field, so it cannot be moved to one that shows it."""
    if not kind.secrets:
        return body
    record = msgspec.json.decode(body)
    for field in kind.secrets:
        *parents, name = field.split(".")
        owner = record
        for parent in parents:
            owner = owner.get(parent) or {}
        if value := owner.get(name):
            owner[name] = change(value, f"{kind.__name__}/{record.get('id')}/{field}".encode())
    return msgspec.json.encode(record).decode()


def _id_of(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()[:8]
