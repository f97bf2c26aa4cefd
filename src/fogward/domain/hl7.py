"""Who may send HL7, and what is known of each bed that they send."""

from datetime import date, datetime
from typing import ClassVar

from msgspec import Struct, field

from fogward.domain.records import Record


class Sender(Struct, frozen=True, forbid_unknown_fields=True):
    """A monitor or a central station that may connect."""

    name: str
    address: str
    """An IP address, or a network such as 10.0.4.0/24."""
    interval_s: float | None = None
    """How often it sends each bed. None for spot checks."""


class Hl7Setup(Record, frozen=True, kw_only=True):
    local: ClassVar[bool] = True
    on: bool = False
    host: str = "0.0.0.0"
    port: int = 2575
    senders: tuple[Sender, ...] = ()


class Place(Struct, frozen=True):
    """Where a message says the patient is: PV1-3."""

    ward: str = ""
    room: str = ""
    bed: str = ""

    @property
    def is_bed(self) -> bool:
        return bool(self.room or self.bed)

    def __str__(self) -> str:
        bed = "-".join(filter(None, (self.room, self.bed)))
        return " ".join(filter(None, (self.ward, f"bed {bed}" if bed[:1].isdigit() else bed)))


class Claim(Struct, frozen=True):
    """Who a message says the patient is: PID-3, PID-5 and PID-7."""

    numbers: tuple[str, ...] = ()
    name: str = ""
    born: date | None = None


class Outlet(Struct, frozen=True):
    """One bed of one sender."""

    address: str
    application: str
    place: Place


class Hl7Bed(Record, frozen=True, kw_only=True):
    """What a person has said of an outlet. It outlasts the patients."""

    outlet: Outlet
    bed: tuple[str | None, str] | None = None
    """The ward and bed that it stands for, when the names differ."""
    ignored: bool = False


class Hl7Feed(Record, frozen=True, kw_only=True):
    """What an outlet sends under one claim.

    Each has a device of its own, so the readings of two people never wait in one heap, and a
    message about a stranger cannot reach a chart by its time alone.
    """

    outlet: Outlet
    claim: Claim
    device_id: str
    patient_id: str | None = None
    """Whose its device was when last seen. If that differs now, a person has changed it."""
    confirmed_in: tuple[str | None, str | None] | None = None
    """Set when a person chose the patient: the ward and bed that they were in."""
    taken_from: str | None = None
    """The patient whom a person took the device off."""
    freed: datetime | None = None
    """When it last lost a patient."""
    matched: datetime | None = None
    """When it last gained one."""
    hold: str | None = None
    """Why it has no patient."""
    waiting_since: datetime | None = None
    """Set while any of its readings wait: when the present hold's earliest was measured."""
    cuff: dict[str, float] = field(default_factory=dict)
    """The last cuff result that was repeated with no time of its own."""
    ended: bool = False

    @property
    def current(self) -> bool:
        return not self.ended
