"""Hears Bluetooth advertisements, for whoever listens. With nobody, the radio is left alone."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bleak.backends.device import BLEDevice
    from bleak.backends.scanner import AdvertisementData

logger = logging.getLogger(__name__)

Listener = Callable[["BLEDevice", "AdvertisementData"], None]

NOT_INSTALLED = (
    "Bluetooth support is not installed. Install fogward with its ble extra, as fogward[ble], "
    "and start the gateway again."
)
RETRY_S = 5.0
_ROUND_S = 30.0
"""A scan says nothing when its radio is pulled out, and remembers every address that it has heard.
So it is begun afresh this often."""
_ANSWER_S = 20.0
_NO_RADIO = "This computer has no Bluetooth LE radio. Plug in a USB adapter."
_NO_SERVICE = (
    "This computer has no Bluetooth radio, or its Bluetooth service (BlueZ) is not running."
)
_REASONS = {
    "NO_BLUETOOTH": _NO_RADIO,
    "NO_BLE_CENTRAL_ROLE": _NO_RADIO,
    "POWERED_OFF": "This computer's Bluetooth is switched off. Switch it on.",
}


class Scanner:
    def __init__(self) -> None:
        self.installed = find_spec("bleak") is not None
        self.problem = None if self.installed else NOT_INSTALLED
        """Why nothing could be heard at the last try, in words for the user."""
        self._listeners: list[Listener] = []
        self._wanted, self._idle = asyncio.Event(), asyncio.Event()

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        """Call `listener` with each advertisement, for as long as the block lasts."""
        self._listeners.append(listener)
        self._follow_listeners()
        try:
            yield
        finally:
            self._listeners.remove(listener)
            self._follow_listeners()

    async def run(self) -> None:
        while self.installed:
            await self._wanted.wait()
            try:
                await self._scan()
            except Exception as error:  # Each system's Bluetooth has errors of its own.
                problem = _in_words(error)
                if problem != self.problem:
                    logger.warning("%s (%r)", problem, error)
                self.problem = problem
                await asyncio.sleep(RETRY_S)

    async def _scan(self) -> None:
        from bleak import BleakScanner

        async with asyncio.timeout(_ROUND_S + _ANSWER_S), BleakScanner(self._heard):
            self.problem = None
            with suppress(TimeoutError):
                async with asyncio.timeout(_ROUND_S):
                    await self._idle.wait()

    def _heard(self, device: "BLEDevice", advertisement: "AdvertisementData") -> None:
        for listener in list(self._listeners):
            try:
                listener(device, advertisement)
            except Exception:
                logger.exception("An advertisement could not be taken.")

    def _follow_listeners(self) -> None:
        on, off = (self._wanted, self._idle) if self._listeners else (self._idle, self._wanted)
        on.set()
        off.clear()


def _in_words(error: Exception) -> str:
    from bleak.exc import BleakBluetoothNotAvailableError

    if isinstance(error, BleakBluetoothNotAvailableError):
        return _REASONS.get(error.reason.name, f"Bluetooth cannot be used: {error.args[0]}")
    if isinstance(error, FileNotFoundError | ConnectionError) or "ServiceUnknown" in str(error):
        return _NO_SERVICE
    return f"Bluetooth failed: {str(error) or 'the radio did not answer'}"
