"""Follows one patient's risk of sepsis, by sampling what the vitals analyser already holds."""

from collections import defaultdict

from msgspec.structs import replace

from fogward.analysis.risk import VITALS, Risk, vitals_among
from fogward.analysis.risk_features import COLUMNS, Chart
from fogward.analysis.risk_history import History
from fogward.analysis.risk_rules import RiskRules
from fogward.analysis.tracks import NEVER, Track
from fogward.analysis.vitals import VitalsAnalyser
from fogward.domain.measures import MEASURES
from fogward.domain.time import MINUTE

REFRESH_S = MINUTE
RECALL_S = 10 * MINUTE
"""How often the store is read again, for what was imported or arrived late."""

_SAMPLED = {*COLUMNS, "pulse_rate"}


class RiskWatch:
    """Nothing here runs when a message arrives."""

    def __init__(self) -> None:
        self.latest: Risk | None = None
        self.rules = RiskRules()
        self.last_turn = NEVER
        self.recalled = True
        self.recall_at = float("inf")
        self._history = History()
        self._sampled: dict[str, float] = {}
        self._scored = self._observed = NEVER
        self._measures: set[str] = set()

    def start_again(self) -> None:
        """Drop all that is known, and give no score until the store has been read."""
        self.latest, self._history = None, History()
        self.recalled, self.recall_at = False, NEVER
        self._sampled.clear()
        self.rules.suspend()

    def is_due(self, vitals: VitalsAnalyser, now: float) -> bool:
        """Say whether a minute has passed, an observation has come, or a measure come or gone."""
        observed, measures = NEVER, set()
        for track in vitals.tracks():
            if track.measure.name not in MEASURES:
                continue
            if track.source.interval_s is None:
                observed = max(observed, track.arrived)
            if now < track.expires:
                measures.add(track.measure.name)
        if observed != self._observed:
            # Several may have come since the last look, and only the store has them all.
            self.recall_at = min(self.recall_at, now)
        if (observed, measures) != (self._observed, self._measures):
            self._observed, self._measures, self._scored = observed, measures, NEVER
        return self.recalled and not 0 <= now - self._scored < REFRESH_S

    def sample(self, vitals: VitalsAnalyser, now: float) -> tuple[Chart, list[Track]]:
        """Add the newest readings to the history. Return it, and the tracks that still count."""
        tracks = {name: track for name, track in vitals.latest(now).items() if name in _SAMPLED}
        new: defaultdict[float, dict[str, float]] = defaultdict(dict)
        for name, track in tracks.items():
            if track.good_time != self._sampled.get(name):
                self._sampled[name] = track.good_time
                new[track.good_time][name] = track.good
        self._history.add(new, now)
        self.last_turn = now
        self._scored, self.recall_at = now, min(self.recall_at, now + RECALL_S)
        return self._history.chart, [track for track in tracks.values() if now < track.expires]

    def take(self, risk: Risk | None, high: float, tracks: list[Track]) -> None:
        """Follow a new score. Imported history informs one, but cannot make one by itself."""
        live = vitals_among(track.measure.name for track in tracks)
        missing = tuple(vital for vital in VITALS if vital not in live)
        self.latest = replace(risk, missing=missing) if risk and live else None
        self.rules.note(self.latest, high, tracks)

    def remember(self, stored: Chart | None, until: float) -> None:
        """Take the history that the store gave, or go on from memory if it gave none."""
        if self.recall_at == NEVER:
            return  # The chart was corrected while it was being read.
        if stored is not None:
            self._history.replace(stored, until)
            self._sampled.clear()
        self.recalled, self._scored = True, NEVER

    def shift(self, seconds: float) -> None:
        """Follow a change of the gateway's clock."""
        self._history.shift(seconds)
        self.rules.shift(seconds)
        self.recall_at += seconds
