"""Waveforms as SampledData, and what the analysers found in them."""

from collections.abc import Iterator
from functools import partial

import msgspec
import numpy as np

from fogward.domain.recordings import NO_UNIT, SIGNAL_NAMES, Samples, labels, unit_of
from fogward.domain.records import Activity, Finding
from fogward.gateway.ecg_review.findings import FindingView, findings_in
from fogward.store import scans, waveforms
from fogward.store.rows import millis
from fogward.web.fhir.elements import (
    IN_ERROR,
    LOINC,
    MDC,
    OURS,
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
from fogward.web.fhir.observations import observation, origins, row_id

_MDC = {"ecg": coding(MDC, "131328", "MDC_ECG_ELEC_POTL")}
_UNITS = {
    NO_UNIT: unit("counts", "{count}"),
    "mV": unit("mV", "mV"),
    "uV": unit("µV", "uV"),
    "g": unit("g", "[g]"),
}

_FINDING: Json = {
    "category": category("procedure"),
    "code": concept(f"{OURS}measure", "ecg_finding", "ECG finding"),
    "component": [{"code": concept(f"{OURS}measure", "duration", "Duration")}],
}
_STEPS = {"category": category("activity"), "code": concept(LOINC, "55423-8", "Steps in a minute")}


def chunks(scope: Scope) -> Iterator[Found]:
    queries, origin = scope.sources.queries, origins(scope)

    def make(time: int, number: int, chart: int) -> Json | None:
        if (chunk := scans.chunk(queries, number)) is None:
            return None
        source, delay, code, fs, scale, packed = chunk
        signal, shared = waveforms.SIGNALS[code][0], _WAVEFORMS[code]
        units = _UNITS[unit_of(signal, scale)]
        form = {"origin": {"value": 0, **units}, "period": 1000 / fs, "factor": scale}
        channels = np.atleast_2d(waveforms.unpack(packed, 1.0, code).T)
        return observation(shared, origin(chart, source), number, time, delay) | {
            "component": [
                part | {"valueSampledData": form | {"dimensions": 1, "data": _data(counts)}}
                for part, counts in zip(shared["component"], channels, strict=True)
            ]
        }

    if codes := [code for code, shared in _WAVEFORMS.items() if scope.could_match(shared)]:
        for rows in scans.chunks(queries, scope.of_charts, codes):
            yield from scope.in_order(Found(r[0], row_id(r[1]), partial(make, *r)) for r in rows)


def findings(scope: Scope) -> Iterator[Found]:
    if not scope.could_match(_FINDING):
        return
    queries = scope.sources.queries
    for _, stored in scans.records(queries, scope.of_records, Finding):
        ids, starts = {each.id for each in stored}, [each.start.timestamp() for each in stored]
        yield from scope.in_order(
            Found(millis(view.start.timestamp()), view.id, partial(_finding, scope, view))
            for patient_id in {each.patient_id for each in stored}
            for view in findings_in(queries, patient_id, min(starts) - 1, max(starts) + 1)
            if view.id in ids
        )


def steps(scope: Scope) -> Iterator[Found]:
    def make(minute: Activity) -> Json:
        return _derived(scope, minute, _STEPS) | {
            "status": "final",
            "valueQuantity": {"value": minute.steps, **unit("steps", "{steps}")},
        }

    if scope.could_match(_STEPS):
        yield from filed(scope, Activity, make)


def _finding(scope: Scope, view: FindingView) -> Json:
    confirmed = view.verdict is not None and view.verdict.answer == "confirmed"
    seconds = decimal(round((view.until - view.start).total_seconds(), 3))
    duration = {"valueQuantity": {"value": seconds, **unit("s", "s")}}
    return _derived(scope, view, _FINDING) | {
        "status": IN_ERROR if view.rejected else "final" if confirmed else "preliminary",
        "valueCodeableConcept": concept(f"{OURS}finding", view.kind),
        "method": {"text": view.analyser},
        "component": [_FINDING["component"][0] | duration],
    }


def _derived(scope: Scope, record: Finding | Activity, shared: Json) -> Json:
    known = record.device_id in scope.sources.devices
    return sparse(
        resourceType="Observation",
        id=record.id,
        **shared,
        subject=reference("Patient", record.patient_id),
        device=reference("Device", record.device_id) if known else None,
        effectiveDateTime=record.start,
    )


def _data(counts: Samples) -> str:
    """Return whole numbers with spaces between, and E where there was no sample."""
    gaps = np.isnan(counts)
    numbers = np.where(gaps, 0, counts).astype(np.int64).astype(object)
    numbers[gaps] = None
    listed = msgspec.json.encode(numbers.tolist())[1:-1]
    return listed.replace(b",", b" ").replace(b"null", b"E").decode()


def _shared(code: int) -> Json:
    signal, count = waveforms.SIGNALS[code]
    codings = [*filter(None, [_MDC.get(signal)]), coding(f"{OURS}measure", signal)]
    whole = {"coding": codings, "text": SIGNAL_NAMES[signal]}
    names = labels(signal, count)
    parts = [whole] if count == 1 else [concept(f"{OURS}channel", name, name) for name in names]
    return {
        "category": category("procedure"),
        "code": whole,
        "component": [{"code": part} for part in parts],
    }


_WAVEFORMS = {code: _shared(code) for code in waveforms.SIGNALS}
