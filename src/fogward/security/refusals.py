"""Counts wrong credentials, whichever way they came in."""

from collections import OrderedDict, deque
from typing import Literal

from fogward.domain.time import MINUTE, Clock

Way = Literal["sign-in", "HTTP", "MQTT", "the hub link"]

WINDOW_S = 5 * MINUTE
ALARM_FROM_ONE, ALARM_FROM_ALL = 10, 50
SLOW_AFTER = 20
SLOW_S = 2.0
_MOST_ADDRESSES = 10_000


class Refusals:
    """It is told only of what proved wrong, so it can never hold up a right credential."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._all: deque[float] = deque(maxlen=ALARM_FROM_ALL)
        self._by_address: OrderedDict[str, deque[float]] = OrderedDict()
        self._last: tuple[float, str] | None = None

    def note(self, way: Way, address: str) -> bool:
        """Count a wrong credential, and say whether the refusal should be slowed."""
        now = self._clock.steady()
        own = self._by_address.setdefault(address, deque(maxlen=SLOW_AFTER + 1))
        self._by_address.move_to_end(address)
        if len(self._by_address) > _MOST_ADDRESSES:
            self._by_address.popitem(last=False)
        for times in (own, self._all):
            times.append(now)
            while now - times[0] > WINDOW_S:
                times.popleft()
        if len(own) >= ALARM_FROM_ONE:
            self._last = (now, self.source or f"from {address[:45]}, by {way}")
        elif len(self._all) >= ALARM_FROM_ALL:
            self._last = (now, self.source or "from many addresses")
        return len(own) > SLOW_AFTER

    @property
    def source(self) -> str | None:
        """Where the present run of them began, if there is one."""
        if self._last and self._clock.steady() - self._last[0] < WINDOW_S:
            return self._last[1]
        return None
