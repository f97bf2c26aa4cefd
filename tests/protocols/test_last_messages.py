"""What a technician is shown of each device's last messages."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogward.gateway.last_messages import SHOWN_BYTES, LastMessages
from fogward.gateway.receipts import Receipt
from tests.harness import Harness


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    harness = Harness(tmp_path_factory.mktemp("data"))
    harness.start(ready=False)
    yield harness
    harness.stop()


def last(gateway, device):
    return gateway.get(f"/api/devices/{device['id']}/messages")["items"]


def test_a_message_is_shown_as_it_came_and_in_our_units(gateway):
    device = gateway.device()
    assert last(gateway, device) == []
    sent = {"temperature": {"value": 98.6, "unit": "degF"}, "spo2": 0, "on_oxygen": True, "hr": 70}
    gateway.send(device, sent | {"time": gateway.now(), "battery": 80})
    [message] = last(gateway, device)
    assert json.loads(message["raw"])["hr"] == 70
    assert (message["form"], message["refused"]) == ("text", None)
    said = " | ".join(message["read_as"][0]["values"])
    for words in ("Temperature 37 °C", "no signal", "yes", "Battery 80 %", "Ignored: 'hr'"):
        assert words in said


def test_each_kind_and_the_last_refusal_stay_in_sight(gateway):
    device = gateway.device()
    gateway.send(device, [{"spo2": 97}, {"spo2": 140, "pulse_rate": 70}])
    assert len(last(gateway, device)) == 1
    for kind, message in [
        ("ecg", {"fs": 250, "scale": 0.005, "samples": [-40, None, 200]}),
        ("vitals", {"spo2": 95}),
        ("vitals", {"spo2": 96}),
    ]:
        gateway.clock.skipped += 1
        gateway.send(device, message, kind)
    vitals, ecg, refused = last(gateway, device)
    assert json.loads(vitals["raw"]) == {"spo2": 96}
    assert ecg["read_as"][0]["values"] == ["ECG: 3 samples at 250 Hz, from -0.2 to 1 mV, 1 missing"]
    assert refused["stored"] == 2
    assert [bool(each["refused"]) for each in refused["read_as"]] == [False, True]
    assert "spo2 140 % is impossible" in refused["refused"]


def test_an_adapters_bytes_are_shown_in_hex_and_its_lines_as_text(gateway):
    device, intake = gateway.device(), gateway.core.intake
    gateway.call(intake.decoded, device["id"], "vitals", [{"heart_rate": 72}], b"\x00\x48")
    gateway.clock.skipped += 1
    line = b"MSH|^~\\&|MONITOR|ICU|||20270104\rPID|||7||M\xfcller^Anna\x1c"
    gateway.call(intake.set_aside, device["id"], "hl7", line, "no such bed")
    text, binary = last(gateway, device)
    assert (binary["form"], binary["raw"]) == ("hex", "00 48")
    assert text["raw"].endswith("20270104\nPID|||7||M\\xfcller^Anna\\x1c")
    assert (text["refused"], text["read_as"]) == ("no such bed", [])

    gateway.call(intake.set_aside, device["id"], "bluetooth", b"\x01\xff", "too short")
    gateway.send(device, {"spo2": 97})
    aside = gateway.get("/api/set-aside", device_id=device["id"])["items"]
    assert [each["hex"] for each in aside] == ["01 ff", None]


def test_a_large_message_is_neither_kept_nor_shown_whole(gateway):
    device = gateway.device()
    gateway.send(device, [{"spo2": 97, "time": gateway.now(-n)} for n in range(2000)])
    [message] = last(gateway, device)
    assert (len(message["raw"]), len(message["read_as"])) == (SHOWN_BYTES, 10)
    assert message["objects"] == 2000
    assert len(repr(gateway.core.intake.last._kept[device["id"]])) < 5000


def test_a_viewer_is_not_shown_them(gateway):
    path = f"/api/devices/{gateway.device()['id']}/messages"
    assert gateway.client(gateway.token_for("viewer")).get(path).status_code == 403
    assert gateway.api.get("/api/devices/nothing/messages").status_code == 404


FIELDS = st.sampled_from(["time", "seq", "spo2", "consciousness", "battery", "fs", "samples", "x"])
VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
ITEMS = VALUES | st.dictionaries(FIELDS, VALUES | st.lists(VALUES, max_size=3))


@settings(max_examples=150)
@given(st.sampled_from(["vitals", "ecg"]), st.lists(ITEMS, min_size=1, max_size=3), st.binary())
def test_anything_can_be_put_into_words(kind, items, raw):
    kept = LastMessages()
    kept.note("a", (0.0, kind, raw, items, Receipt(0, 0, []), None))
    [message] = kept.of("a")
    assert len(message.read_as) == len(items)
    assert message.raw.replace("\n", "").replace("\t", "").isprintable()
