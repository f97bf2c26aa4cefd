"""What a gateway and its hub say to compare their rows, and how each end reads its own."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, Protocol, TypeVar

from msgspec import Meta, Struct, msgpack

from fogward.domain.errors import InvalidError
from fogward.domain.twins import Difference, Part, Side, TwinCheck
from fogward.gateway.uplink.link import Call
from fogward.store.shipment import TABLES, Shipment
from fogward.store.twin_absence import Absence
from fogward.store.twin_past import Gap
from fogward.store.twin_reader import Hour, Reader, Span, spans_of
from fogward.store.wire import Row

T = TypeVar("T")

BLOCK = 1 << 15
"""The most ids in one digest, and in one read."""
FAN = 32
"""The most digests in one answer, and so the parts into which a block that differs is cut."""


class Stretch(Struct, array_like=True):
    """Ids to digest, `width` at a time."""

    part: Part
    after: int
    last: int
    width: Annotated[int, Meta(ge=1, le=BLOCK)]
    seed: Annotated[bytes, Meta(max_length=32)]

    @property
    def spans(self) -> list[Span]:
        starts = range(self.after, self.last, self.width)
        if len(starts) > FAN:
            raise InvalidError(f"ask for {FAN} digests at most")
        return [(start, min(self.last, start + self.width)) for start in starts]


class Digests(Struct, array_like=True):
    each: list[bytes]
    rows: int
    following: int | None
    """The next id that is in use, so that empty stretches are passed over."""


class Chosen(Struct, array_like=True):
    part: Part
    ids: Annotated[list[int], Meta(max_length=FAN)]
    theirs: dict[int, bytes] = {}
    """The asker's versions, by which this end can tell whether it has let them go."""


class Versions(Struct, array_like=True):
    rows: dict[int, bytes]
    """By id, in MessagePack."""
    taken: list[int]
    """The ids that belong to a row of another sort, or that the gateway has not given out."""
    absent: list[int]
    """The ids of the rows that may rightly be missing."""


class Result(Struct):
    check: TwinCheck
    open_ids: list[str]


class Wanted(Struct):
    gaps: Annotated[list[Gap], Meta(min_length=1)]
    in_force: bool = False
    """Asks for the gaps' names and current records, and not for the first gap's next rows."""
    plain: bool = False


class Portion(Struct):
    shipment: Shipment
    pruned: list[Hour]


# A hub makes these calls.
DIGEST = Call("digest", Stretch, Digests)
VERSIONS = Call("versions", Chosen, Versions)
DIFFERS = Call("differs", list[Difference], dict[str, str])
"""The gateway keeps each, and repairs those that are settled. It answers with any refusals."""
CHECKED = Call("checked", Result, list[str])
"""Answered with the open differences that the gateway has not heard of."""

# A gateway makes these.
CHECK = Call("check", bool, TwinCheck)
PAST = Call("past", Wanted, Portion)


class Reading(Protocol):
    def __call__(self, job: Callable[[Reader], T], /) -> Awaitable[T]:
        """Run a job on a thread."""


class End:
    """One end's rows, for the length of one check. Every read is short, and off the event loop."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.absence = Absence()

    async def learn(self) -> None:
        await self._reading(self.absence.learn_erasures)
        while await self._reading(self.absence.learn):
            pass

    async def digests(self, stretch: Stretch) -> Digests:
        part, spans = stretch.part, stretch.spans
        if part == "chunks":
            await self.learn()

        def digest(reader: Reader, some: list[Span]) -> list[tuple[int, bytes]]:
            left = (self.absence.split(part, span)[0] for span in some)
            return [reader.digest(part, each, stretch.seed) for each in left]

        found, step = [], BLOCK // stretch.width
        following = await self._reading(lambda reader: reader.next_id(part, stretch.after))
        if following is None or following > stretch.last:
            return Digests([b""] * len(spans), 0, following)
        for start in range(0, len(spans), step):
            found += await self._reading(partial(digest, some=spans[start : start + step]))
        following = await self._reading(lambda reader: reader.next_id(part, stretch.last))
        return Digests([each for _, each in found], sum(rows for rows, _ in found), following)

    async def versions(self, chosen: Chosen) -> Versions:
        def read(reader: Reader) -> tuple[dict[int, bytes], list[int]]:
            found = reader.read(chosen.part, spans_of(chosen.ids))
            rows = {row[0]: msgpack.encode(row) for row in found}
            lacking = [each for each in chosen.ids if each not in rows and chosen.part != "names"]
            taken = [
                row_id
                for row_id in lacking
                if any(reader.next_id(table, row_id - 1) == row_id for table in TABLES)
            ]
            return rows, taken

        rows, taken = await self._reading(read)
        await self.learn()  # Afterwards, for what was pruned a moment ago.
        return Versions(rows, taken, self.absent(chosen.part, chosen.theirs | rows))

    def absent(self, part: Part, versions: dict[int, bytes]) -> list[int]:
        rows = filter(None, map(row_of, versions.values()))
        return [row[0] for row in rows if self.absence.rightly_absent(part, row)]


def row_of(version: bytes | None) -> Row | None:
    return None if version is None else msgpack.decode(version, type=tuple[Any, ...])


def rows_of(difference: Difference, keep: Side) -> tuple[Row | None, Row | None]:
    """Return the version that is to go, and the one that is to stay."""
    gateway, hub = row_of(difference.gateway), row_of(difference.hub)
    return (hub, gateway) if keep == "gateway" else (gateway, hub)
