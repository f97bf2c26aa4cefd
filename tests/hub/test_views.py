"""What a hub says of a site from its copy is what the site's own gateway says."""

import re

import pytest

from fogward.domain.time import DAY
from fogward.security.roles import THROUGH_THE_HUB
from fogward.web import api, fhir
from fogward.web.fhir.kinds import KINDS
from tests.browser.support import square_wave
from tests.harness import eventually

OF_THE_HUB = {"site_id", "site", "waiting_version", "nobody_to_reach"}


def plain(value, base):
    if isinstance(value, dict):
        return {name: plain(each, base) for name, each in value.items() if name not in OF_THE_HUB}
    if isinstance(value, list):
        return [plain(each, base) for each in value]
    return value.replace(base, "") if isinstance(value, str) else value


@pytest.fixture
def ward(district):
    district.clinic("Other").admit("Someone Else")
    clinic = district.clinic(ready=True)
    patient = clinic.admit(bed="1", birth_date="1950-02-03", sex="female")
    path = f"/api/patients/{patient}"
    monitor, cuff = clinic.device(patient, interval_s=60), clinic.device(patient, "Cuff")
    clinic.device(name="Spare")
    clinic.send(cuff, {"systolic": 120, "diastolic": 80, "temperature": 39.5})
    clinic.send(monitor, {"spo2": 96, "resp_rate": 18})
    clinic.post(f"{path}/observations", heart_rate=135, consciousness="A")
    clinic.post(f"{path}/notes", text="Seen.")
    fever = {"onset": clinic.iso(-2 * DAY)[:10], "home": {"lat": 13.7, "lon": 100.5}}
    assert clinic.api.put(f"{path}/fever", json=fever).is_success
    clinic.skip(5)
    clinic.send(monitor, square_wave(clinic.now(-4), 4), "ecg")
    eventually(lambda: clinic.tile(patient)["risk"] and clinic.tile(patient)["ecg"])
    # Some replies count the seconds until now, so both ends must be asked at one moment.
    clinic.call(clinic.clock.stop), district.hub.call(district.hub.clock.stop)
    clinic.skip(40)
    clinic.post(f"{path}/notes", text="The hub's clock is now behind.")
    district.synced(clinic)
    return clinic, patient, monitor


def addresses(clinic, patient, device):
    """Yield one for every GET route that a hub answers for a site."""
    named = {
        "patient_id": [patient],
        "device_id": [device["id"]],
        "alarm_id": [clinic.alarms()["heart_rate_high"]["id"]],
        "kind": list(KINDS),
        "resource_id": [patient],
        "part": ["$everything", "Observation"],
    }
    for route in (*api.ROUTES, *fhir.ROUTES):
        for_a_site = route.opt["action"] in THROUGH_THE_HUB and not route.opt.get("own")
        if for_a_site and "GET" in getattr(route, "http_methods", ()):
            paths = list(route.paths)
            for name in re.findall(r"{(\w+):", paths[0]):
                values = named.get(name, ["unknown"])
                paths = [each.replace(f"{{{name}:str}}", v) for each in paths for v in values]
            yield from paths


def test_every_get_route_answers_as_the_gateway_does(district, ward):
    clinic, hub = ward[0], district.hub
    hub.api.headers["X-Site"] = clinic.site_id

    def said(end, path):
        hub.call(hub.hub._views._kept.clear)  # So that no route leans on another's work.
        reply = end.api.get(path)
        if "json" in reply.headers["content-type"]:
            return reply.status_code, plain(reply.json(), end.url)
        return reply.status_code, reply.text if path.endswith(".csv") else None

    def differing():
        district.synced(clinic)
        pairs = {path: (said(hub, path), said(clinic, path)) for path in paths}
        return {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}

    paths = list(addresses(*ward))
    assert len(paths) > 80
    paths = list(differing())  # Either end may have moved on between the two calls.
    for path, (at_hub, at_gateway) in differing().items():
        assert at_hub == at_gateway, path


def test_a_fhir_search_by_form_finds_its_site_and_needs_no_link(district, ward):
    clinic, patient, _ = ward
    district.cut(clinic)
    reply = district.hub.api.post("/fhir/Observation/_search", data={"patient": patient})
    assert reply.json()["total"] == clinic.get("/fhir/Observation", patient=patient)["total"] > 0


@pytest.mark.parametrize("error_s", [-3600, 3600])
def test_values_are_live_by_the_sites_clock_and_only_while_it_is_heard(district, error_s):
    clinic, hub = district.clinic(), district.hub
    hub.clock.error = error_s
    patient = clinic.admit()
    device = clinic.device(patient, interval_s=60)
    clinic.send(device, {"spo2": 97})

    def states():
        tile = hub.get("/api/ward", site=clinic.site_id)["tiles"][0]
        return tile["vitals"]["spo2"]["state"], hub.get(f"/api/devices/{device['id']}")["state"]

    district.synced(clinic)
    assert states() == ("live", "sending")
    district.cut(clinic)
    assert states() == ("late", "unknown")
    status = hub.api.get("/api/status", params={"site": clinic.site_id})
    assert (status.status_code, "only it knows" in status.text) == (503, True)
    hub.skip(301)
    assert states() == ("expired", "unknown")


def test_a_patient_is_found_by_any_part_of_the_name_or_number(district):
    clinic = district.clinic()
    clinic.admit("Émile [Zola]", record_number="R-77"), clinic.admit("Ada Obi")
    district.synced(clinic)
    wanted = {"éMILE": 1, "zola émi": 1, "r-7": 1, "[": 1, "]": 1, "%": 0, "*": 0, "' OR": 0, "": 2}
    found = {each: len(district.hub.get("/api/patients", search=each)["items"]) for each in wanted}
    assert found == wanted
