"""A gateway with a public name: behind nginx, and with certificate files of its own."""

import json
import shutil
import socket
import ssl
from zoneinfo import ZoneInfo

import httpx
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from fogward.cli.gateway import serve
from fogward.domain.errors import InvalidError
from fogward.gateway.gateway import Site
from fogward.security.certificates import server_files
from fogward.security.public_certificate import PublicCertificate
from fogward.web import tls
from fogward.web.public import public_origin
from fogward.web.server import Address, Listeners, in_background
from tests.harness import eventually
from tests.phones import invite, secret_of
from tests.public import HOST, behind_nginx, client
from tests.web.test_access import PASSWORD


@pytest.fixture
def nginx(gateway, tmp_path):
    with behind_nginx(gateway, tmp_path / "nginx") as public:
        yield public


def guesses(browser, claimed):
    """Return the replies to six wrong passwords, each claiming to be from another address."""
    body = {"name": "nurse", "password": "wrong"}
    headers = ({"X-Forwarded-For": f"{claimed}.{number}"} for number in range(6))
    return [browser.post("/api/session", json=body, headers=each).status_code for each in headers]


def test_behind_nginx_a_phone_joins_and_a_nurse_hears_its_call(gateway, nginx, tmp_path):
    (port, ca), ada = nginx, gateway.admit()
    gateway.admit()
    gateway.post("/api/users", name="nurse", role="clinician", password=PASSWORD)
    invitation = invite(gateway, ada)
    assert invitation["link"].startswith(f"https://{HOST}:{port}/home#")
    with client(port, ca) as phone, client(port, ca) as nurse:
        assert "max-age" in phone.get("/home").headers["strict-transport-security"]
        joined = phone.post("/api/phone", json={"secret": secret_of(invitation)})
        signed = nurse.post("/api/session", json={"name": "nurse", "password": PASSWORD})
        for reply in (joined, signed):
            (cookie,) = reply.cookies.jar
            assert (cookie.secure, cookie.has_nonstandard_attr("HttpOnly")) == (True, True)
        assert nurse.get("/api/patients?limit=1").json()["next"].startswith(gateway.public_url)

        def listen(reply, origin=gateway.public_url):
            return connect(
                f"wss://{HOST}:{port}/api/live",
                sock=socket.create_connection(("127.0.0.1", port)),
                ssl=ssl.create_default_context(cafile=ca),
                origin=origin,
                additional_headers={"Cookie": "=".join(*reply.cookies.items())},
            )

        with listen(signed) as stream:
            entry = {"id": "0" * 16, "time": gateway.now(), "help": True}
            csrf = {"X-CSRF-Token": joined.json()["csrf_token"]}
            phone.post(f"/api/patients/{ada}/home/entries", json=entry, headers=csrf)
            assert eventually(lambda: json.loads(stream.recv(5)).get("alarms"))[0]["kind"] == "help"
        for refused in ((joined,), (signed, f"http://{HOST}:{port}")):
            with listen(*refused) as stream, pytest.raises(ConnectionClosed, match="4401"):
                stream.recv(5)
        assert nurse.get("/health", headers={"Host": "elsewhere.example"}).status_code == 421
    log = (tmp_path / "nginx" / "access.log").read_text()
    assert "POST /api/phone" in log
    assert secret_of(invitation) not in log


def test_behind_nginx_each_client_is_throttled_by_its_real_address(nginx):
    with client(*nginx, "127.0.0.2") as one, client(*nginx, "127.0.0.3") as another:
        assert guesses(one, "192.0.2") == [401] * 5 + [429]
        assert (
            another.post("/api/session", json={"name": "nurse", "password": "x"}).status_code == 401
        )


def test_forwarded_headers_are_not_believed_from_anyone_else(gateway):
    gateway.public_url, gateway.listening = f"https://{HOST}", {"proxies": ("127.0.0.9",)}
    gateway.restart()
    assert guesses(gateway.client(), "192.0.2") == [401] * 5 + [429]
    refusal = gateway.api.get("/health", headers={"Host": HOST, "X-Forwarded-Proto": "https"})
    assert (refusal.status_code, "--proxy" in refusal.text) == (421, True)


def test_a_renewed_certificate_is_picked_up_with_no_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(tls, "LOOK_EVERY_S", 0.02)
    old, new = (server_files(tmp_path / name, [HOST]) for name in ("old", "new"))
    here = Address("127.0.0.1", 0)
    site = Site(tmp_path / "data", ZoneInfo("UTC"), public_url=f"https://{HOST}")
    with in_background(
        site, Listeners(here, certificate=(old.certificate, old.key), for_command=True)
    ) as served:
        port = httpx.URL(served.url).port

        def trusted_by(ca):
            with client(port, ca) as phone:
                return phone.get("/home/manifest.json").is_success

        def is_well():
            return {check.name: check.ok for check in served.gateway.checks()}["Public certificate"]

        with client(port, old.ca) as connected:
            connected.get("/home/manifest.json")
            shutil.copy(new.certificate, old.certificate)
            eventually(lambda: served.gateway.certificate and not is_well())
            assert trusted_by(old.ca)
            shutil.copy(new.key, old.key)
            eventually(is_well)
            assert trusted_by(new.ca)
            assert connected.get("/home/manifest.json").is_success
        site_authority = ssl.create_default_context(cafile=served.console.ca_file)
        assert httpx.get(f"{served.url}/ca.pem", verify=site_authority).is_success


def test_wrong_settings_are_named(tmp_path):
    files = server_files(tmp_path, ["other.example"])
    with pytest.raises(InvalidError, match=f"other.example.* and not {HOST}"):
        PublicCertificate(files.certificate, files.key, HOST)
    assert public_origin("HTTPS://Ward.Example.org:443/") == "https://ward.example.org"
    for cause, options in {
        "https address": {"public_url": "ward.example.org"},
        "no path": {"public_url": "https://example.org/ward"},
        "go together": {"certificate": files.certificate},
        "not an address": {"proxy": ("*",)},
        "anyone else": {"proxy": ("0.0.0.0/0",)},
    }.items():
        with pytest.raises(InvalidError, match=cause):
            serve(data=tmp_path, **options)
