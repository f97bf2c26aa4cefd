"""Boosted trees as plain numbers. `fogward.lab.boosting` makes them from LightGBM's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

from fogward.domain.errors import InvalidError

NODE = np.dtype(
    [
        ("input", "<i2"),  # Negative at a leaf.
        ("missing_left", "?"),
        ("right", "<i4"),  # The left child is the next node.
        ("value", "<f8"),  # A leaf's score, or the greatest input that goes left.
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Trees:
    nodes: NDArray[Any]
    roots: NDArray[np.int32]
    """[round, output]."""

    def __post_init__(self) -> None:
        # The compiled walk checks no bounds.
        nodes, roots = self.nodes, self.roots
        if nodes.dtype == NODE and nodes.ndim == 1 and roots.dtype == np.int32 and roots.ndim == 2:
            forks = np.flatnonzero(nodes["input"] >= 0)
            right = nodes["right"][forks]
            rooted = ((roots >= 0) & (roots < len(nodes))).all()
            if rooted and ((right > forks) & (right < len(nodes))).all():
                return
        raise InvalidError("the model's trees are damaged")

    @cached_property
    def inputs(self) -> int:
        return int(self.nodes["input"].max(initial=-1)) + 1

    def scores(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """Return [row, output]: the log-odds, or the values of a regression. NaN is missing."""
        if rows.ndim != 2 or rows.shape[1] < self.inputs:
            raise InvalidError("the model's trees need more inputs than they were given")
        totals = np.zeros((len(rows), self.roots.shape[1]))
        _walk(self.nodes, self.roots, np.ascontiguousarray(rows, np.float64), totals)
        return totals

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        """Return what a model package keeps."""
        return {f"{name}.nodes": self.nodes, f"{name}.roots": self.roots}

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]], name: str) -> Self:
        return cls(arrays[f"{name}.nodes"], arrays[f"{name}.roots"])


@dataclass(frozen=True, eq=False)
class Taught:
    """What a hub has learned from verdicts: for each finding, trees that add to its log-odds."""

    PREFIX = "taught."

    findings: Sequence[Trees | None]

    def scores(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """Return [row, finding]. A finding that nothing was taught of has 0."""
        nothing = np.zeros((len(rows), 1))
        return np.hstack([trees.scores(rows) if trees else nothing for trees in self.findings])

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]], findings: Sequence[str]) -> Self:
        names = (cls.PREFIX + finding for finding in findings)
        return cls([Trees.of(arrays, n) if f"{n}.nodes" in arrays else None for n in names])


@numba.njit(cache=True, nogil=True)
def _walk(nodes: Any, roots: Any, rows: Any, totals: Any) -> None:
    for row in range(len(rows)):
        for round_ in range(len(roots)):
            for output in range(roots.shape[1]):
                at = roots[round_, output]
                while nodes[at].input >= 0:
                    node = nodes[at]
                    value = rows[row, node.input]
                    left = node.missing_left if np.isnan(value) else value <= node.value
                    at = at + 1 if left else node.right
                totals[row, output] += nodes[at].value
