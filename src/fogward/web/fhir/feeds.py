"""The one contract of whatever gives resources: a feed yields them in order, not yet made."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from fogward.domain.records import R
from fogward.gateway.corrections import in_error
from fogward.gateway.gateway import Gateway
from fogward.gateway.reports.sources import Sources
from fogward.store import scans
from fogward.store.rows import millis
from fogward.web.fhir.elements import IN_ERROR, Json

END = 10**15
"""In milliseconds, further from 1970 than any date."""


class Found(NamedTuple):
    time: int
    id: str
    make: Callable[[], Json | None]
    """Gives None if there turns out to be nothing to say."""
    name: str = ""
    """Orders those of one time, ahead of the id."""


place_of = attrgetter("time", "name", "id")


@dataclass(frozen=True)
class Asking:
    """One request. Its work runs on a thread, so it takes only fixed parts of `gateway`."""

    gateway: Gateway
    sources: Sources
    within: frozenset[str] | None
    """The patients whom the caller may see. None stands for everyone."""
    may_locate: bool
    base: str
    """The address of `/fhir`, as the caller reached it."""


@dataclass(frozen=True)
class Scope:
    """Where a feed is to look."""

    asking: Asking
    patient_ids: frozenset[str] | None
    """None stands for everyone."""
    period: range
    sort: str
    descending: bool
    size: int
    could_be: Callable[[str], bool]
    """Says whether a resource with this status could be wanted."""
    could_match: Callable[[Json], bool]
    """Given the part that many resources share, says whether any of them could be wanted."""

    @property
    def sources(self) -> Sources:
        return self.asking.sources

    @property
    def patients(self) -> list[str]:
        known = self.sources.patients.keys()
        return list(known if self.patient_ids is None else known & self.patient_ids)

    @property
    def names(self) -> Mapping[int, str]:
        return self.asking.gateway.store.log.names.ids

    @property
    def of_records(self) -> scans.Scan:
        since, until = self.period.start, self.period.stop
        return scans.Scan(self.patients, since, until, self.descending, self.size)

    @property
    def of_charts(self) -> scans.Scan:
        """A row's status follows from its chart, so a search by status reads only those."""
        charts = self.patients if self.could_be("final") else []
        errors = map(in_error, self.patients) if self.could_be(IN_ERROR) else ()
        return self.of_records._replace(charts=[*charts, *errors])

    def in_order(self, found: Iterable[Found]) -> list[Found]:
        return sorted(found, key=place_of, reverse=self.descending)


Feed = Callable[[Scope], Iterable[Found]]


def filed(
    scope: Scope, kind: type[R], make: Callable[[R], Json], wanted: Callable[[R], bool] = bool
) -> Iterator[Found]:
    """Yield a resource for each wanted record of a kind, at the time that it is filed under."""
    for _, records in scans.records(scope.sources.queries, scope.of_records, kind):
        yield from scope.in_order(
            Found(millis(time.timestamp()), record.id, partial(make, record))
            for record in records
            if wanted(record) and (time := record.filed_under[1])
        )
