"""Records of what the store keeps, what it has let go of, and its backups."""

from datetime import datetime
from itertools import accumulate
from typing import ClassVar

from msgspec import Struct

from fogward.domain.records import Archived, Record

DEFAULT_WAVEFORM_DAYS = 3.0

STRIP_S = 60.0
"""How much waveform is kept for good on each side of an alarm's start, and of its evidence."""


class Retention(Record, frozen=True, kw_only=True):
    waveform_days: float = DEFAULT_WAVEFORM_DAYS


class Pruning(Archived, frozen=True, kw_only=True):
    """One step of pruning: every chunk with `after` < id <= `through` is gone, unless kept.

    That is all that another copy of the log needs, to delete the same rows.
    """

    after: int
    through: int
    kept: list[int]
    """Each id less the one before it, starting from `after`, which keeps the numbers short."""

    @property
    def kept_ids(self) -> list[int]:
        return list(accumulate(self.kept, initial=self.after))[1:]


class BackupKey(Struct, frozen=True):
    """Enough to write a backup, but not to read one without the passphrase."""

    public: str
    locked: str
    """The private key, encrypted under the passphrase."""


class BackupSchedule(Record, frozen=True, kw_only=True):
    local: ClassVar[bool] = True

    folder: str
    every_hours: float
    keep: int
    key: BackupKey
    changed: datetime
    stopped: bool = False

    @property
    def current(self) -> bool:
        return not self.stopped


class Backup(Record, frozen=True, kw_only=True):
    """The last good backup to the schedule's folder, or the last one to anywhere else."""

    time: datetime
    """The moment that it holds."""
    file: str
    size_bytes: int
    scheduled: bool
