"""The post between a site and its hub. The site makes every call, and each may be repeated."""

from typing import Annotated, Protocol, TypeVar

from msgspec import Meta, Struct

from fogward.domain.shares import MOST_PACKED_BYTES, Moment
from fogward.domain.team import (
    MOST_CHARACTERS,
    MOST_PEOPLE,
    Id,
    Kind,
    Name,
    Person,
    Removal,
    Roster,
    State,
    derived_id,
)
from fogward.gateway.uplink.link import Call

Q = TypeVar("Q")
A = TypeVar("A")

MOST_KEYS = 10_000


class Line(Protocol):
    """A gateway's link, or a hub's way to its own counter."""

    async def call(self, call: Call[Q, A], question: Q) -> A: ...


class Posted(Struct, kw_only=True, tag="letter"):
    """A letter, or with `removal` the word to delete it. It cannot say which site it is from."""

    ref: Id
    sender: Person
    user_id: Id
    time: Moment
    text: Annotated[str, Meta(max_length=MOST_CHARACTERS)] = ""
    share: Kind | None = None
    enclosure: Annotated[bytes, Meta(max_length=MOST_PACKED_BYTES)] = b""
    answers: Id | None = None
    removal: Removal | None = None


class Receipt(Struct, kw_only=True, tag="receipt"):
    letter_id: Id
    state: State
    cause: Name | None = None
    opened: bool = False
    removal: Removal | None = None


class Outgoing(Struct):
    target: Id
    item: Posted | Receipt


class Incoming(Struct):
    """All but the item is the hub's own word."""

    key: Id
    origin: Id
    site: Name
    item: Posted | Receipt


class Taken(Struct):
    cause: Name | None = None
    """Why the hub will not carry it."""


class Keys(Struct):
    keys: Annotated[list[Id], Meta(max_length=MOST_KEYS)]


class Signature(Struct):
    key: Id
    receipt: Receipt | None


class Roll(Struct):
    people: Annotated[tuple[Person, ...], Meta(max_length=MOST_PEOPLE)] | None
    """None if they are as they were."""
    digest: Id
    """Of the rosters that the site has."""


class Digests(Struct):
    by_site: Annotated[dict[Id, Id], Meta(max_length=MOST_KEYS)]


class Rosters(Struct):
    changed: list[Roster]
    """One with no people is of a site that has gone."""


def letter_key(letter_id: str, removal: Removal | None) -> str:
    return derived_id(letter_id, removal)


HAND_IN = Call("post", Outgoing, Taken)
"""Answered after the commit."""
HOLDING = Call("post-holding", Keys, Keys)
"""Which of these keys the hub still has on their way."""
COLLECT = Call("post-collect", bool, Incoming)
"""Answered when there is a parcel: the same one, until it is signed for."""
SIGN = Call("post-sign", Signature, bool)
ROLL = Call("post-roll", Roll, bool)
"""Answers whether the site's directory is up to date."""
ROSTERS = Call("post-rosters", Digests, Rosters)
