"""Schemathesis calls a gateway and a hub from their OpenAPI, and holds the replies to it.

For a longer run, set FOGWARD_EXAMPLES to the number of calls for each operation.
"""

import os
import re
from collections import Counter

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.phones import Phone
from tests.syncing import District
from tests.team.colleagues import Staff
from tests.team.screens import signed_in

EXAMPLES = int(os.environ.get("FOGWARD_EXAMPLES", "0"))
LEFT_OUT = re.compile(
    r"(POST|PUT|PATCH|DELETE) /api/"
    r"(channels|heartbeat|hub$|bridge$|bridge/look|hl7$|serial|bluetooth|backups|account/text)"
    r"|POST .*/(import|district/lists|presence/(look|rooms))$|PUT /api/presence/rooms"
    r"|GET /api/(serial/ports|bluetooth)"
    r"|POST .*/(retrain|training/heart-risk)$"
)
"""What would open a connection, a device or a path made from generated input, or look for devices.

The last line would train a model. All of these have tests of their own, with chosen input.
"""
OUTWARD = {"url", "host", "port", "address", "folder", "file", "path", "suffix", "zone"}
ALLERGY = {"kind": "allergy", "substance": "Penicillin"}
CHECKS = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def district(tmp_path_factory):
    made = District(tmp_path_factory.mktemp("district"))
    made.clinic()
    yield made
    made.close()


def furnish(district, end):
    """Return ids that exist, so that a call gets further than 404, and callers for each role."""
    clinic = district.clinics[0]
    patient = clinic.admit(birth_date="1961-03-02")
    device, at = clinic.device(patient), f"/api/patients/{patient}"
    clinic.send(device, {"spo2": 70, "heart_rate": 80})
    clinic.api.put(f"{at}/fever", json={"onset": clinic.iso()[:10]}).raise_for_status()
    phone = Phone(clinic, patient, "caretaker")
    ids = {
        "patient_id": patient,
        "device_id": clinic.device(patient)["id"],
        "alarm_id": clinic.alarms(patient)["spo2_low"]["id"],
        "note_id": clinic.post(f"{at}/notes", text="Slept well.")["id"],
        "contact_id": end.post("/api/contacts", name="Nok")["id"],
        "user_id": end.post("/api/users", name=f"Nia {patient}", role="viewer")["id"],
        "site_id": clinic.site_id,
        "entry_id": clinic.post(f"{at}/record", detail=ALLERGY)["id"],
        "phone_id": phone.id,
        "colleague": Staff(end, f"Kim {patient}").id,
        "measure": "spo2",
    }
    district.synced(clinic)
    screen = signed_in(end).client
    session = {"Cookie": "=".join(*screen.cookies.items())}
    return ids, {
        "/account": session | {"X-CSRF-Token": screen.headers["X-CSRF-Token"]},
        "/home/": phone.headers,
        "/ingest/": {"Authorization": f"Bearer {device['token']}"},
    }


def operations(document):
    """Return those to call: first what reads, and last what would end the things that we made."""
    schema = schemathesis.openapi.from_dict(document)
    schema.config.generation.update(with_security_parameters=False)  # Or most get only a 401.
    found = [each.ok() for each in schema.get_all_operations()]
    ending = re.compile(r"DELETE|/(discharge|retire|revoke|end|withdraw|erasure|token)$")
    return sorted(
        (each for each in found if not LEFT_OUT.search(each.label)),
        key=lambda each: (bool(ending.search(each.label)), each.method != "get"),
    )


def faults_of(end, operation, ids, callers, statuses):
    faults = {}
    caller = next((each for part, each in callers.items() if part in operation.path), None)
    headers = caller or {"Authorization": f"Bearer {end.token}"}
    if operation.method == "get":  # Elsewhere a `site` is a place on the chest.
        ids = ids | {"site": ids["site_id"]}
    modes = list(GenerationMode) if EXAMPLES else [GenerationMode.POSITIVE]

    @seed(1)
    @settings(
        max_examples=EXAMPLES or 2, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]))
    def call(case):
        for named in (case.path_parameters, case.query, case.body):
            if isinstance(named, dict):
                named.update({name: ids[name] for name in named.keys() & ids.keys()})
        reply = case.call(base_url=end.url, headers=headers, allow_redirects=False)
        statuses[reply.status_code] += 1
        asked = f"{reply.request.url} {reply.request.body!r:.200}"
        if reply.status_code == 500:
            faults.setdefault("500", asked)
        try:
            case.validate_response(reply, checks=CHECKS)
        except FailureGroup as group:
            for failure in group.exceptions:
                faults.setdefault(failure.title, f"{asked} {failure.message:.400}")

    call()
    return [f"{operation.label}: {what}: {how}" for what, how in faults.items()]


def fields(schema, document):
    """Return the name of every property in a schema, however deep."""
    if isinstance(schema, list):
        return {name for each in schema for name in fields(each, document)}
    if not isinstance(schema, dict):
        return set()
    if "$ref" in schema:
        return fields(document["components"]["schemas"][schema["$ref"].split("/")[-1]], document)
    return {*schema.get("properties", ()), *fields(list(schema.values()), document)}


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("part", ["gateway", "hub"])
def test_no_call_fails_and_every_reply_is_as_described(district, part):
    end = district.hub if part == "hub" else district.clinics[0]
    document = end.get("/api/openapi.json")
    chosen, (ids, callers) = operations(document), furnish(district, end)
    for each in chosen:
        raw = each.definition.raw
        names = {one["name"] for one in raw.get("parameters", ())}
        outward = OUTWARD & (names | fields(raw.get("requestBody"), document))
        assert not outward, f"{each.label} takes {outward}, so it belongs in LEFT_OUT"
    if part == "hub" and not EXAMPLES:  # It shares the rest with a gateway, so a few will do.
        shared = district.clinics[0].get("/api/openapi.json")["paths"]
        chosen = [each for n, each in enumerate(chosen) if each.path not in shared or n % 5 == 0]
    statuses = Counter()
    faults = [fault for each in chosen for fault in faults_of(end, each, ids, callers, statuses)]
    print(part, len(chosen), "operations", dict(statuses))
    assert not faults, "\n".join(faults)
    assert sum(n for status, n in statuses.items() if status < 300) > statuses.total() / 5
