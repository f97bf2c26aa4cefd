"""What a district takes in from beyond its own store. Only a hub has any."""

from dataclasses import dataclass, field
from datetime import date

from fogward.domain.district import CaseList, MosquitoSite, SiteReading, Survey
from fogward.domain.fevers import Fever

SiteDays = dict[tuple[str, date, str], float]


@dataclass(frozen=True, slots=True)
class Brought:
    fevers: list[Fever] = field(default_factory=list)
    """Each illness once, and none that is void."""
    lists: list[CaseList] = field(default_factory=list)
    sites: list[MosquitoSite] = field(default_factory=list)
    surveys: list[Survey] = field(default_factory=list)


class Elsewhere:
    """A gateway's, which is empty. All but `notes` are called on threads."""

    whose = "this clinic’s"

    def version(self) -> object:
        """Return something that changes whenever `brought` would."""
        return None

    def brought(self) -> Brought:
        return Brought()

    def changed_days(self, first: date, offset_s: float) -> SiteDays:
        """Return the mosquito sites' daily means that are new since the last call."""
        return {}

    def readings(self, site_id: str, before: tuple[float, str], limit: int) -> list[SiteReading]:
        """Return a mosquito site's readings, newest first."""
        return []

    def notes(self) -> list[str]:
        """Say what is known to be missing."""
        return []
