"""Where gateways join the hub, and dial it."""

import asyncio
from contextlib import suppress

from litestar import post, websocket
from litestar.exceptions import WebSocketDisconnect
from litestar.params import JSONBody

from fogward.domain.audit import Deed
from fogward.domain.errors import CredentialError
from fogward.gateway.uplink.calls import JOIN_PATH, LINK_PATH, REFUSED, Joined, Joining
from fogward.gateway.uplink.link import Link
from fogward.security.refusals import SLOW_S
from fogward.web import access
from fogward.web.api.common import Request
from fogward.web.api.live import WebSocket
from fogward.web.hub.common import TheHub
from fogward.web.refusing import address_of


@post(JOIN_PATH, action="enter")
async def join(request: Request, hub: TheHub, data: JSONBody[Joining]) -> Joined:
    """Trade a one-time code for a gateway's token. `fogward hub join` calls this."""
    member, token = hub.members.join(data.secret, data.site_id, address_of(request))
    hub.hang_up(member.id)
    hub.own.audit.write(Deed(act="enrolled a gateway", about=member.id))
    joined = Joined(site_id=member.id, name=member.name, token=token)
    if data.site_id is None:
        joined.origins = await hub.site(member.id).with_copy(lambda copy: copy.origins())
    return await hub.own.saved(joined)


@websocket(LINK_PATH, action="enter")
async def link(socket: WebSocket, hub: TheHub) -> None:
    """A gateway's token opens this and nothing else, so no site can read another's patients."""
    await socket.accept()
    with suppress(WebSocketDisconnect, ConnectionError, RuntimeError):
        try:
            await hub.attend(
                access.bearer(socket) or "", Link(socket.send_bytes, socket.receive_bytes)
            )
        except CredentialError as error:
            if hub.own.sentry.refusals.note("the hub link", address_of(socket)):
                await asyncio.sleep(SLOW_S)
            await socket.close(REFUSED, str(error))
        else:
            await socket.close()


ROUTES = [join, link]
