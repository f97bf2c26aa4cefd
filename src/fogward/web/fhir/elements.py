"""FHIR's code systems and data types, as plain values for JSON."""

from typing import Any

Json = dict[str, Any]

LOINC = "http://loinc.org"
SNOMED = "http://snomed.info/sct"
UCUM = "http://unitsofmeasure.org"
MDC = "urn:oid:2.16.840.1.113883.6.24"
HL7 = "http://terminology.hl7.org/CodeSystem/"
OURS = "urn:fogward:"

IN_ERROR = "entered-in-error"


def sparse(**fields: Any) -> Json:
    """Return the fields that say something. FHIR's JSON has no null, and nothing empty."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def coding(system: str, code: str, display: str | None = None) -> Json:
    return sparse(system=system, code=code, display=display)


def concept(system: str, code: str, text: str | None = None) -> Json:
    return sparse(coding=[coding(system, code)], text=text)


def category(code: str) -> list[Json]:
    return [concept(f"{HL7}observation-category", code)]


def reference(kind: str, resource_id: str) -> Json:
    return {"reference": f"{kind}/{resource_id}"}


def unit(words: str | None, ucum: str | None) -> Json:
    """Return a Quantity that lacks only its value."""
    return sparse(unit=words, system=ucum and UCUM, code=ucum)


def decimal(number: float) -> float:
    """FHIR reads 72.0 as more precise than 72."""
    return int(number) if number % 1 == 0 and abs(number) < 1e15 else number
