"""A risk model as plain numbers: a curve for each input, plus a sum of radial kernels."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fogward.models import packages

Array = NDArray[np.floating[Any]]

KIND = "risk"
SHIPPED = {"default": "sepsis", "paper": "sepsis-paper"}
"""The packages' names, by the word that chooses each."""

REACH = 4
KNOTS = np.arange(-REACH, REACH + 1)
"""Where a curve bends. An input beyond them counts as the last, so a wild value cannot undo it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class RiskModel:
    """The log-odds are `bias + sum(curve(x)) + sum(weights * exp(-|x - centres|² / width))`.

    The default model is curves alone. The paper's LS-SVM is kernels.
    """

    inputs: tuple[str, ...]
    bias: float
    curves: Array
    """[input, knot]."""
    centres: Array
    """[kernel, input]."""
    weights: Array
    width: float
    raised: float
    high: float
    """The probabilities at which those levels begin."""
    version: str = field(default="", metadata={"derived": True})

    def log_odds(self, rows: Array) -> Array:
        """Score [row, input]."""
        rows = rows.clip(-REACH, REACH)
        total: Array = self.bias + self._curves(rows).sum(axis=1) + self._kernels(rows)
        return total

    def probability(self, rows: Array) -> Array:
        return np.exp(-np.logaddexp(0, -self.log_odds(rows)))

    def effects(self, rows: Array, groups: NDArray[np.bool_]) -> Array:
        """Return [row, group]: how far the log-odds would fall if a group's inputs were 0."""
        rows = rows.clip(-REACH, REACH)
        effects: Array = (self._curves(rows) - self.curves[:, REACH]) @ groups.T
        if len(self.centres):
            without = np.column_stack([self._kernels(rows * ~group) for group in groups])
            effects += self._kernels(rows)[:, None] - without
        return effects

    def save(self, folder: Path, name: str, card: str) -> None:
        stored = {each.name: getattr(self, each.name) for each in fields(self) if not each.metadata}
        packages.save(folder, KIND, name, stored, card)

    @classmethod
    def load(cls, choice: packages.Choice = "default") -> Self:
        """Load `default`, `paper`, or the package in a folder."""
        package = packages.choose(choice, SHIPPED, KIND)
        version, arrays = package.version, package.arrays
        inputs, kernels = np.size(arrays.get("inputs", ())), np.size(arrays.get("weights", ()))
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("bias", "width", "raised", "high"), ())
        shapes |= {"curves": (inputs, len(KNOTS)), "centres": (kernels, inputs)}
        shapes |= {"weights": (kernels,)}
        numbers: dict[str, Any] = {}
        for name, shape in shapes.items():
            array = arrays.get(name, np.array(np.nan))
            if array.shape != shape or array.dtype.kind != "f" or not np.isfinite(array).all():
                raise package.damaged(f"{name} is not finite numbers of shape {shape}")
            numbers[name] = array if shape else float(array)
        if not (inputs and numbers["width"] > 0 and 0 < numbers["raised"] <= numbers["high"] <= 1):
            raise package.damaged("its inputs, width or levels are impossible")
        return cls(inputs=tuple(map(str, arrays["inputs"].flat)), version=version, **numbers)

    def _curves(self, rows: Array) -> Array:
        place = rows + REACH
        below = np.minimum(place.astype(np.intp), len(KNOTS) - 2)
        at = below + np.arange(len(self.inputs)) * len(KNOTS)
        low = self.curves.take(at)
        heights: Array = low + (place - below) * (self.curves.take(at + 1) - low)
        return heights

    def _kernels(self, rows: Array) -> Array:
        exponent = rows @ (2 / self.width * self.centres.T)
        exponent -= np.square(rows, dtype=float).sum(axis=1, keepdims=True) / self.width
        exponent -= np.square(self.centres).sum(axis=1) / self.width
        total: Array = np.exp(exponent, out=exponent) @ self.weights
        return total
