"""Passes what a phone at home asks of the hub to its own gateway, which alone judges it.

The stamp on a secret says which site that is. A request with no true stamp goes on to the hub's own
routes, which know no phones, so a stranger never reaches a clinic's link.
"""

import re
from typing import Annotated, Any, TypeVar

import msgspec
from litestar import Response
from litestar.handlers import BaseRouteHandler
from litestar.types import ASGIApp, Receive, Scope, Send
from msgspec import Meta

from fogward.domain.errors import StoreError, ThrottledError, TooLargeError
from fogward.gateway.home.entries import NewEntry, calls_in
from fogward.gateway.uplink.phone_calls import ANSWERS, JOIN, MOST_BODY_BYTES, FromPhone, ToPhone
from fogward.hub import lanes
from fogward.hub.doorways import Doorways
from fogward.hub.hub import Hub
from fogward.hub.stranded import Stranded
from fogward.security.accounts import csrf_token
from fogward.security.roles import may
from fogward.security.stamps import unstamped
from fogward.web import access, csv_export
from fogward.web.api.common import Request
from fogward.web.api.home import Code, Joined
from fogward.web.api.sessions import LONGEST_COOKIE_S, cookie, end_session
from fogward.web.headers import INERT

T = TypeVar("T")

_MOST_ADDRESS = 300
_NO_LONGER = b'{"status":%d,"detail":"this code or link is no longer in force"}'
_MONTH = re.compile(r"\d{4}-\d\d", re.ASCII)


class JoinedAtHub(Joined, kw_only=True):
    patient_id: Annotated[str, Meta(pattern=r"^[0-9a-zA-Z_-]{1,64}\Z")]
    """The page puts it in addresses on the hub."""
    site_id: str = ""
    """Set by the hub, so that what a phone has kept for one site never goes to another."""


class PassPhones:
    def __init__(self, hub: Hub) -> None:
        self._own = hub.own
        self._doorways, self._lanes, self._stranded = Doorways(hub), lanes.Lanes(hub), Stranded(hub)

    async def handle(self, scope: Scope, receive: Receive, send: Send, next_app: ASGIApp) -> None:
        request, handler = Request(scope, receive), scope["route_handler"]
        response = None
        if request.method == "POST" and request.url.path in (JOIN, *ANSWERS):
            response = await self._by_link(request)
        elif request.url.path == JOIN or _is_for_phones(handler):
            response = await self._by_cookie(request)
        if response is None:
            return await next_app(scope, receive, send)
        return await response.to_asgi_response(None, request)(scope, receive, send)

    async def _by_link(self, request: Request) -> Response[Any] | None:
        code = _read(await _body(request), Code)
        if code is None or (site_id := self._doorways.site_of(code.secret, "link")) is None:
            return None
        access.check_origin(request)
        path, body = request.url.path, msgspec.json.encode(code)
        if path in ANSWERS:
            asking = FromPhone("POST", path, body=body)
            return _plain(await self._lanes.ask(site_id, code.secret, lanes.ENTRIES, asking))
        # The phone that it was until now is ended, but no site is shown another's secret.
        before = access.phone_secret(request)
        same = self._doorways.is_from(before, site_id, "cookie")
        asking = FromPhone("POST", path, body=body, secret=unstamped(before) if same else "")
        reply = await self._lanes.ask(site_id, code.secret, lanes.JOINS, asking)
        response = self._joined(request, site_id, reply)
        if reply.status == 200:
            end_session(self._own, access.identify(request), response)
        return response

    async def _by_cookie(self, request: Request) -> Response[Any] | None:
        stamped = access.phone_secret(request)
        if (site_id := self._doorways.site_of(stamped, "cookie")) is None:
            return None
        path, query, secret = request.url.path, request.url.query, unstamped(stamped)
        if len(path) + len(query) > _MOST_ADDRESS:
            raise TooLargeError(f"a phone's address may be {_MOST_ADDRESS} characters at most")
        body = b""
        if request.method != "GET":
            access.check_origin(request)
            access.check_csrf(request, stamped)
            body = await _body(request)
        asking = FromPhone(request.method, path, query, body, secret)
        entry = _read(body, NewEntry) if path.endswith("/home/entries") else None
        if entry and calls_in(entry):
            return _plain(await self._call(site_id, stamped, asking, entry))
        reply = await self._lanes.ask(site_id, stamped, _lane(asking), asking)
        if path == JOIN:
            return self._joined(request, site_id, reply)
        if path.endswith(".pdf") and reply.status == 200:
            month = request.query_params.get("month", "")
            name = f"report-{month}.pdf" if _MONTH.fullmatch(month) else "report.pdf"
            return _response(reply, "application/pdf", csv_export.download(name))
        return _plain(reply)

    async def _call(self, site_id: str, stamped: str, asking: FromPhone, call: NewEntry) -> ToPhone:
        try:
            reply = await self._lanes.ask(site_id, stamped, lanes.CALLS, asking)
        except (StoreError, ThrottledError):
            await self._stranded.sound(site_id, asking.secret, call)
            raise
        if reply.status >= 500:
            await self._stranded.sound(site_id, asking.secret, call)
        return reply

    def _joined(self, request: Request, site_id: str, reply: ToPhone) -> Response[Any]:
        """The one cookie is the hub's own making, and leads back to the site that was asked."""
        if reply.status != 200:
            return _plain(reply)
        joined = _read(reply.body, JoinedAtHub)
        if joined is None or not reply.secret:
            raise StoreError("the clinic's answer cannot be read")
        stamped = self._doorways.stamped(reply.secret, site_id, "cookie")
        joined.site_id, joined.csrf_token = site_id, csrf_token(stamped)
        name = access.phone_cookie_name(self._own)
        return Response(
            joined,
            cookies=[cookie(request, name, stamped, LONGEST_COOKIE_S)],
            media_type="application/json",
        )


def _is_for_phones(handler: BaseRouteHandler) -> bool:
    action: Any = handler.opt.get("action")
    return action not in (None, "enter") and (may("patient", action) or may("caretaker", action))


def _lane(asking: FromPhone) -> lanes.Lane:
    if asking.method != "GET":
        return lanes.ENTRIES
    return lanes.READS if asking.path.endswith((JOIN, "/today")) else lanes.REPORTS


async def _body(request: Request) -> bytes:
    if len(body := await request.body()) > MOST_BODY_BYTES:
        raise TooLargeError(f"a phone may send {MOST_BODY_BYTES:,} bytes at once")
    return body


def _read(body: bytes, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _plain(reply: ToPhone) -> Response[bytes]:
    if reply.status in (200, 201, 204):
        return _response(reply, "application/json", {})
    if reply.status < 400:
        raise StoreError("the clinic's answer cannot be read")
    problem = ToPhone(reply.status, reply.body or _NO_LONGER % reply.status)
    return _response(problem, "application/problem+json", {})


def _response(reply: ToPhone, media_type: str, headers: dict[str, str]) -> Response[bytes]:
    """The hub says what the body is, so a site's word can never act as one of its pages."""
    return Response(
        b"" if reply.status == 204 else reply.body,
        status_code=reply.status,
        media_type=media_type,
        headers=headers | {"Content-Security-Policy": INERT},
    )
