"""A bleak backend over Bumble's virtual radio, and virtual health devices to go with it."""

import asyncio
import struct
from contextlib import contextmanager

from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.client import BaseBleakClient
from bleak.backends.scanner import AdvertisementData, BaseBleakScanner
from bleak.backends.service import BleakGATTService, BleakGATTServiceCollection
from bleak.exc import BleakError
from bleak.uuids import normalize_uuid_str
from bumble import att, core, gatt
from bumble.controller import Controller
from bumble.device import Device, Peer
from bumble.hci import Address
from bumble.host import Host
from bumble.link import LocalLink
from bumble.transport.common import AsyncPipeSink

Properties = gatt.Characteristic.Properties
NAMES = core.AdvertisingData.COMPLETE_LOCAL_NAME
SERVICES = core.AdvertisingData.COMPLETE_LIST_OF_16_BIT_SERVICE_CLASS_UUIDS
MANUFACTURER = core.AdvertisingData.MANUFACTURER_SPECIFIC_DATA
CONTROL_POINT, CURRENT_TIME = 0x2A52, 0x2A2B


def stamp(time):
    return struct.pack("<H5B", *time.timetuple()[:6])


def _text(uuid):
    return normalize_uuid_str(uuid.to_hex_str())


@contextmanager
def _as_bleak_errors():
    try:
        yield
    except core.BaseBumbleError as error:
        raise BleakError(str(error)) from error
    except asyncio.CancelledError:
        if asyncio.current_task().cancelling():
            raise
        raise BleakError("Not connected") from None  # Bumble cancels what a lost link cuts short.


class Radio:
    """The air around one gateway. bleak uses it in place of the system's Bluetooth."""

    def __init__(self, gateway, monkeypatch):
        self.gateway, self.link, self.central = gateway, LocalLink(), None
        self.broken = None
        """An error that every scan raises."""
        self.scanning, self._count = False, 0
        for kind, backend in (("scanner", _Scanner), ("client", _Client)):
            bound = type(backend.__name__, (backend,), {"radio": self})
            monkeypatch.setattr(f"bleak.get_platform_{kind}_backend_type", lambda b=bound: (b, ""))
        self.plug_in()

    def plug_in(self):
        """Give the gateway a radio. A restart needs a new one, since it has a new event loop."""
        self.link = LocalLink()
        self.central = self.run(self.device("Gateway", "F0:00:00:00:00:00"))

    def run(self, job):
        return asyncio.run_coroutine_threadsafe(job, self.gateway.running.loop).result(20)

    async def device(self, name, address, services=()):
        controller = Controller(name, link=self.link)
        host = Host(controller, AsyncPipeSink(controller))
        device = Device(name, Address(address), host=host)
        device.add_services(services)
        await device.power_on()
        return device

    def add(self, name, service, *measurements, **options):
        self._count += 1
        address = f"F0:00:00:00:00:{self._count:02X}"
        return Peripheral(self, name, address, service, measurements, **options)


class Peripheral:
    """A device that sends `memory` to each subscriber, or `records` when its control point asks.

    `clock` is what its clock shows, and `bonds` makes it refuse reading until it has been paired.
    """

    def __init__(
        self, radio, name, address, service, measurements, *,
        memory=(), records=None, clock=None, settable=True, bonds=False,
    ):  # fmt: skip
        self.radio, self.name, self.address, self.service = radio, name, address, service
        self.measurements, self.memory, self.records = measurements, list(memory), records
        self.clock, self.settable, self.bonds = clock, settable, bonds
        self.requests, self.subscribed, self._tasks = [], set(), []
        self.stop_after = None
        """How many records it sends before it goes out of range."""
        self.switch_on()

    def switch_on(self):
        self._characteristics = {}
        for number in self.measurements:
            indicates = number in (0x2A35, 0x2A1C, 0x2A5E)
            self._offer(number, Properties.INDICATE if indicates else Properties.NOTIFY)
        if self.records is not None:
            self._offer(CONTROL_POINT, Properties.WRITE | Properties.INDICATE, write=self._asked)
        if self.clock is not None:
            self._offer(
                CURRENT_TIME,
                Properties.READ | (Properties.WRITE if self.settable else 0),
                read=self._read_clock,
                write=lambda _, value: setattr(self, "clock", value),
            )
        uuid = core.UUID.from_16_bits(self.service)
        service = gatt.Service(uuid, list(self._characteristics.values()))
        self.device = self.radio.run(self.radio.device(self.name, self.address, [service]))
        self.wake()

    def wake(self):
        data = [(NAMES, self.name.encode()), (SERVICES, struct.pack("<H", self.service))]
        self.radio.run(
            self.device.start_advertising(
                advertising_data=bytes(core.AdvertisingData(data)),
                advertising_interval_min=50,
                advertising_interval_max=50,
            )
        )

    def leave(self):
        self.radio.run(self._leave())

    def send(self, *values, to=None):
        for value in values:
            value = bytes.fromhex(value) if isinstance(value, str) else value
            self.radio.run(self._send(to or self.measurements[0], value))

    async def _leave(self):
        self.subscribed.clear()
        for connection in list(self.device.connections.values()):
            await connection.disconnect()

    async def _send(self, number, value):
        characteristic = self._characteristics[number]
        if characteristic.properties & Properties.INDICATE:
            await self.device.indicate_subscribers(characteristic, value)
        else:
            await self.device.notify_subscribers(characteristic, value)

    def _offer(self, number, properties, **access):
        characteristic = self._characteristics[number] = gatt.Characteristic(
            core.UUID.from_16_bits(number),
            properties,
            gatt.Characteristic.READABLE | gatt.Characteristic.WRITEABLE,
            gatt.CharacteristicValue(**access) if access else b"",
        )
        characteristic.on("subscription", lambda *_: self._subscribed(number))

    def _subscribed(self, number):
        self.subscribed.add(number)
        if self.memory and number == self.measurements[0]:
            self._tasks.append(asyncio.create_task(self._empty_memory()))

    async def _empty_memory(self):
        for value in self.memory:
            await self._send(self.measurements[0], value)
        await self._leave()

    def _read_clock(self, connection):
        if self.bonds and not connection.is_encrypted:
            raise att.ATT_Error(att.ATT_INSUFFICIENT_ENCRYPTION_ERROR)
        return self.clock

    def _asked(self, _, request):
        self.requests.append(request.hex(" "))
        self._tasks.append(asyncio.create_task(self._report(request)))

    async def _report(self, request):
        first = int.from_bytes(request[3:], "little")
        found = [each for each in self.records if int.from_bytes(each[1:3], "little") >= first]
        for record in found[: self.stop_after]:
            await self._send(self.measurements[0], record)
        if self.stop_after is None:
            await self._send(CONTROL_POINT, bytes([6, 0, 1, 1 if found else 6]))
        else:
            await asyncio.sleep(0.05)
            await self._leave()


class _Scanner(BaseBleakScanner):
    def __init__(self, callback, service_uuids, mode, **_):
        super().__init__(callback, service_uuids)

    async def start(self):
        if self.radio.broken:
            raise self.radio.broken
        self.radio.central.on("advertisement", self._heard)
        await self.radio.central.start_scanning(active=False)
        self.radio.scanning = True

    async def stop(self):
        self.radio.scanning = False
        self.radio.central.remove_listener("advertisement", self._heard)
        await self.radio.central.stop_scanning()

    def _heard(self, heard):
        name, address = heard.data.get(NAMES), heard.address.to_string(False)
        uuids = [_text(each) for each in heard.data.get(SERVICES) or []]
        made = heard.data.get(MANUFACTURER)
        data = AdvertisementData(
            name, dict([made] if made else []), {}, uuids, None, heard.rssi, ()
        )
        device = self.create_or_update_device(address, address, name, None, data)
        self.call_detection_callbacks(device, data)


class _Client(BaseBleakClient):
    mtu_size = 23
    is_connected = False

    async def connect(self, pair, **_):
        with _as_bleak_errors():
            self._connection = await self.radio.central.connect(Address(self.address))
            self._connection.on("disconnection", self._gone)
            self.is_connected, services = True, BleakGATTServiceCollection()
            for proxy in await Peer(self._connection).discover_services():
                service = BleakGATTService(proxy, proxy.handle, _text(proxy.uuid))
                services.add_service(service)
                for each in await proxy.discover_characteristics():
                    can = [flag.name.lower() for flag in Properties if each.properties & flag]
                    services.add_characteristic(
                        BleakGATTCharacteristic(
                            each, each.handle, _text(each.uuid), can, 20, service
                        )
                    )
            self.services = services

    def _gone(self, _):
        self.is_connected, self.services = False, None
        self._disconnected_callback()

    async def disconnect(self):
        if self.is_connected:
            await self._connection.disconnect()

    async def pair(self):
        with _as_bleak_errors():
            await self._connection.pair()

    async def read_gatt_char(self, characteristic, **_):
        with _as_bleak_errors():
            return bytearray(await characteristic.obj.read_value())

    async def write_gatt_char(self, characteristic, data, response):
        with _as_bleak_errors():
            await characteristic.obj.write_value(bytes(data), response)

    async def start_notify(self, characteristic, callback, **_):
        with _as_bleak_errors():
            await characteristic.obj.subscribe(lambda value: callback(bytearray(value)))

    # bleak demands these of a backend, and the gateway uses none of them.
    unpair = stop_notify = read_gatt_descriptor = write_gatt_descriptor = None
