"""What a signal must provide to be analysed, and which lane each chunk belongs in."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from typing import Any

from fogward.analysis.streams import JITTER_S, Stream
from fogward.domain.recordings import Signal
from fogward.domain.records import Record
from fogward.domain.time import LATE_AFTER, MINUTE, Clock
from fogward.gateway.monitor import Monitor
from fogward.store.rows import BY_ARRIVAL, DERIVED, HISTORY, Chunk, Envelope
from fogward.store.store import Store

PAUSED_S = 5.0
IDLE_S = 10 * MINUTE
IMPORT_IDLE_S = 10.0
"""A file does not say that it is over, and the episode that it ends in waits for that."""
STEPPED_BACK_S = 2.0

Call = Callable[[], object]
"""Made on the worker thread, and called on the event loop."""

Key = tuple[Signal, str, str, bool]
"""The signal, the device, the patient, and whether the data is late."""


@dataclass(slots=True)
class News:
    """What a pass has found. It is all saved in one transaction, with the cursor."""

    records: list[Record] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    states: dict[Key, Call] = field(default_factory=dict)
    """Of each lane, only the last."""
    live_ecg: list[Chunk] = field(default_factory=list)
    newest_live: float = -math.inf
    """When the last live chunk arrived."""
    failed: bool = False
    more: bool = False


class Lane(ABC):
    """One signal's live stream from a device for a patient, or its stream of late data."""

    def __init__(self, first: Chunk, patient_id: str, stream: Stream[Any]) -> None:
        self.source, self.patient_id, self.stream = first.source, patient_id, stream
        self._channels = first.samples.shape[1:]
        self.touched = self.arrived = self.chunk_s = 0.0
        self.late = self.history = self.paused = False

    @abstractmethod
    def take(self, chunk: Chunk, news: News, *, again: bool) -> None:
        """Analyse a chunk. One seen `again`, after a restart, must not be told of twice."""

    @abstractmethod
    def state(self, chunk: Chunk) -> Call:
        """Return what tells the monitor how things stand after a chunk."""

    @abstractmethod
    def finish(self, news: News) -> None:
        """End the stream."""

    def pause(self, news: News) -> None:  # noqa: B027
        """Tell what cannot wait for a stream that has stopped, and may or may not go on."""

    def save(self, news: News) -> None:  # noqa: B027
        """Store what has been found of anything that is still going on."""

    def fits(self, chunk: Chunk) -> bool:
        return self.stream.fits(chunk.fs) and chunk.samples.shape[1:] == self._channels

    def envelope(self, time: float) -> Envelope:
        """Return the envelope of a reading that was worked out from the newest chunk."""
        flags = DERIVED | HISTORY * self.history
        return Envelope(self.source, self.patient_id, time, self.arrived, flags=flags)


class Plug(ABC):
    """One signal's part in the stage. Only `prepare` runs on the event loop."""

    again_s = MINUTE
    """After a restart, its lanes first see this much again."""
    kinds: tuple[str, ...]
    """Of the models that it runs."""

    def __init__(self, store: Store, monitor: Monitor, clock: Clock) -> None:
        self.store, self.monitor, self.clock = store, monitor, clock

    @abstractmethod
    def warm_up(self) -> None:
        """Compile and load everything, so that no patient waits for it."""

    @abstractmethod
    def open(self, first: Chunk, patient_id: str) -> Lane: ...

    def prepare(self) -> None:  # noqa: B027
        """Before a pass, copy what the worker thread cannot safely read."""


class Lanes:
    def __init__(self, plugs: Mapping[Signal, Plug], clock: Clock) -> None:
        self._plugs, self._clock = plugs, clock
        self._lanes: dict[Key, Lane] = {}

    def take(self, chunk: Chunk, patient_id: str, news: News, *, again: bool) -> None:
        history = bool(chunk.flags & HISTORY)
        if history and again:
            return  # A day's import arrives within the minute that a restart reads again.
        late = history or chunk.arrived - chunk.end > LATE_AFTER
        late = late or self._is_backfill(chunk, patient_id)
        key = (chunk.signal, chunk.source, patient_id, late)
        lane = self._lane(key, chunk, News() if again else news)
        lane.touched, lane.arrived, lane.paused = self._clock.steady(), chunk.arrived, False
        lane.chunk_s, lane.late, lane.history = chunk.end - chunk.time, late, history
        lane.take(chunk, news, again=again)
        if not history:
            news.states[key] = lane.state(chunk)
        if not late and not again:
            news.newest_live = chunk.arrived

    def tend(self, news: News) -> None:
        """Pause the lanes that have stopped, and end those that stopped long ago."""
        now = self._clock.steady()
        for key in [key for key, lane in self._lanes.items() if now - lane.touched > PAUSED_S]:
            lane = self._lanes[key]
            if now - lane.touched > (
                IMPORT_IDLE_S if lane.source.startswith("import/") else IDLE_S
            ):
                self._lanes.pop(key).finish(news)
            elif not lane.paused:
                lane.paused = True
                lane.pause(news)

    def save_all(self) -> News:
        news = News()
        for lane in self._lanes.values():
            lane.save(news)
        return news

    def settle(self, patient_id: str, devices: Container[str]) -> News:
        """Store what is going on in a patient's lanes, and end those of all but these devices."""
        news = News()
        for key in [key for key, lane in self._lanes.items() if lane.patient_id == patient_id]:
            if self._lanes[key].source in devices:
                self._lanes[key].save(news)
            else:
                self._lanes.pop(key).finish(news)
        return news

    def end_import(self, patient_id: str) -> News:
        news = News()
        for signal in self._plugs:
            if lane := self._lanes.pop((signal, f"import/{patient_id}", patient_id, True), None):
                lane.finish(news)
        return news

    def drop(self, chunk: Chunk, patient_id: str) -> None:
        for late in (False, True):
            self._lanes.pop((chunk.signal, chunk.source, patient_id, late), None)

    def _is_backfill(self, chunk: Chunk, patient_id: str) -> bool:
        """Say whether a chunk is older than a live stream that is still running.

        If that stream has stopped, the device's clock has stepped back and this is its sequel.
        """
        live = self._lanes.get((chunk.signal, chunk.source, patient_id, False))
        if live is None or chunk.flags & BY_ARRIVAL or not live.stream.is_past(chunk.time):
            return False
        return 0 <= chunk.arrived - live.arrived <= STEPPED_BACK_S + 2 * live.chunk_s

    def _lane(self, key: Key, chunk: Chunk, news: News) -> Lane:
        signal, source, patient_id, late = key
        lane = self._lanes.get(key)
        backlog = None if late else self._lanes.get((signal, source, patient_id, True))
        live_end = lane.stream.end + JITTER_S if lane else -math.inf
        if backlog and _joins(backlog, chunk) and backlog.stream.end > live_end:
            # A backlog that has caught up with the present goes on as the live stream.
            successor = self._lanes.pop((signal, source, patient_id, True))
        elif lane and lane.fits(chunk) and not (late and lane.stream.is_past(chunk.time)):
            return lane
        else:
            successor = self._plugs[signal].open(chunk, patient_id)
        if lane:
            lane.finish(news)
        self._lanes[key] = successor
        return successor


def _joins(lane: Lane, chunk: Chunk) -> bool:
    return lane.fits(chunk) and abs(chunk.time - lane.stream.end) <= JITTER_S
