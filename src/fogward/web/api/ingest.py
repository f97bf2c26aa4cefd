"""Readings from devices, and imported history."""

from typing import Literal

from litestar import post
from litestar.params import FromPath

from fogward.devices.payloads import MAX_BYTES
from fogward.domain.errors import InvalidError
from fogward.gateway.gateway import Gateway
from fogward.gateway.intake import Receipt
from fogward.web.api.common import Caller, Request, TheGateway

Kind = Literal["vitals", "ecg", "ppg", "motion", "eeg", "emg"]


@post("/api/ingest/{kind:str}", action="send_readings", status_code=200, request_max_body_size=None)
async def ingest(
    request: Request, gateway: TheGateway, who: Caller, kind: FromPath[Literal[Kind, "senml"]]
) -> Receipt:
    """Take one JSON object, an array of them, or a SenML pack. The reply follows the commit."""
    payload = await _read(request, gateway)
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
    status_code=200,
    request_max_body_size=None,
)
async def import_history(
    request: Request, gateway: TheGateway, patient_id: FromPath[str], kind: FromPath[Kind]
) -> Receipt:
    """Take messages, each with its `time`, that never alarm and never show as live."""
    await gateway.waveforms.keep_pace()
    receipt = gateway.intake.history(patient_id, kind, await _read(request, gateway))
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
