"""`backup` and `restore`, run as a user runs them."""

import os
import threading
from itertools import count
from types import SimpleNamespace

import pytest

from fogward.domain.errors import FogwardError
from fogward.gateway import archive
from fogward.gateway.restore import restore
from fogward.security import encryption
from fogward.security.certificates import server_files
from fogward.store import database
from tests.commands import fogward
from tests.gateway.test_ecg import Bed
from tests.harness import Harness, eventually

PASSPHRASE = "correct horse"


@pytest.fixture(autouse=True)
def _passphrase(monkeypatch):
    monkeypatch.setenv("FOGWARD_BACKUP_PASSPHRASE", PASSPHRASE)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A stopped gateway's folder, and a backup of it."""
    folder = tmp_path_factory.mktemp("made")
    gateway = Harness(folder / "data")
    gateway.start()
    gateway.admit()
    gateway.stop()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOGWARD_BACKUP_PASSPHRASE", PASSPHRASE)
        result = fogward("backup", folder / "backup", "--data", gateway.data)
    assert result.returncode == 0, result.stderr
    return SimpleNamespace(data=gateway.data, file=folder / "backup")


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and each.name != "lock")
    return {each.relative_to(folder): each.read_bytes() for each in files}


def test_a_backup_made_under_load_restores_to_a_gateway_that_carries_on(gateway, tmp_path):
    authority = server_files(gateway.data / "tls", []).ca.read_bytes()
    bed = Bed(gateway, name="Zawadi Kimani")
    bed.play(20, 72)
    cuff = gateway.device(bed.patient, since=gateway.iso(-9000))
    low = {"time": gateway.now(), "spo2": 70}
    gateway.send(cuff, low)
    alarm, site = bed.alarm("spo2_low"), gateway.get("/api/status")["site_id"]
    done, start = threading.Event(), gateway.now(-8000)

    def ingest():
        for n in count():
            gateway.send(cuff, {"time": start + n, "glucose": 5 + n / 1e4})
            if done.wait(0.005):
                return

    sender = threading.Thread(target=ingest)
    sender.start()
    file, data = tmp_path / "out" / "ward.backup", tmp_path / "new"
    file.parent.mkdir()
    before = len(eventually(lambda: gateway.values(bed.patient, "glucose")))
    result = fogward("backup", file, "--data", gateway.data)
    done.set()
    sender.join()
    assert result.returncode == 0, result.stderr
    assert list(file.parent.iterdir()) == [file]
    assert not any(text in file.read_bytes() for text in (b"Zawadi", b"SQLite", b"PRIVATE"))
    time, sent = gateway.get("/api/status")["last_backup"], gateway.values(bed.patient, "glucose")

    refused = fogward("restore", file, "--data", gateway.data, "--replace")
    assert (refused.returncode, "already running" in refused.stderr) == (1, True)
    gateway.stop()
    assert fogward("restore", file, "--data", data).returncode == 0
    gateway.data = data
    gateway.start()
    status, kept = gateway.get("/api/status"), gateway.values(bed.patient, "glucose")
    assert (status["site_id"], status["last_backup"]) == (site, time)
    assert before <= len(kept) < len(sent)
    assert kept == sent[: len(kept)]
    assert gateway.core.store.queries.rows("PRAGMA integrity_check") == [("ok",)]
    assert server_files(data / "tls", []).ca.read_bytes() == authority
    assert gateway.alarms()["spo2_low"]["id"] == alarm["id"]

    assert gateway.send(cuff, low)["duplicates"] == 1
    gateway.send(cuff, {"spo2": 71})
    bed.play(20, 72)
    bed.play(6, 0)
    bed.alarm("asystole")
    gateway.restart()
    gateway.skip(1)
    epochs = [each["id"] >> 40 for each in gateway.readings(bed.patient, measure="spo2")]
    assert (epochs, "gateway_clock" in gateway.alarms()) == ([0, 1], False)


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "not a fogward backup"),
        (lambda data: data.replace(b"backup 1", b"backup 9", 1), "newer fogward"),
        (lambda data: data[:40], "cut off"),
        (lambda data: data[:-1], "cut off"),
        (lambda data: data + b"more", "altered"),
        (lambda data: flip(data, 100), "key is damaged"),
        (lambda data: flip(data, len(data) // 2), "altered"),
    ],
)
def test_a_spoilt_backup_is_refused_and_leaves_no_trace(made, tmp_path, spoil, cause):
    file = tmp_path / "backup"
    file.write_bytes(spoil(made.file.read_bytes()))
    with pytest.raises(FogwardError, match=cause):
        restore(file, tmp_path / "new" / "data", lambda: PASSPHRASE, replace=False)
    assert list(tmp_path.iterdir()) == [file]


def test_a_store_of_a_newer_format_is_refused(made, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "FORMAT", 0)
    with pytest.raises(FogwardError, match="newer fogward"):
        restore(made.file, tmp_path, lambda: PASSPHRASE, replace=False)
    assert contents(tmp_path) == {}


def test_a_store_is_replaced_only_on_request_and_is_kept(made, monkeypatch):
    before = contents(made.data)
    with pytest.raises(FogwardError, match="already holds a store"):
        restore(made.file, made.data, lambda: PASSPHRASE, replace=False)
    with monkeypatch.context() as patch:
        patch.setenv("FOGWARD_BACKUP_PASSPHRASE", "battery staple")
        wrong = fogward("restore", made.file, "--data", made.data, "--replace")
    assert (wrong.returncode, "passphrase is wrong" in wrong.stderr) == (1, True)
    assert contents(made.data) == before
    _, aside = restore(made.file, made.data, lambda: PASSPHRASE, replace=True)
    assert contents(aside) == before


def test_a_folder_with_no_store_is_not_backed_up(tmp_path):
    result = fogward("backup", tmp_path / "backup", "--data", tmp_path)
    assert (result.returncode, "no store" in result.stderr, contents(tmp_path)) == (1, True, {})


def test_a_damaged_store_is_not_passed_off_as_a_backup(made, tmp_path):
    whole = (made.data / "fogward.db").read_bytes()
    (tmp_path / "fogward.db").write_bytes(whole[:8192] + os.urandom(4096) + whole[12288:])
    job = archive.Job(str(tmp_path), encryption.new_key(PASSPHRASE), None)
    with (tmp_path / "backup").open("wb") as file, pytest.raises(FogwardError, match="damaged"):
        archive.write(job, file)
