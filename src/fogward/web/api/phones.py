"""The staff's side of care at home: a patient's phones, what they said, and advice."""

import asyncio
from datetime import datetime
from typing import Annotated

import segno
from litestar import delete, get, post, put
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct

from fogward.domain.errors import InvalidError
from fogward.domain.home import Advice, Entry, Helpline, Phone, PhoneRole, Topic
from fogward.gateway.gateway import Gateway
from fogward.gateway.home.phones import INVITATION_LASTS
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

PHONES = f"{PATIENT}/phones"


class NewHelpline(Body, kw_only=True):
    name: Name
    number: Text

    def checked(self) -> Helpline:
        number = self.number.strip()
        digits = "".join(each for each in number.removeprefix("+") if each not in " -.()")
        if not (digits.isascii() and digits.isdecimal() and 3 <= len(digits) <= 15):
            raise InvalidError(f"{number!r:.40} is not a number that a phone can ring")
        return Helpline(self.name.strip(), number)


class NewPhone(Body, kw_only=True):
    role: PhoneRole
    name: Name | None = None
    helpline: NewHelpline


class NewAdvice(Body, kw_only=True):
    topic: Topic
    text: Annotated[str, Meta(max_length=2000)]


class PhoneView(Struct, kw_only=True):
    id: str
    role: PhoneRole
    name: str
    helpline: Helpline
    invited: datetime
    invited_by: str
    joined: datetime | None
    seen: datetime | None
    """When its page was last open and in reach, since the gateway started."""


class PhoneList(Struct, kw_only=True):
    items: list[PhoneView]
    helpline: Helpline | None
    """The one to offer for the next phone."""
    next: None = None


class Invitation(Struct, kw_only=True):
    id: str
    link: str
    """Works once. Its secret is in the fragment, which no server or proxy is sent."""
    qr: list[str]
    """The link as a QR code: a row of `0` and `1` for each line, with its margin."""
    expires: datetime
    public: bool
    """False if neither the gateway nor its hub has a `--public-url`."""


@get(PHONES, action="view")
async def list_phones(gateway: TheGateway, patient_id: FromPath[str]) -> PhoneList:
    return _phones(gateway, patient_id)


@post(PHONES, action="manage_patients")
async def invite_phone(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    data: JSONBody[NewPhone],
) -> Invitation:
    """Make the QR code that joins a phone to the patient. It is shown this once."""
    phone, secret = gateway.home.phones.invite(
        patient_id, data.role, data.name, data.helpline.checked(), who.name
    )
    link = _link(request, gateway, secret)
    code = await asyncio.to_thread(segno.make_qr, link, error="m")
    invitation = Invitation(
        id=phone.id,
        link=link,
        qr=["".join(map(str, row)) for row in code.matrix_iter()],
        expires=phone.invited + INVITATION_LASTS,
        public=gateway.messages.origin.public is not None,
    )
    return await gateway.saved(invitation)


@delete(f"{PHONES}/{{phone_id:str}}", action="manage_patients")
async def revoke_phone(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], phone_id: FromPath[str]
) -> None:
    """Cut a phone off at once, or withdraw its invitation."""
    gateway.home.phones.revoke(patient_id, phone_id, who.name)
    await gateway.saved(None)


@put(f"{PATIENT}/helpline", action="manage_patients")
async def set_helpline(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[NewHelpline]
) -> PhoneList:
    """Change whom the patient's phones say to ring."""
    gateway.home.phones.set_helpline(patient_id, data.checked(), who.name)
    return await gateway.saved(_phones(gateway, patient_id))


@get(f"{PATIENT}/symptoms", action="view")
async def list_symptoms(
    request: Request,
    gateway: TheGateway,
    patient_id: FromPath[str],
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[Entry]:
    """List the symptoms and the calls for help from the patient's phones, newest first."""
    return await page_of_filed(request, gateway, Entry, patient_id, limit, after)


@get(f"{PATIENT}/advice", action="view")
async def list_advice(gateway: TheGateway, patient_id: FromPath[str]) -> Page[Advice]:
    return Page(gateway.home.advice.of(gateway.registry.patients[patient_id].id))


@post(f"{PATIENT}/advice", action="chart")
async def write_advice(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[NewAdvice]
) -> Page[Advice]:
    """Replace the advice on one topic. An empty `text` withdraws it."""
    gateway.home.advice.write(patient_id, data.topic, data.text, who.name)
    return await gateway.saved(Page(gateway.home.advice.of(patient_id)))


def _link(request: Request, gateway: Gateway, secret: str) -> str:
    """With no public address, it leads to where the caller is: this gateway, or its hub."""
    origin, enrolment = gateway.messages.origin, gateway.uplink.enrolment
    if origin.public is None and enrolment and "relayed" in request.state:
        return f"{enrolment.url}/home#join={origin.for_hub(secret)}"
    address = origin.public or f"{request.url.scheme}://{request.url.netloc}"
    return f"{address}/home#join={origin.for_link(secret)}"


def _phones(gateway: Gateway, patient_id: str) -> PhoneList:
    phones = gateway.home.phones
    found = phones.of(gateway.registry.patients[patient_id].id)
    return PhoneList(
        items=[_view(phone, phones.seen.get(phone.id)) for phone in found],
        helpline=found[-1].helpline if found else phones.last_helpline(),
    )


def _view(phone: Phone, seen: datetime | None) -> PhoneView:
    return PhoneView(
        id=phone.id,
        role=phone.role,
        name=phone.name,
        helpline=phone.helpline,
        invited=phone.invited,
        invited_by=phone.invited_by,
        joined=phone.joined,
        seen=seen,
    )


ROUTES = [
    list_phones,
    invite_phone,
    revoke_phone,
    set_helpline,
    list_symptoms,
    list_advice,
    write_advice,
]
