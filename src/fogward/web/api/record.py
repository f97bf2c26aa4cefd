"""A patient's health record, its timeline, and tables that are imported into it."""

import asyncio
from datetime import date
from functools import partial
from typing import Annotated, Literal

from litestar import get, post, put
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec import Struct

from fogward.devices.files import upload
from fogward.devices.files.records import MAX_BYTES, Choices, read_records
from fogward.devices.files.text import pairs
from fogward.domain.health import Allergies, AnyDetail, Fact, Long
from fogward.domain.records import Note, Stamp
from fogward.gateway.record.importing import Outcome, import_table
from fogward.gateway.record.timeline import Event, of_fact, timeline
from fogward.gateway.sight import Sight
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    FILES,
    Body,
    Caller,
    Limit,
    Moment,
    Name,
    Page,
    Request,
    Text,
    TheGateway,
    page,
    read_cursor,
    time_cursor,
)
from fogward.web.api.patients import PATIENT
from fogward.web.api.uploads import Option, Pairs, files_of

ENTRY = f"{PATIENT}/record/{{entry_id:str}}"
NOTE = f"{PATIENT}/notes/{{note_id:str}}"


class NewEntry(Body, kw_only=True):
    detail: AnyDetail
    time: Moment | None = None


class Corrected(NewEntry, kw_only=True):
    reason: Name


class CorrectedNote(Body, kw_only=True):
    text: Long
    reason: Name


class Withdrawal(Body, kw_only=True):
    reason: Name


class Ending(Body, kw_only=True):
    reason: Text | None = None


class Summary(Struct):
    allergies: Allergies
    standing: list[Event]
    """The allergies, conditions, medicines and history that hold now, newest first."""


@get(f"{PATIENT}/record", action="view")
async def get_record(gateway: TheGateway, patient_id: FromPath[str]) -> Summary:
    """Say what holds now. Results, notes and what has ended are on the timeline."""
    facts = gateway.record.of(gateway.registry.chartable(patient_id))
    return Summary(Allergies.of(facts), [of_fact(fact) for fact in facts if fact.detail.standing])


@get(f"{PATIENT}/timeline", action="view")
async def get_timeline(
    request: Request,
    gateway: TheGateway,
    patient_id: FromPath[str],
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[Event]:
    """List the record, notes, symptoms, advice, heart sounds and heart risk, newest first."""
    gateway.registry.patients[patient_id]
    before = read_cursor(after)
    found = await asyncio.to_thread(timeline, gateway.store.queries, patient_id, before, limit + 1)
    return page(request, found, limit, lambda event: time_cursor(event.time, event.id))


@post(f"{PATIENT}/record", action="chart")
async def add_entry(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[NewEntry]
) -> Fact:
    return await gateway.saved(gateway.record.add(patient_id, data.detail, who.name, data.time))


@put(ENTRY, action="chart")
async def correct_entry(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    entry_id: FromPath[str],
    data: JSONBody[Corrected],
) -> Fact:
    """Correct an entry. What it said is kept in `earlier`."""
    why = Stamp(gateway.clock.moment(), who.name, data.reason)
    return await gateway.saved(
        await gateway.record.correct(patient_id, entry_id, data.detail, data.time, why)
    )


@post(f"{ENTRY}/end", action="chart", status_code=200)
async def end_entry(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    entry_id: FromPath[str],
    data: JSONBody[Ending],
) -> Fact:
    """Stop a medicine, or say that a condition or an allergy no longer holds."""
    why = Stamp(gateway.clock.moment(), who.name, data.reason)
    return await gateway.saved(await gateway.record.end(patient_id, entry_id, why))


@post(f"{ENTRY}/withdraw", action="chart", status_code=200)
async def withdraw_entry(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    entry_id: FromPath[str],
    data: JSONBody[Withdrawal],
) -> Fact:
    """Mark an entry as entered in error. It stays on the timeline, and counts for nothing."""
    why = Stamp(gateway.clock.moment(), who.name, data.reason)
    return await gateway.saved(await gateway.record.withdraw(Fact, patient_id, entry_id, why))


@put(NOTE, action="chart")
async def correct_note(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    note_id: FromPath[str],
    data: JSONBody[CorrectedNote],
) -> Note:
    why = Stamp(gateway.clock.moment(), who.name, data.reason)
    return await gateway.saved(
        await gateway.record.correct_note(patient_id, note_id, data.text, why)
    )


@post(f"{NOTE}/withdraw", action="chart", status_code=200)
async def withdraw_note(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    note_id: FromPath[str],
    data: JSONBody[Withdrawal],
) -> Note:
    why = Stamp(gateway.clock.moment(), who.name, data.reason)
    return await gateway.saved(await gateway.record.withdraw(Note, patient_id, note_id, why))


@post(
    "/api/record/import",
    action="chart",
    takes=FILES,
    reach="filters",
    status_code=200,
    request_max_body_size=MAX_BYTES,
)
async def import_records(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    suffix: Annotated[str, QueryParameter(description="The file's ending, as in .xlsx")] = ".csv",
    preview: FromQuery[bool] = False,
    patient_id: Option = None,
    day: Annotated[date | None, QueryParameter(description="For rows with no date.")] = None,
    dates: FromQuery[Literal["day-first", "month-first"] | None] = None,
    codes: FromQuery[Literal["uci", "kaggle"] | None] = None,
    column: Pairs = None,
    encoding: Option = None,
    sheet: Option = None,
) -> Outcome:
    """Add the table in the body to the patients' records. With `preview`, only say what it would.

    With `patient_id`, rows that name nobody are that patient's, and nobody else's are taken.
    """
    if patient_id is not None:
        gateway.registry.chartable(patient_id)
    columns = pairs("column", column or ())
    choices = Choices(gateway.site.zone.key, day, dates, codes, columns, encoding, sheet)
    files = await files_of(request, suffix)
    one_at_a_time: asyncio.Lock = request.app.state.setdefault("uploading", asyncio.Lock())
    async with one_at_a_time:
        table = await upload.read_apart(files, partial(read_records, choices=choices))
        # A patient opened in an emergency is taken only when named, as the log then flags it.
        among = Sight(gateway, who.reach if patient_id else who.reach.everyday()).patients()
        return await import_table(gateway, table, among, patient_id, who.name, preview=preview)


ROUTES = [
    get_record,
    get_timeline,
    add_entry,
    correct_entry,
    end_entry,
    withdraw_entry,
    correct_note,
    withdraw_note,
    import_records,
]
