"""What a heart-sound model must do, and which one a package holds."""

from collections.abc import Callable, Mapping
from typing import Protocol

from fogward.analysis.heart_sound.model import CycleJudge
from fogward.analysis.heart_sound.paper import AutoencoderJudge
from fogward.models import packages
from fogward.signals.sounds.hearing import Hearing

KIND = "heart-sound"
SHIPPED = {"default": "heart-sound", "paper": "heart-sound-paper"}


class Judge(Protocol):
    """Findings are `abnormal`, and any of `murmur` and `extrasystole`."""

    caution: str | None
    """What must be said beside each of its results."""

    @property
    def thresholds(self) -> Mapping[str, float]:
        """The probability from which each finding is reported."""

    def __call__(self, heard: Hearing) -> Mapping[str, float]:
        """Return each finding's probability, for up to 16 seconds that passed the gate."""


_JUDGES: dict[str, Callable[[packages.Package], Judge]] = {
    "heart-sound": CycleJudge,
    "heart-sound-paper": AutoencoderJudge,
}
"""By the package's name."""


def load(choice: packages.Choice) -> tuple[Judge, packages.Package]:
    package = packages.choose(choice, SHIPPED, KIND)
    try:
        return _JUDGES[package.name](package), package
    except (KeyError, ValueError) as error:
        raise package.damaged(f"{error} is missing or unknown") from None
