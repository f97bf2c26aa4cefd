"""Decodes the JSON that devices send, whichever way it came."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from fogward.domain.errors import InvalidError, TooLargeError
from fogward.domain.measures import ALL_MEASURES, BATTERY, MEASURES, POSITION, Measure
from fogward.domain.recordings import CHANNELS, MOST_CHANNELS, SIGNAL_NAMES, UNANALYSED, Signal
from fogward.domain.wearables import MOTION_HZ, PER_G, PPG_HZ

MAX_BYTES = 1 << 20
MAX_OBJECTS = 10_000
MAX_WAVEFORM_S = 60.0
MIN_FS, MAX_FS = 50, 1050
MAX_EMG_FS = 2100

_ABOUT_THE_MESSAGE = frozenset({"time", "boot", "seq"})
_OTHERS = {name: each for name, each in ALL_MEASURES.items() if name not in MEASURES}
_NO_POSITION = "a position needs both latitude (-90 to 90) and longitude (-180 to 180), as numbers"
"""It quotes no value, since a cause may be shown on a wall."""
_MOST_VOLTS = 5
_MOST_G = 6.0
_NUMBERS = (int, float)
_MILLISECONDS_FROM = 1e11  # As seconds this is the year 5138, and as milliseconds 1973.
_LAST_TIME = 253_402_214_400  # The last day that a datetime can hold.
_decode = msgspec.json.Decoder().decode


_Channel = Annotated[list[float | None], Meta(min_length=1)]


class _Ecg(Struct):
    fs: Annotated[float, Meta(ge=MIN_FS, le=MAX_FS)]
    samples: _Channel
    scale: float = 1.0


class _Ppg(Struct):
    fs: Annotated[float, Meta(ge=PPG_HZ[0], le=PPG_HZ[1])]
    ppg: _Channel | None = None
    red: _Channel | None = None
    ir: _Channel | None = None
    scale: float = 1.0


class _Motion(Struct):
    fs: Annotated[float, Meta(ge=MOTION_HZ[0], le=MOTION_HZ[1])]
    x: _Channel
    y: _Channel
    z: _Channel
    scale: float = 1.0
    unit: Literal["g", "m/s2", "mg"] = "g"


class _Eeg(Struct):
    fs: Annotated[float, Meta(ge=MIN_FS, le=MAX_FS)]
    samples: Annotated[list[_Channel], Meta(min_length=1, max_length=MOST_CHANNELS)]
    scale: float = 1.0


class _Emg(_Eeg):
    fs: Annotated[float, Meta(ge=MIN_FS, le=MAX_EMG_FS)]


class _Form(NamedTuple):
    message: Any
    unit: str
    missing: str


_FORMS: dict[Signal, _Form] = {
    "ecg": _Form(_Ecg, "mV", "a lead off"),
    "ppg": _Form(_Ppg, "size", "no signal"),
    "motion": _Form(_Motion, "g", "a missing sample"),
    "eeg": _Form(_Eeg, "µV", "an electrode off"),
    "emg": _Form(_Emg, "µV", "an electrode off"),
}


@dataclass(frozen=True, slots=True)
class Waveform:
    signal: Signal
    fs: float
    scale: float
    samples: NDArray[np.float64]

    @property
    def duration(self) -> float:
        return len(self.samples) / self.fs

    def split(self, count: int) -> tuple["Waveform", "Waveform"]:
        return replace(self, samples=self.samples[:count]), replace(
            self, samples=self.samples[count:]
        )


def objects(payload: bytes, most: int = MAX_OBJECTS) -> list[Any]:
    """Return the message's one object, or its many."""
    if len(payload) > MAX_BYTES:
        raise TooLargeError(f"the message is too large: the limit is {MAX_BYTES:,} bytes")
    try:
        try:
            message = _decode(payload)
        except msgspec.DecodeError:
            # Many encoders write NaN, which is not JSON. Reading it lets the refusal name the
            # value, and saves the good ones beside it.
            message = json.loads(payload, parse_constant=_not_a_number)
    except RecursionError:
        raise InvalidError("the message is nested too deeply") from None
    except ValueError as error:
        raise InvalidError(f"the message is not JSON: {error}") from None
    if not isinstance(message, list):
        return [message]
    if len(message) > most:
        raise TooLargeError(f"the message is too large: the limit is {most:,} objects")
    return message


def identity(item: object) -> tuple[float | None, str | None, int | None]:
    """Return an object's `time` in Unix seconds, its `boot` and its `seq`.

    The last two count only together, since a counter alone starts again at every reboot.
    """
    if not isinstance(item, dict):
        raise InvalidError(f"expected a JSON object, not {item!r:.40}")
    time, boot, counter = item.get("time"), item.get("boot"), item.get("seq")
    stamp = None if time is None else seconds(time)
    if boot is None or counter is None:
        return stamp, None, None
    if type(counter) is not int or not 0 <= counter < 1 << 63:
        raise InvalidError(f"seq must be a whole number from 0, not {counter!r:.40}")
    name = str(boot)
    if type(boot) not in (int, str) or len(name) > 64 or not name.isprintable():
        raise InvalidError("boot must be a whole number, or text of up to 64 characters")
    return stamp, name, counter


def vitals(
    item: dict[str, Any], *, by_hand: bool = False
) -> tuple[dict[str, float], list[str], list[str]]:
    """Return an object's numbers in our units, the measures with no signal, and what was wrong.

    One bad value does not cost the others. Fields that are not measures are ignored.
    """
    numbers: dict[str, float] = {}
    no_signal: list[str] = []
    faults: list[str] = []
    for name, value in item.items():
        if measure := MEASURES.get(name):
            if type(value) in _NUMBERS and 0 < measure.lowest <= value <= measure.highest:
                numbers[name] = float(value)  # The usual case, kept short for speed.
                continue
            try:
                number = _number(measure, value, by_hand)
            except InvalidError as error:
                faults.append(str(error))
                continue
            if number is None:
                no_signal.append(name)
            else:
                numbers[name] = number
        elif name not in _ABOUT_THE_MESSAGE and (by_hand or name.strip().lower() in MEASURES):
            faults.append(f"unknown measure {name!r:.60}; use {', '.join(MEASURES)}")
    if not (numbers or no_signal or faults) and _OTHERS.keys().isdisjoint(item):
        found = ", ".join(f"{name!r:.30}" for name in list(item)[:8]) or "nothing"
        faults.append(f"no known measure: found {found}; use {', '.join(MEASURES)}")
    return numbers, no_signal, faults


def others(item: dict[str, Any]) -> tuple[dict[str, float], list[str]]:
    """Return an object's numbers that are not vital signs, and what was wrong with the rest."""
    numbers: dict[str, float] = {}
    faults: list[str] = []
    if _OTHERS.keys().isdisjoint(item):
        return numbers, faults
    for name in [name for name in _OTHERS if name in item]:
        try:
            if (number := _other(_OTHERS[name], item[name])) is not None:
                numbers[name] = number
        except InvalidError as error:
            faults.append(_NO_POSITION if name in POSITION else str(error))
    if len(half := numbers.keys() & POSITION) == 1:
        del numbers[half.pop()]
        faults.append(_NO_POSITION)
    return numbers, list(dict.fromkeys(faults))


def waveform(signal: Signal, item: Any) -> Waveform:
    """Return an object's samples: one lead of ECG, or else [sample, channel]."""
    form, name = _FORMS[signal], SIGNAL_NAMES[signal]
    given = item.get("samples") if signal in UNANALYSED and type(item) is dict else None
    if type(given) is list and given and type(given[0]) is not list:
        item = item | {"samples": [given]}
    try:
        message = msgspec.convert(item, form.message)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidError(f"not a valid {name} message: {error}") from None
    for names in CHANNELS[signal]:
        if all(channels := [getattr(message, each) for each in names]):
            break
    else:
        raise InvalidError("not a valid PPG message: it needs `ppg`, or both `red` and `ir`")
    if signal in UNANALYSED:
        channels, names = message.samples, ("the channels",)
    if len(set(map(len, channels))) > 1:
        raise InvalidError(f"{', '.join(names)} must each hold the same number of samples")
    if len(channels[0]) > MAX_WAVEFORM_S * message.fs + 1:
        raise TooLargeError(f"too many samples: one object may hold {MAX_WAVEFORM_S:g} s of {name}")
    if not 1e-12 <= abs(message.scale) <= 1e6:
        raise InvalidError(f"scale is {message.scale:g}, but must be the {form.unit} of one count")
    samples = np.array(channels, np.float64)
    if np.count_nonzero(np.abs(samples) >= 2.0**31 - 1):
        raise InvalidError(f"a sample is NaN or beyond 32 bits; send null for {form.missing}")
    if signal == "ecg":
        return Waveform(signal, message.fs, message.scale, samples[0])
    if signal != "motion":
        return Waveform(signal, message.fs, message.scale, samples.T)
    wave = Waveform(signal, message.fs, message.scale / PER_G[message.unit], samples.T)
    _check_gravity(wave)
    return wave


def _check_gravity(wave: Waveform) -> None:
    """Refuse a unit that is plainly not g. A shorter message may be all impact, so it passes."""
    if wave.duration >= 1:
        sizes = np.linalg.norm(wave.samples, axis=1) * abs(wave.scale)
        if (sizes > _MOST_G).mean() > 0.75:
            raise InvalidError(
                f"the acceleration stays near {np.nanmedian(sizes):.3g} g, which no body does; "
                'add "unit": "m/s2" or "mg", or give the g of one count as scale'
            )


def _not_a_number(name: str) -> float:
    """Stand in for NaN with infinity, which no check lets through. Here NaN is `null`."""
    return float("inf")


def _other(measure: Measure, value: object) -> float | None:
    if measure is BATTERY and type(value) is float and 0 < value < _MOST_VOLTS:
        raise InvalidError(
            f"battery {value:g} may be volts or a fraction; send a whole percent, or add its unit"
        )
    return _number(measure, value, by_hand=False)


def _number(measure: Measure, value: Any, by_hand: bool) -> float | None:
    unit = None
    if type(value) is dict and "value" in value:
        value, unit = value["value"], value.get("unit")
        if not isinstance(unit, str | None):
            raise InvalidError(f"the unit of {measure.name} must be text")
    number = measure.number(value, unit)
    if by_hand and number is None and value is not None:
        # A person who counts no breaths or no pulse means it.
        if measure.unit != "/min":
            raise InvalidError(f"{measure.name} cannot be 0; leave it out if it was not measured")
        return 0.0
    return number


def seconds(time: object) -> float:
    if isinstance(time, _NUMBERS) and not isinstance(time, bool):
        if not 0 <= time < _LAST_TIME * 1000:
            raise InvalidError(f"time {time!s:.30} is neither Unix seconds nor milliseconds")
        return time / 1000 if time >= _MILLISECONDS_FROM else time
    try:
        parsed = datetime.fromisoformat(time)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InvalidError(f"time {time!r:.40} is neither ISO 8601 nor a Unix time") from None
    if parsed.tzinfo is None:
        raise InvalidError(f"time {time!r:.40} has no zone; end it with Z or an offset like +07:00")
    return min(max(parsed.timestamp(), 0), _LAST_TIME)
