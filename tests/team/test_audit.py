"""The audit log tells who did what, and shows when it has been tampered with."""

import json
import subprocess
import sys
from contextlib import closing

import apsw
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fogward.domain.audit import Deed
from fogward.gateway.audit import anchor, verifying
from fogward.security import signing, tangle
from tests.harness import Harness, eventually
from tests.phones import Phone

KEY = signing.new_key()
KEY_ID = tangle.key_id(signing.public_key(KEY))


def acts(end, **wanted):
    return [(each["name"], each["act"]) for each in end.get("/api/audit", **wanted)["items"]][::-1]


def flaws(data):
    return {flaw.kind for log in verifying.verify(data) for flaw in log.flaws}


@pytest.fixture
def clinic(tmp_path):
    clinic = Harness(tmp_path / "data")
    clinic.start(ready=False)
    yield clinic
    clinic.stop()


@pytest.fixture
def stopped(clinic):
    """Give the store of a stopped gateway, and the events of its entries."""
    for name in "ABC":
        clinic.get(f"/api/patients/{clinic.admit(name)}")
    clinic.stop()
    assert flaws(clinic.data) == set()
    with closing(apsw.Connection(str(clinic.data / "fogward.db"))) as db:
        yield db, db.execute("SELECT id FROM events WHERE kind = 'AuditEntry'").get


def test_it_tells_who_did_what_to_a_patient_and_nothing_clinical(clinic):
    patient, other = clinic.admit("Ada Obi"), clinic.admit("Bo Li")
    clinic.send(clinic.device(patient), {"spo2": 80})
    clinic.post("/api/users", name="Nia", role="viewer", password="correct horse")
    nia = clinic.client()
    nia.post("/api/session", json={"name": "Nia", "password": "wrong horse"})
    nia.post("/api/session", json={"name": "Nia", "password": "correct horse"})
    for part in ("", "/readings", "/fever", "/readings.csv"):
        nia.get(f"/api/patients/{patient}{part}")
    viewer = clinic.client(clinic.token_for("viewer"))
    assert viewer.patch(f"/api/patients/{patient}", json={"bed": "2"}).status_code == 403
    viewer.get("/fhir/Observation", params={"code": "2708-6"})
    clinic.api.put(f"/api/patients/{patient}/limits/spo2", json={"low": 91})
    clinic.post(f"/api/alarms/{clinic.alarms()['spo2_low']['id']}/acknowledge")

    assert acts(clinic, patient_id=patient) == [
        ("admin script", "changed the admission"),
        ("Nia", "viewed"),
        ("Nia", "exported"),
        ("viewer script", "changed the admission"),
        ("viewer script", "exported"),
        ("admin script", "changed limits or care"),
        ("admin script", "acknowledged an alarm"),
    ]
    assert acts(clinic, patient_id=other) == [("admin script", "changed the admission")]
    assert acts(clinic, flagged=True) == [
        (None, "signed in"),
        ("viewer script", "changed the admission"),
    ]
    assert ("Nia", "signed in") in acts(clinic)
    everything = json.dumps(clinic.get("/api/audit"))
    assert not any(word in everything for word in ("Ada Obi", "spo2", "fever", "horse"))
    assert viewer.get("/api/audit").status_code == 403
    assert clinic.post("/api/audit/verify")["whole"]
    assert "Who looked at Ada Obi" in clinic.api.get(f"/audit?patient_id={patient}").text


@pytest.mark.parametrize(
    ("statement", "which", "kind"),
    [
        ("UPDATE events SET body = replace(body, 'viewed', 'left') WHERE id = ?", -3, "altered"),
        ("UPDATE events SET body = '{' WHERE id = ?", -3, "altered"),
        ("UPDATE records SET patient = 'nobody' WHERE event = ?", -3, "altered"),
        ("DELETE FROM events WHERE id = ?", -3, "removed"),
        ("DELETE FROM events WHERE id = ?", 0, "removed"),
        ("DELETE FROM events WHERE id >= ? AND kind = 'AuditEntry'", -2, "removed"),
    ],
)
def test_tampering_shows_even_after_the_log_has_grown(clinic, stopped, statement, which, kind):
    db, events = stopped
    db.execute(statement, (events[which],))
    assert kind in flaws(clinic.data)
    clinic.start(ready=False)
    clinic.admit("D")
    clinic.stop()
    assert kind in flaws(clinic.data)


def test_cutting_off_the_end_with_its_anchor_shows(clinic, stopped):
    db, events = stopped
    db.execute("DELETE FROM events WHERE id = ?", (events[-1],))
    (clinic.data / anchor.FILE_NAME).unlink()
    assert flaws(clinic.data) == {"removed"}
    clinic.start(ready=False), clinic.stop()
    assert flaws(clinic.data) == {"removed"}


def test_the_command_finds_an_entry_under_a_strangers_key(clinic, stopped):
    db, events = stopped
    command = [sys.executable, "-m", "fogward", "audit", "verify", "--data", clinic.data]
    assert subprocess.run(command, capture_output=True).returncode == 0
    tip = db.execute("SELECT record FROM events WHERE id = ?", (events[-1],)).get
    deed = Deed(act="trusted a key", about=signing.public_key(KEY))
    entry = tangle.make(KEY, KEY_ID, (tip, tip), 1, deed, None)
    row = (1 << 30, entry.id, deed.act, msgspec.json.encode(entry).decode())
    db.execute("INSERT INTO events VALUES (?, 1, 'AuditEntry', ?, ?, NULL, NULL, ?)", row)
    db.execute("INSERT INTO records VALUES (?, 'AuditEntry', 0, NULL, 1, ?)", (entry.id, row[0]))

    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, f"{entry.id} was forged" in done.stdout) == (1, True)


def test_a_look_cannot_be_pinned_on_another_patient(clinic):
    patient, other = clinic.admit("Ada Obi"), clinic.admit("Bo Li")
    clinic.send(clinic.device(patient), {"spo2": 80})
    alarm = clinic.alarms()["spo2_low"]["id"]
    clinic.post(f"/api/alarms/{alarm}/acknowledge?patient_id={other}")
    assert ("admin script", "acknowledged an alarm") in acts(clinic, patient_id=patient)
    assert acts(clinic, patient_id=other) == [("admin script", "changed the admission")]


def test_a_phone_that_joins_has_signed_in(clinic):
    phone = Phone(clinic, clinic.admit())
    assert acts(clinic, actor=phone.id) == [(None, "signed in")]


def test_a_new_key_leaves_the_log_whole(clinic):
    clinic.admit("A")
    clinic.call(clinic.core.audit.rotate_key)
    clinic.admit("B")
    assert clinic.post("/api/audit/verify")["whole"]
    clinic.stop(), clinic.start(ready=False)
    assert clinic.post("/api/audit/verify")["whole"]


@given(st.lists(st.integers(0, 99), min_size=2, max_size=12), st.data())
def test_no_entry_but_a_tip_can_go_unseen(choices, data):
    entries = []
    for time, choice in enumerate(choices):
        parents = (entries[-1].id, entries[choice % len(entries)].id) if entries else ()
        entries.append(tangle.make(KEY, KEY_ID, parents, time, Deed(act="viewed"), None))
    keys = {KEY_ID: signing.public_key(KEY)}
    assert tangle.flaws(entries, keys) == []
    assert tangle.tips_after([], entries) == [entries[-1].id]
    gone = entries.pop(data.draw(st.integers(0, len(entries) - 2)))
    assert [(each.kind, each.entry) for each in tangle.flaws(entries, keys)] == [
        ("removed", gone.id)
    ]


def test_logs_that_grew_apart_merge(district, monkeypatch):
    monkeypatch.setattr("fogward.gateway.audit.exchange.EVERY_S", 0.05)
    hub, clinic, other = district.hub, district.clinic(), district.clinic("Other")
    patient = clinic.admit()
    district.synced(clinic)
    district.cut(clinic)
    hub.client(hub.token_for("viewer")).get(f"/api/patients/{patient}")
    clinic.client(clinic.token_for("clinician")).get(f"/api/patients/{patient}")
    clinic.wire.mend()

    for end in (clinic, hub):
        eventually(lambda end=end: len(acts(end, patient_id=patient)) == 3)
        assert ("viewer script", "viewed") in acts(end, patient_id=patient)
    clinic.admit("Bo Li")
    assert len(clinic.core.audit.tips) == 1
    district.synced(clinic)
    assert flaws(clinic.data) == flaws(hub.data) == flaws(other.data) == set()
    assert acts(other, patient_id=patient) == []
    assert "audit_flaw" not in hub.alarms() | clinic.alarms()


def test_the_hub_finds_what_was_altered_before_it_was_sent(district, monkeypatch):
    monkeypatch.setattr("fogward.gateway.audit.exchange.EVERY_S", 0.05)
    hub, clinic = district.hub, district.clinic()
    district.cut(clinic)
    clinic.get(f"/api/patients/{clinic.admit()}")
    clinic.stop()
    with closing(apsw.Connection(str(clinic.data / "fogward.db"))) as db:
        db.execute("UPDATE events SET body = replace(body, '\"viewed\"', '\"left\"')")
    clinic.start(ready=False)
    clinic.wire.mend()

    assert "was altered" in eventually(lambda: hub.alarms().get("audit_flaw"))["reason"]
    assert flaws(hub.data) == {"altered"}
