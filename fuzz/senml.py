"""Fuzzes the SenML decoder: `python fuzz/senml.py -max_total_time=30 -timeout=2`."""

import json
import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["fogward"]):
    from fogward.devices import payloads, senml
    from fogward.domain.errors import InvalidError

NOW = 1_800_000_000.0
LABELS = ["bn", "bt", "bu", "bv", "bver", "n", "t", "u", "v", "vs", "vb", "s", "x_"]
WORDS = ["spo2", "temperature", "room", "battery", "on_oxygen", "a/", "%", "/", "K", "Pa", "Hz"]
UNITS = {
    ("heart_rate", "beat/min"): lambda beats: beats,
    ("heart_rate", "1/s"): lambda beats: beats / 60,
    ("systolic", "Pa"): lambda mmhg: mmhg * 133.322387,
    ("spo2", "%"): lambda percent: percent / 100,
    ("spo2", "/100"): lambda percent: percent,
    ("temperature", "K"): lambda degrees: degrees + 273.15,
    ("temperature", "Cel"): lambda degrees: degrees,
}


def readings(payload):
    """Return (time, measure, number) for all that is accepted, which the intake must accept too."""
    found = []
    for item in senml.read(payload, NOW).items:
        numbers, _, faults = payloads.vitals(item)
        assert not faults, faults
        found += [(payloads.identity(item)[0], *pair) for pair in numbers.items()]
    return found


def anything(data):
    makers = [
        lambda: data.PickValueInList(WORDS),
        lambda: data.PickValueInList([None, True, [], {}]),
        lambda: data.ConsumeUnicode(8),
        lambda: data.ConsumeInt(1),
        data.ConsumeFloat,
    ]
    return data.PickValueInList(makers)()


def check_known_numbers(data):
    """Write known readings with any bases and units. Exactly those must come back."""
    pack, expected, base_time, base_value = [], [], 0, 0
    for second in range(data.ConsumeIntInRange(1, 6)):
        measure, unit = data.PickValueInList(list(UNITS))
        number, cut = data.ConsumeIntInRange(200, 450) / 10, data.ConsumeIntInRange(0, 14)
        name, time = f"dev/{measure}", NOW - 100 + second
        record = {"bn": name[:cut], "n": name[cut:], data.PickValueInList(["u", "bu"]): unit}
        if data.ConsumeBool():
            base_time, base_value = data.ConsumeInt(4), data.ConsumeInt(2) / 10
            record |= {"bt": base_time, "bv": base_value}
        record["t"] = time - NOW * data.ConsumeBool() - base_time
        pack.append(record | {"v": UNITS[measure, unit](number) - base_value})
        expected.append((time, measure, number))
    assert readings(json.dumps(pack).encode()) == expected, pack


def check(raw):
    data = atheris.FuzzedDataProvider(raw)
    way = data.ConsumeIntInRange(0, 2)
    if way == 0:
        check_known_numbers(data)
        return
    if way == 1:
        pack = [
            {"n": "spo2", "v": 97}
            | {data.PickValueInList(LABELS): anything(data) for _ in range(data.ConsumeUInt(1) % 5)}
            for _ in range(data.ConsumeIntInRange(0, 4))
        ]
        raw = json.dumps(pack).encode()
    with suppress(InvalidError):
        readings(raw)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
