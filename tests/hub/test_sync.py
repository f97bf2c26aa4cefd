"""A gateway's log reaches the hub whole, whatever happens to either end or to the link."""

import asyncio
import shutil

from fogward.gateway import pruner
from tests.harness import eventually
from tests.syncing import rows


def ward(clinic, seconds=5, name="Ada Obi"):
    patient = clinic.admit(name, bed=name[0])
    device = clinic.device(patient, since=clinic.iso(-7200))
    start = clinic.now(-3600)
    clinic.send(device, [{"time": start + i, "heart_rate": 60 + i % 30} for i in range(seconds)])
    beat = [{"time": start + i, "fs": 100, "samples": [i % 7, None] * 50} for i in range(seconds)]
    clinic.send(device, beat, "ecg")
    return patient, device


def test_the_hub_answers_as_the_gateway_does(district):
    hub, clinic = district.hub, district.clinic()
    patient, device = ward(clinic)
    clinic.send(device, {"spo2": 80})
    clinic.post(f"/api/patients/{patient}/notes", text="Seen.")
    district.synced(clinic)

    period = {"since": clinic.iso(-3601), "until": clinic.iso(-3590)}
    alarm = clinic.alarms(patient)["spo2_low"]
    assert hub.get(f"/api/patients/{patient}/ecg", **period) == clinic.get(
        f"/api/patients/{patient}/ecg", **period
    )
    for part in ("", "/readings", "/notes", "/limits", "/edits"):
        assert hub.get(f"/api/patients/{patient}{part}") == clinic.get(
            f"/api/patients/{patient}{part}"
        )
    assert hub.get(f"/api/alarms/{alarm['id']}") == alarm
    assert hub.alarms(patient)["spo2_low"] == alarm | {"site_id": clinic.site_id}
    assert [each["id"] for each in hub.get("/api/patients")["items"]] == [patient]
    assert [each["id"] for each in hub.get("/api/devices")["items"]] == [device["id"]]
    assert hub.tile(patient)["vitals"]["spo2"]["value"] == 80
    assert hub.api.get("/api/patients/nobody/readings").status_code == 404
    assert hub.client().get(f"/api/patients/{patient}").status_code == 401
    assert hub.api.get("/health").status_code == 200


def test_two_sites_stay_apart(district):
    hub, one, two = district.hub, district.clinic("One"), district.clinic("Two")
    (first, _), (second, _) = ward(one), ward(two, name="Bo Li")
    district.synced(one), district.synced(two)

    listed = {each["id"]: each["site_id"] for each in hub.get("/api/patients")["items"]}
    assert listed == {first: one.site_id, second: two.site_id}
    assert [each["id"] for each in hub.get("/api/ward", site=two.site_id)["tiles"]] == [second]
    assert "name one" in hub.api.get("/api/ward").json()["detail"]
    token = one.core.uplink.enrolment.token
    assert hub.client(token).get(f"/api/patients/{second}").status_code == 401
    stolen = two.api.post(
        "/api/hub", json={"url": two.get("/api/hub")["url"], "code": district.invite("One")}
    )
    assert "another gateway" in stolen.json()["detail"]


def test_a_code_works_once_and_a_revoked_gateway_is_told(district):
    hub, one, two = district.hub, district.clinic("One", join=False), district.clinic(join=False)
    joining = {"url": hub.url, "code": district.invite("One")}
    one.post("/api/hub", **joining)
    assert "has been used" in two.api.post("/api/hub", json=joining).json()["detail"]
    plain = two.api.post("/api/hub", json=joining | {"url": "http://hub.invalid"})
    assert "TLS only" in plain.json()["detail"]

    eventually(lambda: one.get("/api/hub")["linked"])
    hub.post(f"/api/sites/{one.site_id}/revoke")
    eventually(lambda: "hub_refused" in one.alarms())
    one.admit()
    assert one.get("/api/hub")["backlog_rows"] > 0
    assert hub.get("/api/patients")["items"] == []


def test_lost_replies_and_restarts_lose_and_double_nothing(district):
    hub, clinic = district.hub, district.clinic()
    patient, device = ward(clinic)
    district.synced(clinic)
    clinic.wire.deaf = True
    clinic.send(device, {"temperature": 37.1})
    eventually(lambda: hub.values(patient, "temperature"))
    district.cut(clinic)
    clinic.send(device, {"temperature": 37.2})
    assert clinic.get("/api/hub")["backlog_rows"] >= 2
    hub.restart()
    clinic.stop(), clinic.start(ready=False)
    assert clinic.get("/api/hub")["confirmed"]
    clinic.wire.mend()

    assert district.synced(clinic) == rows(district.copy_of(clinic))
    assert hub.values(patient, "temperature") == [37.1, 37.2]


def test_a_hub_put_back_to_an_old_state_is_sent_the_gap(district, tmp_path):
    hub, clinic = district.hub, district.clinic()
    hub.stop(), shutil.copytree(hub.data, tmp_path / "old"), hub.start()
    patient, _ = ward(clinic)
    district.synced(clinic)
    hub.stop(), shutil.rmtree(hub.data), (tmp_path / "old").rename(hub.data), hub.start()

    district.synced(clinic)
    assert len(hub.values(patient, "heart_rate")) == 5


def test_a_gateway_put_back_without_a_restore_is_copied_afresh(district, tmp_path):
    hub, clinic = district.hub, district.clinic()
    clinic.stop(), shutil.copytree(clinic.data, tmp_path / "old"), clinic.start(ready=False)
    ward(clinic)
    before = district.synced(clinic)
    clinic.stop(), shutil.rmtree(clinic.data), (tmp_path / "old").rename(clinic.data)
    clinic.start(ready=False)

    eventually(lambda: "sync_trouble" in hub.alarms())
    patient = clinic.admit("Bo Li")
    district.synced(clinic)
    assert [each["id"] for each in hub.get("/api/patients")["items"]] == [patient]
    (kept,) = district.copy_of(clinic).parent.glob("superseded-*/fogward.db")
    assert rows(kept)["readings"] == before["readings"]


def test_a_correction_reaches_rows_that_arrive_before_it_and_after(district):
    hub, clinic = district.hub, district.clinic()
    wrong, device = ward(clinic)
    right = clinic.admit("Bo Li")
    district.synced(clinic)
    district.cut(clinic)
    clinic.send(device, {"time": clinic.now(-1800), "heart_rate": 99})
    fix = {"since": clinic.iso(-4000), "patient_id": right, "reason": "Wrong bed"}
    clinic.post(f"/api/patients/{wrong}/corrections", **fix)
    clinic.wire.mend()
    district.synced(clinic)

    assert hub.values(wrong, "heart_rate") == []
    assert hub.readings(right) == clinic.readings(right)
    assert hub.values(right, "heart_rate")[-1] == 99


def test_an_alarm_overtakes_a_capped_backlog(district):
    hub, clinic = district.hub, district.clinic(join=False)
    patient, device = ward(clinic, 1500)
    district.join(clinic, cap_kbit_s=8)
    clinic.send(device, {"spo2": 70})

    eventually(lambda: "spo2_low" in hub.alarms(patient))
    assert clinic.get("/api/hub")["backlog_rows"] > 0
    assert district.site(clinic)["backlog_rows"] > 0
    clinic.patch("/api/hub", cap_kbit_s=None)
    district.synced(clinic)


def test_a_quiet_gateway_is_an_alarm_at_the_hub(district):
    hub, clinic = district.hub, district.clinic()
    district.cut(clinic)
    hub.skip(61)
    alarm = hub.alarms()["gateway_quiet"]
    assert "Riverside" in alarm["reason"]
    assert hub.post(f"/api/alarms/{alarm['id']}/acknowledge")["state"] == "acknowledged"
    hub.restart(), hub.skip(1)
    assert "gateway_quiet" in hub.alarms()
    clinic.wire.mend()
    eventually(lambda: "gateway_quiet" not in hub.alarms())


def test_pruning_waits_for_the_hub_unless_the_disk_would_fill(district, monkeypatch):
    clinic = district.clinic(ready=True)
    district.cut(clinic)
    ward(clinic)

    store = clinic.data / "fogward.db"

    def days_pass():
        for _ in range(2):
            clinic.skip(4 * 86400)
            passing = clinic.core.pruner._pass()
            asyncio.run_coroutine_threadsafe(passing, clinic.running.loop).result()

    eventually(lambda: clinic.core.store.queries.cursor("ecg") >= rows(store)["chunks"][-1][0])
    days_pass()
    assert len(rows(store)["chunks"]) == 5
    clinic.wire.mend()
    district.synced(clinic)
    clinic.skip(60)
    eventually(lambda: days_pass() or not rows(store)["chunks"])
    assert len(rows(district.copy_of(clinic))["chunks"]) == 5
    assert "unsent_pruned" not in clinic.alarms()

    district.cut(clinic)
    ward(clinic, name="Bo Li")
    monkeypatch.setattr(pruner, "low_disk", lambda total: total)
    eventually(lambda: days_pass() or not rows(store)["chunks"])
    eventually(lambda: "unsent_pruned" in clinic.alarms())


def test_secrets_stay_on_the_gateway(district):
    clinic = district.clinic()
    url = "json://user:hunter2@127.0.0.1:9/{to}"
    clinic.post("/api/channels", name="Hook", takes="phone", url=url)
    district.synced(clinic)
    copied = repr(rows(district.copy_of(clinic))) + district.copy_of(clinic).read_text("latin-1")
    assert "hunter2" not in copied
    assert clinic.core.uplink.enrolment.token not in copied
