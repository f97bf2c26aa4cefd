"""The things a ward keeps records of. A record never changes: an edit is a new version."""

import os
import time
from collections.abc import Iterator
from datetime import date, datetime
from typing import ClassVar, Literal, Protocol, TypeVar

from msgspec import Struct, field

from fogward.domain.care import USUAL_CARE, Care, Standby
from fogward.domain.limits import Limit
from fogward.domain.measures import Value
from fogward.domain.wearables import Calibration, Level, Worn

Sex = Literal["female", "male", "other"]
Role = Literal[
    "admin", "clinician", "viewer", "officer", "display", "device", "patient", "caretaker"
]
Priority = Literal["high", "medium", "low"]
CredentialKind = Literal[
    "token", "session", "display", "link", "reset", "device", "invitation", "phone"
]
AlarmState = Literal["active", "acknowledged", "closed"]

URGENCY: dict[Priority, int] = {"low": 1, "medium": 2, "high": 3}


def new_id() -> str:
    """Return an id that is unique across sites: 48 bits of time, then 64 random ones."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(8).hex()}"


class Record(Struct, frozen=True, kw_only=True):
    """Anything with an id and a history of versions."""

    id: str = field(default_factory=new_id)
    local: ClassVar[bool] = False
    """Whether records of this kind stay on the machine that made them, and are never synced."""
    secrets: ClassVar[tuple[str, ...]] = ()
    """The text fields of a local kind that the store encrypts. A dot leads into a nested one."""

    @property
    def current(self) -> bool:
        """Whether the running gateway needs this record in memory."""
        return True

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        """The patient and the time by which this record is looked up."""
        return None, None


class Archived(Record, frozen=True, kw_only=True):
    """A record that is only ever looked up in the store."""

    @property
    def current(self) -> bool:
        return False


R = TypeVar("R", bound=Record)


class Records(Protocol[R]):
    """Where the current records of one kind are kept."""

    def __iter__(self) -> Iterator[R]: ...

    def get(self, record_id: str, /) -> R | None: ...

    def put(self, record: R, action: str, by: str | None = None, note: str | None = None) -> R: ...


class Stay(Struct, frozen=True):
    admitted: datetime
    discharged: datetime


class Patient(Record, frozen=True, kw_only=True):
    name: str
    birth_date: date | None = None
    sex: Sex | None = None
    record_number: str | None = None
    unidentified: bool = False
    """Admitted under a made-up name, until someone gives the real one."""
    ward: str | None = None
    bed: str | None = None
    admitted: datetime
    discharged: datetime | None = None
    earlier_stays: tuple[Stay, ...] = ()
    merged_into: str | None = None
    """Set on a duplicate: the patient who now has its history."""
    carers: tuple[str, ...] = ()
    """The ids of the users who count this patient as theirs."""
    care: Care = USUAL_CARE
    standby: Standby | None = None
    limits: dict[str, Limit] = {}
    """A clinician's limits by measure. Any other measure has the limits for the patient's age."""

    def age(self, today: date) -> float | None:
        """Return the age in years, with the birthday itself counting as a whole year."""
        born = self.birth_date
        if born is None:
            return None
        years = today.year - born.year - ((today.month, today.day) < (born.month, born.day))
        return min(max((today - born).days / 365.25, years), years + 0.999)


class Bed(Record, frozen=True, kw_only=True):
    name: str
    ward: str | None = None


class Stamp(Struct, frozen=True):
    """When something was done to an entry of the health record, by whom, and why."""

    time: datetime
    by: str
    reason: str | None = None


class Signed(Archived, frozen=True, kw_only=True):
    """An entry of the health record."""

    patient_id: str
    time: datetime
    by: str
    withdrawn: Stamp | None = None
    """Set if it was entered in error."""

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.time


class EarlierText(Struct, frozen=True):
    text: str
    corrected: Stamp


class Note(Signed, frozen=True, kw_only=True):
    text: str
    earlier: tuple[EarlierText, ...] = ()
    """What it said before each correction, oldest first."""


class Device(Record, frozen=True, kw_only=True):
    name: str
    patient_id: str | None = None
    interval_s: float | None = None
    """How often a continuous device sends. None for one that gives spot readings."""
    shared: bool = False
    """Goes from bed to bed, so it has no patient, and each reading waits to be placed."""
    added: datetime
    retired: datetime | None = None
    clock_offset_s: float | None = None
    """Set while the device's clock is steadily wrong: what is added to its times."""
    worn: Worn = "waist"
    """Where its accelerometer is, if it has one."""
    spo2_calibration: Calibration | None = None
    """Turns its red and infrared PPG into SpO2. Without one, SpO2 counts only when it is low."""


class Assignment(Record, frozen=True, kw_only=True):
    """A period in which a device's readings were one patient's."""

    device_id: str
    patient_id: str
    since: datetime
    until: datetime | None = None

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.since


class Evidence(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an alarm rests on. The chart and the ECG around `time` show the rest."""

    time: datetime
    measure: str | None = None
    value: Value | None = None
    unit: str | None = None
    limit: float | None = None
    points: dict[str, int] | None = None
    """NEWS2 points by parameter."""
    ecg: bool = False
    """Whether the ECG strip at `time` shows it."""


class Alarm(Record, frozen=True, kw_only=True):
    """A condition that needs a person."""

    patient_id: str | None
    device_id: str | None
    kind: str
    priority: Priority
    state: AlarmState = "active"
    started: datetime
    reason: str
    evidence: Evidence | None = None
    severity: float = 0.0
    """How bad it was when it last sounded. One more than this counts as worse."""
    technical: bool = False
    """About the equipment or the charting, and not the patient's body."""
    group: str = ""
    """Alarms with one cause have the same group: the id of the first of them."""
    ward: str | None = None
    bed: str | None = None
    """Where the patient was when it began."""
    latching: bool = False
    """Stays open after its condition ends, until a person closes it."""
    holds: bool = True
    """Whether the condition is present now. While it is, the alarm cannot be closed."""
    happened: datetime | None = None
    """Set when the data arrived late: when it took place."""
    paused_until: datetime | None = None
    acknowledged: datetime | None = None
    acknowledged_by: str | None = None
    answered: datetime | None = None
    """When a person first acknowledged, paused or closed it."""
    retracted: bool = False
    """Closed because the readings behind it were in error, or someone else's."""
    closed: datetime | None = None
    closed_by: str | None = None
    """None on a closed alarm means that its condition ended."""

    @property
    def subject(self) -> str:
        """What the alarm is about: a device, a patient, or "" for the gateway itself."""
        return (self.device_id if self.technical else None) or self.patient_id or ""

    @property
    def sounding(self) -> bool:
        return self.state == "active" and self.paused_until is None

    @property
    def current(self) -> bool:
        return self.state != "closed"

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.started


class Finding(Archived, frozen=True, kw_only=True):
    """What an analyser concluded about a stretch of a recording."""

    patient_id: str
    device_id: str
    kind: str
    start: datetime
    end: datetime | None = None
    """None while it goes on."""
    beats: int | None = None
    """How many beats make a pattern, such as a run."""
    analyser: str
    """The analyser's name and version."""

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.start


class Activity(Archived, frozen=True, kw_only=True):
    """One minute of a motion sensor, which outlasts its waveform."""

    patient_id: str
    device_id: str
    start: datetime
    steps: int
    seconds: dict[Level, float]
    steadiness: float | None = None

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.start


class Correction(Record, frozen=True, kw_only=True):
    """A move of readings between charts.

    A chart is named by a patient's id; by a device's id, for its readings that wait to be placed;
    or by either of those after `error/`, for what was entered in error.
    """

    origin: str
    target: str
    time: datetime
    by: str
    reason: str
    last_id: int
    """The end of the log when it was made. Later rows are not moved."""
    reading_ids: list[int] | None = None
    since: datetime | None = None
    until: datetime | None = None
    device_id: str | None = None
    placing: bool = False
    """From a device's waiting readings: routine, and not a mistake."""
    merge: bool = False
    done: bool = False
    readings: int = 0
    chunks: int = 0
    """How many readings, and how many pieces of waveform, were moved."""
    examples: list[Evidence] = []

    @property
    def current(self) -> bool:
        return not self.done

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return None if self.placing else self.origin, self.time


class User(Record, frozen=True, kw_only=True):
    """A person who signs in, a wall display, or the named holder of an API token."""

    name: str
    role: Role
    password_hash: str | None = None
    disabled: bool = False
    second_factor: bool = False
    """Whether they have one. Factors never reach a hub, so a rebuilt gateway knows only this."""
    wards: tuple[str, ...] | None = None
    sites: tuple[str, ...] | None = None
    """The wards, and at a hub the ids of the sites, to which they are limited. None is all."""


class Credential(Record, frozen=True, kw_only=True):
    """A secret that stands for a user, a device or a phone. Only its hash is kept."""

    kind: CredentialKind
    digest: str
    holder_id: str | None
    """None on the link that makes the first admin."""
    screen: str | None = None
    """Shared by the sessions that follow one another in one browser."""
    issued: datetime | None = None
    expires: datetime | None = None
    replaces: str | None = None
    """The token that ends when this one is first used."""
    revoked: bool = False

    @property
    def current(self) -> bool:
        return not self.revoked
