"""Reads what Zigbee2MQTT, Tasmota and ESPHome publish: a JSON object, or one bare value."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from fogward.devices import payloads
from fogward.domain.bridge import Mapping
from fogward.domain.errors import InvalidError, TooLargeError
from fogward.domain.measures import ALL_MEASURES
from fogward.domain.time import EARLIEST

MAX_BYTES = 16 << 10
MAX_FIELD = 200
BARE = ""
"""The one field of a message that is not a JSON object."""

Scalar = float | str | bool | None
Fields = dict[str, Scalar]

_DEEPEST = 8
_TIMES = ("last_seen", "Time", "time", "timestamp")
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
_WORDS: Fields = {"on": True, "true": True, "off": False, "false": False} | dict.fromkeys(
    ("nan", "none", "null", "unknown", "unavailable")
)


def read(payload: bytes) -> Fields:
    """Return a message's values by field. An empty one only deletes a retained copy."""
    if len(payload) > MAX_BYTES:
        raise TooLargeError(f"the message is too large: the limit is {MAX_BYTES:,} bytes")
    payload = payload.strip()
    if payload.startswith(b"{"):
        return dict(_flatten(payloads.objects(payload)[0], "", _DEEPEST))
    try:
        return {BARE: _scalar(payload.decode().strip('"'))} if payload else {}
    except UnicodeDecodeError:
        raise InvalidError("the message is neither JSON nor text") from None


def time_of(fields: Fields) -> float | None:
    """Return a message's own time, if it has one that can be placed.

    Tasmota's has no zone as it comes, and its zone is seldom the site's. An unset clock or a
    count of seconds since boot is no time either.
    """
    for name in _TIMES:
        with suppress(InvalidError):
            if name in fields and (time := payloads.seconds(fields[name])) >= EARLIEST:
                return time
    return None


def item(fields: Fields, mappings: Iterable[Mapping]) -> dict[str, Any]:
    """Return the mapped fields as an object of our own form: empty if none of them is there."""
    found: dict[str, Any] = {}
    for mapping in mappings:
        if fields and (mapping.field == BARE) != (BARE in fields):
            wanted = "a bare value" if mapping.field == BARE else "a JSON object"
            raise InvalidError(f"{mapping.measure} is mapped from {wanted}, and this is not one")
        if mapping.field in fields:
            value, unit = fields[mapping.field], mapping.unit
            if ALL_MEASURES[mapping.measure].unit == "°C":
                unit = stated_degrees(fields) or unit
            found[mapping.measure] = {"value": value, "unit": unit} if unit else value
    if found and (time := time_of(fields)):
        found["time"] = time
    return found


def stated_degrees(fields: Fields) -> str | None:
    """Tasmota names its unit in each message, and one command changes it."""
    return unit if isinstance(unit := fields.get("TempUnit"), str) else None


def _flatten(value: Any, prefix: str, depth: int) -> Iterator[tuple[str, Scalar]]:
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        # Escaped, so that no two values can come to share a name.
        name = prefix + str(key).replace("\\", "\\\\").replace(".", "\\.")
        if name == BARE or len(name) > MAX_FIELD or not name.isprintable():
            continue
        if not isinstance(inner, dict | list):
            yield name, _scalar(inner)
        elif depth > 1:
            yield from _flatten(inner, f"{name}.", depth - 1)


def _scalar(value: Scalar) -> Scalar:
    if not isinstance(value, str):
        return value
    if _NUMBER.fullmatch(value):
        return float(value) if "." in value else int(value)
    return _WORDS.get(value.lower(), value)
