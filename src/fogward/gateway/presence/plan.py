"""What an admin has set up: beacons, rooms and rules."""

from msgspec.structs import replace

from fogward.devices import beacons
from fogward.domain.errors import ConflictError, InvalidError, NotFoundError
from fogward.domain.messages import Contact
from fogward.domain.presence import Badge, PresenceRules, Room
from fogward.domain.reach import ward_key
from fogward.domain.records import Records, User
from fogward.security.roles import may
from fogward.store.store import Store
from fogward.store.table import Table

MOST_BADGES, MOST_ROOMS = 1000, 500


class Plan:
    def __init__(self, store: Store, users: Records[User], contacts: Table[Contact]) -> None:
        self._users, self.contacts = users, contacts
        self.badges, self.rooms = store.table(Badge), store.table(Room)
        self._rules = store.table(PresenceRules)
        self._index()

    @property
    def rules(self) -> PresenceRules:
        return self._rules.only() or PresenceRules()

    def set_rules(self, by: str, **rules: bool) -> PresenceRules:
        return self._rules.change(self.rules, "set", by, **rules)

    def put_badge(self, badge: Badge, by: str) -> Badge:
        badge = replace(badge, beacon=beacons.named(badge.beacon))
        user, others = self.user(badge), [b for b in self.badges if b.id != badge.id]
        if not (may(user.role, "view") and may(user.role, "secure_account")):
            raise InvalidError(f"only ward staff carry beacons, and {user.name} is a {user.role}")
        if badge.contact_id is not None and self.contacts[badge.contact_id].rota is not None:
            raise InvalidError("a beacon is carried by a person, and not by a duty role")
        if len(others) >= MOST_BADGES:
            raise ConflictError(f"a gateway has {MOST_BADGES:,} beacons at most")
        for other in others:
            if other.beacon == badge.beacon:
                raise ConflictError(f"that beacon is {self.user(other).name}'s")
            if other.user_id == badge.user_id:
                raise ConflictError(f"{user.name} already has a beacon")
            if badge.contact_id and other.contact_id == badge.contact_id:
                raise ConflictError(f"that contact is {self.user(other).name}'s")
        self.badges.put(badge, "edited" if self.badges.get(badge.id) else "added", by)
        self._index()
        return badge

    def put_room(self, room: Room, by: str) -> Room:
        others = [each for each in self.rooms if each.id != room.id]
        if len(others) >= MOST_ROOMS:
            raise ConflictError(f"a gateway has {MOST_ROOMS} rooms at most")
        for other in others:
            if other.receiver == room.receiver:
                raise ConflictError(f"that receiver is in {other.name}")
        beds = tuple({bed.strip().casefold(): bed.strip() for bed in room.beds}.values())
        ward = (room.ward or "").strip() or None
        room = replace(room, name=room.name.strip(), ward=ward, beds=beds)
        self.rooms.put(room, "edited" if self.rooms.get(room.id) else "added", by)
        self._index()
        return room

    def remove_badge(self, badge_id: str, by: str) -> None:
        self.badges.change(self.badges[badge_id], "removed", by, removed=True)
        self._index()

    def remove_room(self, room_id: str, by: str) -> None:
        self.rooms.change(self.rooms[room_id], "removed", by, removed=True)
        self._index()

    def user(self, badge: Badge) -> User:
        if user := self._users.get(badge.user_id):
            return user
        raise NotFoundError(f"there is no user with the id {badge.user_id!r:.60}")

    def carrier(self, badge: Badge) -> User | None:
        """Nobody is followed once their account is disabled."""
        user = self._users.get(badge.user_id)
        return user if user and not user.disabled else None

    def on_ward(self, ward: str | None) -> list[Room]:
        return self._by_ward.get(ward_key(ward), [])

    def around(self, ward: str | None, bed: str | None) -> set[str]:
        """Return the ids of the rooms that hold a bed."""
        return self._by_bed.get((ward_key(ward), (bed or "").casefold()), set())

    def _index(self) -> None:
        self.by_beacon = {badge.beacon: badge for badge in self.badges}
        self.by_user = {badge.user_id: badge for badge in self.badges}
        self.by_receiver = {room.receiver: room for room in self.rooms}
        self._by_ward: dict[str, list[Room]] = {}
        self._by_bed: dict[tuple[str, str], set[str]] = {}
        for room in self.rooms:
            if room.ward or room.beds:
                self._by_ward.setdefault(ward_key(room.ward), []).append(room)
            for bed in room.beds:
                self._by_bed.setdefault((ward_key(room.ward), bed.casefold()), set()).add(room.id)
