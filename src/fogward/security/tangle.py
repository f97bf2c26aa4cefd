"""The Tangle: making an entry, and finding what is wrong with a set of them.

Each entry names two earlier ones by their hashes, so none can be changed or removed without
breaking those that came after.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Literal

from msgspec import Struct, json

from fogward.domain.audit import TRUSTED_KEY, AuditEntry, Deed
from fogward.domain.errors import InvalidError
from fogward.security import signing

WORK_BITS = 6
"""How many zero bits an id starts with: 64 hashes to make, and one to check."""
_BELOW = (1 << 256 - WORK_BITS).to_bytes(32)
_PURPOSE = "audit entry"
_PER_THREAD = 2000


class Flaw(Struct, frozen=True):
    kind: Literal["altered", "removed", "forged"]
    entry: str
    detail: str


def key_id(public: str) -> str:
    return signing.fingerprint(public).replace(" ", "")


def make(
    private: str, key: str, parents: tuple[str, ...], time: int, deed: Deed, site_id: str | None
) -> AuditEntry:
    signed = _signed(parents, time, deed, site_id, key)
    signature = signing.sign(private, _PURPOSE, signed)
    begun = hashlib.sha256(signed + signature)
    for nonce in count():
        attempt = begun.copy()
        attempt.update(b"/%d" % nonce)
        if attempt.digest() < _BELOW:
            break
    return AuditEntry(
        id=attempt.hexdigest(),
        parents=parents,
        time=time,
        deed=deed,
        site_id=site_id,
        key=key,
        signature=signature,
        nonce=nonce,
    )


def tips_after(tips: Iterable[str], entries: Sequence[AuditEntry]) -> list[str]:
    """Return the entries that nothing approves, once these have been added."""
    approved = {parent for entry in entries for parent in entry.parents}
    known = dict.fromkeys([*tips, *(entry.id for entry in entries)])
    return [each for each in known if each not in approved]


def trusted(roots: Iterable[str], entries: Iterable[AuditEntry]) -> dict[str, str]:
    """Return, by id, these public keys and every key that a trusted one has vouched for."""
    vouching: defaultdict[str, list[AuditEntry]] = defaultdict(list)
    for entry in entries:
        if entry.deed.act == TRUSTED_KEY:
            vouching[entry.key].append(entry)
    keys: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        try:
            name = key_id(public := waiting.pop())
        except InvalidError:
            continue
        keys.setdefault(name, public)
        sound = [each for each in vouching.pop(name, ()) if _flaw(each, keys) is None]
        waiting += [each.deed.about or "" for each in sound]
    return keys


def flaws(
    entries: Sequence[AuditEntry], keys: dict[str, str], held: Callable[[str], bool] | None = None
) -> list[Flaw]:
    """Check every hash, proof of work, signature and parent. `held` knows of earlier entries."""

    def check(start: int) -> list[Flaw]:
        some = entries[start : start + _PER_THREAD]
        return [flaw for entry in some if (flaw := _flaw(entry, keys))]

    with ThreadPoolExecutor(os.cpu_count()) as threads:  # OpenSSL lets go of the GIL.
        parts = list(threads.map(check, range(0, len(entries), _PER_THREAD)))
    found = [flaw for part in parts for flaw in part]
    present, unsound = {entry.id for entry in entries}, {flaw.entry for flaw in found}
    lost = {
        parent: entry.id
        for entry in entries
        for parent in entry.parents
        if parent not in present and entry.id not in unsound and not (held and held(parent))
    }
    return found + [
        Flaw("removed", parent, f"it is gone, though {child:.12} approves it")
        for parent, child in lost.items()
    ]


def _flaw(entry: AuditEntry, keys: dict[str, str]) -> Flaw | None:
    signed = _signed(entry.parents, entry.time, entry.deed, entry.site_id, entry.key)
    digest = hashlib.sha256(signed + entry.signature + b"/%d" % entry.nonce).digest()
    if digest.hex() != entry.id:
        return Flaw("altered", entry.id, "its content does not match its hash")
    if digest >= _BELOW:
        return Flaw("forged", entry.id, "it has no proof of work")
    if entry.key not in keys:
        return Flaw("forged", entry.id, "nothing vouches for the key that signed it")
    if not signing.verifies(keys[entry.key], _PURPOSE, signed, entry.signature):
        return Flaw("forged", entry.id, "its signature is false")
    return None


def _signed(
    parents: tuple[str, ...], time: int, deed: Deed, site_id: str | None, key: str
) -> bytes:
    """Spelt out, so that a later field or another order of them cannot break an old signature."""
    done = (deed.act, deed.actor, deed.name, deed.patient_id, deed.about)
    return json.encode((parents, time, site_id, key, *done, deed.refused, deed.flagged))
