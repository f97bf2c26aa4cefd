"""Acknowledging from outside: by a text that holds a message's code, or by its link."""

import base64
import re
import secrets
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from fogward.care.alarms import AlarmBook
from fogward.care.channels.addresses import same_phone
from fogward.care.channels.pdu import Text
from fogward.domain.audit import Deed
from fogward.domain.errors import NotFoundError
from fogward.domain.messages import Channel, Contact, Ticket, Topic
from fogward.domain.records import Priority
from fogward.domain.time import Clock
from fogward.gateway.messages import wording
from fogward.gateway.messages.climbs import Climbs
from fogward.gateway.messages.directory import Directory
from fogward.gateway.messages.outbox import Outbox
from fogward.security.accounts import digest_of
from fogward.store.store import Store

LASTS = timedelta(hours=6)

State = Literal["waiting", "changed", "acknowledged", "ended"]

# A code among other words is not an answer: "can't come 1234", or a phone quoting the message.
_ANSWER = re.compile(r"\W*(?:(?:ok|okay|yes|ack)\W*)?(\d{4})\W*(?:(?:ok|okay|yes)\W*)?", re.I)
_CODES = range(1000, 10_000)
_REPLIES: dict[State | None, str] = {
    "acknowledged": "{code} is acknowledged.",
    "changed": "{code} is out of date: an alarm has sounded again. Answer the newest message.",
    "ended": "{code} has already ended.",
    None: "Nothing was acknowledged. Reply with the 4-digit code alone.",
}


class Standing(Struct, kw_only=True):
    """All that the holder of a link is told. It names no patient."""

    state: State
    """`changed`: an alarm has sounded again since the message, which cannot answer for it."""
    alarms: int = 0
    priority: Priority | None = None
    since: datetime | None = None


class Answers:
    def __init__(
        self,
        store: Store,
        directory: Directory,
        outbox: Outbox,
        climbs: Climbs,
        alarms: AlarmBook,
        clock: Clock,
    ) -> None:
        self._directory, self._outbox, self._climbs = directory, outbox, climbs
        self._alarms, self._clock = alarms, clock
        self.on_answer: Callable[[Deed], None] = lambda deed: None
        self._tickets = store.table(Ticket)
        self._last: dict[tuple[str, str], tuple[Ticket, str]] = {}

    def issue(self, person: Contact, channel: Channel, topics: list[Topic]) -> tuple[str, str]:
        """Return a code and a link's secret. Another try at the same message gets the same."""
        told, now = {topic.alarm_id: topic.sounding for topic in topics}, self._clock.moment()
        ticket, secret = self._last.get((person.id, channel.id), (None, ""))
        ticket = self._tickets.get(ticket.id) if ticket else None
        address = person.addresses[channel.id]
        same = ticket and (ticket.told, ticket.address) == (told, address)
        if ticket is None or not same or ticket.expires - now < LASTS / 2:
            secret = base64.b32encode(secrets.token_bytes(15)).decode().lower()
            taken = {int(each.code) for each in self._of([person], channel)}
            ticket = Ticket(
                contact_id=person.id,
                channel_id=channel.id,
                address=address,
                code=str(secrets.choice([code for code in _CODES if code not in taken])),
                digest=digest_of(secret),
                told=told,
                expires=now + LASTS,
            )
            self._last[person.id, channel.id] = self._tickets.put(ticket, "issued"), secret
        return ticket.code, secret

    def look(self, secret: str) -> Standing:
        return self._standing(self._linked(secret))

    def by_link(self, secret: str) -> Standing:
        return self._acknowledge(self._linked(secret), "link")

    def by_text(self, channel: Channel, reply: Text) -> None:
        """Only someone who has lately been sent a code is answered, and only once for each."""
        senders = [
            person
            for person in self._directory.contacts
            if same_phone(person.addresses.get(channel.id, ""), reply.sender)
        ]
        tickets = self._of(senders, channel)
        if not tickets:
            return
        answer = _ANSWER.fullmatch(reply.text)
        ticket = next((t for t in tickets if answer and int(t.code) == int(answer[1])), None)
        state = self._acknowledge(ticket, "SMS").state if ticket else None
        ticket = ticket or tickets[-1]
        route = (self._directory.contacts[ticket.contact_id], channel)
        text = _REPLIES[state].format(code=ticket.code)
        self._outbox.post(f"reply/{ticket.id}/{state}", [route], "Answer to a reply", text)

    def forget_expired(self) -> None:
        for ticket in self._tickets:
            if ticket.expires <= self._clock.moment():
                self._tickets.change(ticket, "expired", removed=True)

    def follow_clock(self, jump: timedelta) -> None:
        for ticket in self._tickets:
            self._tickets.change(ticket, "clock changed", expires=ticket.expires + jump)

    def _acknowledge(self, ticket: Ticket, how: str) -> Standing:
        told = {topic.alarm_id for topic in self._unchanged(ticket)}
        name = self._directory.contacts[ticket.contact_id].name
        for alarm in self._alarms.open():
            if alarm.id in told:
                self._alarms.acknowledge(alarm, f"{name} ({how})")
                self._climbs.excuse(alarm.id, ticket.contact_id)
                act, actor = "acknowledged an alarm", ticket.contact_id
                self.on_answer(
                    Deed(act=act, actor=actor, patient_id=alarm.patient_id, about=alarm.id)
                )
        return self._standing(ticket)

    def _standing(self, ticket: Ticket) -> Standing:
        topics = self._open(ticket)
        if waiting := [topic for topic in self._unchanged(ticket) if topic.state == "active"]:
            return Standing(
                state="waiting",
                alarms=len(waiting),
                priority=wording.most_urgent(waiting),
                since=min(topic.time for topic in waiting),
            )
        if any(topic.state == "active" for topic in topics):
            return Standing(state="changed")
        return Standing(state="acknowledged" if topics else "ended")

    def _open(self, ticket: Ticket) -> list[Topic]:
        return [topic for alarm_id in ticket.told if (topic := self._climbs.topic(alarm_id))]

    def _unchanged(self, ticket: Ticket) -> list[Topic]:
        return [t for t in self._open(ticket) if t.sounding == ticket.told[t.alarm_id]]

    def _of(self, people: list[Contact], channel: Channel) -> list[Ticket]:
        ways = {(person.id, channel.id) for person in people}
        return [t for t in self._tickets if (t.contact_id, t.channel_id) in ways and self._valid(t)]

    def _valid(self, ticket: Ticket) -> bool:
        person = self._directory.contacts.get(ticket.contact_id)
        theirs = person and ticket.address in (None, person.addresses.get(ticket.channel_id))
        return bool(theirs) and ticket.expires > self._clock.moment()

    def _linked(self, secret: str) -> Ticket:
        digest = digest_of(secret)
        for ticket in self._tickets:
            if ticket.digest == digest and self._valid(ticket):
                return ticket
        raise NotFoundError("this link has expired, or is not whole")
