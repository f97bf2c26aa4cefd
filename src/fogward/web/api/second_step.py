"""Signing in with a code or a passkey."""

from typing import Annotated, Any

from litestar import Response, post
from litestar.params import JSONBody
from msgspec import Meta, Struct

from fogward.web.api.common import Body, Request, Text, TheGateway
from fogward.web.api.sessions import Session, begin
from fogward.web.passkey_origin import passkey_origin
from fogward.web.refusing import address_of


class Ticket(Body, kw_only=True):
    ticket: Text


class Code(Ticket, kw_only=True):
    code: Text
    time: Annotated[float, Meta(ge=0, le=1e11)] | None = None
    """The caller's own clock, in Unix seconds. It only serves to explain a refusal."""


class Asking(Body, kw_only=True):
    ticket: Text | None = None
    """From a first step. With none, the passkey is all that is needed."""


class Challenge(Struct):
    ticket: str
    options: dict[str, Any]
    """WebAuthn's options, in their JSON form."""


class Answer(Ticket, kw_only=True):
    credential: dict[str, Any]
    """What the browser made of the challenge, in its JSON form."""


@post("/api/session/code", action="enter", status_code=200)
async def give_code(
    request: Request, gateway: TheGateway, data: JSONBody[Code]
) -> Response[Session]:
    """Finish signing in with a code from an app or a text, or with a recovery code."""
    proof = gateway.entrance.with_code(data.ticket, data.code, data.time)
    return await begin(request, gateway, proof)


@post("/api/session/text", action="enter", status_code=204)
async def ask_for_text(gateway: TheGateway, data: JSONBody[Ticket]) -> None:
    """Have the code for this sign-in sent by text message."""
    await gateway.entrance.send_text(data.ticket)


@post("/api/session/challenge", action="enter", status_code=200)
async def ask_for_challenge(
    request: Request, gateway: TheGateway, data: JSONBody[Asking]
) -> Challenge:
    """Get a challenge for a passkey to answer. It can be answered once."""
    origin = passkey_origin(request)
    return Challenge(*await gateway.entrance.challenge(origin, address_of(request), data.ticket))


@post("/api/session/passkey", action="enter", status_code=200)
async def give_passkey(
    request: Request, gateway: TheGateway, data: JSONBody[Answer]
) -> Response[Session]:
    """Sign in with a passkey's answer. The ticket is the challenge's."""
    proof = await gateway.entrance.with_passkey(data.ticket, data.credential)
    return await begin(request, gateway, proof)


ROUTES = [give_code, ask_for_text, ask_for_challenge, give_passkey]
