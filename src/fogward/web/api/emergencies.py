"""One's own reach, emergency access beyond it, and its review. A hub keeps its own users'."""

import asyncio
from datetime import date, datetime, timedelta
from typing import Annotated

from litestar import get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct
from msgspec.structs import asdict

from fogward.domain.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from fogward.domain.reach import Emergency, ward_key
from fogward.domain.records import Patient
from fogward.gateway.gateway import Gateway
from fogward.hub.catalogue import holding
from fogward.hub.hub import Hub
from fogward.security.accounts import Principal
from fogward.web import reach
from fogward.web.api.common import (
    Body,
    Caller,
    Limit,
    Name,
    Page,
    Request,
    Text,
    TheGateway,
    page,
    read_cursor,
    time_cursor,
)

EMERGENCY = "/api/emergencies/{emergency_id:str}"
_MOST_FOUND = 5
_LEAST_LETTERS = 3
_SEARCHED = ("name", "record_number", "ward", "bed")

AnyHub = NamedDependency[Hub | None]
Sited = tuple[str | None, Patient]


class Seeking(Body):
    search: Annotated[str, Meta(max_length=100)]


class Opening(Body, kw_only=True):
    patient_id: Text
    reason: Name
    minutes: Annotated[int, Meta(ge=5, le=240)] = 60


class Reviewing(Body):
    note: Text | None = None


class Candidate(Struct, kw_only=True):
    """Enough to tell one patient from another, and nothing clinical."""

    id: str
    name: str
    birth_date: date | None
    ward: str | None
    bed: str | None
    discharged: datetime | None
    site: str | None


class Candidates(Struct):
    items: list[Candidate]
    more: bool


class EmergencyView(Emergency, frozen=True, kw_only=True):
    patient: str | None
    """The patient's name."""
    lasts: bool


class OwnReach(Struct, kw_only=True):
    wards: tuple[str, ...] | None
    sites: list[str] | None
    """By name. None is no limit."""
    display_instead: bool
    """Whether the live stream here follows a wall display's limits, and not these."""
    away: bool
    """Whether presence keeps patient data from this session."""
    may_open: bool
    emergencies: list[EmergencyView]


@get("/api/reach", action="hold_session")
async def get_reach(request: Request, gateway: TheGateway, hub: AnyHub, who: Caller) -> OwnReach:
    """Say what the caller is limited to, and what emergency access they hold."""
    user, sites = gateway.accounts.users.get(who.id), who.reach.sites
    held = gateway.accounts.emergencies.held_by(who.id) if who.reach.opened else []
    return OwnReach(
        wards=user.wards if user else None,
        sites=sorted(hub.members.all[each].name for each in sites) if hub and sites else None,
        display_instead=reach.of_screen(request, who) != who.reach,
        away=who.away_from is not None,
        may_open=who.may("open_in_emergency"),
        emergencies=_views(gateway, hub, held),
    )


@get("/api/wards", action="manage_users")
async def list_wards(gateway: TheGateway, hub: AnyHub) -> Page[str]:
    """List the wards that have had a patient. At a hub, those of every site."""
    beds = [bed.ward for bed, _ in gateway.registry.beds.all()]
    names = [*beds, *(each.ward for each in gateway.registry.patients)]
    if hub:
        names += await asyncio.to_thread(hub.catalogue.wards)
    return Page(sorted({ward_key(name): name for name in names if name}.values(), key=ward_key))


@post("/api/emergencies/search", action="open_in_emergency", status_code=200)
async def seek(
    request: Request, gateway: TheGateway, hub: AnyHub, who: Caller, data: JSONBody[Seeking]
) -> Candidates:
    """Find up to 5 patients out of reach, by name, record number, or ward and bed."""
    words = data.search.casefold().split()
    # Two letters can be a whole name in some scripts.
    if len("".join(words).encode()) < _LEAST_LETTERS:
        raise InvalidError(f"give at least {_LEAST_LETTERS} letters of a name, a number or a ward")
    found: list[Sited] = [(None, each) for each in gateway.registry.patients]
    if hub:
        where, patterns = holding(data.search, _SEARCHED)
        found += await asyncio.to_thread(
            lambda: hub.catalogue.by_id(Patient, None, "", -1, where, **patterns)
        )

    def closeness(sited: Sited) -> tuple[bool, int]:
        return bool(sited[1].discharged), -len({*words} & {*_text(sited[1]).split()})

    found = [
        (site_id, patient)
        for site_id, patient in found
        if all(word in _text(patient) for word in words) and _is_beyond(who, site_id, patient)
    ]
    items = [_candidate(hub, *each) for each in sorted(found, key=closeness)[:_MOST_FOUND]]
    request.state.flagged, request.state.patient_ids = True, {each.id for each in items}
    return Candidates(items, more=len(found) > _MOST_FOUND)


@post("/api/emergencies", action="open_in_emergency")
async def open_patient(
    request: Request, gateway: TheGateway, hub: AnyHub, who: Caller, data: JSONBody[Opening]
) -> EmergencyView:
    """Reach one more patient, from now. It needs no approval, nor even a store that can save."""
    user = gateway.accounts.users.get(who.id)
    site_id, patient = _patients(gateway, hub, [data.patient_id]).get(data.patient_id, (None, None))
    if patient is None or patient.merged_into:
        raise NotFoundError(f"there is no patient with the id {data.patient_id!r:.60}")
    if user is None or not _is_beyond(who, site_id, patient):
        raise ConflictError("this patient is within your reach already")
    emergency = gateway.accounts.emergencies.open(
        user, patient.id, site_id, data.reason, timedelta(minutes=data.minutes)
    )
    return await _reply(request, gateway, hub, emergency)


@post(f"{EMERGENCY}/end", action="open_in_emergency", status_code=200)
async def end(
    request: Request, gateway: TheGateway, hub: AnyHub, who: Caller, emergency_id: FromPath[str]
) -> EmergencyView:
    emergencies = gateway.accounts.emergencies
    if emergencies.find(emergency_id).user_id != who.id and not who.may("read_audit"):
        raise ForbiddenError("only its holder or an admin may end an emergency access")
    return await _reply(request, gateway, hub, emergencies.end(emergency_id, who.name))


@get("/api/emergencies", action="read_audit")
async def list_emergencies(
    request: Request,
    gateway: TheGateway,
    hub: AnyHub,
    reviewed: FromQuery[bool] = False,
    limit: Limit = 100,
    after: FromQuery[str | None] = None,
) -> Page[EmergencyView]:
    """List the uses that await review, or those that have had it, newest first."""
    await gateway.store.log.settled()
    found = await asyncio.to_thread(
        gateway.store.queries.filed,
        Emergency,
        before=read_cursor(after),
        current=not reviewed,
        limit=limit + 1,
    )
    views = _views(gateway, hub, found)
    return page(request, views, limit, lambda each: time_cursor(each.since, each.id))


@post(f"{EMERGENCY}/review", action="read_audit", status_code=200)
async def review(
    gateway: TheGateway,
    hub: AnyHub,
    who: Caller,
    emergency_id: FromPath[str],
    data: JSONBody[Reviewing],
) -> EmergencyView:
    emergency = gateway.accounts.emergencies.review(emergency_id, who.name, data.note)
    return await gateway.saved(_views(gateway, hub, [emergency])[0])


async def _reply(
    request: Request, gateway: Gateway, hub: Hub | None, emergency: Emergency
) -> EmergencyView:
    request.state.flagged, request.state.patient_ids = True, {emergency.patient_id}
    request.state.site_id = emergency.site_id
    return await gateway.settled(_views(gateway, hub, [emergency])[0])


def _is_beyond(who: Principal, site_id: str | None, patient: Patient) -> bool:
    there = who.reach.at(site_id) if site_id else who.reach
    return not patient.merged_into and not there.everyday().sees(patient)


def _text(patient: Patient) -> str:
    return " ".join(getattr(patient, name) or "" for name in _SEARCHED).casefold()


def _candidate(hub: Hub | None, site_id: str | None, patient: Patient) -> Candidate:
    own = {name: getattr(patient, name) for name in Candidate.__struct_fields__ if name != "site"}
    return Candidate(**own, site=hub.members.all[site_id].name if hub and site_id else None)


def _patients(gateway: Gateway, hub: Hub | None, ids: list[str]) -> dict[str, Sited]:
    if hub:
        return {each.id: (site, each) for site, each in hub.catalogue.of_ids(Patient, ids)}
    return {each.id: (None, each) for each in map(gateway.registry.patients.get, ids) if each}


def _views(gateway: Gateway, hub: Hub | None, found: list[Emergency]) -> list[EmergencyView]:
    patients = _patients(gateway, hub, [each.patient_id for each in found])
    names, now = {key: each.name for key, (_, each) in patients.items()}, gateway.clock.moment()
    return [
        EmergencyView(**asdict(each), patient=names.get(each.patient_id), lasts=each.in_force(now))
        for each in found
    ]


ROUTES = [get_reach, list_wards, seek, open_patient, end, list_emergencies, review]
