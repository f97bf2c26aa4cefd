"""One's own second factors. Changing them needs a sign-in within the last ten minutes."""

import asyncio
from datetime import datetime

import segno
from litestar import delete, get, post
from litestar.params import FromPath, JSONBody
from msgspec import Struct

from fogward.security import codes
from fogward.web.api.common import Body, Caller, Name, Request, Text, TheGateway
from fogward.web.api.second_step import Answer, Challenge, Code
from fogward.web.api.sessions import person
from fogward.web.passkey_origin import passkey_advice, passkey_origin


class PasskeyView(Struct):
    id: str
    name: str
    host: str
    added: datetime
    used: datetime | None


class ChannelName(Struct):
    id: str
    name: str


class Account(Struct, kw_only=True):
    name: str
    needs_factor: bool
    factors_lost: bool
    """An admin who can add none until `fogward user reset`, as after a rebuild."""
    fresh: bool
    """Whether the factors can be changed without signing in again."""
    passkeys: list[PasskeyView]
    passkey_advice: str | None
    """What to do, if passkeys cannot work at this address."""
    app: bool
    number: str | None
    channels: list[ChannelName]
    """Those that can send a code."""
    channel_id: str | None
    recovery_codes: int


class NewPasskey(Answer, kw_only=True):
    name: Name


class AppOffer(Struct):
    ticket: str
    secret: str
    qr: list[str]
    """Rows of 0 and 1."""


class NewNumber(Body, kw_only=True):
    channel_id: Text
    number: Text


class TextOffer(Struct):
    ticket: str


class Recovery(Struct):
    recovery_codes: list[str]
    """Shown this once. Adding a factor gives some only if it is the first."""


@get("/api/account", action="secure_account")
async def get_account(request: Request, gateway: TheGateway, who: Caller) -> Account:
    user = person(gateway, who)
    factors = gateway.factors.of(user.id)
    return Account(
        name=who.name,
        needs_factor=who.needs_factor,
        factors_lost=gateway.accounts.sittings.factors_lost(user),
        fresh=gateway.enrolment.is_fresh(who),
        passkeys=[PasskeyView(k.id, k.name, k.host, k.added, k.used) for k in factors.passkeys],
        passkey_advice=passkey_advice(request),
        app=factors.totp_secret is not None,
        number=factors.mobile.number if factors.mobile else None,
        channels=[ChannelName(each.id, each.name) for each in gateway.code_texts.channels()],
        channel_id=factors.mobile.channel_id if factors.mobile else None,
        recovery_codes=len(factors.recovery),
    )


@post("/api/account/challenge", action="secure_account", status_code=200)
async def offer_passkey(request: Request, gateway: TheGateway, who: Caller) -> Challenge:
    """Get the options with which a browser makes a passkey."""
    person(gateway, who)
    return Challenge(*await gateway.enrolment.offer_passkey(who, passkey_origin(request)))


@post("/api/account/passkeys", action="secure_account")
async def add_passkey(gateway: TheGateway, who: Caller, data: JSONBody[NewPasskey]) -> Recovery:
    shown = await gateway.enrolment.add_passkey(who, data.ticket, data.credential, data.name)
    return await gateway.settled(Recovery(shown))


@post("/api/account/app", action="secure_account", status_code=200)
async def offer_app(request: Request, gateway: TheGateway, who: Caller) -> AppOffer:
    """Get a secret for an authenticator app. It counts once a code confirms it."""
    user = person(gateway, who)
    ticket, secret = gateway.enrolment.offer_app(who)
    address = codes.app_address(secret, user.name[:60], (request.url.hostname or "")[:60])
    qr = await asyncio.to_thread(segno.make_qr, address, error="m")
    return AppOffer(ticket, secret, ["".join(map(str, row)) for row in qr.matrix_iter()])


@post("/api/account/text", action="secure_account", status_code=200)
async def offer_text(gateway: TheGateway, who: Caller, data: JSONBody[NewNumber]) -> TextOffer:
    """Text a code to a number. The number counts once that code confirms it."""
    person(gateway, who)
    mobile = gateway.code_texts.mobile(data.channel_id, data.number)
    return TextOffer(await gateway.enrolment.offer_text(who, mobile))


@post("/api/account/confirm", action="secure_account", status_code=200)
async def confirm(gateway: TheGateway, who: Caller, data: JSONBody[Code]) -> Recovery:
    """Confirm an app or a number with its first code."""
    shown = gateway.enrolment.confirm(who, data.ticket, data.code, data.time)
    return await gateway.settled(Recovery(shown))


@post("/api/account/recovery", action="secure_account", status_code=200)
async def renew_recovery(gateway: TheGateway, who: Caller) -> Recovery:
    """Make new recovery codes. The old ones stop working."""
    person(gateway, who)
    return await gateway.settled(Recovery(gateway.enrolment.renew_recovery(who)))


@delete("/api/account/factors/{factor_id:str}", action="secure_account")
async def remove_factor(gateway: TheGateway, who: Caller, factor_id: FromPath[str]) -> None:
    """Remove `app`, `text`, or the passkey with this id."""
    person(gateway, who)
    gateway.enrolment.remove(who, factor_id)
    await gateway.saved(None)


ROUTES = [
    get_account,
    offer_passkey,
    add_passkey,
    offer_app,
    offer_text,
    confirm,
    renew_recovery,
    remove_factor,
]
