"""`fogward doctor`, on gateways that run, have stopped, were killed, or were never set up."""

import json
import os
import shutil
import socket
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import apsw
import pytest

from fogward.cli import checks
from fogward.cli.checks import adapters, disk, examine
from fogward.cli.checks import visit as visits
from fogward.cli.checks.visit import visiting
from fogward.domain.bluetooth import Pairing
from fogward.domain.bridge import Broker
from fogward.domain.hl7 import Hl7Setup
from fogward.domain.records import Device
from fogward.domain.serial import SerialLink
from fogward.gateway.gateway import Site
from fogward.gateway.views import Check
from fogward.security.certificates import server_files
from fogward.web.server import Address, Listeners, in_background
from tests.commands import ANY_PORT, fogward
from tests.harness import Harness
from tests.receivers import Web

ANYWHERE = {"HTTP": Address("127.0.0.1", 0)}


def doctor(data, listeners=ANYWHERE, contact=None):
    """Return each check's gravest finding."""
    with visiting(data, listeners, contact) as visit:
        findings = list(examine(visit))
    assert all(each.advice for each in findings if each.level != "ok")
    findings.sort(key=lambda each: ["ok", "warning", "fault"].index(each.level))
    return {each.check: each for each in findings}


def faults(*arguments, **options):
    found = doctor(*arguments, **options).items()
    return {name: each.detail for name, each in found if each.level == "fault"}


def state_of(folder):
    return {
        path: (path.stat().st_mode, path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in [folder, *folder.rglob("*")]
    }


@pytest.fixture(scope="module")
def web():
    with closing(Web()) as web:
        yield web


@pytest.fixture(scope="module")
def site(tmp_path_factory, web):
    """A running gateway, with copies of its folder as a stop and as a kill would leave it."""
    root = tmp_path_factory.mktemp("site")
    gateway = Harness(root / "data")
    gateway.start(ready=False)
    hook = gateway.post(
        "/api/channels", name="Hook", url=f"json://{web.address}/{{to}}", takes="name"
    )
    gateway.post("/api/contacts", name="Joy", addresses={hook["id"]: "joy"})
    gateway.admit()
    shutil.copytree(gateway.data, root / "killed")
    gateway.stop()
    shutil.copytree(gateway.data, root / "stopped")
    gateway.start()
    yield gateway
    gateway.stop()


@pytest.fixture
def stopped(site, tmp_path):
    return shutil.copytree(site.data.with_name("stopped"), tmp_path / "a b?#")


def test_a_sound_gateway_has_no_fault_and_sends_nothing(site, web):
    before = site.core.store.log.last_id, len(web.calls)
    found = doctor(site.data)
    assert [each for each in found.values() if each.level == "fault"] == []
    for name in ("Gateway", "HTTP", "MQTT", "Store", "Analysis", "File modes", "Channel Hook"):
        assert found[name].level == "ok", found[name]
    assert (site.core.store.log.last_id, len(web.calls)) == before


def test_a_stopped_gateways_folder_is_left_exactly_as_it_was(stopped):
    server_files(stopped / "tls", [])
    before = state_of(stopped)
    assert faults(stopped) == {}
    assert doctor(stopped)["Channel Hook"].level == "ok"
    assert state_of(stopped) == before


def test_a_killed_gateway_is_a_fault_and_its_wal_is_read_but_not_touched(site):
    killed = site.data.with_name("killed")  # Its port now has a gateway with another token.
    before = state_of(killed)
    found = doctor(killed)
    assert "not stopped properly" in found["Gateway"].detail
    assert (found["Gateway"].level, found["Channel Hook"].level) == ("fault", "ok")
    assert state_of(killed) == before


@pytest.mark.parametrize(("listens", "said"), [(True, "cannot be asked"), (False, "not stopped")])
def test_a_gateway_that_hangs_is_told_from_one_that_is_gone(stopped, monkeypatch, listens, said):
    monkeypatch.setattr(visits, "ANSWER_S", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        url = f"http://127.0.0.1:{port.getsockname()[1]}"
        (stopped / "console.json").write_text(
            json.dumps({"url": url, "token": "", "ca_file": None})
        )
        assert said in faults(stopped)["Gateway"]


def test_the_command_prints_json_and_exits_1_only_on_a_fault(site, tmp_path):
    new = fogward("doctor", "--data", tmp_path / "new", *ANY_PORT)
    assert (new.returncode, list(tmp_path.iterdir())) == (0, [])
    assert "0 faults" in new.stdout
    taken = ["--http", f"127.0.0.1:{site.port}", "--mqtt", "127.0.0.1:0"]
    done = fogward("doctor", "--data", tmp_path / "new", *taken, "--json")
    [fault] = [f for f in map(json.loads, done.stdout.splitlines()) if f["level"] == "fault"]
    assert (done.returncode, fault["check"]) == (1, "HTTP")
    assert "--http" in fault["advice"]


def test_a_test_message_is_sent_when_asked_for(site, web, stopped):
    assert doctor(site.data, contact="joy")["Test message"].level == "ok"
    assert len(web.texts("joy")) == 1
    web.status = 404
    assert "Not sent to Joy by Hook" in faults(site.data, contact="Joy")["Test message"]
    web.status = 200
    assert "No contacts" in faults(site.data, contact="Sam")["Test message"]
    assert "running gateway" in faults(stopped, contact="Joy")["Test message"]


def test_what_an_adapter_says_of_itself_is_passed_on(site, monkeypatch):
    said = Check(name="Serial: Uno", ok=False, detail="Unplugged.")
    monkeypatch.setattr(site.core.adapters, "checks", lambda: [said])
    assert faults(site.data)["Serial: Uno"] == "Unplugged."


def test_a_stopped_gateways_adapters_are_tried_without_it(stopped, tmp_path, monkeypatch):
    monkeypatch.setattr(adapters, "RADIOS", tmp_path)
    monkeypatch.setattr(adapters, "find_spec", lambda name: name)
    with socket.socket() as far_end:
        far_end.bind(("127.0.0.1", 0))
        port = far_end.getsockname()[1]
        with in_background(Site(stopped, ZoneInfo("UTC")), Listeners(ANYWHERE["HTTP"])) as opened:
            device = Device(name="Uno", added=datetime.now(UTC))
            for record in (
                device,
                SerialLink(device_id=device.id, port=str(tmp_path / "ttyUSB0")),
                Pairing(device_id=device.id, address="00:00:5E:00:53:01"),
                Hl7Setup(on=True, host="127.0.0.1", port=port),
                Broker(host="127.0.0.1", port=port),
            ):
                opened.loop.call_soon_threadsafe(opened.gateway.store.log.put, record, "added")
        assert set(faults(stopped)) == {"Serial: Uno", "Bluetooth", "HL7", "Broker"}
        far_end.listen()
        (tmp_path / "ttyUSB0").touch()
        (tmp_path / "hci0").mkdir()
        assert set(faults(stopped)) == {"HL7"}


def test_a_clock_behind_the_store_is_a_fault(stopped, monkeypatch):
    behind = time.time() - 3 * 3600
    monkeypatch.setattr(time, "time", lambda: behind)
    assert "3 h before the last thing stored" in faults(stopped)["Clock"]


def test_open_files_are_a_fault_only_if_others_can_reach_them_and_the_advice_works(stopped):
    (stopped / "fogward.db").chmod(0o644)
    assert doctor(stopped)["File modes"].level == "warning"
    stopped.chmod(0o755)
    found = doctor(stopped)["File modes"]
    assert (found.level, "fogward.db" in found.detail) == ("fault", True)
    assert os.system(found.advice) == 0
    assert doctor(stopped)["File modes"].level == "ok"


def test_a_damaged_store_and_a_newer_one_are_named(stopped):
    with closing(apsw.Connection(str(stopped / "fogward.db"))) as db:
        db.pragma("user_version", 999)
    assert "newer fogward" in faults(stopped)["Store"]
    (stopped / "fogward.db").write_bytes(b"not a store" * 500)
    assert "damaged" in faults(stopped)["Store"]


def test_an_expired_certificate_and_a_lost_key_are_found(stopped, monkeypatch):
    server_files(stopped / "tls", [])
    later = (datetime.now(UTC) + timedelta(days=900)).timestamp()
    monkeypatch.setattr(time, "time", lambda: later)
    assert "has expired" in doctor(stopped)["Certificates"].detail
    (stopped / "tls/ca.key").unlink()
    assert "no key" in faults(stopped)["Certificates"]


def test_a_full_disk_is_a_fault(stopped, monkeypatch):
    usage = shutil.disk_usage(stopped)._replace(total=32e9, free=1e8)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "Nearly full" in faults(stopped)["Disk"]


@pytest.mark.parametrize(
    ("mounted", "below", "level"),
    [
        ("253:1 / {} rw - ext4 /dev/mapper/lv rw", ["luks"], "ok"),
        ("0:44 / {} rw shared:1 - btrfs /dev/volume rw", ["luks"], "ok"),
        ("0:50 / {} rw - fuse.gocryptfs /home/x rw", [], "ok"),
        ("253:1 / {} rw - ext4 /dev/mapper/lv rw", ["luks", "bare"], "warning"),
        ("253:1 / {} rw - ext4 /dev/mapper/lv rw", ["verity"], "warning"),
        ("0:51 / {} rw - overlay overlay rw", [], "warning"),
    ],
)
def test_encryption_is_followed_down_through_volumes(stopped, monkeypatch, mounted, below, level):
    system = stopped.parent / "system"
    files = {
        "volume/dev": "253:1\n",
        "volume/dm/uuid": "LVM-abc\n",
        "luks/dm/uuid": "CRYPT-LUKS2-abc-data\n",
        "verity/dm/uuid": "CRYPT-VERITY-abc\n",
        "bare/dev": "8:1\n",
        **{f"volume/slaves/{name}": "" for name in below},
        "mounts": "1 0 8:1 / / rw - ext4 /dev/bare rw\n2 1 "
        + mounted.format(str(stopped.resolve()).replace(" ", r"\040")),
    }
    for name, text in files.items():
        (system / name).parent.mkdir(parents=True, exist_ok=True)
        (system / name).write_text(text)
    monkeypatch.setattr(disk, "MOUNTS", system / "mounts")
    monkeypatch.setattr(disk, "BLOCK_DEVICES", system)
    assert doctor(stopped)["Disk encryption"].level == level


def test_a_check_that_breaks_is_a_fault_and_stops_no_other(stopped, monkeypatch):
    monkeypatch.setitem(checks.CHECKS, "Gateway", lambda visit: 1 / 0)
    assert list(faults(stopped)) == ["Gateway"]
    assert doctor(stopped)["Store"].level == "ok"
