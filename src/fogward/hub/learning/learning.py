"""Starts an attempt when verdicts have gathered or an admin asks, and acts on the gate's answer."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from fogward.analysis.kinds import KINDS, kind_named
from fogward.domain.errors import ConflictError, FogwardError, InvalidError
from fogward.domain.models import Candidate, Trial
from fogward.domain.time import MINUTE
from fogward.gateway.gateway import Gateway
from fogward.gateway.models.in_use import ECG_KINDS, QUICK_KINDS
from fogward.gateway.uplink.link import Link
from fogward.gateway.uplink.models import MODEL_FILES, MODELS
from fogward.hub.learning import jobs, verdicts
from fogward.hub.learning.editions import Editions
from fogward.hub.learning.jobs import Job
from fogward.hub.learning.verdicts import TAUGHT_BY
from fogward.hub.site import HubSite
from fogward.models import packages
from fogward.models.packages import Files

logger = logging.getLogger(__name__)

FOLDER = "reference"
FEWEST_NEW, GROWTH = 100, 0.2
"""It retrains after this many new verdicts, or this share of the last count if that is more."""
LOOK_EVERY_S = 10 * MINUTE


class _Request(NamedTuple):
    offered: Files | None = None
    by: str | None = None


class Learning:
    """One attempt runs at a time."""

    def __init__(self, own: Gateway, sites: Callable[[], dict[str, Path]]) -> None:
        self._own, self._clock, self._sites = own, own.clock, sites
        self.editions = Editions(own.store, own.clock)
        self.counts = dict.fromkeys(TAUGHT_BY, 0)
        """Of verdicts, at the last look."""
        self.waiting: dict[str, _Request] = {}
        """By kind. The first is under way."""
        self._asked = asyncio.Event()
        self._running = False

    def attend(self, site: HubSite, link: Link) -> None:
        link.answer(MODELS, self.editions.offer)
        link.answer(MODEL_FILES, self.editions.files)

    def lend(self, view: Gateway) -> None:
        """Have a view of a site work things out with the site's models, where the hub has them."""
        for kind in (*QUICK_KINDS, *ECG_KINDS):
            for kept in view.models.kept(kind)[:1]:
                if package := self.editions.package(kept.model):
                    view.models.in_use.settings.pop(kind, None)
                    view.models.in_use.packages[kind] = package

    def due_at(self, kind: str) -> int:
        """Return the count of verdicts at which a kind is next retrained."""
        trained = (each for each in self.editions.candidates(kind) if not each.offered_by)
        last = next((each.verdicts for each in trained), 0)
        return last + max(FEWEST_NEW, round(GROWTH * last))

    def retrain(self, kind: str) -> None:
        if kind not in TAUGHT_BY:
            raise InvalidError(f"verdicts teach only {' and '.join(TAUGHT_BY)}")
        self._ask(kind, _Request())

    async def offer(self, files: Files, by: str) -> str:
        """Put an admin's model to the gate, and return its kind."""
        package = await asyncio.to_thread(packages.unpack, files, None, "that was offered")
        kind = kind_named(package.kind).name
        if bar := self._bar(kind, package.version):
            raise ConflictError(bar)
        self._ask(kind, _Request(files, by))
        return kind

    async def count(self) -> None:
        for kind in TAUGHT_BY:
            self.counts[kind] = await asyncio.to_thread(
                verdicts.count, self._sites().values(), kind
            )

    async def look(self) -> None:
        """Ask for each retraining that is due."""
        await self.count()
        for kind in TAUGHT_BY:
            if self.counts[kind] >= self.due_at(kind) and jobs.has_lab():
                self.waiting.setdefault(kind, _Request())
                self._asked.set()

    async def run(self) -> None:
        self._running = True
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_EVERY_S):
                    await self._asked.wait()
            try:
                await self.look()
                while self.waiting:
                    kind = next(iter(self.waiting))
                    await self._attempt(kind, self.waiting[kind])
                    del self.waiting[kind]
            except Exception:
                logger.exception("An attempt at a new model failed.")
                self.waiting.clear()
            self._asked.clear()

    def _ask(self, kind: str, request: _Request) -> None:
        if not jobs.has_lab():
            raise ConflictError(jobs.NO_LAB)
        if not self._running:
            raise ConflictError("only a hub that is running can try a model; start it first")
        if kind in self.waiting:
            raise ConflictError(f"a {kind} model is being tried; wait for that")
        self.waiting[kind] = request
        self._asked.set()

    def _bar(self, kind: str, version: str) -> str | None:
        if version == self.editions.version(kind):
            return f"{version} is in force already"
        if self.editions.was_withdrawn(version):
            return f"{version} was rolled back, and is not promoted again"
        return None

    async def _attempt(self, kind: str, request: _Request) -> None:
        against, held = self.editions.version(kind), self.counts.get(kind, 0)
        try:
            result = await jobs.run_apart(await self._job(kind, request))
        except FogwardError as error:
            result = jobs.Result(f"The model in force cannot be read: {error}.")
        files, trial, version = request.offered or result.files, result.outcome, None
        if isinstance(trial, str):
            trial = Trial(against=against, passed=False, reason=trial)
        if files:
            version = (await asyncio.to_thread(packages.unpack, files, kind, kind)).version
            if against != self.editions.version(kind):
                trial = replace(trial, passed=False, reason=f"{against} was rolled back meanwhile.")
            elif bar := self._bar(kind, version):
                trial = replace(trial, passed=False, reason=f"{bar}.")
        candidate = Candidate(
            kind=kind,
            number=len(self.editions.candidates(kind)) + 1,
            version=version,
            layout=KINDS[kind].layout,
            digest=files.digest if files else None,
            time=self._clock.moment(),
            offered_by=request.by,
            verdicts=held,
            trial=trial,
        )
        self.editions.enter(candidate, files)
        await self._own.store.log.settled()
        logger.info(
            "%s %s. %s", "Promoted" if trial.passed else "Refused", version or kind, trial.reason
        )

    async def _job(self, kind: str, request: _Request) -> Job:
        standing = self.editions.standing(kind)
        return Job(
            kind=kind,
            current=await self.editions.files(standing[0].id) if standing else None,
            offered=request.offered,
            sites={name: str(folder) for name, folder in self._sites().items()},
            folder=str(self._own.site.data / FOLDER),
            datasets=os.environ.get("FOGWARD_DATASETS"),
        )
