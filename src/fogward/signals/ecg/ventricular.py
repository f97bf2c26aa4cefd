"""Looks at the last five seconds of a lead for ventricular tachycardia and fibrillation.

It reads the trace itself, since in fibrillation there are no beats to go by. Beside the trace the
network is shown where the patient's usual beat fits it: beats that march on mean an artefact.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fogward.models import packages
from fogward.models.layers import Tensor, Weights, conv, dense, library, relu, sigmoid
from fogward.signals.ecg.beats import Detection
from fogward.signals.ecg.candidates import OUTLINE, OUTLINE_CENTRE, SLACK
from fogward.signals.ecg.conditioning import RATE
from fogward.signals.ecg.heart_rate import LAG, SURE
from fogward.signals.ecg.tracking import IS_BEAT
from fogward.signals.kernels import Floats, Row, Rows, dot, kernel, step

KIND = "ventricular"
SHIPPED = {"default": KIND}
WINDOW = 5 * RATE
CHANNELS = 3
EITHER, FIBRILLATION = range(2)
"""The outputs: tachycardia or fibrillation, and fibrillation or flutter alone."""

LAYERS = {
    "waves": (8 * CHANNELS, 16),
    "complexes": (5 * 16, 32),
    "cycles": (5 * 32, 32),
    "pairs": (5 * 32, 48),
    "runs": (5 * 48, 64),
    "whole": (2 * 64, 32),
    "verdict": (32, 2),
}

_FAST = 0.66 * RATE
_WATCHED_S = 3
_BATCH = 16
_KEPT = 24
_KEPT_APART = 1.7 * RATE
_CLEAR_BEAT = 0.9

_MEMORY = np.dtype(
    [
        ("outlines", "f4", (_KEPT, OUTLINE)),  # A ring of beats from the last minute.
        ("sizes", "f8", _KEPT),
        ("indices", "f8", _KEPT),
        ("count", "i8"),
        ("last", "f8"),
        ("earlier", "f8"),
        ("until", "i8"),
    ],
    align=True,
)


def logits(weights: Weights, windows: Tensor) -> Tensor:
    x = windows
    for name in ("waves", "complexes", "cycles", "pairs"):
        x = relu(conv(weights, name, x, stride=2))
    x = relu(conv(weights, "runs", x, dilation=3))
    x = library(x).concatenate([x.mean(axis=1), x.max(axis=1)], axis=-1)
    return dense(weights, "verdict", relu(dense(weights, "whole", x)))


def load(choice: packages.Choice = "default") -> packages.Package:
    return packages.choose(choice, SHIPPED, KIND)


class VentricularScreen:
    """Spends the network only on seconds that follow fast beats, or whose rate is in doubt."""

    def __init__(self, weights: Weights | None = None) -> None:
        self.weights = weights or load().arrays
        self._tail = np.zeros(WINDOW - RATE, np.float32)
        self._memory = np.zeros(1, _MEMORY)
        self._memory["last"] = self._memory["earlier"] = -math.inf

    def feed(self, found: Detection) -> Floats:
        """Return [second, output]: the probabilities for the window that ends with each second."""
        chances = np.zeros((len(found.rhythm), 2), np.float32)
        seconds, windows = self.windows(found)
        for start in range(0, len(seconds), _BATCH):
            batch = slice(start, start + _BATCH)
            scores = logits(self.weights, windows[batch])
            chances[seconds[batch]] = sigmoid(scores)
        return chances

    def windows(self, found: Detection) -> tuple[NDArray[np.int64], Floats]:
        """Return the seconds that are worth a look, and what the network is shown of each."""
        trace = np.concatenate([self._tail, found.trace])
        self._tail = trace[RATE - WINDOW :].copy()
        seconds = np.empty(len(found.rhythm), np.int64)
        windows = np.empty((len(seconds), WINDOW, CHANNELS), np.float32)
        first, candidates, rhythm = found.first_second, found.candidates, found.rhythm
        count = _select(self._memory, trace, first, candidates, rhythm, seconds, windows)
        return seconds[:count], windows[:count]


@kernel
def _select(
    memories: Rows,
    trace: Floats,
    first_second: int,
    candidates: Rows,
    rhythm: Rows,
    seconds: Rows,
    windows: Floats,
) -> int:
    memory = memories[0]
    position = count = 0
    for second in range(len(rhythm)):
        now, trust = first_second + second + 1, rhythm[second].trust
        suspect = trust < SURE
        while position < len(candidates) and candidates[position].index < now * RATE - LAG:
            beat = candidates[position]
            position += 1
            if beat.chance > IS_BEAT:
                suspect |= beat.index - memory.earlier < 2 * _FAST
                memory.earlier, memory.last = memory.last, beat.index
                if beat.chance > _CLEAR_BEAT and trust >= SURE:
                    _remember(memory, beat)
        if suspect:
            memory.until = now + _WATCHED_S
        if now < memory.until:
            window = trace[second * RATE :][:WINDOW]
            _show(memory, _usual(memory, now * RATE - WINDOW), window, windows[count])
            seconds[count] = second
            count += 1
    return count


@step
def _remember(memory: Row, beat: Row) -> None:
    if memory.count < 4 or beat.index - memory.indices[(memory.count - 1) % _KEPT] > _KEPT_APART:
        place = memory.count % _KEPT
        for index in range(OUTLINE):
            memory.outlines[place, index] = beat.outline[SLACK + index]
        memory.sizes[place], memory.indices[place] = beat.size, beat.index
        memory.count += 1


@step
def _usual(memory: Row, before: int) -> int:
    """Return the place of the earlier beat that is most like the others, or -1."""
    kept, best, best_likeness = min(memory.count, _KEPT), -1, 1.5
    for one in range(kept):
        likeness = 0.0
        for other in range(kept):
            if max(memory.indices[one], memory.indices[other]) < before:
                likeness += max(dot(memory.outlines[one], memory.outlines[other], 0), 0.0) ** 4
        if likeness > best_likeness:
            best, best_likeness = one, likeness
    return best


@step
def _show(memory: Row, usual: int, window: Floats, shown: Floats) -> None:
    """Fill in the trace at its own scale, the trace at the usual beat's, and their likeness."""
    size = skew = np.float32(1e-20)
    for index in range(WINDOW):
        size += abs(window[index])
        skew += window[index] * abs(window[index])
    own = np.float32(math.copysign(WINDOW / 2 / size, skew))
    former = np.float32(math.copysign(2 * math.exp(-memory.sizes[usual]), skew) * (usual >= 0))
    for index in range(WINDOW):
        shown[index, 0] = _squashed(window[index] * own)
        shown[index, 1] = _squashed(window[index] * former)
        shown[index, 2] = 0
    for index in range(WINDOW - OUTLINE if usual >= 0 else 0):
        power = dot(window[index : index + OUTLINE], window, index) + np.float32(1e-30)
        likeness = dot(memory.outlines[usual], window, index) / np.sqrt(power)
        shown[index + OUTLINE_CENTRE - SLACK, 2] = 3 * max(likeness, np.float32(0)) ** 6


@step
def _squashed(value: float) -> float:
    return value / (np.float32(1) + abs(value) / np.float32(4))  # type: ignore[return-value]
