"""FHIR through a real gateway. Each test has patients of its own, and each reply is validated."""

from base64 import b64decode
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fogward.domain.errors import InvalidError
from fogward.domain.measures import MEASURES, OTHER_MEASURES
from fogward.domain.records import Activity, Finding
from fogward.store import indexes
from fogward.web.fhir import dates, results
from tests.harness import Harness, eventually
from tests.protocols.fhir_rules import LOINC, codes, valid

ZONE = "Asia/Kolkata"
T0 = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    harness = Harness(tmp_path_factory.mktemp("fhir") / "data", ZONE)
    harness.start(ready=False)
    yield harness
    harness.stop()


def chart(ward, patient, *messages, kind="vitals"):
    receipt = ward.api.post(f"/api/patients/{patient}/history/{kind}", json=messages).json()
    assert receipt["rejected"] == []


def fold(ward):
    """Move the end of the log into the indexes, as happens every 30 s."""
    log = ward.core.store.log
    done = log.run_task(lambda db: indexes.catch_up(db, log.last_id))
    ward.call(ward.running.loop.create_task, done)
    eventually(lambda: not ward.core.store.queries.rows("SELECT 1 FROM new_readings"))


def pages(ward, url):
    while url:
        bundle = valid(ward.api.get(url))
        yield bundle
        url = next((each["url"] for each in bundle["link"] if each["relation"] == "next"), None)


def find(ward, query):
    return [e["resource"] for page in pages(ward, f"/fhir/{query}") for e in page.get("entry", ())]


def ids(ward, query):
    return [each["id"] for each in find(ward, query)]


def numbers(ward, query):
    def number(part):
        return part.get("valueQuantity", {}).get("value")

    found = find(ward, f"Observation?{query}")
    return [tuple(map(number, o["component"])) if "component" in o else number(o) for o in found]


def read(ward, resource):
    return valid(ward.api.get(f"/fhir/{resource['resourceType']}/{resource['id']}"))


def write(ward, patient, kind, **detail):
    return ward.post(f"/api/patients/{patient}/record", detail={"kind": kind, **detail})["id"]


def test_every_measure_is_an_observation_with_the_charted_value(ward):
    patient = ward.admit()
    values = {
        name: each.choices[1] if each.choices else round(each.highest * 0.8, 1)
        for name, each in (MEASURES | OTHER_MEASURES).items()
    }
    chart(ward, patient, {"time": T0} | values)
    found = {}
    for observation in find(ward, f"Observation?patient={patient}"):
        assert read(ward, observation) == observation
        assert observation["effectiveDateTime"] == "2026-03-01T12:00:00Z"
        for part in observation.get("component", [observation]):
            value = next(value for key, value in part.items() if key.startswith("value"))
            if isinstance(value, dict):
                value = value["value"] if "value" in value else codes(value)[0][1]
            found[codes(part["code"])[-1][1]] = value
    assert found == values


def test_a_position_is_only_for_those_who_may_see_it(ward):
    patient = ward.admit()
    chart(ward, patient, {"time": T0, "latitude": 6.9271, "longitude": 79.8612, "spo2": 97})
    (latitude,) = ids(ward, f"Observation?patient={patient}&code=latitude")
    viewer = ward.client(ward.token_for("viewer"))
    valid(viewer.get(f"/fhir/Observation/{latitude}"), 404)
    for path in (f"Observation?patient={patient}", f"Patient/{patient}/$everything"):
        seen = str(valid(viewer.get(f"/fhir/{path}")))
        assert ("SpO2" in seen, "6.9271" in seen, "79.8612" in seen) == (True, False, False)


def test_codes_and_categories_select(ward):
    patient = ward.admit()
    vitals = {"heart_rate": 70, "pulse_rate": 71, "spo2": 97, "systolic": 120, "diastolic": 80}
    chart(ward, patient, {"time": T0, "glucose": 5.5, **vitals})
    for query, expected in {
        "code=8867-4": [70, 71],
        f"code={LOINC}|8867-4": [70, 71],
        "code=urn:fogward:measure|pulse_rate": [71],
        "code=http://snomed.info/sct|8867-4": [],
        "code=|8867-4": [],
        "code=59408-5,85354-9": [97, (120, 80)],
        "code=2708-6&code=8867-4": [],
        "code:text=gluc": [5.5],
        "component-code=8480-6": [(120, 80)],
        "combo-code=8462-4,2708-6": [97, (120, 80)],
        "category=laboratory&status=final": [5.5],
        "category=vital-signs&code:not=8867-4": [97, (120, 80)],
        "status=preliminary": [],
    }.items():
        assert numbers(ward, f"patient={patient}&{query}") == expected, query


def test_dates_take_prefixes_precisions_and_the_sites_zone(ward):
    patient = ward.admit()
    offsets = {60: -86_400, 61: 0, 62: 0.5, 63: 7 * 3600, 64: 31 * 86_400}
    chart(ward, patient, *({"time": T0 + s, "heart_rate": rate} for rate, s in offsets.items()))
    for query, expected in {
        "2026": [60, 61, 62, 63, 64],
        "2026-03": [61, 62, 63],
        "2026-03-01": [61, 62],  # 19:00 UTC is the next day there.
        "ne2026-03-01": [60, 63, 64],
        "gt2026-03-01T12:00:00Z": [63, 64],
        "gt2026-03-01T12:00:00.000Z": [62, 63, 64],
        "le2026-03-01T17:30+05:30": [60, 61, 62],
        "lt2026-03-01T17:30:00%2B05:30": [60],
        "ge2026-03-01&date=eb2026-04": [61, 62, 63],
        "2026-02,2026-04,sa2026-03&_sort=-date": [64, 60],
        "ge0001&date=le9999-12-31": [60, 61, 62, 63, 64],
    }.items():
        assert numbers(ward, f"patient={patient}&date={query}") == expected, query


@given(
    st.from_regex(r"(eq|ge|ap)?\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|-\d\d:\d\d)?)?)?)?")
)
def test_any_date_selects_something_or_is_refused(text):
    try:
        periods = dates.selected(text, ZoneInfo(ZONE))
    except InvalidError:
        return
    assert all(periods)


@pytest.mark.parametrize("order", ["date", "-date"])
def test_pages_neither_skip_nor_repeat_while_readings_arrive(ward, order):
    patient = ward.admit()
    # More share one millisecond than a page or a window holds.
    chart(ward, patient, *({"time": T0 + max(0, n - 70), "heart_rate": 40 + n} for n in range(140)))
    fold(ward)
    chart(
        ward, patient, *({"time": T0 + n, "systolic": 200 + n, "diastolic": 60} for n in range(70))
    )
    query = f"Observation?patient={patient}&_sort={order}"
    before, seen = find(ward, query), []
    times = [each["effectiveDateTime"] for each in before]
    assert (len(times), times) == (210, sorted(times, reverse=order == "-date"))
    for number, page in enumerate(pages(ward, f"/fhir/{query}&_count=13")):
        assert "total" not in page
        seen += [entry["resource"] for entry in page["entry"]]
        behind = -1 if order == "date" else 1000
        chart(ward, patient, {"time": T0 + behind * (number + 1), "spo2": 95})
    assert seen == before


def test_a_page_that_ends_early_still_leads_on(ward, monkeypatch):
    patient = ward.admit()
    chart(ward, patient, *({"time": T0 + n, "heart_rate": 60 + n} for n in range(30)))
    device = ward.device(patient)
    ward.send(device, {"spo2": 98})
    count = f"/fhir/Observation?patient={patient}&_summary=count"
    assert valid(ward.api.get(count))["total"] == 31
    whole = ids(ward, f"Patient/{patient}/$everything")
    monkeypatch.setattr(results, "MOST_EXAMINED", 7)
    monkeypatch.setattr(results, "MOST_BYTES", 2000)
    assert numbers(ward, f"patient={patient}&device=Device/{device['id']}") == [98]
    assert ids(ward, f"Patient/{patient}/$everything") == whole
    assert valid(ward.api.get(count), 413)["issue"][0]["code"] == "too-costly"


def test_pressures_pair_by_source_and_time(ward):
    patient = ward.admit()
    cuff, line = (ward.device(patient, since=ward.iso(-3600)) for _ in range(2))
    now = round(ward.now(-600))
    ward.send(cuff, [{"time": now, "systolic": 120 + n, "diastolic": 80 + n} for n in range(2)])
    ward.send(line, {"time": now + 1, "diastolic": 70})
    ward.send(cuff, [{"time": now + 9, "diastolic": 85}, {"time": now + 9.4, "systolic": 130}])
    ward.send(cuff, [{"time": now + 20, "systolic": 140}, {"time": now + 24, "diastolic": 90}])
    expected = [(120, 80), (121, 81), (None, 70), (130, 85), (140, None), (None, 90)]
    assert numbers(ward, f"patient={patient}") == expected
    assert numbers(ward, f"patient={patient}&_count=1&_sort=-date") == expected[::-1]
    for panel in find(ward, f"Observation?patient={patient}"):
        assert read(ward, panel) == panel


def test_readings_follow_corrections_and_merges(ward):
    first, second, kept = ward.admit(), ward.admit(), ward.admit()
    chart(ward, first, *({"time": T0 + n, "heart_rate": 70 + n} for n in range(3)))
    _, wrong, moved = find(ward, f"Observation?patient={first}")
    for reading, target in zip(ward.readings(first)[1:], (None, second), strict=True):
        fix = {"reading_ids": [reading["id"]], "patient_id": target, "reason": "Wrong bed"}
        ward.post(f"/api/patients/{first}/corrections", **fix)
    assert numbers(ward, f"patient={first}") == [70]
    assert numbers(ward, f"patient={first}&status=entered-in-error") == [71]
    assert numbers(ward, f"patient={first}&_id={moved['id']}") == []
    assert numbers(ward, f"_id={moved['id']},{wrong['id']}") == [71, 72]
    assert read(ward, wrong) == wrong | {"status": "entered-in-error"}
    assert wrong["id"] not in ids(ward, f"Patient/{first}/$everything")
    assert read(ward, moved)["subject"] == {"reference": f"Patient/{second}"}

    ward.post(f"/api/patients/{second}/merge", into=kept, reason="One person")
    assert [numbers(ward, f"patient={each}") for each in (second, kept)] == [[], [72]]
    (duplicate,) = find(ward, f"Patient?_id={second},{kept}&active=false")
    assert duplicate["link"] == [{"other": {"reference": f"Patient/{kept}"}, "type": "replaced-by"}]
    assert kept in str(valid(ward.api.get(f"/fhir/Patient/{second}/$everything"), 409))


def test_a_reading_that_is_nobodys_is_not_served(ward):
    device = ward.device()
    ward.send(device, {"heart_rate": 77})
    ((number,),) = ward.core.store.queries.rows("SELECT max(id) FROM readings")
    valid(ward.api.get(f"/fhir/Observation/r{number:013x}"), 404)
    assert numbers(ward, f"patient={device['id']}") == numbers(ward, f"device={device['id']}") == []


def test_waveforms_are_sampled_data(ward):
    patient = ward.admit()
    ecg = {"time": T0, "fs": 250, "scale": 0.005, "samples": [12, -14, None, 19]}
    chart(ward, patient, ecg, ecg | {"time": T0 + 9, "scale": 1}, kind="ecg")
    chart(ward, patient, {"time": T0, "fs": 50, "red": [1, 2], "ir": [3, 4]}, kind="ppg")
    scaled, raw = find(ward, f"Observation?patient={patient}&code=131328")
    assert read(ward, scaled) == scaled
    sampled = scaled["component"][0]["valueSampledData"]
    assert (sampled["data"], sampled["factor"], sampled["period"]) == ("12 -14 E 19", 0.005, 4)
    assert sampled["origin"]["code"] == "mV"
    assert raw["component"][0]["valueSampledData"]["origin"]["code"] == "{count}"
    (ppg,) = find(ward, f"Observation?patient={patient}&code=ppg")
    channels = {c["code"]["text"]: c["valueSampledData"]["data"] for c in ppg["component"]}
    assert channels == {"PPG red": "1 2", "PPG ir": "3 4"}
    for signal in ("eeg", "emg"):
        chart(ward, patient, {"time": T0, "fs": 256, "samples": [[1.5], [-2]]}, kind=signal)
        (found,) = find(ward, f"Observation?patient={patient}&code={signal}")
        parts = [part["valueSampledData"] for part in found["component"]]
        values = [(int(p["data"]) * p["factor"], p["origin"]["code"]) for p in parts]
        assert values == [(1.5, "uV"), (-2, "uV")]


def test_a_finding_is_preliminary_until_someone_judges_it(ward):
    patient, start = ward.admit(), datetime.fromtimestamp(T0, UTC)
    end = datetime.fromtimestamp(T0 + 90, UTC)
    finding = Finding(
        patient_id=patient, device_id="d", kind="af", start=start, end=end, analyser="a"
    )
    ward.call(ward.core.store.log.put, finding, "found")
    (found,) = find(ward, f"Observation?patient={patient}&code=ecg_finding")
    assert (found["status"], found["component"][0]["valueQuantity"]["value"]) == ("preliminary", 90)
    for answer, status in (("confirmed", "final"), ("rejected", "entered-in-error")):
        path = f"/api/patients/{patient}/findings/{finding.id}/verdict"
        ward.api.put(path, json={"answer": answer}).raise_for_status()
        assert read(ward, found)["status"] == status


def test_stays_and_steps_outlast_a_discharge(ward):
    patient, start = ward.admit(bed="9"), datetime.fromtimestamp(T0, UTC)
    minute = Activity(patient_id=patient, device_id="d", start=start, steps=0, seconds={})
    ward.call(ward.core.store.log.put, minute, "found")
    ward.post(f"/api/patients/{patient}/discharge")
    assert numbers(ward, f"patient={patient}&category=activity") == [0]
    ward.skip(1)
    ward.post(f"/api/patients/{patient}/readmit")
    stays = find(ward, f"Encounter?patient={patient}")
    assert [each["status"] for each in stays] == ["finished", "in-progress"]


def test_a_demo_is_labelled_as_test_data(ward, monkeypatch):
    patient = ward.admit()
    monkeypatch.setattr(ward.core, "site", replace(ward.core.site, simulated=True))
    assert find(ward, f"Patient?_id={patient}")[0]["meta"]["security"][0]["code"] == "HTEST"


def test_patients_are_found_as_clients_ask(ward):
    zoe = ward.admit("Zoë Quill", record_number="Q|1,a", birth_date="1961-03-02", sex="female")
    abe = ward.admit("Abe Quillon", record_number="Q2", birth_date="1990-01-01", sex="male")
    for query, expected in {
        "name=quill&_sort=name&_count=1": [abe, zoe],
        "name=quill&_sort=-birthdate&_count=1": [abe, zoe],
        "given=ZOE&family=Quill": [zoe],
        "name=uill": [],
        "name:contains=uillo": [abe],
        "name:exact=Abe Quillon": [abe],
        "identifier=urn:fogward:record-number|Q2": [abe],
        "identifier=other|Q2": [],
        r"identifier=Q\|1\,a": [zoe],
        "name=quill&birthdate=lt1970": [zoe],
        "birthdate=1990-01-01&gender=male": [abe],
    }.items():
        assert ids(ward, f"Patient?{query}") == expected, query
    chart(ward, abe, {"time": T0, "spo2": 91})
    chart(ward, zoe, {"time": T0, "spo2": 92})
    for query in (
        f"subject=Patient/{abe}",
        f"subject:Patient={abe}&_format=json",
        f"patient={ward.url}/fhir/Patient/{abe}",
        f"patient={abe},{zoe}&subject={abe}",
        "patient.identifier=Q2",
        "patient:identifier=Q2",
        "subject:Patient.name=quillon",
    ):
        assert numbers(ward, query) == [91], query
    for query in ("patient=nobody", f"subject=Group/{abe}", "patient.identifier=none"):
        assert numbers(ward, query) == [], query
    (observation,) = ids(ward, f"Patient/{abe}/Observation")
    assert ids(ward, f"Observation?patient={abe}&_include=Observation:patient") == [
        observation,
        abe,
    ]
    posted = valid(ward.api.post("/fhir/Observation/_search?code=spo2", data={"patient": abe}))
    assert (posted["total"], posted["entry"][0]["resource"]["id"]) == (1, observation)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("Observation?patient_id=x", 400, "patient_id"),
        ("Observation?Patient=x", 400, "Patient"),
        ("Observation?patient=", 400, "empty"),
        ("Observation?patient", 400, "empty"),
        ("Observation?patient.identifier=urn:fogward:record-number|", 400, "empty"),
        ("Observation?patient:missing=true", 400, "missing"),
        ("Observation?patient.address=x", 400, "address"),
        ("Observation?encounter=x", 400, "encounter"),
        ("Observation?_lastUpdated=gt2026", 400, "_lastUpdated"),
        ("Observation?date=2026-02-30", 400, "not a date"),
        ("Observation?date=ap2026", 400, "prefix"),
        ("Observation?_count=-1", 400, "_count"),
        ("Observation?_sort=code", 400, "sorted"),
        ("Observation?_cursor=x", 400, "_cursor"),
        ("Observation?code=%ff", 400, "UTF-8"),
        pytest.param("Observation?code=" + "a," * 300 + "a", 400, "200 values", id="many"),
        ("Observation?_format=xml", 406, "json"),
        ("Observation/rfffffffffffffff", 404, "no Observation"),
        ("Patient/nobody/$everything", 404, "no patient"),
        ("Specimen", 404, "not served"),
        ("Patient/a/b/c", 404, "Not Found"),
    ],
)
def test_what_cannot_be_applied_is_refused(ward, path, status, cause):
    reply = ward.api.get(f"/fhir/{path}", headers={"Prefer": "handling=lenient"})
    assert cause in valid(reply, status)["issue"][0]["diagnostics"]


def test_refusals_by_the_guard_are_outcomes_too(ward):
    stranger = ward.client().get("/fhir/Patient")
    assert valid(stranger, 401)["issue"][0]["code"] == "login"
    assert stranger.headers["www-authenticate"] == "Bearer"
    valid(ward.client(ward.token_for("officer")).get("/fhir/Patient"), 403)
    valid(ward.api.post("/fhir/Patient", json={}), 405)


def test_everything_is_the_whole_record_and_nobody_elses(ward):
    patient = ward.admit("Ben", sex="male", birth_date="1962-01-01", bed="7")
    other, device = ward.admit("Cy"), ward.device(patient)
    ward.send(device, {"heart_rate": 190, "resp_rate": 30, "temperature": 39.5})
    ward.patch(f"/api/devices/{device['id']}", patient_id=other)
    write(ward, other, "condition", name="Gout")
    write(ward, patient, "no_allergies")
    write(ward, patient, "allergy", substance="Penicillin", severity="severe")
    write(ward, patient, "condition", name="Asthma")
    write(ward, patient, "history", text="Smoker")
    write(ward, patient, "lab_result", test="Glucose", value=90, unit="mg/dL")
    write(ward, patient, "lab_result", test="NS1", value="negative")
    exercise = {"peak_heart_rate": 120, "exercise_angina": True, "st_slope": "flat"}
    write(ward, patient, "exercise_test", st_depression=2, **exercise)
    stopped = write(ward, patient, "medicine", name="Aspirin", dose="75 mg")
    wrong = write(ward, patient, "condition", name="Someone else's")
    path = f"/api/patients/{patient}"
    ward.post(f"{path}/record/{stopped}/end", reason="Bleeding")
    ward.post(f"{path}/record/{wrong}/withdraw", reason="Wrong patient")
    ward.post(f"{path}/notes", text='Says "ça va"')
    heart, sepsis = ward.get(f"{path}/heart-risk"), ward.get(f"{path}/risk")["items"][-1]

    everything = f"Patient/{patient}/$everything"
    whole = find(ward, everything)
    of = {r["resourceType"]: [] for r in whole}
    for resource in whole:
        of[resource["resourceType"]].append(resource)
        assert resource["resourceType"] == "Device" or read(ward, resource) == resource
    statement = valid(ward.api.get("/fhir/metadata"))["rest"][0]["resource"]
    assert of.keys() == {each["type"] for each in statement}
    assert whole[0]["id"] == patient
    assert other not in str(whole)
    assert [each["code"]["text"] for each in of["Condition"]] == ["Asthma"]
    assert "verificationStatus" in read(ward, {"resourceType": "Condition", "id": wrong})
    allergies = {
        a["code"]["text"]: codes(a["clinicalStatus"])[0][1] for a in of["AllergyIntolerance"]
    }
    assert allergies == {"No known allergies": "inactive", "Penicillin": "active"}
    assert of["MedicationStatement"][0]["status"] == "stopped"
    note = of["DocumentReference"][0]["content"][0]["attachment"]["data"]
    assert b64decode(note).decode() == 'Says "ça va"'
    assert numbers(ward, f"patient={patient}&code=15074-8") == [5]
    risks = {codes(r["method"])[0][1]: r["prediction"][0] for r in of["RiskAssessment"]}
    assert {
        name: each["probabilityDecimal"] / 100 for name, each in risks.items()
    } == pytest.approx({"heart_disease": heart["risk"], "sepsis": sepsis["probability"]}, abs=1e-3)

    assert set(ids(ward, f"{everything}?_count=3")) == {each["id"] for each in whole}
    assert ids(ward, f"{everything}?_type=Condition") == [of["Condition"][0]["id"]]
    standing = {each["resourceType"] for each in find(ward, f"{everything}?end=2020")}
    assert "AllergyIntolerance" in standing
    assert "Observation" not in standing
    valid(ward.api.get(f"/fhir/{everything}?_since=2026-01-01T00:00:00Z"), 400)
    assert f'href="/fhir/{everything}"' in ward.api.get(f"/patients/{patient}").text


def test_every_parameter_in_the_statement_narrows_a_search(ward):
    chart(ward, ward.admit(), {"time": T0, "spo2": 97})
    for kind in valid(ward.api.get("/fhir/metadata"))["rest"][0]["resource"]:
        for parameter in kind["searchParam"]:
            value = "1066" if parameter["type"] == "date" else "zzz"
            assert find(ward, f"{kind['type']}?{parameter['name']}={value}") == []
        for include in kind.get("searchInclude", ()):
            valid(ward.api.get(f"/fhir/{kind['type']}?_count=1&_include={include}"))
