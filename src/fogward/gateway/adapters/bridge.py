"""The bridge to a broker that the site already runs. It subscribes, and never publishes."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from msgspec.structs import replace
from paho.mqtt.client import topic_matches_sub

from fogward.devices.bridge import fields, settings
from fogward.devices.bridge.catalogue import Catalogue
from fogward.devices.bridge.link import KEEPALIVE_S, Link, LinkError, Message
from fogward.domain.bridge import Broker, BrokerSession, Mapping
from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.time import HOUR, MINUTE, moment
from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.bridge_mappings import Mappings
from fogward.gateway.views import Check

logger = logging.getLogger(__name__)

BROKER_LOST = "broker_lost"
LOOK_S = HOUR
_ALARM_AFTER_S = MINUTE
_FIRST_RETRY_S, _LAST_RETRY_S = 0.25, 5.0
_STORE_RETRY_S = 5.0

State = Literal["off", "connecting", "connected", "failed"]
Listener = Callable[[Message], None]


class Bridge:
    """Readings come by a session that the broker keeps while we are away.

    Looking around has a connection of its own. On one, the broker would queue all its traffic for
    us, or send a topic that two subscriptions match at the lower of their QoS.
    """

    def __init__(self, parts: Parts) -> None:
        self._log, self._clock = parts.store.log, parts.clock
        self._brokers, self._sessions = parts.store.table(Broker), parts.store.table(BrokerSession)
        self.mappings, self.catalogue = Mappings(parts), Catalogue()
        self.fault: str | None = None
        """Why there is no connection."""
        self.looking_until = 0.0
        self._link: Link | None = None
        self._listeners: list[tuple[str, Listener]] = []
        self._changed, self._look = asyncio.Event(), asyncio.Event()
        self._down_since = self._clock.steady()
        self._keeping_up = False
        self._heard = 0.0
        """Whatever the broker still holds for us was sent after this."""
        if session := self._sessions.only():
            # With no end on record the gateway crashed, at its last write or later.
            away = session.away_since
            self._heard = away.timestamp() if away else self._log.last_time

    @property
    def broker(self) -> Broker | None:
        return self._brokers.only()

    @property
    def state(self) -> State:
        if self.broker is None:
            return "off"
        return "connected" if self._link else "failed" if self.fault else "connecting"

    async def set_broker(self, broker: Broker, keep_password: bool, by: str) -> None:
        await settings.check(broker)
        if old := self.broker:
            same = (old.host, old.port) == (broker.host, broker.port)
            if keep_password and old.password and broker.username:
                # Or whoever may edit the address could have the password sent to them.
                if not same or (old.tls, old.ca) != (broker.tls, broker.ca):
                    raise InvalidError("enter the password again for a new address or new TLS")
                broker = replace(broker, password=old.password)
            broker = replace(broker, id=old.id)
            if not same:  # We may have a session there too, of any age.
                self._fall_behind(0)
                self._heard = 0
        self._put(broker, "edited" if old else "added", by)
        self.look()

    def remove_broker(self, by: str) -> None:
        if broker := self.broker:
            self._put(replace(broker, removed=True, password=None), "removed", by)
            self.looking_until = 0.0

    def look(self) -> None:
        """Listen to all that the broker carries for a while, to fill the catalogue."""
        if self.broker is None:
            raise ConflictError("no broker has been set")
        self.looking_until = self._clock.now() + LOOK_S
        self._look.set()

    def add_mapping(self, mapping: Mapping, on_body: bool, by: str) -> Mapping:
        self.mappings.add(mapping, on_body, by)
        if self._link:
            self._link.subscribe(mapping.topic, 1)
        return mapping

    def remove_mapping(self, mapping_id: str, by: str) -> None:
        self._release(self.mappings.remove(mapping_id, by).topic)

    def subscribe(self, topics: str, listener: Listener) -> Callable[[], None]:
        """Have `listener` called on the loop with each message that matches the filter.

        It holds through reconnections and changes of broker, until the result is called. It is
        at QoS 0, so nothing is queued for it. A message may be `retained`, and so of any age.
        """
        self._listeners.append((topics, listener))
        if self._link:
            self._link.subscribe(topics, self._wanted()[topics])

        def stop() -> None:
            self._listeners.remove((topics, listener))
            self._release(topics)

        return stop

    def checks(self) -> list[Check]:
        if (broker := self.broker) is None:
            return []
        trouble = self._trouble() if self.state != "connecting" else None
        detail = f"{broker.address}: {trouble or self.state}."
        return [Check(name="Broker", ok=self.state == "connected" and not trouble, detail=detail)]

    def verdicts(self) -> Verdicts:
        """A sensor that reports only on change has no silence of its own to raise an alarm."""
        broker, trouble = self.broker, self._trouble()
        if broker is None or trouble is None or not self.mappings.in_use():
            return {BROKER_LOST: Sign.CLEAR}
        if self._clock.steady() - self._down_since < _ALARM_AFTER_S:
            return {BROKER_LOST: Sign.UNSURE}
        reason = f"Readings from the broker at {broker.address} are not arriving: {trouble}."
        return {BROKER_LOST: Condition("medium", reason, technical=True)}

    async def run(self) -> None:
        if (session := self._sessions.only()) and session.away_since is None:
            self._note_away(self._heard)
        while True:
            self._changed.clear()
            jobs = []
            if broker := self.broker:
                jobs = [self._keep(self._read, broker), self._keep(self._look_around, broker)]
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(job) for job in jobs]
                await self._changed.wait()
                for task in tasks:
                    task.cancel()

    async def _keep(self, job: Callable[[Broker], Awaitable[None]], broker: Broker) -> None:
        wait = _FIRST_RETRY_S
        while True:
            began = self._clock.steady()
            with suppress(LinkError):
                await job(broker)
            lasted = self._clock.steady() - began > _LAST_RETRY_S
            wait = _FIRST_RETRY_S if lasted else min(2 * wait, _LAST_RETRY_S)
            await asyncio.sleep(wait)

    async def _read(self, broker: Broker) -> None:
        link = Link(broker, f"fogward{broker.id[-16:]}", persistent=True)
        since = self._heard
        try:
            async with link.open():
                self._connected(link)
                try:
                    while True:
                        message = await link.receive()
                        while self._log.congested:
                            await self._log.settled()
                        self._take(message, since)
                        if message.qos:
                            self._log.after_commit(partial(self._settle, link, message))
                finally:
                    self._link, self._down_since = None, self._clock.steady()
                    # A dead connection goes unnoticed for a while.
                    self._fall_behind(max(self._heard, self._clock.now() - 2 * KEEPALIVE_S))
                    await self._log.settled()  # What was taken is acknowledged before we leave.
        except LinkError as error:
            if self.fault is None:
                logger.warning("The broker at %s is unavailable: %s.", broker.address, error)
            self.fault = str(error)
            raise

    async def _look_around(self, broker: Broker) -> None:
        while (seconds := self.looking_until - self._clock.now()) <= 0:
            self._look.clear()
            await self._look.wait()
        link = Link(broker, f"fwlooks{broker.id[-16:]}", persistent=False)
        async with link.open():
            link.subscribe(broker.browse, 0)
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while True:
                        self._fields(await link.receive())

    def _connected(self, link: Link) -> None:
        if self.fault:
            logger.info("The broker is available again.")
        self._link, self.fault = link, None
        for topic, qos in self._wanted().items():
            link.subscribe(topic, qos)
        link.when_caught_up(partial(self._caught_up, link))

    def _take(self, message: Message, since: float) -> None:
        if self._keeping_up and not message.queued:
            self._heard = self._clock.now()
        listeners = [
            each for topics, each in self._listeners if topic_matches_sub(topics, message.topic)
        ]
        try:
            if message.topic in self.mappings.by_topic:
                self.mappings.take(message, self._fields(message), since)
            elif message.topic and not listeners:
                self._release(message.topic)  # It was unmapped while we were away.
            for listener in listeners:
                listener(message)
        except Exception:
            # Left unanswered, it would be sent again for ever, ahead of all that follows it.
            logger.exception("A message from the broker could not be taken.")

    def _fields(self, message: Message) -> fields.Fields | InvalidError:
        try:
            found = fields.read(message.payload)
        except InvalidError as error:
            return error
        dated = not (message.retained or message.queued)
        self.catalogue.note(message.topic, found, self._clock.moment() if dated else None)
        return found

    def _settle(self, link: Link, message: Message, saved: bool) -> None:
        if saved:
            link.acknowledge(message)
        elif not link.unsaved:
            # A broker sends again only on a new connection. Till then, what comes is watched.
            link.unsaved = True
            self._fall_behind(self._heard - _STORE_RETRY_S)
            reason = "the store could not save its messages"
            asyncio.get_running_loop().call_later(_STORE_RETRY_S, link.end, reason)

    def _caught_up(self, link: Link) -> None:
        if link is self._link:
            self._keeping_up, self._heard = True, self._clock.now()
            self._note_away(None)

    def _fall_behind(self, since: float) -> None:
        if self._keeping_up:
            self._keeping_up, self._heard = False, since
            self._note_away(since)

    def _note_away(self, since: float | None) -> None:
        session = self._sessions.only() or BrokerSession(away_since=None)
        action, away = ("caught up", None) if since is None else ("left", moment(since))
        self._sessions.change(session, action, away_since=away)

    def _put(self, broker: Broker, action: str, by: str) -> None:
        self._brokers.put(broker, action, by)
        self._link, self.fault, self.catalogue = None, None, Catalogue()
        self._down_since = self._clock.steady()
        self._changed.set()

    def _wanted(self) -> dict[str, int]:
        """Return the filters to subscribe to, each with its QoS."""
        listened = {topics: 0 for topics, _ in self._listeners}
        return listened | dict.fromkeys(self.mappings.by_topic, 1)

    def _release(self, topics: str) -> None:
        if self._link and topics not in self._wanted():
            self._link.unsubscribe(topics)

    def _trouble(self) -> str | None:
        if self._link is None:
            return self.fault or "it has not answered"
        if refused := self._link.refused:
            return f"it refused the subscription to {min(refused)}"
        return None
