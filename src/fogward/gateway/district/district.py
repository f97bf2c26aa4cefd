"""Wires the district together, and runs its daily scan."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import date, datetime, timedelta
from time import monotonic
from zoneinfo import ZoneInfo

from fogward.domain.cases import Cases
from fogward.domain.district import Area, SiteReading, Survey
from fogward.domain.time import MINUTE, Clock
from fogward.gateway.district.alerts import Alerts
from fogward.gateway.district.cells import Place, middle_of
from fogward.gateway.district.ledger import LIVE, Known, Ledger
from fogward.gateway.district.lists import CaseLists
from fogward.gateway.district.masking import CELL_RADIUS_KM
from fogward.gateway.district.sites import Sites
from fogward.gateway.messages import Messages
from fogward.outbreak import DAILY_ALPHA, Exposure, Search, scan
from fogward.outbreak.granules import EXPOSURE_DAYS
from fogward.security.accounts import Accounts
from fogward.store.queries import FOREVER
from fogward.store.store import Store

logger = logging.getLogger(__name__)

SEARCH = Search(history_days=90, alpha=DAILY_ALPHA)
DAY_BEGINS = timedelta(hours=7)
"""The daily scan waits until then, so that its messages wake nobody."""
RETRY_S = 10 * MINUTE
_LOOK_S = 2.0
_REST = 9


class District:
    def __init__(
        self, store: Store, accounts: Accounts, messages: Messages, zone: ZoneInfo, clock: Clock
    ) -> None:
        self.store, self.zone, self.clock = store, zone, clock
        self.sites = Sites(store, accounts, clock)
        self.lists = CaseLists(store, clock)
        self.alerts = Alerts(store, messages, clock)
        self.ledger = Ledger(store, self.sites, self.lists, zone, clock)
        self.scanned: datetime | None = None
        self.failure: str | None = None
        """Why the last daily run failed, if it did."""
        self.also_due: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0)
        self._scanning = asyncio.Lock()
        self._scans: tuple[Cases | None, dict[date, list[Area]]] = None, {}

    async def exposure(self, lat: float, lon: float, day: date) -> Exposure:
        """Say what was reported around a place in the 14 days to `day`, as of seconds ago."""
        known, granules = self.ledger.latest or await self.ledger.refresh()
        first = day - timedelta(2 * EXPOSURE_DAYS)
        if first < known.today - LIVE:
            granules = await asyncio.to_thread(known.granules, first, day)
        return granules.exposure(lat, lon, day)

    def surveys(self, known: Known) -> list[Survey]:
        return [*self.sites.surveys, *known.other_surveys]

    def readings(
        self, site_id: str, limit: int, before: tuple[float, str] = (FOREVER, "")
    ) -> list[SiteReading]:
        """Return a site's readings, newest first. Call it on a thread."""
        if self.sites.has(site_id):
            return self.store.queries.filed(SiteReading, site_id, before=before, limit=limit)
        return self.ledger.elsewhere.readings(site_id, before, limit)

    async def near(self) -> Place | None:
        """Return somewhere in the district, by which to know swapped coordinates."""
        known = await self.ledger.now()
        places = [(each.lat, each.lon) for each in known.sites.values()]
        places = places or list(zip(known.cases.lat[-999:], known.cases.lon[-999:], strict=True))
        middle = middle_of(places)
        return middle and (round(middle[0], 1), round(middle[1], 1))  # It may be a home.

    async def clusters(self, cases: Cases, day: date) -> list[Area]:
        """Return the clusters that last until a day. One scan runs at a time."""
        async with self._scanning:
            if self._scans[0] is not cases:
                self._scans = cases, {}
            if day not in (done := self._scans[1]):
                done[day] = await asyncio.to_thread(_alarms, cases, day)
            return done[day]

    async def scan(self) -> list[Area]:
        """Scan up to today, and tell of any cluster that is news."""
        known = await self.ledger.now()
        areas = await self.clusters(known.cases, known.today)
        self.alerts.follow(areas, known.today, list(known.sites.values()))
        self.scanned = self.clock.moment()
        return areas

    async def run(self) -> None:
        await asyncio.gather(self._keep_fresh(), self._keep_daily())

    async def do_due(self) -> None:
        """A restart scans again, which tells nobody twice."""
        if self.scanned is None or self.day_of(self.scanned) != self.day_of(self.clock.moment()):
            await self.scan()
        await self.also_due()

    def day_of(self, time: datetime) -> date:
        """Return the day of the last daily run that was due by a time."""
        return (time.astimezone(self.zone) - DAY_BEGINS).date()

    async def _keep_fresh(self) -> None:
        looks = 0
        while True:
            began = monotonic()
            try:
                await self.ledger.refresh(readings=looks % round(MINUTE / _LOOK_S) == 0)
            except Exception:
                logger.exception("Gathering the district's cases failed.")
                await asyncio.sleep(MINUTE)
            looks += 1
            # At a hub some fever has always changed, and gathering must not take the processor.
            await asyncio.sleep(min(MINUTE, max(_LOOK_S, _REST * (monotonic() - began))))

    async def _keep_daily(self) -> None:
        while True:
            # Waiting first leaves the processor to the ward's analysers as they start.
            await asyncio.sleep(RETRY_S if self.failure else MINUTE)
            try:
                await self.do_due()
                self.failure = None
            except Exception as error:
                logger.exception("The district's daily run failed.")
                self.failure = type(error).__name__


def _alarms(cases: Cases, day: date) -> list[Area]:
    """A case is anywhere in its cell, so each circle is widened by one."""
    return [
        Area(
            lat=each.lat,
            lon=each.lon,
            radius_km=round(each.radius_km + CELL_RADIUS_KM, 1),
            start=each.start,
            end=each.end,
            observed=each.observed,
            expected=round(each.expected, 1),
            p=each.p,
        )
        for each in scan(cases, SEARCH, day)
        if each.alarm
    ]
