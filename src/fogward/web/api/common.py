"""What the routes share: the shapes of lists and bodies."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import urlencode

import litestar
from litestar.di import NamedDependency
from litestar.params import QueryParameter
from msgspec import UNSET, Meta, Struct
from msgspec.structs import asdict

from fogward.domain.errors import InvalidError
from fogward.domain.records import R
from fogward.gateway.gateway import Gateway
from fogward.gateway.sight import Sight
from fogward.security.accounts import Principal
from fogward.store.queries import FOREVER
from fogward.web.private_query import public_query

T = TypeVar("T")

Request = litestar.Request[Any, Any, Any]
TheGateway = NamedDependency[Gateway]
TheSight = NamedDependency[Sight]
Caller = NamedDependency[Principal]
Limit = Annotated[int, QueryParameter(ge=1, le=10_000, description="The most items in one reply.")]
Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"\S")]
Text = Annotated[str, Meta(max_length=200)]
Moment = Annotated[datetime, Meta(tz=True)]

DEFAULT_LIMIT = 1000
FILES = ["application/octet-stream", "multipart/form-data"]
"""What a route `takes` if its body is a file."""


class Body(Struct, forbid_unknown_fields=True, kw_only=True):
    """A misspelt field is refused: ignoring `birthdate` would give a child adult limits."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not UNSET}


class Page(Struct, Generic[T]):
    items: list[T]
    next: str | None = None


def page(request: Request, found: list[T], limit: int, cursor: Callable[[T], str]) -> Page[T]:
    """Return a page of `found`, which holds one item more than `limit` if more follow."""
    items = found[:limit]
    if len(found) <= limit:
        return Page(items)
    query = public_query(request) | {"after": cursor(items[-1])}
    return Page(items, str(request.url.with_replacements(query=urlencode(query))))


def keeping(whole: Page[T], shown: Callable[[T], bool]) -> Page[T]:
    """Thin a page that came from the store. It can be left empty, and still have a next."""
    return Page(list(filter(shown, whole.items)), whole.next)


def page_by_id(request: Request, everything: list[Any], limit: int, after: str | None) -> Page[Any]:
    """Return a page of records that are all in memory, oldest first."""
    found = sorted(
        (each for each in everything if each.id > (after or "")), key=lambda each: each.id
    )
    return page(request, found, limit, lambda each: each.id)


async def page_of_filed(
    request: Request,
    gateway: Gateway,
    kind: type[R],
    patient_id: str,
    limit: int,
    after: str | None,
) -> Page[R]:
    """Return a page of a patient's stored records, newest first."""
    gateway.registry.patients[patient_id]
    found = await asyncio.to_thread(
        gateway.store.queries.filed, kind, patient_id, before=read_cursor(after), limit=limit + 1
    )

    def cursor(record: R) -> str:
        _, time = record.filed_under
        assert time is not None  # It was found by that time.
        return time_cursor(time, record.id)

    return page(request, found, limit, cursor)


def time_cursor(time: datetime, item_id: object) -> str:
    return f"{time.timestamp():.3f}_{item_id}"


def read_cursor(after: str | None) -> tuple[float, str]:
    """Undo `time_cursor`. With no cursor, return one after everything."""
    time, _, item_id = (after or f"{FOREVER}_").partition("_")
    try:
        if abs(float(time)) <= FOREVER:
            return float(time), item_id
    except ValueError:
        pass
    raise InvalidError("after must be taken from the `next` of an earlier reply")
