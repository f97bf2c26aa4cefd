"""What has been sent, and the answers that come by a message's link."""

import asyncio
from typing import Annotated, Literal

from litestar import get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from fogward.domain.errors import NotFoundError
from fogward.domain.messages import Delivery
from fogward.gateway.messages.answers import Standing
from fogward.gateway.sight import Sight
from fogward.security.stamps import unstamped
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Limit,
    Page,
    Request,
    Text,
    TheGateway,
    TheSight,
    keeping,
    page,
    read_cursor,
    time_cursor,
)
from fogward.web.reach import OutOfReachError


class Link(Body):
    secret: Text
    """What follows the # of a message's link."""


@get("/api/deliveries", action="manage_contacts", reach="filters")
async def list_deliveries(
    request: Request,
    gateway: TheGateway,
    sight: TheSight,
    which: Annotated[Literal["waiting", "all"], QueryParameter(name="state")] = "all",
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[Delivery]:
    """List deliveries, newest first."""
    before = read_cursor(after)
    # Those that wait come from memory, so that they show even when the store has failed.
    found = {
        each.id: each
        for each in gateway.messages.outbox.waiting
        if (each.created.timestamp(), each.id) < before
    }
    if which == "all":
        await gateway.store.log.settled()
        ended = await asyncio.to_thread(
            gateway.store.queries.filed, Delivery, before=before, current=False, limit=limit + 1
        )
        found |= {each.id: each for each in ended}
    newest = sorted(found.values(), key=lambda each: (each.created, each.id), reverse=True)
    whole = page(request, newest, limit, lambda each: time_cursor(each.created, each.id))
    return keeping(whole, lambda each: _shows(sight, each))


@get("/api/deliveries/{delivery_id:str}", action="manage_contacts", reach="filters")
async def get_delivery(
    gateway: TheGateway, sight: TheSight, delivery_id: FromPath[str]
) -> Delivery:
    if not (delivery := gateway.messages.outbox.waiting.get(delivery_id)):
        await gateway.store.log.settled()
        delivery = await asyncio.to_thread(gateway.store.queries.record, Delivery, delivery_id)
    if delivery is None:
        raise NotFoundError(f"there is no delivery with the id {delivery_id!r:.60}")
    if not _shows(sight, delivery):
        raise OutOfReachError
    return delivery


@post("/api/ack/look", action="enter", status_code=200)
async def look(gateway: TheGateway, data: JSONBody[Link]) -> Standing:
    """Say how a message's alarms stand. It changes nothing: POST keeps the secret out of logs."""
    return gateway.messages.answers.look(unstamped(data.secret))


@post("/api/ack", action="enter", status_code=200)
async def acknowledge(gateway: TheGateway, data: JSONBody[Link]) -> Standing:
    """Acknowledge the alarms that a message named, except any that has sounded again since."""
    return await gateway.settled(gateway.messages.answers.by_link(unstamped(data.secret)))


def _shows(sight: Sight, delivery: Delivery) -> bool:
    """A hub's messages about alarms do not say which site's they are."""
    of_any_site = sight.reach.sites is not None and bool(delivery.alarm_ids)
    return sight.patient(delivery.patient_id) and not of_any_site


ROUTES = [list_deliveries, get_delivery, look, acknowledge]
