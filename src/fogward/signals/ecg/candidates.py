"""Finds every bump that could be a heartbeat, and scores it by its shape alone."""

import math

import numpy as np

from fogward.signals.ecg.conditioning import FILTER_REACH, HISTORY, RATE, Conditioned, largest
from fogward.signals.ecg.networks import LAYERS, MOST_INPUTS, SHAPE, log, logistic, output, run
from fogward.signals.kernels import Floats, Row, Rows, dot, kernel, step

OTHER, BEAT, FIBRILLATION = range(3)
"""The shape network's classes."""

_AFTER = 32
_BEFORE = MOST_INPUTS - _AFTER
SCAN_LAG = _AFTER + FILTER_REACH
"""How far the search stays behind the newest sample, so that each bump is seen whole."""

OUTLINE = 32
SLACK = 2
"""An outline has this many spare samples on each side, so that it can be slid into line."""
OUTLINE_CENTRE = 12 + SLACK

CANDIDATE = np.dtype(
    [
        ("index", "i8"),  # In the 100 Hz trace, from the start of the stream.
        ("size", "f8"),  # The logarithm of its height.
        ("clarity", "f8"),  # The logarithm of its energy over that of its surroundings.
        ("shape", "f8"),  # The logit that it is a beat.
        ("fibrillation", "f8"),  # The probability that it is a wave of flutter or fibrillation.
        ("outline", "f4", OUTLINE + 2 * SLACK),  # The trace around it, scaled to length 1.
        # The tracker fills in the rest.
        ("chance", "f8"),  # The probability that it is a beat, all things considered.
        ("time", "f8"),
        ("likeness", "f8"),  # Its correlation with the usual beat.
        ("echo", "f8"),  # Its correlation with the closer of the last two beats.
        ("level", "f8"),  # The size of the usual beat.
    ],
    align=True,
)

_APART = 5
"""Two candidates are more than this many samples apart."""
_DWARFED = 150
"""A bump is ignored within _SHADOW samples of one with this many times its energy."""
_SHADOW = 24
_FAINTEST = 1e-30
_INPUT_REACH = 2.0


def find_candidates(batch: Conditioned, waiting: Rows, networks: Rows, inputs: Floats) -> Rows:
    """Return the `waiting` candidates, then the batch's own.

    What the network is shown goes into successive rows of `inputs`, wrapping round.
    """
    seconds = len(batch.contact)
    found = np.empty(len(waiting) + seconds * RATE // _APART + 1, CANDIDATE)
    origin = (batch.first_second - HISTORY) * RATE
    layers = np.empty(1, LAYERS)
    count = _scan(
        batch.trace, batch.energy, origin, seconds, networks, inputs, waiting, found, layers
    )
    return found[:count]


@kernel
def _scan(
    trace: Floats,
    energy: Floats,
    origin: int,
    seconds: int,
    networks: Rows,
    inputs: Floats,
    waiting: Rows,
    found: Rows,
    layers: Rows,
) -> int:
    for count in range(len(waiting)):
        found[count] = waiting[count]
    count = len(waiting)

    # Listing the summits first needs no branch, where testing each in turn would mispredict.
    start = HISTORY * RATE - SCAN_LAG
    summits = np.empty(seconds * RATE // 2 + 2, np.int64)
    listed = np.uint64(0)
    before, here, after = energy[start - 1 :], energy[start:], energy[start + 1 :]
    for index in range(seconds * RATE):
        summits[listed] = start + index
        listed += np.uint64((here[index] > before[index]) & (here[index] >= after[index]))

    for index in summits[:listed]:
        if _stands_out(energy, index):
            found[count].index = origin + index
            window = trace[index - _BEFORE : index + _AFTER]
            shown = inputs[count % len(inputs)]
            _describe(found[count], window, energy[index], shown)
            _score(found[count], networks[SHAPE], shown, layers[0])
            count += 1
    return count


@step
def _stands_out(energy: Floats, index: int) -> bool:
    peak: float = energy[index]
    return (
        peak > _FAINTEST
        and peak * _DWARFED > largest(energy[index - _SHADOW : index + _SHADOW])
        and peak > largest(energy[index - _APART : index])
        and peak >= largest(energy[index + 1 : index + _APART + 1])
    )


@step
def _describe(candidate: Row, window: Floats, energy: float, shown: Floats) -> None:
    """Measure a bump, and fill `shown` with its window, freed of gain and polarity."""
    candidate.size = 0.5 * log(energy)
    candidate.clarity = log(energy * len(window) / (dot(window, window, 0) + _FAINTEST))

    outline = window[_BEFORE - OUTLINE_CENTRE :]
    length = math.sqrt(dot(outline[SLACK : SLACK + OUTLINE], outline, SLACK) + _FAINTEST)
    shrink = np.float32(1 / length)
    for index in range(OUTLINE + 2 * SLACK):
        candidate.outline[index] = outline[index] * shrink

    skew = np.float32(0)
    for index in range(OUTLINE_CENTRE - 4, OUTLINE_CENTRE + 5):
        skew += candidate.outline[index] * abs(candidate.outline[index])
    scale = np.float32(math.copysign(2 / math.sqrt(energy), skew))
    for index in range(len(window)):
        # Squashed, so that a far larger neighbour keeps its shape without swamping the rest.
        value = window[index] * scale
        shown[index] = value / (np.float32(1) + abs(value) / np.float32(_INPUT_REACH))


@step
def _score(candidate: Row, network: Row, shown: Floats, layers: Row) -> None:
    run(network, shown, layers)
    other, beat = output(network, layers, OTHER), output(network, layers, BEAT)
    fibrillation = output(network, layers, FIBRILLATION)
    # Such waves count as beats, so that they raise a tachycardia rather than pass for noise.
    candidate.shape = max(beat, fibrillation) - other
    candidate.fibrillation = logistic(fibrillation - max(other, beat))
