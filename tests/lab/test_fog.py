"""The queueing model of fog against cloud, and the page that is written from it."""

import math
import re
import shutil

import pytest

from benchmarks import fog_report
from benchmarks.fog_link import Shape
from benchmarks.fog_model import Model, waiting_ratio
from benchmarks.fog_runs import Outage, Run, Step


def step(nodes, place, alarm_ms=None):
    """A ward that takes 0.4 of a core for each 1,000 nodes, and behaves as an M/G/1 queue."""
    load = 0.4 * nodes / 1000
    near, far = (load, load / 20) if place == "fog" else (0, load)
    alarm_ms = alarm_ms or 5 + 12 * (nodes / 1000) ** 2 / (1 - load)
    return Step(nodes, 96, alarm_ms, 0, 0, 0, nodes / 10, 0, 0, 200 + nodes / 10, near, far)


def test_erlangs_wait_is_the_textbooks():
    assert waiting_ratio(1, 0.75) == pytest.approx(3)
    assert waiting_ratio(2, 1) == pytest.approx(1 / 3)
    assert waiting_ratio(16, 16) == math.inf


@pytest.mark.parametrize(("place", "at_100_wards"), [("fog", 25), ("cloud", math.inf)])
def test_only_the_clouds_alarms_wait_for_the_centre(place, at_100_wards):
    model = Model(place, [step(nodes, place) for nodes in (100, 250, 500)], Shape())
    assert model.forecast(1000).alarm_ms == pytest.approx(25)
    assert model.forecast(1000, 100).alarm_ms == pytest.approx(at_100_wards)
    assert model.forecast(1000, 100).link_mbit_s == pytest.approx(80)


def test_the_page_is_rewritten_and_the_largest_size_is_held_out(tmp_path, monkeypatch):
    page = shutil.copy(fog_report.PAGE, tmp_path / "page.md")
    monkeypatch.setattr(fog_report, "PAGE", page)
    monkeypatch.setattr(fog_report, "FIGURE", tmp_path / "figure.png")
    runs = {
        place: Run(
            [*(step(nodes, place) for nodes in (100, 250, 500)), step(1000, place, 50)],
            Outage(30, 30, 0, 0.1, 0.1, 800, 0),
        )
        for place in ("fog", "cloud")
    }
    fog_report.Report(runs, Shape(), "A drawn run.").write()
    assert re.search(r"fog, the model's error *\| -50%", page.read_text())
    assert re.search(r"100,000 *\| cloud, model *\| overloaded", page.read_text())
    assert "One run of" not in page.read_text()
    assert (tmp_path / "figure.png").exists()
