"""Carries a site's post to and from the hub, for as long as a link lasts.

A letter is this site's to deliver until the other site's receipt comes, so nothing is lost even
with the hub's own store. Parcels go one at a time, each after the last is on disk, and so in order.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

from fogward.domain.errors import FogwardError
from fogward.domain.team import Enclosure, Letter, LetterText, Person
from fogward.gateway.team import calls
from fogward.gateway.team.calls import Keys, Line, Outgoing, Posted, letter_key
from fogward.gateway.team.directory import Directory, digest_of
from fogward.gateway.team.inbox import Inbox, receipt_for
from fogward.gateway.team.letters import Letters
from fogward.store.store import Store

logger = logging.getLogger(__name__)

AGAIN_S = 30.0


class Courier:
    def __init__(self, store: Store, directory: Directory, letters: Letters, inbox: Inbox) -> None:
        self._store, self._directory, self._letters, self._inbox = store, directory, letters, inbox
        self._listed: tuple[Person, ...] | None = None

    async def attend(self, line: Line) -> None:
        self._listed = None
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.carry(line))
            tasks.create_task(_keep_on(lambda: self._update_directory(line)))

    async def carry(self, line: Line) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_keep_on(lambda: self._send(line)))
            tasks.create_task(_keep_on(lambda: self._collect(line)))

    async def _collect(self, line: Line) -> None:
        parcel = await line.call(calls.COLLECT, True)
        await line.call(calls.SIGN, calls.Signature(parcel.key, await self._inbox.take(parcel)))

    async def _send(self, line: Line) -> None:
        """Hand in what the hub lacks, and then for a while whatever is written."""
        letters = self._letters
        keys = [letter_key(one.id, one.removal) for one in letters.unsettled.values()]
        held = await line.call(calls.HOLDING, Keys(keys[: calls.MOST_KEYS])) if keys else Keys([])
        handed, shut = set(held.keys), set[str]()
        until = monotonic() + AGAIN_S
        while monotonic() < until:
            letters.stirred.clear()
            await self._send_round(line, handed, shut)
            with suppress(TimeoutError):
                async with asyncio.timeout(until - monotonic()):
                    await letters.stirred.wait()

    async def _send_round(self, line: Line, handed: set[str], shut: set[str]) -> None:
        """A site whose post is refused for now holds up no other's."""
        for old in sorted(self._letters.unsettled.values(), key=lambda each: each.place):
            letter = self._letters.unsettled.get(old.id)
            if letter is None:
                continue
            ours = self._letters.is_from_here(letter)
            target = (letter.recipient if ours else letter.sender).site_id
            key = letter_key(letter.id, letter.removal)
            if target in shut or key in handed:
                continue
            try:
                if ours:
                    await self._hand_in(line, letter)
                    handed.add(key)
                else:
                    await self._give_receipt(line, letter)
            except FogwardError:
                shut.add(target)

    async def _hand_in(self, line: Line, letter: Letter) -> None:
        await self._store.log.saved()
        words = await self._letters.part(LetterText, letter.id)
        enclosure = await self._letters.part(Enclosure, letter.id) if letter.share else None
        letter = self._letters.unsettled.get(letter.id, letter)
        if words is None and not letter.removal:
            letter = self._letters.remove(letter, "erased")
        posted = Posted(
            ref=letter.ref,
            sender=Person(letter.sender.user_id, letter.sender.name),
            user_id=letter.recipient.user_id,
            time=letter.time,
            text=words.text if words and not letter.removal else "",
            share=letter.share,
            enclosure=enclosure.packed if enclosure and not letter.removal else b"",
            answers=letter.answers,
            removal=letter.removal,
        )
        taken = await line.call(calls.HAND_IN, Outgoing(letter.recipient.site_id, posted))
        if taken.cause and (now := self._letters.get(letter.id)) and now.state == "waiting":
            self._letters.change(now, "refused", state="refused", cause=taken.cause)

    async def _give_receipt(self, line: Line, letter: Letter) -> None:
        await line.call(calls.HAND_IN, Outgoing(letter.sender.site_id, receipt_for(letter)))
        if self._letters.get(letter.id) is letter:
            self._letters.change(letter, "receipt given", owes_receipt=False)

    async def _update_directory(self, line: Line) -> None:
        directory = self._directory
        people, digests = directory.people(), directory.digests()
        roll = calls.Roll(None if people == self._listed else people, f"{digest_of(digests):028x}")
        up_to_date, self._listed = await line.call(calls.ROLL, roll), people
        while not up_to_date:
            changed = (await line.call(calls.ROSTERS, calls.Digests(digests))).changed
            news = [directory.learn(one.site_id, one.site, one.people) for one in changed]
            up_to_date, digests = not any(news), directory.digests()
        await asyncio.sleep(AGAIN_S)


async def _keep_on(job: Callable[[], Awaitable[None]]) -> None:
    """Whatever goes wrong with the post, it is no reason to end the link that alarms go by."""
    while True:
        try:
            await job()
            continue
        except FogwardError as error:
            logger.debug("The post waits: %s.", error)
        except Exception:
            logger.exception("The post failed, and is tried again.")
        await asyncio.sleep(AGAIN_S)
