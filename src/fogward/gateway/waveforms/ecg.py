"""ECG in the waveform stage: heart rates, findings, and the state that its alarms rest on."""

import logging
import math
from dataclasses import replace
from functools import partial

from msgspec import structs

from fogward.analysis import ecg
from fogward.analysis.ecg.episodes import LETHAL
from fogward.analysis.ecg.rules import EcgState, Ended
from fogward.analysis.ecg.streams import EcgStream
from fogward.analysis.tracks import silent_after
from fogward.domain.errors import FogwardError
from fogward.domain.limits import Limit
from fogward.domain.records import Finding, new_id
from fogward.domain.time import MINUTE, Clock, moment
from fogward.gateway.models.in_use import ECG_KINDS
from fogward.gateway.monitor import Monitor
from fogward.gateway.waveforms.lanes import Call, Lane, News, Plug
from fogward.store import review
from fogward.store.rows import BY_ARRIVAL, Chunk, Envelope
from fogward.store.store import Store

logger = logging.getLogger(__name__)

PEOPLE_EVERY_S = 30.0
SAVED_EVERY_S = 5 * MINUTE
"""A long episode is saved as far as it has come, so a crash loses no more of it than this."""
_STALE_RATE_S = 5.0
"""A rate this soon after a lethal episode may still be of that episode's waves."""


class EcgPlug(Plug):
    kinds = ECG_KINDS

    def __init__(self, store: Store, monitor: Monitor, clock: Clock) -> None:
        super().__init__(store, monitor, clock)
        self.people: dict[str, ecg.Person] = {}
        self._people_due = -math.inf

    def warm_up(self) -> None:
        models = self.monitor.models
        try:
            ecg.warm_up(models.ecg)
        except FogwardError as error:
            # A mistake in a setting must not leave every heart unwatched.
            logger.error("The default ECG model is used instead of the one chosen: %s", error)
            models.settings.pop("rhythm", None)
            ecg.warm_up(models.ecg)

    def prepare(self) -> None:
        if self.clock.steady() >= self._people_due:
            now, self._people_due = self.clock.now(), self.clock.steady() + PEOPLE_EVERY_S
            self.people = {id_: watch.person(now) for id_, watch in self.monitor.patients.items()}

    def open(self, first: Chunk, patient_id: str) -> Lane:
        return _EcgLane(self, first, patient_id)

    def chart(self, envelope: Envelope, rate: float) -> None:
        self.store.log.add_readings(envelope, {"heart_rate": rate})
        self.monitor.take_derived(envelope, {"heart_rate": rate})


class _EcgLane(Lane):
    stream: EcgStream

    def __init__(self, plug: EcgPlug, first: Chunk, patient_id: str) -> None:
        analyser = ecg.EcgAnalyser(first.fs, model=plug.monitor.models.ecg)
        super().__init__(first, patient_id, EcgStream(analyser, first.time))
        self._plug = plug
        self._rate: tuple[float, float] | None = None
        self._ended: dict[str, Ended] = {}
        self._saved: dict[str, tuple[str, float]] = {}
        """For each episode that goes on, its finding's id and how far that reaches."""
        self._earlier_models: dict[str, str] = {}
        """For each episode that has gone on through a change of model, the versions before it."""
        self._taken = plug.clock.now()
        self._retold_until = -math.inf
        """After a restart, what begins before this may be in the store already."""

    def take(self, chunk: Chunk, news: News, *, again: bool) -> None:
        plug, analyser, ongoing = self._plug, self.stream.analyser, self.stream.ongoing
        if analyser.models != (models := plug.monitor.models.ecg):
            self._earlier_models = {kind: self._versions(kind) for kind in ongoing}
            analyser.use(models)
        analyser.low, analyser.high = _bounds(plug.monitor.heart_rate_limit(self.patient_id))
        analyser.rhythm.person = plug.people.get(self.patient_id, analyser.rhythm.person)
        rates, ended = self.stream.feed(
            chunk.time, chunk.samples, trust_time=not chunk.flags & BY_ARRIVAL
        )
        for time, rate in rates:
            self._rate = (time, float(round(rate)))
            if not again:
                news.calls.append(partial(plug.chart, self.envelope(time), self._rate[1]))
        if again:
            self._retold_until = self.stream.end + MINUTE
            return
        if ended or self._ended:
            self._follow_arrests(ended, {k: e.began for k, e in self._ended.items()} | ongoing)
        self._taken = plug.clock.now()
        if "vf" in analyser.ongoing:  # Its waves are no run of beats.
            onset = self.stream.ongoing["vf"]
            ended = [e for e in ended if not (isinstance(e, ecg.Pattern) and e.end > onset)]
        news.records += map(self._finding, ended)
        for each in ended:
            self._earlier_models.pop(each.kind, None)
        if analyser.ongoing:
            self._save(news, SAVED_EVERY_S, SAVED_EVERY_S)
        if not self.late:
            news.live_ecg.append(chunk)

    def state(self, chunk: Chunk) -> Call:
        stream, rate = self.stream, self._rate
        state = EcgState(
            self.source,
            stream.end,
            self.arrived,
            self.chunk_s,
            self.late,
            stream.analyser.quality,
            math.isnan(chunk.samples[-1]),
            stream.ongoing,
            rate[1] if rate and stream.end - rate[0] < _STALE_RATE_S else None,
            stream.analyser.rhythm.now,
            self._ended,
        )
        return partial(self._plug.monitor.take_ecg, self.patient_id, state)

    def pause(self, news: News) -> None:
        # A device that sends long chunks pauses after each, so it is not saved every time.
        self._save(news, 0, min(SAVED_EVERY_S, 10 * self.chunk_s))

    def save(self, news: News) -> None:
        self._save(news, 0, 0)

    def finish(self, news: News) -> None:
        news.records += map(self._finding, self.stream.finish())

    def _follow_arrests(
        self, found: list[ecg.Episode | ecg.Pattern], told: dict[str, float]
    ) -> None:
        """Keep the lethal episodes that have ended. One that turned into noise may be going on.

        `told` is when the episodes that the last state knew of began.
        """
        now, ongoing = self._plug.clock.now(), self.stream.analyser.ongoing
        arrests = self._ended | {
            each.kind: Ended(each.start, each.end or each.start)
            for each in found
            if each.kind in LETHAL
        }
        lost = "lead_off" in ongoing or any(each.kind == "lead_off" for each in found)
        followed = any(kind in ongoing for kind in LETHAL)
        stopped = now - self._taken >= silent_after(self.chunk_s)
        self._ended = {}
        for kind, arrest in arrests.items():
            over = followed or (self._rate and self._rate[0] > arrest.end + _STALE_RATE_S)
            if over and self.late:
                continue
            # An alarm that was closed while the stream had stopped must not sound for it again.
            learned = self._taken if stopped and told.get(kind) == arrest.began else now
            settles = arrest.learned is None and (over or lost)
            self._ended[kind] = arrest._replace(learned=learned) if settles else arrest

    def _finding(self, found: ecg.Episode | ecg.Pattern) -> Finding:
        saved = self._saved.pop(found.kind, None)
        end = None if found.end is None else moment(found.end)
        # The end of a long episode goes wherever a correction has moved its start.
        if saved and (filed := self._plug.store.queries.record(Finding, saved[0])):
            return structs.replace(filed, end=end, analyser=self._versions(found.kind))
        if found.start < self._retold_until and (filed := self._filed_before(found)):
            return structs.replace(filed, end=end and max(end, filed.end or end))
        return Finding(
            id=saved[0] if saved else new_id(),
            patient_id=self.patient_id,
            device_id=self.source,
            kind=found.kind,
            start=moment(found.start),
            end=end,
            beats=found.beats if isinstance(found, ecg.Pattern) else None,
            analyser=self._versions(found.kind),
        )

    def _versions(self, kind: str) -> str:
        """Name every model that has had a part in an episode, in the order that they came."""
        names = f"{self._earlier_models.get(kind, '')} {self.stream.analyser.version}".split()
        return " ".join(dict.fromkeys(names))

    def _filed_before(self, found: ecg.Episode | ecg.Pattern) -> Finding | None:
        """Return what was stored of the same stretch before a restart."""
        period = found.start, found.end or found.start
        filed = review.findings(self._plug.store.queries, self.patient_id, *period, [found.kind])
        return next((each for each in filed if each.device_id == self.source), None)

    def _save(self, news: News, first_after_s: float, again_after_s: float) -> None:
        """Store the episodes that go on, as far as they have come."""
        end = self.stream.end
        for kind, start in self.stream.ongoing.items():
            saved = self._saved.get(kind)
            if end - saved[1] > again_after_s if saved else end - start >= first_after_s:
                episode = self.stream.analyser.ongoing[kind]
                finding = self._finding(replace(episode, start=start, end=end))
                self._saved[kind] = finding.id, end
                news.records.append(finding)


def _bounds(limit: Limit) -> tuple[float, float]:
    return limit.low or limit.critical_low or 0.0, limit.high or limit.critical_high or math.inf
