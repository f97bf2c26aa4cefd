"""What is kept of Bluetooth devices: which are ours, and the beat intervals that they send."""

from datetime import datetime
from typing import ClassVar

from fogward.domain.records import Archived, Record


class Pairing(Record, frozen=True, kw_only=True):
    """Ties a device to a Bluetooth address, until the device is retired."""

    local: ClassVar[bool] = True

    device_id: str
    address: str
    has_users: bool = False
    """Whether it has sent a reading with a user's number."""
    user: int | None = None
    """Which of a cuff's numbered users is the patient."""
    user_patient_id: str | None = None
    """The patient for whom `user` was chosen. It says nothing about the next one."""
    clock_was_wrong: datetime | None = None
    """When its clock was last found wrong. No earlier time from it is believed."""
    last_record: bytes | None = None
    """A glucose meter's newest record, with all before it safely stored."""


class BeatIntervals(Archived, frozen=True, kw_only=True):
    """A run of R-R intervals with no known gap."""

    patient_id: str
    """The device's id, while they wait to be placed."""
    device_id: str
    start: datetime
    end: datetime
    """When the first arrived, and when the last did."""
    intervals_ms: list[float]

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.start
