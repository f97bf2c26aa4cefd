"""A patient about whom as much as possible is held, and the bytes by which to know them."""

import struct
import subprocess
import sys

import numpy as np

from fogward.domain.time import DAY
from tests import hl7
from tests.gateway.test_record import PENICILLIN
from tests.gateway.test_stethoscope import hiss
from tests.harness import eventually
from tests.hub.test_twin import sql
from tests.phones import Phone

NAME, NUMBER = "Zuleika Quarmby", "QX771903"
VALUES = {"own": 37.4159, "moved_in": 36.2718, "in_error": 38.1414, "duplicate": 36.9173}
WORDS = [*NAME.split(), NUMBER, "Z.Q.", "xylophone", "Ximena", "Quarmbee", "Penicillin", "5550177"]
GIVEN_AWAY = 37.0577


def fill(clinic, web):
    """Return the ids of the patient, their neighbour and a duplicate, and the patient's device."""
    put = lambda path, **body: clinic.api.put(path, json=body).raise_for_status()  # noqa: E731
    other = clinic.admit("Bo Li", bed="2")
    patient = clinic.admit(NAME, bed="1", birth_date="1950-02-03", record_number=NUMBER)
    duplicate, path = clinic.admit("Zuleika Quarmbee"), f"/api/patients/{patient}"
    hook = clinic.post(
        "/api/channels", name="Hook", url=f"json://{web.address}/{{to}}", takes="name"
    )
    clinic.post("/api/channels", name="SMS", url=f"json://{web.address}/{{to}}", takes="phone")
    nurse, sister = (
        clinic.post("/api/contacts", name=name, addresses={hook["id"]: name})["id"]
        for name in ("Sam", "Ximena")
    )
    put("/api/circles", steps=[{"contact_id": nurse}])
    put(f"{path}/circle", steps=[{"contact_id": sister}, {"contact_id": nurse}])

    own, theirs = (clinic.device(each, since=clinic.iso(-7200)) for each in (patient, other))
    clinic.start_s = start = round(clinic.now(-3600))
    for device, value in ((own, VALUES["own"]), (theirs, 36.6)):
        clinic.send(device, vitals(start, value))
        clinic.send(device, ecg(start, round(value * 1e4)), "ecg")
    for device, origin, target, value, ago in (
        (theirs, other, patient, VALUES["moved_in"], 900),
        (own, patient, None, VALUES["in_error"], 800),
        (own, patient, other, GIVEN_AWAY, 700),
    ):
        clinic.send(device, {"time": start - ago, "temperature": value})
        ids = [each["id"] for each in clinic.readings(origin) if each["value"] == value]
        move = {"patient_id": target, "reading_ids": ids, "reason": "xylophone"}
        clinic.post(f"/api/patients/{origin}/corrections", **move)
    clinic.post(f"/api/patients/{duplicate}/observations", temperature=VALUES["duplicate"])
    clinic.post(f"/api/patients/{duplicate}/notes", text="Plays the xylophone.")
    clinic.post(f"/api/patients/{duplicate}/merge", into=patient, reason="Zuleika again")

    clinic.post(f"{path}/notes", text="Zuleika asked for her xylophone.")
    clinic.post(f"/api/patients/{other}/notes", text="Slept well.")
    clinic.post(f"{path}/record", detail=PENICILLIN)
    clinic.api.post(f"{path}/heart-sounds", content=hiss()).raise_for_status()
    Phone(clinic, patient).send(text="My xylophone is heavy.")
    fever = {"onset": clinic.iso(-2 * DAY)[:10], "home": {"lat": 13.7, "lon": 100.5}}
    put(f"{path}/fever", number="+15555550177", **fever)
    put(f"{path}/monthly-report/recipients/{sister}")
    clinic.post(f"{path}/monthly-report/send", month=clinic.iso()[:7])
    clinic.send(own, {"spo2": 80})
    clinic.send(theirs, {"spo2": 80})
    eventually(lambda: any("Z.Q." in str(call.body) for call in web.calls))
    clinic.send(own, [{"heart_rate": 70}, {"xylophone": 1}])

    station = hl7.Station(clinic, hl7.turn_on(clinic))
    station.send(hl7.obx("heart_rate", 71), pid=f"{NUMBER}||Quarmby^Zuleika||19500203")
    station.ask(hl7.oru(clinic.now(), pid=f"{NUMBER}||Quarmby^Zuleika", mode="|", kind="ZZZ^Z01"))
    station.close()
    return patient, other, duplicate, own


def vitals(start, value):
    return [{"time": start + i, "temperature": value, "heart_rate": 60 + i % 9} for i in range(60)]


def ecg(start, seed):
    samples = np.random.default_rng(seed).integers(-900, 900, (8, 100)).tolist()
    return [{"time": start + i, "fs": 100, "samples": each} for i, each in enumerate(samples)]


def marks(clinic, patient):
    """Return bytes that only this patient's data holds."""
    store = clinic.data / "fogward.db"
    chunks = "SELECT samples FROM chunks JOIN names ON key = patient WHERE names.id = ?"
    bulk = """SELECT substr(coalesce(body ->> '$.clip.packed', body ->> '$.attachment.content'),
        3000, 24) FROM events WHERE kind = 'Excerpt' OR length(body) > 9000 AND kind = 'Notice'"""
    return [
        *(each.encode() for each in WORDS),
        *(struct.pack(">d", each) for each in VALUES.values()),
        *(str(VALUES[each]).encode() for each in ("moved_in", "in_error", "duplicate")),
        *(samples[20:44] for (samples,) in sql(store, chunks, patient)),
        *(text.encode() for (text,) in sql(store, bulk)),
    ]


def found(folder, marks):
    """Return the marks that are in any file. Closing one here would drop SQLite's locks."""
    read = """import pathlib, sys
for file in pathlib.Path(sys.argv[1]).rglob("*"):
    sys.stdout.buffer.write(file.read_bytes() if file.is_file() else b"")"""
    held = subprocess.run(
        [sys.executable, "-S", "-c", read, folder], capture_output=True, check=True
    )
    return [each for each in marks if each in held.stdout]


def finished(end, patient):
    def done():
        items = end.get("/api/erasures")["items"]
        return any(each["finished"] and each["patient_id"] == patient for each in items)

    eventually(done, 40)
