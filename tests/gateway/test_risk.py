import asyncio
import json

import pytest

from fogward.analysis.risk import RiskAnalyser
from fogward.analysis.risk_features import Chart
from fogward.domain.time import HOUR, MINUTE
from tests.harness import eventually

WELL = {"heart_rate": 72, "resp_rate": 16, "spo2": 97, "temperature": 36.8, "systolic": 122}
ILL = {"heart_rate": 118, "resp_rate": 27, "spo2": 93, "temperature": 38.9, "systolic": 98}
SEPTIC = ILL | {"on_oxygen": True}


def risk(gateway, patient):
    """Return the tile's risk, once the gateway has seen what was sent and has read the store."""
    watch = gateway.core.monitor.patients[patient].risk
    gateway.skip(0)
    eventually(lambda: watch.recall_at > gateway.now())
    gateway.skip(0)
    return gateway.tile(patient)["risk"]


def observe(gateway, patient, numbers, hours_ago=0):
    time = gateway.now(-hours_ago * HOUR)
    gateway.post(f"/api/patients/{patient}/observations", time=time, **numbers)
    gateway.skip(0)


def import_history(gateway, patient, rows):
    items = [numbers | {"time": gateway.now(-hours * HOUR)} for hours, numbers in rows]
    gateway.call(gateway.core.intake.entries.history, patient, "vitals", json.dumps(items).encode())


def advisory(gateway, patient):
    return gateway.alarms(patient).get("sepsis_risk")


def test_the_tile_and_the_trend_agree_with_a_table_and_survive_a_restart(gateway):
    patient = gateway.admit()
    import_history(gateway, patient, [(11.5, WELL), (7.5, WELL)])
    assert risk(gateway, patient) is None
    observe(gateway, patient, ILL)
    rows = [(0, 0.5 * HOUR, WELL), (0, 4.5 * HOUR, WELL), (0, 12 * HOUR, ILL)]
    *_, expected = RiskAnalyser().assess(Chart.of(rows))
    live = eventually(
        lambda: (now := risk(gateway, patient)) and "from" in now["reasons"][0] and now
    )
    assert live["probability"] == pytest.approx(expected.probability, rel=0.03)
    assert "respiration up from 16 to 27 in 6 h" in live["reasons"]

    trend = gateway.get(f"/api/patients/{patient}/risk")
    assert [point["level"] for point in trend["items"]] == ["low", "low", live["level"]]
    assert trend["items"][-1]["probability"] == pytest.approx(live["probability"], rel=0.03)
    assert trend["model"] == live["model"]
    last_hour = gateway.get(f"/api/patients/{patient}/risk", since=gateway.iso(-HOUR))
    assert last_hour["items"] == trend["items"][-1:]
    assert gateway.api.get(f"/api/patients/{patient}/risk?since=2001-01-01T00:00Z").is_client_error

    gateway.restart()
    assert eventually(lambda: risk(gateway, patient))["reasons"] == live["reasons"]
    gateway.skip(9 * HOUR)
    assert risk(gateway, patient) is None


def test_no_risk_for_a_child_or_in_pregnancy(gateway):
    child, mother = gateway.admit(birth_date=gateway.iso(-3e8)[:10]), gateway.admit("Bea")
    observe(gateway, mother, ILL)
    assert risk(gateway, mother)
    gateway.patch(f"/api/patients/{mother}/care", pregnant=True)
    observe(gateway, child, ILL)
    for patient in (child, mother):
        assert gateway.tile(patient)["risk"] is None
        assert gateway.get(f"/api/patients/{patient}/risk")["items"] == []


def test_the_advisory_waits_for_a_second_set_and_joins_news2(gateway):
    patient = gateway.admit()
    observe(gateway, patient, SEPTIC)
    gateway.skip(45 * MINUTE)
    assert risk(gateway, patient)["level"] == "high"
    assert not advisory(gateway, patient)
    observe(gateway, patient, SEPTIC)
    alarms = gateway.alarms(patient)
    assert (alarms["sepsis_risk"]["priority"], alarms["news2"]["priority"]) == ("low", "high")
    assert alarms["sepsis_risk"]["group"] == alarms["news2"]["group"]
    assert "respiration 27" in alarms["sepsis_risk"]["reason"]

    gateway.restart()
    eventually(lambda: risk(gateway, patient))
    assert advisory(gateway, patient)["id"] == alarms["sepsis_risk"]["id"]
    gateway.skip(13 * HOUR)
    assert advisory(gateway, patient)["holds"] is False
    observe(gateway, patient, WELL | {"on_oxygen": False})
    assert not advisory(gateway, patient)


def test_a_stream_must_last(gateway):
    patient = gateway.admit()
    monitor = gateway.device(patient, interval_s=60)
    raised = []
    for _ in range(17):
        gateway.send(monitor, SEPTIC | {"time": gateway.now()})
        gateway.skip(0)
        raised.append(bool(advisory(gateway, patient)))
        gateway.skip(2 * MINUTE)
    assert not any(raised[:15])
    assert raised[-1]


def test_a_correction_takes_the_risk_and_its_advisory_with_it(gateway):
    wrong, right = gateway.admit(), gateway.admit("Bea")
    for _ in range(2):
        gateway.skip(HOUR)
        observe(gateway, wrong, SEPTIC)
    assert advisory(gateway, wrong)
    ids = [reading["id"] for reading in gateway.readings(wrong)]
    move = gateway.core.corrections.move(wrong, right, "nurse", "wrong bed", reading_ids=ids)
    asyncio.run_coroutine_threadsafe(move, gateway.running.loop).result()
    assert eventually(lambda: risk(gateway, right))["level"] == "high"
    assert risk(gateway, wrong) is None
    eventually(lambda: not advisory(gateway, wrong))


def test_the_model_is_a_setting_and_a_bad_one_stops_no_rule(gateway, monkeypatch, tmp_path):
    patient = gateway.admit()
    monkeypatch.setenv("FOGWARD_RISK_MODEL", "paper")
    gateway.restart()
    assert gateway.get(f"/api/patients/{patient}/risk")["model"].startswith("sepsis-paper@")
    monkeypatch.setenv("FOGWARD_RISK_MODEL", str(tmp_path))
    gateway.restart()
    observe(gateway, patient, SEPTIC)
    assert "news2" in gateway.alarms(patient)
    assert gateway.tile(patient)["risk"] is None
    assert "not a model package" in gateway.api.get(f"/api/patients/{patient}/risk").text
