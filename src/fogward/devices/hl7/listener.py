"""The listening socket and its connections: when to read, when to wait, and when to hang up."""

import asyncio
import logging
import socket
from collections.abc import Callable
from functools import partial
from typing import Protocol, cast

from fogward.devices.hl7.framing import Broken, Framer, framed

logger = logging.getLogger(__name__)

MOST_CONNECTIONS = 500
FRAME_TIMEOUT_S = 30.0
WINDOW = 256
"""How many unsaved messages a sender may have before it must wait."""
TURN_BYTES = 32 << 10
"""How much of one sender's is handled before the others have their turn."""
_LEAST_BYTES = 512
_CLOSE_TIMEOUT_S = 1.0


class Receiver(Protocol):
    def admits(self, address: str) -> bool: ...

    def receive(self, address: str, frame: bytes | Broken) -> bytes | None:
        """Store a frame, or set it aside. Return what to answer once that is saved."""


class Commits(Protocol):
    @property
    def congested(self) -> bool: ...

    def when_clear(self, resume: Callable[[], None]) -> None: ...

    def after_commit(self, done: Callable[[bool], None]) -> None: ...


class Listener:
    def __init__(self, receiver: Receiver, commits: Commits) -> None:
        self.receiver, self.commits = receiver, commits
        self.connections: set[Connection] = set()
        self.address: tuple[str, int] | None = None
        self._server: asyncio.Server | None = None

    async def listen(self, host: str, port: int) -> None:
        self.close()
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(
            lambda: Connection(self), host, port, backlog=MOST_CONNECTIONS
        )
        self.address = (host, port)

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._server = self.address = None
        for connection in list(self.connections):
            connection.drop()


class Connection(asyncio.Protocol):
    """Reads in turns, and stops reading rather than drop or hoard: TCP then slows the sender."""

    def __init__(self, listener: Listener) -> None:
        self._listener, self._commits = listener, listener.commits
        self._loop = asyncio.get_running_loop()
        self._framer = Framer()
        self._timer: asyncio.TimerHandle | None = None
        self._replies: list[bytes] = []
        self._unanswered = 0
        self._paused = self._ending = False
        self._stalled = False
        """Paused until replies have gone out."""
        self._deaf = False
        """The sender is not reading its replies."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        peer, listener = transport.get_extra_info("peername"), self._listener
        self.address: str = peer[0] if peer else ""
        room = listener.address and len(listener.connections) < MOST_CONNECTIONS
        if not (peer and room and listener.receiver.admits(self.address)):
            self.drop()
            return
        listener.connections.add(self)
        # A monitor that loses power says no goodbye.
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)

    def data_received(self, data: bytes) -> None:
        if not self._ending:
            self._framer.feed(data)
            if not self._paused:
                self._proceed()

    def eof_received(self) -> bool:
        self._finish("the connection closed before the frame ended with 0x1C")
        return True  # The answers still to come can be written.

    def pause_writing(self) -> None:
        self._deaf = True

    def resume_writing(self) -> None:
        self._deaf = False
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drop()

    def drop(self) -> None:
        """Hang up at once. The sender keeps what has not been acknowledged."""
        self._ending = True
        self._stop_timer()
        self._listener.connections.discard(self)
        self._transport.abort()

    def _proceed(self) -> None:
        if self._deaf or self._unanswered >= WINDOW:
            self._pause()
            self._stalled = True
        elif self._commits.congested:
            self._pause()
            # A whole turn, without asking again: else the first to wake would starve the rest.
            self._commits.when_clear(self._take_turn)
        else:
            self._take_turn()

    def _take_turn(self) -> None:
        left = TURN_BYTES
        while left > 0:
            if self._ending:
                return
            frame = self._framer.take()
            if frame is None:
                self._wait_for_more()
                return
            self._stop_timer()
            self._handle(frame)
            if isinstance(frame, Broken) and frame.fatal:
                self._finish(None)
            left -= max(len(frame), _LEAST_BYTES)
        self._pause()
        self._loop.call_soon(self._proceed)

    def _handle(self, frame: bytes | Broken) -> None:
        try:
            reply = self._listener.receiver.receive(self.address, frame)
        except Exception:
            logger.exception("Could not handle an HL7 message from %s", self.address)
            self.drop()
            return
        self._unanswered += 1
        self._commits.after_commit(partial(self._answer, reply))

    def _answer(self, reply: bytes | None, saved: bool) -> None:
        self._unanswered -= 1
        if not saved:
            self.drop()
            return
        if not self._replies:
            self._loop.call_soon(self._flush)
        self._replies.append(framed(reply) if reply else b"")

    def _flush(self) -> None:
        replies, self._replies = self._replies, []
        if self._transport.is_closing():
            return
        self._transport.write(b"".join(replies))
        if not self._ending:
            self._wake()
        elif not self._unanswered:
            self._transport.close()
            self._timer = self._loop.call_later(_CLOSE_TIMEOUT_S, self.drop)

    def _finish(self, cause: str | None) -> None:
        """Read no more, and hang up once all that was read has been answered."""
        if self._ending:
            return
        self._ending = True
        self._stop_timer()
        if cause and (rest := self._framer.rest):
            self._handle(Broken(rest[1:], cause))
        self._flush()

    def _wait_for_more(self) -> None:
        if self._timer is None and not self._framer.is_empty:
            cause = f"the frame did not end with 0x1C within {FRAME_TIMEOUT_S:g} s"
            self._timer = self._loop.call_later(FRAME_TIMEOUT_S, self._finish, cause)
        if self._paused:
            self._paused = False
            self._transport.resume_reading()

    def _pause(self) -> None:
        if not self._paused and not self._ending:
            self._stop_timer()  # The delay is now ours.
            self._paused = True
            self._transport.pause_reading()

    def _wake(self) -> None:
        if self._stalled:
            self._stalled = False
            self._proceed()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
