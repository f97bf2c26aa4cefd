"""Reads HL7's times, which often have no zone."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from fogward.domain.errors import InvalidError
from fogward.domain.time import LATE_AFTER

_TIME = re.compile(
    r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(?:(\d\d)(\.\d{1,6}|\d{3})?)?(?:([+-]\d\d):?([0-5]\d)|(Z))?",
    re.ASCII,
)


def seconds(field: str, zone: tzinfo, now: float) -> float | None:
    """Return a time as Unix seconds, or None if it is blank.

    Of an hour that comes twice when the clocks go back, it is the last that has begun.
    """
    both = _both(field[:64], zone)
    if both is None:
        return None
    return both[1] if both[0] < both[1] <= now + LATE_AFTER else both[0]


@lru_cache(4096)
def _both(field: str, zone: tzinfo) -> tuple[float, float] | None:
    text = field.partition("^")[0].strip()
    if not text.strip('0"'):
        return None
    try:
        if (found := _TIME.fullmatch(text)) is None:
            raise ValueError
        year, month, day, hour, minute, second = (int(each or 0) for each in found.groups()[:6])
        fraction, hours, minutes, utc = found.groups("")[6:]
        if hours or utc:
            offset = timedelta(hours=int(hours or 0), minutes=int(hours[:1] + minutes or 0))
            zone = timezone(offset)
        time = datetime(year, month, day, hour, minute, second, tzinfo=zone)
        part = float(f"0.{fraction.lstrip('.')}")
        # A clock that was never set can be before 1970, and must still count as a wrong clock.
        return max(0, time.timestamp() + part), max(0, time.replace(fold=1).timestamp() + part)
    except (ValueError, OverflowError):
        raise InvalidError(f"time {text!r:.40} is not YYYYMMDDHHMM[SS[.S]][+ZZZZ]") from None
