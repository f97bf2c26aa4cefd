"""Limits by ward: every route, the stream, the ways round, and emergency access."""

import json
import re
from itertools import product
from types import SimpleNamespace

import pytest

from fogward.gateway.sight import may_see
from fogward.web.fhir.kinds import KINDS
from tests.harness import Harness, eventually
from tests.team.reaching import CANARY, asks, fill, leaks, limit
from tests.team.screens import Screen, signed_in


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    gateway = Harness(tmp_path_factory.mktemp("reach"))
    gateway.start(ready=False)
    own, canary = fill(gateway, "Ada Obi", "Acacia"), fill(gateway, CANARY, "Baobab")
    yield SimpleNamespace(gateway=gateway, own=own, canary=canary)
    gateway.stop()


@pytest.fixture
def nurse(ward):
    screen = signed_in(ward.gateway)
    limit(ward.gateway, screen.user, wards=[" ACACIA "])
    return screen


def emergency(nurse, patient_id, **more):
    return nurse.post("/api/emergencies", patient_id=patient_id, reason="Found on floor", **more)


def display(gateway, name, **limits):
    link = gateway.post("/api/users", name=name, role="display", **limits)["link"]
    screen = Screen(gateway)
    screen.post("/api/session/link", secret=link.partition("#")[2])
    return screen


def test_no_route_shows_a_patient_of_another_ward(ward, nurse):
    gateway, canary = ward.gateway, ward.canary
    unlimited = leaks(gateway.client(gateway.token_for("clinician")), asks(gateway, canary), canary)
    # The walk does find the canary wherever there is no limit.
    assert {"/api/ward", "/handover", "/api/fevers", "/api/deliveries"} <= unlimited
    assert {"/api/heart-risk.csv", "/fhir/Observation", "/api/similar-patients"} <= unlimited
    walk = [*asks(gateway, canary, changing=True), *asks(gateway, canary, own=ward.own)]
    assert leaks(nurse.client, walk, canary) == set()
    assert gateway.get(f"/api/patients/{canary.patient_id}")["discharged"] is None


def test_the_days_work_stays_open(ward, nurse):
    gateway = ward.gateway
    unlimited = gateway.client(gateway.token_for("clinician"))
    for method, path, query, _ in asks(gateway, ward.own):
        daily = re.match(r"/(api/)?(patients|alarm|devices|ward|beds|handover|fevers|rounds)", path)
        if daily and method == "GET" and unlimited.get(path, params=query).is_success:
            assert nurse.client.get(path, params=query).is_success, path
    for path in ("/api/ward", "/api/alarms", "/api/devices", "/fhir/Patient", "/api/deliveries"):
        assert ward.own.patient_id in nurse.client.get(path).text


def test_a_route_that_declares_nothing_is_closed(ward, nurse):
    path = "/api/district/granules?since=2026-01-01&until=2026-01-02"
    assert ward.gateway.api.get(path).is_success
    assert nurse.status(f"{path}&patient_id={ward.own.patient_id}") == 403


def test_fhir_cannot_be_led_to_them(ward, nurse):
    rows = ward.gateway.get("/fhir/Observation", patient=ward.canary.patient_id)["entry"]
    assert nurse.status(f"/fhir/Observation/{rows[0]['resource']['id']}") == 404
    for kind, body in product(KINDS, ({"patient.name": CANARY}, {"_id": ward.canary.patient_id})):
        reply = nurse.client.post(f"/fhir/{kind}/_search", data=body)
        assert not reply.json().get("entry")


def test_no_move_or_device_is_a_way_round(ward, nurse):
    own, canary = ward.own, ward.canary
    spare, mine = ward.gateway.device()["id"], f"/api/patients/{own.patient_id}"
    theirs = {"patient_id": canary.patient_id}
    tries = [
        ("PATCH", f"/api/patients/{canary.patient_id}", {"ward": "Acacia"}),
        ("PATCH", f"/api/devices/{canary.device_id}", {"patient_id": own.patient_id}),
        ("PATCH", f"/api/devices/{spare}", theirs),
        ("POST", f"/api/devices/{spare}/place", theirs),
        ("POST", f"{mine}/corrections", theirs | {"reason": "Wrong chart"}),
        ("POST", f"{mine}/merge", {"into": canary.patient_id}),
        ("PUT", "/api/circles", {"ward": "Baobab", "steps": []}),
        ("PUT", "/api/circles", {"steps": []}),
        ("PUT", f"/api/contacts/{canary.contact_id}", {"name": "Me"}),
    ]
    assert [each for each in tries if nurse.call(*each[:2], **each[2]).status_code != 403] == []
    assert nurse.call("PATCH", f"/api/devices/{spare}", patient_id=own.patient_id).is_success


def test_a_devices_old_messages_stay_with_their_patient(ward, nurse):
    gateway = ward.gateway
    device = gateway.device(ward.canary.patient_id)
    gateway.send(device, {"heart_rate": 77})
    path = f"/api/devices/{device['id']}"
    gateway.skip(1)
    gateway.patch(path, patient_id=None)
    assert gateway.get(f"{path}/messages")["items"]
    assert nurse.client.get(f"{path}/messages").json()["items"] == []


def test_a_patient_is_handed_on_with_their_alarm(ward, nurse):
    gateway, other = ward.gateway, signed_in(ward.gateway)
    limit(gateway, other.user, wards=["Cedar"])
    moving = fill(gateway, "Moving Man", "Acacia", bed="9")
    with other.listen() as until:
        assert moving.patient_id not in until("alarms")
        path = f"/api/patients/{moving.patient_id}"
        assert nurse.call("PATCH", path, ward="Cedar", bed="1").is_success
        until("alarms", moving.alarm_id)
    assert (nurse.status(path), other.status(path)) == (403, 200)


def test_those_with_no_ward_and_the_gateways_alarms_are_everyones(ward, nurse):
    gateway = ward.gateway
    homeless = fill(gateway, "No Ward", None)
    gateway.call(setattr, gateway.core.monitor, "failed", gateway.clock.steady())
    gateway.skip(1)
    own = eventually(lambda: [a for a in gateway.alarms().values() if a["patient_id"] is None])
    heard = nurse.client.get("/api/alarms").text
    assert homeless.alarm_id in heard
    assert own[0]["id"] in heard


def test_the_stream_follows_a_change_of_limits_and_a_lock(ward):
    gateway, canary = ward.gateway, ward.canary.patient_id
    screen = signed_in(gateway)
    with screen.listen() as until:
        assert canary in until("alarms")
        limit(gateway, screen.user, wards=["Acacia"])
        until("reach")
        assert canary not in until("ward") + until("ward")
        screen.post("/api/session/lock")
        locked = until("locked")
        assert canary not in locked
        assert ward.own.alarm_id in locked


def test_the_stream_sends_no_other_wards_ecg(ward, nurse):
    gateway, pair = ward.gateway, (ward.canary, ward.own)
    eventually(lambda: gateway.core.waveforms.ready, 120)
    screens = gateway.core.waveforms.on_live_ecg.__self__.screens
    with nurse.listen(wanted={"ecg": [each.patient_id for each in pair]}) as until:
        eventually(lambda: any(len(each.wanted.ecg) == 2 for each in list(screens)))
        for each in pair:
            wave = {"time": gateway.now(-1), "fs": 250, "samples": [0.0, 0.1] * 125}
            gateway.send(each.device, wave, "ecg")
        traces = json.loads(until("sweep"))["traces"]
    assert {each["patient_id"] for each in traces} == {ward.own.patient_id}


def test_signing_in_over_a_display_silences_none_of_its_alarms(ward, nurse):
    screen = display(ward.gateway, "Baobab's wall", wards=["Baobab"])
    assert ward.own.patient_id not in screen.client.get("/api/ward").text
    screen.user = nurse.user
    screen.sign_in()
    with screen.listen() as until:
        assert ward.canary.alarm_id in until("alarms")
    assert screen.status(f"/api/patients/{ward.canary.patient_id}") == 403


def test_a_display_exports_nothing_and_shows_no_position(ward, nurse):
    gateway, patient = ward.gateway, ward.own.patient_id
    gateway.send(ward.own.device, {"latitude": 12.34567, "longitude": 45.6789})
    gateway.api.post(
        "/api/ingest/vitals",
        content="latitude 12.34567",
        headers={"Authorization": f"Bearer {ward.own.device['token']}"},
    )
    screen, record = display(gateway, "Hall"), f"/fhir/Patient/{patient}/$everything"
    for path in (record, "/fhir/Observation", f"/api/patients/{patient}/readings.csv"):
        assert screen.status(path) == 403
    screen.user = nurse.user
    screen.sign_in()
    for path in (record, f"/api/devices/{ward.own.device_id}/messages", "/api/set-aside"):
        assert "12.345" in eventually(lambda at=path: nurse.client.get(at).text)
        assert screen.status(path) == 200
        assert "12.345" not in screen.client.get(path).text


def test_emergency_access_opens_one_patient_for_a_time(ward, nurse):
    gateway, canary = ward.gateway, ward.canary
    path = f"/api/patients/{canary.patient_id}"
    assert nurse.post("/api/emergencies/search", search="b").status_code == 422
    found = nurse.post("/api/emergencies/search", search="baobab 1").json()["items"]
    assert [each["id"] for each in found] == [canary.patient_id]
    assert not nurse.post("/api/emergencies", patient_id=canary.patient_id, reason=" ").is_success
    use = emergency(nurse, canary.patient_id, minutes=5).json()
    assert nurse.client.get("/api/reach").json()["emergencies"] == [use]
    assert canary.alarm_id in nurse.client.get("/api/alarms").text
    assert nurse.post(f"{path}/notes", text="Breathing again").is_success
    assert nurse.call("PATCH", path, ward="Acacia").status_code == 403
    assert nurse.post(f"{path}/phones", role="caretaker", name="Me").status_code == 403
    review = f"/api/emergencies/{use['id']}/review"
    assert gateway.api.post(review, json={}).status_code == 409

    gateway.skip(301)
    assert nurse.status(path) == 403
    log = gateway.get("/api/audit", flagged=True, actor=nurse.user["id"])
    acts = {each["act"] for each in log["items"] if each["patient_id"] == canary.patient_id}
    assert {"searched beyond their wards", "opened emergency access", "wrote in the record"} <= acts
    assert "floor" not in json.dumps(log)
    assert nurse.post(review).status_code == 403
    gateway.post(review, note="Fair")
    assert use["id"] not in json.dumps(gateway.get("/api/emergencies"))
    assert gateway.get("/api/emergencies", reviewed=True)["items"][0]["reason"] == "Found on floor"


def test_emergency_access_follows_a_merge_and_a_restart_until_it_is_ended(gateway):
    nurse, other = signed_in(gateway), signed_in(gateway)
    limit(gateway, nurse.user, wards=["Acacia"])
    duplicate, kept = gateway.admit(ward="Baobab"), gateway.admit(ward="Baobab")
    use = emergency(nurse, duplicate).json()
    gateway.post(f"/api/patients/{duplicate}/merge", into=kept)
    cookies = nurse.client.cookies, other.client.cookies
    headers = nurse.client.headers, other.client.headers
    gateway.restart()
    for screen, jar, own in zip((nurse, other), cookies, headers, strict=True):
        screen.client = gateway.client()
        screen.client.cookies, screen.client.headers = jar, own

    def sees():
        who = next(each for each in gateway.core.accounts.sessions() if each.id == use["user_id"])
        return may_see(gateway.core, who, kept)

    assert gateway.call(sees)
    assert other.post(f"/api/emergencies/{use['id']}/end").status_code == 403
    assert nurse.post(f"/api/emergencies/{use['id']}/end").is_success
    assert not gateway.call(sees)


def test_who_can_be_limited(ward, nurse):
    gateway, path = ward.gateway, f"/api/users/{nurse.user['id']}"
    for change in ({"role": "admin"}, {"wards": []}, {"wards": [" "]}, {"sites": ["x"]}):
        assert gateway.api.patch(path, json=change).is_client_error
    script = {"name": "Acacia's reports", "role": "viewer"}
    viewer = gateway.client(gateway.post("/api/tokens", **script, wards=["Acacia"])["token"])
    assert CANARY not in viewer.get("/api/patients").text
    assert viewer.post("/api/emergencies/search", json={"search": CANARY}).status_code == 403
    assert gateway.api.post("/api/tokens", json=script | {"wards": ["Baobab"]}).status_code == 409
    limit(gateway, nurse.user, wards=None)
    assert CANARY in nurse.client.get("/api/patients").text
