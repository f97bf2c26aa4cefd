"""Bytes between a real gateway and its hub, against those between its devices and the gateway.

Both are counted in both directions by a proxy, without TCP's or TLS's own. The devices play real
recordings in real time, as compact JSON over MQTT. Sync also carries all that the gateway adds:
heart rates, findings and alarms.
"""

import argparse
import asyncio
import random
import time
from contextlib import closing
from datetime import UTC, datetime

import uvloop
from msgspec import json

from benchmarks import wire as recordings
from benchmarks.rig.devices import Sender
from benchmarks.rig.district import District, rows, running_district
from benchmarks.rig.report import print_table, progress
from benchmarks.rig.wire import Wire

TARGET = 10


async def play(sender: Sender, messages: recordings.Device, start: float) -> None:
    for second, body in enumerate(messages):
        await asyncio.sleep(start + second + 1 - time.time())
        if "samples" in body:
            sender.publish(json.encode({"time": round(start + second, 3)} | body))
        elif body:
            stamp = f"{datetime.fromtimestamp(start + second + 1, UTC):%Y-%m-%dT%H:%M:%SZ}"
            sender.publish(json.encode({"time": stamp} | body))


async def measure(district: District, ward: dict[str, list[recordings.Device]]) -> list[str]:
    clinic, chance = district.clinic, random.Random(1)
    patients = [clinic.post("/api/patients", name=f"Bed {n}")["id"] for n in range(recordings.BEDS)]
    senders = [
        (Sender(clinic.add_device(patient), kind), messages)
        for kind, devices in ward.items()
        for patient, messages in zip(patients, devices, strict=False)
    ]
    with closing(Wire(clinic.mqtt_port)) as mqtt:
        await asyncio.gather(*(sender.connect(mqtt.port) for sender, _ in senders))
        district.wait_until_synced()
        wires = (mqtt, district.wire)
        before, now = [each.sent + each.returned for each in wires], time.time()
        await asyncio.gather(*(play(*each, now + chance.random()) for each in senders))
        await asyncio.sleep(0.5)
        await asyncio.to_thread(district.wait_until_synced)
        peer, ours = (each.sent + each.returned - n for each, n in zip(wires, before, strict=True))
        for sender, _ in senders:
            sender.close()
    count = sum(sender.acknowledged for sender, _ in senders)
    ((alarms,),) = rows(district.copy, "SELECT count(*) FROM records WHERE kind = 'Alarm'")
    sizes = [f"{peer / count:,.0f}", f"{ours / count:.1f}", f"{peer / ours:.1f}×", f"{TARGET}×"]
    return [f"{count:,}", str(alarms), *sizes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="of each ward")
    parser.add_argument("--only", default="", help="the wards with this in their name")
    options = parser.parse_args()
    mitdb, european = recordings.long_ecg(options.seconds)
    monitors = recordings.monitors(options.seconds)
    wards = {
        "Vitals: monitors": {"vitals": monitors},
        "Ward: MIT-BIH and monitors": {"ecg": mitdb, "vitals": monitors},
        "Ward: ST-T and monitors": {"ecg": european, "vitals": monitors[: len(european)]},
    }
    results = []
    for name, ward in wards.items():
        if options.only in name:
            progress(name)
            with running_district() as district:
                results.append([name, *uvloop.run(measure(district, ward))])
    print("Bytes a message")
    print_table(["Data", "Messages", "Alarms", "MQTT", "Sync", "Smaller by", "Target"], results)


if __name__ == "__main__":
    main()
