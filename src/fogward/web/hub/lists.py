"""The lists that run across sites. At a hub they stand in for a gateway's routes of those paths."""

import asyncio
import heapq
from typing import Annotated, Literal

from litestar import get
from litestar.params import FromQuery, QueryParameter
from msgspec.structs import asdict

from fogward.domain.records import Alarm, AlarmState, Device, Patient
from fogward.gateway.views import DeviceView
from fogward.hub.hub import Hub
from fogward.security.accounts import Principal
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Caller,
    Limit,
    Page,
    Request,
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
_SEARCHED = "concat(body ->> 'name', ' ', body ->> 'record_number')"


class SitePatient(Patient, frozen=True, kw_only=True):
    site_id: str
    site: str
    """The site's name."""


class SiteDevice(DeviceView, frozen=True, kw_only=True):
    site_id: str


class SiteAlarm(Alarm, frozen=True, kw_only=True):
    site_id: str | None
    """None on the hub's own alarms."""


@get("/api/patients", action="view", own=True)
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
    words = {f"word{n}": _in_any_case(word) for n, word in enumerate(search.split())}
    tests = [_STAYS[which], "body ->> 'merged_into' IS NULL"]
    where = " AND ".join([*tests, *(f"{_SEARCHED} GLOB :{name}" for name in words)])
    sites = _wanted(request, hub, who)
    found = await asyncio.to_thread(
        lambda: hub.catalogue.by_id(Patient, sites, after or "", limit + 1, where, **words)
    )
    patients = [
        SitePatient(**asdict(each), site_id=site, site=hub.members.all[site].name)
        for site, each in found
    ]
    return page(request, patients, limit, lambda each: each.id)


@get("/api/devices", action="view", own=True)
async def list_devices(
    request: Request,
    hub: TheHub,
    who: Caller,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[SiteDevice]:
    found = await asyncio.to_thread(
        hub.catalogue.by_id, Device, _wanted(request, hub, who), after or "", limit + 1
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


@get("/api/alarms", action="view", own=True)
async def list_alarms(
    request: Request,
    hub: TheHub,
    who: Caller,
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
    return page(request, alarms, limit, lambda alarm: time_cursor(alarm.started, alarm.id))


def _wanted(request: Request, hub: Hub, who: Principal) -> list[str]:
    named = named_site(request)
    return [visible(hub, who, named)] if named else sites_of(hub, who)


def _in_any_case(word: str) -> str:
    """Return a GLOB pattern, since SQLite's LIKE knows the cases of English letters only."""

    def either(letter: str) -> str:
        cases = {each for each in (letter, letter.lower(), letter.upper()) if len(each) == 1}
        return f"[{''.join(cases)}]" if len(cases) > 1 or letter in "*?[" else letter

    return f"*{''.join(map(either, word))}*"


ROUTES = [list_patients, list_devices, list_alarms]
