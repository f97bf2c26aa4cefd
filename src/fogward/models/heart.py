"""Two models of heart disease, which take rows of `domain.heart.INPUTS`, with NaN for unknown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fogward.domain.heart import COLUMN, INPUTS
from fogward.models import packages
from fogward.models.layers import Tensor, Weights, dense, library, relu, sigmoid
from fogward.models.recurrent import Squash, gru

Floats = NDArray[np.float64]
Patterns = NDArray[np.int64]
"""Which inputs are known, a bit for each."""

KIND = "heart-risk"
SHIPPED = {"default": "heart-risk", "paper": "heart-risk-paper"}
WIDTH = len(INPUTS)
_BITS = 1 << np.arange(WIDTH)


def pattern_of(names: Iterable[str]) -> int:
    return sum(1 << COLUMN[name] for name in names)


def patterns_of(rows: Floats) -> Patterns:
    return np.asarray(~np.isnan(rows) @ _BITS)


class Estimate(NamedTuple):
    log_odds: Floats
    error: Floats
    """The standard deviation of the log odds, or NaN if the model has none."""
    effects: Floats
    """[row, input]: what each finding adds to the log odds."""


@dataclass(frozen=True, eq=False)
class Discriminant:
    """The ill and the well as two Gaussians, so an unknown finding is simply left out of both.

    Each set of known findings thus gets weights of its own, and a skipped test says nothing.
    """

    knots: Floats
    heights: Floats
    """[input, knot]: a curve from each finding to a score, which is 0 between the two groups."""
    shift: Floats
    """How much higher each score is in the ill."""
    correlation: Floats
    trust: Floats
    """How far the correlations count in choosing the weights, from 0 to 1."""
    calibration: Floats
    """A slope and an intercept."""
    error: Floats
    """The covariance of the weights and the intercept, over resamples of the patients."""

    def scores(self, rows: Floats) -> Floats:
        curves = zip(rows.T, self.knots, self.heights, strict=True)
        scores = np.array([np.interp(*curve) for curve in curves]).T
        return np.where(np.isnan(rows), 0.0, scores)

    def solve(self, patterns: Patterns) -> Floats:
        """Return [pattern, input]: the log odds that a unit of each known score adds."""
        known = (patterns[:, None] & _BITS) > 0
        system = self.trust * self.correlation * (known[:, :, None] & known[:, None, :])
        system[:, range(WIDTH), range(WIDTH)] = 1
        solved = np.linalg.solve(system, (known * self.shift)[..., None])[..., 0]
        # A worse finding never lowers the risk.
        weights = solved.clip(min=0)
        # Whatever the weights, their sum has these log odds under the full correlations.
        variance = (weights @ self.correlation * weights).sum(axis=1).clip(min=1e-12)
        return np.asarray(
            weights * (self.calibration[0] * weights @ self.shift / variance)[:, None]
        )

    @cached_property
    def weights(self) -> Floats:
        """For every pattern. They take some 30 ms, and then an estimate is a look-up."""
        return self.solve(np.arange(1 << WIDTH))

    @cached_property
    def information(self) -> Floats:
        """For every pattern, how far apart it puts the log odds of the ill and of the well."""
        return self.weights @ self.shift

    def estimate(self, rows: Floats) -> Estimate:
        scores, patterns = self.scores(rows), patterns_of(rows)
        effects = scores * self.weights[patterns]
        log_odds = effects.sum(axis=1) + self.calibration[1]
        terms = np.column_stack([scores, np.ones(len(rows))])
        # The missing findings would add a Gaussian, whose mean is half its variance: upwards in
        # the ill, and downwards in the well.
        untold = (self.information[-1] - self.information[patterns]).clip(min=0)
        risk = sigmoid(log_odds)
        variance = (terms @ self.error * terms).sum(axis=1) + untold + risk * (1 - risk) * untold**2
        return Estimate(log_odds, np.sqrt(variance), effects)


def swish(x: Tensor) -> Tensor:
    return x * sigmoid(x)


def clipped_swish(x: Tensor) -> Tensor:
    return library(x).clip(swish(x), 0, 1)


def network(
    weights: Weights,
    x: Tensor,
    gate: Squash = clipped_swish,
    candidate: Squash = relu,
    dropout: Callable[[Tensor], Tensor] = lambda state: state,
) -> Tensor:
    """The paper's GRU, which reads [row, input] as 13 steps of one number. Return the log odds."""
    state = gru(weights, "gru", x[..., None], gate, candidate)[:, -1]
    return dense(weights, "out", relu(dense(weights, "dense", dropout(state))))[:, 0]


@dataclass(frozen=True, eq=False)
class SwishGru:
    """The paper's network with clipped gates. An unknown finding is read as the mean."""

    weights: Weights
    """With `scale`: each input's lowest value, highest value, mean and standard deviation."""

    def estimate(self, rows: Floats) -> Estimate:
        x = standardised(rows, self.weights["scale"])
        # Each row as it is, and then with each finding in turn at the mean.
        trials = x[:, None] * (1 - np.eye(WIDTH + 1, WIDTH, -1, np.float32))
        log_odds = network(self.weights, trials.reshape(-1, WIDTH)).reshape(-1, WIDTH + 1)
        whole, without = log_odds[:, 0].astype(float), log_odds[:, 1:]
        return Estimate(whole, np.full(len(rows), np.nan), whole[:, None] - without)


def standardised(rows: Floats, scale: Floats) -> NDArray[np.float32]:
    lowest, highest, mean, deviation = scale
    return np.asarray(np.nan_to_num((rows.clip(lowest, highest) - mean) / deviation), np.float32)


@dataclass(frozen=True, eq=False)
class HeartModel:
    """A package. With a network, the discriminant serves only to say which test would tell most."""

    discriminant: Discriminant
    ages: Floats
    """Of the youngest and the oldest patient that it learned from."""
    gru: SwishGru | None = None
    version: str = ""

    def estimate(self, rows: Floats) -> Estimate:
        return (self.gru or self.discriminant).estimate(rows)

    def save(self, folder: Path, name: str, card: str) -> None:
        arrays = {each.name: getattr(self.discriminant, each.name) for each in fields(Discriminant)}
        if self.gru:
            arrays |= {f"network.{part}": array for part, array in self.gru.weights.items()}
        packages.save(folder, KIND, name, {"ages": self.ages, **arrays}, card)

    @classmethod
    def load(cls, choice: packages.Choice = "default") -> Self:
        """Load `default`, `paper`, or the package in a folder."""
        package = packages.choose(choice, SHIPPED, KIND)
        version, arrays = package.version, package.arrays
        try:
            model = cls._of(arrays, version)
            finite = all(np.isfinite(array).all() for array in arrays.values())
            model.discriminant.estimate(np.zeros((1, WIDTH)))
            model.estimate(np.zeros((1, WIDTH)))
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise package.damaged(f"its numbers do not fit together: {error}") from None
        if not finite or model.ages.shape != (2,):
            raise package.damaged("its numbers are not all finite, or lack the ages")
        return model

    @classmethod
    def _of(cls, arrays: dict[str, NDArray[Any]], version: str) -> Self:
        weights = {
            name.removeprefix("network."): array
            for name, array in arrays.items()
            if name.startswith("network.")
        }
        discriminant = Discriminant(*(arrays[each.name] for each in fields(Discriminant)))
        return cls(discriminant, arrays["ages"], SwishGru(weights) if weights else None, version)
