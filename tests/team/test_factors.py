"""Second factors, on one gateway that is behind a proxy and so on a network."""

import re
from contextlib import closing

import pytest
from argon2 import PasswordHasher

from fogward.cli import users
from tests.harness import Harness, eventually
from tests.receivers import PlayedModem
from tests.team.screens import PASSWORD, Key, Screen, signed_in

NUMBER = "+254712345678"


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    harness = Harness(tmp_path_factory.mktemp("factors"))
    harness.listening = {"proxies": ("127.0.0.9",)}
    harness.start(ready=False)
    harness.core.accounts.passwords._hasher = PasswordHasher(1, 8, 1)
    yield harness
    harness.stop()


def follow(screen, link):
    return screen.post("/api/session/link", secret=link.strip().split("#")[1], password=PASSWORD)


def test_an_apps_code_is_asked_for_and_works_once(gateway):
    joy = signed_in(gateway)
    code, _ = joy.add_app()
    there, typed = joy.another(), code()
    reply = there.sign_in()
    assert (reply.status_code, reply.json()["methods"]) == (202, ["app", "recovery"])
    assert there.status("/api/ward") == 401
    assert there.with_code(f" {typed[:3]} {typed[3:]}").status_code == 200
    assert "has been used" in joy.another().with_code(typed).json()["detail"]
    gateway.skip(30)
    assert joy.another().with_code(code(90)).status_code == 401
    arabic = code().translate(str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩"))
    assert joy.another().with_code(arabic).status_code == 200


def test_a_wrong_code_names_the_clock_only_when_the_clocks_differ(gateway):
    joy = signed_in(gateway)
    code, _ = joy.add_app()
    refusal = joy.with_code(code(420), time=gateway.now(420)).json()["detail"]
    assert "the gateway's clock is 7 min behind this device's" in refusal
    assert joy.with_code(code(420), time=gateway.now()).json()["detail"] == "the code is wrong"


def test_guesses_are_slowed_but_a_recovery_code_still_works_once(gateway):
    joy = signed_in(gateway)
    code, spare = joy.add_app()
    assert [joy.with_code(code(600)).status_code for _ in range(6)] == [401] * 5 + [429]
    assert [joy.with_code(spare[0].upper()).status_code for _ in range(2)] == [200, 401]
    renewed = joy.post("/api/account/recovery").json()["recovery_codes"]
    assert [joy.with_code(each[1]).status_code for each in (spare, renewed)] == [401, 200]
    stored = b"".join(file.read_bytes() for file in gateway.data.glob("fogward.db*"))
    assert renewed[2].replace("-", "").encode() not in stored.replace(b"-", b"")


def test_a_first_step_ends_with_its_use_with_time_and_with_a_reset(gateway):
    joy = signed_in(gateway)
    _, spare = joy.add_app()

    def finish(ticket):
        return joy.post("/api/session/code", ticket=ticket, code=spare.pop()).status_code

    used, late = (joy.sign_in().json()["ticket"] for _ in range(2))
    assert [finish(used), finish(used)] == [200, 401]
    gateway.skip(601)
    undone = joy.sign_in().json()["ticket"]
    assert finish(late) == 401
    gateway.post(f"/api/users/{joy.user['id']}/reset")
    assert finish(undone) == 401


def test_a_texted_code_goes_by_the_modem_and_is_never_stored(gateway, tmp_path):
    with closing(PlayedModem(tmp_path / "modem")) as modem:
        channel = gateway.post("/api/channels", name="Modem", port=str(modem.path))["id"]
        eventually(lambda: gateway.core.messages.courier(channel))

        def texted(number):
            eventually(lambda: len(modem.sent) == number)
            assert NUMBER in str(modem.sent[-1])
            return re.search(r"(\d{6}) is your", str(modem.sent[-1]))[1]

        joy = signed_in(gateway)
        assert joy.post("/api/account/text", channel_id=channel, number="0712").status_code == 422
        offer = joy.post("/api/account/text", channel_id=channel, number="+254 712 345678").json()
        assert joy.another().sign_in().status_code == 200
        assert joy.post("/api/account/confirm", code=texted(1), **offer).status_code == 200

        ticket = joy.sign_in().json()["ticket"]
        asked = [joy.post("/api/session/text", ticket=ticket).status_code for _ in range(4)]
        assert asked == [204] * 3 + [429]
        assert joy.with_code(texted(4)).status_code == 401
        assert joy.post("/api/session/code", ticket=ticket, code=texted(4)).status_code == 200
        stored = b"".join(file.read_bytes() for file in gateway.data.glob("fogward.db*"))
        assert b"sign-in code" not in stored
        assert f'"{texted(4)}"'.encode() not in stored
    refusal = joy.post("/api/session/text", ticket=joy.sign_in().json()["ticket"])
    assert "could not be sent" in refusal.json()["detail"]
    gateway.api.delete(f"/api/channels/{channel}")


def test_a_passkey_signs_in_alone_only_if_it_checked_who_holds_it(gateway):
    joy = signed_in(gateway)
    key, there = joy.add_passkey(), joy.another()
    assert there.with_passkey(key, verified=False).status_code == 401
    ticket = there.sign_in().json()["ticket"]
    assert there.with_passkey(key, ticket, verified=False).status_code == 200
    assert Screen(gateway).with_passkey(key).json()["name"] == joy.user["name"]


def test_a_passkey_is_refused_if_replayed_misplaced_copied_or_not_theirs(gateway):
    joy, sam = signed_in(gateway), signed_in(gateway)
    key, sams, there = joy.add_passkey(), sam.add_passkey(), joy.another()
    assert there.with_passkey(key).status_code == 200
    forged = Key()
    forged.id, forged.count = key.id, 99
    refused = [
        there.post("/api/session/passkey", **there.last_answer),
        there.with_passkey(key, origin="https://elsewhere.example"),
        there.with_passkey(forged),
        there.with_passkey(Key()),
        there.with_passkey(sams, there.sign_in().json()["ticket"]),
    ]
    key.count = 0
    gateway.patch(f"/api/users/{sam.user['id']}", disabled=True)
    refused += [there.with_passkey(key), there.with_passkey(sams)]
    assert [reply.status_code for reply in refused] == [401] * 7
    for junk in ({}, {"id": 1}, there.last_answer["credential"] | {"response": {"signature": []}}):
        ticket = there.post("/api/session/challenge").json()["ticket"]
        assert there.post("/api/session/passkey", ticket=ticket, credential=junk).status_code == 422


def test_an_admin_without_a_factor_answers_alarms_and_does_no_admin_work(gateway):
    gateway.send(gateway.device(gateway.admit()), {"glucose": 2})
    imani = signed_in(gateway, "admin")
    earlier = imani.another()
    assert earlier.sign_in().json()["needs_factor"]
    begun = earlier.post("/api/account/challenge").json()
    alarm_id = gateway.alarms()["glucose_low"]["id"]
    assert imani.post(f"/api/alarms/{alarm_id}/acknowledge").status_code == 200
    assert "second factor" in imani.post("/api/tokens", name="x", role="admin").json()["detail"]

    imani.add_app()
    assert [each.status("/api/users") for each in (imani, earlier)] == [200, 403]
    made = Key().create(begun["options"], earlier.origin)
    late = earlier.post("/api/account/passkeys", ticket=begun["ticket"], credential=made, name="x")
    assert (late.status_code, earlier.post("/api/account/app").status_code) == (422, 403)
    assert imani.call("DELETE", "/api/account/factors/app").status_code == 409


def test_no_reset_gets_round_an_admins_factor_but_the_console_recovers_them(gateway, capsys):
    imani = signed_in(gateway, "admin")
    imani.add_app()
    path = f"/api/users/{imani.user['id']}/reset"
    assert gateway.api.post(path, json={"clear_factors": True}).status_code == 409
    assert follow(imani, gateway.post(path)["link"]).status_code == 202
    assert imani.status("/api/ward") == 401
    gateway.post(path, password=PASSWORD)
    assert [imani.with_code("000").status_code for _ in range(6)][-1] == 429

    users.reset(imani.user["name"], data=gateway.data)
    assert follow(imani, capsys.readouterr().out).json()["needs_factor"]
    imani.add_app()
    assert imani.status("/api/users") == 200


def test_factors_change_only_soon_after_signing_in_or_by_an_admins_reset(gateway):
    joy = signed_in(gateway)
    code, _ = joy.add_app()
    gateway.skip(601)
    assert joy.call("DELETE", "/api/account/factors/app").status_code == 403
    joy.with_code(code())
    assert joy.call("DELETE", "/api/account/factors/app").status_code == 204
    assert joy.client.get("/api/account").json()["recovery_codes"] == 0
    key = joy.add_passkey()
    gateway.post(f"/api/users/{joy.user['id']}/reset", password=PASSWORD, clear_factors=True)
    assert (joy.with_passkey(key).status_code, joy.sign_in().status_code) == (401, 200)
