"""A patient's care from shift to shift: orders, standby, carers and notes."""

import asyncio
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from litestar import delete, get, patch, post, put
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import UNSET, Meta, Struct, UnsetType

from fogward.domain.measures import MEASURES, measure_named
from fogward.domain.records import Note, Patient
from fogward.domain.time import DAY, HOUR, MINUTE, moment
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
    page_of_filed,
)
from fogward.web.api.patients import PATIENT


class CareEdit(Body, kw_only=True):
    spo2_scale: Literal[1, 2] | UnsetType = UNSET
    pregnant: bool | UnsetType = UNSET
    comfort: bool | UnsetType = UNSET
    observe_every_s: Annotated[float, Meta(ge=MINUTE, le=31 * DAY)] | UnsetType | None = UNSET
    observe: Annotated[tuple[str, ...], Meta(max_length=20)] | UnsetType | None = UNSET
    reason: Text | None = None


class Away(Body, kw_only=True):
    reason: Name
    seconds: Annotated[float, Meta(gt=0, le=4 * HOUR)] = 30 * MINUTE


class NewNote(Body, kw_only=True):
    text: Annotated[str, Meta(max_length=4000, pattern=r"\S")]


class Edit(Struct):
    time: datetime
    action: str
    by: str | None
    note: str | None
    changes: dict[str, tuple[Any, Any]]
    """The old and the new value of each field that changed."""


@patch(f"{PATIENT}/care", action="set_limits")
async def set_care(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[CareEdit]
) -> Patient:
    """Change a patient's SpO2 scale, pregnancy, comfort care or schedule of observations."""
    for name in data.observe or ():
        measure_named(name, MEASURES)
    return await gateway.saved(gateway.registry.set_care(patient_id, who.name, **data.given()))


@put(f"{PATIENT}/standby", action="answer_alarms")
async def begin_standby(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[Away]
) -> Patient:
    """Expect no signal for up to four hours. It ends sooner if the signal returns."""
    return await gateway.settled(
        gateway.registry.begin_standby(patient_id, data.reason, data.seconds, who.name)
    )


@delete(f"{PATIENT}/standby", action="answer_alarms", status_code=200)
async def end_standby(gateway: TheGateway, who: Caller, patient_id: FromPath[str]) -> Patient:
    return await gateway.settled(gateway.registry.end_standby(patient_id, who.name))


@put(f"{PATIENT}/mine", action="chart")
async def take_on(gateway: TheGateway, who: Caller, patient_id: FromPath[str]) -> Patient:
    """Count the patient among the caller's own."""
    return await gateway.saved(gateway.registry.set_carer(patient_id, who.id, True, who.name))


@delete(f"{PATIENT}/mine", action="chart", status_code=200)
async def hand_back(gateway: TheGateway, who: Caller, patient_id: FromPath[str]) -> Patient:
    return await gateway.saved(gateway.registry.set_carer(patient_id, who.id, False, who.name))


@post(f"{PATIENT}/notes", action="chart")
async def add_note(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[NewNote]
) -> Note:
    return await gateway.saved(gateway.record.write(patient_id, data.text, who.name))


@get(f"{PATIENT}/notes", action="view")
async def list_notes(
    request: Request,
    gateway: TheGateway,
    patient_id: FromPath[str],
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[Note]:
    """List notes, newest first. Those entered in error are only on the timeline."""
    found = await page_of_filed(request, gateway, Note, patient_id, limit, after)
    return Page([note for note in found.items if not note.withdrawn], found.next)


@get(f"{PATIENT}/edits", action="view")
async def list_edits(gateway: TheGateway, patient_id: FromPath[str]) -> Page[Edit]:
    """List every change to the patient's record, newest first, with who made it and why."""
    gateway.registry.patients[patient_id]
    await gateway.store.log.settled()
    edits: list[Edit] = []
    before: dict[str, Any] = {}
    for event in await asyncio.to_thread(gateway.store.queries.history, patient_id):
        after = msgspec.json.decode(event.body)
        changes = {name: (old, after[name]) for name, old in before.items() if old != after[name]}
        edits.append(Edit(moment(event.time), event.action, event.actor, event.note, changes))
        before = after
    return Page(edits[::-1])


ROUTES = [
    set_care,
    begin_standby,
    end_standby,
    take_on,
    hand_back,
    add_note,
    list_notes,
    list_edits,
]
