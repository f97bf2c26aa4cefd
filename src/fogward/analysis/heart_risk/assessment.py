"""One assessment of heart-disease risk, by the same code for one person and for a table."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fogward.analysis.heart_risk.triage import LEVELS, Level, rules, triage
from fogward.domain.heart import COLUMN, INPUTS, TESTS, HeartFindings
from fogward.models.heart import WIDTH, Floats, HeartModel, Patterns, pattern_of, patterns_of
from fogward.models.layers import sigmoid
from fogward.models.packages import Choice

T = TypeVar("T")

MEANING = (
    "The chance that a major coronary artery is narrowed by more than half now, among people "
    "referred for heart testing. It is not the chance of a future heart attack, and in people "
    "with no cause for referral it is too high."
)
LOW_BELOW, HIGH_FROM = 0.15, 0.65
ADULT_FROM = 18
FEWEST_KNOWN = 3
MOST_REASONS = 3

_OF_THE_HEART = pattern_of(
    name
    for name, each in INPUTS.items()
    if each.test in ("symptoms", "exercise_test", "thallium_scan", "fluoroscopy")
)
_BY_TEST = np.array([pattern_of(n for n in INPUTS if INPUTS[n].test == test) for test in TESTS])
_INPUTS = list(INPUTS.values())
_STEPS = np.array([10**each.decimals for each in _INPUTS])
_LEAST_EFFECT = 0.1
_RESTING_BELOW = 85
_Z_80 = 1.2816
_SUREST = 0.995
_BLOCK = 4096

_WITHHELD = (
    None,
    f"Too little is known. It needs {FEWEST_KNOWN} findings, one of them from the chest pain "
    "history, an exercise test or a scan.",
    f"It is for adults, and learned nothing of anyone under {ADULT_FROM}.",
)


class HeartRisk(Struct, frozen=True, gc=False):
    """`risk`, `low`, `high` and `level` are None where `withheld` says why there is no number."""

    risk: float | None
    """A calibrated probability of what `MEANING` says."""
    low: float | None
    high: float | None
    """An 80% interval: where the missing tests, and other patients to learn from, might put the
    risk. The paper's model has none."""
    level: Level | None
    reasons: tuple[str, ...]
    """The findings that weigh most, or else why the risk is withheld."""
    withheld: str | None
    cautions: tuple[str, ...]
    """Why the number may mislead for this person."""
    next_test: str | None
    """The one of `domain.heart.TESTS` that would tell most, or None if all are done. While too
    little is known, it is the easiest that is missing."""
    priority: Level | None
    """By the fuzzy triage, which never changes the risk. None where it lacks a finding that might
    raise it."""
    rules: tuple[str, ...]
    """Those of the triage that fired, the gravest first."""
    model: str


class HeartRiskAnalyser:
    """Pure, and safe to share between threads. Making one reads the model, so keep it.

    >>> findings = HeartFindings(age=61, sex="male", exercise_angina=True, st_depression=2.5)
    >>> HeartRiskAnalyser().assess(findings).level
    'high'
    """

    def __init__(self, model: Choice | HeartModel = "default") -> None:
        self.model = model if isinstance(model, HeartModel) else HeartModel.load(model)
        youngest, oldest = self.model.ages
        self._cautions = (
            f"It learned from people aged {youngest:.0f} to {oldest:.0f}, and this person is not.",
            "The age is unknown. It is for adults only.",
            f"A peak heart rate under {_RESTING_BELOW} is rare. Check that it comes from an "
            "exercise test, and is not a resting pulse.",
            "Typical angina needs a doctor's assessment whatever this number says.",
            "Those it learned from who had no chest pain were referred for some other cause, and "
            "most were ill. Without such a cause, this number is far too high.",
        )

    def assess(self, findings: HeartFindings) -> HeartRisk:
        """Assess one person. A finding that cannot be true raises `InvalidError`."""
        return next(self.assess_rows(np.array([findings.row()])))

    def assess_rows(self, rows: Floats) -> Iterator[HeartRisk]:
        """Assess [person, input], as `HeartFindings.row` and the table reader make them."""
        for start in range(0, len(rows), _BLOCK):
            yield from self._block(rows[start : start + _BLOCK])

    def _block(self, rows: Floats) -> Iterator[HeartRisk]:
        patterns, child = patterns_of(rows), rows[:, COLUMN["age"]] < ADULT_FROM
        too_little = (np.bitwise_count(patterns) < FEWEST_KNOWN) | (patterns & _OF_THE_HEART == 0)
        withheld = np.where(child, 2, too_little)
        log_odds, error, effects = self.model.estimate(rows)
        bounds = sigmoid(log_odds + _Z_80 * np.array([np.zeros_like(error), -error, error]))
        bounds = np.where(withheld, np.nan, bounds.clip(1 - _SUREST, _SUREST).round(4))
        levels = np.where(withheld, -1, np.digitize(bounds[0], (LOW_BELOW, HIGH_FROM)))
        reasons = _reasons(rows, effects)
        for at in np.flatnonzero(withheld).tolist():
            reasons[at] = (_WITHHELD[withheld[at]] or "",)
        # The triage's sets are an adult's too.
        fuzzy = triage(np.where(child[:, None], np.nan, rows))
        next_tests = self._next_tests(patterns, too_little)
        risk, low, high = np.where(np.isnan(bounds), np.array(None), bounds).tolist()
        return map(
            HeartRisk,
            risk,
            low,
            high,
            _look_up((*LEVELS, None).__getitem__, levels),
            reasons,
            _look_up(_WITHHELD.__getitem__, withheld),
            _look_up(self._say_cautions, np.where(withheld, 0, self._find_cautions(rows))),
            _look_up((*TESTS, None).__getitem__, np.where(child, -1, next_tests)),
            _look_up((*LEVELS, None).__getitem__, fuzzy.priority),
            _look_up(rules, fuzzy.fired),
            repeat(self.model.version),
        )

    def _find_cautions(self, rows: Floats) -> NDArray[np.int64]:
        age, (youngest, oldest) = rows[:, COLUMN["age"]], self.model.ages
        found = (
            (age < youngest) | (age >= oldest + 1),
            np.isnan(age),
            rows[:, COLUMN["peak_heart_rate"]] < _RESTING_BELOW,
            rows[:, COLUMN["chest_pain"]] == INPUTS["chest_pain"].number("typical_angina"),
            rows[:, COLUMN["chest_pain"]] == INPUTS["chest_pain"].number("none"),
        )
        return np.asarray((1 << np.arange(len(found))) @ found)

    def _say_cautions(self, found: int) -> tuple[str, ...]:
        return _chosen(self._cautions, found)

    def _next_tests(self, patterns: Patterns, too_little: NDArray[np.bool_]) -> NDArray[np.int64]:
        after = patterns[:, None] | _BY_TEST
        # With all equal, the first wins, and that is the least burden.
        told = np.where(too_little[:, None], 0, self.model.discriminant.information[after])
        told[after == patterns[:, None]] = -1
        return np.where(told.max(axis=1) < 0, -1, told.argmax(axis=1))


def _look_up(meaning: Callable[[int], T], codes: NDArray[Any]) -> list[T]:
    return list(map(meaning, codes.tolist()))


@cache
def _chosen(texts: tuple[str, ...], bits: int) -> tuple[str, ...]:
    return tuple(text for at, text in enumerate(texts) if bits >> at & 1)


def _reasons(rows: Floats, effects: Floats) -> list[tuple[str, ...]]:
    """Word each row's weightiest findings. One number stands for each sentence, to word it once."""
    sizes = np.where(np.isnan(rows), -1, np.abs(effects))
    top = np.argsort(-sizes, axis=1, kind="stable")[:, :MOST_REASONS]
    chosen = np.arange(len(rows))[:, None], top
    steps = np.nan_to_num(rows[chosen] * _STEPS[top]).round().astype(int)
    codes = (steps * WIDTH + top) * 2 + (effects[chosen] > 0)
    counts = (sizes[chosen] >= _LEAST_EFFECT).sum(axis=1).clip(min=1)
    found = list(zip(*(_look_up(_say_reason, column) for column in codes.T), strict=True))
    for at in np.flatnonzero(counts < MOST_REASONS).tolist():
        found[at] = found[at][: counts[at]]
    return found


@lru_cache(maxsize=8192)
def _say_reason(code: int) -> str:
    (steps, at), raises = divmod(code // 2, WIDTH), code % 2
    each = _INPUTS[at]
    number = steps / 10**each.decimals
    effect = f"{'raises' if raises else 'lowers'} the risk"
    if each.name == "chest_pain":
        # In these data the referred who had no pain were the likeliest to be ill.
        effect += " among people referred for testing"
    return f"{each.say(number)} ({effect})"
