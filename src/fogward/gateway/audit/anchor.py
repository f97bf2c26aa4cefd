"""A signed note of the log's tips, kept outside the store.

Nothing approves a tip, so within the log alone its newest entries could vanish unseen.
"""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from fogward.gateway.archive import create_private, make_durable, make_names_durable
from fogward.security import signing

FILE_NAME = "audit-tips.json"
_PURPOSE = "audit tips"


class Anchor(Struct, frozen=True):
    epoch: str
    last_event: int
    tips: tuple[str, ...]
    signature: bytes = b""


def save(folder: Path, anchor: Anchor, private: str) -> None:
    signed = replace(anchor, signature=signing.sign(private, _PURPOSE, _said(anchor)))
    draft = folder / f"{FILE_NAME}.new"
    with suppress(OSError):  # A full disk has its own alarm, and the last anchor still holds.
        with create_private(draft) as file:
            file.write(msgspec.json.encode(signed))
            make_durable(file)
        draft.replace(folder / FILE_NAME)
        make_names_durable(folder)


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
