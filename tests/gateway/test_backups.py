"""Backups on a schedule."""

import shutil

import pytest

from fogward.domain.time import HOUR
from fogward.gateway import backups, copying
from fogward.gateway.restore import restore
from fogward.store import durable
from tests.harness import eventually

PASSPHRASE = "correct horse"


@pytest.fixture
def stick(tmp_path, monkeypatch):
    monkeypatch.setattr(backups, "_LOOK_EVERY_S", 0.01)
    (folder := tmp_path / "stick").mkdir()
    return folder


def schedule(gateway, folder, **more):
    body = {"folder": str(folder), "every_hours": 6, "keep": 2, "passphrase": PASSPHRASE}
    return gateway.api.put("/api/backups/schedule", json=body | more)


def next_backup(gateway, last=None):
    def made():
        state = gateway.get("/api/backups")
        return not state["running"] and state["last"] != last and state["last"]

    return eventually(made)


def test_the_newest_few_are_kept_and_the_passphrase_is_not(gateway, stick, tmp_path):
    assert gateway.get("/api/status")["last_backup"] is None
    (theirs := stick / "fogward-00000000-20200101T000000Z.backup").touch()
    schedule(gateway, stick)
    first = next_backup(gateway)
    gateway.restart()
    gateway.skip(6 * HOUR)
    second = next_backup(gateway, first)
    gateway.skip(60)
    assert gateway.post("/api/backups")["running"]
    third = next_backup(gateway, second)
    assert set(map(str, stick.glob("*.backup"))) == {str(theirs), second["file"], third["file"]}
    assert gateway.get("/api/status")["last_backup"] == third["time"]
    assert not any(PASSPHRASE.encode() in file.read_bytes() for file in gateway.data.iterdir())
    assert gateway.get("/api/alarms", state="closed")["items"] == []
    restored, _ = restore(
        stick / third["file"], tmp_path / "new", lambda: PASSPHRASE, replace=False
    )
    assert restored.size_bytes == third["size_bytes"]


def test_an_unplugged_disk_fails_and_then_alarms_until_it_is_back(gateway, stick):
    schedule(gateway, stick)
    first = next_backup(gateway)
    unplugged = stick.rename(stick.with_name("pocket"))
    stick.mkdir()  # The mount point stays behind.
    gateway.skip(6 * HOUR)
    assert "is missing" in eventually(lambda: gateway.get("/api/backups")["failure"])
    gateway.skip(1)
    assert "backup_overdue" not in gateway.alarms()
    gateway.skip(HOUR)
    assert f"{stick} is missing" in gateway.alarms()["backup_overdue"]["reason"]
    stick.rmdir()  # Which shows that nothing was put there.
    unplugged.rename(stick)
    gateway.post("/api/backups")
    next_backup(gateway, first)
    gateway.skip(1)
    assert (gateway.alarms(), gateway.get("/api/backups")["failure"]) == ({}, None)
    assert gateway.api.delete("/api/backups/schedule").json()["schedule"] is None
    assert gateway.api.post("/api/backups").status_code == 409


def test_a_clock_set_back_neither_loops_nor_deletes_the_good_backups(gateway, stick):
    schedule(gateway, stick, keep=1)
    first = next_backup(gateway)
    gateway.clock.error = -1000 * HOUR
    gateway.skip(600)
    second = next_backup(gateway, first)
    assert set(map(str, stick.glob("*.backup"))) == {first["file"], second["file"]}
    assert gateway.get("/api/backups")["due"] > gateway.iso(5 * HOUR)


def test_a_backup_that_would_fill_the_gateways_disk_is_stopped(gateway, stick, monkeypatch):
    usage, create = shutil.disk_usage(stick)._replace(free=150 << 20), durable.create_private

    def filling(path):
        monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
        return create(path)

    monkeypatch.setattr(durable, "create_private", filling)
    monkeypatch.setattr(copying, "_WATCH_EVERY_S", 0.001)
    schedule(gateway, stick)
    assert "nearly full" in eventually(lambda: gateway.get("/api/backups")["failure"])
    assert list(stick.glob("*.backup*")) == []


def test_bad_orders_are_explained(gateway, stick):
    for change, cause in [
        ({"folder": stick / "absent"}, "no folder"),
        ({"folder": "backups"}, "full path"),
        ({"folder": stick, "passphrase": "short"}, "at least 8"),
        ({"folder": stick, "passphrase": None}, "choose a passphrase"),
        ({"folder": stick, "keep": 0}, "keep"),
    ]:
        assert cause in schedule(gateway, **change).json()["detail"]
    assert list(stick.iterdir()) == []
    order = {"file": str(gateway.data / "fogward.db"), "passphrase": PASSPHRASE}
    assert gateway.api.post("/api/backups/file", json=order).status_code == 403
    console = gateway.client(gateway.running.console.token)
    assert "data folder" in console.post("/api/backups/file", json=order).json()["detail"]
    (notes := stick / "notes.txt").write_text("Not to be lost.")
    reply = console.post("/api/backups/file", json=order | {"file": str(notes)})
    assert "not a fogward backup" in reply.json()["detail"]
