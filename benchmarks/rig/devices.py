"""Devices that publish at QoS 1. A client library would take the CPU from the server under test."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from benchmarks.rig.process import HOST
from fogward.devices.mqtt import wire

ALARMING_SPO2 = 70
NORMAL_SPO2 = 97


@dataclass(frozen=True)
class Device:
    id: str
    token: str
    patient_id: str


def _text(string: str) -> bytes:
    return len(string).to_bytes(2) + string.encode()


class Sender(asyncio.Protocol):
    """Speaks MQTT 3.1.1, and keeps each message until its PUBACK, to send again on reconnecting."""

    def __init__(self, device: Device, kind: str) -> None:
        self.device = device
        self.acknowledged = 0
        self.on_ack: Callable[[float], object] = lambda due: None
        self.unacknowledged: deque[tuple[int, bytes, float]] = deque()
        """Each message's packet id, its packet, and when it was due."""
        self._topic = _text(f"fogward/{device.id}/{kind}")
        self._packet_id = 0

    async def connect(self, port: int) -> None:
        loop = asyncio.get_running_loop()
        self._welcomed: asyncio.Future[None] = loop.create_future()
        self.lost: asyncio.Future[None] = loop.create_future()
        await loop.create_connection(lambda: self, HOST, port)
        async with asyncio.timeout(60):
            await self._welcomed

    def publish(self, payload: bytes, due: float = 0.0) -> None:
        self._packet_id = packet_id = self._packet_id % 0xFFFF + 1
        packet = wire.packet(0x32, self._topic + packet_id.to_bytes(2) + payload)
        self.unacknowledged.append((packet_id, packet, due))
        if not self._transport.is_closing():
            self._transport.write(packet)

    def close(self) -> None:
        self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._unread = b""
        name, token = _text(self.device.id), _text(self.device.token)
        hello = wire.packet(wire.CONNECT, _text("MQTT") + b"\4\xc2\0\0" + name + name + token)
        self._transport.write(hello + b"".join(packet for _, packet, _ in self.unacknowledged))

    def data_received(self, data: bytes) -> None:
        data = self._unread + data
        whole = len(data) & ~3  # CONNACK and PUBACK both have four bytes.
        self._unread = data[whole:]
        for at in range(0, whole, 4):
            reply = data[at : at + 4]
            if reply == b"\x20\2\0\0":
                self._welcomed.set_result(None)
            elif self.unacknowledged and reply == wire.ack(wire.PUBACK, self.unacknowledged[0][0]):
                self.acknowledged += 1
                self.on_ack(self.unacknowledged.popleft()[2])
            else:
                raise ConnectionError(f"unexpected reply {reply.hex()}")

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._welcomed.done():
            self._welcomed.set_exception(exc or ConnectionError("the server hung up"))
        if not self.lost.done():
            self.lost.set_result(None)


class Oximeter(Sender):
    """Sends a pulse and an SpO2, each time at a later millisecond so that none is a repeat."""

    def __init__(self, device: Device) -> None:
        super().__init__(device, "vitals")
        self.measured = 0
        self.last_ms = 0

    def measure(self, spo2: int) -> None:
        self.measured += 1
        self.last_ms = max(time.time_ns() // 1_000_000, self.last_ms + 1)
        pulse_rate = 65 + self.measured % 17
        self.publish(b'{"time":%d,"pulse_rate":%d,"spo2":%d}' % (self.last_ms, pulse_rate, spo2))
