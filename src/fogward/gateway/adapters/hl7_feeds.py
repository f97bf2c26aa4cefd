"""Gives each bed of an HL7 sender a device, and keeps that device with the right patient."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from fogward.domain.errors import ConflictError, TooLargeError
from fogward.domain.hl7 import Claim, Hl7Bed, Hl7Feed, Outlet, Place, Sender
from fogward.domain.records import Device, Evidence, Patient
from fogward.domain.time import HOUR
from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.hl7_matching import Directory, Match
from fogward.gateway.registry import NEW_DEVICE_GRACE

BY = "HL7"
MOST_FEEDS = 2000
IDLE_S = HOUR
"""A feed with no patient and nothing waiting is retired once it has been silent this long."""
_TAKEN_OFF = "a person took it off"
IN_DOUBT = " (patient in doubt)"


@dataclass(slots=True)
class Zeros:
    """A run of heart rates of 0."""

    since: float
    """On the steady clock."""
    leads_off: bool = False
    told: tuple[str | None, bool] | None = None
    """The patient that it has sounded for, and whether it was late."""


@dataclass(slots=True, eq=False)
class Feed:
    """An `Hl7Feed`, with what is known of it since the start."""

    record: Hl7Feed
    active: float
    """When it last sent a number, on the steady clock."""
    heard: float | None = None
    patient: Patient | None = None
    """The version of its patient that it was last held against."""
    passed: set[object] = field(default_factory=set)
    """The last message's occasional results, which the next may repeat."""
    cuff: dict[str, float] = field(default_factory=dict)
    """The last cuff result that came with no time of its own."""
    held: int = 0
    """Counts the objects that reached no chart."""
    critical: Evidence | None = None
    """A held reading beyond an adult's critical limit."""
    zeros: Zeros | None = None


class Feeds:
    def __init__(self, parts: Parts) -> None:
        self._registry, self._alarms, self._clock = parts.registry, parts.alarms, parts.clock
        self.table, self._bed_table = parts.store.table(Hl7Feed), parts.store.table(Hl7Bed)
        self.beds = {bed.outlet: bed for bed in self._bed_table}
        self._outlets: dict[Outlet, dict[Claim, Feed]] = {}
        self._routes: dict[tuple[Outlet, Claim], Feed] = {}
        self._directory = self._reviewed = Directory([])
        for record in self.table:
            self._add(record)

    def all(self) -> list[Feed]:
        return [feed for claims in self._outlets.values() for feed in claims.values()]

    def by_id(self, feed_id: str) -> Feed:
        record = self.table[feed_id]
        return self._outlets[record.outlet][record.claim]

    def device(self, feed: Feed) -> Device:
        return self._registry.devices[feed.record.device_id]

    def directory(self) -> Directory:
        patients = list(self._registry.patients)
        if patients != self._directory.patients:
            self._directory = Directory(patients)
        return self._directory

    def change(self, feed: Feed, action: str, by: str | None = None, **to: Any) -> None:
        if any(getattr(feed.record, name) != value for name, value in to.items()):
            feed.record = self.table.change(feed.record, action, by, **to)

    def route(self, sender: Sender, outlet: Outlet, claim: Claim, measured: bool) -> Feed | None:
        """Return the feed that a report belongs to. Only one that has `measured` begins any."""
        feed = self._routes.get((outlet, claim))
        if feed and self._is_unchanged(feed):
            return feed
        directory, claims = self.directory(), self._outlets.get(outlet, {})
        for each in list(claims.values()):
            if not self._is_unchanged(each):
                self._follow(each, directory)
        feed = claims.get(claim)
        if feed is None or feed.patient is None:
            match = self._match(outlet, claim, feed, directory)
            # Typing the patient's name into the monitor does not make it another monitor.
            same = (each for each in claims.values() if each.patient is match.patient)
            if match.patient and (sibling := next(same, None)):
                feed = sibling
            elif measured:
                alone = not claims or sender.interval_s is None
                feed = feed or self._begin(sender, outlet, claim)
                self._apply(feed, match, whole_stay=match.numbered and alone)
        if feed and feed.patient and len(self._routes) < 2 * MOST_FEEDS:
            self._routes[outlet, claim] = feed
        return feed

    def review(self) -> None:
        """Follow moves, discharges and people's choices, whether or not messages come."""
        directory = self.directory()
        before, self._reviewed = self._reviewed, directory
        for feed in self.all():
            if directory is not before or not self._is_unchanged(feed):
                self._follow(feed, directory)
            record, idle = feed.record, self._clock.steady() - feed.active > IDLE_S
            if idle and not (record.patient_id or record.waiting_since or record.ended):
                self._registry.retire(record.device_id, BY)
                self._end(feed)

    def settle(self, feed: Feed, patient_id: str, remember_bed: bool, by: str) -> None:
        """Take a person's word for whose a feed is."""
        patient, outlet = self._registry.admitted(patient_id), feed.record.outlet
        if remember_bed and not patient.bed:
            raise ConflictError("this patient has no bed to remember")
        if self.ignores(outlet):
            raise ConflictError("this bed is ignored; an admin must undo that first")
        if self.device(feed).shared:
            raise ConflictError("this device is shared, so its readings are placed on Rounds")
        self._registry.assign(feed.record.device_id, patient.id, by, self._since(feed, None))
        self._confirm(feed, patient, by)
        if remember_bed:
            self.set_bed(outlet, by, bed=(patient.ward, patient.bed))

    def ignores(self, outlet: Outlet) -> bool:
        return outlet in self.beds and self.beds[outlet].ignored

    def ignore(self, outlet: Outlet, by: str) -> None:
        if any(self.device(feed).patient_id for feed in self._outlets[outlet].values()):
            raise ConflictError("this bed's monitor is on a patient; take it off them first")
        self.set_bed(outlet, by, ignored=True)

    def set_bed(self, outlet: Outlet, by: str, **to: Any) -> None:
        bed = self.beds.get(outlet) or Hl7Bed(outlet=outlet)
        self.beds[outlet] = self._bed_table.change(bed, "edited", by, **to)
        for feed in list(self._outlets.get(outlet, {}).values()):
            self._follow(feed, self.directory())

    def _is_unchanged(self, feed: Feed) -> bool:
        patient, device = feed.patient, self.device(feed)
        if patient is None:
            return False
        return device.patient_id == patient.id and self._registry.patients[patient.id] is patient

    def _follow(self, feed: Feed, directory: Directory) -> None:
        """Take a feed off a patient who is no longer certain. Only a message puts it on one."""
        record, device = feed.record, self.device(feed)
        if device.retired:
            self._end(feed)
            return
        if record.patient_id is None and device.patient_id is None:
            return
        self._routes.clear()
        patient = self._registry.patients[device.patient_id or record.patient_id or ""]
        if device.patient_id is None and patient.discharged:
            self._release(feed, "its patient was discharged", patient.discharged)
        elif device.patient_id is None:
            self._release(feed, _TAKEN_OFF)
            self.change(feed, "taken off", taken_from=patient.id)
        elif device.patient_id != record.patient_id:
            self._confirm(feed, patient, None)
        else:
            match = self._match(record.outlet, record.claim, feed, directory)
            if match.patient is patient or self._stands_confirmed(record, patient):
                feed.patient = patient
            else:
                self._release(feed, match.hold or "its bed has a new patient")

    def _stands_confirmed(self, record: Hl7Feed, patient: Patient) -> bool:
        """A monitor that names a bed stays there when the patient moves."""
        if record.confirmed_in is None:
            return False
        fixed = self._place(record.outlet).is_bed
        return not fixed or record.confirmed_in == (patient.ward, patient.bed)

    def _place(self, outlet: Outlet) -> Place:
        said = self.beds.get(outlet)
        return Place(said.bed[0] or "", "", said.bed[1]) if said and said.bed else outlet.place

    def _match(
        self, outlet: Outlet, claim: Claim, feed: Feed | None, directory: Directory
    ) -> Match:
        match = directory.match(self._place(outlet), claim)
        if match.patient is None or (feed and feed.record.patient_id == match.patient.id):
            return match
        if feed and self.device(feed).shared:
            return Match(None, "it is shared between beds")
        if feed and feed.record.taken_from == match.patient.id:
            return Match(None, _TAKEN_OFF)
        # Two monitors that were never told their beds both call themselves bed 1.
        if not match.numbered and any(
            other.patient_id == match.patient.id
            and other.outlet.place == outlet.place
            and other.outlet != outlet
            for other in self.table
        ):
            return Match(None, "another monitor already sends as that bed")
        return match

    def _apply(self, feed: Feed, match: Match, whole_stay: bool) -> None:
        if (patient := match.patient) is None:
            self.change(feed, "held", hold=match.hold)
            self._name(feed)
            return
        since = self._since(feed, patient if whole_stay else None)
        self._registry.assign(feed.record.device_id, patient.id, BY, since)
        self._gain(feed, patient, "matched", None, confirmed_in=None)

    def _since(self, feed: Feed, for_the_stay_of: Patient | None) -> datetime:
        start = for_the_stay_of.admitted if for_the_stay_of else self._clock.moment()
        if self.device(feed).patient_id:
            return start
        return max(start - NEW_DEVICE_GRACE, feed.record.freed or start - NEW_DEVICE_GRACE)

    def _confirm(self, feed: Feed, patient: Patient, by: str | None) -> None:
        self._gain(feed, patient, "settled", by, confirmed_in=(patient.ward, patient.bed))
        outlet = feed.record.outlet
        for other in self._outlets[outlet].values():
            if other is not feed and self.device(other).patient_id == patient.id:
                self._release(other, "the monitor now names its patient differently")

    def _gain(self, feed: Feed, patient: Patient, action: str, by: str | None, **to: Any) -> None:
        # Later than the alarms that the change of hands closed, so that what waits is news.
        now = self._clock.moment() + timedelta(milliseconds=1)
        self.change(
            feed, action, by, patient_id=patient.id, hold=None, taken_from=None, matched=now, **to
        )
        feed.patient = patient
        self._routes.clear()
        self._name(feed)

    def _release(self, feed: Feed, why: str, when: datetime | None = None) -> None:
        self._registry.assign(feed.record.device_id, None, BY)
        when = when or self._clock.moment()
        self.change(feed, "released", patient_id=None, confirmed_in=None, freed=when, hold=why)
        feed.patient = None
        self._routes.clear()

    def _name(self, feed: Feed) -> None:
        """Rounds shows only the name, and whoever places the readings there must see the doubt."""
        device, hold = self.device(feed), feed.record.hold
        name = device.name.removesuffix(IN_DOUBT) + (IN_DOUBT if hold else "")
        if name != device.name:
            self._registry.edit_device(device.id, BY, name=name)

    def _begin(self, sender: Sender, outlet: Outlet, claim: Claim) -> Feed:
        if len(self.table) >= MOST_FEEDS:
            raise TooLargeError(f"HL7 already has {MOST_FEEDS:,} beds, which is the limit")
        name = f"{sender.name[:60]}, {str(outlet.place)[:50] or outlet.address}"
        device = self._registry.add_device(name, sender.interval_s, None, None, BY)
        record = Hl7Feed(outlet=outlet, claim=claim, device_id=device.id)
        return self._add(self.table.put(record, "begun", BY))

    def _add(self, record: Hl7Feed) -> Feed:
        feed = Feed(record, self._clock.steady(), cuff=record.cuff)
        self._outlets.setdefault(record.outlet, {})[record.claim] = feed
        return feed

    def _end(self, feed: Feed) -> None:
        record, feed.patient = feed.record, None
        self._alarms.withdraw(record.device_id, "retired", None)
        self.change(feed, "ended", ended=True)
        del self._outlets[record.outlet][record.claim]
        if not self._outlets[record.outlet]:
            del self._outlets[record.outlet]
        self._routes.clear()
