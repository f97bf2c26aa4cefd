"""The topics and fields that a broker has carried, for a technician to pick from."""

import re
from datetime import datetime

from msgspec import Struct

from fogward.devices.bridge import fields
from fogward.devices.bridge.fields import Fields, Scalar
from fogward.domain.measures import ALL_MEASURES

MOST_TOPICS = 1000
MOST_FIELDS = 40
MAX_TOPIC = 500

_HOUSEKEEPING = re.compile(
    r"^(cmnd|homeassistant/.*/config$|tasmota/discovery|esphome/discover)(/|$)"
    r"|^zigbee2mqtt/bridge/|/(set|get|debug|command|STATE|INFO\d)$"
)
_CHOICES = {
    choice.lower()
    for measure in ALL_MEASURES.values()
    for choice in measure.choices
    if isinstance(choice, str)
}
_WORD = re.compile(r"[a-z0-9]+")
_ALSO_CALLED = {
    # Nearly every sensor that says "temperature" means the air's.
    "temperature": "room_temperature",
    "temp": "room_temperature",
    "heartrate": "heart_rate",
    "pulse": "pulse_rate",
    "breath_rate": "resp_rate",
    "battery_level": "battery",
}


class SeenField(Struct, kw_only=True):
    field: str
    value: Scalar
    unit: str | None
    """Where the message names it."""
    seen: datetime | None
    """None for the broker's retained copy, whose age is unknown."""
    suggestion: str | None
    """The measure that its name points to. Never a patient's temperature."""


class SeenTopic(Struct, kw_only=True):
    topic: str
    timed: bool
    """Whether its last message had a time of its own."""
    fields: list[SeenField]


class Catalogue:
    """Keeps only values that could be readings, so no other text on the broker is shown."""

    def __init__(self) -> None:
        self._topics: dict[str, tuple[bool, dict[str, SeenField]]] = {}

    def note(self, topic: str, found: Fields, seen: datetime | None) -> None:
        if not 0 < len(topic) <= MAX_TOPIC or _HOUSEKEEPING.search(topic):
            return
        if seen is None and topic in self._topics:
            return
        # Taken out and put back, so that the topic longest silent is the first to go.
        _, known = self._topics.pop(topic, (False, {}))
        timed = fields.time_of(found) is not None
        for name, value in found.items():
            if _could_be_reading(value) and (name in known or len(known) < MOST_FIELDS):
                hint = known[name].suggestion if name in known else _suggestion(topic, name)
                unit = fields.stated_degrees(found) if hint == "room_temperature" else None
                unit = unit if unit in ("C", "F") else None
                known[name] = SeenField(
                    field=name, value=value, unit=unit, seen=seen, suggestion=hint
                )
        if known:
            self._topics[topic] = (timed, known)
        if len(self._topics) > MOST_TOPICS:
            del self._topics[next(iter(self._topics))]

    def topics(self, containing: str) -> list[SeenTopic]:
        """Return the topics with that text in their name or a field's, the likeliest first."""
        wanted = containing.casefold()
        found = [
            SeenTopic(topic=topic, timed=timed, fields=list(known.values()))
            for topic, (timed, known) in self._topics.items()
            if wanted in " ".join((topic, *known)).casefold()
        ]
        return sorted(found, key=lambda t: (not any(f.suggestion for f in t.fields), t.topic))


def _could_be_reading(value: Scalar) -> bool:
    if isinstance(value, str):
        return value.lower() in _CHOICES
    return value is None or -1e9 < value < 1e9


def _suggestion(topic: str, field: str) -> str | None:
    words = _WORD.findall((field or topic.removesuffix("/state")).lower())
    for name in ("_".join(words[-2:]), *words[-1:]):
        if name in ("body_temperature", "skin_temperature", "device_temperature"):
            return None
        if (measure := _ALSO_CALLED.get(name, name)) in ALL_MEASURES:
            return measure
    return None
