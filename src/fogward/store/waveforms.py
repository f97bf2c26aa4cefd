"""Packs waveform samples small, and exactly."""

import zlib

import numpy as np
from numpy.typing import NDArray

from fogward.domain.recordings import MOST_CHANNELS, Samples, Signal

ECG = 1000
"""Stands for the signal in the store. Signals and measures share one range of codes."""
SIGNALS: dict[int, tuple[Signal, int]] = {
    ECG: ("ecg", 1),
    1001: ("ppg", 1),
    1002: ("ppg", 2),
    1003: ("motion", 3),
    **{1100 + n: ("eeg", n) for n in range(1, MOST_CHANNELS + 1)},
    **{1200 + n: ("emg", n) for n in range(1, MOST_CHANNELS + 1)},
}
"""Each code's signal, and its number of channels. A code is never changed or used again."""
CODES = {form: code for code, form in SIGNALS.items()}

COUNTED_AS = f"signal - {ECG - 1}"
"""In SQL, what `counted_as` gives."""

_LEAD_OFF = np.iinfo(np.int32).min
_LARGEST = 2.0**31 - 1
_SIGN_BIT = np.array(31, np.int32)


def counted_as(code: int) -> int:
    """Return the series in which a message's `seq` counts. Vitals are 0, and ECG 1."""
    return code - ECG + 1


def pack(samples: NDArray[np.float64], scale: float) -> tuple[bytes, float]:
    """Return the packed samples, and the scale that turns the stored integers into the unit.

    Neighbouring samples are alike, so their differences are small numbers. With the sign folded
    into the lowest bit and the bytes grouped by weight, most of what is compressed is zeros.
    """
    samples = samples.T.ravel()  # One channel after another.
    off = np.isnan(samples)
    any_off = np.count_nonzero(off)
    whole, factor = _made_whole(np.where(off, 0.0, samples) if any_off else samples)
    counts = whole.astype(np.int32)
    if any_off:
        counts[off] = _LEAD_OFF
    steps = counts.copy()
    np.subtract(counts[1:], counts[:-1], steps[1:])
    folded = ((steps + steps) ^ (steps >> _SIGN_BIT)).astype("<i4", copy=False)
    planes = folded.view(np.uint8).reshape(-1, 4).T.tobytes()
    packer = zlib.compressobj(wbits=-9, memLevel=5, strategy=zlib.Z_RLE)
    return packer.compress(planes) + packer.flush(), scale / factor


def unpack(packed: bytes, scale: float, code: int = ECG) -> Samples:
    """Return the samples in their unit, with NaN where there was none."""
    planes = np.frombuffer(zlib.decompress(packed, wbits=-9), np.uint8)
    folded = planes.reshape(4, -1).T.copy().view("<u4").ravel()
    counts = np.add.accumulate((folded >> 1) ^ -(folded & 1), dtype=np.uint32).view(np.int32)
    samples = (counts * scale).astype(np.float32)
    samples[counts == _LEAD_OFF] = np.nan
    return samples if code == ECG else samples.reshape(SIGNALS[code][1], -1).T


def _made_whole(samples: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """Multiply by the least power of ten that makes the samples whole, or the most that fits.

    Chunks are short, so the cost is in the number of NumPy calls. Bytes compare without one.
    """
    whole, factor, exact = np.rint(samples), 1.0, samples.tobytes()
    if whole.tobytes() == exact:
        return whole, factor
    sizes = np.abs(samples)
    peak = float(sizes[sizes.argmax()])
    while peak * factor * 10 <= _LARGEST:
        factor *= 10
        whole = np.rint(samples * factor)
        if (whole / factor).tobytes() == exact:
            break
    return whole, factor
