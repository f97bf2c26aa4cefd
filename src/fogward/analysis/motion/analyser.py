"""Follows one accelerometer. What it finds does not depend on how the samples were cut."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np

from fogward.domain.errors import InvalidError
from fogward.domain.wearables import MOTION_HZ, Level, Worn
from fogward.models import packages
from fogward.models.trees import Trees
from fogward.signals.kernels import Floats
from fogward.signals.motion import gait, impacts
from fogward.signals.motion.impacts import RATE, REACH
from fogward.signals.resampling import Tape

KIND = "falls"
SHIPPED = {"default": KIND}
FALL_FROM = 0.5
"""The trees' log-odds from which an impact is a fall."""
ONE_FALL_S = 5.0
"""Impacts this near to a fall are part of it."""
EPOCH_S = 5

_EPOCH = EPOCH_S * RATE
_BLOCK_S = 600
_GRAVITY = (0.5, 2.5)
"""Outside this, the usual length of acceleration shows another unit, or a broken sensor."""
_RESTING_G, _RUNNING_G, _RUNNING_STEP_S = 0.0225, 0.35, 60 / 135


class Model(NamedTuple):
    version: str
    trees: dict[Worn, Trees]


def load(choice: packages.Choice = "default") -> Model:
    return _model_in(packages.choose(choice, SHIPPED, KIND))


@lru_cache(4)
def _model_in(package: packages.Package) -> Model:
    return Model(package.version, {worn: Trees.of(package.arrays, worn) for worn in get_args(Worn)})


class Fall(NamedTuple):
    time: float
    """Of the impact, in seconds from the start."""
    upright: Floats
    """Which way was up before it."""


class Epoch(NamedTuple):
    """Five seconds."""

    start: float
    seconds: float
    """How much of it could be read."""
    level: Level | None = None
    steps: int = 0
    steadiness: float | None = None
    posture: tuple[float, ...] | None = None
    """Which way was up."""


@dataclass(slots=True)
class MotionUpdate:
    falls: list[Fall] = field(default_factory=list)
    epochs: list[Epoch] = field(default_factory=list)


class MotionAnalyser:
    def __init__(self, fs: float, worn: Worn, model: Model | None = None) -> None:
        if not MOTION_HZ[0] <= fs <= MOTION_HZ[1]:
            raise InvalidError(f"motion needs {MOTION_HZ[0]} to {MOTION_HZ[1]} Hz, not {fs:g}")
        if worn not in get_args(Worn):
            raise InvalidError(f"a sensor is worn at the waist or the wrist, not {worn!r:.40}")
        self.fs, self.worn, self.model = fs, worn, model or load()
        self._tape = Tape(fs, RATE, 3)
        self._searched = self._epochs = 0
        self._last_fall = -math.inf

    @property
    def elapsed(self) -> float:
        return self._tape.fed / self.fs

    def feed(self, samples: Floats) -> MotionUpdate:
        """Take [sample, axis] in g, with gravity. NaN is no sample."""
        update, block = MotionUpdate(), round(_BLOCK_S * self.fs)
        for start in range(0, len(samples), block):
            self._tape.feed(samples[start : start + block])
            self._advance(self._tape.end - REACH, self._tape.end - REACH - _EPOCH, update)
        return update

    def peek(self) -> list[Fall]:
        """Return any fall in the last seconds, without waiting for what follows it."""
        return self._falls(self._tape.end)

    def finish(self) -> MotionUpdate:
        update = MotionUpdate()
        self._tape.finish()
        self._advance(self._tape.end, self._tape.end - 1, update)
        return update

    def _advance(self, search_to: int, last_epoch: int, update: MotionUpdate) -> None:
        if falls := self._falls(search_to):
            self._last_fall = falls[-1].time
            update.falls += falls
        self._searched = max(self._searched, search_to)
        while self._epochs <= last_epoch:
            update.epochs.append(self._epoch(self._epochs))
            self._epochs += _EPOCH
        self._tape.forget(min(self._epochs, self._searched) - REACH)

    def _falls(self, end: int) -> list[Fall]:
        if end <= self._searched:
            return []
        samples = self._tape.read(self._searched - REACH, end + REACH)
        rows = impacts.find(samples)
        if not len(rows):
            return []
        windows = impacts.around(samples, rows)
        scores = self.model.trees[self.worn].scores(impacts.describe(windows))[:, 0]
        falls, last = [], self._last_fall
        for index in np.flatnonzero(scores >= FALL_FROM):
            time = float(self._searched - REACH + rows[index]) / RATE
            if time - last > ONE_FALL_S and _is_gravity(np.linalg.norm(windows[index], axis=1)):
                falls.append(Fall(last := time, impacts.posture_before(windows[index])))
        return falls

    def _epoch(self, start: int) -> Epoch:
        """Steps are judged with those around them."""
        samples = self._tape.read(start - REACH, start + _EPOCH + REACH)
        size = np.linalg.norm(samples, axis=1)
        known = np.isfinite(size)
        own = np.flatnonzero(known[REACH:-REACH]) + REACH
        if not len(own) or not _is_gravity(size[own]):
            return Epoch(start / RATE, 0.0)
        posture = samples[own].mean(axis=0)
        posture /= np.linalg.norm(posture) + 1e-6
        effort = float(np.abs(size[own] - size[own].mean()).mean())
        level: Level = "resting" if effort < _RESTING_G else "moving"
        count, steadiness = 0, None
        for steps in gait.bouts(np.where(known, size, 1)) if effort > _RESTING_G / 2 else ():
            ours = int(((steps >= REACH) & (steps < REACH + _EPOCH)).sum())
            count, step_s = count + ours, (steps[-1] - steps[0]) / (len(steps) - 1) / RATE
            if ours * step_s >= len(own) / RATE / 2:
                running = effort > _RUNNING_G and step_s < _RUNNING_STEP_S
                level = "running" if running else "walking"
                if not running and known[steps[0] : steps[-1]].all():
                    steadiness = gait.steadiness(samples, steps)
        return Epoch(start / RATE, len(own) / RATE, level, count, steadiness, tuple(posture))


def warm_up() -> None:
    """Compile and load everything, so that the first fall does not wait for it."""
    jolt = np.full((EPOCH_S * RATE, 3), 0.6, np.float32)
    jolt[RATE] = 2
    MotionAnalyser(RATE, "waist").feed(jolt)


def _is_gravity(size: Floats) -> bool:
    middle = len(size) // 2
    return bool(_GRAVITY[0] < np.partition(size, middle)[middle] < _GRAVITY[1])
