"""The vital-signs analyser: one patient's present state, and which alarms it calls for."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from fogward.analysis import limit_rules, news2
from fogward.analysis.news2 import Score
from fogward.analysis.risk import Risk
from fogward.analysis.score_rules import ScoreRules
from fogward.analysis.tracks import NEVER, Source, Track
from fogward.domain.care import USUAL_CARE, Care
from fogward.domain.conditions import Verdicts
from fogward.domain.limits import ADULT_FROM, Limit, limits_for
from fogward.domain.measures import ALL_MEASURES, MEASURES, PULSES

_NO_LIMIT = Limit()
_ALERT, _VOICE = map(MEASURES["consciousness"].choices.index, "AV")
_SCORED_AS = {name: name for name in news2.PARAMETERS} | {"pulse_rate": "heart_rate"}


def is_scored(age: float | None, care: Care = USUAL_CARE) -> bool:
    """Say whether NEWS2, and so the risk of sepsis, is meant for a patient."""
    return (age is None or age >= ADULT_FROM) and not care.pregnant


@dataclass(frozen=True, slots=True)
class Assessment:
    """A patient's state after one row of a table."""

    news2: int | None
    news2_missing: list[str]
    artefacts: list[str]
    beyond_limits: list[str]
    risk: Risk | None = None


class VitalsAnalyser:
    """Follows one patient's readings from any number of sources.

    A table goes through `feed`. The live ward calls its two halves: `take` for each message, and
    `verdicts` on a timer, since time alone can raise or end an alarm.
    """

    def __init__(self, age: float | None = None, interval_s: float | None = None) -> None:
        self._table = Source(None, interval_s)
        self._tracks: dict[str, dict[str | None, Track]] = {}
        self._score_rules = ScoreRules()
        self.configure(age, {})

    def configure(
        self, age: float | None, own_limits: dict[str, Limit], care: Care = USUAL_CARE
    ) -> None:
        """Set what is particular to the patient, and judge what is known by it."""
        self.scored = is_scored(age, care)
        self._score_rules.spo2_scale = care.spo2_scale
        self.limits = limits_for(age, own_limits, care)
        # New confusion alarms through NEWS2, so without a score it needs a limit of its own.
        self.limits["consciousness"] = Limit(None, None, None if self.scored else _ALERT, _VOICE)
        for track in self.tracks():
            track.limit = self.limits.get(track.measure.name, _NO_LIMIT)
            track.grade()

    def feed(
        self, time: float, numbers: Mapping[str, float], risk: Risk | None = None
    ) -> Assessment:
        """Take one row of a table, and return the state at its time.

        A table's risks are worked out together. The row's own is kept if it is `scored`.
        """
        self.take(self._table, time, time, numbers)
        score = self.score(time)
        row = [self._tracks[name][None] for name in numbers]
        return Assessment(
            news2=score.total if score else None,
            news2_missing=score.missing if score else list(news2.PARAMETERS) * self.scored,
            artefacts=[track.measure.name for track in row if track.good_time != track.time],
            beyond_limits=[limit_rules.kind_of(t.measure.name, t.level) for t in row if t.level],
            risk=risk if self.scored else None,
        )

    def take(
        self, source: Source, time: float, arrived: float, numbers: Mapping[str, float | None]
    ) -> bool:
        """Take one message, in which None is "no signal". Return whether to judge it at once."""
        if time > arrived:
            time = arrived  # A time in the future must not outrank what comes next.
        key = None if source.interval_s is None else source.id
        urgent = False
        for name, number in numbers.items():
            track = self._tracks[name].get(key) if name in self._tracks else None
            if number is None:
                if track and track.lost is None and time >= track.time:
                    track.lost = arrived
                continue
            if track is None:
                track = self._tracks.setdefault(name, {})[key] = self._new_track(name, source)
            elif time < track.time:
                continue
            level, before, previous = track.level, track.good, track.time
            track.source = source
            track.take(time, arrived, number)
            if source.interval_s is not None:
                continue
            if level or track.level or arrived - previous >= track.measure.expires_s:
                urgent = True
            if parameter := _SCORED_AS.get(name):
                self._score_rules.observed(track)
                urgent = urgent or news2.differ(parameter, number, before)
                urgent = urgent or self._score_rules.spo2_scale == 2
        return urgent

    def tracks(self) -> Iterator[Track]:
        for sources in self._tracks.values():
            yield from sources.values()

    def latest(self, now: float) -> dict[str, Track]:
        """Return the track with the newest good reading of each vital sign, current if any is."""
        return {
            name: max(counted, key=lambda track: (now < track.expires, track.good_time))
            for name, sources in self._tracks.items()
            if name in MEASURES
            and (counted := [track for track in sources.values() if track.counts])
        }

    def score(self, now: float) -> Score | None:
        """Return NEWS2 from the readings that still count. None with none, or if not `scored`."""
        current = {n: t.good for n, t in self._parameters(now).items() if now < t.expires}
        return news2.score(current, self._score_rules.spo2_scale) if current else None

    @property
    def observed_score(self) -> Score | None:
        """The score that sets how often the patient is observed."""
        return self._score_rules.observed_score if self.scored else None

    def last_time(self, name: str) -> float:
        """Return when a measure was last read. Any kind of pulse counts for another."""
        last = NEVER
        for each in PULSES if name in PULSES else (name,):
            for track in self._tracks.get(each, {}).values():
                last = max(last, track.time if track.counts else NEVER)
        return last

    def verdicts(self, now: float) -> Verdicts:
        """Return the verdict on each kind of alarm that the readings can speak for."""
        verdicts: Verdicts = {}
        for name, sources in self._tracks.items():
            if name in self.limits:
                for side in (-1, 1):
                    if (verdict := limit_rules.judge(sources.values(), side, now)) is not None:
                        verdicts[limit_rules.kind_of(name, side)] = verdict
        if (verdict := self._score_rules.judge(self._parameters(now), now)) is not None:
            verdicts["news2"] = verdict
        return verdicts

    def lost_signals(self, source_id: str, now: float) -> list[Track]:
        """Return the measures that a source was streaming, and no longer is."""
        return [
            track
            for sources in self._tracks.values()
            if (track := sources.get(source_id)) and track.streaming and now >= track.expires
        ]

    def set_clock_back(self, seconds: float) -> None:
        """Keep what is known in the past when the gateway's clock steps backwards."""
        for track in self.tracks():
            track.shift(-seconds)
        self._score_rules.shift(-seconds)

    def forget(self, wrong: Callable[[Track], bool]) -> set[str]:
        """Drop the tracks whose newest reading was not this patient's.

        Return the NEWS2 parameters that they stood for.
        """
        dropped = [track for track in self.tracks() if wrong(track)]
        names = {track.measure.name for track in dropped}
        for name in names:
            kept = {
                key: each for key, each in self._tracks.pop(name).items() if each not in dropped
            }
            if kept:
                self._tracks[name] = kept
        parameters = {_SCORED_AS[name] for name in names if name in _SCORED_AS}
        if parameters:
            self._score_rules.reset()
        return parameters

    def absorb(self, other: "VitalsAnalyser") -> None:
        """Take over what was known of the same person under another record."""
        for name, sources in other._tracks.items():
            own = self._tracks.setdefault(name, {})
            own |= {k: t for k, t in sources.items() if k not in own or t.time > own[k].time}
        if max(map(other.last_time, news2.PARAMETERS)) >= max(
            map(self.last_time, news2.PARAMETERS)
        ):
            self._score_rules = other._score_rules

    def _new_track(self, name: str, source: Source) -> Track:
        limit = self.limits.get(name, _NO_LIMIT)
        return Track(ALL_MEASURES[name], source, limit, limit_rules.delays(name, source.interval_s))

    def _parameters(self, now: float) -> dict[str, Track]:
        """Return the track behind each NEWS2 parameter. The pulse is the freshest of any kind."""
        if not self.scored:
            return {}
        latest = self.latest(now)
        pulses = [latest.pop(name) for name in PULSES if name in latest]
        if pulses:
            latest["heart_rate"] = max(
                pulses, key=lambda track: track.good_time if now < track.expires else NEVER
            )
        return {name: track for name, track in latest.items() if name in _SCORED_AS}
