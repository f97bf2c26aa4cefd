"""Listens to a recording in parts of up to 16 seconds, and joins parts and chest sites."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import fmean, median, mode
from typing import Any, NamedTuple

import numpy as np

from fogward.analysis.heart_sound import judges
from fogward.analysis.heart_sound.model import FINDINGS, Gate
from fogward.analysis.heart_sound.stretches import telling_frames
from fogward.domain.errors import InvalidError
from fogward.domain.heart_sound import (
    ADVICE,
    RATE,
    SHORTEST_S,
    HeartSoundExam,
    HeartSoundReport,
    Reason,
    SoundQuality,
    Stretch,
    Verdict,
)
from fogward.models import packages
from fogward.signals.kernels import Floats
from fogward.signals.sounds.bands import FRAMES
from fogward.signals.sounds.hearing import Hearing

PART_S = 16
LIVE_S = 5
_FEWEST = (SHORTEST_S - 0.05) * RATE
"""A codec can trim a little from three seconds."""
_HOP = RATE // FRAMES
_FEWEST_STEPS = 32
"""With a lower peak than this, rounding erases murmurs."""
_DEAD_FRAMES = 30


class _Part(NamedTuple):
    first: int
    last: int
    """In frames of the whole recording."""
    heard: Hearing
    refusal: Reason | None


class HeartSoundAnalyser:
    """Takes one channel of float32 at 2,000 Hz. It keeps no state, so threads may share one.

    `steps` is the sound's peak in the whole numbers that it was stored as.
    """

    def __init__(self, model: packages.Choice = "default") -> None:
        self._judge, package = judges.load(model)
        self.version = package.version
        # A model with no gate of its own, such as the paper's, stands behind the default one.
        if "refusal.roots" not in package.arrays:
            package = packages.choose("default", judges.SHIPPED, judges.KIND)
        try:
            self._gate = Gate(package)
        except KeyError as error:
            raise package.damaged(f"{error} is missing") from None

    def check(self, samples: Floats, steps: float = math.inf) -> SoundQuality:
        """Say whether the last five seconds could be judged, for feedback while recording."""
        if len(samples) < _FEWEST:
            return SoundQuality(**_refused("too_short"))
        heard = Hearing(samples[-LIVE_S * RATE :])
        if reason := self._refusal(heard, steps):
            return SoundQuality(**_refused(reason))
        return SoundQuality(usable=True, heart_rate=_heart_rate([heard]))

    def analyse(self, samples: Floats, steps: float = math.inf) -> HeartSoundReport:
        about: dict[str, Any] = {"duration": len(samples) / RATE, "model": self.version}
        if len(samples) < _FEWEST:
            return HeartSoundReport(**_refused("too_short"), **about)
        start, end = _sounding(samples)
        parts = self._parts(samples, start, end, steps)
        good = [part for part in parts if not part.refusal]
        # The gate errs now and then, so a few good parts among many prove nothing.
        if 4 * len(good) < len(parts):
            reason = mode(part.refusal for part in parts if part.refusal)
            return HeartSoundReport(**_refused(reason), **about)
        each = [self._judge(part.heard) for part in good]
        found = {name: _over_parts([one[name] for one in each]) for name in each[0]}
        verdict = verdict_of(found, self._judge.thresholds)
        telling = good[_most_telling(each, verdict)]
        first, last = (telling.first + at for at in telling_frames(telling.heard, verdict))
        refused = [(part.first, part.last) for part in parts if part.refusal]
        unused = [(0, start), *refused, (end, len(samples) // _HOP)]
        return HeartSoundReport(
            usable=True,
            verdict=verdict,
            caution=self._judge.caution,
            heart_rate=_heart_rate([part.heard for part in good]),
            **_rounded(found),
            stretch=Stretch(first / FRAMES, last / FRAMES),
            s1=_times(good, second=False),
            s2=_times(good, second=True),
            skipped=tuple(Stretch(a / FRAMES, b / FRAMES) for a, b in unused if a < b),
            **about,
        )

    def combine(self, reports: Sequence[HeartSoundReport]) -> HeartSoundExam:
        """Join a patient's chest sites.

        A murmur or an extra beat may be heard at only one, so the highest counts. `abnormal` is
        the mean, as it is too often high by chance at one site of four.
        """
        if not reports:
            raise InvalidError("there are no recordings to combine")
        good = [n for n, report in enumerate(reports) if report.usable]
        unusable = tuple(n for n in range(len(reports)) if n not in good)
        if not good:
            reason = mode(report.reason for report in reports if report.reason)
            return HeartSoundExam(**_refused(reason), unusable=unusable)
        each = [
            {name: p for name in FINDINGS if (p := getattr(reports[n], name)) is not None}
            for n in good
        ]
        names = {name for one in each for name in one}
        found = {name: max(one.get(name, 0) for one in each) for name in names - {"abnormal"}}
        found["abnormal"] = max([fmean(one["abnormal"] for one in each), *found.values()])
        verdict = verdict_of(found, self._judge.thresholds)
        return HeartSoundExam(
            usable=True,
            verdict=verdict,
            caution=self._judge.caution,
            heart_rate=median(rate for n in good if (rate := reports[n].heart_rate)),
            **_rounded(found),
            decided_by=good[_most_telling(each, verdict)],
            unusable=unusable,
        )

    def _parts(self, samples: Floats, start: int, end: int, steps: float) -> list[_Part]:
        frames = end - start
        count = math.ceil(frames / (PART_S * FRAMES))
        parts = []
        for first, last in pairwise(start + frames * n // count for n in range(count + 1)):
            heard = Hearing(samples[first * _HOP : last * _HOP])
            parts.append(_Part(first, last, heard, self._refusal(heard, steps)))
        return parts

    def _refusal(self, heard: Hearing, steps: float) -> Reason | None:
        return self._gate(heard) or ("too_quiet" if steps < _FEWEST_STEPS else None)


def _sounding(samples: Floats) -> tuple[int, int]:
    """Return the frames between dead ends, which recorders add and the gate takes for rubbing."""
    frames, dead = len(samples) // _HOP, _DEAD_FRAMES * _HOP
    least = 1e-4 * np.ptp(samples)
    if min(np.ptp(samples[:dead]), np.ptp(samples[-dead:])) > least:
        return 0, frames
    live = np.ptp(samples[: frames * _HOP].reshape(frames, _HOP), axis=1) > least
    head, tail = (n if n >= _DEAD_FRAMES else 0 for n in (live.argmax(), live[::-1].argmax()))
    if frames - head - tail < max(_FEWEST / _HOP, frames / 4):
        return 0, frames
    return int(head), int(frames - tail)


def verdict_of(found: Mapping[str, float], thresholds: Mapping[str, float]) -> Verdict:
    order: tuple[Verdict, ...] = ("murmur", "extrasystole", "abnormal")
    return next((n for n in order if found.get(n, 0) >= thresholds.get(n, math.inf)), "normal")


def _refused(reason: Reason) -> dict[str, Any]:
    return {"usable": False, "reason": reason, "advice": ADVICE[reason]}


def _rounded(found: Mapping[str, float]) -> dict[str, Any]:
    return {name: round(probability, 4) for name, probability in found.items()}


def _over_parts(probabilities: Sequence[float]) -> float:
    """Average the higher half: a finding can come and go, but one odd part should not decide."""
    return fmean(sorted(probabilities)[(len(probabilities) - 1) // 2 :])


def _most_telling(each: Sequence[Mapping[str, float]], verdict: Verdict) -> int:
    if verdict == "normal":
        return min(range(len(each)), key=lambda n: each[n]["abnormal"])
    return max(range(len(each)), key=lambda n: each[n].get(verdict, 0))


def _heart_rate(heard: Sequence[Hearing]) -> float:
    return round(60 * FRAMES / median(each.cycles.period for each in heard), 1)


def _times(parts: Sequence[_Part], second: bool) -> tuple[float, ...]:
    frames = (
        part.first + part.heard.cycles.at[part.heard.cycles.second == second] for part in parts
    )
    return tuple(time for each in frames for time in (each / FRAMES).tolist())
