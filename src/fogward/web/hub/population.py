"""What the Spark jobs have found: population statistics with their age, and re-scorings."""

import asyncio
import math
from datetime import datetime
from typing import Annotated

from litestar import Response, get
from litestar.params import FromPath, FromQuery, QueryParameter
from msgspec import Struct
from msgspec.structs import replace

from fogward.domain.errors import InvalidError
from fogward.domain.measures import MEASURES, measure_named
from fogward.domain.time import DAY, HOUR, LATE_AFTER, moment
from fogward.hub.hub import Hub
from fogward.hub.spark.changes import Change
from fogward.hub.spark.reports import Report, Reports
from fogward.hub.spark.tallies import Looked, Tallies, Window
from fogward.web.api.chart import When, seconds
from fogward.web.api.common import DEFAULT_LIMIT, Caller, Limit, Page, Request, page
from fogward.web.hub.common import TheHub, sites_of, visible
from fogward.web.pages.rendering import render

MOST_DAYS = 92
_MISSED_TURNS = 3
_NUMERIC = {name: each for name, each in MEASURES.items() if not each.choices}


class Age(Struct, kw_only=True):
    site_id: str
    name: str
    counted: datetime | None
    """When the hub's copy of the site was last counted."""
    stale: str | None
    """Why readings may be missing from the site's figures. None if they are current."""


class Statistics(Struct, kw_only=True):
    since: datetime
    until: datetime
    sites: list[Age]
    items: list[Window]


@get("/api/statistics", action="view", own=True)
async def get_statistics(
    hub: TheHub,
    who: Caller,
    site: FromQuery[str | None] = None,
    measure: FromQuery[str | None] = None,
    since: When = None,
    until: When = None,
    hours: Annotated[int, QueryParameter(ge=1, le=24 * MOST_DAYS)] = 1,
) -> Statistics:
    """Return each site's measures in windows of so many hours: by default, over the last day."""
    now, ids = hub.own.clock.now(), [visible(hub, who, site)] if site else sites_of(hub, who)
    end = math.ceil(seconds(until, now) / HOUR) * int(HOUR)
    start = math.floor(seconds(since, end - DAY) / HOUR) * int(HOUR)
    if not 0 < end - start <= MOST_DAYS * DAY:
        raise InvalidError(f"since must be before until, and by no more than {MOST_DAYS} days")
    tallies, name = Tallies(hub.own.site.data), measure and measure_named(measure, _NUMERIC).name
    # The ages are read first, so the figures are never older than they say.
    looks = await asyncio.to_thread(tallies.looks)
    items = await asyncio.to_thread(tallies.windows, ids, start, end, hours, name or None)
    ages = [_age(hub, each, looks.get(each), now) for each in ids]
    return Statistics(since=moment(start), until=moment(end), sites=ages, items=items)


@get("/api/rescorings", action="view", own=True)
async def list_rescorings(hub: TheHub, who: Caller) -> Page[Report]:
    """List the last twenty, newest first."""
    ids, reports = set(sites_of(hub, who)), await asyncio.to_thread(_reports(hub).newest)
    seen = (replace(each, sites=[s for s in each.sites if s.site_id in ids]) for each in reports)
    return Page([report for report in seen if report.sites])


@get("/api/rescorings/{report_id:str}/changes", action="view", own=True)
async def list_changes(
    request: Request,
    hub: TheHub,
    who: Caller,
    report_id: FromPath[str],
    limit: Limit = DEFAULT_LIMIT,
    after: Annotated[int, QueryParameter(ge=0, le=1 << 40)] = 0,
) -> Page[Change]:
    """List the findings that are new, gone or shifted, gravest first."""
    ids = set(sites_of(hub, who))
    found = await asyncio.to_thread(_reports(hub).changes, report_id, ids, after, limit + 1)
    numbered = page(request, found, limit, lambda each: str(each[0]))
    return Page([change for _, change in numbered.items], numbered.next)


@get("/population", action="view", own=True, include_in_schema=False)
async def population(request: Request) -> Response[str]:
    counted = [(name, each.label) for name, each in _NUMERIC.items()]
    return render(request, "population.html", counted=counted)


def _reports(hub: Hub) -> Reports:
    return Reports(hub.own.site.data)


def _age(hub: Hub, site_id: str, looked: Looked | None, now: float) -> Age:
    site, stale = hub.site(site_id), None
    if looked is None:
        stale = "Never counted"
    elif now - looked.time > _MISSED_TURNS * looked.every_s:
        stale = "Counting has stopped or fallen behind"
    elif not site.in_touch:
        stale = "The site is out of touch"
    elif site.standing.behind_s > LATE_AFTER:
        stale = "The site has a backlog to send"
    counted = moment(looked.time) if looked else None
    return Age(site_id=site_id, name=hub.members.all[site_id].name, counted=counted, stale=stale)


ROUTES = [get_statistics, list_rescorings, list_changes, population]
