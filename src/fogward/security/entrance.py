"""Signing in, from a password, a link or a passkey to the proof on which a session begins."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta

from fogward.domain.errors import ConflictError, CredentialError
from fogward.domain.records import User
from fogward.domain.sign_in import Method
from fogward.domain.time import Clock
from fogward.security import codes, passkeys
from fogward.security.accounts import Accounts, Principal
from fogward.security.factors import FactorBook
from fogward.security.passkeys import Challenge, Json
from fogward.security.pending import Pending

PASSWORD_UNLOCKS_FOR = timedelta(hours=12)
_TOO_LATE = "this sign-in has run out; start again"


@dataclass(frozen=True)
class Proof:
    user: User
    methods: tuple[Method, ...]
    proved: datetime | None = None
    """When the second factor was given."""


@dataclass
class _Halfway:
    user: User
    first: Method
    texted: str | None = None


class Entrance:
    def __init__(self, accounts: Accounts, factors: FactorBook, clock: Clock) -> None:
        self._accounts, self._factors, self._clock = accounts, factors, clock
        self._halfway: Pending[_Halfway] = Pending(clock)
        self._challenges: Pending[tuple[Challenge, str | None]] = Pending(clock)

    def admit(self, user: User, first: Method, locked: Principal | None = None) -> Proof | str:
        """Follow a right password or link. Return the ticket for a second step, if one is due.

        For a shift's length, the password alone opens a screen that locked on the same user.
        """
        if not self._factors.of(user.id).current:
            return Proof(user, (first,))
        if locked and locked.id == user.id:
            sitting = self._accounts.sittings.of(locked.credential)
            if sitting.proved and abs(self._clock.moment() - sitting.proved) < PASSWORD_UNLOCKS_FOR:
                return Proof(user, sitting.methods, sitting.proved)
        return self._halfway.add(user.id, _Halfway(user, first))

    async def send_text(self, ticket: str) -> None:
        """Text the code for this sign-in. Asking again sends the same, as texts overtake others."""
        halfway = self._resume(ticket)
        mobile = self._factors.of(halfway.user.id).mobile
        if mobile is None:
            raise ConflictError("this account has no phone number for codes")
        halfway.texted = halfway.texted or codes.new_text_code()
        await self._factors.text(halfway.user.id, mobile, halfway.texted)

    def with_code(self, ticket: str, code: str, their_time: float | None) -> Proof:
        halfway = self._resume(ticket)
        texted = halfway.texted if self._factors.of(halfway.user.id).mobile else None
        return self._finish(ticket, self._factors.spend(halfway.user, code, texted, their_time))

    async def challenge(self, origin: str, address: str, ticket: str | None) -> tuple[str, Json]:
        """Return a challenge's own ticket, and the options for the browser.

        With no ticket from a first step, any passkey may answer, so none is named to a stranger.
        """
        challenge, allowed = Challenge(origin), []
        if ticket is not None:
            held = self._factors.of(self._resume(ticket).user.id).passkeys
            allowed = [each for each in held if each.host == challenge.host]
            if not allowed:
                hosts = "".join(f"; one works at {host}" for host in {each.host for each in held})
                raise ConflictError(f"this account has no passkey for {challenge.host}{hosts}")
        options = await asyncio.to_thread(
            passkeys.request_options, challenge, allowed, alone=ticket is None
        )
        return self._challenges.add(address, (challenge, ticket)), options

    async def with_passkey(self, challenge_ticket: str, answer: Json) -> Proof:
        asked = self._challenges.take(challenge_ticket)
        if asked is None:
            raise CredentialError(_TOO_LATE)
        challenge, ticket = asked
        credential_id = await asyncio.to_thread(passkeys.credential_id, answer)
        unknown = CredentialError("this passkey is not known here; it may have been removed")
        found = self._factors.find_passkey(credential_id)
        if found is None or found[1].host != challenge.host:
            raise unknown
        user_id, passkey = found
        count = await asyncio.to_thread(
            passkeys.signed, challenge, answer, passkey, alone=ticket is None
        )
        # The passkey may have been removed meanwhile, or its user disabled.
        user = self._accounts.users.get(user_id)
        if user is None or user.disabled or self._factors.find_passkey(credential_id) != found:
            raise unknown
        if ticket is not None and self._resume(ticket).user != user:
            raise CredentialError("this passkey is someone else's")
        self._factors.note_signature(user, passkey, count)
        if ticket is None:
            return Proof(user, ("passkey",), self._clock.moment())
        return self._finish(ticket, "passkey")

    def _resume(self, ticket: str) -> _Halfway:
        """A reset, or any other change to the user, undoes the first step."""
        halfway = self._halfway.get(ticket)
        if halfway is None or self._accounts.users.get(halfway.user.id) != halfway.user:
            raise CredentialError(_TOO_LATE)
        return halfway

    def _finish(self, ticket: str, second: Method) -> Proof:
        halfway = self._resume(ticket)
        self._halfway.take(ticket)
        return Proof(halfway.user, (halfway.first, second), self._clock.moment())
