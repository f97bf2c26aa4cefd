"""Wires circles, climbs, the outbox and the channels together, and watches the channels."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from zoneinfo import ZoneInfo

from fogward.care.alarms import AlarmBook
from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.messages import Attachment, Channel, Contact, Delivery
from fogward.domain.records import Alarm, Patient, Priority
from fogward.domain.time import MINUTE, Clock
from fogward.gateway.messages.answers import Answers
from fogward.gateway.messages.climbs import Climbs, Nearest
from fogward.gateway.messages.courier import Courier
from fogward.gateway.messages.desk import Desk
from fogward.gateway.messages.directory import Directory
from fogward.gateway.messages.heartbeat import Pulse
from fogward.gateway.messages.origin import Origin
from fogward.gateway.messages.outbox import Outbox
from fogward.gateway.messages.topics import CHANNEL_FAILED
from fogward.store.store import Store
from fogward.store.table import Table

logger = logging.getLogger(__name__)

MODEM_GRACE_S = 30.0
"""A modem takes about this long to find its network."""
STOP_WAIT_S = 3.0
_REST_S = 0.05


class Messages:
    def __init__(
        self,
        store: Store,
        patients: Table[Patient],
        alarms: AlarmBook,
        zone: ZoneInfo,
        public_url: str | None,
        clock: Clock,
    ) -> None:
        self._alarms, self._clock = alarms, clock
        self._wake = asyncio.Event()
        self.directory = directory = Directory(store, patients, zone, clock)
        self.outbox = outbox = Outbox(store, directory, clock)
        self._climbs = climbs = Climbs(store, directory, outbox, clock)
        self.answers = answers = Answers(store, directory, outbox, climbs, alarms, clock)
        self.heartbeat = Pulse(store, clock)
        self.origin = origin = Origin(public_url)
        self._desk = Desk(
            directory, outbox, climbs, answers, store.log, zone, clock, origin, self._wake.set
        )
        self._couriers: dict[str, Courier] = {}
        self._failing = outbox.failing()
        self._broke = float("-inf")
        self._swept = clock.steady()
        self._lead = clock.now() - clock.steady()
        self.is_spot: Callable[[Alarm], bool] = lambda alarm: False
        outbox.on_change = self._wake_courier

    def send(
        self,
        key: str,
        title: str,
        text: str,
        *,
        patient_id: str | None = None,
        contact_ids: Iterable[str] | None = None,
        priority: Priority = "high",
        attachment: Attachment | None = None,
    ) -> list[Delivery]:
        """Queue a message, in the caller's transaction. It is tried until it is handed over.

        It goes to `contact_ids` if given. Otherwise it goes to everyone who takes alarms of
        `priority` in the patient's circle, or failing that the ward's, or the site's. `text` must
        stand alone, as some channels carry no title or attachment.

        Return the deliveries. There are none if `key` has been sent before, or if there is nobody
        to reach, which leaves the key unused.
        """
        if not text.strip():
            raise InvalidError("a message needs some text")
        directory = self.directory
        if patient_id is not None:
            directory.patients[patient_id]
        if contact_ids is None:
            circles = [directory.taking(owner, priority) for owner in directory.owners(patient_id)]
        else:
            circles = [[each for each in map(directory.contacts.get, contact_ids) if each]]
        routes = next(filter(None, map(self._routes, circles)), [])
        return self.outbox.post(key, routes, title, text, patient_id, attachment)

    def test(self, channel_id: str, contact_id: str, by: str) -> Delivery:
        channel, person = self.directory.channels[channel_id], self.directory.contacts[contact_id]
        if channel.id not in person.addresses:
            raise ConflictError(f"{person.name} has no address for {channel.name}")
        if any(each.test and each.channel_id == channel.id for each in self.outbox.waiting):
            raise ConflictError("the last test of this channel is still under way")
        text = f"This is a test of fogward's messages, sent by {by}. There is nothing to do."
        return self.outbox.add(person, channel, title="Test", text=text, test=True)

    def courier(self, channel_id: str) -> Courier | None:
        return self._couriers.get(channel_id)

    def can_reach(self, contact: Contact) -> bool:
        """Say whether a message to a contact would have a way to go now, as far as is known."""
        return any(
            (person.id, channel_id) not in self._failing
            and channel_id not in self.outbox.port_faults
            for person in self.directory.people(contact)
            for channel_id in (channel.id for channel in self.directory.channels_of(person))
        )

    def unreachable(self, patient_ids: Iterable[str]) -> set[str]:
        """Return the patients whose alarms would reach nobody now."""
        ladders = {each: self.directory.ladder(each) for each in patient_ids}
        contacts = {contact.id: contact for ladder in ladders.values() for contact in ladder}
        reached = {key for key, contact in contacts.items() if self.can_reach(contact)}
        return {key for key, ladder in ladders.items() if not any(c.id in reached for c in ladder)}

    def ask_nearest(self, nearest: Nearest) -> None:
        self._climbs.nearest = nearest

    def has_told(self, alarm: Alarm) -> bool:
        return self._climbs.has_told(alarm.id)

    def faults(self) -> dict[str, str]:
        """Return what is wrong with each channel that has kept failing, by its id."""
        faults = {
            each.channel_id: f"{each.to} cannot be reached: {each.error}"
            for each in self.outbox.waiting
            if each.failed_twice
        }
        for key, courier in self._couriers.items():
            since = courier.fault_since
            if since and (key in faults or self._clock.steady() - since >= MODEM_GRACE_S):
                faults[key] = self.outbox.port_faults.get(key, "")
        return {key: fault for key, fault in faults.items() if self.directory.channels.get(key)}

    def verdicts(self) -> Verdicts:
        said = [
            f"{self.directory.channels[key].name}: {why}." for key, why in self.faults().items()
        ]
        if self._clock.steady() - self._broke < MINUTE:
            said.append("The gateway is failing to make messages.")
        couriers = [self._couriers.get(channel.id) for channel in self.directory.channels]
        doubt = not all(each and each.known and not each.fault_since for each in couriers)
        failed = Condition("medium", " ".join(said), severity=len(said), technical=True)
        return {
            CHANNEL_FAILED: failed if said else Sign.UNSURE if doubt else Sign.CLEAR,
            "heartbeat_failed": self.heartbeat.verdict(),
        }

    def follow(self, alarm: Alarm, action: str) -> None:
        """Take in each version of an alarm as it is saved. No fault here may stop the alarm."""
        try:
            if self._climbs.follow(alarm, action, spot=self.is_spot(alarm)):
                self._wake.set()
        except Exception:
            self._note_fault()

    def follow_clock(self, seconds: float) -> None:
        self._climbs.follow_clock(timedelta(seconds=seconds))
        self.answers.follow_clock(timedelta(seconds=seconds))

    def changed(self) -> None:
        """Act on a change to the directory, which may be the cure for a failure."""
        self._climbs.stop_awaiting(self.outbox.readdress())
        for courier in self._couriers.values():
            courier.try_now()
        self._wake.set()

    def tick(self) -> None:
        """Call each second, after any jump of the clock has been followed."""
        self._lead = self._clock.now() - self._clock.steady()
        self._wake.set()

    async def run(self) -> None:
        try:
            while True:
                self._wake.clear()
                try:
                    self._review()
                except Exception:
                    self._note_fault()
                await asyncio.sleep(_REST_S)  # In a storm, each review takes in many alarms.
                await self._wake.wait()
        finally:
            for courier in self._couriers.values():
                courier.stop()
            with suppress(TimeoutError):
                tasks = [courier.task for courier in self._couriers.values()]
                async with asyncio.timeout(STOP_WAIT_S):
                    await asyncio.gather(*tasks, return_exceptions=True)

    def _review(self) -> None:
        if abs(self._clock.now() - self._clock.steady() - self._lead) > 1:
            return  # The date has jumped, and the timers have yet to be moved with it.
        self._staff_channels()
        self.directory.follow_merges()
        self._climbs.adopt(self._alarms.open())
        self._climbs.advance()
        self._failing = self.outbox.failing()
        self.heartbeat.tick()
        if self._clock.steady() - self._swept > MINUTE:
            self._swept = self._clock.steady()
            self.answers.forget_expired()
        for courier in self._couriers.values():
            courier.wake.set()

    def _staff_channels(self) -> None:
        """Give each channel a courier. After an edit, the old one first leaves the port."""
        for key, courier in list(self._couriers.items()):
            if courier.channel != self.directory.channels.get(key):
                courier.stop()
                courier.task.add_done_callback(lambda _: self._wake.set())
            if courier.task.done():
                del self._couriers[key]
                self.outbox.port_faults.pop(key, None)
        for channel in self.directory.channels:
            if channel.id not in self._couriers:
                self._couriers[channel.id] = Courier(channel, self._desk)

    def _routes(self, contacts: list[Contact]) -> list[tuple[Contact, Channel]]:
        """With nobody on duty, all on a role's rota are told, as no climb stands behind this."""
        directory = self.directory
        people: dict[str, Contact] = {}
        for contact in contacts:
            rota = (directory.contacts.get(shift.contact_id) for shift in contact.rota or ())
            people |= {each.id: each for each in directory.people(contact) or rota if each}
        return [
            (each, channel) for each in people.values() for channel in directory.channels_of(each)
        ]

    def _wake_courier(self, channel_id: str) -> None:
        if courier := self._couriers.get(channel_id):
            courier.wake.set()

    def _note_fault(self) -> None:
        if self._clock.steady() - self._broke > MINUTE:
            logger.exception("Making messages failed.")
        self._broke = self._clock.steady()
