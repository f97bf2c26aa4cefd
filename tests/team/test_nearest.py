"""An alarm goes first to the nearest person, and costs the circle one step at most."""

from contextlib import closing

import pytest

from tests.messages.conftest import Ward
from tests.receivers import Web
from tests.team.beacons import Floor

STEP_S = 120


class Night:
    """The circle of the patient in bed 1 is a, b, c and d, who all carry beacons."""

    def __init__(self, gateway, web, monkeypatch):
        self.gateway, self.ward, self.floor = (
            gateway,
            Ward(gateway, web),
            Floor(gateway, monkeypatch),
        )
        self.ids = {name: self.ward.person(name) for name in "abcd"}
        for name, contact_id in self.ids.items():
            self.floor.carrier(name, contact_id)
        self.device = self.ward.patient(ward="East", bed="1")
        self.circle(*self.ids.values())

    def circle(self, *steps):
        self.ward.circle(self.device["patient_id"], *steps)

    def alarm(self, **places):
        self.floor.wait(15, **places)
        self.ward.alarm(self.device)
        return self.told()

    def told(self, seconds=0):
        return "".join(name * n for name, n in sorted(self.ward.after(seconds).items()))


@pytest.fixture
def night(gateway, monkeypatch):
    with closing(Web()) as web:
        yield Night(gateway, web, monkeypatch)


def test_only_the_first_contact_waits_and_for_one_step_even_through_a_restart(night):
    assert night.alarm(b="bay2", d="bay1") == "d"
    night.gateway.restart()
    assert night.told(STEP_S - 30) == "d"
    assert night.told(30) == "abd"
    assert night.told(STEP_S) == "abcd"


@pytest.mark.parametrize(
    ("places", "first"),
    [({}, "a"), ({"c": "canteen"}, "a"), ({"a": "bay1", "c": "bay1"}, "a"), ({"c": "bay2"}, "c")],
)
def test_who_is_first(night, places, first):
    assert night.alarm(**places) == first


def test_someone_off_duty_or_with_no_address_is_not_first(night):
    a, b, c, d = night.ids.values()
    rota = [{"contact_id": b}, {"contact_id": c, "on": "2020-01-01"}]
    night.circle(a, night.gateway.post("/api/contacts", name="On call", rota=rota)["id"], d)
    night.ward.put(f"/api/contacts/{d}", name="d", addresses={})
    assert night.alarm(b="bay2", c="bay1", d="bay1") == "b"


def test_the_circle_starts_at_once_if_the_nearest_cannot_be_reached(night):
    night.ward.web.refusing = {"c"}
    night.floor.wait(15, c="bay1")
    night.ward.alarm(night.device)
    assert "Glucose low" in night.ward.heard("a")
    assert not night.ward.web.texts("b")


def test_a_worse_alarm_does_not_wait(night):
    night.floor.wait(15, c="bay1")
    night.ward.alarm(night.device, glucose=3.5)
    assert night.told() == "c"
    night.ward.alarm(night.device, glucose=1.5)
    assert night.told() == "acc"


def test_a_fault_in_presence_holds_nothing_up(night):
    night.gateway.core.messages.ask_nearest(lambda *_: 1 / 0)
    assert night.alarm(c="bay1") == "a"


def test_it_can_be_turned_off(night):
    night.gateway.patch("/api/presence", nearest_first=False)
    assert night.alarm(c="bay1") == "a"
