"""A device's clock, which shows local time and knows no zone."""

import struct
from datetime import datetime
from zoneinfo import ZoneInfo

from fogward.devices import clocks
from fogward.devices.ble.fields import Fields, uuid
from fogward.domain.errors import InvalidError
from fogward.domain.time import LATE_AFTER

CURRENT_TIME, DATE_TIME = uuid(0x2A2B), uuid(0x2A08)
_SET_FROM_A_REFERENCE = 2


def seconds(taken: datetime, zone: ZoneInfo, now: float) -> float:
    """Return the Unix time of a measurement, and refuse one that is impossible or uncertain."""
    first, second = _readings(taken, zone)
    # In the hour that a change of clocks repeats, one time names two moments.
    if first < second <= now + LATE_AFTER:
        if second < now - LATE_AFTER:
            raise InvalidError("its time came twice when the clocks went back")
        return second
    return clocks.checked(first, now)


def error(data: bytes, zone: ZoneInfo, now: float) -> float:
    """Return how far a clock is from ours. One that is unset is infinitely far."""
    shown = Fields(data).time()
    return min(abs(each - now) for each in _readings(shown, zone)) if shown else float("inf")


def setting(characteristic: str, zone: ZoneInfo, now: float) -> bytes:
    """Return the value that sets a clock."""
    time = datetime.fromtimestamp(now, zone)
    value = struct.pack("<H5B", *time.timetuple()[:6])
    if characteristic == CURRENT_TIME:
        value += bytes([time.isoweekday(), 0, _SET_FROM_A_REFERENCE])
    return value


def _readings(time: datetime, zone: ZoneInfo) -> list[float]:
    return [time.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)]
