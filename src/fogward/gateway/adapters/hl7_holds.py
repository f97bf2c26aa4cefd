"""Sounds an alarm for HL7 readings that reached no chart, until a person has settled them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from fogward.devices.hl7.items import Item
from fogward.domain.conditions import Condition, Sign, Verdict, Verdicts
from fogward.domain.limits import limits_for
from fogward.domain.measures import MEASURES
from fogward.domain.records import Evidence
from fogward.domain.time import moment
from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.hl7_feeds import IN_DOUBT, Feed, Feeds

KIND = "monitor_held"

_TIMING_S = 1.0
"""A reading that is timed by its arrival was stored a moment before it is looked at here."""
_ADULT_LIMITS = limits_for(None)


class Holds:
    def __init__(self, parts: Parts, feeds: Feeds) -> None:
        self._parts, self._feeds = parts, feeds
        self._placing: set[Feed] = set()

    @contextmanager
    def placing(self, feed: Feed) -> Iterator[None]:
        """Raise nothing for readings that are on their way to a chart."""
        self._placing.add(feed)
        try:
            yield
        finally:
            self._placing.discard(feed)

    def note(self, feed: Feed, items: list[Item]) -> None:
        """Look at what has just been stored. Any alarm joins its transaction."""
        device, now = self._feeds.device(feed), self._parts.clock.now()
        for item in items:
            stamp = item["time"]
            time = now if stamp is None else stamp + (device.clock_offset_s or 0)
            if self._parts.registry.assignments.owner(device.id, time)[0] is None:
                self._wait(feed, item, min(time, now))

    def note_critical(self, feed: Feed, found: Evidence) -> None:
        """Sound for a critical finding that is no reading, if the feed's readings wait."""
        if feed.record.waiting_since:
            feed.critical = found
            self._report(feed)

    async def review(self) -> None:
        """End the alarms of the feeds whose readings have all been placed or discarded."""
        waiting = {feed: feed.held for feed in self._feeds.all() if feed.record.waiting_since}
        store = self._parts.store
        if not waiting or not await store.log.settled():
            return
        charts = [feed.record.device_id for feed in waiting]
        in_use = await asyncio.to_thread(store.queries.charts_in_use, charts)
        for feed, held in waiting.items():
            if feed.record.device_id not in in_use and feed.held == held:
                self._feeds.change(feed, "nothing waits", waiting_since=None)
                feed.critical = None
            if not feed.record.ended:
                self._report(feed)

    def _wait(self, feed: Feed, item: Item, time: float) -> None:
        numbers = {name: each for name, each in item.items() if name != "time" and each}
        if not numbers:
            return
        feed.held += 1
        record, measured, critical = feed.record, moment(time), feed.critical
        since, freed = record.waiting_since, record.freed
        # What waits from before its last patient may be somebody else's.
        floor = freed if freed and freed <= measured else moment(0)
        if since is None or since < floor:
            since = max(floor, moment(time - _TIMING_S))
            self._feeds.change(feed, "readings wait", waiting_since=since)
        for name, number in numbers.items():
            if name in _ADULT_LIMITS and abs(_ADULT_LIMITS[name].level(number)) == 2:
                unit = MEASURES[name].unit
                feed.critical = Evidence(time=measured, measure=name, value=number, unit=unit)
        if feed.record is not record or (feed.critical and not critical):
            self._report(feed)

    def _report(self, feed: Feed) -> None:
        device, alarms = self._feeds.device(feed), self._parts.alarms
        others: Verdicts = dict.fromkeys(alarms.of(device.id), Sign.UNSURE)
        alarms.report(device.id, device.patient_id, others | {KIND: self._verdict(feed)})

    def _verdict(self, feed: Feed) -> Verdict:
        record, device = feed.record, self._feeds.device(feed)
        if record.waiting_since is None or self._feeds.ignores(record.outlet):
            return Sign.CLEAR
        if feed in self._placing:
            return Sign.UNSURE
        learned = None
        if device.patient_id and record.matched:
            learned = record.matched.timestamp()
            reason = f"{device.name} has earlier readings with no patient. Place them on Rounds."
        else:
            name = device.name.removesuffix(IN_DOUBT)
            reason = f"{name} sends readings to no chart: {record.hold}. Settle it on Devices."
        if critical := feed.critical:
            measure = MEASURES[critical.measure or ""]
            reason += f" One is critical: {measure.label} {critical.value:g} {measure.unit}."
        return Condition(
            "high" if critical else "low" if learned else "medium",
            reason,
            critical or Evidence(time=record.waiting_since),
            device.id,
            technical=True,
            learned=learned,
        )
