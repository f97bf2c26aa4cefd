"""Turns the bytes from one port into messages in our own form. It does no I/O and has no clock."""

import math
import re
from collections.abc import Iterator
from statistics import median_low
from typing import Any, NamedTuple

from fogward.devices.serial import frames, sketches
from fogward.devices.serial.finger import OximeterSketch, PulseSketch
from fogward.devices.serial.pace import GRID_HZ, Block, Pace
from fogward.domain.errors import InvalidError
from fogward.domain.recordings import CHANNELS, Signal
from fogward.domain.serial import Bare

MAX_LINE = 256
MAX_MEASURES = 32
BITS_PER_BYTE = 10
UNNAMED = "the numbers have no unit, and could be anything: say what they are"

_GATHER_S = 1.0
_LEAD_OFFS = 50
"""This many `!` in a row come from the AD8232 sketch, and not from noise."""
_MOST_WHOLE_DEGREES = 20
_MOST_LOST = 500
_NOT_TEXT = re.compile(rb"[^\t\r\n -~\xb0\xba\xc2]")
_LINE = re.compile(rb"[^\r\n]*[\r\n]+")
_FRAMES, _AD8232, _LM35 = "fogward frames", "AD8232 ECG", "LM35 temperature"


class Message(NamedTuple):
    kind: str
    item: dict[str, Any]
    raw: bytes
    """The last line that went into it."""


class Refusal(NamedTuple):
    cause: str
    """One of a few fixed sentences, so that repeats can be told."""
    raw: bytes


class Reader:
    def __init__(self, baud: int, bare: Bare | None = None) -> None:
        self.baud, self.bare = baud, bare
        self.sketch: str | None = None
        self.last_line = b""
        self.garbled_since: float | None = None
        """When noise began that no known line has followed: the sign of a wrong baud rate."""
        self._tail = b""
        self._mid_line = True
        """The port may have opened inside a line, and the end of `136.5` is another number."""
        self._paces: dict[tuple[Signal, int], Pace] = {}
        self._fed: dict[tuple[Signal, int], bytes] = {}
        self._expected: dict[Signal, int] = {}
        self._pulse, self._oximeter = PulseSketch(), OximeterSketch()
        self._lead_offs = 0
        self._gathered = _Gathered()

    @property
    def rates(self) -> dict[str, float]:
        """The samples a second of each waveform, as measured."""
        paces = self._paces.items()
        return {signal: round(pace.rate, 1) for (signal, _), pace in paces if pace.rate}

    def feed(self, data: bytes, now: float) -> list[Message | Refusal]:
        """Take what has come by `now`, in Unix seconds. Call it when nothing has come, too."""
        found: list[Message | Refusal] = []
        if self._gathered.is_due(now):
            found.append(self._gathered.result())
            self._gathered = _Gathered()
        if self.garbled_since is None and _NOT_TEXT.search(data):
            self.garbled_since = now
        for line, size in self._lines(data):
            self.last_line = line
            try:
                self._take(line, size, now)
            except InvalidError as error:
                found.append(Refusal(str(error), line))
        for (signal, width), line in self._fed.items():
            try:
                if block := self._paces[signal, width].arrived(now):
                    found.append(Message(signal, _waveform(signal, block), line))
            except InvalidError as error:
                found.append(Refusal(str(error), line))
        self._fed.clear()
        return found

    def _lines(self, data: bytes) -> Iterator[tuple[bytes, int]]:
        """Yield each whole line with its bytes on the wire, and the start of one too long."""
        data = self._tail + data
        # A last CR waits for its LF, to be counted with it.
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        self._tail = data[end:]
        for raw in _LINE.findall(data, 0, end):
            cut, self._mid_line = self._mid_line, False
            line = raw.rstrip(b"\r\n")
            if not cut and line.strip():
                yield line[: MAX_LINE + 1] if len(line) > MAX_LINE else line.strip(), len(raw)
        if len(self._tail) > MAX_LINE + 1:
            yield self._tail[: MAX_LINE + 1], len(self._tail)
            self._tail, self._mid_line = self._tail[-1:], True

    def _take(self, raw: bytes, size: int, now: float) -> None:
        if len(raw) > MAX_LINE:
            raise InvalidError(f"the line is too long: the limit is {MAX_LINE} bytes")
        line = frames.parse(raw) if raw.startswith(b"$") else sketches.parse(raw)
        self.garbled_since = None
        self._lead_offs = self._lead_offs + 1 if isinstance(line, sketches.LeadOff) else 0
        match line:
            case sketches.Number():
                self._number(line, raw, size, now)
            case sketches.LeadOff():
                if self.bare is None and self._lead_offs >= _LEAD_OFFS:
                    self.bare = "ecg"
                if self.bare == "ecg":
                    self.sketch = _AD8232
                    self._pace("ecg", 1, raw).add((math.nan,), size)
                elif self.bare:
                    raise InvalidError("`!` is an ECG's lead off, but this port is not set to ECG")
            case sketches.Temperature():
                self.sketch = _LM35
                self._gathered.add_degrees(line.celsius, raw, now)
            case sketches.Pulse():
                self.sketch = "MAX30102 pulse"
                self._gathered.add({"pulse_rate": self._pulse.rate(line, now)}, raw, now)
            case sketches.Light():
                self.sketch = "MAX30102 SpO2"
                self._pace("ppg", 2, raw).add((line.red, line.ir), size)
                if numbers := self._oximeter.numbers(line):
                    self._gathered.add(numbers, raw, now)
            case frames.VitalsFrame():
                self.sketch = _FRAMES
                self._gathered.add(line.values, raw, now)
            case frames.WaveFrame():
                self.sketch = _FRAMES
                self._wave_frame(line, raw)

    def _number(self, line: sketches.Number, raw: bytes, size: int, now: float) -> None:
        if self.bare is None:
            raise InvalidError(UNNAMED)
        if self.bare == "celsius" or self.bare == "fahrenheit":
            self.sketch = _LM35
            self._gathered.add_degrees(sketches.celsius(line.value, self.bare), raw, now)
            self._gathered.whole += line.whole
        elif line.temperature or not line.whole:
            raise InvalidError("this port is set to a waveform, which must come as whole counts")
        else:
            self.sketch = _AD8232 if self.bare == "ecg" else "Pulse wave"
            self._pace(self.bare, 1, raw).add((line.value,), size)

    def _wave_frame(self, frame: frames.WaveFrame, raw: bytes) -> None:
        width = len(frame.rows[0])
        lost = (frame.first - self._expected.get(frame.signal, frame.first)) % frames.NUMBERS
        self._expected[frame.signal] = frame.first + len(frame.rows)
        if lost > _MOST_LOST:  # The board has started again.
            del self._paces[frame.signal, width]
            lost = 0
        pace = self._pace(frame.signal, width, raw)
        for row in [(math.nan,) * width] * lost + frame.rows:
            pace.add(row)

    def _pace(self, signal: Signal, width: int, raw: bytes) -> Pace:
        if (signal, width) not in self._paces:
            wire_rate = None if self.sketch == _FRAMES else self.baud / BITS_PER_BYTE
            self._paces[signal, width] = Pace(signal, wire_rate)
        self._fed[signal, width] = raw
        return self._paces[signal, width]


class _Gathered:
    """A second's vitals. A sketch may print them a hundred times as often."""

    def __init__(self) -> None:
        self.whole = 0
        """How many of the temperatures were bare whole numbers."""
        self._values: dict[str, float | None] = {}
        self._degrees: list[float] = []
        self._began: float | None = None
        self._time, self._raw = 0.0, b""

    def add(self, values: dict[str, float | None], raw: bytes, now: float) -> None:
        if len(self._values.keys() | values) > MAX_MEASURES:
            raise InvalidError(f"too many measures: the limit is {MAX_MEASURES} a second")
        self._values |= values
        self._time, self._raw = now, raw
        if self._began is None:
            self._began = now

    def add_degrees(self, celsius: float, raw: bytes, now: float) -> None:
        self.add({}, raw, now)
        self._degrees.append(celsius)

    def is_due(self, now: float) -> bool:
        return self._began is not None and not 0 <= now - self._began < _GATHER_S

    def result(self) -> Message | Refusal:
        if self.whole > _MOST_WHOLE_DEGREES:
            return Refusal("whole numbers this fast are a waveform, not a temperature", self._raw)
        degrees = {"temperature": median_low(self._degrees)} if self._degrees else {}
        return Message("vitals", {"time": self._time} | self._values | degrees, self._raw)


def _waveform(signal: Signal, block: Block) -> dict[str, Any]:
    """It has no `scale`: the gain of a hobby board is not known, so counts stay counts."""
    names = next(each for each in CHANNELS[signal] if len(each) == block.samples.shape[1])
    item: dict[str, Any] = {"time": block.time, "fs": GRID_HZ[signal]}
    for name, channel in zip(names, block.samples.T.tolist(), strict=True):
        item[name] = [None if math.isnan(count) else count for count in channel]
    return item | {"unit": "mg"} if signal == "motion" else item
