"""Follows the rhythm of one lead, and finds its episodes of atrial fibrillation."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fogward.analysis.ecg.af_episodes import AfTracker
from fogward.analysis.ecg.episodes import Episode
from fogward.analysis.ecg.rhythm_inputs import Person, ensemble_inputs, hawkfog_inputs
from fogward.domain.errors import InvalidError
from fogward.models import packages
from fogward.models.hawkfog import Hawkfog
from fogward.models.rhythm import (
    AF,
    FEWEST_BEATS,
    KIND,
    OTHER,
    RHYTHMS,
    SHIPPED,
    UNREADABLE,
    Ensemble,
    Rhythm,
    network,
)
from fogward.signals.ecg.beats import Detection
from fogward.signals.ecg.rhythm_features import Description, describe
from fogward.signals.ecg.strips import HOP_S, READABLE, STRIP_S, Strip, StripCutter, blank_strip

__all__ = ["Person", "Rhythm", "RhythmFollower", "RhythmModel", "load_model"]

RhythmModel = Ensemble | Hawkfog

_SURELY: list[NDArray[np.float64]] = list(np.eye(len(RHYTHMS)))
_ONE_STRIP_S = 65
"""A recording up to this long gets one verdict, as from a watch or a hand-held device."""
_BLIND_S = 4


class RhythmFollower:
    """`model` is `default`, `paper` or a package's folder. `person` may be changed at any time."""

    def __init__(self, model: packages.Choice = "default") -> None:
        self.person = Person()
        self.use(model)
        self._cutter = StripCutter()
        self._af = AfTracker()
        self._totals = np.zeros(len(RHYTHMS))
        self._latest: Rhythm | None = None
        self._judged_until = 0

    def use(self, model: packages.Choice) -> None:
        """Judge the strips from now on with this model. An episode goes on."""
        self.version, self._model = load_model(model)

    @property
    def now(self) -> Rhythm | None:
        """The rhythm of the last half minute, once there is enough to tell.

        It is `af` only during an episode. Until one is confirmed, AF is `other`.
        """
        if self._latest is None:
            return None
        if self._latest == "unreadable" or self._cutter.blind_for(_BLIND_S):
            return "unreadable"
        return "af" if self._af.ongoing else "other" if self._latest == "af" else self._latest

    @property
    def overall(self) -> Rhythm:
        """`af` if there was an episode, and otherwise the rhythm of most of what was taken."""
        if self._af.seen:
            return "af"
        if self._latest is None:
            return "unreadable"
        rhythm = RHYTHMS[self._totals.argmax()]
        return "other" if rhythm == "af" else rhythm

    def feed(self, found: Detection, readable: NDArray[np.bool_]) -> list[Episode]:
        """Take some seconds, and which of them can be read. Return episodes that began or ended."""
        return self._judge(self._cutter.feed(found, readable))

    def finish(self, found: Detection, end: float) -> list[Episode]:
        """Take the detector's last seconds, and end any episode."""
        changes = self._judge(self._cutter.finish(found, end))
        return changes + self._af.finish(end, end <= _ONE_STRIP_S and self._totals.argmax() == AF)

    def _judge(self, strips: list[Strip]) -> list[Episode]:
        changes = []
        for strip in strips:
            beats = describe(strip)
            chances = self._chances(strip, beats)
            # A short strip stands only until there is a longer one.
            self._totals = chances + self._totals * (self._judged_until >= STRIP_S)
            self._latest, self._judged_until = RHYTHMS[chances.argmax()], strip.stop
            changes += self._af.observe(strip, beats, chances.tolist())
        return changes

    def _chances(self, strip: Strip, beats: Description) -> NDArray[np.float64]:
        readable = strip.seconds[:, READABLE]
        if 2 * readable.sum() < len(readable):
            return _SURELY[UNREADABLE]
        if len(strip.beats) < FEWEST_BEATS:
            # In plain view, that is a heart that has all but stopped.
            return _SURELY[OTHER if strip.stop > HOP_S and readable[-1] else UNREADABLE]
        return _ask(self._model, beats, self.person)


def load_model(choice: packages.Choice) -> tuple[str, RhythmModel]:
    """Return a model's version and the model, which all its streams share."""
    return _load(packages.choose(choice, SHIPPED, KIND))


@lru_cache(maxsize=8)
def _load(package: packages.Package) -> tuple[str, RhythmModel]:
    arrays = package.arrays
    try:
        model = Hawkfog(arrays) if "elm.out" in arrays else Ensemble.of(arrays)
        # Tried now, so that a bad package fails here and not on a patient's first strip.
        beats = describe(blank_strip())
        finite = all(np.isfinite(a).all() for a in model.weights.values())
        if not finite or not np.isclose(_ask(model, beats, Person()).sum(), 1):
            raise ValueError("some are not finite")
        if isinstance(model, Ensemble):
            network(model.weights, ensemble_inputs(beats))
    except (KeyError, ValueError, TypeError, IndexError, InvalidError) as error:
        raise package.damaged(f"its numbers do not fit together: {error}") from None
    return package.version, model


def _ask(model: RhythmModel, beats: Description, person: Person) -> NDArray[np.float64]:
    inputs = hawkfog_inputs(beats, person) if isinstance(model, Hawkfog) else ensemble_inputs(beats)
    return np.asarray(model.chances(inputs)[0])
