"""How each session stands: whether it is locked, and whether it has shown a second factor."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from fogward.domain.errors import InvalidError
from fogward.domain.records import Credential, Records, User
from fogward.domain.sign_in import Factors, IdleLock, Sitting
from fogward.domain.time import HOUR, Clock

SHORTEST_IDLE_MINUTES, LONGEST_IDLE_MINUTES = 2, 24 * 60
EXPIRED_KEPT = timedelta(days=7)
_SAVE_TOUCH_EVERY = timedelta(minutes=5)


class Sittings:
    def __init__(
        self,
        sittings: Records[Sitting],
        factors: Records[Factors],
        idle_lock: Records[IdleLock],
        clock: Clock,
    ) -> None:
        self._sittings, self.factors, self._idle_lock = sittings, factors, idle_lock
        self._clock, self._started = clock, clock.steady()
        self.idle_lock = next(iter(idle_lock), IdleLock())
        self._touched: dict[str, datetime] = {}
        self._heard: dict[str, float] = {}
        self.networked: Callable[[], bool] = lambda: False
        """Whether other machines can reach this one. Admins then need a second factor."""

    def of(self, session: Credential) -> Sitting:
        key = Sitting.id_for(session.id)
        return self._sittings.get(key) or Sitting(
            id=key, active=session.issued or self._clock.moment()
        )

    def note(self, session: Credential, action: str, by: str | None, **to: Any) -> None:
        self._sittings.put(replace(self.of(session), **to), action, by)

    def end(self, session: Credential, by: str | None) -> None:
        self.note(session, "ended", by, ended=True)
        self._touched.pop(session.id, None)
        self._heard.pop(session.id, None)

    def set_idle_minutes(self, minutes: int, by: str) -> None:
        if minutes and not SHORTEST_IDLE_MINUTES <= minutes <= LONGEST_IDLE_MINUTES:
            raise InvalidError(
                f"minutes must be from {SHORTEST_IDLE_MINUTES} to {LONGEST_IDLE_MINUTES:,}, "
                "or 0 for never"
            )
        self.idle_lock = self._idle_lock.put(replace(self.idle_lock, minutes=minutes), "set", by)

    def touch(self, session: Credential) -> None:
        """Note that a person is there. Pages fetch by themselves, so requests do not show it."""
        now = self._touched[session.id] = self._clock.moment()
        if abs(now - self.of(session).active) > _SAVE_TOUCH_EVERY:
            self.note(session, "in use", None, active=now)

    def last_active(self, session: Credential) -> datetime:
        return self._touched.get(session.id) or self.of(session).active

    def can_unlock(self, user: User) -> bool:
        """The demo's user came in by a link, and would have no way back."""
        factors = self.factors.get(Factors.id_for(user.id))
        return bool(user.password_hash or (factors and factors.passkeys))

    def is_locked(self, user: User, session: Credential) -> bool:
        if self.of(session).locked:
            return True
        now, minutes = self._clock.moment(), self.idle_lock.minutes
        if session.expires and session.expires < now:
            return True
        # A clock that was set back must not hold a screen open.
        idle = abs(now - self.last_active(session))
        return 0 < minutes * 60 < idle.total_seconds() and self.can_unlock(user)

    def factors_lost(self, user: User) -> bool:
        """Say whether this is an admin whose factors stayed behind on a gateway that is gone.

        Their password must not become enough by that, so only the console lets them add another.
        """
        had = user.role == "admin" and user.second_factor
        return had and not self.factors.get(Factors.id_for(user.id))

    def needs_factor(self, user: User, session: Credential) -> bool:
        if self.factors_lost(user):
            return True
        if user.role != "admin" or not self.networked():
            return False
        return not (self.of(session).proved and self.factors.get(Factors.id_for(user.id)))

    def hear(self, session: Credential) -> None:
        """Note that a locked screen is still sounding alarms."""
        self._heard[session.id] = self._clock.steady()

    def is_abandoned(self, session: Credential) -> bool:
        """Say whether an expired session may be forgotten, as no screen gets its alarms by it."""
        silence = self._clock.steady() - self._heard.get(session.id, self._started)
        old = session.expires is not None and session.expires + EXPIRED_KEPT < self._clock.moment()
        return old and silence > HOUR
