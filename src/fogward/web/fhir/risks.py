"""The risks of heart disease and of sepsis, as RiskAssessments."""

from functools import partial

from fogward.analysis.risk_features import COLUMNS
from fogward.analysis.vitals import is_scored
from fogward.domain.errors import ConflictError
from fogward.domain.heart_assessments import HeartAssessment
from fogward.domain.measures import MEASURES
from fogward.domain.time import HOUR, MINUTE, moment
from fogward.gateway.risk_trend import trend
from fogward.store import scans
from fogward.store.rows import millis
from fogward.web.fhir.elements import HL7, OURS, SNOMED, Json, concept, reference, sparse
from fogward.web.fhir.feeds import Found, Scope

_LEVELS = {"low": "low", "normal": "moderate", "raised": "moderate", "high": "high"}
_SCORED = [MEASURES[name].code for name in COLUMNS if name in MEASURES]
_HORIZON_S = 6 * HOUR
_IN_PERCENT = [{"text": "The probability is in percent."}]
"""So R4 defines it, but 0.5 is easily read as a half."""


def heart(scope: Scope) -> list[Found]:
    """Give each spell at one level, with its last figures."""
    return scope.in_order(
        Found(time, spell.id, partial(_heart, spell))
        for patient_id in scope.patients
        for spell in scope.sources.queries.filed(HeartAssessment, patient_id)
        if (time := millis(spell.assessed.timestamp())) in scope.period
    )


def sepsis(scope: Scope) -> list[Found]:
    """Give each patient's risk at their newest reading. It is not stored, but worked out."""
    queries, until = scope.sources.queries, millis(scope.sources.now) + 1
    return scope.in_order(
        Found(time, f"{patient_id}-sepsis", partial(_sepsis, scope, patient_id, time / 1000))
        for patient_id in scope.patients
        if (time := scans.last_time(queries, patient_id, _SCORED, until)) and time in scope.period
    )


def _heart(spell: HeartAssessment) -> Json:
    outcome = concept(SNOMED, "53741008", "A narrowed coronary artery, now")
    reasons = "; ".join(each.words for each in spell.inputs)
    return sparse(
        **_assessment(spell.id, spell.patient_id, "heart_disease", spell.model),
        occurrenceDateTime=spell.assessed,
        prediction=[_prediction(outcome, spell.risk, spell.level, reasons)],
        note=_IN_PERCENT if spell.level else [{"text": "Too little is known to give a risk."}],
    )


def _sepsis(scope: Scope, patient_id: str, time: float) -> Json | None:
    patient = scope.sources.patients[patient_id]
    if not is_scored(patient.age(moment(time).date()), patient.care):
        return None
    try:
        analyser = scope.asking.gateway.monitor.risk.analyser
    except ConflictError:  # No model is loaded, which must not stop a record's export.
        return None
    points = trend(scope.sources.queries, analyser, patient_id, time - MINUTE, time)
    if not points:
        return None
    risk, outcome = points[-1], concept(SNOMED, "91302008", "Sepsis")
    prediction = _prediction(outcome, risk.probability, risk.level, "; ".join(risk.reasons))
    period = {"start": moment(time), "end": moment(time + _HORIZON_S)}
    return _assessment(f"{patient_id}-sepsis", patient_id, "sepsis", analyser.model.version) | {
        "occurrenceDateTime": moment(time),
        "prediction": [prediction | {"whenPeriod": period}],
        "note": _IN_PERCENT,
    }


def _assessment(resource_id: str, patient_id: str, method: str, model: str) -> Json:
    return {
        "resourceType": "RiskAssessment",
        "id": resource_id,
        "status": "final",
        "method": concept(f"{OURS}risk", method, model),
        "subject": reference("Patient", patient_id),
    }


def _prediction(outcome: Json, risk: float | None, level: str | None, reasons: str) -> Json:
    return sparse(
        outcome=outcome,
        probabilityDecimal=None if risk is None else round(100 * risk, 2),
        qualitativeRisk=level and concept(f"{HL7}risk-probability", _LEVELS[level]),
        rationale=reasons,
    )
