"""Keeps a link to the hub up, for a gateway that is enrolled with one."""

import asyncio
import logging
import random
from collections.abc import Callable, Coroutine
from contextlib import suppress
from copy import deepcopy
from datetime import datetime
from importlib.metadata import version
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct

from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import (
    ConflictError,
    CredentialError,
    FogwardError,
    NotFoundError,
    StoreError,
)
from fogward.domain.sync import Doorway, Enrolment
from fogward.domain.time import MINUTE, Clock, span
from fogward.gateway.uplink import dialling, progress
from fogward.gateway.uplink.calls import HELLO, Hello
from fogward.gateway.uplink.link import Link
from fogward.gateway.uplink.progress import Progress
from fogward.gateway.uplink.sender import Sender, Ward
from fogward.gateway.views import Check
from fogward.store.shipment import Positions
from fogward.store.store import Store

logger = logging.getLogger(__name__)

CURSOR = "hub"
"""The stage whose cursor keeps pruning from what the hub lacks."""
FIRST_RETRY_S, LAST_RETRY_S = 0.25, 10.0
_NOTE_EVERY_S = 30.0
_VERSION = version("fogward")

Job = Callable[[Link], Coroutine[Any, Any, None]]


class SyncState(Struct, kw_only=True):
    url: str
    name: str
    cap_kbit_s: float | None
    linked: bool
    fault: str | None
    """Why there is no link."""
    confirmed: datetime | None
    """When the hub last confirmed a batch."""
    backlog_rows: int
    """An estimate, past 2,000 rows of one kind."""
    behind_s: float
    """How long ago the oldest row that the hub lacks was stored."""


class Uplink:
    def __init__(self, store: Store, zone: ZoneInfo, ward: Ward, clock: Clock) -> None:
        self._store, self._zone, self._ward, self._clock = store, zone, ward, clock
        self._enrolments = store.table(Enrolment)
        self._progress = Progress.load(store.path.parent) if self.enrolment else Progress()
        self._changed = asyncio.Event()
        self._fault: Exception = FogwardError("it has not been reached yet")
        self._noted = float("-inf")
        self.started = clock.moment()
        self.link: Link | None = None
        self.sender: Sender | None = None
        self.jobs: list[Job] = []
        """Each runs for as long as a link lasts. It sets up its answers before it first waits."""

    @property
    def enrolment(self) -> Enrolment | None:
        return self._enrolments.only()

    async def join(self, url: str, code: str, cap_kbit_s: float | None, by: str) -> None:
        """Enrol with a hub, or again with the same one."""
        url, before = dialling.hub_url(url), self.enrolment
        if before and before.url != url:
            raise ConflictError(f"this gateway is enrolled with {before.url}; leave that first")
        joined, authority = await dialling.join(url, code, self._store.log.site_id)
        if before := self.enrolment:
            self._enrolments.change(before, "replaced", by, left=True)
        enrolment = Enrolment(
            url=url,
            name=joined.name,
            token=joined.token,
            authority=authority,
            cap_kbit_s=cap_kbit_s,
            joined=self._clock.moment(),
        )
        self._enrolments.put(enrolment, "joined", by)
        self._begin_again()

    def leave(self, by: str) -> None:
        self._enrolments.change(self._enrolled(), "left", by, left=True)
        self._begin_again()

    def set_cap(self, cap_kbit_s: float | None, by: str) -> None:
        self._enrolments.change(self._enrolled(), "capped", by, cap_kbit_s=cap_kbit_s)
        self._apply_cap()

    def doorway(self) -> Doorway | None:
        """Return the way in that the hub last gave, unless it now refuses this gateway."""
        refused = self.link is None and isinstance(self._fault, CredentialError)
        return self.enrolment.doorway if self.enrolment and not refused else None

    def set_doorway(self, doorway: Doorway) -> None:
        if self._enrolled().doorway != doorway:
            self._enrolments.change(self._enrolled(), "doorway learned", doorway=doorway)

    def alarm_changed(self) -> None:
        if self.sender:
            self.sender.alarm_changed()

    async def state(self) -> SyncState:
        enrolment, confirmed = self._enrolled(), deepcopy(self._progress.positions)
        rows, oldest = await asyncio.to_thread(
            progress.backlog, self._store.queries, self._origins, confirmed
        )
        return SyncState(
            url=enrolment.url,
            name=enrolment.name,
            cap_kbit_s=enrolment.cap_kbit_s,
            linked=self.link is not None,
            fault=None if self.link else str(self._fault),
            confirmed=self._progress.confirmed,
            backlog_rows=rows,
            behind_s=round(max(0.0, self._clock.now() - oldest), 1) if oldest else 0.0,
        )

    def checks(self) -> list[Check]:
        if self.enrolment is None:
            return []
        last = self._progress.confirmed
        age = max(0.0, self._clock.now() - last.timestamp()) if last else None
        detail = "Nothing confirmed yet." if age is None else f"Last confirmed {span(age)} ago."
        if self.link is None:
            detail += f" No link: {self._fault}."
        ok = self.link is not None and age is not None and age < 2 * MINUTE
        return [Check(name="Hub", ok=ok, detail=detail)]

    def verdicts(self) -> Verdicts:
        """An outage is no alarm here, but a refusal will not mend itself."""
        if self.enrolment is None or self.link:
            return {"hub_refused": Sign.CLEAR}
        if not isinstance(self._fault, CredentialError):
            return {"hub_refused": Sign.UNSURE}
        reason = f"The hub refuses this gateway: {self._fault}. Monitoring is not affected."
        return {"hub_refused": Condition("low", reason, technical=True)}

    async def run(self) -> None:
        wait = FIRST_RETRY_S
        while True:
            self._changed.clear()
            self._check_cursor()
            confirmed = self._progress.confirmed
            if enrolment := self.enrolment:
                # A job that fails as it is cancelled hides that from its group, but not from this.
                await asyncio.gather(self._try(enrolment))
            worked = self._progress.confirmed != confirmed
            wait = FIRST_RETRY_S if worked else min(LAST_RETRY_S, 1.5 * wait)
            with suppress(TimeoutError):
                # At random, so that a hub that comes back is not met by every gateway at once.
                async with asyncio.timeout(wait * random.uniform(0.5, 1)):
                    await self._changed.wait()

    async def _try(self, enrolment: Enrolment) -> None:
        try:
            async with dialling.dialled(enrolment) as link, asyncio.TaskGroup() as tasks:
                tasks.create_task(link.run())
                tasks.create_task(self._until_changed())
                self.sender = sender = await self._greet(link)
                self.link = link
                self._apply_cap()
                jobs = [job(link) for job in self.jobs]
                for job in (*jobs, sender.send_alarms(), sender.send_log()):
                    tasks.create_task(job)
        except* Exception as group:
            fault = first_error(group)
            if not isinstance(fault, FogwardError):
                logger.error("Sync failed, and starts again.", exc_info=fault)
            elif self.link:
                logger.warning("The link to the hub is down: %s.", fault)
            self._fault = fault
        finally:
            if self.link:
                self._progress.save(self._store.path.parent)
            self.link = self.sender = None

    async def _greet(self, link: Link) -> Sender:
        log = self._store.log
        hello = Hello(
            version=_VERSION,
            zone=self._zone.key,
            origins=log.origins,
            last_id=log.last_id,
            started=self.started,
        )
        held = await link.call(HELLO, hello)
        # A hub that was restored may hold less than it had confirmed.
        self._progress.positions = held
        self._note(held)
        sender = Sender(self._store, link, held, self._ward, self._clock)
        sender.on_confirmed = self._confirmed
        logger.info("Linked to the hub.")
        return sender

    async def _until_changed(self) -> None:
        await self._changed.wait()
        raise FogwardError("the enrolment has changed")

    def _confirmed(self) -> None:
        self._progress.confirmed = self._clock.moment()
        if self._clock.steady() - self._noted > _NOTE_EVERY_S:
            self._note(self._progress.positions)

    def _note(self, held: Positions) -> None:
        self._noted = self._clock.steady()
        self._progress.save(self._store.path.parent)
        self._check_cursor()
        with suppress(StoreError):
            through = progress.whole_through(self._store.queries, self._origins, held)
            self._store.log.advance(CURSOR, through)

    def _check_cursor(self) -> None:
        """A store that replaces a damaged one has none, and a failed commit drops a change."""
        with suppress(StoreError):
            found = self._store.queries.rows("SELECT 1 FROM cursors WHERE stage = ?", (CURSOR,))
            if bool(found) != bool(self.enrolment):
                self._reset_cursor()

    def _reset_cursor(self) -> None:
        keep, drop = "REPLACE INTO cursors VALUES (?, 0)", "DELETE FROM cursors WHERE stage = ?"
        statement = keep if self.enrolment else drop
        self._store.log.execute(lambda db: db.execute(statement, (CURSOR,)))

    def _begin_again(self) -> None:
        self._reset_cursor()
        self._progress = Progress()
        self._progress.save(self._store.path.parent)
        self._fault = FogwardError("it has not been reached yet")
        self._changed.set()

    def _apply_cap(self) -> None:
        if self.link and self.enrolment:
            cap = self.enrolment.cap_kbit_s
            self.link.cap_bytes_s = cap and cap * 1000 / 8

    def _enrolled(self) -> Enrolment:
        if self.enrolment is None:
            raise NotFoundError("this gateway is not enrolled with a hub")
        return self.enrolment

    @property
    def _origins(self) -> list[int]:
        return [origin.key for origin in self._store.log.origins]


def first_error(error: Exception) -> Exception:
    return first_error(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
