"""A gateway's side of sharing the audit log. Its own entries go with the rest of sync."""

import asyncio
from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Struct

from fogward.domain.audit import AuditEntry
from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import FogwardError
from fogward.domain.time import Clock
from fogward.gateway.audit.log import AuditLog
from fogward.gateway.uplink.link import Call, Link
from fogward.security import tangle
from fogward.store import audit as stored
from fogward.store.store import Store

EVERY_S = 30.0
MOST_ENTRIES = 500

_Key = Annotated[str, Meta(max_length=500)]


class Offer(Struct):
    key: _Key
    has: Annotated[str, Meta(max_length=64)] | None
    """The hub's last entry that the gateway is known to hold."""


class Answer(Struct):
    keys: Annotated[list[_Key], Meta(max_length=1000)]
    """The hub's, past and present."""
    entries: Annotated[list[AuditEntry], Meta(max_length=MOST_ENTRIES)]
    """What the hub has added to this site's log, oldest first."""


EXCHANGE = Call("audit", Offer, Answer)


class Exchange:
    def __init__(self, store: Store, audit: AuditLog, clock: Clock) -> None:
        self._store, self._audit, self._clock = store, audit, clock
        self._has: str | None = None
        self._flaw: Condition | None = None

    def verdicts(self) -> Verdicts:
        return {"audit_flaw": self._flaw or Sign.UNSURE}

    async def attend(self, link: Link) -> None:
        await self._store.log.settled()
        self._has = await asyncio.to_thread(self._last_held)
        while True:
            with suppress(FogwardError):  # Whatever it is, it is no reason to stop sync.
                answer = await link.call(EXCHANGE, Offer(self._audit.public_key, self._has))
                await self._take(answer)
                if len(answer.entries) == MOST_ENTRIES:
                    continue
            await asyncio.sleep(EVERY_S)

    def _last_held(self) -> str | None:
        """What was fetched over the last link may since have been lost with a damaged store."""
        queries = self._store.queries
        held = self._has and stored.holds(queries, self._has)
        return self._has if held else stored.last_from_hub(queries)

    async def _take(self, answer: Answer) -> None:
        if not answer.entries:
            return
        queries, site_id = self._store.queries, self._store.log.site_id
        await self._store.log.saved()
        keys = await asyncio.to_thread(self._audit.trusted)
        for public in answer.keys:  # They came over the link, whose other end is proved.
            if (name := tangle.key_id(public)) not in keys:
                self._audit.trust(keys.setdefault(name, public))

        def check() -> tuple[list[AuditEntry], list[tangle.Flaw]]:
            ours = [each for each in answer.entries if each.site_id == site_id]
            new = [each for each in ours if not stored.holds(queries, each.id)]
            return new, tangle.flaws(new, keys, lambda entry: stored.holds(queries, entry))

        new, flaws = await asyncio.to_thread(check)
        # One that approves a lost entry is sound itself, and is the proof of the loss.
        unsound = {flaw.entry for flaw in flaws if flaw.kind != "removed"}
        self._audit.merge([each for each in new if each.id not in unsound])
        self._has = answer.entries[-1].id
        if flaws:
            reason = f"The audit log and the hub's differ: {describe(flaws)}."
            self._flaw = Condition("medium", reason, technical=True, learned=self._clock.now())


def describe(flaws: list[tangle.Flaw]) -> str:
    more = f", and {len(flaws) - 1:,} more" if len(flaws) > 1 else ""
    return f"entry {flaws[0].entry:.12} was {flaws[0].kind}{more}"
