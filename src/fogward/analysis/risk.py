"""The risk of sepsis within six hours, and the reasons for it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from fogward.analysis import news2, risk_features, risk_reasons
from fogward.analysis.risk_features import COLUMNS, FEATURES, Chart, Floats, Indices
from fogward.domain.errors import InvalidError
from fogward.models.packages import Choice
from fogward.models.risk import Array, RiskModel

Level = Literal["low", "raised", "high"]

VITALS = ("heart_rate", "resp_rate", "spo2", "temperature", "pressure")
"""A risk needs a current reading of at least one of these."""
MOST_REASONS = 3

_LEVELS: tuple[Level, ...] = ("low", "raised", "high")
_SLIGHTEST_EFFECT = 0.03
_NOW = risk_features.VIEWS.index("now")
_COUNTS_AS = dict.fromkeys(risk_reasons.PRESSURES, "pressure") | {"pulse_rate": "heart_rate"}
_VITAL_OF = np.array([[_COUNTS_AS.get(name, name)] for name in COLUMNS]) == VITALS
_MISSING = [
    tuple(vital for bit, vital in enumerate(VITALS) if not known >> bit & 1)
    for known in range(2 ** len(VITALS))
]


class Risk(Struct, frozen=True, gc=False):
    """The chance of sepsis within six hours."""

    probability: float
    level: Level
    reasons: tuple[str, ...]
    """What raises it most, strongest first. Empty when nothing does."""
    missing: tuple[str, ...]
    """The vital signs with no current reading. Each is taken as normal."""
    model: str
    """The model's name and version."""


class RiskAnalyser:
    """Scores charts with one model. It is for those whom NEWS2 is for: adults, not pregnant."""

    def __init__(self, choice: Choice = "default") -> None:
        """`choice` is `default`, `paper`, or the folder of a model package."""
        self.model = RiskModel.load(choice)
        if unknown := sorted(set(self.model.inputs) - set(FEATURES)):
            name = self.model.version
            raise InvalidError(f"the model {name} needs {unknown[0]}, which this release lacks")
        signals = np.array([name.partition(".")[0] for name in self.model.inputs])
        self._groups = signals == np.array([*COLUMNS, "news2"])[:, None]

    def assess(self, chart: Chart, rows: Indices | None = None) -> Iterator[Risk | None]:
        """Yield the risk at each row, or at the chosen ones. None is too little to go on."""
        model = self.model
        for described in risk_features.describe(chart, rows):
            inputs = model_inputs(model.inputs, risk_features.features(described))
            probabilities = model.probability(inputs)
            levels = np.searchsorted((model.raised, model.high), probabilities, "right")
            present = described[:, : len(COLUMNS), _NOW]
            known = (~np.isnan(present) @ _VITAL_OF) @ (1 << np.arange(len(VITALS)))
            reasons = risk_reasons.say(described, self._effects(inputs, present), MOST_REASONS)
            for probability, level, vitals, why in zip(
                probabilities.round(5).tolist(),
                levels.tolist(),
                known.tolist(),
                reasons,
                strict=True,
            ):
                risk = Risk(probability, _LEVELS[level], why, _MISSING[vitals], model.version)
                yield risk if vitals else None

    def _effects(self, inputs: Floats, present: Floats) -> Array:
        """Return [row, column]. What NEWS2 adds is shared among the measures that earn it."""
        effects = self.model.effects(inputs, self._groups)
        points = np.zeros_like(present)
        for name in news2.PARAMETERS:
            column = COLUMNS.index(name)
            points[:, column] = risk_features.points(name, present[:, column])
        shares = points / np.maximum(points.sum(axis=1, keepdims=True), 1)
        own = effects[:, :-1] + effects[:, -1:] * shares
        return np.where(own >= _SLIGHTEST_EFFECT, own, 0)


def vitals_among(measures: Iterable[str]) -> set[str]:
    """Return the VITALS that these measures are readings of."""
    return {_COUNTS_AS.get(name, name) for name in measures}.intersection(VITALS)


def model_inputs(names: Sequence[str], features: Floats) -> Floats:
    """Pick a model's inputs from all the features."""
    return features[:, [FEATURES.index(name) for name in names]]
