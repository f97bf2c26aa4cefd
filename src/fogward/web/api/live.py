"""The live stream that pages follow."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import litestar
import msgspec
from litestar import websocket
from litestar.exceptions import WebSocketDisconnect
from msgspec import Meta, Struct

from fogward.domain.errors import CredentialError, ForbiddenError
from fogward.domain.reach import EVERYWHERE
from fogward.domain.records import Alarm
from fogward.gateway.board import trace
from fogward.gateway.gateway import Gateway
from fogward.gateway.sight import Sight
from fogward.gateway.views import Alarms, Sweep, Ward
from fogward.security.accounts import Principal
from fogward.store.rows import Chunk
from fogward.web import access, reach
from fogward.web.api.locked import Locked, heard_by, nameless

WebSocket = litestar.WebSocket[Any, Any, Any]

HEARTBEAT_S = 1.0
_CHANGES_EVERY_S = 0.2
_LOCKED_EVERY_S = 0.5
_CHUNKS_HELD = 512


class Wanted(Struct):
    """What a page asks for: the patients whose ECG it is drawing."""

    ecg: Annotated[frozenset[str], Meta(max_length=64)] = frozenset()
    site: str | None = None
    """At a hub, the site none of whose alarms may be left out."""


class ReachChanged(Struct, tag="reach"):
    """Sent to a limited caller on connecting, and whenever `/api/reach` has news for anyone."""


class Screen:
    """One open page. It is owed the newest state and no backlog, so a stuck one costs little."""

    def __init__(self) -> None:
        self.wanted = Wanted()
        self.chunks: deque[Chunk] = deque(maxlen=_CHUNKS_HELD)
        self.wake = asyncio.Event()


Sending = Callable[[WebSocket, Screen], Coroutine[Any, Any, None]]
WhileLocked = Callable[[Principal], Awaitable[Locked]]


class Feed:
    """Tells every open page what has changed, and encodes each message once for them all."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.screens: set[Screen] = set()
        self._alarms: str | None = None
        self._board: Ward | None = None
        self._ward, self._ward_made, self._ward_changed = "", float("-inf"), True
        gateway.alarms.on_change = self._alarms_changed
        gateway.monitor.on_change = self._patients_changed
        gateway.waveforms.on_live_ecg = self._ecg_arrived

    @property
    def watched(self) -> bool:
        """Whether any staff screen is open."""
        return bool(self.screens)

    async def send(self, socket: WebSocket, screen: Screen) -> None:
        alarms: str | list[Alarm] | None = None
        ward = None
        while True:
            screen.wake.clear()
            who = user_of(socket)
            sight = Sight(self._gateway, reach.of_screen(socket, who))
            if sight.whole:
                if self._alarms is None:
                    self._alarms = encode(self._gateway.board.alarms())
                if alarms is not self._alarms:
                    await socket.send_text(alarms := self._alarms)
            # A patient who is moved brings their alarms into reach, with no change to any alarm.
            elif alarms != (own := heard_by(self._gateway, who, sight)):
                alarms = own
                await socket.send_text(
                    encode(Alarms(time=self._gateway.clock.moment(), alarms=own))
                )
            if ward is not (board := self._current_ward()):
                ward = board
                await socket.send_text(self._ward if sight.whole else encode(sight.ward(board)))
            chunks = [screen.chunks.popleft() for _ in range(len(screen.chunks))]
            if traces := [trace(chunk) for chunk in chunks if sight.patient(chunk.patient_id)]:
                await socket.send_text(encode(Sweep(traces=traces)))
            with suppress(TimeoutError):
                async with asyncio.timeout(self._ward_due()):
                    await screen.wake.wait()

    async def while_locked(self, who: Principal) -> Locked:
        alarms = heard_by(self._gateway, who, Sight(self._gateway, who.reach))
        return nameless(self._gateway, alarms)

    def _ward_due(self) -> float:
        wait = _CHANGES_EVERY_S if self._ward_changed else HEARTBEAT_S
        return self._ward_made + wait - self._gateway.clock.steady()

    def _current_ward(self) -> Ward:
        if self._board is None or self._ward_due() <= 0.002:
            self._board = self._gateway.board.ward()
            self._ward = encode(self._board)
            self._ward_made, self._ward_changed = self._gateway.clock.steady(), False
        return self._board

    def _alarms_changed(self) -> None:
        self._alarms = None
        self._patients_changed()

    def _patients_changed(self) -> None:
        self._ward_changed = True
        for screen in self.screens:
            screen.wake.set()

    def _ecg_arrived(self, chunks: list[Chunk]) -> None:
        for screen in self.screens:
            screen.chunks += (chunk for chunk in chunks if chunk.patient_id in screen.wanted.ecg)
            if screen.chunks:
                screen.wake.set()


@websocket("/api/live", action="view", reach="filters", while_locked=True)
async def live(socket: WebSocket) -> None:
    feed: Feed = socket.app.state.feed
    await stream(socket, feed.send, feed.while_locked, feed.screens)


async def stream(
    socket: WebSocket, send: Sending, locked: WhileLocked, screens: set[Screen]
) -> None:
    """Keep a page among `screens`, and run `send` for it, until either end stops."""
    await socket.accept()
    with suppress(WebSocketDisconnect, ConnectionError):
        try:
            await _serve(socket, partial(_through_locks, send, locked), screens)
        except (CredentialError, ForbiddenError):
            await socket.close(access.SIGNED_OUT, "not signed in")
        except msgspec.DecodeError as error:
            await socket.close(1003, str(error)[:100])


async def _serve(socket: WebSocket, send: Sending, screens: set[Screen]) -> None:
    screen = Screen()
    screens.add(screen)
    tasks = [asyncio.create_task(job(socket, screen)) for job in (send, _listen, _tell_of_reach)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        screens.remove(screen)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _through_locks(
    send: Sending, locked: WhileLocked, socket: WebSocket, screen: Screen
) -> None:
    """A lock stops `send` as any refusal does. It starts afresh when someone signs in."""
    while True:
        try:
            return await send(socket, screen)
        except CredentialError:
            if not access.locked_viewer(socket):
                raise
        while who := access.locked_viewer(socket):
            await socket.send_text(encode(await locked(who)))
            await asyncio.sleep(_LOCKED_EVERY_S)
        screen.chunks.clear()


async def _listen(socket: WebSocket, screen: Screen) -> None:
    while True:
        screen.wanted = msgspec.json.decode(await socket.receive_text(), type=Wanted)


async def _tell_of_reach(socket: WebSocket, screen: Screen) -> None:
    told = EVERYWHERE
    while True:
        if (who := access.identify(socket)) and who.reach != told:
            told = who.reach
            await socket.send_text(encode(ReachChanged()))
        await asyncio.sleep(HEARTBEAT_S)


def user_of(socket: WebSocket) -> Principal:
    """A session can end, and its limits change, while a page is open."""
    who = access.check(socket, socket.route_handler)
    assert who is not None
    return who


def encode(message: Struct) -> str:
    return msgspec.json.encode(message).decode()


ROUTES = [live]
