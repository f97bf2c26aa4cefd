"""What every protocol adapter is given, and what it owes."""

from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from fogward.care.alarms import AlarmBook
from fogward.domain.time import Clock
from fogward.gateway.intake import Intake
from fogward.gateway.registry import Registry
from fogward.gateway.views import Check
from fogward.store.store import Store


class Parts(NamedTuple):
    store: Store
    registry: Registry
    intake: Intake
    alarms: AlarmBook
    zone: ZoneInfo
    clock: Clock


class Adapter(Protocol):
    """Making one loads its settings, and opens nothing."""

    async def run(self) -> None:
        """Keep its connections up, as its settings change, until it is cancelled."""

    def checks(self) -> list[Check]:
        """Say how each connection is. With none set up, say nothing."""
