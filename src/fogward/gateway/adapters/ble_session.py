"""One connection to a Bluetooth device: check its clock, subscribe, and fetch its memory."""

import asyncio
from contextlib import AsyncExitStack, suppress

from bleak import BleakClient
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.device import BLEDevice
from bleak.exc import BleakError

from fogward.devices.ble import clock, control_point
from fogward.devices.ble.control_point import CONTROL_POINT, REPORT_ALL
from fogward.devices.ble.measurements import CHARACTERISTICS, GLUCOSE, glucose
from fogward.devices.clocks import RIGHT_S
from fogward.domain.errors import InvalidError
from fogward.domain.time import MINUTE
from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.ble_readings import Readings

CONNECT_S = 20.0
ASK_AGAIN_S = 30.0
"""A glucose meter need not announce a new record, so one that stays connected is asked again."""
SILENT_S = 60.0
"""A stream that says nothing for this long is connected afresh."""
CLOCK_WRONG_S = 5 * MINUTE
MOST_PER_S = 1000
_SET_UP_S = MINUTE
_REPORT_S = 3 * MINUTE


class Session:
    def __init__(self, parts: Parts, readings: Readings, target: BLEDevice) -> None:
        self._parts, self._readings = parts, readings
        self._client = BleakClient(target, lambda _: self._end(), timeout=CONNECT_S)
        self._ended = asyncio.Event()
        self._answers: asyncio.Queue[bytes | None] = asyncio.Queue(2)
        self._streams_only = False
        self._interval_s = readings.device.interval_s
        self._heard = parts.clock.steady()
        self._second, self._count = 0, 0
        self._newest: tuple[int, bytes] | None = None
        self._met_last_record = self._unsaved = self._flooded = False

    async def open(self, stack: AsyncExitStack) -> None:
        """Connect, until `stack` is closed."""
        await self._client.connect()
        stack.push_async_callback(self._close)

    async def set_up(self) -> None:
        async with asyncio.timeout(_SET_UP_S):
            try:
                await self._subscribe()
            except BleakError:
                if self._ended.is_set():
                    if self._count:
                        return  # A cuff may send its reading and go to sleep at once.
                    raise
                # Only a device that asks for a bond gets one: many straps cannot make any.
                await self._client.pair()
                if (address := self._client.address.upper()) != self._readings.pairing.address:
                    self._readings.remember("address resolved", address=address)
                await self._subscribe()

    async def follow(self) -> None:
        """Return once the device has gone, or should be connected afresh."""
        fetched = False
        while not self._ended.is_set():
            point = self._offered(CONTROL_POINT)
            if point and (self._offered(GLUCOSE) or not fetched):
                await self._fetch(point[0])
                fetched = True
            with suppress(TimeoutError):
                async with asyncio.timeout(ASK_AGAIN_S):
                    await self._ended.wait()
            silent = self._streams_only and self._parts.clock.steady() - self._heard > SILENT_S
            if silent or self._interval_s != self._readings.device.interval_s:
                return
        if self._flooded:
            raise InvalidError(f"it sent over {MOST_PER_S:,} values in a second")

    async def _subscribe(self) -> None:
        offered = self._offered(*CHARACTERISTICS)
        if not offered:
            raise InvalidError("it offers none of the standard health measurements")
        spot = [each for each in offered if not CHARACTERISTICS[each.uuid].streams]
        self._streams_only = not spot
        if spot:
            # First, since a cuff sends its memory the moment it has a subscriber.
            await self._check_clock()
        # For spot checks, the numbers that an oximeter shows on its way to one are not readings.
        for each in offered if self._interval_s else spot or offered:
            await self._client.start_notify(each, self._take)
        for each in self._offered(CONTROL_POINT):
            await self._client.start_notify(each, lambda _, data: self._answer(bytes(data)))

    async def _check_clock(self) -> None:
        found = self._offered(clock.CURRENT_TIME, clock.DATE_TIME)
        self._readings.clock_is_wrong = False
        if not found or self._parts.intake.timing.doubts_own_clock():
            return
        dial, zone, ours = found[0], self._parts.zone, self._parts.clock

        async def error() -> float | None:
            if "read" not in dial.properties:
                return None
            return clock.error(bytes(await self._client.read_gatt_char(dial)), zone, ours.now())

        before = after = await error()
        if before is not None and before > CLOCK_WRONG_S:
            self._readings.remember("clock found wrong", clock_was_wrong=ours.moment())
        if "write" in dial.properties and (before is None or before > RIGHT_S):
            with suppress(BleakError):  # Some take a new time only while they are being paired.
                value = clock.setting(dial.uuid, zone, ours.now())
                await self._client.write_gatt_char(dial, value, response=True)
            after = await error()
        self._readings.clock_is_wrong = after is not None and after > CLOCK_WRONG_S

    async def _fetch(self, point: BleakGATTCharacteristic) -> None:
        """Ask from the last record stored. If that is not sent again, the memory was cleared."""
        last = self._readings.pairing.last_record
        self._newest, self._met_last_record, self._unsaved = None, False, False
        try:
            refusal = None
            if last:
                request = control_point.report_from(glucose(last).sequence or 0)
                refusal = await self._ask(point, request)
            if not self._met_last_record:
                refusal = await self._ask(point, REPORT_ALL)
        except BleakError:
            if self._ended.is_set():
                return  # The rest comes at the next connection.
            raise
        if refusal:
            raise InvalidError(f"it would not send its stored readings: {refusal}")
        await self._keep_place()

    async def _ask(self, point: BleakGATTCharacteristic, request: bytes) -> str | None:
        while not self._answers.empty():
            self._answers.get_nowait()
        async with asyncio.timeout(_REPORT_S):
            await self._client.write_gatt_char(point, request, response=True)
            answer = await self._answers.get()
        if answer is None:
            raise BleakError("it hung up")
        return control_point.refusal(answer)

    async def _keep_place(self) -> None:
        newest = self._newest
        if newest and await self._parts.store.log.settled() and not self._unsaved:
            self._readings.remember("records fetched", last_record=newest[1])

    def _take(self, characteristic: BleakGATTCharacteristic, value: bytearray) -> None:
        data = bytes(value)
        if self._too_many() or self._readings.device.retired:
            return
        if data == self._readings.pairing.last_record:
            self._met_last_record = True
            return
        found = self._readings.take(characteristic.uuid, data)
        if found and found.sequence is not None:
            self._newest = max(self._newest or (0, b""), (found.sequence, data))
            self._parts.store.log.after_commit(self._committed)

    def _too_many(self) -> bool:
        self._heard = self._parts.clock.steady()
        if int(self._heard) != self._second:
            self._second, self._count = int(self._heard), 0
        self._count += 1
        if self._count > MOST_PER_S:
            self._flooded = True
            self._end()
        return self._flooded

    def _committed(self, saved: bool) -> None:
        self._unsaved |= not saved

    def _answer(self, data: bytes | None) -> None:
        with suppress(asyncio.QueueFull):
            self._answers.put_nowait(data)

    def _end(self) -> None:
        self._ended.set()
        self._answer(None)

    async def _close(self) -> None:
        self._readings.intervals.save()
        # Whatever fails here, the link is over, and a gateway that is stopping must still stop.
        with suppress(Exception):
            async with asyncio.timeout(CONNECT_S / 4):
                await self._client.disconnect()

    def _offered(self, *uuids: str) -> list[BleakGATTCharacteristic]:
        return [
            each for each in self._client.services.characteristics.values() if each.uuid in uuids
        ]
