"""The beacon decoders, and the track that smooths what they give."""

import json
import struct
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import presence as simulation
from fogward.devices import beacons
from fogward.domain.errors import InvalidError, TooLargeError
from fogward.gateway.presence.track import DWELL_S, STALE_S, Track
from tests.team.beacons import UUID, report

FRAME = bytes.fromhex(f"0215{UUID.replace('-', '')}0102fffec5")
U16 = st.integers(0, 0xFFFF)


def test_major_and_minor_are_big_endian_and_the_power_is_signed():
    assert beacons.advertised({0x4C: FRAME}, -70) == (f"{UUID}-258-65534", -11)


@pytest.mark.parametrize(
    ("data", "rssi"),
    [
        ({0x4D: FRAME}, -70),
        ({0x4C: FRAME[:-1]}, -70),
        ({0x4C: FRAME + b"\0"}, -70),
        ({0x4C: b"\x10" + FRAME[1:]}, -70),
        ({0x4C: FRAME}, 127),
        ({0x4C: FRAME}, 0),
    ],
)
def test_anything_else_in_the_air_is_no_sighting(data, rssi):
    assert beacons.advertised(data, rssi) is None


@given(st.uuids(), U16, U16, st.integers(-128, 127), st.integers(-127, -1))
def test_the_air_espresense_and_a_label_agree(uuid, major, minor, power, rssi):
    frame = b"\x02\x15" + uuid.bytes + struct.pack(">HHb", major, minor, power)
    said = {"id": f"iBeacon:{uuid}-{major}-{minor}", "rssi": rssi, "rssi@1m": power, "var": 0.1}
    heard = beacons.advertised({0x4C: frame}, rssi)
    assert heard == beacons.reported(json.dumps(said).encode())
    assert heard.beacon == beacons.named(f" {uuid.hex.upper()}, {major:05}, {minor} ")
    assert heard.level == rssi - (power if -100 <= power <= -20 else -59)


@given(st.integers(0, 90), st.binary(max_size=8), st.integers(0, 8))
def test_a_damaged_report_is_refused_or_possible(at, put, cut):
    whole = report(7).encode()
    with suppress(InvalidError):
        heard = beacons.reported(whole[:at] + put + whole[at + cut :])
        assert heard is None or (beacons.named(heard.beacon) and -110 < heard.level < 100)


def test_limits_and_other_kinds_of_device():
    assert beacons.reported(b'{"id": "apple:1005:9-26", "rssi": -60}') is None
    assert beacons.reported(json.dumps({"id": f"iBeacon:{UUID}-1-7"}).encode()) is None
    with pytest.raises(TooLargeError):
        beacons.reported(report(7).encode() + b" " * 1024)
    with pytest.raises(InvalidError, match="0 to 65535"):
        beacons.named(f"{UUID}-1-65536")


@given(st.lists(st.tuples(st.sampled_from("abc"), st.floats(-60, 10), st.floats(0, 20))))
def test_a_track_names_only_a_room_that_heard_it_lately_and_never_hurries(sightings):
    track, now, heard, changes = Track(0), 0.0, {}, [0.0]
    for room, level, wait in sightings:
        heard[room] = now = now + wait
        track.hear(room, level, now)
        assert track.room(now) is None or now - heard[track.room(now)] <= STALE_S
        if track.since != changes[-1]:
            assert track.since - changes[-1] >= DWELL_S
            changes.append(track.since)
    assert track.room(now + STALE_S + 1) is None


def test_a_faint_beacon_is_in_no_room():
    track = Track(0)
    for now in range(60):
        track.hear("hall", -35, now)
    assert track.room(60) is None


@pytest.mark.parametrize("median", [False, True])
def test_it_flaps_far_less_than_the_strongest_reading_and_notices_a_desk(median):
    figures = simulation.compare(seed=3, hours=2, median=median)
    assert figures["tracked"]["flaps an hour"] < figures["strongest"]["flaps an hour"] / 10
    assert figures["tracked"]["delay s, median"] <= 12
    assert simulation.share_still(3, 2, median, body_db=1.0, slow_db=0.5) > 80
    assert simulation.share_still(3, 2, median) < 10
