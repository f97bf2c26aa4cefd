"""Which fields on the site's broker are whose readings, and the taking of those readings."""

from collections import defaultdict
from typing import NamedTuple

from fogward.devices.bridge import fields
from fogward.devices.bridge.link import Message
from fogward.domain.bridge import Mapping
from fogward.domain.errors import ConflictError, InvalidError, TooLargeError
from fogward.domain.measures import measure_named
from fogward.domain.time import LATE_AFTER, span
from fogward.gateway.adapters.base import Parts

MOST_MAPPINGS = 2000


class Outcome(NamedTuple):
    """What became of the last message for a mapping."""

    time: float
    fault: str | None = None
    retained: bool = False
    """It was the broker's old copy, so it shows nothing about now."""


class Mappings:
    def __init__(self, parts: Parts) -> None:
        self._registry, self._intake, self._clock = parts.registry, parts.intake, parts.clock
        self.table = parts.store.table(Mapping)
        self.outcomes: dict[str, Outcome] = {}
        self.by_topic: dict[str, list[Mapping]] = {}
        for mapping in self.table:
            self.by_topic.setdefault(mapping.topic, []).append(mapping)

    def add(self, mapping: Mapping, on_body: bool, by: str) -> Mapping:
        measure = measure_named(mapping.measure)
        self._registry.in_service(mapping.device_id)
        if "+" in mapping.topic or "#" in mapping.topic:
            raise InvalidError("name one topic: with + or #, many sensors could feed one chart")
        if not mapping.topic.isprintable():
            raise InvalidError("a topic cannot hold control characters")
        if measure.name == "temperature" and not on_body:
            raise InvalidError(
                "temperature goes on the chart as the patient's own: confirm that this sensor is "
                "on the body (on_body), or map it to room_temperature"
            )
        if mapping.unit is not None:
            if measure.choices:
                raise InvalidError(f"{measure.name} has no unit")
            measure.convert(1, mapping.unit)
        for other in self.by_topic.get(mapping.topic, ()):
            name = self._registry.devices[other.device_id].name
            if other.field == mapping.field:
                raise ConflictError(f"this field is already mapped to {name}; remove that first")
            if (other.device_id, other.measure) == (mapping.device_id, mapping.measure):
                raise ConflictError(f"{name} already takes {measure.name} from {other.field!r}")
        if len(self.table) >= MOST_MAPPINGS:
            raise TooLargeError(f"too many mappings: the limit is {MOST_MAPPINGS:,}")
        self.by_topic.setdefault(mapping.topic, []).append(mapping)
        return self.table.put(mapping, "added", by)

    def remove(self, mapping_id: str, by: str) -> Mapping:
        mapping = self.table[mapping_id]
        self.by_topic[mapping.topic].remove(mapping)
        if not self.by_topic[mapping.topic]:
            del self.by_topic[mapping.topic]
        self.outcomes.pop(mapping_id, None)
        return self.table.change(mapping, "removed", by, removed=True)

    def in_use(self) -> bool:
        return any(not self._registry.devices[each.device_id].retired for each in self.table)

    def take(self, message: Message, found: fields.Fields | InvalidError, since: float) -> None:
        """Give each device its part of a message. One that was queued was sent after `since`."""
        by_device = defaultdict(list)
        for mapping in self.by_topic.get(message.topic, ()):
            if not self._registry.devices[mapping.device_id].retired:
                by_device[mapping.device_id].append(mapping)
        for device_id, mappings in by_device.items():
            try:
                if isinstance(found, InvalidError):
                    raise found
                item = fields.item(found, mappings)
                fault = self._hand_over(device_id, item, message, since) if item else None
                mappings = [each for each in mappings if each.measure in item]
            except InvalidError as error:
                fault = str(error)
                if not message.retained:  # Or it would be set aside again at each connection.
                    self._intake.set_aside(device_id, message.topic, message.payload, fault)
            self._note(mappings, fault, message.retained)

    def _note(self, mappings: list[Mapping], fault: str | None, retained: bool) -> None:
        """A fault that names a measure is that mapping's alone."""
        named = [each for each in mappings if each.measure in (fault or "").split()]
        for mapping in mappings:
            if not (retained and mapping.id in self.outcomes):
                own = fault if mapping in named or not named else None
                self.outcomes[mapping.id] = Outcome(self._clock.now(), own, retained)

    def _hand_over(
        self, device_id: str, item: dict[str, object], message: Message, since: float
    ) -> str | None:
        """Return why any of it was refused."""
        if "time" not in item:
            if message.retained:
                return None
            if message.queued:
                self._check_wait(device_id, since)
        receipt = self._intake.decoded(
            device_id, "vitals", [item], message.payload, message.retained
        )
        return receipt.rejected[0].cause if receipt.rejected else None

    def _check_wait(self, device_id: str, since: float) -> None:
        """Refuse to time a message by its arrival if that could mislead."""
        now = self._clock.now()
        waited = "it has no time of its own, and waited at the broker"
        if not 0 <= now - since <= LATE_AFTER:
            how_long = f"up to {span(now - since)}" if 0 < since < now else "an unknown time"
            raise InvalidError(f"{waited} for {how_long}")
        if self._registry.assignments.owner(device_id, since)[1] <= now:
            raise InvalidError(f"{waited} while the device changed hands")
