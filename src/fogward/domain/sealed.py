"""How a secret reads in the store, and in memory too if the key that sealed it is lost."""

import re

from fogward.domain.records import Record

SEALED = re.compile(r"sealed:([0-9a-f]{8}):((?:[0-9a-f]{2}){28,})")
"""The key's id, and then the nonce, the ciphertext and the tag."""


def is_sealed(value: object) -> bool:
    return isinstance(value, str) and SEALED.fullmatch(value) is not None


def has_lost_secret(record: Record) -> bool:
    """A lost secret stays sealed, so it matches nothing, and returns if its key does."""
    return any(is_sealed(_value(record, field)) for field in record.secrets)


def _value(owner: object, field: str) -> object:
    for name in field.split("."):
        owner = getattr(owner, name, None)
    return owner
