"""Fits the default model. The ill are compared with the well only within a hospital.

Which tests were skipped gives away the hospital, and the hospitals differ in how many were ill. So
each figure here comes from the patients who had that test, and no gap is ever filled or counted.
"""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from fogward.lab.heart.data import Patients
from fogward.models.heart import Discriminant, Floats, HeartModel, patterns_of
from fogward.models.heart_sums import Curves, Sums, pain_sums


def model(patients: Patients, seed: int = 0, resamples: int = 200) -> HeartModel:
    """Fit, calibrate on folds of the same patients, and find the error from resamples of them."""
    held_out = np.empty(len(patients.rows))
    for train, test in patients.folds(10, seed):
        part, rows = _uncalibrated(patients.take(train)), patients.rows[test]
        held_out[test] = (part.scores(rows) * part.solve(patterns_of(rows))).sum(axis=1)
    whole = replace(_uncalibrated(patients), calibration=np.array(platt(held_out, patients.labels)))
    if resamples:
        whole = replace(whole, error=_error(whole, patients, seed, resamples))
    return HeartModel(whole, np.nanpercentile(patients.column("age"), [0, 100]))


def platt(log_odds: Floats, labels: Floats) -> tuple[float, float]:
    """Return the slope and the intercept that calibrate held-out log odds."""
    line = LogisticRegression(C=np.inf, tol=1e-8).fit(log_odds[:, None], labels)
    return line.coef_.item(), line.intercept_.item()


def _uncalibrated(patients: Patients) -> Discriminant:
    hospitals = [
        patients.take(patients.hospitals == each) for each in np.unique(patients.hospitals)
    ]
    curves = Curves.of(np.sum([pain_sums(each.rows, each.labels) for each in hospitals], axis=0))
    sums = (Sums.of(curves.scores(each.rows), each.labels) for each in hospitals)
    return Sums.total((1, each) for each in sums).discriminant(curves)


def _error(model: Discriminant, patients: Patients, seed: int, resamples: int) -> Floats:
    """Refit to resamples, and express each fit as weights on this model's own scores."""
    rng, count = np.random.default_rng(seed), len(patients.rows)
    complete = patients.rows[~np.isnan(patients.rows).any(axis=1)]
    terms = np.column_stack([model.scores(complete), np.ones(len(complete))])
    fits = []
    for _ in range(resamples):
        other = _uncalibrated(patients.take(rng.integers(count, size=count)))
        log_odds = other.scores(complete) @ other.solve(patterns_of(complete[:1]))[0]
        fits.append(np.linalg.lstsq(terms, model.calibration[0] * log_odds)[0])
    return np.cov(np.array(fits).T)
