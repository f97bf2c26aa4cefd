"""The measurement characteristics of the five health profiles."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from fogward.devices.ble.fields import Fields, uuid
from fogward.domain.measures import MEASURES

SERVICES = {
    uuid(0x180D): "heart rate",
    uuid(0x1810): "blood pressure",
    uuid(0x1809): "thermometer",
    uuid(0x1822): "pulse oximeter",
    uuid(0x1808): "glucose",
}

# Each table gives the meaning of a status field's bits. A fault withholds the values, and a
# caution goes with them.
_CUFF_CAUTIONS = {
    0: "the patient moved",
    1: "the cuff was loose",
    2: "the pulse was irregular",
    5: "the arm was badly placed",
}
_OXIMETER_FAULTS = {
    10: "the oximeter is in demonstration mode",
    11: "the oximeter is in test mode",
    12: "the oximeter is calibrating",
    13: "the oximeter has no measurement",
    15: "the oximeter marks it as invalid",
    14: "the oximeter marks it as doubtful",
    6: "it is only the oximeter's early estimate",
}
_SPOT_FAULTS = _OXIMETER_FAULTS | {5: "the oximeter had not finished"}
_PROBE_FAULTS = {
    11: "the probe is off the patient",
    13: "the probe is out of place",
    15: "the probe is unplugged",
    14: "the probe is faulty",
    1: "the oximeter is faulty",
    3: "the signal is too weak",
    7: "the probe finds no pulse",
}
_PROBE_CAUTIONS = {4: "poor signal", 5: "low perfusion", 6: "erratic signal", 8: "doubtful pulse"}
_HIGH = "glucose is above what the meter can measure (HI). Check the patient now"
_LOW = "glucose is below what the meter can measure (LO). Check the patient now"
_METER_FAULTS = {
    5: _HIGH,
    6: _LOW,
    1: "the meter's sensor is faulty",
    2: "the sample was too small",
    3: "the strip was badly inserted",
    4: "the strip is of the wrong type",
    7: "the meter was too hot",
    8: "the meter was too cold",
    9: "the strip was pulled out too soon",
    10: "the meter is faulty",
}
_METER_CAUTIONS = {0: "the battery is low"}
_SKIN_SITES = {4: "finger", 8: "toe"}
_FROM_STORAGE = 1 << 9
_METER_TIME_FAULT = 1 << 11
_CONTROL_TYPE, _CONTROL_PLACE = 10, 4
_OFFSET_OUT_OF_RANGE = (32767, -32768)


class Amount(NamedTuple):
    number: float
    unit: str


@dataclass(slots=True)
class Measurement:
    amounts: dict[str, Amount] = field(default_factory=dict)
    """By measure. Where the device had no number, it is NaN, infinite or 0."""
    fault: str | None = None
    """Why these are not a patient's true values."""
    cautions: list[str] = field(default_factory=list)
    dated: bool = False
    """Whether it may come from the device's memory, so that its arrival says nothing of its age."""
    taken: datetime | None = None
    """By the device's clock, with no zone. None on a dated one means that the time is unknown."""
    user: int | None = None
    sequence: int | None = None
    intervals_ms: list[float] = field(default_factory=list)

    @property
    def off_scale(self) -> bool:
        """Whether it is a true result, and too extreme for the meter to give it a number."""
        return self.fault in (_HIGH, _LOW)

    def has(self, measure: str) -> bool:
        amount = self.amounts.get(measure)
        return amount is not None and math.isfinite(amount.number) and amount.number != 0

    def item(self) -> dict[str, Any]:
        """Return it as a vitals object. With a fault, every measure is "no signal"."""
        return {
            name: {"value": number, "unit": unit} if self.has(name) and not self.fault else None
            for name, (number, unit) in self.amounts.items()
        }

    def say(self) -> str:
        return ", ".join(
            f"{MEASURES[name].label} {number:g} {unit}"
            for name, (number, unit) in self.amounts.items()
            if self.has(name)
        )


def heart_rate(data: bytes) -> Measurement:
    fields = Fields(data)
    flags = fields.whole(1)
    found = Measurement({"heart_rate": Amount(fields.whole(2 if flags & 1 else 1), "/min")})
    if flags & 8:
        fields.whole(2)  # Energy spent.
    while flags & 16 and fields.more:
        found.intervals_ms.append(round(fields.whole(2) / 1.024, 1))
    if flags & 6 == 4:
        found.fault = "the sensor has no skin contact"
    return found


def blood_pressure(data: bytes) -> Measurement:
    fields = Fields(data)
    flags = fields.whole(1)
    unit = "kPa" if flags & 1 else "mmHg"
    names = ("systolic", "diastolic", "mean_pressure")
    found = Measurement({name: Amount(fields.sfloat(), unit) for name in names})
    if flags & 2:
        found.dated, found.taken = True, fields.time()
    if flags & 4:
        found.amounts["pulse_rate"] = Amount(fields.sfloat(), "/min")
    if flags & 8:
        found.user = fields.whole(1)
    if flags & 16:
        found.cautions = _meanings(fields.whole(2), _CUFF_CAUTIONS)
    if not found.has("systolic"):
        found.fault = "the cuff could not measure"
    elif found.has("diastolic") and found.amounts["diastolic"] >= found.amounts["systolic"]:
        found.fault = "the diastolic pressure is not below the systolic"
    return found


def temperature(data: bytes) -> Measurement:
    fields = Fields(data)
    flags = fields.whole(1)
    found = Measurement({"temperature": Amount(fields.long_float(), "°F" if flags & 1 else "°C")})
    if flags & 2:
        found.dated, found.taken = True, fields.time()
    if flags & 4 and (site := _SKIN_SITES.get(fields.whole(1))):
        found.fault = f"it was taken at a {site}, so it is not the body's temperature"
    if not found.has("temperature"):
        found.fault = "the thermometer could not measure"
    return found


def oximeter_spot(data: bytes) -> Measurement:
    fields = Fields(data)
    flags = fields.whole(1)
    found = _oximetry(fields)
    if flags & 1:
        taken = fields.time()
        found.dated, found.taken = True, None if flags & 16 else taken
    _judge_oximetry(found, fields, flags >> 1, _SPOT_FAULTS)
    if not (found.fault or found.has("spo2") or found.has("pulse_rate")):
        found.fault = "the oximeter could not measure"
    return found


def oximeter_stream(data: bytes) -> Measurement:
    fields = Fields(data)
    flags = fields.whole(1)
    found = _oximetry(fields)
    fields.whole(4 * (flags & 3).bit_count())  # The same pair, averaged faster and slower.
    _judge_oximetry(found, fields, flags >> 2, _OXIMETER_FAULTS)
    return found


def glucose(data: bytes) -> Measurement:
    fields = Fields(data)
    flags = fields.whole(1)
    found = Measurement(dated=True, sequence=fields.whole(2), taken=fields.time())
    minutes = fields.whole(2, signed=True) if flags & 1 else 0
    number, control = math.nan, False
    if flags & 2:
        # It is sent in mol/L or kg/L.
        number, unit = (fields.sfloat(3), "mmol/L") if flags & 4 else (fields.sfloat(5), "mg/dL")
        found.amounts["glucose"] = Amount(number, unit)
        place, kind = divmod(fields.whole(1), 16)
        control = kind == _CONTROL_TYPE or place == _CONTROL_PLACE
    status = fields.whole(2) if flags & 8 else 0
    if found.taken:
        unsure = status & _METER_TIME_FAULT or minutes in _OFFSET_OUT_OF_RANGE
        found.taken = None if unsure else found.taken + timedelta(minutes=minutes)
    found.cautions = _meanings(status, _METER_CAUTIONS)
    if control:
        found.fault = "it is a test with control solution"
    elif faults := _meanings(status, _METER_FAULTS):
        found.fault = faults[0]
    elif not found.has("glucose"):
        found.fault = {math.inf: _HIGH, -math.inf: _LOW}.get(number, "the meter could not measure")
    return found


def _oximetry(fields: Fields) -> Measurement:
    return Measurement(
        {"spo2": Amount(fields.sfloat(), "%"), "pulse_rate": Amount(fields.sfloat(), "/min")}
    )


def _judge_oximetry(
    found: Measurement, fields: Fields, flags: int, faults: Mapping[int, str]
) -> None:
    """Read the three fields that end both of an oximeter's characteristics."""
    status = fields.whole(2) if flags & 1 else 0
    probe = fields.whole(3) if flags & 2 else 0
    if flags & 4:
        fields.sfloat()  # Pulse amplitude.
    found.dated |= bool(status & _FROM_STORAGE)
    found.fault = next(iter(_meanings(status, faults) + _meanings(probe, _PROBE_FAULTS)), None)
    found.cautions = _meanings(probe, _PROBE_CAUTIONS)


def _meanings(status: int, table: Mapping[int, str]) -> list[str]:
    return [meaning for bit, meaning in table.items() if status >> bit & 1]


class Characteristic(NamedTuple):
    decode: Callable[[bytes], Measurement]
    streams: bool = False
    """Sent about once a second, and not once for each use."""


GLUCOSE = uuid(0x2A18)
CHARACTERISTICS = {
    uuid(0x2A37): Characteristic(heart_rate, streams=True),
    uuid(0x2A35): Characteristic(blood_pressure),
    uuid(0x2A1C): Characteristic(temperature),
    uuid(0x2A5E): Characteristic(oximeter_spot),
    uuid(0x2A5F): Characteristic(oximeter_stream, streams=True),
    GLUCOSE: Characteristic(glucose),
}
