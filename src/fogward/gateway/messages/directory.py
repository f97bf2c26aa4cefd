"""Channels, contacts and circles: who can be reached, and by what."""

from collections.abc import Callable, Iterable
from datetime import time
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from fogward.care.channels import addresses
from fogward.care.rota import on_duty
from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.messages import Channel, Circle, Contact, Pace, Step, Timing
from fogward.domain.records import URGENCY, Patient, Priority
from fogward.domain.time import Clock
from fogward.store.store import Store
from fogward.store.table import Table

MOST_CHANNELS, MOST_CONTACTS = 20, 10_000

Owner = tuple[str | None, str | None]
"""Whose a circle is: a patient's id, or a ward, or neither for the site."""
SITE: Owner = (None, None)


class Directory:
    """A contact or a channel that has been removed is passed over wherever it is still named."""

    def __init__(
        self, store: Store, patients: Table[Patient], zone: ZoneInfo, clock: Clock
    ) -> None:
        self.patients, self._zone, self._clock = patients, zone, clock
        self.site_name: Callable[[str], str | None] = lambda device_id: None
        """A hub's own alarm about a site has that site's id in place of a device's."""
        self.channels = store.table(Channel)
        self.contacts = store.table(Contact)
        self._circles = store.table(Circle)
        self._timing = store.table(Timing)
        self._by_owner = {_key((each.patient_id, each.ward)): each for each in self._circles}

    @property
    def timing(self) -> Timing:
        return self._timing.only() or Timing()

    def pace(self, priority: Priority) -> Pace:
        pace: Pace = getattr(self.timing, priority)
        return pace

    def set_timing(self, paces: dict[str, Pace], by: str) -> Timing:
        return self._timing.change(self.timing, "set", by, **paces)

    def put_channel(self, channel: Channel, by: str) -> Channel:
        others = [each for each in self.channels if each.id != channel.id]
        if len(others) >= MOST_CHANNELS:
            raise ConflictError(f"a gateway has {MOST_CHANNELS} channels at most")
        for other in others:
            if other.name.casefold() == channel.name.casefold():
                raise ConflictError(f"there is already a channel called {other.name}")
            if channel.port and other.port == channel.port:
                raise ConflictError(f"{other.name} already uses that port")
        before = self.channels.get(channel.id)
        if before and before.takes != channel.takes:
            raise ConflictError("a channel cannot change its kind of address; add another")
        return self.channels.put(channel, "edited" if before else "added", by)

    def put_contact(self, contact: Contact, by: str) -> Contact:
        before = self.contacts.get(contact.id)
        if before is None and len(self.contacts) >= MOST_CONTACTS:
            raise ConflictError(f"a gateway has {MOST_CONTACTS:,} contacts at most")
        if before and (before.rota is None) != (contact.rota is None):
            raise ConflictError("a person cannot become a duty role, nor a role a person")
        if contact.rota is not None and contact.addresses:
            raise InvalidError("a duty role has a rota, and no addresses of its own")
        for shift in contact.rota or ():
            if self.contacts[shift.contact_id].rota is not None:
                raise InvalidError("a rota names people, and not other duty roles")
            if not (shift.on or shift.days) or not set(shift.days) <= set(range(7)):
                raise InvalidError("a shift needs a date, or days from 0 (Monday) to 6")
            if _has_zone(shift.start) or _has_zone(shift.end):
                raise InvalidError("give a shift's times as the site's clocks show them")
        checked = {
            channel_id: addresses.checked(address, self.channels[channel_id].takes)
            for channel_id, address in contact.addresses.items()
        }
        contact = replace(contact, addresses=checked)
        return self.contacts.put(contact, "edited" if before else "added", by)

    def set_circle(self, owner: Owner, steps: Iterable[Step], by: str | None) -> None:
        """With no steps, the circle is removed."""
        steps = tuple(steps)
        if len({self.contacts[step.contact_id].id for step in steps}) < len(steps):
            raise InvalidError("a contact can be in a circle only once")
        circle = self._by_owner.pop(_key(owner), Circle(steps=()))
        circle = self._circles.change(
            circle, "set", by, patient_id=owner[0], ward=owner[1], steps=steps
        )
        if circle.current:
            self._by_owner[_key(owner)] = circle

    def defaults(self) -> list[Owner]:
        """Return the site, and each ward that has a circle."""
        wards = sorted(circle.ward for circle in self._circles if circle.ward)
        return [SITE, *((None, ward) for ward in wards)]

    def steps(self, owner: Owner) -> list[Step]:
        circle = self._by_owner.get(_key(owner))
        return [s for s in circle.steps if self.contacts.get(s.contact_id)] if circle else []

    def only_behind(self, chosen: Callable[[str], bool]) -> set[str]:
        """Return the contacts who stand in the chosen patients' own circles, and in no other."""
        theirs, others = set[str](), set[str]()
        for circle in self._circles:
            side = theirs if circle.patient_id and chosen(circle.patient_id) else others
            side.update(step.contact_id for step in circle.steps)
        on_rotas = {shift.contact_id for each in self.contacts for shift in each.rota or ()}
        return theirs - others - on_rotas

    def owners(self, patient_id: str | None) -> list[Owner]:
        """Return whose circles stand behind a patient, nearest first."""
        patient = self.patient(patient_id)
        if patient is None:
            return [SITE]
        return [(patient.id, None), *[(None, patient.ward)] * bool(patient.ward), SITE]

    def ladder(self, patient_id: str | None, priority: Priority = "high") -> list[Contact]:
        """Return the contacts that an alarm climbs through."""
        ladder = (
            contact for owner in self.owners(patient_id) for contact in self.taking(owner, priority)
        )
        return list({contact.id: contact for contact in ladder}.values())

    def taking(self, owner: Owner, priority: Priority) -> list[Contact]:
        steps = (step for step in self.steps(owner) if URGENCY[step.lowest] <= URGENCY[priority])
        return [self.contacts[step.contact_id] for step in steps]

    def people(self, contact: Contact) -> list[Contact]:
        """Return the person, or whoever holds the role now."""
        if contact.rota is None:
            return [contact]
        rota = [shift for shift in contact.rota if self.contacts.get(shift.contact_id)]
        local = self._clock.moment().astimezone(self._zone)
        return [self.contacts[contact_id] for contact_id in on_duty(rota, local)]

    def channels_of(self, person: Contact) -> list[Channel]:
        return [channel for key in person.addresses if (channel := self.channels.get(key))]

    def patient(self, patient_id: str | None) -> Patient | None:
        """Return a patient, or the one that they have been merged into."""
        patient = self.patients.get(patient_id or "")
        return self.patient(patient.merged_into) if patient and patient.merged_into else patient

    def follow_merges(self) -> None:
        """Put the contacts of each duplicate record after those of the one that was kept."""
        for circle in self._circles:
            kept = self.patient(circle.patient_id)
            if kept and kept.id != circle.patient_id:
                duplicate, own = (circle.patient_id, None), self.steps((kept.id, None))
                known = {step.contact_id for step in own}
                more = [step for step in self.steps(duplicate) if step.contact_id not in known]
                self.set_circle((kept.id, None), own + more, None)
                self.set_circle(duplicate, (), None)


def _key(owner: Owner) -> Owner:
    return owner[0], " ".join(owner[1].casefold().split()) if owner[1] else None


def _has_zone(moment: time) -> bool:
    return moment.tzinfo is not None
