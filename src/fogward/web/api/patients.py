"""Patients, their beds and their limits."""

from datetime import date
from typing import Annotated, Literal

from litestar import delete, get, patch, post, put
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, astuple

from fogward.domain import limits
from fogward.domain.errors import InvalidError
from fogward.domain.measures import ALL_MEASURES, MEASURES, measure_named
from fogward.domain.records import Patient, Sex
from fogward.gateway.gateway import Gateway
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Name,
    Page,
    Request,
    Text,
    TheGateway,
    TheSight,
    page,
    page_by_id,
)

PATIENT = "/api/patients/{patient_id:str}"


class Place(Body, kw_only=True):
    ward: Text | None = None
    bed: Text | None = None


class Admission(Place, kw_only=True):
    name: Name | None = None
    unidentified: bool = False
    """Admit someone whose name is not known yet."""
    birth_date: date | None = None
    sex: Sex | None = None
    record_number: Text | None = None


class PatientEdit(Body, kw_only=True):
    name: Name | UnsetType = UNSET
    birth_date: date | UnsetType | None = UNSET
    sex: Sex | UnsetType | None = UNSET
    record_number: Text | UnsetType | None = UNSET
    ward: Text | UnsetType | None = UNSET
    bed: Text | UnsetType | None = UNSET


class LimitEdit(Body, kw_only=True):
    """A side that is left out stays as it is, and null takes it away."""

    critical_low: float | UnsetType | None = UNSET
    low: float | UnsetType | None = UNSET
    high: float | UnsetType | None = UNSET
    critical_high: float | UnsetType | None = UNSET
    unit: Text | None = None
    reason: Text | None = None
    alarm_id: str | None = None
    """The alarm that prompted the change. Its history then tells of it, and a reason is needed."""


class LimitView(limits.Limit, frozen=True, kw_only=True):
    unit: str
    own: bool
    """Set by a clinician, and not the default for the patient's age."""


class BedView(Struct):
    ward: str | None
    name: str
    patient_id: str | None


@get("/api/patients", action="view", reach="filters")
async def list_patients(
    request: Request,
    sight: TheSight,
    which: Annotated[
        Literal["admitted", "discharged", "all"], QueryParameter(name="state")
    ] = "admitted",
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[Patient]:
    unwanted = {"admitted": True, "discharged": False}.get(which)
    patients = [each for each in sight.patients() if bool(each.discharged) != unwanted]
    patients = [each for each in patients if not each.merged_into]
    return page_by_id(request, patients, limit, after)


@post("/api/patients", action="manage_patients", reach="filters")
async def admit(
    request: Request, gateway: TheGateway, who: Caller, data: JSONBody[Admission]
) -> Patient:
    details = data.given()
    if details.pop("unidentified") == bool(data.name):
        raise InvalidError("give either a name, or unidentified: true")
    patient = gateway.registry.admit(who.name, **details)
    request.state.patient_ids = {patient.id}
    return await gateway.saved(patient)


@post(f"{PATIENT}/readmit", action="manage_patients", status_code=200)
async def readmit(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[Place]
) -> Patient:
    """Begin a new stay, with the history intact. Own limits and orders do not carry over."""
    return await gateway.saved(gateway.registry.readmit(patient_id, data.ward, data.bed, who.name))


@get(PATIENT, action="view")
async def get_patient(gateway: TheGateway, patient_id: FromPath[str]) -> Patient:
    return gateway.registry.patients[patient_id]


@patch(PATIENT, action="manage_patients")
async def edit_patient(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[PatientEdit]
) -> Patient:
    """Change a patient's details. A new `bed` moves them, and their devices go with them."""
    return await gateway.saved(gateway.registry.edit(patient_id, who.name, **data.given()))


@post(f"{PATIENT}/discharge", action="manage_patients", status_code=200)
async def discharge(gateway: TheGateway, who: Caller, patient_id: FromPath[str]) -> Patient:
    """End the patient's bed, device links and alarms, in one transaction."""
    return await gateway.saved(gateway.registry.discharge(patient_id, who.name))


@get("/api/beds", action="view", reach="filters")
async def list_beds(
    request: Request,
    gateway: TheGateway,
    sight: TheSight,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[int] = 0,
) -> Page[BedView]:
    """List the beds. Of other wards' only the free ones show, to hand a patient on to."""
    beds = [
        BedView(bed.ward, bed.name, patient)
        for bed, patient in gateway.registry.beds.all()
        if sight.patient(patient)
    ]
    return page(request, beds[after:], limit, lambda _: str(after + limit))


@get(f"{PATIENT}/limits", action="view")
async def get_limits(gateway: TheGateway, patient_id: FromPath[str]) -> dict[str, LimitView]:
    return _limits(gateway, patient_id)


@put(f"{PATIENT}/limits/{{measure:str}}", action="set_limits")
async def set_limit(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    measure: FromPath[str],
    data: JSONBody[LimitEdit],
) -> dict[str, LimitView]:
    known, sides = measure_named(measure), data.given()
    unit, reason = sides.pop("unit"), sides.pop("reason")
    alarm = await gateway.alarm(sides["alarm_id"]) if sides["alarm_id"] else None
    del sides["alarm_id"]
    if alarm and (alarm.patient_id != patient_id or not (reason or "").strip()):
        raise InvalidError("a change from an alarm needs a reason, and that alarm's patient")
    if unit:
        sides = {side: value and known.convert(value, unit) for side, value in sides.items()}
    present = gateway.registry.limits(patient_id).get(measure, limits.Limit())
    limit = limits.Limit(**asdict(present) | sides)
    if alarm and alarm.current:
        limits.check_limit(measure, limit)
        gateway.store.log.put(alarm, "limits changed", who.name, reason)
    gateway.registry.set_limit(patient_id, measure, limit, who.name, reason)
    return await gateway.saved(_limits(gateway, patient_id))


@delete(f"{PATIENT}/limits/{{measure:str}}", action="set_limits", status_code=200)
async def reset_limit(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    measure: FromPath[str],
    reason: Annotated[str | None, QueryParameter(max_length=200)] = None,
) -> dict[str, LimitView]:
    """Go back to the default for the patient's age."""
    gateway.registry.set_limit(
        patient_id, measure_named(measure).name, None, who.name, reason or None
    )
    return await gateway.saved(_limits(gateway, patient_id))


def _limits(gateway: Gateway, patient_id: str) -> dict[str, LimitView]:
    own, in_force = (
        gateway.registry.patients[patient_id].limits,
        gateway.registry.limits(patient_id),
    )
    watch = gateway.monitor.patients.get(patient_id)
    measured = {track.measure.name for track in watch.vitals.tracks()} if watch else set()
    return {
        name: LimitView(*astuple(in_force[name]), unit=measure.unit, own=name in own)
        for name, measure in ALL_MEASURES.items()
        if name in in_force and (name in MEASURES or name in own or name in measured)
    }


ROUTES = [
    list_patients,
    admit,
    readmit,
    get_patient,
    edit_patient,
    discharge,
    list_beds,
    get_limits,
    set_limit,
    reset_limit,
]
