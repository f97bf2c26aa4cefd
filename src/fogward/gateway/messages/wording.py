"""What an alarm's message says: enough to act on, and as little as identifies the patient."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from fogward.domain.measures import ALL_MEASURES
from fogward.domain.messages import Delivery, Topic
from fogward.domain.records import URGENCY, Alarm, Patient, Priority
from fogward.gateway.reports.words import alarm_title, place

SMS_ROOM, ROOM = 450, 3000
"""How many characters a summary may spend on naming alarms."""


class Item(NamedTuple):
    """One patient's group of alarms."""

    patient: Patient | None
    topics: list[Topic]
    queued: datetime
    update: bool = False
    """The reader was called to it, and is no longer needed."""

    @property
    def label(self) -> str:
        return "update" if self.update else most_urgent(self.topics)


class Words(NamedTuple):
    title: str
    text: str
    named: list[Item]
    """Any others are only counted."""


def what(alarm: Alarm) -> str:
    """A patient's `reason` is left out, as it may hold what a person typed."""
    title, evidence = alarm_title(alarm.kind), alarm.evidence
    if alarm.patient_id is None and alarm.device_id is None:
        return f"{title} ({alarm.reason.rstrip('.'):.200})"
    if evidence and evidence.measure in ALL_MEASURES and isinstance(evidence.value, int | float):
        return f"{title} {evidence.value:g} {evidence.unit or ''}".rstrip()
    return title


def most_urgent(things: Sequence[Topic | Delivery]) -> Priority:
    return max((thing.priority for thing in things), key=URGENCY.__getitem__)


def compose(items: list[Item], now: datetime, room: int) -> Words:
    """`now` is in the site's zone."""
    items = sorted(items, key=_rank)
    lines: list[str] = []
    for item in items:
        said = line(item, now)
        if lines and sum(map(len, lines)) + len(said) > room:
            break
        lines.append(said)
    if len(items) == 1:
        title = f"{items[0].label.capitalize()} priority alarm"
        return Words("Update on an alarm" if items[0].update else title, lines[0], items)
    kinds = Counter("update" if item.update else "alarm" for item in items)
    title = ", ".join(f"{number} {kind}{'s' * (number > 1)}" for kind, number in kinds.items())
    named, rest = items[: len(lines)], items[len(lines) :]
    if rest:
        counts = Counter(item.label for item in rest)
        tally = ", ".join(f"{number} {priority}" for priority, number in counts.items())
        lines.append(f"And {len(rest)} more ({tally}): see the ward's screen.")
    return Words(title, "\n".join([f"{title}:", *lines]), named)


def line(item: Item, now: datetime) -> str:
    topics = sorted(item.topics, key=lambda topic: (not topic.calling, -URGENCY[topic.priority]))
    said = "; ".join(_topic(topic, now) for topic in topics)
    return f"{'UPDATE' if item.update else topics[0].priority.upper()} {_who(item)}: {said}."


def how_to_answer(code: str | None, link: str | None) -> str:
    if code and link:
        return f"To acknowledge reply {code} or open {link}"
    if code or link:
        return f"To acknowledge reply {code}" if code else f"To acknowledge open {link}"
    return "Acknowledge on the ward's screen."


def _rank(item: Item) -> tuple[bool, bool, int, datetime]:
    calling = [topic for topic in item.topics if topic.calling]
    return not calling, item.update, -URGENCY[most_urgent(calling or item.topics)], item.queued


def _topic(topic: Topic, now: datetime) -> str:
    said = f"{topic.what} at {_when(topic.time, now)}"
    if topic.outcome_time:
        return f"{said}, {topic.outcome} at {_when(topic.outcome_time, now)}"
    return f"{said}, {topic.outcome or 'ongoing'}"


def _who(item: Item) -> str:
    patient = item.patient
    if patient is None:
        return " ".join((item.topics[0].place[0] or "fogward").split())
    ward, bed = item.topics[0].place if patient.discharged else (patient.ward, patient.bed)
    return who(patient, ward, bed)


def who(patient: Patient, ward: str | None, bed: str | None) -> str:
    """Initials and a bed. At home, the end of the record number tells like initials apart."""
    initials = "".join(
        f"{word[0].upper()}." for word in re.findall(r"[^\W\d_]\S*", patient.name)[:3]
    )
    number = not bed and patient.record_number and f"no. {patient.record_number[-4:]}"
    where = (ward or bed) and place(ward, bed)
    return " ".join(", ".join(each for each in (initials, where, number) if each).split())


def _when(time: datetime, now: datetime) -> str:
    local = time.astimezone(now.tzinfo)
    return f"{local:%H:%M}" + f" on {local.day} {local:%b}" * (local.date() != now.date())
