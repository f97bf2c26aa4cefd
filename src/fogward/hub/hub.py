"""Wires the hub together: takes each gateway's link, and notices the ones that go quiet."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import (
    ConflictError,
    CredentialError,
    InvalidError,
    StoreError,
    UnavailableError,
)
from fogward.domain.sync import Member
from fogward.domain.time import MINUTE
from fogward.gateway.gateway import Gateway
from fogward.gateway.uplink.calls import HELLO, TAKE, Batch, Hello
from fogward.gateway.uplink.link import Link, LinkError
from fogward.hub.catalogue import Catalogue
from fogward.hub.cluster import ClusterWatch
from fogward.hub.district import Clinics
from fogward.hub.erasures import Erasures
from fogward.hub.learning.learning import Learning
from fogward.hub.members import Members
from fogward.hub.orders import OrderBook
from fogward.hub.post import Post
from fogward.hub.renewals import Renewals
from fogward.hub.site import HubSite
from fogward.hub.twin import Twins
from fogward.hub.views import Views
from fogward.hub.witness import Witnesses
from fogward.store import wire
from fogward.store.cassandra import setting
from fogward.store.shipment import Positions, Rows
from fogward.store.site_log import SITES_FOLDER
from fogward.store.wire import MismatchError

logger = logging.getLogger(__name__)

CATALOGUE = "catalogue.db"
QUIET_S = MINUTE
_LIVELY_S = 15.0
_THREADS = 4
_BATCHES_AT_ONCE = 2
"""Fewer than the threads, so that no site's alarm queues behind other sites' backlogs."""
_NOTE_EVERY = 30


class Hub:
    """`own` is the gateway that keeps the hub's own users, alarms and messages."""

    def __init__(self, own: Gateway) -> None:
        self.own, self._clock = own, own.clock
        self._folder = own.site.data / SITES_FOLDER
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._threads = ThreadPoolExecutor(_THREADS, "copies")
        self._in_turn = asyncio.Semaphore(_BATCHES_AT_ONCE)
        self.catalogue = Catalogue(self._folder / CATALOGUE)
        self.members = Members(own.store, own.clock)
        own.messages.directory.site_name = self._name_of
        self.orders = OrderBook(own.store, own.clock)
        self.learning = Learning(own, self._trusted_folders)
        self._views = Views(own.clock, self.learning.lend)
        self._sites: dict[str, HubSite] = {}
        self._attending: dict[str, asyncio.Task[None]] = {}
        self.on_link: list[Callable[[HubSite, Link], None]] = []
        """Each may add its answers to a new link."""
        self.on_rows: list[Callable[[HubSite, Rows], None]] = []
        """Each is told of rows that have been committed. The same row may come more than once."""
        self.more_verdicts: list[Callable[[HubSite], Verdicts]] = []
        """Each gives further alarms about a site, with the site's id as their `device_id`."""
        self.jobs: list[Callable[[], Coroutine[Any, Any, None]]] = [self._keep_time, _warm_up]
        self.witnesses = Witnesses(own, self.members)
        self.on_link.append(self.witnesses.attend)
        self.more_verdicts.append(self.witnesses.verdicts)
        self.renewals = Renewals(own, self.members)
        self.on_link.append(self.renewals.attend)
        self.twins = Twins(own, self.members, self.site)
        self.on_link.append(self.twins.attend)
        self.more_verdicts.append(self.twins.verdicts)
        self.jobs.append(self.twins.run)
        self.erasures = Erasures(own, self.catalogue, self.twins, self.members, self.site)
        self.on_rows.append(self.erasures.notice)
        self.on_link.append(lambda site, link: self.erasures.look_at(site))
        self.jobs.append(self.erasures.run)
        chosen = setting.load(own.site.data)
        self._cluster = ClusterWatch(chosen, self._outdate_views) if chosen else None
        if self._cluster:
            self.jobs.append(self._cluster.run)
            own.system.more_verdicts.append(self._cluster.verdicts)
            own.more_checks.append(self._cluster.check)
        self.on_link.append(self.learning.attend)
        self.jobs.append(self.learning.run)
        self.post = Post(own, self.members)
        self.on_link.append(self.post.attend)
        self.jobs.append(self.post.run)
        own.team.inbox.audit = self.witnesses.write
        self._load_sites()
        own.district.ledger.elsewhere = Clinics(self.catalogue, self.members, self.site, own.clock)

    def site(self, site_id: str) -> HubSite:
        if site_id not in self._sites:
            folder = self._folder / self.members.all[site_id].id
            self._sites[site_id] = HubSite(
                site_id, folder, self.catalogue, self._threads, self._clock
            )
        return self._sites[site_id]

    async def view(self, site_id: str) -> Gateway:
        return await self._views.of(self.site(site_id), self.members.all[site_id])

    def revoke(self, site_id: str, by: str) -> Member:
        """End a gateway's access at once. What it has sent stays."""
        self.hang_up(site_id)
        return self.members.revoke(site_id, by)

    def hang_up(self, site_id: str) -> None:
        if attending := self._attending.get(site_id):
            attending.cancel()

    async def attend(self, token: str, link: Link) -> None:
        """Serve a gateway for as long as its link lasts."""
        member = self.members.identify(token)
        if member is None:
            raise CredentialError("its enrolment was revoked, or the hub does not know it")
        site, receiving = self.site(member.id), asyncio.create_task(_receive(link))
        link.answer(HELLO, partial(self._greet, site, link, receiving, token))
        try:
            await asyncio.wait([receiving])
        finally:
            receiving.cancel()
            if self._attending.get(site.id) is receiving:
                del self._attending[site.id]
                site.link = None
                await site.close()

    @asynccontextmanager
    async def running(self, *, watching: bool = True) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(job()) for job in self.jobs if watching]
        try:
            yield
        finally:
            tasks += self._attending.values()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await asyncio.gather(*(site.close() for site in self._sites.values()))
            with suppress(StoreError):
                self._note_heard()
            self._threads.shutdown()
            self.catalogue.close()
            if self._cluster:
                self._cluster.close()

    def review(self) -> None:
        """Bring the hub's own alarms about its sites up to date."""
        for member in self.members.all:
            self.own.alarms.report(member.id, None, self._verdicts(member, self.site(member.id)))

    async def _greet(
        self, site: HubSite, link: Link, receiving: asyncio.Task[None], token: str, hello: Hello
    ) -> Positions:
        member = self.members.identify(token)
        if member is None or any(origin.site != site.id for origin in hello.origins):
            raise CredentialError("its store is not the one that joined; enrol it again")
        lively = site.link and self._clock.steady() - site.heard < _LIVELY_S
        if lively and site.hello and site.hello.origins != hello.origins:
            raise ConflictError(f"another gateway is linked as {member.name}")
        if hello.zone and hello.zone != member.zone:
            self.members.all.change(member, "zone changed", zone=_checked_zone(hello.zone))
        if self._attending.get(site.id) is not receiving:
            self.hang_up(site.id)
        self._attending[site.id], site.link = receiving, None
        positions = await site.greet(hello)
        link.answer(TAKE, partial(self._take, site, link))
        for listener in self.on_link:
            listener(site, link)
        return positions

    async def _take(self, site: HubSite, link: Link, batch: Batch) -> bool:
        shipment, standing, arrived = batch.shipment, batch.standing, self._clock.now()
        refusal = None
        if shipment.through or shipment.tables:
            try:
                async with self._in_turn if standing else nullcontext():
                    # Rows that are committed never come again, so a cut link must not hide them.
                    await asyncio.shield(self._commit(site, batch))
            except MismatchError:
                return False
            except UnavailableError as error:
                refusal = error  # The link itself is well, and goes on carrying alarms and orders.
        if standing:
            site.note(standing, arrived)
        # Its answers are set up once it sends, so only now may the hub call it.
        site.link, site.heard = link, self._clock.steady()
        self.orders.deliver(site)
        if refusal:
            raise refusal
        if standing or shipment.tables:
            site.confirmed = self._clock.now()
        return True

    async def _commit(self, site: HubSite, batch: Batch) -> None:
        more = batch.standing.rows > 0 if batch.standing else None
        rows = await site.take(batch.shipment, more=more)
        for listener in self.on_rows:
            try:
                listener(site, rows)
            except Exception:
                logger.exception("A listener failed at new rows.")

    def _verdicts(self, member: Member, site: HubSite) -> Verdicts:
        verdicts: Verdicts = {"gateway_quiet": Sign.CLEAR}
        if member.digest and (site.hello or site.confirmed or self._is_overdue(member)):
            if self._clock.steady() - site.heard > QUIET_S:
                reason = f"Nothing is coming from {member.name}, so its alarms cannot be seen here."
                verdicts["gateway_quiet"] = _about(site, reason)
            elif site.link is None:
                verdicts["gateway_quiet"] = Sign.UNBROKEN
        if site.trouble:
            time, what = site.trouble
            verdicts["sync_trouble"] = _about(site, f"{member.name}: {what}.", time)
        for more in self.more_verdicts:
            verdicts |= more(site)
        return verdicts

    def _name_of(self, site_id: str) -> str | None:
        member = self.members.all.get(site_id)
        return member.name if member else None

    def _is_overdue(self, member: Member) -> bool:
        """A gateway that was enrolled while it was stopped is given time to be started."""
        return self._clock.now() - member.joined.timestamp() > 15 * MINUTE

    async def _keep_time(self) -> None:
        for number in count(1):
            await asyncio.sleep(1)
            try:
                self.review()
                if number % _NOTE_EVERY == 0:
                    await asyncio.to_thread(self._note_heard)
            except Exception:
                logger.exception("A timer of the hub's failed.")

    def _outdate_views(self) -> None:
        for site in self._sites.values():
            site.rows_version += 1

    def _trusted_folders(self) -> dict[str, Path]:
        """A gateway that was revoked teaches nothing."""
        return {each.name: self.site(each.id).folder for each in self.members.all if each.digest}

    def _note_heard(self) -> None:
        self.catalogue.note_heard({site.id: site.confirmed for site in list(self._sites.values())})

    def _load_sites(self) -> None:
        heard = self.catalogue.heard()
        for member in self.members.all:
            site = self.site(member.id)
            if member.id not in heard:
                site.catalogue_again()
            written = site.path.stat().st_mtime if site.path.exists() else None
            site.confirmed = written and (heard.get(member.id) or written)


async def _warm_up() -> None:
    await asyncio.to_thread(wire.warm_up)


async def _receive(link: Link) -> None:
    with suppress(LinkError):
        await link.run()


def _about(site: HubSite, reason: str, learned: float | None = None) -> Condition:
    return Condition("medium", reason, device_id=site.id, technical=True, learned=learned)


def _checked_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (LookupError, ValueError, OSError):
        raise InvalidError(f"the hub does not know the time zone {name!r}") from None
