"""Motion in the waveform stage: falls and long lies alarm, and each minute's activity is kept.

A restart, or a stream that pauses, shows the same seconds twice, and not cut quite alike. So
whether something is news is asked of the store, and not of where the cursor stood.
The watch for a long lie passes from lane to lane, since the patient lies on whatever ends one.
"""

import math
from functools import partial

from fogward.analysis import sensor_rules
from fogward.analysis.motion import Epoch, Fall, MotionAnalyser, MotionUpdate, Totals
from fogward.analysis.motion.analyser import EPOCH_S, KIND, ONE_FALL_S, load, warm_up
from fogward.analysis.motion.lying import LONG_LIE_S, LieWatch
from fogward.analysis.sensor_rules import Quality, SensorState
from fogward.analysis.streams import JITTER_S, Stream
from fogward.domain.conditions import Condition
from fogward.domain.records import Activity, Alarm, Finding
from fogward.domain.time import MINUTE, Clock, moment
from fogward.domain.wearables import Worn
from fogward.gateway.monitor import Monitor
from fogward.gateway.waveforms.lanes import Call, Lane, News, Plug
from fogward.store.rows import BY_ARRIVAL, Chunk
from fogward.store.store import Store

_CONTEXT_S = 3.0
_RECENT_ALARMS = 50
_LONGEST_GAP_S = 30 * MINUTE
"""After a longer silence, lying down says nothing of the fall before it."""


class MotionPlug(Plug):
    again_s = 2 * LONG_LIE_S
    kinds = (KIND,)

    def __init__(self, store: Store, monitor: Monitor, clock: Clock) -> None:
        super().__init__(store, monitor, clock)
        self.last_fallen: dict[str, _MotionLane] = {}
        """By device, the lane that has the watch after its newest fall."""

    def warm_up(self) -> None:
        warm_up()

    def open(self, first: Chunk, patient_id: str) -> Lane:
        return _MotionLane(self, first, patient_id)

    def worn(self, source: str) -> Worn:
        watch = self.monitor.devices.get(source)
        return watch.device.worn if watch else "waist"

    def is_known(self, finding: Finding) -> bool:
        time = finding.start.timestamp()
        near = self.store.queries.filed(
            Finding, since=time - ONE_FALL_S, before=(time + ONE_FALL_S, "")
        )
        return any((old.kind, old.device_id) == (finding.kind, finding.device_id) for old in near)

    def was_cancelled(self, patient_id: str, fell: float) -> bool:
        """Say whether the patient has said that they are all right since a fall."""
        queries = self.store.queries
        return any(
            event.action == "cancelled"
            for alarm in queries.filed(Alarm, patient_id, current=False, limit=_RECENT_ALARMS)
            if alarm.kind == "fall" and alarm.closed and alarm.closed.timestamp() >= fell
            for event in queries.history(alarm.id)
        )


class _MotionLane(Lane):
    stream: Stream[MotionAnalyser]

    def __init__(self, plug: MotionPlug, first: Chunk, patient_id: str) -> None:
        analyser = MotionAnalyser(first.fs, plug.worn(first.source))
        super().__init__(first, patient_id, Stream(analyser, first.time))
        self._plug, self._last_good = plug, first.time
        self._quality: Quality = "starting"
        self._watch, self._ended = LieWatch(), False
        self._last_fall = -math.inf
        """By the analyser's time."""
        self._minute, self._totals = -math.inf, Totals()

    @property
    def _person(self) -> str:
        """What this lane has yet to tell when its patient is merged is the kept record's."""
        return self._plug.monitor.kept_id(self.patient_id)

    def fits(self, chunk: Chunk) -> bool:
        return super().fits(chunk) and self.stream.analyser.worn == self._plug.worn(self.source)

    def take(self, chunk: Chunk, news: News, *, again: bool) -> None:
        self._take_over_watch(chunk)
        self.stream.analyser.model = self._plug.monitor.models.made(KIND, load)
        trust_time = not chunk.flags & BY_ARRIVAL
        for samples in self.stream.pieces(chunk.time, chunk.samples, trust_time=trust_time):
            update = self.stream.analyser.feed(samples)
            if again:  # The first time, more was known of what came before these.
                update.falls = [fall for fall in update.falls if fall.time > _CONTEXT_S]
            self._tell(update, news)

    def state(self, chunk: Chunk) -> Call:
        times = (self.stream.end, self.arrived, self.chunk_s)
        state = SensorState("motion", self.source, *times, self._quality, self._last_good)
        return partial(self._plug.monitor.take_sensor, self.patient_id, state, late=self.late)

    def pause(self, news: News) -> None:
        """The fall may be what stopped the sensor."""
        self._tell(MotionUpdate(self.stream.analyser.peek()), news)
        self._keep_minute(news)

    def finish(self, news: News) -> None:
        self._ended = True
        self._tell(self.stream.analyser.finish(), news)
        self._keep_minute(news)

    def _take_over_watch(self, chunk: Chunk) -> None:
        other = self._plug.last_fallen.get(self.source)
        if other is None or other is self or self.history or self._watch.waiting:
            return
        # A backlog that is still coming in knows better what followed its own fall.
        stopped = other._ended or other.paused or not other.late
        follows = -JITTER_S <= chunk.time - other.stream.end <= _LONGEST_GAP_S
        if other._watch.waiting and stopped and follows and other._person == self._person:
            self._watch, other._watch = other._watch, LieWatch()
            self._plug.last_fallen[self.source] = self

    def _tell(self, update: MotionUpdate, news: News) -> None:
        zero = self.stream.zero
        for fall in update.falls:
            if abs(fall.time - self._last_fall) > ONE_FALL_S:
                self._last_fall = fall.time
                self._fall(fall._replace(time=zero + fall.time), news)
        for epoch in (each._replace(start=zero + each.start) for each in update.epochs):
            self._count(epoch, news)
            if fell := self._watch.follow(epoch, self.stream.analyser.worn):
                self._long_lie(fell, news)

    def _fall(self, fall: Fall, news: News) -> None:
        self._watch.note(fall)
        other = self._plug.last_fallen.get(self.source)
        newer = other and other._watch.waiting and other.stream.end > self.stream.end
        if not self.history and not newer:
            self._plug.last_fallen[self.source] = self
        now = self._plug.clock.now()
        condition = sensor_rules.fall(self.source, fall.time, now, late=self.late)
        self._raise("fall", fall.time, fall.time, condition, news)

    def _long_lie(self, fell: float, news: News) -> None:
        if not self._plug.was_cancelled(self._person, fell):
            now = self._plug.clock.now()
            condition = sensor_rules.long_lie(self.source, fell, LONG_LIE_S, now, late=self.late)
            self._raise("long_lie", fell, fell + LONG_LIE_S, condition, news)

    def _raise(self, kind: str, start: float, end: float, alarm: Condition, news: News) -> None:
        finding = Finding(
            patient_id=self._person,
            device_id=self.source,
            kind=kind,
            start=moment(start),
            end=moment(end),
            analyser=self.stream.analyser.model.version,
        )
        if not self._plug.is_known(finding):
            news.records.append(finding)
            if not self.history:
                news.calls.append(partial(self._plug.monitor.sound, self.patient_id, kind, alarm))

    def _count(self, epoch: Epoch, news: News) -> None:
        self._quality = "good" if epoch.seconds >= EPOCH_S / 2 else "absent"
        if self._quality == "good":
            self._last_good = epoch.start + EPOCH_S
        if (minute := epoch.start // MINUTE * MINUTE) != self._minute:
            self._keep_minute(news)
            self._minute, self._totals = minute, Totals()
        self._totals.add(epoch)

    def _keep_minute(self, news: News) -> None:
        """Save the minute so far, unless as much of it has been saved before."""
        totals = self._totals
        if not (read := sum(totals.seconds.values())):
            return
        activity = Activity(
            id=f"{self.source}-{self.patient_id}-{self._minute:.0f}" + "-late" * self.late,
            patient_id=self._person,
            device_id=self.source,
            start=moment(self._minute),
            steps=totals.steps,
            seconds={level: seconds for level, seconds in totals.seconds.items() if seconds},
            steadiness=totals.steadiness,
        )
        saved = self._plug.store.queries.record(Activity, activity.id)
        if saved is None or read > sum(saved.seconds.values()):
            news.records.append(activity)
