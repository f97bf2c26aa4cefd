"""The hub's dengue map, across clinics."""

import pytest

from fogward.domain.time import DAY, HOUR

HOME = {"lat": 13.75, "lon": 100.5}


@pytest.fixture
def clinics(district):
    return district.clinic("North"), district.clinic("South")


def shown(district, client=None):
    for clinic in district.clinics:
        district.synced(clinic)
    week = {"week": district.hub.iso(-8 * DAY)[:10]}
    return (client or district.hub.api).get("/api/district", params=week).json()


def put(end, path, **body):
    assert end.api.put(path, json=body).is_success


def case(clinic, name, **details):
    fever = f"/api/patients/{clinic.admit(name, **details)}/fever"
    put(clinic, fever, onset=clinic.iso(-8 * DAY)[:10], home=HOME)
    put(clinic, f"{fever}/outcome", outcome="confirmed")
    return fever


def import_list(end, source, cases):
    rows = f"{end.iso(-8 * DAY)[:10]},13.9,100.6\n" * cases
    reply = end.api.post(
        "/api/district/lists", params={"source": source}, content=f"date,lat,lon\n{rows}"
    )
    assert reply.is_success, reply.text


def test_cases_add_up_follow_corrections_and_stay_masked(district, clinics):
    north, south = clinics
    hub = district.hub
    officer = hub.token_for("officer")
    fevers = [case(clinic, f"Patient {n}") for clinic in clinics for n in range(3)]
    assert [cell["cases"] for cell in shown(district, hub.client(officer))["cells"]] == [6]

    put(north, f"{fevers[0]}/outcome", outcome="not_dengue")
    put(south, fevers[3], onset=south.iso(-30 * DAY)[:10], home=HOME)
    assert shown(district)["cases"] == 4
    hub.restart()
    assert [cell["cases"] for cell in shown(district)["cells"]] == [4]
    masked = shown(district, hub.client(officer))
    assert (masked["cells"], masked["unmapped"]) == ([], 4)
    for path in ("/api/district/granules", "/api/overview", "/api/patients", "/api/fevers"):
        assert hub.client(officer).get(path, params={"site": north.site_id}).status_code == 403

    district.cut(south)
    hub.skip(2 * HOUR)
    assert "South (for 2 h)" in hub.get("/api/district")["notes"][-1]


def test_nothing_is_counted_twice(district, clinics):
    north, south = clinics
    case(north, "Ada Obi", birth_date="1990-01-02")
    sent_on = case(south, "OBI  ada", birth_date="1990-01-02")
    case(south, "Ada Obi", birth_date="1971-05-06")
    assert shown(district)["cases"] == 2
    put(south, f"{sent_on}/outcome", outcome="not_dengue")
    assert shown(district)["cases"] == 2  # One clinician still says that it is dengue.

    import_list(north, "Ministry", 10)
    import_list(south, "From the ministry", 10)
    import_list(district.hub, "ministry", 12)
    import_list(south, "Private laboratory", 3)
    assert shown(district)["cases"] == 2 + 12 + 3
    last = south.get("/api/district/lists")["items"][-1]
    south.api.delete(f"/api/district/lists/{last['id']}")
    assert shown(district)["cases"] == 2 + 12


def test_mosquito_sites_come_with_their_readings_and_surveys(district, clinics):
    hub, today = district.hub, district.hub.iso()[:10]
    counts = {"houses": 10, "houses_positive": 2, "containers": 20, "containers_positive": 3}
    for clinic in clinics:
        site = clinic.post("/api/district/sites", name="Pond", **HOME)["id"]
        path = f"/api/district/sites/{site}"
        sensor = clinic.post(f"{path}/token")
        clinic.send(sensor, {"mosquito_count": 10})
        clinic.post(f"{path}/surveys", day=clinic.iso(-20 * DAY)[:10], **counts)
    clinic.post(
        f"{path}/surveys", day=clinic.iso(-20 * DAY)[:10], **counts | {"houses_positive": 1}
    )

    def mean():
        sites = shown(district)["sites"]
        (granule,) = hub.get("/api/district/granules", since=today, until=today)["items"]
        return sites, granule["means"]["mosquito_count"]

    assert mean()[1] == 10
    clinic.send(sensor, {"mosquito_count": 50})
    sites, mosquitoes = mean()
    assert mosquitoes == (10 + 30) / 2
    assert [
        (
            each["site"]["number"],
            each["site"]["name"],
            each["readings"]["mosquito_count"]["value"],
            each["survey"]["indices"]["house"],
        )
        for each in sites
    ] == [(1, "Pond (North)", 10, 20), (2, "Pond (South)", 50, 10)]
    assert len(hub.get(f"{path}/readings")["items"]) == 2
    assert hub.api.get("/api/district/surveys.csv").text.count("Pond") == 2
    assert hub.api.get("/district").text.count("Kept at its clinic") == 2
    clinic.api.delete(path)
    assert len(shown(district)["sites"]) == 1
