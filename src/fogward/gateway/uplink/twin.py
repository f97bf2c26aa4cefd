"""A gateway's part in the twin check: it answers the hub, keeps the evidence, and alarms."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

import apsw
from msgspec.structs import replace

from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import ConflictError, FogwardError, NotFoundError, StoreError
from fogward.domain.time import MINUTE, Clock
from fogward.domain.twins import Difference, Findings, TwinCheck
from fogward.gateway.monitor import Monitor
from fogward.gateway.uplink import twin_calls as calls
from fogward.gateway.uplink.link import Link, LinkError
from fogward.gateway.uplink.twin_calls import (
    Chosen,
    Digests,
    End,
    Result,
    Stretch,
    Versions,
    rows_of,
)
from fogward.gateway.uplink.twin_in_force import InForce
from fogward.gateway.uplink.twin_past import fetch_past, read_own
from fogward.gateway.uplink.uplink import Job
from fogward.gateway.waveforms import WaveformStage
from fogward.store import twin_past, twin_repair
from fogward.store.batch import Task
from fogward.store.database import SEQUENCE_BITS
from fogward.store.shipment import Rows
from fogward.store.store import Store
from fogward.store.wire import Row

logger = logging.getLogger(__name__)

_PAST_WITHIN_S = 5.0


class Twin:
    def __init__(
        self,
        store: Store,
        in_force: InForce,
        monitor: Monitor,
        waveforms: WaveformStage,
        clock: Clock,
        on_past: Callable[[], Awaitable[None]],
    ) -> None:
        """`on_past` is called once rows of its past have all come back."""
        self._store, self._in_force, self._clock = store, in_force, clock
        self._monitor, self._waveforms = monitor, waveforms
        self.open, self._checks = store.table(Difference), store.table(TwinCheck)
        self._findings = Findings(None)
        self._link: Link | None = None
        self._seed, self._end = b"", End(partial(read_own, store))
        self._whole = asyncio.Event()
        self._returned: float | None = None
        """When records of its past last came back."""
        self.past_rows = 0
        """How many rows of its past have come back since the gateway started."""
        self._on_past, self._past_told = on_past, 0

    @property
    def last(self) -> TwinCheck | None:
        return self._checks.only()

    @property
    def fetching(self) -> bool:
        return self._link is not None and not self._whole.is_set()

    async def check(self) -> TwinCheck:
        """Ask the hub for a check now."""
        if self._link is None:
            raise StoreError("there is no link to a hub, so nothing can be compared")
        try:
            return await self._link.call(calls.CHECK, True)
        except LinkError:
            raise StoreError("the link to the hub broke during the check") from None

    def verdicts(self) -> Verdicts:
        verdicts = self._findings.verdicts(list(self.open), "")
        reason = (
            "Records have come back from the hub. Check that each patient and device is as it "
            "should be." + self._in_force.need_a_restart * " Some take effect at the next restart."
        )
        returned = Condition("medium", reason, technical=True, learned=self._returned)
        return verdicts | {"records_returned": returned if self._returned else Sign.UNSURE}

    async def attend(self, link: Link) -> None:
        link.answer(calls.DIGEST, self._digests)
        link.answer(calls.VERSIONS, self._versions)
        link.answer(calls.DIFFERS, lambda told: asyncio.shield(self._differs(told)))
        link.answer(calls.CHECKED, self._checked)
        self._link = link
        try:
            await self._recover(link)
            self._whole.set()
            await asyncio.Future()
        finally:
            self._link = None
            self._whole.clear()

    async def once_whole(self, job: Job, link: Link) -> None:
        """Run a job that would take rows still on their way back for lost ones."""
        await self._whole.wait()
        await job(link)

    async def _recover(self, link: Link) -> None:
        """A failure here must not end the link, or sync would stop with it."""
        before = self.past_rows
        while True:
            try:
                await fetch_past(self._store, link, self._save_past, self._clock)
                if (rows := self.past_rows) > self._past_told:
                    await self._on_past()
                    self._past_told = rows
                break
            except NotFoundError:  # The hub is too old to give it.
                return
            except FogwardError as error:
                logger.warning("The past could not be fetched from the hub: %s.", error)
                await asyncio.sleep(MINUTE)
        if self.past_rows > before:
            logger.info("%s rows have come back from the hub.", self.past_rows - before)
            for chart in list(self._monitor.patients):
                self._monitor.recall(chart, self._store.queries)
                await asyncio.sleep(0)

    async def _save_past(self, rows: Rows, task: Task) -> None:
        if rows.tables.get("chunks"):
            self._waveforms.floor = self._store.log.origins[-1].key << SEQUENCE_BITS
        filed = {filing.event for filing in rows.filings}
        events = [row for row in rows.tables.get("events", []) if row[0] in filed]
        await asyncio.shield(self._commit(task, events))
        self.past_rows += sum(map(len, rows.tables.values()))

    async def _commit(self, task: Task, events: list[Row]) -> None:
        if await self._in_force.commit(task, events):
            self._returned = self._clock.now()

    async def _digests(self, stretch: Stretch) -> Digests:
        try:
            async with asyncio.timeout(_PAST_WITHIN_S):
                await self._whole.wait()
        except TimeoutError:
            raise ConflictError("the gateway is still getting its past back from the hub") from None
        if stretch.seed != self._seed:
            self._seed, self._end = stretch.seed, End(partial(read_own, self._store))
        return await self._end.digests(stretch)

    async def _versions(self, chosen: Chosen) -> Versions:
        versions, log = await self._end.versions(chosen), self._store.log
        last = log.names.last if chosen.part == "names" else log.last_id
        versions.taken += [each for each in chosen.ids if not 0 < each <= last]
        return versions

    async def _differs(self, told: list[Difference]) -> dict[str, str]:
        """Save the evidence before anything is overwritten."""
        refused: dict[str, str] = {}
        told = [replace(each, site_id=self._store.log.site_id) for each in told]
        for each in told:
            if self.open.get(each.id) is None:
                self.open.put(replace(each, settled=None, kept=None, by=None), "found")
        if changes := [(each, *rows_of(each, each.kept)) for each in told if each.kept]:
            events: list[Row] = []
            for each, old, new in changes:
                if each.table == "events":
                    events += filter(None, (old, new))
                elif each.table == "names" and new:
                    self._store.log.names.rename(*new)
            await self._commit(partial(_repair, changes=changes, refused=refused), events)
        done = [each for each in told if each.settled and each.id not in refused]
        for each in done:
            self.open.put(each, "settled", each.by)
        self._findings.note(done, "")
        await self._store.log.saved()
        return refused

    async def _checked(self, result: Result) -> list[str]:
        self._checks.put(replace(result.check, id=f"{self._store.log.site_id}/twin"), "checked")
        still_open = set(result.open_ids)
        for each in self.open:
            if each.id not in still_open:
                self.open.change(each, "settled", settled=self._clock.moment())
        return [each for each in result.open_ids if self.open.get(each) is None]


def _repair(
    db: apsw.Connection,
    changes: list[tuple[Difference, Row | None, Row | None]],
    refused: dict[str, str],
) -> None:
    """A task that raised would fail the readings that share its transaction."""
    with twin_past.receiving(db):
        for each, old, new in changes:
            try:
                twin_repair.replace(db, each.table, old, new, receipts=True)
            except ConflictError as error:
                refused[each.id] = str(error)
