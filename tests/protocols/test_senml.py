"""SenML packs: by themselves, and into a real gateway over HTTP and MQTT."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt import publish

from fogward.devices import payloads, senml
from fogward.domain.errors import InvalidError, TooLargeError

NOW = 1_800_000_000.0


def read(*records, now=NOW):
    return senml.read(json.dumps(records).encode(), now)


def numbers(*records):
    pack = read(*records)
    assert pack.faults == []
    return [
        (item.get("time"), payloads.vitals(item)[0] | payloads.others(item)[0])
        for item in pack.items
    ]


def test_base_fields_hold_until_they_are_replaced():
    assert numbers(
        {"bn": "urn:dev:mac:0024be:", "bt": NOW - 60, "bu": "beat/min", "bv": 70},
        {"n": "heart_rate", "v": 2, "t": 10},
        {"n": "heart_rate", "v": 0},
        {"n": "humidity", "v": 4, "u": "%RH"},
        {"n": "temperature", "bv": 36.1, "v": 0.2, "u": "Cel", "colour": "red"},
        {"n": "on_oxygen", "vb": True, "bt": 0},
        {"n": "consciousness", "vs": "V", "t": -5},
    ) == [
        (NOW - 60, {"heart_rate": 70, "temperature": 36.3}),
        (NOW - 50, {"heart_rate": 72}),
        (NOW - 5, {"consciousness": 2}),
        (None, {"on_oxygen": 1}),
    ]


@pytest.mark.parametrize(
    ("name", "value", "unit", "expected"),
    [
        ("spo2", 0.97, "%", {"spo2": 97}),
        ("spo2", 97, "%", {"spo2": 97}),
        ("spo2", 1, "/", {"spo2": 100}),
        ("spo2", 0.9, None, {"spo2": 90}),
        ("spo2", 97, "/100", {"spo2": 97}),
        ("spo2", 0, "%", {}),
        ("bed3_systolic", 16000, "Pa", {"systolic": 120.01}),
        ("a/resp-rate", 0.25, "Hz", {"resp_rate": 15}),
        ("room3/body_temperature", 310.15, "K", {"temperature": 37}),
        ("x:room_temperature", 21, "Cel", {"room_temperature": 21}),
        ("room/temperature", 273.15, "K", {"room_temperature": 0}),
        ("skin_conductance", 4e-6, "S", {"skin_conductance": 4}),
        ("battery", 1, "%EL", {"battery": 1}),
    ],
)
def test_names_and_units(name, value, unit, expected):
    assert numbers({"n": name, "v": value} | ({"u": unit} if unit else {})) == [(None, expected)]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"n": "ambient/temperature", "v": 36}, "room_temperature"),
        ({"n": "room12:temperature", "v": 36}, "room_temperature"),
        ({"n": "fetal_heart_rate", "v": 140}, "something other"),
        ({"n": "spo2", "v": 97, "u": "/"}, "impossible"),
        ({"n": "spo2", "v": 97, "u": "Cel"}, "no unit"),
        ({"n": "battery", "v": 1, "u": "%"}, "ratio"),
        ({"n": "spo2", "vs": "97"}, "number"),
        ({"n": "spo2", "v": True}, "number"),
        ({"n": "spo2", "v": float("nan")}, "finite"),
        ({"n": "spo2", "s": 97}, "exactly one"),
    ],
)
def test_a_bad_record_costs_only_itself(record, cause):
    pack = read({"n": "pulse_rate", "v": 60}, record)
    [(index, said)] = pack.faults
    assert (pack.items, index) == ([{"pulse_rate": 60}], 1)
    assert cause in said


@pytest.mark.parametrize("record", [{"scale_": 2}, {"bt": "noon"}, {"bver": 11}, {"bn": 1}, 5])
def test_a_record_that_could_mislead_the_rest_refuses_the_pack(record):
    with pytest.raises(InvalidError, match="in record 1"):
        read({"n": "spo2", "v": 97}, record)


def test_a_retained_pack_has_no_now():
    assert "retained" in read({"n": "spo2", "v": 97, "t": -5}, now=None).faults[0][1]


def test_size_is_limited():
    with pytest.raises(TooLargeError):
        read(*[{}] * (senml.MAX_RECORDS + 1))


@given(
    st.lists(st.tuples(st.integers(-5, 5), st.integers(30, 200)), min_size=1),
    st.integers(-50, 50),
    st.integers(0, 14),
)
def test_a_pack_means_the_same_however_it_is_split_into_bases(readings, base, cut):
    name = "dev/heart_rate"
    records = [{"n": name[cut:], "t": time, "v": value - base} for time, value in readings]
    found = numbers({"bn": name[:cut], "bt": NOW, "bv": base}, *records)
    assert sorted((time - NOW, each["heart_rate"]) for time, each in found) == sorted(readings)


_LABELS = st.sampled_from(["bn", "bt", "bu", "bv", "bver", "n", "t", "u", "v", "vs", "vb"])
_ANYTHING = st.sampled_from(["spo2", "on_oxygen", "K", "%", None, True, [], {}]) | st.floats()


@given(st.lists(st.dictionaries(_LABELS, _ANYTHING | st.integers(), max_size=3), max_size=4))
def test_whatever_is_accepted_is_a_valid_object(records):
    try:
        pack = read(*({"n": "spo2", "v": 97} | record for record in records))
    except InvalidError:
        return
    for item in pack.items:
        payloads.identity(item)
        assert payloads.vitals(item)[2] == []


def test_a_pack_reaches_the_chart_by_http_and_mqtt(gateway):
    patient = gateway.admit()
    device = gateway.device(patient)
    pack = [
        {"bn": "cuff:", "bt": gateway.now(), "n": "spo2", "v": 0.85, "u": "%"},
        {"n": "pulse_rate", "v": 900},
        {"n": "pulse_rate", "v": 80, "t": 86_400},
    ]
    headers = {"Content-Type": "application/senml+json"}
    client = gateway.client(device["token"])
    receipt = client.post("/api/ingest/senml", content=json.dumps(pack), headers=headers).json()
    assert (receipt["stored"], [each["index"] for each in receipt["rejected"]]) == (1, [1, 2])
    assert gateway.send(device, pack[:1], "senml") == {"stored": 0, "duplicates": 1, "rejected": []}
    assert "spo2_low" in gateway.alarms(patient)
    assert "no SenML name" in client.post("/api/ingest/senml", json={"spo2": 9}).json()["detail"]
    publish.single(
        f"fogward/{device['id']}/senml",
        '[{"n": "heart_rate", "v": 75, "t": -1}]',
        qos=1,
        hostname="127.0.0.1",
        port=gateway.mqtt_port,
        auth={"username": device["id"], "password": device["token"]},
    )
    assert gateway.values(patient, "heart_rate") == [75]
