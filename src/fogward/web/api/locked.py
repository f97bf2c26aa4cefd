"""All that a locked screen is told: which alarms are open, and at which beds."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct, convert
from msgspec.structs import asdict

from fogward.domain.records import Alarm, AlarmState, Priority
from fogward.gateway.gateway import Gateway
from fogward.gateway.sight import Sight
from fogward.security.accounts import Principal


class BareAlarm(Struct, kw_only=True):
    """Each field is listed, so that one added to `Alarm` stays out. A reason can hold a name."""

    id: str
    patient_id: str | None
    device_id: str | None
    kind: str
    priority: Priority
    state: AlarmState
    group: str
    started: datetime
    answered: datetime | None
    paused_until: datetime | None
    bed: str | None
    site: str | None = None
    stale: bool = False
    """These two are only on a hub's list of every site's alarms."""


class Place(Struct, kw_only=True):
    """Where a patient with an alarm is, and what a screen needs to tell whether it covers them."""

    id: str
    ward: str | None
    bed: str | None
    carers: tuple[str, ...]


class Locked(Struct, kw_only=True, tag="locked"):
    """Takes the place of every other message of the live stream, and is its heartbeat."""

    time: datetime
    alarms: list[BareAlarm]
    places: list[Place]
    in_touch: bool
    """False at a hub, for a site whose alarms may have changed since."""


def heard_by(gateway: Gateway, who: Principal, sight: Sight) -> list[Alarm]:
    """Return a screen's alarms. Away from the premises, the rest of its user's come bare."""
    alarms = gateway.alarms.open()
    if who.away_from is None:
        return sight.alarms(alarms)
    usual = Sight(gateway, who.away_from)
    heard = (each for each in alarms if sight.alarm(each) or usual.alarm(each))
    return [each if sight.alarm(each) else _bared(gateway, each) for each in heard]


def _bared(gateway: Gateway, alarm: Alarm) -> Alarm:
    bare = asdict(convert(alarm, BareAlarm, from_attributes=True))
    if patient := gateway.registry.patients.get(alarm.patient_id or ""):
        bare |= {"ward": patient.ward, "bed": patient.bed}
    return convert(bare | {"reason": "Details are not shown away from the premises."}, Alarm)


def nameless(gateway: Gateway, alarms: Iterable[Alarm], *, in_touch: bool = True) -> Locked:
    bare = [convert(alarm, BareAlarm, from_attributes=True) for alarm in alarms]
    patients = map(gateway.registry.patients.get, {alarm.patient_id or "" for alarm in bare})
    places = [Place(id=p.id, ward=p.ward, bed=p.bed, carers=p.carers) for p in patients if p]
    return Locked(time=gateway.clock.moment(), alarms=bare, places=places, in_touch=in_touch)
