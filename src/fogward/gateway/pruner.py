"""Keeps waveforms for their period and no longer, and follows the store's growth."""

import asyncio
import logging
import shutil
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import StoreError
from fogward.domain.storage import DEFAULT_WAVEFORM_DAYS, Retention
from fogward.domain.time import DAY, MINUTE, Clock
from fogward.gateway.uplink.uplink import CURSOR as HUB_CURSOR
from fogward.store import marks, pruning
from fogward.store.store import Store

logger = logging.getLogger(__name__)

PASS_EVERY_S = 5 * MINUTE
LOW_DISK_BYTES, LOW_DISK_SHARE = 2 << 30, 0.05
_LOOK_EVERY_S = 0.25
_REST_S = 0.02
"""Between steps, so that most commits carry no deleting even while a backlog is pruned."""


def low_disk(total_bytes: int) -> float:
    """Return the free bytes below which a disk counts as nearly full."""
    return min(LOW_DISK_BYTES, LOW_DISK_SHARE * total_bytes)


class Pruner:
    """A waveform's age is the time for which the gateway has run since it arrived."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._settings = store.table(Retention)
        last = marks.newest(store.queries)
        self._zero = clock.steady() - (last.running if last else 0)
        self._due = last.running + PASS_EVERY_S if last else 0.0
        self.growth = marks.growth(store.queries)
        self._unsent: Condition | None = None

    @property
    def days(self) -> float:
        setting = self._settings.only()
        return setting.waveform_days if setting else DEFAULT_WAVEFORM_DAYS

    def keep_for(self, days: float, by: str) -> None:
        setting = self._settings.only() or Retention()
        self._settings.put(replace(setting, waveform_days=days), "set", by)
        self._due = 0.0

    def verdicts(self) -> Verdicts:
        return {"unsent_pruned": self._unsent or Sign.UNSURE}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            if self._running >= self._due and not self._store.held_still:
                self._due = self._running + PASS_EVERY_S
                try:
                    await self._pass()
                except Exception:
                    logger.exception("Pruning failed.")

    @property
    def _running(self) -> float:
        return self._clock.steady() - self._zero

    async def _pass(self) -> None:
        log = self._store.log
        running, last_id = self._running, log.last_id
        await log.settled()
        mark = await asyncio.to_thread(marks.measure, self._store.queries, running, last_id)
        with suppress(StoreError):  # A full disk is no reason not to prune.
            await log.run_task(partial(marks.save, mark=mark))
        while self._running < self._due and not self._store.held_still and await self._step():
            await asyncio.sleep(_REST_S)
        self.growth = await asyncio.to_thread(marks.growth, self._store.queries)

    async def _step(self) -> bool:
        log, queries = self._store.log, self._store.queries
        last_id = await asyncio.to_thread(
            marks.last_id_at, queries, self._running - self.days * DAY
        )
        plan = partial(pruning.plan, queries, f"{log.site_id}/pruning", last_id)
        step = await asyncio.to_thread(plan)
        short = step is None and await asyncio.to_thread(self._is_short_of_room)
        if short and (step := await asyncio.to_thread(plan, despite=HUB_CURSOR)):
            reason = (
                "The disk is nearly full, so the oldest waveforms are being deleted before the hub "
                "has them. Mend the link to the hub, or free some space."
            )
            self._unsent = Condition("medium", reason, technical=True, learned=self._clock.now())
        if step is None or queries is not self._store.queries:  # Damage brings a new store.
            return False
        log.clear(step, "pruned", partial(pruning.carry_out, step=step))
        while not await log.settled():  # The log tries it again with each commit.
            await asyncio.sleep(1)
        return True

    def _is_short_of_room(self) -> bool:
        disk = shutil.disk_usage(self._store.path.parent)
        return disk.free + marks.reusable(self._store.queries) < low_disk(disk.total)
