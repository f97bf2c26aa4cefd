"""Sync through a restore, a damaged file, a full disk, a slow link and a lost order."""

import random

import apsw

from fogward.domain.records import Note
from fogward.domain.sync import Obeyed
from fogward.gateway.restore import restore
from fogward.gateway.uplink import sender
from fogward.gateway.uplink.uplink import CURSOR
from fogward.store import arrivals
from fogward.store.batch import Batch
from tests.harness import eventually
from tests.syncing import rows

PASSPHRASE = "correct horse battery staple"


def notes(end, patient):
    return sorted(each["text"] for each in end.get(f"/api/patients/{patient}/notes")["items"])


def fail(monkeypatch, owner, name, error, when=lambda *_: True):
    real = getattr(owner, name)

    def failing(*arguments, **more):
        if when(*arguments):
            raise error
        return real(*arguments, **more)

    monkeypatch.setattr(owner, name, failing)


def test_a_restored_and_then_damaged_gateway_goes_on_in_one_chart(district, tmp_path, monkeypatch):
    hub, clinic = district.hub, district.clinic()
    patient = clinic.admit()
    device = clinic.device(patient)
    (stick := tmp_path / "stick").mkdir()
    plan = {"folder": str(stick), "every_hours": 24, "keep": 1, "passphrase": PASSPHRASE}
    clinic.api.put("/api/backups/schedule", json=plan).raise_for_status()
    file = stick / eventually(lambda: clinic.core.backups.last, 60).file
    clinic.send(device, {"temperature": 37.1})
    district.synced(clinic)

    clinic.stop()
    restore(file, clinic.data, lambda: PASSPHRASE, replace=True)
    clinic.start(ready=False)
    clinic.send(device, {"temperature": 37.2})
    district.synced(clinic)
    assert clinic.values(patient, "temperature") == [37.2]

    damage = iter([True])
    fail(monkeypatch, Batch, "write", apsw.CorruptError(), lambda *_: next(damage, False))
    clinic.api.post(f"/api/patients/{patient}/notes", json={"text": "Lost with the file."})
    eventually(lambda: len(clinic.core.store.log.origins) == 3)
    clinic.send(device, {"temperature": 37.3})
    district.synced(clinic)

    assert hub.values(patient, "temperature") == [37.1, 37.2, 37.3]
    assert len({row[2] for row in rows(district.copy_of(clinic))["readings"]}) == 3
    assert "sync_trouble" not in hub.alarms()
    assert clinic.core.store.queries.cursor(CURSOR) is not None
    assert "BackupSchedule" not in {row[2] for row in rows(district.copy_of(clinic))["events"]}


def test_a_full_disk_and_a_damaged_copy_at_the_hub_are_told_of_and_mended(district, monkeypatch):
    hub, clinic = district.hub, district.clinic()
    patient = clinic.admit()
    device = clinic.device(patient)
    district.synced(clinic)

    def trouble():
        hub.skip(0)
        return hub.alarms().get("sync_trouble", {}).get("reason", "")

    with monkeypatch.context() as patch:
        fail(patch, arrivals, "take", apsw.FullError("database or disk is full"))
        clinic.send(device, {"temperature": 37.1})
        eventually(lambda: "disk is full" in trouble())
        assert clinic.get("/api/hub")["backlog_rows"] > 0
    district.synced(clinic)

    district.cut(clinic)
    hub.stop(), district.copy_of(clinic).write_bytes(b"rubbish" * 1000), hub.start()
    clinic.wire.mend()
    eventually(lambda: district.site(clinic)["linked"])
    assert district.synced(clinic) == rows(district.copy_of(clinic))
    assert hub.values(patient, "temperature") == [37.1]
    assert "damaged" in hub.hub.site(clinic.site_id).trouble[1]


def test_one_huge_event_on_a_slow_link_holds_up_no_alarm(district, monkeypatch):
    monkeypatch.setattr(sender, "IDLE_S", 0.1)
    hub, clinic = district.hub, district.clinic()
    patient = clinic.admit()
    device = clinic.device(patient)
    district.synced(clinic)
    clinic.wire.bytes_s, before = 4000, clinic.wire.sent
    text = random.Random(0).randbytes(1 << 20).hex()
    huge = Note(patient_id=patient, time=clinic.clock.moment(), by="Nurse", text=text)
    clinic.call(clinic.core.store.log.put, huge, "written")
    eventually(lambda: clinic.wire.sent > before + 2000)

    site = hub.hub.site(clinic.site_id)
    heard, confirmed = site.heard, site.confirmed
    eventually(lambda: site.heard > heard)
    assert site.confirmed == confirmed
    clinic.send(device, {"spo2": 70})
    eventually(lambda: "spo2_low" in hub.alarms(patient))
    assert notes(hub, patient) == []
    clinic.wire.bytes_s = None
    district.synced(clinic)


def test_an_order_acts_once_and_one_that_fails_holds_up_no_other(district, monkeypatch):
    hub, clinic = district.hub, district.clinic()
    patient = clinic.admit()
    district.synced(clinic)
    path, log = f"/api/patients/{patient}", clinic.core.store.log

    def delivered():
        clinic.wire.mend()
        eventually(lambda: not district.site(clinic)["orders_waiting"])

    # The reply is lost.
    with monkeypatch.context() as patch:
        fail(patch, clinic.core.record, "write", None, lambda *_: clinic.wire.cut())
        assert hub.api.post(f"{path}/notes", json={"text": "One"}).status_code == 202
    delivered()

    # The gateway stops between the change and its record of having made it.
    crash = iter([True])

    def is_the_answer(record, action, *_):
        return isinstance(record, Obeyed) and action == "done" and next(crash, False)

    fail(monkeypatch, log, "put", SystemError(), is_the_answer)
    assert hub.api.post(f"{path}/notes", json={"text": "Two"}).status_code == 202
    clinic.admit("Bo Li")
    delivered()

    district.cut(clinic)
    hub.patch(path, name="Ada Hub"), clinic.patch(path, name="Ada Bedside")
    hub.post(f"{path}/notes", text="Three")
    fail(monkeypatch, clinic.core.record, "write", KeyError(), lambda _, text, *__: "Hub" in text)
    delivered()
    assert notes(clinic, patient) == ["One", "Three", "Two"]
