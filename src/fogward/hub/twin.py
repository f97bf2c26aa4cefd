"""Checks each site against its gateway in turn, keeps the evidence, and repairs."""

import asyncio
import logging
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import aclosing, suppress
from functools import partial

from msgspec.structs import replace

from fogward.domain.conditions import Verdicts
from fogward.domain.errors import ConflictError, FogwardError, NotFoundError, StoreError
from fogward.domain.time import HOUR, MINUTE
from fogward.domain.twins import Difference, Findings, Side, TwinCheck
from fogward.gateway.gateway import Gateway
from fogward.gateway.uplink import twin_calls as calls
from fogward.gateway.uplink.link import Link, LinkError
from fogward.gateway.uplink.twin_calls import End, Portion, Result, Wanted, rows_of
from fogward.hub.members import Members
from fogward.hub.site import HubSite
from fogward.hub.twin_search import Found, Search
from fogward.store import shipment, twin_past
from fogward.store.twin_reader import Reader

logger = logging.getLogger(__name__)

EVERY_S = 6 * HOUR
RETRY_S = 5 * MINUTE
MOST_OPEN, MOST_REPAIRS = 1000, 10_000
_AT_ONCE = 2


class Twins:
    def __init__(self, own: Gateway, members: Members, site: Callable[[str], HubSite]) -> None:
        self._log, self._clock, self._members, self._site = own.store.log, own.clock, members, site
        self._differences, self._checks = own.store.table(Difference), own.store.table(TwinCheck)
        self._open: defaultdict[str, dict[tuple[str, int], Difference]] = defaultdict(dict)
        for each in self._differences:
            self._open[each.site_id][each.table, each.row_id] = each
        self._findings: dict[str, Findings] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._not_before: dict[str, float] = {}
        self.failures: dict[str, str] = {}
        """By site: why its last check did not come to an end."""

    def last(self, site_id: str) -> TwinCheck | None:
        return self._checks.get(f"{site_id}/twin")

    def open(self, site_id: str) -> list[Difference]:
        return list(self._open.get(site_id, {}).values())

    def forget(self, site_id: str, ids: list[str]) -> None:
        """Let go of evidence that has been erased."""
        for each in self.open(site_id):
            if each.id in ids:
                del self._open[site_id][each.table, each.row_id]

    def running(self, site_id: str) -> bool:
        return site_id in self._turns and self._turns[site_id].locked()

    def verdicts(self, site: HubSite) -> Verdicts:
        return self._findings_of(site.id).verdicts(self.open(site.id), self._prefix(site.id))

    def attend(self, site: HubSite, link: Link) -> None:
        link.answer(calls.PAST, partial(_past, site, End(site.with_copy)))
        link.answer(calls.CHECK, lambda _: self.check(site.id))

    async def run(self) -> None:
        checks: set[asyncio.Task[None]] = set()
        async with asyncio.TaskGroup() as tasks:
            while True:
                await asyncio.sleep(1)
                for member in self._members.all:
                    if len(checks) < _AT_ONCE and self._is_due(member.id):
                        self._not_before[member.id] = self._clock.steady() + RETRY_S
                        checks.add(task := tasks.create_task(self._in_its_turn(member.id)))
                        task.add_done_callback(checks.discard)

    async def check(self, site_id: str, *, gently: bool = False) -> TwinCheck:
        """Compare every confirmed row, and repair what needs no choice."""
        async with self._turns[site_id]:
            site = self._site(site_id)
            try:
                check = await self._compare(site, self._link(site), gently=gently)
            except Exception as error:
                known = isinstance(error, FogwardError)
                self.failures[site_id] = str(error) if known else "the hub's log has the cause"
                if isinstance(error, LinkError):
                    raise StoreError(f"the check was cut short: {error}") from None
                raise
            self.failures.pop(site_id, None)
            return check

    async def settle(self, site_id: str, difference_id: str, keep: Side, by: str) -> Difference:
        """Give both ends one side's version of a row. If that side has none, the row goes."""
        async with self._turns[site_id]:
            site, difference = self._site(site_id), self._differences.get(difference_id)
            if difference is None or difference.site_id != site_id:
                raise NotFoundError(f"there is no open difference {difference_id!r:.60}")
            try:
                search = Search(site, link := self._link(site), gently=False)
                now = await search.look_at(difference.table, [difference.row_id])
                if not now or not _is_the_same(difference, now[0]):
                    raise ConflictError("that row has changed since the check; check again")
                (done,), refused = await self._repair(site, link, [(difference, keep)], by)
            except LinkError:
                raise StoreError("the link broke, so check again to see what was done") from None
            if refused:
                raise ConflictError(refused[difference_id])
            return done

    def _is_due(self, site_id: str) -> bool:
        """Each site has its own moment in the period, so the checks are spread over it."""
        if not self._site(site_id).link or self.running(site_id):
            return False
        last, shift = self.last(site_id), zlib.crc32(site_id.encode()) % EVERY_S
        since = (last.time if last else self._members.all[site_id].joined).timestamp()
        due = (self._clock.now() + shift) // EVERY_S != (since + shift) // EVERY_S
        unfinished = last is not None and not last.whole and last.repaired > 0
        return (due or unfinished) and self._clock.steady() >= self._not_before.get(site_id, 0)

    async def _in_its_turn(self, site_id: str) -> None:
        try:
            with suppress(FogwardError):  # It is kept in `failures`.
                await self.check(site_id, gently=True)
        except Exception:
            logger.exception("A twin check failed.")

    async def _compare(self, site: HubSite, link: Link, *, gently: bool) -> TwinCheck:
        started, bytes_before = self._clock.steady(), link.sent_bytes + link.received_bytes
        search, unseen = Search(site, link, gently=gently), set(self._open[site.id])
        repaired, whole = 0, True
        async with aclosing(search.run()) as lots:
            async for lot in lots:
                unseen -= {(each.part, each.row_id) for each in lot}
                choices = [(self._note(site.id, each), each.right) for each in lot]
                done, _ = await self._repair(site, link, choices, None)
                repaired += sum(each.kept is not None for each in done)
                if repaired >= MOST_REPAIRS or len(self._open[site.id]) - len(unseen) >= MOST_OPEN:
                    whole = False
                    break
        for table, row_id in unseen:
            old = self._open[site.id][table, row_id]
            if not await search.look_at(old.table, [row_id]):
                self._put(replace(old, settled=self._clock.moment()), "alike again")
        await site.with_copy(lambda copy: copy.rest())
        check = TwinCheck(
            id=f"{site.id}/twin",
            time=self._clock.moment(),
            rows=search.rows,
            seconds=round(self._clock.steady() - started, 2),
            link_bytes=link.sent_bytes + link.received_bytes - bytes_before,
            repaired=repaired,
            open=len(self._open[site.id]),
            whole=whole,
        )
        self._checks.put(check, "checked")
        if check.repaired or check.open:
            logger.error("Site %s: %s rows repaired, %s differ.", site.id, repaired, check.open)
        still_open = {each.id: each for each in self.open(site.id)}
        for unheard in await link.call(calls.CHECKED, Result(check, list(still_open))):
            if unheard in still_open:
                await link.call(calls.DIFFERS, [still_open[unheard]])
        await self._log.saved()
        return check

    def _note(self, site_id: str, found: Found) -> Difference:
        old, now = self._open[site_id].get((found.part, found.row_id)), self._clock.moment()
        if old and _is_the_same(old, found):
            return old
        if old:
            self._put(replace(old, settled=now), "changed again")
        table, row_id, gateway, hub, _ = found
        new = Difference(
            site_id=site_id, table=table, row_id=row_id, gateway=gateway, hub=hub, found=now
        )
        return self._put(new, "found")

    async def _repair(
        self,
        site: HubSite,
        link: Link,
        choices: list[tuple[Difference, Side | None]],
        by: str | None,
    ) -> tuple[list[Difference], dict[str, str]]:
        """Return the differences as they now stand, and by id why any could not be repaired."""
        await self._log.saved()  # The evidence first.
        told, refused = [], {}
        for each, keep in choices:
            try:
                if keep:
                    await site.replace(each.table, *rows_of(each, keep))
            except ConflictError as error:
                refused[each.id] = str(error)
            settled = replace(each, settled=self._clock.moment(), kept=keep, by=by)
            told.append(settled if keep and each.id not in refused else each)
        self._settle([each for each in told if each.kept == "gateway"])
        refused |= await link.call(calls.DIFFERS, told)
        self._settle([each for each in told if each.kept == "hub" and each.id not in refused])
        await self._log.saved()
        return [self._differences.get(each.id) or each for each in told], refused

    def _settle(self, done: list[Difference]) -> None:
        for each in done:
            self._put(each, "settled")
        if done:
            self._findings_of(done[0].site_id).note(done, self._prefix(done[0].site_id))

    def _put(self, difference: Difference, action: str) -> Difference:
        known, key = self._open[difference.site_id], (difference.table, difference.row_id)
        known[key] = self._differences.put(difference, action, difference.by)
        if difference.settled:
            del known[key]
        return difference

    def _link(self, site: HubSite) -> Link:
        if site.link is None:
            raise StoreError(f"{self._members.all[site.id].name} cannot be reached")
        return site.link

    def _findings_of(self, site_id: str) -> Findings:
        return self._findings.setdefault(site_id, Findings(site_id))

    def _prefix(self, site_id: str) -> str:
        return f"{self._members.all[site_id].name}: "


def _is_the_same(difference: Difference, found: Found) -> bool:
    return (difference.gateway, difference.hub) == (found.gateway, found.hub)


async def _past(site: HubSite, own: End, wanted: Wanted) -> Portion:
    def read(copy: Reader) -> Portion:
        rows, pruned = (
            (twin_past.in_force(copy, own.absence, wanted.gaps), [])
            if wanted.in_force
            else twin_past.portion(copy, own.absence, wanted.gaps[0])
        )
        return Portion(shipment.pack(rows, plain=wanted.plain), pruned)

    await own.learn()
    return await site.with_copy(read)
