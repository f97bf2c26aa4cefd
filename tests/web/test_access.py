"""Who may do what, on every route and stream."""

import json
import re
import stat
from pathlib import Path

import pytest
from litestar.routes import HTTPRoute
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from fogward.security.roles import ALLOWED
from fogward.web.app import create_app

PASSWORD = "correct horse"
OPEN_TO_ALL = {
    "/health",
    "/ca.pem",
    "/ack",
    "/api/ack",
    "/api/ack/look",
    "/api/openapi.json",
    "/api/session",
    "/api/session/link",
    "/api/session/code",
    "/api/session/text",
    "/api/session/challenge",
    "/api/session/passkey",
    "/sign-in",
    "/welcome",
    "/api/phone",
    "/home",
    "/home/worker.js",
    "/home/manifest.json",
}


def routes(gateway):
    for route in create_app(gateway.core).routes:
        handlers = route.route_handlers if isinstance(route, HTTPRoute) else [route.route_handler]
        for handler in handlers:
            for method in getattr(handler, "http_methods", {"STREAM"}) - {"OPTIONS"}:
                yield method, route.path, handler.opt.get("action")


def signed_in(gateway, name="nurse", role="clinician"):
    gateway.post("/api/users", name=name, role=role, password=PASSWORD)
    browser = gateway.client()
    reply = browser.post("/api/session", json={"name": name.upper(), "password": PASSWORD})
    return browser, {"X-CSRF-Token": reply.json()["csrf_token"]}, reply


def listen(gateway, **headers):
    return connect(gateway.url.replace("http", "ws") + "/api/live", additional_headers=headers)


def test_every_route_and_stream_is_in_the_table(gateway):
    found = list(routes(gateway))
    assert ("STREAM", "/api/live", "view") in found
    assert [route for route in found if route[2] not in ALLOWED] == []
    public = {path for _, path, action in found if action == "enter"}
    assert {path for path in public if not path.startswith("/static")} == OPEN_TO_ALL


def test_every_route_refuses_every_role_that_the_table_does(gateway):
    tokens = {role: gateway.token_for(role) for role in ("admin", "clinician", "viewer", "officer")}
    tokens |= {"device": gateway.device()["token"], None: None}
    clients = {role: gateway.client(token) for role, token in tokens.items()}
    link = gateway.post("/api/users", name="Station", role="display")["link"]
    display = clients["display"] = gateway.client()
    session = display.post("/api/session/link", json={"secret": link.partition("#")[2]}).json()
    display.headers["X-CSRF-Token"] = session["csrf_token"]
    for method, path, action in routes(gateway):
        for role, client in clients.items():
            if method != "STREAM" and action != "enter":
                reply = client.request(method, re.sub(r"{.*?}", "x", path), json={})
                refusal = None if role in ALLOWED[action] else 403 if role else 401
                got = reply.status_code if reply.status_code in (401, 403, 500) else None
                assert got == refusal, (role, method, path)


def test_the_docs_list_every_action():
    text = (Path(__file__).parents[2] / "docs" / "security.md").read_text()
    assert [action for action in ALLOWED if f"`{action}`" not in text] == []


def test_a_clinician_assigns_devices_but_does_not_manage_them(gateway):
    nurse, path = (
        gateway.client(gateway.token_for("clinician")),
        f"/api/devices/{gateway.device()['id']}",
    )
    assert nurse.patch(path, json={"patient_id": gateway.admit()}).status_code == 200
    assert nurse.patch(path, json={"interval_s": 3600}).status_code == 403


def test_the_first_link_makes_one_admin(gateway):
    secret = gateway.call(gateway.core.accounts.welcome_link)
    browser, body = gateway.client(), {"secret": secret, "name": "Sam", "password": PASSWORD}
    assert browser.post("/api/session/link", json={"secret": secret}).status_code == 409
    assert browser.post("/api/session/link", json=body | {"password": "short"}).status_code == 422
    assert browser.post("/api/session/link", json=body).status_code == 200
    assert browser.get("/api/status").status_code == 200
    assert (
        gateway.client().post("/api/session/link", json=body | {"name": "Eve"}).status_code == 401
    )
    assert gateway.client(secret).get("/api/status").status_code == 401


def test_a_session_needs_its_csrf_token_and_our_origin(gateway):
    browser, csrf, reply = signed_in(gateway)
    assert {"HttpOnly", "SameSite=lax"} <= set(reply.headers["set-cookie"].split("; "))

    def admit(headers):
        return browser.post("/api/patients", json={"name": "A"}, headers=headers).status_code

    assert admit({}) == admit({"X-CSRF-Token": "0" * 64}) == 403
    assert admit(csrf | {"Origin": "http://elsewhere.example"}) == 403
    assert admit(csrf | {"Origin": gateway.url}) == 201


def test_a_session_survives_a_restart_and_ends_at_sign_out_or_with_age(gateway):
    browser, csrf, _ = signed_in(gateway)
    other, _, _ = signed_in(gateway, "doctor")
    cookies = [dict(each.cookies) for each in (browser, other)]
    gateway.restart()

    def request(method, path, cookie):
        client = gateway.client()
        client.cookies = cookie
        return client.request(method, path, headers=csrf).status_code

    assert request("DELETE", "/api/session", cookies[0]) == 204
    assert [request("GET", "/api/ward", each) for each in cookies] == [401, 200]
    gateway.skip(8 * 86400)
    assert request("GET", "/api/ward", cookies[1]) == 401


def test_sign_in_is_throttled_and_does_not_tell_names(gateway):
    signed_in(gateway)

    def attempt(name, password):
        return gateway.client().post("/api/session", json={"name": name, "password": password})

    assert attempt("nobody", "wrong").json() == attempt("nurse", "wrong").json()
    assert [attempt("nurse", "wrong").status_code for _ in range(5)] == [401] * 4 + [429]
    assert attempt("nurse", PASSWORD).status_code == 429
    gateway.skip(6)
    assert attempt("nurse", PASSWORD).status_code == 200


def test_no_secret_is_stored_and_the_folder_is_private(gateway):
    browser, _, _ = signed_in(gateway)
    secrets = [gateway.token, gateway.device()["token"], PASSWORD, *browser.cookies.values()]
    stored = b"".join(file.read_bytes() for file in gateway.data.iterdir())
    assert b"$argon2id$" in stored
    assert [secret for secret in secrets if secret.encode() in stored] == []
    for path in (gateway.data, *gateway.data.iterdir()):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path


def test_the_stream_refuses_strangers_devices_and_other_sites(gateway):
    browser, _, _ = signed_in(gateway)
    cookie = "=".join(*browser.cookies.items())
    for headers in (
        {},
        {"Authorization": f"Bearer {gateway.device()['token']}"},
        {"Cookie": cookie, "Origin": "http://elsewhere.example"},
    ):
        with listen(gateway, **headers) as socket, pytest.raises(ConnectionClosed, match="4401"):
            socket.recv(5)


def test_the_stream_gives_a_snapshot_then_news_until_the_session_ends(gateway):
    browser, csrf, _ = signed_in(gateway)
    cuff = gateway.device(gateway.admit())
    with listen(gateway, Cookie="=".join(*browser.cookies.items())) as socket:
        assert [json.loads(socket.recv(5))["type"] for _ in range(2)] == ["alarms", "ward"]
        gateway.send(cuff, {"spo2": 70})
        while not (message := json.loads(socket.recv(5))).get("alarms"):
            pass
        assert message["alarms"][0]["kind"] == "spo2_low"
        browser.delete("/api/session", headers=csrf)
        with pytest.raises(ConnectionClosed, match="4401"):
            [socket.recv(5) for _ in range(10)]
