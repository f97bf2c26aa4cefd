"""A ward's devices and its screen, which are the same wherever the analysis runs."""

import asyncio
import itertools
import json
import random
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from websockets.asyncio.client import connect

from benchmarks.rig.devices import ALARMING_SPO2, NORMAL_SPO2, Oximeter, Sender
from benchmarks.rig.gateway import Gateway
from benchmarks.rig.process import HOST

OXIMETERS = 60
_SLOTS = 100
"""Nodes take turns within each second, as devices that know nothing of each other would."""


@dataclass
class Alarm:
    sent: float
    shown: float | None = None


class Ward:
    """`gateway` analyses. It is set up directly, and the devices and the screen use the ports."""

    def __init__(self, gateway: Gateway, mqtt_port: int, http_port: int) -> None:
        self.gateway, self._mqtt_port, self._http_port = gateway, mqtt_port, http_port
        self.nodes: list[Sender] = []
        self.responses: list[float] = []
        """The seconds from each reading's sending to its acknowledgement."""
        self.sending, self.watching = True, asyncio.Event()
        self._idle: deque[Oximeter] = deque()
        self._raised: dict[str, tuple[Oximeter, Alarm]] = {}
        self._chance = random.Random(0)

    async def fill(self, count: int) -> None:
        """Admit patients until there are `count`. The first few also get a spot oximeter."""
        loop = asyncio.get_running_loop()

        async def admit(number: int) -> None:
            gateway = self.gateway
            device = await loop.run_in_executor(pool, lambda: gateway.admit(number, interval_s=1))
            node = Sender(device, "vitals")
            node.on_ack = lambda sent: self.responses.append(time.monotonic() - sent)
            await node.connect(self._mqtt_port)
            self.nodes.append(node)
            if number < OXIMETERS:
                spot = await loop.run_in_executor(pool, gateway.add_device, device.patient_id)
                await (oximeter := Oximeter(spot)).connect(self._mqtt_port)
                self._idle.append(oximeter)

        with ThreadPoolExecutor(8) as pool:
            await asyncio.gather(*map(admit, range(len(self.nodes), count)))

    async def stream(self) -> None:
        began = time.monotonic()
        for tick in itertools.count():
            await asyncio.sleep(max(0, began + tick / _SLOTS - time.monotonic()))
            for node in self.nodes[tick % _SLOTS :: _SLOTS] * self.sending:
                vitals = (time.time(), self._chance.randint(68, 78), self._chance.randint(14, 17))
                message = b'{"time":%.3f,"heart_rate":%d,"resp_rate":%d}' % vitals
                node.publish(message, time.monotonic())

    async def raise_alarms(self, seconds: float, per_s: float) -> list[Alarm]:
        """Send readings that must alarm, at random times, whether or not the last was shown."""
        alarms, began = [], time.monotonic()
        for at in sorted(self._chance.uniform(0, seconds) for _ in range(round(seconds * per_s))):
            await asyncio.sleep(max(0, began + at - time.monotonic()))
            if not self._idle:
                raise RuntimeError(f"{OXIMETERS} alarms are waiting at once; try a smaller run")
            oximeter = self._idle.popleft()
            alarms.append(alarm := Alarm(time.monotonic()))
            self._raised[oximeter.device.patient_id] = (oximeter, alarm)
            oximeter.measure(ALARMING_SPO2)
        await asyncio.sleep(max(0, began + seconds - time.monotonic()))
        return alarms

    async def watch(self) -> None:
        """Follow the stream that the ward's page follows."""
        url, headers = f"ws://{HOST}:{self._http_port}/api/live", self.gateway.headers
        async with connect(
            url,
            additional_headers=headers,
            max_size=None,
            proxy=None,
            ping_interval=None,
            close_timeout=1,
        ) as live:
            while True:
                message, now = await live.recv(decode=False), time.monotonic()
                # Decoding every tile would add this process's own delay.
                if b'"alarms"' in message[:100]:
                    alarms = json.loads(message)["alarms"]
                    self._show({a["patient_id"] for a in alarms if a["kind"] == "spo2_low"}, now)
                else:
                    self.watching.set()

    def _show(self, alarming: set[str], now: float) -> None:
        for patient_id, (oximeter, alarm) in list(self._raised.items()):
            if alarm.shown is None and patient_id in alarming:
                alarm.shown = now
                oximeter.measure(NORMAL_SPO2)
            elif alarm.shown and patient_id not in alarming:
                del self._raised[patient_id]
                self._idle.append(oximeter)
