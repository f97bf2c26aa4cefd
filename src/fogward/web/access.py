"""The one check that every route and stream passes: who is asking, and may they?"""

import hmac
from functools import partial
from typing import Any

from litestar.connection import ASGIConnection, WebSocket
from litestar.enums import ScopeType
from litestar.exceptions import WebSocketException
from litestar.handlers import BaseRouteHandler

from fogward.domain.errors import CredentialError, ForbiddenError
from fogward.gateway.gateway import Gateway
from fogward.security.accounts import Principal, csrf_token
from fogward.security.roles import ALLOWED, THROUGH_THE_HUB, Action, may

Connection = ASGIConnection[Any, Any, Any, Any]

SIGNED_OUT = 4401

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_AT_THE_BEDSIDE: tuple[Action, ...] = (
    "answer_alarms",
    "chart",
    "manage_patients",
    "set_limits",
    "export",
)


def gateway_of(connection: Connection) -> Gateway:
    gateway: Gateway = connection.app.state.gateway
    return gateway


def site_of(connection: Connection) -> Gateway:
    """Return the gateway whose patients a request is about: at a hub, the view of a site."""
    view: Gateway | None = connection.state.get("view")
    return view or gateway_of(connection)


def cookie_name(gateway: Gateway) -> str:
    """Browsers share cookies between ports, so two gateways on one machine need two names."""
    return f"fogward_{gateway.store.log.site_id[-8:]}"


def display_cookie_name(gateway: Gateway) -> str:
    """A display has a cookie of its own, which outlasts the sessions begun over it."""
    return f"{cookie_name(gateway)}_display"


def display_secret(connection: Connection) -> str:
    return connection.cookies.get(display_cookie_name(gateway_of(connection)), "")


def display_of(connection: Connection) -> Principal | None:
    """Return the wall display that this browser is, whoever is signed in over it."""
    return gateway_of(connection).accounts.identify(display_secret(connection), "display")


def on_display(connection: Connection) -> bool:
    """Anyone who passes can read a wall display, here or at the hub that relays for one."""
    return bool(connection.state.get("on_display") or display_of(connection))


def may_locate(connection: Connection, who: Principal) -> bool:
    return who.may("view_position") and not on_display(connection)


def phone_cookie_name(gateway: Gateway) -> str:
    return f"{cookie_name(gateway)}_phone"


def phone_secret(connection: Connection) -> str:
    return connection.cookies.get(phone_cookie_name(gateway_of(connection)), "")


def phone_of(connection: Connection) -> Principal | None:
    """Return the patient or caretaker whose phone this browser is, whoever is signed in on it."""
    return gateway_of(connection).accounts.identify(phone_secret(connection), "phone")


def session_secret(connection: Connection) -> str:
    """Return the browser's secret in force: its session's, or else its display's."""
    gateway = gateway_of(connection)
    secret = connection.cookies.get(cookie_name(gateway), "")
    lapsed = not gateway.accounts.identify(secret, "session")
    return display_secret(connection) if lapsed and display_of(connection) else secret


def identify(connection: Connection) -> Principal | None:
    """Return the holder of the request's bearer token, or else whoever is at its screen."""
    if "relayed" in connection.state:
        relayed: Principal | None = connection.state.relayed
        return relayed
    accounts = gateway_of(connection).accounts
    if (token := bearer(connection)) is not None:
        return accounts.identify(token, "token", "device")
    # A stream keeps the cookies that it opened with, so it follows its screen from user to user.
    if screen := connection.state.get("screen"):
        return accounts.at_screen(screen) or display_of(connection)
    principal = accounts.identify(session_secret(connection), "session", "display")
    connection.state.screen = principal and principal.credential.screen
    return principal


def locked_at(connection: Connection) -> Principal | None:
    """Return whose screen this is, if it is locked. It reaches only routes with `while_locked`."""
    if bearer(connection) is not None or identify(connection):
        return None
    gateway = gateway_of(connection)
    secret = connection.cookies.get(cookie_name(gateway), "")
    if who := gateway.accounts.locked(secret, connection.state.get("screen")):
        connection.state.screen = who.credential.screen
    return who


def locked_viewer(connection: Connection) -> Principal | None:
    """Return whose screen this is, if it is locked and has alarms to go on sounding."""
    who = locked_at(connection)
    return who if who and who.may("view") else None


def controls(connection: Connection) -> dict[Action, bool]:
    """Say which actions a page is to have controls for.

    A display's page holds a nurse's too, hidden, so that signing in over it needs no reload.
    Its script learns which to hide by asking for the page again with `X-Own-Controls`.
    """
    user = identify(connection)
    role = user.role if user else None
    lent = _AT_THE_BEDSIDE if role == "display" else ()
    if "x-own-controls" in connection.headers:
        lent = ()
    possible = THROUGH_THE_HUB if "view" in connection.state else ALLOWED
    own = user.may if user else partial(may, None)
    return {each: each in possible and (own(each) or each in lent) for each in ALLOWED}


def check(
    connection: Connection, handler: BaseRouteHandler, *, locked: bool = False
) -> Principal | None:
    """Refuse unless the caller may do the route's action. A route that names none is refused."""
    action = handler.opt.get("action")
    if action is None:
        raise ForbiddenError("this route has no entry in the table of roles")
    principal = identify(connection)
    if principal is None and locked:
        principal = locked_at(connection)
    if "relayed" in connection.state:
        if action not in THROUGH_THE_HUB:
            raise ForbiddenError("this cannot be done through the hub")
    elif bearer(connection) is None:
        # A nurse who signs in on a patient's phone must not put its help button out of action.
        if not (principal and principal.may(action)):
            principal = phone_of(connection) or principal
        _check_not_forged(connection, None if may(None, action) else principal)
    if may(None, action):
        return principal
    if principal and principal.may(action):
        if principal.patient_id is not None:
            _check_own_patient(connection, principal.patient_id)
        return principal
    if principal is None:
        raise CredentialError("sign in, or send a valid token as `Authorization: Bearer TOKEN`")
    if principal.needs_factor and may(principal.role, action):
        raise ForbiddenError("an admin needs a second factor for this; see My account")
    raise ForbiddenError(f"the {principal.role} role may not {action.replace('_', ' ')}")


async def guard(connection: Connection, handler: BaseRouteHandler) -> None:
    try:
        locked = handler.opt.get("while_locked", False)
        connection.state.principal = check(connection, handler, locked=locked)
    except (CredentialError, ForbiddenError) as error:
        if connection.scope["type"] == ScopeType.HTTP:
            raise
        if isinstance(error, CredentialError) and bearer(connection) and connection.client:
            gateway_of(connection).sentry.refusals.note("HTTP", connection.client.host)
        # A browser is told nothing when a handshake is refused, so it is opened to be closed.
        await WebSocket[Any, Any, Any](
            connection.scope, connection.receive, connection.send
        ).accept()
        raise WebSocketException(detail="not signed in", code=SIGNED_OUT) from None


def _check_own_patient(connection: Connection, patient_id: str) -> None:
    """Hold a phone to addresses that name its patient, and nothing that could be another's.

    So a route about the whole ward, or about a kind of record that is unknown here, is closed to
    phones whichever action it names.
    """
    alarms = gateway_of(connection).alarms.open()
    own = {
        "patient_id": [patient_id],
        "alarm_id": [alarm.id for alarm in alarms if alarm.patient_id == patient_id],
    }
    named = [*connection.path_params.items(), *connection.query_params.multi_items()]
    foreign = any(name.endswith("_id") and value not in own.get(name, ()) for name, value in named)
    if foreign or "patient_id" not in connection.path_params:
        raise ForbiddenError("a phone reaches its own patient, and nothing else")


def bearer(connection: Connection) -> str | None:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _check_not_forged(connection: Connection, who: Principal | None) -> None:
    """A browser sends its cookie whichever site asks it to."""
    method = connection.scope.get("method")
    if method in _SAFE_METHODS:
        return
    check_origin(connection)
    secret = phone_secret(connection) if who and who.patient_id else session_secret(connection)
    if method and who:
        check_csrf(connection, secret)


def check_origin(connection: Connection) -> None:
    origin = connection.headers.get("origin")
    if origin is not None and origin not in _own_origins(connection):
        raise ForbiddenError("this request came from another site")


def check_csrf(connection: Connection, secret: str) -> None:
    given = connection.headers.get("x-csrf-token", "").encode()
    if not hmac.compare_digest(given, csrf_token(secret).encode()):
        raise ForbiddenError("the page is out of date (its CSRF token is wrong); reload it")


def _own_origins(connection: Connection) -> list[str | None]:
    """A page that came without TLS is not one of ours if the request came with it."""
    secure = connection.scope["scheme"] in ("https", "wss")
    schemes, host = ["https"] if secure else ["https", "http"], connection.headers.get("host")
    return [gateway_of(connection).site.public_url, *(f"{each}://{host}" for each in schemes)]
