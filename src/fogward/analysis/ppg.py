"""Pulse, respiration and SpO2 from a PPG, live or from a file."""

import math
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from fogward.domain.errors import InvalidError
from fogward.domain.wearables import MAXIM, PPG_HZ, Calibration
from fogward.models import packages
from fogward.models.layers import Weights
from fogward.signals.kernels import Floats
from fogward.signals.ppg import breathing, oximetry
from fogward.signals.ppg.breathing import WINDOW_S
from fogward.signals.ppg.pulses import RATE
from fogward.signals.resampling import Tape

Quality = Literal["good", "noisy", "absent"]

KIND = "respiration"
SHIPPED = {"default": KIND}
SURE_OF_BREATHING = 0.5
_SHORTEST_S = 2.4
_SETTLING_S = 0.12
_WINDOW = WINDOW_S * RATE
_NOTHING_EARLIER = np.zeros((len(breathing.RATES), breathing.SERIES), np.float32)


class Window(Struct, frozen=True):
    """What a stretch showed. Times are seconds from the start, and what is unknown is None."""

    start: float
    end: float
    quality: Quality
    pulse_rate: float | None = None
    resp_rate: float | None = None
    spo2: float | None = None
    ratio: float | None = None
    """Red's pulse over infrared's, each as a share of its light. A calibration makes it SpO2."""
    perfusion: float | None = None
    """Infrared's pulse, in % of its light."""


def load(choice: packages.Choice = "default") -> Weights:
    return packages.choose(choice, SHIPPED, KIND).arrays


class PpgAnalyser:
    """Gives a window of `span_s` every `every_s`. Respiration is always from the last 32 s."""

    def __init__(
        self,
        fs: float,
        channels: int,
        span_s: int = WINDOW_S,
        every_s: int = WINDOW_S,
        weights: Weights | None = None,
    ) -> None:
        if not PPG_HZ[0] <= fs <= PPG_HZ[1]:
            raise InvalidError(f"a PPG needs {PPG_HZ[0]} to {PPG_HZ[1]} Hz, not {fs:g}")
        self.fs, self.calibration, self.weights = fs, MAXIM, weights or load()
        self._tape = Tape(fs, RATE, channels)
        self._span, self._every, self._done = span_s * RATE, every_s * RATE, 0
        self._earlier = self._lately = _NOTHING_EARLIER

    @property
    def elapsed(self) -> float:
        return self._tape.fed / self.fs

    def feed(self, samples: Floats) -> list[Window]:
        """Take [sample, channel]: one wave, or red and infrared. NaN is no sample."""
        self._tape.feed(samples)
        return self._whole_windows()

    def finish(self) -> list[Window]:
        """End the stream. What is left makes a shorter window, if it could hold a few pulses."""
        self._tape.finish()
        windows, end = self._whole_windows(), self._tape.end
        if end and (end - self._done >= _SHORTEST_S * RATE or not self._done):
            windows.append(self._window(self._done, end))
        return windows

    def _whole_windows(self) -> list[Window]:
        windows = []
        while (end := self._done + self._every) <= self._tape.end:
            if end >= self._span:
                windows.append(self._window(end - self._span, end))
            self._done = end
        self._tape.forget(self._done - _WINDOW)
        return windows

    def _window(self, start: int, end: int) -> Window:
        times = (start / RATE, min(end / RATE, self.elapsed))
        found = self._pulses(start, end)
        whole = found if end - start == _WINDOW else None
        # A recording of 30 s is common, and near enough to a window.
        if whole is None and end >= 0.9 * _WINDOW and (found.rate or end % _WINDOW == 0):
            whole = self._pulses(max(0, end - _WINDOW), end)
        resp_rate = self._respiration(whole, end) if whole else None
        if found.rate is None:
            return Window(*times, "noisy" if found.present else "absent")
        spo2 = ratio = perfusion = None
        if found.light:
            ratio, perfusion = found.light.ratio, round(found.light.perfusion, 2)
        if ratio is not None:
            spo2, ratio = oximetry.spo2(ratio, self.calibration), round(ratio, 3)
        return Window(*times, "good", round(found.rate, 1), resp_rate, spo2, ratio, perfusion)

    def _pulses(self, start: int, end: int) -> oximetry.Stretch:
        # A sensor's first samples are far off, while its light comes up.
        settled = math.ceil(max(_SETTLING_S, 3 / self.fs) * RATE)
        return oximetry.measure(self._tape.read(min(max(start, settled), end - 1), end))

    def _respiration(self, whole: oximetry.Stretch, end: int) -> float | None:
        now, rate = _NOTHING_EARLIER, None
        if end % _WINDOW == 0:
            self._earlier = self._lately
        if whole.rate is not None:
            now = breathing.spectra(whole.pulses, whole.wave)
            rows = breathing.inputs(now, self._earlier, whole.rate)
            likeliest, sureness = breathing.likeliest(
                breathing.network(self.weights, rows[None])[0]
            )
            rate = round(likeliest, 1) if sureness >= SURE_OF_BREATHING else None
        if end % _WINDOW == 0:
            self._lately = breathing.remember(self._earlier, now)
        return rate


def analyze_ppg(
    samples: ArrayLike,
    fs: float,
    calibration: Calibration = MAXIM,
    weights: Weights | None = None,
) -> list[Window]:
    """Return a recording's windows of 32 s. `samples` is one wave, or [sample, (red, infrared)]."""
    waves = np.asarray(samples, np.float32)
    if waves.ndim == 1:
        waves = waves[:, None]
    if waves.ndim != 2 or waves.shape[1] not in (1, 2):
        raise InvalidError(f"a PPG is one column, or red and infrared, not {waves.shape}")
    analyser = PpgAnalyser(fs, waves.shape[1], weights=weights)
    analyser.calibration = calibration
    return analyser.feed(waves) + analyser.finish()


def warm_up() -> None:
    """Compile and load everything, so that the first patient does not wait for it."""
    from fogward.signals.ppg.synthetic import SyntheticPpg

    analyze_ppg(SyntheticPpg(RATE, 0).light(WINDOW_S, 70, 15, 0.5), RATE)
