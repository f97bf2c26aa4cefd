"""Listens to one serial port: finds its baud rate, and opens it again whenever it is lost."""

import asyncio
import logging
import math
from collections.abc import Callable
from datetime import datetime
from itertools import cycle
from typing import Literal

import serial
from msgspec import Struct

from fogward.devices.serial import Message, Reader, Refusal, ports
from fogward.devices.serial.reader import UNNAMED
from fogward.domain.errors import InvalidError
from fogward.domain.serial import Bare, SerialLink
from fogward.domain.time import MINUTE, moment
from fogward.gateway.adapters.base import Parts

logger = logging.getLogger(__name__)

BAUDS = (9600, 115_200, 57_600, 38_400, 19_200, 230_400)
POLL_S = 0.02
MOST_PER_POLL, MOST_PER_S = 4096, 50_000
"""In bytes. A board with native USB ignores the baud rate, and could fill the event loop."""
RETRY_S = 1.0
_RECENT_S, _KEY_AFTER_S = 15.0, 3.0
_NOISE_S, _NOISE_AFTER_LINES_S = 1.5, 10.0
"""How long noise lasts before the next baud rate is tried. A board that restarts makes some."""

State = Literal["reading", "no_signal", "asking", "refusing", "listening", "closed"]


class LinkView(Struct, kw_only=True):
    id: str
    port: str
    device_id: str
    baud: int | None
    bare: Bare | None
    state: State
    detail: str
    baud_now: int | None
    sketch: str | None
    rates: dict[str, float]
    """Each waveform's samples a second, as measured."""
    last_line: str | None
    last_heard: datetime | None


class Listener:
    """`on_bare` is told when the lines themselves prove what the bare numbers are."""

    def __init__(self, link: SerialLink, parts: Parts, on_bare: Callable[[Bare], None]) -> None:
        self.link, self._parts, self._on_bare = link, parts, on_bare
        self.received = 0
        self._bauds = cycle([link.baud] if link.baud else BAUDS)
        self._reader = Reader(next(self._bauds), link.bare)
        self._fault: str | None = "it has not been opened yet"
        self._heard: float | None = None
        self._read_at = self._signal_at = -math.inf
        self._refused: dict[str, float] = {}
        """When each cause was last set aside."""
        self._refusal = ("", -math.inf)

    async def run(self) -> None:
        while True:
            try:
                port = await asyncio.to_thread(ports.connect, self.link.port, self._reader.baud)
                try:
                    self._become(None)
                    while True:
                        await self._listen(port)
                        await asyncio.to_thread(_retune, port, next(self._bauds))
                finally:
                    await asyncio.to_thread(port.close)
            except InvalidError as error:
                self._become(str(error))
            except OSError:
                self._become("it is unplugged")
            except Exception:
                logger.exception("Serial port %s failed.", self.link.port)
                self._become("it could not be read")
            await asyncio.sleep(RETRY_S)

    def view(self) -> LinkView:
        link, reader, (state, detail) = self.link, self._reader, self._state()
        return LinkView(
            id=link.id,
            port=link.port,
            device_id=link.device_id,
            baud=link.baud,
            bare=link.bare,
            state=state,
            detail=detail,
            baud_now=None if self._fault else reader.baud,
            sketch=reader.sketch,
            rates=reader.rates if state == "reading" else {},
            last_line=reader.last_line.decode(errors="backslashreplace") or None,
            last_heard=None if self._heard is None else moment(self._heard),
        )

    async def _listen(self, port: serial.Serial) -> None:
        """Read at one baud rate, until that proves wrong."""
        self._reader = reader = Reader(port.baudrate, self.link.bare)
        clock = self._parts.clock
        key_due = clock.steady() + _KEY_AFTER_S
        while not self._is_garbled():
            data = b"" if self._parts.store.log.congested else port.read(MOST_PER_POLL)
            self._take(data)
            if reader.sketch is None and clock.steady() >= key_due:
                port.write(b"\n")  # The stock SpO2 sketch waits for any key.
                key_due = math.inf
            await asyncio.sleep(max(POLL_S, len(data) / MOST_PER_S))
        self._refuse(Refusal("only noise comes: the baud rate is wrong", reader.last_line))

    def _take(self, data: bytes) -> None:
        now = self._parts.clock.now()
        for each in self._reader.feed(data, now):
            if isinstance(each, Refusal):
                self._refuse(each)
            else:
                self._hand_over(each)
        if self._reader.bare and not self.link.bare:
            self._on_bare(self._reader.bare)
        if data:
            self._heard = now
            self.received += len(data)

    def _hand_over(self, message: Message) -> None:
        (kind, item, raw), now = message, self._parts.clock.steady()
        if self._parts.registry.devices[self.link.device_id].retired:
            return
        receipt = self._parts.intake.decoded(self.link.device_id, kind, [item], raw)
        if receipt.rejected:
            self._refusal = (receipt.rejected[0].cause, now)
        if receipt.stored or not receipt.rejected:
            self._read_at = now
        if receipt.stored and (kind != "ecg" or any(each is not None for each in item["samples"])):
            self._signal_at = now

    def _refuse(self, refusal: Refusal) -> None:
        """Set aside one line a minute for each cause. A port can bring thousands a second."""
        now = self._parts.clock.steady()
        self._refusal = (refusal.cause, now)
        if now - self._refused.get(refusal.cause, -math.inf) >= MINUTE:
            self._refused[refusal.cause] = now
            self._parts.intake.set_aside(self.link.device_id, "serial", refusal.raw, refusal.cause)

    def _is_garbled(self) -> bool:
        since = self._reader.garbled_since
        patience = _NOISE_AFTER_LINES_S if self._reader.sketch else _NOISE_S
        return since is not None and abs(self._parts.clock.now() - since) > patience

    def _become(self, fault: str | None) -> None:
        if fault != self._fault:
            level = logging.WARNING if fault else logging.INFO
            logger.log(level, "Serial port %s: %s.", self.link.port, fault or "open")
        self._fault, self._read_at, self._refusal = fault, -math.inf, ("", -math.inf)

    def _state(self) -> tuple[State, str]:
        interval_s = self._parts.registry.devices[self.link.device_id].interval_s or 0
        since = self._parts.clock.steady() - max(_RECENT_S, 2 * interval_s)
        cause, refused_at = self._refusal
        if self._fault:
            return "closed", f"The port is closed: {self._fault}."
        if self._read_at > since:
            if self._signal_at > max(since, self._read_at - 2):
                return "reading", "Reading."
            return "no_signal", "A lead is off, or the sensor finds no pulse."
        if refused_at > since:
            return "asking" if cause == UNNAMED else "refusing", f"Nothing is read: {cause}."
        return "listening", "The port is open, and no reading has come."


def _retune(port: serial.Serial, baud: int) -> None:
    """Change the rate without opening the port again, which would restart an Uno."""
    port.baudrate = baud
    port.reset_input_buffer()
