"""Codes waveform samples: an adaptive predictor, and a range coder for what it misses.

Both ends must compute the same numbers on any processor, so the loops use only integers.
An index is made unsigned where that spares a test for negative ones.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from fogward.signals.kernels import kernel, step
from fogward.store.wire.columns import Ints

Bytes = NDArray[np.uint8]
Counts = NDArray[np.int32]
Coder = tuple[int, int, int]
"""The interval's low end (in decoding, the code's height above it), its width, and a position."""

# In compiled code both give plain integers, which their Python types do not say.
_wide: Any = np.int64
_leading_zeros: Any = leading_zeros

_LEAD_OFF = -(2**31)
_TAPS, _RING = 16, 256
_LARGEST_STEP = 1 << 20
_REACH = 63
"""Errors up to this, either way, have a symbol. After the next, the sample follows in full."""
_ESCAPE = 2 * _REACH + 1
_LEVELS, _FRACTIONS = 36, 8
_FIRST_WEIGHTS = np.zeros((2, _TAPS), np.int64)
"""For gentle stretches and for steep ones, in 65,536ths, on the oldest step first."""
_FIRST_WEIGHTS[:, -5:] = np.array([[-2, 12, -4, -4, 40], [-4, 14, -3, -58, 107]]) << 10


def _tables() -> tuple[NDArray[np.int32], Bytes]:
    """Return each context's cumulative frequencies, and the symbol at each 256th of them.

    Errors follow Student's t with 6 degrees of freedom. Its distribution needs only arithmetic
    and a square root, which IEEE 754 rounds alike everywhere.
    """
    spreads = np.array([(9 + 2 * (level % 4) << level // 4) / 512 for level in range(_LEVELS)])
    centres = (np.arange(_FRACTIONS) + 0.5) / _FRACTIONS - 0.5
    edges = np.arange(_ESCAPE + 1) - _REACH - 0.5
    z = ((edges - centres[:, None]) / spreads[:, None, None]).reshape(-1, len(edges))
    u = z / np.sqrt(6 + z * z)
    share = u * (15 - u * u * (10 - 3 * u * u)) / 16
    starts = np.maximum.accumulate(np.floor((share - share[:, :1]) * 65400), axis=1)
    cumulative = np.full((len(z), _ESCAPE + 2), 65536, np.int32)
    cumulative[:, :-1] = starts + np.arange(_ESCAPE + 1)
    guesses = [row.searchsorted(np.arange(256) << 8, "right") - 1 for row in cumulative]
    return cumulative, np.array(guesses, np.uint8)


_CUMULATIVE, _GUESSES = _tables()


def encode(planes: bytes, sizes: Ints, first: NDArray[np.bool_]) -> tuple[Ints, bytes]:
    """Return each stream's unit, and the code. `sizes` counts each chunk's samples."""
    counts, ends = _to_counts(np.frombuffer(planes, np.uint8), sizes), _ends(sizes, first)
    units = _divide(counts, ends)
    out = np.empty(7 * len(counts) + 16, np.uint8)  # An escape takes 48 bits.
    size = _code(counts, ends, out, False, _CUMULATIVE, _GUESSES)
    return units, out[:size].tobytes()


def decode(coded: bytes, sizes: Ints, first: NDArray[np.bool_], units: Ints) -> bytes | None:
    """Return the inflated blobs end to end, or None if the code cannot be theirs."""
    counts, ends = np.empty(sizes.sum(), np.int32), _ends(sizes, first)
    padded = np.frombuffer(bytearray(coded + bytes(24)), np.uint8)
    if _code(counts, ends, padded, True, _CUMULATIVE, _GUESSES) != len(coded):
        return None
    _multiply(counts, ends, units)
    return _to_planes(counts, sizes).tobytes()


def _ends(sizes: Ints, first: NDArray[np.bool_]) -> Ints:
    """Return where each stream's samples end."""
    ends: Ints = sizes.cumsum()[np.append(first[1:], True)]
    return ends


@kernel
def _to_counts(planes: Bytes, sizes: Ints) -> Counts:
    counts, start = np.empty(len(planes) // 4, np.int32), 0
    for size in sizes:
        part, count = planes[4 * start : 4 * (start + size)], 0
        for at in range(size):
            folded = 0
            for plane in range(4):
                folded |= _wide(part[np.uint64(plane * size + at)]) << 8 * plane
            count += folded >> 1 ^ -(folded & 1)
            counts[np.uint64(start + at)] = count
        start += size
    return counts


@kernel
def _to_planes(counts: Counts, sizes: Ints) -> Bytes:
    planes, start = np.empty(4 * len(counts), np.uint8), 0
    for size in sizes:
        part, previous = planes[4 * start : 4 * (start + size)], 0
        for at in range(size):
            count = _wide(counts[np.uint64(start + at)])
            rise, previous = _wide(np.int32(count - previous)), count
            for plane in range(4):
                part[np.uint64(plane * size + at)] = (rise << 1 ^ rise >> 63) >> 8 * plane & 255
        start += size
    return planes


@kernel
def _divide(counts: Counts, ends: Ints) -> Ints:
    """Take out each stream's common factor: 5, from a device that sends 0.005 mV steps as mV."""
    units, start = np.empty(len(ends), np.int64), 0
    for stream, end in enumerate(ends):
        unit = 0
        for at in range(start, end):
            rest = 0 if counts[at] == _LEAD_OFF else abs(_wide(counts[at]))
            while rest:
                unit, rest = rest, unit % rest
            if unit == 1:
                break
        for at in range(start, end if unit > 1 else start):
            if counts[at] != _LEAD_OFF:
                counts[at] //= unit
        units[stream], start = max(unit, 1), end
    return units


@kernel
def _multiply(counts: Counts, ends: Ints, units: Ints) -> None:
    start = 0
    for stream, end in enumerate(ends):
        for at in range(start, end if units[stream] > 1 else start):
            if counts[at] != _LEAD_OFF:
                counts[at] *= units[stream]
        start = end


@step
def _narrow(data: Bytes, coder: Coder, start: int, size: int, reading: bool) -> Coder:
    """Keep `size` 65,536ths of the interval from `start`, and move three bytes if it is small."""
    low, width, at = coder
    part = width >> 16
    low, width = low - part * start if reading else low + part * start, part * size
    if low >> 56:
        low -= 1 << 56
        carry = at - 1
        while data[carry] == 255:
            data[carry], carry = 0, carry - 1
        data[carry] += 1
    if width >> 32:
        return low, width, at
    if reading:
        low = low << 24 | _wide(data[at]) << 16 | _wide(data[at + 1]) << 8 | data[at + 2]
        return low, width << 24, at + 3
    data[at], data[at + 1], data[at + 2] = low >> 48, low >> 40 & 255, low >> 32 & 255
    return (low & 0xFFFFFFFF) << 24, width << 24, at + 3


@step
def _slot(coder: Coder) -> int:
    slot: int = _wide(np.uint64(coder[0]) // np.uint64(coder[1] >> 16))
    return slot


@step
def _bits(data: Bytes, coder: Coder, value: int, count: int, reading: bool) -> tuple[Coder, int]:
    """Write or read up to 16 bits. A value of -1 says that the code is damaged."""
    if reading:
        value = _slot(coder) >> 16 - count
        if value >> count:
            return coder, -1
    value &= (1 << count) - 1
    return _narrow(data, coder, value << 16 - count, 1 << 16 - count, reading), value


@kernel
def _code(
    counts: Counts, ends: Ints, data: Bytes, reading: bool, cumulative: Any, guesses: Bytes
) -> int:
    """Write the counts to `data`, or read them. Return the code's size, or -1 if it is damaged.

    One loop serves both ends, so that they cannot come to predict differently.
    """
    weights, steps = np.empty((2, _TAPS), np.int64), np.empty(_RING + _TAPS, np.int64)
    low = start = 0
    for at in range(7 * reading):
        low = low << 8 | data[at]
    coder = (low, 1 << 56, 7 * reading)
    for end in ends:
        for tap in range(_TAPS):
            steps[tap] = 0
            weights[0, tap], weights[1, tap] = _FIRST_WEIGHTS[0, tap], _FIRST_WEIGHTS[1, tap]
        previous = oldest = energy = rise = slope = 0
        quick = slow = 3 << 8  # Mean errors, like all that follows, in 256ths of a count.
        for index in range(start, end):
            shape = np.uint64(slope > 3 * slow)
            total = 0
            for tap in range(_TAPS):
                total += weights[shape, tap] * steps[np.uint64(oldest + tap)]
            guess = min(max(total >> 8, -_LARGEST_STEP << 8), _LARGEST_STEP << 8)
            spread = ((16 * quick + 12 * slow + 3 * slope) >> 5) + 4
            octave = 61 - _leading_zeros(spread)
            # A wide spread is coded coarsely, and the bits below follow as they are.
            coarse = min(max(octave - 8, 0), 16)
            level = min(4 * (octave - coarse) + (spread >> octave & 3), _LEVELS - 1)
            centre = ((previous << 8) + guess + 128) >> coarse
            context = np.uint64(level * _FRACTIONS + (centre >> 5 & 7))
            lowest = (centre >> 8) - _REACH

            if reading:
                count, slot = 0, _slot(coder)
                if slot >> 16 or coder[2] > len(data) - 12:
                    return -1
                symbol = _wide(guesses[context, np.uint64(slot >> 8)])
                while cumulative[context, np.uint64(symbol + 1)] <= slot:
                    symbol += 1
            else:
                count = _wide(counts[np.uint64(index)])
                symbol = (count >> coarse) - lowest
                symbol = symbol if 0 <= symbol < _ESCAPE else _ESCAPE
            below = cumulative[context, np.uint64(symbol)]
            size = cumulative[context, np.uint64(symbol + 1)] - below
            coder = _narrow(data, coder, below, size, reading)
            high, fine = lowest + symbol, 0
            if symbol == _ESCAPE:
                coder, high = _bits(data, coder, count >> 16, 16, reading)
                coarse, fine = 16, min(high, 0)
            if coarse and not fine:
                coder, fine = _bits(data, coder, count, coarse, reading)
            if fine < 0:
                return -1
            if reading:
                count = _wide(np.int32((high << coarse) + fine))
                counts[np.uint64(index)] = count

            rise, previous = count - previous, count
            if index == start or count == _LEAD_OFF or count - rise == _LEAD_OFF:
                rise = 0  # No slope, but a jump.
            rise = min(max(rise, -_LARGEST_STEP), _LARGEST_STEP)
            error = (rise << 8) - guess
            pull = (error << 21) // (energy + 352)  # Normalised least mean squares, at 1/8.
            for tap in range(_TAPS):
                weights[shape, tap] += (pull * steps[np.uint64(oldest + tap)] + 32768) >> 16
            energy += rise * rise - steps[np.uint64(oldest)] * steps[np.uint64(oldest)]
            steps[np.uint64(oldest + _TAPS)], oldest = rise, oldest + 1
            if oldest == _RING:
                for tap in range(_TAPS):
                    steps[tap] = steps[_RING + tap]
                oldest = 0
            quick += (abs(error) - quick) >> 2
            slow += (min(abs(error), 4 * slow + 64) - slow) >> 6
            slope += ((abs(rise) << 8) - slope) >> 1
        start = end

    low, _, at = coder
    if reading:
        return at - 4
    # Any number in the interval will do. It is at least 2**32 wide, so one ends in four zeros.
    return _narrow(data, (low + 0xFFFFFFFF, 1 << 16, at), 0, 1, False)[2]
