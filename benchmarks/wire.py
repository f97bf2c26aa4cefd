"""Bytes and CPU time of sync batches, against the same data as compact JSON over MQTT.

The values are real and none was tuned on. Clocks, arrival times and row ids are simulated.
"""

import argparse
import csv
import gc
import gzip
import random
import time
import zlib
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from msgspec import json

from benchmarks.rig.report import print_table
from fogward.domain.measures import MEASURES
from fogward.domain.records import new_id
from fogward.lab.ecg import data as ecg_data
from fogward.store import waveforms, wire

BEDS, START = 20, 1_799_055_000
MONITOR = {"hr": "heart_rate", "pulse": "pulse_rate", "resp": "resp_rate", "spo2": "spo2"}
CUFF = {"nbpsys": "systolic", "nbpdias": "diastolic", "nbpmean": "mean_pressure"}
Device = list[dict[str, Any]]
"""Its message for each second, without the time."""


class Message(NamedTuple):
    second: int
    table: wire.Table
    rows: list[wire.Row]
    mqtt_bytes: int


def ecg(dataset: str, names: list[str], per_mv: int, seconds: int) -> list[Device]:
    devices = []
    for name in names[:BEDS]:
        record = ecg_data.read(dataset, name)
        fs, counts = round(record.fs), np.rint(record.leads[0].astype(float) * per_mv)
        lead = [None if np.isnan(count) else int(count) for count in counts[: fs * seconds]]
        parts = [lead[at : at + fs] for at in range(0, len(lead) - fs + 1, fs)]
        devices.append([{"fs": fs, "scale": 1 / per_mv, "samples": part} for part in parts])
    return devices


def long_ecg(seconds: int) -> tuple[list[Device], list[Device]]:
    """Return the MIT-BIH beds, and the European ST-T ones."""
    # Record 202 is of the same man as 201, which was tuned on.
    unseen = [name for name in ecg_data.DS2.split() if name != "202"]
    european = [name for name in ecg_data.names("ecg-qtdb") if name.startswith("sele")]
    return ecg("ecg-mitdb", unseen, 200, seconds), ecg("ecg-qtdb", european, 200, seconds)


def vitals(row: dict[str, str], columns: dict[str, str]) -> dict[str, float]:
    """Zeros are left out, since they are not stored. A whole number is written without `.0`."""
    numbers = {measure: float(row[column] or 0) for column, measure in columns.items()}
    return {key: int(n) if n.is_integer() else n for key, n in numbers.items() if n}


def monitors(seconds: int) -> list[Device]:
    """Each bed has its own stretch of one record, whose minutes are played as seconds."""
    text = (ecg_data.folder("monitor-numerics") / "icu_s00001.csv").read_text()
    minutes = [vitals(row, MONITOR | CUFF) for row in csv.DictReader(text.splitlines())]
    each = len(minutes) // BEDS
    return [minutes[bed * each : (bed + 1) * each][:seconds] for bed in range(BEDS)]


def oximeters(seconds: int) -> list[Device]:
    file, devices = ecg_data.folder("monitor-numerics") / "hypoxaemia.csv.gz", defaultdict(list)
    for row in csv.DictReader(gzip.decompress(file.read_bytes()).decode().splitlines()):
        for number in "1245":
            columns = {f"spo2_{number}": "spo2", f"pulse_{number}": "pulse_rate"}
            devices[row["subject"], number].append(vitals(row, columns))
    return [device[:seconds] for device in devices.values()]


def mqtt_bytes(kind: str, message: dict[str, Any]) -> int:
    """A PUBLISH at QoS 1 in MQTT 3.1.1, and its PUBACK."""
    rest = 2 + len(f"fogward/{new_id()}/{kind}") + 2 + len(json.encode(message))
    return 1 + (rest.bit_length() + 6) // 7 + rest + 4


def log(devices: list[Device]) -> list[Message]:
    """Each device has its own place in the second, and the network takes 5 to 40 ms."""
    rng, arrivals = random.Random(1), []
    for key, device in enumerate(devices):
        phase = rng.randrange(950)
        arrivals += [
            ((START + second + 1) * 1000 + phase + rng.randint(5, 40), second, phase, key, body)
            for second, body in enumerate(device)
            if body
        ]
    messages, last_id = [], (1 << 40) + 5_000_000
    for arrived, second, phase, key, body in sorted(arrivals, key=lambda each: each[0]):
        if "samples" in body:
            table, kind, ms = "chunks", "ecg", (START + second) * 1000 + phase
            stamp = ms / 1000
            packed, scale = waveforms.pack(np.array(body["samples"], float), body["scale"])
            tails = [(waveforms.ECG, zlib.crc32(packed), float(body["fs"]), scale, packed)]
        else:
            table, kind, ms = "readings", "vitals", (START + second + 1) * 1000
            stamp = f"{datetime.fromtimestamp(ms / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}"
            tails = [(MEASURES[name].code, float(number)) for name, number in body.items()]
        head = (2 * key + 1, 2 * key + 2, ms, arrived - ms, 0, 0, None, None)
        rows = [(last_id + n, *head, *tail) for n, tail in enumerate(tails)]
        last_id += len(rows)
        messages.append(Message(second, table, rows, mqtt_bytes(kind, {"time": stamp} | body)))
    return messages


def send(messages: list[Message], seconds: int) -> tuple[float, float, float]:
    """Return a message's bytes, and its microseconds to encode and decode, in such batches."""
    batches = defaultdict(list)
    for message in messages:
        batches[message.second // seconds, message.table] += message.rows
    totals = np.zeros(3)
    for (_, table), rows in batches.items():
        began = time.process_time()
        data = wire.encode(table, rows)
        encoded = time.process_time()
        back = wire.decode(table, data)
        totals += len(data), 1e6 * (encoded - began), 1e6 * (time.process_time() - encoded)
        assert back == rows
    return tuple(totals / len(messages))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=300, help="of each device, at most")
    seconds = parser.parse_args().seconds
    mitdb, qtdb = long_ecg(seconds)
    icu = monitors(seconds)
    short = min(map(len, icu))
    wards = {
        "Vitals: monitors": icu,
        "Vitals: one monitor": icu[1:2],
        "Vitals: oximeters": oximeters(seconds),
        "ECG: MIT-BIH": mitdb,
        "ECG: European ST-T": qtdb,
        "ECG: Creighton": ecg("ecg-cudb", ecg_data.names("ecg-cudb"), 400, seconds),
        "ECG: hand-held": ecg("ecg-cinc2017", ecg_data.names("ecg-cinc2017"), 1000, seconds),
        "Ward: MIT-BIH and monitors": [bed[:short] for bed in mitdb] + icu,
        "Ward: ST-T and monitors": [bed[:short] for bed in qtdb] + icu[: len(qtdb)],
    }
    wire.warm_up()
    rows = []
    for name, devices in wards.items():
        messages = log(devices)
        gc.freeze()  # Or a batch may pay for a collection of all that this script holds.
        peer = np.mean([message.mqtt_bytes for message in messages])
        results = [
            np.median([send(messages, each) for _ in range(3)], axis=0) for each in (1, 5, seconds)
        ]
        sizes = [f"{size:.1f} ({peer / size:.1f}×)" for size, _, _ in results]
        speeds = ["{1:.0f}, {2:.0f}".format(*result) for result in results[::2]]
        rows.append([name, str(len(devices)), f"{peer:,.0f}", *sizes, *speeds])
    heads = ["Data", "Devices", "JSON", "1 s", "5 s", "Backlog", "µs, 1 s", "µs, backlog"]
    print_table(heads, rows)


if __name__ == "__main__":
    main()
