"""Virtual Bluetooth devices, through bleak, into a real gateway."""

import struct
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from bleak.exc import BleakBluetoothNotAvailableError, BleakBluetoothNotAvailableReason

from fogward.gateway.adapters import ble_link, ble_scanner, ble_session
from tests.harness import Harness, eventually
from tests.protocols.radio import Radio, stamp

ZONE = "Asia/Ho_Chi_Minh"
STRAP, CUFF, THERMOMETER = (0x180D, 0x2A37), (0x1810, 0x2A35), (0x1809, 0x2A1C)
OXIMETER, METER = (0x1822, 0x2A5F, 0x2A5E), (0x1808, 0x2A18)
HOUR = 3600


@pytest.fixture
def gateway(tmp_path):
    harness = Harness(tmp_path / "data", ZONE)
    harness.start(ready=False)
    yield harness
    harness.stop()


@pytest.fixture
def radio(gateway, monkeypatch):
    monkeypatch.setattr(ble_link, "PAUSE_S", 0.02)
    monkeypatch.setattr(ble_scanner, "RETRY_S", 0.02)
    return Radio(gateway, monkeypatch)


def local(gateway, plus=0):
    return stamp(datetime.fromtimestamp(gateway.now(plus), ZoneInfo(ZONE)))


def pressure(systolic, time=b"", user=None):
    flags = 2 * bool(time) + 8 * (user is not None)
    return struct.pack("<B3H", flags, systolic, 80, 93) + time + bytes([user] * (flags >> 3))


def sugar(sequence, mg_dl, time, sample=0x11):
    return struct.pack("<BH7sHB", 2, sequence, time, 0xB000 | mg_dl, sample)


def panel(gateway):
    return gateway.get("/api/bluetooth")


def pair(gateway, device, patient, **details):
    body = {"address": device.address, "name": device.name, "patient_id": patient}
    return gateway.post("/api/bluetooth/devices", **body, **details)["device_id"]


def connected(gateway):
    eventually(lambda: panel(gateway)["paired"][0]["state"] == "connected")


def pair_earlier(gateway, radio, *kind, **options):
    """Pair a device that then stays away for five hours. Return it, and its patient."""
    patient, device = gateway.admit(), radio.add("Device", *kind, **options)
    radio.run(device.device.stop_advertising())
    pair(gateway, device, patient)
    gateway.skip(5 * HOUR)
    return device, patient


def charted(gateway, patient, measure, expected):
    eventually(lambda: len(gateway.values(patient, measure)) >= len(expected))
    assert gateway.values(patient, measure) == expected


def causes(gateway, count):
    eventually(lambda: len(gateway.get("/api/set-aside")["items"]) >= count)
    found = [each["cause"] for each in reversed(gateway.get("/api/set-aside")["items"])]
    assert len(found) == count, found
    return found


def runs(gateway, patient):
    found = gateway.get(f"/api/patients/{patient}/rr-intervals")["items"]
    return [run["intervals_ms"] for run in reversed(found)]


def test_a_strap_is_found_paired_read_and_found_again(gateway, radio):
    patient, strap = gateway.admit(), radio.add("Strap", *STRAP)
    radio.add("Headphones", 0x184E)
    assert not radio.scanning
    gateway.post("/api/bluetooth/scan", seconds=30)
    (heard,) = eventually(lambda: panel(gateway)["nearby"])
    assert (heard["name"], heard["kinds"]) == ("Strap", ["heart rate"])
    device_id = pair(gateway, strap, patient, continuous=True)
    assert panel(gateway)["nearby"] == []
    again = {"address": strap.address.lower(), "name": "Twice"}
    assert gateway.api.post("/api/bluetooth/devices", json=again).status_code == 409
    connected(gateway)
    strap.send("16 48 55 03", "16 49 00 04 00 02", "14 4A 00 04", "14 4A 00 04", "16 4B 00 03")
    charted(gateway, patient, "heart_rate", [72, 73, 75])
    assert causes(gateway, 1) == ["the sensor has no skin contact (Heart rate 74 /min)"]

    strap.leave()
    eventually(lambda: runs(gateway, patient) == [[833.0, 1000.0, 500.0], [750.0]])
    gateway.skip(31)
    assert "device_silent" in gateway.alarms(patient)
    check = gateway.get("/api/status")["checks"][-1]
    assert (check["ok"], check["detail"]) == (False, "Strap is not connected.")
    strap.wake()
    connected(gateway)
    strap.send("16 50 00 03")
    charted(gateway, patient, "heart_rate", [72, 73, 75, 80])

    gateway.restart()
    assert runs(gateway, patient)[2:] == [[750.0]]
    radio.plug_in()
    strap.switch_on()
    connected(gateway)
    strap.send("00 51")
    charted(gateway, patient, "heart_rate", [72, 73, 75, 80, 81])
    gateway.post(f"/api/devices/{device_id}/retire")
    eventually(lambda: not strap.device.connections and not radio.scanning)
    assert panel(gateway)["paired"] == []


def test_intervals_follow_a_hand_over_and_a_merge(gateway, radio):
    first, second, kept = (gateway.admit(name) for name in ("Ada", "Bo", "Bo Li"))
    strap = radio.add("Strap", *STRAP)
    device_id = pair(gateway, strap, first, continuous=True)
    connected(gateway)
    strap.send("10 3C 00 04")
    charted(gateway, first, "heart_rate", [60])
    gateway.patch(f"/api/devices/{device_id}", patient_id=second)
    strap.send("10 78 00 02")
    charted(gateway, second, "heart_rate", [120])
    strap.leave()
    eventually(lambda: runs(gateway, second))
    gateway.post(f"/api/patients/{second}/merge", into=kept, reason="One person")
    assert [runs(gateway, each) for each in (first, second, kept)] == [[[1000]], [], [[500]]]


def test_a_cuffs_memory_keeps_its_times_and_is_not_live(gateway, radio):
    cuff, patient = pair_earlier(gateway, radio, *CUFF)
    taken = gateway.now(-2 * HOUR)
    cuff.memory = [
        pressure(121, local(gateway, -2 * HOUR)),
        pressure(122, bytes(7)),
        pressure(123, local(gateway, HOUR)),
        pressure(124, local(gateway, -9 * HOUR)),
        pressure(125, local(gateway, -900 * HOUR)),
    ]
    cuff.wake()
    unknown, ahead, ancient = causes(gateway, 3)
    assert "does not know when" in unknown
    assert "122 mmHg" in unknown
    assert "in the future" in ahead
    assert "when no patient had the device" in ancient
    (reading,) = gateway.readings(patient, measure="systolic")
    assert datetime.fromisoformat(reading["time"]).timestamp() == pytest.approx(taken, abs=2)
    assert gateway.tile(patient)["vitals"]["systolic"]["state"] == "late"
    assert [each["values"]["systolic"] for each in gateway.get("/api/waiting")["items"]] == [124]
    cuff.memory[1:] = [pressure(126, local(gateway))]
    cuff.wake()
    charted(gateway, patient, "systolic", [121, 126])


def test_only_the_chosen_user_of_a_cuff_is_the_patient(gateway, radio):
    first, second, cuff = gateway.admit("Ada"), gateway.admit("Bo"), radio.add("Cuff", *CUFF)
    device_id = pair(gateway, cuff, first)
    connected(gateway)
    cuff.send(pressure(121, user=1))
    assert "which user is the patient" in causes(gateway, 1)[0]
    gateway.patch(f"/api/bluetooth/devices/{device_id}", user=1)
    cuff.send(pressure(122, user=2), pressure(123, user=255), pressure(124, user=1))
    charted(gateway, first, "systolic", [124])
    assert "user 2, and the patient is user 1" in causes(gateway, 3)[1]
    gateway.patch(f"/api/devices/{device_id}", patient_id=second)
    cuff.send(pressure(125, user=1))
    assert "which user is the patient" in causes(gateway, 4)[3]
    assert gateway.values(second, "systolic") == []


@pytest.mark.parametrize("settable", [True, False])
def test_a_fast_clock_cannot_make_an_old_reading_live(gateway, radio, settable):
    device, patient = pair_earlier(
        gateway, radio, *THERMOMETER, clock=b"", settable=settable, bonds=True
    )
    device.clock, an_hour_ago = local(gateway, HOUR) + bytes(3), local(gateway, -30)
    device.wake()
    connected(gateway)
    device.send(bytes.fromhex("02 70 01 00 FF") + an_hour_ago)
    assert "clock" in causes(gateway, 1)[0]
    device.send(bytes.fromhex("03 DA 03 00 FF") + local(gateway), "00 86 01 00 FF")
    charted(gateway, patient, "temperature", [37, 39] if settable else [39])


def test_an_oximeter_charts_only_what_it_vouches_for(gateway, radio):
    patient, oximeter = gateway.admit(), radio.add("Oximeter", *OXIMETER)
    pair(gateway, oximeter, patient, continuous=True)
    connected(gateway)
    demo, stored, off = "04 62 00 3C 00 00 04", "04 61 00 3C 00 00 02", "08 60 00 3C 00 00 08 00"
    oximeter.send("00 CF F3 3C 00", demo, demo, stored, off, "00 FF 07 FF 07", "00 5F")
    oximeter.send("00 5E 00 3C 00", to=0x2A5E)
    charted(gateway, patient, "spo2", [97.5, 94])
    words = ["demonstration", "does not know when", "off the patient", "cut short"]
    assert all(word in cause for word, cause in zip(words, causes(gateway, 4), strict=True))


def test_a_shared_oximeter_gives_only_its_spot_checks_to_rounds(gateway, radio):
    record = bytes.fromhex("01 60 00 3C 00") + local(gateway, -600)
    oximeter = radio.add("Oximeter", 0x1822, 0x2A5E, 0x2A5F, records=[record])
    pair(gateway, oximeter, None, shared=True)
    (waiting,) = eventually(lambda: gateway.get("/api/waiting")["items"])
    assert waiting["values"] == {"spo2": 96, "pulse_rate": 60}
    assert 0x2A5F not in oximeter.subscribed


def test_a_meter_is_fetched_from_where_it_was_left(gateway, radio):
    meter, patient = pair_earlier(gateway, radio, *METER, records=[])
    pairings = gateway.core.adapters.bluetooth._pairings

    def visit(*values):
        meter.requests.clear()
        meter.wake()
        eventually(lambda: pairings.only().last_record == meter.records[-1])
        charted(gateway, patient, "glucose", list(values))
        meter.leave()

    meter.records += [sugar(7, 90, local(gateway, -4 * HOUR)), sugar(8, 108, local(gateway, -HOUR))]
    meter.stop_after = 1
    meter.wake()
    charted(gateway, patient, "glucose", [5.0])
    eventually(lambda: not meter.device.connections)
    meter.stop_after = None
    visit(5.0, 5.99)
    meter.records += [sugar(9, 126, local(gateway, -900)), sugar(10, 300, local(gateway), 0x4A)]
    visit(5.0, 5.99, 6.99)
    assert meter.requests == ["01 03 01 08 00"]
    meter.records = [sugar(0, 144, local(gateway))]  # Its memory was cleared.
    visit(5.0, 5.99, 6.99, 7.99)
    assert meter.requests == ["01 03 01 0a 00", "01 01"]
    assert "control solution" in causes(gateway, 1)[0]


def test_a_meter_that_shows_lo_alarms_without_a_number(gateway, radio):
    meter, patient = pair_earlier(gateway, radio, *METER, records=[])

    def low(sequence, plus, sample=0x11):
        return struct.pack("<BH7sHB", 2, sequence, local(gateway, plus), 0x0802, sample)

    meter.wake()
    connected(gateway)
    meter.send(low(1, -5.5 * HOUR), low(2, 0, sample=0x4A))
    causes(gateway, 2)
    assert "glucose_off_scale" not in gateway.alarms(patient)
    meter.send(low(3, 0))
    alarm = eventually(lambda: gateway.alarms(patient).get("glucose_off_scale"))
    gateway.skip(60)
    assert gateway.alarms(patient)["glucose_off_scale"]["priority"] == "high"
    assert gateway.values(patient, "glucose") == []
    assert gateway.post(f"/api/alarms/{alarm['id']}/close")["state"] == "closed"


def test_a_flood_ends_the_connection(gateway, radio, monkeypatch):
    monkeypatch.setattr(ble_session, "MOST_PER_S", 2)
    strap = radio.add("Strap", *STRAP)
    pair(gateway, strap, gateway.admit(), continuous=True)
    connected(gateway)
    eventually(lambda: strap.send("00 48", "00 48") or not strap.device.connections)
    assert "over 2 values" in eventually(lambda: panel(gateway)["paired"][0]["fault"])


def test_a_missing_radio_is_named_and_tried_again(gateway, radio):
    reason = BleakBluetoothNotAvailableReason.NO_BLUETOOTH
    radio.broken = BleakBluetoothNotAvailableError("No adapters", reason)
    pair(gateway, radio.add("Strap", *STRAP), None)
    assert "no Bluetooth LE radio" in eventually(lambda: panel(gateway)["problem"])
    assert not gateway.get("/api/status")["checks"][-1]["ok"]
    radio.broken = None
    connected(gateway)
    assert panel(gateway)["problem"] is None
    pair(gateway, radio.add("Headphones", 0x184E), None)
    assert "none of the standard" in eventually(lambda: panel(gateway)["paired"][1]["fault"])


def test_without_the_extra_it_says_what_to_install(gateway, monkeypatch):
    monkeypatch.setattr(ble_scanner, "find_spec", lambda name: None)
    gateway.restart()
    assert "fogward[ble]" in panel(gateway)["problem"]
    assert gateway.api.post("/api/bluetooth/scan", json={"seconds": 5}).status_code == 409
    for address in ("F0:00", "F0:00:00:00:00:01\n"):
        body = {"address": address, "name": "Strap"}
        assert gateway.api.post("/api/bluetooth/devices", json=body).status_code == 422


def test_a_worn_oximeters_memory_is_neither_a_stream_nor_a_slow_clock(gateway, radio):
    patient, oximeter = gateway.admit(), radio.add("Oximeter", 0x1822, 0x2A5E)
    device_id = pair(gateway, oximeter, patient, continuous=True)
    connected(gateway)
    gateway.skip(HOUR)
    for count in range(1, 6):
        oximeter.send(struct.pack("<B2H", 1, 90 + count, 60) + local(gateway, -90))
        eventually(lambda count=count: len(gateway.values(patient, "spo2")) == count)
        gateway.skip(3)
    assert gateway.core.registry.devices[device_id].clock_offset_s is None
    assert gateway.readings(patient, measure="spo2")[-1]["time"] < gateway.iso(-85)
    assert not any(
        track.streaming for track in gateway.core.monitor.patients[patient].vitals.tracks()
    )


def test_a_cuff_with_the_right_time_is_charted_after_our_clock_goes_back(gateway, radio):
    cuff, patient = pair_earlier(gateway, radio, *CUFF)
    gateway.clock.error = -HOUR
    cuff.wake()
    connected(gateway)
    cuff.send(pressure(230, local(gateway, HOUR)))
    eventually(lambda: "systolic_high" in gateway.alarms(patient))
