"""Analyses stored ECG on demand, ten minutes at a time, and remembers the newest results."""

import asyncio
import math
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fogward.analysis.ecg import EcgModels, analyze_ecg
from fogward.analysis.ecg.rhythm import Rhythm
from fogward.domain.time import MINUTE
from fogward.gateway.ecg_review import spans
from fogward.gateway.ecg_review.runs import Run, runs_of
from fogward.gateway.ecg_review.spans import Span, Times
from fogward.gateway.models.in_use import ECG_KINDS, InUse
from fogward.signals.ecg.beat_types import TYPES
from fogward.signals.ecg.intervals import Intervals
from fogward.store import review
from fogward.store.queries import MAX_CHUNK_S, Queries
from fogward.store.store import Store

BLOCK_S = 10 * MINUTE
_LEAD_IN_S = MINUTE
"""The analyser learns the patient's beats from this much before a block."""
_LEAD_OUT_S = 10.0
_MOST_BLOCKS = 2048
"""Two weeks of one patient, in about 30 MB."""

_Stamp = tuple[object, ...]


@dataclass(frozen=True, slots=True)
class Stretch:
    """What the analyser made of one run within one block. Times are Unix seconds."""

    chunk_ids: NDArray[np.int64]
    fs: float
    span: Span
    beats: Times
    types: NDArray[np.uint8]
    """Places in `TYPES`."""
    unreadable: list[Span]
    intervals: Intervals
    rhythm: Rhythm
    analyser: str

    def is_of(self, run: Run) -> bool:
        """Its source would not tell, since two uploads can cover the same time."""
        return bool(np.isin(run.chunk_ids, self.chunk_ids).any())


@dataclass(frozen=True, slots=True)
class Analysed:
    stretches: list[Stretch]
    """By block, and within one the longest first."""
    pending: list[Span]
    """The blocks that hold ECG and were left for the next call."""
    progress: float


class Blocks:
    """A result is used only while the chunks that it came from are still the patient's chunks.

    So no correction, late data or pruning has to tell the cache. All callers share one thread, a
    block at a time: a strip waits little behind a whole day, and the live analyser keeps its own.
    """

    def __init__(self, store: Store, models: InUse) -> None:
        self._store, self._models = store, models
        self._thread = ThreadPoolExecutor(1, "ecg-review")
        self._turn = asyncio.Lock()
        self._kept: OrderedDict[tuple[str, int], tuple[_Stamp, list[Stretch]]] = OrderedDict()

    async def analyse(
        self, patient_id: str, since: float, until: float, most: float = math.inf
    ) -> Analysed:
        """Return what is known of a period, after analysing `most` more blocks, newest first."""
        queries = self._store.queries
        stamps = await asyncio.to_thread(_stamps, queries, patient_id, since, until)
        await self._models.ready(*ECG_KINDS)
        models = self._models.ecg
        stamps = {block: (models, *stamp) for block, stamp in stamps.items()}
        found: list[list[Stretch]] = []
        pending = []
        for block, stamp in reversed(stamps.items()):
            key = (patient_id, block)
            if not self._has(key, stamp):
                if most < 1:
                    pending.append((block * BLOCK_S, (block + 1) * BLOCK_S))
                    continue
                most -= 1
                await self._work_out(queries, key, stamp, models)
            self._kept.move_to_end(key)
            _, stretches = self._kept[key]
            found.append(stretches)
        in_order = [stretch for stretches in reversed(found) for stretch in stretches]
        return Analysed(in_order, spans.merged(pending), len(found) / len(stamps) if stamps else 1)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _has(self, key: tuple[str, int], stamp: _Stamp) -> bool:
        return key in self._kept and self._kept[key][0] == stamp

    async def _work_out(
        self, queries: Queries, key: tuple[str, int], stamp: _Stamp, models: EcgModels
    ) -> None:
        async with self._turn:
            if self._has(key, stamp):  # Someone else was ahead with the same block.
                return
            loop = asyncio.get_running_loop()
            self._kept[key] = (
                stamp,
                await loop.run_in_executor(self._thread, _analyse, queries, *key, models),
            )
            self._kept.move_to_end(key)
            if len(self._kept) > _MOST_BLOCKS:
                self._kept.popitem(last=False)


def _stamps(queries: Queries, patient_id: str, since: float, until: float) -> dict[int, _Stamp]:
    """Return the blocks of a period that may hold ECG, each with a stamp of all that it reads."""

    def minutes(block: int) -> range:
        first = (block * BLOCK_S - _LEAD_IN_S - MAX_CHUNK_S) / MINUTE
        return range(int(first), math.ceil(((block + 1) * BLOCK_S + _LEAD_OUT_S) / MINUTE))

    first, last = int(since // BLOCK_S), int(until // BLOCK_S)
    period = minutes(first).start * MINUTE, minutes(last).stop * MINUTE
    known = review.chunk_stamps(queries, patient_id, *period)
    stamps = {block: tuple(map(known.get, minutes(block))) for block in range(first, last + 1)}
    # A damaged store gives way to a new one, whose ids begin again.
    return {block: (queries, *stamp) for block, stamp in stamps.items() if any(stamp)}


def _analyse(queries: Queries, patient_id: str, block: int, models: EcgModels) -> list[Stretch]:
    since, until = block * BLOCK_S, (block + 1) * BLOCK_S
    runs = runs_of(queries.ecg(patient_id, since - _LEAD_IN_S, until + _LEAD_OUT_S))
    return [
        _stretch(run, span, models)
        for run in runs
        for span in spans.clipped([(run.start, run.end)], since, until)
    ]


def _stretch(run: Run, span: Span, models: EcgModels) -> Stretch:
    report = analyze_ecg(run.samples, run.fs, model=models)
    beats = run.time_at(np.array([beat.time for beat in report.beats]))
    types = np.array([TYPES.index(beat.type) for beat in report.beats], np.uint8)
    blind = [(each.start, each.end) for each in report.episodes if each.kind == "unreadable"]
    unreadable = spans.clipped(run.time_at(np.array(blind, float)).tolist(), *span)
    own = spans.inside(beats, [span])
    measured = (report.intervals, report.rhythm, report.analyser)
    return Stretch(run.chunk_ids, run.fs, span, beats[own], types[own], unreadable, *measured)
