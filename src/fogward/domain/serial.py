"""Which device is on which serial port."""

from typing import ClassVar, Literal

from fogward.domain.records import Record

Bare = Literal["ecg", "ppg", "celsius", "fahrenheit"]
"""What a number with no unit stands for."""


class SerialLink(Record, frozen=True, kw_only=True):
    local: ClassVar[bool] = True

    port: str
    device_id: str
    baud: int | None = None
    """None to find it by listening."""
    bare: Bare | None = None
    """Until this is known, a number with no unit gives no reading."""
    removed: bool = False

    @property
    def current(self) -> bool:
        return not self.removed
