"""Refuses a site's answer that no table could give, or that no table of this disease would."""

import numpy as np

from fogward.domain.errors import InvalidError
from fogward.domain.federated import FEWEST_IN_A_SUM
from fogward.domain.heart import INPUTS
from fogward.gateway.federated.calls import Counts, Tried
from fogward.models.heart import WIDTH
from fogward.models.heart_sums import PAIN, PAINS, Curves, Sums

_SLACK = 1e-6
# In standard deviations between the ill and the well. A real finding has from 0 to about 1.5.
_LEAST_SHIFT, _MOST_SHIFT, _LEAST_MEAN_SHIFT = -0.25, 2.5, 0.2
_MOST_PULL, _MOST_ERROR = 2.0, 10.0


def check_counts(counts: Counts) -> None:
    patients, excess = np.reshape(counts.pain, (2, PAINS))
    well = counts.rows - counts.ill
    _require_possible(
        well >= FEWEST_IN_A_SUM,
        patients.sum() <= counts.rows,
        abs(excess) <= np.minimum(patients, counts.ill * well / counts.rows) + _SLACK,
        counts.ages is None or counts.ages[0] <= counts.ages[1],
    )


def check_sums(sums: Sums, counts: Counts, curves: Curves) -> None:
    lowest, highest = curves.heights.min(axis=1), curves.heights.max(axis=1)
    known, squares, span = sums.pairs.diagonal(), sums.products.diagonal(), highest - lowest
    _require_possible(
        (sums.pairs >= 0) & (sums.pairs <= known) & (known <= counts.rows),
        (sums.worth >= 0) & (sums.worth <= known / 4 + _SLACK),
        sums.freedom == (known - 2).clip(min=0),
        abs(sums.gap) <= sums.worth * span + _SLACK,
        abs(sums.middle - sums.worth * (lowest + highest) / 2) <= sums.worth * span / 2 + _SLACK,
        (squares >= 0) & (squares <= known * span**2 / 4 + _SLACK),
        sums.products**2 <= np.outer(squares, squares) + _SLACK,
        np.allclose(sums.products, sums.products.T) and np.array_equal(sums.pairs, sums.pairs.T),
    )
    _require_likely(sums, curves)


def check_trial(tried: Tried, counts: Counts) -> None:
    error, curvature = np.reshape(tried.error, (WIDTH + 1, -1)), np.array(tried.curvature)
    for square in (error, curvature):
        _require_possible(np.allclose(square, square.T), np.linalg.eigvalsh(square) >= -_SLACK)
    _require_possible(abs(tried.gradient[1]) <= 1, 0 < curvature[1, 1] <= 0.25)
    if max(abs(tried.gradient[0]), curvature[0, 0]) > _MOST_PULL or error.trace() > _MOST_ERROR:
        raise InvalidError("its trial of the model is far outside what patients give")
    chance = np.sqrt(counts.rows / (12 * counts.ill * (counts.rows - counts.ill)))
    if tried.auc + 2 * chance < 0.5:
        raise InvalidError("the joint model ranks its well above its ill")


def _require_possible(*conditions: object) -> None:
    if not all(np.all(np.asarray(each)) for each in conditions):
        raise InvalidError("its numbers cannot have come from any table")


def _require_likely(sums: Sums, curves: Curves) -> None:
    """Judge a site by the curves alone, so that no majority of bad sites can outvote a good one."""
    # The sites themselves shape the curve of chest pain.
    worth = np.where(np.arange(WIDTH) == PAIN, 0, sums.worth)
    if not worth.any():
        raise InvalidError("its table has too few findings")
    shifts = sums.gap / sums.scaling(curves)[1] / worth.clip(min=_SLACK)
    spread = np.sqrt(worth) @ sums.discriminant(curves).correlation @ np.sqrt(worth)
    if (worth @ shifts + 2 * np.sqrt(spread)) / worth.sum() < _LEAST_MEAN_SHIFT:
        raise InvalidError("its ill look no worse than its well; are its labels reversed or mixed?")
    for each, shift, weight in zip(INPUTS.values(), shifts, worth, strict=True):
        if weight and shift + 4 / np.sqrt(weight) < _LEAST_SHIFT:
            raise InvalidError(f"its {each.name} points the wrong way; is it coded differently?")
        if weight and shift - 4 / np.sqrt(weight) > _MOST_SHIFT:
            raise InvalidError(f"its {each.name} all but gives the label away")
