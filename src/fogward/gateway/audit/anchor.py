"""A signed note of the log's tips, kept outside the store.

Nothing approves a tip, so within the log alone its newest entries could vanish unseen.
"""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from fogward.security import signing
from fogward.store.durable import replace_private

FILE_NAME = "audit-tips.json"
_PURPOSE = "audit tips"


class Anchor(Struct, frozen=True):
    epoch: str
    last_event: int
    tips: tuple[str, ...]
    signature: bytes = b""


def save(folder: Path, anchor: Anchor, private: str) -> None:
    signed = replace(anchor, signature=signing.sign(private, _PURPOSE, _said(anchor)))
    with suppress(OSError):  # A full disk has its own alarm, and the last anchor still holds.
        replace_private(folder / FILE_NAME, msgspec.json.encode(signed))


def load(folder: Path, epoch: str, keys: list[str]) -> Anchor | None:
    """Return the anchor, if it is of this epoch and one of these public keys signed it."""
    try:
        anchor = msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=Anchor)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    genuine = any(signing.verifies(key, _PURPOSE, _said(anchor), anchor.signature) for key in keys)
    return anchor if genuine and anchor.epoch == epoch else None


def _said(anchor: Anchor) -> bytes:
    return msgspec.json.encode(astuple(anchor)[:-1])
