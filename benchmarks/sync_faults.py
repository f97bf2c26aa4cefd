"""Random faults under load, after which a hub's copy must be the gateway's store, row for row."""

import argparse
import asyncio
import itertools
import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import httpx
import uvloop

from benchmarks.crash import Tally
from benchmarks.rig.devices import ALARMING_SPO2, NORMAL_SPO2, Device, Sender
from benchmarks.rig.district import Clinic, District, rows, running_district
from benchmarks.rig.process import wait_until
from benchmarks.rig.report import print_table, progress
from benchmarks.rig.ward import FS, SCALE_MV, render

FAULTS = {"cut link": 3, "lost reply": 3, "skewed clock": 2, "killed gateway": 1, "killed hub": 1}
"""Each kind, and its weight. A kill is rarer only because a start takes seconds."""
SKEWS_S = (0, 0, 45, -45, 3600, -3600, 30 * 86400, -30 * 86400)
TICK_S, ALARM_CHANCE, NOTE_EVERY_S = 0.2, 0.03, 0.25


class Numbered(Sender):
    """Vitals carry no time, as a gateway whose clock is behind refuses those from its future."""

    def __init__(self, device: Device, kind: str, fields: Callable[[], bytes]) -> None:
        super().__init__(device, kind)
        self.count, self._fields = 0, fields

    def send_next(self) -> None:
        self.count += 1
        self.publish(b'{"boot":"b","seq":%d,%b}' % (self.count, self._fields()))


class Trial:
    def __init__(self, district: District, beds: int, seed: int) -> None:
        self._district, self._chance = district, random.Random(seed)
        self._hub, self._clinic, self._wire, self._copy = district
        luck, ecg = random.Random(seed + 1), itertools.cycle(render(70, TICK_S))

        def vitals() -> bytes:
            return b'"spo2":%d' % (ALARMING_SPO2 if luck.random() < ALARM_CHANCE else NORMAL_SPO2)

        def waveform() -> bytes:
            fields = (time.time() - TICK_S, FS, SCALE_MV, next(ecg))
            return b'"time":%.3f,"fs":%d,"scale":%g,"samples":%b' % fields

        devices = [self._clinic.admit(bed) for bed in range(beds)]
        self._oximeters = [Numbered(device, "vitals", vitals) for device in devices]
        self._leads = [
            Numbered(self._clinic.add_device(device.patient_id), "ecg", waveform)
            for device in devices
        ]
        self._senders = self._oximeters + self._leads
        self._notes: dict[str, bool] = {}
        """Each note written at the hub, and whether the hub said that it had it."""
        self.faults: Counter[str] = Counter()
        district.wait_until_synced()

    async def run(self, faults: int) -> None:
        await self._connect()
        async with asyncio.TaskGroup() as tasks:
            load = [tasks.create_task(job) for job in (self._measure(), self._write_notes())]
            for kind in self._chance.choices(list(FAULTS), list(FAULTS.values()), k=faults):
                await self._until_busy()
                await self._strike(kind)
                self.faults[kind] += 1
                if self.faults.total() % 20 == 0:
                    progress(f"{self.faults.total()} faults")
            for task in load:
                task.cancel()
        await self._until(lambda: not any(each.unacknowledged for each in self._senders))
        for sender in self._senders:
            sender.close()

    def tallies(self) -> dict[str, Tally]:
        """Count, at the hub, all that a device or a person was told had been saved."""
        numbers = "SELECT names.id, counter FROM {} JOIN names ON key = source WHERE boot = 'b'"
        found = {
            name: Tally.of(
                ((each.device.id, n) for each in senders for n in range(1, each.count + 1)),
                rows(self._copy, numbers.format(table)),
            )
            for name, table, senders in (
                ("Vitals", "readings", self._oximeters),
                ("ECG", "chunks", self._leads),
            )
        }
        query = "SELECT body ->> 'text' FROM events WHERE kind = 'Note'"
        texts = [text for (text,) in rows(self._copy, query)]
        # One whose answer was lost may have been taken or not, but never twice.
        wanted = (text for text, taken in self._notes.items() if taken or text in texts)
        return found | {"Notes written at the hub": Tally.of(wanted, texts)}

    async def _strike(self, kind: str) -> None:
        if kind == "skewed clock":
            self._chance.choice((self._hub, self._clinic)).skew(self._chance.choice(SKEWS_S))
        elif kind == "killed hub":
            await self._kill(self._hub)
        elif kind == "killed gateway":
            await self._kill(self._clinic)
            await self._connect()
        else:
            if kind == "lost reply":
                self._wire.deaf, before = True, self._wire.returned
                await self._until(lambda: self._wire.returned > before)
            self._wire.cut()
            await asyncio.sleep(self._chance.uniform(0, 0.2))
            self._wire.mend()

    async def _kill(self, server: Clinic) -> None:
        server.process.kill()
        await asyncio.to_thread(server.start)

    async def _until_busy(self) -> None:
        """Return just after the gateway has sent something over a working link."""
        await asyncio.to_thread(wait_until, lambda: self._clinic.get("/api/hub")["linked"], "link")
        await asyncio.sleep(self._chance.uniform(0, 0.2))
        before = self._wire.sent
        await self._until(lambda: self._wire.sent > before)
        await asyncio.sleep(self._chance.uniform(0, 0.01))

    async def _until(self, check: Callable[[], bool]) -> None:
        async with asyncio.timeout(60):
            while not check():
                await asyncio.sleep(0.002)

    async def _connect(self) -> None:
        await asyncio.gather(*(each.connect(self._clinic.mqtt_port) for each in self._senders))

    async def _measure(self) -> None:
        while True:
            await asyncio.sleep(TICK_S)
            for sender in self._senders:
                sender.send_next()

    async def _write_notes(self) -> None:
        hub, path = self._hub, f"/api/patients/{self._senders[0].device.patient_id}/notes"
        async with httpx.AsyncClient(headers=hub.headers, timeout=60, trust_env=False) as client:
            for number in itertools.count():
                await asyncio.sleep(NOTE_EVERY_S)
                self._notes[text := f"Note {number}"] = False
                with suppress(httpx.TransportError):
                    response = await client.post(hub.url + path, json={"text": text})
                    self._notes[text] = response.is_success


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--beds", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    with running_district() as district:
        hub, clinic, _, copy = district
        trial = Trial(district, options.beds, options.seed)
        uvloop.run(trial.run(options.faults))
        wait_until(lambda: not hub.get("/api/sites")["items"][0]["orders_waiting"], "the orders")
        # A running gateway never stops writing, so the two are compared while it is held.
        for _ in range(10):
            district.wait_until_synced()
            with clinic.process.paused():
                differences = district.differences()
            if not differences:
                break
        tallies, afresh = trial.tallies(), len(list(copy.parent.glob("superseded-*")))
        ((alarms,),) = rows(copy, "SELECT count(*) FROM records WHERE kind = 'Alarm'")
    print(", ".join(f"{count} × {kind}" for kind, count in trial.faults.most_common()))
    print(f"Rows that differ: {differences:,} (target 0), with {alarms:,} alarms among them all")
    print(f"Copies begun afresh: {afresh} (target 0)")
    print_table(
        ["At the hub", "Acknowledged", "Lost (target 0)", "Doubled (target 0)"],
        ([name, f"{t.expected:,}", f"{t.lost:,}", f"{t.extra:,}"] for name, t in tallies.items()),
    )
    raise SystemExit(bool(differences or afresh) or not all(t.whole for t in tallies.values()))


if __name__ == "__main__":
    main()
