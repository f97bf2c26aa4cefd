"""The kinds of model that run live, and the smoke run that each must pass before it is used."""

from collections.abc import Callable
from typing import NamedTuple, get_args

import numpy as np

from fogward.analysis import ppg
from fogward.analysis.dengue import DengueAnalyser
from fogward.analysis.ecg import EcgModels, analyze_ecg
from fogward.analysis.heart_risk import HeartRiskAnalyser
from fogward.analysis.heart_sound import HeartSoundAnalyser
from fogward.analysis.motion import analyser as motion
from fogward.analysis.risk import RiskAnalyser
from fogward.analysis.risk_features import Chart
from fogward.domain.dengue import DengueFindings
from fogward.domain.errors import InvalidError, NotFoundError
from fogward.domain.heart import HeartFindings
from fogward.domain.wearables import Worn
from fogward.models import packages
from fogward.models.packages import Package
from fogward.signals.ecg import ventricular
from fogward.signals.ecg.synthetic import SyntheticEcg
from fogward.signals.motion.synthetic import SyntheticMotion
from fogward.signals.ppg.breathing import WINDOW_S
from fogward.signals.ppg.synthetic import SyntheticPpg
from fogward.signals.sounds.synthetic import heart


class Kind(NamedTuple):
    name: str
    title: str
    shipped_as: str
    is_sane: Callable[[Package], bool]
    """Runs a model through its analyser, on a made-up case that any sound model gets right."""

    @property
    def shipped(self) -> Package:
        return packages.choose("default", {"default": self.shipped_as}, self.name)

    @property
    def layout(self) -> str:
        """Names the inputs that this release gives such a model.

        They cannot change unless the shipped model is rebuilt, so its version stands for them.
        """
        return self.shipped.version

    def smoke_run(self, package: Package) -> None:
        numbers = (array for array in package.arrays.values() if array.dtype.kind == "f")
        try:
            if not all(np.isfinite(array).all() for array in numbers):
                raise ValueError("some are not finite")
            sane = self.is_sane(package)
        except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError) as error:
            raise package.damaged(f"its numbers do not fit together: {error}") from None
        if not sane:
            raise InvalidError(f"{package.version} gets a plain, made-up case wrong")


def _risk(package: Package) -> bool:
    well = {"heart_rate": 72.0, "resp_rate": 14.0, "temperature": 36.8, "systolic": 120.0}
    ill = {"heart_rate": 135.0, "resp_rate": 32.0, "temperature": 39.5, "systolic": 80.0}
    low, high = RiskAnalyser(package).assess(Chart.of([(0, 0.0, well), (1, 0.0, ill)]))
    return bool(low and high and low.probability < high.probability)


def _heart_risk(package: Package) -> bool:
    well = HeartFindings(age=40, sex="female", exercise_angina=False, st_depression=0)
    ill = HeartFindings(age=65, sex="male", exercise_angina=True, st_depression=3)
    low, high = (each.risk for each in map(HeartRiskAnalyser(package).assess, (well, ill)))
    return low is not None and high is not None and low < high


def _dengue(package: Package) -> bool:
    found = DengueFindings(age=24, fever_days=4, rash=True, mucosal_bleeding=True)
    return 0 < (DengueAnalyser(package).assess(found).probability or 0) <= 1


def _reads_a_healthy_ecg(models: EcgModels) -> bool:
    report = analyze_ecg(SyntheticEcg(250, seed=0).next(40, 72), 250, model=models)
    normal = sum(beat.type == "N" for beat in report.beats)
    return report.rhythm == "normal" and not report.episodes and normal > 0.9 * len(report.beats)


def _ventricular(package: Package) -> bool:
    # A healthy ECG never wakes this network, so it is asked outright too.
    flat = np.zeros((1, ventricular.WINDOW, ventricular.CHANNELS), np.float32)
    whole = ventricular.logits(package.arrays, flat).shape == (1, 2)
    return whole and _reads_a_healthy_ecg(EcgModels(ventricular=package))


def _falls(package: Package) -> bool:
    body, model = SyntheticMotion(50, 0), motion.load(package)
    parts = [body.walking(20), body.standing(5), body.falling(), body.lying(10)]
    samples = np.concatenate(parts, dtype=np.float32)
    waist, wrist = (
        motion.MotionAnalyser(50, worn, model).feed(samples).falls for worn in get_args(Worn)
    )
    # The made-up body wears its sensor at the waist.
    return len(waist) == 1 and len(wrist) <= 1


def _respiration(package: Package) -> bool:
    light = SyntheticPpg(50, 0).light(2 * WINDOW_S, 70, 15, 0.5)
    rate = ppg.analyze_ppg(light, 50, weights=package.arrays)[-1].resp_rate
    return rate is not None and abs(rate - 15) <= 2


def _heart_sound(package: Package) -> bool:
    return HeartSoundAnalyser(package).analyse(heart(10).samples).verdict == "normal"


_KINDS = (
    Kind("heart-sound", "Heart sounds", "heart-sound", _heart_sound),
    Kind("rhythm", "ECG rhythm and AF", "rhythm", lambda p: _reads_a_healthy_ecg(EcgModels(p))),
    Kind(
        "beat-types",
        "Types of beat",
        "beat-types",
        lambda p: _reads_a_healthy_ecg(EcgModels(beat_types=p)),
    ),
    Kind("ventricular", "VT and VF", "ventricular", _ventricular),
    Kind("risk", "Risk of sepsis", "sepsis", _risk),
    Kind("heart-risk", "Risk of heart disease", "heart-risk", _heart_risk),
    Kind("dengue", "Chance of dengue", "dengue", _dengue),
    Kind("falls", "Falls", "falls", _falls),
    Kind("respiration", "Breathing from a PPG", "respiration", _respiration),
)
KINDS = {kind.name: kind for kind in _KINDS}


def kind_named(name: str) -> Kind:
    """Find a kind by its name, or by that of its shipped model."""
    for kind in _KINDS:
        if name in (kind.name, kind.shipped_as):
            return kind
    raise NotFoundError(f"there is no kind of model {name!r:.40}; choose from {', '.join(KINDS)}")
