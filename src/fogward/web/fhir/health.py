"""The health record: its entries, the rest of its timeline as documents, and the alarms."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from fogward.domain.health import (
    Allergy,
    Condition,
    Fact,
    Findings,
    History,
    LabResult,
    Medicine,
    NoAllergies,
)
from fogward.domain.heart import INPUTS
from fogward.domain.records import Alarm
from fogward.gateway.record.timeline import Event, timeline
from fogward.store.queries import FOREVER
from fogward.store.rows import millis
from fogward.web.fhir.elements import (
    HL7,
    IN_ERROR,
    LOINC,
    OURS,
    SNOMED,
    Json,
    category,
    coding,
    concept,
    decimal,
    reference,
    sparse,
    unit,
)
from fogward.web.fhir.feeds import Found, Scope, filed
from fogward.web.fhir.observations import code_of

_SEVERITIES = {"high": "high", "medium": "moderate", "low": "low"}


def allergies(scope: Scope) -> Iterator[Found]:
    return _facts(scope, (Allergy, NoAllergies), partial(_allergy, scope))


def conditions(scope: Scope) -> Iterator[Found]:
    return _facts(scope, (Condition,), _condition)


def medicines(scope: Scope) -> Iterator[Found]:
    return _facts(scope, (Medicine,), _medicine)


def results(scope: Scope) -> Iterator[Found]:
    return _facts(scope, (LabResult, Findings, History), _result)


def documents(scope: Scope) -> list[Found]:
    """Give whatever the timeline holds that has no resource of its own, in the timeline's words."""
    return scope.in_order(
        Found(time, event.id, partial(_document, patient_id, event))
        for patient_id in scope.patients
        for event in timeline(scope.sources.queries, patient_id, (FOREVER, ""), 2**31)
        if event.detail is None and event.kind != "heart_risk"
        if (time := millis(event.time.timestamp())) in scope.period
    )


def alarms(scope: Scope) -> Iterator[Found]:
    return filed(scope, Alarm, _issue, lambda alarm: not alarm.technical)


def _facts(
    scope: Scope, kinds: tuple[type, ...], make: Callable[[Fact, Any], Json]
) -> Iterator[Found]:
    return filed(
        scope,
        Fact,
        lambda fact: make(fact, fact.detail),
        lambda fact: isinstance(fact.detail, kinds),
    )


def _allergy(scope: Scope, fact: Fact, detail: Allergy | NoAllergies) -> Json:
    if isinstance(detail, NoAllergies):
        outranked = scope.sources.allergies(fact.patient_id).state == "allergic"
        what = {"code": concept(SNOMED, "716186003", detail.words())}
    else:
        outranked = False
        reaction = sparse(
            manifestation=[{"text": detail.reaction or "Not recorded"}], severity=detail.severity
        )
        what = sparse(
            code={"text": detail.substance},
            reaction=[reaction] if detail.reaction or detail.severity else None,
        )
    return sparse(
        resourceType="AllergyIntolerance",
        id=fact.id,
        **_statuses(
            fact, "allergyintolerance-clinical", "allergyintolerance-verification", outranked
        ),
        **what,
        patient=reference("Patient", fact.patient_id),
        onsetDateTime=fact.time,
        recordedDate=fact.recorded,
        recorder={"display": fact.by},
    )


def _condition(fact: Fact, detail: Condition) -> Json:
    return sparse(
        resourceType="Condition",
        id=fact.id,
        **_statuses(fact, "condition-clinical", "condition-ver-status"),
        category=[concept(f"{HL7}condition-category", "problem-list-item")],
        code={"text": detail.name},
        subject=reference("Patient", fact.patient_id),
        onsetDateTime=fact.time,
        abatementDateTime=fact.ended.time if fact.ended and not fact.withdrawn else None,
        recordedDate=fact.recorded,
        recorder={"display": fact.by},
    )


def _statuses(fact: Fact, clinical: str, verification: str, outranked: bool = False) -> Json:
    """FHIR forbids a clinical status on what was entered in error."""
    if fact.withdrawn:
        return {"verificationStatus": concept(HL7 + verification, IN_ERROR)}
    status = "inactive" if fact.ended or outranked else "active"
    return {"clinicalStatus": concept(HL7 + clinical, status)}


def _medicine(fact: Fact, detail: Medicine) -> Json:
    return sparse(
        resourceType="MedicationStatement",
        id=fact.id,
        status=IN_ERROR if fact.withdrawn else "stopped" if fact.ended else "active",
        medicationCodeableConcept={"text": detail.name},
        subject=reference("Patient", fact.patient_id),
        effectivePeriod=sparse(start=fact.time, end=fact.ended and max(fact.time, fact.ended.time)),
        dateAsserted=fact.recorded,
        informationSource={"display": fact.by},
        dosage=[{"text": detail.dose}] if detail.dose else None,
    )


def _result(fact: Fact, detail: LabResult | Findings | History) -> Json:
    if isinstance(detail, LabResult):
        what = _laboratory(detail)
    elif isinstance(detail, History):
        what = sparse(
            code=concept(LOINC, "11329-0", detail.title),
            valueString=detail.text,
            note=[{"text": "No longer holds."}] if fact.ended else None,
        )
    else:
        what = {
            "category": category("exam"),
            "code": concept(f"{OURS}measure", str(detail.__struct_config__.tag), detail.title),
            "valueString": detail.words(),
            "component": [_heart_finding(*each) for each in detail.known().items()],
        }
    return {
        "resourceType": "Observation",
        "id": fact.id,
        "status": IN_ERROR if fact.withdrawn else "corrected" if fact.earlier else "final",
        **what,
        "subject": reference("Patient", fact.patient_id),
        "effectiveDateTime": fact.time,
        "issued": fact.recorded,
    }


def _laboratory(result: LabResult) -> Json:
    """A result that we can code is in the unit of its code. Any other is as it was reported."""
    value: Json
    code = {"text": result.test}
    if isinstance(result.value, str):
        value = {"valueString": f"{result.value} {result.unit or ''}".rstrip()}
    elif (measure := result.measure) and (number := result.number):
        code = code_of(measure.name, result.test)
        value = {"valueQuantity": {"value": decimal(number), **unit(measure.unit, measure.unit)}}
    else:
        value = {"valueQuantity": {"value": decimal(result.value), **unit(result.unit, None)}}
    note = [{"text": result.words()}]
    return {"category": category("laboratory"), "code": code, **value, "note": note}


def _heart_finding(name: str, value: float | str | bool) -> Json:
    part = {"code": concept(f"{OURS}heart-finding", name, INPUTS[name].label)}
    if isinstance(value, bool):
        return part | {"valueBoolean": value}
    if isinstance(value, str):
        return part | {"valueCodeableConcept": concept(f"{OURS}{name}", value)}
    return part | {"valueQuantity": {"value": decimal(value), **unit(INPUTS[name].unit, None)}}


def _document(patient_id: str, event: Event) -> Json:
    text = "\n".join(filter(None, [event.text, event.remark]))
    attachment = sparse(
        contentType="text/plain; charset=utf-8", data=b64encode(text.encode()).decode()
    )
    standard = [coding(LOINC, "34109-9")] * (event.kind == "note")
    return sparse(
        resourceType="DocumentReference",
        id=event.id,
        status=IN_ERROR if event.withdrawn else "current",
        type={"coding": [*standard, coding(f"{OURS}event", event.kind)], "text": event.title},
        subject=reference("Patient", patient_id),
        date=event.time,
        author=[{"display": event.by}] if event.by else None,
        description=text,
        content=[{"attachment": attachment}],
    )


def _issue(alarm: Alarm) -> Json:
    answers = (
        ("Acknowledged", alarm.acknowledged, alarm.acknowledged_by),
        ("Closed" if alarm.closed_by else "Ended", alarm.closed, alarm.closed_by),
    )
    return sparse(
        resourceType="DetectedIssue",
        id=alarm.id,
        status=IN_ERROR if alarm.retracted else "final",
        code=concept(f"{OURS}alarm", alarm.kind),
        severity=_SEVERITIES[alarm.priority],
        patient=alarm.patient_id and reference("Patient", alarm.patient_id),
        identifiedDateTime=alarm.started,
        detail=alarm.reason,
        mitigation=[
            sparse(action={"text": what}, date=time, author=sparse(display=by))
            for what, time, by in answers
            if time
        ],
    )
