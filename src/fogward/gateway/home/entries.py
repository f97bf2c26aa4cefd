"""What phones send: readings, symptoms and calls for help. Each counts once, at its own time."""

import asyncio
import hashlib
from collections import OrderedDict, defaultdict, deque
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct

from fogward.care.alarms import AlarmBook
from fogward.domain.conditions import Condition
from fogward.domain.errors import ForbiddenError, InvalidError, StoreError, ThrottledError
from fogward.domain.home import CALLS, FALLS, HELP, HOME_MEASURES, SYMPTOMS, Entry, Phone
from fogward.domain.records import Alarm, Evidence
from fogward.domain.time import DAY, HOUR, LATE_AFTER, Clock, moment, span
from fogward.gateway.intake import Intake
from fogward.store.store import Store

MOST_PER_HOUR = 120
OLDEST_S = 90 * DAY
"""A phone that says it kept an entry for longer than this has lost its clock."""
_REMEMBERED = 5000


class NewEntry(Struct, forbid_unknown_fields=True, kw_only=True):
    id: Annotated[str, Meta(min_length=16, max_length=64)]
    """Chosen at random by the phone. Sending it again changes nothing."""
    time: float
    """When it was made, in Unix seconds."""
    help: bool = False
    symptoms: Annotated[tuple[str, ...], Meta(max_length=50)] = ()
    text: Annotated[str, Meta(max_length=1000)] = ""
    readings: dict[str, Any] = {}
    """A vitals object, as devices send. It goes in an entry of its own."""


class Entries:
    def __init__(self, store: Store, intake: Intake, alarms: AlarmBook, clock: Clock) -> None:
        self._store, self._intake, self._alarms, self._clock = store, intake, alarms, clock
        self._recent: OrderedDict[str, Entry] = OrderedDict()
        """Covers the time until a commit, and any for which the store fails."""
        self._taken: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MOST_PER_HOUR))

    async def stored(self, new: NewEntry) -> Entry | None:
        """Return an entry's first copy from the store. Better a call twice than not at all."""
        with suppress(StoreError):
            return await asyncio.to_thread(self._store.queries.record, Entry, _record_id(new))
        return None

    def take(self, phone: Phone, new: NewEntry, stored: Entry | None) -> None:
        _check(new)
        known = self._recent.get(_record_id(new), stored)
        if known is None and not self._has_room(phone, new):
            return
        entry = known or self._entry(phone, new)
        if new.readings:
            if entry.clock_wrong:
                raise InvalidError("the phone's clock was wrong, so please measure again")
            # A repeat goes in too: the intake knows it, unless its commit failed.
            item = new.readings | {"time": entry.time.timestamp()}
            self._intake.entries.typed(entry.source, phone.patient_id, item)
        if known is None:
            self._store.log.put(entry, "entered", entry.by)
            self._taken[phone.id].append(self._clock.steady())
            self._recent[entry.id] = entry
            if len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
            self._sound(phone, entry)

    def all_right(self, phone: Phone) -> None:
        """Cancel the patient's fall alarms. One that holds can only be acknowledged."""
        alarms, by = self._alarms.of(phone.patient_id), f"{phone.signature} (“I am all right”)"
        for alarm in [alarms[kind] for kind in FALLS if kind in alarms]:
            if alarm.holds:
                self._alarms.acknowledge(alarm, by)
            else:
                self._alarms.close(alarm, by, "cancelled")

    def acknowledge(self, phone: Phone, alarm: Alarm) -> None:
        if not caretaker_may_answer(alarm):
            raise ForbiddenError("a caretaker asked for this help, so the clinic must answer it")
        self._alarms.acknowledge(alarm, phone.signature)

    def _has_room(self, phone: Phone, new: NewEntry) -> bool:
        """Past the limit, a call is still taken unless its alarm is sounding already."""
        taken = self._taken[phone.id]
        if len(taken) < MOST_PER_HOUR or self._clock.steady() - taken[0] > HOUR:
            return True
        if not (kinds := calls_in(new)):
            raise ThrottledError(f"a phone may send {MOST_PER_HOUR} entries an hour")
        alarms = self._alarms.of(phone.patient_id)
        return not all(kind in alarms and alarms[kind].sounding for kind in kinds)

    def _entry(self, phone: Phone, new: NewEntry) -> Entry:
        now = self._clock.now()
        possible = now - OLDEST_S <= new.time <= now + LATE_AFTER
        return Entry(
            id=_record_id(new),
            patient_id=phone.patient_id,
            source=f"self/{phone.role}/{phone.id}",
            by=phone.signature,
            time=moment(min(new.time, now) if possible else now),
            arrived=moment(now),
            clock_wrong=not possible,
            help=new.help,
            symptoms=tuple(dict.fromkeys(new.symptoms)),
            text=new.text.strip(),
        )

    def _sound(self, phone: Phone, entry: Entry) -> None:
        waited = (entry.arrived - entry.time).total_seconds()
        late = waited > LATE_AFTER
        when = f" That was {span(waited)} before it got through." if late else ""
        if entry.clock_wrong:
            when = " The phone's clock is wrong, so it is not known when."
        who = entry.by[0].upper() + entry.by[1:]
        for kind in calls_in(entry):
            what = "pressed the help button"
            if kind != HELP:
                what = f"reported: {SYMPTOMS[kind].words.lower()}"
            found = Condition(
                "high",
                f"{who} {what}.{when}",
                Evidence(time=entry.time if late else entry.arrived, value=phone.role),
                latching=True,
                learned=self._clock.now(),
                happened=entry.time.timestamp() if late else None,
            )
            self._alarms.call(entry.patient_id, kind, found)


def caretaker_may_answer(alarm: Alarm) -> bool:
    """Acknowledging silences the clinic, which a caretaker who has just called it cannot mean."""
    return not (alarm.kind in CALLS and alarm.evidence and alarm.evidence.value == "caretaker")


def calls_in(entry: Entry | NewEntry) -> list[str]:
    return [HELP] * entry.help + [name for name in entry.symptoms if name in CALLS]


def _record_id(new: NewEntry) -> str:
    """Hashed, so that no phone can choose the id of another record."""
    return hashlib.sha256(new.id.encode()).hexdigest()[:32]


def _check(new: NewEntry) -> None:
    for what, given, known in (
        ("symptom", new.symptoms, SYMPTOMS),
        ("measure", new.readings, HOME_MEASURES),
    ):
        if unknown := [name for name in given if name not in known]:
            raise InvalidError(f"unknown {what} {unknown[0]!r:.60}; use {', '.join(known)}")
    # Apart, so that a mistyped number can never cost a call for help.
    if bool(new.readings) == bool(new.help or new.symptoms or new.text.strip()):
        raise InvalidError("an entry holds either readings, or else help, symptoms or text")
