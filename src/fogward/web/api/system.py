"""The gateway's own state."""

from typing import Annotated

from litestar import Response, get, put
from litestar.params import JSONBody
from msgspec import Meta

from fogward.domain.errors import NotFoundError
from fogward.gateway.views import Status, Ward
from fogward.web.api.common import Body, Caller, TheGateway, TheSight


class RetentionChange(Body):
    waveform_days: Annotated[float, Meta(ge=0.1, le=3650)]


@get("/health", action="enter", also=503)
async def health(gateway: TheGateway) -> Response[dict[str, bool]]:
    """Answer 200 while readings can be received, saved and analysed, and 503 otherwise."""
    parts = gateway.health()
    return Response(parts, status_code=200 if all(parts.values()) else 503)


@get("/api/status", action="view", reach="no_patients")
async def status(gateway: TheGateway) -> Status:
    return gateway.status()


@put("/api/retention", action="back_up")
async def set_retention(
    gateway: TheGateway, who: Caller, data: JSONBody[RetentionChange]
) -> Status:
    """Set for how long waveforms are kept. Those already older are deleted, starting now."""
    gateway.pruner.keep_for(data.waveform_days, who.name)
    return await gateway.saved(gateway.status())


@get("/api/ward", action="view", reach="filters")
async def ward(gateway: TheGateway, sight: TheSight) -> Ward:
    return sight.ward(gateway.board.ward())


@get("/ca.pem", action="enter", media_type="application/x-pem-file")
async def authority(gateway: TheGateway) -> bytes:
    """Return the certificate that devices and browsers must trust."""
    if gateway.ca_file is None:
        raise NotFoundError("this gateway listens on loopback only, and has no certificate")
    return gateway.ca_file.read_bytes()


ROUTES = [health, status, set_retention, ward, authority]
