"""Takes in what comes from other sites. Taking the same thing twice changes nothing."""

import asyncio
from collections.abc import Callable

from fogward.domain import shares
from fogward.domain.audit import Deed
from fogward.domain.errors import InvalidError
from fogward.domain.team import (
    REMOVALS,
    STATES,
    Contents,
    Enclosure,
    Letter,
    LetterText,
    Party,
    ShareSubject,
    derived_id,
)
from fogward.gateway.audit.log import AuditLog
from fogward.gateway.team.calls import Incoming, Posted, Receipt
from fogward.gateway.team.directory import Directory
from fogward.gateway.team.letters import Letters
from fogward.store.store import Store

OPENED = "opened a share"


class Inbox:
    def __init__(
        self, store: Store, directory: Directory, letters: Letters, audit: AuditLog
    ) -> None:
        self._store, self._directory, self._letters = store, directory, letters
        self.audit: Callable[[str, Deed], object] = lambda site_id, deed: audit.write(deed)
        """Writes in the audit log of a patient's site."""

    async def take(self, parcel: Incoming) -> Receipt | None:
        """Return, once it is on disk, what the sender is to be told."""
        receipt = None
        if isinstance(parcel.item, Receipt):
            await self._take_receipt(parcel.origin, parcel.item)
        elif parcel.origin != self._directory.site_id:
            letter_id = derived_id(parcel.origin, parcel.item.ref)
            try:
                receipt = receipt_for(await self._take_letter(letter_id, parcel, parcel.item))
            except InvalidError as error:
                cause, removal = f"{error!s:.200}", parcel.item.removal
                receipt = Receipt(
                    letter_id=letter_id, state="refused", cause=cause, removal=removal
                )
        await self._store.log.saved()
        return receipt

    async def _take_letter(self, letter_id: str, parcel: Incoming, posted: Posted) -> Letter:
        if known := self._letters.get(letter_id):
            if posted.removal and REMOVALS.index(posted.removal) > REMOVALS.index(known.removal):
                return self._letters.remove(known, posted.removal)
            return known
        if (recipient := self._directory.here(posted.user_id)) is None:
            raise InvalidError("they no longer have an account there")
        if posted.share and not posted.removal:
            await asyncio.to_thread(shares.unpack, posted.enclosure)
        sender = Party(parcel.origin, parcel.site, posted.sender.id, posted.sender.name)
        subject = await self._letters.part(ShareSubject, posted.answers) if posted.answers else None
        asked = self._letters.get(posted.answers)
        if asked and {asked.sender.id, asked.recipient.id} != {sender.id, recipient.id}:
            asked = subject = None
        letter = Letter(
            id=letter_id,
            ref=posted.ref,
            place=0,
            sender=sender,
            recipient=recipient,
            time=posted.time,
            share=posted.share,
            answers=asked.id if asked else None,
            state="delivered",
            removal="erased" if asked and asked.removal == "erased" else posted.removal,
        )
        patient_id = subject.patient_id if subject else None
        return self._letters.add(letter, _contents(letter, posted, patient_id))

    async def _take_receipt(self, origin: str, receipt: Receipt) -> None:
        subject = (
            await self._letters.part(ShareSubject, receipt.letter_id) if receipt.opened else None
        )
        letter = self._letters.get(receipt.letter_id)
        if letter is None or letter.recipient.site_id != origin:
            return
        if subject and not letter.opened:
            there = letter.recipient
            name = f"{there.name} at {there.site}"
            deed = Deed(act=OPENED, actor=there.user_id, name=name, patient_id=subject.patient_id)
            self.audit(subject.site_id, deed)
        state = max(letter.state, receipt.state, key=STATES.index)
        # It confirms no more than was asked. The rest is its own doing, as with an erasure there.
        confirmed = min(receipt.removal, letter.removal, key=REMOVALS.index)
        self._letters.change(
            letter,
            "receipted",
            state=state,
            cause=receipt.cause if state == "refused" else None,
            opened=letter.opened or receipt.opened,
            removed_there=max(letter.removed_there, confirmed, key=REMOVALS.index),
        )


def receipt_for(letter: Letter) -> Receipt:
    return Receipt(
        letter_id=letter.id, state=letter.state, opened=letter.opened, removal=letter.removal
    )


def _contents(letter: Letter, posted: Posted, patient_id: str | None) -> list[Contents]:
    if letter.removal:
        return []
    own, time = letter.id, letter.time
    parts: list[Contents] = [
        LetterText(id=LetterText.id_for(own), patient_id=patient_id, time=time, text=posted.text)
    ]
    if posted.share:
        packed = posted.enclosure
        parts.append(Enclosure(id=Enclosure.id_for(own), patient_id=None, time=time, packed=packed))
    return parts
