"""The analysis of a whole recording."""

from itertools import compress
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from fogward.analysis.ecg.analyser import ASYSTOLE_S, EcgAnalyser, EcgModels
from fogward.analysis.ecg.episodes import LETHAL, Episode, Kind, Pattern
from fogward.analysis.ecg.rhythm import Person, Rhythm
from fogward.domain.recordings import Samples
from fogward.domain.time import MINUTE
from fogward.signals.ecg.beat_types import TYPES, N, Q
from fogward.signals.ecg.intervals import Intervals, measure_intervals
from fogward.signals.ecg.synthetic import SyntheticEcg
from fogward.signals.ecg.variability import Variability, measure_variability

NOBODY = Person()
_LETTERS = np.array(list(TYPES), object)
_GIVES_WAY: dict[Kind, tuple[Kind, ...]] = {
    "af": ("vf",),
    "asystole": ("vf",),
    "unreadable": LETHAL,
}
"""Kinds that cannot both be true. Live, each is followed apart, so that either can alarm."""


class Beat(Struct, frozen=True, gc=False):
    time: float
    type: Literal["N", "S", "V", "F", "Q"] = "Q"


class EcgReport(Struct, frozen=True, kw_only=True):
    """Times are seconds from the first sample. What the signal cannot give is None."""

    duration: float
    heart_rate: float | None
    """60 over the mean time between beats, where the signal is readable and the heart beats."""
    beats: list[Beat]
    episodes: list[Episode]
    patterns: list[Pattern] = []
    rhythm: Rhythm
    af_burden: float | None = None
    """The share of the readable time that is atrial fibrillation."""
    readable: float
    """The share of the recording that is readable."""
    hrv: Variability | None = None
    intervals: Intervals = Intervals()
    analyser: str = ""
    """The versions of the analyser and its models."""


def analyze_ecg(
    samples: Samples,
    fs: float,
    *,
    low: float = 45,
    high: float = 120,
    model: str | EcgModels = "default",
    person: Person = NOBODY,
) -> EcgReport:
    """Analyse a whole recording with the code that follows a live one."""
    analyser = EcgAnalyser(fs, low=low, high=high, model=model)
    analyser.rhythm.person = person
    body, tail = analyser.feed(samples), analyser.finish()
    duration = analyser.elapsed

    episodes = _whole(body.episodes + tail.episodes)
    readable_s = duration - _length(episodes, "unreadable")
    readable = readable_s / duration if duration else 0.0
    typed = np.concatenate([body.typed, tail.typed])[: None if readable else 0]
    times = typed["time"]
    edges_before = _edges_before(times, episodes, "unreadable", "vf")
    types = np.where(edges_before % 2, Q, typed["type"])
    conducted = (types == N) & ~_within(times, episodes, "vt")
    sinus = conducted & ~_within(times, episodes, "af")
    # AF has no PR interval, but its QRS and QT can be measured if there is little else.
    measured = sinus if 4 * sinus.sum() >= conducted.sum() else conducted
    intervals = measure_intervals(samples, fs, times, measured)
    patterns = body.patterns + tail.patterns
    hidden = _within(np.array([pattern.end for pattern in patterns]), episodes, "vf")
    rhythm = _rhythm(analyser.rhythm.overall, episodes, readable)
    known = readable_s > 0 and (rhythm != "unreadable" or readable_s >= MINUTE)
    return EcgReport(
        duration=duration,
        heart_rate=_mean_rate(times, edges_before),
        beats=list(map(Beat, times.round(4).tolist(), _LETTERS[types].tolist())),
        episodes=episodes,
        patterns=list(compress(patterns, ~hidden)),
        rhythm=rhythm,
        af_burden=min(_length(episodes, "af") / readable_s, 1.0) if known else None,
        readable=readable,
        hrv=measure_variability(times, sinus),
        intervals=intervals if measured is sinus else replace(intervals, pr_ms=None),
        analyser=analyser.version,
    )


def _whole(changes: list[Episode]) -> list[Episode]:
    """Return the episodes that ended, in order, with a lead off as part of what is unreadable."""
    episodes: list[Episode] = []
    blind: list[tuple[float, float]] = []
    for episode in changes:
        if episode.end is None:
            continue
        if episode.kind in ("unreadable", "lead_off"):
            joined = blind and episode.start <= blind[-1][1]
            blind.append((blind.pop()[0] if joined else episode.start, episode.end))
        elif episode.kind != "vt" or episode.end - episode.start >= 1:  # Or it was a VF's start.
            episodes.append(episode)
    episodes += [Episode("unreadable", start, end) for start, end in blind]
    for kind, others in _GIVES_WAY.items():
        covers = sorted(_spans(episodes, *others).tolist())
        episodes = [
            part
            for each in episodes
            for part in (_outside(each, covers) if each.kind == kind else [each])
        ]
    return sorted(episodes, key=lambda episode: episode.start)


def _outside(episode: Episode, covers: list[list[float]]) -> list[Episode]:
    """Return an episode, or if any of these spans cut it, the parts of a second or more left."""
    start, end, parts = episode.start, episode.end or episode.start, []
    for since, until in covers:
        if since < end and until > start:
            parts.append((start, since))
            start = until
    if not parts:
        return [episode]
    return [Episode(episode.kind, a, b) for a, b in [*parts, (start, end)] if b - a >= 1]


def _spans(episodes: list[Episode], *kinds: Kind) -> NDArray[np.float64]:
    return np.array([(e.start, e.end) for e in episodes if e.kind in kinds], float).reshape(-1, 2)


def _length(episodes: list[Episode], kind: Kind) -> float:
    return float(np.diff(_spans(episodes, kind)).sum())


def _edges_before(
    times: NDArray[np.float64], episodes: list[Episode], *kinds: Kind
) -> NDArray[np.intp]:
    """Count the starts and ends before each time. The count is odd inside an episode."""
    edges = np.maximum.accumulate(_spans(episodes, *kinds).ravel())
    return np.searchsorted(edges, times, side="right")


def _within(times: NDArray[np.float64], episodes: list[Episode], kind: Kind) -> NDArray[np.bool_]:
    return np.asarray(_edges_before(times, episodes, kind) % 2, bool)


def _rhythm(followed: Rhythm, episodes: list[Episode], readable: float) -> Rhythm:
    if followed == "af" and not any(episode.kind == "af" for episode in episodes):
        followed = "other"
    if followed != "af" and any(episode.kind in LETHAL for episode in episodes):
        return "other"
    return "unreadable" if readable < 0.5 and followed != "af" else followed


def _mean_rate(beats: NDArray[np.float64], edges_before: NDArray[np.intp]) -> float | None:
    intervals = np.diff(beats)[(np.diff(edges_before) == 0) & (edges_before[1:] % 2 == 0)]
    intervals = intervals[intervals < ASYSTOLE_S]
    return 60 / float(intervals.mean()) if len(intervals) else None


def warm_up(model: str | EcgModels = "default") -> None:
    """Load the kernels, or compile them on the first run, so that no patient's samples wait."""
    analyze_ecg(SyntheticEcg(250, seed=0).next(40, 72), 250, model=model)
