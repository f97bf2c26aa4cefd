"""Guards against entry by people. Each has the honest form of what it was refused."""

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.phones import Phone, PhoneAtHub, invite, secret_of
from tests.team.guarding import alarmed, at_hub, holder, refused, someone, unchanged
from tests.team.screens import PASSWORD, Screen, signed_in

ELSEWHERE = "https://elsewhere.example"


@pytest.fixture(params=["gateway", "hub"])
def end(request, riverside, their_hub):
    return their_hub if request.param == "hub" else riverside


@pytest.fixture
def chart(riverside, end):
    """A patient's name and address, at the gateway or at the hub."""
    _, name, path = someone(riverside)
    at_hub(end, path)
    return name, path


def test_a_stranger_sees_no_patient(end, chart):
    name, path = chart
    for each in (path, path.removeprefix("/api"), "/api/patients", "/api/ward", "/fhir/Patient"):
        refused(end.client().get(each), 401, name)
    assert end.get(path)["name"] == name


def test_a_viewer_changes_nothing(riverside, end, chart):
    (_, path), viewer, nurse = chart, holder(end, "viewer"), holder(end)
    with unchanged(riverside), unchanged(end):
        refused(viewer.put(f"{path}/limits/spo2", json={"low": 91}), 403)
        refused(viewer.post(f"{path}/discharge"), 403)
    assert nurse.post(f"{path}/discharge").is_success


def test_a_clinician_cannot_make_themselves_an_admin(end):
    nurse = signed_in(end)
    own, promotion = f"/api/users/{nurse.user['id']}", {"role": "admin"}
    with unchanged(end):
        refused(nurse.call("PATCH", own, **promotion), 403)
        refused(nurse.post("/api/tokens", name="mine", **promotion), 403)
    assert end.patch(own, role="viewer")["role"] == "viewer"


def test_an_officer_sees_no_patient(end, chart):
    (name, path), officer = chart, holder(end, "officer")
    for each in (path, "/api/fevers", "/api/alarms", "/fhir/Patient"):
        refused(officer.get(each), 403, name)
    assert officer.get("/api/district/sites").is_success


def test_a_revoked_token_is_dead(end, chart):
    (name, path), script = chart, holder(end)
    assert name in script.get(path).text
    newest = end.get("/api/tokens")["items"][-1]
    end.api.delete(f"/api/tokens/{newest['id']}").raise_for_status()
    refused(script.get(path), 401, name)


@pytest.mark.parametrize("how", ["signed out", "disabled", "reset"])
def test_a_copy_of_an_ended_sessions_cookie_is_dead(end, chart, how):
    (name, path), nurse, thief = chart, signed_in(end), end.client()
    thief.cookies = dict(nurse.client.cookies)
    assert name in thief.get(path).text
    user = f"/api/users/{nurse.user['id']}"
    {
        "signed out": lambda: nurse.call("DELETE", "/api/session"),
        "disabled": lambda: end.patch(user, disabled=True),
        "reset": lambda: end.post(f"{user}/reset"),
    }[how]()
    refused(thief.get(path), 401, name)


def test_a_session_is_no_token_and_is_unknown_at_another_site(riverside, hilltop):
    nurse = signed_in(riverside)
    (secret,) = nurse.client.cookies.values()
    refused(riverside.client(secret).get("/api/patients"), 401)
    cookie = {"Cookie": f"fogward_{hilltop.site_id[-8:]}={secret}"}
    refused(hilltop.client().get("/api/patients", headers=cookie), 401)
    assert nurse.status("/api/patients") == 200


def test_nobody_ends_anothers_session(riverside):
    nurse, other = signed_in(riverside), signed_in(riverside)
    (session,) = nurse.client.get("/api/account/sessions").json()["items"]
    with unchanged(riverside):
        refused(other.call("DELETE", f"/api/account/sessions/{session['id']}"), 404)
    assert nurse.status("/api/patients") == 200
    riverside.api.delete(f"/api/sessions/{session['id']}")
    assert nurse.status("/api/patients") == 401


def test_a_request_from_another_site_changes_nothing(riverside, end, chart):
    (_, path), nurse, other = chart, signed_in(end), signed_in(end)
    forgeries = [
        {"Origin": ELSEWHERE},
        {"Origin": "null"},
        {"Origin": f"{nurse.origin}.elsewhere.example"},
        {"X-CSRF-Token": ""},
        {"X-CSRF-Token": other.client.headers["X-CSRF-Token"]},
    ]
    with unchanged(riverside), unchanged(end):
        for headers in forgeries:
            reply = nurse.client.post(f"{path}/discharge", headers=headers)
            refused(reply, 403)
            assert "access-control-allow-origin" not in reply.headers
    assert nurse.post(f"{path}/discharge").is_success


def test_another_sites_page_cannot_listen_to_the_ward(end):
    cookie = {"Cookie": "=".join(*signed_in(end).client.cookies.items())}
    url = f"ws://127.0.0.1:{end.port}/api/live"
    with (
        connect(url, origin=ELSEWHERE, additional_headers=cookie) as stream,
        pytest.raises(ConnectionClosed, match="4401"),
    ):
        stream.recv(20)
    with connect(url, origin=end.url, additional_headers=cookie) as stream:
        assert "alarms" in stream.recv(20)


def test_a_locked_screen_shows_no_name_and_answers_no_alarm(riverside):
    (patient, name, path), nurse = someone(riverside, bed="Locked 1"), signed_in(riverside)
    answer = f"/api/alarms/{alarmed(riverside, patient)}/acknowledge"
    nurse.post("/api/session/lock")
    with unchanged(riverside), nurse.listen() as until:
        assert name not in until("locked", "Locked 1")
        refused(nurse.client.get(path), 401, name)
        assert name not in nurse.client.get(path[4:], headers={"Accept": "text/html"}).text
        refused(nurse.post(answer), 401)
    nurse.sign_in()
    assert nurse.post(answer).is_success


def test_an_admin_with_no_second_factor_does_no_admin_work_on_a_network(riverside, monkeypatch):
    monkeypatch.setattr(riverside.core.accounts.sittings, "networked", lambda: True)
    admin = signed_in(riverside, "admin")
    with unchanged(riverside):
        refused(admin.post("/api/tokens", name="way in", role="admin"), 403)
        refused(admin.post("/api/rotate/audit-key"), 403)
        assert admin.status("/api/audit") == 403
    admin.add_app()
    assert admin.status("/api/audit") == 200


def test_a_password_alone_or_a_used_code_does_not_sign_in(riverside):
    nurse = signed_in(riverside)
    code, (recovery, *_) = nurse.add_app()
    for once in (code(), recovery):
        owner, thief = nurse.another(), nurse.another()
        assert owner.with_code(once).status_code == 200
        assert not thief.with_code(once).is_success
        assert (owner.status("/api/ward"), thief.status("/api/ward")) == (200, 401)


def test_a_used_link_does_not_set_the_password_again(riverside):
    user = riverside.post("/api/users", name="Linked", role="clinician")
    secret, owner = user["link"].partition("#")[2], Screen(riverside, user)
    assert owner.post("/api/session/link", secret=secret, password=PASSWORD).is_success
    with unchanged(riverside):
        refused(owner.another().post("/api/session/link", secret=secret, password="x" * 12), 401)
    assert owner.another().sign_in().status_code == 200


@pytest.fixture
def phone(riverside, end):
    patient, _, path = someone(riverside)
    at_hub(end, path)
    if end.hub:
        return PhoneAtHub(end, riverside, patient, "caretaker")
    return Phone(riverside, patient, "caretaker")


def test_a_phone_sees_no_other_patient_and_no_staff_page(riverside, phone):
    other, name, path = someone(riverside)
    own = f"/api/patients/{phone.patient_id}"
    for each in (f"{path}/home/today", f"{path}/home/monthly-report.pdf", path, own, "/api/ward"):
        reply = phone.request("GET", each)
        assert (reply.status_code in (401, 403), name in reply.text) == (True, False), each
    refused(phone.call("GET", f"today?patient_id={other}"), 403, name)
    assert phone.today()


def test_a_phone_reports_and_answers_for_nobody_else(riverside, phone):
    other, _, path = someone(riverside)
    theirs, own = alarmed(riverside, other), alarmed(riverside, phone.patient_id)
    with unchanged(riverside):
        refused(phone.request("POST", f"{path}/home/entries", json=phone.entry(help=True)), 403)
        refused(phone.call("POST", f"alarms/{theirs}/acknowledge"), 403)
    assert phone.call("POST", f"alarms/{own}/acknowledge").is_success


def test_a_revoked_phone_is_dead(riverside, phone):
    assert phone.today()
    riverside.api.delete(f"/api/patients/{phone.patient_id}/phones/{phone.id}").raise_for_status()
    with unchanged(riverside):
        refused(phone.call("GET", "today"), 401, "Zuri")
        assert phone.send(help=True) == 401


def test_a_phones_code_joins_one_phone(riverside):
    code = {"secret": secret_of(invite(riverside, someone(riverside)[0]))}
    assert riverside.client().post("/api/phone", json=code).is_success
    with unchanged(riverside):
        refused(riverside.client().post("/api/phone", json=code), 401, "Zuri")


def test_another_wards_patient_is_out_of_reach_however_they_are_named(riverside, end):
    (other, name, path), (_, _, own) = (someone(riverside, ward=each) for each in ("Elm", "Oak"))
    alarm, nurse = alarmed(riverside, other), holder(end, wards=["Oak"])
    at_hub(end, f"/api/alarms/{alarm}")
    hidden = {"X-Query": f"patient_id={other}"}
    with unchanged(riverside):
        for reply in (
            nurse.get(f"{path}/readings.csv"),
            nurse.get(f"/fhir/Patient/{other}"),
            nurse.get("/api/alarms", headers=hidden),
            nurse.post("/fhir/Observation/_search", data={"patient": f"Patient/{other}"}),
            nurse.post(f"/api/alarms/{alarm}/acknowledge"),
            nurse.patch(path, json={"ward": "Oak"}),
            nurse.post(f"{own}/merge", json={"into": other, "reason": "The same."}),
        ):
            assert not any(each in reply.text for each in (name, alarm, '"value"')), reply.url
    assert nurse.get(f"{own}/readings.csv").is_success


def test_a_note_is_not_reached_through_another_patients_address(riverside):
    (_, _, path), (_, _, own) = (someone(riverside, ward=each) for each in ("Elm", "Oak"))
    note, nurse = riverside.post(f"{path}/notes", text="Private"), holder(riverside, wards=["Oak"])
    phone, why = invite(riverside, note["patient_id"]), {"reason": "Wrong."}
    with unchanged(riverside):
        refused(nurse.post(f"{own}/notes/{note['id']}/withdraw", json=why), 404, "Private")
        refused(nurse.delete(f"{own}/phones/{phone['id']}"), 404)
    assert riverside.post(f"{path}/notes/{note['id']}/withdraw", **why)


def test_emergency_access_needs_a_reason_is_flagged_and_leaves_no_way_back_in(riverside):
    (patient, name, path), nurse = someone(riverside, ward="Elm"), signed_in(riverside)
    riverside.patch(f"/api/users/{nurse.user['id']}", wards=["Oak"])
    with unchanged(riverside):
        refused(nurse.post("/api/emergencies", patient_id=patient, reason=" "), 422, name)
    use = nurse.post("/api/emergencies", patient_id=patient, reason="Collapsed in the hall.").json()
    assert name in nurse.client.get(path).text
    assert riverside.get("/api/audit", patient_id=patient, flagged=True)["items"]
    with unchanged(riverside):
        refused(nurse.call("PATCH", path, ward="Oak"), 403)
        refused(nurse.post(f"{path}/phones", role="patient"), 403)
        refused(nurse.post(f"/api/emergencies/{use['id']}/review", note="Fine."), 403)
    nurse.post(f"/api/emergencies/{use['id']}/end")
    refused(nurse.client.get(path), 403, name)
