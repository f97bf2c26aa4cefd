"""One site at the hub: its copy of the log, its link, and what was last heard from it."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from fogward.domain.errors import FogwardError, StoreError, UnavailableError
from fogward.domain.sync import Standing
from fogward.domain.time import MINUTE, Clock
from fogward.gateway.uplink.calls import Hello
from fogward.gateway.uplink.link import Link
from fogward.hub.catalogue import KINDS, Catalogue
from fogward.store.copies import open_copy
from fogward.store.copy import Copy, DivergedError
from fogward.store.erased import unerased
from fogward.store.rows import as_json
from fogward.store.shipment import Part, Positions, Rows, Shipment
from fogward.store.store import FILE_NAME
from fogward.store.wire import MismatchError, Row

logger = logging.getLogger(__name__)

T = TypeVar("T")

_REPORT_AGAIN_S = 10 * MINUTE
_CLOCKS_AGREE_S = 3.0
IN_TOUCH_S = 30.0
"""A gateway that is linked says something more often than this, however slow its link."""
_NEWEST = "SELECT events.* FROM records JOIN events ON events.id = event WHERE"
_AMONG = "(SELECT value FROM json_each(?))"


class HubSite:
    def __init__(
        self, site_id: str, folder: Path, catalogue: Catalogue, threads: Executor, clock: Clock
    ) -> None:
        self.id, self.folder = site_id, folder
        self._catalogue, self._threads, self._clock = catalogue, threads, clock
        self._copy: Copy | None = None
        self._turn = asyncio.Lock()
        self._catching_up = False
        self._following: Hello | None = None
        """The greeting whose answer still says what the copy holds."""
        self.link: Link | None = None
        self.hello: Hello | None = None
        self.standing = Standing()
        self.confirmed: float | None = None
        """When a batch was last confirmed."""
        self.heard = clock.steady()
        """The same on the steady clock, or when the hub started if that is later."""
        self.records_version = self.rows_version = 0
        """These change when records arrive, and when anything does."""
        self.clock_ahead_s = 0.0
        """By how much the gateway's clock is ahead of the hub's, if that is enough to matter."""
        self.catch_ups = 0
        """How often a backlog has ended."""
        self.trouble: tuple[float, str] | None = None
        """When something was last put aside for a person to look at, and what."""

    @property
    def path(self) -> Path:
        return self.folder / FILE_NAME

    @property
    def in_touch(self) -> bool:
        """Whether the copy's alarms can be taken for the site's present ones."""
        return self.link is not None and self._clock.steady() - self.heard < IN_TOUCH_S

    def note(self, standing: Standing, arrived: float) -> None:
        """Take in what the gateway said of itself, in a batch that arrived at this time."""
        self.catch_ups += bool(self.standing.rows and not standing.rows)
        self.standing = standing
        # A large batch is slow to arrive, which would pass for a clock that is behind.
        if standing.clock is not None:
            gap = standing.clock - arrived - self.clock_ahead_s
            if gap > _CLOCKS_AGREE_S or (gap < -_CLOCKS_AGREE_S and not standing.rows):
                self.clock_ahead_s += gap

    async def with_copy(self, job: Callable[[Copy], T]) -> T:
        """Run a job on a thread, with the copy to itself. It finishes even if the caller goes."""
        return await asyncio.shield(self._in_turn(lambda: job(self._opened())))

    async def greet(self, hello: Hello) -> Positions:
        self.hello = hello
        return await asyncio.shield(self._in_turn(lambda: self._follow(hello)))

    async def take(self, shipment: Shipment, *, more: bool | None) -> Rows:
        """Commit a shipment, and return its rows.

        `more` says whether others are close behind. It is None for one that comes out of turn.
        """
        hello = self.hello
        return await asyncio.shield(self._in_turn(lambda: self._take(hello, shipment, more)))

    async def close(self) -> None:
        """Let go of the copy's file until it is next needed."""
        await asyncio.shield(self._in_turn(self._close))

    async def replace(self, part: Part, old: Row | None, new: Row | None) -> None:
        """Repair one row of the copy."""

        def repair(copy: Copy) -> None:
            copy.replace(part, old, new)
            if part == "events":
                ids = [row[3] for row in (old, new) if row]
                events = copy.rows(f"{_NEWEST} records.id IN {_AMONG}", (as_json(ids),))
                self._catalogue.forget(self.id, ids)
                self._catalogue.enter(self.id, events)
            self.records_version += 1

        await self.with_copy(repair)

    def catalogue_again(self) -> None:
        """Enter what the copy holds in a catalogue that lacks it."""
        query = f"{_NEWEST} records.kind IN {_AMONG}"
        if self.path.exists():
            # One bad copy must not stop the hub. Its gateway's next greeting deals with it.
            with suppress(DivergedError, StoreError):
                self._catalogue.enter(self.id, self._opened().rows(query, (as_json(list(KINDS)),)))
            self._close()

    async def _in_turn(self, job: Callable[[], T]) -> T:
        async with self._turn:
            return await asyncio.get_running_loop().run_in_executor(self._threads, job)

    def _take(self, hello: Hello | None, shipment: Shipment, more: bool | None) -> Rows:
        if hello is not self._following:  # Its positions would pass over what a new copy lacks.
            raise StoreError("the hub must say again what it holds")
        try:
            rows = shipment.unpack()
            events = unerased(self._opened(), "events", rows.tables.get("events", []))
            # The catalogue first: if the copy then fails, these come again.
            self._catalogue.enter(self.id, events)
            unfit = self._opened().take(rows, self._clock.now())
        except DivergedError as error:
            self._supersede(error)
            raise
        except FogwardError as error:
            # The hub has one alarm for a Cassandra that is down, and not one for each site.
            if not isinstance(error, MismatchError | UnavailableError):
                self._report(f"sync has stopped, as {str(error).rstrip('.')}")
            raise
        if unfit:
            self._report(f"{unfit} of its rows could not be stored, and are set aside in its copy")
        for what in rows.left_out[:3]:
            self._report(f"the hub will lack some rows, as {what:.200}")
        if more is not None:
            self._rest(more)
        self.records_version += bool(events)
        self.rows_version += 1
        return rows

    def _rest(self, more: bool) -> None:
        if self._catching_up and not more:
            self._close()  # A backlog leaves megabytes in each site's connection.
        elif not more:
            self._opened().rest()
        self._catching_up = more

    def _follow(self, hello: Hello) -> Positions:
        try:
            positions = self._opened().follow(hello.origins, hello.last_id)
        except DivergedError as error:
            self._supersede(error)
            positions = self._opened().follow(hello.origins, hello.last_id)
        except StoreError as error:
            self._report(f"sync has stopped, as {error}")
            raise
        self._following = hello
        return positions

    def _supersede(self, why: DivergedError) -> None:
        self._following = None
        self._close()
        kept = self.folder / f"superseded-{self._clock.moment():%Y%m%d-%H%M%S-%f}"
        kept.mkdir(mode=0o700)
        self._catalogue.forget(self.id)
        for file in sorted(self.folder.glob(f"{FILE_NAME}*"), reverse=True):
            file.rename(kept / file.name)
        self._report(f"{why}, so it is copied afresh; the old copy is kept as {kept.name}")
        self.records_version += 1

    def _report(self, what: str) -> None:
        time, last = self.trouble or (0.0, None)
        if what != last or abs(self._clock.now() - time) > _REPORT_AGAIN_S:
            logger.error("Site %s: %s.", self.id, what)
            self.trouble = (self._clock.now(), what)

    def _opened(self) -> Copy:
        if self._copy is None:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._copy = open_copy(self.path)
        return self._copy

    def _close(self) -> None:
        if self._copy:
            self._copy.close()
        self._copy = None
