"""What the twin check finds when it compares a gateway's log with the hub's copy."""

from collections.abc import Sequence
from datetime import datetime
from typing import ClassVar, Literal

from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.records import Record
from fogward.domain.time import HOUR

Part = Literal["events", "readings", "chunks", "names"]
Side = Literal["gateway", "hub"]

_NAMED_IN_AN_ALARM = 5


class Difference(Record, frozen=True, kw_only=True):
    """One row that was not alike at the two ends. Each end keeps this as the evidence."""

    local: ClassVar[bool] = True

    site_id: str
    table: Part
    row_id: int
    gateway: bytes | None
    hub: bytes | None
    """The row as each end held it, in MessagePack. None where it was missing."""
    found: datetime
    settled: datetime | None = None
    kept: Side | None = None
    """Whose version both now hold. None too if the row changed again with no repair."""
    by: str | None = None
    """The admin who chose. None if there was no choice to make."""

    @property
    def current(self) -> bool:
        return self.settled is None

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.site_id, self.found

    @property
    def what(self) -> str:
        if self.gateway and self.hub:
            return "altered"
        return "only at the gateway" if self.gateway else "only at the hub"


class TwinCheck(Record, frozen=True, kw_only=True):
    """The last comparison of one site that came to an end."""

    local: ClassVar[bool] = True

    time: datetime
    rows: int
    seconds: float
    link_bytes: int
    """All that crossed the link meanwhile, both ways."""
    repaired: int
    open: int
    whole: bool = True
    """False if it stopped early, having found as many differences as one check takes."""


class Findings:
    """The alarms that one site's differences call for."""

    def __init__(self, site_id: str | None) -> None:
        """The id is given at the hub, whose alarms about a site carry it."""
        self._site_id = site_id
        self._repaired: Condition | None = None
        self._lately: list[Difference] = []
        self._count = 0

    def note(self, differences: Sequence[Difference], prefix: str) -> None:
        """A repair that nobody chose must still be seen by somebody."""
        if done := [each for each in differences if each.kept and each.by is None]:
            newest = max(each.settled or each.found for each in done)
            if self._repaired and newest.timestamp() - (self._repaired.learned or 0) > HOUR:
                self._lately, self._count = [], 0
            self._lately = [*self._lately, *done][-_NAMED_IN_AN_ALARM:]
            self._count += len(done)
            reason = f"{prefix}Rows differed between gateway and hub, and are repaired: "
            reason += _named(self._lately, self._count)
            self._repaired = self._alarm(reason, newest, newest.timestamp())

    def verdicts(self, unsettled: Sequence[Difference], prefix: str) -> Verdicts:
        verdicts: Verdicts = {
            "twin_differs": Sign.CLEAR,
            "twin_repaired": self._repaired or Sign.UNSURE,
        }
        if unsettled:
            reason = f"{prefix}Rows differ between gateway and hub, for the hub's admin to settle: "
            newest = max(each.found for each in unsettled)
            verdicts["twin_differs"] = self._alarm(
                reason + _named(unsettled, len(unsettled)), newest
            )
        return verdicts

    def _alarm(self, reason: str, newest: datetime, learned: float | None = None) -> Condition:
        # A severity that rises with each find makes an open alarm name the new rows.
        severity = newest.timestamp() * 1000
        return Condition(
            "medium", reason, None, self._site_id, severity, technical=True, learned=learned
        )


def _named(differences: Sequence[Difference], count: int) -> str:
    newest = sorted(differences, key=lambda each: each.found, reverse=True)[:_NAMED_IN_AN_ALARM]
    rest = count - len(newest)
    named = ", ".join(f"{each.table} {each.row_id} ({each.what})" for each in newest)
    return f"{named} and {rest:,} more." if rest else f"{named}."
