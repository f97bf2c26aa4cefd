"""A ward behind one address can sign in, and a rebuild does not make a password enough."""

import shutil

import pytest
from argon2 import PasswordHasher

from fogward.gateway.uplink.twin_rebuild import rebuild
from tests.harness import Harness
from tests.team.protecting import started
from tests.team.screens import PASSWORD, Screen, signed_in


@pytest.fixture
def site(tmp_path):
    harness = started(Harness(tmp_path / "data"))
    harness.core.accounts.passwords._hasher = PasswordHasher(1, 8, 1)
    yield harness
    harness.stop()


def guess(screen, name):
    return screen.post("/api/session", name=name, password="a wrong guess").status_code


def test_a_wards_slips_do_not_add_up_over_a_day(site):
    screen = Screen(site)
    for number in range(72):
        assert [guess(screen, f"nurse {number}"), guess(screen, f"nurse {number}")] == [401, 401]
        site.skip(20 * 60)


def test_guesses_from_the_wards_own_address_keep_no_locked_screen_waiting(site):
    nurse, colleague, stranger = signed_in(site), signed_in(site), Screen(site)
    nurse.post("/api/session/lock")
    names = [nurse.user["name"]] * 6 + [f"name {number}" for number in range(26)]
    assert [guess(stranger, name) for name in names].count(429) == 2
    assert colleague.another().sign_in().status_code == 429
    assert nurse.sign_in().status_code == 200
    nurse.post("/api/session/lock")
    over = nurse.post("/api/session", name=colleague.user["name"], password=PASSWORD)
    assert over.status_code == 200


def test_more_screens_give_no_more_guesses_at_a_colleague(site):
    insider, admin = signed_in(site), signed_in(site, "admin")
    assert [guess(insider, admin.user["name"]) for _ in range(6)] == [401] * 5 + [429]
    second = insider.another()
    second.sign_in()
    assert guess(second, admin.user["name"]) == 429


def test_after_a_rebuild_an_admins_password_answers_alarms_and_no_more(district):
    clinic = district.clinic()
    admin, nurse, without = (signed_in(clinic, role) for role in ("admin", "clinician", "admin"))
    admin.add_app(), nurse.add_app()
    url = clinic.get("/api/hub")["url"]
    district.synced(clinic)
    clinic.stop(), shutil.rmtree(clinic.data)
    rebuild(url, district.invite(clinic.name), clinic.data, lambda rows: None)
    clinic.start(ready=False)
    admin = admin.another()

    for screen, allowed in ((nurse.another(), 200), (without.another(), 200), (admin, 403)):
        assert screen.sign_in().status_code == 200
        assert screen.status("/api/alarms") == 200
        assert screen.post("/api/account/app").status_code == allowed
    assert admin.status("/api/users") == 403
    assert admin.client.get("/api/account").json()["factors_lost"]

    console = clinic.client(clinic.core.accounts.console_token)
    reset = {"clear_factors": True, "password": PASSWORD}
    console.post(f"/api/users/{admin.user['id']}/reset", json=reset).raise_for_status()
    admin.sign_in()
    admin.add_app()
    assert admin.status("/api/users") == 200
