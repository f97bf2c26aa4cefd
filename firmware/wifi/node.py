"""Decides what to send next. Nothing is forgotten until the gateway has answered for it."""

import asyncio
import json
import struct

from backlog import BATCH
from cuff import Cuff
from sampler import FS, MISSING

RETRY_S, IDLE_S = 5, 0.1
BATTERY_EVERY_MS = 60_000
MOST_PRESSURES = 100
CHARGE = ((3.4, 0), (3.6, 10), (3.7, 25), (3.8, 50), (3.95, 75), (4.2, 100))
"""Volts and percent of a typical lithium cell. Under 3.4 V the board's regulator gives out."""

_SETTLED = (200, 413, 422)
"""The gateway has stored the message, or set it aside. Sending it again would change nothing."""
_DATE_LAG_MS, _QUICK_MS, _DRIFT_MS = 1000, 1500, 3000


class Node:
    def __init__(self, sampler, backlog, uplink, settings):
        self._sampler, self._backlog, self._uplink = sampler, backlog, uplink
        self._settings, self._cuff = settings, Cuff()
        self._pressures = []
        self._volts, self._battery_due_ms = None, 0

    async def keep_collecting(self, still_alive):
        while True:
            if self._sampler.seconds:
                self.collect()
                still_alive()
            await asyncio.sleep(IDLE_S)

    async def keep_sending(self):
        while True:
            try:
                await asyncio.sleep(0 if await self.send() else IDLE_S)
            except OSError as error:
                print("Not sent:", error)
                await asyncio.sleep(RETRY_S)

    def collect(self):
        sampler, settings = self._sampler, self._settings
        while sampler.seconds:
            self._backlog.add(sampler.seconds.pop(0))
        while sampler.cuff:
            mmhg = (sampler.cuff.pop(0) - settings.CUFF_ZERO_COUNTS) * settings.CUFF_MMHG_PER_COUNT
            if pressure := self._cuff.add(mmhg):
                self._pressures = self._pressures[1 - MOST_PRESSURES :]
                self._pressures.append((sampler.uptime_ms, pressure))
        if sampler.battery is not None:
            # The radio's bursts pull the cell down for a moment.
            volts = sampler.battery * settings.BATTERY_VOLTS_PER_COUNT
            self._volts = volts if self._volts is None else 0.9 * self._volts + 0.1 * volts

    async def send(self):
        """Send one message, with old ECG last of all. Say whether there was any to send."""
        backlog, now_ms = self._backlog, self._sampler.uptime_ms
        if not backlog.zero_ms:
            await self._ask("/health")
        elif self._pressures:
            taken_ms, values = self._pressures[0]
            await self._send_vitals(taken_ms, values)
            self._pressures = [each for each in self._pressures if each[0] > taken_ms]
        elif self._volts is not None and now_ms >= self._battery_due_ms:
            await self._post("vitals", json.dumps({"battery": charge(self._volts)}))
            self._battery_due_ms = now_ms + BATTERY_EVERY_MS
        elif seconds := backlog.recent[:BATCH]:
            await self._send_ecg(backlog.boot, backlog.zero_ms, seconds)
            backlog.forget_recent(seconds[-1][0])
        elif oldest := backlog.oldest():
            await self._send_ecg(*oldest[1:])
            backlog.forget_file(oldest[0])
        else:
            return False
        return True

    async def _send_ecg(self, boot, zero_ms, seconds):
        objects = ",".join(_ecg(boot, zero_ms, *second) for second in seconds)
        await self._post("ecg", f"[{objects}]")

    async def _send_vitals(self, taken_ms, values):
        item = {"time": self._backlog.zero_ms + taken_ms, "boot": self._backlog.boot}
        item.update(values, seq=taken_ms)
        await self._post("vitals", json.dumps(item))

    async def _post(self, kind, body):
        status = await self._ask(f"/api/ingest/{kind}", body)
        if status not in _SETTLED:
            raise OSError(f"the gateway answered {status}")

    async def _ask(self, path, body=None):
        """The clock is moved only when plainly wrong, as each move leaves a seam in the ECG."""
        asked_ms, backlog = self._sampler.uptime_ms, self._backlog
        status, date_ms = await self._uplink.ask(path, body)
        now_ms = self._sampler.uptime_ms
        zero_ms = date_ms + _DATE_LAG_MS - now_ms
        drifted = now_ms - asked_ms < _QUICK_MS and abs(zero_ms - backlog.zero_ms) > _DRIFT_MS
        if drifted or not backlog.zero_ms:
            backlog.zero_ms = zero_ms
        return status


def charge(volts):
    for i in range(1, len(CHARGE)):
        (low, least), (high, most) = CHARGE[i - 1], CHARGE[i]
        if volts < high:
            return max(0, round(least + (most - least) * (volts - low) / (high - low)))
    return 100


def _ecg(boot, zero_ms, number, samples):
    counts = [None if each == MISSING else each for each in struct.unpack(f"<{FS}h", samples)]
    time = zero_ms + 1000 * number
    return json.dumps({"time": time, "boot": boot, "seq": number, "fs": FS, "samples": counts})
