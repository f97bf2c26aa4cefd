"""The wearables' models, as the gate judges them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import get_args

import numpy as np

from fogward.analysis import ppg
from fogward.analysis.motion import analyser as motion
from fogward.domain.wearables import Worn
from fogward.lab.updates.subjects import Case, Marks, Subject, own_reference
from fogward.lab.wearables import bidmc, trials
from fogward.models.packages import Package
from fogward.signals.ppg.breathing import WINDOW_S

_WORN: tuple[Worn, ...] = get_args(Worn)
_NEAR = 2
"""In breaths a minute."""


class Falls(Subject):
    """The truth is where the sensor was worn, and whether the trial holds a fall."""

    scored = tuple(f"{what} at the {worn}" for worn in _WORN for what in ("no fall", "fall"))

    def reference(self, datasets: Path) -> Iterable[Case]:
        for place, worn in enumerate(_WORN):
            for each in trials.load(own_reference(datasets, trials.FOLDERS[worn]).parent, worn):
                truth = np.array([place, each.fall])
                yield Case(f"{worn}/{each.person}", each.samples, truth, trials.FS)

    def marker(self, package: Package) -> Callable[[Case], Marks]:
        def mark(case: Case) -> Marks:
            place, fell = case.truth.tolist()
            analyser = motion.MotionAnalyser(case.fs, _WORN[place], motion.load(package))
            falls = analyser.feed(case.data).falls + analyser.finish().falls
            yield self.scored[2 * place + fell], bool(falls) == fell

        return mark


class Respiration(Subject):
    """The truth is the marked rate in each window. Giving no rate is better than a wrong one."""

    scored = ("right rate", "no wrong rate")

    def reference(self, datasets: Path) -> Iterable[Case]:
        for each in bidmc.load(own_reference(datasets, bidmc.FOLDER).parent):
            starts = range(0, len(each.ppg) // bidmc.FS, WINDOW_S)
            rates = [each.breathing(start, start + WINDOW_S) for start in starts]
            yield Case(each.patient, each.ppg, np.array(rates), bidmc.FS)

    def marker(self, package: Package) -> Callable[[Case], Marks]:
        def mark(case: Case) -> Marks:
            windows = ppg.analyze_ppg(case.data, case.fs, weights=package.arrays)
            for window, rate in zip(windows, case.truth.tolist(), strict=False):
                if not np.isnan(rate):
                    right = window.resp_rate is not None and abs(window.resp_rate - rate) <= _NEAR
                    yield "right rate", right
                    yield "no wrong rate", right or window.resp_rate is None

        return mark
