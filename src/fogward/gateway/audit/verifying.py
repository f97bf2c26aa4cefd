"""Checks a whole audit log, straight from a data folder. Nothing there is changed."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
import msgspec
from msgspec import Struct

from fogward.domain.audit import AuditEntry, AuditKey, Witness
from fogward.domain.errors import InvalidError, StoreError
from fogward.domain.sync import Member
from fogward.gateway.audit import anchor
from fogward.gateway.audit.log import UNANCHORED
from fogward.security import tangle
from fogward.security.tangle import Flaw
from fogward.store import audit as stored
from fogward.store import database
from fogward.store.names import Names
from fogward.store.queries import Queries
from fogward.store.site_log import SITES_FOLDER
from fogward.store.store import FILE_NAME

_Tips = tuple[str | None, ...]


class Verified(Struct):
    """One log: a gateway's, a hub's own, or a site's as its hub holds it."""

    name: str
    entries: int
    flaws: list[Flaw]


def verify(data: Path) -> list[Verified]:
    if not (data / FILE_NAME).is_file():
        raise InvalidError(f"there is no store in {data}; name its folder with --data")
    with reading(data) as (queries, origin):
        roots = [key.public for key in queries.current(AuditKey)]
        members = queries.current(Member)
        sites = {member.id for member in members}
        vouching = [each for each in stored.vouching(queries) if each.site_id not in sites]
        keys = tangle.trusted(roots, vouching)
        # The anchor is read first, since a running gateway commits entries before it names them.
        known = anchor.load(data, origin.epoch, list(keys.values()))
        # In the same way, these name the ends of the sites' logs.
        ends = {
            each.id: (each.their_tip, each.own_tip if each.epoch == origin.epoch else None)
            for each in queries.current(Witness)
        }
        own = stored.read(queries)
    strands: defaultdict[str | None, list[AuditEntry]] = defaultdict(list)
    for entry in own.entries:
        strands[entry.site_id].append(entry)
    theirs = [(member, strands.pop(member.id, [])) for member in members]
    entries = [entry for strand in strands.values() for entry in strand]

    lost = _lost_tips(known.tips if known else (), entries)
    flaws = [*_flaws(own), *tangle.flaws(entries, keys), *lost]
    if known is None and own.entries and own.last_event >> database.SEQUENCE_BITS == origin.key:
        flaws.append(Flaw("removed", anchor.FILE_NAME, "it is gone or forged, so tips may be"))
    logs = [Verified("This log", len(entries), flaws)]
    return logs + [
        _site(data, member, strand, list(keys.values()), ends.get(Witness.id_for(member.id), ()))
        for member, strand in theirs
    ]


def _site(
    data: Path, member: Member, strand: list[AuditEntry], roots: list[str], tips: _Tips
) -> Verified:
    """A site's log is what its gateway has sent, with what the hub has added to it."""
    folder, copied = data / SITES_FOLDER / member.id, stored.Stored([], 0, [], [])
    if (folder / FILE_NAME).exists():
        with reading(folder) as (queries, _):
            copied = stored.read(queries, through=stored.received(queries))
    entries = list(dict.fromkeys([*copied.entries, *strand]))
    keys = tangle.trusted(roots, entries)
    flaws = [*_flaws(copied), *tangle.flaws(entries, keys), *_lost_tips(tips, entries)]
    return Verified(member.name, len(entries), flaws)


def _flaws(found: stored.Stored) -> list[Flaw]:
    unanchored = [each.id for each in found.entries if each.deed.act == UNANCHORED]
    return [
        *(Flaw("altered", each, "it cannot be read") for each in found.unreadable),
        *(Flaw("altered", each, "it is not filed as it reads") for each in found.misfiled),
        *(Flaw("removed", each, "entries just before it may be gone") for each in unanchored),
    ]


def _lost_tips(tips: _Tips, entries: list[AuditEntry]) -> list[Flaw]:
    mentioned = {each for entry in entries for each in (entry.id, *entry.parents)}
    lost = [tip for tip in tips if tip and tip not in mentioned]
    return [Flaw("removed", tip, "it was the log's newest entry, and is gone") for tip in lost]


@contextmanager
def reading(folder: Path) -> Iterator[tuple[Queries, database.Origin]]:
    path = folder / FILE_NAME
    try:
        with closing(database.open_reader(path)) as db:
            if db.pragma("user_version") != database.FORMAT:
                raise InvalidError(f"{path} is from another release; start that one on it first")
            names, origin = Names(db), database.origins(db)[-1]
        with closing(Queries(path, names)) as queries:
            yield queries, origin
    except (apsw.Error, msgspec.DecodeError, UnicodeDecodeError, IndexError) as error:
        raise StoreError(f"{path} cannot be read: {error}") from None
