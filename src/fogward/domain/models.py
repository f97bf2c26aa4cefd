"""What a hub and its gateways keep about new models."""

from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Struct

from fogward.domain.records import Archived, Record

PURPOSE = "model edition"
"""What a hub's signature on a model says that it is for."""


class Rate(Struct, frozen=True):
    """How many cases of one class each model got right."""

    name: str
    cases: int
    current: int
    candidate: int


class Comparison(Struct, frozen=True, kw_only=True):
    """Two models on the same patients. A score is the mean share right of each class."""

    patients: int
    current: float
    candidate: float
    chance: float
    """How often luck alone would put the candidate this far ahead."""
    rates: tuple[Rate, ...]


class Trial(Struct, frozen=True, kw_only=True):
    """What the gate found."""

    against: str
    """The version that was current."""
    passed: bool
    reason: str
    judged: Comparison | None = None
    """On the patients whose verdicts are kept from training."""
    reference: Comparison | None = None


class Candidate(Record, frozen=True, kw_only=True):
    """A model that a hub has tried, or an attempt that made none."""

    kind: str
    number: int
    """Counts the attempts at this kind."""
    version: str | None
    layout: str
    """The inputs that it was made for."""
    digest: str | None = None
    time: datetime
    offered_by: str | None = None
    """None if it was trained on verdicts."""
    verdicts: int = 0
    """How many the hub held."""
    trial: Trial
    withdrawn_by: str | None = None

    @property
    def stands(self) -> bool:
        return self.trial.passed and not self.withdrawn_by


class Edition(Struct, frozen=True, kw_only=True):
    """A hub's word on which model of a kind its gateways are to use."""

    kind: str
    serial: int
    """Higher in each edition, one that rolls back too. So an old one cannot be played again."""
    model: Candidate | None
    """None is the one that the gateway shipped with."""
    withdrawn: tuple[str, ...] = ()


class Signed(Struct, frozen=True):
    edition: bytes
    """As JSON. These very bytes are signed, so a field that a later release adds does no harm."""
    signature: bytes


class Published(Record, frozen=True, kw_only=True):
    """A hub's newest edition of one kind."""

    kind: str
    serial: int
    signed: Signed


class HubKey(Record, frozen=True, kw_only=True):
    local: ClassVar[bool] = True
    secrets: ClassVar[tuple[str, ...]] = ("private",)

    private: str


class Trust(Record, frozen=True, kw_only=True):
    """The key that a gateway takes models under, pinned on the first link of an enrolment."""

    local: ClassVar[bool] = True

    enrolment_id: str
    key: str
    serials: dict[str, int]
    """The highest that it has seen of each kind."""


ReceivedState = Literal["kept", "rolled_back", "withdrawn", "unfit"]


class Received(Record, frozen=True, kw_only=True):
    """A model that a gateway has had from its hub. Of those `kept`, the newest is in force."""

    model: Candidate
    serial: int
    signed: Signed
    card: str = ""
    state: ReceivedState
    time: datetime
    """When it came into that state."""
    note: str | None = None
    """Who rolled it back, or why it is unfit."""


class ModelFiles(Archived, frozen=True, kw_only=True):
    """A package. It is in the store so that a backup holds it."""

    local: ClassVar[bool] = True

    manifest: bytes
    numbers: bytes
    card: bytes
