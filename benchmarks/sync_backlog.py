"""How fast a backlog of ECG reaches the hub, and how long new alarms take meanwhile."""

import argparse
import asyncio
import itertools
import json
import time
import zlib
from contextlib import closing

import numpy as np
import uvloop

from benchmarks.rig.devices import ALARMING_SPO2, Device, Oximeter
from benchmarks.rig.district import Clinic, District, rows, running_district
from benchmarks.rig.report import percentile, print_table, progress
from benchmarks.rig.ward import FS, HEART_RATES, SCALE_MV, render
from fogward.domain.measures import MEASURES
from fogward.domain.time import Clock
from fogward.store import database, indexes, waveforms
from fogward.store.log import Log
from fogward.store.rows import DERIVED

TARGET_TIMES, TARGET_S = 500, 2.0
ALARM_EVERY_S = 2.0

_SECONDS = """WITH RECURSIVE seconds (n) AS
    (SELECT :first UNION ALL SELECT n + 1 FROM seconds WHERE n < :last)"""
_HEAD = """source, patient, :start + 1000 * n + 47 * bed, 1005 + abs(random()) % 35"""
_FROM = "FROM seconds CROSS JOIN beds CROSS JOIN loops USING (bed) WHERE second = n % :loop"
_FILL = f"""
    {_SECONDS} INSERT INTO chunks SELECT :id + 2 * (n * :beds + bed), {_HEAD}, 0, 0, NULL, NULL,
        {waveforms.ECG}, digest, {FS}, scale, samples {_FROM};
    {_SECONDS} INSERT INTO readings SELECT :id + 2 * (n * :beds + bed) + 1, {_HEAD}, NULL,
        {DERIVED}, NULL, NULL, {MEASURES["heart_rate"].code}, rate + abs(random()) % 3 {_FROM}"""


def fill(clinic: Clinic, devices: list[Device], seconds: int) -> None:
    """Write a chunk and a heart rate for each bed and second into a stopped gateway's store."""
    with closing(Log(clinic.store, Clock())) as log:
        first_id = log.last_id + 1
    loops = {
        rate: [
            waveforms.pack(np.array(json.loads(one), float), SCALE_MV) for one in render(rate, 1)
        ]
        for rate in HEART_RATES
    }
    with closing(database.open_writer(clinic.store)) as db:
        db.execute("""CREATE TEMP TABLE beds (bed INTEGER PRIMARY KEY, source, patient, rate);
            CREATE TEMP TABLE loops (bed, second, digest, samples, scale, PRIMARY KEY (bed, second))
        """)
        keys = dict(db.execute("SELECT id, key FROM names"))
        for bed, (device, rate) in enumerate(zip(devices, itertools.cycle(HEART_RATES))):
            chart = (keys[device.id], keys[device.patient_id])
            db.execute("INSERT INTO beds VALUES (?, ?, ?, ?)", (bed, *chart, rate))
            loop = [(bed, n, zlib.crc32(one[0]), *one) for n, one in enumerate(loops[rate])]
            db.executemany("INSERT INTO loops VALUES (?, ?, ?, ?, ?)", loop)
        start = round(time.time() - seconds - 120) * 1000
        shape = {"id": first_id, "beds": len(devices), "loop": len(loop), "start": start}
        for first in range(0, seconds, 3600):
            last = min(seconds, first + 3600) - 1
            with db:
                db.execute(_FILL, shape | {"first": first, "last": last})
                indexes.catch_up(db, last_id := first_id + 2 * len(devices) * (last + 1) - 1)
                db.execute("UPDATE cursors SET id = ? WHERE stage = 'ecg'", (last_id,))


async def drain(district: District, devices: list[Device]) -> tuple[float, list[float]]:
    """Return the seconds from the link's return to the last row, and each alarm's on the way."""
    hub, clinic, wire, copy = district
    (last,) = rows(clinic.store, "SELECT max(id) FROM chunks")
    oximeters, delays = [Oximeter(device) for device in devices], []
    await asyncio.gather(*(each.connect(clinic.mqtt_port) for each in oximeters))

    async def alarm() -> None:
        """Each makes its patient urgent too, which the drain must then allow for."""
        for oximeter in oximeters:
            await asyncio.sleep(ALARM_EVERY_S)
            path, began = f"/api/alarms?patient_id={oximeter.device.patient_id}", time.monotonic()
            oximeter.measure(ALARMING_SPO2)
            delays.append(0.0)
            while "spo2_low" not in str(await asyncio.to_thread(hub.get, path)):
                delays[-1] = time.monotonic() - began
                await asyncio.sleep(0.02)
            delays[-1] = time.monotonic() - began

    wire.mend()
    before = wire.sent
    while wire.sent == before:
        await asyncio.sleep(0.01)
    began, alarming = time.monotonic(), asyncio.create_task(alarm())
    while rows(copy, "SELECT max(id) FROM received WHERE part = 'chunks'") != [last]:
        await asyncio.sleep(0.1)
    took = time.monotonic() - began
    alarming.cancel()
    for oximeter in oximeters:
        oximeter.close()
    return took, delays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beds", type=int, default=20)
    parser.add_argument("--hours", type=float, default=24)
    options = parser.parse_args()
    seconds = round(options.hours * 3600)

    with running_district() as district:
        hub, clinic, wire, copy = district
        devices = [clinic.admit(bed) for bed in range(options.beds)]
        for device in devices:  # A first reading gives each its key in the store.
            token = {"Authorization": f"Bearer {device.token}"}
            clinic.api.post("/api/ingest/vitals", json={"spo2": 97}, headers=token)
        wire.cut()
        clinic.process.stop()
        progress("Writing the backlog")
        fill(clinic, devices, seconds)
        clinic.start()
        progress("Draining")
        before = [each.process.cpu_s for each in (clinic, hub)]
        took, delays = uvloop.run(drain(district, devices))
        cpu = [each.process.cpu_s - was for each, was in zip((clinic, hub), before, strict=True)]
        memory = [each.process.memory_mb for each in (clinic, hub)]
        ((chunks,),) = rows(copy, "SELECT count(*) FROM chunk_index")
    assert chunks == seconds * options.beds, f"the hub holds {chunks:,} chunks"
    print(
        f"{chunks:,} chunks and as many heart rates, in {wire.sent / 1e6:,.0f} MB and {took:.1f} s"
    )
    print("Gateway and hub: {:.1f} and {:.1f} CPU s, {:.0f} and {:.0f} MB".format(*cpu, *memory))
    spread = f"{percentile(delays, 50):.2f} s, {max(delays):.2f} s" if delays else "none was due"
    print_table(
        ["What", "Measured", "Target"],
        [
            ["Drain, in times real time", f"{seconds / took:,.0f}", f"{TARGET_TIMES}"],
            [
                f"Reading to the hub's alarm: median, worst of {len(delays)}",
                spread,
                f"{TARGET_S} s",
            ],
        ],
    )


if __name__ == "__main__":
    main()
