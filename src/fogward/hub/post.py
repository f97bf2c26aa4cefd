"""The hub's counter for post: it holds each parcel until the site it is for has signed for it.

Who sent a parcel is the link that it came by, and a link is given only what is addressed to it.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from msgspec import msgpack
from msgspec.structs import replace

from fogward.domain.errors import ThrottledError
from fogward.domain.team import HeldParcel, HeldPost, derived_id
from fogward.domain.time import DAY
from fogward.gateway.gateway import Gateway
from fogward.gateway.team import calls
from fogward.gateway.team.calls import A, Incoming, Keys, Outgoing, Posted, Q, Receipt, Taken
from fogward.gateway.team.pace import Pace
from fogward.gateway.uplink.link import Call, Link
from fogward.hub.members import Members
from fogward.hub.post_directory import Rosters
from fogward.hub.site import HubSite
from fogward.store.shredding import shredding

MOST_A_MINUTE = 600
MOST_BYTES_A_DAY = 64 << 20
"""So that no site can fill another's disk."""
MOST_HELD, MOST_HELD_BYTES = 2000, 16 << 20
"""From one site to one other."""


class Post:
    def __init__(self, own: Gateway, members: Members) -> None:
        self._own, self._rosters = own, Rosters(own.team.directory, members, own.clock)
        self._table = own.store.table(HeldPost)
        self._pace = Pace(MOST_A_MINUTE, "parcels a minute", own.clock)
        self._volume = Pace(MOST_BYTES_A_DAY, "bytes of post a day", own.clock, DAY)
        self._for: defaultdict[str, dict[str, HeldPost]] = defaultdict(dict)
        self._by_key: dict[str, HeldPost] = {}
        self._arrived: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._place = 0
        for held in self._table:
            self._index(held)

    def attend(self, site: HubSite, link: Link) -> None:
        self._answer(site.id, link)
        link.answer(calls.ROLL, partial(self._rosters.roll, site.id))
        link.answer(calls.ROSTERS, partial(self._rosters.changed, site.id))

    async def run(self) -> None:
        """The hub's own staff are served as any site's are."""
        self._answer(self._own.team.directory.site_id, line := _Inside())
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._own.team.courier.carry(line))
            tasks.create_task(self._rosters.run())

    def _answer(self, site_id: str, line: "Link | _Inside") -> None:
        line.answer(calls.HAND_IN, partial(self._hand_in, site_id))
        line.answer(calls.HOLDING, partial(self._holding, site_id))
        line.answer(calls.COLLECT, partial(self._collect, site_id))
        line.answer(calls.SIGN, partial(self._sign, site_id))

    async def _hand_in(self, origin: str, parcel: Outgoing) -> Taken:
        self._pace.count(origin)
        item, target, place = parcel.item, parcel.target, None
        if isinstance(item, Posted) and item.removal:
            # What is taken back before it is collected is never delivered.
            first = self._by_key.get(calls.letter_key(derived_id(origin, item.ref), None))
            place = self._drop(first).place if first else None
        if target == origin or self._rosters.name_of(target) is None:
            return Taken("their site is no longer with this hub")
        if place is None:
            self._check_room(origin, target)
        if isinstance(item, Posted):
            self._volume.count(origin, len(item.enclosure) + len(item.text.encode()))
        self._hold(origin, target, item, place)
        await self._own.store.log.saved()
        return Taken()

    async def _holding(self, origin: str, asked: Keys) -> Keys:
        ours = [one for one in map(self._by_key.get, asked.keys) if one and one.origin == origin]
        for held in ours:
            if self._rosters.name_of(held.target) is None:
                self._drop(held)
        return Keys([held.key for held in ours if held.key in self._by_key])

    async def _collect(self, target: str, _: bool) -> Incoming:
        waiting, arrived, store = self._for[target], self._arrived[target], self._own.store
        while True:
            while not waiting:
                arrived.clear()
                await arrived.wait()
            held = min(waiting.values(), key=lambda each: each.place)
            await store.log.saved()
            parcel_id = HeldParcel.id_for(held.id)
            parcel = await asyncio.to_thread(store.queries.record, HeldParcel, parcel_id)
            if waiting.get(held.key) is not held:
                continue
            if parcel and (site := self._rosters.name_of(held.origin)):
                item = msgpack.decode(parcel.packed, type=Outgoing).item
                return Incoming(held.key, held.origin, site, item)
            self._drop(held)

    async def _sign(self, target: str, signature: calls.Signature) -> bool:
        if held := self._for[target].get(signature.key):
            self._drop(held)
            if (receipt := signature.receipt) and receipt.letter_id == held.letter_id:
                self._hold(target, held.origin, receipt)
            await self._own.store.log.saved()
        return True

    def _check_room(self, origin: str, target: str) -> None:
        sizes = [held.size for held in self._for[target].values() if held.origin == origin]
        if len(sizes) >= MOST_HELD or sum(sizes) >= MOST_HELD_BYTES:
            raise ThrottledError("the hub holds all that it will for that site")

    def _hold(
        self, origin: str, target: str, item: Posted | Receipt, place: int | None = None
    ) -> None:
        if isinstance(item, Posted):
            letter_id = derived_id(origin, item.ref)
            key = calls.letter_key(letter_id, item.removal)
        else:
            letter_id, key = "", derived_id("receipt", origin, target, item)
        if key in self._by_key:
            return
        packed, now = msgpack.encode(Outgoing(target, item)), self._own.clock.moment()
        held = HeldPost(
            key=key,
            letter_id=letter_id,
            origin=origin,
            target=target,
            place=place or self._place + 1,
            size=len(packed),
        )
        parcel = HeldParcel(id=HeldParcel.id_for(held.id), patient_id=None, time=now, packed=packed)
        self._own.store.log.put(parcel, "handed in")
        self._index(self._table.put(held, "handed in"))

    def _index(self, held: HeldPost) -> None:
        self._for[held.target][held.key] = self._by_key[held.key] = held
        self._place = max(self._place, held.place)
        self._arrived[held.target].set()

    def _drop(self, held: HeldPost) -> HeldPost:
        """If the commit fails, it comes back at the next start, and is only a repeat."""
        del self._for[held.target][held.key], self._by_key[held.key]
        self._own.store.log.execute(shredding([held.id, HeldParcel.id_for(held.id)]))
        return self._table.adopt(replace(held, dropped=True))


class _Inside:
    """A line with no wire."""

    def __init__(self) -> None:
        self._answerers: dict[str, Callable[[Any], Awaitable[Any]]] = {}

    def answer(self, call: Call[Q, A], answerer: Callable[[Q], Awaitable[A]]) -> None:
        self._answerers[call.name] = answerer

    async def call(self, call: Call[Q, A], question: Q) -> A:
        answer: A = await self._answerers[call.name](question)
        return answer
