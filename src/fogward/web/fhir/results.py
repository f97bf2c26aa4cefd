"""Carries out a search: merges the feeds, and cuts what matches into pages. Use it on a thread."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple

import msgspec

from fogward.domain.errors import TooLargeError
from fogward.gateway.corrections import in_error
from fogward.store import scans
from fogward.web.fhir import dates
from fogward.web.fhir.elements import HL7, IN_ERROR, Json, coding
from fogward.web.fhir.feeds import END, Asking, Found, Scope, place_of
from fogward.web.fhir.kinds import KINDS, Kind
from fogward.web.fhir.search import Cursor, Search

MOST_EXAMINED = 50_000
MOST_BYTES = 8 << 20
"""A page ends early at either of these, so that no one request is long or large."""
_READ_AHEAD = 50
_TEST_DATA = {"security": [coding(f"{HL7}v3-ActReason", "HTEST")]}


class Page(NamedTuple):
    matches: list[bytes]
    included: list[bytes]
    """Both are a Bundle's entries, in JSON."""
    next: Cursor | None


class Results:
    def __init__(self, asking: Asking, search: Search) -> None:
        if asking.within is not None:
            search.keep_to(asking.within)
        if search.cursor:
            # The risk of sepsis is timed by the newest reading, and must not move between pages.
            asking = replace(asking, sources=replace(asking.sources, now=search.cursor.began))
        self._asking, self._sources, self._search = asking, asking.sources, search
        self._found = self._merged()
        self._waiting: tuple[Found, Json] | None = None
        self._sent: set[tuple[str, str]] = set()
        self.subjects: set[str] = set()
        """The ids of the patients whom the matches so far are about."""

    def resources(self) -> Iterator[Json]:
        return filter(None, map(self._match, self._found))

    def total(self) -> int:
        total = sum(self._match(found) is not None for found in islice(self._found, MOST_EXAMINED))
        if next(self._found, None):
            raise TooLargeError(f"a count looks at {MOST_EXAMINED:,} at most; narrow it by date")
        return total

    def page(self) -> Page:
        """Return the next page. It can be short, or even empty, and still have one after it."""
        matches: list[bytes] = []
        referred: dict[tuple[str, str], None] = {}
        last, size = None, 0
        for examined, (found, resource) in enumerate(self._examine()):
            full = len(matches) == self._search.count or size > MOST_BYTES
            if last and resource and full:
                self._waiting = found, resource
                break
            last = found
            if resource:
                matches.append(self._entry(resource, "match"))
                size += len(matches[-1])
                referred |= dict.fromkeys(self._references(resource))
            if examined == MOST_EXAMINED:
                break
        else:
            last = None
        included = [
            self._entry(each, "include") for key in referred for each in self._included(*key)
        ]
        return Page(matches, included, last and Cursor(self._sources.now, place_of(last)))

    def _examine(self) -> Iterator[tuple[Found, Json | None]]:
        if waiting := self._waiting:
            self._waiting = None
            yield waiting
        for found in self._found:
            yield found, self._match(found)

    def _match(self, found: Found) -> Json | None:
        resource = found.make()
        if resource is None or (_is_in_error(resource) and not self._search.errors):
            return None
        if not all(test(resource) for _, test in self._search.tests):
            return None
        if resource["resourceType"] == "Patient":
            self.subjects.add(resource["id"])
        elif subject := resource.get("subject") or resource.get("patient"):
            self.subjects.add(subject["reference"].removeprefix("Patient/"))
        if self._asking.gateway.site.simulated:
            resource["meta"] = resource.get("meta", {}) | _TEST_DATA
        return resource

    def _entry(self, resource: Json, mode: str) -> bytes:
        kind, resource_id = resource["resourceType"], resource["id"]
        if kind in self._search.includes:
            self._sent.add((kind, resource_id))
        url = f"{self._asking.base}/{kind}/{resource_id}"
        return msgspec.json.encode({"fullUrl": url, "resource": resource, "search": {"mode": mode}})

    def _references(self, resource: Json) -> Iterator[tuple[str, str]]:
        for name in ("subject", "patient", "device") if self._search.includes else ():
            kind, _, resource_id = resource.get(name, {}).get("reference", "").partition("/")
            if kind in self._search.includes:
                yield kind, resource_id

    def _included(self, kind: str, resource_id: str) -> Iterator[Json]:
        if (kind, resource_id) in self._sent:
            return
        search = Search([KINDS[kind]], ids=frozenset([resource_id]))
        for resource in Results(self._asking, search).resources():
            # A device may be on someone else by now, who is no part of this patient's record.
            device = self._sources.devices.get(resource_id)
            if device and device.patient_id not in (self._search.patient_ids or ()):
                resource.pop("patient", None)
            yield resource

    def _merged(self) -> Iterator[Found]:
        search, cursor = self._search, self._search.cursor
        for inner in search.chained:
            patients = Results(self._asking, inner).resources()
            search.keep_to(patient["id"] for patient in patients)
        feeds = [
            feed(scope)
            for kind in search.kinds
            for scope in self._scopes(kind)
            for feed in kind.feeds
        ]
        merged = heapq.merge(*feeds, key=place_of, reverse=search.descending)
        for place, same in groupby(merged, place_of):
            past = not cursor or (
                place < cursor.place if search.descending else place > cursor.place
            )
            if past and (search.ids is None or place[-1] in search.ids):
                yield next(same)

    def _scopes(self, kind: Kind) -> Iterator[Scope]:
        search = self._search
        periods = search.periods if kind.when else [dates.ALWAYS]
        if search.cursor and kind.when:
            time = search.cursor.place[0]
            rest = range(-END, time + 1) if search.descending else range(time, END)
            periods = dates.common(periods, [rest])
        for patient_ids, around in self._places(kind):
            for period in dates.common(periods, [around]):
                yield Scope(
                    self._asking,
                    patient_ids,
                    period,
                    search.sort,
                    search.descending,
                    (search.count or MOST_EXAMINED) // len(periods) + _READ_AHEAD,
                    search.could_be,
                    search.could_match,
                )

    def _places(self, kind: Kind) -> Iterator[tuple[frozenset[str] | None, range]]:
        """Say whose charts to read, and when. An id narrows that to where it must be."""
        search, queries = self._search, self._sources.queries
        if search.ids is None or kind.name == "Device":
            yield search.patient_ids, dates.ALWAYS
            return
        for each in search.ids:
            if re.fullmatch(r"r[0-9a-f]{13,15}", each):
                place = scans.place_of_row(queries, int(each[1:], 16))
            else:
                place = scans.place_of_record(queries, each)
            # The id of whatever is not stored begins with its patient's.
            owner = place[0].removeprefix(in_error("")) if place else each.partition("-")[0]
            if search.patient_ids is not None and owner not in search.patient_ids:
                continue
            if kind.name != "Observation":
                yield frozenset([owner]), dates.ALWAYS
            elif place:
                yield frozenset([owner]), range(place[1], place[1] + 1)


def _is_in_error(resource: Json) -> bool:
    # Only an entry that was withdrawn has a verificationStatus.
    return resource.get("status") == IN_ERROR or "verificationStatus" in resource
