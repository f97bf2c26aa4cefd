"""The twin check as a gateway sees it, and the shapes in which both ends show it."""

import asyncio
import math
from base64 import b64encode
from datetime import datetime
from typing import Any

from litestar import get, post
from litestar.params import FromQuery
from msgspec import Struct

from fogward.domain.errors import InvalidError
from fogward.domain.twins import Difference, Part, Side, TwinCheck
from fogward.gateway.gateway import Gateway
from fogward.gateway.uplink.twin_calls import row_of
from fogward.store.queries import FOREVER
from fogward.store.twin_reader import COLUMNS
from fogward.web.api.common import DEFAULT_LIMIT, Limit, Page, Request, TheGateway, page

Version = dict[str, int | float | str | None]


class CheckState(Struct, kw_only=True):
    last: TwinCheck | None
    open: int
    """How many differences wait for an admin now."""
    running: bool = False
    failure: str | None = None
    """Why the last try did not come to an end, or why none can be made yet."""


class DifferenceView(Struct, kw_only=True):
    id: str
    table: Part
    row_id: int
    what: str
    columns: list[str]
    """Those that differ, where both ends have the row."""
    gateway: Version | None
    hub: Version | None
    """The row by column, with samples in Base64. None where it was missing."""
    found: datetime
    settled: datetime | None
    kept: Side | None
    by: str | None


@get("/api/hub/check", action="view", reach="no_patients", own=True)
async def get_check(gateway: TheGateway) -> CheckState:
    """Say how the last comparison with the hub's copy came out."""
    return _state(gateway)


@post("/api/hub/check", action="manage_sync", status_code=200)
async def run_check(gateway: TheGateway) -> CheckState:
    """Have the hub compare its copy with this gateway's log now."""
    await gateway.twin.check()
    return _state(gateway)


@get("/api/hub/differences", action="manage_sync")
async def list_differences(
    request: Request,
    gateway: TheGateway,
    settled: FromQuery[bool] = False,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[DifferenceView]:
    """List the rows that differ from the hub's, or that did, newest first."""
    return await differences(request, gateway, gateway.store.log.site_id, settled, limit, after)


async def differences(
    request: Request, keeper: Gateway, site_id: str, settled: bool, limit: int, after: str | None
) -> Page[DifferenceView]:
    await keeper.store.log.settled()
    queries, before = keeper.store.queries, (FOREVER, "")
    if after:
        if (last := queries.record(Difference, after)) is None:
            raise InvalidError("after must be the id of a difference")
        before = (last.found.timestamp(), last.id)

    def read() -> list[DifferenceView]:
        wanted: dict[str, Any] = {"before": before, "current": not settled, "limit": limit + 1}
        return [shown(each) for each in queries.filed(Difference, site_id, **wanted)]

    return page(request, await asyncio.to_thread(read), limit, lambda each: each.id)


def shown(difference: Difference) -> DifferenceView:
    gateway, hub = (_version(difference.table, it) for it in (difference.gateway, difference.hub))
    return DifferenceView(
        id=difference.id,
        table=difference.table,
        row_id=difference.row_id,
        what=difference.what,
        columns=[name for name in hub if hub[name] != gateway[name]] if gateway and hub else [],
        gateway=gateway,
        hub=hub,
        found=difference.found,
        settled=difference.settled,
        kept=difference.kept,
        by=difference.by,
    )


def _version(part: Part, packed: bytes | None) -> Version | None:
    row = row_of(packed)
    return dict(zip(COLUMNS[part], map(_for_json, row), strict=True)) if row else None


def _for_json(value: Any) -> Any:
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _state(gateway: Gateway) -> CheckState:
    twin = gateway.twin
    waiting = "the gateway is getting its past back from the hub" if twin.fetching else None
    return CheckState(last=twin.last, open=len(twin.open), failure=waiting)


ROUTES = [get_check, run_check, list_differences]
