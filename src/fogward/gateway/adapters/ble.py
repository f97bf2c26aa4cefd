"""Bluetooth LE health devices: finding them, pairing them, and a link for each."""

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct

from fogward.devices.ble.measurements import SERVICES
from fogward.domain.bluetooth import Pairing
from fogward.domain.errors import ConflictError, NotFoundError
from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.ble_link import Link, State
from fogward.gateway.adapters.ble_readings import LastValue, Readings
from fogward.gateway.adapters.ble_scanner import NOT_INSTALLED, Scanner
from fogward.gateway.views import Check

if TYPE_CHECKING:
    from bleak.backends.device import BLEDevice
    from bleak.backends.scanner import AdvertisementData

MOST_PAIRED = 100
MOST_NEARBY = 100
STREAM_INTERVAL_S = 1.0
_REVIEW_S = 1.0


class Nearby(Struct, kw_only=True):
    address: str
    name: str | None
    kinds: list[str]
    rssi: int
    """The signal's strength, in dBm."""
    heard: datetime


class Paired(Struct, kw_only=True):
    device_id: str
    name: str
    address: str
    state: State
    fault: str | None
    has_users: bool
    """Whether it is known to be a cuff that numbers its users."""
    user: int | None
    """Which of a cuff's users is the present patient."""
    last: LastValue | None


class BluetoothView(Struct, kw_only=True):
    installed: bool
    problem: str | None
    """Why Bluetooth cannot be used. The radio is tried only by a scan, or for a paired device."""
    scanning: bool
    nearby: list[Nearby]
    paired: list[Paired]


class Bluetooth:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self.scanner = Scanner()
        self._pairings = parts.store.table(Pairing)
        self._turn, self._changed, self._asked = asyncio.Lock(), asyncio.Event(), asyncio.Event()
        self._links = {each.device_id: self._link(each) for each in self._pairings}
        self._nearby: dict[str, Nearby] = {}
        self._scan_until = 0.0

    def scan(self, seconds: float) -> None:
        """List the health devices that are heard in the next while."""
        self._need_extra()
        self._nearby.clear()
        self._scan_until = self._parts.clock.steady() + seconds
        self._asked.set()

    def pair(
        self,
        address: str,
        name: str,
        patient_id: str | None,
        continuous: bool,
        shared: bool,
        user: int | None,
        by: str,
    ) -> Paired:
        """Add a device, which is connected from now on whenever it is heard."""
        self._need_extra()
        address, links = address.upper(), self._in_service()
        for link in links.values():
            if link.readings.pairing.address == address:
                raise ConflictError(f"{address} is already paired, as {link.readings.device.name}")
        if len(links) >= MOST_PAIRED:
            raise ConflictError(f"a gateway pairs {MOST_PAIRED} devices at most; retire one first")
        interval_s = STREAM_INTERVAL_S if continuous else None
        device = self._parts.registry.add_device(
            name, interval_s, patient_id, None, by, shared=shared
        )
        pairing = Pairing(
            device_id=device.id, address=address, user=user, user_patient_id=patient_id
        )
        link = self._links[device.id] = self._link(self._pairings.put(pairing, "paired", by))
        self._changed.set()
        return _paired(link)

    def choose_user(self, device_id: str, user: int | None, by: str) -> Paired:
        """Say which of a cuff's users is the patient who has it now."""
        link = self._in_service().get(device_id)
        if link is None:
            raise NotFoundError(f"no paired device has the id {device_id!r:.60}")
        pairing, patient_id = link.readings.pairing, link.readings.device.patient_id
        self._pairings.change(pairing, "user chosen", by, user=user, user_patient_id=patient_id)
        return _paired(link)

    def view(self) -> BluetoothView:
        paired = [_paired(link) for link in self._in_service().values()]
        ours = {each.address for each in paired}
        return BluetoothView(
            installed=self.scanner.installed,
            problem=self.scanner.problem,
            scanning=self._scanning,
            nearby=[each for each in self._nearby.values() if each.address not in ours],
            paired=paired,
        )

    def checks(self) -> list[Check]:
        links = self._in_service().values()
        if not links:
            return []
        faults = [self.scanner.problem] if self.scanner.problem else []
        for link in links:
            device = link.readings.device
            if link.fault:
                faults.append(f"{device.name} could not be used: {link.fault}.")
            elif device.interval_s and device.patient_id and link.state != "connected":
                faults.append(f"{device.name} is not connected.")
        connected = sum(link.state == "connected" for link in links)
        detail = " ".join(faults) or f"{len(links)} paired, {connected} connected."
        return [Check(name="Bluetooth", ok=not faults, detail=detail)]

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self.scanner.run())
            group.create_task(self._list_nearby())
            running: dict[str, asyncio.Task[None]] = {}
            while True:
                self._changed.clear()
                links = self._in_service()
                for device_id in running.keys() - links.keys():
                    running.pop(device_id).cancel()
                for device_id, link in links.items():
                    link.readings.intervals.review()
                    if device_id not in running:
                        running[device_id] = group.create_task(link.run())
                with suppress(TimeoutError):
                    async with asyncio.timeout(_REVIEW_S if links else None):
                        await self._changed.wait()

    async def _list_nearby(self) -> None:
        while await self._asked.wait():
            with self.scanner.listening(self._heard):
                while self._scanning:
                    await asyncio.sleep(_REVIEW_S)
            self._asked.clear()

    def _heard(self, device: "BLEDevice", advertisement: "AdvertisementData") -> None:
        address = device.address.upper()
        kinds = [kind for uuid, kind in SERVICES.items() if uuid in advertisement.service_uuids]
        if kinds and (address in self._nearby or len(self._nearby) < MOST_NEARBY):
            self._nearby[address] = Nearby(
                address=address,
                name=advertisement.local_name or device.name,
                kinds=kinds,
                rssi=advertisement.rssi,
                heard=self._parts.clock.moment(),
            )

    @property
    def _scanning(self) -> bool:
        return self._parts.clock.steady() < self._scan_until

    def _in_service(self) -> dict[str, Link]:
        devices = self._parts.registry.devices
        # A store that was salvaged may have kept a pairing and lost its device.
        return {
            device_id: link
            for device_id, link in self._links.items()
            if (device := devices.get(device_id)) and not device.retired
        }

    def _link(self, pairing: Pairing) -> Link:
        readings = Readings(self._parts, self._pairings, pairing.id)
        return Link(self._parts, readings, self.scanner, self._turn)

    def _need_extra(self) -> None:
        if not self.scanner.installed:
            raise ConflictError(NOT_INSTALLED)


def _paired(link: Link) -> Paired:
    readings, device = link.readings, link.readings.device
    return Paired(
        device_id=device.id,
        name=device.name,
        address=readings.pairing.address,
        state=link.state,
        fault=link.fault,
        has_users=readings.pairing.has_users and not device.shared,
        user=readings.user(device.patient_id),
        last=readings.last,
    )
