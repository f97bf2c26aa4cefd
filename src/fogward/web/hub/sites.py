"""The hub's sites: how each stands, inviting and revoking them, and the orders that wait."""

import asyncio
from collections import Counter
from datetime import datetime
from typing import Literal, get_args

from litestar import get, post
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Struct
from msgspec.structs import asdict

from fogward.domain.errors import NotFoundError
from fogward.domain.reach import Reach
from fogward.domain.records import URGENCY, Patient, Priority
from fogward.domain.sync import Fault, Order
from fogward.domain.time import moment
from fogward.gateway.archive import TLS_FOLDER
from fogward.gateway.uplink.dialling import fingerprint
from fogward.hub.hub import Hub
from fogward.hub.overview import Overview, within
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Name,
    Page,
    Request,
    page,
)
from fogward.web.hub.common import Search, TheHub, overview_of, sites_of, visible

SITE = "/api/sites/{site_id:str}"
_BEHIND_S = 60

Health = Literal["quiet", "failing", "behind", "new", "working", "revoked"]


class Inviting(Body):
    name: Name


class Invited(Struct):
    code: str


class SiteView(Struct, kw_only=True):
    id: str
    name: str
    zone: str
    joined: datetime
    revoked: bool
    linked: bool
    live: bool
    """Whether it is linked and lately heard, so that its alarms here are its present ones."""
    health: Health
    version: str | None
    confirmed: datetime | None
    """When the hub last confirmed a batch. What follows is as the gateway said it then."""
    backlog_rows: int
    behind_s: float
    faults: tuple[Fault, ...]
    orders_waiting: int
    patients: int
    alarms: dict[Priority, int]
    """How many are open."""
    unanswered: int


class Worst(Struct, kw_only=True):
    items: list[SiteView]
    matching: int
    health: dict[Health, int]
    """How many of all the sites are in each state."""


class WaitingOrder(Order, frozen=True, kw_only=True):
    patient: str | None
    """The patient's name."""


@get("/api/sites", action="view", reach="filters")
async def list_sites(
    request: Request,
    hub: TheHub,
    who: Caller,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[SiteView]:
    ids = sorted(each for each in sites_of(hub, who) if each > (after or ""))[: limit + 1]
    return page(request, await _views(request, hub, ids), limit, lambda each: each.id)


@get("/api/overview", action="view", reach="filters", own=True)
async def worst_sites(
    request: Request, hub: TheHub, who: Caller, search: Search = "", limit: Limit = 50
) -> Worst:
    """List the sites that most need a person, among those whose names hold `search`."""
    overview = overview_of(request)
    await overview.refresh(at_once=True)
    health = {each: _health(hub, each) for each in sites_of(hub, who)}
    ids = [each for each in health if search.casefold() in hub.members.all[each].name.casefold()]
    ids.sort(key=lambda each: _badness(hub, overview, each, health[each], who.reach))
    items = await _views(request, hub, ids[:limit])
    return Worst(items=items, matching=len(ids), health=dict(Counter(health.values())))


@get(SITE, action="view", reach="filters")
async def get_site(request: Request, hub: TheHub, who: Caller, site_id: FromPath[str]) -> SiteView:
    return (await _views(request, hub, [visible(hub, who, site_id)]))[0]


@get(f"{SITE}/orders", action="view", reach="filters")
async def list_orders(hub: TheHub, who: Caller, site_id: FromPath[str]) -> Page[WaitingOrder]:
    """List the changes that wait for the site's gateway, oldest first."""
    waiting = [(site_id, each) for each in hub.orders.waiting(visible(hub, who, site_id))]
    orders = [each for _, each in await asyncio.to_thread(within, hub, who.reach, waiting)]
    ids = [each.patient_id for each in orders if each.patient_id]
    patients = await asyncio.to_thread(hub.catalogue.of_ids, Patient, ids)
    names: dict[str | None, str] = {each.id: each.name for _, each in patients}
    return Page([WaitingOrder(**asdict(e), patient=names.get(e.patient_id)) for e in orders])


@get("/api/orders/{order_id:str}", action="view", reach="filters")
async def get_order(hub: TheHub, who: Caller, order_id: FromPath[str]) -> Order:
    await hub.own.store.log.settled()
    order = hub.own.store.queries.record(Order, order_id)
    if order is None or not within(hub, who.reach, [(order.site_id, order)]):
        raise NotFoundError(f"there is no order with the id {order_id!r:.60}")
    return order


@post("/api/sites/invitations", action="manage_sync")
async def invite(hub: TheHub, who: Caller, data: JSONBody[Inviting]) -> Invited:
    """Make a code that enrols one gateway, once, within a week."""
    from fogward.security.certificates import authority_pem

    own = await asyncio.to_thread(authority_pem, hub.own.site.data / TLS_FOLDER)
    secret = hub.members.invite(data.name, who.name)
    return await hub.own.saved(Invited(f"{secret}-{fingerprint(own)}"))


@post(f"{SITE}/revoke", action="manage_sync", status_code=200)
async def revoke(request: Request, hub: TheHub, who: Caller, site_id: FromPath[str]) -> SiteView:
    """Cut a gateway off at once. What it has sent stays."""
    hub.revoke(site_id, who.name)
    return await hub.own.saved((await _views(request, hub, [site_id]))[0])


async def _views(request: Request, hub: Hub, ids: list[str]) -> list[SiteView]:
    overview = overview_of(request)
    await overview.refresh(at_once=True)
    admitted = await asyncio.to_thread(overview.admitted, ids)
    reach = request.state.principal.reach
    return [_view(hub, overview, each, admitted.get(each, 0), reach) for each in ids]


def _view(hub: Hub, overview: Overview, site_id: str, patients: int, reach: Reach) -> SiteView:
    member, site, counts = (
        hub.members.all[site_id],
        hub.site(site_id),
        overview.counts(site_id, reach),
    )
    return SiteView(
        id=site_id,
        name=member.name,
        zone=member.zone,
        joined=member.joined,
        revoked=member.digest is None,
        linked=site.link is not None and member.digest is not None,
        live=site.in_touch and member.digest is not None,
        health=_health(hub, site_id),
        version=site.hello.version if site.hello else None,
        confirmed=moment(site.confirmed) if site.confirmed else None,
        backlog_rows=site.standing.rows,
        behind_s=site.standing.behind_s,
        faults=site.standing.faults,
        orders_waiting=len(hub.orders.waiting(site_id)),
        patients=patients,
        alarms={priority: counts[priority] for priority in URGENCY},
        unanswered=overview.unanswered(site_id, reach),
    )


def _health(hub: Hub, site_id: str) -> Health:
    site = hub.site(site_id)
    if hub.members.all[site_id].digest is None:
        return "revoked"
    if not site.in_touch:
        return "quiet" if site.confirmed else "new"
    if site.standing.faults or hub.own.alarms.of(site_id).keys() - {"gateway_quiet"}:
        return "failing"
    return "behind" if site.standing.behind_s > _BEHIND_S else "working"


def _badness(
    hub: Hub, overview: Overview, site_id: str, health: Health, reach: Reach
) -> tuple[object, ...]:
    """A site that cannot be seen comes after only those with a high-priority alarm."""
    counts = overview.counts(site_id, reach)
    return (
        health == "revoked",
        -counts["high"],
        health != "quiet",
        -counts["medium"],
        get_args(Health).index(health),
        -counts["low"],
        hub.members.all[site_id].name.casefold(),
    )


ROUTES = [list_sites, worst_sites, get_site, list_orders, get_order, invite, revoke]
