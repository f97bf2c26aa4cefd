"""The models that read numbers, as the gate judges them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fogward.analysis.risk import model_inputs
from fogward.devices.files.dengue import read_dengue
from fogward.devices.files.heart import read_heart
from fogward.domain.errors import InvalidError
from fogward.lab.datasets import sepsis
from fogward.lab.updates.subjects import Case, Marks, Subject, own_reference
from fogward.models import dengue
from fogward.models.heart import HeartModel
from fogward.models.packages import Package
from fogward.models.risk import RiskModel


class _Table(Subject):
    """A case is a patient's rows, and its truth a 1 or a 0 for each."""

    scored = ("well", "ill")

    def marks(self, case: Case, called_ill: NDArray[np.bool_]) -> Marks:
        for ill, called in zip(case.truth.tolist(), called_ill.tolist(), strict=True):
            yield self.scored[int(ill)], called == ill


class Sepsis(_Table):
    watched = ("well, and not called high", "ill, and called high")

    def reference(self, datasets: Path) -> Iterable[Case]:
        test = sepsis(datasets).part("test")
        for patient, rows in pd.Series(test.patients).groupby(test.patients).indices.items():
            yield Case(str(patient), test.features[rows], test.labels[rows])

    def marker(self, package: Package) -> Callable[[Case], Marks]:
        model = RiskModel.load(package)

        def mark(case: Case) -> Marks:
            chances = model.probability(model_inputs(model.inputs, case.data))
            yield from self.marks(case, chances >= model.raised)
            for ill, chance in zip(case.truth.tolist(), chances.tolist(), strict=True):
                yield self.watched[ill], (chance >= model.high) == ill

        return mark


class HeartRisk(_Table):
    def reference(self, datasets: Path) -> Iterable[Case]:
        path = own_reference(datasets, "heart-risk.csv")
        return _people(path, read_heart(path, codes="uci").rows, "disease")

    def marker(self, package: Package) -> Callable[[Case], Marks]:
        model = HeartModel.load(package)
        return lambda case: self.marks(case, model.estimate(case.data)[0] > 0)


class Dengue(_Table):
    def reference(self, datasets: Path) -> Iterable[Case]:
        path = own_reference(datasets, "dengue.csv")
        return _people(path, read_dengue(path).rows, "dengue")

    def marker(self, package: Package) -> Callable[[Case], Marks]:
        model = dengue.load(package)
        return lambda case: self.marks(case, model.estimate(case.data)[0] > 0)


def _people(path: Path, rows: NDArray[Any], column: str) -> list[Case]:
    labels = pd.read_csv(path).get(column)
    if labels is None or len(labels) != len(rows) or not labels.isin([0, 1]).all():
        raise InvalidError(f"{path} needs a column {column!r}, with a 1 or a 0 in every row")
    return [Case(str(n), rows[n : n + 1], np.array([label])) for n, label in enumerate(labels)]
