"""Many gateways on one real hub process: are all held, and does its memory stay flat?

The gateways are simulated, in one process. Each joins, dials and sends through the product's own
code, at a real gateway's pace, but makes up its rows and has no store.
"""

import argparse
import asyncio
import json
import random
import time
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count

import httpx
import msgspec
import numpy as np
import uvloop

from benchmarks.rig.district import Hub, rows, running
from benchmarks.rig.report import percentile, print_table, progress
from benchmarks.rig.ward import FS, SCALE_MV, render
from fogward.domain.measures import MEASURES
from fogward.domain.records import Patient, new_id
from fogward.domain.sync import Enrolment, Standing
from fogward.gateway.uplink import dialling, sender
from fogward.gateway.uplink.calls import HELLO, JOIN_PATH, TAKE, Batch, Hello
from fogward.gateway.uplink.link import Link
from fogward.store import shipment, waveforms, wire
from fogward.store.database import Origin
from fogward.store.shipment import Filing, Rows

VITALS = {MEASURES["spo2"].code: 95, MEASURES["pulse_rate"].code: 70}
FLAT = 0.05
"""Memory counts as flat if it grows by less than this share in the second half of the run."""


class Simulated:
    """Each bed has an oximeter, and the first an ECG too. All send once a second."""

    def __init__(self, beds: int, ecg: list[tuple[bytes, float]], waits: list[float]) -> None:
        self.id, self.linked, self.readings = new_id(), False, 0
        self._beds, self._ecg, self._waits = beds, ecg, waits
        self._ids = count(1)

    async def join(self, hub: httpx.AsyncClient, name: str) -> None:
        code = (await hub.post("/api/sites/invitations", json={"name": name})).json()["code"]
        joining = {"secret": code.partition("-")[0], "site_id": self.id}
        token = (await hub.post(JOIN_PATH, json=joining)).json()["token"]
        url, now = str(hub.base_url), datetime.now(UTC)
        self._enrolment = Enrolment(url=url, name=name, token=token, authority=None, joined=now)

    async def run(self, stop: asyncio.Event) -> None:
        async with dialling.dialled(self._enrolment) as link, asyncio.TaskGroup() as tasks:
            receiving = tasks.create_task(link.run())
            origins = [Origin(0, self.id, new_id())]
            await link.call(HELLO, Hello(version="0", zone="UTC", origins=origins, last_id=0))
            await self._send(link, self._admissions())
            self.linked = True
            batches = self._batches()
            while not stop.is_set():
                await asyncio.sleep(sender.GATHER_S)
                await self._send(link, next(batches))
            receiving.cancel()

    async def _send(self, link: Link, batch: Rows) -> None:
        batch.through.extend((table, some[-1][0]) for table, some in batch.tables.items() if some)
        began = time.monotonic()
        assert await link.call(TAKE, Batch(shipment.pack(batch), Standing()))
        self._waits.append(time.monotonic() - began)
        self.readings += len(batch.tables.get("readings", ()))

    def _admissions(self) -> Rows:
        now, names, events = datetime.now(UTC), [], []
        for bed in range(self._beds):
            patient = Patient(name=f"Patient {bed}", admitted=now)
            names += [(2 * bed + 1, new_id()), (2 * bed + 2, patient.id)]
            head = (next(self._ids), round(now.timestamp() * 1000), "Patient", patient.id)
            events.append((*head, "admitted", None, None, msgspec.json.encode(patient).decode()))
        filings = [Filing(event[0], 1, None, None) for event in events]
        return Rows(names, {"events": events}, filings, [("names", names[-1][0])])

    def _batches(self) -> Iterator[Rows]:
        """Yield the rows since the last, so a hub that is slow gets fewer and larger batches."""
        since, chunks = int(time.time()), []
        gather_s = sender.WAVEFORM_TURNS * sender.GATHER_S
        due = since + random.uniform(0, gather_s)
        while True:
            now, tables = int(time.time()), {"readings": []}
            for second in range(since, now):
                tail = (second * 1000, 20, 0, 0, None, None)
                tables["readings"] += [
                    (next(self._ids), 2 * bed + 1, 2 * bed + 2, *tail, code, low + second % 4.0)
                    for bed in range(self._beds)
                    for code, low in VITALS.items()
                ]
                packed, scale = self._ecg[second % len(self._ecg)]
                signal = (waveforms.ECG, zlib.crc32(packed), float(FS), scale, packed)
                chunks.append((next(self._ids), 1, 2, *tail, *signal))
            if now >= due:
                tables["chunks"], chunks, due = chunks, [], now + gather_s
            since = now
            yield Rows([], tables, [], [])


async def hold(hub: Hub, gateways: int, beds: int, seconds: int) -> None:
    ecg = [waveforms.pack(np.array(json.loads(each), float), SCALE_MV) for each in render(70, 1)]
    waits: list[float] = []
    fleet, stop = [Simulated(beds, ecg, waits) for _ in range(gateways)], asyncio.Event()
    async with httpx.AsyncClient(base_url=hub.url, headers=hub.headers, trust_env=False) as client:
        for number, gateway in enumerate(fleet):
            await gateway.join(client, f"Clinic {number}")
    empty, memory = hub.process.memory_mb, []
    async with asyncio.TaskGroup() as tasks:
        for gateway in fleet:
            tasks.create_task(gateway.run(stop))
            await asyncio.sleep(0.01)
        while not all(gateway.linked for gateway in fleet):
            await asyncio.sleep(0.1)
        waits.clear()
        cpu_s, began = hub.process.cpu_s, time.monotonic()
        for _ in range(10):
            await asyncio.sleep(seconds / 10)
            memory.append(hub.process.memory_mb)
            progress(f"{memory[-1]:.0f} MB")
        cpu_s, took, batches = hub.process.cpu_s - cpu_s, time.monotonic() - began, len(waits)
        sites = await asyncio.to_thread(lambda: list(hub.items("/api/sites")))
        stop.set()
    counted = "SELECT count(*) FROM chart_index"
    whole = sum(rows(hub.copy_of(each.id), counted) == [(each.readings,)] for each in fleet)
    quiet = sum(each["kind"] == "gateway_quiet" for each in hub.items("/api/alarms"))
    print(
        f"{batches / took:,.0f} batches a second, at {cpu_s / batches * 1000:.2f} CPU ms each; "
        f"confirmed in {percentile(waits, 50):.2f} s (median), {max(waits):.2f} s (worst)"
    )
    print(f"Memory in MB: {empty:.0f} with no link, then", *(f"{each:.0f}" for each in memory))
    print_table(
        ["What", "Measured", "Target"],
        [
            ["Linked throughout", f"{sum(each['linked'] for each in sites):,}", f"{gateways:,}"],
            ["Copies with every reading", f"{whole:,}", f"{gateways:,}"],
            ["Alarmed as quiet", str(quiet), "0"],
            ["Growth in the second half", f"{memory[-1] / memory[4] - 1:.1%}", f"under {FLAT:.0%}"],
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gateways", type=int, default=1000)
    parser.add_argument("--beds", type=int, default=5, help="of each gateway")
    parser.add_argument("--seconds", type=int, default=180)
    options = parser.parse_args()
    wire.warm_up()
    with running(Hub) as hub:
        uvloop.run(hold(hub, options.gateways, options.beds, options.seconds))


if __name__ == "__main__":
    main()
