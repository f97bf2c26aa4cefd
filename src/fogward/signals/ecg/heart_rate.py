"""Sums up each second of judged candidates: the heart rate, and how far it can be trusted."""

import math

import numpy as np

from fogward.domain.measures import MEASURES
from fogward.signals.ecg.candidates import SCAN_LAG
from fogward.signals.ecg.conditioning import RATE
from fogward.signals.ecg.networks import TRUST, chance, clip, log
from fogward.signals.ecg.tracking import IS_BEAT, LOOK_AHEAD
from fogward.signals.kernels import Floats, Row, Rows, kernel, step

LAG = SCAN_LAG + LOOK_AHEAD
"""How many samples at 100 Hz the decisions are behind the signal: about a second."""
LONGEST_INTERVAL = 4.0
"""A longer time between two beats is a standstill, and no part of any rate."""
SURE = 0.9
"""The trust at which a rate vouches for its beats, however faint."""

RHYTHM = np.dtype(
    [
        ("rate", "f8"),  # Beats a minute, or 0 if the beats are too few or too old to tell.
        ("trust", "f8"),  # The probability that the rate is right to within a tenth.
        ("centre", "f8"),  # The middle of the stretch that the rate describes.
        ("first_beat", "f8"),  # The times of the sure beats confirmed in this second, or NaN.
        ("last_beat", "f8"),
        ("height", "f8"),  # That of the usual beat.
    ],
    align=True,
)

_FASTEST = MEASURES["heart_rate"].highest
_KEPT = 32
_AVERAGED_S = 4.0
_HIDES_A_BEAT = 0.05
"""The share of a second that must be missing before a beat could have been lost in it."""
_DROWNING_HUM = 10
"""Under hum this many times their height, beats may be only the converter's rounding of it."""
_FAINT_SIZE = math.log(0.4)
_FAINT_LIKENESS = 0.9
_FADE = 0.7
"""What is left of the running sums after a second."""

_INTERVAL = np.dtype(
    [(name, "f8") for name in ("length", "chance", "shape", "likeness", "echo", "clarity", "size")],
    align=True,
)
"""The time from one beat to the next, and how convincing the second was."""

_METER = np.dtype(
    [
        ("intervals", "i8"),  # Counted since the last standstill.
        ("skipped", "i8"),  # Intervals left out in a row.
        ("last_beat", "f8"),
        ("last_gap", "f8"),  # The end of the last second with samples missing.
        ("level", "f8"),
        ("former_level", "f8"),  # Follows slowly. Beats far below it may be P waves.
        # Fading sums.
        ("doubt", "f8"),
        ("near_misses", "f8"),
        ("clutter", "f8"),
        ("fibrillation", "f8"),
        ("beat_fibrillation", "f8"),
        ("candidates", "f8"),
    ],
    align=True,
)


def new_meter() -> tuple[Rows, Rows]:
    """Return the memory of a stream in which nothing has been seen, and its ring of intervals."""
    meter = np.zeros(1, _METER)
    meter["last_beat"] = meter["last_gap"] = -math.inf
    return meter, np.zeros(_KEPT, _INTERVAL)


@kernel
def measure(
    meters: Rows,
    ring: Rows,
    candidates: Rows,
    first_second: int,
    contact: Rows,
    networks: Rows,
    inputs: Floats,
    rhythm: Rows,
    beats: Rows,
    layers: Rows,
) -> int:
    """Fill `rhythm` with a row a second and `beats` with times, and return the number of beats."""
    meter = meters[0]
    position = count = 0
    for second in range(len(rhythm)):
        now = first_second + second + 1
        if contact[second].missing > _HIDES_A_BEAT:
            meter.last_gap = now
        _fade(meter)
        earlier, row = count, rhythm[second]
        row.first_beat = row.last_beat = np.nan
        while position < len(candidates) and candidates[position].index < now * RATE - LAG:
            candidate = candidates[position]
            _tally(meter, candidate)
            if candidate.chance > IS_BEAT:
                _add_beat(meter, ring, candidate)
                beats[count] = max(candidate.time, 0.0)
                if not _faint(candidate):
                    row.last_beat = beats[count]
                    row.first_beat = beats[count] if np.isnan(row.first_beat) else row.first_beat
                count += 1
            position += 1

        row.height = math.exp(meter.level)
        row.rate = row.trust = row.centre = 0
        waited = now - LAG / RATE - meter.last_beat
        used, span = _averaged(meter, ring)
        drowned = contact[second].hum > _DROWNING_HUM * row.height
        if used >= 2 and waited < max(2.0, 1.3 * span / used) and not drowned:
            row.rate = min(60 * used / span, _FASTEST)
            row.centre = meter.last_beat - span / 2
            evidence = _evidence(meter, ring, used, span, waited)
            row.trust = chance(networks[TRUST], evidence, inputs[second % len(inputs)], layers[0])
        if row.trust >= SURE and count > earlier:
            row.first_beat, row.last_beat = beats[earlier], beats[count - 1]
    return count


@step
def _faint(beat: Row) -> bool:
    """Whether a beat is so small and strange that it may be a P wave in a standstill."""
    faint: bool = beat.size - beat.level < _FAINT_SIZE and beat.likeness < _FAINT_LIKENESS
    return faint


@step
def _fade(meter: Row) -> None:
    meter.doubt *= _FADE
    meter.near_misses *= _FADE
    meter.clutter *= _FADE
    meter.fibrillation *= _FADE
    meter.beat_fibrillation *= _FADE
    meter.candidates *= _FADE


@step
def _tally(meter: Row, candidate: Row) -> None:
    meter.candidates += 1
    meter.doubt += min(candidate.chance, 1 - candidate.chance)
    meter.fibrillation += candidate.fibrillation
    if candidate.chance > IS_BEAT:
        meter.beat_fibrillation += candidate.fibrillation
    else:
        meter.near_misses += 1.0 if candidate.shape > 0 else 0.0
        meter.clutter += np.exp(np.float32(2 * min(candidate.size - meter.level, 0.5)))


@step
def _add_beat(meter: Row, ring: Rows, beat: Row) -> None:
    length = beat.time - meter.last_beat
    interrupted = meter.last_gap > meter.last_beat
    pace = 0.02 if meter.last_beat > -math.inf else 1.0
    meter.former_level += pace * (beat.level - meter.former_level)
    meter.last_beat, meter.level = beat.time, beat.level
    if length > LONGEST_INTERVAL:
        meter.intervals = 0
        return
    previous = ring[(meter.intervals - 1) % _KEPT].length
    # A gap may have swallowed a beat. But if that seems to happen every time, the heart has slowed.
    if interrupted and meter.intervals and length > 1.5 * previous and meter.skipped < 3:
        meter.skipped += 1
        return
    meter.skipped = 0
    interval = ring[meter.intervals % _KEPT]
    interval.length, interval.chance, interval.size = length, beat.chance, beat.size
    interval.shape, interval.clarity = clip(beat.shape, 12.0), clip(beat.clarity, 8.0)
    interval.likeness, interval.echo = beat.likeness, beat.echo
    meter.intervals += 1


@step
def _averaged(meter: Row, ring: Rows) -> tuple[int, float]:
    """Return how many of the latest intervals make the rate, and their total length."""
    used, span = 0, 0.0
    # An even number, or the rate would swing with every beat of a bigeminy.
    while used < min(meter.intervals, _KEPT) and (span < _AVERAGED_S or used % 2):
        used += 1
        span += ring[(meter.intervals - used) % _KEPT].length
    return used, span


@step
def _evidence(meter: Row, ring: Rows, used: int, span: float, waited: float) -> tuple[float, ...]:
    mean = span / used
    doubt = shape = likeness = echo = clarity = size_spread = spread = longest = 0.0
    shortest, worst_shape, worst_echo = mean, 12.0, 1.0
    for age in range(1, used + 1):
        interval = ring[(meter.intervals - age) % _KEPT]
        doubt += 1 - interval.chance
        shape += interval.shape
        likeness += interval.likeness
        echo += interval.echo
        clarity += interval.clarity
        size_spread += min(abs(interval.size - meter.level), 2.0)
        spread += abs(interval.length - mean)
        shortest, longest = min(shortest, interval.length), max(longest, interval.length)
        worst_shape, worst_echo = min(worst_shape, interval.shape), min(worst_echo, interval.echo)
    return (
        log(mean),
        min(span, _AVERAGED_S),
        min(waited / mean, 5.0),
        spread / span,
        shortest / mean,
        min(longest / mean, 5.0),
        log(doubt / used + 1e-3),
        shape / used,
        worst_shape,
        likeness / used,
        echo / used,
        worst_echo,
        clarity / used,
        size_spread / used,
        log(meter.doubt + 1e-3),
        log(meter.clutter + 1e-2),
        log(meter.fibrillation + 1e-2),
        log(meter.beat_fibrillation + 1e-2),
        clip(meter.level - meter.former_level, 3.0),
        meter.near_misses,
        meter.candidates,
        1.0 if meter.last_gap > meter.last_beat - span else 0.0,
    )
