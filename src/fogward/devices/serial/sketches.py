"""The lines that the stock sketches print. A line is read whole, or not at all."""

import re
from typing import NamedTuple

from fogward.domain.errors import InvalidError
from fogward.domain.measures import MEASURES

_NUMBER = r"-?\d{1,8}(?:\.\d{1,8})?"
_BARE = re.compile(_NUMBER)
_PULSE = re.compile(rf"ir=(\d{{1,8}}), ?bpm=({_NUMBER}|inf), ?avg bpm=(\d{{1,3}})( ?no finger\?)?")
_LIGHT = re.compile(
    r"red=(\d{1,8}), ?ir=(\d{1,8})"
    rf"(?:, ?hr=({_NUMBER}), ?hrvalid=([01]), ?spo2=({_NUMBER}), ?spo2valid=([01]))?"
)

# The label is from a closed list, so "room temperature" and "set temperature" are not a patient's.
_LABEL = r"(?:(?:lm35|body|current|the) )*(?:lm35|temp(?:erature?|eratura|rature)?\.?)(?: is)?"
_UNIT = r"(?:[°º*'] ?|deg(?:rees?)?\.? ?)?(c(?:elsius|entigrade)?|f(?:ah?renheit)?)"
_UNIT_LAST = re.compile(
    rf"(?:(?:{_LABEL}|celsius|fahrenheit) ?[:=]? ?)?({_NUMBER}) ?{_UNIT}"
    rf"(?:[ ,|/~]+({_NUMBER}) ?{_UNIT})?"
)
_UNIT_FIRST = re.compile(rf"(?:{_LABEL} ?(?:in )?|in )\(?{_UNIT}\)? ?[:=] ?({_NUMBER})")
_NO_UNIT = re.compile(rf"{_LABEL} ?[:=]? ?({_NUMBER})")

_FINGER_FROM = 50_000
_AGREE_C = 0.6
"""Either figure may have been cut to a whole number."""


class LeadOff(NamedTuple):
    """The AD8232 sketch's `!`."""


class Number(NamedTuple):
    """A number with no unit."""

    value: float
    whole: bool
    temperature: bool
    """Whether it is labelled as one."""


class Temperature(NamedTuple):
    celsius: float


class Pulse(NamedTuple):
    finger: bool
    latest: float
    """The rate of the last beat that the sketch saw, however long ago."""
    average: float


class Light(NamedTuple):
    red: float
    ir: float
    numbers: dict[str, float | None]
    """The sketch's own results, with None for those that it marks invalid."""


Line = LeadOff | Number | Temperature | Pulse | Light


def parse(line: bytes) -> Line:
    if line == b"!":
        return LeadOff()
    # The degree sign comes as one byte, or as UTF-8's two.
    text = re.sub(r"[ \t]+", " ", re.sub(rb"\xc2(?=[\xb0\xba])", b"", line).decode("latin-1"))
    text = text.lower()
    if _BARE.fullmatch(text):
        return Number(float(text), "." not in text, temperature=False)
    if found := _PULSE.fullmatch(text):
        finger = int(found[1]) >= _FINGER_FROM and not found[4]
        return Pulse(finger, float(found[2]), float(found[3]))
    if found := _LIGHT.fullmatch(text):
        results = {"pulse_rate": found.group(3, 4), "spo2": found.group(5, 6)} if found[3] else {}
        numbers = {
            name: float(value) if valid == "1" and float(value) > 0 else None
            for name, (value, valid) in results.items()
        }
        return Light(float(found[1]), float(found[2]), numbers)
    if found := _UNIT_LAST.fullmatch(text):
        degrees = celsius(float(found[1]), found[2])
        if found[3] and abs(celsius(float(found[3]), found[4]) - degrees) > _AGREE_C:
            raise InvalidError("the line has two temperatures, which differ")
        return Temperature(degrees)
    if found := _UNIT_FIRST.fullmatch(text):
        return Temperature(celsius(float(found[2]), found[1]))
    if found := _NO_UNIT.fullmatch(text):
        return Number(float(found[1]), "." not in found[1], temperature=True)
    raise InvalidError("the line is from no sketch that is known")


def celsius(value: float, unit: str) -> float:
    return MEASURES["temperature"].convert(value, unit[0])
