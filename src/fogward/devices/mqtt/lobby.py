"""The connections that have yet to sign in, whose number must not use up the gateway's sockets."""

from fogward.devices.mqtt.session import Peer
from fogward.devices.mqtt.wire import Reason

MOST_WAITING = 4096
"""As many as can connect in one second, after a power cut."""


class Lobby:
    def __init__(self) -> None:
        self._by_address: dict[str, dict[Peer, None]] = {}
        self._size = 0

    def enter(self, peer: Peer, address: str) -> bool:
        """Say whether one had to make room: the oldest, from the address that has most here.

        A device needs only moments to sign in, so it gets by even at a flood's own address.
        """
        self._by_address.setdefault(address, {})[peer] = None
        self._size += 1
        if self._size <= MOST_WAITING:
            return False
        fullest = max(self._by_address.values(), key=len)
        next(iter(fullest)).close(Reason.QUOTA_EXCEEDED)
        return True

    def leave(self, peer: Peer, address: str) -> None:
        if peer in (peers := self._by_address.get(address, {})):
            del peers[peer]
            self._size -= 1
            if not peers:
                del self._by_address[address]
