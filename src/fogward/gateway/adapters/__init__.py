"""The protocols other than our own MQTT and HTTP. Each decodes, and hands over to the intake."""

import asyncio
import logging

from fogward.gateway.adapters.base import Adapter, Parts
from fogward.gateway.adapters.ble import Bluetooth
from fogward.gateway.adapters.bridge import Bridge
from fogward.gateway.adapters.hl7 import Hl7
from fogward.gateway.adapters.serial import SerialAdapter
from fogward.gateway.views import Check

logger = logging.getLogger(__name__)

_RESTART_S = 5.0


class Adapters:
    def __init__(self, parts: Parts) -> None:
        self.bluetooth = Bluetooth(parts)
        self.bridge = Bridge(parts)
        self.hl7 = Hl7(parts)
        self.serial = SerialAdapter(parts)
        self._all: list[Adapter] = [self.bluetooth, self.bridge, self.hl7, self.serial]

    async def run(self) -> None:
        await asyncio.gather(*map(_supervise, self._all))

    def checks(self) -> list[Check]:
        return [check for adapter in self._all for check in adapter.checks()]


async def _supervise(adapter: Adapter) -> None:
    """One adapter's fault stops no other, and does not stop it for long."""
    while True:
        try:
            await adapter.run()
        except Exception:
            logger.exception("%s failed, and starts again.", type(adapter).__name__)
        await asyncio.sleep(_RESTART_S)
