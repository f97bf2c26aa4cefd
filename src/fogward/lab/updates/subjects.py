"""What a kind of model must provide to be judged, and what more to learn from verdicts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogward.domain.errors import NotFoundError
from fogward.domain.verdicts import Clip, FindingVerdict
from fogward.models.packages import Package

OWN_REFERENCE = "reference"
"""A folder beside the public sets, for models that were fitted to every public patient."""


class Case(NamedTuple):
    """A recording or some rows of one patient, with what is true of it."""

    patient: str
    data: NDArray[Any]
    truth: NDArray[Any]
    fs: float = 0.0
    by: str = ""
    """Whose verdict it is: one clinician at one site."""


Marks = Iterable[tuple[str, bool]]
"""For each thing that a case asks of a model: its class, and whether the model was right."""


class Subject(ABC):
    scored: tuple[str, ...]
    """The classes whose shares right are averaged into the score."""
    watched: tuple[str, ...] = ()
    """Further classes, which a candidate must only not get worse at."""

    @abstractmethod
    def reference(self, datasets: Path) -> Iterable[Case]:
        """Return patients that no model of this kind has learned from."""

    @abstractmethod
    def marker(self, package: Package) -> Callable[[Case], Marks]:
        """Return what runs a model on a case, through the analyser that a gateway uses."""


class Shown(NamedTuple):
    """A case as a model sees it: a row for each of its parts."""

    inputs: NDArray[Any]
    odds: NDArray[np.float64]
    """[row, finding]: log-odds that are 0 where the model would begin to report the finding."""


class Learner(Subject):
    """The `truth` of its cases has a 1, a 0 or a NaN for each finding."""

    findings: tuple[str, ...]
    """The first is the one that every verdict speaks of."""

    @abstractmethod
    def case(self, patient: str, verdict: FindingVerdict, clip: Clip) -> Case | None:
        """Return what a verdict teaches, if anything."""

    @abstractmethod
    def rehearsal(self, datasets: Path) -> Iterable[Case]:
        """Return public training cases. They keep a candidate from forgetting."""

    @abstractmethod
    def viewer(self, package: Package) -> Callable[[Case], Shown | None]:
        """`package` has been taught nothing. None is a case that the model is never asked about."""


def own_reference(datasets: Path, name: str) -> Path:
    path = datasets / OWN_REFERENCE / name
    if not path.exists():
        raise NotFoundError(f"its model has seen all the public patients; put others in {path}")
    return path
