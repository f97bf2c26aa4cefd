"""Takes each unanswered alarm up its circle, a contact at a time, and round again."""

import logging
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta

from msgspec.structs import replace

from fogward.domain.messages import Channel, Climb, Contact, Delivery, Topic
from fogward.domain.records import URGENCY, Alarm, Patient
from fogward.domain.time import Clock
from fogward.gateway.messages import wording
from fogward.gateway.messages.directory import Directory
from fogward.gateway.messages.outbox import Outbox
from fogward.gateway.messages.topics import followed, reminded
from fogward.store.store import Store

logger = logging.getLogger(__name__)

Nearest = Callable[[Patient, list[str]], str | None]
"""Chooses among contacts' ids, if it knows of one who is near the patient."""

MOST_SLOWING = 4
"""Each round takes twice as long as the last, up to this many times the first."""


class Climbs:
    """A climb is saved in its alarm's transaction, and each step with the deliveries it makes."""

    def __init__(self, store: Store, directory: Directory, outbox: Outbox, clock: Clock) -> None:
        self._directory, self._outbox, self._clock = directory, outbox, clock
        self.table = store.table(Climb)
        self._by_group = {(climb.group, climb.patient_id): climb.id for climb in self.table}
        self._by_alarm = {
            topic.alarm_id: climb.id
            for climb in self.table
            for topic in climb.topics
            if topic.state != "closed"
        }
        for delivery in outbox.waiting:
            climb = self.table.get(delivery.climb_id or "")
            if delivery.climb_id and not (climb and climb.topics):
                outbox.cancel(delivery, "its alarm was lost with a damaged store")
        self.leaving: set[str] = set()
        """The deliveries that are being handed over now, whose words can no longer change."""
        self._waiting: dict[str | None, list[Delivery]] = {}
        self._failing: set[tuple[str, str]] = set()
        self.nearest: Nearest = lambda patient, contact_ids: None

    def follow(self, alarm: Alarm, action: str, *, spot: bool = False) -> bool:
        """Take in an alarm's new version. Return whether that changed anything."""
        now = self._clock.moment()
        if site := alarm.device_id and self._directory.site_name(alarm.device_id):
            alarm = replace(alarm, ward=site)
        climb = self.table.get(self._by_alarm.get(alarm.id, ""))
        if climb and climb.patient_id != alarm.patient_id:
            self._let_go(climb, alarm.id)
            climb = None
        climb = climb or self.table.get(self._by_group.get((alarm.group, alarm.patient_id), ""))
        if climb is None:
            if alarm.closed or not self._directory.ladder(alarm.patient_id, alarm.priority):
                return False
            climb = Climb(patient_id=alarm.patient_id, group=alarm.group or alarm.id, due=now)
            self._by_group[climb.group, climb.patient_id] = climb.id
        self._by_alarm[alarm.id] = climb.id
        if alarm.closed:
            del self._by_alarm[alarm.id]
        changed = followed(
            climb, alarm, action, self._directory.pace(alarm.priority), now, spot=spot
        )
        if changed != climb:
            self.table.put(changed, action)
        return changed != climb

    def adopt(self, alarms: list[Alarm]) -> None:
        """Begin on the alarms that had nobody to tell when they were raised."""
        for alarm in alarms:
            if alarm.id not in self._by_alarm:
                self.follow(alarm, "adopted")

    def topic(self, alarm_id: str) -> Topic | None:
        """Return an alarm's topic, while it is open."""
        climb = self.table.get(self._by_alarm.get(alarm_id, ""))
        return next((t for t in climb.topics if t.alarm_id == alarm_id), None) if climb else None

    def has_told(self, alarm_id: str) -> bool:
        """Say whether a message that asks for an answer to an open alarm has been handed over."""
        climb = self.table.get(self._by_alarm.get(alarm_id, ""))
        waiting = (each for each in self._outbox.waiting if alarm_id in each.alarm_ids)
        unsent = {(each.contact_id, each.channel_id) for each in waiting}
        return bool(climb and climb.woken - unsent)

    def follow_clock(self, jump: timedelta) -> None:
        for climb in self.table:
            topics = tuple(
                replace(each, quiet_until=each.quiet_until and each.quiet_until + jump)
                for each in climb.topics
            )
            self.table.change(climb, "clock changed", due=climb.due + jump, topics=topics)

    def note_told(self, climb_id: str, way: tuple[str, str], *, woken: bool) -> None:
        """Note whether what leaves by a contact's and a channel's id asks for an answer."""
        climb = self.table[climb_id]
        if woken != (way in climb.woken):
            self.table.change(climb, "told", woken=climb.woken ^ {way})

    def excuse(self, alarm_id: str, contact_id: str) -> None:
        """Spare whoever has answered an alarm the news of it."""
        if climb := self.table.get(self._by_alarm.get(alarm_id, "")):
            others = frozenset(way for way in climb.woken if way[0] != contact_id)
            self.table.change(climb, "answered", woken=others)

    def stop_awaiting(self, cancelled: set[str]) -> None:
        """Move on at once from a step of which no message will now go."""
        for climb in self.table:
            if not cancelled.isdisjoint(climb.awaiting):
                left = tuple(each for each in climb.awaiting if each not in cancelled)
                due = climb.due if left else self._clock.moment()
                self.table.change(climb, "cancelled", awaiting=left, due=due)

    def advance(self) -> None:
        self._waiting, self._failing = defaultdict(list), self._outbox.failing()
        for delivery in self._outbox.waiting:
            self._waiting[delivery.climb_id].append(delivery)
        for climb in self.table:
            after = self._advanced(reminded(climb, self._clock.moment()))
            after = self._tidied(self._stood_down(after))
            if after != climb:
                self.table.put(after, "over" if after.over else "climbed")
            if after.over:
                self._by_group.pop((climb.group, climb.patient_id), None)

    def _advanced(self, climb: Climb) -> Climb:
        now = self._clock.moment()
        calling = [topic for topic in climb.topics if topic.calling]
        # One that ended by itself before its first message could be made is told all the same.
        missed = [
            t for t in climb.topics if t.owed and t.outcome_time and t.outcome_time >= climb.due
        ]
        topics = calling or ([] if climb.tried else missed)
        if not topics:
            return climb
        # Neither a jump of the clock nor a pace that has since been quickened may strand it.
        pace = self._directory.pace(wording.most_urgent(topics))
        longest = timedelta(seconds=pace.next_s * MOST_SLOWING if climb.tried else pace.first_s)
        if climb.due > now + longest:
            climb = replace(climb, due=now + longest)
        if climb.tried and not climb.again and all(topic.owed for topic in topics):
            # All that was told has been answered, or has ended, and these are still untold.
            answered = any(topic.state == "acknowledged" for topic in climb.topics)
            climb = (
                replace(climb, due=now, tried=(), round=0, put_off=False)
                if answered
                else replace(climb, again=True)
            )
        if climb.again:
            ladder = self._directory.ladder(climb.patient_id, wording.most_urgent(topics))
            reached = max((n for n, c in enumerate(ladder) if c.id in climb.tried), default=0)
            told = [
                d for contact in ladder[: reached + 1] for d in self._tell(climb, contact, topics)
            ]
            tried = tuple(contact.id for contact in ladder[: reached + 1])
            due = climb.due if told else now
            if nearest := self._nearest(climb, ladder):
                self._tell(climb, nearest, topics)
            climb = replace(_after(climb, told), tried=tried, again=False, due=due, put_off=False)
        if now >= climb.due or self._stuck(climb):
            return self._turn(climb, topics)
        self._join(climb)
        return climb

    def _turn(self, climb: Climb, topics: list[Topic]) -> Climb:
        """Lend the first turn to whoever is nearest. The second then makes up for it."""
        now, priority = self._clock.moment(), wording.most_urgent(topics)
        if climb.put_off:
            first = self._step(replace(climb, tried=(), put_off=False), topics)
            return self._step(first, topics) if now >= climb.due else first
        if climb.tried or climb.round:
            return self._step(climb, topics)
        ladder = self._directory.ladder(climb.patient_id, priority)
        if nearest := self._nearest(climb, ladder):
            usual = next(contact for contact in ladder if self._within_reach(contact))
            if nearest not in self._within_reach(usual):
                due = now + timedelta(seconds=self._directory.pace(priority).next_s)
                told = self._tell(climb, nearest, topics)
                return replace(_after(climb, told), tried=(usual.id,), put_off=True, due=due)
        return self._step(climb, topics)

    def _nearest(self, climb: Climb, ladder: list[Contact]) -> Contact | None:
        """Only those whom the climb would come to anyway are on duty for it."""
        people = {each.id: each for contact in ladder for each in self._within_reach(contact)}
        patient = self._directory.patient(climb.patient_id)
        try:
            return people.get(self.nearest(patient, list(people)) or "") if patient else None
        except Exception:
            logger.exception("The nearest person could not be found, so the circle goes first.")
            return None

    def _within_reach(self, contact: Contact) -> list[Contact]:
        return [
            person
            for person in self._directory.people(contact)
            if any(self._works(person.id, each.id) for each in self._directory.channels_of(person))
        ]

    def _step(self, climb: Climb, topics: list[Topic]) -> Climb:
        """Tell the next contact who can be reached, and queue for those on the way who cannot."""
        now, priority = self._clock.moment(), wording.most_urgent(topics)
        ladder = self._directory.ladder(climb.patient_id, priority)
        ahead = [contact for contact in ladder if contact.id not in climb.tried]
        told: list[Delivery] = []
        tried, passed, round_ = list(climb.tried), [], climb.round
        for contact in ahead:
            tried.append(contact.id)
            made = self._tell(climb, contact, topics)
            told += made
            passed += [contact] * (not made)
            if any(map(self._hopeful, made)):
                break
        if not told:
            if now < climb.due or not climb.tried:
                return climb
            return self._step(replace(climb, tried=(), round=round_ + 1, awaiting=()), topics)
        for contact in passed:
            why = "nobody is on duty" if not self._directory.people(contact) else "no way to reach"
            self._outbox.note((t.alarm_id for t in topics), f"passed over {contact.name}", why)
        wait = self._directory.pace(priority).next_s * min(2**round_, MOST_SLOWING)
        return replace(_after(climb, told), tried=tuple(tried), due=now + timedelta(seconds=wait))

    def _tell(self, climb: Climb, contact: Contact, topics: list[Topic]) -> list[Delivery]:
        directory = self._directory
        ways = [(p, c) for p in directory.people(contact) for c in directory.channels_of(p)]
        if all(topic.about_channels for topic in topics):
            if not (self._failing or self._outbox.port_faults):
                return []  # They have just recovered, and the alarm is about to end.
            down = self._outbox.down()
            ways = [(p, c) for p, c in ways if not (c.id in down or (p.id, c.id) in self._failing)]
        return [self._delivery(climb, person, channel, topics) for person, channel in ways]

    def _stood_down(self, climb: Climb) -> Climb:
        """Once nothing wants an answer, tell those who were asked for one."""
        if not climb.woken or any(topic.state == "active" for topic in climb.topics):
            return climb
        directory, topics = self._directory, list(climb.topics)
        patient = directory.patient(climb.patient_id)
        # After a merge the alarm sounds on under the other record, so there is no good news.
        ways = set() if patient and patient.id != climb.patient_id else set(climb.woken)
        # A message that has yet to leave will say so anyway.
        for each in self._queued(climb):
            if each.id not in self.leaving:
                ways.discard((each.contact_id, each.channel_id))
        for contact_id, channel_id in sorted(ways):
            person, channel = directory.contacts.get(contact_id), directory.channels.get(channel_id)
            if person and channel and channel_id in person.addresses:
                self._queue(climb, person, channel, topics, update=True, priority="low")
        return replace(climb, woken=frozenset())

    def _delivery(
        self, climb: Climb, person: Contact, channel: Channel, topics: list[Topic]
    ) -> Delivery:
        """Use one that is still waiting if it can be, so that rounds do not pile up."""
        news = any(topic.owed for topic in topics)
        for each in self._queued(climb):
            same_way = (each.contact_id, each.channel_id) == (person.id, channel.id)
            if same_way and not (news and each.id in self.leaving):
                return self._widened(each, topics)
        return self._queue(climb, person, channel, topics)

    def _queue(
        self, climb: Climb, person: Contact, channel: Channel, topics: list[Topic], **more: object
    ) -> Delivery:
        lead = max(topics, key=lambda topic: URGENCY[topic.priority])
        title = lead.what.partition(" (")[0]
        about = {"patient_id": climb.patient_id, "climb_id": climb.id, "title": title}
        delivery = self._outbox.add(person, channel, **about, **_on(topics) | more)
        self._waiting[climb.id].append(delivery)
        return delivery

    def _join(self, climb: Climb) -> None:
        """Put an alarm that has joined its group into the messages that have not left yet."""
        owed = [topic for topic in climb.topics if topic.owed and topic.calling]
        for delivery in self._queued(climb) if owed else ():
            if delivery.id not in self.leaving:
                self._widened(delivery, owed)

    def _queued(self, climb: Climb) -> list[Delivery]:
        return [self._outbox.waiting[each.id] for each in self._waiting[climb.id]]

    def _widened(self, delivery: Delivery, topics: list[Topic]) -> Delivery:
        wider = replace(delivery, **_on(topics, delivery))
        return delivery if wider == delivery else self._outbox.waiting.put(wider, "widened")

    def _hopeful(self, delivery: Delivery) -> bool:
        return self._works(delivery.contact_id, delivery.channel_id)

    def _works(self, contact_id: str, channel_id: str) -> bool:
        failing = (contact_id, channel_id) in self._failing
        return not failing and channel_id not in self._outbox.port_faults

    def _stuck(self, climb: Climb) -> bool:
        waiting = {each.id for each in self._waiting[climb.id] if not self._hopeful(each)}
        return bool(climb.awaiting) and waiting.issuperset(climb.awaiting)

    def _tidied(self, climb: Climb) -> Climb:
        """Drop the closed alarms that no message still needs."""
        needed = {alarm_id for each in self._queued(climb) for alarm_id in each.alarm_ids}
        topics = tuple(t for t in climb.topics if t.state != "closed" or t.alarm_id in needed)
        return replace(climb, topics=topics, over=not topics)

    def _let_go(self, climb: Climb, alarm_id: str) -> None:
        moved = {"outcome": "moved to another record", "outcome_time": self._clock.moment()}
        topics = tuple(
            replace(topic, state="closed", owed=False, **moved)
            if topic.alarm_id == alarm_id
            else topic
            for topic in climb.topics
        )
        del self._by_alarm[alarm_id]
        self.table.change(climb, "moved", topics=topics)


def _on(topics: list[Topic], delivery: Delivery | None = None) -> dict[str, object]:
    """Return what makes a delivery be about these topics, as well as any that it was."""
    ids = [*(delivery.alarm_ids if delivery else ()), *(topic.alarm_id for topic in topics)]
    priority = wording.most_urgent([*topics, *([delivery] if delivery else [])])
    return {"alarm_ids": tuple(dict.fromkeys(ids)), "priority": priority, "update": False}


def _after(climb: Climb, told: list[Delivery]) -> Climb:
    named = {alarm_id for delivery in told for alarm_id in delivery.alarm_ids}
    topics = tuple(replace(t, owed=False) if t.alarm_id in named else t for t in climb.topics)
    return replace(climb, topics=topics, awaiting=tuple(delivery.id for delivery in told))
