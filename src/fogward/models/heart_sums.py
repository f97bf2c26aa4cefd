"""Fits the heart discriminant from sums, which hospitals work out apart and then add up."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fogward.domain.heart import COLUMN, INPUTS
from fogward.models.heart import WIDTH, Discriminant, Floats

TRUST = 0.5
"""Halfway between naive Bayes and Fisher's discriminant. It was fixed before any scoring."""

_PRIOR_SHIFT, _PRIOR_SPREAD = 0.5, 0.5
"""Before the data, a worse finding is thought this many standard deviations commoner in the ill."""
_PRIOR_PATIENTS = 10
_KNOTS = 4
PAIN = COLUMN["chest_pain"]
PAINS = len(INPUTS["chest_pain"].choices)

# Each finding's values from best to worst, with their scores. Beyond the ends a score stays level.
_CURVES: dict[str, dict[float, float]] = {
    "age": {28: 0, 77: 1},
    "sex": {0: 0, 1: 1},
    "chest_pain": dict.fromkeys(range(4), 0),  # These have no order, so their scores are learned.
    "systolic": {100: 0, 190: 1},
    "cholesterol": {3.5: 0, 10: 1},
    "high_fasting_glucose": {0: 0, 1: 1},
    "resting_ecg": {0: 0, 1: 1, 2: 1},
    "peak_heart_rate": {190: 0, 80: 1},
    "exercise_angina": {0: 0, 1: 1},
    "st_depression": {0: 0, 3: 1},
    "st_slope": {0: 0, 1: 1, 2: 1},
    "vessels": {0: 0, 1: 2, 2: 3, 3: 3.5},
    "thallium": {0: 0, 1: 0.75, 2: 1},
}


class Curves(NamedTuple):
    """[input, knot]: from each finding to a score, before any scaling."""

    knots: Floats
    heights: Floats

    @classmethod
    def of(cls, pain: Floats) -> Self:
        """`pain` is `pain_sums`, added over the hospitals."""
        knots, heights = np.empty((2, WIDTH, _KNOTS))
        for at, name in enumerate(INPUTS):
            values, scores = np.array(sorted(_CURVES[name].items())).T
            knots[at] = np.append(values, values[-1] + 1 + np.arange(_KNOTS - len(values)))
            heights[at] = np.interp(knots[at], values, scores)
        patients, excess = pain
        heights[PAIN] = excess / (patients + _PRIOR_PATIENTS)
        return cls(knots, heights)

    def scores(self, rows: Floats) -> Floats:
        return np.array([np.interp(*curve) for curve in zip(rows.T, *self, strict=True)]).T


class Sums(NamedTuple):
    """How the scores of the ill differ from those of the well, among those who had each test."""

    worth: Floats
    """The inverse variance of the difference between the two groups' means."""
    gap: Floats
    middle: Floats
    """That difference, and the point halfway, each times `worth`."""
    freedom: Floats
    products: Floats
    """[input, input]: of the scores' distances from their own group's mean."""
    pairs: Floats
    """[input, input]: how many patients had both."""

    @classmethod
    def of(cls, scores: Floats, labels: NDArray[Any]) -> Self:
        """Sum up one hospital."""
        known, residuals = 1.0 - np.isnan(scores), np.nan_to_num(scores)
        groups = (labels == np.arange(2)[:, None]).astype(float)
        counts = groups @ known
        means = groups @ residuals / counts.clip(min=1)
        residuals -= groups.T @ means * known
        worth = counts.prod(axis=0) / counts.sum(axis=0).clip(min=1)
        return cls(
            worth,
            worth * (means[1] - means[0]),
            worth * means.mean(axis=0),
            (counts - 1).clip(min=0).sum(axis=0),
            residuals.T @ residuals,
            known.T @ known,
        )

    @classmethod
    def total(cls, weighted: Iterable[tuple[float, Self]]) -> Self:
        parts = ([weight * part for part in sums] for weight, sums in weighted)
        return cls(*(np.sum(each, axis=0) for each in zip(*parts, strict=True)))

    def scaling(self, curves: Curves) -> tuple[Floats, Floats]:
        """Return each score's middle, and its standard deviation within a group."""
        # A test that few patients had leans on the priors, and one that many had hardly feels them.
        prior_variance = (np.ptp(curves.heights, axis=1) / 3) ** 2
        squares = self.products.diagonal() + _PRIOR_PATIENTS * prior_variance
        # Until some kind of chest pain is seen to matter, its curve is level and has no spread.
        deviation = np.sqrt(squares.clip(min=1e-12) / (self.freedom + _PRIOR_PATIENTS))
        return (self.middle + curves.heights.mean(axis=1)) / (self.worth + 1), deviation

    def discriminant(self, curves: Curves) -> Discriminant:
        """Return the model, as yet with no calibration and no error."""
        (middle, deviation), prior_worth = self.scaling(curves), 1 / _PRIOR_SPREAD**2
        return Discriminant(
            curves.knots,
            (curves.heights - middle[:, None]) / deviation[:, None],
            (self.gap / deviation + _PRIOR_SHIFT * prior_worth) / (self.worth + prior_worth),
            self._correlation(deviation),
            np.array(TRUST),
            np.array([1.0, 0.0]),
            np.zeros((WIDTH + 1, WIDTH + 1)),
        )

    def _correlation(self, deviation: Floats) -> Floats:
        """Correlate each pair in those who had both, and make the whole positive definite."""
        pairs = self.products / np.outer(deviation, deviation) / (self.pairs + _PRIOR_PATIENTS)
        np.fill_diagonal(pairs, 1)
        values, vectors = np.linalg.eigh(pairs)
        definite = vectors * values.clip(min=0.05) @ vectors.T
        return np.asarray(definite / np.sqrt(np.outer(definite.diagonal(), definite.diagonal())))


def pain_sums(rows: Floats, labels: NDArray[Any]) -> Floats:
    """Return [2, kind of pain]: a hospital's patients, and its ill beyond its usual share."""
    kinds = rows[:, PAIN] == np.arange(PAINS)[:, None]
    return np.array([kinds.sum(axis=1), kinds @ (labels - labels.mean())])
