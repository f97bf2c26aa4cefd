"""Fuzzes the JSON that devices send: `python -m fuzz.payloads -max_total_time=30`.

Whatever is accepted must be the number that the standard library reads from the same bytes.
"""

import json
import math
import sys
from contextlib import suppress

import atheris
import numpy as np

from fogward.domain.errors import InvalidError
from fogward.domain.recordings import CHANNELS, UNANALYSED
from fogward.store import waveforms

with atheris.instrument_imports(include=["fogward.devices.payloads", "fogward.domain.measures"]):
    from fogward.devices import payloads
    from fogward.domain.measures import ALL_MEASURES

MESSAGES = [
    b'{"time": 1799055000.5, "boot": "a", "seq": 7, "spo2": 97, "heart_rate": 0, "battery": 81}',
    b'[{"temperature": {"value": 98.6, "unit": "degF"}}, {"glucose": 5.4, "on_oxygen": true}]',
    b'{"time": "2027-01-04T09:30:00+07:00", "consciousness": "v", "systolic": NaN}',
    b'{"latitude": -0.25, "longitude": 0, "room_temperature": -3e0, "posture": "prone"}',
    b'{"skin_conductance": {"value": 0.000004, "unit": "S"}, "battery": 3.7}',
    b'{"fs": 250, "scale": 0.005, "samples": [12, -14.5, null, 2147483646, 1e-3]}',
    b'{"fs": 256, "samples": [[1, 2, null], [-4, 5e2, 6]]}',
    b'{"fs": 100, "red": [90210, 90188], "ir": [120415, null], "ppg": [1, 2]}',
    b'{"fs": 50, "unit": "mg", "x": [20, 30], "y": [-980, -1010], "z": [100, 90]}',
]
WORDS = b"""null true NaN -Infinity 1e999 - . 0 99999999999999999999 e9 e-9 [ ] [] {} " , : \\ud800
    {"value": "unit": "time": "scale": "samples": "seq":""".split()


def altered(data: bytes) -> bytes:
    """Edit a true message by the bytes, as chance alone would seldom get past the parser."""
    message = bytearray(MESSAGES[data[0] % len(MESSAGES)])
    for at, cut, new in zip(data[1:25:3], data[2::3], data[3::3], strict=False):
        at %= len(message) + 1
        message[at : at + cut % 8] = bytes([new]) if new < 128 else WORDS[new % len(WORDS)]
    return bytes(message)


def check_numbers(item: dict, sent: dict) -> None:
    numbers = payloads.vitals(item)[0] | payloads.others(item)[0]
    assert ("latitude" in numbers) == ("longitude" in numbers)
    for name, number in numbers.items():
        measure, given = ALL_MEASURES[name], sent[name]
        value, unit = (given["value"], given.get("unit")) if type(given) is dict else (given, None)
        assert measure.lowest <= number <= measure.highest
        if type(value) is str:
            assert measure.value(number).upper() == value.strip().upper()
            continue
        assert measure.choices or type(value) is not bool
        factor, offset = (1, 0)
        if unit is not None and not measure.choices:
            factor, offset = measure.conversions[unit.strip().lower()]
        assert abs(number - (value * factor + offset)) <= (0.0051 if unit else 0)


def check_waveform(signal: str, item: object, sent: dict) -> None:
    wave = payloads.waveform(signal, item)
    names = next(each for each in CHANNELS[signal] if all(map(sent.get, each)))
    given = np.array([sent[name] for name in names], float)
    given = np.atleast_2d(given[0]) if signal in UNANALYSED else given
    samples = wave.samples.reshape(len(wave.samples), -1)
    assert np.array_equal(samples, given.T, equal_nan=True)
    assert wave.fs == sent["fs"]
    assert signal == "motion" or wave.scale == float(sent.get("scale", 1))
    code = waveforms.CODES[signal, len(given)]
    stored = waveforms.unpack(*waveforms.pack(wave.samples, wave.scale), code)
    # The store keeps nine digits of a chunk's largest sample, and gives back 32-bit floats.
    slack = 1e-8 * np.abs(np.nan_to_num(samples)).max() * abs(wave.scale) + 1e-30
    assert np.allclose(stored, wave.samples * wave.scale, rtol=2e-7, atol=slack, equal_nan=True)


def check(payload: bytes) -> None:
    try:
        items = payloads.objects(payload)
    except InvalidError:
        return
    whole = json.loads(payload)
    for item, sent in zip(items, whole if type(whole) is list else [whole], strict=True):
        with suppress(InvalidError):
            time, _, counter = payloads.identity(item)
            assert time is None or 0 <= time < math.inf
            assert type(sent.get("time")) not in (int, float) or time in (
                sent["time"],
                sent["time"] / 1000,
            )
            assert counter in (None, sent.get("seq"))
            check_numbers(item, sent)
        for signal in CHANNELS:
            with suppress(InvalidError):
                check_waveform(signal, item, sent)


def try_one(data: bytes) -> None:
    check(data)
    if data:
        check(altered(data))


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-timeout=5", *sys.argv[1:]], try_one)
    atheris.Fuzz()
