"""The hub's sites: how each stands, inviting and revoking them, and the orders that wait."""

import asyncio
from datetime import datetime

from litestar import get, post
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Struct

from fogward.domain.errors import NotFoundError
from fogward.domain.sync import Fault, Order
from fogward.domain.time import moment
from fogward.gateway.archive import TLS_FOLDER
from fogward.gateway.uplink.dialling import fingerprint
from fogward.hub.hub import Hub
from fogward.security.accounts import Principal
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Name,
    Page,
    Request,
    page_by_id,
)
from fogward.web.hub.common import TheHub, sites_of

SITE = "/api/sites/{site_id:str}"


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
    version: str | None
    confirmed: datetime | None
    """When the hub last confirmed a batch. What follows is as the gateway said it then."""
    backlog_rows: int
    behind_s: float
    faults: tuple[Fault, ...]
    orders_waiting: int


@get("/api/sites", action="view")
async def list_sites(
    request: Request,
    hub: TheHub,
    who: Caller,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[SiteView]:
    return page_by_id(request, [site_view(hub, each) for each in sites_of(hub, who)], limit, after)


@get(SITE, action="view")
async def get_site(hub: TheHub, who: Caller, site_id: FromPath[str]) -> SiteView:
    return site_view(hub, _visible(hub, who, site_id))


@get(f"{SITE}/orders", action="view")
async def list_orders(hub: TheHub, who: Caller, site_id: FromPath[str]) -> Page[Order]:
    """List the changes that wait for the site's gateway, oldest first."""
    return Page(hub.orders.waiting(_visible(hub, who, site_id)))


@get("/api/orders/{order_id:str}", action="view")
async def get_order(hub: TheHub, who: Caller, order_id: FromPath[str]) -> Order:
    await hub.own.store.log.settled()
    order = hub.own.store.queries.record(Order, order_id)
    if order is None or order.site_id not in sites_of(hub, who):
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
async def revoke(hub: TheHub, who: Caller, site_id: FromPath[str]) -> SiteView:
    """Cut a gateway off at once. What it has sent stays."""
    hub.revoke(site_id, who.name)
    return await hub.own.saved(site_view(hub, site_id))


def site_view(hub: Hub, site_id: str) -> SiteView:
    member, site = hub.members.all[site_id], hub.site(site_id)
    return SiteView(
        id=site_id,
        name=member.name,
        zone=member.zone,
        joined=member.joined,
        revoked=member.digest is None,
        linked=site.link is not None and member.digest is not None,
        version=site.hello.version if site.hello else None,
        confirmed=moment(site.confirmed) if site.confirmed else None,
        backlog_rows=site.standing.rows,
        behind_s=site.standing.behind_s,
        faults=site.standing.faults,
        orders_waiting=len(hub.orders.waiting(site_id)),
    )


def _visible(hub: Hub, who: Principal, site_id: str) -> str:
    if site_id not in sites_of(hub, who):
        raise NotFoundError(f"there is no site with the id {site_id!r:.60}")
    return site_id


ROUTES = [list_sites, get_site, list_orders, get_order, invite, revoke]
