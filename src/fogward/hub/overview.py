"""Every site's open alarms and the hub's own, gathered once for all who look."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import TypeVar

from msgspec.structs import asdict

from fogward.domain.reach import Reach
from fogward.domain.records import URGENCY, Alarm, Device, Patient, Priority
from fogward.domain.sync import Order
from fogward.gateway.sight import Sight
from fogward.hub.hub import Hub
from fogward.store.rows import as_json

About = TypeVar("About", bound=Alarm | Device | Order)

MOST_SHOWN = 200
_GATHER_EVERY_S = 0.2
_REST = 9
"""After gathering, it waits this many times as long, so that sync keeps the processor."""

_ADMITTED = """SELECT site, count(*) FROM entries INDEXED BY entries_by_site
    WHERE site IN (SELECT value FROM json_each(?)) AND kind = 'Patient'
    AND body ->> 'discharged' IS NULL GROUP BY site"""


class PlacedAlarm(Alarm, frozen=True, kw_only=True):
    """`ward` and `bed` are where the patient is now."""

    site_id: str | None = None
    site: str | None = None
    patient: str | None = None
    own: bool = False
    """The hub's own alarm. If it has a site, it is about that site."""
    stale: bool = False
    """Its site is out of touch, so this is only how it last stood."""


def within(hub: Hub, reach: Reach, found: list[tuple[str, About]]) -> list[tuple[str, About]]:
    """Return those of the sites' records that are in reach, with no need of a site's view."""
    if not reach.limited:
        return found
    ids = list({each.patient_id for _, each in found if each.patient_id})
    patients = {each.id: each for each in hub.catalogue.patients(ids)}
    return [(site, each) for site, each in found if _shows(reach.at(site), each, patients)]


def _shows(here: Reach, record: About, patients: Mapping[str, Patient]) -> bool:
    if record.patient_id is None:
        return here.has_ward(None)
    patient = patients.get(record.patient_id)
    return here.sees(patient) if patient else not here.limited


class Overview:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._turn = hub, asyncio.Lock()
        self.version, self._due = -1, float("-inf")
        self._open: dict[str, list[Alarm]] = {}
        self._patients: dict[str, Patient] = {}

    async def refresh(self, *, at_once: bool = False) -> None:
        catalogue, steady = self._hub.catalogue, self._hub.own.clock.steady
        async with self._turn:
            version, began = catalogue.version, steady()
            if version != self.version and (at_once or began >= self._due):
                self._open, self._patients = await asyncio.to_thread(self._gather)
                rest = min(2.0, max(_GATHER_EVERY_S, _REST * (steady() - began)))
                self.version, self._due = version, steady() + rest

    def counts(self, site_id: str, reach: Reach) -> Counter[Priority]:
        return Counter(alarm.priority for alarm in self._at(site_id, reach))

    def unanswered(self, site_id: str, reach: Reach) -> int:
        return sum(alarm.sounding for alarm in self._at(site_id, reach))

    def sounding_beyond(self, site_id: str, sites: Collection[str], reach: Reach) -> int:
        """Count the alarms that sound at the hub, and that one site's pages do not show.

        Of the hub's own alarms, those pages show only that their site is out of touch.
        """
        own = self._own(sites, reach)
        theirs = (each for each in sites if each != site_id and self._hub.site(each).in_touch)
        return sum(self.unanswered(each, reach) for each in theirs) + sum(
            alarm.sounding and (alarm.device_id, alarm.kind) != (site_id, "gateway_quiet")
            for alarm in own
        )

    def alarms(
        self, sites: Collection[str], reach: Reach, whole: str | None = None
    ) -> tuple[list[PlacedAlarm], int]:
        """Return the most urgent, those that sound first, and how many are left out.

        The site named as `whole` has none left out.
        """
        members = self._hub.members.all
        found = [(alarm, alarm.device_id, True, False) for alarm in self._own(sites, reach)]
        for site_id in sites:
            if site_id in self._open and members[site_id].digest:
                stale = not self._hub.site(site_id).in_touch
                found += [(alarm, site_id, False, stale) for alarm in self._at(site_id, reach)]
        found.sort(key=lambda each: (each[3], not each[0].sounding, _rank(each[0])))
        kept = [each for n, each in enumerate(found) if n < MOST_SHOWN or each[1] == (whole or "")]
        shown = sorted(kept, key=lambda each: (each[3], _rank(each[0])))
        return [self._placed(*each) for each in shown], len(found) - len(shown)

    def admitted(self, sites: list[str]) -> dict[str, int]:
        return dict(self._hub.catalogue.rows(_ADMITTED, (as_json(sites),)))

    def _at(self, site_id: str, reach: Reach) -> list[Alarm]:
        alarms = self._open.get(site_id, [])
        if not reach.limited:
            return alarms
        here = reach.at(site_id)
        return [alarm for alarm in alarms if _shows(here, alarm, self._patients)]

    def _own(self, sites: Collection[str], reach: Reach) -> list[Alarm]:
        shown, own = {None, *sites}, self._hub.own
        alarms = Sight(own, reach).alarms(own.alarms.open())
        return [alarm for alarm in alarms if alarm.device_id in shown]

    def _placed(self, alarm: Alarm, site_id: str | None, own: bool, stale: bool) -> PlacedAlarm:
        fields = asdict(alarm)
        if patient := self._patients.get(alarm.patient_id or ""):
            fields |= {"patient": patient.name, "ward": patient.ward, "bed": patient.bed}
        site = self._hub.members.all[site_id].name if site_id else None
        return PlacedAlarm(**fields, site_id=site_id, site=site, own=own, stale=stale)

    def _gather(self) -> tuple[dict[str, list[Alarm]], dict[str, Patient]]:
        catalogue, by_site = self._hub.catalogue, defaultdict(list)
        found = catalogue.filed(Alarm, None, current=True)
        for site_id, alarm in found:
            by_site[site_id].append(alarm)
        ids = {alarm.patient_id for _, alarm in found if alarm.patient_id}
        return dict(by_site), {each.id: each for _, each in catalogue.of_ids(Patient, list(ids))}


def _rank(alarm: Alarm) -> tuple[object, ...]:
    return -URGENCY[alarm.priority], not alarm.sounding, alarm.started
