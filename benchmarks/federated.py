"""Federated training by a real hub and three gateways, beside local-only and pooled training."""

import os
import subprocess
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.rig.district import Hub, running
from benchmarks.rig.gateway import FOGWARD, Gateway, running_gateway
from benchmarks.rig.process import wait_until
from benchmarks.rig.report import print_table, progress
from fogward.lab.evaluation import Interval, calibration, difference, interval, measure
from fogward.lab.heart import data, recipe
from fogward.models.heart import Floats, HeartModel
from fogward.models.layers import sigmoid


def federate(hub: Gateway, sites: Mapping[str, Gateway], table: pd.DataFrame) -> HeartModel:
    """Give each site its own hospital's rows as a file, and train, all by the commands."""

    def command(server: Gateway, *words: str | Path) -> None:
        whole = [*FOGWARD, "hub", *words, "--data", server.folder / "data"]
        progress(subprocess.check_output(whole, text=True).strip())

    with tempfile.TemporaryDirectory() as name:
        for hospital, site in sites.items():
            table[table.site == hospital].to_csv(file := Path(name, "own.csv"), index=False)
            command(site, "opt-in", file, "--codes", "uci")
        command(hub, "train", "--out", Path(name, "model"))
        return HeartModel.load(str(Path(name, "model")))


def held_out(patients: data.Patients, table: pd.DataFrame) -> dict[str, Floats]:
    """Return everyone's log odds by each kind of model, trained without their fold."""
    found = {name: np.empty(len(table)) for name in ("Local only", "Federated", "Pooled")}
    hospitals = np.unique(patients.hospitals).tolist()
    with ExitStack() as stack:
        hub = stack.enter_context(running(Hub))
        sites = {name: stack.enter_context(running_gateway()) for name in hospitals}
        for name, site in sites.items():
            site.post("/api/hub", url=hub.url, code=hub.invite(name))
        wait_until(lambda: all(each["linked"] for each in hub.items("/api/sites")), "the links")
        for train, test in patients.folds():
            known, rows = patients.take(train), patients.rows[test]
            found["Federated"][test] = federate(hub, sites, table.iloc[train]).estimate(rows)[0]
            found["Pooled"][test] = recipe.model(known, resamples=0).estimate(rows)[0]
            for name in hospitals:
                own = recipe.model(known.take(known.hospitals == name), resamples=0)
                there = test[patients.hospitals[test] == name]
                found["Local only"][there] = own.estimate(patients.rows[there])[0]
    return found


def main() -> None:
    # Switzerland alone has fewer well patients than the recipe has folds.
    warnings.filterwarnings("ignore", "The least populated class")
    folder = Path(os.environ["FOGWARD_DATASETS"])
    patients = data.uci(folder)
    found = held_out(patients, pd.read_csv(folder / "uci_heart/patients.csv"))
    labels, ids = patients.labels, patients.ids
    groups = {name.title(): fold.test for name, fold in patients.by_hospital().items()}

    def mean(labels: Floats, outputs: Floats, sample_weight: Floats) -> float:
        drawn = (np.repeat(rows, sample_weight[rows].astype(int)) for rows in groups.values())
        return float(np.mean([measure("auc", labels[rows], outputs[rows]) for rows in drawn]))

    def aucs(*scores: Floats) -> list[Interval]:
        judge = interval if len(scores) == 1 else difference
        each = (
            judge("auc", labels[at], *(s[at] for s in scores), ids[at]) for at in groups.values()
        )
        return [*each, judge(mean, labels, *scores, ids)]

    rows = [
        [name, *map(str, aucs(scores)), f"{calibration(labels, sigmoid(scores)).slope:.2f}"]
        for name, scores in found.items()
    ]
    for other in ("Pooled", "Local only"):
        gaps = aucs(found["Federated"], found[other])
        rows.append([f"Federated − {other.lower()}", *(f"{gap:+.3f}" for gap in gaps), ""])
    print_table(["AUC", *groups, "Mean", "Calibration slope"], rows)
    print("The target is federated within 0.01 of pooled.")


if __name__ == "__main__":
    main()
