"""What a hub learns from a new site's verdicts, and what its gate does with wrong ones.

    python -m benchmarks.model_updates heart-sound [--validate]
    python -m benchmarks.model_updates rhythm

The shipped models have seen every public patient outside the test split, so each run first trains
a model that has never met the site. The site's public labels then stand in for two
clinicians. For heart sounds, each has one source's recordings, and so a device of their own.
"""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fogward.analysis.kinds import KINDS
from fogward.domain.errors import InvalidError
from fogward.hub.learning.verdicts import part_of
from fogward.lab.ecg import rhythm_data, rhythm_examples, rhythm_recipe
from fogward.lab.evaluation import folds_by_patient
from fogward.lab.sounds import data, findings
from fogward.lab.sounds.examples import examples
from fogward.lab.updates import SUBJECTS, ecg, gate
from fogward.lab.updates.attempts import Attempt, file_of
from fogward.lab.updates.frozen import freeze
from fogward.lab.updates.heart_sound import cases_of
from fogward.models import packages

SITE = ("training-a", "training-e")
KNOWN_ECGS = 150
EAGERNESS = 10
"""What the first rhythm model multiplies the odds of AF by. Left alone, it gives too few false
episodes to learn from."""

MISLABELLINGS = {
    "as labelled": lambda ill, first, rng: ill,
    "10% wrong": lambda ill, first, rng: ill ^ (rng.random(len(ill)) < 0.1),
    "30% wrong": lambda ill, first, rng: ill ^ (rng.random(len(ill)) < 0.3),
    "half of the ill called well": lambda ill, first, rng: ill & (rng.random(len(ill)) < 0.5),
    "shuffled": lambda ill, first, rng: rng.permutation(ill),
    "inverted": lambda ill, first, rng: ~ill,
    "one clinician's inverted": lambda ill, first, rng: ill ^ first,
}


def heart_sounds(validate):
    """The site is two of PhysioNet's sources. Neither is in the reference set."""
    recordings = data.load(Path(os.environ["FOGWARD_DATASETS"]))
    held_out = "validation" if validate else "test"
    recordings = [each for each in recordings if each.split != "test" or not validate]
    others = [each for each in recordings if each.source not in SITE]
    known = [each for each in others if each.split != held_out]
    rows, table = examples(known, None)
    folds = folds_by_patient(table.patient, table.abnormal == 1, seed=0, folds=3)
    numbers = KINDS["heart-sound"].shipped.arrays | findings.fit(rows, table, 0)
    numbers |= findings.calibrate(findings.crossed(rows, table, folds, 0), table)
    site = [
        case._replace(by=source)
        for source in SITE
        for case in cases_of(each for each in recordings if each.source == source)
    ]
    reference = cases_of(each for each in others if each.split == held_out)
    rehearsal = cases_of(each for each in known if each.split == "train")
    return opened("heart-sound", numbers), site, reference, rehearsal


def rhythms(validate):
    """As on a ward, there are verdicts only on what the first model calls AF."""
    known = dict(list(rhythm_data.hand_held("train").items())[:KNOWN_ECGS])
    strips = rhythm_examples.Examples.of(rhythm_examples.widened(known, 1, 0))
    numbers = rhythm_recipe.fit(strips, 0, rounds=100, steps=300).arrays()
    first = opened("rhythm", numbers | {"tilt": np.array([1, EAGERNESS, 1, 1], np.float32)})
    cases, mark = list(ecg.hand_held("train")), SUBJECTS["rhythm"].marker(first)
    called = [c for c in cases[KNOWN_ECGS:] if next(iter(mark(c)))[1] == bool(c.truth[0])]
    site = [case._replace(truth=case.truth[:1], by="AB"[n % 2]) for n, case in enumerate(called)]
    return first, site, ecg.hand_held("test"), cases[:KNOWN_ECGS]


def opened(kind, numbers):
    return packages.unpack(packages.pack(kind, kind, numbers, ""), kind, kind)


def with_label(case, ill):
    truth = np.full(len(case.truth), np.nan if ill else 0.0)
    truth[0] = ill
    return case._replace(truth=truth)


def attempt_once(attempt, first, site, mislabel, seed):
    """Return the trial, and the candidate's gain on the judging patients by their true labels."""
    truth = np.array([case.truth[0] == 1 for case in site])
    by_first = np.array([case.by == site[0].by for case in site])
    verdicts = list(map(with_label, site, mislabel(truth, by_first, np.random.default_rng(seed))))
    said = np.array([part_of([f"{seed}/{case.patient}"]) == "judges" for case in site])
    lessons = [case for case, judging in zip(verdicts, said, strict=True) if not judging]
    judges = [case for case, judging in zip(verdicts, said, strict=True) if judging]
    files, trial = attempt.learn(lessons, judges)
    truly = [case for case, judging in zip(site, said, strict=True) if judging]
    candidate = packages.unpack(files, first.kind, "candidate")
    true = gate.compare(attempt.subject, first, candidate, truly)
    return trial, true.candidate - true.current


def scores(comparison):
    if comparison is None:
        return ""
    return f"{comparison.current:.3f} to {comparison.candidate:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["heart-sound", "rhythm"])
    parser.add_argument("--validate", action="store_true", help="leave the test split alone")
    parser.add_argument("--splits", type=int, default=1)
    parser.add_argument("--verdicts", nargs="+", choices=MISLABELLINGS, default=MISLABELLINGS)
    options = parser.parse_args()
    make = heart_sounds if options.kind == "heart-sound" else rhythms
    first, site, reference, rehearsal = make(options.validate)
    print(f"{len(site)} verdicts, {sum(case.truth[0] for case in site):.0f} of them ill.\n")
    print("| Verdicts | Judges | Reference | Its ill found | True gain | CPU s | Outcome |")
    print("|---" * 7 + "|")
    with TemporaryDirectory() as name:
        freeze(file_of(Path(name), options.kind, "reference"), reference)
        freeze(file_of(Path(name), options.kind, "rehearsal"), rehearsal)
        attempt = Attempt(first, Path(name), None)
        for what in options.verdicts:
            for seed in range(options.splits):
                began = time.process_time()
                try:
                    trial, gain = attempt_once(attempt, first, site, MISLABELLINGS[what], seed)
                except InvalidError as error:
                    print(f"| {what} | | | | | | {error} |")
                    continue
                rates = trial.reference.rates if trial.reference else ()
                ill = (r for r in rates if r.name in ("unwell", "AF"))
                found = "".join(f"{r.current} to {r.candidate} of {r.cases}" for r in ill)
                cells = (what, scores(trial.judged), scores(trial.reference), found, f"{gain:+.3f}")
                outcome = "Promoted. " * trial.passed + trial.reason
                spent = time.process_time() - began
                print(f"| {' | '.join(cells)} | {spent:.0f} | {outcome} |", flush=True)


if __name__ == "__main__":
    main()
