"""Waveforms."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
"""An ECG is one lead in mV (or in the device's own counts, if it gives no scale), and NaN is a lead
off. Any other signal is [sample, channel], and NaN is a missing sample."""

Signal = Literal["ecg", "ppg", "motion", "eeg", "emg"]

CHANNELS: dict[Signal, tuple[tuple[str, ...], ...]] = {
    "ecg": (("samples",),),
    "ppg": (("red", "ir"), ("ppg",)),
    "motion": (("x", "y", "z"),),
    "eeg": (("samples",),),
    "emg": (("samples",),),
}
"""The sets of channels in which each signal may come, best first, as messages name them."""

SIGNALS: dict[str, Signal] = {signal: signal for signal in CHANNELS}
"""Each signal, by the kind of message that brings it."""

UNANALYSED: tuple[Signal, ...] = ("eeg", "emg")
"""Stored and shown only. Their `samples` may be a list of up to `MOST_CHANNELS` channels."""
MOST_CHANNELS = 8

SIGNAL_NAMES: dict[Signal, str] = {
    "ecg": "ECG",
    "ppg": "PPG",
    "motion": "motion",
    "eeg": "EEG",
    "emg": "EMG",
}
NO_UNIT = "NU"
_UNITS: dict[Signal, str] = {"ecg": "mV", "ppg": NO_UNIT, "motion": "g", "eeg": "uV", "emg": "uV"}

EDF_MARKS_GAPS = "The digital minimum means no signal"
"""What an EDF file of ours says as each channel's transducer, since EDF has no missing value."""


def unit_of(signal: Signal, count: float) -> str:
    """Return a signal's unit as EDF and WFDB spell it, given the size of its one count.

    An ECG of whole numbers with no scale is in the device's own counts, whose gain is not known.
    """
    return NO_UNIT if signal == "ecg" and abs(count) == 1 else _UNITS[signal]


def labels(signal: Signal, channels: int) -> tuple[str, ...]:
    """Return what a signal's channels are called, on a page or in a file."""
    name = "Accel" if signal == "motion" else SIGNAL_NAMES[signal]
    if channels == 1:
        return (name,)
    named = (each for each in CHANNELS[signal] if len(each) == channels)
    return tuple(f"{name} {each}" for each in next(named, range(1, channels + 1)))


@dataclass(frozen=True, slots=True)
class Recording:
    """An unbroken run of samples."""

    samples: Samples
    fs: float
    start: datetime | None = None
    """The time of the first sample, where the source gives one."""
    lead: str | None = None
    signal: Signal = "ecg"

    @property
    def duration(self) -> float:
        return len(self.samples) / self.fs
