"""Empties the outbox through one channel, on a thread that no other channel waits for."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fogward.care.causes import TOGETHER_S
from fogward.care.channels import ChannelError, Letter, Line
from fogward.care.channels.modem import Modem
from fogward.care.channels.services import Service
from fogward.domain.messages import Channel, Delivery
from fogward.domain.records import URGENCY
from fogward.domain.time import MINUTE
from fogward.gateway.messages import wording
from fogward.gateway.messages.desk import Desk

logger = logging.getLogger(__name__)

T = TypeVar("T")

FIRST_RETRY_S, LAST_RETRY_S = 2.0, 30.0
STORM_MESSAGES, STORM_S, SUMMARY_EVERY_S = 3, MINUTE, 30.0
LOOK_EVERY_S = 2.0
GIVE_UP_S = 3 * MINUTE


@dataclass
class _Lane:
    """How it has gone with one person on this channel, on the steady clock."""

    pause: float = 0.0
    retry_at: float = 0.0
    sent: list[tuple[float, int]] = field(default_factory=list)
    """The time and urgency of the latest messages about alarms."""

    groups: dict[str, str] = field(default_factory=dict)
    """The group of each climb in the last of them."""

    def gathers(self, groups: dict[str, str], urgency: int, now: float) -> bool:
        """Say whether to wait for a summary. Less urgent messages never hold back a graver one."""
        times = [time for time, level in self.sent if level >= urgency and now - time < STORM_S]
        # A network that fails silences its devices one by one, and they make one group.
        more_of_the_same = {*groups.values()} <= {*self.groups.values()}
        if times and more_of_the_same and groups.keys().isdisjoint(self.groups):
            return now - times[-1] < TOGETHER_S
        return len(times) >= STORM_MESSAGES and now - times[-1] < SUMMARY_EVERY_S


class Courier:
    def __init__(self, channel: Channel, desk: Desk) -> None:
        self.channel, self._desk = channel, desk
        self._outbox, self._clock = desk.outbox, desk.clock
        self._line: Line = (
            Modem(channel.port, channel.baud) if channel.port else Service(channel.url or "")
        )
        self._thread = ThreadPoolExecutor(1, "channel")
        self._lanes: defaultdict[str, _Lane] = defaultdict(_Lane)
        self._looked = float("-inf")
        self._stopping = False
        self.wake = asyncio.Event()
        self.known = not channel.port
        """False until a modem has been seen to work."""
        self.fault_since: float | None = None
        self.task = asyncio.create_task(self._run())

    def try_now(self) -> None:
        for lane in self._lanes.values():
            lane.retry_at = 0
        self.wake.set()

    async def send_unrecorded(self, address: str, letter: Letter) -> None:
        """Hand over a message that holds a secret, so has no delivery and no second try."""
        await self._call(self._line.send, address, letter)

    def stop(self) -> None:
        """End after the message in hand, so that a restart does not send it twice."""
        self._stopping = True
        self.wake.set()

    async def _run(self) -> None:
        try:
            if isinstance(self._line, Service):
                # Loaded now, the first alarm does not wait for it. A fault shows again in sending.
                with suppress(Exception):
                    await self._call(self._line.load, self.channel.takes)
            while not self._stopping:
                self.wake.clear()
                try:
                    if await self._work():
                        continue
                except Exception:
                    logger.exception("The channel %s failed.", self.channel.id)
                await self.wake.wait()
        finally:
            if isinstance(self._line, Modem):
                self._line.stopping = True
                self._thread.submit(self._line.close)
            self._thread.shutdown(wait=False)

    async def _work(self) -> bool:
        """Do the most pressing thing, if there is any."""
        batch = self._next()
        # A long queue must not keep replies unread, nor a look delay an alarm.
        patience = 5 * LOOK_EVERY_S if batch and batch[0].climb_id else 0
        overdue = self._clock.steady() - self._looked - LOOK_EVERY_S
        if isinstance(self._line, Modem) and overdue >= patience:
            await self._look(self._line)
        elif batch:
            await self._deliver(batch)
        else:
            return False
        return True

    def _next(self) -> list[Delivery]:
        """Return the next message's deliveries: all the alarms that wait for one person, or one."""
        now = self._clock.steady()
        batches: defaultdict[str, list[Delivery]] = defaultdict(list)
        for each in self._outbox.waiting:
            if each.channel_id == self.channel.id:
                batches[each.contact_id if each.climb_id else each.id].append(each)
        ready = []
        for batch in batches.values():
            lane, first = self._lanes[batch[0].contact_id], batch[0]
            urgency = URGENCY[wording.most_urgent(batch)] if first.climb_id else 0
            # What has never been tried is tried at once, whatever became of the one before it.
            untried = any(each.error is None for each in batch)
            held = urgency and lane.gathers(self._groups(batch), urgency, now)
            if (untried or now >= lane.retry_at) and not held:
                ready.append(((not untried, -urgency, lane.retry_at, first.id), batch))
        return min(ready, key=lambda each: each[0])[1] if ready else []

    def _groups(self, batch: list[Delivery]) -> dict[str, str]:
        climbs = self._desk.climbs.table
        return {each.climb_id: climbs[each.climb_id].group for each in batch if each.climb_id}

    async def _deliver(self, batch: list[Delivery]) -> None:
        person, ids = self._desk.directory.contacts[batch[0].contact_id], {d.id for d in batch}
        lane, error = self._lanes[person.id], None
        groups = self._groups(batch)
        self._desk.climbs.leaving |= ids
        try:
            letter, kept = await self._desk.write(batch, person, self.channel)
            await self._call(self._line.send, person.addresses[self.channel.id], letter)
        except ChannelError as failure:
            error = str(failure)
        except Exception as failure:  # Its words might hold the channel's URL.
            error = f"an unexpected {type(failure).__name__}"
        finally:
            self._desk.climbs.leaving -= ids
        now = self._clock.steady()
        for delivery in filter(None, map(self._outbox.waiting.get, sorted(ids))):
            if error is not None:
                self._outbox.failed(delivery, error)
            elif delivery.id in kept:
                self._outbox.sent(delivery, kept[delivery.id])
            else:
                self._outbox.left_over(delivery)
        if error is None:
            if groups:
                lane.groups = groups
                lane.sent = [*lane.sent[-9:], (now, URGENCY[wording.most_urgent(batch)])]
            if lane.pause or batch[0].test:
                self.try_now()  # The channel is back, so others need not wait out their pauses.
            lane.pause = 0
        else:
            if not lane.pause:
                # The cause is in the service's own words, which may quote the message.
                logger.warning("Channel %s failed; Messages has the cause.", self.channel.id)
            lane.pause = min(2 * lane.pause or FIRST_RETRY_S, LAST_RETRY_S)
            lane.retry_at = now + lane.pause
        self._desk.on_outcome()

    async def _look(self, modem: Modem) -> None:
        """Read the replies, which also shows whether the modem could send."""
        try:
            for index, reply in (await self._call(modem.inbox)).items():
                if reply:
                    self._desk.answers.by_text(self.channel, reply)
                    await self._desk.saved()
                await self._call(modem.delete, index)
        except ChannelError as failure:
            self._outbox.port_faults[self.channel.id] = str(failure)
            self.fault_since = self.fault_since or self._clock.steady()
        else:
            self.known, self.fault_since = True, None
            if self._outbox.port_faults.pop(self.channel.id, None):
                self.try_now()
        finally:
            self._looked = self._clock.steady()

    async def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        call = asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)
        try:
            async with asyncio.timeout(GIVE_UP_S):
                return await call
        except TimeoutError:
            raise ChannelError("it has stopped answering") from None
