"""Adding and removing one's own second factors. None counts until it has been seen to work."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from fogward.domain.errors import (
    ConflictError,
    CredentialError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
)
from fogward.domain.sign_in import Mobile
from fogward.domain.time import Clock
from fogward.security import codes, passkeys, staff
from fogward.security.accounts import Accounts, Principal
from fogward.security.factors import FactorBook
from fogward.security.passkeys import Challenge, Json
from fogward.security.pending import Pending

FRESH_FOR = timedelta(minutes=10)
MOST_PASSKEYS = 20


@dataclass(frozen=True)
class _Offer:
    session_id: str
    first: bool
    """Whether the user had no factor when it was made."""
    challenge: Challenge | None = None
    secret: str | None = None
    mobile: Mobile | None = None
    texted: str | None = None


class Enrolment:
    """The calls that add a factor return recovery codes with the first, and otherwise none."""

    def __init__(self, accounts: Accounts, factors: FactorBook, clock: Clock) -> None:
        self._accounts, self._factors, self._clock = accounts, factors, clock
        self._offers: Pending[_Offer] = Pending(clock)

    def is_fresh(self, who: Principal) -> bool:
        """Whether they have just proved who they are, and are not a passer-by at an open screen."""
        sittings = self._accounts.sittings
        sitting = sittings.of(who.credential)
        if not sittings.can_unlock(staff.find(self._accounts, who.id)):
            return bool(sitting.proved) or not self._factors.of(who.id).current
        since = sitting.proved if self._factors.of(who.id).current else who.credential.issued
        return since is not None and abs(self._clock.moment() - since) < FRESH_FOR

    async def offer_passkey(self, who: Principal, origin: str) -> tuple[str, Json]:
        challenge = Challenge(origin)
        ticket = self._offer(who, challenge=challenge)
        user, held = staff.find(self._accounts, who.id), self._factors.of(who.id).passkeys
        return ticket, await asyncio.to_thread(passkeys.creation_options, challenge, user, held)

    async def add_passkey(self, who: Principal, ticket: str, answer: Json, name: str) -> list[str]:
        challenge = self._offered(who, ticket).challenge
        if challenge is None:
            raise InvalidError("that ticket is not for a passkey")
        now = self._clock.moment()
        passkey = await asyncio.to_thread(passkeys.created, challenge, answer, name, now)
        held = self._factors.of(who.id).passkeys
        if len(held) >= MOST_PASSKEYS:
            raise ConflictError(f"an account has {MOST_PASSKEYS} passkeys at most")
        if self._factors.find_passkey(passkey.credential_id):
            raise ConflictError("this passkey has been added already")
        return self._add(who, ticket, "passkey added", passkeys=(*held, passkey))

    def offer_app(self, who: Principal) -> tuple[str, str]:
        """Return a ticket, and the secret for the app."""
        secret = codes.new_app_secret()
        return self._offer(who, secret=secret), secret

    async def offer_text(self, who: Principal, mobile: Mobile) -> str:
        code = codes.new_text_code()
        ticket = self._offer(who, mobile=mobile, texted=code)
        await self._factors.text(who.id, mobile, code)
        return ticket

    def confirm(self, who: Principal, ticket: str, code: str, time: float | None) -> list[str]:
        """Add the app or the number that was offered, in place of any other."""
        offer = self._offered(who, ticket)
        try:
            step = self._factors.check(
                who.id, codes.as_typed(code), offer.secret, offer.texted, time
            )
        except CredentialError as error:
            raise InvalidError(str(error)) from None
        if step is None:
            return self._add(who, ticket, "number added", mobile=offer.mobile)
        return self._add(who, ticket, "app added", totp_secret=offer.secret, totp_step=step)

    def remove(self, who: Principal, factor_id: str) -> None:
        """Remove `app`, `text`, or the passkey with this id."""
        self._check_fresh(who)
        factors = self._factors.of(who.id)
        to: dict[str, Any] = {
            "passkeys": tuple(each for each in factors.passkeys if each.id != factor_id),
            "totp_secret": None if factor_id == "app" else factors.totp_secret,
            "mobile": None if factor_id == "text" else factors.mobile,
        }
        left = replace(factors, **to)
        if left == factors:
            raise NotFoundError(f"there is no factor with the id {factor_id!r:.60}")
        if not left.current and who.role == "admin" and self._accounts.sittings.networked():
            raise ConflictError("an admin needs a second factor here; add another first")
        self._factors.change(who.id, "factor removed", who.name, **to)

    def renew_recovery(self, who: Principal) -> list[str]:
        self._check_fresh(who)
        if not self._factors.of(who.id).current:
            raise ConflictError("recovery codes stand in for a second factor; add one first")
        return self._give_recovery(who)

    def _check_fresh(self, who: Principal) -> None:
        if not self.is_fresh(who):
            raise ForbiddenError("sign in again first, to show that it is you")

    def _check_not_lost(self, who: Principal) -> None:
        if self._accounts.sittings.factors_lost(staff.find(self._accounts, who.id)):
            raise ForbiddenError(
                "your second factor was lost when this gateway was rebuilt or restored; "
                "run `fogward user reset` on its own machine first"
            )

    def _offer(self, who: Principal, **what: Any) -> str:
        self._check_not_lost(who)
        self._check_fresh(who)
        first = not self._factors.of(who.id).current
        return self._offers.add(who.id, _Offer(who.credential.id, first, **what))

    def _offered(self, who: Principal, ticket: str) -> _Offer:
        offer = self._offers.get(ticket)
        # A password alone began it, and is no longer enough if a factor has been added since.
        overtaken = offer and offer.first and self._factors.of(who.id).current
        ended = all(each.credential != who.credential for each in self._accounts.sessions())
        if offer is None or offer.session_id != who.credential.id or overtaken or ended:
            raise InvalidError("this has run out; start again")
        return offer

    def _add(self, who: Principal, ticket: str, action: str, **to: Any) -> list[str]:
        first = self._offered(who, ticket).first
        self._check_not_lost(who)
        self._offers.take(ticket)
        self._factors.change(who.id, action, who.name, **to)
        if not first:
            return []
        proved = self._clock.moment()
        self._accounts.sittings.note(who.credential, "proved", who.name, proved=proved)
        return self._give_recovery(who)

    def _give_recovery(self, who: Principal) -> list[str]:
        shown, digests = codes.new_recovery_codes()
        self._factors.change(who.id, "recovery codes made", who.name, recovery=digests)
        return shown
