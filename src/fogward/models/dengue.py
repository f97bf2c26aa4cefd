"""Two models of dengue, which take rows of `domain.dengue.INPUTS`, with NaN for unknown."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fogward.domain.dengue import COLUMN, INPUTS
from fogward.models import packages
from fogward.models.cnn_tlstm import CnnTlstm, Floats
from fogward.models.layers import Tensor, Weights, dense, library

KIND = "dengue"
SHIPPED = {"default": "dengue", "paper": "dengue-paper"}

# Each with the span beyond which it is read as the span's end.
SHARED = {
    "wbc": (1.5, 25),
    "platelets": (25, 500),
    "neutrophils": (0.6, 20),
    "lymphocytes": (0.3, 8),
    "haematocrit": (25, 52),
    "age": (1, 70),
    "sex": (0, 1),
    "fever_days": (1, 10),
}
"""What every cohort recorded. Only these reach the network, so their gaps name no cohort."""
MEASURED = {
    "temperature": (36, 40),
    "pulse_rate": (60, 150),
    "resp_rate": (16, 40),
    "systolic": (80, 160),
    "diastolic": (50, 100),
    "haemoglobin": (8, 18),
    "ast": (20, 200),
    "alt": (8, 150),
}
TYPICAL = (
    "dengue_nearby",
    "headache",
    "pain_behind_eyes",
    "muscle_pain",
    "joint_pain",
    "bone_pain",
    "nausea",
    "vomiting",
    "appetite_loss",
    "rash",
    "flushing",
    "red_eyes",
    "skin_bleeding",
    "mucosal_bleeding",
)
ATYPICAL = ("runny_nose", "sore_throat", "cough")
ADDED = MEASURED | dict.fromkeys((*TYPICAL, *ATYPICAL), (0, 1))
"""What only some cohorts recorded. Each adds its own term, which is 0 if it is unknown."""

_SPANS = SHARED | ADDED
_COLUMNS = [COLUMN[name] for name in _SPANS]
_LOWEST, _HIGHEST = np.array(list(_SPANS.values()), float).T
_SKEWED = np.isin(
    list(_SPANS),
    ["wbc", "platelets", "neutrophils", "lymphocytes", "age", "fever_days", "ast", "alt"],
)
_OF_THE_ILLNESS = ~np.isin(list(_SPANS), ["age", "sex"])
# A row as it is, and then with each shared input in turn unknown.
_TRIALS = 1 - np.eye(len(SHARED) + 1, len(SHARED), -1)


def features(rows: Floats) -> Floats:
    """Return the shared inputs and then the added ones, with the skewed as logarithms."""
    values = rows[:, _COLUMNS].clip(_LOWEST, _HIGHEST)
    np.log(values, out=values, where=_SKEWED)
    return values


def counted(known: Tensor) -> Tensor:
    """Return [row, 2]: whether each row lacks or has a count of white cells or platelets."""
    either = library(known).maximum(known[:, 0], known[:, 1])
    return library(known).stack([1 - either, either], axis=1)


def network(weights: Weights, x: Tensor, known: Tensor) -> Tensor:
    """Return the log odds from the shared inputs, which are standardised."""
    inputs = library(x).concatenate([x * known, 1 - known], axis=1)
    hidden = library(x).tanh(dense(weights, "hidden", inputs))
    return (dense(weights, "out", hidden) + dense(weights, "direct", x * known))[:, 0]


@dataclass(frozen=True, eq=False)
class DengueModel:
    """A small network on the shared inputs, plus a term for each of the others."""

    weights: Weights
    version: str = ""

    def estimate(self, rows: Floats) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """Return the log odds, what each finding adds, and whether there is anything to go on."""
        weights, width = self.weights, len(SHARED)
        x = (features(rows) - weights["centre"]) / weights["spread"]
        known = 1.0 - np.isnan(x)
        x, blood = np.where(known, x, 0), counted(known)
        trials = (known[:, None, :width] * _TRIALS).reshape(-1, width)
        shared = network(weights, x[:, :width].repeat(width + 1, axis=0), trials)
        shared = (shared + counted(trials) @ weights["intercept"]).reshape(-1, width + 1)
        terms = x[:, width:] * (blood @ weights["added"])
        effects = np.zeros(rows.shape)
        effects[:, _COLUMNS] = np.hstack([shared[:, :1] - shared[:, 1:], terms]) * known
        return shared[:, 0] + terms.sum(axis=1), effects, known[:, _OF_THE_ILLNESS].any(axis=1)


def load(choice: packages.Choice = "default") -> DengueModel | CnnTlstm:
    """Load `default`, `paper`, or the package in a folder."""
    package = packages.choose(choice, SHIPPED, KIND)
    version, arrays = package.version, package.arrays
    model = CnnTlstm(arrays, version) if "conv.w" in arrays else DengueModel(arrays, version)
    try:
        finite = all(np.isfinite(array).all() for array in arrays.values())
        model.estimate(np.ones((1, len(INPUTS))))
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise package.damaged(f"its numbers do not fit together: {error}") from None
    if not finite:
        raise package.damaged("its numbers are not all finite")
    return model
