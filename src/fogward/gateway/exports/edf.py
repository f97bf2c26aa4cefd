"""Writes continuous EDF+. The format has no missing value, so gaps are marked and annotated."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from fogward.domain.errors import InvalidError
from fogward.domain.recordings import EDF_MARKS_GAPS
from fogward.gateway.exports.tape import Tape, digits

_MISSING, _MOST_STEPS = -(2**15), 2**16 - 1
_FIELD = 8
_NOTES, _NOTE_BYTES = 2, 120
"""The annotations in one data record, and the room for them and its own time."""
_RECORD_SAMPLES = (61_440 - _NOTE_BYTES) // 2
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"


class _Scale(NamedTuple):
    """A channel's physical range as the header spells it, and the steps that divide it."""

    low: Decimal
    high: Decimal
    steps: int


class _Signal(NamedTuple):
    label: str
    transducer: str
    unit: str
    low: object
    high: object
    digital_low: int
    digital_high: int
    prefilter: str
    samples: int
    reserved: str = ""


_SIGNAL_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8, 32)


def write(tape: Tape, zone: ZoneInfo) -> Iterator[bytes]:
    """Return the file's pieces. What cannot be written is refused before the first."""
    scales = [_scale(*ends, tape.count) for ends in zip(tape.low, tape.high, strict=True)]
    return _pieces(tape, scales, datetime.fromtimestamp(round(tape.start, 3), zone))


def _pieces(tape: Tape, scales: list[_Scale], start: datetime) -> Iterator[bytes]:
    each, duration = _record(tape.fs, len(scales))
    yield _header(tape, scales, start, each, duration)
    lows, steps = [float(s.low) for s in scales], [s.steps for s in scales]
    sizes = [float(s.high - s.low) / s.steps for s in scales]
    notes = _Notes(each, duration, Decimal(start.microsecond // 1000) / 1000, tape.length)
    for block in tape.blocks(each):
        numbers = digits(block, lows, sizes, 1, steps, missing=0)
        numbers = np.pad(numbers, ((0, -len(numbers) % each), (0, 0)))
        records = (numbers + _MISSING).astype("<i2").reshape(-1, each, len(scales))
        texts = notes.following((numbers == 0).any(axis=1))
        yield b"".join(r.T.tobytes() + text for r, text in zip(records, texts, strict=True))


def _header(
    tape: Tape, scales: list[_Scale], start: datetime, each: int, duration: Decimal
) -> bytes:
    signals = [
        _Signal(
            label,
            EDF_MARKS_GAPS,
            tape.unit,
            f"{low:f}",
            f"{high:f}",
            _MISSING,
            _MISSING + steps,
            "",
            each,
        )
        for label, (low, high, steps) in zip(tape.labels, scales, strict=True)
    ]
    signals.append(
        _Signal("EDF Annotations", "", "", -1, 1, _MISSING, -_MISSING - 1, "", _NOTE_BYTES // 2)
    )
    day = f"{start:%d}-{_MONTHS.split()[start.month - 1]}-{start:%Y}"
    fields: list[tuple[object, int]] = [
        (0, 8),
        (f"{tape.patient_id} X X X", 80),
        (f"Startdate {day} X X fogward UTC{start:%z}", 80),
        (f"{start:%d.%m.%y%H.%M.%S}", 16),
        (256 * (len(signals) + 1), 8),
        ("EDF+C", 44),
        (math.ceil(tape.length / each), 8),
        (f"{duration:f}", 8),
        (len(signals), 4),
    ]
    for values, width in zip(zip(*signals, strict=True), _SIGNAL_WIDTHS, strict=True):
        fields += [(value, width) for value in values]
    return "".join(f"{value!s:{width}}" for value, width in fields).encode("ascii")


def _record(fs: float, channels: int) -> tuple[int, Decimal]:
    """Return a data record's samples, and the duration in eight characters that best fits them."""
    first = round(fs)
    lengths = range(first, min(2 * first, _RECORD_SAMPLES // channels) + 1)
    each = min(lengths, key=lambda n: round(abs(round(n / fs, 6) * fs / n - 1), 12))
    return each, Decimal(f"{each / fs:.6f}").normalize()


def _scale(low: float, high: float, count: float) -> _Scale:
    """Keep the device's own counts if 16 bits hold them. The lowest step is left for gaps."""
    size = Decimal(f"{count:.12g}")
    first, last = (round(low / count) - 1) * size, round(high / count) * size
    steps = int((last - first) / size)
    ends = _spelt(first, ROUND_FLOOR), _spelt(last, ROUND_CEILING)
    if steps <= _MOST_STEPS and ends == (first, last):
        return _Scale(*ends, steps)
    top = _spelt(max(last, Decimal(high)), ROUND_CEILING)
    return _Scale(_spelt(first - 2 * (top - first) / _MOST_STEPS, ROUND_FLOOR), top, _MOST_STEPS)


def _spelt(number: Decimal, rounding: str) -> Decimal:
    """Return the nearest number, on one side, that fits a field of the header."""
    for decimals in range(_FIELD - 2, -1, -1):
        rounded = number.quantize(Decimal(10) ** -decimals, rounding)
        if len(f"{rounded:f}") <= _FIELD:
            return rounded
    raise InvalidError(f"a sample of {number:.3g} is too large for EDF; export it as WFDB")


class _Notes:
    """Each record's annotations: its own time, and the gaps that end in it."""

    def __init__(self, each: int, duration: Decimal, offset: Decimal, length: int) -> None:
        self._each, self._duration, self._offset, self._length = each, duration, offset, length
        self._at = 0
        self._open: list[int] = []
        """Where a gap began, if one reaches the end of what has been written."""

    def following(self, missing: NDArray[np.bool_]) -> Iterator[bytes]:
        first, self._at = self._at, self._at + len(missing)
        changes = np.flatnonzero(np.diff(missing, prepend=bool(self._open)))
        edges: list[int] = self._open + (first + changes).tolist()
        if len(edges) % 2 and self._at >= self._length:
            edges.append(self._at)
        self._open = [edges.pop()] if len(edges) % 2 else []
        ending = defaultdict(list)
        for begin, end in zip(edges[::2], edges[1::2], strict=True):
            ending[max(first, end - 1) // self._each].append((begin, end))
        for record in range(first // self._each, self._at // self._each):
            time = f"+{self._offset + record * self._duration:f}\x14\x14\0"
            yield (time + "".join(self._gaps(ending[record]))).encode().ljust(_NOTE_BYTES, b"\0")

    def _gaps(self, gaps: list[tuple[int, int]]) -> Iterable[str]:
        if len(gaps) <= _NOTES:
            return [self._note(*gap, "No signal") for gap in gaps]
        return self._note(*gaps[0], "No signal"), self._note(
            gaps[1][0], gaps[-1][1], "Broken signal"
        )

    def _note(self, begin: int, end: int, text: str) -> str:
        sample = self._duration / self._each
        return (
            f"+{self._offset + begin * sample:.6f}\x15{(end - begin) * sample:.6f}\x14{text}\x14\0"
        )
