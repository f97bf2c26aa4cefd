"""Fits trees that correct a model by verdicts, while public cases keep it from forgetting."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from scipy.stats import mannwhitneyu

from fogward.domain.errors import InvalidError
from fogward.lab import boosting
from fogward.lab.updates.subjects import Case, Learner, Shown
from fogward.models import packages
from fogward.models.packages import Files, Package
from fogward.models.trees import Taught, Trees

FEWEST = 10
"""A finding is taught once this many patients have it, and as many do not."""
ROUNDS = 200
HOLD = 3.0
"""What a public patient weighs, where one with a verdict weighs 1."""
LABELS_SHARE = 0.5
"""A public case pulls this far from the old answer towards its label. With none, a candidate
always lost a case or two of the reference set. With all, it missed more of the unwell."""
MISS = 1.3
"""What a miss weighs, where a false finding weighs 1."""
AGREEMENT = 0.05
"""Verdicts that agree with the model only as often as luck would this often are not learned."""
_FEWEST_TO_DOUBT = 3
_TREES = {
    **{"objective": "cross_entropy", "learning_rate": 0.1, "num_leaves": 12, "max_bin": 31},
    **{"min_data_in_leaf": 10, "lambda_l2": 5, "feature_fraction": 0.3, "extra_trees": True},
    **{"seed": 0, "deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1},
}
_SECTION = "\n## Taught by verdicts\n"
_CARD = """\
A hub added trees that correct {findings}. They were fitted to clinicians' verdicts on {cases:,}
recordings of {patients:,} patients, beside {public:,} from the public training data.
The scores above are those from before. The hub's own trial of this version is on its Models page.
"""


class _Rows(NamedTuple):
    inputs: NDArray[Any]
    odds: NDArray[np.float64]
    truth: NDArray[np.float64]
    patients: NDArray[np.intp]


def untaught(package: Package) -> Package:
    """Each generation starts from this, so a verdict that is withdrawn is also unlearned."""
    arrays = {n: a for n, a in package.arrays.items() if not n.startswith(Taught.PREFIX)}
    card = package.card.partition(_SECTION)[0]
    return Package(package.kind, package.version, arrays, card, package.origin)


def contrary(learner: Learner, current: Package, lessons: Sequence[Case]) -> set[str]:
    """Return the clinicians whose unwell patients the model finds healthier than their healthy."""
    view, found = learner.viewer(untaught(current)), set()
    for by in {case.by for case in lessons}:
        rows = _rows(view, [case for case in lessons if case.by == by], 1)
        if rows and _is_enough(rows, 0, _FEWEST_TO_DOUBT) and _luck(rows) > 0.5:
            found.add(by)
    return found


def teach(
    learner: Learner, current: Package, lessons: Sequence[Case], rehearsal: Sequence[Case]
) -> tuple[Files, bool]:
    """Return a candidate, and whether the verdicts that it was taught can be believed.

    The reference set cannot tell: it lacks the site's devices, and trees can learn to be wrong
    on those alone. Nor can the judging patients, whose verdicts would be just as wrong.
    """
    base = untaught(current)
    view, arrays, taught = learner.viewer(base), dict(base.arrays), []
    new = _rows(view, lessons, len(learner.findings))
    if new is None or not _is_enough(new, 0):
        raise InvalidError(f"it takes {FEWEST} patients of each class to learn from")
    old = _rows(view, rehearsal, len(learner.findings))
    assert old is not None
    for column, finding in enumerate(learner.findings):
        if _is_enough(new, column):
            arrays |= _correction(new, old, column).arrays(Taught.PREFIX + finding)
            taught.append(f"`{finding}`")
    section = _CARD.format(
        findings=", ".join(taught),
        cases=len(lessons),
        patients=len(set(new.patients)),
        public=len(rehearsal),
    )
    files = packages.pack(base.kind, base.name, arrays, base.card + _SECTION + section)
    return files, _luck(new) <= AGREEMENT


def _rows(view: Callable[[Case], Shown | None], cases: Sequence[Case], width: int) -> _Rows | None:
    rows = [
        (inputs, odds, case.truth[:width], case.patient)
        for case in cases
        if (shown := view(case))
        for inputs, odds in zip(*shown, strict=True)
    ]
    if not rows:
        return None
    inputs, odds, truth, patients = map(np.array, zip(*rows, strict=True))
    return _Rows(inputs, odds, truth, np.unique(patients, return_inverse=True)[1])


def _is_enough(rows: _Rows, column: int, fewest: int = FEWEST) -> bool:
    return all(len(set(rows.patients[rows.truth[:, column] == y])) >= fewest for y in (0, 1))


def _correction(new: _Rows, old: _Rows, column: int) -> Trees:
    weights, held = _weights(new, column), _weights(old, column)
    held *= HOLD * max(1, weights.sum() / held.sum())
    before = expit(old.odds[:, column])
    steadied = before + LABELS_SHARE * np.nan_to_num(old.truth[:, column] - before)
    rows = lightgbm.Dataset(
        np.concatenate([new.inputs, old.inputs]),
        np.concatenate([np.nan_to_num(new.truth[:, column]), steadied]),
        weight=np.concatenate([weights * ~np.isnan(new.truth[:, column]), held]),
        init_score=np.concatenate([new.odds[:, column], old.odds[:, column]]),
    )
    return boosting.export(lightgbm.train(_TREES, rows, ROUNDS))


def _weights(rows: _Rows, column: int) -> NDArray[np.float64]:
    """A patient counts once. Each class weighs the same however rare it is, but for MISS."""
    truth, weights = rows.truth[:, column], 1 / np.bincount(rows.patients)[rows.patients]
    half = weights[~np.isnan(truth)].sum() / 2
    for own in filter(np.any, (truth == 0, truth == 1)):
        weights[own] *= half / weights[own].sum()
    return np.asarray(weights * np.where(truth == 1, MISS, 1))


def _luck(rows: _Rows) -> float:
    """Return how often luck alone would make verdicts agree with the model as well as these do."""

    def by_patient(label: int) -> NDArray[np.float64]:
        own = rows.truth[:, 0] == label
        counts = np.bincount(rows.patients[own])
        return np.bincount(rows.patients[own], rows.odds[own, 0])[counts > 0] / counts[counts > 0]

    return float(mannwhitneyu(by_patient(1), by_patient(0), alternative="greater").pvalue)
