"""Records of who is told, by what, and of each message on its way."""

from datetime import date, datetime, time
from typing import ClassVar, Literal

from msgspec import Struct, field

from fogward.domain.records import AlarmState, Archived, Priority, Record

AddressKind = Literal["phone", "email", "name", "none"]
"""What a contact must give to be reached by a channel. `name` is a topic or a chat's id."""

DeliveryState = Literal["waiting", "sent", "failed", "cancelled"]


class Removable(Record, frozen=True, kw_only=True):
    removed: bool = False

    @property
    def current(self) -> bool:
        return not self.removed


class Channel(Removable, frozen=True, kw_only=True):
    """A way out: a GSM modem on `port`, or else the service of an Apprise `url`."""

    local: ClassVar[bool] = True
    secrets: ClassVar[tuple[str, ...]] = ("url",)

    name: str
    takes: AddressKind
    port: str | None = None
    baud: int = 115_200
    url: str | None = None
    """A secret. `{to}` in it stands for a contact's address."""


class Heartbeat(Removable, frozen=True, kw_only=True):
    local: ClassVar[bool] = True
    secrets: ClassVar[tuple[str, ...]] = ("url",)

    url: str
    """A secret."""
    every_s: float


class Shift(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A person's turn in a duty role, in the site's time. It may run past midnight."""

    contact_id: str
    start: time = time()
    end: time = time()
    """The same as `start` makes 24 hours."""
    days: tuple[int, ...] = (0, 1, 2, 3, 4, 5, 6)
    """The days on which it begins. Monday is 0."""
    on: date | None = None
    """Makes it cover: it begins on this day only, and replaces the weekly shifts while it lasts."""


class Contact(Removable, frozen=True, kw_only=True):
    """A person, or with a `rota` a duty role."""

    name: str
    addresses: dict[str, str] = field(default_factory=dict)
    """By the id of a channel. A message goes to all of them at once."""
    rota: tuple[Shift, ...] | None = None


class Step(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    contact_id: str
    lowest: Priority = "medium"
    """The least urgent alarms that reach this contact."""


class Circle(Record, frozen=True, kw_only=True):
    """Who is told, in order: for a patient, for a ward, or with neither for the whole site."""

    patient_id: str | None = None
    ward: str | None = None
    steps: tuple[Step, ...]

    @property
    def current(self) -> bool:
        return bool(self.steps)


class Pace(Struct, frozen=True, forbid_unknown_fields=True):
    first_s: float
    """How long the screens have an alarm to themselves."""
    next_s: float
    """How long each contact has to answer."""


class Timing(Record, frozen=True, kw_only=True):
    high: Pace = Pace(0, 120)
    medium: Pace = Pace(0, 300)
    low: Pace = Pace(300, 1800)


class Topic(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """As much of an alarm as a message needs, which may be long after it has closed."""

    alarm_id: str
    sounding: str
    """New when the alarm is worse, or sounds after an answer. An answer counts for one only."""
    priority: Priority
    what: str
    time: datetime
    """When it happened."""
    place: tuple[str | None, str | None]
    state: AlarmState
    paused: bool = False
    outcome: str | None = None
    """Such as `ended`, or `acknowledged by Sam`."""
    outcome_time: datetime | None = None
    about_channels: bool = False
    owed: bool = False
    """In no message yet."""
    reminders: int = 0
    """How often it has sounded again after an answer, on the same single reading."""
    quiet_until: datetime | None = None
    """Until then the screens have such a reminder to themselves."""

    @property
    def calling(self) -> bool:
        return self.state == "active" and not self.paused and not self.quiet_until


class Climb(Record, frozen=True, kw_only=True):
    """How far up their circle one patient's group of alarms has got."""

    patient_id: str | None
    group: str
    topics: tuple[Topic, ...] = ()
    due: datetime
    """When the next contact is told."""
    tried: tuple[str, ...] = ()
    """The contacts told in this round."""
    round: int = 0
    put_off: bool = False
    """Those in `tried` have yet to be told, as their turn went to someone nearer."""
    again: bool = False
    """It is worse, and those already told have yet to hear so."""
    awaiting: tuple[str, ...] = ()
    """The deliveries of the last step."""
    woken: frozenset[tuple[str, str]] = frozenset()
    """Each contact's and channel's id whose last message asked for an answer."""
    over: bool = False

    @property
    def current(self) -> bool:
        return not self.over


class Attachment(Struct, frozen=True):
    name: str
    content: bytes
    media_type: str = "application/pdf"


class Notice(Archived, frozen=True, kw_only=True):
    """A message that is not an alarm. Its id comes from its key, which is how a repeat is known."""

    key: str
    attachment: Attachment | None = None


class Delivery(Record, frozen=True, kw_only=True):
    """One message to one person by one channel. The address is looked up at each try."""

    contact_id: str
    channel_id: str
    to: str
    by: str
    """The contact's and the channel's names."""
    patient_id: str | None = None
    created: datetime
    priority: Priority = "low"
    title: str
    text: str | None = None
    """An alarm's words are chosen as it leaves, and kept without their code and link."""
    climb_id: str | None = None
    alarm_ids: tuple[str, ...] = ()
    update: bool = False
    """It only tells someone who was called that they are no longer needed."""
    attached: str | None = None
    """The id of the notice that holds its attachment."""
    test: bool = False
    """Tried only once."""
    state: DeliveryState = "waiting"
    error: str | None = None
    """Why the last try failed."""
    failed_twice: bool = False
    ended: datetime | None = None

    @property
    def current(self) -> bool:
        return self.state == "waiting"

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.created


class Ticket(Removable, frozen=True, kw_only=True):
    """What a message's code and link may acknowledge. Only a hash of the link's secret is kept."""

    contact_id: str
    channel_id: str
    address: str | None = None
    """Where it went. Correcting a wrong number leaves the stranger's link useless."""
    code: str
    digest: str
    told: dict[str, str]
    """The sounding of each alarm that the message named."""
    expires: datetime


class Trail(Archived, frozen=True, kw_only=True):
    """Its events are what was sent about one alarm, which may go on after the alarm has closed."""

    @staticmethod
    def id_for(alarm_id: str) -> str:
        return f"{alarm_id}/messages"
