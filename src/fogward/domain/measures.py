"""What can be measured, in which unit, and which values are possible."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from fogward.domain.errors import InvalidError
from fogward.domain.time import DAY, HOUR

_NUMBERS = (int, float)

Value = float | str | bool
"""A value as users give and see it. Inside, every value is a number: see `Measure.choices`."""


@dataclass(frozen=True, slots=True)
class Measure:
    """One kind of reading."""

    name: str
    code: int
    """Stands for the name in the store. Never changed or used again."""
    label: str
    unit: str
    lowest: float
    highest: float
    """The bounds of what a body can produce, far wider than any alarm limit."""
    expires_s: float
    """The age at which a spot reading stops counting as the patient's present state."""
    decimals: int = 0
    conversions: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Accepted spellings of units, in lower case, each with the factor and offset to ours."""
    choices: tuple[Value, ...] = ()
    """The values of a measure that is not a number. Inside, each is its position here."""
    zero_is_real: bool = False
    """Whether 0 is a value like any other, as on the equator."""

    def number(self, value: object, unit: str | None = None) -> float | None:
        """Check a value as it was sent and return it in our unit, or None for "no signal".

        Monitors send 0 when a sensor has nothing to say, so 0 is no reading of a vital sign.
        """
        if value is None:
            return None
        if self.choices:
            return self._choice(value)
        if isinstance(value, bool) or not isinstance(value, _NUMBERS):
            raise InvalidError(f"{self.name} must be a number, not {value!r:.40}")
        if value == 0 and not self.zero_is_real:
            return None
        if not -1e9 < value < 1e9:
            raise InvalidError(f"{self.name} is NaN, infinite or absurdly large")
        number = float(value) if unit is None else self.convert(value, unit)
        if not self.lowest <= number <= self.highest:
            raise InvalidError(
                f"{self.name} {value:g} {unit or self.unit} is impossible: "
                f"it must be from {self.lowest:g} to {self.highest:g} {self.unit}"
            )
        return number

    def convert(self, value: float, unit: str) -> float:
        """Return a value given in `unit` in our own unit."""
        try:
            factor, offset = self.conversions[unit.strip().lower()]
        except KeyError:
            known = ", ".join(self.conversions)
            raise InvalidError(f"{self.name} has no unit {unit!r:.40}; use {known}") from None
        return float(value) if factor == 1 and not offset else round(value * factor + offset, 2)

    def value(self, number: float) -> Value:
        """Return a stored number as users see it."""
        return self.choices[int(number)] if self.choices else number

    def say(self, number: float) -> str:
        """Return a stored number as text, with its unit."""
        return str(self.value(number)) if self.choices else f"{round(number, 1):g} {self.unit}"

    def _choice(self, value: object) -> float:
        choice = value.strip().upper() if isinstance(value, str) else value
        choices = [each.upper() if isinstance(each, str) else each for each in self.choices]
        if choice not in choices:
            known = ", ".join(
                str(c).lower() if isinstance(c, bool) else str(c) for c in self.choices
            )
            raise InvalidError(f"{self.name} must be one of {known}, not {value!r:.40}")
        return float(choices.index(choice))


def _same(*units: str) -> dict[str, tuple[float, float]]:
    return dict.fromkeys(units, (1.0, 0.0))


_RATE = _same("/min", "1/min", "bpm", "beat/min", "beats/min", "breaths/min", "rpm")
_PRESSURE = _same("mmhg", "mm[hg]") | {"kpa": (7.50062, 0.0)}
_DEGREES = _same("°c", "degc", "cel", "c") | dict.fromkeys(
    ("°f", "degf", "[degf]", "f"), (5 / 9, -32 * 5 / 9)
)
_GLUCOSE = _same("mmol/l") | {"mg/dl": (1 / 18.016, 0.0)}
_CHOLESTEROL = _same("mmol/l") | {"mg/dl": (1 / 38.67, 0.0)}
_PERCENT = _same("%", "percent")
_ANGLE = _same("°", "deg", "lat", "lon")
_CONDUCTANCE = _same("µs", "μs", "us") | {"s": (1e6, 0.0)}
_POSTURES = ("upright", "sitting", "lying", "supine", "prone", "left", "right")

MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in (
        Measure("heart_rate", 1, "Heart rate", "/min", 1, 350, 6 * HOUR, 0, _RATE),
        Measure("pulse_rate", 2, "Pulse", "/min", 1, 350, 6 * HOUR, 0, _RATE),
        Measure("resp_rate", 3, "Respiration", "/min", 0.1, 150, 6 * HOUR, 0, _RATE),
        Measure("spo2", 4, "SpO2", "%", 2, 100, 6 * HOUR, 0, _PERCENT),
        Measure("systolic", 5, "Systolic pressure", "mmHg", 10, 370, 6 * HOUR, 0, _PRESSURE),
        Measure("diastolic", 6, "Diastolic pressure", "mmHg", 1, 300, 6 * HOUR, 0, _PRESSURE),
        Measure("mean_pressure", 7, "Mean pressure", "mmHg", 5, 330, 6 * HOUR, 0, _PRESSURE),
        Measure("temperature", 8, "Temperature", "°C", 10, 47, 8 * HOUR, 1, _DEGREES),
        Measure("glucose", 9, "Glucose", "mmol/L", 0.1, 60, 6 * HOUR, 1, _GLUCOSE),
        Measure("cholesterol", 10, "Cholesterol", "mmol/L", 0.3, 50, 365 * DAY, 1, _CHOLESTEROL),
        Measure("consciousness", 11, "Consciousness", "", 0, 4, 12 * HOUR, choices=tuple("ACVPU")),
        Measure("on_oxygen", 12, "On oxygen", "", 0, 1, 12 * HOUR, choices=(False, True)),
    )
}
"""The vital signs: what is observed on rounds, scored, shown on tiles and read from tables."""

_from_zero = partial(Measure, zero_is_real=True)

OTHER_MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in (
        _from_zero("room_temperature", 13, "Room temperature", "°C", -40, 70, HOUR, 1, _DEGREES),
        Measure("skin_conductance", 14, "Skin conductance", "µS", 0.01, 200, HOUR, 2, _CONDUCTANCE),
        _from_zero("latitude", 15, "Latitude", "°", -90, 90, HOUR, 5, _ANGLE),
        _from_zero("longitude", 16, "Longitude", "°", -180, 180, HOUR, 5, _ANGLE),
        Measure("posture", 17, "Posture", "", 0, 6, HOUR, choices=_POSTURES),
    )
}
"""What else a device may say of a patient. It is kept apart from the vital signs."""

BATTERY = _from_zero("battery", 18, "Battery", "%", 0, 100, DAY, 0, _PERCENT)
"""The device's own, so it is never on a patient's chart."""

ALL_MEASURES = MEASURES | OTHER_MEASURES | {BATTERY.name: BATTERY}
"""Everything that a device's `vitals` message may hold."""

POSITION = ("latitude", "longitude")
WATCHED_OTHERS = ("room_temperature", "skin_conductance")
"""The other measures that take alarm limits."""

PULSES = ("heart_rate", "pulse_rate")
"""Either serves as the pulse of NEWS2."""


def measure_named(name: str, among: Mapping[str, Measure] = ALL_MEASURES) -> Measure:
    """Return the measure, or raise an error that lists the known ones."""
    try:
        return among[name]
    except KeyError:
        raise InvalidError(f"unknown measure {name!r:.60}; use {', '.join(among)}") from None
