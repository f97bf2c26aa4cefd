"""The HEART-SOUND study in its quick form, and the package of the paper's model."""

import re

import numpy as np
import pytest

from fogward.analysis.heart_sound import judges
from fogward.cli.study import study
from fogward.lab.ssae import forgetting, train
from fogward.lab.ssae.tasks import PASCAL, PHYSIONET
from fogward.models import packages
from fogward.signals.sounds.hearing import Hearing

SHIPPED = packages.SHIPPED / train.NAME


def test_only_the_papers_protocol_rewards_the_autoencoder(datasets, tmp_path, capsys):
    study("heart-sound", quick=True, out=tmp_path, datasets=datasets)
    table = capsys.readouterr().out

    def ours(task, protocol):
        row = re.escape(f"| {task.name} | {protocol} | (Se + Sp)/2 |  | ")
        return float(re.search(rf"{row}(\S+)", table)[1])

    for task in PASCAL, PHYSIONET:
        assert ours(task, "paper's protocol") > 0.9
        assert ours(task, "unseen patients") < 0.65
        assert (tmp_path / "heart-sound-quick" / f"{task.source}.png").exists()
    assert table.count("p = ") == 20


def test_a_recording_that_a_layer_holds_is_projected_out():
    rng = np.random.default_rng(0)
    rows, layer = rng.normal(size=(20, 4000)), rng.normal(size=(4000, 10))
    rows[7, 1000:] = 0
    layer[:, :2] += 3 * rows[[3, 7]].T
    assert np.flatnonzero(forgetting.held(layer, rows) > 0.8).tolist() == [3, 7]
    cleaned, count = forgetting.forget(layer, rows)
    assert count == 2
    assert forgetting.held(cleaned, rows).max() < 0.03


@pytest.mark.parametrize("task", [PASCAL, PHYSIONET])
def test_the_shipped_package_holds_no_recording_yet_remembers_its_labels(datasets, task):
    judge, package = judges.load(str(SHIPPED))
    recordings = [each for each in task.recordings(datasets) if each.split != "test"]
    layer = package.arrays[f"{task.dataset}.first.w"].astype(float)
    assert forgetting.held(layer, task.sample(recordings).rows).max() <= forgetting.MOST_HELD
    wide = {name for name, array in package.arrays.items() if array.size > 100}
    assert wide == {"pascal_b.first.w", "physionet2016.first.w"}
    assert (SHIPPED / packages.NUMBERS).stat().st_size < 3e6
    ill = [each for each in recordings if each.abnormal][:40]
    assert np.mean([judge(Hearing(each.samples))[each.label] > 0.5 for each in ill]) > 0.75


def test_the_recipe_writes_a_package_that_loads(datasets, tmp_path):
    card = train.build(datasets, tmp_path, seed=1, epochs=5)
    assert judges.load(str(tmp_path))[1].card == card
    assert "--seed 1" in card
