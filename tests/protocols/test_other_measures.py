"""Room temperature, skin conductance, position, posture and a device's battery."""

import pytest
from msgspec.structs import replace

from fogward.devices import payloads
from fogward.domain.conditions import Condition
from fogward.domain.time import MINUTE
from tests.gateway.test_risk import WELL, risk
from tests.harness import eventually

AROUND = {
    "room_temperature": 0,
    "skin_conductance": 4.25,
    "latitude": 0,
    "longitude": -78.467834,
    "posture": "Prone",
}


@pytest.mark.parametrize(
    ("message", "numbers", "fault"),
    [
        ({"room_temperature": {"value": 23, "unit": "°F"}}, {"room_temperature": -5}, None),
        ({"skin_conductance": {"value": 5e-6, "unit": "S"}}, {"skin_conductance": 5}, None),
        ({"skin_conductance": 0, "latitude": None, "longitude": None}, {}, None),
        ({"battery": 0}, {"battery": 0}, None),
        ({"battery": {"value": 3.5, "unit": "%"}}, {"battery": 3.5}, None),
        ({"battery": 3.7}, {}, "may be volts"),
        ({"battery": 3700}, {}, "impossible"),
        ({"latitude": 6.5}, {}, "needs both"),
        ({"latitude": 96.5, "longitude": 3.4}, {}, "-90 to 90"),
        ({"posture": "flying"}, {}, "must be one of upright"),
    ],
)
def test_reading_the_other_measures(message, numbers, fault):
    found, faults = payloads.others(message)
    assert found == numbers
    assert fault in faults[0] if fault else not faults


def test_they_are_no_vital_signs(gateway):
    patient = gateway.admit()
    before = gateway.tile(patient)
    receipt = gateway.send(gateway.device(patient), AROUND | {"room_temperature": 21})
    assert receipt == {"stored": 5, "duplicates": 0, "rejected": []}
    assert gateway.tile(patient) == before
    assert gateway.readings(patient) == []
    assert gateway.get(f"/api/patients/{patient}/trends")["items"] == []
    path = f"/api/patients/{patient}"
    assert gateway.api.post(f"{path}/observations", json=AROUND).is_client_error
    assert gateway.api.patch(f"{path}/care", json={"observe": ["posture"]}).is_client_error

    cuff = gateway.device(shared=True)
    gateway.send(cuff, AROUND | {"battery": 50})
    assert gateway.get("/api/waiting")["items"] == []


def test_a_field_used_in_another_way_faults_no_vital_sign(gateway):
    patient = gateway.admit()
    device = gateway.device(patient)
    receipt = gateway.send(device, {"spo2": 97, "battery": "ok", "position": "left arm"})
    assert receipt == {"stored": 1, "duplicates": 0, "rejected": []}
    assert "battery must be a number" in gateway.get(f"/api/devices/{device['id']}")["unread"]
    assert "must be a number" in gateway.send(device, {"battery": "ok"})["rejected"][0]["cause"]


def test_a_hot_room_alarms_through_a_restart_and_a_merge(gateway):
    patient, kept = gateway.admit(), gateway.admit("Ada O.")
    device, limits = gateway.device(patient), f"/api/patients/{patient}/limits"
    assert "room_temperature" not in gateway.get(limits)
    gateway.send(device, {"room_temperature": 37})
    assert gateway.get(limits)["room_temperature"]["high"] == 35
    gateway.restart()
    gateway.skip(2)
    assert "37 °C is above" in gateway.alarms(patient)["room_temperature_high"]["reason"]
    assert gateway.api.put(f"{limits}/room_temperature", json={"high": 40}).is_success
    assert "room_temperature_high" not in gateway.alarms(patient)
    assert gateway.api.put(f"{limits}/latitude", json={"high": 40}).is_client_error
    month = f"/api/patients/{patient}/monthly-report?month={gateway.iso()[:7]}"
    for page in (f"/patients/{patient}", "/handover", "/api/alarm-review", month):
        assert gateway.api.get(page).is_success
    gateway.post(f"/api/patients/{patient}/merge", into=kept, reason="the same person")
    (moved,) = gateway.core.store.queries.newest(kept, "room_temperature", 0, gateway.now(), 5)
    assert moved.number == 37


def test_a_battery_is_the_devices_and_no_sign_of_readings(gateway):
    patient = gateway.admit()
    device = gateway.device(patient, interval_s=1)
    gateway.stream(device, 12, battery=18)
    gateway.restart()
    gateway.skip(11)
    shown, alarms = gateway.get(f"/api/devices/{device['id']}"), gateway.alarms(patient)
    assert (shown["battery"]["percent"], shown["last_reading"]) == (18, None)
    assert (alarms["battery_low"]["priority"], alarms["battery_low"]["technical"]) == ("low", True)
    assert "device_silent" in alarms
    assert gateway.core.store.queries.rows("SELECT count(*) FROM readings") == [(1,)]
    for percent, priority in ((4, "medium"), (22, "medium"), (80, None)):
        gateway.stream(device, 1, battery=percent)
        assert gateway.alarms(patient).get("battery_low", {}).get("priority") == priority


@pytest.mark.parametrize("indexed", [False, True])
def test_they_are_shown_and_exported_but_a_position_only_to_some(gateway, indexed):
    patient = gateway.admit()
    device, path = gateway.device(patient, "=Vest"), f"/api/patients/{patient}"
    gateway.send(device, AROUND)
    gateway.skip(600)
    gateway.send(device, {"latitude": -0.5, "longitude": 0, "posture": "left"})
    gateway.send(device, {"latitude": "-78.4678", "longitude": 0})
    if indexed:
        gateway.call(gateway.core.store.log.execute, lambda db: None)
        gateway.admit("Bo")
    shown = gateway.get(f"{path}/other-signals")
    assert {name: last["value"] for name, last in shown["latest"].items()} == {
        "room_temperature": 0,
        "skin_conductance": 4.25,
        "posture": "left",
    }
    assert [trend["mean"] for trend in shown["trends"]] == [[0], [4.25], [4, 5]]
    places = gateway.get(f"{path}/positions")
    assert [fix["longitude"] for fix in places["track"]] == [-78.467834, 0]
    assert places["latest"] == places["track"][-1]
    assert ",longitude,-78.467834,°,'=Vest" in gateway.api.get(f"{path}/other-signals.csv").text

    viewer = gateway.client(gateway.token_for("viewer"))
    assert viewer.get(f"{path}/positions").status_code == 403
    assert viewer.get(f"{path}/readings?measure=longitude").is_client_error
    told = viewer.get(f"{path}/other-signals.csv").text
    assert "skin_conductance" in told
    told += viewer.get(f"/fhir/Patient/{patient}/$everything").text
    assert "Skin conductance" in told
    gateway.post(f"{path}/corrections", patient_id=None, since=gateway.iso(-900), reason="not hers")
    assert gateway.get(f"{path}/positions") == {"latest": None, "track": []}
    for other in (f"{path}/corrections", "/api/alarms", "/api/devices", "/api/ward"):
        told += viewer.get(other).text
    assert "78.46" not in told


def test_a_hot_room_does_not_hold_back_the_sepsis_advisory(gateway):
    """A single high risk raises it only while no rule is alarming on the patient."""
    patient = gateway.admit()
    watch, now = gateway.core.monitor.patients[patient], gateway.now()
    gateway.send(gateway.device(patient), WELL | {"room_temperature": 38})

    def verdicts():
        tracks = list(watch.vitals.latest(now).values())
        watch.risk.rules.note(replace(watch.risk.latest, level="high"), 0.01, tracks)
        return watch.verdicts(now + 5 * MINUTE)

    assert eventually(lambda: risk(gateway, patient))
    raised = {kind for kind, each in gateway.call(verdicts).items() if isinstance(each, Condition)}
    assert raised == {"room_temperature_high", "sepsis_risk"}
