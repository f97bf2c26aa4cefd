"""One site at the hub: its copy of the log, its link, and what was last heard from it."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import TypeVar

from fogward.domain.sync import Standing
from fogward.domain.time import Clock
from fogward.gateway.uplink.calls import Hello
from fogward.gateway.uplink.link import Link
from fogward.hub.catalogue import KINDS, Catalogue
from fogward.store.copy import Copy, DivergedError
from fogward.store.rows import as_json
from fogward.store.shipment import Positions, Rows, Shipment
from fogward.store.store import FILE_NAME

logger = logging.getLogger(__name__)

T = TypeVar("T")


class HubSite:
    def __init__(
        self, site_id: str, folder: Path, catalogue: Catalogue, threads: Executor, clock: Clock
    ) -> None:
        self.id, self.folder = site_id, folder
        self._catalogue, self._threads, self._clock = catalogue, threads, clock
        self._copy: Copy | None = None
        self._turn = asyncio.Lock()
        self.link: Link | None = None
        self.hello: Hello | None = None
        self.standing = Standing()
        self.confirmed: float | None = None
        """When a batch was last confirmed."""
        self.heard = clock.steady()
        """The same on the steady clock, or when the hub started if that is later."""
        self.records_version = self.rows_version = 0
        """These change when records arrive, and when anything does."""
        self.trouble: tuple[float, str] | None = None
        """When something was last put aside for a person to look at, and what."""

    @property
    def path(self) -> Path:
        return self.folder / FILE_NAME

    async def with_copy(self, job: Callable[[Copy], T]) -> T:
        """Run a job on a thread, with the copy to itself. It finishes even if the caller goes."""
        return await asyncio.shield(self._in_turn(lambda: job(self._opened())))

    async def greet(self, hello: Hello) -> Positions:
        self.hello = hello
        return await self.with_copy(lambda copy: self._follow(copy, hello))

    async def take(self, shipment: Shipment, *, more: bool) -> Rows:
        """Commit a shipment, and return its rows. `more` says that others are close behind."""
        return await self.with_copy(lambda copy: self._take(copy, shipment, more))

    async def close(self) -> None:
        """Let go of the copy's file until it is next needed."""
        await asyncio.shield(self._in_turn(self._close))

    def catalogue_again(self) -> None:
        """Enter what the copy holds in a catalogue that lacks it."""
        query = """SELECT events.* FROM records JOIN events ON events.id = event
            WHERE records.kind IN (SELECT value FROM json_each(?))"""
        if self.path.exists():
            self._catalogue.enter(self.id, self._opened().rows(query, (as_json(list(KINDS)),)))
            self._close()

    async def _in_turn(self, job: Callable[[], T]) -> T:
        async with self._turn:
            return await asyncio.get_running_loop().run_in_executor(self._threads, job)

    def _take(self, copy: Copy, shipment: Shipment, more: bool) -> Rows:
        rows = shipment.unpack()
        events = rows.tables.get("events", [])
        # The catalogue first: if the copy then fails, these come again.
        self._catalogue.enter(self.id, events)
        if unfit := copy.take(rows, self._clock.now()):
            self._report(f"{unfit} of its rows could not be stored, and are set aside in its copy")
        if not more:
            copy.rest()
        self.records_version += bool(events)
        self.rows_version += 1
        return rows

    def _follow(self, copy: Copy, hello: Hello) -> Positions:
        try:
            return copy.follow(hello.origins, hello.last_id)
        except DivergedError as error:
            self._close()
            kept = self.folder / f"superseded-{self._clock.moment():%Y%m%d-%H%M%S-%f}"
            kept.mkdir(mode=0o700)
            self._catalogue.forget(self.id)
            for file in sorted(self.folder.glob(f"{FILE_NAME}*"), reverse=True):
                file.rename(kept / file.name)
            self._report(f"{error}, so it is copied afresh; the old copy is kept as {kept.name}")
            self.records_version += 1
            return self._opened().follow(hello.origins, hello.last_id)

    def _report(self, what: str) -> None:
        logger.error("Site %s: %s.", self.id, what)
        self.trouble = (self._clock.now(), what)

    def _opened(self) -> Copy:
        if self._copy is None:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._copy = Copy(self.path)
        return self._copy

    def _close(self) -> None:
        if self._copy:
            self._copy.close()
        self._copy = None
