"""Fevers that are followed for dengue: for staff, and for the patient's phone."""

from datetime import date
from typing import Annotated

from litestar import get, post, put
from litestar.params import FromPath, JSONBody
from msgspec import Meta

from fogward.domain.dengue import DengueFindings
from fogward.domain.fevers import Outcome
from fogward.domain.records import Stamp
from fogward.gateway.district.cells import check_not_swapped
from fogward.gateway.fever import views
from fogward.gateway.fever.book import Registration
from fogward.gateway.fever.illness import Illness
from fogward.gateway.fever.views import FeverRow, FeverView, OwnFever
from fogward.gateway.gateway import Gateway
from fogward.web.api.common import Body, Caller, Moment, Name, Page, Text, TheGateway, TheSight
from fogward.web.api.home import HOME
from fogward.web.api.patients import PATIENT

FEVER = f"{PATIENT}/fever"


class NewCheck(Body, kw_only=True):
    findings: DengueFindings
    count_unit: Text | None = None
    """Of the blood counts: `10^9/L`, `/µL`, or `lakh/µL` for platelets. Else their size decides."""
    time: Moment | None = None


class OwnCheck(Body, kw_only=True):
    id: Annotated[str, Meta(min_length=16, max_length=64)]
    """Chosen at random by the phone. Sending it again changes nothing."""
    time: float
    findings: DengueFindings


class NewOutcome(Body, kw_only=True):
    outcome: Outcome | None


class Withdrawal(Body, kw_only=True):
    reason: Name


class Ending(Withdrawal, kw_only=True):
    in_error: bool = False
    """This patient never had it, so its checks are withdrawn and it leaves the map."""


@get("/api/fevers", action="view", reach="filters")
async def list_fevers(gateway: TheGateway, sight: TheSight) -> Page[FeverRow]:
    """List the fevers that are followed, the gravest first."""
    book = gateway.fevers.book
    # Just after a start, and always in a hub's view, no turn has yet assessed them.
    for illness in [each for each in book.followed.values() if each.today == date.min]:
        await gateway.fevers.refresh(illness)
    followed = ((illness, book.patient(illness)) for illness in book.followed.values())
    rows = (
        views.row(illness, patient) for illness, patient in followed if sight.patient(patient.id)
    )
    return Page(sorted(rows, key=views.urgency))


@get(FEVER, action="view")
async def get_fever(gateway: TheGateway, patient_id: FromPath[str]) -> FeverView | None:
    """Return the fever that is followed, or else the last that was, or null."""
    if (illness := await gateway.fevers.book.latest(patient_id)) is None:
        return None
    await gateway.fevers.refresh(illness)
    return _view(gateway, illness)


@put(FEVER, action="chart")
async def register_fever(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[Registration]
) -> FeverView:
    """Begin to follow a fever, or replace its onset, places and number."""
    for place in filter(None, (data.home, data.work)):
        check_not_swapped(place.lat, place.lon, await gateway.district.near())
    illness = await gateway.fevers.book.register(patient_id, data, who.name)
    await gateway.fevers.refresh(illness, asked=True)
    return await gateway.saved(_view(gateway, illness))


@post(f"{FEVER}/checks", action="chart")
async def add_check(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[NewCheck]
) -> FeverView:
    """Enter signs, vital signs or blood results. What is left out is unknown, and not absent."""
    illness = gateway.fevers.examine(
        patient_id, data.findings, data.count_unit, data.time, who.name
    )
    return await gateway.saved(_view(gateway, illness))


@post(f"{FEVER}/checks/{{check_id:str}}/withdraw", action="chart", status_code=200)
async def withdraw_check(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    check_id: FromPath[str],
    data: JSONBody[Withdrawal],
) -> FeverView:
    why = Stamp(gateway.clock.moment(), who.name, data.reason)
    illness = gateway.fevers.withdraw(patient_id, check_id, why)
    return await gateway.saved(_view(gateway, illness))


@put(f"{FEVER}/outcome", action="chart")
async def set_outcome(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[NewOutcome]
) -> FeverView:
    """Say whether it is dengue. The daily checks go on either way."""
    illness = await gateway.fevers.book.conclude(patient_id, data.outcome, who.name)
    await gateway.fevers.refresh(illness, asked=True)
    return await gateway.saved(_view(gateway, illness))


@post(f"{FEVER}/end", action="chart", status_code=204)
async def end_fever(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[Ending]
) -> None:
    book, why = gateway.fevers.book, Stamp(gateway.clock.moment(), who.name, data.reason)
    book.end(book.of(patient_id), why, void=data.in_error)
    await gateway.saved(None)


@post(f"{HOME}/fever", action="report_own", status_code=200)
async def add_own_check(gateway: TheGateway, who: Caller, data: JSONBody[OwnCheck]) -> OwnFever:
    """Take the symptom form from a phone, and answer with the result."""
    illness = gateway.fevers.report(gateway.home.phones[who.id], data.id, data.time, data.findings)
    # The alarm sounds and the advice holds, whether or not the store works.
    return await gateway.settled(views.own_view(illness))


def _view(gateway: Gateway, illness: Illness) -> FeverView:
    fever = illness.fever
    own = gateway.messages.directory.contacts.get(fever.contact_id or "")
    return views.staff_view(illness, next(iter(own.addresses.values()), None) if own else None)


ROUTES = [
    list_fevers,
    get_fever,
    register_fever,
    add_check,
    withdraw_check,
    set_outcome,
    end_fever,
    add_own_check,
]
