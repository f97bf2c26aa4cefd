"""Changing tokens, keys and certificates while monitoring goes on."""

import asyncio
from datetime import datetime, timedelta
from typing import Annotated

from litestar import post
from litestar.params import FromPath, JSONBody
from msgspec import Meta, Struct

from fogward.domain.errors import ConflictError
from fogward.gateway.archive import TLS_FOLDER
from fogward.gateway.gateway import Gateway
from fogward.security import authority_change
from fogward.web.api.common import Body, Caller, TheGateway
from fogward.web.api.emergencies import AnyHub


class Overlap(Body):
    hours: Annotated[float, Meta(gt=0, le=24 * 90)] = 24 * 7
    """How long the old token works, unless the new one is used first."""


class Successor(Struct):
    token: str
    """Shown this once."""
    old_ends: datetime


class NextAuthority(Struct):
    certificate: str


class Switch(Body):
    force: bool = False
    """Go on although some of a hub's sites lack the new authority, and must then join again."""


@post("/api/devices/{device_id:str}/rotate", action="manage_devices", status_code=200)
async def rotate_device_token(
    gateway: TheGateway, who: Caller, device_id: FromPath[str], data: JSONBody[Overlap]
) -> Successor:
    """Give a device or a mosquito sensor its next token. The old one works until that is used."""
    made = gateway.rotation.device_token(device_id, timedelta(hours=data.hours), who.name)
    return await gateway.saved(Successor(*made))


@post("/api/tokens/{token_id:str}/rotate", action="manage_users", status_code=200)
async def rotate_api_token(
    gateway: TheGateway, who: Caller, token_id: FromPath[str], data: JSONBody[Overlap]
) -> Successor:
    made = gateway.rotation.api_token(token_id, timedelta(hours=data.hours), who.name)
    return await gateway.saved(Successor(*made))


@post("/api/rotate/hub-token", action="manage_sync", status_code=204)
async def rotate_hub_token(gateway: TheGateway, who: Caller) -> None:
    await gateway.renewal.rotate_token(who.name)


@post("/api/rotate/secrets-key", action="rotate_keys", status_code=204)
async def rotate_secrets_key(gateway: TheGateway) -> None:
    await gateway.rotation.secrets_key()


@post("/api/rotate/audit-key", action="rotate_keys", status_code=204)
async def rotate_audit_key(gateway: TheGateway) -> None:
    gateway.audit.rotate_key()
    await gateway.saved(None)


@post("/api/rotate/model-key", action="rotate_keys", status_code=204)
async def rotate_model_key(gateway: TheGateway, hub: AnyHub, who: Caller) -> None:
    """Have a hub sign models with a new key. Each gateway takes none until it has joined again."""
    if hub is None:
        raise ConflictError("only a hub signs models")
    hub.learning.editions.rotate_key(who.name)
    await gateway.saved(None)


@post("/api/rotate/certificate", action="rotate_keys", status_code=204)
async def rotate_certificate(gateway: TheGateway) -> None:
    """Serve a new key and certificate, from the same authority. Open connections stay."""
    await asyncio.to_thread(authority_change.drop_server_key, gateway.site.data / TLS_FOLDER)
    await _serve(gateway)


@post("/api/rotate/authority", action="rotate_keys", status_code=200)
async def begin_authority(gateway: TheGateway, hub: AnyHub) -> NextAuthority:
    """Make the next authority, or give it again. The present one still vouches for the gateway."""
    made = await asyncio.to_thread(authority_change.begin, gateway.site.data / TLS_FOLDER)
    if hub:
        hub.renewals.authorities_changed()
    return NextAuthority(made)


@post("/api/rotate/authority/finish", action="rotate_keys", status_code=204)
async def finish_authority(gateway: TheGateway, hub: AnyHub, data: JSONBody[Switch]) -> None:
    """Serve a certificate from the next authority, and destroy the old one's key."""
    folder = gateway.site.data / TLS_FOLDER
    authority_change.require_begun(folder)
    if hub and not data.force and (lagging := hub.renewals.lagging()):
        raise ConflictError(
            f"the new authority has yet to reach {', '.join(lagging)}; wait for their links, "
            "or force it and have them join again"
        )
    await asyncio.to_thread(authority_change.finish, folder)
    await _serve(gateway)
    if hub:
        hub.renewals.authorities_changed()


async def _serve(gateway: Gateway) -> None:
    if gateway.rotation.reload_certificate:
        await gateway.rotation.reload_certificate()


ROUTES = [
    rotate_device_token,
    rotate_api_token,
    rotate_hub_token,
    rotate_secrets_key,
    rotate_audit_key,
    rotate_model_key,
    rotate_certificate,
    begin_authority,
    finish_authority,
]
