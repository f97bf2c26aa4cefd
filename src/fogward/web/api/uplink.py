"""This gateway's enrolment with a hub."""

from litestar import delete, get, patch, post
from litestar.params import JSONBody

from fogward.domain.errors import ConflictError
from fogward.domain.sync import Cap
from fogward.gateway.uplink.uplink import SyncState
from fogward.web.api.common import Body, Caller, Name, TheGateway

HUB = "/api/hub"


class Capping(Body, kw_only=True):
    cap_kbit_s: Cap | None = None


class Enrolling(Capping, kw_only=True):
    url: Name
    code: Name


@get(HUB, action="view", reach="no_patients")
async def sync_state(gateway: TheGateway) -> SyncState:
    """Say how sync stands: the link, the last confirmed batch and the backlog."""
    return await gateway.uplink.state()


@post(HUB, action="manage_sync")
async def enrol(gateway: TheGateway, who: Caller, data: JSONBody[Enrolling]) -> SyncState:
    """Join a hub with its one-time code. Everything in the store is then sent there."""
    if gateway.site.part == "hub":
        raise ConflictError("a hub cannot join another")
    await gateway.uplink.join(data.url, data.code, data.cap_kbit_s, who.name)
    await gateway.saved(None)
    return await gateway.uplink.state()


@patch(HUB, action="manage_sync")
async def set_cap(gateway: TheGateway, who: Caller, data: JSONBody[Capping]) -> SyncState:
    """Limit the bandwidth that sync uses. null lifts the limit."""
    gateway.uplink.set_cap(data.cap_kbit_s, who.name)
    await gateway.saved(None)
    return await gateway.uplink.state()


@delete(HUB, action="manage_sync")
async def leave(gateway: TheGateway, who: Caller) -> None:
    """Stop syncing. The hub keeps what it has, and pruning no longer waits for it."""
    gateway.uplink.leave(who.name)
    await gateway.saved(None)


ROUTES = [sync_state, enrol, set_cap, leave]
