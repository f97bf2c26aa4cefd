"""Secrets at rest, private files, and what reaches logs and URLs."""

import logging
import os
import shutil
import stat
from contextlib import closing

import httpx
import msgspec
import pytest

from fogward.cli.checks.secrets import secrets
from fogward.cli.checks.visit import visiting
from fogward.domain.bridge import Broker
from fogward.domain.messages import Channel
from fogward.domain.sealed import has_lost_secret
from fogward.domain.sync import Doorway, Enrolment
from fogward.domain.time import moment
from fogward.gateway.audit import verifying
from fogward.gateway.logs import Discreet, frames_in
from fogward.gateway.restore import restore
from fogward.gateway.uplink.calls import Reply
from fogward.security.certificates import server_files
from fogward.store import database, shipment
from fogward.store.vault import KEY_FILE, Vault
from fogward.web.hub.dispatch import relayed
from tests.harness import Harness, eventually
from tests.team.protecting import holding, started
from tests.team.screens import PASSWORD, Screen

SECRET = "c4n4ry-s3cret"
URL = f"json://user:{SECRET}@127.0.0.1:9/"


@pytest.fixture
def site(tmp_path):
    harness = started(Harness(tmp_path / "data"))
    yield harness
    harness.stop()


def add_channel(site):
    return site.post("/api/channels", name="Pager", url=URL)["id"]


def urls(site):
    return [each.url for each in site.core.messages.directory.channels]


def is_whole(site):
    return not any(log.flaws for log in verifying.verify(site.data))


def nurse_with_app(site):
    user = site.post("/api/users", name="Nia", role="clinician", password=PASSWORD)
    screen = Screen(site, user)
    screen.sign_in()
    return screen, *screen.add_app()


def test_a_field_named_like_a_secret_is_sealed():
    for kind in filter(lambda kind: kind.local, shipment.kinds().values()):
        named = {"password", "private", "token", "totp_secret"} & set(kind.__struct_fields__)
        assert named <= set(kind.secrets), kind
    assert all(kind.local for kind in shipment.kinds().values() if kind.secrets)


def test_a_sealed_secret_opens_only_unchanged_and_in_its_own_place(tmp_path):
    vault, broker = Vault(tmp_path), Broker(host="h", password=SECRET)
    body = vault.seal(Broker, msgspec.json.encode(broker).decode())

    def opened(text):
        return msgspec.json.decode(Vault(tmp_path).open(Broker, text), type=Broker)

    assert SECRET not in body
    assert opened(body) == broker
    assert has_lost_secret(opened(body.replace(broker.id, "another")))
    sealed = msgspec.json.decode(body)["password"]
    assert has_lost_secret(opened(body.replace(sealed, sealed + "00")))


def test_a_nested_secret_is_sealed(tmp_path):
    enrolment = Enrolment(url="u", name="n", token=SECRET, authority=None, joined=moment(0))
    enrolment = msgspec.structs.replace(enrolment, doorway=Doorway(None, SECRET))
    assert SECRET not in Vault(tmp_path).seal(Enrolment, msgspec.json.encode(enrolment).decode())


def test_an_earlier_releases_secrets_are_sealed_and_leave_no_byte(tmp_path, monkeypatch):
    site = Harness(tmp_path / "data")
    with monkeypatch.context() as earlier:
        earlier.setattr(Vault, "seal", lambda self, kind, body: body)
        add_channel(started(site))
        channels = site.core.messages.directory.channels
        for _ in range(200):  # Enough to split pages.
            site.call(lambda: channels.change(channels.only(), "edited"))
        site.stop()
    assert holding(site.data, SECRET) == ["fogward.db"]
    assert urls(started(site)) == [URL]
    site.stop()
    assert holding(site.data, SECRET, "PRIVATE KEY") == []
    assert is_whole(site)


def test_secrets_outlast_a_new_key_a_restore_and_a_damaged_store(site, tmp_path):
    add_channel(site)
    old = (site.data / KEY_FILE).read_text().strip()
    assert site.api.post("/api/rotate/secrets-key").status_code == 204
    file = tmp_path / "ward.backup"
    order = {"file": str(file), "passphrase": "a long passphrase"}
    assert site.client(site.running.console.token).post("/api/backups/file", json=order).is_success
    site.stop()
    assert holding(site.data, SECRET, old) == []
    shutil.rmtree(site.data)
    restore(file, site.data, lambda: "a long passphrase", replace=False)
    with closing(database.open_writer(site.data / "fogward.db")) as db:
        page = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'records_current'").get
    with (site.data / "fogward.db").open("r+b") as store:
        store.seek((page - 1) * 4096)
        store.write(b"\xff" * 4096)
    assert urls(started(site)) == [URL]
    assert site.core.store.damaged
    site.skip(1)
    assert "secrets_lost" not in site.alarms()


def test_a_lost_key_alarms_and_opens_nothing_and_can_be_put_back(site):
    add_channel(site)
    screen, code, recovery = nurse_with_app(site)
    patient = site.admit()
    device = site.device(patient)
    site.stop()
    key = (site.data / KEY_FILE).read_text()
    (site.data / KEY_FILE).write_bytes(b"\0\xff")
    with visiting(site.data, {}) as visit:
        assert [each.level for each in secrets(visit)] == ["fault"]
    started(site).send(device, {"spo2": 80})
    site.skip(1)
    alarms = site.alarms()
    assert "spo2_low" in alarms
    assert alarms["secrets_lost"]["priority"] == "high"
    assert "authenticator apps, message channels" in alarms["secrets_lost"]["reason"]
    assert "lost the key" in screen.another().with_code(code()).json()["detail"]
    assert screen.another().with_code(recovery[0]).status_code == 200
    site.stop()
    assert is_whole(site)
    with (site.data / KEY_FILE).open("a") as file:
        file.write(key)
    assert urls(started(site)) == [URL]
    assert Screen(site, screen.user).with_code(code()).status_code == 200
    site.skip(1)
    assert not site.alarms()["secrets_lost"]["holds"]


def test_a_key_deleted_under_a_running_gateway_is_written_again(site):
    key = (site.data / KEY_FILE).read_text()
    (site.data / KEY_FILE).unlink()
    site.skip(1)
    assert (site.data / KEY_FILE).read_text() == key


def test_a_key_that_cannot_be_written_loses_no_secret(tmp_path):
    site = Harness(tmp_path / "data")
    (site.data / f"{KEY_FILE}.new").mkdir(parents=True)
    add_channel(started(site))
    site.skip(1)
    assert "secrets_unsealed" in site.alarms()
    site.stop()
    (site.data / f"{KEY_FILE}.new").rmdir()
    assert [each.url for each in started(site).core.store.queries.current(Channel)] == [URL]
    site.stop()
    assert holding(site.data, SECRET) == []


@pytest.fixture
def no_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def test_every_file_of_a_gateway_and_a_hub_is_private(no_umask, tmp_path, district):
    (tmp_path / "Riverside").mkdir()
    clinic = district.clinic()
    clinic.send(clinic.device(patient := clinic.admit()), {"spo2": 80})
    district.synced(clinic)
    eventually(lambda: district.hub.api.get(f"/api/patients/{patient}").is_success)
    token = clinic.core.uplink.enrolment.token
    for each in (clinic, district.hub):
        server_files(each.data / "tls", [])
        each.post("/api/rotate/authority")
        paths = [each.data, *each.data.rglob("*")]
        assert [p for p in paths if p.exists() and stat.S_IMODE(p.stat().st_mode) & 0o077] == []
    clinic.stop()
    assert holding(clinic.data, token) == []


def test_the_log_quotes_no_value_from_an_exception_or_a_library(site, caplog, monkeypatch):
    name = "Canary Okonkwo"

    def failing(*_, **__):
        try:
            int(name)
        except ValueError as error:
            raise ExceptionGroup(name, [KeyError(name), OSError(2, name, name)]) from error

    caplog.set_level(logging.INFO)
    monkeypatch.setattr(site.core.registry, "admit", failing)
    assert site.api.post(f"/api/patients?search={SECRET}", json={"name": name}).status_code == 500
    assert name in caplog.text
    assert SECRET in caplog.text
    written = "\n".join(map(Discreet().format, caplog.records))
    assert name not in written
    assert SECRET not in written
    assert all(each in written for each in ("A request failed", "in failing", "KeyError"))


def test_a_child_processs_failure_is_logged_without_its_words():
    said = 'Traceback:\n  File "a.py", line 3, in f\n    int(x)\nValueError: Ada\nObi\n'
    assert frames_in(said) == '\n  File "a.py", line 3, in f\nValueError'


def test_a_query_can_come_in_a_header_and_stays_out_of_links(site):
    site.admit("Zoë Obi")
    site.admit("Ben Ray")
    private = {"X-Query": str(httpx.QueryParams(name="Zoë Obi"))}
    found = site.api.get("/api/similar-patients", headers=private).json()["items"]
    assert [each["name"] for each in found] == ["Zoë Obi"]
    assert "Obi" not in site.api.get("/api/patients?limit=1", headers=private).json()["next"]


def test_every_kind_of_reply_has_a_strict_policy(tmp_path):
    site = Harness(tmp_path / "data")
    site.public_url = "https://ward.example.org"
    api, page = started(site).api, {"Accept": "text/html"}
    paths = "/ /api/ward /static/icon.svg /static/none /none /fhir/metadata /api/heart-risk.csv"
    replies = [api.get(path, headers=page) for path in paths.split()]
    replies += [site.client().get(path, headers=page) for path in ("/", "/api/ward")]
    replies += [api.put("/health"), api.options("/health"), api.post("/api/patients")]
    replies.append(api.get("/", headers={"Host": "elsewhere.example.org"}))
    site.stop()
    assert {200, 401, 404, 405, 421} <= {each.status_code for each in replies}
    for reply in replies:
        policy = reply.headers["content-security-policy"]
        assert "default-src 'self'" in policy
        assert "frame-ancestors 'none'" in policy
        assert reply.headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize(
    ("given", "passed", "download"),
    [
        ("application/problem+json", "application/problem+json", False),
        ("text/csv; charset=utf-8", "text/csv", True),
        ("text/javascript", "application/octet-stream", True),
        ("application/json, text/html", "application/octet-stream", True),
    ],
)
def test_a_hub_passes_on_only_json_and_downloads(given, passed, download):
    reply = relayed(Reply(200, [("content-type", given), ("content-disposition", "inline")], b"1"))
    assert reply.headers["content-type"].startswith(passed)
    assert reply.headers.get("content-disposition") == ("attachment" if download else None)


def test_activity_and_a_locked_screens_stream_are_not_in_the_audit_log(site):
    screen = Screen(site, site.post("/api/users", name="Nia", role="clinician", password=PASSWORD))
    screen.sign_in()
    assert screen.post("/api/session/activity").status_code == 204
    screen.post("/api/session/lock")
    with screen.listen() as until:
        until("locked")
    site.admit()
    acts = str(site.get("/api/audit")["items"])
    assert "session/lock" in acts
    assert "activity" not in acts
    assert "viewed" not in acts
