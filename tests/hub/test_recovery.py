"""A gateway gets its past back from the hub, and a hub from its backup and its gateways."""

import asyncio
import shutil
from functools import partial

import apsw
import pytest

from fogward.domain.errors import FogwardError
from fogward.domain.storage import Pruning
from fogward.gateway.folder import Folder
from fogward.gateway.restore import restore
from fogward.gateway.uplink.twin_rebuild import rebuild
from fogward.store import pruning
from tests.harness import eventually
from tests.hub.test_commands import fogward
from tests.hub.test_sync import ward
from tests.hub.test_twin import sql
from tests.syncing import rows
from tests.team.test_audit import flaws

PASSPHRASE = "a long passphrase"


def back_up(end, file):
    order = {"file": str(file), "passphrase": PASSPHRASE}
    end.client(end.running.console.token).post("/api/backups/file", json=order).raise_for_status()


def prune(clinic, after, through):
    log = clinic.core.store.log
    step = Pruning(id=f"{log.site_id}/pruning", after=after, through=through, kept=[])
    clinic.call(log.clear, step, "pruned", partial(pruning.carry_out, step=step))
    asyncio.run_coroutine_threadsafe(log.saved(), clinic.running.loop).result()


def checked(district, clinic):
    """Wait for its past to be back, and return what a check then finds."""
    eventually(lambda: district.site(clinic)["linked"] and not clinic.core.twin.fetching)
    district.synced(clinic)
    last = clinic.post("/api/hub/check")["last"]
    return last["repaired"], last["open"]


def flat_line(start):
    return [{"time": start + i, "fs": 250, "samples": [0.001 * (i % 2)] * 250} for i in range(20)]


def test_a_dead_gateway_is_rebuilt_though_the_link_breaks_on_the_way(district):
    clinic = district.clinic()
    wrong, device = ward(clinic)
    right = clinic.admit("Bo Li")
    clinic.send(device, old := flat_line(clinic.now(-1000)), "ecg")
    clinic.send(device, reading := {"time": clinic.now(-900), "spo2": 97})
    period = {"since": clinic.iso(-4000), "until": clinic.iso(-3000)}
    clinic.post(f"/api/patients/{wrong}/corrections", patient_id=right, reason="Bed", **period)
    chunks = district.synced(clinic)["chunks"]
    prune(clinic, chunks[4][0], chunks[14][0])
    assert checked(district, clinic) == (0, 0)
    charts = [clinic.readings(each) for each in (wrong, right)]
    url = clinic.get("/api/hub")["url"]
    before = district.synced(clinic)
    clinic.stop(), shutil.rmtree(clinic.data)

    code = district.invite(clinic.name)
    with pytest.raises(FogwardError, match="goes on from here"):
        rebuild(url, code, clinic.data, lambda rows: clinic.wire.cut())
    with pytest.raises(FogwardError, match="not finished"), Folder(clinic.data).held():
        pass
    clinic.wire.mend()
    said = fogward("hub", "rebuild", url, code, "--data", clinic.data)
    assert "Patients: 2. Devices: 1." in said.stdout, said.stderr
    assert "channels" in said.stdout
    copied, rebuilt = rows(district.copy_of(clinic)), rows(clinic.data / "fogward.db")
    rebuilt["events"] = [row for row in rebuilt["events"] if row[0] >> 40 == 0]
    assert rebuilt == copied | {"chunks": before["chunks"]}
    assert flaws(clinic.data) == set()
    with pytest.raises(FogwardError, match="already holds a store"):
        rebuild(url, code, clinic.data, print)

    clinic.start(ready=False)
    assert clinic.core.store.log.site_id == clinic.site_id
    assert [clinic.readings(each) for each in (wrong, right)] == charts
    clinic.send(device, reading), clinic.send(device, old, "ecg")
    clinic.send(device, {"temperature": 37.0})
    assert clinic.values(wrong, "spo2") == [97]
    after = district.synced(clinic)
    assert after["readings"][-1][0] >> 40 == 1
    assert len(after["chunks"]) == len(before["chunks"]) + 10
    queries = clinic.core.store.queries
    assert queries.chunks_after(queries.cursor("ecg"), 100) == []
    assert checked(district, clinic) == (0, 0)
    assert district.hub.values(wrong, "temperature") == [37.0]
    assert "sync_trouble" not in district.hub.alarms()
    assert flaws(clinic.data) == set()
    eventually(lambda: flaws(district.hub.data) == set())


def test_a_restored_gateway_gets_its_past_back_and_the_bedside_wins(district, tmp_path):
    clinic = district.clinic()
    first, retired = ward(clinic)
    back_up(clinic, tmp_path / "backup")
    clinic.post(f"/api/devices/{retired['id']}/token")
    second, device = ward(clinic, name="Bo Li")
    clinic.send(device, {"spo2": 80})
    alarm = clinic.alarms(second)["spo2_low"]
    chunks = district.synced(clinic)["chunks"]
    prune(clinic, chunks[5][0], chunks[7][0])
    before = district.synced(clinic)
    district.cut(clinic), clinic.stop()
    restore(tmp_path / "backup", clinic.data, lambda: PASSPHRASE, replace=True)
    clinic.start(ready=False)
    third = clinic.admit("Cy Po", bed="B")
    clinic.wire.mend()

    assert checked(district, clinic) == (0, 0)
    after = rows(clinic.data / "fogward.db")
    assert (after["readings"], after["chunks"]) == (before["readings"], before["chunks"])
    assert set(before["events"]) <= set(after["events"])
    beds = {tile["id"]: tile["bed"] for tile in clinic.get("/api/ward")["tiles"]}
    assert beds == {first: "A", second: None, third: "B"}
    assert clinic.alarms(second)["spo2_low"]["id"] == alarm["id"]
    clinic.send(device, {"heart_rate": 71})
    assert clinic.values(second, "heart_rate") == [60, 61, 62, 63, 64, 71]
    assert clinic.client(retired["token"]).post("/api/ingest/vitals", json={}).status_code == 401
    clinic.skip(0)
    assert {"records_returned", "audit_flaw"} & clinic.alarms().keys() == {"records_returned"}


def test_a_store_begun_again_after_damage_gets_its_past_back(district):
    clinic = district.clinic()
    patient, device = ward(clinic)
    before = district.synced(clinic)
    district.cut(clinic)
    clinic.call(clinic.core.store._on_failure, apsw.CorruptError(), None)
    clinic.send(device, {"heart_rate": 71})
    clinic.wire.mend()

    assert checked(district, clinic) == (0, 0)
    assert clinic.values(patient, "heart_rate") == [60, 61, 62, 63, 64, 71]
    other = clinic.admit("Bo Li")
    fix = {"since": clinic.iso(-4000), "device_id": device["id"], "reason": "Wrong bed"}
    clinic.post(f"/api/patients/{patient}/corrections", patient_id=other, **fix)
    district.synced(clinic)
    assert len(clinic.readings(other)) == len(district.hub.readings(other)) == 6
    prune(clinic, 0, before["chunks"][-1][0])
    assert sql(clinic.data / "fogward.db", "SELECT * FROM chunk_index") == []


def test_a_hubs_backup_holds_its_sites_and_the_gap_is_sent_again(district, tmp_path):
    hub, one, two = district.hub, district.clinic("One"), district.clinic("Two")
    (first, device), (second, _) = ward(one), ward(two, name="Bo Li")
    district.synced(one), district.synced(two)
    back_up(hub, tmp_path / "backup")
    one.send(device, {"heart_rate": 71})
    district.synced(one)
    two.stop(), hub.stop(), shutil.rmtree(hub.data)
    restore(tmp_path / "backup", hub.data, lambda: PASSPHRASE, replace=False)
    hub.start()

    assert len(hub.values(second, "heart_rate")) == 5
    assert checked(district, one) == (0, 0)
    assert hub.values(first, "heart_rate")[-1] == 71
    ((row_id,),) = sql(
        district.copy_of(one), "UPDATE readings SET value = 9 WHERE value = 71 RETURNING id"
    )
    said = fogward("hub", "check", "--data", hub.data)
    assert f"readings {row_id}: altered, value is 71.0 at the gateway and 9.0" in said.stdout
    assert (said.returncode, "Two: not checked" in said.stdout) == (1, True)
    fogward("hub", "repair", "one", row_id, "--keep", "gateway", "--data", hub.data)
    assert checked(district, one) == (0, 0)
