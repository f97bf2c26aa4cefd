"""What colleagues write to each other.

All of it is `local`. It leaves a machine only as post for the site that it is addressed to, so a
hub's copy of a log holds no conversation, and what is withdrawn can really be deleted.
"""

import hashlib
from datetime import datetime
from typing import Annotated, ClassVar, Literal, Self, get_args

from msgspec import Meta, Struct

from fogward.domain.records import Archived, Record

MOST_CHARACTERS = 4000
MOST_PEOPLE = 1000

Id = Annotated[str, Meta(pattern=r"^[0-9a-f]{28}\Z")]
Name = Annotated[str, Meta(max_length=200)]
Kind = Literal["heart_sound", "ecg", "case"]
State = Literal["waiting", "refused", "delivered", "read"]
Removal = Literal["withdrawn", "erased"]

# Each of these only moves forwards, so news of them may come twice, or late.
STATES: tuple[State, ...] = get_args(State)
REMOVALS: tuple[Removal | None, ...] = (None, *get_args(Removal))


def derived_id(*parts: object) -> str:
    """Return an id that whoever chose the parts cannot make equal to another record's."""
    return hashlib.sha256("/".join(map(str, parts)).encode()).hexdigest()[:28]


class Person(Struct, frozen=True, order=True):
    id: Id
    name: Name


class Party(Struct, frozen=True):
    """One end of a conversation. The names are as they were when the letter was written."""

    site_id: str
    site: str
    user_id: str
    name: str

    @property
    def id(self) -> str:
        return f"{self.site_id}-{self.user_id}"


class Roster(Record, frozen=True, kw_only=True):
    """Who can be written to at another site. The site gave the people, and the hub its name."""

    local: ClassVar[bool] = True
    site_id: Id
    site: Name
    people: Annotated[tuple[Person, ...], Meta(max_length=MOST_PEOPLE)]

    @classmethod
    def of(cls, site_id: str, site: str = "", people: tuple[Person, ...] = ()) -> Self:
        return cls(id=cls.id_for(site_id), site_id=site_id, site=site, people=people)

    @staticmethod
    def id_for(site_id: str) -> str:
        return f"roster-{site_id}"

    @property
    def digest(self) -> str:
        return derived_id(self.site, self.people)

    @property
    def current(self) -> bool:
        return bool(self.people)


class Letter(Record, frozen=True, kw_only=True):
    """A message's envelope. It says nothing of any patient, so it outlasts an erasure."""

    local: ClassVar[bool] = True
    ref: str
    """The id is derived from this and the sender's site, and so is the same at both ends."""
    place: int
    """Its order among this machine's letters, which no clock can upset."""
    sender: Party
    recipient: Party
    time: datetime
    share: Kind | None = None
    answers: str | None = None
    """The id of the share that it is about."""
    state: State = "waiting"
    cause: str | None = None
    """Why it was refused."""
    opened: bool = False
    removal: Removal | None = None
    removed_there: Removal | None = None
    """What the recipient's site has confirmed."""
    owes_receipt: bool = False
    dropped: bool = False

    @property
    def current(self) -> bool:
        return not self.dropped


class Contents(Archived, frozen=True, kw_only=True):
    """A part of a letter that stays on the disk. Only the patient's own site knows whose it is."""

    local: ClassVar[bool] = True
    patient_id: str | None
    time: datetime

    @classmethod
    def id_for(cls, letter_id: str) -> str:
        return f"{letter_id}-{cls.__name__}"

    @property
    def filed_under(self) -> tuple[str | None, datetime | None]:
        return self.patient_id, self.time


class LetterText(Contents, frozen=True, kw_only=True):
    text: str


class Enclosure(Contents, frozen=True, kw_only=True):
    packed: bytes
    """A `shares.Snapshot`."""


class ShareSubject(Contents, frozen=True, kw_only=True):
    """Whose a share is. It outlasts a withdrawal, so when it is gone the patient was erased."""

    site_id: str


CONTENTS: tuple[type[Contents], ...] = (LetterText, Enclosure, ShareSubject)


class HeldPost(Record, frozen=True, kw_only=True):
    """At a hub, a parcel that its site has yet to sign for."""

    local: ClassVar[bool] = True
    key: str
    letter_id: str
    origin: str
    target: str
    place: int
    size: int
    dropped: bool = False

    @property
    def current(self) -> bool:
        return not self.dropped


class HeldParcel(Contents, frozen=True, kw_only=True):
    packed: bytes
