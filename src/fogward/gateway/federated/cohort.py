"""What a site works out from its own labelled patients, in each round."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogward.domain.errors import InvalidError
from fogward.domain.federated import FEWEST_IN_A_SUM, FEWEST_ROWS
from fogward.domain.heart import COLUMN
from fogward.gateway.federated import calls
from fogward.gateway.federated.calls import Counts, Summed, Summing, Tried, Trying
from fogward.models.heart import WIDTH, Floats, patterns_of
from fogward.models.heart_sums import PAIN, PAINS, Curves, Sums, pain_sums
from fogward.models.layers import sigmoid

_FOLDS, _RESAMPLES, _AGE_STEP = 10, 100, 5
_ALL_KNOWN = np.array([(1 << WIDTH) - 1])


def too_few(rows: int, ill: int) -> str | None:
    """Say why a table of this size is not used. The hub is told this, so it holds no count."""
    if rows >= FEWEST_ROWS and min(ill, rows - ill) >= FEWEST_IN_A_SUM:
        return None
    return (
        f"its table is too small: it takes {FEWEST_ROWS} patients, "
        f"with {FEWEST_IN_A_SUM} who were ill and {FEWEST_IN_A_SUM} who were well"
    )


class Cohort:
    def __init__(self, rows: Floats, labels: NDArray[np.bool_]) -> None:
        if cause := too_few(len(rows), int(labels.sum())):
            raise InvalidError(cause)
        self._rows, self._labels = _without_the_rare(rows, labels), labels

    def count(self, offer_id: str) -> Counts:
        return Counts(
            offer_id=offer_id,
            rows=len(self._rows),
            ill=int(self._labels.sum()),
            ages=_range(self._rows[:, COLUMN["age"]]),
            pain=calls.flatten(pain_sums(self._rows, self._labels)),
        )

    def sum(self, asked: Summing) -> Summed:
        scores = calls.curves_of(asked.pain).scores(self._rows)
        return Summed(calls.flatten(*_sums(scores, self._labels)))

    def try_out(self, asked: Trying) -> Tried:
        """Refit the joint model to folds and resamples. Their sums would give rows away."""
        curves, total = calls.curves_of(asked.pain), calls.sums_of(asked.total)
        scores, labels = curves.scores(self._rows), self._labels
        others = Sums.total([(1, total), (-asked.weight, _sums(scores, labels))])

        def joint(chosen: NDArray[Any]) -> Sums:
            return Sums.total([(1, others), (asked.weight, _sums(scores[chosen], labels[chosen]))])

        # Seeded, so that asking again tells nothing new.
        rng, count = np.random.default_rng(0), len(labels)
        fold, log_odds = np.empty(count, int), np.empty(count)
        fold[np.lexsort([rng.random(count), labels])] = np.arange(count) % _FOLDS
        for number in range(_FOLDS):
            model, rows = joint(fold != number).discriminant(curves), self._rows[fold == number]
            patterns, places = np.unique(patterns_of(rows), return_inverse=True)
            effects = model.scores(rows) * model.solve(patterns)[places]
            log_odds[fold == number] = effects.sum(axis=1)
        resamples = (joint(rng.integers(count, size=count)) for _ in range(_RESAMPLES))
        fits = np.array([_weights(each, total, curves) for each in resamples])
        terms = np.column_stack([log_odds, np.ones(count)])
        risks = sigmoid(terms @ asked.calibration)
        return Tried(
            gradient=((labels - risks) @ terms / count).tolist(),
            curvature=(terms.T * risks * (1 - risks) @ terms / count).tolist(),
            auc=round(_auc(log_odds[~labels], log_odds[labels]), 2),
            error=calls.flatten(np.cov(fits.T)),
        )


def _without_the_rare(rows: Floats, labels: NDArray[np.bool_]) -> Floats:
    rows = rows.copy()
    kinds = rows[:, PAIN] == np.arange(PAINS)[:, None]
    rows[kinds[kinds.sum(axis=1) < FEWEST_IN_A_SUM].any(axis=0), PAIN] = np.nan
    known = ~np.isnan(rows)
    fewest = np.minimum(known[labels].sum(axis=0), known[~labels].sum(axis=0))
    rows[:, fewest < FEWEST_IN_A_SUM] = np.nan
    return rows


def _sums(scores: Floats, labels: NDArray[np.bool_]) -> Sums:
    sums = Sums.of(scores, labels)
    enough = sums.pairs >= FEWEST_IN_A_SUM
    return sums._replace(products=sums.products * enough, pairs=sums.pairs * enough)


def _range(ages: Floats) -> tuple[int, int] | None:
    if np.isnan(ages).all():
        return None
    youngest = math.ceil(np.nanmin(ages) / _AGE_STEP) * _AGE_STEP
    oldest = math.floor(np.nanmax(ages) / _AGE_STEP) * _AGE_STEP
    return min(youngest, oldest), oldest


def _weights(other: Sums, total: Sums, curves: Curves) -> Floats:
    """Express another fit as weights on the joint model's own scores, and an intercept."""
    middle, deviation = total.scaling(curves)
    other_middle, other_deviation = other.scaling(curves)
    per_score = other.discriminant(curves).solve(_ALL_KNOWN)[0] / other_deviation
    return np.append(per_score * deviation, per_score @ (middle - other_middle))


def _auc(well: Floats, ill: Floats) -> float:
    ordered = np.sort(well)
    beaten = np.searchsorted(ordered, ill, "left") + np.searchsorted(ordered, ill, "right")
    return float(beaten.mean() / (2 * len(well)))
