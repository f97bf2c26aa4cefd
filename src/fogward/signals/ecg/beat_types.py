"""Says of each beat where in the heart it began. docs/ecg-beats.md describes the method."""

import math

import numpy as np

from fogward.models.packages import Choice
from fogward.signals.ecg.beat_evidence import HABITS, LONGEST_WAIT, RING, describe
from fogward.signals.ecg.beat_families import (
    BEAT,
    CENTRE,
    FAMILIES,
    FAMILY,
    TINY,
    WAVE,
    admit,
    always_racing,
    note_verdict,
)
from fogward.signals.ecg.beat_networks import (
    ATRIAL,
    CONDUCTED,
    EVIDENCE,
    FUSED,
    GLANCED,
    MEMORY,
    PACED,
    VENTRICULAR,
    WORK,
    glance,
    judge,
    load,
)
from fogward.signals.ecg.beats import Detection
from fogward.signals.ecg.conditioning import FILTER_REACH, RATE
from fogward.signals.ecg.heart_rate import LAG, LONGEST_INTERVAL
from fogward.signals.ecg.networks import clip, log
from fogward.signals.ecg.tracking import IS_BEAT
from fogward.signals.kernels import Floats, Row, Rows, kernel, step

TYPES = "NSVFQ"
N, S, V, F, Q = range(5)

TYPED = np.dtype(
    [
        ("time", "f8"),
        ("known", "f8"),  # The end of the second of signal that settled it.
        ("type", "u1"),  # A place in TYPES.
        ("ventricular", "f4"),  # The probability that it is V or F.
        ("paced", "f4"),  # The probability that a pacemaker made it.
    ],
    align=True,
)

SHOWN = np.dtype([("wave", "f4", GLANCED), ("evidence", "f4", EVIDENCE)])
"""What the two networks were given for a beat."""

_SUCCESSORS = 2
"""A beat waits for this many more, or for LONGEST_WAIT."""
_TAIL = LAG + CENTRE
_QUIET = -4.0
_PRESUMPTION = 15
_CONVICTION = 2000
"""Once such a run has been ventricular for a while, its going on is no reason to relent."""
_CONVINCING_BEATS = 32

_STATE = np.dtype(
    [
        ("arrived", "i8"),
        ("settled", "i8"),
        ("usual", "i8"),
        # The candidates turned down since the last beat.
        ("spurned", "f8"),
        ("spurned_size", "f8"),
        ("spurned_chance", "f8"),
        ("missing", "f8"),  # The share of lost samples, fading.
        ("presumed", "f8"),  # The share of recent beats presumed ventricular.
        ("memory", "f4", MEMORY),
        ("tail", "f4", _TAIL),
        ("habits", HABITS),
    ],
    align=True,
)


class BeatTyper:
    """Follows the detections of one stream. How they are cut into calls makes no difference."""

    def __init__(self, networks: Rows | None = None, kept_inputs: int = 1) -> None:
        """Training passes its own `networks`, and reads back what they were given in `shown`."""
        self.version, networks = load() if networks is None else ("untried", networks)
        self.shown = np.zeros(kept_inputs, SHOWN)
        self._state = np.zeros(1, _STATE)
        ring, families = np.zeros(RING, BEAT), np.zeros(FAMILIES, FAMILY)
        self._stream = self._state, ring, families, networks, self.shown, np.empty(1, WORK)
        self._now = 0.0

    def use(self, model: Choice) -> None:
        """Type the beats from now on with this model. The patient's families of beats are kept."""
        version, networks = load(model)
        if version != self.version:
            self.version, self._stream = version, (*self._stream[:3], networks, *self._stream[4:])
            self._state["memory"] = 0  # One network's memory means nothing to another.

    def feed(self, found: Detection) -> Rows:
        """Return the beats whose type these seconds settle, in order."""
        typed = np.zeros(len(found.beats) + _SUCCESSORS, TYPED)
        self._now = float(found.first_second + len(found.contact))
        first, beats, contact, rhythm, candidates, trace = found
        count = _follow(*self._stream, first, beats, contact, rhythm, candidates, trace, typed)
        return typed[:count]

    def finish(self) -> Rows:
        """Return the beats that were still waiting."""
        typed = np.zeros(self._state["arrived"][0] - self._state["settled"][0], TYPED)
        for row in range(len(typed)):
            _settle(*self._stream, self._now, typed[row:])
        return typed


@kernel
def _follow(
    states: Rows,
    ring: Rows,
    families: Rows,
    networks: Rows,
    shown: Rows,
    work: Rows,
    first_second: int,
    beats: Rows,
    contact: Rows,
    rhythm: Rows,
    candidates: Rows,
    news: Floats,
    typed: Rows,
) -> int:
    state = states[0]
    trace, aligned = np.empty(_TAIL + len(news), np.float32), np.empty(WAVE, np.float32)
    _copy(state.tail, trace[:_TAIL])
    _copy(news, trace[_TAIL:])
    _copy(trace[len(news) :], state.tail)
    origin = first_second * RATE - FILTER_REACH - _TAIL
    position = taken = count = 0
    for second in range(len(contact)):
        now = first_second + second + 1.0
        state.missing = max(0.5 * state.missing, contact[second].missing)
        while position < len(candidates) and candidates[position].index < now * RATE - LAG:
            candidate = candidates[position]
            position += 1
            if candidate.chance <= IS_BEAT:
                _spurn(state, candidate)
            elif taken < len(beats):
                beat = ring[state.arrived % RING]
                since = beats[taken] - ring[(state.arrived - 1) % RING].time
                beat.time, beat.found = beats[taken], now
                beat.interval = log(min(max(since, 0.1), LONGEST_INTERVAL))
                _doubt(state, beat, candidate, rhythm[second].trust)
                _copy(trace[candidate.index - origin - CENTRE :], beat.wave)
                wave = shown[state.arrived % len(shown)].wave
                _normalise(beat.wave, wave)
                _copy(glance(networks[0], wave, work[0]), beat.glance)
                state.usual = admit(families, state.usual, beat, aligned)
                state.arrived, taken = state.arrived + 1, taken + 1
                if state.arrived - state.settled > _SUCCESSORS:
                    _settle(states, ring, families, networks, shown, work, now, typed[count:])
                    count += 1
        while (
            state.settled < state.arrived and now - ring[state.settled % RING].found >= LONGEST_WAIT
        ):
            _settle(states, ring, families, networks, shown, work, now, typed[count:])
            count += 1
    return count


@kernel
def _settle(
    states: Rows,
    ring: Rows,
    families: Rows,
    networks: Rows,
    shown: Rows,
    work: Rows,
    now: float,
    typed: Rows,
) -> None:
    """Type the beat that has waited longest, in the first row of `typed`."""
    state, row = states[0], typed[0]
    evidence = shown[state.settled % len(shown)].evidence
    describe(state.habits, ring, state.settled, state.arrived, families, state.usual, evidence)
    evidence[-1] = state.missing  # A lost signal, or its end, is no pause.
    odds = judge(networks[0], evidence, state.memory, work[0])
    beat = ring[state.settled % RING]
    note_verdict(families[beat.family], odds[VENTRICULAR] + odds[FUSED])
    racing = beat.family == state.usual and always_racing(families[beat.family])
    if racing:
        _presume_ventricular(odds, _CONVICTION if state.presumed > 0.5 else _PRESUMPTION)
    state.presumed += ((racing and odds[VENTRICULAR] > 0.5) - state.presumed) / _CONVINCING_BEATS
    row.time, row.known, row.type = beat.time, now, _type(odds)
    row.ventricular, row.paced = odds[VENTRICULAR] + odds[FUSED], odds[PACED]
    state.settled += 1


@step
def _presume_ventricular(odds: Floats, factor: int) -> None:
    """With no slower beat to compare, a wide tachycardia is ventricular until shown otherwise."""
    conducted, ventricular = odds[CONDUCTED] + odds[ATRIAL], odds[VENTRICULAR]
    kept = (conducted + ventricular) / (conducted + factor * ventricular + TINY)
    odds[CONDUCTED] *= kept
    odds[ATRIAL] *= kept
    odds[VENTRICULAR] *= kept * factor


@step
def _type(odds: Floats) -> int:
    if odds[VENTRICULAR] + odds[FUSED] > 0.5:
        # To call a ventricular beat a fusion is the worse mistake.
        return F if odds[FUSED] > 2 * odds[VENTRICULAR] else V
    if odds[ATRIAL] > 0.5:
        return S
    return N if odds[CONDUCTED] + odds[ATRIAL] > 0.5 else Q


@step
def _copy(source: Floats, out: Floats) -> None:
    for index in range(len(out)):
        out[index] = source[index]


@step
def _spurn(state: Row, candidate: Row) -> None:
    larger = not state.spurned or candidate.size > state.spurned_size
    state.spurned_size = candidate.size if larger else state.spurned_size
    state.spurned_chance = max(state.spurned_chance, candidate.chance)
    state.spurned += 1


@step
def _doubt(state: Row, beat: Row, candidate: Row, trust: float) -> None:
    doubts = (
        log(1.0001 - candidate.chance),
        clip(candidate.shape, 12.0),
        clip(candidate.clarity, 8.0),
        log(candidate.fibrillation + 0.001),
        candidate.likeness,
        candidate.echo,
        clip(candidate.size - candidate.level, 2.0),
        log(1.001 - trust),
        min(state.spurned, 8.0),
        clip(state.spurned_size - candidate.size, -_QUIET) if state.spurned else _QUIET,
        log(state.spurned_chance + 0.001),
        state.missing,
    )
    for index in range(len(doubts)):
        beat.doubts[index] = doubts[index]
    state.spurned = state.spurned_chance = 0


@step
def _normalise(wave: Floats, out: Floats) -> None:
    """Free a wave of gain and polarity, and squash it so that small waves count too."""
    energy, skew = TINY, 0.0
    for index in range(CENTRE - 8, CENTRE + 9):
        energy += 1.0 * wave[index] * wave[index]
        skew += 1.0 * wave[index] * abs(wave[index])
    scale = np.float32(math.copysign(8 / math.sqrt(energy), skew))
    middle = wave[CENTRE - GLANCED // 2 :]
    for index in range(GLANCED):
        value = middle[index] * scale
        out[index] = value / (np.float32(1) + np.float32(0.5) * abs(value))
