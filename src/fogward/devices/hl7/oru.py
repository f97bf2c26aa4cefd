"""Reads an ORU^R01: whose it says it is, and what was measured when."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, tzinfo
from functools import lru_cache
from typing import NamedTuple

from fogward.devices.hl7 import times
from fogward.devices.hl7.message import Message, text_of
from fogward.domain.codes import CODES, MEASURE_OF_LOINC, MEASURE_OF_MDC, UCUM_OF_MDC
from fogward.domain.errors import InvalidError, TooLargeError
from fogward.domain.hl7 import Claim, Place
from fogward.domain.measures import MEASURES, Measure

MOST_PATIENTS = 200

_NUMBER = re.compile(r"[+-]?(?:\d{1,9}(?:\.\d{0,20}|,\d\d?)?|\.\d{1,20})", re.ASCII)
_MDC = re.compile(r"(\d{1,9})|([0-9a-f]{4})-([0-9a-f]{4})", re.ASCII | re.IGNORECASE)
_SENTINELS = frozenset({-999, -99.9, -100, -1, -10000})
_NO_VALUE_STATUS = frozenset("XINO")
_WITHDRAWN_STATUS = frozenset("DW")
_NO_VALUE_FLAGS = frozenset({"INV", "NAV"})
_DEMO_FLAGS = frozenset({"DEMO", "TEST", "SIM"})
_MODE = "0402-f8f5^"
"""Philips sends its operating mode as an observation of its own."""
_CUFF_MDC = frozenset({149546, 150021, 150022, 150023, 150301, 150302, 150303})
_CUFF_LOINC = frozenset({"8480-6", "8462-4", "8478-0"})
_NEEDS_A_UNIT = frozenset({"glucose", "cholesterol"})
"""Their two usual units have possible values in common."""
_PADDING = [""] * 14
_LONGEST = 200


class Observation(NamedTuple):
    measure: str
    number: float | None
    """In our unit. None is "no value"."""
    time: float | None
    cuff: bool
    rank: int
    """Of two sources of one measure, the lower is preferred."""
    zero: bool = False
    """It was sent as a valid 0, which is never charted."""


@dataclass(slots=True)
class Report:
    """What a message says of one patient."""

    claim: Claim
    place: Place
    time: float | None
    """Its last OBR-7, or else MSH-7."""
    observations: list[Observation] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """The codes that are none of our measures."""
    demo: bool = False


class _Code(NamedTuple):
    measure: Measure
    cuff: bool
    rank: int


def reports(message: Message, zone: tzinfo, now: float) -> list[Report]:
    """One bad value does not cost the others. Times with no zone are in `zone`."""
    found: list[Report] = []
    claim, place, report, named = Claim(), Place(), None, False
    sent = requested = message.header[6]
    for segment in message.segments:
        fields = segment.lstrip().split("|") + _PADDING
        match fields[0]:
            case "OBX":
                if report is None:
                    if len(found) == MOST_PATIENTS:
                        raise TooLargeError(f"a message may hold {MOST_PATIENTS} patients at most")
                    found.append(report := Report(claim, place, None, demo=message.is_training))
                    with suppress(InvalidError):
                        report.time = times.seconds(requested, zone, now)
                try:
                    _observe(report, fields, requested, zone, now)
                except InvalidError as error:
                    report.faults.append(str(error))
            case "OBR":
                requested = fields[7] if fields[7].strip('0" ') else sent
            case "PID":
                if named or found:
                    place, requested = Place(), sent
                numbers = fields[3] if fields[3].strip("^") else fields[2]
                claim = _claim(numbers[:_LONGEST], fields[5][:_LONGEST], fields[7][:8])
                report, named = None, True
            case "PV1":
                place, report = _place(fields[3][:_LONGEST]), None
            case "MSH":
                raise InvalidError("the frame holds a second message; send one in each")
    for each in found:
        if each.demo:
            each.observations.clear()  # A monitor makes up all its numbers, or none.
    return found


def _observe(report: Report, obx: list[str], requested: str, zone: tzinfo, now: float) -> None:
    flags = _flags(obx[8][:_LONGEST])
    if not flags.isdisjoint(_DEMO_FLAGS) or (obx[3].startswith(_MODE) and "DEMO" in obx[5].upper()):
        report.demo = True
    code = _code(obx[3][:_LONGEST])
    if code is None:
        report.unknown.append(obx[3][:60])
        return
    measure, status = code.measure, obx[11].strip().upper()
    if status in _WITHDRAWN_STATUS:
        raise InvalidError(f"the sender withdraws a {measure.name}; correct the chart by hand")
    absent = status in _NO_VALUE_STATUS or not flags.isdisjoint(_NO_VALUE_FLAGS)
    number = None if absent else _number(measure, obx[2], obx[5], obx[6])
    time = times.seconds(obx[14], zone, now)
    if time is None:
        time = times.seconds(requested, zone, now)
    seen = Observation(measure.name, number or None, time, code.cuff, code.rank, number == 0)
    report.observations.append(seen)


def _number(measure: Measure, kind: str, value: str, units: str) -> float | None:
    text = value.strip()
    if kind == "SN":
        text = text.removeprefix("=").removeprefix("^")
    if not _NUMBER.fullmatch(text):
        if text.strip('-?." '):
            raise InvalidError(f"{measure.name} must be a number, not {text!r:.40}")
        return None
    number = float(text.replace(",", "."))
    if number in _SENTINELS:
        return None
    if number == 0:
        return 0
    unit = _unit(units[:_LONGEST])
    if unit is None and measure.name in _NEEDS_A_UNIT:
        raise InvalidError(f"{measure.name} {number:g} has no unit in OBX-6")
    return measure.number(number, unit)


@lru_cache(256)
def _flags(text: str) -> frozenset[str]:
    return frozenset(each.partition("^")[0].strip().upper() for each in text.split("~"))


@lru_cache(1024)
def _code(text: str) -> _Code | None:
    for code, system in _codings(text):
        if (mdc := _mdc(code, system)) in MEASURE_OF_MDC:
            name = MEASURE_OF_MDC[mdc]
            return _Code(MEASURES[name], mdc in _CUFF_MDC, CODES[name].mdc.index(mdc))
        if system in ("", "LN", "LOINC") and code in MEASURE_OF_LOINC:
            return _Code(MEASURES[MEASURE_OF_LOINC[code]], code in _CUFF_LOINC, 0)
    return None


@lru_cache(256)
def _unit(text: str) -> str | None:
    for code, system in _codings(text):
        if (mdc := _mdc(code, system)) in UCUM_OF_MDC:
            return UCUM_OF_MDC[mdc]
    first = next(filter(None, map(text_of, text.split("^")[:2])), None)
    # UCUM's braces, as in {beat}/min, hold a remark that changes nothing.
    return first and re.sub(r"\{[^}]*\}", "", first)


def _codings(text: str) -> Iterator[tuple[str, str]]:
    """Yield a coded field's code and its alternative, each with its system."""
    parts = text.split("^") + _PADDING
    for at in (0, 3):
        yield parts[at].strip(), parts[at + 2].strip().upper()


def _mdc(code: str, system: str) -> int:
    """Return 0 for any other system's. MDIL spells a code's partition and term in hexadecimal."""
    found = _MDC.fullmatch(code)
    if found and found[1] and system in ("", "MDC", "MDIL"):
        return int(found[1])
    return int(found[2] + found[3], 16) if found and found[2] and system == "MDIL" else 0


@lru_cache(4096)
def _claim(numbers: str, name: str, birth: str) -> Claim:
    family, given, middle, *_ = name.partition("~")[0].split("^") + _PADDING
    born = None
    if birth.isdecimal():
        with suppress(ValueError):
            born = date.fromisoformat(birth)
    return Claim(
        tuple(filter(None, (text_of(each.partition("^")[0]) for each in numbers.split("~")))),
        " ".join(filter(None, map(text_of, (given, middle, family.partition("&")[0])))),
        born,
    )


@lru_cache(4096)
def _place(text: str) -> Place:
    ward, room, bed, *_ = text.split("^") + _PADDING
    ward, (first, *rest) = text_of(ward), map(text_of, bed.split("&"))
    # Mindray puts ward&bed&... where the bed belongs, and Philips bed&0&0.
    philips = rest[:2] == ["0", "0"] and len(rest) == 2
    if rest and not philips and ward in ("", first):
        return Place(first, text_of(room), rest[0])
    # What else follows a bed's name may be all that tells it from the next.
    return Place(ward, text_of(room), first if philips else "-".join(filter(None, (first, *rest))))
