"""One assessment of a fever for dengue, by the same code for one person and for a table."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from fogward.analysis.dengue import who
from fogward.analysis.dengue.advice import advise
from fogward.domain.dengue import INPUTS, DengueFindings, Group, WhoClass
from fogward.models.cnn_tlstm import CnnTlstm, Floats
from fogward.models.dengue import DengueModel, load
from fogward.models.layers import sigmoid
from fogward.models.packages import Choice

MEANING = (
    "The chance that a laboratory would confirm dengue, among people who seek care for fever where "
    "dengue is common. It says nothing of how ill they are: other fevers kill too."
)
MOST_REASONS = 3

_INPUTS = list(INPUTS.values())
_LEAST_EFFECT = 0.1
_SUREST = 0.99
_BLOCK = 512
_LOW_PLATELETS = 100
_TOO_LITTLE = "No probability: the model needs a symptom, a vital sign or a blood count it knows."


class DengueAssessment(Struct, frozen=True, gc=False):
    probability: float | None
    """Of what `MEANING` says, or None if nothing that the model takes is known of the illness."""
    group: Group
    """By WHO's 2009 rules alone, whatever the probability."""
    who_class: WhoClass
    provisional: bool
    """The group is A only for want of knowing: some sign was not assessed."""
    reasons: tuple[str, ...]
    """The grounds for the group, and then the findings that weigh most in the probability."""
    not_assessed: tuple[str, ...]
    """The names in `INPUTS` of the warning and danger signs that are unknown."""
    cautions: tuple[str, ...]
    """For staff: how the result may mislead for this person."""
    advice: tuple[str, ...]
    """For the patient. The first can stand alone in a short message."""
    model: str


class DengueAnalyser:
    """Pure, and safe to share between threads. Making one reads the model, so keep it.

    >>> findings = DengueFindings(age=24, fever_days=4, rash=True, mucosal_bleeding=True)
    >>> DengueAnalyser().assess(findings).group
    'B'
    """

    def __init__(self, model: Choice | DengueModel = "default") -> None:
        self.model = load(model) if isinstance(model, Choice) else model

    def assess(self, findings: DengueFindings) -> DengueAssessment:
        """Assess one person. A finding that cannot be true raises `InvalidError`."""
        return next(self._block(np.array([findings.row()]), [findings]))

    def assess_rows(self, rows: Floats) -> Iterator[DengueAssessment]:
        """Assess [person, input], as `DengueFindings.row` and the table reader make them."""
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            yield from self._block(block, list(map(DengueFindings.of, block.tolist())))

    def probabilities(self, rows: Floats) -> Floats:
        """Return only each row's probability, or NaN where it has none."""
        log_odds, _, enough = self.model.estimate(rows)
        return np.where(enough, _chances(log_odds), np.nan)

    def _block(self, rows: Floats, people: list[DengueFindings]) -> Iterator[DengueAssessment]:
        log_odds, effects, enough = self.model.estimate(rows)
        chances = _chances(log_odds).tolist()
        top = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :MOST_REASONS].tolist()
        for at, found in enumerate(people):
            triage = who.triage(found)
            provisional = triage.group == "A" and bool(triage.not_assessed)
            grounds = triage.grounds or (_no_grounds(triage.not_assessed),)
            weighty = _reasons(rows[at], effects[at], top[at]) if enough[at] else [_TOO_LITTLE]
            yield DengueAssessment(
                chances[at] if enough[at] else None,
                triage.group,
                triage.who_class,
                provisional,
                (*grounds, *weighty),
                triage.not_assessed,
                tuple(self._cautions(found)),
                advise(found, triage),
                self.model.version,
            )

    def _cautions(self, found: DengueFindings) -> Iterator[str]:
        if isinstance(self.model, CnnTlstm):
            yield "This model learned from made-up patients. Its probability is not for care."
        elif found.wbc is None and found.platelets is None:
            yield "With no blood count, dengue is hard to tell from other fevers."
        if who.has_fever(found) is False:
            yield "The model learned only from people with a fever, and this person has had none."
        if found.age is not None and found.age < 1:
            yield "The model learned from nobody under a year old."
        low = found.platelets is not None and found.platelets < _LOW_PLATELETS
        if low and found.haemoconcentration is None:
            yield "Platelets are low. Repeat the count, to see whether haematocrit is rising."


def _chances(log_odds: Floats) -> Floats:
    return np.asarray(sigmoid(log_odds).clip(1 - _SUREST, _SUREST).round(4))


def _no_grounds(unknown: tuple[str, ...]) -> str:
    if not unknown:
        return "None of the WHO 2009 warning signs is present"
    if not (unasked := sum(name in who.WARNING_SIGNS for name in unknown)):
        return "Group A is provisional: signs of severe dengue or dehydration not all assessed"
    count = len(who.WARNING_SIGNS)
    return f"Group A is provisional: {unasked} of the {count} WHO 2009 warning signs not assessed"


def _reasons(row: Floats, effects: Floats, top: list[int]) -> Iterator[str]:
    for at in top:
        if abs(effects[at]) >= _LEAST_EFFECT:
            finding = _INPUTS[at].say(row[at]).replace(" 10^9", " x 10^9")
            yield f"{finding} ({'raises' if effects[at] > 0 else 'lowers'} the probability)"
