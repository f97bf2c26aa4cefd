"""Holds a caller who is limited to wards or sites within them, on every route and stream.

Such a caller gets a route only if its path names a patient, an alarm or a device in their reach,
or it is declared with `reach="filters"` (it takes `sight`, and leaves out the rest) or with
`reach="no_patients"`. So a new route is closed to them until someone has thought about it.
"""

from collections.abc import Iterator
from contextlib import suppress

import msgspec
from litestar import Request
from litestar.handlers import BaseRouteHandler
from msgspec.structs import replace

from fogward.domain.errors import ForbiddenError, NotFoundError
from fogward.domain.reach import Reach
from fogward.domain.records import Alarm
from fogward.gateway.gateway import Gateway
from fogward.gateway.sight import Sight
from fogward.security.accounts import Principal
from fogward.security.roles import Action
from fogward.web import access

_SUBJECTS = {"patient_id", "alarm_id", "device_id"}
_OPEN_TO_THE_LIMITED: set[Action] = {
    "enter",
    "hold_session",
    "change_password",
    "secure_account",
    "open_in_emergency",
    # An officer has these, so they show no patient.
    "view_district",
    "manage_sites",
}
_IN_AN_EMERGENCY: set[Action] = {
    "view",
    "view_position",
    "export",
    "answer_alarms",
    "chart",
    "set_limits",
    "assign_devices",
}
"""Not a move, a merge, a phone or a circle, each of which would outlast the access."""
_AWAY = "your beacon is not heard on the premises, so this needs emergency access"


class OutOfReachError(ForbiddenError):
    def __init__(self) -> None:
        super().__init__("this belongs to a ward or a site that is not one of yours")


async def guard(connection: access.Connection, handler: BaseRouteHandler) -> None:
    if who := connection.state.principal:
        try:
            await check(connection, handler, who, access.site_of(connection))
        except ForbiddenError as error:
            if who.away_from is None or connection.state.get("flagged"):
                raise
            raise ForbiddenError(_AWAY) from error


async def check(
    connection: access.Connection, handler: BaseRouteHandler, who: Principal, site: Gateway
) -> None:
    """Refuse a request that names anything out of reach, in its path, its query or its body."""
    action, declared = handler.opt["action"], handler.opt.get("reach")
    if not who.reach.limited or action in _OPEN_TO_THE_LIMITED:
        return
    path, sight = connection.path_params, Sight(site, who.reach)
    everyday = Sight(site, who.reach.everyday())
    reading = connection.scope.get("method", "GET") == "GET" or action in ("view", "export")
    if not _SUBJECTS & path.keys():
        if declared not in ("filters", "no_patients"):
            raise ForbiddenError("this is closed to anyone who is limited to wards or sites")
        if not reading and not sight.reach.has_ward(None):
            raise OutOfReachError
    given = [*path.items(), *connection.query_params.multi_items()]
    if isinstance(connection, Request) and "data" in handler.parsed_fn_signature.parameters:
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):  # Refused later.
            given += _texts("", msgspec.json.decode(await connection.body()))
    for name, value in given:
        # A chart is read by the devices that it has had, wherever they are now.
        if name == "device_id" and reading and "patient_id" in path:
            continue
        named = str(value).rpartition("/")[2]  # FHIR writes `Patient/ID`.
        alarm = await _alarm(site, named) if name == "alarm_id" else None
        if not _takes_in(sight, site, named, alarm):
            raise OutOfReachError
        if not _takes_in(everyday, site, named, alarm):
            connection.state.flagged = True
            if action not in _IN_AN_EMERGENCY:
                raise ForbiddenError("emergency access does not cover this; ask their own ward")


def of_screen(connection: access.Connection, who: Principal) -> Reach:
    """Return what a stream carries. Signing in over a wall display must not silence its wards."""
    display = access.display_of(connection) if who.reach.limited else None
    if display is None or who.reach.covers(display.reach):
        return who.reach
    return replace(display.reach, opened=who.reach.opened, opened_at=who.reach.opened_at)


def _takes_in(sight: Sight, site: Gateway, named: str, alarm: Alarm | None) -> bool:
    """An id of nothing is left for the route to refuse."""
    if alarm := alarm or site.open_alarms.get(named):
        return sight.alarm(alarm)
    if site.registry.patients.get(named):
        return sight.patient(named)
    return sight.device(named) if site.registry.devices.get(named) else True


async def _alarm(site: Gateway, alarm_id: str) -> Alarm | None:
    with suppress(NotFoundError):
        return await site.alarm(alarm_id)
    return None


def _texts(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, list):
        for each in value:
            yield from _texts(name, each)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _texts(key, each)
