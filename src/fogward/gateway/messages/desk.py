"""What every channel's courier shares, and the writing of a message as it leaves."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from fogward.care.channels import Letter
from fogward.domain.messages import Channel, Contact, Delivery
from fogward.domain.time import Clock
from fogward.gateway.messages import wording
from fogward.gateway.messages.answers import Answers
from fogward.gateway.messages.climbs import Climbs
from fogward.gateway.messages.directory import Directory
from fogward.gateway.messages.origin import Origin
from fogward.gateway.messages.outbox import Outbox
from fogward.store.log import Log

LINK_PATH = "/ack"
COMMIT_WAIT_S = 0.5


@dataclass(frozen=True)
class Desk:
    directory: Directory
    outbox: Outbox
    climbs: Climbs
    answers: Answers
    log: Log
    zone: ZoneInfo
    clock: Clock
    origin: Origin
    """Gives the address at which a phone finds the gateway, if it has one."""
    on_outcome: Callable[[], None]

    async def write(
        self, batch: list[Delivery], person: Contact, channel: Channel
    ) -> tuple[Letter, dict[str, str]]:
        """Return the message, and the words to keep with each delivery that it stands for.

        A high alarm for which a summary has no room is left to wait for the next.
        """
        first = batch[0]
        if first.climb_id:
            written = self._about_alarms(batch, person, channel)
        else:
            notice = None
            if first.attached:
                notice = await asyncio.to_thread(self.outbox.notice, first.attached)
            letter = Letter(first.title, first.text or "", notice.attachment if notice else None)
            written = letter, {first.id: letter.text}
        await self.saved()
        return written

    async def saved(self) -> None:
        """A code should be on disk before it leaves, but a failing disk must not hold an alarm."""
        with suppress(TimeoutError):
            async with asyncio.timeout(COMMIT_WAIT_S):
                await self.log.settled()

    def _about_alarms(
        self, batch: list[Delivery], person: Contact, channel: Channel
    ) -> tuple[Letter, dict[str, str]]:
        now = self.clock.moment().astimezone(self.zone)
        alarm_ids = {alarm_id for delivery in batch for alarm_id in delivery.alarm_ids}
        calls = {delivery.climb_id for delivery in batch if not delivery.update}
        items = {}
        for delivery in sorted(batch, key=lambda each: each.created, reverse=True):
            climb = self.climbs.table[delivery.climb_id or ""]
            topics = [t for t in climb.topics if t.alarm_id in alarm_ids or t.calling]
            patient = self.directory.patient(climb.patient_id)
            update = climb.id not in calls and not any(topic.calling for topic in topics)
            items[delivery.climb_id] = wording.Item(patient, topics, delivery.created, update)
        room = wording.SMS_ROOM if channel.takes == "phone" else wording.ROOM
        title, text, named = wording.compose(list(items.values()), now, room)
        # What is kept for one patient says nothing of the others in a summary.
        kept, within = {}, f" (In a summary of {len(items)}.)" * (len(items) > 1)
        for delivery in batch:
            if (item := items[delivery.climb_id]) in named:
                kept[delivery.id] = wording.line(item, now) + within
                woken = any(t.state == "active" and t.priority != "low" for t in item.topics)
                self.climbs.note_told(delivery.climb_id or "", (person.id, channel.id), woken=woken)
            elif delivery.priority != "high":
                kept[delivery.id] = f"Counted, but not named.{within}"
        if active := [topic for item in named for topic in item.topics if topic.state == "active"]:
            code, secret = self.answers.issue(person, channel, active)
            # After the #, the secret is in no request, so no preview, proxy or log gets it.
            origin, secret = self.origin(), self.origin.for_link(secret)
            link = origin and f"{origin}{LINK_PATH}#{secret}"
            text += f"\n{wording.how_to_answer(code if channel.port else None, link)}"
        return Letter(title, text), kept
