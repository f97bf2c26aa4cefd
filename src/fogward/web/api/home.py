"""What a joined phone may ask and say. The guard holds each call to the phone's own patient."""

import asyncio

from litestar import Response, get, post
from litestar.params import FromPath, JSONBody
from msgspec import Struct

from fogward.domain.errors import CredentialError
from fogward.domain.home import Helpline, Phone, PhoneRole
from fogward.gateway.gateway import Gateway
from fogward.gateway.home.entries import NewEntry
from fogward.gateway.reports.diary import Day, diary
from fogward.gateway.reports.sources import Sources
from fogward.gateway.reports.today import Today, today
from fogward.security.accounts import csrf_token
from fogward.security.stamps import unstamped
from fogward.web import access
from fogward.web.api.common import Body, Caller, Page, Request, Text, TheGateway
from fogward.web.api.patients import PATIENT
from fogward.web.api.sessions import LONGEST_COOKIE_S, cookie, end_session

HOME = f"{PATIENT}/home"


class Code(Body, kw_only=True):
    secret: Text


class Joined(Struct, kw_only=True):
    id: str
    patient_id: str
    role: PhoneRole
    helpline: Helpline
    zone: str
    csrf_token: str


@post("/api/phone", action="enter", status_code=200)
async def join(request: Request, gateway: TheGateway, data: JSONBody[Code]) -> Response[Joined]:
    """Use the one-time secret of a QR code, which makes this browser a patient's phone."""
    before = access.phone_of(request)
    phone, secret = gateway.home.phones.join(unstamped(data.secret), before.id if before else None)
    response = _joined(request, gateway, phone, secret)
    # A nurse who helped must not be left signed in on it.
    end_session(gateway, access.identify(request), response)
    return await gateway.settled(response)


@get("/api/phone", action="enter")
async def get_phone(request: Request, gateway: TheGateway) -> Response[Joined]:
    """Say whose phone this browser is, and renew its cookie."""
    who = access.phone_of(request)
    if who is None:
        raise CredentialError("this phone is not joined to a patient")
    return _joined(request, gateway, gateway.home.phones[who.id], access.phone_secret(request))


@get(f"{HOME}/today", action="view_own")
async def get_today(request: Request, gateway: TheGateway, who: Caller) -> Today:
    gateway.home.phones.seen[who.id] = gateway.clock.moment()
    return await today(gateway, gateway.home.phones[who.id], watched=request.app.state.feed.watched)


@get(f"{HOME}/history", action="view_own")
async def get_history(gateway: TheGateway, patient_id: FromPath[str]) -> Page[Day]:
    """List the last 30 days' readings, symptoms and calls, newest first."""
    limits = gateway.registry.limits(patient_id)
    return Page(await asyncio.to_thread(diary, await Sources.of(gateway), patient_id, limits))


@post(f"{HOME}/entries", action="report_own", status_code=204)
async def add_entry(gateway: TheGateway, who: Caller, data: JSONBody[NewEntry]) -> None:
    """Take readings, symptoms or a call for help. A repeat of an `id` changes nothing."""
    stored = await gateway.home.entries.stored(data)
    gateway.home.entries.take(gateway.home.phones[who.id], data, stored)
    # An alarm sounds whether or not the store works, and its caller must be told so.
    await (gateway.saved if data.readings else gateway.settled)(None)


@post(f"{HOME}/all-right", action="cancel_fall", status_code=204)
async def all_right(gateway: TheGateway, who: Caller) -> None:
    """Close the patient's fall alarms as cancelled, and acknowledge a long lie that holds."""
    gateway.home.entries.all_right(gateway.home.phones[who.id])
    await gateway.settled(None)


@post(f"{HOME}/alarms/{{alarm_id:str}}/acknowledge", action="answer_own", status_code=204)
async def acknowledge_own(gateway: TheGateway, who: Caller, alarm_id: FromPath[str]) -> None:
    """Acknowledge one of the patient's open alarms, as their caretaker."""
    gateway.home.entries.acknowledge(gateway.home.phones[who.id], await gateway.alarm(alarm_id))
    await gateway.settled(None)


def _joined(request: Request, gateway: Gateway, phone: Phone, secret: str) -> Response[Joined]:
    joined = Joined(
        id=phone.id,
        patient_id=phone.patient_id,
        role=phone.role,
        helpline=phone.helpline,
        zone=gateway.site.zone.key,
        csrf_token=csrf_token(secret),
    )
    name = access.phone_cookie_name(gateway)
    return Response(joined, cookies=[cookie(request, name, secret, LONGEST_COOKIE_S)])


ROUTES = [join, get_phone, get_today, get_history, add_entry, all_right, acknowledge_own]
