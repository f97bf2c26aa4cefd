"""The one way in for readings, whatever protocol brought them: check, place, store, watch."""

import logging
import math
from typing import Any

from fogward.analysis.tracks import NEVER, Source
from fogward.devices import payloads, senml
from fogward.domain.errors import InvalidError
from fogward.domain.measures import BATTERY
from fogward.domain.recordings import SIGNALS, Signal
from fogward.domain.time import LATE_AFTER, Clock
from fogward.gateway.device_watch import DeviceWatch
from fogward.gateway.district.sites import MOST_AT_ONCE, Sites
from fogward.gateway.entries import Entries
from fogward.gateway.last_messages import LastMessages
from fogward.gateway.monitor import Monitor
from fogward.gateway.receipts import Receipt, Rejection, store_vitals, store_waveform
from fogward.gateway.registry import Registry
from fogward.gateway.timing import Timing
from fogward.store.log import Log
from fogward.store.rows import BY_ARRIVAL, HISTORY, Envelope

logger = logging.getLogger(__name__)

KINDS = ("vitals", *SIGNALS, "senml")
_JOIN_S = 1.0


class Intake:
    """Nothing here waits. Callers acknowledge a message after the log's next commit."""

    def __init__(
        self, log: Log, registry: Registry, monitor: Monitor, sites: Sites, clock: Clock
    ) -> None:
        self._log, self._registry, self._monitor, self._clock = log, registry, monitor, clock
        self._sites = sites
        self.messages = 0
        self.last = LastMessages()
        self.timing = Timing(registry)
        self.entries = Entries(log, registry, monitor, self.timing, clock)

    def from_device(
        self, device_id: str, kind: str, payload: bytes, replay: bool = False
    ) -> Receipt:
        """Take a device's message. If none of it can be read, it is set aside and this raises.

        A `replay` may be of any age. Unless it has a time, it cannot show that a stream is alive.
        """
        if self._sites.has(device_id):
            return self._from_site(device_id, kind, payload)
        if kind == "senml":
            return self._from_pack(device_id, payload, replay)
        try:
            if kind not in KINDS:
                raise InvalidError(
                    f"unknown kind {kind!r:.40}; send to {', '.join(KINDS[:-1])} or {KINDS[-1]}"
                )
            items = payloads.objects(payload)
        except InvalidError as error:
            self.set_aside(device_id, kind, payload, str(error))
            raise
        return self.decoded(device_id, kind, items, payload, replay)

    def decoded(
        self,
        device_id: str,
        kind: str,
        items: list[Any],
        raw: bytes,
        replay: bool = False,
        *,
        spot: bool = False,
    ) -> Receipt:
        """Take the objects that a message was read as, in the form of our own JSON.

        `spot` vitals are single readings, even from a continuous device, as from its memory.
        """
        self.messages += 1
        watch, receipt = self._monitor.devices[device_id], Receipt(0, 0, [])
        signal, arrived = SIGNALS.get(kind), self._clock.now()
        untimed = BY_ARRIVAL | HISTORY if replay and watch.device.interval_s else BY_ARRIVAL
        source = Source(device_id) if spot else watch.source
        for index, item in enumerate(items):
            try:
                if signal is None:
                    self._device_vitals(watch, source, item, arrived, untimed, receipt)
                else:
                    self._device_waveform(watch, signal, item, arrived, untimed, receipt)
            except InvalidError as error:
                receipt.rejected.append(Rejection(index, str(error)))
            except Exception as error:
                # Left unanswered, it would be sent again for ever, ahead of all that follows it.
                logger.exception("A message from device %s could not be taken.", device_id)
                receipt.rejected.append(Rejection(index, f"could not be read: {error!r:.100}"))
        cause = None
        if receipt.rejected:
            more = len(receipt.rejected) - 1
            cause = receipt.rejected[0].cause + (f" (and {more} more)" if more else "")
            self._refuse(device_id, kind, raw, cause)
        self.last.note(device_id, (arrived, kind, raw, items, receipt, cause))
        return receipt

    def set_aside(self, device_id: str, topic: str, payload: bytes, cause: str) -> None:
        """Keep a message of which nothing could be read, with the cause."""
        self._refuse(device_id, topic, payload, cause)
        self.last.note(device_id, (self._clock.now(), topic, payload, [], Receipt(0, 0, []), cause))

    def _refuse(self, device_id: str, topic: str, payload: bytes, cause: str) -> None:
        self._log.set_aside(device_id, topic, cause, payload)
        if self._sites.has(device_id):
            self._sites.refused[device_id] = cause
        elif (watch := self._monitor.devices[device_id]).device.interval_s is None:
            watch.refused = (self._clock.now(), cause)

    def _from_pack(self, device_id: str, payload: bytes, replay: bool) -> Receipt:
        """Take a SenML pack. A rejection gives the position of its record."""
        undated = replay and self._monitor.devices[device_id].device.interval_s
        try:
            pack = senml.read(payload, None if undated else self._clock.now())
        except InvalidError as error:
            self.set_aside(device_id, "senml", payload, str(error))
            raise
        receipt = self.decoded(device_id, "vitals", pack.items, payload, replay)
        if pack.faults:
            self._refuse(device_id, "senml", payload, cause := pack.faults[0][1])
            now = self._clock.now()
            self.last.note(device_id, (now, "vitals", payload, pack.items, receipt, cause))
        faults = pack.faults + [(pack.starts[each.index], each.cause) for each in receipt.rejected]
        return Receipt(receipt.stored, receipt.duplicates, [Rejection(*f) for f in sorted(faults)])

    def _from_site(self, site_id: str, kind: str, payload: bytes) -> Receipt:
        """Take a mosquito site's message, which no chart, limit or alarm ever sees."""
        self.messages += 1
        self._sites.refused.pop(site_id, None)
        try:
            if kind != "vitals":
                raise InvalidError(f"a site's sensor sends to vitals, not {kind!r:.40}")
            items = payloads.objects(payload, MOST_AT_ONCE)
        except InvalidError as error:
            self.set_aside(site_id, kind, payload, str(error))
            raise
        receipt = Receipt(0, 0, [])
        for index, item in enumerate(items):
            try:
                stored, duplicates, faults = self._sites.take(site_id, item)
            except InvalidError as error:
                stored, duplicates, faults = 0, 0, [str(error)]
            receipt.stored += stored
            receipt.duplicates += duplicates
            if faults:
                receipt.rejected.append(Rejection(index, "; ".join(faults)))
        if receipt.rejected:
            self.set_aside(site_id, kind, payload, receipt.rejected[0].cause)
        return receipt

    def _device_vitals(
        self,
        watch: DeviceWatch,
        source: Source,
        item: Any,
        arrived: float,
        untimed: int,
        receipt: Receipt,
    ) -> None:
        spot = source.interval_s is None
        message = self.timing.envelope(watch, item, arrived, untimed, None, spot)
        message.patient_id, _ = self._registry.assignments.owner(message.source, message.time)
        numbers, no_signal, faults = payloads.vitals(item)
        others, unread = payloads.others(item)
        live = not message.flags & HISTORY
        if (percent := others.pop(BATTERY.name, None)) is not None and live:
            watch.battery.take(self._log, message, percent)
        if unread and (numbers or no_signal):
            # Monitors use these names in ways of their own, which must not fault a vital sign.
            watch.unread = (arrived, "; ".join(unread))
        else:
            faults += unread
        charted = numbers | others if others else numbers
        if self.timing.is_erased(message):
            receipt.duplicates += len(charted)
        elif charted and store_vitals(self._log, message, charted, receipt) and live:
            self._heard(watch, message, message.time)
            if numbers:
                self._monitor.take(source, message, numbers)
            if others:
                self._monitor.take_others(source, message, others)
        if no_signal and live:
            self._monitor.take(source, message, dict.fromkeys(no_signal))
        if faults:
            raise InvalidError("; ".join(faults))

    def _device_waveform(
        self,
        watch: DeviceWatch,
        signal: Signal,
        item: Any,
        arrived: float,
        untimed: int,
        receipt: Receipt,
    ) -> None:
        wave = payloads.waveform(signal, item)
        message = self.timing.envelope(watch, item, arrived, untimed, wave.duration)
        last_end = watch.ends.get(signal, NEVER)
        if not message.timed and abs(message.time - last_end) < _JOIN_S:
            message.time = last_end  # Arrival times jitter, and the samples do not.
        end = message.time + wave.duration
        parts = self._cut_by_owner(message, wave)
        if self.timing.erased:
            parts = [each for each in parts if not self.timing.is_erased(each[0])]
        if not parts:
            receipt.duplicates += 1
        elif store_waveform(self._log, parts, receipt) and not message.flags & HISTORY:
            watch.ends[signal] = end
            self._heard(watch, parts[-1][0], end)

    def _cut_by_owner(
        self, message: Envelope, wave: payloads.Waveform
    ) -> list[tuple[Envelope, payloads.Waveform]]:
        """Split a chunk wherever the device changed hands."""
        parts: list[tuple[Envelope, payloads.Waveform]] = []
        while True:
            message.patient_id, until = self._registry.assignments.owner(
                message.source, message.time
            )
            count = math.ceil(min(until - message.time, 2 * wave.duration) * wave.fs)
            if count >= len(wave.samples):
                return [*parts, (message, wave)]
            head, wave = wave.split(count)
            parts.append((message, head))
            message = message.later(head.duration)

    def _heard(self, watch: DeviceWatch, message: Envelope, end: float) -> None:
        """Count a message as a sign of life, if it is recent and for the device's patient."""
        if message.arrived - end > LATE_AFTER:
            return
        if message.patient_id == watch.device.patient_id:
            watch.heard, watch.last_reading = self._clock.steady(), message.arrived
        elif message.patient_id is None and watch.device.interval_s is None:
            cause = "its time is from before the patient had the device, so it waits on Rounds"
            watch.refused = (message.arrived, cause)
