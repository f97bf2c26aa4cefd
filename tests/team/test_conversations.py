"""Messages and shares within one site."""

import base64
import zlib

import pytest

from fogward.domain import shares
from fogward.domain.errors import InvalidError, TooLargeError
from tests.browser.support import square_wave
from tests.gateway.test_stethoscope import Chart, hiss
from tests.harness import Harness
from tests.team.colleagues import Staff, acts, holds


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    harness = Harness(tmp_path_factory.mktemp("team") / "data")
    harness.start(ready=False)
    yield harness
    harness.stop()


@pytest.fixture
def pair(site, request):
    return [Staff(site, f"{name} {request.node.name[5:40]}") for name in ("Joy", "Sam")]


def test_a_conversation_has_unread_marks_and_outlasts_a_restart(site, pair):
    joy, sam = pair
    first = joy.write(sam, "Bed 4?\n<b>now</b> 🫀", key="k")
    assert joy.write(sam, "Bed 4?", key="k") == first
    joy.write(sam, "And bed 5")
    assert (joy.unread, sam.unread) == (0, 2)
    sam.read(joy, first)
    site.stop()
    site.start(ready=False)
    assert sam.column(joy) == ["Bed 4?\n<b>now</b> 🫀", "And bed 5"]
    assert joy.column(sam, "state") == ["read", "delivered"]
    [talk] = sam.do("GET", "/api/team/conversations")["items"]
    assert (talk["name"], talk["site"], talk["unread"]) == (joy.name, None, 1)
    newest = sam.do("GET", f"/api/team/conversations/{joy.id}?limit=1")
    assert sam.do("GET", newest["next"])["items"][0]["id"] == first["id"]


def test_only_the_two_of_them_read_it(site, pair):
    joy, sam = pair
    admin, viewer = Staff(site, "Eve", "admin"), Staff(site, "Vic", "viewer")
    shared = joy.share(sam, site.admit())
    assert admin.messages(joy) == admin.messages(sam) == []
    for verb in ("open", "withdraw"):
        assert admin.ask("POST", f"/api/team/shares/{shared['id']}/{verb}").status_code == 404
    path = f"/api/team/conversations/{joy.id}"
    assert admin.ask("POST", path, text="Hm", answers=shared["id"]).status_code == 404
    assert admin.ask("POST", f"{path}/read", through=shared["id"]).status_code == 404
    assert sam.ask("POST", f"/api/team/shares/{shared['id']}/withdraw").status_code == 403
    assert "Vic" not in joy.directory()
    assert joy.ask("POST", f"/api/team/conversations/{viewer.id}", text="Hi").status_code == 404


def test_sizes_and_rates_are_limited(site, pair, monkeypatch):
    monkeypatch.setattr("fogward.gateway.team.letters.MOST_IN_A_CONVERSATION", 50)
    joy, sam = pair
    path = f"/api/team/conversations/{sam.id}"
    for text in ("x" * 4001, " \n"):
        assert joy.ask("POST", path, text=text).is_client_error
    codes = [joy.ask("POST", path, text=f"note {n};").status_code for n in range(61)]
    assert codes == [201] * 60 + [429]
    assert sam.column(joy) == [f"note {n};" for n in range(10, 60)]
    assert (sam.unread, holds(site, "note 9;")) == (50, False)
    site.skip(60)
    joy.write(sam, "Again")


def test_a_case_is_a_snapshot_and_can_go_without_the_name(site, pair):
    joy, sam = pair
    patient = site.admit("Ada Okafor", birth_date="1950-02-03", sex="female", record_number="R-77")
    chart = f"/api/patients/{patient}"
    site.post(f"{chart}/observations", heart_rate=190, on_oxygen=True, consciousness="V")
    site.post(f"{chart}/record", detail={"kind": "history", "text": "Mrs OKAFOR (r-77) smokes"})
    site.post(f"{chart}/notes", text="A private note")
    named, bare = joy.share(sam, patient), joy.share(sam, patient, with_name=False)
    site.post(f"{chart}/observations", heart_rate=70)
    assert sam.open(named)["snapshot"]["name"] == "Ada Okafor"
    snapshot = sam.open(bare)["snapshot"]
    vitals = {each["label"]: each for each in snapshot["content"]["vitals"]}
    assert vitals["Heart rate"]["value"] == "190 /min"
    assert vitals["Heart rate"]["remark"] == "Critically high"
    assert {"Yes", "V"} <= {each["value"] for each in vitals.values()}
    said = str(snapshot).casefold()
    assert "mrs [left out] ([left out]) smokes" in said
    assert "heart rate high" in said
    assert [each for each in ("okafor", "r-77", "1950", "private", patient) if each in said] == []
    assert {(joy.name, "shared with a colleague"), (sam.name, "opened a share")} <= acts(
        site, patient
    )


def test_a_strip_and_a_long_heart_sound_arrive_as_they_were_recorded(site, pair):
    joy, sam = pair
    chart, start = Chart(site), round(site.now(-30))
    site.send(site.device(chart.id, since=site.iso(-60)), square_wave(start, 12), "ecg")
    period = {"since": site.iso(start - site.now()), "until": site.iso(start + 10 - site.now())}
    [run] = sam.open(joy.share(sam, chart.id, "ecg", **period))["snapshot"]["content"]["runs"]
    assert (round(len(run["samples"]) / 250), set(run["samples"])) == (10, {0, 1})
    recording = chart.add(hiss(seconds=70))
    shared = joy.share(sam, chart.id, "heart_sound", recording_id=recording["id"])
    samples = base64.b64decode(sam.open(shared)["snapshot"]["content"]["samples"])
    assert len(samples) == 60 * 4000
    assert samples in chart.sound(recording).content

    def refusal(patient_id, **fields):
        return joy.ask("POST", f"/api/patients/{patient_id}/shares", to=sam.id, **fields)

    assert refusal(chart.id, kind="ecg", **period | {"until": site.iso(600)}).status_code == 422
    assert refusal(site.admit(), kind="ecg", **period).status_code == 404
    heard = {"kind": "heart_sound", "recording_id": recording["id"]}
    assert refusal(site.admit(), **heard).status_code == 404
    chart.withdraw(recording)
    assert refusal(chart.id, **heard).status_code == 409


def test_a_withdrawn_share_is_deleted_and_its_answer_stays(site, pair):
    joy, sam = pair
    patient = site.admit()
    shared = joy.share(sam, patient, text="A mistaken question")
    sam.write(joy, "An opinion", answers=shared["id"])
    assert joy.withdraw(shared)["removal"] == "withdrawn"
    assert sam.ask("POST", f"/api/team/shares/{shared['id']}/open").status_code == 409
    assert (sam.column(joy), sam.unread) == ([None, "An opinion"], 0)
    assert not holds(site, "A mistaken question")
    assert not holds(site, f"{shared['id']}-Enclosure")
    assert (joy.name, "withdrew a share") in acts(site, patient)


def test_a_share_reaches_beyond_a_ward_and_opens_nothing_else(site, pair):
    joy, sam = pair
    patient = site.admit("Ada Obi", ward="Acacia")
    site.patch(f"/api/users/{sam.user_id}", wards=["Baobab"])
    shared = joy.share(sam, patient)
    opened = sam.open(shared)
    assert (opened["snapshot"]["name"], opened["patient_id"]) == ("Ada Obi", None)
    sam.write(joy, "Seen", answers=shared["id"])
    assert sam.ask("GET", f"/api/patients/{patient}").status_code == 403
    onward = {"path": f"/api/patients/{patient}/shares", "to": joy.id, "kind": "case"}
    assert sam.ask("POST", **onward).status_code == 403
    sam.do("POST", "/api/emergencies", patient_id=patient, reason="Found on the floor")
    assert sam.ask("POST", **onward).status_code == 403


def test_a_share_follows_a_merge(site, pair):
    joy, sam = pair
    duplicate, kept = site.admit(), site.admit()
    shared = joy.share(sam, duplicate)
    site.post(f"/api/patients/{duplicate}/merge", into=kept)
    assert sam.open(shared)["patient_id"] == kept


def test_a_snapshot_from_elsewhere_is_bounded():
    with pytest.raises(TooLargeError):
        shares.unpack(zlib.compress(b" " * (100 << 20)))
    endless = b"""{"taken": "2027-01-01T00:00:00Z", "name": null, "age": null, "sex": null,
        "content": {"kind": "ecg", "since": 1e300, "seconds": 10, "runs": []}}"""
    assert shares.unpack(zlib.compress(endless.replace(b"1e300", b"1e9")))
    for packed in (b"", b"noise", zlib.compress(endless), zlib.compress(b"[" * 100_000)):
        with pytest.raises(InvalidError):
            shares.unpack(packed)
