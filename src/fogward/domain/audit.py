"""The audit log's entries. They hold ids and plain words, and nothing clinical."""

from datetime import UTC, datetime
from typing import ClassVar

from msgspec import Struct

from fogward.domain.records import Archived, Record

TRUSTED_KEY = "trusted a key"
WITNESSED = "witnessed the log"


class Deed(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Who did what."""

    act: str
    actor: str | None = None
    """The id of a user, a phone or a contact. None is the program itself, or a stranger."""
    name: str | None = None
    """A member of staff's name. Nobody else's is kept."""
    patient_id: str | None = None
    about: str | None = None
    """The id of what else it concerns, or a route."""
    refused: bool = False
    flagged: bool = False
    """Out of the ordinary, as emergency access is."""


class AuditEntry(Archived, frozen=True, kw_only=True, omit_defaults=True):
    """A node of the Tangle. Its id is the SHA-256 of all the rest."""

    parents: tuple[str, ...]
    """The two tips that it approves. The first entry has none."""
    time: int
    """Unix milliseconds."""
    deed: Deed
    site_id: str | None = None
    """Set on what a hub writes into a site's log."""
    key: str
    """The id of the key that signed it."""
    signature: bytes
    nonce: int

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.deed.patient_id, datetime.fromtimestamp(self.time / 1000, UTC)


class AuditKey(Record, frozen=True, kw_only=True):
    """The key with which this machine signs."""

    local: ClassVar[bool] = True
    secrets: ClassVar[tuple[str, ...]] = ("private",)

    private: str
    public: str


class Witness(Record, frozen=True, kw_only=True):
    """How far a hub has checked one site's audit log."""

    key: str | None = None
    """The gateway's public key, as it last gave it."""
    checked: int = 0
    """The last event of the copy that has been checked."""
    own_tip: str | None = None
    their_tip: str | None = None
    """The gateway's newest entry that the hub has yet to approve."""
    epoch: str | None = None
    """The hub's, when it last signed. An earlier one's entries may have gone with its store."""

    @staticmethod
    def id_for(site_id: str) -> str:
        return f"witness/{site_id}"
