"""Every site's fevers, line lists and mosquito sites, for the hub's own map.

They are read from the catalogue, which holds each record's newest version once. So a correction
is followed, a repeat adds nothing, and a restart loses nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, timedelta

from msgspec.structs import replace

from fogward.domain.district import CaseList, MosquitoSite, SiteReading, Survey
from fogward.domain.fevers import Fever
from fogward.domain.records import Patient, R
from fogward.domain.time import HOUR, Clock, moment, span
from fogward.gateway.district.elsewhere import Brought, Elsewhere, SiteDays
from fogward.hub.catalogue import Catalogue
from fogward.hub.members import Members
from fogward.hub.site import HubSite
from fogward.store.district import daily_means

ONE_ILLNESS = timedelta(14)
"""One person's fevers at two sites are the same if they began this near each other."""
_MISSED_AFTER_S = HOUR
_MOST_NAMED = 5

# Event ids only grow, so the sum changes with any record. A patient's name decides who is who.
_VERSION = """SELECT count(*), sum(event & 0xffffffff) FROM (
    SELECT event FROM entries WHERE kind IN ('Fever', 'CaseList', 'MosquitoSite', 'Survey')
    UNION ALL SELECT whose.event FROM entries AS fever
    CROSS JOIN entries AS whose ON whose.id = fever.patient WHERE fever.kind = 'Fever')"""
_NEW_READINGS = """SELECT min(time) FILTER (WHERE kind = 'SiteReading'), max(rowid)
    FROM entries NOT INDEXED WHERE rowid > ?"""
_READINGS = "SELECT patient, time, body FROM entries WHERE kind = 'SiteReading' AND current = 0"


class Clinics(Elsewhere):
    whose = "the clinics’ own"

    def __init__(
        self, catalogue: Catalogue, members: Members, site: Callable[[str], HubSite], clock: Clock
    ) -> None:
        self._catalogue, self._members, self._site, self._clock = catalogue, members, site, clock
        self._version: tuple[int, object] = (-1, None)
        self._summed_to, self._forgettings = 0, catalogue.forgettings

    def version(self) -> object:
        if (now := self._catalogue.version) != self._version[0]:
            self._version = now, (self._catalogue.forgettings, self._catalogue.rows(_VERSION))
        return self._version[1]

    def brought(self) -> Brought:
        fevers = [pair for pair in self._catalogue.by_id(Fever, None) if not pair[1].void]
        patients = self._catalogue.of_ids(Patient, [fever.patient_id for _, fever in fevers])
        return Brought(
            fevers=each_once(fevers, {each.id: each for _, each in patients}),
            lists=[each for _, each in self._current(CaseList)],
            sites=[
                replace(each, name=f"{each.name} ({self._members.all[site_id].name})")
                for site_id, each in self._current(MosquitoSite)
            ],
            surveys=[each for _, each in self._current(Survey)],
        )

    def changed_days(self, first: date, offset_s: float) -> SiteDays:
        if self._forgettings != self._catalogue.forgettings:  # Row numbers may be used again.
            self._summed_to, self._forgettings = 0, self._catalogue.forgettings
        ((oldest, last),) = self._catalogue.rows(_NEW_READINGS, (self._summed_to,))
        days: SiteDays = {}
        if oldest is not None:
            first = max(first, moment(oldest / 1000).date() - timedelta(1))
            days = daily_means(self._catalogue.rows, _READINGS, first, offset_s)
        self._summed_to = last or self._summed_to
        return days

    def readings(self, site_id: str, before: tuple[float, str], limit: int) -> list[SiteReading]:
        found = self._catalogue.filed(
            SiteReading, None, site_id, current=False, before=before, limit=limit
        )
        return [each for _, each in found]

    def notes(self) -> list[str]:
        now = self._clock.now()
        missing = sorted(
            (heard, member.name)
            for member in self._members.all
            if member.digest
            and (heard := self._site(member.id).confirmed)
            and now - heard > _MISSED_AFTER_S
        )
        said = [f"{name} (for {span(now - heard)})" for heard, name in missing[:_MOST_NAMED]]
        if len(missing) > _MOST_NAMED:
            said.append(f"and {len(missing) - _MOST_NAMED} more")
        return [f"Cases may be missing: nothing has come from {', '.join(said)}."] if said else []

    def _current(self, kind: type[R]) -> list[tuple[str, R]]:
        return self._catalogue.by_id(kind, None, where="current")


def each_once(fevers: Iterable[tuple[str, Fever]], patients: dict[str, Patient]) -> list[Fever]:
    """Count a patient who was sent on to another site once, known by name and date of birth.

    A clinician's outcome stands before the checks, and the later record before the earlier.
    """

    def authority(pair: tuple[str, Fever]) -> tuple[object, ...]:
        return bool(pair[1].outcome), pair[1].case, pair[1].registered

    people: defaultdict[object, list[tuple[str, Fever]]] = defaultdict(list)
    for site_id, fever in sorted(fevers, key=authority, reverse=True):
        patient = patients.get(fever.patient_id)
        who: object = fever.id
        if patient and patient.birth_date and not patient.unidentified:
            who = (*sorted(patient.name.casefold().split()), patient.birth_date)
        known = people[who]
        for place, (other_site, other) in enumerate(known):
            if other_site != site_id and abs(other.onset - fever.onset) <= ONE_ILLNESS:
                placed = replace(
                    other, home=other.home or fever.home, work=other.work or fever.work
                )
                known[place] = other_site, placed
                break
        else:
            known.append((site_id, fever))
    return [fever for known in people.values() for _, fever in known]
