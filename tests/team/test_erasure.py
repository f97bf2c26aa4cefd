"""One patient's export and erasure, at a gateway and its hub, and all that could undo it."""

import io
import json
import shutil
from contextlib import closing
from unittest.mock import Mock
from zipfile import ZipFile

import edfio
import pytest
from msgspec.structs import replace

from fogward.cli import patient as commands
from fogward.domain.errors import FogwardError
from fogward.gateway.erasure.eraser import Eraser
from fogward.gateway.restore import restore
from fogward.gateway.uplink.twin_rebuild import rebuild
from fogward.hub.spark.changes import Change
from fogward.hub.spark.reports import Report, Reports
from fogward.hub.spark.tallies import LOOKED, Tallies
from fogward.store import erasing, shipment
from fogward.store.copy import Copy
from fogward.store.rows import as_json
from fogward.store.shipment import Rows
from tests.harness import eventually
from tests.hub.test_recovery import PASSPHRASE, back_up, checked, prune
from tests.hub.test_twin import sql
from tests.hub.test_views import addresses
from tests.phones import PhoneAtHub
from tests.receivers import Web
from tests.syncing import rows
from tests.team.erasing import GIVEN_AWAY, NAME, VALUES, ecg, fill, finished, found, marks, vitals


def erase(end, patient, confirm=NAME):
    return end.api.post(f"/api/patients/{patient}/erasure", json={"confirm": confirm})


def simple(clinic):
    """Return a patient who has a note, readings and ECG, and their device."""
    patient = clinic.admit(NAME, bed="1")
    device = clinic.device(patient, since=clinic.iso(-7200))
    clinic.start_s = round(clinic.now(-3600))
    clinic.send(device, vitals(clinic.start_s, VALUES["own"]))
    clinic.send(device, ecg(clinic.start_s, 7), "ecg")
    clinic.post(f"/api/patients/{patient}/notes", text="Plays the xylophone.")
    return patient, device


def discharge(clinic, patient):
    clinic.post(f"/api/patients/{patient}/discharge")


def test_all_is_exported_and_then_in_no_byte_at_either_end(district, monkeypatch, caplog):
    monkeypatch.setattr(erasing, "STEP_READINGS", 50)
    hub, clinic = district.hub, district.clinic()
    with closing(Web()) as web:
        patient, other, duplicate, device = fill(clinic, web)
        path, signs = f"/api/patients/{patient}", marks(clinic, patient)
        clinic.post(f"/api/patients/{other}/observations", heart_rate=135)
        district.synced(clinic)
        hub.post(f"{path}/notes", text="An order about a xylophone.")
        chunks = district.synced(clinic)["chunks"]
        sql(district.copy_of(clinic), "DELETE FROM events WHERE kind = 'Note'")
        assert hub.post(f"/api/sites/{clinic.site_id}/check")["last"]["repaired"] > 0

        for end in (clinic, hub):
            archive = ZipFile(io.BytesIO(end.api.get(f"{path}/everything.zip").content))
            assert json.loads(archive.read("record.fhir.json"))["total"] > 120
            assert b"37.4159" in archive.read("readings.csv")
            assert b"38.1414" in archive.read("entered-in-error/readings.csv")
            history = archive.read("history.jsonl")
            assert b"Quarmbee" in history
            assert b"Slept" not in history
            assert b'"Credential"' not in history
            (wave,) = (name for name in archive.namelist() if name.endswith(".edf"))
            assert edfio.read_edf(archive.read(wave)).duration == 8
            assert sum(name.endswith(".wav") for name in archive.namelist()) == 1
            clinician = end.client(end.token_for("clinician"))
            assert clinician.get(f"{path}/everything.zip").status_code == 403
            assert clinician.post(f"{path}/erasure", json={"confirm": NAME}).status_code == 403
            assert "discharged" in erase(end, patient).json()["detail"]
        discharge(clinic, patient)
        assert "fever" in erase(clinic, patient).json()["detail"]
        clinic.api.post(f"{path}/fever/end", json={"reason": "xylophone"}).raise_for_status()
        assert "merged" in erase(clinic, duplicate).json()["detail"]
        assert erase(clinic, patient, "Bo Li").status_code == 422
        district.synced(clinic)
        assert found(clinic.data, signs) == signs
        assert len(found(hub.data, signs)) >= len(signs) - 1
        prune(clinic, chunks[0][0] - 1, chunks[2][0])
        whole = clinic.readings(other)

        assert erase(clinic, patient, " zuleika  QUARMBY").status_code == 200
        finished(clinic, patient), finished(hub, patient)

        assert (found(clinic.data, signs), found(hub.data, signs)) == ([], [])
        assert clinic.get(f"/api/devices/{device['id']}/messages")["items"] == []
        assert [each["name"] for each in clinic.get("/api/contacts")["items"]] == ["Sam"]
        assert checked(district, clinic) == (0, 0)
        assert GIVEN_AWAY in clinic.values(other, "temperature")
        hub.api.headers["X-Site"] = clinic.site_id
        for end in (clinic, hub):
            assert [each["name"] for each in end.get("/api/patients")["items"]] == ["Bo Li"]
            assert end.readings(other) == whole
            assert "spo2_low" in end.alarms(other)
            assert end.get(f"/api/patients/{other}/notes")["items"][0]["text"] == "Slept well."
            assert len(end.get(f"/api/patients/{other}/recordings")["items"]) == 1
            assert end.post("/api/audit/verify")["whole"]
        acts = [each["act"] for each in clinic.get("/api/audit", patient_id=patient)["items"]]
        assert {"erased the record", "exported"} <= set(acts)

        def failing(end):
            paths = {*addresses(clinic, other, device), *addresses(clinic, patient, device)}
            paths |= {"/", "/patients", "/handover", "/audit", "/api/deliveries", "/api/district"}
            replies = {each: end.api.get(each) for each in paths}
            return {p: r.text for p, r in replies.items() if r.is_server_error or "Zule" in r.text}

        assert (failing(clinic), failing(hub)) == ({}, {})
        clinic.stop(), clinic.start(ready=False)
        assert clinic.send(device, vitals(clinic.start_s, VALUES["own"]))["stored"] == 0
        assert clinic.send(device, ecg(clinic.start_s, 374159), "ecg")["stored"] == 0
        assert clinic.send(device, {"time": clinic.now(), "heart_rate": 70})["stored"] == 1
        clinic.skip(120)
        assert found(clinic.data, signs) == []
    assert [each.message for each in caplog.records if each.exc_info] == []


def test_an_order_waits_for_the_gateway_and_yields_to_a_readmission(district):
    hub, clinic = district.hub, district.clinic()
    patient, _ = simple(clinic)
    signs, charted = marks(clinic, patient), {patient: VALUES["own"], "other": 36.6}

    def ordered(meanwhile):
        district.synced(clinic), district.cut(clinic)
        reply = erase(hub, patient)
        assert reply.status_code == 202
        meanwhile()
        clinic.wire.mend()
        eventually(lambda: hub.get(reply.headers["location"])["state"] != "waiting")
        return hub.get(reply.headers["location"])["state"]

    def another_stay():
        clinic.post(f"/api/patients/{patient}/readmit")
        discharge(clinic, patient)

    tallies, reports = Tallies(hub.data), Reports(hub.data)
    tallies.folder.mkdir(parents=True)
    sums = [(0, "temperature", each, 1, v, 1, v, v, 0, 0) for each, v in charted.items()]
    looked = (0, LOOKED, "", *[0] * 7)
    tallies.add(0, [(clinic.site_id, *each) for each in (*sums, looked)], 60)
    said = {"site_id": clinic.site_id, "device_id": "", "kind": "af", "outcome": "new"}
    said |= dict.fromkeys(["finding_id", "before", "after"])
    report = Report(id="1", started=hub.clock.moment(), took_s=1, analyser="", sites=[])
    reports.save(report, [Change(patient_id=each, **said) for each in charted])
    discharge(clinic, patient)
    assert ordered(another_stay) == "refused"
    assert clinic.readings(patient)
    assert ordered(lambda: None) == "done"
    finished(clinic, patient), finished(hub, patient)
    assert (found(clinic.data, signs), found(hub.data, signs)) == ([], [])
    assert sql(tallies.path, "SELECT chart FROM tallies") == [("other",)]
    assert [each.patient_id for _, each in reports.changes("1", [clinic.site_id], 0, 9)] == [
        "other"
    ]


def test_a_late_batch_brings_nothing_back_and_loses_nothing_of_a_neighbours(district, tmp_path):
    clinic = district.clinic(join=False)
    (patient, device), other = simple(clinic), clinic.admit("Bo Li")
    theirs = clinic.device(other, since=clinic.iso(-7200))
    clinic.send(theirs, {"time": clinic.start_s - 9, "temperature": VALUES["moved_in"]})
    clinic.send(device, {"time": clinic.start_s - 99, "temperature": GIVEN_AWAY})
    for origin, target, ago in ((other, patient, 9), (patient, other, 99)):
        period = {"since": clinic.start_s - ago - 1, "until": clinic.start_s - ago + 1}
        period = {name: clinic.iso(time - clinic.now()) for name, time in period.items()}
        clinic.post(f"/api/patients/{origin}/corrections", patient_id=target, reason=NAME, **period)
    store, signs = clinic.data / "fogward.db", marks(clinic, patient)
    before = rows(store)
    discharge(clinic, patient)
    erase(clinic, patient).raise_for_status()
    finished(clinic, patient)
    after = rows(store)
    again = {"time": clinic.start_s - 9, "temperature": VALUES["moved_in"]}
    assert clinic.send(theirs, again)["stored"] == 0

    (folder := tmp_path / "copy").mkdir()
    with closing(Copy(folder / "fogward.db")) as copy:
        names = sql(store, "SELECT key, id FROM names")
        filings = shipment.filings(clinic.core.store.queries, after["events"])
        copy.take(Rows(names, {"events": after["events"]}, filings, []), 0)
        copy.take(Rows([], before, [], []), 0)
    assert rows(folder / "fogward.db") == after
    assert [row[-1] for row in after["readings"]] == [GIVEN_AWAY]
    assert found(folder, signs) == []

    entries = [row for row in after["events"] if row[2] == "AuditEntry"]
    step = replace(clinic.core.eraser.last_step(patient), records=[row[3] for row in entries])
    forged = (1 << 30, 0, "Erasure", step.id, "erased", None, None, as_json(step))
    with closing(Copy(folder / "fogward.db")) as copy:
        copy.take(Rows([], {"events": [forged]}, [], []), 0)
    assert entries
    assert set(entries) <= set(rows(folder / "fogward.db")["events"])


def test_restores_and_a_rebuild_bring_nothing_back(district, tmp_path):
    hub, clinic = district.hub, district.clinic()
    (patient, _), other = simple(clinic), clinic.admit("Bo Li")
    signs = marks(clinic, patient)
    district.synced(clinic)
    back_up(clinic, tmp_path / "clinic.backup"), back_up(hub, tmp_path / "hub.backup")
    discharge(clinic, patient)
    erase(clinic, patient).raise_for_status()
    finished(hub, patient)

    def clear():
        finished(clinic, patient), finished(hub, patient)
        assert checked(district, clinic) == (0, 0)
        assert (found(clinic.data, signs), found(hub.data, signs)) == ([], [])
        for end in (clinic, hub):
            assert [each["id"] for each in end.get("/api/patients")["items"]] == [other]

    hub.stop(), shutil.rmtree(hub.data)
    restore(tmp_path / "hub.backup", hub.data, lambda: PASSPHRASE, replace=False)
    assert found(hub.data, signs)
    hub.start()
    clear()

    district.cut(clinic), clinic.stop()
    _, aside = restore(tmp_path / "clinic.backup", clinic.data, lambda: PASSPHRASE, replace=True)
    clinic.start(ready=False)
    clinic.post(f"/api/patients/{patient}/notes", text="A new xylophone, which the hub never saw.")
    listed = " ".join(clinic.get("/api/erasures")["out_of_reach"])
    assert aside.name in listed
    assert "clinic.backup" in listed
    shutil.rmtree(aside)
    clinic.wire.mend()
    finished(clinic, patient), district.synced(clinic)
    clear()

    clinic.stop(), shutil.rmtree(clinic.data)
    rebuild(hub.url, district.invite(clinic.name), clinic.data, lambda rows: None)
    clinic.start(ready=False)
    clear()


def test_a_hub_that_only_stored_the_steps_carries_them_out_once_it_can(district, monkeypatch):
    hub, clinic = district.hub, district.clinic()
    patient, _ = simple(clinic)
    signs = marks(clinic, patient)
    discharge(clinic, patient), district.synced(clinic)
    with monkeypatch.context() as patched:
        patched.setattr("fogward.store.arrivals.erasing", Mock())
        erase(clinic, patient).raise_for_status()
        finished(clinic, patient), district.synced(clinic), hub.stop()
    assert found(hub.data, signs)
    hub.start()
    finished(hub, patient)
    assert found(hub.data, signs) == []


def test_one_that_is_cut_short_is_finished_at_the_next_start(district, monkeypatch):
    clinic = district.clinic(join=False)
    first, (patient, _) = clinic.post("/api/patients", unidentified=True)["name"], simple(clinic)
    second, signs = clinic.post("/api/patients", unidentified=True)["name"], marks(clinic, patient)
    discharge(clinic, patient)
    with monkeypatch.context() as patched:

        async def stopped(self, patient_id):
            pass

        patched.setattr(Eraser, "_sweep", stopped)
        erase(clinic, patient).raise_for_status()
        assert clinic.api.get(f"/api/patients/{patient}").status_code == 404
        clinic.stop()
    assert b"xylophone" in found(clinic.data, signs)
    clinic.start(ready=False)
    finished(clinic, patient)
    assert found(clinic.data, signs) == []
    assert clinic.post("/api/patients", unidentified=True)["name"] not in (first, second)


def test_the_commands_work_with_the_gateway_stopped(district, tmp_path, capsys):
    clinic = district.clinic(join=False)
    patient, _ = simple(clinic)
    signs = marks(clinic, patient)
    discharge(clinic, patient), clinic.stop()
    commands.export(patient, tmp_path / "all.zip", data=clinic.data)
    assert b"xylophone" in ZipFile(tmp_path / "all.zip").read("record.fhir.json")
    with pytest.raises(FogwardError, match="not this patient's name"):
        commands.erase(patient, confirm="Zuleika", data=clinic.data)
    (clinic.data / "damaged-1.db").touch()
    commands.erase(patient, confirm=NAME, data=clinic.data)
    assert "damaged-1.db" in capsys.readouterr().out
    assert found(clinic.data, signs) == []


def test_a_call_for_help_that_named_them_at_the_hub_goes_too(district):
    district.hub.public_url = "https://hub.example.org"
    district.hub.restart()
    hub, clinic = district.hub, district.clinic()
    patient = clinic.admit(NAME)
    district.synced(clinic)
    eventually(clinic.core.uplink.doorway)
    phone = PhoneAtHub(hub, clinic, patient)
    district.synced(clinic), district.cut(clinic)
    phone.send(help=True)
    alarm = eventually(lambda: hub.alarms().get("help_stranded"))
    assert NAME in alarm["reason"]
    hub.post(f"/api/alarms/{alarm['id']}/close")
    clinic.wire.mend()
    discharge(clinic, patient)
    erase(clinic, patient).raise_for_status()
    finished(hub, patient)
    assert found(hub.data, [b"Zuleika"]) == []
