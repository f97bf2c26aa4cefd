"""What a member of staff does with letters: writes, shares, reads, opens and withdraws."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from fogward.domain import shares
from fogward.domain.errors import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    StoreError,
)
from fogward.domain.records import Records, User, new_id
from fogward.domain.shares import Snapshot
from fogward.domain.team import (
    Contents,
    Enclosure,
    Kind,
    Letter,
    LetterText,
    Party,
    ShareSubject,
    derived_id,
)
from fogward.domain.time import Clock
from fogward.gateway.audit.log import AuditLog
from fogward.gateway.team.courier import Courier
from fogward.gateway.team.directory import Directory
from fogward.gateway.team.inbox import Inbox
from fogward.gateway.team.letters import Letters
from fogward.gateway.team.pace import Pace
from fogward.store.store import Store

MOST_A_MINUTE = 60
MOST_SHARES_A_MINUTE = 10
MOST_WAITING = 200
LOOK_FOR_ERASURES_S = 30.0


class Share(NamedTuple):
    kind: Kind
    packed: bytes
    patient_id: str
    site_id: str
    """The patient's."""


class Team:
    def __init__(self, store: Store, users: Records[User], audit: AuditLog, clock: Clock) -> None:
        self._clock = clock
        self.directory, self.letters = Directory(store, users), Letters(store)
        self.inbox = Inbox(store, self.directory, self.letters, audit)
        self.courier = Courier(store, self.directory, self.letters, self.inbox)
        self._pace = Pace(MOST_A_MINUTE, "messages a minute", clock)
        self.sharing = Pace(MOST_SHARES_A_MINUTE, "shares a minute", clock)

    def party(self, user_id: str) -> Party:
        if (party := self.directory.here(user_id)) is None:
            raise ForbiddenError("messages are between members of staff; use your own account")
        return party

    async def write(
        self,
        me: Party,
        colleague_id: str,
        text: str,
        *,
        key: str | None = None,
        answers: str | None = None,
        share: Share | None = None,
    ) -> Letter:
        """Send a letter, unless one with the same `key` has been sent already."""
        patient_id = share.patient_id if share else None
        if answers:
            subject = await self.letters.part(ShareSubject, self.shared(me, answers).id)
            patient_id, asked = subject.patient_id if subject else None, self.shared(me, answers)
            if colleague_id not in (asked.sender.id, asked.recipient.id):
                raise InvalidError("that share is in another conversation")
            if asked.removal == "erased":
                raise ConflictError("that share has been erased, so it cannot be answered")
        ref = derived_id(me.id, colleague_id, key) if key else new_id()
        if earlier := self.letters.get(derived_id(me.site_id, ref)):
            return earlier
        colleague = self.directory[colleague_id]
        self._check_room(me, colleague)
        letter = Letter(
            id=derived_id(me.site_id, ref),
            ref=ref,
            place=0,
            sender=me,
            recipient=colleague,
            time=self._clock.moment(),
            share=share.kind if share else None,
            answers=answers,
            state="delivered" if colleague.site_id == me.site_id else "waiting",
        )
        return self.letters.add(letter, _contents(letter, text, share, patient_id))

    def mark_read(self, me: Party, colleague_id: str, through: str) -> None:
        """Mark as far as the letter that was on the screen, and none that has come since."""
        last, unread = self._own(me, through), self.letters.unread.get(me.id, set())
        for letter in self.letters.between(me.id, colleague_id):
            if letter.id in unread and letter.place <= last.place:
                self._note(letter, opened=letter.opened)

    async def open(self, me: Party, letter_id: str) -> Snapshot:
        enclosure = await self.letters.part(Enclosure, self.shared(me, letter_id).id)
        snapshot = await asyncio.to_thread(shares.unpack, enclosure.packed) if enclosure else None
        letter = self.shared(me, letter_id)
        if snapshot is None or letter.removal:
            raise ConflictError(f"this share has been {letter.removal or 'erased'}")
        if letter.recipient.id == me.id and not letter.opened:
            self._note(letter, opened=True)
        return snapshot

    def withdraw(self, me: Party, letter_id: str) -> Letter:
        letter = self.shared(me, letter_id)
        if letter.sender.id != me.id:
            raise ForbiddenError("only whoever shared this can withdraw it")
        return letter if letter.removal else self.letters.remove(letter, "withdrawn")

    def shared(self, me: Party, letter_id: str) -> Letter:
        if not (letter := self._own(me, letter_id)).share:
            raise NotFoundError("that message shares nothing")
        return letter

    async def follow_erasures(self) -> None:
        """Take back, wherever it went, each share whose patient the store no longer has."""
        standing = [one.id for one in self.letters.shares_from_here() if one.removal != "erased"]
        for letter_id in await self.letters.lacking(ShareSubject, standing) if standing else ():
            if (letter := self.letters.get(letter_id)) and letter.removal != "erased":
                self.letters.remove(letter, "erased")

    async def run(self) -> None:
        while True:
            with suppress(StoreError):
                await self.follow_erasures()
            await asyncio.sleep(LOOK_FOR_ERASURES_S)

    def _own(self, me: Party, letter_id: str) -> Letter:
        """To anyone but its two parties, a letter does not exist."""
        letter = self.letters.get(letter_id)
        if letter is None or me.id not in (letter.sender.id, letter.recipient.id):
            raise NotFoundError(f"you have no message with the id {letter_id!r:.60}")
        return letter

    def _note(self, letter: Letter, *, opened: bool) -> None:
        far = not self.letters.is_from_here(letter)
        self.letters.change(letter, "read", state="read", opened=opened, owes_receipt=far)

    def _check_room(self, me: Party, colleague: Party) -> None:
        if colleague.id == me.id:
            raise InvalidError("choose a colleague other than yourself")
        waiting = sum(one.state == "waiting" for one in self.letters.between(me.id, colleague.id))
        if waiting >= MOST_WAITING:
            raise ConflictError(f"{waiting} messages already wait for {colleague.name}; phone them")
        self._pace.count(me.id)


def _contents(
    letter: Letter, text: str, share: Share | None, patient_id: str | None
) -> list[Contents]:
    own, time = letter.id, letter.time
    words = LetterText(id=LetterText.id_for(own), patient_id=patient_id, time=time, text=text)
    if share is None:
        return [words]
    return [
        words,
        Enclosure(id=Enclosure.id_for(own), patient_id=patient_id, time=time, packed=share.packed),
        ShareSubject(
            id=ShareSubject.id_for(own), patient_id=patient_id, time=time, site_id=share.site_id
        ),
    ]
