"""A limit on how often each of many senders may do something."""

from fogward.domain.errors import ThrottledError
from fogward.domain.time import MINUTE, Clock


class Pace:
    def __init__(self, most: int, what: str, clock: Clock) -> None:
        self._most, self._what, self._clock = most, what, clock
        self._minutes: dict[str, tuple[float, int]] = {}

    def count(self, sender: str) -> None:
        now = self._clock.steady()
        began, count = self._minutes.get(sender, (now, 0))
        if now - began >= MINUTE:
            began, count = now, 0
        if count >= self._most:
            raise ThrottledError(f"the most is {self._most} {self._what} a minute; wait a moment")
        self._minutes[sender] = (began, count + 1)
