"""Passes phones' requests to their gateways, in lanes, so that nothing holds up a call for help."""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

from fogward.domain.errors import FogwardError, StoreError, ThrottledError
from fogward.gateway.uplink.link import Link
from fogward.gateway.uplink.phone_calls import ANSWERS, PHONE, FromPhone, ToPhone
from fogward.hub.hub import Hub

_MOST_SECRETS = 100_000
_REFUSAL_STANDS_S = 60.0


class Lane(NamedTuple):
    name: str
    width: int
    """How many may be on one site's link at once. Together they leave room for the hub's own."""
    burst: int
    every_s: float
    """One secret may ask `burst` times at once, and then this often."""
    patience_s: float


CALLS = Lane("calls", 24, 20, 1, 4)
ENTRIES = Lane("entries", 8, 60, 1, 5)
JOINS = Lane("joins", 4, 5, 5, 10)  # A reply that comes too late has still spent the code.
READS = Lane("reads", 8, 60, 1, 5)
REPORTS = Lane("reports", 2, 12, 5, 18)


class Lanes:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._clock = hub, hub.own.clock
        self._room: dict[tuple[str, Lane], asyncio.Semaphore] = {}
        self._rested: OrderedDict[tuple[str, Lane], float] = OrderedDict()
        """When each secret will have its whole burst again."""
        self._refused: OrderedDict[str, tuple[float, int]] = OrderedDict()
        self._stalled: dict[str, tuple[Link, int]] = {}
        """The links that have let a request time out, and how much they had brought by then."""

    async def ask(self, site_id: str, stamped: str, lane: Lane, asking: FromPhone) -> ToPhone:
        """Return the gateway's reply within the lane's patience, or say that there is none."""
        until, status = self._refused.get(stamped, (float("-inf"), 0))
        if self._clock.steady() < until:
            return ToPhone(status)
        link = self._hub.site(site_id).link
        # A dead link looks up for a while. A call is tried even so.
        if link is None or (
            lane != CALLS and self._stalled.get(site_id) == (link, link.received_bytes)
        ):
            raise StoreError("the clinic cannot be reached just now")
        self._count(stamped, lane)
        before = link.received_bytes
        try:
            async with asyncio.timeout(lane.patience_s):
                reply = await self._in_lane(site_id, link, lane, asking)
        except (TimeoutError, FogwardError):
            if link.received_bytes == before:
                self._stalled[site_id] = link, before
            raise StoreError("the clinic did not answer") from None
        self._stalled.pop(site_id, None)
        if reply.status == (404 if asking.path in ANSWERS else 401):
            self._refused[stamped] = self._clock.steady() + _REFUSAL_STANDS_S, reply.status
            if len(self._refused) > _MOST_SECRETS:
                self._refused.popitem(last=False)
        return reply

    async def _in_lane(self, site_id: str, link: Link, lane: Lane, asking: FromPhone) -> ToPhone:
        room = self._room.setdefault((site_id, lane), asyncio.Semaphore(lane.width))

        def leave(done: asyncio.Task[ToPhone]) -> None:
            room.release()
            with suppress(asyncio.CancelledError):
                done.exception()

        await room.acquire()
        # One that is given up on is still on the link, so it keeps its place until it is answered.
        call = asyncio.create_task(link.call(PHONE, asking))
        call.add_done_callback(leave)
        await asyncio.wait([call])
        return call.result()

    def _count(self, stamped: str, lane: Lane) -> None:
        now, key = self._clock.steady(), (stamped, lane)
        rested = max(now, self._rested.get(key, now)) + lane.every_s
        if rested - now > lane.burst * lane.every_s:
            raise ThrottledError("this phone has asked too often; wait a few seconds")
        self._rested[key] = rested
        self._rested.move_to_end(key)
        if len(self._rested) > _MOST_SECRETS:
            self._rested.popitem(last=False)
