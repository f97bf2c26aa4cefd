"""Puts a request that came through the hub to this gateway's own routes."""

from typing import Any

import httpx

from fogward.domain.errors import TooLargeError
from fogward.domain.records import Credential
from fogward.domain.sync import Asker
from fogward.gateway.uplink.calls import Asking, Reply
from fogward.gateway.uplink.link import MOST_BYTES
from fogward.gateway.uplink.orders import signature
from fogward.security.accounts import Principal


async def respond(app: Any, asking: Asking) -> Reply:
    async def as_relayed(scope: Any, receive: Any, send: Any) -> None:
        scope["state"] = {"relayed": asking.by and _principal(asking.by)}
        await app(scope, receive, send)

    url = httpx.URL(scheme="https", host="hub", path=asking.path, query=asking.query.encode())
    request = httpx.Request(asking.method, url, headers=asking.headers, content=asking.body)
    response = await httpx.ASGITransport(as_relayed, client=("hub", 0)).handle_async_request(
        request
    )
    body = await response.aread()
    if len(body) > MOST_BYTES // 2:
        raise TooLargeError("the gateway's reply is too large to pass through the hub")
    return Reply(response.status_code, response.headers.multi_items(), body)


def _principal(asker: Asker) -> Principal:
    """Whoever they are at the hub, they are at most a clinician here."""
    role = "clinician" if asker.role == "admin" else asker.role
    credential = Credential(kind="token", digest="", holder_id=None)
    return Principal(f"hub/{asker.id}", signature(asker.name), role, credential)
