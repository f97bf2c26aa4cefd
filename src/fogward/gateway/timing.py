"""Works out when a device's message was measured, when either clock may be wrong."""

from collections.abc import Callable

from fogward.devices import clocks, payloads
from fogward.domain.time import LATE_AFTER
from fogward.gateway.device_watch import DeviceWatch
from fogward.gateway.registry import Registry
from fogward.store.rows import CORRECTED, Envelope


class Timing:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self.dated: dict[str, float] = {}
        """The time on each device's last message, by which a backlog is told from a flood."""
        self.doubts_own_clock: Callable[[], bool] = lambda: False
        self.set_back: Callable[[], float] = lambda: 0.0
        """Gives how far the gateway's clock has gone back since it started."""
        self.erased: dict[str, list[tuple[int, int]]] = {}
        """By device: the first and last millisecond of each time with a patient now erased."""

    def is_erased(self, message: Envelope) -> bool:
        if message.source not in self.erased or not message.timed:
            return False
        return self._was_erased(message.source, message.time, message.arrived)

    def on_our_clock(self, stamp: float, now: float) -> float:
        """Return a time as it is, unless it is ahead by just what our clock has gone back."""
        if stamp > now + LATE_AFTER and abs(stamp - (back := self.set_back()) - now) <= LATE_AFTER:
            return stamp - back
        return stamp

    def envelope(
        self,
        watch: DeviceWatch,
        item: object,
        arrived: float,
        untimed: int,
        duration: float | None,
        spot: bool = False,
    ) -> Envelope:
        """`untimed` are its flags if it has no usable time. `duration` is None for vitals.

        The age of a `spot` reading says nothing about its device's clock.
        """
        stamp, boot, counter = payloads.identity(item)
        self.dated[watch.device.id] = stamp or arrived
        began = arrived - duration if duration else arrived
        message = Envelope(watch.device.id, None, began, arrived, stamp, untimed, boot, counter)
        if stamp is None:
            return message
        try:
            if spot:
                time: float | None = clocks.checked(stamp, arrived)
            else:
                time = watch.clock.correct(
                    stamp, arrived, duration or 0, lambda: self._was_anothers(watch, stamp, arrived)
                )
        except clocks.WildClockError:
            time = self.on_our_clock(stamp, arrived)
            if time == stamp:
                # A waveform is no use in pieces. And if our clock is wrong, theirs may be right.
                if duration is None and not self.doubts_own_clock():
                    raise
                time = None
        if watch.clock.offset != watch.device.clock_offset_s:
            watch.clock_changed = arrived
            self._registry.edit_device(message.source, None, clock_offset_s=watch.clock.offset)
        if time is not None:
            message.time, message.flags = time, 0 if time == stamp else CORRECTED
        return message

    def _was_anothers(self, watch: DeviceWatch, time: float, now: float) -> bool:
        owner, _ = self._registry.assignments.owner(watch.device.id, time)
        erased = self._was_erased(watch.device.id, time, now)
        return erased or owner not in (None, watch.device.patient_id)

    def _was_erased(self, device_id: str, time: float, now: float) -> bool:
        """A clock that is set back into such a time must not lose another patient's readings."""
        at, spans = round(time * 1000), self.erased.get(device_id, ())
        return any(first <= at <= last < now * 1000 for first, last in spans)
