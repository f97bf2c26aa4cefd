"""Sessions: their list, their lock, and the alarms that outlast both."""

import pytest
from argon2 import PasswordHasher
from websockets.exceptions import ConnectionClosed

from fogward.web.server import Address
from tests.harness import Harness
from tests.hl7 import turn_on
from tests.syncing import rows
from tests.team.screens import Screen, signed_in

IDLE_S, DAY_S = 15 * 60 + 1, 86400


def start(harness):
    harness.start(ready=False)
    harness.core.accounts.passwords._hasher = PasswordHasher(1, 8, 1)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    harness = Harness(tmp_path_factory.mktemp("lock"))
    start(harness)
    yield harness
    harness.stop()


def raise_alarm(gateway, bed):
    cuff = gateway.device(gateway.admit("Ada Obi", bed=bed), name="Ada's cuff")
    gateway.send(cuff, {"glucose": 2})


def test_only_a_persons_touch_puts_off_the_lock(gateway):
    busy, idle = signed_in(gateway), signed_in(gateway)
    for _ in range(2):
        gateway.skip(IDLE_S / 2)
        busy.post("/api/session/activity")
        idle.status("/api/ward")
    assert (busy.status("/api/ward"), idle.status("/api/ward")) == (200, 401)
    assert idle.post("/api/session/activity").status_code == 401
    assert gateway.api.put("/api/idle-lock", json={"minutes": 1}).status_code == 422
    gateway.api.put("/api/idle-lock", json={"minutes": 0})
    gateway.skip(DAY_S)
    assert (busy.status("/api/ward"), idle.status("/api/ward")) == (200, 401)
    gateway.api.put("/api/idle-lock", json={"minutes": 15})


def test_a_locked_or_expired_screen_gets_alarms_and_no_name(gateway):
    joy = signed_in(gateway)
    with joy.listen() as until:
        gateway.skip(IDLE_S)
        until("locked")
        for _ in range(6):
            refusal = joy.post("/api/session", name=joy.user["name"], password="wrong")
        assert refusal.status_code == 429
        raise_alarm(gateway, "East 4")
        said = until("locked", "glucose_low")
        assert ("East 4" in said, "Ada" in said) == (True, False)
        gateway.skip(30 * DAY_S)
        raise_alarm(gateway, "East 6")
        until("locked", "East 6")
        gateway.call(gateway.core.accounts.forget_expired)
        raise_alarm(gateway, "East 5")
        until("locked", "East 5")
        page = joy.client.get("/patients", headers={"Accept": "text/html"}).text
        assert ("Locked" in page, "Ada" in page, joy.status("/api/alarms")) == (True, False, 401)
        joy.sign_in()
        until("ward", "Ada Obi")


def test_a_lock_outlasts_a_restart_and_an_abandoned_session_is_forgotten(gateway):
    joy = signed_in(gateway)
    assert joy.post("/api/session/lock").status_code == 204
    gateway.stop()
    start(gateway)
    back = joy.another()
    back.client.cookies = joy.client.cookies
    assert back.status("/api/ward") == 401
    with back.listen() as until:
        until("locked")
    gateway.skip(15 * DAY_S)
    gateway.call(gateway.core.accounts.forget_expired)
    assert gateway.get("/api/sessions")["items"] == []


def test_the_password_alone_unlocks_ones_own_screen_for_a_shift(gateway):
    joy, sam = signed_in(gateway), signed_in(gateway)
    joy.add_app()
    sam.add_app()
    gateway.skip(11 * 3600)
    assert joy.sign_in().status_code == 200
    sam.user = joy.user
    assert sam.sign_in().status_code == 202
    gateway.skip(2 * 3600)
    assert joy.sign_in().status_code == 202


def test_a_wall_display_never_locks_and_an_idle_nurse_leaves_it(gateway):
    wall = Screen(gateway, signed_in(gateway).user)
    link = gateway.post("/api/users", name="Station", role="display")["link"]
    wall.post("/api/session/link", secret=link.partition("#")[2])
    assert wall.post("/api/session/lock").status_code == 409
    assert wall.sign_in().json()["role"] == "clinician"
    with wall.listen() as until:
        gateway.skip(IDLE_S)
        gateway.admit("Bo Chen")
        until("ward", "Bo Chen")
    assert wall.client.get("/api/session").json()["role"] == "display"


def test_sessions_are_listed_and_ended_by_their_user_or_an_admin(gateway):
    joy, sam = signed_in(gateway), signed_in(gateway)
    phone = joy.another()
    phone.client.headers["User-Agent"] = "Mozilla/5.0 (Linux; Android 14) Chrome/130 Safari/537.36"
    phone.sign_in()
    here, there = joy.client.get("/api/account/sessions").json()["items"]
    assert (here["this"], there["this"], there["browser"]) == (True, False, "Chrome on Android")
    path = f"/api/account/sessions/{there['id']}"
    assert [each.call("DELETE", path).status_code for each in (sam, joy)] == [404, 204]
    assert phone.status("/api/ward") == 401

    joy.post("/api/session/lock")
    assert {each["id"]: each["locked"] for each in gateway.get("/api/sessions")["items"]}[
        here["id"]
    ]
    with joy.listen() as until:
        until("locked")
        gateway.api.delete(f"/api/sessions/{here['id']}")
        with pytest.raises(ConnectionClosed, match="4401"):
            until("ward")


def test_any_way_in_from_a_network_makes_admins_need_a_factor(gateway):
    def restricted(**listening):
        gateway.stop()
        gateway.listening = listening
        start(gateway)
        return signed_in(gateway, "admin").status("/api/users") == 403

    assert restricted(mqtt_plain=Address("0.0.0.0", 0))
    assert not restricted()
    imani, port = signed_in(gateway, "admin"), turn_on(gateway)
    assert imani.status("/api/users") == 200
    gateway.patch("/api/hl7", host="0.0.0.0", port=port)
    assert imani.status("/api/users") == 403
    gateway.patch("/api/hl7", on=False)


def test_a_hub_locks_as_a_gateway_does_and_holds_no_sites_factors(district):
    clinic = district.clinic()
    signed_in(clinic).add_app()
    joy = signed_in(district.hub)
    key = joy.add_passkey()
    joy.post("/api/session/lock")
    raise_alarm(clinic, "East 4")
    for query in ("", f"?site={clinic.site_id}"):
        with joy.listen(query) as until:
            assert "Ada" not in until("locked", "East 4")
    assert joy.with_passkey(key).status_code == 200
    district.synced(clinic)
    copied = str(rows(district.copy_of(clinic)))
    assert ("Ada Obi" in copied, "totp" in copied, "Sitting" in copied) == (True, False, False)
