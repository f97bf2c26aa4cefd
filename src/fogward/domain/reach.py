"""Which patients someone may see, and the emergencies in which they saw another."""

from datetime import datetime
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from fogward.domain.records import Patient, Record, Stamp

NO_WARD = ""


def ward_key(ward: str | None) -> str:
    return " ".join((ward or NO_WARD).casefold().split())


class Reach(Struct, frozen=True, kw_only=True):
    """None is no limit. An empty set lets nothing through."""

    wards: frozenset[str] | None = None
    """Each as `ward_key` gives it."""
    sites: frozenset[str] | None = None
    opened: frozenset[str] = frozenset()
    """The patients who are theirs for now, by emergency access."""
    opened_at: frozenset[str] = frozenset()
    """At a hub, those patients' sites."""

    @property
    def limited(self) -> bool:
        return self.wards is not None or self.sites is not None

    def sees(self, patient: Patient) -> bool:
        """The rule itself. At a hub, ask it of the reach `at` the patient's site."""
        return self.has_ward(patient.ward) or patient.id in self.opened

    def covers(self, other: Self) -> bool:
        pairs = (self.wards, other.wards), (self.sites, other.sites)
        return all(own is None or (theirs is not None and own >= theirs) for own, theirs in pairs)

    def has_ward(self, ward: str | None) -> bool:
        return self.wards is None or ward_key(ward) in self.wards

    def has_site(self, site_id: str) -> bool:
        return self.sites is None or site_id in self.sites

    def at(self, site_id: str) -> Self:
        """Return what this comes to within one site of a hub."""
        wards = self.wards if self.has_site(site_id) else frozenset()
        return replace(self, wards=wards, sites=None, opened_at=frozenset())

    def everyday(self) -> Self:
        return replace(self, opened=frozenset(), opened_at=frozenset())


EVERYWHERE = Reach()
NOWHERE = Reach(wards=frozenset())


class Emergency(Record, frozen=True, kw_only=True):
    """One use of emergency access. The audit log flags it, and only this holds the reason."""

    user_id: str
    user: str
    patient_id: str
    site_id: str | None = None
    """At a hub, the patient's site."""
    reason: str
    since: datetime
    until: datetime
    ended: Stamp | None = None
    """Set if someone ended it before its time."""
    reviewed: Stamp | None = None

    def in_force(self, now: datetime) -> bool:
        # A clock that is set far back must not bring back one that is long over.
        near = abs(now - self.since) < self.until - self.since
        return near and not self.ended and not self.reviewed

    @property
    def current(self) -> bool:
        return self.reviewed is None

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.since
