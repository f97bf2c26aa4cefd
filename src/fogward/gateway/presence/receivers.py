"""Listens to the gateway's radio and to ESPresense, and knows which receivers are working."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from fogward.devices import beacons
from fogward.devices.bridge.link import Message
from fogward.domain.errors import InvalidError
from fogward.domain.time import Clock
from fogward.gateway.adapters import Adapters
from fogward.gateway.presence.plan import MOST_ROOMS, Plan

if TYPE_CHECKING:
    from bleak.backends.device import BLEDevice
    from bleak.backends.scanner import AdvertisementData

SILENT_S = 90.0
"""A receiver that hears nothing still sends its telemetry, several times in this."""

Heard = Callable[[str | None, beacons.Sighting], None]


class Receivers:
    def __init__(self, plan: Plan, adapters: Adapters, heard: Heard, clock: Clock) -> None:
        self._plan, self._heard, self._clock = plan, heard, clock
        self._scanner, self._bridge = adapters.bluetooth.scanner, adapters.bridge
        self.alive: dict[str, float] = {}
        """When each last sent something that cannot have waited at the broker."""
        self._faults: dict[str, str] = {}
        self._radio: ExitStack | None = None
        self._broker: ExitStack | None = None

    def listen(self, *, radio: bool, broker: bool) -> None:
        """Take up each source, or leave it alone."""
        if radio and not self._radio:
            self._radio = ExitStack()
            self._radio.enter_context(self._scanner.listening(self._advertised))
        elif self._radio and not radio:
            self._radio.close()
            self._radio = None
        if broker and not self._broker:
            self._broker = ExitStack()
            for topics in (beacons.REPORTS, beacons.STATUS, beacons.TELEMETRY):
                self._broker.callback(self._bridge.subscribe(topics, self._published))
        elif self._broker and not broker:
            self._broker.close()
            self._broker = None

    def fault(self, receiver: str | None) -> str | None:
        """Return why a receiver cannot be relied on now."""
        if receiver is None:
            return self._scanner.problem if self._radio else "It is not listening yet."
        if self._bridge.state != "connected":
            return "There is no connection to the MQTT broker."
        if fault := self._faults.get(receiver):
            return fault
        if receiver not in self.alive:
            return "Nothing has come from it yet."
        silent = self._clock.steady() - self.alive[receiver] > SILENT_S
        return "It has stopped sending." if silent else None

    def _advertised(self, _: "BLEDevice", advertisement: "AdvertisementData") -> None:
        if sighting := beacons.advertised(advertisement.manufacturer_data, advertisement.rssi):
            self._heard(None, sighting)

    def _published(self, message: Message) -> None:
        receiver = beacons.receiver_of(message.topic)
        if receiver is None or not self._has_place_for(receiver):
            return
        report = message.topic.startswith("espresense/devices/")
        if not report and message.payload == b"offline":
            self._faults[receiver] = "It has left the broker."
        elif message.payload and not (message.retained or message.queued):
            self.alive[receiver] = self._clock.steady()
            if report:
                self._take(receiver, message.payload)
            elif message.payload == b"online":
                self._faults.pop(receiver, None)
        elif not report and message.payload == b"online":
            self._faults.pop(receiver, None)  # It has still to show that it is there now.

    def _take(self, receiver: str, payload: bytes) -> None:
        try:
            sighting = beacons.reported(payload)
        except InvalidError as error:
            self._faults[receiver] = f"It is sending, but {error}."[:200]
            return
        self._faults.pop(receiver, None)
        if sighting:
            self._heard(receiver, sighting)

    def _has_place_for(self, receiver: str) -> bool:
        known = receiver in self._plan.by_receiver or receiver in self.alive
        return known or len(self.alive) + len(self._faults) < 2 * MOST_ROOMS
