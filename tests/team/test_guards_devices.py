"""Guards against injected readings. Each ends with the honest form of what it was refused."""

import socket
from contextlib import closing, suppress

import pytest

from fogward.devices.mqtt.wire import packet
from tests.hl7 import Station, obx, oru, turn_on
from tests.team.guarding import refused, someone, unchanged

VITALS, WELL = "/api/ingest/vitals", {"spo2": 97}


@pytest.fixture
def bed(riverside):
    patient, _, _ = someone(riverside)
    return patient, riverside.device(patient)


def text(words):
    return len(words).to_bytes(2) + words.encode()


def over_mqtt(clinic, user, token, topic_of=None):
    """Send a reading hard behind the sign-in. Return the sign-in's code, once all is answered."""
    hello = text("MQTT") + b"\x04\xc2\0\0" + text("") + text(user) + text(token)
    reading = text(f"fogward/{topic_of or user}/vitals") + b'\0\x01{"spo2": 97}'
    with socket.create_connection(("127.0.0.1", clinic.mqtt_port), 20) as link:
        link.sendall(packet(0x10, hello) + packet(0x32, reading))
        with link.makefile("rb") as replies:
            return replies.read(8)[3]


def test_a_forged_token_sends_no_reading(riverside, bed):
    patient, device = bed
    with unchanged(riverside):
        for token in (None, device["id"], device["token"][:-1], device["token"].swapcase()):
            refused(riverside.client(token).post(VITALS, json=WELL), 401)
        assert over_mqtt(riverside, device["id"], device["token"][:-1]) != 0
    assert over_mqtt(riverside, device["id"], device["token"]) == 0
    assert riverside.values(patient, "spo2") == [97]


def test_a_users_token_is_not_a_devices(riverside, bed):
    _, device = bed
    with unchanged(riverside):
        refused(riverside.api.post(VITALS, json=WELL), 403)
        assert over_mqtt(riverside, device["id"], riverside.token) != 0
    assert riverside.send(device, WELL)["stored"] == 1


def test_a_devices_token_reads_and_changes_nothing(riverside, bed):
    patient, device = bed
    thief, path = riverside.client(device["token"]), f"/api/patients/{patient}"
    with unchanged(riverside):
        for each in (path, "/api/ward", "/fhir/Patient", f"/api/devices/{device['id']}"):
            refused(thief.get(each), 403, "Zuri")
        refused(thief.post(f"{path}/observations", json=WELL), 403)
    assert thief.post(VITALS, json=WELL).json()["stored"] == 1


def test_one_device_cannot_sign_in_as_another(riverside, bed):
    (patient, victim), other = bed, riverside.device()
    with unchanged(riverside):
        assert over_mqtt(riverside, victim["id"], other["token"]) != 0
    assert over_mqtt(riverside, victim["id"], victim["token"]) == 0
    assert riverside.values(patient, "spo2") == [97]


def test_another_devices_topic_is_set_aside(riverside, bed):
    (patient, victim), (theirs, _, _) = bed, someone(riverside)
    other = riverside.device(theirs)
    over_mqtt(riverside, other["id"], other["token"], topic_of=victim["id"])
    assert riverside.readings(patient) == riverside.readings(theirs) == []
    assert riverside.get("/api/set-aside", device_id=other["id"])["items"]
    over_mqtt(riverside, other["id"], other["token"])
    assert riverside.values(theirs, "spo2") == [97]


def test_a_message_cannot_choose_its_patient(riverside, bed):
    (patient, victim), (theirs, _, _) = bed, someone(riverside)
    riverside.send(riverside.device(theirs), WELL | {"patient_id": patient, "device": victim["id"]})
    assert (riverside.readings(patient), riverside.values(theirs, "spo2")) == ([], [97])


@pytest.mark.parametrize("known_by", ["time", "seq"])
def test_a_replayed_message_changes_nothing(riverside, bed, known_by):
    patient, device = bed
    marks = [
        {"time": riverside.now(n - 2)} if known_by == "time" else {"boot": "a", "seq": n}
        for n in (1, 2)
    ]
    riverside.send(device, WELL | marks[0])
    with unchanged(riverside):
        assert riverside.send(device, WELL | marks[0])["duplicates"] == 1
    riverside.send(device, WELL | marks[1])
    assert riverside.values(patient, "spo2") == [97, 97]


def test_an_old_good_reading_does_not_clear_an_alarm(riverside, bed):
    patient, device = bed
    riverside.send(device, {"glucose": 2})
    riverside.send(device, {"glucose": 6, "time": riverside.now(-5)})
    assert riverside.alarms(patient)["glucose_low"]["holds"]
    riverside.send(device, {"glucose": 6})
    assert not riverside.alarms(patient, state="all")["glucose_low"]["holds"]


def test_a_reading_from_the_future_or_out_of_all_range_is_not_charted(riverside, bed):
    patient, device = bed
    sender = riverside.client(device["token"])
    for message in (WELL | {"time": riverside.now(86400)}, {"spo2": 1e300}, {"spo2": "97 OR 1"}):
        assert sender.post(VITALS, json=message).status_code in (200, 422)
    riverside.send(device, {"spo2": 96})
    assert riverside.values(patient, "spo2") == [96]


@pytest.mark.parametrize("ending", ["token", "retire"])
def test_a_replaced_or_retired_devices_token_is_dead(riverside, bed, ending):
    _, device = bed
    assert riverside.send(device, WELL)["stored"] == 1
    riverside.post(f"/api/devices/{device['id']}/{ending}")
    with unchanged(riverside):
        refused(riverside.client(device["token"]).post(VITALS, json=WELL), 401)
        assert over_mqtt(riverside, device["id"], device["token"]) != 0


def test_a_rotated_token_dies_when_its_successor_is_used(riverside, bed):
    _, device = bed
    successor = riverside.post(f"/api/devices/{device['id']}/rotate")
    assert [riverside.send(each, WELL)["stored"] for each in (device, successor)] == [1, 1]
    with unchanged(riverside):
        refused(riverside.client(device["token"]).post(VITALS, json=WELL), 401)


def test_replacing_a_stolen_token_ends_its_successor_too(riverside, bed):
    _, device = bed
    successor = riverside.post(f"/api/devices/{device['id']}/rotate")
    fresh = riverside.post(f"/api/devices/{device['id']}/token")
    with unchanged(riverside):
        for each in (device, successor):
            refused(riverside.client(each["token"]).post(VITALS, json=WELL), 401)
    assert riverside.send(fresh, WELL)["stored"] == 1


def test_one_sites_device_is_a_stranger_at_another_and_at_the_hub(
    riverside, hilltop, their_hub, bed
):
    _, device = bed
    for end in (hilltop, their_hub):
        with unchanged(end):
            refused(end.client(device["token"]).post(VITALS, json=WELL), 401)
    assert riverside.send(device, WELL)["stored"] == 1


def test_guessing_tokens_raises_an_alarm_and_holds_up_no_good_device(hilltop):
    device, guesser = hilltop.device(someone(hilltop)[0]), hilltop.client("a guess")
    assert 429 in [guesser.post(VITALS, json=WELL).status_code for _ in range(25)]
    assert hilltop.send(device, WELL)["stored"] == 1
    hilltop.skip(1)
    assert "bad_credentials" in hilltop.alarms()


def test_an_hl7_sender_that_is_not_allowed_is_not_read(riverside):
    patient, _, _ = someone(riverside, ward="ICU", bed="1", record_number="HL7-1")
    port = turn_on(riverside, address="127.0.0.2")
    message = oru(riverside.now(), obx("heart_rate", 70), pid="HL7-1")
    with (
        unchanged(riverside),
        socket.create_connection(("127.0.0.1", port), 20) as link,
        suppress(ConnectionError),
    ):
        link.sendall(b"\x0b%s\x1c\r" % message.encode())
        assert link.recv(100) == b""
    assert riverside.get("/api/hl7/feeds")["items"] == []
    with closing(Station(riverside, turn_on(riverside))) as station:
        assert station.send(obx("heart_rate", 70), pid="HL7-1") == "AA"
    assert riverside.values(patient, "heart_rate") == [70]
    riverside.patch("/api/hl7", on=False)
