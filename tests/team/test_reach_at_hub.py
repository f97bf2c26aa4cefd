"""Limits by site and ward at a hub, in what it shows and in what it passes to a gateway."""

import asyncio
from types import SimpleNamespace

import pytest

from fogward.domain.reach import NOWHERE
from fogward.domain.sync import Asker
from fogward.gateway.uplink.calls import Asking
from fogward.web.app import create_app
from fogward.web.relayed import respond
from tests.harness import eventually
from tests.syncing import District
from tests.team.reaching import CANARY, asks, fill, leaks, limit
from tests.team.screens import signed_in


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    district = District(tmp_path_factory.mktemp("reach"))
    near, far = district.clinic("Riverside"), district.clinic("Hilltop")
    next_door, away = fill(near, CANARY, "Baobab"), fill(far, CANARY, "Acacia")
    own, bystander = fill(near, "Ada Obi", "Acacia"), far.admit("By Stander")
    district.synced(near), district.synced(far)
    yield SimpleNamespace(hub=district.hub, **locals())
    district.close()


@pytest.fixture
def doctor(sites):
    screen = signed_in(sites.hub)
    limit(sites.hub, screen.user, wards=["Acacia"], sites=[sites.near.site_id])
    return screen


@pytest.mark.parametrize("where", ["next_door", "away"])
def test_no_route_shows_another_ward_or_site(sites, doctor, where):
    canary = getattr(sites, where)
    assert canary.patient_id in sites.hub.api.get("/api/alarms").text
    doctor.client.headers["X-Site"] = canary.site_id
    assert leaks(doctor.client, asks(sites.hub, canary, changing=True), canary) == set()


def test_the_lists_and_streams_hold_only_what_is_in_reach(sites, doctor):
    texts = [doctor.client.get(f"/api/{each}").text for each in ("patients", "alarms", "devices")]
    with doctor.listen() as until:
        texts.append(until("alarms"))
    with doctor.listen(f"?site={sites.near.site_id}") as until:
        texts += [until("alarms"), until("ward")]
    for text in texts:
        assert sites.own.patient_id in text
        assert sites.next_door.patient_id not in text
        assert sites.away.patient_id not in text
    assert [each["name"] for each in doctor.client.get("/api/overview").json()["items"]] == [
        "Riverside"
    ]


def test_the_limits_hold_for_what_is_passed_on(sites, doctor):
    own, theirs = sites.own, sites.next_door.patient_id
    assert doctor.post(f"/api/patients/{own.patient_id}/notes", text="Seen").is_success
    assert doctor.post(f"/api/patients/{theirs}/notes", text="Seen").status_code == 403
    assert (
        doctor.call("PATCH", f"/api/devices/{own.device_id}", patient_id=theirs).status_code == 403
    )
    table = f"patient,note\n{theirs},From afar\n"
    assert doctor.client.post("/api/record/import", content=table).json()["rejected"] == 1


def test_a_gateway_checks_for_itself(sites):
    asker = Asker("x", "Doctor", "clinician", NOWHERE)
    path = f"/api/patients/{sites.own.patient_id}"
    asking = Asking(method="GET", path=path, query="", headers=[], body=b"", by=asker)
    replying = respond(create_app(sites.near.core), asking)
    assert (
        asyncio.run_coroutine_threadsafe(replying, sites.near.running.loop).result().status == 403
    )


def test_an_emergency_opens_one_patient_of_another_site_and_no_more(sites, doctor):
    patient, site = sites.away.patient_id, sites.far.site_id
    found = doctor.post("/api/emergencies/search", search="zebulon acacia").json()["items"]
    assert [(each["id"], each["site"]) for each in found] == [(patient, "Hilltop")]
    assert doctor.post("/api/emergencies", patient_id=patient, reason="On the phone").is_success
    assert doctor.post(f"/api/patients/{patient}/notes", text="Advised").is_success
    for path in ("/api/patients", f"/api/ward?site={site}", f"/handover?site={site}"):
        text = doctor.client.get(path).text
        assert patient in text
        assert sites.bystander not in text
    assert doctor.post(f"/api/patients?site={site}", name="New").status_code == 403
    assert sites.hub.get("/api/emergencies")["items"][0]["patient"] == CANARY

    def flagged():
        log = sites.hub.get("/api/audit", flagged=True, patient_id=patient)["items"]
        return "opened emergency access" in {each["act"] for each in log}

    eventually(flagged)
