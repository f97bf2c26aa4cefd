"""Decides which candidates are beats, from their likeness, size and timing among the others."""

import math

import numpy as np

from fogward.signals.ecg.candidates import OUTLINE, OUTLINE_CENTRE, SLACK
from fogward.signals.ecg.conditioning import RATE
from fogward.signals.ecg.networks import CONTEXT, chance, clip, log, logistic
from fogward.signals.kernels import Floats, Row, Rows, dot, kernel, step

LOOK_AHEAD = 50
"""A decision waits this many samples, for the candidates that might be the beat instead."""
IS_BEAT = 0.5
"""A candidate whose chance is above this is a beat."""

_CUT_OFF = 7
"""A bump this close to the stream's start has lost its first half, and cannot be judged."""
_REFRACTORY = 16
_RIVAL_WITHIN = 22
_HOPELESS = -5.0
"""A candidate whose shape scores less is not worth a second look."""
_LONGEST_GAP = 4.0 * RATE
_SETTLED = 8

_TRACK = np.dtype(
    [
        ("beats", "f8"),  # Counted up to _SETTLED.
        ("last_index", "f8"),
        ("last_size", "f8"),
        ("last_chance", "f8"),
        ("last_interval", "f8"),  # Intervals are logarithms of seconds.
        ("earlier_interval", "f8"),
        # Running means over the beats.
        ("interval", "f8"),
        ("irregularity", "f8"),
        ("size", "f8"),
        ("size_spread", "f8"),
        ("shape", "f8"),
        ("likeness", "f8"),
        ("clarity", "f8"),
        ("polarity", "f8"),
        # Running means over the other candidates.
        ("noise_size", "f8"),
        ("noise_chance", "f8"),
        # The most beat-like candidate turned down since the last beat. If it was a beat after all,
        # because the gain or the lead changed, the next one will resemble it.
        ("spurned_shape", "f8"),
        ("spurned_size", "f8"),
        ("spurned", "f4", OUTLINE),
        ("usual", "f4", OUTLINE),
        ("last", "f4", OUTLINE),
        ("earlier", "f4", OUTLINE),
    ],
    align=True,
)


def new_track() -> Rows:
    """Return the memory of a stream in which nothing has been seen."""
    track = np.zeros(1, _TRACK)
    track["last_index"] = -_LONGEST_GAP
    track["spurned_shape"] = _HOPELESS
    return track


@kernel
def decide(
    tracks: Rows,
    candidates: Rows,
    before: int,
    delay: float,
    networks: Rows,
    inputs: Floats,
    layers: Rows,
) -> int:
    """Judge the candidates whose index is under `before`, and return how many those are."""
    track = tracks[0]
    for position in range(len(candidates)):
        candidate = candidates[position]
        if candidate.index >= before:
            return position
        candidate.chance = 0
        if candidate.index < _CUT_OFF or candidate.index - track.last_index < _REFRACTORY:
            continue
        shift = 0
        if candidate.shape > _HOPELESS:
            candidate.likeness, shift = _match(track.usual, candidate)
            candidate.echo = max(
                _match(track.last, candidate)[0], _match(track.earlier, candidate)[0]
            )
            evidence = _evidence(track, candidates, position)
            shown = inputs[position % len(inputs)]
            candidate.chance = chance(networks[CONTEXT], evidence, shown, layers[0])
        if candidate.chance > IS_BEAT:
            candidate.time = (candidate.index + _apex(track, candidate)) / RATE - delay
            _accept(track, candidate, shift)
            candidate.level = track.size
        else:
            _reject(track, candidate)
    return len(candidates)


@step
def _match(outline: Floats, candidate: Row) -> tuple[float, int]:
    """Return the best correlation between an outline and a candidate, and the shift it needs."""
    best, best_shift = -1.0, 0
    for shift in range(2 * SLACK + 1):
        correlation = dot(outline, candidate.outline, shift)
        if correlation > best:
            best, best_shift = correlation, shift
    return best, best_shift


@step
def _gap(track: Row, candidate: Row) -> float:
    return log(min(candidate.index - track.last_index, _LONGEST_GAP) / RATE)


@step
def _evidence(track: Row, candidates: Rows, position: int) -> tuple[float, ...]:
    candidate = candidates[position]
    gap = _gap(track, candidate)
    known = 1.0 if track.beats else 0.0
    spurned = 1.0 if track.spurned_shape > _HOPELESS else 0.0
    own = (
        clip(candidate.shape, 12.0),
        candidate.fibrillation,
        clip(candidate.clarity, 8.0),
        candidate.likeness,
        candidate.echo,
        known * clip(candidate.size - track.size, 5.0),
        known * clip(candidate.size - track.last_size, 5.0),
        known * clip(candidate.size - track.noise_size, 5.0),
        gap,
        abs(gap - track.interval),
        abs(gap - track.last_interval),
        abs(gap - track.earlier_interval),
        track.beats,
        track.last_chance,
        track.last_interval,
        track.interval,
        track.irregularity,
        track.size_spread,
        track.shape,
        track.likeness,
        track.clarity,
        track.noise_chance,
        track.spurned_shape,
        spurned * _match(track.spurned, candidate)[0],
        spurned * clip(candidate.size - track.spurned_size, 3.0),
    )
    rival = _best_within(track, candidates, position, 0, _RIVAL_WITHIN)
    successor = _best_within(track, candidates, position, _RIVAL_WITHIN, LOOK_AHEAD)
    return own + rival + successor


@step
def _best_within(
    track: Row, candidates: Rows, position: int, after: int, until: int
) -> tuple[float, ...]:
    """Describe the most beat-like candidate in a range of samples after this one."""
    candidate = candidates[position]
    best, best_shape = position, _HOPELESS
    for later in range(position + 1, len(candidates)):
        distance = candidates[later].index - candidate.index
        if distance > until:
            break
        if distance > after and candidates[later].shape > best_shape:
            best, best_shape = later, candidates[later].shape
    if best == position:
        return _HOPELESS, 0.0, 0.0, 0.0, 0.0, 0.0
    other = candidates[best]
    return (
        clip(best_shape, 12.0),
        (other.index - candidate.index) / RATE,
        clip(other.size - candidate.size, 3.0),
        _match(track.usual, other)[0],
        _match(candidate.outline[SLACK : SLACK + OUTLINE], other)[0],
        abs(_gap(track, other) - track.interval),
    )


@step
def _apex(track: Row, candidate: Row) -> float:
    """Return the offset of a beat's tip, to a fraction of a sample."""
    outline = candidate.outline
    # Where R and S are about equal, leaning to the usual side stops the mark hopping between them.
    lean = 0.25 * track.polarity
    tip, tallest = OUTLINE_CENTRE, 0.0
    for index in range(OUTLINE_CENTRE - 4, OUTLINE_CENTRE + 5):
        height = abs(outline[index]) + lean * outline[index]
        if height > tallest:
            tip, tallest = index, height
    track.polarity += 0.2 * (math.copysign(1.0, outline[tip]) - track.polarity)
    bend = outline[tip - 1] - 2 * outline[tip] + outline[tip + 1]
    fraction = 0.5 * (outline[tip - 1] - outline[tip + 1]) / bend if bend else 0.0
    return tip - OUTLINE_CENTRE + clip(fraction, 0.5)


@step
def _accept(track: Row, beat: Row, shift: int) -> None:
    if track.beats:
        gap = _gap(track, beat)
        pace = 1 / min(track.beats, 5.0)
        change = min(abs(gap - track.last_interval), 0.7) if track.beats > 1 else 0.2
        track.irregularity += pace * (change - track.irregularity)
        track.interval += pace * (gap - track.interval)
        track.earlier_interval, track.last_interval = track.last_interval, gap
    else:
        track.size = beat.size
    track.beats = min(track.beats + 1, _SETTLED)

    # A doubtful beat teaches less, so that noise cannot easily become the usual beat.
    pace = beat.chance**2 / track.beats
    growth = clip(beat.size - track.size, 2.0)
    track.size += pace * growth
    track.size_spread += pace * (abs(growth) - track.size_spread)
    track.shape += pace * (clip(beat.shape, 12.0) - track.shape)
    track.likeness += pace * (beat.likeness - track.likeness)
    track.clarity += pace * (clip(beat.clarity, 8.0) - track.clarity)
    track.last_index, track.last_size, track.last_chance = beat.index, beat.size, beat.chance
    track.spurned_shape = _HOPELESS

    aligned = beat.outline[shift if beat.likeness > 0.5 else SLACK :]
    for index in range(OUTLINE):
        track.earlier[index] = track.last[index]
        track.last[index] = beat.outline[SLACK + index]
        track.usual[index] += np.float32(pace) * (aligned[index] - track.usual[index])
    shrink = np.float32(1 / math.sqrt(dot(track.usual, track.usual, 0) + 1e-9))
    for index in range(OUTLINE):
        track.usual[index] *= shrink


@step
def _reject(track: Row, candidate: Row) -> None:
    pace = 0.15 if track.beats else 1.0
    track.noise_size += pace * (candidate.size - track.noise_size)
    track.noise_chance += 0.1 * (logistic(candidate.shape + 2) - track.noise_chance)
    # The mark fades, or one striking artefact would hide every beat after it.
    track.spurned_shape = max(track.spurned_shape - 0.25, _HOPELESS)
    if candidate.shape > track.spurned_shape:
        track.spurned_shape, track.spurned_size = clip(candidate.shape, 12.0), candidate.size
        for index in range(OUTLINE):
            track.spurned[index] = candidate.outline[SLACK + index]
