"""A monitor shows asystole as a heart rate of 0, which from any other device means no signal."""

from fogward.devices.hl7.oru import Report
from fogward.domain.records import Evidence
from fogward.domain.time import LATE_AFTER, MINUTE, moment
from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.events import sound
from fogward.gateway.adapters.hl7_feeds import Feed, Feeds, Zeros
from fogward.gateway.adapters.hl7_holds import Holds

KIND = "heart_rate_zero"
LEADS_OFF_AFTER_S = MINUTE
"""An oximeter keeps its number for some seconds. A pulse that outlasts this is a real one."""


class Arrests:
    def __init__(self, parts: Parts, feeds: Feeds, holds: Holds) -> None:
        self._parts, self._feeds, self._holds = parts, feeds, holds

    def follow(self, feed: Feed, report: Report) -> None:
        """Sound once for each run of zeros, as soon as no pulse speaks against it."""
        device, clock = self._feeds.device(feed), self._parts.clock
        rates = [each for each in report.observations if each.measure == "heart_rate"]
        if not rates or device.interval_s is None:
            return
        zero = next((each for each in rates if each.zero), None)
        if zero is None or any(each.number for each in rates):
            feed.zeros = None
            return
        zeros = feed.zeros = feed.zeros or Zeros(clock.steady())
        if any(o.measure == "pulse_rate" and o.number and not o.cuff for o in report.observations):
            zeros.leads_off = clock.steady() - zeros.since > LEADS_OFF_AFTER_S
            return
        now = clock.now()
        time = now if zero.time is None else min(now, zero.time + (device.clock_offset_s or 0))
        owner, _ = self._parts.registry.assignments.owner(device.id, time)
        told = (owner, now - time > LATE_AFTER)
        if zeros.leads_off or told == zeros.told:
            return
        zeros.told = told
        if owner:
            sound(self._parts, device, KIND, "the heart rate is 0. Check the patient now", time)
        else:
            found = Evidence(time=moment(time), measure="heart_rate", value=0, unit="/min")
            self._holds.note_critical(feed, found)
