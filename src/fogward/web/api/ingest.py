"""Readings from devices, and imported history."""

import asyncio
from typing import Literal

from litestar import post
from litestar.params import FromPath

from fogward.devices.payloads import MAX_BYTES
from fogward.domain.errors import CredentialError, InvalidError, ThrottledError
from fogward.gateway.gateway import Gateway
from fogward.gateway.receipts import Receipt
from fogward.security.traffic import LONGEST_WAIT_S
from fogward.web.api.common import Caller, Request, TheGateway
from fogward.web.refusing import address_of

Kind = Literal["vitals", "ecg", "ppg", "motion", "eeg", "emg"]
_JSON = ["application/json"]


@post(
    "/api/ingest/{kind:str}",
    action="send_readings",
    takes=_JSON,
    status_code=200,
    request_max_body_size=None,
)
async def ingest(
    request: Request, gateway: TheGateway, who: Caller, kind: FromPath[Literal[Kind, "senml"]]
) -> Receipt:
    """Take one JSON object, an array of them, or a SenML pack. The reply follows the commit."""
    payload = await _read(request, gateway)
    if wait_s := gateway.sentry.traffic.heard(who.id, address_of(request), 1, len(payload)):
        if wait_s >= LONGEST_WAIT_S:
            raise ThrottledError("this device is sending far too much; send this again later")
        await asyncio.sleep(wait_s)
        if not gateway.accounts.holds(who.credential):
            raise CredentialError("this token has just ended")
    try:
        receipt = gateway.intake.from_device(who.id, kind, payload)
    except InvalidError:
        await gateway.store.log.settled()
        raise
    await gateway.store.log.saved()
    return receipt


@post(
    "/api/patients/{patient_id:str}/history/{kind:str}",
    action="chart",
    takes=_JSON,
    status_code=200,
    request_max_body_size=None,
)
async def import_history(
    request: Request, gateway: TheGateway, patient_id: FromPath[str], kind: FromPath[Kind]
) -> Receipt:
    """Take messages, each with its `time`, that never alarm and never show as live."""
    await gateway.waveforms.keep_pace()
    receipt = gateway.intake.entries.history(patient_id, kind, await _read(request, gateway))
    await gateway.store.log.saved()
    return receipt


async def _read(request: Request, gateway: Gateway) -> bytes:
    """Read the body, but only far enough to know that it is too large."""
    while gateway.store.log.congested:
        await gateway.store.log.settled()
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BYTES:
            break
    return bytes(body)


ROUTES = [ingest, import_history]
