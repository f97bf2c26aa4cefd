"""The ECG analyser: beats, heart rate, signal quality and episodes, live or from a file."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogward.analysis.ecg.episodes import Episode, Episodes, Pattern
from fogward.analysis.ecg.patterns import PAUSE_S, PatternFinder
from fogward.analysis.ecg.rates import RateWatch
from fogward.analysis.ecg.rhythm import RhythmFollower
from fogward.analysis.ecg.ventricular import VentricularWatch
from fogward.domain.recordings import Samples
from fogward.models.packages import Choice
from fogward.signals.ecg import ventricular
from fogward.signals.ecg.beat_types import TYPED, BeatTyper, Q
from fogward.signals.ecg.beats import BeatDetector, Detection
from fogward.signals.ecg.heart_rate import LONGEST_INTERVAL
from fogward.signals.ecg.quality import TRUST_TO_GAIN, TRUST_TO_KEEP, Quality, QualityJudge
from fogward.signals.kernels import Rows

VERSION = "ecg/2"

ASYSTOLE_S = LONGEST_INTERVAL
_UNREADABLE_S = 4
"""A shorter disturbance only withholds the rate."""
_LEARNING_S = 12
"""The time a newly attached lead has to become readable: enough for a heart at 20 a minute."""


@dataclass(frozen=True, slots=True)
class EcgUpdate:
    """What became known during one call."""

    beats: NDArray[np.float64]
    """The times of newly confirmed beats, which are one to two seconds old."""
    rates: list[tuple[float, float]]
    """The time and the heart rate, for each whole second at which the rate can be trusted."""
    episodes: list[Episode]
    """Those that began or ended. Those of one kind are in order."""
    typed: Rows
    """The beats whose type has just been settled, as rows of `beat_types.TYPED`."""
    patterns: list[Pattern]


class EcgModels(NamedTuple):
    rhythm: Choice = "default"
    beat_types: Choice = "default"
    ventricular: Choice = "default"


_NO_BEATS = np.empty(0)
_NONE_TYPED = np.empty(0, TYPED)


class EcgAnalyser:
    """Follows one lead of one patient. `low` and `high` may be changed at any time."""

    def __init__(
        self, fs: float, *, low: float = 45, high: float = 120, model: str | EcgModels = "default"
    ) -> None:
        self.low = low
        self.high = high
        self._detector = BeatDetector(fs)
        self.rhythm = RhythmFollower()
        self._judge = QualityJudge()
        self._typer = BeatTyper()
        self._patterns = PatternFinder()
        self._last_typed = -math.inf
        self._clear_since = math.inf
        self._learned: float | None = None
        """When the lead first became readable, or -inf if an episode came before that."""
        self._first_beats = _NONE_TYPED
        """Those typed until then, which wait to be searched for patterns."""
        self._episodes = Episodes()
        self._rates = RateWatch(self._episodes)
        self._screen = ventricular.VentricularScreen()
        self._ventricles = VentricularWatch(self._episodes)
        self._last_beat = 0.0
        self._last_rate = self._last_doubt = 0.0
        self._pause_end = 0.0
        self.use(model if isinstance(model, EcgModels) else EcgModels(model))

    def use(self, models: EcgModels) -> None:
        """Change models between two calls. No sample is lost, and open episodes stay open."""
        screen = ventricular.load(models.ventricular)
        self._screen.weights = screen.arrays
        self._typer.use(models.beat_types)
        self.rhythm.use(models.rhythm)
        self.models = models
        self.version = f"{VERSION} {self._typer.version} {self.rhythm.version} {screen.version}"
        """That of the analyser, and those of its models."""

    @property
    def fs(self) -> float:
        return self._detector.fs

    @property
    def elapsed(self) -> float:
        """The seconds of signal taken so far."""
        return self._detector.elapsed

    @property
    def quality(self) -> Quality:
        """How the signal is now. A clear view of a heart that is in arrest is good."""
        quality = self._judge.quality
        return "good" if quality == "unreadable" and self._ventricles.open else quality

    @property
    def ongoing(self) -> Mapping[str, Episode]:
        """The open episodes, by kind."""
        return self._episodes.ongoing

    def feed(self, samples: Samples) -> EcgUpdate:
        """Take the next samples. How a signal is cut into calls makes no difference."""
        updates = [self._take(found) for found in self._detector.feed(samples)]
        if len(updates) == 1:
            return updates[0]
        if not updates:
            return EcgUpdate(_NO_BEATS, [], [], _NONE_TYPED, [])
        return EcgUpdate(
            np.concatenate([update.beats for update in updates]),
            [rate for update in updates for rate in update.rates],
            [episode for update in updates for episode in update.episodes],
            np.concatenate([update.typed for update in updates]),
            [pattern for update in updates for pattern in update.patterns],
        )

    def finish(self) -> EcgUpdate:
        """End the stream: confirm its last beats, and end every open episode."""
        end = self.elapsed
        found = self._detector.finish()
        typed = np.concatenate([self._typer.feed(found), self._typer.finish()])
        patterns = self._find_patterns(typed, self._clear_since) + self._patterns.finish()
        episodes = self._episodes
        episodes.adopt(self.rhythm.finish(found, end))
        for beat in typed.tolist():
            self._ventricles.take_beat(beat)
        self._ventricles.take(end, self._screen.feed(found)[0].tolist(), blind=self._judge.learning)
        self._watch_pause(float(np.fmin.reduce(found.rhythm["first_beat"])), end)
        episodes.end("asystole", self._pause_end)
        # A strip of a few seconds ends before trust can build up, so its last rate decides.
        on_trial = self.quality == "unreadable" and self._judge.learning and not episodes.ongoing
        needed = TRUST_TO_GAIN if on_trial else TRUST_TO_KEEP
        last_rates = found.rhythm[found.rhythm["trust"] >= needed]
        if self.quality == "good" or (on_trial and len(last_rates)):
            for rate, _, centre, first_beat, last_beat, _ in last_rates.tolist():
                self._watch_rate(rate, centre, first_beat, last_beat)
        else:
            self._rates.end(self._last_rate)
            if on_trial and end:
                episodes.begin("unreadable", max(self._judge.since, self._ventricles.until))
        for episode in list(episodes.ongoing.values()):
            episodes.end(episode.kind, end)
        return EcgUpdate(found.beats, [], episodes.news(), typed, patterns)

    def _take(self, found: Detection) -> EcgUpdate:
        rates: list[tuple[float, float]] = []
        typed = self._typer.feed(found)
        clear_since = np.array(self._follow(found, typed, rates))
        self._episodes.adopt(self.rhythm.feed(found, clear_since < math.inf))
        settled = (typed["known"] - found.first_second - 1).astype(np.intp)
        patterns = self._find_patterns(typed, clear_since.take(settled, mode="clip"))
        return EcgUpdate(found.beats, rates, self._episodes.news(), typed, patterns)

    def _follow(
        self, found: Detection, typed: Rows, rates: list[tuple[float, float]]
    ) -> list[float]:
        """Return, for each second, since when the beats had been in plain view."""
        clear_since = []
        judge, episodes, ventricles = self._judge, self._episodes, self._ventricles
        now, lag = float(found.first_second), self._detector.lag
        beats = deque(typed.tolist())
        seconds = (found.contact, found.rhythm, self._screen.feed(found))
        for contact, rhythm, chances in zip(*(rows.tolist() for rows in seconds), strict=True):
            now += 1
            rate, trust, centre, first_beat, last_beat, height = rhythm
            trusted = judge.observe(now, contact, rate, trust, height)
            *_, peak, _, spike = contact
            ventricles.take_spike(spike, peak)
            while beats and beats[0][1] <= now:
                ventricles.take_beat(beats.popleft())
            ventricles.take(now, chances, blind=judge.learning or judge.unreadable_s > _LEARNING_S)
            if episodes.ongoing or not trusted:
                self._watch_signal()
            if now - self._last_beat > ASYSTOLE_S:
                self._watch_pause(first_beat, now - lag)
            if not math.isnan(last_beat):
                self._last_beat = last_beat
            if judge.quality == "good" and not ventricles.open:
                self._clear_since = max(judge.since, judge.visible_since, ventricles.until)
            else:
                self._clear_since = math.inf
            clear_since.append(self._clear_since)
            if self._learned is None and (episodes.any_begun or not judge.learning):
                self._learned = -math.inf if episodes.any_begun else now
            if trusted and now - lag - self._last_beat < ASYSTOLE_S:
                rates.append((now, rate))
                # Only a rate ends an asystole. One stray beat, or one blip of noise, does not.
                episodes.end("asystole", self._pause_end)
                self._watch_rate(rate, centre, first_beat, last_beat)
                self._last_rate = now - lag
            else:
                self._last_doubt = now - lag
        return clear_since

    def _find_patterns(
        self, typed: Rows, clear_since: NDArray[np.float64] | float
    ) -> list[Pattern]:
        if self._learned is None:
            self._first_beats = np.concatenate([self._first_beats, typed])
            return []
        times = np.concatenate([[self._last_typed], typed["time"]])
        clear = times[:-1] >= clear_since
        if self._last_typed <= self._learned:
            # A lead that was learned without trouble was readable from its start. But a long
            # interval there is more often a beat that was missed than a pause.
            clear = np.concatenate([np.zeros(len(self._first_beats), bool), clear])
            typed, self._first_beats = np.concatenate([self._first_beats, typed]), _NONE_TYPED
            before = np.concatenate([[self._last_typed], typed["time"]])[:-1]
            early = (before <= self._learned) & (typed["time"] - before < PAUSE_S)
            clear |= early & (typed["type"] != Q)
        if len(typed):
            self._last_typed = typed["time"][-1]
        return self._patterns.feed(typed, clear)

    def _watch_signal(self) -> None:
        judge, episodes, quality = self._judge, self._episodes, self.quality
        since = max(judge.since, self._ventricles.until)
        patience = _LEARNING_S if judge.learning else _UNREADABLE_S
        if quality != "lead_off":
            episodes.end("lead_off", judge.since)
        if quality != "unreadable":
            arrest = episodes.ongoing.get("vf") or episodes.ongoing.get("vt")
            episodes.end("unreadable", arrest.start if arrest else judge.since)
        if quality == "lead_off":
            self._rates.end(self._last_rate)
            episodes.end("asystole", min(since, self._pause_end))
            episodes.begin("lead_off", since)
        elif quality == "unreadable" and judge.unreadable_s >= patience:
            # Rate episodes stay open. A tachycardia that turns unreadable may be fibrillation.
            if not judge.quiet():
                episodes.end("asystole", min(since, self._pause_end))
            episodes.begin("unreadable", since)

    def _watch_pause(self, next_beat: float, known_until: float) -> None:
        """Look for an asystole, given the first beat since the last look, or NaN."""
        over = not math.isnan(next_beat)
        until = next_beat if over else known_until
        if until - self._last_beat < ASYSTOLE_S:
            return
        self._pause_end = until
        start = max(self._last_beat, self._judge.visible_since)
        # If the pause is over, the newest second holds the beats that ended it.
        if until - start >= ASYSTOLE_S and self._judge.quiet(seconds_ago=int(over)):
            self._rates.end(start)
            self._episodes.begin("asystole", start)

    def _watch_rate(self, rate: float, centre: float, first_beat: float, last_beat: float) -> None:
        self._rates.take_rate(rate, centre, self.low, self.high)
        if not math.isnan(last_beat):
            sure_since = max(self._clear_since, self._last_doubt)
            self._rates.take_beats(first_beat, last_beat, sure_since, self.low)
