"""The streaming beat detector, which joins the stages that docs/ecg.md describes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogward.domain.errors import InvalidError
from fogward.domain.recordings import Samples
from fogward.signals.ecg.candidates import CANDIDATE, find_candidates
from fogward.signals.ecg.conditioning import FILTER_REACH, HISTORY, RATE, Conditioned, Conditioner
from fogward.signals.ecg.heart_rate import LAG, RHYTHM, measure, new_meter
from fogward.signals.ecg.networks import LAYERS, MOST_INPUTS, shipped_networks
from fogward.signals.ecg.tracking import decide, new_track
from fogward.signals.kernels import Floats, Rows

LOWEST_FS = 50
HIGHEST_FS = 1000
_FS_SLACK = 0.03
"""A rate worked out from time stamps can be a little past the device's nominal one."""
_BATCH_S = 300
"""Long input is taken in pieces that fit the processor's cache."""


class Detection(NamedTuple):
    """What was learned from some whole seconds. `contact` and `rhythm` have a row for each."""

    first_second: int
    beats: NDArray[np.float64]
    contact: Rows
    rhythm: Rows
    candidates: Rows
    trace: Floats
    """Those seconds at 100 Hz, from 2 to 30 Hz. It begins FILTER_REACH samples before the first,
    so one detection's follows on from the last one's."""


class BeatDetector:
    """Finds the beats in one lead, whatever its gain, offset and polarity."""

    def __init__(self, fs: float, networks: Rows | None = None, kept_inputs: int = 1) -> None:
        """Training passes its own `networks`, and reads back what they were shown in `inputs`."""
        if not LOWEST_FS * (1 - _FS_SLACK) <= fs <= HIGHEST_FS * (1 + _FS_SLACK):
            raise InvalidError(
                f"an ECG needs {LOWEST_FS} to {HIGHEST_FS:,} samples a second, not {fs:g}"
            )
        self.fs = fs
        self.inputs: list[Floats] = list(np.zeros((3, kept_inputs, MOST_INPUTS), np.float32))
        self._networks = shipped_networks() if networks is None else networks
        self._conditioner = Conditioner(fs)
        self._waiting = np.empty(0, CANDIDATE)
        self._track = new_track()
        self._meter = new_meter()
        self._count = 0
        self.lag = LAG / RATE + self._conditioner.delay
        """At the end of each second, every beat older than this has been confirmed."""

    @property
    def elapsed(self) -> float:
        return self._count / self.fs

    def feed(self, samples: Samples) -> Iterator[Detection]:
        """Take the next samples, and yield what the seconds that they complete show."""
        self._count += len(samples)
        length = int(_BATCH_S * self.fs)
        for start in range(0, len(samples), length):
            if batch := self._conditioner.push(samples[start : start + length]):
                yield self._detect(batch)

    def finish(self) -> Detection:
        """End the stream, and decide what was waiting. The last rows lie beyond the end."""
        silence = np.full(math.ceil((self.lag + 1) * self.fs), np.nan, np.float32)
        batch = self._conditioner.push(silence)
        assert batch is not None, "two seconds of samples always complete one"
        found = self._detect(batch)
        return found._replace(beats=found.beats[found.beats < self.elapsed])

    def _detect(self, batch: Conditioned) -> Detection:
        shape_inputs, context_inputs, trust_inputs = self.inputs
        first, contact, networks = batch.first_second, batch.contact, self._networks
        candidates = find_candidates(batch, self._waiting, networks, shape_inputs)
        before = (first + len(contact)) * RATE - LAG
        delay = self._conditioner.delay
        layers = np.empty(1, LAYERS)
        ripe = decide(self._track, candidates, before, delay, networks, context_inputs, layers)
        judged, self._waiting = candidates[:ripe], candidates[ripe:]
        rhythm, beats = np.empty(len(contact), RHYTHM), np.empty(ripe)
        count = measure(
            *self._meter, judged, first, contact, networks, trust_inputs, rhythm, beats, layers
        )
        trace = batch.trace[HISTORY * RATE - FILTER_REACH :][: len(contact) * RATE]
        return Detection(first, beats[:count], contact, rhythm, judged, trace)


def detect_beats(samples: Samples, fs: float) -> NDArray[np.float64]:
    """Return the time in seconds of every beat in a recording."""
    detector = BeatDetector(fs)
    beats = [found.beats for found in detector.feed(samples)]
    return np.concatenate([*beats, detector.finish().beats])
