"""A site's agreement to help its hub train the heart-risk model."""

from datetime import datetime
from typing import ClassVar

from fogward.domain.records import Record

FEWEST_ROWS, MOST_ROWS = 30, 50_000
FEWEST_IN_A_SUM = 5
"""A site sends no sum over fewer patients than this."""


class TrainingOffer(Record, frozen=True, kw_only=True):
    """It only describes the table, whose rows never enter the log."""

    local: ClassVar[bool] = True

    enrolment_id: str
    """The offer is to this hub alone, and ends when the gateway leaves it."""
    digest: str
    rows: int
    ill: int
    offered: datetime
    answers: int = 0
    """How many of the hub's questions have been answered from it."""
    withdrawn: bool = False

    @property
    def current(self) -> bool:
        return not self.withdrawn
