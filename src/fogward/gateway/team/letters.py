"""This machine's letters: their envelopes in memory by conversation, and their contents on disk."""

import asyncio
from collections.abc import Iterable
from typing import Any, TypeVar

from msgspec.structs import replace

from fogward.domain.records import new_id
from fogward.domain.team import CONTENTS, Contents, Enclosure, Letter, LetterText, Removal
from fogward.store import review
from fogward.store.shredding import shredding, stored
from fogward.store.store import Store

C = TypeVar("C", bound=Contents)

MOST_IN_A_CONVERSATION = 1000


class Letters:
    def __init__(self, store: Store) -> None:
        self._store, self._site_id = store, store.log.site_id
        self._all = store.table(Letter)
        self._conversations: dict[str, dict[str, dict[str, Letter]]] = {}
        self._versions: dict[str, str] = {}
        self._first_version = new_id()
        self._place = 0
        self.unread: dict[str, set[str]] = {}
        """The ids of each recipient's unread letters."""
        self.unsettled: dict[str, Letter] = {}
        """Those of which another site has yet to hear, or to say that it has."""
        self.stirred = asyncio.Event()
        for letter in sorted(self._all, key=lambda each: each.place):
            self._index(letter)

    def get(self, letter_id: str | None) -> Letter | None:
        return self._all.get(letter_id or "")

    def shares_from_here(self) -> list[Letter]:
        return [each for each in self._all if each.share and self.is_from_here(each)]

    def is_from_here(self, letter: Letter) -> bool:
        return letter.sender.site_id == self._site_id

    def correspondents(self, party_id: str) -> list[str]:
        return list(self._conversations.get(party_id, ()))

    def between(self, party_id: str, other_id: str) -> list[Letter]:
        """Return a conversation, oldest first. The first party is at this site."""
        return list(self._conversations.get(party_id, {}).get(other_id, {}).values())

    def beside(self, letter: Letter) -> list[Letter]:
        """Return the conversation that a letter is in."""
        ends = (letter.sender.id, letter.recipient.id)
        return self.between(*(ends if self.is_from_here(letter) else ends[::-1]))

    def version(self, party_id: str) -> str:
        """Return something that changes whenever any of their conversations does."""
        return self._versions.get(party_id, self._first_version)

    def add(self, letter: Letter, contents: Iterable[Contents]) -> Letter:
        for part in contents:
            self._store.log.put(part, "written")
        letter = self.change(letter, "written", place=self._place + 1)
        for old in self.beside(letter)[:-MOST_IN_A_CONVERSATION]:
            # A share that stands keeps its envelope, by which it can still be withdrawn.
            stands = old.share and not old.removal
            if not stands and old.state != "waiting" and old.id not in self.unsettled:
                self._index(self._all.adopt(replace(old, dropped=True)))
                self._store.log.execute(shredding([old.id, *_parts(old, CONTENTS)]))
        return letter

    def change(self, letter: Letter, action: str, **to: Any) -> Letter:
        return self._index(self._all.change(letter, action, **to))

    def remove(self, letter: Letter, removal: Removal) -> Letter:
        """Delete what a letter holds. An erasure takes the answers to it as well."""
        letter = replace(letter, removal=removal)
        shred = shredding(_parts(letter, (LetterText, Enclosure)))
        self._store.log.clear(letter, removal, shred)
        self._store.log.execute(shred)  # For contents that are in the same commit.
        self._index(self._all.adopt(letter))
        if removal == "erased":
            for answer in self.beside(letter):
                if answer.answers == letter.id and not answer.removal:
                    self.remove(answer, removal)
        return letter

    async def contents(self, kind: type[C], letter_ids: Iterable[str]) -> dict[str, C]:
        """Return one part of each letter that has it, by the letter's id."""
        wanted = {kind.id_for(each): each for each in letter_ids}
        await self._store.log.settled()
        found = await asyncio.to_thread(review.records, self._store.queries, kind, wanted)
        return {wanted[part.id]: part for part in found}

    async def part(self, kind: type[C], letter_id: str) -> C | None:
        return (await self.contents(kind, [letter_id])).get(letter_id)

    async def lacking(self, kind: type[Contents], letter_ids: list[str]) -> list[str]:
        await self._store.log.saved()
        found = await asyncio.to_thread(stored, self._store.queries, map(kind.id_for, letter_ids))
        return [each for each in letter_ids if kind.id_for(each) not in found]

    def _index(self, letter: Letter) -> Letter:
        self._place = max(self._place, letter.place)
        sender, recipient = letter.sender, letter.recipient
        for one, other in ((sender, recipient), (recipient, sender)):
            if one.site_id == self._site_id:
                conversation = self._conversations.setdefault(one.id, {}).setdefault(other.id, {})
                conversation[letter.id] = letter
                if letter.dropped:
                    del conversation[letter.id]
                self._versions[one.id] = new_id()
        if recipient.site_id == self._site_id:
            unread = self.unread.setdefault(recipient.id, set())
            is_new = letter.state == "delivered" and not letter.removal and not letter.dropped
            (unread.add if is_new else unread.discard)(letter.id)
            unsettled = letter.owes_receipt
        else:
            unsettled = letter.state == "waiting" or letter.removal != letter.removed_there
        if unsettled:
            self.unsettled[letter.id] = letter
            self.stirred.set()
        else:
            self.unsettled.pop(letter.id, None)
        return letter


def _parts(letter: Letter, kinds: Iterable[type[Contents]]) -> list[str]:
    return [kind.id_for(letter.id) for kind in kinds]
