"""Slows down guessing."""

import math
from collections import OrderedDict
from collections.abc import Hashable

from fogward.domain.errors import ThrottledError
from fogward.domain.time import HOUR, MINUTE, Clock, span

_FIRST_WAIT_S = 5.0
_LONGEST_WAIT_S = 5 * MINUTE
_FORGIVE_EVERY_S = 10 * MINUTE
"""Else a busy ward's slips of the finger would add up for ever."""
_MOST_KEYS = 10_000


class Throttle:
    """Allows each key some free tries, then doubles the wait after each further one."""

    def __init__(self, free: int, clock: Clock) -> None:
        self._free = free
        self._clock = clock
        self._tries: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def check(self, key: Hashable) -> float:
        """Refuse if the key must wait. Return how many tries stand against it."""
        now = self._clock.steady()
        count, last = self._tries.get(key, (0.0, now))
        count = 0.0 if now - last > HOUR else max(0.0, count - (now - last) / _FORGIVE_EVERY_S)
        if (over := math.ceil(count) - self._free) >= 0:
            wait = min(_FIRST_WAIT_S * 2 ** min(over, 10), _LONGEST_WAIT_S)
            if (left := last + wait - now) > 0:
                raise ThrottledError(f"too many failed attempts; try again in {span(left + 0.5)}")
        return count

    def attempt(self, key: Hashable) -> None:
        """Count a try before it is checked, so that many at once gain nothing."""
        self._tries[key] = (self.check(key) + 1, self._clock.steady())
        self._tries.move_to_end(key)
        if len(self._tries) > _MOST_KEYS:
            self._tries.popitem(last=False)

    def refund(self, key: Hashable) -> None:
        """Take back one try, which proved honest."""
        if key in self._tries:
            count, last = self._tries[key]
            self._tries[key] = (count - 1, last)

    def reset(self, key: Hashable) -> None:
        self._tries.pop(key, None)
