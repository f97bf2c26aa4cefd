"""What a gateway and its hub say to each other about phones."""

from typing import Annotated

from msgspec import Meta, Struct

from fogward.domain.sync import Doorway
from fogward.gateway.uplink.link import Call

JOIN = "/api/phone"
ANSWERS = ("/api/ack", "/api/ack/look")
MOST_BODY_BYTES = 16 << 10

Secret = Annotated[str, Meta(pattern=r"^[0-9a-f]{0,64}\Z")]


class FromPhone(Struct, array_like=True):
    """It has no headers, so nothing but a phone's secret can be tried with it."""

    method: str
    path: str
    query: str = ""
    body: Annotated[bytes, Meta(max_length=MOST_BODY_BYTES)] = b""
    secret: Secret = ""


class ToPhone(Struct, array_like=True):
    """Nor has this, so a site has no say in how a browser treats it."""

    status: Annotated[int, Meta(ge=200, lt=600)]
    body: bytes = b""
    secret: Secret = ""
    """The phone's own, when it has joined or asked who it is."""


DOORWAY = Call("doorway", bool, Doorway)
"""A gateway asks this at each new link."""
PHONE = Call("phone", FromPhone, ToPhone)
