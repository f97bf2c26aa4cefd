"""Where staff are now. All of it is in memory, and forgotten in minutes."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from fogward.devices.beacons import Sighting
from fogward.domain.presence import Badge, Near, Nearby, Room
from fogward.domain.reach import ward_key
from fogward.domain.records import Patient, User
from fogward.domain.time import MINUTE, Clock, moment
from fogward.gateway.adapters import Adapters
from fogward.gateway.presence.plan import Plan
from fogward.gateway.presence.receivers import Receivers
from fogward.gateway.presence.track import STALE_S, Track
from fogward.gateway.views import Check

KEPT_S = 10 * MINUTE
"""A beacon that has not been heard for this long is forgotten, and its carrier is away."""
LOOK_S = 2 * MINUTE
MOST_FOUND = 100
_NAMED = 3


class Found(NamedTuple):
    """A beacon that is nobody's, where it is loudest."""

    receiver: str | None
    level: float
    time: float


class _Person(NamedTuple):
    name: str
    contact_id: str | None
    room: Room
    heard: float


class Presence:
    def __init__(self, plan: Plan, adapters: Adapters, clock: Clock) -> None:
        self.plan, self._clock = plan, clock
        self.receivers = Receivers(plan, adapters, self.hear, clock)
        self.found: dict[str, Found] = {}
        self._tracks: dict[tuple[str, str], Track] = {}
        self._sought: dict[tuple[str, str], float] = {}
        """Since when every receiver has been listening for each beacon."""
        self._looking_until = float("-inf")
        self._running = False

    @property
    def looking(self) -> bool:
        return self._clock.steady() < self._looking_until

    def look(self) -> None:
        """For a while, list the beacons and receivers that have not been set up."""
        self._looking_until = self._clock.steady() + LOOK_S
        self.tick()

    async def run(self) -> None:
        self._running = True
        try:
            self.tick()
            await asyncio.Event().wait()
        finally:
            self._running = False
            self.tick()

    def tick(self) -> None:
        """Call each second, and after a change to the plan."""
        now, plan = self._clock.steady(), self.plan
        self.receivers.listen(
            radio=self._running and (self.looking or None in plan.by_receiver),
            broker=self._running and (self.looking or any(plan.by_receiver)),
        )
        carried = {_key(badge) for badge in plan.badges if plan.carrier(badge)}
        for key, track in list(self._tracks.items()):
            track.expire(now)
            if key not in carried or now - track.heard > KEPT_S:
                del self._tracks[key]
        covered = bool(plan.by_receiver) and not self.faults()
        self._sought = {key: self._sought.get(key, now) for key in carried if covered}
        if not self.looking:
            self.found.clear()

    def hear(self, receiver: str | None, sighting: Sighting) -> None:
        now, badge = self._clock.steady(), self.plan.by_beacon.get(sighting.beacon)
        if badge is None:
            self._find(receiver, sighting, now)
        elif (room := self.plan.by_receiver.get(receiver)) and self.plan.carrier(badge):
            if (key := _key(badge)) not in self._tracks:
                self._tracks[key] = Track(now)
            self._tracks[key].hear(room.id, sighting.level, now)

    def track(self, badge: Badge) -> Track | None:
        return self._tracks.get(_key(badge))

    def room_of(self, track: Track) -> Room | None:
        room = self.plan.rooms.get(track.room(self._clock.steady()) or "")
        return room if room and not self.receivers.fault(room.receiver) else None

    def is_away(self, user_id: str) -> bool:
        """Silence shows absence only if every receiver was working throughout."""
        badge, now = self.plan.by_user.get(user_id), self._clock.steady()
        if badge is None or self.track(badge):
            return False
        return now - self._sought.get(_key(badge), now) > KEPT_S

    def is_shut_out(self, user: User) -> bool:
        """Say whether a user's sessions get no patient data now. An admin could lift the rule."""
        return self.is_away(user.id) and self.plan.rules.on_premises_only and user.role != "admin"

    def near(self, patients: Iterable[Patient]) -> dict[str, Near]:
        """Return who is near each patient whose ward has a receiver, by the patient's id."""
        by_ward, faults, near = self._by_ward(), self.faults(), {}
        for patient in patients:
            if rooms := self.plan.on_ward(patient.ward):
                own = self.plan.around(patient.ward, patient.bed)
                people = sorted(by_ward[ward_key(patient.ward)], key=lambda p: p.room.id not in own)
                near[patient.id] = Near(
                    state="known" if people else "unknown",
                    offline=not faults.keys().isdisjoint(own or (room.id for room in rooms)),
                    people=[self._nearby(each, each.room.id in own) for each in people[:_NAMED]],
                    more=len(people[_NAMED:]),
                )
        return near

    def nearest(self, patient: Patient, contact_ids: list[str]) -> str | None:
        """Return the first of these contacts who is in a patient's room, or else on their ward."""
        if not self.plan.rules.nearest_first:
            return None
        own = self.plan.around(patient.ward, patient.bed)
        rooms = {each.contact_id: each.room for each in self._by_ward()[ward_key(patient.ward)]}
        near = (each for each in contact_ids if each in rooms)
        return min(near, key=lambda each: rooms[each].id not in own, default=None)

    def faults(self) -> dict[str, str]:
        """Return what is wrong with each receiver that is not working, by its room's id."""
        faults = ((room.id, self.receivers.fault(room.receiver)) for room in self.plan.rooms)
        return {room_id: fault for room_id, fault in faults if fault}

    def checks(self) -> list[Check]:
        rooms, faults = self.plan.rooms, self.faults()
        said = [f"{rooms[key].name}: {fault}" for key, fault in faults.items()]
        more = [f"{len(said[_NAMED:])} more are offline."] if said[_NAMED:] else []
        detail = " ".join(said[:_NAMED] + more) or "Every receiver is working."
        return [Check(name="Presence", ok=not faults, detail=detail)] if len(rooms) else []

    def dated(self, steady: float) -> datetime:
        return moment(self._clock.now() - self._clock.steady() + steady)

    def _by_ward(self) -> dict[str, list[_Person]]:
        """Return those whose beacons are in a ward's rooms and seem to be carried."""
        now, by_ward = self._clock.steady(), defaultdict(list)
        for badge in self.plan.badges:
            track, user = self.track(badge), self.plan.carrier(badge)
            room = track and not track.is_still(now) and self.room_of(track)
            if track and user and room and (room.ward or room.beds):
                person = _Person(user.name, badge.contact_id, room, track.levels[room.id].time)
                by_ward[ward_key(room.ward)].append(person)
        return by_ward

    def _nearby(self, person: _Person, in_room: bool) -> Nearby:
        heard = self.dated(person.heard)
        return Nearby(name=person.name, room=person.room.name, in_room=in_room, heard=heard)

    def _find(self, receiver: str | None, sighting: Sighting, now: float) -> None:
        last = self.found.get(sighting.beacon)
        if not self.looking or (last is None and len(self.found) >= MOST_FOUND):
            return
        old = last is None or last.receiver == receiver or now - last.time > STALE_S
        if old or (last and sighting.level > last.level):
            self.found[sighting.beacon] = Found(receiver, sighting.level, now)


def _key(badge: Badge) -> tuple[str, str]:
    """A beacon that changes hands takes nothing of its last carrier with it."""
    return badge.user_id, badge.beacon
