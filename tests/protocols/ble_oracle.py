"""A second reading of the GATT layouts, from tables and in exact arithmetic, to check the first."""

import math
from datetime import datetime
from fractions import Fraction
from zoneinfo import ZoneInfo

from fogward.devices.ble import clock, control_point
from fogward.devices.ble.fields import uuid
from fogward.devices.ble.measurements import CHARACTERISTICS
from fogward.domain.errors import InvalidError

# Each field's name, its bytes, and the flag that it needs.
_OXIMETRY = [("spo2", 2, 0), ("pulse_rate", 2, 0)]
LAYOUTS = {
    0x2A37: [("heart_rate", 1, 0), ("high_byte", 1, 1), ("energy", 2, 8)],
    0x2A35: [
        ("systolic", 2, 0), ("diastolic", 2, 0), ("mean_pressure", 2, 0),
        ("time", 7, 2), ("pulse_rate", 2, 4), ("user", 1, 8), ("status", 2, 16),
    ],
    0x2A1C: [("temperature", 4, 0), ("time", 7, 2), ("site", 1, 4)],
    0x2A5E: [*_OXIMETRY, ("time", 7, 1), ("status", 2, 2), ("probe", 3, 4), ("amplitude", 2, 8)],
    0x2A5F: [
        *_OXIMETRY, ("fast", 4, 1), ("slow", 4, 2),
        ("status", 2, 4), ("probe", 3, 8), ("amplitude", 2, 16),
    ],
    0x2A18: [
        ("sequence", 2, 0), ("time", 7, 0), ("offset", 2, 1),
        ("glucose", 2, 2), ("sample", 1, 2), ("status", 2, 8),
    ],
}  # fmt: skip
_MEASURES = {"heart_rate", "systolic", "diastolic", "mean_pressure", "temperature", "glucose"}
_MEASURES |= {"spo2", "pulse_rate"}
_NO_NUMBER = {12: range(0x07FE, 0x0803), 24: range(0x7FFFFE, 0x800003)}
_ZONE, _NOW = ZoneInfo("Europe/London"), 1_800_000_000


def check(number, data):
    """Assert that a value is refused only if it must be, and that no number from it is wrong."""
    words, rest = _split(number, data)
    try:
        found = CHARACTERISTICS[uuid(number)].decode(data)
    except InvalidError:
        assert words is None
        return
    assert words is not None
    flags, charted = data[0], {name: each for name, each in found.item().items() if each}
    if _never_charted(number, flags, words):
        assert not charted
    elif not found.fault:
        expected = {name: _amount(name, flags, words) for name in words.keys() & _MEASURES}
        assert charted == {name: each for name, each in expected.items() if each["value"]}
    assert (found.user, found.sequence) == (words.get("user"), words.get("sequence"))
    assert len(found.intervals_ms) == len(rest) // 2
    for index, interval in enumerate(found.intervals_ms):
        assert round(interval * 1.024) == rest[2 * index] + 256 * rest[2 * index + 1]
    assert found.dated or "time" not in words
    if found.taken:
        _check_time(found.taken, words)
    found.say()


def check_others(data):
    """The control point's answers and a clock's value may be refused, and nothing worse."""
    try:
        clock.error(data, _ZONE, _NOW)
    except InvalidError:
        assert not 7 <= len(data) <= 512
    try:
        done = control_point.refusal(data) is None
    except InvalidError:
        done = False
    assert done == (4 <= len(data) <= 512 and (data[0], data[2]) == (6, 1) and data[3] in (1, 6))


def _split(number, data):
    at, words = 1, {}
    for name, size, flag in LAYOUTS[number] if data else ():
        if data[0] & flag == flag:
            words[name], at = int.from_bytes(data[at : at + size], "little"), at + size
    rest = data[at:] if number == 0x2A37 and data and data[0] & 16 else b""
    return words if at <= len(data) <= 512 and len(rest) % 2 == 0 else None, rest


def _never_charted(number, flags, words):
    status, sample = words.get("status", 0), words.get("sample", 0)
    if number == 0x2A18:
        return status & 0x07FE or sample & 15 == 10 or sample >> 4 == 4
    if number in (0x2A5E, 0x2A5F):
        return status & 0xFC40 or words.get("probe", 0) & 0xE88A
    if number == 0x2A1C:
        return words.get("site") in (4, 8)
    return number == 0x2A37 and flags >> 1 & 3 == 2


def _amount(name, flags, words):
    if name == "heart_rate":
        return {"value": words[name] + 256 * words.get("high_byte", 0), "unit": "/min"}
    unit, scale = {
        "spo2": ("%", 1),
        "pulse_rate": ("/min", 1),
        "temperature": ("°F" if flags & 1 else "°C", 1),
        "glucose": ("mmol/L", 1000) if flags & 4 else ("mg/dL", 100_000),
    }.get(name, ("kPa" if flags & 1 else "mmHg", 1))
    word, bits, top = words[name], *((24, 8) if name == "temperature" else (12, 4))
    if word in _NO_NUMBER[bits]:
        return {"value": None}
    value = _signed(word % 2**bits, bits) * Fraction(10) ** _signed(word >> bits, top) * scale
    return {"value": float(value), "unit": unit}


def _signed(word, bits):
    return word - 2**bits if word >= 2 ** (bits - 1) else word


def _check_time(taken, words):
    year, *rest = words["time"] % 65536, *(words["time"] >> 16).to_bytes(5, "little")
    shift = taken - datetime(year, *rest)  # noqa: DTZ001
    assert shift.total_seconds() == 60 * _signed(words.get("offset", 0), 16)
    try:
        seconds = clock.seconds(taken, _ZONE, _NOW)
    except InvalidError:
        return
    assert math.isfinite(seconds)
    assert seconds <= _NOW + 120
