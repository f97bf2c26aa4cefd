"""Calls in both directions over one WebSocket.

A message goes in small pieces that take turns with those of other messages, so an alarm never
waits behind a backlog. A piece is a header (the call's number, and flags) and then MessagePack.
Each piece but a message's last gets a receipt: a header alone, with a count in place of the number.
"""

import asyncio
import logging
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, msgpack

from fogward.domain import errors
from fogward.domain.errors import FogwardError, InvalidError, TooLargeError
from fogward.gateway.uplink.window import Window

logger = logging.getLogger(__name__)

Q = TypeVar("Q")
A = TypeVar("A")

MOST_BYTES = 32 << 20
"""Of all the messages that are part of the way here, or being answered."""
MOST_MESSAGE_BYTES = 24 << 20
MOST_CALLS = 64
SILENT_S = 45.0
_SHORT_BYTES = 4 << 10
"""A message this short does not wait for the window."""
_HEADER = struct.Struct(">HB")
_MORE, _ANSWER, _REFUSAL, _RECEIPT = 1, 2, 4, 8
_ERRORS = {each.__name__: each for each in vars(errors).values() if isinstance(each, type)}


class LinkError(FogwardError):
    """The link is down. The other end may or may not have had the call."""


@dataclass(frozen=True)
class Call(Generic[Q, A]):
    """One kind of call: its name on the wire, and the types of its question and its answer."""

    name: str
    question: type[Q]
    answer: type[A]


class Link:
    def __init__(
        self, send: Callable[[bytes], Awaitable[None]], receive: Callable[[], Awaitable[bytes]]
    ) -> None:
        """Both functions raise once the socket has closed."""
        self._send_piece, self._receive_piece = send, receive
        self._answerers: dict[str, tuple[type[Any], Callable[[Any], Awaitable[Any]]]] = {}
        self._asked: dict[int, asyncio.Future[tuple[int, bytes]]] = {}
        self._partial: dict[tuple[int, int], bytearray] = {}
        self._answering: dict[asyncio.Task[None], int] = {}
        self._window, self._opened = Window(), asyncio.Event()
        self._owed, self._receipting = 0, asyncio.Event()
        self._turn, self._room = asyncio.Lock(), asyncio.Semaphore(MOST_CALLS)
        self._number = 0
        self._down: str | None = None
        self.cap_bytes_s: float | None = None
        self.sent_bytes = self.received_bytes = 0

    def answer(self, call: Call[Q, A], answerer: Callable[[Q], Awaitable[A]]) -> None:
        """Have a function answer a kind of call. A `FogwardError` is raised at the other end."""
        self._answerers[call.name] = (call.question, answerer)

    async def call(self, call: Call[Q, A], question: Q) -> A:
        asked = _encode((call.name, question))
        async with self._room:
            while (number := self._next_number()) in self._asked:
                pass
            answered = self._asked[number] = asyncio.get_running_loop().create_future()
            try:
                # A caller that is cancelled must leave no half of a message at the other end.
                await asyncio.shield(self._send(number, 0, asked))
                flags, data = await answered
            finally:
                del self._asked[number]
        if self._down and not data:
            raise LinkError(self._down)
        if flags & _REFUSAL:
            kind, cause = _decode(data, tuple[str, str])
            raise _ERRORS.get(kind, FogwardError)(cause)
        return _decode(data, call.answer)

    async def run(self) -> None:
        """Receive until the link is down, and then raise `LinkError`."""
        loop, receipts = asyncio.get_running_loop(), asyncio.create_task(self._send_receipts())
        try:
            async with asyncio.timeout(SILENT_S) as silence:
                while True:
                    self._take(await self._receive_piece())
                    silence.reschedule(loop.time() + SILENT_S)
        except TimeoutError:
            self._down = f"nothing has moved for {SILENT_S:.0f} s"
        except Exception as error:
            self._down = str(error) if isinstance(error, FogwardError) else "the link was cut"
        finally:
            self._down = self._down or "the link was closed"
            self._opened.set()
            for task in (receipts, *self._answering):
                task.cancel()
            for answered in self._asked.values():
                if not answered.done():
                    answered.set_result((_REFUSAL, b""))
        raise LinkError(self._down)

    def _next_number(self) -> int:
        self._number = (self._number + 1) % (1 << 16)
        return self._number

    def _take(self, piece: bytes) -> None:
        self.received_bytes += len(piece)
        number, flags = _HEADER.unpack_from(piece)
        if flags & _RECEIPT:
            self._window.arrived(number, asyncio.get_running_loop().time())
            self._opened.set()
            return
        key = (number, flags & _ANSWER)
        self._partial.setdefault(key, bytearray()).extend(piece[_HEADER.size :])
        held = sum(map(len, self._partial.values())) + sum(self._answering.values())
        if held > MOST_BYTES or len(self._partial) + len(self._answering) > 3 * MOST_CALLS:
            raise TooLargeError("the other end sent more at once than the link allows")
        if flags & _MORE:
            self._owed += 1
            self._receipting.set()
            return
        data = bytes(self._partial.pop(key))
        if not flags & _ANSWER:
            task = asyncio.create_task(self._reply(number, data))
            self._answering[task] = len(data)
            task.add_done_callback(self._answering.pop)
        elif (answered := self._asked.get(number)) and not answered.done():
            answered.set_result((flags, data))

    async def _reply(self, number: int, data: bytes) -> None:
        flags = _ANSWER
        try:
            name, question = _decode(data, tuple[str, Raw])
            if name not in self._answerers:
                raise errors.NotFoundError(f"the other end is too old to know {name!r:.40}")
            kind, answerer = self._answerers[name]
            answer = _encode(await answerer(_decode(question, kind)))
        except FogwardError as error:
            flags, answer = _ANSWER | _REFUSAL, _encode((type(error).__name__, str(error)))
        except Exception:
            logger.exception("A call over the link failed.")
            cause = "the other end failed; its log has the cause"
            flags, answer = _ANSWER | _REFUSAL, _encode(("", cause))
        try:
            await self._send(number, flags, answer)
        except LinkError:
            logger.debug("An answer was lost with its link.")

    async def _send(self, number: int, flags: int, data: bytes) -> None:
        start = 0
        while start < len(data):
            while len(data) > _SHORT_BYTES and self._window.full and not self._down:
                self._opened.clear()
                await self._opened.wait()
            async with self._turn:
                cap, most = self.cap_bytes_s, self._window.piece_bytes
                end = start + (min(most, int(cap / 4)) if cap else most)
                piece = _HEADER.pack(number, flags | _MORE * (end < len(data))) + data[start:end]
                if end < len(data):
                    self._window.sent(len(piece), asyncio.get_running_loop().time())
                await self._put(piece)
                await asyncio.sleep(len(piece) / cap if cap else 0)
            start = end

    async def _send_receipts(self) -> None:
        """Apart from receiving, or two ends that both had to wait would never read again."""
        with suppress(LinkError):
            while await self._receipting.wait():
                pieces = min(self._owed, 0xFFFF)
                self._owed -= pieces
                if not self._owed:
                    self._receipting.clear()
                await self._put(_HEADER.pack(pieces, _RECEIPT))

    async def _put(self, piece: bytes) -> None:
        if self._down:
            raise LinkError(self._down)
        try:
            await self._send_piece(piece)
        except Exception as error:
            raise LinkError("the link was cut") from error
        self.sent_bytes += len(piece)


def _encode(message: object) -> bytes:
    """Refuse here what would make the other end drop the link."""
    data = msgpack.encode(message)
    if len(data) > MOST_MESSAGE_BYTES:
        raise TooLargeError(f"the link carries up to {MOST_MESSAGE_BYTES >> 20} MB at a time")
    return data


def _decode(data: bytes | Raw, kind: type[A]) -> A:
    try:
        return msgpack.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidError(f"a message over the link cannot be read: {error}") from None
