"""The one table of resource types. Searches and the CapabilityStatement both follow it."""

from collections.abc import Mapping
from dataclasses import dataclass

from fogward.domain.errors import NotFoundError
from fogward.web.fhir import health, observations, people, risks, signals
from fogward.web.fhir.feeds import Feed
from fogward.web.fhir.parameters import Parameter

_FHIR = "http://hl7.org/fhir/"


@dataclass(frozen=True)
class Kind:
    name: str
    feeds: tuple[Feed, ...]
    own: Mapping[str, Parameter]
    whose: tuple[str, ...] = ("patient", "subject")
    """The parameters that name its patient."""
    when: str = ""
    """The parameter for the time by which its feeds go. With none, it holds at every time."""
    sorts: tuple[str, ...] = ()
    """The orders that its feeds know, besides that one."""

    @property
    def parameters(self) -> dict[str, Parameter]:
        patient = Parameter("reference", about="Patient")
        time = {self.when: Parameter("date")} if self.when else {}
        return {"_id": Parameter("token"), **dict.fromkeys(self.whose, patient), **time, **self.own}

    @property
    def includes(self) -> dict[str, str]:
        """What `_include` takes, and the type that each brings."""
        references = [each for each in self.parameters.items() if each[1].type == "reference"]
        return {f"{self.name}:{name}": parameter.about for name, parameter in references}


def _status(system: str) -> dict[str, Parameter]:
    return {"status": Parameter("token", "status", system=_FHIR + system)}


_CODE = {"code": Parameter("token", "code")}
_CATEGORY = {"category": Parameter("token", "category")}
_STATUSES = {
    "clinical-status": Parameter("token", "clinicalStatus"),
    "verification-status": Parameter("token", "verificationStatus"),
}
_NAME = Parameter("string", "name.text", "A name is one text, and any of its words can match.")

KINDS = {
    kind.name: kind
    for kind in (
        Kind(
            "Patient",
            (people.patients,),
            {
                "identifier": Parameter("token", "identifier", "The record number."),
                **dict.fromkeys(("name", "family", "given"), _NAME),
                "birthdate": Parameter("date", "birthDate"),
                "gender": Parameter("token", "gender", system=f"{_FHIR}administrative-gender"),
                "active": Parameter("token", "active", "False only for a merged duplicate."),
            },
            whose=(),
            sorts=("_id", "name", "birthdate"),
        ),
        Kind(
            "Device",
            (people.devices,),
            {"device-name": Parameter("string", "deviceName.name")} | _status("device-status"),
            whose=("patient",),
            sorts=("_id",),
        ),
        Kind("Encounter", (people.stays,), _status("encounter-status")),
        Kind(
            "Observation",
            (
                observations.readings,
                observations.pressures,
                signals.chunks,
                signals.findings,
                signals.steps,
                health.results,
            ),
            {
                **_CODE,
                **_CATEGORY,
                "component-code": Parameter("token", "component.code"),
                "combo-code": Parameter("token", "code component.code"),
                "device": Parameter("reference", "device", "Device"),
                **_status("observation-status"),
            },
            when="date",
        ),
        Kind(
            "RiskAssessment",
            (risks.heart, risks.sepsis),
            {
                "method": Parameter("token", "method", "heart_disease or sepsis."),
                "risk": Parameter("token", "prediction.qualitativeRisk"),
            },
            when="date",
        ),
        Kind("AllergyIntolerance", (health.allergies,), _CODE | _STATUSES, whose=("patient",)),
        Kind("Condition", (health.conditions,), _CODE | _CATEGORY | _STATUSES),
        Kind(
            "MedicationStatement",
            (health.medicines,),
            {"code": Parameter("token", "medicationCodeableConcept")}
            | _status("CodeSystem/medication-statement-status"),
        ),
        Kind(
            "DocumentReference",
            (health.documents,),
            {"type": Parameter("token", "type")} | _status("document-reference-status"),
            when="date",
        ),
        Kind("DetectedIssue", (health.alarms,), _CODE, whose=("patient",), when="identified"),
    )
}


def kind_named(name: str) -> Kind:
    try:
        return KINDS[name]
    except KeyError:
        raise NotFoundError(f"{name!r:.60} is not served here; use {', '.join(KINDS)}") from None
