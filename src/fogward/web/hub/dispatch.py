"""Decides who answers a request at the hub: the hub itself, a site's copy, or a site's gateway.

A request is about a site if it names one of its patients, devices or alarms, or gives `site`.
Reading is done from the copy, so it works while the link is down. Only a gateway writes its log.
"""

import re
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from litestar import Response
from litestar.handlers import BaseRouteHandler
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Receive, Scope, Send
from msgspec.structs import replace

from fogward.domain.errors import (
    ConflictError,
    InvalidError,
    NotFoundError,
    StoreError,
)
from fogward.domain.sync import Asker, Order
from fogward.gateway.uplink.calls import ASK, Asking, Reply
from fogward.gateway.uplink.link import LinkError
from fogward.hub.hub import Hub
from fogward.security.accounts import Principal
from fogward.security.roles import THROUGH_THE_HUB
from fogward.web import access, reach
from fogward.web.api.common import Request
from fogward.web.fhir.routes import MOST_QUERY_BYTES
from fogward.web.headers import INERT
from fogward.web.hub.common import named_site, sites_of

_IDS = ("patient_id", "alarm_id", "device_id", "patient", "subject")
_OWN_PATHS = re.compile(r"/(models|api/(models|status|timing|circles|hub)|fhir/metadata)?")
"""What a hub has of its own, as any gateway does. With a site named, they are that site's."""
_NEVER_A_SITES = re.compile(r"/status|/api/(sites|orders)(/.*)?")
_NOT_IN_A_COPY = re.compile(
    r"/api/(status|hub|circles|bluetooth|set-aside)"
    r"|/api/(devices/\w+/messages|patients/\w+/(circle|sensors))"
)
"""What only a gateway knows: its own state, its channels, its sensors, and what it refused."""
_CAN_WAIT = re.compile(
    r"POST /api/alarms/\w+/(acknowledge|close)"
    r"|PATCH /api/patients/\w+(/care)?"
    r"|(PUT|DELETE) /api/patients/\w+/limits/\w+"
    r"|(POST|PUT) /api/patients/\w+/(notes|record)(/\w+)*"
)
"""The changes that still make sense when they arrive late."""
_MOST_ORDER_BYTES = 64 << 10
_NEXT = b'"next":"https://hub/'
_PASSED_BACK = ("content-type", "content-disposition", "retry-after")
_JSON = ("application/json", "application/problem+json", "application/fhir+json")
_DOWNLOADS = ("text/csv", "application/pdf", "application/zip", "audio/wav")
_FILE_NAME = re.compile(r'attachment; filename="[\w .-]{1,200}"', re.ASCII)


class Dispatch:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    async def handle(self, scope: Scope, receive: Receive, send: Send, next_app: ASGIApp) -> None:
        handler: BaseRouteHandler = scope["route_handler"]
        if handler.opt.get("action") not in THROUGH_THE_HUB or handler.opt.get("own"):
            return await next_app(scope, receive, send)
        request = Request(scope, receive)
        who = access.check(request, handler)
        assert who is not None
        if _NEVER_A_SITES.fullmatch(request.url.path):
            return await next_app(scope, receive, send)
        site_id = request.state.site_id = self._site_of(request, who, await _form_of(request))
        reading = request.method in ("GET", "HEAD") or handler.opt["action"] in ("view", "export")
        if site_id and (not reading or _NOT_IN_A_COPY.fullmatch(request.url.path)):
            if who.reach.limited:  # The gateway checks again, against what it knows now.
                await reach.check(request, handler, who, await self._hub.view(site_id))
            return await (await self._pass_on(request, who, site_id))(scope, receive, send)
        if site_id:
            request.state.view = await self._hub.view(site_id)
            request.state.member = self._hub.members.all[site_id]
        return await next_app(scope, receive, send)

    def _site_of(
        self, connection: access.Connection, who: Principal, form: dict[str, str]
    ) -> str | None:
        """Return the site that a request is about, or None if it is about the hub."""
        visible, site_id = sites_of(self._hub, who), named_site(connection)
        given = {**form, **connection.query_params, **connection.path_params}
        # FHIR names a record by `Patient/ID`, or by the last part of its path.
        named = [str(given[name]).rpartition("/")[2] for name in _IDS if given.get(name)]
        # The path comes first, or a query could send one site's change to another's gateway.
        for record_id in (*map(str, connection.path_params.values()), *named):
            if found := self._hub.catalogue.find(record_id):
                if found[0] not in visible:
                    connection.state.site_id = found[0]
                    raise reach.OutOfReachError
                return found[0]
        if site_id and site_id not in visible:
            raise NotFoundError(f"there is no site with the id {site_id!r:.60}")
        if named or _OWN_PATHS.fullmatch(connection.url.path):
            # An alarm that no site has may be the hub's own. Anything else is not found there.
            return None if "alarm_id" in given else site_id
        own = list(filter(who.reach.has_site, visible))
        if site_id is None and len(own) != 1:
            raise InvalidError("a hub holds many sites; name one with ?site=ID, from /api/sites")
        return site_id or own[0]

    async def _pass_on(self, request: Request, who: Principal, site_id: str) -> ASGIResponse:
        asking = Asking(
            method=request.method,
            path=request.scope["path"],
            query=request.url.query,
            headers=[("content-type", request.headers.get("content-type", "application/json"))],
            body=await request.body(),
            by=Asker(who.id, who.name, who.role, who.reach.at(site_id), access.on_display(request)),
        )
        record_id = request.path_params.get("alarm_id") or request.path_params.get("patient_id")
        if record_id and _CAN_WAIT.fullmatch(f"{asking.method} {asking.path}"):
            return await self._order(request, asking, site_id, record_id)
        reply = await ask(self._hub, site_id, asking)
        reply.body = reply.body.replace(_NEXT, b'"next":"%s' % str(request.base_url).encode())
        return relayed(reply)

    async def _order(
        self, request: Request, asking: Asking, site_id: str, record_id: str
    ) -> ASGIResponse:
        found = self._hub.catalogue.find(record_id)
        if found is None:
            raise NotFoundError(f"there is nothing with the id {record_id!r:.60}")
        if self._hub.members.all[site_id].digest is None:
            raise ConflictError("that site's gateway has been revoked, so nothing can reach it")
        assert asking.by is not None
        # Others read an order, and must not learn from it whom else its asker has opened.
        opened = asking.by.reach.opened & {found[2]}
        order = Order(
            site_id=site_id,
            patient_id=found[2],
            record_id=record_id,
            seen=found[1],
            method=asking.method,
            path=asking.path,
            query=asking.query,
            body=_checked(asking.body),
            by=replace(asking.by, reach=replace(asking.by.reach, opened=opened)),
            time=self._hub.own.clock.moment(),
        )
        outcome = await self._hub.orders.place(order, self._hub.site(site_id))
        if outcome and outcome.reply:
            return relayed(outcome.reply)
        if outcome and outcome.cause:
            raise ConflictError(outcome.cause)
        waiting = Response(order, status_code=202, headers={"Location": f"/api/orders/{order.id}"})
        return waiting.to_asgi_response(None, request)


def describe_dispatch(
    method: str, path: str, handler: BaseRouteHandler, operation: dict[str, Any]
) -> None:
    """Add to a route's OpenAPI what `Dispatch` reads and answers for it."""
    if handler.opt["action"] not in THROUGH_THE_HUB or _NEVER_A_SITES.fullmatch(path):
        return
    given = operation.setdefault("parameters", [])
    if not any(each["name"] == "site" or each["in"] == "path" for each in given):
        about = "The id of the site that is meant, from /api/sites."
        given.append(
            {"name": "site", "in": "query", "description": about, "schema": {"type": "string"}}
        )
    if _CAN_WAIT.fullmatch(re.sub(r"[{}]", "", f"{method} {path}")):
        operation["responses"]["202"] = {
            "description": "The link is down, and this order waits for it.",
            "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Order"}}},
        }


async def ask(hub: Hub, site_id: str, asking: Asking) -> Reply:
    """Return a gateway's own reply to a request, or say plainly that there is none."""
    name, link = hub.members.all[site_id].name, hub.site(site_id).link
    if link is None:
        so = "and only it knows this" if asking.method == "GET" else "so this has not been done"
        raise StoreError(f"{name} cannot be reached, {so}")
    try:
        return await link.call(ASK, asking)
    except LinkError:
        raise StoreError(f"the link to {name} broke, so this may not have been done") from None


def relayed(reply: Reply) -> ASGIResponse:
    headers = {name: value for name, value in reply.headers if name in _PASSED_BACK}
    # The body is a gateway's word, and must not act as one of the hub's pages, scripts or styles.
    headers["content-security-policy"] = INERT
    media_type = headers.pop("content-type", "application/json").partition(";")[0].strip().lower()
    named = _FILE_NAME.fullmatch(headers.pop("content-disposition", ""))
    if named or media_type not in _JSON:
        headers["content-disposition"] = named[0] if named else "attachment"
    if media_type not in (*_JSON, *_DOWNLOADS):
        media_type = "application/octet-stream"
    return ASGIResponse(
        body=reply.body, status_code=reply.status, headers=headers, media_type=media_type
    )


async def _form_of(request: Request) -> dict[str, str]:
    """A FHIR search may name its patient in its body."""
    if not request.url.path.endswith("/_search"):
        return {}
    return dict(parse_qsl((await request.body())[:MOST_QUERY_BYTES].decode(errors="replace")))


def _checked(body: bytes) -> str:
    """Refuse at once what the gateway could only refuse later."""
    if len(body) > _MOST_ORDER_BYTES:
        raise InvalidError(f"a change made at the hub may be {_MOST_ORDER_BYTES:,} bytes at most")
    try:
        msgspec.json.decode(body or b"{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidError(f"the body must be a JSON object: {error}") from None
    return body.decode()
