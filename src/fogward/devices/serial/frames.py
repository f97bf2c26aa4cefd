"""Our own serial format: `$kind,number,field,...*CRC`, one frame to a line."""

import math
import re
from binascii import crc_hqx
from typing import NamedTuple

from fogward.domain.errors import InvalidError
from fogward.domain.recordings import Signal

NUMBERS = 1 << 16
"""A frame's number wraps round here."""

Row = tuple[float, ...]

_WAVES: dict[str, tuple[Signal, int]] = {
    "ecg": ("ecg", 1),
    "ppg": ("ppg", 2),
    "motion": ("motion", 3),
}
_FRAME = re.compile(rb"\$(([a-z]+),(\d{1,5}),([!-~]*))\*([0-9A-F]{4})")
_COUNT = re.compile(r"-?\d{1,8}")
_VITAL = re.compile(r"([a-z][a-z0-9_]{0,29})=(-?\d{1,6}(?:\.\d{1,6})?)?")


class WaveFrame(NamedTuple):
    signal: Signal
    first: int
    """The number of its first sample."""
    rows: list[Row]


class VitalsFrame(NamedTuple):
    values: dict[str, float | None]


def parse(line: bytes) -> WaveFrame | VitalsFrame:
    frame = _FRAME.fullmatch(line)
    if frame is None or crc_hqx(frame[1], 0xFFFF) != int(frame[5], 16):
        raise InvalidError("a frame is damaged: its checksum or its form is wrong")
    kind, first, fields = frame[2].decode(), int(frame[3]), frame[4].decode().split(",")
    if kind == "vitals":
        return VitalsFrame(dict(map(_vital, fields)))
    if kind not in _WAVES or first >= NUMBERS:
        raise InvalidError("a frame must be ecg, ppg, motion or vitals, numbered from 0 to 65535")
    signal, width = _WAVES[kind]
    return WaveFrame(signal, first, [_row(field, width) for field in fields])


def _row(field: str, width: int) -> Row:
    if not field:
        return (math.nan,) * width
    counts = field.split(":")
    if len(counts) != width or not all(map(_COUNT.fullmatch, counts)):
        raise InvalidError("a frame's samples must be whole numbers: n, red:ir or x:y:z")
    return tuple(map(float, counts))


def _vital(field: str) -> tuple[str, float | None]:
    vital = _VITAL.fullmatch(field)
    if vital is None or vital[1] in ("time", "boot", "seq"):
        raise InvalidError("a frame's vitals must each be measure=number")
    return vital[1], None if vital[2] is None else float(vital[2])
