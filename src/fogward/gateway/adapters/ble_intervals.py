"""Gathers a heart-rate sensor's R-R intervals into runs, and stores them."""

from fogward.domain.bluetooth import BeatIntervals
from fogward.domain.time import moment
from fogward.gateway.adapters.base import Parts

RUN_S = 30.0
_GAP_S = 5.0
_SHORTEST_MS, _LONGEST_MS = 100, 20_000


class Intervals:
    def __init__(self, parts: Parts, device_id: str) -> None:
        self._parts, self._device_id = parts, device_id
        self._run: list[float] = []
        self._start = self._end = 0.0

    def add(self, intervals_ms: list[float]) -> None:
        now = self._parts.clock.now()
        self.review()
        for interval in intervals_ms:
            if not _SHORTEST_MS <= interval <= _LONGEST_MS:
                self.save()
                continue
            if not self._run:
                self._start = now
            self._run.append(interval)
            self._end = now

    def review(self) -> None:
        """End a run that is long enough, or has stopped, or whose device has changed hands."""
        now = self._parts.clock.now()
        going = now - self._start < RUN_S and 0 <= now - self._end < _GAP_S
        if not going or self._chart(now) != self._chart(self._start):
            self.save()

    def save(self) -> None:
        if self._run:
            run = BeatIntervals(
                patient_id=self._chart(self._start),
                device_id=self._device_id,
                start=moment(self._start),
                end=moment(self._end),
                intervals_ms=self._run,
            )
            self._parts.store.log.put(run, "measured")
            self._run = []

    def _chart(self, time: float) -> str:
        return self._parts.registry.assignments.owner(self._device_id, time)[0] or self._device_id
