"""What a gateway and its hub keep about each other."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from fogward.domain.reach import EVERYWHERE, Reach
from fogward.domain.records import Archived, Record, Role

Cap = Annotated[float, Meta(ge=4, le=10_000_000)]


class Doorway(Struct, frozen=True):
    """How phones reach a gateway through its hub."""

    url: Annotated[str, Meta(max_length=300)] | None
    """The hub's public address, if it has one."""
    key: Annotated[str, Meta(max_length=200)]
    """Stamps the secrets in this site's links."""


class StampKey(Record, frozen=True, kw_only=True):
    """A hub's secret, from which each site's `Doorway.key` is derived."""

    local: ClassVar[bool] = True
    secrets: ClassVar[tuple[str, ...]] = ("key",)

    key: str


class Enrolment(Record, frozen=True, kw_only=True):
    """A gateway's place at a hub."""

    local: ClassVar[bool] = True
    secrets: ClassVar[tuple[str, ...]] = ("token", "doorway.key")

    url: str
    name: str
    """What the hub calls this site."""
    token: str
    authority: str | None
    """The hub's own certificate authority, in PEM. None if a public one vouches for the hub."""
    cap_kbit_s: Cap | None = None
    joined: datetime
    left: bool = False
    doorway: Doorway | None = None

    @property
    def current(self) -> bool:
        return not self.left


class Invitation(Record, frozen=True, kw_only=True):
    """A hub's one-time code for a site of this name. Only its hash is kept."""

    name: str
    digest: str
    expires: datetime
    used: bool = False

    @property
    def current(self) -> bool:
        return not self.used


class Member(Record, frozen=True, kw_only=True):
    """A site, as its hub knows it. The id is the one that its gateway gave itself."""

    name: str
    zone: str = "UTC"
    digest: str | None
    """The hash of its token. None once it is revoked."""
    next_digest: str | None = None
    """The hash of the token that takes its place when first used."""
    joined: datetime


class Fault(Struct, frozen=True):
    """One of a gateway's checks of itself that fails."""

    name: Annotated[str, Meta(max_length=100)]
    detail: Annotated[str, Meta(max_length=500)]


class Standing(Struct, frozen=True, array_like=True):
    """What a gateway says of itself with each batch."""

    rows: int = 0
    """How many rows the hub lacks, once it has this batch."""
    behind_s: int = 0
    """How long ago the oldest of them was stored."""
    faults: Annotated[tuple[Fault, ...], Meta(max_length=50)] = ()
    clock: Annotated[int, Meta(ge=0, le=1 << 36)] | None = None
    """Its time, in Unix seconds."""


class Asker(Struct, frozen=True, omit_defaults=True):
    """The user of the hub on whose behalf a gateway is asked something."""

    id: str
    name: str
    role: Role
    reach: Reach = EVERYWHERE
    """What their limits come to at that site."""
    on_display: bool = False


OrderState = Literal["waiting", "done", "refused"]


class Order(Record, frozen=True, kw_only=True):
    """A change made at the hub, kept until the site's gateway has answered it."""

    site_id: str
    patient_id: str | None
    record_id: str
    """The alarm or the patient that it changes."""
    seen: int
    """That record's newest event at the hub, when the order was made."""
    method: str
    path: str
    query: str = ""
    body: str = ""
    by: Asker
    time: datetime
    state: OrderState = "waiting"
    cause: str | None = None
    """Why it was refused."""

    @property
    def current(self) -> bool:
        return self.state == "waiting"

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.time


class Obeyed(Archived, frozen=True, kw_only=True):
    """A gateway's answer to the order of this id, so that a repeat changes nothing."""

    cause: str | None = None
    """Why it was refused, if it was."""
    begun_after: int | None = None
    """While it has no answer yet: where the log ended before anything was done about it."""
