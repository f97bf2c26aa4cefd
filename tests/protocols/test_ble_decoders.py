"""The Bluetooth decoders: known values, and properties of all values."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogward.devices import payloads
from fogward.devices.ble import clock
from fogward.devices.ble.fields import MAX_BYTES, uuid
from fogward.devices.ble.measurements import CHARACTERISTICS
from fogward.domain.errors import InvalidError, TooLargeError
from tests.protocols import ble_oracle

TIME = "EB 07 01 04 09 1E 00"
LONDON = ZoneInfo("Europe/London")


def read(number, text):
    return CHARACTERISTICS[uuid(number)].decode(bytes.fromhex(text))


@pytest.mark.parametrize(
    ("number", "text", "expected"),
    [
        (0x2A37, "16 48 55 03", {"heart_rate": 72}),
        (0x2A37, "09 2C 01 10 00", {"heart_rate": 300}),
        (0x2A35, "00 78 00 50 00 5D 00", {"systolic": 120, "diastolic": 80, "mean_pressure": 93}),
        (0x2A35, "01 A0 F0 6B F0 FF 07", {"systolic": 120.01, "diastolic": 80.26}),
        (0x2A1C, "00 70 01 00 FF", {"temperature": 36.8}),
        (0x2A1C, "01 DA 03 00 FF", {"temperature": 37}),
        (0x2A5F, "00 CF F3 3C 00", {"spo2": 97.5, "pulse_rate": 60}),
        (0x2A5F, "00 FF 07 FF 07", {}),
        (0x2A5E, f"09 61 00 48 00 {TIME} 05 00", {"spo2": 97, "pulse_rate": 72}),
        (0x2A18, f"02 01 00 {TIME} 5A B0 11", {"glucose": 5}),
        (0x2A18, f"0E 01 00 {TIME} 37 C0 F8 01 00", {"glucose": 5.5}),
    ],
)
def test_known_values(number, text, expected):
    numbers, _, faults = payloads.vitals(read(number, text).item())
    assert (numbers, faults) == (expected, [])


@pytest.mark.parametrize(
    ("number", "text", "words"),
    [
        (0x2A37, "05 2C 01", "no skin contact"),
        (0x2A35, "04 FF 07 FF 07 FF 07 48 00", "could not measure"),
        (0x2A35, "00 50 00 78 00 5D 00", "not below"),
        (0x2A1C, "00 FF FF 7F 00", "could not measure"),
        (0x2A1C, "04 2C 01 00 FF 04", "at a finger"),
        (0x2A5E, "02 61 00 48 00 00 80", "invalid"),
        (0x2A18, f"02 01 00 {TIME} 5A B0 1A", "control solution"),
        (0x2A18, f"02 01 00 {TIME} 5A B0 41", "control solution"),
        (0x2A18, f"02 01 00 {TIME} 02 08 11", "(LO)"),
        (0x2A18, f"0A 01 00 {TIME} 58 B2 11 20 00", "(HI)"),
    ],
)
def test_values_that_are_not_the_patients(number, text, words):
    found = read(number, text)
    assert words in found.fault
    assert not any(found.item().values())


@pytest.mark.parametrize(
    ("number", "text", "taken"),
    [
        (0x2A18, f"03 01 00 {TIME} C4 FF 5A B0 11", "2027-01-04 08:30:00"),
        (0x2A18, f"03 01 00 {TIME} FF 7F 5A B0 11", "None"),
        (0x2A18, f"0A 01 00 {TIME} 5A B0 11 00 08", "None"),
        (0x2A5E, f"11 61 00 48 00 {TIME}", "None"),
        (0x2A5F, "04 61 00 48 00 00 02", "None"),
        (0x2A1C, "02 70 01 00 FF EB 07 00 00 09 1E 00", "None"),
    ],
)
def test_the_times_of_stored_values(number, text, taken):
    found = read(number, text)
    assert (found.dated, str(found.taken)) == (True, taken)


def test_the_hour_that_comes_twice_is_not_guessed():
    taken = datetime.fromisoformat("2026-10-25 01:30")
    first = taken.replace(tzinfo=LONDON).timestamp()
    assert clock.seconds(taken, LONDON, first + 600) == first
    assert clock.seconds(taken, LONDON, first + 3610) == first + 3600
    with pytest.raises(InvalidError, match="twice"):
        clock.seconds(taken, LONDON, first + 7200)


@pytest.mark.parametrize("number", ble_oracle.LAYOUTS)
def test_the_size_limit(number):
    read(number, "00" * MAX_BYTES)
    with pytest.raises(TooLargeError, match="512 bytes"):
        read(number, "00" * (MAX_BYTES + 1))


_PIECES = ["FF 07", "FE 07", "02 08", "00 00", "00", TIME, "78 00", "50 00"]
values = st.lists(st.binary(min_size=1, max_size=3) | st.sampled_from(_PIECES).map(bytes.fromhex))


@settings(max_examples=300)
@given(st.integers(0, 255), values.map(b"".join))
def test_no_value_is_misread(flags, rest):
    for number in ble_oracle.LAYOUTS:
        ble_oracle.check(number, bytes([flags]) + rest)
    ble_oracle.check_others(rest)


@given(st.integers(10**9, 4 * 10**9), st.sampled_from([clock.CURRENT_TIME, clock.DATE_TIME]))
def test_a_clock_that_was_set_is_right(now, characteristic):
    assert clock.error(clock.setting(characteristic, LONDON, now), LONDON, now) == 0
