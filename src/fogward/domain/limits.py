"""Alarm limits, and the defaults for each age."""

from msgspec import Struct
from msgspec.structs import asdict

from fogward.domain.care import USUAL_CARE, Care
from fogward.domain.errors import InvalidError
from fogward.domain.measures import measure_named

ADULT_FROM = 16.0


class Limit(Struct, frozen=True, forbid_unknown_fields=True):
    """A value beyond `low` or `high` is medium priority; beyond a critical limit, high.

    A value equal to a limit is within it. None means no limit on that side.
    """

    critical_low: float | None = None
    low: float | None = None
    high: float | None = None
    critical_high: float | None = None

    def level(self, value: float) -> int:
        """Return -2, -1, 0, 1 or 2: which side of the limits the value is on, and how far."""
        if self.critical_low is not None and value < self.critical_low:
            return -2
        if self.critical_high is not None and value > self.critical_high:
            return 2
        if self.low is not None and value < self.low:
            return -1
        return 1 if self.high is not None and value > self.high else 0

    def bound(self, level: int) -> float | None:
        """Return the limit that a value at `level` has passed."""
        return (self.critical_low, self.low, None, self.high, self.critical_high)[level + 2]


_ADULT = {
    "heart_rate": Limit(40, 45, 120, 140),
    "resp_rate": Limit(6, 8, 28, 35),
    "spo2": Limit(85, 90),
    "systolic": Limit(80, 90, 180, 220),
    "diastolic": Limit(None, 35, 110, 130),
    "mean_pressure": Limit(50, 60, 135),
    "temperature": Limit(32, 35, 39, 41),
    "glucose": Limit(3, 3.9, 16.7, 25),
    "room_temperature": Limit(None, 12, 35),
    "skin_conductance": Limit(),
}

# Each row: under this age in years; heart rate; respiration; systolic pressure.
# docs/alarms.md says how these follow from the PALS ranges.
_CHILD = (
    (28 / 365, Limit(80, 90, 205, 220), Limit(20, 25, 60, 70), Limit(60, 65, 105, 130)),
    (1, Limit(70, 90, 190, 220), Limit(15, 25, 60, 70), Limit(70, 72, 120, 140)),
    (3, Limit(60, 80, 160, 180), Limit(12, 18, 44, 60), Limit(74, 80, 125, 145)),
    (6, Limit(55, 65, 140, 180), Limit(10, 16, 35, 50), Limit(80, 85, 130, 150)),
    (12, Limit(50, 58, 135, 160), Limit(8, 14, 32, 40), Limit(85, 90, 140, 160)),
    (ADULT_FROM, Limit(40, 50, 120, 150), Limit(7, 10, 28, 35), Limit(90, 95, 150, 180)),
)

# The limits are the Maternal Early Warning Criteria (Mhyre et al., Obstet Gynecol 124:782, 2014).
_PREGNANT = {
    "heart_rate": Limit(40, 50, 120, 140),
    "resp_rate": Limit(6, 10, 30, 35),
    "spo2": Limit(90, 95),
    "systolic": Limit(80, 90, 160, 180),
    "diastolic": Limit(None, 35, 100, 110),
    "temperature": Limit(32, 35, 38, 40),
}
_SCALE_2 = Limit(82, 86)

# The lowest and highest number that makes sense as a low limit, then as a high limit.
# They catch a limit typed in another unit, which would alarm always or never.
_SENSIBLE = {
    "heart_rate": ((15, 150), (60, 300)),
    "resp_rate": ((2, 45), (12, 120)),
    "spo2": ((50, 99), (85, 100)),
    "systolic": ((30, 180), (70, 300)),
    "diastolic": ((15, 110), (40, 200)),
    "mean_pressure": ((20, 130), (45, 220)),
    "temperature": ((25, 37.5), (35, 43)),
    "glucose": ((1, 10), (6, 40)),
    "room_temperature": ((-10, 28), (18, 50)),
    "skin_conductance": ((0.05, 20), (1, 100)),
}
_SENSIBLE["pulse_rate"] = _SENSIBLE["heart_rate"]


def limits_for(
    age: float | None, own: dict[str, Limit] | None = None, care: Care = USUAL_CARE
) -> dict[str, Limit]:
    """Return the limits in force: a patient's `own`, over the defaults for their age and care.

    An unknown age gets adult limits. The pulse follows the heart rate unless it has its own.
    """
    limits = dict(_ADULT)
    if age is not None and age < ADULT_FROM:
        _, heart_rate, resp_rate, systolic = next(row for row in _CHILD if age < row[0])
        limits |= {"heart_rate": heart_rate, "resp_rate": resp_rate, "systolic": systolic}
        # Adult limits for these would alarm on a well child; the systolic limits cover shock.
        limits |= {"diastolic": Limit(), "mean_pressure": Limit()}
        if age < 0.25:
            limits["temperature"] = Limit(32, 36, 37.9, 40)
    if care.pregnant:
        limits |= _PREGNANT
    if care.spo2_scale == 2:
        limits["spo2"] = _SCALE_2
    limits |= own or {}
    limits.setdefault("pulse_rate", limits["heart_rate"])
    return limits


def check_limit(name: str, limit: Limit) -> Limit:
    """Return the limit if it is in order and plausible for the measure."""
    measure = measure_named(name)
    if name not in _SENSIBLE:
        raise InvalidError(f"{name} takes no limits")
    given = {side: value for side, value in asdict(limit).items() if value is not None}
    for side, value in given.items():
        lowest, highest = _SENSIBLE[name][side.endswith("high")]
        if not lowest <= value <= highest:
            raise InvalidError(
                f"a {side.replace('_', ' ')} limit of {value:g} {measure.unit} is implausible for "
                f"{name}: it must be from {lowest:g} to {highest:g} {measure.unit}. Check the unit."
            )
    if list(given.values()) != sorted(given.values()):
        listed = ", ".join(f"{side.replace('_', ' ')} {value:g}" for side, value in given.items())
        raise InvalidError(f"the limits for {name} must rise from left to right: {listed}")
    return limit
