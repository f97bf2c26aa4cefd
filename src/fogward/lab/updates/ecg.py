"""The ECG's three models, as the gate judges them. Verdicts on AF teach the rhythm model."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from fogward.analysis.ecg import EcgModels, analyze_ecg
from fogward.analysis.ecg.rhythm import load_model
from fogward.analysis.ecg.rhythm_inputs import ensemble_inputs
from fogward.domain.errors import InvalidError
from fogward.domain.verdicts import Clip, FindingVerdict
from fogward.lab.ecg import beat_scores, data, rhythm_data
from fogward.lab.updates.subjects import Case, Learner, Marks, Shown, Subject
from fogward.models.packages import Package
from fogward.models.rhythm import AF, FEWEST_BEATS, RHYTHMS, Ensemble
from fogward.signals.ecg.beat_types import BeatTyper, N, S, V
from fogward.signals.ecg.rhythm_features import describe
from fogward.signals.ecg.strips import SHORTEST_S
from fogward.store import waveforms

_ARRESTS, _HOLTER = "ecg-cudb", "ecg-mitdb"
_IN_TIME_S = 10


class Rhythm(Learner):
    """A public case's truth has a second number: its rhythm."""

    scored, watched, findings = ("AF", "not AF"), ("normal", "other", "unreadable"), ("af",)

    def reference(self, datasets: Path) -> Iterable[Case]:
        return hand_held("test")

    def rehearsal(self, datasets: Path) -> Iterable[Case]:
        return hand_held("train")

    def case(self, patient: str, verdict: FindingVerdict, clip: Clip) -> Case | None:
        # A clip begins before its episode, and may run on after it.
        times = (verdict.start, verdict.end)
        first, last = (t and max(0, round((t.timestamp() - clip.time) * clip.fs)) for t in times)
        samples = waveforms.unpack(clip.packed, clip.scale)[first:last]
        if verdict.kind != "af" or len(samples) < SHORTEST_S * clip.fs:
            return None
        return Case(patient, samples, np.array([verdict.answer == "confirmed"], float), clip.fs)

    def marker(self, package: Package) -> Callable[[Case], Marks]:
        def mark(case: Case) -> Marks:
            said = analyze_ecg(case.data, case.fs, model=EcgModels(package)).rhythm
            yield ("AF", said == "af") if case.truth[0] else ("not AF", said != "af")
            for rhythm in case.truth[1:].astype(int):
                if rhythm != AF:
                    yield RHYTHMS[rhythm], said == RHYTHMS[rhythm]

        return mark

    def viewer(self, package: Package) -> Callable[[Case], Shown | None]:
        _, model = load_model(package)
        if not isinstance(model, Ensemble):
            raise InvalidError(f"{package.version} is not a model that verdicts can teach")

        def view(case: Case) -> Shown | None:
            strips = rhythm_data.strips_of(case.data, case.fs)
            inputs = [ensemble_inputs(describe(s)) for s in strips if len(s.beats) >= FEWEST_BEATS]
            if not inputs:
                return None
            af = np.array([model.chances(each)[:, AF] for each in inputs]).clip(1e-6, 1 - 1e-6)
            return Shown(
                np.concatenate([each["summary"] for each in inputs]), np.log(af / (1 - af))
            )

        return view


def hand_held(part: str) -> Iterable[Case]:
    for name, rhythm in rhythm_data.hand_held(part).items():
        record = data.read(rhythm_data.HAND_HELD, name)
        truth = np.array([rhythm == AF, rhythm], float)
        yield Case(name, record.leads[0].astype(np.float32), truth, record.fs)


class BeatTypes(Subject):
    """The truth is each beat's time, and its symbol's code."""

    scored = ("normal", "supraventricular", "ventricular")

    def reference(self, datasets: Path) -> Iterable[Case]:
        for name in data.DS2.split():
            record = data.read(_HOLTER, name)
            truth = np.c_[record.beats, [ord(symbol) for symbol in record.symbols]]
            yield Case(name, record.leads[0].astype(np.float32), truth, record.fs)

    def marker(self, package: Package) -> Callable[[Case], Marks]:
        def mark(case: Case) -> Marks:
            symbols = np.array([chr(int(code)) for code in case.truth[:, 1]])
            record = data.Record(case.patient, case.fs, case.data, case.truth[:, 0], [], symbols)
            typer = BeatTyper()
            typer.use(package)
            counts = beat_scores.table(record, beat_scores.type_beats(case.data, case.fs, typer))
            for name, kind in zip(self.scored, (N, S, V), strict=True):
                right = counts[kind, kind]
                yield from ((name, n < right) for n in range(counts[kind].sum()))

        return mark


class Ventricular(Subject):
    """The truth is when each fibrillation begins and ends. A case with none must stay quiet."""

    scored = ("arrest", "quiet minute")

    def reference(self, datasets: Path) -> Iterable[Case]:
        arrests = [data.read(_ARRESTS, n) for n in data.names(_ARRESTS) if data.held_out(n)]
        holters = [data.read(_HOLTER, name) for name in data.DS2.split()]
        quiet = [each for each in holters if not each.spans("(VT") and not each.flutter]
        for each in (*(each for each in arrests if each.flutter), *quiet):
            lead = each.leads[0].astype(np.float32)
            yield Case(each.name, lead, np.array(each.flutter, float), each.fs)

    def marker(self, package: Package) -> Callable[[Case], Marks]:
        def mark(case: Case) -> Marks:
            length = len(case.data) / case.fs
            report = analyze_ecg(case.data, case.fs, model=EcgModels(ventricular=package))
            found = [(e.start, e.end or length) for e in report.episodes if e.kind in ("vt", "vf")]

            def is_told(since: float, until: float) -> bool:
                return any(start < until and end > since for start, end in found)

            for start, _ in case.truth:
                yield "arrest", is_told(start, start + _IN_TIME_S)
            for start in range(0, 0 if len(case.truth) else int(length), 60):
                yield "quiet minute", not is_told(start, start + 60)

        return mark
