"""Takes HL7 v2 from the monitors and central stations that an admin has allowed."""

import asyncio
import logging
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Any

from msgspec.structs import replace

from fogward.devices.hl7 import oru
from fogward.devices.hl7.framing import Broken
from fogward.devices.hl7.listener import Listener
from fogward.devices.hl7.message import UNREADABLE, Message, Outcome, parse
from fogward.domain.errors import InvalidError
from fogward.domain.hl7 import Hl7Setup, Outlet, Sender
from fogward.domain.time import DAY
from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.hl7_arrests import Arrests
from fogward.gateway.adapters.hl7_charting import Charting
from fogward.gateway.adapters.hl7_feeds import Feeds
from fogward.gateway.adapters.hl7_holds import Holds
from fogward.gateway.views import Check

logger = logging.getLogger(__name__)

_WIDEST = {4: 16, 6: 64}
_MOST_STRANGERS = 20
_MOST_REMEMBERED = 4096
_DEMO = "the monitor is in demo or training mode, so its values are not charted"


class Hl7:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._log, self._intake = parts, parts.store.log, parts.intake
        self._setups = parts.store.table(Hl7Setup)
        self.setup = self._setups.only() or Hl7Setup()
        self.feeds = Feeds(parts)
        self.holds = Holds(parts, self.feeds)
        self._charting = Charting(parts, self.feeds, self.holds)
        self._arrests = Arrests(parts, self.feeds, self.holds)
        self.listener = Listener(self, self._log)
        self.fault: str | None = None
        """Why it is on, but not listening."""
        self.strangers: dict[str, float] = {}
        """The last addresses that were turned away, and when."""
        self._senders: dict[str, Sender | None] = {}
        self._running = False
        self._one_at_a_time = asyncio.Lock()

    async def run(self) -> None:
        self._running = True
        try:
            while True:
                await self._listen()
                await self.review()
                await asyncio.sleep(1)
        finally:
            self._running = False
            self.listener.close()

    async def review(self) -> None:
        self.feeds.review()
        await self.holds.review()

    def checks(self) -> list[Check]:
        if not self.setup.on:
            return []
        listening, count = self.listener.address, len(self.listener.connections)
        detail = f"Port {self.setup.port}, {count} connected." if listening else "Not listening."
        return [Check(name="HL7", ok=listening is not None, detail=self.fault or detail)]

    async def configure(self, by: str, **to: Any) -> None:
        setup = replace(self.setup, **to)
        _check(setup)
        before = {feed: self.sender(feed.record.outlet.address) for feed in self.feeds.all()}
        self.setup = self._setups.put(setup, "edited", by)
        self._senders.clear()
        for feed, old in before.items():
            new, device = self.sender(feed.record.outlet.address), self.feeds.device(feed)
            if new and (old is None or new.interval_s != old.interval_s) and not device.retired:
                details = {"interval_s": new.interval_s, "shared": False}
                self._parts.registry.edit_device(device.id, by, **details)
        for connection in list(self.listener.connections):
            if self.sender(connection.address) is None:
                connection.drop()
        self.strangers = {at: time for at, time in self.strangers.items() if not self.sender(at)}
        if self._running:
            await self._listen()

    def sender(self, address: str) -> Sender | None:
        """Return the narrowest entry that allows an address."""
        if address not in self._senders:
            if len(self._senders) >= _MOST_REMEMBERED:
                self._senders.clear()
            peer = ip_address(address)
            allowing = [each for each in self.setup.senders if peer in _network(each)]
            self._senders[address] = max(
                allowing, key=lambda each: _network(each).prefixlen, default=None
            )
        return self._senders[address]

    def admits(self, address: str) -> bool:
        if self.sender(address):
            return True
        self.strangers.pop(address, None)
        self.strangers[address] = self._parts.clock.now()
        if len(self.strangers) > _MOST_STRANGERS:
            del self.strangers[next(iter(self.strangers))]
        return False

    def receive(self, address: str, frame: bytes | Broken) -> bytes | None:
        now, message = self._parts.clock.now(), UNREADABLE
        if isinstance(frame, Broken):
            self._set_aside(address, frame.data, frame.cause)
            return None
        if not frame.strip():
            return None  # Some senders keep the connection alive with empty frames.
        outcome: Outcome
        try:
            message = parse(frame)
            if message.kind == "ORU^R01":
                outcome, why = self._take(address, message, frame, now)
                return message.ack(outcome, now, why)
            outcome, why = "R", f"only ORU^R01 is read, not {message.kind!r:.40}"
        except InvalidError as error:
            outcome, why = "R", str(error)
        except Exception as error:
            # Left unanswered, it would be sent again for ever, ahead of all that follows it.
            logger.exception("An HL7 message from %s could not be taken.", address)
            outcome, why = "E", f"could not be read: {error!r:.100}"
        self._set_aside(address, frame, why)
        return message.ack(outcome, now, why)

    def _take(self, address: str, message: Message, raw: bytes, now: float) -> tuple[Outcome, str]:
        sender = self.sender(address)
        assert sender is not None  # Its connection would have been dropped.
        used = False
        refusals: list[str] = []
        for report in oru.reports(message, self._parts.zone, now):
            outlet = Outlet(address, message.application, report.place)
            if self.feeds.ignores(outlet):
                continue
            measured = any(each.number for each in report.observations)
            feed = self.feeds.route(sender, outlet, report.claim, measured)
            if feed and report.observations:
                taken, causes = self._charting.store(feed, report, raw)
                used, refusals = used or taken, refusals + causes
                self._arrests.follow(feed, report)
                feed.heard = now
                if measured:
                    feed.active = self._parts.clock.steady()
            if cause := _refusal(report):
                refusals.append(cause)
                used |= not report.faults  # Nothing is wrong that sending again could mend.
                if feed:
                    self._intake.set_aside(feed.record.device_id, "hl7", raw, cause)
                else:
                    self._set_aside(address, raw, cause)
        return "E" if refusals and not used else "A", refusals[0] if refusals else ""

    def _set_aside(self, address: str, raw: bytes, cause: str) -> None:
        """Keep what belongs to no device under its sender's address."""
        self._log.set_aside(f"HL7 {address}", "hl7", cause, raw)

    async def _listen(self) -> None:
        async with self._one_at_a_time:
            setup, fault = self.setup, None
            if not setup.on:
                self.listener.close()
            elif self.listener.address != (setup.host, setup.port):
                try:
                    await self.listener.listen(setup.host, setup.port)
                except OSError as error:
                    fault = f"Cannot listen on {setup.host}, port {setup.port}: {error.strerror}."
            self.fault = fault


def _refusal(report: oru.Report) -> str | None:
    if report.demo:
        return _DEMO
    if report.faults:
        return "; ".join(report.faults[:5])
    if not report.observations:
        return f"no known MDC or LOINC code: found {', '.join(report.unknown[:5])}"
    return None


def _network(sender: Sender) -> IPv4Network | IPv6Network:
    try:
        return ip_network(sender.address)
    except ValueError:
        raise InvalidError(
            f"{sender.address!r:.60} is neither an IP address nor a network such as 10.0.4.0/24"
        ) from None


def _check(setup: Hl7Setup) -> None:
    try:
        ip_address(setup.host)
    except ValueError:
        raise InvalidError("host must be one of this machine's IP addresses, or 0.0.0.0") from None
    networks = [_network(sender) for sender in setup.senders]
    for sender, network in zip(setup.senders, networks, strict=True):
        if not 0 < len(sender.name.strip()) <= 200:
            raise InvalidError("each sender needs a name, of up to 200 characters")
        if sender.interval_s is not None and not 0 < sender.interval_s <= DAY:
            raise InvalidError("interval_s must be above 0, and a day at most")
        if network.prefixlen < (widest := _WIDEST[network.version]):
            raise InvalidError(f"{network} is too wide, as HL7 has no passwords: /{widest} at most")
        if networks.count(network) > 1:
            raise InvalidError(f"{sender.address} is listed twice")
