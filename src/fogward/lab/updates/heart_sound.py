"""Heart sounds, as verdicts teach them and the gate judges them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from fogward.analysis.heart_sound import HeartSoundAnalyser, model
from fogward.analysis.heart_sound.analyser import PART_S
from fogward.analysis.heart_sound.model import FINDINGS
from fogward.domain.errors import InvalidError
from fogward.domain.heart_sound import RATE, SHORTEST_S
from fogward.domain.verdicts import Clip, FindingVerdict
from fogward.lab.sounds import data, findings
from fogward.lab.updates.subjects import Case, Learner, Marks, Shown
from fogward.models.packages import Package
from fogward.signals.sounds.hearing import Hearing
from fogward.store import waveforms

_TRUTH = {
    "normal": (0, 0, 0),
    "abnormal": (1, np.nan, np.nan),
    "murmur": (1, 1, np.nan),
    "extrasystole": (1, 0, 1),
}
_LONGEST_S = 4 * PART_S


class HeartSound(Learner):
    scored, watched, findings = ("healthy", "unwell"), ("murmur", "noise"), FINDINGS

    def reference(self, datasets: Path) -> Iterable[Case]:
        return cases_of(each for each in data.load(datasets) if each.split == "test")

    def rehearsal(self, datasets: Path) -> Iterable[Case]:
        return cases_of(each for each in data.load(datasets) if each.split == "train")

    def case(self, patient: str, verdict: FindingVerdict, clip: Clip) -> Case | None:
        heard = verdict.kind if verdict.answer == "confirmed" else verdict.instead or ""
        truth = _TRUTH.get(heard.rpartition("_")[2])
        if truth is None or clip.fs != RATE:
            return None
        samples = waveforms.unpack(clip.packed, clip.scale)[: _LONGEST_S * RATE]
        return Case(patient, _small(samples), np.array(truth, float), RATE)

    def marker(self, package: Package) -> Callable[[Case], Marks]:
        analyser = HeartSoundAnalyser(package)

        def mark(case: Case) -> Marks:
            verdict = analyser.analyse(case.data.astype(np.float32)).verdict
            abnormal, murmur, _ = case.truth
            if np.isnan(abnormal):
                yield "noise", verdict is None
            elif abnormal:
                yield "unwell", verdict not in (None, "normal")
            else:
                yield "healthy", verdict == "normal"
            if murmur == 1:
                yield "murmur", verdict == "murmur"

        return mark

    def viewer(self, package: Package) -> Callable[[Case], Shown | None]:
        if package.name != "heart-sound":
            raise InvalidError(f"{package.version} is not a model that verdicts can teach")
        numbers = package.arrays

        def view(case: Case) -> Shown | None:
            if len(case.data) < SHORTEST_S * RATE:
                return None
            parts = np.array_split(case.data, -(-len(case.data) // (PART_S * RATE)))
            heard = (Hearing(part.astype(np.float32)) for part in parts)
            rows = np.array([model.inputs(each) for each in heard if len(each.beats)])
            if not len(rows):
                return None
            odds = model.calibrated(numbers, findings.odds(numbers, rows))
            return Shown(rows, odds - logit(numbers["thresholds"]))

        return view


def cases_of(recordings: Iterable[data.Recording]) -> Iterable[Case]:
    """Noise has no truth. A heart whose label is unknown is left out."""
    for each in recordings:
        if each.abnormal is not None or each.label == "artifact":
            truth = np.array([getattr(each, name) for name in FINDINGS], float)
            yield Case(each.patient, _small(each.samples), truth, RATE)


def _small(samples: NDArray[Any]) -> NDArray[np.int16]:
    """Loudness makes no difference to the analyser, so a sound is held as 16 bits at full scale."""
    centred = samples - samples.mean()
    return np.asarray(np.rint(centred * (32767 / (np.abs(centred).max() or 1))), np.int16)
