"""Things begun and not yet finished, such as a challenge that waits for its answer."""

from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

from fogward.domain.time import MINUTE, Clock
from fogward.security.accounts import new_secret

T = TypeVar("T")

LASTS_S = 10 * MINUTE
_MOST_EACH, _MOST = 20, 2000


class _Held(NamedTuple):
    owner: Hashable
    since: float


class Pending(Generic[T]):
    """Kept only in memory. An owner who begins too many loses their own oldest, and no other's."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._held: dict[str, tuple[_Held, T]] = {}

    def add(self, owner: Hashable, value: T) -> str:
        """Return the ticket by which it is found again."""
        own = [ticket for ticket, (held, _) in self._held.items() if held.owner == owner]
        if len(own) >= _MOST_EACH:
            del self._held[own[0]]
        elif len(self._held) >= _MOST:
            del self._held[next(iter(self._held))]
        ticket = new_secret()
        self._held[ticket] = _Held(owner, self._clock.steady()), value
        return ticket

    def get(self, ticket: str) -> T | None:
        found = self._held.get(ticket)
        return found[1] if found and self._clock.steady() - found[0].since < LASTS_S else None

    def take(self, ticket: str) -> T | None:
        value = self.get(ticket)
        self._held.pop(ticket, None)
        return value
