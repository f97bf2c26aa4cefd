"""Who is at a screen: signing in, over a display or another user, and signing out."""

import re
from typing import Annotated, Any

from litestar import Response, delete, get, post, put
from litestar.datastructures import Cookie
from litestar.params import JSONBody
from msgspec import Meta, Struct

from fogward.domain.errors import ConflictError, CredentialError, ForbiddenError, InvalidError
from fogward.domain.records import Role, User
from fogward.domain.sign_in import Method
from fogward.domain.time import DAY
from fogward.gateway.gateway import Gateway
from fogward.security import staff
from fogward.security.accounts import Principal, csrf_token
from fogward.security.entrance import Proof
from fogward.security.roles import may
from fogward.web import access
from fogward.web.api.common import Body, Caller, Name, Request, TheGateway
from fogward.web.refusing import address_of

Password = Annotated[str, Meta(max_length=1000)]

LONGEST_COOKIE_S = 400 * DAY
"""Browsers keep no cookie longer, so a display's is renewed whenever it asks who it is.

A session's lasts as long, since a screen whose session has expired still gets its alarms by it.
"""
_BROWSERS = {
    "Edg": "Edge",
    "Firefox|FxiOS": "Firefox",
    "Chrome|CriOS": "Chrome",
    "Safari": "Safari",
}
_SYSTEMS = ("Android", "iPhone", "iPad", "Windows", "Mac", "CrOS", "Linux")


class SignIn(Body, kw_only=True):
    name: Name
    password: Password


class Link(Body, kw_only=True):
    secret: str
    name: Name | None = None
    password: Password | None = None


class NewPassword(Body, kw_only=True):
    current: Password
    password: Password


class Session(Struct, kw_only=True):
    user_id: str
    name: str
    role: Role
    display: str | None
    """The name of the wall display that this browser is, whoever is signed in over it."""
    csrf_token: str
    """Send it as `X-CSRF-Token` with every request that changes something."""
    needs_factor: bool = False
    """An admin who can do no admin work here until they have added, or given, a second factor."""


class SecondStep(Struct, kw_only=True):
    """The reply, with status 202, when a second factor must follow."""

    ticket: str
    methods: list[Method]


@get("/api/session", action="hold_session")
async def get_session(request: Request, gateway: TheGateway, who: Caller) -> Response[Session]:
    """Say who the caller is."""
    display = access.display_of(request)
    response = Response(_session(who, display, access.session_secret(request)))
    if display:
        response.set_cookie(_display_cookie(request, gateway, access.display_secret(request)))
    return response


@post("/api/session", action="enter", also=202, status_code=200)
async def sign_in(
    request: Request, gateway: TheGateway, data: JSONBody[SignIn]
) -> Response[Session | SecondStep]:
    """Sign in. This ends the browser's last session, and its open streams pass to the new one."""
    at = _at_screen(request)
    user = await gateway.accounts.prove(data.name, data.password, address_of(request), at)
    outcome = gateway.entrance.admit(user, "password", access.locked_at(request))
    return await _go_on(request, gateway, user, outcome)


@post("/api/session/link", action="enter", also=202, status_code=200)
async def follow_link(
    request: Request, gateway: TheGateway, data: JSONBody[Link]
) -> Response[Session | SecondStep]:
    """Use a one-time link. A reset needs a password, and the first admin's a name as well."""
    user = await gateway.accounts.follow_link(data.secret, data.name, data.password)
    if user.role != "display":
        return await _go_on(request, gateway, user, gateway.entrance.admit(user, "link"))
    secret = gateway.accounts.issue("display", user.id, user.name)
    response: Response[Any] = Response(_session(user, user, secret))
    response.set_cookie(_display_cookie(request, gateway, secret))
    # The admin who opened the link must not be left signed in on the wall.
    end_session(gateway, _at_screen(request), response)
    return await gateway.saved(response)


@delete("/api/session", action="hold_session", while_locked=True)
async def sign_out(gateway: TheGateway, who: Caller) -> Response[None]:
    """Sign out. A wall display goes back to being one."""
    response = Response(None, status_code=204)
    end_session(gateway, who, response)
    return await gateway.settled(response)


@post("/api/session/activity", action="hold_session", status_code=204)
async def note_activity(gateway: TheGateway, who: Caller) -> None:
    """Say that a person is at the screen, which puts off its lock. No other call does."""
    if who.credential.kind == "session":
        gateway.accounts.sittings.touch(who.credential)


@post("/api/session/lock", action="hold_session", status_code=204)
async def lock(gateway: TheGateway, who: Caller) -> None:
    """Lock the screen now. It goes on showing and sounding alarms, with no names."""
    accounts = gateway.accounts
    if not accounts.sittings.can_unlock(person(gateway, who)):
        raise ConflictError(f"{who.name} has neither a password nor a passkey to unlock it with")
    accounts.lock(who.credential, who.name)
    await gateway.settled(None)


@put("/api/session/password", action="change_password", status_code=204)
async def change_password(
    request: Request, gateway: TheGateway, who: Caller, data: JSONBody[NewPassword]
) -> None:
    """Change the caller's own password, and end their other sessions."""
    try:
        await gateway.accounts.prove(who.name, data.current, address_of(request), who)
    except CredentialError:
        raise InvalidError("the current password is wrong") from None
    await staff.set_password(gateway.accounts, who.id, data.password, who.name, who.credential)
    await gateway.saved(None)


def person(gateway: Gateway, who: Principal) -> User:
    """Return the user of a session. A token or a display is refused."""
    if who.credential.kind != "session":
        raise ConflictError("only a person who has signed in can do this")
    return staff.find(gateway.accounts, who.id)


async def _go_on(
    request: Request, gateway: Gateway, user: User, outcome: Proof | str
) -> Response[Any]:
    if isinstance(outcome, Proof):
        return await begin(request, gateway, outcome)
    step = SecondStep(ticket=outcome, methods=gateway.factors.methods(user.id))
    return await gateway.settled(Response(step, status_code=202))


async def begin(request: Request, gateway: Gateway, proof: Proof) -> Response[Session]:
    user, display = proof.user, access.display_of(request)
    if display and not may(user.role, "view"):
        raise ForbiddenError("this screen sounds the ward's alarms; sign in on another")
    secret = gateway.accounts.begin_session(
        user,
        _at_screen(request),
        on_display=display is not None,
        address=address_of(request),
        browser=_browser(request.headers.get("user-agent", "")),
        methods=proof.methods,
        proved=proof.proved,
    )
    session = _session(gateway.accounts.identify(secret, "session") or user, display, secret)
    given = cookie(request, access.cookie_name(gateway), secret, LONGEST_COOKIE_S)
    return await gateway.settled(Response(session, cookies=[given]))


def _at_screen(request: Request) -> Principal | None:
    return access.identify(request) or access.locked_at(request)


def _browser(agent: str) -> str:
    """Name a browser well enough for its user to know it in a list."""
    browser = next((name for mark, name in _BROWSERS.items() if re.search(mark, agent)), None)
    system = next((name for name in _SYSTEMS if name in agent), None)
    return " on ".join(filter(None, (browser, system))) or agent[:40]


def end_session(gateway: Gateway, who: Principal | None, response: Response[Any]) -> None:
    if who and who.credential.kind == "session":
        gateway.accounts.revoke(lambda each: each.id == who.credential.id, who.name)
    response.delete_cookie(access.cookie_name(gateway))


def _session(user: User | Principal, display: User | Principal | None, secret: str) -> Session:
    return Session(
        user_id=user.id,
        name=user.name,
        role=user.role,
        display=display.name if display else None,
        csrf_token=csrf_token(secret),
        needs_factor=isinstance(user, Principal) and user.needs_factor,
    )


def _display_cookie(request: Request, gateway: Gateway, secret: str) -> Cookie:
    return cookie(request, access.display_cookie_name(gateway), secret, LONGEST_COOKIE_S)


def cookie(request: Request, name: str, secret: str, lasts_s: float) -> Cookie:
    # Behind a proxy that has not been named, only the page's origin tells of its TLS.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    return Cookie(
        key=name, value=secret, max_age=int(lasts_s), httponly=True, secure=secure, samesite="lax"
    )


ROUTES = [get_session, sign_in, follow_link, sign_out, note_activity, lock, change_password]
