"""What the gateway shows of itself, to pages, the live stream and the API."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from fogward.analysis.news2 import Score
from fogward.analysis.risk import Risk
from fogward.analysis.schedule import Due
from fogward.domain.care import Care, Standby
from fogward.domain.measures import Value
from fogward.domain.presence import Near
from fogward.domain.records import Alarm, Device, Priority, Sex


class Latest(Struct, kw_only=True):
    """The newest good reading of one measure."""

    value: Value
    time: datetime
    age_s: float
    state: Literal["live", "spot", "late", "expired"]
    """`live` from a continuous device that is sending now; `spot` a single observation that still
    counts; `late` one that still counts but arrived late; `expired` too old to describe now."""
    level: int
    """-2 or 2 beyond a critical limit, -1 or 1 beyond a limit, 0 within them."""


class Tile(Struct, kw_only=True):
    """One patient's present state."""

    id: str
    name: str
    unidentified: bool
    namesake: bool
    """Whether another admitted patient has a name like this one."""
    ward: str | None
    bed: str | None
    carers: tuple[str, ...]
    care: Care
    own_limits: bool
    standby: Standby | None
    due: Due | None
    age: float | None
    """In years. None when unknown, and then adult limits apply."""
    sex: Sex | None
    vitals: dict[str, Latest]
    news2: Score | None
    """None for a child, in pregnancy, and when nothing at all is known."""
    risk: Risk | None
    """None for a child, in pregnancy, and with no current vital sign."""
    ecg: Literal["good", "unreadable", "lead_off", "silent"] | None
    """None when the patient has no ECG device."""
    priority: Priority | None
    """That of the patient's most urgent open alarm."""
    nobody_to_reach: bool = False
    """Whether an alarm that nobody answers on a screen would reach no one by message."""
    near: Near | None = None
    """None where the ward has no receiver for beacons, and always at a hub."""


class Ward(Struct, kw_only=True, tag="ward"):
    """A full snapshot. Sent on connecting and then once a second, so it is the heartbeat too."""

    time: datetime
    tiles: list[Tile]
    """Sickest first."""
    waiting_version: int
    """When this changes, so have the readings that wait to be placed."""


class Waiting(Struct, kw_only=True):
    """One measurement by a spot device, or a continuous device's whole period, with no patient."""

    device_id: str
    device: str
    since: datetime
    until: datetime
    values: dict[str, Value] | None = None
    reading_ids: list[int] | None = None


class Alarms(Struct, kw_only=True, tag="alarms"):
    """Every open alarm, most urgent first. Sent on connecting and at once on any change."""

    time: datetime
    alarms: list[Alarm]


class Trace(Struct, kw_only=True):
    """A run of ECG samples, in mV. None is a lead off."""

    patient_id: str
    time: float
    """Unix seconds of the first sample."""
    fs: float
    samples: list[float | None]


class Sweep(Struct, kw_only=True, tag="sweep"):
    """The live ECG that arrived since the last message, for the patients a page asked for."""

    traces: list[Trace]


class Strip(Struct, kw_only=True):
    """Stored ECG. There is a gap wherever one trace ends before the next begins."""

    traces: list[Trace]


class Trend(Struct, kw_only=True):
    """One measure over a period, in equal steps. Steps with no reading are left out."""

    measure: str
    unit: str
    step_s: float
    time: list[float]
    """Unix seconds: the middle of each step."""
    mean: list[float]
    low: list[float]
    high: list[float]


class Battery(Struct, frozen=True):
    percent: float
    time: datetime
    low: bool


DeviceState = Literal["sending", "silent", "waiting", "spot", "retired", "unknown"]
"""`waiting` has never sent; `spot` has, and is not expected to keep doing so. Only a hub says
`unknown`, while it is out of touch with the site or behind it."""


class DeviceView(Device, frozen=True, kw_only=True):
    last_reading: datetime | None
    """When its last valid reading arrived."""
    state: DeviceState
    battery: Battery | None = None
    unread: str | None = None
    """Why a field beside its vital signs was passed over, if one was in the last hour."""


class SetAside(Struct, kw_only=True):
    """A message, or part of one, that was refused."""

    id: int
    time: datetime
    device_id: str
    topic: str
    cause: str
    payload: str
    hex: str | None
    """Its first 2,048 bytes, if it is not text."""


class Check(Struct, kw_only=True):
    name: str
    ok: bool
    detail: str


class Status(Struct, kw_only=True):
    version: str
    site_id: str
    started: datetime
    time: datetime
    zone: str
    simulated: bool
    checks: list[Check]
    """HTTP, MQTT, analysis, store, disk, clock and, when they are scheduled, backups."""
    mqtt: list[str]
    """The listeners' URLs, as `mqtt://host:port` or `mqtts://host:port`."""
    mqtt_connections: int
    patients: int
    devices: int
    messages_per_s: float
    store_bytes: int
    disk_free_bytes: int
    disk_total_bytes: int
    waveform_days: float
    """For how long waveforms are kept."""
    days_left: float | None
    """Until the disk is full, up to 3,650. None while it is too early to tell."""
    last_backup: datetime | None
    """The moment that the last good backup holds. None if there has never been one."""
