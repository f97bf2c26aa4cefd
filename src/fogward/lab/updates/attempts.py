"""One attempt at a better model, from verdicts or from an admin, through to the gate's answer."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from fogward.analysis.kinds import KINDS
from fogward.domain.errors import InvalidError, NotFoundError
from fogward.domain.models import Trial
from fogward.lab.updates import SUBJECTS, gate, teaching
from fogward.lab.updates.frozen import frozen
from fogward.lab.updates.subjects import Case, Learner
from fogward.models import packages
from fogward.models.packages import Files, Package

_UNBELIEVED = "The verdicts agree with the model no more than chance would, so many may be wrong."


class Attempt:
    """`folder` keeps the frozen sets. A refusal before any model is compared is raised."""

    def __init__(self, current: Package, folder: Path, datasets: Path | None) -> None:
        self._current, self._folder, self._datasets = current, folder, datasets
        self._kind, self.subject = KINDS[current.kind], SUBJECTS[current.kind]
        try:
            self._reference = frozen(self._file("reference"), self.subject.reference, datasets)
        except NotFoundError as error:
            raise NotFoundError(f"with no reference set nothing is promoted: {error}") from None
        if lack := gate.lacking(self.subject, current, self._reference):
            self._file("reference").unlink()
            raise InvalidError(f"of the reference set's patients there are {lack}")

    def offer(self, candidate: Package, judges: Sequence[Case]) -> Trial:
        """Judge a model that was trained elsewhere."""
        enough = not gate.lacking(self.subject, self._current, judges)
        return self._trial(candidate, judges if enough else [])

    def learn(self, lessons: Sequence[Case], judges: Sequence[Case]) -> tuple[Files, Trial]:
        learner = self.subject
        assert isinstance(learner, Learner)
        contrary = teaching.contrary(learner, self._current, lessons)
        lessons, judges = ([c for c in part if c.by not in contrary] for part in (lessons, judges))
        left_out = f"the verdicts of {', '.join(sorted(contrary))} run against the model"
        try:
            if lack := gate.lacking(learner, self._current, judges):
                raise InvalidError(f"of the judging patients there are {lack}")
            rehearsal = frozen(self._file("rehearsal"), learner.rehearsal, self._datasets)
            files, believed = teaching.teach(learner, self._current, lessons, rehearsal)
        except InvalidError as error:
            raise (
                InvalidError(f"{left_out}; without them, {error}") if contrary else error
            ) from None
        trial = self._trial(packages.unpack(files, self._kind.name, "the candidate"), judges)
        if not believed:
            trial = replace(trial, passed=False, reason=_UNBELIEVED)
        note = f" As {left_out}, they were left out." if contrary else ""
        return files, replace(trial, reason=trial.reason + note)

    def _trial(self, candidate: Package, judges: Sequence[Case]) -> Trial:
        try:
            self._kind.smoke_run(candidate)
        except InvalidError as error:
            reason = f"It fails the smoke run: {error}."
            return Trial(against=self._current.version, passed=False, reason=reason)
        return gate.trial(self.subject, self._current, candidate, judges, self._reference)

    def _file(self, part: str) -> Path:
        return file_of(self._folder, self._kind.name, part)


def file_of(folder: Path, kind: str, part: str) -> Path:
    """Some sets hold a model's inputs, which another release may lay out otherwise."""
    return folder / f"{KINDS[kind].layout}.{part}.npz"
