"""Sends the hub what it lacks, for as long as one link lasts."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from copy import deepcopy
from typing import NamedTuple

from fogward.domain.errors import StoreError, UnavailableError
from fogward.domain.sync import Fault, Standing
from fogward.domain.time import Clock
from fogward.gateway.uplink import progress
from fogward.gateway.uplink.calls import TAKE, WATCH, Batch, Watching
from fogward.gateway.uplink.link import Link
from fogward.store import feed, shipment
from fogward.store.feed import Feed
from fogward.store.shipment import Positions, Rows, Shipment
from fogward.store.store import Store

GATHER_S = 4.0
"""How long rows gather with no backlog, or half that while a patient is watched at the hub."""
WAVEFORM_TURNS = 5
"""Waveforms gather this many times as long, since a longer run packs better. Urgent ones do not."""
IDLE_S = 10.0
WATCHED_S = 15.0
_FIRST_BYTES, _LEAST_BYTES = 16 << 10, 2 << 10
_QUICK_S, _SLOW_S = 3.0, 8.0
_EXPRESS = ("Alarm", "Patient")


class Ward(NamedTuple):
    """What the sender asks of the rest of the gateway."""

    urgent: Callable[[], Collection[str]]
    """Gives the ids of the patients who go first."""
    faults: Callable[[], tuple[Fault, ...]]


class _Ready(NamedTuple):
    rows: Rows
    shipment: Shipment
    left: int
    oldest: float | None


class Sender:
    """Two lanes share the link: the whole log in turn, and alarms as they happen."""

    def __init__(self, store: Store, link: Link, held: Positions, ward: Ward, clock: Clock) -> None:
        self._store, self._log, self._queries = store, store.log, store.queries
        self._link, self._ward, self._clock = link, ward, clock
        self._origins = [origin.key for origin in store.log.origins]
        self._feed, self._read = Feed(store.queries, self._origins, held), deepcopy(held)
        self._most_bytes, self._plain = _FIRST_BYTES, False
        self._news, self._hurry = asyncio.Event(), asyncio.Event()
        self._waveforms_went = self._answered = float("-inf")
        self._watched: dict[str, float] = {}
        link.answer(WATCH, self._watch)
        self._gone_ahead: set[int] = set()
        """The events that the hub has confirmed out of turn, until their turn comes."""
        self.confirmed = held
        self.on_confirmed: Callable[[], None] = lambda: None

    def alarm_changed(self) -> None:
        self._news.set()

    async def flush(self, after_id: int) -> None:
        """Send the records that have changed since an id, so that a reply finds them at the hub."""
        self._waveforms_went = float("-inf")
        self._hurry.set()
        await self._out_of_turn(after_id, None)

    async def send_alarms(self) -> None:
        sent = self._log.last_id
        await self._log.settled()
        rows = await asyncio.to_thread(feed.open_alarms, self._queries, deepcopy(self.confirmed))
        await self._send_events(rows)
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(IDLE_S):
                    await self._news.wait()
            if self._news.is_set():
                self._news.clear()
                sent = await self._out_of_turn(sent, _EXPRESS)
            elif self._since(self._answered) > 1.5 * IDLE_S:
                # One batch can take minutes, in which the hub must know that alarms would come.
                await self._link.call(TAKE, Batch(Shipment()))

    async def send_log(self) -> None:
        last_sent, coming = float("-inf"), None
        try:
            while True:
                ready = await (coming or self._prepare())
                # The next is made ready while this one travels.
                coming = self._prepare() if self._feed.behind else None
                rows = ready.rows
                if rows.through or any(rows.tables.values()) or self._since(last_sent) > IDLE_S:
                    last_sent = self._clock.steady()
                    await self._send(ready)
                if coming:
                    self._fit_batches(self._since(last_sent))
                    continue
                with suppress(TimeoutError):
                    async with asyncio.timeout(GATHER_S / (2 if self._watched else 1)):
                        await self._hurry.wait()
                self._hurry.clear()
        finally:
            if coming:
                coming.cancel()

    async def _watch(self, watching: Watching) -> bool:
        self._watched |= dict.fromkeys(watching.patient_ids, self._clock.steady())
        return True

    def _prepare(self) -> asyncio.Future[_Ready]:
        if self._store.queries is not self._queries:
            raise StoreError("the store was damaged, and a new one has begun")
        keys = self._log.names.keys
        gather = self._since(self._waveforms_went) < WAVEFORM_TURNS * GATHER_S
        self._watched = {key: t for key, t in self._watched.items() if self._since(t) < WATCHED_S}
        urgent = [keys[each] for each in {*self._ward.urgent(), *self._watched} if each in keys]

        def prepare() -> _Ready:
            rows = self._feed.next(self._most_bytes, urgent, gather=gather)
            for part, row_id in rows.through:
                self._read.move(part, row_id)
            events = rows.tables["events"]
            events[:] = [row for row in events if row[0] not in self._gone_ahead]
            left: tuple[int, float | None] = (0, None)
            if self._feed.behind:
                left = (1, None)
                with suppress(StoreError):  # The feed deals with damage when it gets there.
                    left = progress.backlog(self._queries, self._origins, self._read)
            return _Ready(rows, shipment.pack(rows, plain=self._plain), *left)

        return asyncio.get_running_loop().run_in_executor(None, prepare)

    async def _send(self, ready: _Ready) -> None:
        """While the hub can take no readings the link stays up, and records go out of turn."""
        records_sent = self.confirmed.after("events", self._origins[-1])
        while True:
            began, tried = self._clock.now(), self._clock.steady()
            try:
                return await self._offer(ready)
            except UnavailableError:
                wait_s = max(GATHER_S, min(IDLE_S, 4 * self._since(tried)))
            left = ready.left or sum(map(len, ready.rows.tables.values()))
            ready = ready._replace(left=left, oldest=ready.oldest or began)
            records_sent = await self._out_of_turn(records_sent, None)
            await asyncio.sleep(wait_s)

    async def _offer(self, ready: _Ready) -> None:
        behind_s = max(0, round(self._clock.now() - ready.oldest)) if ready.oldest else 0
        standing = Standing(ready.left, behind_s, self._ward.faults(), round(self._clock.now()))
        packed = ready.shipment
        while not await self._link.call(TAKE, Batch(packed, standing)):
            self._plain = True
            packed = await asyncio.to_thread(shipment.pack, ready.rows, plain=True)
        self._answered = self._clock.steady()
        for part, row_id in ready.rows.through:
            self.confirmed.move(part, row_id)
            if part == "chunks":
                self._waveforms_went = self._answered
            elif part == "events":
                self._gone_ahead = {each for each in self._gone_ahead if each > row_id}
        self.on_confirmed()

    def _fit_batches(self, took_s: float) -> None:
        """A batch that is cut off is sent again, so on a slow link they stay small."""
        if took_s < _QUICK_S:
            self._most_bytes = min(shipment.MOST_BYTES, 2 * self._most_bytes)
        elif took_s > _SLOW_S:
            self._most_bytes = max(_LEAST_BYTES, self._most_bytes // 2)

    async def _out_of_turn(self, after_id: int, kinds: Collection[str] | None) -> int:
        """Send the events since an id, and return the id that they reach."""
        end, more = self._log.last_id, True
        if not await self._log.settled():
            return after_id
        while more:
            span = (after_id, end)
            rows, more = await asyncio.to_thread(feed.newest_events, self._queries, span, kinds)
            await self._send_events(rows)
            after_id = rows.tables["events"][-1][0] if more else end
        return end

    async def _send_events(self, rows: Rows) -> None:
        if rows.tables["events"]:
            await self._link.call(TAKE, Batch(shipment.pack(rows)))
            self._gone_ahead.update(row[0] for row in rows.tables["events"])

    def _since(self, time: float) -> float:
        return self._clock.steady() - time
