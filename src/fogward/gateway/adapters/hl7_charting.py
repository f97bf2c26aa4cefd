"""Hands an HL7 report to the intake, less the results that it only repeats."""

from fogward.devices.hl7 import items
from fogward.devices.hl7.oru import Report
from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.hl7_feeds import Feed, Feeds
from fogward.gateway.adapters.hl7_holds import Holds


class Charting:
    """The intake judges a clock by each object's time, so it must see an old result only once."""

    def __init__(self, parts: Parts, feeds: Feeds, holds: Holds) -> None:
        self._intake, self._log = parts.intake, parts.store.log
        self._feeds, self._holds = feeds, holds

    def store(self, feed: Feed, report: Report, raw: bytes) -> tuple[bool, list[str]]:
        """Return whether any of a report was taken, and why any was not."""
        device = self._feeds.device(feed)
        interval_s, offset = device.interval_s or 0, device.clock_offset_s
        cuff = items.untimed_cuff(report) if 0 < interval_s <= items.FASTEST_CUFF_S else {}
        if repeat := bool(cuff) and cuff == feed.cuff:
            self._feeds.change(feed, "cuff result repeated", cuff=cuff)
        occasional, streamed = items.items(report, continuous=interval_s > 0, repeat=repeat)
        passed, new = {}, []
        for item in occasional:
            key = tuple(item.items())
            if item["time"] is None or feed.passed.isdisjoint((key, (key, offset))):
                new.append(item)
            passed[key] = (key, offset) if (key, offset) in feed.passed else key
        clock = items.clock_reading(report, new[-1]) if new and interval_s and not streamed else []
        sent = [*clock, *new, *streamed]
        receipt = self._intake.decoded(device.id, "vitals", sent, raw)
        refused = {rejection.index: rejection.cause for rejection in receipt.rejected}
        for index in refused:
            # It is tried again once more is known of the clock.
            if (key := tuple(sent[index].items())) in passed:
                passed[key] = (key, offset)
        feed.passed = set(passed.values())
        if cuff and not refused:
            feed.cuff = cuff
        if new or (cuff and not repeat):
            self._log.after_commit(lambda saved: None if saved else self._forget(feed))
        if receipt.stored:
            self._holds.note(feed, [item for at, item in enumerate(sent) if at not in refused])
        return receipt.stored + receipt.duplicates > 0 or not refused, list(refused.values())

    def _forget(self, feed: Feed) -> None:
        """What was not saved is no repeat when it comes again."""
        feed.passed, feed.cuff = set(), {}
        self._feeds.change(feed, "not saved", cuff={})
