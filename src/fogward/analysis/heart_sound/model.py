"""The shipped model: a gate that refuses noise, and a judge of what passes it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogward.domain.heart_sound import Reason
from fogward.models.layers import dense, sigmoid
from fogward.models.packages import Package
from fogward.models.trees import Taught, Trees
from fogward.signals.kernels import Floats
from fogward.signals.sounds.cycles import is_one_thump
from fogward.signals.sounds.hearing import Hearing

NOISE_KINDS: tuple[Reason, ...] = ("silence", "speech", "music", "rubbing", "no_heartbeat")
FINDINGS = ("abnormal", "murmur", "extrasystole")
CYCLE, RHYTHM = slice(None, -14), slice(-30, None)
"""Of `inputs`: the contrasts with the rhythm, and the rhythm with the stray sounds."""


class Gate:
    def __init__(self, package: Package) -> None:
        self._refusal = Trees.of(package.arrays, "refusal")
        self._reason = Trees.of(package.arrays, "reason")
        self._threshold = float(package.arrays["refusal.threshold"])

    def __call__(self, heard: Hearing) -> Reason | None:
        """Return why the sound cannot be judged, if it cannot."""
        if not heard.samples.any():
            return "silence"
        clues = heard.clues[None]
        if len(heard.beats) and self._refusal.scores(clues)[0, 0] < self._threshold:
            return "no_heartbeat" if is_one_thump(heard.cycles) else None
        return NOISE_KINDS[self._reason.scores(clues).argmax()]


def inputs(heard: Hearing) -> Floats:
    return np.concatenate([heard.contrasts.ravel(), heard.rhythm, heard.strays[1]])


def odds(numbers: Mapping[str, Any], trees: Sequence[Trees], rows: Floats) -> NDArray[np.float64]:
    """Return [row, finding] before calibration.

    `abnormal` is linear, as that carries best to new devices. A murmur adds to it, but the lack of
    one takes nothing away.
    """
    murmur = trees[0].scores(rows[:, CYCLE])[:, 0]
    extrasystole = trees[1].scores(rows[:, RHYTHM])[:, 0]
    abnormal = dense(numbers, "abnormal", rows[:, CYCLE])[:, 0] + 0.5 * np.logaddexp(0, murmur)
    return np.stack([abnormal, murmur, extrasystole], axis=1)


def calibrated(numbers: Mapping[str, Any], odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(odds * numbers["slopes"] + numbers["offsets"])


def probabilities(
    numbers: Mapping[str, Any], odds: NDArray[np.float64], taught: NDArray[np.float64] | float = 0
) -> NDArray[np.float64]:
    found: NDArray[np.float64] = sigmoid(calibrated(numbers, odds) + taught)
    # Either finding is itself abnormal.
    found[:, 0] = found.max(axis=1)
    return found


class CycleJudge:
    caution: str | None = None

    def __init__(self, package: Package) -> None:
        self._numbers = package.arrays
        self._trees = [Trees.of(package.arrays, name) for name in FINDINGS[1:]]
        self._taught = Taught.of(package.arrays, FINDINGS)
        self.thresholds = dict(zip(FINDINGS, package.arrays["thresholds"].tolist(), strict=True))
        # A broken package should fail now, and not at the first patient.
        blank = np.zeros((1, len(package.arrays["abnormal.w"]) - CYCLE.stop), np.float32)
        if not np.isfinite(
            probabilities(self._numbers, odds(self._numbers, self._trees, blank))
        ).all():
            raise ValueError("a number")

    def __call__(self, heard: Hearing) -> dict[str, float]:
        rows = inputs(heard)[None]
        found = probabilities(
            self._numbers, odds(self._numbers, self._trees, rows), self._taught.scores(rows)
        )
        return dict(zip(FINDINGS, found[0].tolist(), strict=True))
