"""Puts a request that came through the hub to this gateway's own routes."""

import logging
import re
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx

from fogward.domain.errors import FogwardError, ForbiddenError, TooLargeError
from fogward.domain.records import Credential
from fogward.domain.sync import Asker, Doorway
from fogward.gateway.gateway import Gateway
from fogward.gateway.uplink.calls import Asking, Reply
from fogward.gateway.uplink.link import MOST_BYTES, Link, LinkError
from fogward.gateway.uplink.orders import signature
from fogward.gateway.uplink.phone_calls import ANSWERS, DOORWAY, JOIN, PHONE, FromPhone, ToPhone
from fogward.security.accounts import Principal, csrf_token
from fogward.web import access
from fogward.web.public import public_origin

logger = logging.getLogger(__name__)

_OF_A_PATIENT = re.compile(r"/api/patients(/[\w-]+){2,}(\.pdf)?", re.ASCII)
"""No route here is open to all, so the guard holds the request to what its phone may do."""


async def respond(app: Any, asking: Asking) -> Reply:
    by = asking.by
    response = await _put(
        app, asking, {"relayed": by and _principal(by), "on_display": by and by.on_display}
    )
    return Reply(response.status_code, response.headers.multi_items(), response.content)


async def attend_phones(app: Any, gateway: Gateway, link: Link) -> None:
    """Answer the phones that come through the hub, and learn where they are to find it."""
    link.answer(PHONE, partial(_respond_to_phone, app, gateway))
    try:
        given = await link.call(DOORWAY, True)
        gateway.uplink.set_doorway(Doorway(given.url and public_origin(given.url), given.key))
    except LinkError:
        raise
    except FogwardError as error:
        logger.warning("The hub has given no address for phones: %s.", error)


async def _respond_to_phone(app: Any, gateway: Gateway, asked: FromPhone) -> ToPhone:
    """It meets the same guard as a phone on the site's own network, with no word from the hub."""
    if asked.path not in (JOIN, *ANSWERS) and not _OF_A_PATIENT.fullmatch(asked.path):
        raise ForbiddenError("a phone cannot do this through the hub")
    name, before = access.phone_cookie_name(gateway), gateway.store.log.last_id
    headers = [
        ("content-type", "application/json"),
        ("cookie", f"{name}={asked.secret}"),
        ("x-csrf-token", csrf_token(asked.secret)),
    ]
    asking = Asking(
        method=asked.method, path=asked.path, query=asked.query, headers=headers, body=asked.body
    )
    response = await _put(app, asking, {})
    secret = response.cookies.get(name) or ""
    if secret and secret != asked.secret and (sender := gateway.uplink.sender):
        # The copy must know a phone from its first second, to vouch for it if the link goes.
        with suppress(FogwardError):
            await sender.flush(before)
    return ToPhone(response.status_code, response.content, secret)


async def _put(app: Any, asking: Asking, state: dict[str, Any]) -> httpx.Response:
    async def with_state(scope: Any, receive: Any, send: Any) -> None:
        scope["state"] = state
        await app(scope, receive, send)

    # The hub has decoded the path, so it can hold anything, and must not be decoded twice.
    path, query = quote(asking.path), quote(asking.query, "%&=+")
    url = httpx.URL(scheme="https", host="hub", path=path, query=query.encode())
    request = httpx.Request(asking.method, url, headers=asking.headers, content=asking.body)
    response = await httpx.ASGITransport(with_state, client=("hub", 0)).handle_async_request(
        request
    )
    response.request = request
    if len(await response.aread()) > MOST_BYTES // 2:
        raise TooLargeError("the gateway's reply is too large to pass through the hub")
    return response


def _principal(asker: Asker) -> Principal:
    """Whoever they are at the hub, they are at most a clinician here."""
    role = "clinician" if asker.role == "admin" else asker.role
    credential = Credential(kind="token", digest="", holder_id=None)
    return Principal(f"hub/{asker.id}", signature(asker.name), role, credential, reach=asker.reach)
