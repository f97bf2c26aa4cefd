"""Follows one beacon from room to room. Times are steady seconds, and levels a sighting's."""

import math
from collections import deque
from typing import NamedTuple

from fogward.domain.time import HOUR, MINUTE

SMOOTHING_S = 5.0
MARGIN_DB = 4.0
DWELL_S = 5.0
"""Another room takes over once it has been louder by the margin for this long."""
IN_ROOM_DB = -30.0
"""About 12 m of open ward. A beacon that is fainter everywhere is in no known room."""
FADES_AFTER_S, FADE_DB_PER_S = 11.0, 1.0
"""A receiver says nothing of a beacon that has left, so two missed reports count against it."""
STALE_S = 30.0

STILL_AFTER_S, STILL_DB = 10 * MINUTE, 4.5
LONGEST_STAY_S = 2 * HOUR
_SAMPLE_S = 30.0
_SAMPLES = int(STILL_AFTER_S / _SAMPLE_S)


class Level(NamedTuple):
    db: float
    time: float

    def at(self, now: float) -> float:
        return self.db - FADE_DB_PER_S * max(0.0, now - self.time - FADES_AFTER_S)


class Track:
    def __init__(self, now: float) -> None:
        self.heard = self.since = now
        """When any receiver last heard it, and when it came to where it is."""
        self.levels: dict[str, Level] = {}
        """Smoothed, by the id of each room that hears it."""
        self.samples: deque[float] = deque(maxlen=_SAMPLES)
        """Its mean level in its room for each half minute, which tells if it is carried."""
        self._room: str | None = None
        self._challenged: float | None = None
        self._sample_began, self._total, self._count = now, 0.0, 0
        self._flat = False

    def hear(self, room_id: str, db: float, now: float) -> None:
        self.expire(now)
        if room_id == self._room:
            self._sample(db, now)
        if last := self.levels.get(room_id):
            # Weighted by time, so that a receiver that reports more often gains nothing by it.
            db += (last.db - db) * math.exp((last.time - now) / SMOOTHING_S)
        self.levels[room_id], self.heard = Level(db, now), now
        self._settle(now)

    def expire(self, now: float) -> None:
        self.levels = {key: each for key, each in self.levels.items() if now - each.time <= STALE_S}
        if not self.levels:
            self._challenged = None
            if self._room:
                self._move(None, now)

    def room(self, now: float) -> str | None:
        """Return the id of its room, unless that has not heard it lately."""
        level = self.levels.get(self._room or "")
        return self._room if level and now - level.time <= STALE_S else None

    def is_still(self, now: float) -> bool:
        """Say whether it seems to have been put down. A body that moves changes its signal."""
        return self._flat or now - self.since > LONGEST_STAY_S

    def _settle(self, now: float) -> None:
        scores: dict[str | None, float] = {key: each.at(now) for key, each in self.levels.items()}
        scores[None] = IN_ROOM_DB
        best = max(scores, key=scores.__getitem__)
        margin = MARGIN_DB if self._room else 0.0
        if scores[best] <= scores.get(self._room, -math.inf) + margin:
            self._challenged = None
        elif self._challenged is None:
            self._challenged = now
        elif now - self._challenged >= DWELL_S:
            self._move(best, now)

    def _move(self, room_id: str | None, now: float) -> None:
        self._room, self.since, self._challenged, self._flat = room_id, now, None, False
        self._sample_began, self._total, self._count = now, 0.0, 0
        self.samples.clear()

    def _sample(self, db: float, now: float) -> None:
        self._total, self._count = self._total + db, self._count + 1
        if now - self._sample_began < _SAMPLE_S:
            return
        self.samples.append(self._total / self._count)
        self._sample_began, self._total, self._count = now, 0.0, 0
        if len(self.samples) == _SAMPLES:
            # The tenth at each end is left out, as people who pass a desk shade it for a moment.
            ranked, tenth = sorted(self.samples), _SAMPLES // 10
            self._flat = ranked[-1 - tenth] - ranked[tenth] < STILL_DB
