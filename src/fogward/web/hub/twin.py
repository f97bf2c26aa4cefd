"""The twin check at the hub: each site's last check, its differences, and settling them."""

from litestar import get, post
from litestar.params import FromPath, FromQuery, JSONBody

from fogward.domain.twins import Side
from fogward.hub.hub import Hub
from fogward.web.api.common import DEFAULT_LIMIT, Body, Caller, Limit, Page, Request
from fogward.web.api.twin import CheckState, DifferenceView, differences, shown
from fogward.web.hub.common import TheHub, visible
from fogward.web.hub.sites import SITE


class Choice(Body):
    keep: Side


@get(f"{SITE}/check", action="view", reach="no_patients", own=True)
async def get_site_check(hub: TheHub, who: Caller, site_id: FromPath[str]) -> CheckState:
    """Say how the last comparison of the site's gateway with its copy came out."""
    return _state(hub, visible(hub, who, site_id))


@post(f"{SITE}/check", action="manage_sync", status_code=200)
async def run_site_check(hub: TheHub, who: Caller, site_id: FromPath[str]) -> CheckState:
    """Compare now, and repair what needs no choice. It answers when the check has ended."""
    await hub.twins.check(visible(hub, who, site_id))
    return _state(hub, site_id)


@get(f"{SITE}/differences", action="manage_sync")
async def list_site_differences(
    request: Request,
    hub: TheHub,
    who: Caller,
    site_id: FromPath[str],
    settled: FromQuery[bool] = False,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[DifferenceView]:
    """List the rows that differ, or that did, with both versions. Newest first."""
    return await differences(request, hub.own, visible(hub, who, site_id), settled, limit, after)


@post(f"{SITE}/differences/{{difference_id:str}}/settle", action="manage_sync", status_code=200)
async def settle_difference(
    hub: TheHub,
    who: Caller,
    site_id: FromPath[str],
    difference_id: FromPath[str],
    data: JSONBody[Choice],
) -> DifferenceView:
    """Give both ends one side's version. If that side lacks the row, it is deleted."""
    site_id = visible(hub, who, site_id)
    return shown(await hub.twins.settle(site_id, difference_id, data.keep, who.name))


def _state(hub: Hub, site_id: str) -> CheckState:
    twins = hub.twins
    return CheckState(
        last=twins.last(site_id),
        open=len(twins.open(site_id)),
        running=twins.running(site_id),
        failure=twins.failures.get(site_id),
    )


ROUTES = [get_site_check, run_site_check, list_site_differences, settle_difference]
