"""The one audit hook. As each reply starts, it notes who asked for what, and how that went."""

import re
from http.cookies import SimpleCookie
from itertools import product
from typing import Any

from litestar.connection import ASGIConnection
from litestar.types import Message, Scope
from msgspec.structs import replace

from fogward.domain.audit import Deed
from fogward.domain.records import Alarm
from fogward.gateway.gateway import Gateway
from fogward.hub.hub import Hub
from fogward.security.accounts import Principal
from fogward.security.roles import Action
from fogward.web import access

_MOST_PATIENTS = 50
_NAMING = ("patient_id", "patient", "subject", "resource_id", "alarm_id", "device_id")
_EXPORTS = re.compile(r"^/fhir/|\.(csv|pdf|wav|edf|zip)$|/(labels|export\w*|annotations|holter)\b")
_NO_PATIENT_IN_IT = re.compile(
    r"/(status|api/(status|hub|channels|timing)|team|api/team/unread|fhir/metadata)"
    r"|/api/sites.*(?<!/orders)(?<!/differences)"
)
# The words are few and plain, since the name of a route can say what a patient has.
_CHANGES = {
    "answer_alarms": "answered an alarm",
    "answer_own": "answered an alarm",
    "cancel_fall": "answered an alarm",
    "chart": "wrote in the record",
    "report_own": "wrote in the record",
    "manage_patients": "changed the admission",
    "set_limits": "changed limits or care",
    "erase_patient": "erased the record",
    "assign_devices": "assigned a device",
}
_EMERGENCIES = {
    "emergencies": "opened emergency access",
    "search": "searched beyond their wards",
    "end": "ended emergency access",
    "review": "reviewed emergency access",
}
_ANSWERS = {"acknowledge": "acknowledged", "pause": "paused", "close": "closed"}


class Auditing:
    def __init__(self, gateway: Gateway, hub: Hub | None) -> None:
        self._gateway, self._hub = gateway, hub

    async def note(self, message: Message, scope: Scope) -> None:
        if message["type"] not in ("http.response.start", "websocket.accept"):
            return
        handler = scope.get("route_handler")
        action = handler.opt.get("action") if handler else None
        if action is None or action == "send_readings":
            return
        if scope["path"] == "/api/session/activity":
            return
        start: Any = message
        connection: access.Connection = ASGIConnection(scope)
        status, method = start.get("status", 200), str(scope.get("method", "GET"))
        if action == "enter":
            if method == "POST" and scope["path"].startswith(("/api/session", "/api/phone")):
                self._sign_in(start, status)
        elif who := connection.state.get("principal") or access.identify(connection):
            self._note(connection, who, action, status)

    def _note(
        self, connection: access.Connection, who: Principal, action: Action, status: int
    ) -> None:
        """A route that finds its patients by other means leaves them in `state.patient_ids`."""
        if status >= 400 and status not in (403, 503):  # 503 may leave a change in force.
            return
        if who.locked and action == "view":  # A locked screen is shown no patient.
            return
        method, route = (
            str(connection.scope.get("method", "GET")),
            connection.scope["path_template"],
        )
        reading = method in ("GET", "HEAD") or action in ("view", "export", "view_own")
        if action == "read_audit" and status != 403:
            connection.state.patient_ids = {None}  # Asking who looked is not looking.
        patient_ids = connection.state.get("patient_ids") or {self._patient(connection)}
        ids = filter(_is_id, map(str, connection.path_params.values()))
        site_id, audit = connection.state.get("site_id"), self._gateway.audit
        for patient_id in patient_ids if len(patient_ids) <= _MOST_PATIENTS else [None]:
            act = (_looking if reading else _changing)(action, method, route, bool(patient_id))
            if act is None:
                return
            deed = replace(
                by(who, connection.route_handler.opt.get("audited_as", act)),
                patient_id=patient_id,
                about=None if reading else next((each for each in ids if each != patient_id), None),
                refused=status == 403,
                flagged=bool(connection.state.get("flagged")) or patient_id in who.reach.opened,
            )
            if (reading or deed.refused) and not audit.is_new(deed, site_id):
                continue
            if self._hub and site_id:
                self._hub.witnesses.write(site_id, deed)
            else:
                audit.write(deed)

    def _sign_in(self, start: Any, status: int) -> None:
        audit, jar = self._gateway.audit, SimpleCookie()
        for name, value in start["headers"]:
            if name.lower() == b"set-cookie":
                jar.load(value.decode("latin-1"))
        for cookie in jar.values():
            if who := self._gateway.accounts.identify(cookie.value, "session", "display", "phone"):
                audit.write(by(who, "signed in"))
                return
        failed = Deed(act="signed in", refused=True)
        if status == 401 and audit.is_new(failed):
            audit.write(failed)

    def _patient(self, connection: access.Connection) -> str | None:
        """The path comes first. A query that the route ignores must not pin a look on another."""
        site = access.site_of(connection)
        for given, name in product((connection.path_params, connection.query_params), _NAMING):
            named = str(given.get(name) or "").rpartition("/")[2]
            if self._hub and (found := self._hub.catalogue.find(named)):
                return found[2]
            if site.registry.patients.get(named):
                return named
            if device := site.registry.devices.get(named):
                return device.patient_id
            if name == "alarm_id" and named:
                alarm = site.open_alarms.get(named) or site.store.queries.record(Alarm, named)
                return alarm.patient_id if alarm else None
        return None


def by(who: Principal, act: str) -> Deed:
    """A phone is known by its id alone, since its holder's name would lead to the patient."""
    return Deed(act=act, actor=who.id, name=None if who.patient_id else who.name)


def _looking(action: Action, method: str, route: str, one_patient: bool) -> str | None:
    if action == "hold_session" or _NO_PATIENT_IN_IT.fullmatch(route):
        return None
    if action == "read_audit":
        return "read the audit log"
    if _EXPORTS.search(route):
        return "exported"
    if one_patient:
        return "viewed"
    return "viewed a list of patients" if action == "view" else f"{method} {route}"


def _changing(action: Action, method: str, route: str, one_patient: bool) -> str:
    if "/alarms/" in route and (verb := _ANSWERS.get(route.rpartition("/")[2])):
        return f"{verb} an alarm"
    if route.startswith("/api/emergencies"):
        return _EMERGENCIES[route.rpartition("/")[2]]
    return _CHANGES.get(action, "made a change" if one_patient else f"{method} {route}")


def _is_id(value: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{28}", value) is not None
