"""Users, and the secrets that stand for users, devices and phones."""

import dataclasses
import hashlib
import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from fogward.domain.errors import ConflictError, CredentialError, InvalidError
from fogward.domain.home import Phone
from fogward.domain.reach import EVERYWHERE, Reach
from fogward.domain.records import Credential, CredentialKind, Records, Role, User, new_id
from fogward.domain.time import Clock
from fogward.security.emergencies import Emergencies, check_limits
from fogward.security.passwords import Passwords
from fogward.security.roles import Action, may
from fogward.security.sittings import Sittings
from fogward.security.throttle import Throttle

SESSION_LASTS = timedelta(days=7)
SESSION_ON_DISPLAY_LASTS = timedelta(hours=12)


@dataclass(frozen=True, slots=True)
class Principal:
    """Who is asking."""

    id: str
    name: str
    role: Role
    credential: Credential
    patient_id: str | None = None
    """Set for a phone: the one patient whom it may reach."""
    needs_factor: bool = False
    """An admin's session that has shown no second factor. It may do what a clinician may."""
    locked: bool = False
    """Only `Accounts.locked` gives such a caller, who must be told no patient's name."""
    reach: Reach = EVERYWHERE
    away_from: Reach | None = None
    """Set while they are away from the premises: their usual reach, whose alarms still sound."""

    @property
    def sees_everyone(self) -> bool:
        return self.may("view") and not self.reach.limited

    def may(self, action: Action) -> bool:
        # The district is masked for the limited, so they may no more add cases than an officer.
        if action == "import_cases" and self.reach.limited:
            return False
        return may("clinician" if self.needs_factor else self.role, action)


class Accounts:
    def __init__(
        self,
        users: Records[User],
        phones: Records[Phone],
        credentials: Records[Credential],
        sittings: Sittings,
        emergencies: Emergencies,
        clock: Clock,
    ) -> None:
        self.sittings, self.emergencies = sittings, emergencies
        self.users, self._phones = users, phones
        self.is_shut_out: Callable[[User], bool] = lambda user: False
        self._credentials = credentials
        self._by_digest: dict[str, Credential] = {}
        self._newest_at: dict[str | None, str] = {}
        self.index_again()
        self._clock = clock
        self.passwords = Passwords()
        # A name is throttled per address, so that nobody can lock a nurse out from elsewhere.
        self._by_name = Throttle(5, clock)
        self._by_place = Throttle(30, clock)
        self.console_token = new_secret()
        """Lets commands on this machine write through the running gateway. Never stored."""
        console = Credential(kind="token", digest=digest_of(self.console_token), holder_id=None)
        self._console = Principal("console", "console", "admin", console)

    @property
    def has_admin(self) -> bool:
        """Whether any admin can sign in with a password."""
        return any(u.role == "admin" and u.password_hash and not u.disabled for u in self.users)

    def identify(self, secret: str, *kinds: CredentialKind) -> Principal | None:
        """Return whoever a secret of one of these kinds stands for."""
        digest = digest_of(secret)
        if digest == self._console.credential.digest and "token" in kinds:
            return self._console
        credential = self._valid(digest, *kinds)
        if credential and credential.replaces:
            credential = self._take_over(credential)
        return _unlocked(self._standing(credential))

    def at_screen(self, screen: str) -> Principal | None:
        """Return whoever is signed in at a screen now."""
        return _unlocked(self._standing(self._valid(self._newest_at.get(screen, ""), "session")))

    def locked(self, secret: str, screen: str | None) -> Principal | None:
        """Return whose locked or expired session is at a screen, or else has this secret."""
        digest = self._newest_at.get(screen, "") if screen else digest_of(secret)
        who = self._standing(self._by_digest.get(digest))
        if who is None or not who.locked or self.sittings.of(who.credential).on_display:
            return None
        self.sittings.hear(who.credential)
        return who

    def sessions(self) -> list[Principal]:
        """Return everyone who is at a screen, locked or not."""
        found = (self._standing(self._by_digest[each]) for each in self._newest_at.values())
        return [who for who in found if who]

    def lock(self, session: Credential, by: str | None) -> None:
        """Lock a screen until someone signs in at it. A wall display goes back to being one."""
        sitting = self.sittings.of(session)
        if sitting.on_display:
            self.revoke(lambda old: old.id == session.id, by)
        elif not sitting.locked:
            self.sittings.note(session, "locked", by, locked=True)

    def lock_idle(self) -> None:
        """Make locks last, so that no change of the clock or of the setting opens one."""
        for session in [self._by_digest[each] for each in self._newest_at.values()]:
            user = self.users.get(session.holder_id or "")
            if user and self.sittings.is_locked(user, session):
                self.lock(session, None)

    def issue(
        self,
        kind: CredentialKind,
        holder_id: str | None,
        by: str | None,
        lasts: timedelta | None = None,
        screen: str | None = None,
        replaces: str | None = None,
    ) -> str:
        """Return a new secret. This is the only time it can be seen."""
        secret, now = new_secret(), self._clock.moment()
        lasts = lasts or (SESSION_LASTS if kind == "session" else None)
        credential = Credential(
            kind=kind,
            digest=digest_of(secret),
            holder_id=holder_id,
            screen=(screen or new_id()) if kind in ("session", "display") else None,
            issued=now,
            expires=now + lasts if lasts else None,
            replaces=replaces,
        )
        self._index(self._credentials.put(credential, "issued", by))
        return secret

    def succeed(self, token: Credential, overlap: timedelta, by: str) -> tuple[str, Credential]:
        """Return a token's successor, and the token as it now is: ending when that is first used.

        An earlier successor that was never used gives way, so the token in use stays in use.
        """
        earlier = self._credentials.get(token.replaces or "")
        in_use = earlier if earlier and self.holds(earlier) else token
        self.revoke(lambda old: old.replaces == in_use.id, by)
        ending = replace(in_use, expires=self._clock.moment() + overlap, replaces=None)
        self._index(self._credentials.put(ending, "rotated", by))
        return self.issue(ending.kind, ending.holder_id, by, replaces=ending.id), ending

    def holds(self, credential: Credential) -> bool:
        return self._valid(credential.digest, credential.kind) is not None

    def index_again(self) -> None:
        """Follow credentials that have changed in their table by another way than this."""
        self._by_digest.clear()
        self._newest_at.clear()
        for credential in self._credentials:
            self._index(credential)

    def in_force(self) -> list[Credential]:
        return [each for each in self._credentials if self._valid(each.digest, each.kind)]

    def revoke(self, matches: Callable[[Credential], bool], by: str | None) -> None:
        for credential in filter(matches, self._credentials):
            self._credentials.put(replace(credential, revoked=True), "revoked", by)
            del self._by_digest[credential.digest]
            if credential.kind == "session":
                self.sittings.end(credential, by)
            if self._newest_at.get(credential.screen) == credential.digest:
                del self._newest_at[credential.screen]

    def forget_expired(self) -> None:
        now = self._clock.moment()

        def spent(old: Credential) -> bool:
            if old.kind == "session":
                return self.sittings.is_abandoned(old)
            return old.expires is not None and old.expires < now

        self.revoke(spent, None)

    async def add_user(
        self, name: str, role: Role, password: str | None, by: str | None, **limits: Any
    ) -> User:
        if role == "display" and password is not None:
            raise InvalidError("a display has no password; it is set up with a link")
        password_hash = None if password is None else await self.passwords.hash(password)
        if self.named(name):
            raise ConflictError(f"there is already a user called {name!r}")
        user = User(name=name.strip(), role=role, password_hash=password_hash, **limits)
        return self.users.put(check_limits(user), "added", by)

    async def add_token(self, name: str, role: Role, by: str | None, **limits: Any) -> str:
        """Return an API token for the user with this name, who is made if need be."""
        user = self.named(name) or await self.add_user(name, role, None, by, **limits)
        if user.role != role or user.disabled:
            state = "disabled" if user.disabled else f"already a {user.role}"
            raise ConflictError(f"{user.name!r} is {state}; choose another name")
        if any(given not in (None, getattr(user, kind)) for kind, given in limits.items()):
            raise ConflictError(f"{user.name!r} has other wards or sites; choose another name")
        return self.issue("token", user.id, by)

    def named(self, name: str) -> User | None:
        wanted = name.strip().casefold()
        return next((user for user in self.users if user.name.casefold() == wanted), None)

    async def prove(self, name: str, password: str, address: str, at: Principal | None) -> User:
        """Return the user, if that is their password. `at` is whoever has the screen now.

        A whole ward can share an address, so a screen that is known has an allowance of its own.
        Any user can make more screens, so that gives no further tries at another's name.
        """
        user = self.named(name)
        stored = user.password_hash if user else None
        place = (at and at.credential.screen) or address
        own = at is not None and user is not None and at.id == user.id
        # With the hash in the key, a new password is not kept waiting by guesses at the old one.
        key = (name.strip().casefold(), place if own else address, stored)
        self._by_place.check(place)
        self._by_name.attempt(key)
        self._by_place.attempt(place)
        right = await self.passwords.verify(stored, password)
        if not right or user is None or self.users.get(user.id) != user or user.disabled:
            raise CredentialError("the name or the password is wrong")
        self._by_name.reset(key)
        self._by_place.refund(place)
        return user

    def begin_session(self, user: User, after: Principal | None, **sitting: Any) -> str:
        """Return a new session's secret. It takes over the screen from whoever was there."""
        screen = after.credential.screen if after else None
        if screen:
            self.revoke(lambda old: old.kind == "session" and old.screen == screen, user.name)
        lasts = SESSION_ON_DISPLAY_LASTS if sitting["on_display"] else SESSION_LASTS
        secret = self.issue("session", user.id, user.name, lasts, screen)
        self.sittings.note(self._by_digest[digest_of(secret)], "begun", user.name, **sitting)
        return secret

    def welcome_link(self, user: User | None = None) -> str:
        """Return a one-time secret that signs `user` in, or else makes the first admin."""
        holder_id = user.id if user else None
        self.revoke(lambda old: old.kind == "link" and old.holder_id == holder_id, None)
        return self.issue("link", holder_id, None)

    async def follow_link(self, secret: str, name: str | None, password: str | None) -> User:
        """Use up a link, and return the user whom it lets in."""
        self._link(secret)  # A stranger must not be able to keep the hasher busy.
        password_hash = None if password is None else await self.passwords.hash(password)
        link = self._link(secret)  # Someone else may have used it meanwhile.
        user = self.users.get(link.holder_id or "") or self._first_admin(name, password_hash)
        if link.kind == "reset" or link.holder_id is None:
            if password_hash is None:
                raise InvalidError(f"choose a password for {user.name}")
            user = replace(user, password_hash=password_hash)
            self.users.put(user, "password chosen", user.name)
        self.revoke(lambda old: old.id == link.id, user.name)
        return user

    def _link(self, secret: str) -> Credential:
        link = self._valid(digest_of(secret), "link", "reset")
        if link is None or (link.holder_id is None and self.has_admin):
            raise CredentialError("this link has been used, has expired, or has been replaced")
        return link

    def _first_admin(self, name: str | None, password_hash: str | None) -> User:
        if name is None or password_hash is None:
            raise ConflictError("choose the first admin's name and password")
        # The name may already hold an API token, made on the console.
        user = self.named(name) or User(name=name.strip(), role="admin")
        if user.role != "admin" or user.password_hash or user.disabled:
            raise ConflictError(f"there is already a user called {name!r}")
        return user

    def _take_over(self, successor: Credential) -> Credential:
        self.revoke(lambda old: old.id == successor.replaces, None)
        used = self._credentials.put(replace(successor, replaces=None), "first used")
        self._index(used)
        return used

    def _index(self, credential: Credential) -> None:
        self._by_digest[credential.digest] = credential
        if credential.kind == "session":
            self._newest_at[credential.screen] = credential.digest

    def _standing(self, credential: Credential | None) -> Principal | None:
        who = self._holder(credential)
        user = who and who.credential.kind == "session" and self.users.get(who.id)
        if not who or not user:
            return who
        # A wall display is on the premises, whatever has become of the beacon.
        if self.is_shut_out(user) and not self.sittings.of(who.credential).on_display:
            opened = self.emergencies.only_opened(user)
            who = dataclasses.replace(who, reach=opened, away_from=who.reach)
        return dataclasses.replace(
            who,
            locked=self.sittings.is_locked(user, who.credential),
            needs_factor=self.sittings.needs_factor(user, who.credential),
        )

    def _holder(self, credential: Credential | None) -> Principal | None:
        if credential is None or credential.holder_id is None:
            return None
        if credential.kind == "device":
            return Principal(credential.holder_id, credential.holder_id, "device", credential)
        if phone := self._phones.get(credential.holder_id):
            return Principal(phone.id, phone.signature, phone.role, credential, phone.patient_id)
        user = self.users.get(credential.holder_id)
        if user is None or user.disabled:
            return None
        reach = self.emergencies.reach_of(user)
        return Principal(user.id, user.name, user.role, credential, reach=reach)

    def _valid(self, digest: str, *kinds: CredentialKind) -> Credential | None:
        credential = self._by_digest.get(digest)
        if credential is None or credential.kind not in kinds:
            return None
        expired = credential.expires is not None and credential.expires < self._clock.moment()
        return None if expired else credential


def _unlocked(who: Principal | None) -> Principal | None:
    return None if who is None or who.locked else who


def csrf_token(session_secret: str) -> str:
    """Return the token that shows a request came from one of our pages, in this session."""
    return hmac.new(session_secret.encode(), b"csrf", "sha256").hexdigest()


def new_secret() -> str:
    # Hex never starts with a dash, so it is safe as a command's argument.
    return secrets.token_hex(20)


def digest_of(secret: str) -> str:
    """Secrets are long and random, so a fast hash protects them as well as a slow one."""
    return hashlib.sha256(secret.encode()).hexdigest()
