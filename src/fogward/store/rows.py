"""The shapes that pass into and out of the log."""

from typing import NamedTuple

from msgspec import Struct, json
from msgspec.structs import replace

from fogward.domain.measures import ALL_MEASURES, MEASURES
from fogward.domain.recordings import Samples, Signal
from fogward.domain.time import EARLIEST

MEASURE_NAMES = {measure.code: name for name, measure in MEASURES.items()}
"""The vital signs, by code."""
STORED_NAMES = {measure.code: name for name, measure in ALL_MEASURES.items()}

BY_ARRIVAL = 1
"""Flag: timed by its arrival, because the device gave no time or a useless one."""
CORRECTED = 2
"""Flag: timed by the device's clock, less that clock's steady error."""
HISTORY = 4
"""Flag: imported, or of unknown age. It never alarms and never shows as live."""
DERIVED = 8
"""Flag: worked out by an analyser, not sent by the device."""
AGAIN = 16
"""Flag: a chunk that was pruned and has been sent again. It is not analysed twice."""


class Envelope(Struct, gc=False):
    """What is known of a message apart from its values. Times are Unix seconds."""

    source: str
    """A device's id, or a name for another way in, such as entry by hand."""
    patient_id: str | None
    time: float
    arrived: float
    stamp: float | None = None
    """The time that the device gave."""
    flags: int = 0
    boot: str | None = None
    counter: int | None = None
    """With `boot`, the device's own number for the message. It identifies a repeat."""

    @property
    def timed(self) -> bool:
        """Whether its time and a value identify a repeat."""
        return self.stamp is not None and not self.flags & BY_ARRIVAL

    @property
    def identifying_ms(self) -> int:
        """The device's own time, unless that counts from its start and so comes round again."""
        stamp = self.stamp
        return round((stamp if stamp and stamp >= EARLIEST else self.time) * 1000)

    def later(self, seconds: float) -> "Envelope":
        stamp = None if self.stamp is None else self.stamp + seconds
        return replace(self, time=self.time + seconds, stamp=stamp)


class Chunk(NamedTuple):
    """A stored run of waveform samples."""

    id: int
    source: str
    patient_id: str | None
    time: float
    arrived: float
    flags: int
    fs: float
    samples: Samples
    signal: Signal = "ecg"

    @property
    def end(self) -> float:
        return self.time + len(self.samples) / self.fs


class Reading(NamedTuple):
    """A stored number."""

    id: int
    measure: str
    time: float
    number: float
    source: str
    arrived: float
    stamp: float | None
    flags: int
    first_chart: str
    """The chart that it went on when it arrived."""


def millis(seconds: float) -> int:
    return round(seconds * 1000)


def as_json(value: object) -> str:
    """Return a value as text for SQLite, which would take bytes for a blob."""
    return json.encode(value).decode()
