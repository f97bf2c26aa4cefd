"""Whose beacon is whose, and which receiver is where. No record holds a sighting."""

from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Struct

from fogward.domain.messages import Removable
from fogward.domain.records import Record


class Badge(Removable, frozen=True, kw_only=True):
    """The beacon that a user carries."""

    local: ClassVar[bool] = True

    beacon: str
    """As `UUID-major-minor`, in lower case."""
    user_id: str
    contact_id: str | None = None
    """Who they are in circles. Without it, no alarm goes to them for being near."""


class Room(Removable, frozen=True, kw_only=True):
    """The place around one receiver. With no ward and no beds, it is near no patient."""

    local: ClassVar[bool] = True

    name: str
    receiver: str | None
    """Its room in ESPresense's topics. None is the gateway's own radio."""
    ward: str | None = None
    beds: tuple[str, ...] = ()


class PresenceRules(Record, frozen=True, kw_only=True):
    local: ClassVar[bool] = True

    nearest_first: bool = True
    on_premises_only: bool = False


class Nearby(Struct, frozen=True, kw_only=True):
    name: str
    room: str
    in_room: bool
    """In the bed's own room, and not only on its ward."""
    heard: datetime


class Near(Struct, frozen=True, kw_only=True):
    """Who is near a bed. Not everyone carries a beacon, so it never says that nobody is."""

    state: Literal["known", "unknown"]
    offline: bool
    """A receiver that serves the bed is not working."""
    people: list[Nearby]
    """The nearest few."""
    more: int = 0
