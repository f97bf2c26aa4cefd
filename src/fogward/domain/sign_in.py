"""Records of how people prove who they are, and of their time at a screen. None is ever synced."""

from datetime import datetime
from typing import ClassVar, Literal

from msgspec import Struct

from fogward.domain.records import Record

Method = Literal["password", "link", "passkey", "app", "text", "recovery"]


class Passkey(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    host: str
    """The host name at which it was made. Browsers offer it at no other."""
    credential_id: bytes
    public_key: bytes
    count: int
    """The authenticator's count of its signatures. One that goes back betrays a copy."""
    added: datetime
    used: datetime | None = None


class Mobile(Struct, frozen=True):
    """Where codes are texted. It is no contact, as any clinician may edit those."""

    channel_id: str
    number: str


class Factors(Record, frozen=True, kw_only=True):
    """What one user has besides a password."""

    local: ClassVar[bool] = True
    secrets: ClassVar[tuple[str, ...]] = ("totp_secret",)

    user_id: str
    passkeys: tuple[Passkey, ...] = ()
    totp_secret: str | None = None
    """A secret, shared with an authenticator app."""
    totp_step: int = 0
    """The last 30 s step whose code was taken. Neither it nor an earlier one is taken again."""
    mobile: Mobile | None = None
    recovery: tuple[str, ...] = ()
    """The hashes of the recovery codes that are left."""

    @staticmethod
    def id_for(user_id: str) -> str:
        return f"{user_id}/factors"

    @property
    def current(self) -> bool:
        """Recovery codes only stand in for a factor, so they go with the last one."""
        return bool(self.passkeys or self.totp_secret or self.mobile)


class Sitting(Record, frozen=True, kw_only=True):
    """What is known of a session, beyond its credential."""

    local: ClassVar[bool] = True

    address: str = ""
    browser: str = ""
    methods: tuple[Method, ...] = ()
    proved: datetime | None = None
    """When a second factor was last given at this screen."""
    active: datetime
    """When someone last touched the screen, to within a few minutes."""
    on_display: bool = False
    """Begun over a wall display, so it ends where another would lock."""
    locked: bool = False
    ended: bool = False

    @staticmethod
    def id_for(credential_id: str) -> str:
        return f"{credential_id}/sitting"

    @property
    def current(self) -> bool:
        return not self.ended


class IdleLock(Record, frozen=True, kw_only=True):
    local: ClassVar[bool] = True

    minutes: int = 15
    """How long a screen may go untouched before it locks. 0 is for ever."""
