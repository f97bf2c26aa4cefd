"""Finds the rows that differ between a gateway's log and the hub's copy.

Both ends digest the same blocks of ids at the same time. A block that differs is cut up, and so
on down to single rows, which are then read afresh at both ends.
"""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, AsyncIterator
from typing import NamedTuple

from fogward.domain.errors import InvalidError, TooLargeError
from fogward.domain.twins import Part, Side
from fogward.gateway.uplink.link import Link
from fogward.gateway.uplink.twin_calls import (
    BLOCK,
    DIGEST,
    FAN,
    VERSIONS,
    Chosen,
    Digests,
    End,
    Stretch,
    row_of,
)
from fogward.hub.site import HubSite
from fogward.store import twin_repair
from fogward.store.shipment import Positions
from fogward.store.twin_reader import COLUMNS, Span

_LOWEST, _HIGHEST = -(1 << 63), (1 << 63) - 1
_AHEAD_BYTES = 32 << 10
_MOST_LOT_BYTES = 8 << 20


class Found(NamedTuple):
    part: Part
    row_id: int
    gateway: bytes | None
    hub: bytes | None
    right: Side | None
    """The side whose version can be kept with no choice by a person."""


class Search:
    def __init__(self, site: HubSite, link: Link, *, gently: bool) -> None:
        """`gently` rests for as long as it works, which leaves a small gateway time to watch."""
        self._site, self._link, self._gently = site, link, gently
        self._own, self._seed = End(site.with_copy), os.urandom(16)
        self.rows = 0
        """How many of the hub's have been compared."""

    async def run(self) -> AsyncGenerator[list[Found], None]:
        """Give the differences a few at a time, each lot from one table."""
        assert self._site.hello is not None
        origins = [origin.key for origin in self._site.hello.origins]
        confirmed = await self._site.with_copy(lambda copy: copy.positions())
        for part in COLUMNS:
            starts = [_LOWEST, *(Positions().after(part, key) - 1 for key in origins[1:])]
            for origin, start, end in zip(origins, starts, [*starts[1:], _HIGHEST], strict=True):
                through = confirmed.after(part, origin)
                async for ids in self._suspects(part, (start, through), (through, end)):
                    found = await self.look_at(part, ids)
                    size = sum(len(each.gateway or b"") + len(each.hub or b"") for each in found)
                    step = FAN if size < _MOST_LOT_BYTES else 1
                    for index in range(0, len(found), step):
                        yield found[index : index + step]

    async def look_at(self, part: Part, ids: list[int]) -> list[Found]:
        """Read these rows at both ends, and return those that differ."""
        ours = await self._own.versions(Chosen(part, ids))
        try:
            theirs = await self._link.call(VERSIONS, Chosen(part, ids, ours.rows))
        except TooLargeError:
            if len(ids) == 1:
                raise
            return [found for each in ids for found in await self.look_at(part, [each])]
        absent = {*ours.absent, *theirs.absent, *self._own.absent(part, theirs.rows)}
        found = []
        for row_id in ids:
            gateway, hub = theirs.rows.get(row_id), ours.rows.get(row_id)
            if gateway == hub or row_id in absent:
                continue
            row = row_of(gateway)
            if row is not None and (len(row) != len(COLUMNS[part]) or row[0] != row_id):
                raise InvalidError(f"the gateway gave something else for {part} {row_id}")
            # No row was lost from an id that another row has, or that was never given out.
            forged = row_id in (*ours.taken, *theirs.taken)
            right = None if forged else twin_repair.who_is_right(part, row, row_of(hub))
            found.append(Found(part, row_id, gateway, hub, right))
        return found

    async def _suspects(self, part: Part, confirmed: Span, ahead: Span) -> AsyncIterator[list[int]]:
        after, last = confirmed
        while after < last:
            started = time.monotonic()
            stretch = Stretch(part, after, min(last, after + FAN * BLOCK), BLOCK, self._seed)
            ours, theirs = await self._both(stretch)
            self.rows += ours.rows
            if self._gently:
                await asyncio.sleep(time.monotonic() - started)
            async for ids in self._narrowed(stretch, ours, theirs):
                yield ids
            following = [
                each.following - 1 for each in (ours, theirs) if each.following is not None
            ]
            after = max(stretch.last, min(following, default=last))
        # Past that the hub holds only what was sent out of turn, so its own rows are the list.
        rows = await self._site.with_copy(lambda copy: copy.read(part, [ahead], _AHEAD_BYTES))
        self.rows += len(rows)
        for start in range(0, len(rows), FAN):
            yield [row[0] for row in rows[start : start + FAN]]

    async def _narrowed(
        self, stretch: Stretch, ours: Digests, theirs: Digests
    ) -> AsyncIterator[list[int]]:
        if len(theirs.each) != len(ours.each):
            raise InvalidError("the gateway gave the wrong number of digests")
        pairs = zip(stretch.spans, ours.each, theirs.each, strict=True)
        unlike = [span for span, one, other in pairs if one != other]
        if stretch.width == 1:
            yield [last for _, last in unlike]
            return
        for span in unlike:
            finer = Stretch(stretch.part, *span, stretch.width // FAN, self._seed)
            async for ids in self._narrowed(finer, *await self._both(finer)):
                yield ids

    async def _both(self, stretch: Stretch) -> tuple[Digests, Digests]:
        theirs = asyncio.ensure_future(self._link.call(DIGEST, stretch))
        try:
            return await self._own.digests(stretch), await theirs
        finally:
            theirs.cancel()
