"""Times samples that come with no clock, from when they arrive.

A sample can arrive late but never early, so about once a second the least delayed arrival is taken
as a mark, and the samples between two marks are spread over the time between them. They are then
put on a fixed grid, since an analyser must start again if its sample rate changes.
"""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogward.devices.payloads import MIN_FS
from fogward.devices.serial.frames import Row
from fogward.domain.errors import InvalidError
from fogward.domain.recordings import Signal
from fogward.domain.wearables import MOTION_HZ, PPG_HZ

GRID_HZ: dict[Signal, int] = {"ecg": 250, "ppg": 50, "motion": 50}
LEAST_HZ: dict[Signal, int] = {"ecg": MIN_FS, "ppg": PPG_HZ[0], "motion": MOTION_HZ[0]}
MOST_HZ = 4000
LONGEST_S = 10.0
"""After a longer silence, timing starts afresh."""

_BLOCK_S, _CHOICE_S, _PATIENCE_S = 0.75, 0.25, 1.5
_SLACK_S = 0.15
"""A mark further than this from where the rate puts it means that samples were lost."""
_FOLLOW = 0.2
"""The share of a mark's error that is believed. The rest is taken for delay on the way."""
_PROOF, _REMEMBERED = 3, 15
_ALIKE = 0.04

Floats = NDArray[np.float64]


class Block(NamedTuple):
    time: float
    samples: Floats
    """[sample, channel] on the signal's grid, with NaN where there is none."""


class _Mark(NamedTuple):
    time: float
    samples: int
    """How many had come by then, since the last mark."""


class Pace:
    """`wire_rate` is the bytes a second that the port can carry, for a signal that has it all."""

    def __init__(self, signal: Signal, wire_rate: float | None = None) -> None:
        self._signal, self._wire_rate = signal, wire_rate
        self._periods: deque[float] = deque(maxlen=_REMEMBERED)
        self._rows: list[Row] = []
        self._sizes: list[int] = []
        self._arrivals: list[_Mark] = []
        self._marked = self._end = self._heard = -math.inf
        """When the last mark arrived; the time given to it; and the last arrival of all."""
        self._misses = 0

    @property
    def rate(self) -> float | None:
        """The samples a second, once that has been measured."""
        return 1 / median(self._periods) if len(self._periods) >= _PROOF else None

    def add(self, row: Row, size: int = 1) -> None:
        self._rows.append(row)
        self._sizes.append(size)

    def arrived(self, now: float) -> Block | None:
        """Note that all the samples so far have come, and return any that can now be timed."""
        flooded = len(self._rows) > MOST_HZ * LONGEST_S
        heard, self._heard = self._heard, now
        if flooded or not 0 <= now - heard <= LONGEST_S:
            self._pass(_Mark(now, len(self._rows)), now)
            if flooded:
                raise self._unusable()
            return None
        if now - self._marked < _BLOCK_S or len(self._rows) < 2:
            return None
        self._arrivals.append(_Mark(now, len(self._rows) - 1))
        waited = now - self._arrivals[0].time
        if waited < _CHOICE_S:
            return None
        mark = min(self._arrivals, key=lambda each: (each.time - self._marked) / each.samples)
        return self._block(mark, can_wait=waited < _PATIENCE_S)

    def _block(self, mark: _Mark, *, can_wait: bool) -> Block | None:
        rows, sizes = np.array(self._rows[: mark.samples + 1]), self._sizes[: mark.samples + 1]
        seconds, start, rate = mark.time - self._marked, self._end, self.rate
        whole = not np.isnan(rows).any()
        error = mark.time - start - mark.samples / rate if rate else math.inf
        if self._wire_rate and abs(sum(sizes[1:]) / seconds / self._wire_rate - 1) < _ALIKE:
            # The sketch waits for the wire, so a line with more digits takes longer.
            places, end, timed = np.cumsum([0, *sizes[:-1]]), mark.time, True
        else:
            timed = abs(error) <= _SLACK_S
            if rate and whole and can_wait and error > _SLACK_S:
                return None  # It may be we who were late.
            places = np.arange(len(rows))
            end = mark.time - (1 - _FOLLOW) * error if timed else mark.time
        self._pass(_Mark(mark.time, mark.samples + 1), end)
        if whole:
            self._misses = 0 if timed or not rate else self._misses + 1
            if self._misses > 1:
                self._periods.clear()
            self._periods.append(seconds / mark.samples)
        if not timed:
            if not whole:
                return self._on_grid(np.array([start, end]), np.full_like(rows[:2], np.nan))
            if rate:
                raise InvalidError("samples were lost, or do not come at a steady rate")
            return None
        if whole and not LEAST_HZ[self._signal] <= (rate or mark.samples / seconds) <= MOST_HZ:
            raise self._unusable()
        return self._on_grid(start + (end - start) * places / places[-1], rows)

    def _pass(self, mark: _Mark, end: float) -> None:
        """Drop the samples up to a mark. Its own stays, as the start of the next block."""
        del self._rows[: mark.samples - 1], self._sizes[: mark.samples - 1]
        self._arrivals.clear()
        self._marked, self._end = mark.time, end

    def _on_grid(self, times: Floats, rows: Floats) -> Block | None:
        fs = GRID_HZ[self._signal]
        first = math.ceil(times[0] * fs)
        grid = np.arange(first, math.ceil(times[-1] * fs)) / fs
        if not len(grid):
            return None
        step = (len(rows) - 1) / len(grid)
        places = np.interp(grid, times, np.arange(len(rows)))
        if abs(step - 1) < _ALIKE:  # Interpolating would only blunt the peaks.
            return Block(first / fs, rows[np.rint(places).astype(int)])
        channels = [np.interp(places, np.arange(len(rows)), _mean(each, step)) for each in rows.T]
        return Block(first / fs, np.rint(np.column_stack(channels)))

    def _unusable(self) -> InvalidError:
        rates = f"{LEAST_HZ[self._signal]} to {MOST_HZ:,}"
        return InvalidError(f"the rate is wrong for {self._signal}, which needs {rates} a second")


def _mean(samples: Floats, step: float) -> Floats:
    """Average over a step of the grid, so that what is too fast for it does not fold back."""
    half = int(step / 2)
    window = np.full(2 * half + 1, 1 / (2 * half + 1))
    return np.asarray(np.convolve(np.pad(samples, half, "edge"), window, "valid"), np.float64)
