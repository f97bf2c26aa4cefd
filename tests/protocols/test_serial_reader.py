"""From a port's bytes to messages: what is read, what is refused, and when each sample was."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fogward.analysis.ecg import analyze_ecg
from fogward.devices.serial import Message, Reader, Refusal
from fogward.devices.serial.reader import MAX_LINE, UNNAMED
from fogward.signals.ecg.synthetic import SyntheticEcg
from tests.protocols.boards import ad8232, at_rate, frame, in_steps, pulse_sketch

START = 1_800_000_000.0


def hear(timed_lines, bare=None, baud=9600, stalls=(), seed=0):
    """Poll every 20 ms, each time a little late, and not at all during `stalls`."""
    reader, found, held = Reader(baud, bare), [], b"\n"
    random = np.random.default_rng(seed)
    for index, data in enumerate([*in_steps(timed_lines, 0.02), *[b""] * 60]):
        now, held = (index + 1) * 0.02 + random.uniform(0, 0.016), held + data
        if not any(start <= now < end for start, end in stalls):
            found += reader.feed(held, START + now)
            held = b""
    return reader, found


def items(found, kind):
    return [each.item for each in found if isinstance(each, Message) and each.kind == kind]


def values(found, measure):
    return [item[measure] for item in items(found, "vitals") if measure in item]


def causes(found):
    return {each.cause for each in found if isinstance(each, Refusal)}


def trace(found):
    """Return the ECG on one grid from START, with NaN where there is none."""
    samples = np.full(250 * 80, np.nan, np.float32)
    for item in items(found, "ecg"):
        first = round((item["time"] - START) * 250)
        samples[first : first + len(item["samples"])] = np.array(item["samples"], float)
    return samples[: np.flatnonzero(~np.isnan(samples))[-1]]


def beat_errors(found, seconds, rate):
    """Return how far each interval between beats is from the truth, in seconds."""
    heart = SyntheticEcg(2000, 3)
    heart.next(seconds, rate)
    true, seen = (
        np.array(heart.beats),
        np.array([b.time for b in analyze_ecg(trace(found), 250).beats]),
    )
    nearest = np.abs(seen[:, None] - true).argmin(axis=1)
    return (np.diff(seen) - np.diff(true[nearest]))[np.diff(nearest) == 1]


SKETCHES = {
    "three digits at 9600": ({}, 192),
    "three and four digits at 9600": ({"middle": 990}, None),
    "two and three digits at 9600": ({"middle": 95}, None),
    "delay(1) at 115200": ({"baud": 115_200}, 909),
    "no delay at 115200": ({"baud": 115_200, "loop_s": 0}, 2304),
    "delay(10)": ({"loop_s": 0.0101}, 99),
}


@pytest.mark.parametrize(("sketch", "hz"), SKETCHES.values(), ids=SKETCHES)
def test_the_measured_rate_gives_the_true_beats(sketch, hz):
    reader, found = hear(ad8232(30, 110, **sketch), "ecg", sketch.get("baud", 9600))
    errors = beat_errors(found, 30, 110)
    assert len(errors) >= 44
    assert abs(errors.mean()) < 0.002
    assert np.abs(errors).max() < 0.02
    assert hz is None or reader.rates["ecg"] == pytest.approx(hz, rel=0.01)
    assert not causes(found)
    assert "scale" not in items(found, "ecg")[0]


@pytest.mark.parametrize("loop_s", [0.0011, 0.008])
def test_a_gateway_that_stalls_loses_nothing_and_bends_nothing(loop_s):
    _, found = hear(ad8232(30, loop_s=loop_s), "ecg", stalls=[(8, 11), (15, 15.4), (20, 26)])
    assert not np.isnan(trace(found)[5 * 250 :]).any()
    assert np.abs(beat_errors(found, 30, 72)).max() < 0.025


@pytest.mark.parametrize("loop_s", [0.0011, 0.008])
def test_lost_lines_leave_a_gap_and_no_slow_beat(loop_s):
    lines = [each for each in ad8232(30, loop_s=loop_s) if not 12 < each[0] < 13.5]
    _, found = hear(lines, "ecg")
    assert np.isnan(trace(found)[12 * 250 : 13 * 250]).all()
    assert not np.isnan(trace(found)[17 * 250 :]).any()
    assert np.abs(beat_errors(found, 30, 72)).max() < 0.025
    assert causes(found) == {"samples were lost, or do not come at a steady rate"}


def test_a_lead_off_gives_no_samples_and_names_the_sketch():
    reader, found = hear(ad8232(30, off=(3, 10)))
    assert (reader.bare, causes(found)) == ("ecg", {UNNAMED})
    assert np.isnan(trace(found)[: 10 * 250 - 5]).all()
    assert np.abs(beat_errors(found, 30, 72)).max() < 0.02


@pytest.mark.parametrize(
    ("lines", "bare", "cause"),
    [
        (ad8232(6), None, UNNAMED),
        (at_rate([b"36.62"] * 6, 1), None, UNNAMED),
        (at_rate([b"Temp: 75"] * 6, 1), None, UNNAMED),
        (at_rate([b"37"] * 1000, 240), "celsius", "are a waveform"),
        (at_rate([b"75"] * 30, 2), "ecg", "rate is wrong"),
        (at_rate([b"36.62"] * 1000, 137), "ecg", "whole counts"),
    ],
)
def test_a_bare_number_is_never_guessed(lines, bare, cause):
    _, found = hear(lines, bare)
    assert all(isinstance(each, Refusal) and cause in each.cause for each in found)
    assert found


@pytest.mark.parametrize(
    "line",
    [
        "Temperature: 37.00 °C".encode(),
        "Temperatura = 37.00 ºC".encode(),
        "Current temperature: 37.00°C".encode("latin-1"),
        b"TEMPRATURE = 37.00*C",
        b"CELSIUS: 37.00*C ",
        b"37.00 degrees Celsius, 98.60 degrees Fahrenheit",
        b"Temperature: 37.00 C  |  98.60 F",
        b"Temp (F): 98.6",
        b"in DegreeC=\t37.00",
    ],
)
def test_a_temperature_with_its_unit_needs_no_setting(line):
    assert values(hear(at_rate([line], 1))[1], "temperature") == [37]


@pytest.mark.parametrize(
    "line",
    [
        b"Room temperature: 24.0 C",
        b"Humidity: 40.00%  Temperature: 24.00 C",
        b"Temperature: 36,5 C",
        b"Temperature: 3\xff6.5 C",
        b"Temperature: 37.0 C, 70.0 F",
        b"Temperature: nan C",
        b"RAW DATA: 75",
        b"1,350",
        b"3" * (MAX_LINE + 1),
    ],
)
def test_a_doubtful_line_is_refused(line):
    _, found = hear(at_rate([line], 1), "celsius")
    assert {type(each) for each in found} == {Refusal}


def test_the_end_of_a_line_is_not_a_line():
    reader = Reader(9600, "celsius")
    found = reader.feed(b"36.5\r\n" + b"1" * 300, 0) + reader.feed(b"39.5\r\n37.5\r\n", 0)
    assert values(found + reader.feed(b"", 1), "temperature") == [37.5]


def test_the_pulse_sketch_counts_only_while_its_average_is_of_this_finger():
    _, found = hear(pulse_sketch([(2, False), (10, True), (2, False), (10, True)]))
    rates = {round(item["time"] - START): item["pulse_rate"] for item in items(found, "vitals")}
    assert all(70 <= rate <= 73 for rate in rates.values() if rate is not None)
    assert [rates[second] is None for second in (4, 10, 13, 16, 22)] == [1, 0, 1, 1, 0]


def test_a_pulse_that_has_stopped_changing_is_no_pulse():
    lines = [line.strip() for _, line in pulse_sketch([(10, True)])]
    rates = values(hear(at_rate(lines + lines[-1:] * 600, 50))[1], "pulse_rate")
    assert (rates[9], rates[-1]) == (71, None)


@pytest.mark.parametrize(
    ("line", "pulse", "spo2"),
    [
        (b"red=90000, ir=120000, HR=75, HRvalid=1, SPO2=97, SPO2Valid=1", 75, 97),
        (b"red=90000, ir=120000, HR=75, HRvalid=0, SPO2=-999, SPO2Valid=0", None, None),
        (b"red=700, ir=900, HR=150, HRvalid=1, SPO2=83, SPO2Valid=1", None, None),
    ],
)
def test_the_oximeter_sketch_counts_only_when_valid_and_lit(line, pulse, spo2):
    reader, found = hear(at_rate([line] * 200, 25), baud=115_200)
    assert (values(found, "pulse_rate")[-1], values(found, "spo2")[-1]) == (pulse, spo2)
    assert values(found, "spo2")[0] is None
    assert reader.rates["ppg"] == pytest.approx(25, rel=0.02)


def test_a_lost_frame_keeps_its_place_across_the_wrap_of_the_numbers():
    bodies = [
        b"ecg,%d," % ((64_000 + n) % 65_536) + b",".join(b"%d" % i for i in range(n, n + 10))
        for n in range(0, 3000, 10)
    ]
    lines = at_rate(list(map(frame, bodies)), 25)
    samples = trace(hear(lines[:153] + lines[155:], baud=115_200)[1])[1100:]
    assert 19 <= np.isnan(samples).sum() <= 21
    assert np.nanmax(np.abs(samples - np.arange(1100, 1100 + len(samples)))) < 10


@given(st.integers(100, 470), st.data())
def test_no_damage_to_a_frame_changes_its_number(tenths, data):
    line = bytearray(frame(b"vitals,7,temperature=%.1f" % (tenths / 10)))
    line[data.draw(st.integers(0, len(line) - 1))] = data.draw(st.integers(0, 255))
    reader = Reader(115_200)
    found = reader.feed(b"\n" + line + b"\r\n", 0) + reader.feed(b"", 1)
    assert values(found, "temperature") in ([], [tenths / 10])


PIECES = [b"\r", b"\n", b"\r\n", b"!", b"36", b".5", b" C", b"Temp: ", b"9" * 200, b"\xff", b"$"]


@given(st.lists(st.sampled_from(PIECES), max_size=40), st.integers(1, 50))
def test_how_the_bytes_are_cut_changes_no_reading(pieces, size):
    def read(size):
        reader = Reader(9600, "celsius")
        found = [
            e for at in range(0, len(data), size) for e in reader.feed(data[at : at + size], 0)
        ]
        return items(found + reader.feed(b"", 1), "vitals")

    data = b"".join(pieces) + b"\n"
    assert read(size) == read(len(data))


def test_real_captures(datasets):
    wild = datasets / "wild"
    counts = (wild / "ecg/ad8232_one_line.txt").read_bytes().split()
    report = analyze_ecg(trace(hear(at_rate(counts, 54), "ecg")[1]), 250)
    assert report.heart_rate == pytest.approx(77, abs=3)
    rows = (wild / "ecg/ad8232_hum_only.csv").read_bytes().split()[1:]
    reader, found = hear(at_rate([row.split(b",")[1] for row in rows], 976.6), "ecg", 115_200)
    report = analyze_ecg(trace(found), 250)
    assert reader.rates["ecg"] == pytest.approx(976.6, rel=0.005)
    assert report.heart_rate is None
    assert not {"asystole", "vf", "vt"} & {episode.kind for episode in report.episodes}
