"""Which model of each kind the analysers are to use at this moment."""

import os
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from fogward.analysis.ecg import EcgModels
from fogward.models.packages import Choice, Package

T = TypeVar("T")

SETTINGS = {"risk": "FOGWARD_RISK_MODEL", "rhythm": "FOGWARD_ECG_MODEL"}
ECG_KINDS = ("rhythm", "beat-types", "ventricular")
QUICK_KINDS = ("risk", "heart-risk", "dengue")
"""These compile nothing, so they are loaded before a gateway starts. The others' stages wait."""


class InUse:
    """Analysers ask between two pieces of work, from any thread, so a swap interrupts nothing."""

    def __init__(self, restore: Callable[[str], Awaitable[None]]) -> None:
        self._restore = restore
        self._made: dict[str, tuple[Choice, Any]] = {}
        self.packages: dict[str, Package] = {}
        """By kind, those from the hub. Each has passed every check since this program started."""
        chosen = {kind: os.environ.get(name) or "default" for kind, name in SETTINGS.items()}
        self.settings = {kind: choice for kind, choice in chosen.items() if choice != "default"}
        """What was chosen on this machine, which no hub overrules."""

    async def ready(self, *kinds: str) -> None:
        """Wait until the models that were in force before a restart are so again."""
        for kind in kinds:
            await self._restore(kind)

    def choice(self, kind: str) -> Choice:
        return self.settings.get(kind) or self.packages.get(kind) or "default"

    def made(self, kind: str, make: Callable[[Choice], T]) -> T:
        """Return what `make` makes of a kind's model. It is kept until the model changes."""
        choice, made = self.choice(kind), self._made.get(kind)
        if made is None or made[0] != choice:
            made = self._made[kind] = choice, make(choice)
        product: T = made[1]
        return product

    @property
    def ecg(self) -> EcgModels:
        return EcgModels(*map(self.choice, ECG_KINDS))
