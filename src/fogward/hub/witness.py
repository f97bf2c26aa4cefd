"""The hub's side of each site's audit log: it checks the gateway's entries, and adds its own."""

import asyncio
from functools import partial

from fogward.domain.audit import TRUSTED_KEY, WITNESSED, AuditEntry, Deed, Witness
from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.time import MINUTE
from fogward.gateway.audit.exchange import EXCHANGE, MOST_ENTRIES, Answer, Offer, describe
from fogward.gateway.audit.verifying import reading
from fogward.gateway.gateway import Gateway
from fogward.gateway.uplink.link import Link
from fogward.hub.members import Members
from fogward.hub.site import HubSite
from fogward.security import tangle
from fogward.store import audit as stored

WITNESS_EVERY_S = 10 * MINUTE


class Witnesses:
    """Each of the hub's entries approves its last one for that site, and the gateway's newest."""

    def __init__(self, own: Gateway, members: Members) -> None:
        self._own, self._members, self._clock = own, members, own.clock
        self._witnesses = own.store.table(Witness)
        self._witnessed: dict[str, float] = {}
        self._looked: dict[str, int] = {}
        self._flaws: dict[str, Condition] = {}

    def attend(self, site: HubSite, link: Link) -> None:
        link.answer(EXCHANGE, partial(self._exchange, site))

    def write(self, site_id: str, deed: Deed) -> None:
        """Add to a site's log, whether or not its gateway can be reached."""
        witness, store = self._of(site_id), self._own.store
        own_tip = witness.own_tip
        if (
            own_tip
            and witness.epoch != store.log.epoch
            and not stored.holds(store.queries, own_tip)
        ):
            own_tip = None
        tips = [each for each in (own_tip, witness.their_tip) if each]
        entry = self._own.audit.sign(tuple((tips * 2)[:2]), deed, site_id)
        self._witnesses.change(
            witness, "signed", own_tip=entry.id, their_tip=None, epoch=store.log.epoch
        )

    def verdicts(self, site: HubSite) -> Verdicts:
        return {"audit_flaw": self._flaws.get(site.id, Sign.UNSURE)}

    async def _exchange(self, site: HubSite, offer: Offer) -> Answer:
        await self._learn_keys(site.id, offer.key)
        if self._looked.get(site.id) != site.records_version:
            self._looked[site.id] = site.records_version
            await self._check(site)
        now = self._clock.steady()
        due = now - self._witnessed.get(site.id, float("-inf")) > WITNESS_EVERY_S
        if due and self._of(site.id).their_tip:
            self._witnessed[site.id] = now
            self.write(site.id, Deed(act=WITNESSED))
        if (tip := self._of(site.id).own_tip) == offer.has:
            return Answer([], [])
        await self._own.store.log.saved()
        entries = await asyncio.to_thread(self._since, offer.has, tip)
        return Answer(list(self._own.audit.trusted().values()), entries)

    async def _learn_keys(self, site_id: str, key: str) -> None:
        known = self._of(site_id).key
        if key == known:
            return
        tangle.key_id(key)
        self.write(site_id, Deed(act=TRUSTED_KEY, about=key, flagged=known is not None))
        self._witnesses.change(self._of(site_id), "key given", key=key)
        if known:
            self._report(site_id, "it is signed with a new key; check that someone meant that")

    async def _check(self, site: HubSite) -> None:
        witness, ours = self._of(site.id), self._own.store.queries
        roots = [witness.key or "", *self._own.audit.trusted().values()]

        def check() -> tuple[stored.Stored, list[tangle.Flaw]]:
            with reading(site.folder) as (copy, _):
                new = stored.read(copy, witness.checked, stored.received(copy))
                keys = tangle.trusted(roots, stored.vouching(copy)) if new.entries else {}
                flaws = tangle.flaws(
                    new.entries, keys, lambda id: stored.holds(copy, id) or stored.holds(ours, id)
                )
            return new, flaws

        new, flaws = await asyncio.to_thread(check)
        if flaws:
            self._report(site.id, describe(flaws))
        unsound = {flaw.entry for flaw in flaws}
        theirs = [each.id for each in new.entries if not each.site_id and each.id not in unsound]
        if new.last_event != witness.checked:
            now = self._of(site.id)
            tip = theirs[-1] if theirs else now.their_tip
            self._witnesses.change(now, "checked", checked=new.last_event, their_tip=tip)

    def _since(self, has: str | None, tip: str | None) -> list[AuditEntry]:
        """Return the oldest of the hub's entries that came after one. The first parent is ours."""
        entries = []
        while tip and tip != has and (entry := self._own.store.queries.record(AuditEntry, tip)):
            entries.append(entry)
            tip = entry.parents[0] if entry.parents else None
        return entries[::-1][:MOST_ENTRIES]

    def _report(self, site_id: str, fault: str) -> None:
        reason = f"The audit log of {self._members.all[site_id].name}: {fault}."
        self._flaws[site_id] = Condition(
            "medium", reason, device_id=site_id, technical=True, learned=self._clock.now()
        )

    def _of(self, site_id: str) -> Witness:
        name = Witness.id_for(site_id)
        return self._witnesses.get(name) or Witness(id=name)
