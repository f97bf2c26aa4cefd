"""Decodes a SenML pack (RFC 8428, in JSON) into objects of our own form."""

import re
from typing import Any, NamedTuple

from fogward.devices import payloads
from fogward.domain.errors import InvalidError
from fogward.domain.measures import ALL_MEASURES, Measure

MAX_RECORDS = 10_000
MAX_NAME = 256

_RELATIVE_BELOW = 2**28
_VERSIONS = (*range(1, 11), 26)  # The last announces the secondary units, in RFC 9100's way.
_NO_BASE: dict[str, Any] = {"bn": "", "bt": 0, "bu": None, "bv": 0}
_TEXTS = ("bn", "bu", "n", "u", "vs")
_VALUES = ("v", "vs", "vb")

_NAMES = ALL_MEASURES | {"body_temperature": ALL_MEASURES["temperature"]}
_ENDING = re.compile(f"({'|'.join(name.replace('_', '[-_./:]') for name in _NAMES)})$")
_LONGEST = max(map(len, _NAMES))
_SEPARATOR = re.compile(r"[-_./: ]")
_NOT_A_BODY = re.compile(r"(room|ambient|air|outdoor|indoor|cpu|chip|board|battery|fridge)\d*")

_UNITS: dict[str, dict[str, tuple[float, float]]] = {
    "/min": {"1/s": (60, 0.0), "Hz": (60, 0.0)},
    "°C": {"K": (1, -273.15)},
    "mmHg": {"Pa": (1 / 133.322, 0.0), "hPa": (1 / 1.33322, 0.0)},
    "%": {"/": (100, 0.0), "/100": (1, 0.0), "%EL": (1, 0.0)},
}
"""SenML's units that our own form lacks: by our unit, each with its factor and offset."""


class Pack(NamedTuple):
    items: list[dict[str, Any]]
    """One object for each time, oldest first."""
    starts: list[int]
    """The position in the pack of each object's first record."""
    faults: list[tuple[int, str]]
    """The records that were refused: each one's position, and the cause."""


def read(payload: bytes, now: float | None) -> Pack:
    """Read a pack that was sent at `now`, or with None at a time unknown.

    A bad record costs only itself. A bad base field would mislead all that follow, so it raises.
    """
    base, names = dict(_NO_BASE), []
    groups: dict[tuple[float | None, int], tuple[int, dict[str, Any]]] = {}
    repeats: dict[tuple[float | None, str], int] = {}
    faults: list[tuple[int, str]] = []
    for index, record in enumerate(payloads.objects(payload, MAX_RECORDS)):
        _follow_base(base, record, index)
        try:
            own = _field(record, "n", "")
            names.append(name := base["bn"] + own)
            if "n" not in record and record.keys().isdisjoint(_VALUES):
                continue
            if (measure := _measure(name, own)) is None:
                continue
            time, value = _time(base, record, now), _value(measure, base, record)
        except InvalidError as error:
            faults.append((index, str(error)))
            continue
        # A second value of a measure at one time is kept too, in an object of its own.
        turn = repeats[time, measure.name] = repeats.get((time, measure.name), -1) + 1
        _, item = groups.setdefault((time, turn), (index, {} if time is None else {"time": time}))
        item[measure.name] = value
    if not (groups or faults):
        found = ", ".join(f"{name!r:.60}" for name in names[:5]) or "nothing"
        raise InvalidError(
            f"no SenML name ends in a measure: found {found}; use {', '.join(ALL_MEASURES)}"
        )
    ordered = sorted(groups.values(), key=lambda group: group[1].get("time", now or 0))
    return Pack([item for _, item in ordered], [start for start, _ in ordered], faults)


def _follow_base(base: dict[str, Any], record: object, index: int) -> None:
    try:
        if not isinstance(record, dict):
            raise InvalidError(f"expected a JSON object, not {record!r:.40}")
        for label in record:
            if label.endswith("_"):
                raise InvalidError(f"the field {label!r:.40} must be understood, and is not")
            if label in base:
                base[label] = _field(record, label, None)
        if (version := _field(record, "bver", 10)) not in _VERSIONS:
            raise InvalidError(f"version {version:g} is unknown; this reads version 10")
    except InvalidError as error:
        raise InvalidError(f"not a SenML pack: in record {index}, {error}") from None


def _field(record: dict[str, Any], label: str, default: Any) -> Any:
    if label not in record:
        return default
    value = record[label]
    if label in _TEXTS:
        if not isinstance(value, str) or len(value) > MAX_NAME:
            raise InvalidError(f"{label} must be text of up to {MAX_NAME} characters")
    elif type(value) not in (int, float) or not -1e15 < value < 1e15:
        raise InvalidError(f"{label} must be a finite number, not {value!r:.40}")
    return value


def _measure(name: str, own: str) -> Measure | None:
    """Return the measure that a name ends in, unless the word before makes it something else."""
    name = name.lower().rstrip("/:.")
    found = _ENDING.search(name, max(0, len(name) - _LONGEST))
    if found is None:
        return None
    ending, before = _SEPARATOR.sub("_", found[0]), name[: found.start()]
    word = _SEPARATOR.split(before.rstrip("-_./: "))[-1]
    if ending == "temperature" and _NOT_A_BODY.fullmatch(word):
        raise InvalidError(
            f"{name!r:.80} may not be a patient's; end it in room_temperature or body_temperature"
        )
    apart = not before or before[-1] in "/:." or len(own) == len(ending)
    if not (apart or (before[-1] in "-_" and any(map(str.isdigit, word)))):
        raise InvalidError(
            f"{name!r:.80} may be something other than {ending}; if not, put / or : before {ending}"
        )
    return _NAMES[ending]


def _time(base: dict[str, Any], record: dict[str, Any], now: float | None) -> float | None:
    time = base["bt"] + _field(record, "t", 0)
    if time >= _RELATIVE_BELOW:
        return payloads.seconds(time)
    if not time:
        return None
    if now is None:
        raise InvalidError(f"time {time:g} counts from now, and a retained message has no now")
    return payloads.seconds(round(now + time, 3))


def _value(measure: Measure, base: dict[str, Any], record: dict[str, Any]) -> Any:
    labels = [label for label in _VALUES if label in record]
    if len(labels) != 1:
        raise InvalidError(f"{measure.name} needs exactly one of v, vs and vb")
    [label] = labels
    if record[label] is None:
        return None
    if measure.choices or label != "v":
        if not measure.choices:
            raise InvalidError(f"{measure.name} must be a number in v, not in {label}")
        measure.number(record[label])
        return record[label]
    number, unit = base["bv"] + _field(record, "v", 0), _field(record, "u", base["bu"])
    number = round(number, 9)  # The sum of two decimals is seldom exact.
    # SenML's % is a ratio, but many senders mean percent. Only SpO2's range shows which.
    if measure.name == "spo2" and ((unit == "%" and number <= 1) or (unit is None and number < 1)):
        unit = "/"
    elif measure.unit == unit == "%" and 0 < number <= 1:
        raise InvalidError(f"{measure.name} {number:g} % may be a ratio; give it in %EL or /")
    if unit in (units := _UNITS.get(measure.unit, {})):
        factor, offset = units[unit]
        if number or measure.zero_is_real:  # Otherwise it stays the "no signal" that it is.
            number = round(number * factor + offset, 2)
        unit = measure.unit
    measure.number(number, unit)
    return number if unit is None else {"value": number, "unit": unit}
