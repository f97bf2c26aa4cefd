"""The erasure of one patient, as steps that any copy of the log can repeat."""

from datetime import datetime

from msgspec import Struct

from fogward.domain.records import Record

Span = tuple[str, int, int]
"""A device's id, and the first and last millisecond of a time in which it measured the patient."""


class Erasure(Record, frozen=True, kw_only=True):
    """Each version is one step, saved with its deletions. It holds ids and times, and no more."""

    patient_id: str
    time: datetime
    by: str
    charts: tuple[str, ...]
    """Theirs and their duplicates', with what was entered in error. Nothing goes on these again."""
    records: tuple[str, ...] = ()
    """Every version of these is deleted."""
    scrubbed: tuple[str, ...] = ()
    """Still needed, so their versions up to `last_id` only lose their words and values."""
    last_id: int = 0
    until: int | None = None
    """What is on the charts up to this millisecond is deleted."""
    spans: tuple[Span, ...] = ()
    done: bool = False

    @staticmethod
    def id_for(patient_id: str) -> str:
        return f"erasure/{patient_id}"

    @property
    def current(self) -> bool:
        return not self.done

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.time


class Progress(Struct, kw_only=True):
    """How far an erasure has got on the machine that answers."""

    patient_id: str
    time: datetime
    by: str
    finished: bool
    """Whether it is gone from the files too."""


class Erasures(Struct):
    items: list[Progress]
    out_of_reach: list[str]
    """The backups and set-aside stores that this machine knows of. Erasure changes none."""
