"""Away from the premises a session gets no patient data, and nobody is shut out by a fault."""

import json

import pytest

from tests.team.beacons import UUID, Floor
from tests.team.reaching import CANARY, asks, fill, leaks, limit
from tests.team.screens import PASSWORD, Screen, signed_in

GONE_S = 720


class Shift:
    def __init__(self, gateway, monkeypatch):
        self.gateway, self.floor = gateway, Floor(gateway, monkeypatch)
        self.patient = fill(gateway, CANARY, "East")
        self.path = f"/api/patients/{self.patient.patient_id}"
        self.nurse = self.carrier("clinician")
        gateway.patch("/api/presence", on_premises_only=True)

    def carrier(self, role):
        screen = signed_in(self.gateway, role)
        minor = self.floor.minors[role] = len(self.floor.minors) + 1
        tie = {"beacon": f"{UUID}-1-{minor}", "user_id": screen.user["id"]}
        self.gateway.post("/api/presence/beacons", **tie)
        return screen

    def after(self, seconds, **moves):
        self.floor.wait(seconds, step=60, **moves)
        self.nurse.sign_in()
        return self.nurse.status(self.path)


@pytest.fixture
def shift(gateway, monkeypatch):
    return Shift(gateway, monkeypatch)


def test_no_route_gives_a_patient_until_the_beacon_is_back(gateway, shift):
    admin, no_beacon = shift.carrier("admin"), signed_in(gateway)
    assert shift.after(60, clinician="canteen") == shift.after(540, clinician=None) == 200
    assert shift.after(120) == 403
    assert "beacon" in shift.nurse.client.get(shift.path).json()["detail"]
    assert leaks(shift.nurse.client, asks(gateway, shift.patient), shift.patient) == set()
    assert admin.status(shift.path) == no_beacon.status(shift.path) == 200
    assert shift.after(60, clinician="canteen") == 200


def test_alarms_sound_bare_and_emergency_access_opens_them(gateway, shift):
    nurse, other = shift.nurse, gateway.admit("Other", ward="West")
    gateway.post(f"/api/patients/{other}/observations", spo2=70)
    limit(gateway, nurse.user, wards=["East"])
    assert shift.after(GONE_S) == 403
    with nurse.listen() as until:
        said = until("alarms")
        low = [each for each in json.loads(said)["alarms"] if each["kind"] == "spo2_low"]
        assert [(each["bed"], each["state"], each["evidence"]) for each in low] == [
            ("1", "active", None)
        ]
        assert CANARY not in said + until("ward")
        nurse.post("/api/emergencies", patient_id=shift.patient.patient_id, reason="Flat beacon")
        until("ward", CANARY)
        assert nurse.post(f"/api/alarms/{low[0]['id']}/acknowledge").is_success
        gateway.post(f"{shift.path}/observations", glucose=1.5)
        shift.floor.wait(3660, step=60)
        until("locked", "glucose_low")


def test_a_fault_a_restart_or_a_display_shuts_nobody_out(gateway, shift):
    assert shift.after(GONE_S) == 403
    wall = Screen(gateway, shift.nurse.user)
    link = gateway.post("/api/users", name="Wall", role="display")["link"]
    wall.post("/api/session/link", secret=link.partition("#")[2])
    assert wall.post("/api/session", name=wall.user["name"], password=PASSWORD).is_success
    assert wall.post(f"{shift.path}/notes", text="Seen").is_success
    shift.floor.working.remove("canteen")
    assert shift.after(120) == shift.after(GONE_S) == 200
    shift.floor.working.add("canteen")
    assert (shift.after(540), shift.after(180)) == (200, 403)
    gateway.patch("/api/presence", on_premises_only=False)
    assert shift.nurse.status(shift.path) == 200
    gateway.patch("/api/presence", on_premises_only=True)
    gateway.restart()
    shift.nurse = shift.nurse.another()
    assert shift.after(60) == 200
