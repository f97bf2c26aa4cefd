"""Changes made at the hub, which wait here until their site's gateway has answered them."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from fogward.domain.errors import FogwardError, ThrottledError
from fogward.domain.sync import Order
from fogward.domain.time import Clock
from fogward.gateway.uplink.calls import ORDER, Ordering, Outcome
from fogward.hub.site import HubSite
from fogward.store.store import Store

MOST_WAITING = 1000
ANSWER_WITHIN_S = 10.0


class OrderBook:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._orders = store.table(Order)
        self._waiting: defaultdict[str, list[Order]] = defaultdict(list)
        for order in self._orders:
            self._waiting[order.site_id].append(order)
        self._answers: dict[str, asyncio.Future[Outcome]] = {}
        self._couriers: dict[str, asyncio.Task[None]] = {}

    def waiting(self, site_id: str) -> list[Order]:
        return list(self._waiting.get(site_id, ()))

    async def place(self, order: Order, site: HubSite) -> Outcome | None:
        """Save an order, and return what became of it. None if it must wait."""
        if len(self._waiting[site.id]) >= MOST_WAITING:
            raise ThrottledError(f"{MOST_WAITING:,} changes are already waiting for this site")
        self._waiting[site.id].append(self._orders.put(order, "placed", order.by.name))
        answer = self._answers[order.id] = asyncio.get_running_loop().create_future()
        try:
            await self._store.log.saved()
            if courier := self.deliver(site):
                soon = {courier, answer}
                await asyncio.wait(soon, timeout=ANSWER_WITHIN_S, return_when="FIRST_COMPLETED")
            return answer.result() if answer.done() else None
        finally:
            del self._answers[order.id]

    def deliver(self, site: HubSite) -> asyncio.Task[None] | None:
        """See that a site's orders are on their way, if it has any and a link."""
        if site.id not in self._couriers and site.link and self._waiting.get(site.id):
            self._couriers[site.id] = asyncio.create_task(self._carry(site))
        return self._couriers.get(site.id)

    async def _carry(self, site: HubSite) -> None:
        """One at a time, oldest first. What fails goes again with the site's next batch."""
        waiting = self._waiting[site.id]
        try:
            with suppress(FogwardError):
                while waiting and site.link:
                    order = waiting[0]
                    age_s = abs(self._clock.now() - order.time.timestamp())
                    ordering = Ordering(order, age_s, awaited=order.id in self._answers)
                    outcome = await site.link.call(ORDER, ordering)
                    state = "refused" if outcome.cause else "done"
                    self._orders.change(waiting.pop(0), state, state=state, cause=outcome.cause)
                    if answer := self._answers.get(order.id):
                        answer.set_result(outcome)
        finally:
            del self._couriers[site.id]
