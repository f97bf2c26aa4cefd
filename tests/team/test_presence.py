"""Presence in a real gateway: by Mosquitto, by Bumble, and what it keeps."""

import pytest
from bumble import core

from fogward.gateway.adapters import ble_scanner
from fogward.store.shipment import local_kinds
from tests.harness import Harness, eventually
from tests.protocols.mosquitto import Mosquitto
from tests.protocols.radio import MANUFACTURER, Radio
from tests.team.beacons import UUID, Floor, report


@pytest.fixture
def gateway(tmp_path):
    harness = Harness(tmp_path / "data")
    harness.start(ready=False)
    yield harness
    harness.stop()


@pytest.fixture
def floor(gateway, monkeypatch):
    return Floor(gateway, monkeypatch)


def near(gateway, patient):
    said = gateway.tile(patient)["near"]
    return [(each["name"], each["in_room"]) for each in said["people"]], said["offline"]


def tie(gateway, minor):
    user = gateway.post("/api/users", name="Kim", role="clinician")["id"]
    gateway.post("/api/presence/beacons", beacon=f"{UUID.upper()} 1 {minor}", user_id=user)


def test_espresense_through_a_real_broker(gateway, tmp_path):
    def fault():
        return gateway.get("/api/presence")["rooms"][0]["fault"]

    def hears_kim():
        broker.publish(topic, report(7), qos=0)
        gateway.skip(2)
        return near(gateway, patient) == ([("Kim", True)], False)

    patient, topic = gateway.admit(bed="1"), f"espresense/devices/iBeacon:{UUID}-1-7/bay"
    gateway.post("/api/presence/rooms", name="Bay", receiver="bay", beds=["1"])
    tie(gateway, 7)
    with Mosquitto(tmp_path) as broker:
        broker.publish("espresense/rooms/bay/status", "online", retain=True)
        broker.publish(topic, report(7), retain=True)
        gateway.api.put("/api/bridge", json=broker.login).raise_for_status()
        bridge = gateway.core.adapters.bridge
        eventually(lambda: bridge._keeping_up and not bridge._link._asked)
        broker.publish("espresense/rooms/spare/telemetry", "{}", qos=0)
        eventually(lambda: gateway.get("/api/presence")["receivers"] == ["spare"])
        assert fault() == "Nothing has come from it yet."
        assert gateway.get("/api/presence")["beacons"][0]["heard"] is None
        eventually(hears_kim)
        broker.publish("espresense/rooms/bay/status", "offline", retain=True)
        eventually(lambda: fault() == "It has left the broker.")
        assert near(gateway, patient) == ([], True)
        eventually(hears_kim)
    eventually(lambda: "no connection" in (fault() or ""))
    assert near(gateway, patient) == ([], True)


def test_the_gateways_own_radio_finds_and_follows_a_beacon(gateway, monkeypatch):
    monkeypatch.setattr(ble_scanner, "_ROUND_S", 0.5)
    radio, patient = Radio(gateway, monkeypatch), gateway.admit(ward="East", bed="1")
    frame = bytes.fromhex(f"4c000215{UUID.replace('-', '')}00010007c5")
    beacon = radio.run(radio.device("Beacon", "F0:00:00:00:00:07"))
    every = {"advertising_interval_min": 50, "advertising_interval_max": 50}
    data = bytes(core.AdvertisingData([(MANUFACTURER, frame)]))
    radio.run(beacon.start_advertising(advertising_data=data, **every))
    assert not radio.scanning
    assert gateway.tile(patient)["near"] is None
    gateway.api.post("/api/presence/look").raise_for_status()
    found = eventually(lambda: gateway.get("/api/presence")["found"])
    assert [each["beacon"] for each in found] == [f"{UUID}-1-7"]
    gateway.post("/api/presence/rooms", name="Station", receiver=None, ward="East")
    tie(gateway, 7)
    eventually(lambda: gateway.skip(2) or near(gateway, patient) == ([("Kim", False)], False))
    radio.broken = FileNotFoundError()
    eventually(lambda: near(gateway, patient) == ([], True))


def test_the_ward_follows_people_and_never_shows_the_stale(gateway, floor):
    patient = gateway.admit(ward="East", bed="1")
    floor.carrier("Ana"), floor.carrier("Kim")
    floor.wait(15, Ana="bay2", Kim="bay1")
    assert near(gateway, patient) == ([("Kim", True), ("Ana", False)], False)
    floor.wait(30, Kim="canteen")
    assert near(gateway, patient) == ([("Ana", False)], False)
    floor.wait(35, Ana=None)
    for flag in ("retained", "queued"):
        floor.publish("devices/any/bay1", report(1), **{flag: True})
    assert gateway.tile(patient)["near"]["state"] == "unknown"
    assert floor.states() == {"Ana": "unknown", "Kim": "in_room"}
    floor.working.remove("bay1")
    floor.wait(120, step=30)
    assert near(gateway, patient) == ([], True)
    checks = {each["name"]: each for each in gateway.get("/api/status")["checks"]}
    assert checks["Presence"]["detail"] == "Bay 1: It has stopped sending."


def test_a_beacon_on_a_desk_is_not_near_until_it_moves(gateway, floor):
    patient = gateway.admit(ward="East", bed="1")
    floor.carrier("Kim")
    floor.wait(660, step=15, Kim="bay1")
    assert (floor.states(), near(gateway, patient)) == ({"Kim": "still"}, ([], False))
    floor.wait(30, Kim="bay2")
    assert near(gateway, patient) == ([("Kim", False)], False)


def test_staff_see_what_is_kept_and_it_is_kept_briefly_in_memory(gateway, floor):
    floor.carrier("Kim")
    kim = gateway.client(gateway.post("/api/tokens", name="Kim", role="clinician")["token"])
    written, put = [], gateway.core.store.log.put
    gateway.core.store.log.put = lambda record, *more: written.append(record) or put(record, *more)
    floor.wait(60, Kim="bay1")
    floor.publish("devices/any/bay1", report(99))
    assert written == []
    assert gateway.core.presence.found == {}
    own = kim.get("/api/account/presence").json()
    assert (own["beacon"]["room"], own["levels_db"]) == ("Bay 1", [["Bay 1", -6]])
    assert gateway.get("/api/account/presence")["beacon"] is None
    floor.wait(660, step=60, Kim=None)
    own = kim.get("/api/account/presence").json()
    assert (own["beacon"]["heard"], own["since"], own["samples_db"]) == (None, None, [])
    assert all(f'"{kind}"' in local_kinds() for kind in ("Badge", "Room", "PresenceRules"))


def test_a_beacon_takes_nothing_to_its_next_carrier_or_through_a_restart(gateway, floor):
    badge = floor.carrier("Kim")
    floor.wait(15, Kim="bay1")
    ana = gateway.post("/api/users", name="Ana", role="viewer")["id"]
    given = {"beacon": f"{UUID}-1-1", "user_id": ana}
    gateway.api.put(f"/api/presence/beacons/{badge}", json=given).raise_for_status()
    assert floor.states() == {"Ana": "unknown"}
    floor.wait(15)
    assert floor.states() == {"Ana": "in_room"}
    gateway.stop()
    gateway.start(ready=False)
    assert floor.states() == {"Ana": "unknown"}
    gateway.patch(f"/api/users/{ana}", disabled=True)
    floor.wait(15)
    assert floor.states() == {"Ana": "unknown"}


def test_a_bad_set_up_is_refused_with_its_cause(gateway, floor):
    floor.carrier("Kim")
    ana = gateway.post("/api/users", name="Ana", role="clinician")["id"]
    wall = gateway.post("/api/users", name="Wall", role="display")["id"]
    role = gateway.post("/api/contacts", name="On call", rota=[])["id"]
    free = f"{UUID}-1-9"
    for kind, body, cause in [
        ("beacons", {"beacon": "7", "user_id": ana}, "UUID, major and minor"),
        ("beacons", {"beacon": f"{UUID}-1-1", "user_id": ana}, "Kim's"),
        ("beacons", {"beacon": free, "user_id": floor.users["Kim"]}, "already has"),
        ("beacons", {"beacon": free, "user_id": wall}, "only ward staff"),
        ("beacons", {"beacon": free, "user_id": "x"}, "no user"),
        ("beacons", {"beacon": free, "user_id": ana, "contact_id": role}, "duty role"),
        ("rooms", {"name": "Bay", "receiver": "bay1"}, "in Bay 1"),
        ("rooms", {"name": "Bay", "receiver": "a/#"}, "receiver"),
    ]:
        assert cause in gateway.api.post(f"/api/presence/{kind}", json=body).json()["detail"]
