"""Runs the analysers over the log's waveforms, for all beds together, off the event loop."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from fogward.domain.recordings import UNANALYSED, Signal
from fogward.domain.time import MINUTE, Clock
from fogward.gateway.monitor import Monitor
from fogward.gateway.waveforms.ecg import EcgPlug
from fogward.gateway.waveforms.lanes import Lanes, News, Plug
from fogward.gateway.waveforms.motion import MotionPlug
from fogward.gateway.waveforms.ppg import PpgPlug
from fogward.store.queries import signal_of
from fogward.store.rows import Chunk
from fogward.store.store import Store

logger = logging.getLogger(__name__)

CURSOR = "ecg"
"""Its name in the store, from when ECG was the only waveform."""
PASS_EVERY_S = 0.1
PASS_CHUNKS = 1000
PASS_BYTES = 256 << 10
STALLED_S = 15.0


class WaveformStage:
    """Keeps a cursor into the log, saved with each pass's results, so a crash loses no alarm."""

    def __init__(self, store: Store, monitor: Monitor, clock: Clock) -> None:
        self._store, self._monitor, self._clock = store, monitor, clock
        self._thread = ThreadPoolExecutor(1, "waveforms")
        self._plugs: dict[Signal, Plug] = {
            "ecg": EcgPlug(store, monitor, clock),
            "ppg": PpgPlug(store, monitor, clock),
            "motion": MotionPlug(store, monitor, clock),
        }
        self._lanes = Lanes(self._plugs, clock)
        self._unsaved: list[list[Any]] = []
        self._queries = store.queries
        self._done = self._position = store.queries.cursor(CURSOR)
        self._starts: dict[Signal, int] | None = None
        """Where each signal is read from after a restart."""
        self._failed = float("-inf")
        self._behind_since: float | None = None
        self._cold = set(self._plugs)
        """The signals whose analysers are not yet loaded, or on a first start compiled."""
        self._held: list[tuple[list[Any], bool]] = []
        """Their rows so far, and whether each is being read again."""
        self._caught_up = asyncio.Event()
        self._caught_up.set()
        self.ready = False
        self.floor = 0
        """No chunk up to this id is analysed: they come back from the hub, and were long ago."""
        self.on_live_ecg: Callable[[list[Chunk]], None] = lambda chunks: None
        # What the store could not take must still be watched.
        store.on_unsaved = lambda batch: self._unsaved.extend(batch.chunk_rows()[:PASS_CHUNKS])

    @property
    def fault(self) -> str | None:
        """Why waveforms are not being analysed as they should, if they are not."""
        now = self._clock.steady()
        if now - self._failed < MINUTE:
            return "The analyser of ECG, PPG and motion failed and was restarted"
        if self._behind_since is not None and now - self._behind_since > STALLED_S:
            return "The analyser of ECG, PPG and motion has stalled or cannot keep up"
        return None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            await self._warm_up("ecg")
            # Hearts are watched while the other analysers compile.
            tasks.create_task(self._follow_log())
            for signal in sorted(self._cold):
                await self._warm_up(signal)

    async def keep_pace(self) -> None:
        """Wait while there is a backlog, so that no live bed queues behind a day of history."""
        with suppress(TimeoutError):
            async with asyncio.timeout(STALLED_S):
                await self._caught_up.wait()

    async def _follow_log(self) -> None:
        while True:
            try:
                more = await self._pass()
            except Exception:
                logger.exception("A pass over the waveforms failed.")
                self._failed, more = self._clock.steady(), False
                await asyncio.sleep(1)
            (self._caught_up.clear if more else self._caught_up.set)()
            await asyncio.sleep(0 if more else PASS_EVERY_S)

    async def end_import(self, patient_id: str, last_id: int) -> None:
        """Store now the episodes that a patient's recordings, imported up to this row, end in."""
        with suppress(TimeoutError):
            async with asyncio.timeout(STALLED_S):
                while self.ready and self._done < last_id:
                    await asyncio.sleep(PASS_EVERY_S / 5)
        await self._keep(self._lanes.end_import, patient_id)

    async def settle(self, patient_id: str) -> None:
        """Store now what is being found for a patient, so that a correction can move it."""
        watches = self._monitor.devices.items()
        devices = {id_ for id_, watch in watches if watch.device.patient_id == patient_id}
        await self._keep(self._lanes.settle, patient_id, devices)

    def close(self) -> None:
        """Wait for the pass under way, which is reading the store, and save what is going on."""
        self._thread.shutdown()
        try:
            self._tell(self._lanes.save_all())
        except Exception:
            logger.exception("The episodes that are going on could not be saved.")

    async def _keep(self, find: Callable[..., News], *arguments: object) -> None:
        self._tell(await asyncio.get_running_loop().run_in_executor(self._thread, find, *arguments))
        await self._store.log.saved()

    async def _pass(self) -> bool:
        loop, queries = asyncio.get_running_loop(), self._store.queries
        cold = frozenset(self._cold)
        if queries is not self._queries:  # A damaged store has given way to a new one.
            self._queries, self._done, self._position, self._starts = queries, 0, 0, {}
        self._behind_since = self._behind_since or self._clock.steady()
        for plug in self._plugs.values():
            plug.prepare()
        unsaved, self._unsaved = self._unsaved, []
        news = await loop.run_in_executor(self._thread, self._analyse, unsaved, cold)
        self.ready = not cold
        self._tell(news)
        if self._position > self._done and queries is self._store.queries:
            self._done = self._position
            self._store.log.advance(CURSOR, self._done)
        self._monitor.recovering &= news.more or not self.ready
        self.on_live_ecg(news.live_ecg)
        if news.failed:
            self._failed = self._clock.steady()
        if not news.more or self._clock.now() - news.newest_live < STALLED_S:
            self._behind_since = None
        return news.more

    def _tell(self, news: News) -> None:
        for record in news.records:
            self._store.log.put(record, "found")
        for call in (*news.calls, *news.states.values()):
            call()

    async def _warm_up(self, signal: Signal) -> None:
        try:
            await self._monitor.models.ready(*self._plugs[signal].kinds)
            await asyncio.to_thread(self._plugs[signal].warm_up)
        except Exception:
            # The other signals go on. This one's first chunk will fail, and that alarms.
            logger.exception("The %s analyser cannot start.", signal)
        self._cold.remove(signal)

    def _rewind(self) -> dict[Signal, int]:
        rewind = self._queries.rewind
        starts = {signal: rewind(self._done, plug.again_s) for signal, plug in self._plugs.items()}
        self._position = min(starts.values())
        return starts

    def _analyse(self, unsaved: list[list[Any]], cold: frozenset[Signal]) -> News:
        news, size = News(), 0
        if self._starts is None:
            self._starts = self._rewind()
        held, self._held = self._held, []
        rows = self._queries.chunks_after(max(self._position, self.floor), PASS_CHUNKS)
        news.more = len(rows) == PASS_CHUNKS
        for row, again in (
            *held,
            *((row, False) for row in unsaved if signal_of(row) not in UNANALYSED),
        ):
            self._guarded(row, news, cold, again=again)
        for row in rows:
            self._position = row[0]
            if signal_of(row) in UNANALYSED:
                continue
            again = self._position <= self._done
            if again and self._position <= self._starts.get(signal_of(row), 0):
                continue
            self._guarded(row, news, cold, again=again)
            if (size := size + len(row[-1])) > PASS_BYTES:
                news.more = True
                break
        try:
            self._lanes.tend(news)
        except Exception:
            logger.exception("An analyser failed on a stream that had stopped.")
            news.failed = True
        return news

    def _guarded(self, row: list[Any], news: News, cold: frozenset[Signal], *, again: bool) -> None:
        """Analyse one chunk. One that breaks the analyser is passed over, and its bed restarted."""
        if cold and signal_of(row) in cold:
            self._held.append((row, again))
            return
        chunk = None
        try:
            chunk = self._queries.chunk(row)
            if chunk.patient_id is not None:
                self._lanes.take(chunk, chunk.patient_id, news, again=again)
        except Exception:
            logger.exception("An analyser failed on chunk %s.", row[0])
            news.failed = True
            if chunk and chunk.patient_id:
                self._lanes.drop(chunk, chunk.patient_id)
