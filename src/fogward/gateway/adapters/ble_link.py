"""Keeps one paired device connected: whenever it is heard, and again whenever it comes back."""

import asyncio
import logging
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Literal

from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.ble_readings import Readings
from fogward.gateway.adapters.ble_scanner import Scanner

if TYPE_CHECKING:
    from bleak.backends.device import BLEDevice
    from bleak.backends.scanner import AdvertisementData

logger = logging.getLogger(__name__)

State = Literal["waiting", "connecting", "connected"]

PAUSE_S = 1.0
_LONGEST_PAUSE_S = 8.0
"""A cuff advertises for only half a minute or so after a measurement."""


class Link:
    def __init__(
        self, parts: Parts, readings: Readings, scanner: Scanner, turn: asyncio.Lock
    ) -> None:
        """A radio makes one connection at a time, so links share `turn`."""
        self._parts, self._scanner, self._turn = parts, scanner, turn
        self.readings = readings
        self.state: State = "waiting"
        self.fault: str | None = None
        """Why the last connection failed, until one works."""

    async def run(self) -> None:
        pause = PAUSE_S
        while True:
            try:
                await self._visit()
                pause = PAUSE_S
            except Exception as error:  # Each system's Bluetooth has errors of its own.
                fault = f"{str(error) or 'it did not answer':.200}"
                if fault != self.fault:
                    logger.warning("Bluetooth device %s: %r", self.readings.device.id, error)
                self.fault, pause = fault, min(2 * pause, _LONGEST_PAUSE_S)
            finally:
                self.state = "waiting"
            await asyncio.sleep(pause)

    async def _visit(self) -> None:
        heard: asyncio.Future[BLEDevice] = asyncio.get_running_loop().create_future()

        def listen(device: "BLEDevice", _: "AdvertisementData") -> None:
            if device.address.upper() == self.readings.pairing.address and not heard.done():
                heard.set_result(device)

        async with AsyncExitStack() as stack:
            # BlueZ may forget a device when scanning stops, so it goes on until we are connected.
            with self._scanner.listening(listen):
                target = await heard
                from fogward.gateway.adapters.ble_session import Session  # It needs the extra.

                self.state = "connecting"
                session = Session(self._parts, self.readings, target)
                async with self._turn:
                    await session.open(stack)
            await session.set_up()
            self.state, self.fault = "connected", None
            await session.follow()
