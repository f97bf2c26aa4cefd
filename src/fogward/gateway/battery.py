"""A device's battery: its last level, kept in the log, and when it is too low."""

from dataclasses import dataclass

from fogward.analysis.tracks import NEVER
from fogward.domain.conditions import Condition, Sign, Verdict
from fogward.domain.measures import BATTERY
from fogward.domain.records import Device, Evidence
from fogward.domain.time import LATE_AFTER, MINUTE, moment
from fogward.gateway.views import Battery
from fogward.store.log import Log
from fogward.store.queries import FOREVER, Queries
from fogward.store.rows import Envelope

LOW, NEARLY_FLAT, RECOVERED = 20, 5, 25
"""In percent. A level wavers with the load, so the alarm ends some way above where it began."""
_FRESH_S = 10 * MINUTE


def _chart(device_id: str) -> str:
    """A chart that is no patient's, and on which nothing waits to be placed."""
    return f"battery/{device_id}"


@dataclass(slots=True)
class BatteryWatch:
    percent: float | None = None
    time: float = NEVER
    _logged: tuple[float, float] = (NEVER, 0)

    def take(self, log: Log, message: Envelope, percent: float) -> None:
        """Follow a level. It may come every second, so the log gets only what is news."""
        time = min(message.time, message.arrived)
        if time < self.time and message.arrived - time > LATE_AFTER:
            return
        self.percent, self.time = percent, time
        logged_time, logged = self._logged
        if abs(percent - logged) >= 1 or abs(time - logged_time) >= _FRESH_S:
            self._logged = (time, percent)
            row = Envelope(message.source, _chart(message.source), time, message.arrived)
            log.add_readings(row, {BATTERY.name: percent})

    def recall(self, queries: Queries, device_id: str) -> None:
        for reading in queries.newest(_chart(device_id), BATTERY.name, 0, FOREVER, 1):
            if reading.time > self.time:
                self.time, self.percent = self._logged = (reading.time, reading.number)

    def view(self) -> Battery | None:
        percent = self.percent
        return None if percent is None else Battery(percent, moment(self.time), percent <= LOW)

    def verdict(self, device: Device, now: float) -> Verdict:
        if self.percent is None or self.percent >= RECOVERED:
            return Sign.CLEAR
        fresh = now - self.time < _FRESH_S
        if self.percent > LOW:
            return Sign.UNBROKEN if fresh else Sign.UNSURE
        return Condition(
            "medium" if self.percent <= NEARLY_FLAT else "low",
            f"{device.name} has {self.percent:.0f}% of its battery left. Charge or change it.",
            Evidence(time=moment(self.time), value=self.percent, unit=BATTERY.unit),
            device.id,
            technical=True,
            # A device that seldom speaks may have been charged since, so a person can close this.
            learned=None if fresh else self.time,
        )
