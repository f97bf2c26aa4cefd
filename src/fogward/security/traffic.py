"""Watches how much each device sends and from where, for floods and for a token in two hands.

`heard` is on the path of every message, and only counts. The judging is done once a second.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from fogward.domain.time import MINUTE, Clock

RATE = 500.0
"""Messages a second that any device may keep up. Each kilobyte counts as one more."""
BURST = 20_000.0
NEWCOMER_RATE = 50.0
LONGEST_WAIT_S = 10.0
RETURNS, RETURNS_WITHIN_S = 6, 2 * MINUTE
CALM_AFTER_S = MINUTE
_MOST_PLACES = 16
_NEVER = float("-inf")


@dataclass(slots=True)
class _Sender:
    address: str
    allowance: float
    load: float = 0.0
    dated: float = 0.0
    """The time on its last message, as of the last review at which it was busy."""
    active: float = _NEVER
    busy: float = _NEVER
    busy_since: float = _NEVER
    """When its present spell of sending fast began."""
    flooded: float = _NEVER
    doubled: float = _NEVER
    left: dict[str, float] = field(default_factory=dict)
    """When it was last at each other address, the first that it used first."""
    returns: deque[float] = field(default_factory=lambda: deque(maxlen=RETURNS))
    places: tuple[str, str] = ("", "")
    """The two addresses that take turns, the earlier first."""
    paced: bool = False
    free_at: float = _NEVER


class Traffic:
    def __init__(self, dated: Callable[[str], float], clock: Clock) -> None:
        """`dated` gives the time on a device's last message."""
        self._dated, self._clock = dated, clock
        self._senders: dict[str, _Sender] = {}
        self._reviewed = clock.steady()
        self.flooding: list[str] = []
        self.doubled: dict[str, tuple[str, str]] = {}

    def heard(self, device_id: str, address: str, messages: int, size: int) -> float:
        """Count what a device sent, and return how many seconds its next should wait."""
        sender = self._senders.get(device_id)
        if sender is None:
            sender = self._senders[device_id] = _Sender(address, BURST)
        load = messages + size / 1000
        sender.load += load
        if address != sender.address:
            self._moved(sender, address)
        if device_id in self.doubled and address != sender.places[0]:
            return self._wait(sender, load / NEWCOMER_RATE)
        return self._wait(sender, load / RATE) if sender.paced else 0.0

    def forget(self, device_id: str) -> None:
        self._senders.pop(device_id, None)

    def review(self) -> None:
        now = self._clock.steady()
        elapsed, self._reviewed = now - self._reviewed, now
        self.doubled, modest = {}, _NEVER
        for device_id, sender in self._senders.items():
            self._judge(device_id, sender, now, elapsed)
            if now - max(sender.busy, sender.flooded) >= CALM_AFTER_S:
                modest = max(modest, sender.active)
            if now - sender.doubled < RETURNS_WITHIN_S:
                self.doubled[device_id] = sender.places
        # With no modest sender to make room for, it is a replay or a load test, and harms nobody.
        for sender in self._senders.values():
            lately = now - min(sender.flooded, modest) < CALM_AFTER_S
            sender.paced = lately and modest > sender.busy_since
        self.flooding = [device_id for device_id, each in self._senders.items() if each.paced]

    def _judge(self, device_id: str, sender: _Sender, now: float, elapsed: float) -> None:
        load, sender.load = sender.load, 0.0
        if load:
            sender.active = now
        if load > RATE * elapsed / 2:
            if now - sender.busy >= CALM_AFTER_S:
                sender.busy_since = now
            sender.busy = now
            # A backlog's times run faster than the clock. A flood's keep pace, or stand still.
            before, sender.dated = sender.dated, self._dated(device_id)
            if before and abs(sender.dated - before) > 2 * elapsed:
                load = 0.0
            elif sender.paced:
                sender.flooded = now
            elif not before:
                load = min(load, BURST / 2)  # One look cannot tell which it is.
        sender.allowance = min(BURST, max(0.0, sender.allowance + RATE * elapsed - load))
        if not sender.allowance:
            sender.flooded = now

    def _moved(self, sender: _Sender, address: str) -> None:
        """A device that roams moves on. Two that share a token keep taking turns."""
        now, before = self._clock.steady(), sender.address
        sender.address, sender.left[before] = address, now
        # One device may well use IPv4 and IPv6 by turns.
        alike = (":" in address) == (":" in before)
        if alike and now - sender.left.get(address, _NEVER) < RETURNS_WITHIN_S:
            sender.returns.append(now)
            if len(sender.returns) == RETURNS and now - sender.returns[0] < RETURNS_WITHIN_S:
                first, second = (each for each in sender.left if each in (before, address))
                sender.doubled, sender.places = now, (first, second)
        if len(sender.left) > _MOST_PLACES:
            del sender.left[min(sender.left, key=sender.left.__getitem__)]

    def _wait(self, sender: _Sender, cost_s: float) -> float:
        """All of a device's connections queue in one line, so opening more gains it nothing."""
        now = self._clock.steady()
        wait_s = min(max(sender.free_at - now, 0.0) + cost_s, LONGEST_WAIT_S)
        sender.free_at = now + wait_s
        return wait_s
