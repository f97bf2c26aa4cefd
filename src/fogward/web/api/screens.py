"""The screens that people are signed in on, and how soon an idle one locks."""

from datetime import datetime

from litestar import delete, get, put
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Struct

from fogward.domain.errors import NotFoundError
from fogward.domain.sign_in import Method
from fogward.gateway.gateway import Gateway
from fogward.security.accounts import Principal
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Page,
    Request,
    TheGateway,
    page_by_id,
)


class SessionView(Struct, kw_only=True):
    id: str
    user_id: str
    name: str
    browser: str
    address: str
    """Where it signed in from."""
    methods: tuple[Method, ...]
    began: datetime | None
    active: datetime
    locked: bool
    """Locked or expired: it gets alarms with no names, and nothing else."""
    this: bool
    """Whether it is the caller's."""


class Idle(Body, kw_only=True):
    minutes: int
    """How long a screen may go untouched before it locks. 0 is for ever."""


@get("/api/account/sessions", action="secure_account")
async def list_own_sessions(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[SessionView]:
    views = [_view(gateway, each, who) for each in _own(gateway, who)]
    return page_by_id(request, views, limit, after)


@delete("/api/account/sessions/{session_id:str}", action="secure_account")
async def end_own_session(gateway: TheGateway, who: Caller, session_id: FromPath[str]) -> None:
    await _end(gateway, _own(gateway, who), session_id, who)


@get("/api/sessions", action="manage_users")
async def list_sessions(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[SessionView]:
    views = [_view(gateway, each, who) for each in gateway.accounts.sessions()]
    return page_by_id(request, views, limit, after)


@delete("/api/sessions/{session_id:str}", action="manage_users")
async def end_any_session(gateway: TheGateway, who: Caller, session_id: FromPath[str]) -> None:
    """Sign a screen out. If a page is open there, it sounds to say that it has stopped."""
    await _end(gateway, gateway.accounts.sessions(), session_id, who)


@get("/api/idle-lock", action="manage_users")
async def get_idle_lock(gateway: TheGateway) -> Idle:
    return Idle(minutes=gateway.accounts.sittings.idle_lock.minutes)


@put("/api/idle-lock", action="manage_users")
async def set_idle_lock(gateway: TheGateway, who: Caller, data: JSONBody[Idle]) -> Idle:
    gateway.accounts.sittings.set_idle_minutes(data.minutes, who.name)
    return await gateway.saved(data)


def _own(gateway: Gateway, who: Principal) -> list[Principal]:
    return [each for each in gateway.accounts.sessions() if each.id == who.id]


async def _end(gateway: Gateway, among: list[Principal], session_id: str, who: Principal) -> None:
    if all(each.credential.id != session_id for each in among):
        raise NotFoundError(f"there is no session with the id {session_id!r:.60}")
    gateway.accounts.revoke(lambda old: old.id == session_id, who.name)
    await gateway.saved(None)


def _view(gateway: Gateway, holder: Principal, who: Principal) -> SessionView:
    session, sittings = holder.credential, gateway.accounts.sittings
    sitting = sittings.of(session)
    return SessionView(
        id=session.id,
        user_id=holder.id,
        name=holder.name,
        browser=sitting.browser,
        address=sitting.address,
        methods=sitting.methods,
        began=session.issued,
        active=sittings.last_active(session),
        locked=holder.locked,
        this=session.id == who.credential.id,
    )


ROUTES = [
    list_own_sessions,
    end_own_session,
    list_sessions,
    end_any_session,
    get_idle_lock,
    set_idle_lock,
]
