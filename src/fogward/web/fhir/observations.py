"""Readings as Observations, in the vital-signs profiles where those apply."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product

from fogward.domain.codes import BLOOD_PRESSURE_PANEL, CODES
from fogward.domain.measures import MEASURES, OTHER_MEASURES, POSITION, Measure
from fogward.domain.time import moment
from fogward.gateway.corrections import in_error
from fogward.gateway.waiting import SET_S
from fogward.store import scans
from fogward.store.rows import millis
from fogward.store.scans import Row
from fogward.web.fhir.elements import (
    HL7,
    IN_ERROR,
    LOINC,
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
from fogward.web.fhir.feeds import Found, Scope

PROFILE = "http://hl7.org/fhir/StructureDefinition/"
PROFILES = {
    "heart_rate": "heartrate",
    "pulse_rate": "heartrate",
    "resp_rate": "resprate",
    "spo2": "oxygensat",
    "temperature": "bodytemp",
    "mean_pressure": "vitalsigns",
    "blood_pressure": "bp",
}
_CATEGORIES = dict.fromkeys(PROFILES, "vital-signs") | {
    "glucose": "laboratory",
    "cholesterol": "laboratory",
    "consciousness": "exam",
    "on_oxygen": "therapy",
}
_LOINC = {name: codes.loinc[:1] for name, codes in CODES.items()} | {
    "spo2": CODES["spo2"].loinc[:2],  # The second says that it is by pulse oximetry.
    "consciousness": ("67775-7",),
    "blood_pressure": (BLOOD_PRESSURE_PANEL,),
}
_UCUM = {"°C": "Cel", "µS": "uS", "°": "deg"}
"""For the measures that have no standard code."""
_CHOICE_WORDS = {
    "A": "Alert",
    "C": "New confusion",
    "V": "Responds to voice",
    "P": "Responds to pain",
    "U": "Unresponsive",
}
_SYSTOLIC, _DIASTOLIC = _PRESSURES = MEASURES["systolic"], MEASURES["diastolic"]
_POSITION = [OTHER_MEASURES[name].code for name in POSITION]
_TOGETHER_MS = millis(SET_S)
_ABSENT = {"dataAbsentReason": concept(f"{HL7}data-absent-reason", "unknown")}


def code_of(name: str, label: str) -> Json:
    """Our own name goes last. It tells a pulse from a heart rate, which share a LOINC code."""
    standard = [coding(LOINC, code) for code in _LOINC.get(name, ())]
    return {"coding": [*standard, coding(f"{OURS}measure", name)], "text": label}


def row_id(number: int) -> str:
    """Return the id of a reading or a chunk. Ids sort as their numbers do."""
    return f"r{number:013x}"


def origins(scope: Scope) -> Callable[[int, int], Json]:
    """Return a function that says whose a row is and what took it, from its chart and source."""

    @cache
    def origin(chart_key: int, source_key: int) -> Json:
        chart, source = scope.names[chart_key], scope.names[source_key]
        patient = reference("Patient", chart.removeprefix(in_error("")))
        said = {"status": IN_ERROR if chart.startswith(in_error("")) else "final"}
        way = source.partition("/")[0]
        if way in scope.sources.devices:
            return said | {"subject": patient, "device": reference("Device", way)}
        taker = [{"display": scope.sources.name_of(source)}] * (way in ("hand", "self"))
        return said | sparse(subject=patient, performer=taker)

    return origin


def observation(shared: Json, origin: Json, number: int, time: int, delay: int) -> Json:
    """Return a row's Observation, but for its value."""
    return {
        "resourceType": "Observation",
        "id": row_id(number),
        **shared,
        **origin,
        "effectiveDateTime": moment(time / 1000),
        "issued": moment((time + delay) / 1000),
    }


def readings(scope: Scope) -> Iterator[Found]:
    origin = origins(scope)
    withheld = () if scope.asking.may_locate else _POSITION
    wanted = {
        code: each
        for code, each in _SINGLES.items()
        if code not in withheld and scope.could_match(each[0])
    }

    def make(row: Row) -> Json:
        shared, value = wanted[row.code]
        whose = origin(row.chart, row.source)
        return observation(shared, whose, row.id, row.time, row.delay) | value(row.number)

    if wanted:
        for _, rows in scans.readings(scope.sources.queries, scope.of_charts, list(wanted)):
            yield from scope.in_order(Found(r.time, row_id(r.id), partial(make, r)) for r in rows)


def pressures(scope: Scope) -> Iterator[Found]:
    origin = origins(scope)

    def make(first: Row, *second: Row) -> Json:
        numbers = {row.code: row.number for row in (first, *second)}
        whose = origin(first.chart, first.source)
        return observation(_PANEL, whose, first.id, first.time, first.delay) | {
            "component": [
                {"code": code, **(value(numbers[key]) if key in numbers else _ABSENT)}
                for key, code, value in _COMPONENTS
            ]
        }

    if not scope.could_match(_PANEL):
        return
    scan, codes = scope.of_charts._replace(size=2 * scope.size), [each.code for each in _PRESSURES]
    # The margin holds a reading's partner and that one's rivals, so no edge changes a pair.
    for window, rows in scans.readings(scope.sources.queries, scan, codes, 2 * _TOGETHER_MS):
        yield from scope.in_order(
            Found(panel[0].time, row_id(panel[0].id), partial(make, *panel))
            for panel in _panels(rows)
            if panel[0].time in window
        )


def _panels(rows: list[Row]) -> Iterator[tuple[Row, ...]]:
    """Pair each source's pressures, the systolic first. One with no partner is a panel alone."""
    moments: defaultdict[tuple[int, int, int], tuple[list[Row], list[Row]]]
    moments = defaultdict(lambda: ([], []))
    for row in sorted(rows, key=lambda row: row.id):
        moments[row.chart, row.source, row.time][row.code == _DIASTOLIC.code].append(row)
    left: list[Row] = []
    for highs, lows in moments.values():
        yield from zip(highs, lows, strict=False)
        left += highs[len(lows) :] + lows[len(highs) :]
    # Some devices send each number in a message of its own. Two such pair if each is the other's
    # nearest.
    near: defaultdict[tuple[int, ...], list[Row]] = defaultdict(list)
    for row, step in product(left, (-1, 0, 1)):
        near[row.chart, row.source, row.code, row.time // _TOGETHER_MS + step].append(row)

    def nearest(row: Row) -> Row | None:
        code = _SYSTOLIC.code + _DIASTOLIC.code - row.code
        others = near[row.chart, row.source, code, row.time // _TOGETHER_MS]
        close = (each for each in others if abs(each.time - row.time) <= _TOGETHER_MS)
        return min(close, key=lambda each: (abs(each.time - row.time), each.id), default=None)

    for row in left:
        partner = nearest(row)
        if partner is None or nearest(partner) is not row:
            yield (row,)
        elif row.code == _SYSTOLIC.code:
            yield row, partner


def _shared(name: str, label: str) -> Json:
    return sparse(
        meta={"profile": [PROFILE + PROFILES[name]]} if name in PROFILES else None,
        category=category(_CATEGORIES[name]) if name in _CATEGORIES else None,
        code=code_of(name, label),
    )


def _value_of(measure: Measure) -> Callable[[float], Json]:
    """Return the function that turns a stored number into an Observation's value."""
    if measure.choices:
        system = f"{OURS}{measure.name}"
        values: list[Json] = [
            {"valueBoolean": each}
            if isinstance(each, bool)
            else {"valueCodeableConcept": concept(system, word, _CHOICE_WORDS.get(word, word))}
            for each in measure.choices
            for word in [str(each)]
        ]
        return lambda number: values[int(number)]
    ucum = CODES[measure.name].ucum if measure.name in CODES else _UCUM.get(measure.unit)
    units = unit(measure.unit, ucum)
    return lambda number: {"valueQuantity": {"value": decimal(number), **units}}


_SINGLES = {
    measure.code: (_shared(measure.name, measure.label), _value_of(measure))
    for measure in (MEASURES | OTHER_MEASURES).values()
    if measure not in _PRESSURES
}
_COMPONENTS = [(each.code, code_of(each.name, each.label), _value_of(each)) for each in _PRESSURES]
_PANEL = _shared("blood_pressure", "Blood pressure") | {
    "component": [{"code": code} for _, code, _ in _COMPONENTS]
}
