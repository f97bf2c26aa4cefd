"""Each user's reach, and the emergency access that widens it for a time."""

from datetime import timedelta

from msgspec.structs import replace

from fogward.domain.errors import ConflictError, NotFoundError
from fogward.domain.reach import EVERYWHERE, NO_WARD, NOWHERE, Emergency, Reach, ward_key
from fogward.domain.records import Records, Stamp, User
from fogward.domain.time import Clock
from fogward.security.roles import may


def check_limits(user: User) -> User:
    """An admin could lift their own limits, and someone must be able to see every alarm."""
    if user.role in ("admin", "officer") and (user.wards, user.sites) != (None, None):
        raise ConflictError(f"an {user.role} cannot be limited to wards or sites; lift the limits")
    return user


class Emergencies:
    def __init__(self, records: Records[Emergency], clock: Clock) -> None:
        self.unreviewed, self._clock = records, clock

    def reach_of(self, user: User) -> Reach:
        """A patient with no ward is in every ward's reach, so that someone always hears them."""
        if user.wards is None and user.sites is None:
            return EVERYWHERE
        return replace(
            self.only_opened(user),
            wards=None if user.wards is None else frozenset({NO_WARD, *map(ward_key, user.wards)}),
            sites=None if user.sites is None else frozenset(user.sites),
        )

    def only_opened(self, user: User) -> Reach:
        held = self.held_by(user.id) if may(user.role, "open_in_emergency") else []
        return replace(
            NOWHERE,
            opened=frozenset(each.patient_id for each in held),
            opened_at=frozenset(each.site_id for each in held if each.site_id),
        )

    def held_by(self, user_id: str) -> list[Emergency]:
        now = self._clock.moment()
        return [each for each in self.unreviewed if each.user_id == user_id and each.in_force(now)]

    def open(
        self, user: User, patient_id: str, site_id: str | None, reason: str, lasts: timedelta
    ) -> Emergency:
        """It takes the place of any that they hold for that patient."""
        for earlier in self.held_by(user.id):
            if earlier.patient_id == patient_id:
                self.end(earlier.id, user.name)
        now = self._clock.moment()
        emergency = Emergency(
            user_id=user.id,
            user=user.name,
            patient_id=patient_id,
            site_id=site_id,
            reason=reason.strip(),
            since=now,
            until=now + lasts,
        )
        return self.unreviewed.put(emergency, "opened", user.name)

    def end(self, emergency_id: str, by: str) -> Emergency:
        emergency, now = self.find(emergency_id), self._clock.moment()
        if not emergency.in_force(now):
            return emergency
        return self.unreviewed.put(replace(emergency, ended=Stamp(now, by)), "ended", by)

    def review(self, emergency_id: str, by: str, note: str | None) -> Emergency:
        emergency, now = self.find(emergency_id), self._clock.moment()
        if emergency.in_force(now):
            raise ConflictError("this emergency access still lasts; review it once it has ended")
        reviewed = replace(emergency, reviewed=Stamp(now, by, note))
        return self.unreviewed.put(reviewed, "reviewed", by)

    def find(self, emergency_id: str) -> Emergency:
        if emergency := self.unreviewed.get(emergency_id):
            return emergency
        raise NotFoundError(f"no emergency access with the id {emergency_id!r:.60} awaits review")
