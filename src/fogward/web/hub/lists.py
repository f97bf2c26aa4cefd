"""The lists that run across sites. At a hub they stand in for a gateway's routes of those paths."""

import asyncio
import heapq
from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from litestar import get
from litestar.params import FromQuery, QueryParameter
from msgspec.structs import asdict

from fogward.domain.records import Alarm, AlarmState, Device, Patient, R
from fogward.gateway.views import DeviceView
from fogward.hub.catalogue import holding
from fogward.hub.hub import Hub
from fogward.hub.overview import within
from fogward.security.accounts import Principal
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Caller,
    Limit,
    Page,
    Request,
    TheSight,
    keeping,
    page,
    read_cursor,
    time_cursor,
)
from fogward.web.hub.common import Search, TheHub, named_site, sites_of, visible

_STAYS = {
    "admitted": "body ->> 'discharged' IS NULL",
    "discharged": "body ->> 'discharged' IS NOT NULL",
    "all": "TRUE",
}
_BATCH = 100


class SitePatient(Patient, frozen=True, kw_only=True):
    site_id: str
    site: str
    """The site's name."""


class SiteDevice(DeviceView, frozen=True, kw_only=True):
    site_id: str


class SiteAlarm(Alarm, frozen=True, kw_only=True):
    site_id: str | None
    """None on the hub's own alarms."""


@get("/api/patients", action="view", reach="filters", own=True)
async def list_patients(
    request: Request,
    hub: TheHub,
    who: Caller,
    which: Annotated[
        Literal["admitted", "discharged", "all"], QueryParameter(name="state")
    ] = "admitted",
    search: Search = "",
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[SitePatient]:
    """List patients. Each word of `search` must be in the name or the record number."""
    holds, words = holding(search, ("name", "record_number"))
    where = f"{_STAYS[which]} AND body ->> 'merged_into' IS NULL AND {holds}"
    sites = _wanted(request, hub, who)

    def shown(found: list[tuple[str, Patient]]) -> list[tuple[str, Patient]]:
        return [(site, each) for site, each in found if who.reach.at(site).sees(each)]

    found = await asyncio.to_thread(
        lambda: _first(hub, Patient, sites, after or "", limit + 1, shown, where, **words)
    )
    patients = [
        SitePatient(**asdict(each), site_id=site, site=hub.members.all[site].name)
        for site, each in found
    ]
    return page(request, patients, limit, lambda each: each.id)


@get("/api/devices", action="view", reach="filters", own=True)
async def list_devices(
    request: Request,
    hub: TheHub,
    who: Caller,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[SiteDevice]:
    sites, shown = _wanted(request, hub, who), partial(within, hub, who.reach)
    found = await asyncio.to_thread(
        lambda: _first(hub, Device, sites, after or "", limit + 1, shown)
    )
    devices = []
    for site_id in {site for site, _ in found}:
        view = await hub.view(site_id)
        devices += [
            SiteDevice(**asdict(view.board.device(each.id)), site_id=site)
            for site, each in found
            if site == site_id and view.registry.devices.get(each.id)
        ]
    devices.sort(key=lambda each: each.id)
    return page(request, devices, limit, lambda each: each.id)


@get("/api/alarms", action="view", reach="filters", own=True)
async def list_alarms(
    request: Request,
    hub: TheHub,
    who: Caller,
    sight: TheSight,
    patient_id: FromQuery[str | None] = None,
    which: Annotated[AlarmState | Literal["all"] | None, QueryParameter(name="state")] = None,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[SiteAlarm]:
    """List every site's alarms and the hub's own, newest first."""
    sites, before = _wanted(request, hub, who), read_cursor(after)
    state = None if which == "all" else which
    own_too = not patient_id and not named_site(request)
    await hub.own.store.log.settled()

    def found(current: bool) -> list[tuple[str | None, Alarm]]:
        theirs = hub.catalogue.filed(
            Alarm, sites, patient_id, current=current, state=state, before=before, limit=limit + 1
        )
        own = []
        if own_too:
            most = -1 if current else limit + 1
            own = hub.own.store.queries.filed(Alarm, before=before, current=current, limit=most)
        shown = (None, *sites)
        return [
            *theirs,
            *((None, a) for a in own if state in (None, a.state) and a.device_id in shown),
        ]

    wanted = {"all": (True, False), "closed": (False,)}.get(which or "", (True,))
    pairs = [pair for current in wanted for pair in await asyncio.to_thread(found, current)]
    newest = heapq.nlargest(limit + 1, pairs, key=lambda pair: (pair[1].started, pair[1].id))
    alarms = [SiteAlarm(**asdict(alarm), site_id=site) for site, alarm in newest]
    whole = page(request, alarms, limit, lambda alarm: time_cursor(alarm.started, alarm.id))
    at_sites = [(each.site_id, each) for each in whole.items if each.site_id]
    ids = {each.id for _, each in await asyncio.to_thread(within, hub, who.reach, at_sites)}
    return keeping(whole, lambda each: each.id in ids if each.site_id else sight.alarm(each))


def _wanted(request: Request, hub: Hub, who: Principal) -> list[str]:
    named = named_site(request)
    return [visible(hub, who, named)] if named else sites_of(hub, who)


def _first(
    hub: Hub,
    kind: type[R],
    sites: list[str],
    after: str,
    most: int,
    shown: Callable[[list[tuple[str, R]]], list[tuple[str, R]]],
    where: str = "TRUE",
    **words: str,
) -> list[tuple[str, R]]:
    """Read on until a page is full, as its last id goes into `next` and must be one in reach."""
    kept: list[tuple[str, R]] = []
    batch = max(most, _BATCH)
    while True:
        found = hub.catalogue.by_id(kind, sites, after, batch, where, **words)
        kept += shown(found)
        if len(kept) >= most or len(found) < batch:
            return kept[:most]
        after = found[-1][1].id


ROUTES = [list_patients, list_devices, list_alarms]
