"""Putting things right: unplaced readings, the wrong chart, and two records of one person."""

import asyncio
from datetime import date
from typing import Annotated

from litestar import get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec import Meta
from msgspec.structs import replace

from fogward.care.names import resembling
from fogward.domain.records import Correction, Patient
from fogward.gateway.corrections import in_error
from fogward.gateway.views import Waiting
from fogward.gateway.waiting import waiting
from fogward.web.api.common import Body, Caller, Moment, Name, Page, TheGateway, TheSight
from fogward.web.api.devices import DEVICE
from fogward.web.api.patients import PATIENT

_MOST_SIMILAR = 20


class Placing(Body, kw_only=True):
    """Choose readings by id, or everything in a period, waveforms included."""

    patient_id: str | None
    """Whose they are. Null marks them as entered in error."""
    reading_ids: (
        Annotated[list[Annotated[int, Meta(ge=0, lt=1 << 62)]], Meta(max_length=10_000)] | None
    ) = None
    since: Moment | None = None
    until: Moment | None = None


class Move(Placing, kw_only=True):
    reason: Name
    device_id: str | None = None
    """Only what came from this device."""
    from_error: bool = False
    """Take them from those that were marked as entered in error."""


class Merge(Body, kw_only=True):
    into: str
    reason: Name = "duplicate record"


@get("/api/waiting", action="view", reach="filters")
async def list_waiting(gateway: TheGateway, sight: TheSight) -> Page[Waiting]:
    """List the last week's readings that have no patient, newest first."""
    queries, now, devices = (
        gateway.store.queries,
        gateway.clock.now(),
        [device for device in gateway.registry.devices if sight.device(device.id)],
    )
    await gateway.store.log.settled()
    found = await asyncio.to_thread(waiting, queries, devices, now)
    return Page(sorted(found, key=lambda each: each.until, reverse=True))


@post(f"{DEVICE}/place", action="chart", status_code=200)
async def place(
    gateway: TheGateway, who: Caller, device_id: FromPath[str], data: JSONBody[Placing]
) -> Correction:
    """Put a device's waiting readings on a patient's chart, or discard them as entered in error."""
    gateway.registry.devices[device_id]
    choice = data.given()
    owner = choice.pop("patient_id")
    target = in_error(device_id) if owner is None else gateway.registry.chartable(owner)
    return await gateway.corrections.move(
        device_id, target, who.name, "placed" if owner else "discarded", **choice
    )


@post(f"{PATIENT}/corrections", action="chart", status_code=200)
async def correct(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[Move]
) -> Correction:
    """Move readings to the right patient, or mark them as entered in error. Alarms follow."""
    chart, choice = gateway.registry.chartable(patient_id), data.given()
    owner = choice.pop("patient_id")
    origin = in_error(chart) if choice.pop("from_error") else chart
    target = in_error(chart) if owner is None else gateway.registry.chartable(owner)
    return await gateway.corrections.move(origin, target, who.name, **choice)


@get(f"{PATIENT}/corrections", action="view")
async def list_corrections(
    gateway: TheGateway, sight: TheSight, patient_id: FromPath[str]
) -> Page[Correction]:
    """List the moves to and from the patient's chart, newest first. Placings are left out."""
    charts = [gateway.registry.patients[patient_id].id, in_error(patient_id)]
    found = await asyncio.to_thread(gateway.store.queries.corrections, charts)

    def named(chart: str) -> str:
        return chart if sight.patient(chart.removeprefix(in_error(""))) else "elsewhere"

    return Page([replace(e, origin=named(e.origin), target=named(e.target)) for e in found])


@post(f"{PATIENT}/merge", action="manage_patients", status_code=200)
async def merge(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[Merge]
) -> Patient:
    """Move all of this duplicate into another record, and return that one."""
    return await gateway.corrections.merge(patient_id, data.into, who.name, data.reason)


@get("/api/similar-patients", action="view", reach="filters")
async def similar_patients(
    sight: TheSight,
    name: Annotated[str, QueryParameter(max_length=200)] = "",
    birth_date: FromQuery[date | None] = None,
    record_number: FromQuery[str | None] = None,
) -> Page[Patient]:
    """List the patients, discharged ones too, who could be this person or be taken for them."""
    known = [patient for patient in sight.patients() if not patient.merged_into][::-1]
    found = await asyncio.to_thread(resembling, known, name, birth_date, record_number)
    return Page(found[:_MOST_SIMILAR])


ROUTES = [list_waiting, place, correct, list_corrections, merge, similar_patients]
