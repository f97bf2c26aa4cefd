"""A site's own MQTT broker, and which of the fields it carries are readings."""

from datetime import datetime
from typing import ClassVar

from fogward.domain.records import Record


class Broker(Record, frozen=True, kw_only=True):
    local: ClassVar[bool] = True
    secrets: ClassVar[tuple[str, ...]] = ("password",)
    host: str
    port: int = 1883
    tls: bool = False
    ca: str | None = None
    """The authority to trust, as PEM. Without one, the system's are."""
    username: str | None = None
    password: str | None = None
    browse: str = "#"
    """The topics that a technician is shown."""
    removed: bool = False

    @property
    def current(self) -> bool:
        return not self.removed

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class BrokerSession(Record, frozen=True, kw_only=True):
    """How old the messages that the broker keeps for us can be."""

    local: ClassVar[bool] = True
    away_since: datetime | None
    """None while the bridge is connected and up to date."""


class Mapping(Record, frozen=True, kw_only=True):
    """One field of one topic, read as one measure of one device."""

    topic: str
    field: str
    """The keys that lead to it, joined by dots. Empty where the message is a bare value."""
    device_id: str
    measure: str
    unit: str | None = None
    removed: bool = False

    @property
    def current(self) -> bool:
        return not self.removed
