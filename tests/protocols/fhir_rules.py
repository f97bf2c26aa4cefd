"""Checks FHIR with a library that we did not write, and with the rules that it leaves out."""

import re

from fhir.resources.R4B import get_fhir_model_class

LOINC, UCUM = "http://loinc.org", "http://unitsofmeasure.org"
VITAL_SIGNS = ("http://terminology.hl7.org/CodeSystem/observation-category", "vital-signs")
# From the vital-signs profiles: the code that each fixes, and the units that it allows.
PROFILES = {
    "heartrate": ("8867-4", {"/min"}),
    "resprate": ("9279-1", {"/min"}),
    "oxygensat": ("2708-6", {"%"}),
    "bodytemp": ("8310-5", {"Cel", "[degF]"}),
    "bp": ("85354-9", {"mm[Hg]"}),
    "vitalsigns": (None, {"%", "/min", "Cel", "mm[Hg]"}),
}


def codes(concept):
    return [(each["system"], each["code"]) for each in concept.get("coding", ())]


def valid(reply, status=200):
    """Return the resource in a reply, once it has passed every check."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/fhir+json; charset=utf-8"
    whole = reply.json()
    get_fhir_model_class(whole["resourceType"]).model_validate_json(reply.content)
    _check_nothing_empty(whole)
    urls = [entry["fullUrl"] for entry in whole.get("entry", ())]
    assert len(urls) == len(set(urls))
    for resource in [whole, *(entry["resource"] for entry in whole.get("entry", ()))]:
        assert re.fullmatch(r"[A-Za-z0-9.-]{1,64}", resource.get("id", "none"))
        if resource["resourceType"] == "Observation":
            _check_observation(resource)
        if resource["resourceType"] in ("AllergyIntolerance", "Condition"):
            assert ("clinicalStatus" in resource) != ("verificationStatus" in resource)
    return whole


def _check_nothing_empty(node):
    assert node not in (None, "", [], {})
    if isinstance(node, dict | list):
        for each in node.values() if isinstance(node, dict) else node:
            _check_nothing_empty(each)


def _check_observation(observation):
    parts = observation.get("component", [])
    for part in parts or [observation]:
        assert any(key.startswith("value") for key in part) != ("dataAbsentReason" in part)
    if VITAL_SIGNS not in [
        code for each in observation.get("category", ()) for code in codes(each)
    ]:
        assert "profile" not in observation.get("meta", {})
        return
    (profile,) = observation["meta"]["profile"]
    code, units = PROFILES[profile.removeprefix("http://hl7.org/fhir/StructureDefinition/")]
    own = [each for system, each in codes(observation["code"]) if system == LOINC]
    assert code in own if code else own
    assert observation["subject"]["reference"].startswith("Patient/")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", observation["effectiveDateTime"])
    if code == "85354-9":
        assert "valueQuantity" not in observation
        assert [codes(part["code"])[0] for part in parts] == [(LOINC, "8480-6"), (LOINC, "8462-4")]
    for part in parts or [observation]:
        if "dataAbsentReason" not in part:
            quantity = part["valueQuantity"]
            assert (quantity["system"], quantity.keys()) == (
                UCUM,
                {"value", "unit", "system", "code"},
            )
            assert quantity["code"] in units
