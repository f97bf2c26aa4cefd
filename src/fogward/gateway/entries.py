"""Readings that come from no device: typed in by a person, or imported as history."""

from fogward.analysis.tracks import Source
from fogward.devices import clocks, payloads
from fogward.domain.errors import InvalidError
from fogward.domain.measures import BATTERY
from fogward.domain.recordings import SIGNALS
from fogward.domain.time import Clock
from fogward.gateway.monitor import Monitor
from fogward.gateway.receipts import Receipt, Rejection, store_vitals, store_waveform
from fogward.gateway.registry import Registry
from fogward.gateway.timing import Timing
from fogward.store.log import Log
from fogward.store.rows import BY_ARRIVAL, HISTORY, Envelope

_IMPORT_SETTLES_S = 2.0


class Entries:
    def __init__(
        self, log: Log, registry: Registry, monitor: Monitor, timing: Timing, clock: Clock
    ) -> None:
        self._log, self._registry, self._monitor = log, registry, monitor
        self._timing, self._clock = timing, clock

    def by_hand(self, patient_id: str, item: object, user_id: str) -> Receipt:
        return self.typed(f"hand/{user_id}/{patient_id}", patient_id, item)

    def typed(self, source: str, patient_id: str, item: object) -> Receipt:
        """Take one set of observations that a person entered, whole or not at all."""
        self._registry.admitted(patient_id)
        message = self._envelope(source, patient_id, item)
        assert isinstance(item, dict)
        numbers, _, faults = payloads.vitals(item, by_hand=True)
        if numbers.get("diastolic", 0) >= numbers.get("systolic", float("inf")):
            faults.append("the diastolic pressure must be below the systolic")
        if faults or not numbers:
            raise InvalidError("; ".join(faults) or "enter at least one value")
        receipt = Receipt(0, 0, [])
        if store_vitals(self._log, message, numbers, receipt):
            self._monitor.take(Source(), message, numbers)
        return receipt

    def history(self, patient_id: str, kind: str, payload: bytes) -> Receipt:
        """Take imported data, which fills the chart and nothing else."""
        self._registry.chartable(patient_id)
        receipt = Receipt(0, 0, [])
        for index, item in enumerate(payloads.objects(payload)):
            try:
                message = self._envelope(f"import/{patient_id}", patient_id, item)
                if message.stamp is None:
                    raise InvalidError("history needs a time")
                message.flags |= HISTORY
                if signal := SIGNALS.get(kind):
                    store_waveform(self._log, [(message, payloads.waveform(signal, item))], receipt)
                    continue
                numbers, _, faults = payloads.vitals(item)
                others, unread = payloads.others(item)
                others.pop(BATTERY.name, None)
                store_vitals(self._log, message, numbers | others, receipt)
                if faults := faults + ([] if numbers else unread):
                    raise InvalidError("; ".join(faults))
            except InvalidError as error:
                receipt.rejected.append(Rejection(index, str(error)))
        if receipt.stored and (watch := self._monitor.patients.get(patient_id)):
            watch.risk.recall_at = min(watch.risk.recall_at, self._clock.now() + _IMPORT_SETTLES_S)
        return receipt

    def _envelope(self, source: str, patient_id: str, item: object) -> Envelope:
        stamp, boot, counter = payloads.identity(item)
        now = self._clock.now()
        time = now if stamp is None else clocks.checked(self._timing.on_our_clock(stamp, now), now)
        return Envelope(
            source, patient_id, time, now, stamp, BY_ARRIVAL * (stamp is None), boot, counter
        )
