"""The field types that GATT characteristics are made of."""

import math
from datetime import datetime

from fogward.domain.errors import InvalidError, TooLargeError

MAX_BYTES = 512
"""The longest value that an attribute can have."""

_YEARS = range(2000, 3000)


def uuid(number: int) -> str:
    """Return an assigned number as a full UUID."""
    return f"{number:08x}-0000-1000-8000-00805f9b34fb"


class Fields:
    """Reads a value from its start. What is left over may be a later standard's, and is ignored."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise TooLargeError(f"the value is too large: the limit is {MAX_BYTES} bytes")
        self._data, self._at = data, 0

    @property
    def more(self) -> bool:
        return self._at < len(self._data)

    def whole(self, size: int, *, signed: bool = False) -> int:
        start, self._at = self._at, self._at + size
        if self._at > len(self._data):
            raise InvalidError(f"the value is cut short, at {len(self._data)} bytes")
        return int.from_bytes(self._data[start : self._at], "little", signed=signed)

    def sfloat(self, shift: int = 0) -> float:
        """Read IEEE 11073's 16-bit decimal, times 10 to the `shift`. It may be NaN or infinite."""
        return _decimal(self.whole(2, signed=True), 12, shift)

    def long_float(self) -> float:
        """Read IEEE 11073's 32-bit decimal."""
        return _decimal(self.whole(4, signed=True), 24, 0)

    def time(self) -> datetime | None:
        """Read a date and time, which has no zone. None is one that is unknown or never set."""
        year = self.whole(2)
        month, day, hour, minute, second = (self.whole(1) for _ in range(5))
        try:
            time = datetime(year, month, day, hour, minute, second)  # noqa: DTZ001
        except ValueError:
            return None
        return time if year in _YEARS else None


def _decimal(word: int, bits: int, shift: int) -> float:
    half = 1 << bits - 1
    if abs(word - half) <= 2:  # Five words stand for the infinities and for "no number".
        return {half - 2: math.inf, half + 2: -math.inf}.get(word, math.nan)
    mantissa, exponent = (word + half) % (2 * half) - half, (word >> bits) + shift
    return float(f"{mantissa}e{exponent}")
