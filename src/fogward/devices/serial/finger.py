"""Tells a MAX30102 sketch's fresh numbers from the old ones that it goes on printing."""

import math

from fogward.devices.serial.sketches import Light, Pulse

AVERAGED_BEATS = 4
FROZEN_S = 10.0
WINDOW_LINES = 125
"""The SpO2 sketch works from 100 samples, and prints the result beside the next 25."""
LEAST_LIGHT = 5000


class PulseSketch:
    """Its average holds zeros at first, and then the last finger's beats, until four are new."""

    def __init__(self) -> None:
        self._latest: float | None = None
        self._beats, self._changed = 0, -math.inf

    def rate(self, line: Pulse, now: float) -> float | None:
        if not line.finger or not 0 <= now - self._changed <= FROZEN_S:
            self._beats = 0
        if line.finger and self._latest not in (None, line.latest):
            # The first beat is timed from before the finger came. The sketch skips wild ones.
            self._beats += not self._beats or 20 < line.latest < 255
            self._changed = now
        self._latest = line.latest
        return line.average if self._beats > AVERAGED_BEATS else None


class OximeterSketch:
    """Its results count once all the light that they came from went through a finger."""

    def __init__(self) -> None:
        self._lit = 0

    def numbers(self, line: Light) -> dict[str, float | None]:
        self._lit = self._lit + 1 if line.ir >= LEAST_LIGHT else 0
        return line.numbers if self._lit > WINDOW_LINES else dict.fromkeys(line.numbers)
