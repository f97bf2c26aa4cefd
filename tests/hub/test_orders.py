"""Changes made at the hub reach the gateway, and a conflict loses neither side."""

import pytest

from tests.harness import eventually


@pytest.fixture
def ward(district):
    clinic = district.clinic()
    patient = clinic.admit(bed="1")
    device = clinic.device(patient)
    clinic.send(device, {"heart_rate": 125})
    district.synced(clinic)
    return district.hub, clinic, f"/api/patients/{patient}", device


def delivered(district, clinic):
    clinic.wire.mend()
    eventually(lambda: not district.site(clinic)["orders_waiting"])
    district.synced(clinic)


def test_a_linked_gateway_answers_at_once(ward):
    hub, clinic, patient, _ = ward
    alarm = hub.alarms()["heart_rate_high"]["id"]

    assert hub.post(f"/api/alarms/{alarm}/acknowledge")["state"] == "acknowledged"
    for end in (clinic, hub):
        assert end.alarms()["heart_rate_high"]["acknowledged_by"] == "admin script (at the hub)"
    assert hub.api.post(f"/api/alarms/{alarm}/close").status_code == 409
    assert hub.patch(patient, bed="2")["bed"] == hub.get(patient)["bed"] == "2"
    assert hub.api.patch(patient, json={"colour": "red"}).status_code == 422
    hub.post(f"{patient}/observations", temperature=38.0)
    assert clinic.values(patient.split("/")[-1], "temperature") == [38.0]
    assert clinic.get(f"{patient}/notes")["items"] == []
    viewer = hub.client(hub.token_for("viewer"))
    assert viewer.patch(patient, json={"bed": "3"}).status_code == 403


def test_orders_outlast_a_cut_link_and_a_restart_and_act_once(district, ward):
    hub, clinic, patient, _ = ward
    district.cut(clinic)
    alarm = hub.alarms()["heart_rate_high"]["id"]
    assert hub.api.post(f"/api/alarms/{alarm}/acknowledge").status_code == 202
    hub.patch(patient, bed="2"), hub.patch(patient, bed="3")
    order = hub.post(f"{patient}/notes", text="Call me.")
    refused = hub.api.post(f"{patient}/observations", json={"temperature": 38})
    assert (refused.status_code, "not been done" in refused.text) == (503, True)
    hub.restart()
    delivered(district, clinic)

    assert clinic.alarms()["heart_rate_high"]["state"] == "acknowledged"
    assert clinic.get(patient)["bed"] == "3"
    assert hub.get(f"/api/orders/{order['id']}")["state"] == "done"
    assert [each["text"] for each in hub.get(f"{patient}/notes")["items"]] == ["Call me."]


def test_the_bedside_wins_a_conflict_and_the_hubs_side_is_noted(district, ward):
    hub, clinic, patient, _ = ward
    district.cut(clinic)
    hub.patch(patient, name="Ada Hub", record_number="77")
    hub.api.put(f"{patient}/limits/heart_rate", json={"high": 128})
    hub.api.put(f"{patient}/limits/spo2", json={"low": 91})
    clinic.patch(patient, name="Ada Bedside")
    clinic.api.put(f"{patient}/limits/heart_rate", json={"high": 115})
    delivered(district, clinic)

    for end in (clinic, hub):
        assert (end.get(patient)["name"], end.get(patient)["record_number"]) == (
            "Ada Bedside",
            "77",
        )
        limits = end.get(f"{patient}/limits")
        assert (limits["heart_rate"]["high"], limits["spo2"]["low"]) == (115, 91)
        notes = " ".join(each["text"] for each in end.get(f"{patient}/notes")["items"])
        assert "name: Ada Hub" in notes
        assert "high: 128" in notes


@pytest.mark.parametrize("why", ["sounded afresh", "to reach the gateway"])
def test_an_old_answer_does_not_silence_an_alarm(district, ward, why):
    hub, clinic, _, device = ward
    district.cut(clinic)
    alarm = hub.alarms()["heart_rate_high"]["id"]
    hub.post(f"/api/alarms/{alarm}/acknowledge")
    if why == "sounded afresh":
        clinic.send(device, {"heart_rate": 180})
    else:
        hub.skip(660)
    delivered(district, clinic)

    assert clinic.get(f"/api/alarms/{alarm}")["state"] == "active"
    assert why in hub.get(f"/api/alarms/{alarm}/history")["items"][-1]["note"]


def test_a_query_cannot_send_one_sites_change_to_another(district):
    one, two = district.clinic("One"), district.clinic("Two")
    patient, other = one.admit(), two.admit("Bo Li")
    one.send(one.device(patient), {"spo2": 80})
    district.synced(one), district.synced(two)
    path = f"/api/alarms/{one.alarms()['spo2_low']['id']}/acknowledge?patient_id={other}"
    assert district.hub.post(path)["state"] == "acknowledged"
