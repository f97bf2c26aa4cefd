"""Cuts a stream into MLLP frames."""

from typing import NamedTuple

MAX_BYTES = 256 << 10
START, END = b"\x0b", b"\x1c"
_BETWEEN = b"\r\n \0"


class Broken(NamedTuple):
    """Bytes that are no whole frame."""

    data: bytes
    cause: str
    fatal: bool = False
    """Nothing after it can be trusted."""


def framed(message: bytes) -> bytes:
    return START + message + END + b"\r"


class Framer:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._searched = 1
        self._speaks_mllp = False

    @property
    def rest(self) -> bytes:
        """What has come of a frame that has not ended."""
        return bytes(self._buffer.lstrip(_BETWEEN))

    @property
    def is_empty(self) -> bool:
        return not self._buffer

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def take(self) -> bytes | Broken | None:
        """Return the next message, or None until more has come."""
        buffer = self._buffer
        if not buffer.startswith(START):
            start = buffer.find(START)
            if stray := self._cut(len(buffer) if start < 0 else start).strip(_BETWEEN):
                # A web page can make a browser send a frame, but only after HTTP's own lines.
                cause = "bytes came outside an MLLP frame, which starts with 0x0B"
                return Broken(stray, cause, fatal=not self._speaks_mllp)
            if start < 0:
                return None
        self._speaks_mllp = True
        end = buffer.find(END, self._searched)
        stop = len(buffer) if end < 0 else end
        again = buffer.find(START, self._searched, stop)
        if (stop if again < 0 else again) > MAX_BYTES + 1:
            cause = f"the message is too large: the limit is {MAX_BYTES:,} bytes"
            return Broken(self._cut(len(buffer))[1:], cause, fatal=True)
        if again >= 0:
            return Broken(self._cut(again)[1:], "the next frame began before this one ended")
        if end < 0:
            self._searched = len(buffer)
            return None
        return self._cut(end + 1)[1:-1]

    def _cut(self, count: int) -> bytes:
        head = bytes(self._buffer[:count])
        del self._buffer[:count]
        self._searched = 1
        return head
