"""The default rhythm model: boosted trees, and a small convolutional network where they doubt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from fogward.models.layers import Tensor, Weights, conv, dense, library, relu, softmax
from fogward.models.trees import Taught, Trees

Rhythm = Literal["normal", "af", "other", "unreadable"]
RHYTHMS: tuple[Rhythm, ...] = ("normal", "af", "other", "unreadable")
NORMAL, AF, OTHER, UNREADABLE = range(4)

KIND = "rhythm"
SHIPPED = {"default": "rhythm", "paper": "rhythm-paper"}

Arrays = Mapping[str, NDArray[Any]]
Dropout = Callable[[Tensor], Tensor]

FEWEST_BEATS = 5
"""Those that the network's two convolutions span."""
_SURE = 0.9
_NETWORKS_SHARE = 0.35


def unchanged(x: Tensor) -> Tensor:
    return x


def standard(weights: Weights, name: str, x: Tensor) -> Tensor:
    """Scale inputs as training did. One that is missing, or that training never had, becomes 0."""
    scaled = ((x - weights[f"{name}.mean"]) * weights[f"{name}.gain"]).clip(-4, 4)
    return library(x).where(library(x).isnan(x), 0, scaled)


def present(counts: Tensor, steps: int) -> Tensor:
    """Return [strip, step, 1]: true for a beat, and false for padding."""
    return (library(counts).arange(steps) < counts[:, None])[..., None]


def network(weights: Weights, inputs: Arrays, dropout: Dropout = unchanged) -> Tensor:
    """Return the logits. It reads each beat's wave, and then convolves along the beats."""
    arrays, beats = library(inputs["beats"]), inputs["beats"]
    waves = relu(dense(weights, "waves", _squashed(inputs["waves"])))
    unseen = arrays.isnan(beats[..., :1]).astype(beats.dtype)
    joined = arrays.concatenate([waves, standard(weights, "beats", beats), unseen], axis=-1)
    near = relu(conv(weights, "near", relu(dense(weights, "beat", joined))))
    far = relu(conv(weights, "far", near)) + near[:, 1:-1]
    real = present(inputs["count"] - (FEWEST_BEATS - 1), far.shape[1]).astype(far.dtype)
    far *= real
    usual = relu(dense(weights, "usual", _squashed(inputs["usual"])))
    pooled = [far.sum(axis=1) / (real.sum(axis=1) + 1), 0.3 * far.max(axis=1), usual]
    hidden = relu(dense(weights, "hidden", dropout(arrays.concatenate(pooled, axis=-1))))
    return dense(weights, "out", dropout(hidden))


def _squashed(wave: Tensor) -> Tensor:
    """Magnify P and f waves, which are a tenth of a QRS, without letting the QRS swamp them."""
    return 10 * wave / (1 + 5 * abs(wave))


@dataclass(frozen=True, eq=False)
class Ensemble:
    trees: Trees
    weights: Arrays
    taught: Taught | None = None

    def chances(self, inputs: Arrays) -> NDArray[np.float64]:
        """Return [strip, rhythm]. Most strips are plain, and cost only the trees."""
        chances: NDArray[np.float64] = softmax(self.trees.scores(inputs["summary"]))
        doubted = chances.max(axis=1, keepdims=True) < _SURE
        if doubted.any():
            second = softmax(network(self.weights, inputs))
            chances += _NETWORKS_SHARE * doubted * (second - chances)
        if self.taught:
            chances[:, AF] *= np.exp(self.taught.scores(inputs["summary"])[:, 0])
        return tilted(self.weights, chances)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {**self.trees.arrays("trees"), **self.weights}

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        weights = {n: a for n, a in arrays.items() if not n.startswith(("trees.", Taught.PREFIX))}
        taught = Taught.of(arrays, ["af"])
        return cls(Trees.of(arrays, "trees"), weights, taught if any(taught.findings) else None)


def tilted(weights: Arrays, chances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Allow for how much rarer AF is in use than in training."""
    chances = chances * weights["tilt"]
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))
