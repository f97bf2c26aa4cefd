"""Reads iBeacon advertisements, and what ESPresense receivers publish about them."""

import re
import struct
from collections.abc import Mapping
from typing import Annotated, NamedTuple
from uuid import UUID

import msgspec
from msgspec import Meta, Struct, field

from fogward.domain.errors import InvalidError, TooLargeError

MAX_BYTES = 1024
MAX_RECEIVER = 64
APPLE = 0x004C
USUAL_POWER = -59
"""What most beacons are heard at from 1 m, in dBm."""

REPORTS = "espresense/devices/+/+"
STATUS = "espresense/rooms/+/status"
TELEMETRY = "espresense/rooms/+/telemetry"

_FRAME = struct.Struct(">2s16sHHb")
_IBEACON = b"\x02\x15"
_WEAKEST, _STRONGEST = -127, 0
_POWERS = (-100, -20)
_NAME = re.compile(
    r"(?:ibeacon:)?([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})[-:, ]+(\d{1,5})[-:, ]+(\d{1,5})",
    re.ASCII | re.IGNORECASE,
)


class Sighting(NamedTuple):
    beacon: str
    level: float
    """In dB, against the same beacon from 1 m. So it is near 0 beside the receiver."""


class _Report(Struct):
    id: Annotated[str, Meta(max_length=200)]
    rssi: float | None = None
    power: float | None = field(name="rssi@1m", default=None)


_decode = msgspec.json.Decoder(_Report).decode


def named(text: str) -> str:
    """Return a beacon's name in its one spelling, from any that labels and apps use."""
    if name := _name(text):
        return name
    raise InvalidError(
        "a beacon is its UUID, major and minor (each 0 to 65535), like "
        f"e2c56db5-dffb-48d2-b060-d0f5a71096e0-1-7, not {text!r:.60}"
    )


def advertised(manufacturer_data: Mapping[int, bytes], rssi: float) -> Sighting | None:
    """Return None for an advertisement that is not an iBeacon's, or has no strength."""
    frame = manufacturer_data.get(APPLE, b"")
    if len(frame) != _FRAME.size or not frame.startswith(_IBEACON):
        return None
    _, uuid, major, minor, power = _FRAME.unpack(frame)
    return _sighting(f"{UUID(bytes=uuid)}-{major}-{minor}", rssi, power)


def reported(payload: bytes) -> Sighting | None:
    """Read a message on `REPORTS`. Return None if it is of no iBeacon, or has no strength."""
    if len(payload) > MAX_BYTES:
        raise TooLargeError(f"a report may have {MAX_BYTES:,} bytes at most")
    try:
        report = _decode(payload)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidError(f"a report cannot be read: {error}") from None
    name = _name(report.id)
    return _sighting(name, report.rssi, report.power) if name and report.rssi is not None else None


def receiver_of(topic: str) -> str | None:
    """Return the receiver that a topic of `REPORTS`, `STATUS` or `TELEMETRY` names."""
    _, kind, *rest = topic.split("/")
    name = rest[0 if kind == "rooms" else 1]
    return name if 0 < len(name) <= MAX_RECEIVER and name.isprintable() else None


def _name(text: str) -> str | None:
    match = _NAME.fullmatch(text.strip())
    if match is None or max(int(match[2]), int(match[3])) > 0xFFFF:
        return None
    return f"{UUID(match[1])}-{int(match[2])}-{int(match[3])}"


def _sighting(beacon: str, rssi: float, power: float | None) -> Sighting | None:
    # Radios give 0 or 127 when they have no strength, and beacons are sold uncalibrated.
    if not _WEAKEST <= rssi < _STRONGEST:
        return None
    if power is None or not _POWERS[0] <= power <= _POWERS[1]:
        power = USUAL_POWER
    return Sighting(beacon, rssi - power)
