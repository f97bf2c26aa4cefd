"""Phones at home, which reach their gateway only through the hub."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from fogward.domain.errors import ForbiddenError, InvalidError
from fogward.gateway.uplink.phone_calls import PHONE, FromPhone, ToPhone
from fogward.hub import lanes
from fogward.hub.overview import Overview
from fogward.security.stamps import stamped, unstamped
from fogward.web.access import cookie_name
from tests.harness import eventually
from tests.messages.conftest import Ward, web  # noqa: F401
from tests.phones import WELL, Phone, PhoneAtHub, fall, invite, secret_of

PUBLIC = "https://hub.example.org"


@pytest.fixture
def hub(district):
    district.hub.public_url = PUBLIC
    district.hub.restart()
    return district.hub


@pytest.fixture
def clinic(district, hub):
    return linked(district)


@pytest.fixture
def ada(clinic):
    return clinic.admit()


@pytest.fixture
def phone(hub, clinic, ada):
    return PhoneAtHub(hub, clinic, ada)


def linked(district, name="Riverside"):
    clinic = district.clinic(name)
    eventually(clinic.core.uplink.doorway)
    return clinic


def answer_with(clinic, answerer):
    """Stand in for the gateway's answers to phones, and return the list of what it is asked."""
    asked = []

    async def answer(asking):
        asked.append(asking)
        return await answerer(asking) if callable(answerer) else answerer

    clinic.core.uplink.link.answer(PHONE, answer)
    return asked


def test_all_that_a_phone_does_reaches_its_own_gateway(district, hub, clinic, ada, phone):
    other = linked(district, "Hilltop")
    bo = other.admit("Bo")
    caretaker, theirs = PhoneAtHub(hub, clinic, ada, "caretaker"), PhoneAtHub(hub, other, bo)
    assert (phone.today()["name"], theirs.today()["name"]) == ("Ada Obi", "Bo")
    assert phone.send(readings=WELL) == phone.send(help=True) == 204
    assert clinic.values(ada, "spo2") == [97]
    assert phone.send(readings={"spo2": 400}) == 422
    called = clinic.alarms(ada)["help"]
    assert phone.call("POST", f"alarms/{called['id']}/acknowledge").status_code == 403
    assert caretaker.call("POST", f"alarms/{called['id']}/acknowledge").status_code == 204
    assert phone.today()["call"]["answered_by"] == "Nok (caretaker)"
    fall(clinic, ada)
    assert phone.call("POST", "all-right").status_code == 204
    assert "fall" not in clinic.alarms(ada)
    clinic.api.put(f"/api/patients/{ada}/fever", json={"onset": clinic.iso()[:10]})
    check = phone.entry(findings={"lethargy": True})
    assert phone.call("POST", "fever", json=check).json()["hospital"]
    assert phone.call("GET", "history").json()["items"]
    assert phone.call("GET", "monthly-report?month=2026-01").json()["month"] == "2026-01"
    pdf = phone.call("GET", "monthly-report.pdf?month=2026-01")
    assert pdf.content.startswith(b"%PDF")
    assert pdf.headers["content-disposition"] == 'attachment; filename="report-2026-01.pdf"'

    assert theirs.request("GET", f"/api/patients/{ada}/home/today").status_code == 403
    assert phone.request("GET", f"/api/patients/{ada}").status_code == 401
    for forged in ({"X-CSRF-Token": ""}, {"Origin": "https://elsewhere.example.org"}):
        assert phone.call("POST", "all-right", headers=forged).status_code == 403
    assert phone.call("POST", "entries", content=b" " * 20_000).status_code == 413
    clinic.api.delete(f"/api/patients/{ada}/phones/{phone.id}")
    assert phone.send(help=True) == phone.send(help=True) == 401
    assert "help_stranded" not in hub.alarms()


def test_links_lead_to_the_hub_through_an_outage_and_until_it_is_left(district, hub):
    clinic = district.clinic(join=False)
    ada = clinic.admit()
    before = Phone(clinic, ada)
    district.join(clinic)
    eventually(clinic.core.uplink.doorway)
    district.cut(clinic)
    clinic.stop()
    clinic.start(False)
    code = invite(clinic, ada)
    assert code["public"]
    assert code["link"].startswith(f"{PUBLIC}/home#join=")
    joining = {"secret": secret_of(code)}
    assert hub.client().post("/api/phone", json=joining).status_code == 503
    assert before.send(help=True) == Phone(clinic, ada).send(help=True) == 204
    clinic.wire.mend()
    eventually(lambda: district.site(clinic)["linked"])
    assert hub.client().post("/api/phone", json=joining).status_code == 200
    assert hub.client().post("/api/phone", json=joining).status_code == 401

    clinic.core.messages.origin.public_url = "https://ward.example.org"
    code = invite(clinic, ada)
    assert code["link"] == f"https://ward.example.org/home#join={unstamped(secret_of(code))}"
    clinic.core.messages.origin.public_url = None
    hub.call(hub.hub.revoke, clinic.site_id, "admin")
    eventually(lambda: not clinic.core.uplink.doorway())
    assert invite(clinic, ada)["link"].startswith(clinic.url)


def test_with_no_public_address_a_code_leads_to_where_it_was_made(district):
    clinic, hub = linked(district), district.hub
    ada = clinic.admit()
    assert invite(clinic, ada)["link"].startswith(clinic.url)
    district.synced(clinic)
    code = invite(hub, ada)
    assert code["link"].startswith(clinic.get("/api/hub")["url"])
    assert hub.client().post("/api/phone", json={"secret": secret_of(code)}).status_code == 200


def test_a_message_is_acknowledged_by_its_link(district, hub, clinic, web):  # noqa: F811
    ward = Ward(clinic, web)
    ward.alarm(ward.patient("nurse"))
    link = {"secret": ward.heard("nurse").partition(f"{PUBLIC}/ack#")[2]}
    anyone = hub.client()
    assert anyone.post("/api/ack/look", json=link).json()["state"] == "waiting"
    assert anyone.post("/api/ack", json=link).json()["state"] == "acknowledged"
    assert clinic.alarms()["glucose_low"]["acknowledged_by"] == "nurse (link)"
    district.cut(clinic)
    assert anyone.post("/api/ack", json=link).status_code == 503


def test_a_call_that_cannot_be_passed_on_alarms_at_the_hub(district, hub, clinic, ada, phone):
    bo, gone = PhoneAtHub(hub, clinic, clinic.admit("Bo")), PhoneAtHub(hub, clinic, ada)
    clinic.api.delete(f"/api/patients/{ada}/phones/{gone.id}")
    district.synced(clinic)
    district.cut(clinic)
    hub.restart()
    assert phone.request("GET", "/api/phone").status_code == 503
    assert gone.send(help=True) == phone.send(symptoms=["cough"]) == 503
    assert "help_stranded" not in hub.alarms()

    call = phone.entry(help=True)
    assert phone.send(call) == 503
    alarm = hub.alarms()["help_stranded"]
    assert (alarm["priority"], alarm["state"]) == ("high", "active")
    assert all(each in alarm["reason"] for each in ("Ada Obi", "Riverside", "555 0100"))
    hub.post(f"/api/alarms/{alarm['id']}/acknowledge")
    phone.send(call)
    hub.skip(1)
    assert hub.alarms()["help_stranded"]["state"] == "acknowledged"
    bo.send(symptoms=["chest_pain"])
    alarm = hub.alarms()["help_stranded"]
    assert alarm["state"] == "active"
    assert all(each in alarm["reason"] for each in ("Ada Obi", "Bo needs", "chest pain"))

    clinic.wire.mend()
    eventually(lambda: phone.send(call) == 204)
    assert "help" in clinic.alarms(ada)
    assert hub.post(f"/api/alarms/{alarm['id']}/close")["state"] == "closed"


def test_the_hubs_own_alarms_name_their_site_and_show_from_its_ward(
    district,
    hub,
    clinic,
    phone,
    web,  # noqa: F811
):
    ward, overview = Ward(hub, web), Overview(hub.hub)
    ward.circle(None, ward.person("duty"))
    district.cut(clinic)
    phone.send(help=True)
    assert ward.heard("duty").startswith("HIGH Riverside: Call for help has not reached")
    assert "Ada" not in ward.heard("duty")
    hub.skip(61)
    eventually(
        lambda: ward.after(30) and "Riverside: Site has gone quiet" in str(web.texts("duty"))
    )
    reach = hub.call(hub.core.accounts.identify, hub.token, "token").reach
    assert hub.call(overview.sounding_beyond, clinic.site_id, [clinic.site_id], reach) == 1


def test_a_link_that_has_died_unseen_is_given_up_on(hub, clinic, phone, monkeypatch):
    for lane in ("CALLS", "READS"):
        monkeypatch.setattr(lanes, lane, getattr(lanes, lane)._replace(patience_s=0.3))
    clinic.wire.deaf = True
    assert phone.send(help=True) == 503
    assert "help_stranded" in hub.alarms()
    eventually(lambda: "cannot be reached" in phone.call("GET", "today").text)


def test_strangers_never_reach_the_link_and_a_spent_code_does_once(hub, clinic, ada, phone):
    asked, anyone = answer_with(clinic, ToPhone(401)), hub.client()
    code, (name,) = secret_of(invite(clinic, ada)), phone._cookies
    for guess in (stamped("ab" * 20, clinic.site_id, "guess"), unstamped(code), "é_", ""):
        assert anyone.post("/api/phone", json={"secret": guess}).status_code in (401, 422)
        assert anyone.post("/api/ack", json={"secret": guess}).status_code in (404, 422)
    assert anyone.post("/api/phone", content=b"[" * 9000).status_code in (400, 422)
    assert anyone.get("/api/phone", headers={"Cookie": f"{name}={code}"}).status_code == 401
    assert asked == []
    for _ in range(10):
        assert anyone.post("/api/phone", json={"secret": code}).json()["status"] == 401
    assert len(asked) == 1


def test_a_phone_that_floods_holds_up_no_call(hub, clinic, phone):
    release = asyncio.Event()

    async def slowly(asking):
        if asking.method == "GET":
            await release.wait()
        return ToPhone(204)

    asked = answer_with(clinic, slowly)
    with ThreadPoolExecutor(80) as pool:
        reads = [pool.submit(phone.call, "GET", "today") for _ in range(80)]
        eventually(lambda: any(each.done() for each in reads))
        assert phone.send(help=True) == 204
        assert len(asked) == lanes.READS.width + 1
        clinic.call(release.set)
    assert {each.result().status_code for each in reads} == {204, 429}


def test_a_site_cannot_act_on_the_hubs_origin_or_see_anothers_secret(district, hub, phone):
    rogue, me = linked(district, "Rogue"), phone.request("GET", "/api/phone").json()
    bo = rogue.admit("Bo")
    theirs, joining = PhoneAtHub(hub, rogue, bo), {"secret": secret_of(invite(rogue, bo))}
    answer_with(rogue, ToPhone(200, b"<script>alert(1)</script>", "ab"))
    page = theirs.call("GET", "today", headers={"Accept": "text/html"})
    assert page.headers["content-type"] == "application/json"
    assert "sandbox" in page.headers["content-security-policy"]
    assert "set-cookie" not in page.headers
    astray = json.dumps(me | {"patient_id": "../session"}).encode()
    for reply in (ToPhone(302), ToPhone(200, astray, "ab"), ToPhone(200, b"{}", "a; Path=/")):
        answer_with(rogue, reply)
        assert theirs.request("GET", "/api/phone").status_code == 503

    asked = answer_with(rogue, ToPhone(200, json.dumps(me).encode(), "ab"))
    joined = phone.request("POST", "/api/phone", json=joining)
    assert (asked[0].secret, joined.json()["site_id"]) == ("", rogue.site_id)
    assert list(joined.cookies) == [f"{cookie_name(hub.core)}_phone"]
    claim = stamped("ab", me["site_id"], rogue.core.uplink.doorway().key)
    assert hub.client().post("/api/phone", json={"secret": claim}).status_code == 401


def test_the_hub_gains_nothing_by_posing_as_a_phone(hub, clinic, ada, phone):
    def ask(*asking, **more):
        call = hub.hub.site(clinic.site_id).link.call(PHONE, FromPhone(*asking, **more))
        return asyncio.run_coroutine_threadsafe(call, hub.running.loop).result().status

    secret = unstamped(*phone._cookies.values())
    assert ask("GET", f"/api/patients/{ada}/home/today", secret=secret) == 200
    assert ask("GET", f"/api/patients/{ada}/readings", secret=secret) == 403
    assert ask("GET", f"/api/patients/{ada}/home/today") == 401
    assert ask("GET", f"/api/patients/{ada}/readings", secret=clinic.token) == 401
    for path in ("/api/session", "/api/patients/a/../../session", "/api/users"):
        with pytest.raises(ForbiddenError):
            ask("POST", path)
    with pytest.raises(InvalidError):
        ask("GET", "/api/phone", secret=f"a; {cookie_name(clinic.core)}=b")
