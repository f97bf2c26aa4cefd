"""Users, wall displays and API tokens."""

from datetime import datetime
from typing import Annotated, Any, Literal

from litestar import delete, get, patch, post
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from fogward.domain.errors import InvalidError
from fogward.domain.records import Credential, Role, User
from fogward.domain.sign_in import Method
from fogward.gateway.gateway import Gateway
from fogward.hub.hub import Hub
from fogward.security import staff
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Name,
    Page,
    Request,
    TheGateway,
    page_by_id,
)
from fogward.web.api.emergencies import AnyHub
from fogward.web.api.sessions import Password

USER = "/api/users/{user_id:str}"

UserRole = Literal["admin", "clinician", "viewer", "officer"]
State = Literal["active", "invited", "token only", "locked out", "disabled"]


Names = Annotated[tuple[Name, ...], Meta(min_length=1, max_length=1000)]


class Limited(Body, kw_only=True):
    wards: Names | None = None
    sites: Names | None = None
    """Wards by name, and at a hub sites by id. Null is no limit."""


class NewUser(Limited, kw_only=True):
    name: Name
    role: UserRole | Literal["display"]
    password: Password | None = None


class UserEdit(Body, kw_only=True):
    role: UserRole | UnsetType = UNSET
    disabled: bool | UnsetType = UNSET
    wards: Names | UnsetType | None = UNSET
    sites: Names | UnsetType | None = UNSET


class Reset(Body, kw_only=True):
    password: Password | None = None
    clear_factors: bool = False
    """Also remove their passkeys and codes. For an admin, only the console may."""


class NewToken(Limited, kw_only=True):
    name: Name
    role: UserRole


class UserView(Struct, kw_only=True):
    id: str
    name: str
    role: Role
    disabled: bool
    wards: tuple[str, ...] | None
    sites: tuple[str, ...] | None
    state: State
    """`invited` has a link to follow; `locked out` has no way in until they are reset."""
    screens: int
    """How many browsers they are signed in on."""
    factors: list[Method]
    """The kinds of second factor that they have."""
    link: str | None = None
    """A one-time link's path, good for a day. It is shown this once."""


class TokenView(Struct, kw_only=True):
    id: str
    name: str
    role: Role
    issued: datetime | None
    disabled: bool
    user_id: str
    """Its holder, whose role, wards and sites it has."""


class Token(Struct):
    token: str


@get("/api/users", action="manage_users")
async def list_users(
    request: Request,
    gateway: TheGateway,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[UserView]:
    held: dict[str | None, list[Credential]] = {}
    for credential in gateway.accounts.in_force():
        held.setdefault(credential.holder_id, []).append(credential)
    views = [_view(gateway, user, held.get(user.id, [])) for user in gateway.accounts.users]
    return page_by_id(request, views, limit, after)


@post("/api/users", action="manage_users")
async def add_user(
    gateway: TheGateway, hub: AnyHub, who: Caller, data: JSONBody[NewUser]
) -> UserView:
    """Add a person or a wall display. Without a password, the reply has a one-time `link`."""
    user = await gateway.accounts.add_user(**_checked(hub, data), by=who.name)
    if data.password is None:
        return await _reply(
            gateway, user.id, staff.reset_by_link(gateway.accounts, user.id, who.name)
        )
    return await _reply(gateway, user.id)


@patch(USER, action="manage_users")
async def edit_user(
    gateway: TheGateway, hub: AnyHub, who: Caller, user_id: FromPath[str], data: JSONBody[UserEdit]
) -> UserView:
    """Change a role or limits, disable or enable. The last admin stays an enabled admin."""
    staff.change(gateway.accounts, user_id, who.name, **_checked(hub, data))
    return await _reply(gateway, user_id)


@post(f"{USER}/reset", action="manage_users", status_code=200)
async def reset_user(
    gateway: TheGateway, who: Caller, user_id: FromPath[str], data: JSONBody[Reset | None] = None
) -> UserView:
    """End a user's sessions, and replace their password with the one given or a one-time `link`."""
    accounts, data, link = gateway.accounts, data or Reset(), None
    if data.clear_factors:
        staff.check_may_clear_factors(accounts, user_id, who)
    if data.password is None:
        link = staff.reset_by_link(accounts, user_id, who.name)
    else:
        await staff.set_password(accounts, user_id, data.password, who.name)
    if data.clear_factors:
        gateway.factors.clear(user_id, who.name)
    return await _reply(gateway, user_id, link)


@get("/api/tokens", action="manage_users")
async def list_tokens(
    request: Request,
    gateway: TheGateway,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[TokenView]:
    views = [
        TokenView(
            id=token.id,
            name=user.name,
            role=user.role,
            issued=token.issued,
            user_id=user.id,
            disabled=user.disabled,
        )
        for token in gateway.accounts.in_force()
        if token.kind == "token" and (user := gateway.accounts.users.get(token.holder_id or ""))
    ]
    return page_by_id(request, views, limit, after)


@post("/api/tokens", action="manage_users")
async def add_token(
    gateway: TheGateway, hub: AnyHub, who: Caller, data: JSONBody[NewToken]
) -> Token:
    """Make an API token. It is shown this once."""
    return await gateway.saved(
        Token(await gateway.accounts.add_token(**_checked(hub, data), by=who.name))
    )


@delete("/api/tokens/{token_id:str}", action="manage_users")
async def revoke_token(gateway: TheGateway, who: Caller, token_id: FromPath[str]) -> None:
    staff.revoke_token(gateway.accounts, token_id, who.name)
    await gateway.saved(None)


def _checked(hub: Hub | None, data: Body) -> dict[str, Any]:
    given = data.given()
    for site_id in given.get("sites") or ():
        if hub is None or hub.members.all.get(site_id) is None:
            raise InvalidError(f"sites takes the ids of a hub's sites, and not {site_id!r:.60}")
    return given


async def _reply(gateway: Gateway, user_id: str, secret: str | None = None) -> UserView:
    held = [each for each in gateway.accounts.in_force() if each.holder_id == user_id]
    view = _view(gateway, staff.find(gateway.accounts, user_id), held)
    return await gateway.saved(replace(view, link=secret and f"/welcome#{secret}"))


def _view(gateway: Gateway, user: User, held: list[Credential]) -> UserView:
    kinds = [credential.kind for credential in held]
    screens = kinds.count("session") + kinds.count("display")
    state: State = "token only" if "token" in kinds else "locked out"
    if user.disabled:
        state = "disabled"
    elif gateway.accounts.sittings.can_unlock(user) or screens:
        state = "active"
    elif "link" in kinds or "reset" in kinds:
        state = "invited"
    return UserView(
        id=user.id,
        name=user.name,
        role=user.role,
        disabled=user.disabled,
        wards=user.wards,
        sites=user.sites,
        state=state,
        screens=screens,
        factors=gateway.factors.methods(user.id),
    )


ROUTES = [list_users, add_user, edit_user, reset_user, list_tokens, add_token, revoke_token]
