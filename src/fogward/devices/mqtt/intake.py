"""What the endpoint needs from the gateway."""

from collections.abc import Callable
from typing import Protocol

Done = Callable[[bool], None]
"""Called once for each message, in the order given: True after the commit, False if it failed."""


class Intake(Protocol):
    """Takes messages from devices. Every call, either way, is made on the event loop."""

    def authenticate(self, device_id: str, token: str) -> bool:
        """Return whether the token is that device's."""

    def wrong_token(self, address: str) -> float:
        """Note a wrong token, and return how many seconds its refusal should wait."""

    def crowded(self) -> None:
        """Note that a connection was dropped, as too many have yet to sign in."""

    def heard(self, device_id: str, address: str, packets: int, size: int) -> float:
        """Note what a client has sent, and return how many seconds its next turn should wait."""

    def submit(
        self, device_id: str, kind: str, payload: bytes, done: Done | None, replay: bool
    ) -> None:
        """Save a message, or set it aside if it is bad. `kind` is the topic's end, unchecked.

        `replay` marks one that may be a broker's retained copy, of any age.
        """

    def set_aside(
        self, device_id: str, topic: str, payload: bytes, cause: str, done: Done | None
    ) -> None:
        """Keep a refused message where the technician sees it, in turn with those submitted."""

    @property
    def congested(self) -> bool:
        """Whether senders should be made to wait."""

    def when_clear(self, resume: Callable[[], None]) -> None:
        """Call `resume` once, when the congestion has passed."""
