"""Beds that stream ECG to a gateway in real time."""

import asyncio
import itertools
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import numpy as np

from benchmarks.rig.devices import Device, Sender
from benchmarks.rig.gateway import Gateway
from fogward.signals.ecg.synthetic import SyntheticEcg

FS = 250
SCALE_MV = 0.005
CHUNK_S = 0.2
HEART_RATES = (58, 64, 70, 76, 82, 88)
LOOP_S = 120
SLOTS = 40
"""Beds take turns within each chunk's time, as devices that know nothing of each other would."""


def render(heart_rate: int, chunk_s: float) -> list[bytes]:
    """Return a loop of ECG as JSON arrays, made beforehand so that sending costs little."""
    ecg = SyntheticEcg(FS, seed=heart_rate)
    chunks = (ecg.next(chunk_s, heart_rate) for _ in range(round(LOOP_S / chunk_s)))
    counts = (np.rint(chunk / SCALE_MV).astype(int).tolist() for chunk in chunks)
    return [json.dumps(each, separators=(",", ":")).encode() for each in counts]


class Bed(Sender):
    def __init__(self, device: Device, heart_rate: int, chunks: list[bytes]) -> None:
        super().__init__(device, "ecg")
        self.heart_rate = heart_rate
        self._chunks = itertools.cycle(chunks)

    def send_chunk(self, start: float, end: float) -> None:
        fields = (start, FS, SCALE_MV, next(self._chunks))
        self.publish(b'{"time":%.3f,"fs":%d,"scale":%g,"samples":%b}' % fields, due=end)


class Ward:
    def __init__(self, gateway: Gateway, chunk_s: float) -> None:
        self.beds: list[Bed] = []
        self._gateway = gateway
        self._chunk_s = round(chunk_s * FS) / FS
        self._loops = {rate: render(rate, self._chunk_s) for rate in HEART_RATES}
        self._delays: list[float] = []

    async def fill(self, count: int) -> None:
        """Admit patients until there are `count`. Each starts to stream at once."""
        await asyncio.gather(*map(self._admit, range(len(self.beds), count)))

    async def _admit(self, number: int) -> None:
        device = await asyncio.to_thread(self._gateway.admit, number, interval_s=1)
        rate = HEART_RATES[number % len(HEART_RATES)]
        loop = self._loops[rate]
        offset = number * 37 % len(loop)
        bed = Bed(device, rate, loop[offset:] + loop[:offset])
        bed.on_ack = lambda due: self._delays.append(time.time() - due)
        await bed.connect(self._gateway.mqtt_port)
        self.beds.append(bed)

    async def stream(self) -> None:
        began = time.time()
        for tick in itertools.count():
            due = began + tick * self._chunk_s / SLOTS
            await asyncio.sleep(due - time.time())
            for bed in self.beds[tick % SLOTS :: SLOTS]:
                bed.send_chunk(due - self._chunk_s, due)

    def take_delays(self) -> list[float]:
        """Return the seconds from due to acknowledged of each chunk since the last call.

        A chunk that is still waiting counts with its wait so far.
        """
        now, delays, self._delays = time.time(), self._delays, []
        return delays + [now - due for bed in self.beds for _, _, due in bed.unacknowledged]

    async def count_stale(self, within_s: float = 5) -> int:
        """Count the beds whose tile lacks a recent heart rate within 10% of the true one."""
        ward = await asyncio.to_thread(self._gateway.get, "/api/ward")
        shown = {tile["id"]: tile["vitals"].get("heart_rate") for tile in ward["tiles"]}

        def fresh(bed: Bed) -> bool:
            rate = shown.get(bed.device.patient_id)
            return bool(
                rate and rate["age_s"] < within_s and abs(rate["value"] / bed.heart_rate - 1) < 0.1
            )

        return sum(not fresh(bed) for bed in self.beds)


@asynccontextmanager
async def streaming_ward(gateway: Gateway, chunk_s: float) -> AsyncIterator[Ward]:
    ward = Ward(gateway, chunk_s)
    async with asyncio.TaskGroup() as tasks:
        streaming = tasks.create_task(ward.stream())
        try:
            yield ward
        finally:
            streaming.cancel()
            for bed in ward.beds:
                bed.close()
