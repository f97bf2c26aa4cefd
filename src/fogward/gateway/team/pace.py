"""A limit on how much each of many senders may do in a period."""

from fogward.domain.errors import ThrottledError
from fogward.domain.time import MINUTE, Clock


class Pace:
    def __init__(self, most: int, what: str, clock: Clock, period_s: float = MINUTE) -> None:
        self._most, self._what, self._clock, self._period_s = most, what, clock, period_s
        self._periods: dict[str, tuple[float, int]] = {}

    def count(self, sender: str, amount: int = 1) -> None:
        now = self._clock.steady()
        began, used = self._periods.get(sender, (now, 0))
        if now - began >= self._period_s:
            began, used = now, 0
        if used + amount > self._most:
            raise ThrottledError(f"the most is {self._most:,} {self._what}; try again later")
        self._periods[sender] = (began, used + amount)
