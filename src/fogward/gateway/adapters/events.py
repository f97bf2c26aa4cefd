"""Sounds what a device says of its patient that has no number for a limit to catch."""

from fogward.domain.conditions import Condition
from fogward.domain.records import Device, Evidence
from fogward.domain.time import HOUR, LATE_AFTER, moment
from fogward.gateway.adapters.base import Parts

_MATTERS_S = 6 * HOUR


def sound(parts: Parts, device: Device, kind: str, said: str, time: float) -> None:
    """Raise a latching alarm for whoever had the device then: high, or medium if it is late."""
    now, (owner, _) = parts.clock.now(), parts.registry.assignments.owner(device.id, time)
    patient = parts.registry.patients.get(owner or "")
    if patient is None or patient.discharged or patient.care.comfort or now - time >= _MATTERS_S:
        return
    late = now - time > LATE_AFTER
    condition = Condition(
        "medium" if late else "high",
        f"{device.name} says that {said}.",
        Evidence(time=moment(time)),
        device.id,
        latching=True,
        learned=now,
        happened=time if late else None,
    )
    parts.alarms.call(patient.id, kind, condition)
