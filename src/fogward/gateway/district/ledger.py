"""All that is known of the district's cases and sites, gathered off the event loop."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from msgspec import structs

from fogward.domain.cases import Cases, SiteReadings
from fogward.domain.district import CaseList, MosquitoSite, Survey
from fogward.domain.fevers import Fever
from fogward.domain.time import Clock, moment
from fogward.gateway.district.cells import as_cases, tally
from fogward.gateway.district.elsewhere import Elsewhere, SiteDays
from fogward.gateway.district.lists import EARLIEST, CaseLists, united, with_others
from fogward.gateway.district.sites import Sites
from fogward.gateway.fever import cases as cases_among_fevers
from fogward.outbreak import Granules, granulate
from fogward.store.district import fevers_version, site_days
from fogward.store.store import Store

LIVE = timedelta(90)
"""How far back the granules are kept ready."""
READINGS_KEPT = timedelta(800)
_LIST_LAG = timedelta(14)
"""A list that is imported this soon after its last case is taken to be complete until then."""


@dataclass(frozen=True, slots=True)
class Known:
    """A moment's knowledge, which any thread may read."""

    today: date
    cases: Cases
    """Each at the centre of its cell."""
    unplaced: Counter[date]
    """The clinic's cases with neither a home nor a work place."""
    reports: Cases
    covered: list[tuple[date, date]]
    """The periods in which somebody was counting. At other times, no case does not mean none."""
    listed_until: date | None
    sites: dict[str, MosquitoSite]
    site_days: SiteDays
    other_surveys: list[Survey]
    """Those made at the sites that come from elsewhere."""

    def granules(self, first: date, last: date) -> Granules:
        """A site counts once a day, however often its sensor sends."""
        rows = defaultdict(list)
        for (site_id, day, measure), mean in self.site_days.items():
            if first <= day <= last and (site := self.sites.get(site_id)):
                rows[measure].append((day, site.lat, site.lon, mean))
        readings = {measure: SiteReadings.of(each) for measure, each in rows.items()}
        return granulate(
            self.cases.between(first, last), readings, self.reports.between(first, last)
        )


class Ledger:
    def __init__(
        self, store: Store, sites: Sites, lists: CaseLists, zone: ZoneInfo, clock: Clock
    ) -> None:
        self._store, self._sites, self._lists = store, sites, lists
        self._zone, self._clock = zone, clock
        self._turn = asyncio.Lock()
        self._version: object = None
        self.elsewhere = Elsewhere()
        self.latest: tuple[Known, Granules] | None = None
        """With the granules of the last days."""

    def today(self) -> date:
        return self._clock.moment().astimezone(self._zone).date()

    async def now(self, *, readings: bool = False) -> Known:
        """Return all that is known, with what has yet to be committed."""
        await self._store.log.settled()
        return (await self.refresh(readings=readings))[0]

    async def refresh(self, *, readings: bool = False) -> tuple[Known, Granules]:
        """Take in what has changed. Sensors send all the time, so their `readings` can wait."""
        async with self._turn:
            today, lists, before = self.today(), list(self._lists.table), self.latest
            sites = {site.id: site for site in self._sites.register}
            fevers = await asyncio.to_thread(fevers_version, self._store.queries)
            others = await asyncio.to_thread(self.elsewhere.version)
            version = (today, fevers, [each.id for each in lists], list(sites), others)
            unsummed = self._sites.unsummed_from if readings else math.inf
            other_days: SiteDays = {}
            if readings or not before:
                period = (today - READINGS_KEPT, self._offset_s())
                other_days = await asyncio.to_thread(self.elsewhere.changed_days, *period)
            if before and version == self._version and unsummed == math.inf and not other_days:
                return before
            if before and version == self._version:
                known = before[0]
            else:
                known = await asyncio.to_thread(self._gather, today, lists, sites)
            days = before[0].site_days if before else {}
            days = days | other_days if other_days else days
            if not before or unsummed < math.inf:
                days = days | await self._summed(whole=not before)
            known = replace(known, site_days=days)
            self.latest = known, await asyncio.to_thread(known.granules, today - LIVE, today)
            self._version = version
            return self.latest

    async def _summed(self, *, whole: bool) -> SiteDays:
        since, self._sites.unsummed_from = self._sites.unsummed_from, math.inf
        if since < math.inf:
            await self._store.log.settled()
        first = self.today() - READINGS_KEPT
        if not whole:
            first = max(first, moment(since).date() - timedelta(1))
        return await asyncio.to_thread(site_days, self._store.queries, first, self._offset_s())

    def _offset_s(self) -> float:
        offset = self._zone.utcoffset(datetime.combine(self.today(), datetime.min.time()))
        return offset.total_seconds() if offset else 0

    def _gather(self, today: date, lists: list[CaseList], sites: dict[str, MosquitoSite]) -> Known:
        own = cases_among_fevers(self._store.queries, EARLIEST, today)
        fevers = [each for each in self._store.queries.filed(Fever) if not each.void]
        brought = self.elsewhere.brought()
        own += [each for each in brought.fevers if each.case and EARLIEST <= each.onset <= today]
        fevers += brought.fevers
        lists = with_others(lists, brought.lists)
        # Each clinic numbers its sites from 1, and the map marks them by number.
        numbers = count(1 + max((each.number for each in sites.values()), default=0))
        sites = sites | {e.id: structs.replace(e, number=next(numbers)) for e in brought.sites}
        covered = [(each.first, self._complete_until(each)) for each in lists]
        listed_until = max((last for _, last in covered), default=None)
        if fevers:
            covered.append((min(each.onset for each in fevers), today))
        return Known(
            today=today,
            cases=as_cases(united(lists) + tally(_placed(own))),
            unplaced=Counter(each.onset for each in own if not (each.home or each.work)),
            reports=_placed(fevers),
            covered=covered,
            listed_until=listed_until,
            sites=sites,
            site_days={},
            other_surveys=brought.surveys,
        )

    def _complete_until(self, kept: CaseList) -> date:
        imported = kept.imported.astimezone(self._zone).date()
        return imported if imported - kept.last <= _LIST_LAG else kept.last


def _placed(fevers: Iterable[Fever]) -> Cases:
    return Cases.of(
        (each.onset, place.lat, place.lon, 1)
        for each in fevers
        if (place := each.home or each.work)
    )
