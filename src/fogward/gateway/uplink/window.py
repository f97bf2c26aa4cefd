"""How much of a long message may be on its way at once.

What waits in a socket's or a modem's buffer cannot be overtaken. So the window grows while pieces
arrive about as quickly as they ever have, and shrinks when they begin to queue.
"""

from collections import deque

LEAST_BYTES, FIRST_BYTES, MOST_BYTES = 1 << 10, 4 << 10, 1 << 20
QUEUE_S = 0.4
_MOST_PIECE_BYTES = 16 << 10


class Window:
    def __init__(self) -> None:
        self._size, self._used = FIRST_BYTES, 0
        self._on_the_way: deque[tuple[int, float]] = deque()
        self._quickest_s = float("inf")

    @property
    def full(self) -> bool:
        return self._used >= self._size

    @property
    def piece_bytes(self) -> int:
        return min(_MOST_PIECE_BYTES, self._size // 4)

    def sent(self, size: int, now: float) -> None:
        self._on_the_way.append((size, now))
        self._used += size

    def arrived(self, pieces: int, now: float) -> None:
        """Take the other end's word that the oldest pieces have reached it."""
        in_use = 2 * self._used >= self._size
        for _ in range(min(pieces, len(self._on_the_way))):
            size, sent = self._on_the_way.popleft()
            self._used -= size
            self._quickest_s = min(self._quickest_s, now - sent)
            if now - sent > self._quickest_s + QUEUE_S:
                self._size = max(LEAST_BYTES, self._size - size // 2)
            elif in_use:
                self._size = min(MOST_BYTES, self._size + size // 2)
