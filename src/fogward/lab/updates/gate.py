"""Decides whether a candidate may take the current model's place."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fogward.domain.models import Comparison, Rate, Trial
from fogward.lab.updates.subjects import Case, Subject
from fogward.models.packages import Package

CHANCE = 0.01
"""Stricter than the usual 5%, since each generation is another try at the same patients."""
FEWEST_PATIENTS = 5
"""Of each scored class."""
MOST_LOST = 0.05
"""Of one class of the reference set. A better score must not be bought with more misses."""
_DRAWS = 20_000

Tallies = NDArray[np.int64]
"""[patient, class, (right, asked)]."""


def trial(
    subject: Subject,
    current: Package,
    candidate: Package,
    judges: Sequence[Case],
    reference: Sequence[Case],
) -> Trial:
    """With no `judges`, it is on the reference set that the candidate must be the better."""
    judged = compare(subject, current, candidate, judges) if judges else None
    fixed = compare(subject, current, candidate, reference)
    fault = objection(judged, fixed)
    praise = "on the judging patients, and no worse on" if judged else "on"
    return Trial(
        against=current.version,
        passed=fault is None,
        reason=fault or f"It is better by more than chance {praise} the reference set.",
        judged=judged,
        reference=fixed,
    )


def objection(judged: Comparison | None, reference: Comparison) -> str | None:
    if reference.candidate < reference.current:
        return "It is worse on the reference set."
    for rate in reference.rates:
        if rate.current - rate.candidate > max(1, MOST_LOST * rate.cases):
            return (
                f"Of the reference set's {rate.cases:,} cases of “{rate.name}”, it gets "
                f"{rate.candidate:,} right, and the current model {rate.current:,}."
            )
    if not (judged or reference).chance <= CHANCE:
        where = "judging patients" if judged else "reference set"
        return f"It is not better on the {where} by more than chance."
    return None


def compare(
    subject: Subject, current: Package, candidate: Package, cases: Sequence[Case]
) -> Comparison:
    old, new = tally(subject, current, cases), tally(subject, candidate, cases)
    asked, scored = old[:, :, 1].sum(axis=0), slice(len(subject.scored))
    worth = 1 / (len(subject.scored) * asked[scored].clip(1))
    rights = old[:, :, 0].sum(axis=0), new[:, :, 0].sum(axis=0)
    names = (*subject.scored, *subject.watched)
    rates = zip(names, asked.tolist(), rights[0].tolist(), rights[1].tolist(), strict=True)
    return Comparison(
        patients=len(old),
        current=round(float(rights[0][scored] @ worth), 9),
        candidate=round(float(rights[1][scored] @ worth), 9),
        chance=chance_of((new - old)[:, scored, 0] @ worth),
        rates=tuple(Rate(*each) for each in rates if each[1]),
    )


def lacking(subject: Subject, package: Package, cases: Sequence[Case]) -> str | None:
    """Say which class these cases have too few patients of to judge by, if any."""
    patients = (tally(subject, package, cases)[:, :, 1] > 0).sum(axis=0).tolist()
    for name, count in zip(subject.scored, patients, strict=False):
        if count < FEWEST_PATIENTS:
            return f"only {count} with “{name}”, and it takes {FEWEST_PATIENTS}"
    return None


def tally(subject: Subject, package: Package, cases: Sequence[Case]) -> Tallies:
    patients = {name: n for n, name in enumerate(dict.fromkeys(case.patient for case in cases))}
    classes = {name: n for n, name in enumerate((*subject.scored, *subject.watched))}
    counts, mark = np.zeros((len(patients), len(classes), 2), np.int64), subject.marker(package)
    for case in cases:
        own = counts[patients[case.patient]]
        for name, right in mark(case):
            own[classes[name], 0] += right
            own[classes[name], 1] += 1
    return counts


def chance_of(gains: NDArray[np.float64]) -> float:
    """Return how often the patients' gains would add up to as much, were each as likely a loss."""
    gains, rng, as_much = gains[gains != 0], np.random.default_rng(0), 0
    for _ in range(_DRAWS // 1000):
        signs = rng.choice((-1.0, 1.0), (1000, len(gains)))
        as_much += int((signs @ gains >= gains.sum() - 1e-12).sum())
    return (as_much + 1) / (_DRAWS + 1)
