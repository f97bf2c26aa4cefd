"""Lays a series' chunks on one even grid of samples, with NaN wherever there is none."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from fogward.devices.files.leads import MAX_SAMPLES
from fogward.domain.errors import TooLargeError
from fogward.domain.recordings import labels
from fogward.domain.time import span
from fogward.store.queries import Queries
from fogward.store.signals import Series, chunks_of

Block = NDArray[np.float64]
"""[sample, channel]"""

JITTER_S = 0.05
"""A chunk that begins this near the end of the last follows it directly."""
_BLOCK = 1 << 15
_FINER = 1000


class Tape:
    """Making one reads the series through once, since both formats state their scale up front."""

    def __init__(self, queries: Queries, series: Series) -> None:
        self._queries, self._series = queries, series
        self.patient_id, self.start, self.fs = series.patient_id, series.since, series.fs
        self.labels, self.unit = labels(series.signal, series.channels), series.unit
        self.length = max(1, round((series.until - series.since) * self.fs))
        if self.length > MAX_SAMPLES:
            raise TooLargeError(
                f"the period is too long: at {self.fs:g} Hz one file holds "
                f"{span(MAX_SAMPLES / self.fs)}. Choose a shorter one"
            )
        self._counts: set[float] = set()
        low, high = np.full(series.channels, np.nan), np.full(series.channels, np.nan)
        for block in self.blocks():
            low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
        self.low: list[float] = np.nan_to_num(low).tolist()
        self.high: list[float] = np.nan_to_num(high).tolist()
        finest = min(self._counts, default=1.0)
        whole = all(math.isclose(each / finest, round(each / finest)) for each in self._counts)
        self.count = finest if whole else finest / _FINER
        """A step of which every sample is a multiple, or very nearly."""

    def blocks(self, multiple_of: int = 1) -> Iterator[Block]:
        """Give every sample. Only the last block's length may not be such a multiple."""
        size = max(1, _BLOCK // multiple_of) * multiple_of
        block, filled = np.empty((size, len(self.labels))), 0
        for piece in self._pieces():
            while len(piece):
                taken = min(len(piece), size - filled)
                block[filled : filled + taken], piece = piece[:taken], piece[taken:]
                if (filled := filled + taken) == size:
                    yield block
                    block, filled = np.empty_like(block), 0
        if filled:
            yield block[:filled]

    def _pieces(self) -> Iterable[NDArray[np.floating]]:
        at, slack = 0, max(1, JITTER_S * self.fs)
        for chunk, count in chunks_of(self._queries, self._series):
            self._counts.add(count)
            samples = _at_rate(chunk.samples.reshape(len(chunk.samples), -1), chunk.fs, self.fs)
            first = round((chunk.time - self.start) * self.fs)
            if at and abs(first - at) <= slack:
                first = at
            samples = samples[max(0, at - first) : max(0, self.length - first)]
            if len(samples):
                yield self._nothing(first - at)
                yield samples
                at = max(at, first) + len(samples)
        yield self._nothing(self.length - at)

    def _nothing(self, length: int) -> Block:
        return np.broadcast_to(np.nan, (max(0, length), len(self.labels)))


def digits(
    block: Block, zero: object, step: object, lowest: object, highest: object, missing: int
) -> NDArray[np.int64]:
    """Return samples as integers. One beyond the stated range came meanwhile, and is left out."""
    counted = np.rint((block - np.asarray(zero)) / np.asarray(step))
    within = (counted >= np.asarray(lowest)) & (counted <= np.asarray(highest))
    return np.where(within, counted, missing).astype(np.int64)


def _at_rate(samples: NDArray[np.float32], fs: float, wanted: float) -> NDArray[np.floating]:
    length = round(len(samples) * wanted / fs)
    if length == len(samples):
        return samples
    times, known = np.arange(length) * fs / wanted, np.arange(len(samples))
    return np.column_stack([np.interp(times, known, channel) for channel in samples.T])
