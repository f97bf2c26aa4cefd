"""What a gateway and its hub say to each other."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from fogward.domain.sync import Asker, Order, Standing
from fogward.gateway.uplink.link import Call
from fogward.store.database import Origin
from fogward.store.shipment import Positions, Shipment

JOIN_PATH = "/api/sync/join"
LINK_PATH = "/api/sync/link"
REFUSED = 4401
"""The code with which a hub closes the link of a gateway that it does not know."""

_Text = Annotated[str, Meta(max_length=200)]


class Joining(Struct, kw_only=True):
    secret: _Text
    site_id: Annotated[str, Meta(pattern=r"^[0-9a-f]{28}\Z")] | None
    """None asks for the id that the site had, to rebuild its gateway."""


class Joined(Struct, kw_only=True):
    site_id: str
    name: str
    token: str
    origins: list[Origin] = []
    """Those of the hub's copy, for a rebuild to follow on from."""


class Hello(Struct, kw_only=True):
    version: _Text
    zone: _Text | None = None
    """None from a rebuild, which is not yet a gateway."""
    origins: Annotated[list[Origin], Meta(min_length=1, max_length=8192)]
    last_id: int
    started: Annotated[datetime, Meta(tz=True)] | None = None


class Batch(Struct, array_like=True):
    shipment: Shipment
    standing: Standing | None = None
    """None on rows that go out of turn."""


class Asking(Struct, kw_only=True):
    """An HTTP request that reached the hub, for the gateway to answer."""

    method: str
    path: str
    query: str = ""
    headers: list[tuple[str, str]] = []
    body: bytes = b""
    by: Asker | None = None
    """The hub's user."""


class Reply(Struct):
    status: int
    headers: list[tuple[str, str]] = []
    body: bytes = b""


class Ordering(Struct):
    order: Order
    age_s: float
    """By the hub's clock, since the gateway's may differ."""
    awaited: bool
    """Whether the person who made it is still waiting for the answer."""


class Watching(Struct):
    """Whose ECG is on a screen at the hub, and so should come without gathering."""

    patient_ids: Annotated[frozenset[_Text], Meta(max_length=64)]


class Outcome(Struct):
    cause: str | None
    """Why the order was refused, if it was."""
    reply: Reply | None = None
    """What the gateway's API answered, unless the order is a repeat or never got so far."""


# A gateway makes these calls.
HELLO = Call("hello", Hello, Positions)
TAKE = Call("take", Batch, bool)
"""Answered after the commit. False asks for the same rows with their samples as stored."""

# A hub makes these.
ASK = Call("ask", Asking, Reply)
ORDER = Call("order", Ordering, Outcome)
WATCH = Call("watch", Watching, bool)
