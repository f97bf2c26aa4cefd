"""A real hub on Cassandra, with a real gateway."""

import shutil
from contextlib import closing

import pytest

from fogward.gateway.restore import restore
from fogward.store import copies, database
from fogward.store.cassandra import charts, parts, setting
from tests.harness import eventually
from tests.hub import test_recovery, test_twin, test_views

ward = test_views.ward


@pytest.fixture
def keyspace(use_cassandra, tmp_path, monkeypatch):
    monkeypatch.setattr("fogward.hub.cluster.CHECK_EVERY_S", 0.2)
    return use_cassandra(tmp_path / "hub")


def test_every_get_route_answers_as_the_gateway_does(keyspace, district, ward):
    clinic, patient, monitor = ward
    clinic.send(monitor, {"heart_rate": 99, "time": clinic.now(-1800)})
    district.synced(clinic)
    for origin, target in [(other := clinic.admit("Bo Li"), patient), (patient, other)]:
        clinic.post(
            f"/api/patients/{origin}/observations", temperature=37.2, time=clinic.iso(-1700)
        )
        period = {
            "since": clinic.iso(-1750 if origin == patient else -2000),
            "until": clinic.iso(-1000),
        }
        clinic.post(
            f"/api/patients/{origin}/corrections", patient_id=target, reason="Bed", **period
        )
    test_views.test_every_get_route_answers_as_the_gateway_does(district, ward)
    assert district.hub.values(other, "temperature") == clinic.values(other, "temperature") != []
    assert not copies.holds_rows(district.copy_of(clinic))


def test_with_cassandra_killed_alarms_and_notes_come_and_readings_wait(
    keyspace, district, cassandra
):
    hub, clinic = district.hub, district.clinic()
    device = clinic.device(patient := clinic.admit())
    clinic.send(device, {"spo2": 97})
    district.synced(clinic)
    assert hub.values(patient, "spo2") == [97]
    link = clinic.core.uplink.link

    cassandra.kill()
    try:
        clinic.send(device, {"spo2": 80})
        eventually(lambda: "spo2_low" in hub.alarms(patient))
        assert "Cassandra" in eventually(lambda: hub.alarms().get("cluster_down"))["reason"]
        refused = hub.api.get(f"/api/patients/{patient}/readings")
        assert (refused.status_code, "Cassandra" in refused.json()["detail"]) == (503, True)
        eventually(lambda: hub.api.get("/api/ward").status_code == 503)
        clinic.post(f"/api/patients/{patient}/notes", text="Oxygen given.")
        eventually(lambda: "Oxygen" in hub.api.get(f"/api/patients/{patient}/notes").text)
        alarm = hub.alarms(patient)["spo2_low"]["id"]
        assert hub.post(f"/api/alarms/{alarm}/acknowledge")["state"] == "acknowledged"
        assert clinic.get("/api/hub")["backlog_rows"]
        eventually(lambda: district.site(clinic)["backlog_rows"])
        assert clinic.core.uplink.link is link
        assert "sync_trouble" not in hub.alarms()
        hub.restart()
        eventually(lambda: district.site(clinic)["linked"])
    finally:
        cassandra.start()
    eventually(lambda: not keyspace.fault)
    district.synced(clinic)
    assert hub.values(patient, "spo2") == [97, 80]
    eventually(
        lambda: all(
            check["ok"]
            for check in hub.get("/api/status")["checks"]
            if check["name"] == "Cassandra"
        )
    )


def test_the_twin_check_finds_rows_that_cassandra_has_lost_and_repairs_them(keyspace, district):
    pair = test_twin.Pair(district)
    assert pair.check()["repaired"] == 0
    with closing(database.open_reader(pair.copy)) as db:
        part, copy = parts.where(db, "kind = 'readings'")[0], parts.copy_id(db)
    keyspace.remove(copy, part.key, {part.first, part.last})
    charts.forget()
    refused = pair.hub.api.get(f"/api/patients/{pair.patient}/readings")
    assert (refused.status_code, "lost 2" in refused.text) == (503, True)
    assert pair.check()["repaired"] == 2
    pair.assert_as_it_was()


def test_a_dead_gateway_is_rebuilt(keyspace, district):
    test_recovery.test_a_dead_gateway_is_rebuilt_though_the_link_breaks_on_the_way(district)


def test_a_hub_restored_from_its_backup_finds_its_cassandra(keyspace, district, tmp_path):
    hub, clinic = district.hub, district.clinic()
    clinic.send(device := clinic.device(patient := clinic.admit()), {"spo2": 97})
    district.synced(clinic)
    test_recovery.back_up(hub, tmp_path / "backup")
    clinic.send(device, {"spo2": 96})
    district.synced(clinic)
    hub.stop(), shutil.rmtree(hub.data), charts.forget()
    restore(tmp_path / "backup", hub.data, lambda: test_recovery.PASSPHRASE, replace=False)
    hub.start()
    assert setting.load(hub.data) == keyspace.setting
    district.synced(clinic)
    assert hub.values(patient, "spo2") == [97, 96]
