"""Each user's second factors, and the checks of their codes."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec.structs import replace

from fogward.domain.errors import CredentialError
from fogward.domain.records import Records, User
from fogward.domain.sealed import is_sealed
from fogward.domain.sign_in import Factors, Method, Mobile, Passkey
from fogward.domain.time import Clock
from fogward.security import codes
from fogward.security.accounts import digest_of
from fogward.security.throttle import Throttle

SendCode = Callable[[Mobile, str], Awaitable[None]]


class FactorBook:
    def __init__(
        self,
        users: Records[User],
        factors: Records[Factors],
        send: SendCode,
        doubts_clock: Callable[[], bool],
        clock: Clock,
    ) -> None:
        self._users, self._factors, self._send, self._clock = users, factors, send, clock
        # By user and not by address: only someone who has the password gets this far.
        self._guesses = Throttle(5, clock)
        self._texts = Throttle(3, clock)
        self._doubts_clock = doubts_clock

    def of(self, user_id: str) -> Factors:
        key = Factors.id_for(user_id)
        return self._factors.get(key) or Factors(id=key, user_id=user_id)

    def methods(self, user_id: str) -> list[Method]:
        factors = self.of(user_id)
        held: dict[Method, object] = {
            "passkey": factors.passkeys,
            "app": factors.totp_secret,
            "text": factors.mobile,
            "recovery": factors.recovery,
        }
        return [method for method, has in held.items() if has]

    def change(self, user_id: str, action: str, by: str, **to: Any) -> Factors:
        before = self.of(user_id)
        factors = self._factors.put(replace(before, **to), action, by)
        if factors.current != before.current:
            self._mark(user_id, factors.current, by)
        return factors

    def clear(self, user_id: str, by: str) -> None:
        self.change(user_id, "cleared", by, passkeys=(), totp_secret=None, mobile=None, recovery=())
        self._mark(user_id, False, by)
        self._guesses.reset(user_id)
        self._texts.reset(user_id)

    def find_passkey(self, credential_id: bytes) -> tuple[str, Passkey] | None:
        """Return a passkey, after its user's id."""
        held = ((each.user_id, key) for each in self._factors for key in each.passkeys)
        return next((pair for pair in held if pair[1].credential_id == credential_id), None)

    def note_signature(self, user: User, passkey: Passkey, count: int) -> None:
        used = replace(passkey, count=count, used=self._clock.moment())
        passkeys = tuple(used if each == passkey else each for each in self.of(user.id).passkeys)
        self.change(user.id, "passkey used", user.name, passkeys=passkeys)

    async def text(self, user_id: str, mobile: Mobile, code: str) -> None:
        self._texts.attempt(user_id)
        await self._send(mobile, code)

    def spend(self, user: User, typed: str, texted: str | None, their_time: float | None) -> Method:
        """Use up a code of any kind, and say which it was. `texted` is the one sent, if any."""
        code, factors = codes.as_typed(typed), self.of(user.id)
        if len(code) > 2 * codes.DIGITS:
            # These cannot be guessed, so they do not wait, and guesses cannot shut their user out.
            left = tuple(each for each in factors.recovery if each != digest_of(code))
            if left == factors.recovery:
                raise CredentialError("that recovery code is wrong, or has been used")
            self.change(user.id, "recovery code used", user.name, recovery=left)
            return "recovery"
        step = self.check(user.id, code, factors.totp_secret, texted, their_time, factors.totp_step)
        if step is None:
            return "text"
        self.change(user.id, "app code used", user.name, totp_step=step)
        return "app"

    def check(
        self,
        user_id: str,
        code: str,
        secret: str | None,
        texted: str | None,
        their_time: float | None,
        last_step: int = 0,
    ) -> int | None:
        """Return the step of an app's code, or None for the texted one. Refuse any other."""
        self._guesses.attempt(user_id)
        now, step = self._clock.now(), None
        if codes.same(code, texted):
            self._texts.reset(user_id)
        elif secret is None:
            raise CredentialError("the code is wrong")
        elif is_sealed(secret):
            raise CredentialError("the gateway has lost the key to app codes; use another way")
        elif (step := codes.step_of(secret, code, now)) is None:
            set_back = last_step > now // codes.STEP_S + 1
            fault = codes.clock_fault(now, their_time, doubted=set_back or self._doubts_clock())
            cause = f", probably because {fault}. Set it right, or use another way" if fault else ""
            raise CredentialError(f"the code is wrong{cause}")
        elif step <= last_step:
            raise CredentialError("that code has been used; wait for the app to show the next")
        self._guesses.reset(user_id)
        return step

    def _mark(self, user_id: str, held: bool, by: str) -> None:
        if (user := self._users.get(user_id)) and user.second_factor != held:
            self._users.put(replace(user, second_factor=held), "factors changed", by)
