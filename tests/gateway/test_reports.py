"""The hand-over, the observation chart and the review of alarms, through the API."""

from datetime import datetime

import pytest

from fogward.analysis.news2 import PARAMETERS
from fogward.gateway.reports.chart import bands

HOUR = 3600
WELL = {
    "resp_rate": 16,
    "spo2": 97,
    "on_oxygen": False,
    "systolic": 120,
    "pulse_rate": 70,
    "consciousness": "A",
    "temperature": 36.8,
}


def observe(gateway, patient_id, **values):
    gateway.post(f"/api/patients/{patient_id}/observations", **values)


def columns(gateway, patient_id, **params):
    return gateway.get(f"/api/patients/{patient_id}/chart", **params)["columns"]


def stories(gateway, **params):
    (sheet,) = gateway.get("/api/handover", **params)["wards"]
    return {story["patient"]["name"]: story for story in sheet["patients"]}


def chart_in_error(gateway, patient_id):
    observe(gateway, patient_id, glucose=2)
    wrong = [gateway.readings(patient_id, measure="glucose")[0]["id"]]
    path = f"/api/patients/{patient_id}/corrections"
    gateway.post(path, reading_ids=wrong, patient_id=None, reason="Wrong meter")


def answer(gateway, patient_id, kind, action="acknowledge"):
    gateway.post(f"/api/alarms/{gateway.alarms(patient_id)[kind]['id']}/{action}")


def test_the_bands_are_those_of_the_published_chart():
    def rows(parameter, scale=1):
        return [f"{band.label}:{band.points}" for band in bands(parameter, scale)]

    assert rows("temperature") == [
        "≥39.1:2",
        "38.1–39.0:1",
        "36.1–38.0:0",
        "35.1–36.0:1",
        "≤35.0:3",
    ]
    assert rows("spo2", 2)[:4] == [
        "≥97 on O₂:3",
        "95–96 on O₂:2",
        "93–94 on O₂:1",
        "88–92, or more on air:0",
    ]


def test_a_set_is_scored_as_the_ward_scored_it_and_carries_only_what_still_counts(gateway):
    ada = gateway.admit()
    gateway.patch(f"/api/patients/{ada}/care", spo2_scale=2)
    on_the_ward = []
    for values in (WELL | {"on_oxygen": True}, {"pulse_rate": 115}, {"temperature": 38.05}):
        observe(gateway, ada, **values)
        on_the_ward.append(gateway.tile(ada)["news2"])
        gateway.skip(4 * HOUR)
    first, second, third = found = columns(gateway, ada)
    assert [column["news2"] for column in found] == on_the_ward
    assert (first["news2"]["total"], first["by"]) == (5, ["admin script"])
    assert second["cells"]["spo2"] == {"number": 97, "carried": True}
    assert third["news2"]["missing"] == ["resp_rate", "spo2", "systolic"]
    assert columns(gateway, ada, hours=9) == found[1:]
    assert columns(gateway, ada, until=gateway.now(-9 * HOUR)) == found[:1]


@pytest.mark.parametrize("indexed", [False, True])
def test_a_stream_is_charted_by_the_sites_hour_with_a_nurses_set_picked_out(gateway, indexed):
    gateway.zone = "Asia/Kolkata"
    gateway.restart()
    gateway.skip(HOUR - (gateway.now() + 1800) % HOUR + 120)
    ada, start = gateway.admit(), gateway.now(-2 * HOUR - 120) // 60 * 60
    stream = [
        {"time": start + second, "spo2": 70 if second == 600 else 94, "heart_rate": 95}
        for second in range(0, 2 * HOUR, 10)
    ]
    gateway.api.post(f"/api/patients/{ada}/history/vitals", json=stream)
    observe(gateway, ada, time=start + HOUR + 305, spo2=91, systolic=120)
    if indexed:
        gateway.restart()
    first, by_hand, second = columns(gateway, ada)
    assert datetime.fromisoformat(first["time"]).timestamp() == start + HOUR
    assert (first["hourly"], first["cells"]["spo2"]) == (True, {"number": 94, "range": [70, 94]})
    assert by_hand["cells"]["spo2"] == {"number": 91}
    assert by_hand["news2"]["points"] == {"spo2": 3, "systolic": 0, "heart_rate": 1}
    assert second["news2"]["points"] == {"spo2": 1, "systolic": 0, "heart_rate": 1}


def test_a_child_and_a_pregnant_patient_get_values_but_no_score(gateway):
    child, mother = gateway.admit("Lina", birth_date=gateway.iso()[:10]), gateway.admit("Hanna")
    gateway.patch(f"/api/patients/{mother}/care", pregnant=True)
    for patient_id, why in ((child, "children under 16"), (mother, "pregnancy")):
        observe(gateway, patient_id, **WELL)
        (column,) = columns(gateway, patient_id)
        assert (column["news2"], set(column["cells"])) == (None, set(PARAMETERS))
        page = gateway.api.get(f"/patients/{patient_id}/chart").text
        assert why in page
        assert "data-points" not in page


def test_the_hand_over_tells_the_shift_and_nothing_older(gateway):
    ada = gateway.admit("Ada", ward="East", bed="10")
    path = f"/api/patients/{ada}"
    for name, bed in (("Bo", "2"), ("Cy", "3"), ("Di", "4"), ("Old", "5")):
        gateway.admit(name, ward="East", bed=bed)
    ids = {each["name"]: each["id"] for each in gateway.get("/api/patients")["items"]}
    gateway.post(f"{path}/notes", text="Last shift's note")
    gateway.post(f"/api/patients/{ids['Old']}/discharge")
    gateway.skip(13 * HOUR)

    for _ in range(2):
        observe(gateway, ada, **WELL | {"spo2": 80, "resp_rate": 30})
        gateway.skip(60)
        answer(gateway, ada, "spo2_low", "pause")
        observe(gateway, ada, **WELL)
    chart_in_error(gateway, ada)
    gateway.api.put(f"{path}/limits/spo2", json={"critical_low": 85, "low": 88, "reason": "COPD"})
    gateway.api.put(f"{path}/standby", json={"reason": "X-ray"})
    gateway.post(f"{path}/notes", text="Seen by the doctor")
    gateway.post(f"/api/patients/{ids['Cy']}/discharge")
    gateway.patch(f"/api/patients/{ids['Di']}", ward="West", bed="1")

    told = stories(gateway, ward="east")
    assert [(name, bool(story["present"])) for name, story in told.items()] == [
        ("Bo", True),
        ("Ada", True),
        ("Di", False),
        ("Cy", False),
    ]
    assert [(entry["text"], entry["reason"]) for entry in told["Ada"]["entries"]] == [
        ("1 reading marked as entered in error", "Wrong meter"),
        ("SpO2 limits: low 90 → 88", "COPD"),
        ("Standby for up to 30 min", "X-ray"),
        ("Seen by the doctor", None),
    ]
    (run,) = [run for run in told["Ada"]["alarms"] if not run["technical"]]
    assert (len(run["started"]), run["answered_by"], run["open"]) == (2, ["admin script"], False)
    assert told["Ada"]["course"][-1]["total"] == 6
    (missed,) = told["Bo"]["alarms"]
    assert (missed["kind"], missed["open"], missed["unanswered"]) == (
        "observation_overdue",
        True,
        1,
    )
    assert told["Di"]["entries"][0]["text"] == "Moved from East, bed 4 to West, bed 1"
    assert list(stories(gateway, ward="West")) == ["Di"]
    assert gateway.api.get("/handover").text.count('<article class="sheet') == 2


def test_the_hand_over_shows_a_gap_that_no_alarm_saw(gateway):
    ada, start = gateway.admit("Ada"), gateway.now(-HOUR) // 60 * 60
    stream = [{"time": start + s, "spo2": 97} for s in range(0, HOUR, 10) if not 600 <= s < 1800]
    gateway.send(gateway.device(ada, interval_s=10, since=gateway.iso(-2 * HOUR)), stream)
    (gap,) = stories(gateway)["Ada"]["gaps"]
    assert [datetime.fromisoformat(time).timestamp() - start for time in gap] == [600, 1800]


def test_the_review_counts_causes_per_occupied_bed_and_times_the_answers(gateway):
    ada, bo = gateway.admit(ward="East", bed="1"), gateway.admit("Bo", ward="West", bed="1")
    for patient_id in (ada, bo):
        gateway.patch(f"/api/patients/{patient_id}/care", observe=[])
    cuff = gateway.device(ada, "Cuff")
    for wait_s in (10, 30, 200, None):
        gateway.send(cuff, {"systolic": 70, "diastolic": 30})
        gateway.skip(wait_s or 5)
        if wait_s:
            answer(gateway, ada, "systolic_low")
        gateway.send(cuff, {"systolic": 120, "diastolic": 80})
    observe(gateway, ada, glucose=2)
    wrong = gateway.readings(ada, measure="glucose")[0]["id"]
    gateway.post(
        f"/api/patients/{ada}/corrections",
        reading_ids=[wrong],
        patient_id=None,
        reason="Wrong meter",
    )
    gateway.device(bo, "Monitor", interval_s=1)
    gateway.skip(12 * HOUR - 245)
    gateway.post(f"/api/patients/{ada}/discharge")
    gateway.skip(12 * HOUR)

    review = gateway.get("/api/alarm-review")
    loads = {bed["ward"]: bed["load"] for bed in review["beds"]}
    assert loads["East"]["clinical_per_bed_day"] == pytest.approx(8, abs=0.02)
    assert (loads["West"]["clinical"], loads["West"]["technical_per_bed_day"]) == (0, 1)
    assert sum(day["load"]["clinical"] for day in review["days"]) == review["load"]["clinical"] == 4
    high, medium, _ = review["answers"]
    assert (high["median_s"], high["p90_s"]) == pytest.approx((30, 200), abs=3)
    assert (high["never_answered"], medium["never_answered"], medium["waiting"]) == (1, 0, 1)
    assert [(each["name"], each["clinical"]) for each in review["devices"]] == [
        ("Cuff", 4),
        ("Monitor", 0),
    ]
    assert gateway.get("/api/alarm-review", ward="West")["load"]["clinical"] == 0
    assert gateway.get("/api/alarm-review", days=0.75)["load"]["clinical"] == 0


def test_reports_of_nothing_render_and_impossible_periods_are_refused(gateway):
    def status(path):
        return gateway.api.get(path).status_code

    assert status("/handover") == status("/handover?ward=None") == status("/alarm-review") == 200
    chart = f"/patients/{gateway.admit()}/chart"
    assert status(chart) == status("/handover") == 200
    refused = ["/handover?hours=0", "/handover?hours=nan", f"{chart}?until=soon"]
    refused += [f"/alarm-review?since={gateway.now(60)}", "/alarm-review?days=999"]
    assert {status(path) for path in refused} == {422}
