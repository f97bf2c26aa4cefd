"""Watches one device: is it sending, and is what it sends of use?"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from fogward.analysis import sensor_rules
from fogward.analysis.sensor_rules import SensorState
from fogward.analysis.tracks import NEVER, Source, Track, silent_after
from fogward.devices.clocks import DeviceClock
from fogward.domain.conditions import Condition, Sign, Verdict, Verdicts
from fogward.domain.limits import limits_for
from fogward.domain.measures import MEASURES
from fogward.domain.records import URGENCY, Device, Evidence, Priority
from fogward.domain.time import MINUTE, moment, span
from fogward.gateway.battery import BatteryWatch

SIGNAL_LOST_DELAY_S = 30.0
BAD_DATA_STANDS_S = MINUTE
PLACE_WITHIN_S: dict[Priority, float] = {"high": 15, "medium": MINUTE, "low": 10 * MINUTE}
"""How long a shared device's reading may wait: beyond a critical limit, beyond a limit, within."""

_BY_LEVEL: tuple[Priority, ...] = ("low", "medium", "high")
_ADULT_LIMITS = limits_for(None)


@dataclass(slots=True)
class DeviceWatch:
    device: Device
    source: Source
    clock: DeviceClock
    heard: float
    """When its last valid, live reading came, or else when watching began. On the steady clock."""
    clock_changed: float
    last_reading: float | None = None
    ends: dict[str, float] = field(default_factory=dict)
    """When the newest chunk of each waveform ended."""
    sensors: dict[str, SensorState] = field(default_factory=dict)
    """Its PPG and its motion, by signal."""
    refused: tuple[float, str] | None = None
    """When it last sent something that was set aside, and the cause."""
    unread: tuple[float, str] | None = None
    """When a field beside its vital signs last could not be read, and the cause."""
    battery: BatteryWatch = field(default_factory=BatteryWatch)
    unplaced: deque[tuple[Priority, float, Evidence]] = field(
        default_factory=lambda: deque(maxlen=1000)
    )
    """A shared device's waiting readings: how urgent each is, and when it arrived."""

    @classmethod
    def begin(cls, device: Device, steady: float) -> "DeviceWatch":
        source = Source(device.id, device.interval_s)
        return cls(
            device, source, DeviceClock(device.clock_offset_s), steady, device.added.timestamp()
        )

    def is_silent(self, steady: float) -> bool:
        interval_s = self.device.interval_s
        return interval_s is not None and steady - self.heard >= silent_after(interval_s)

    def verdicts(self, lost: list[Track], now: float, steady: float) -> Verdicts:
        """Return the technical verdicts. `lost` are the measures it has stopped sending."""
        silent = self.is_silent(steady)
        # With no pulse the PPG has an alarm of its own, and its breathing comes and goes.
        pulsing = "ppg" in self.sensors and self.sensors["ppg"].quality == "good"
        lost = [t for t in lost if not t.source.from_ppg or (pulsing and t.measure.name == "spo2")]
        verdicts: Verdicts = {
            "device_silent": self._silence(now, steady) if silent else self._sending(),
            "signal_lost": Sign.UNSURE if silent else self._lost(lost, now),
            "device_clock": self._wrong_clock(),
            "bad_data": self._bad_data(now),
            "battery_low": self.battery.verdict(self.device, now),
        }
        heard = self.device.interval_s and self.last_reading
        for state in self.sensors.values():
            verdicts |= sensor_rules.device_verdicts(state, now, heard)
        return verdicts

    def note_unplaced(
        self, time: float, arrived: float, numbers: Mapping[str, float | None]
    ) -> None:
        """With the patient unknown, only an adult's limits can say what is urgent."""
        for name, number in numbers.items():
            if number is not None:
                level = _ADULT_LIMITS[name].level(number) if name in _ADULT_LIMITS else 0
                measure = MEASURES[name]
                evidence = Evidence(
                    time=moment(time), measure=name, value=measure.value(number), unit=measure.unit
                )
                self.unplaced.append((_BY_LEVEL[abs(level)], arrived, evidence))

    def sharing_verdicts(self, now: float) -> Verdicts:
        """Return the verdicts on a shared device, whose readings nobody watches until placed."""
        verdicts: Verdicts = {"bad_data": self._bad_data(now), "readings_waiting": Sign.CLEAR}
        verdicts["battery_low"] = self.battery.verdict(self.device, now)
        overdue = [each for each in self.unplaced if now - each[1] >= PLACE_WITHIN_S[each[0]]]
        if overdue:
            priority, arrived, evidence = max(overdue, key=lambda each: (URGENCY[each[0]], each[1]))
            value = f"{evidence.value:g}" if type(evidence.value) is float else evidence.value
            said = f"{MEASURES[evidence.measure or ''].label} {value} {evidence.unit}".strip()
            reason = f"has a reading that waits for its patient: {said}. Place it on Rounds"
            # Each later abnormal reading may be another patient's, so it counts as worse.
            severity = 0 if priority == "low" else arrived
            verdicts["readings_waiting"] = self._condition(
                priority, reason, evidence, None, severity
            )
        return verdicts

    def _sending(self) -> Sign:
        # Nothing heard since a restart is no proof that a silence has ended.
        unproven = self.last_reading is None and self.device.interval_s is not None
        return Sign.UNSURE if unproven else Sign.CLEAR

    def _silence(self, now: float, steady: float) -> Condition:
        reason = "has stopped sending readings. Check the patient, the sensor and its power"
        return self._condition("medium", reason, Evidence(time=moment(now - steady + self.heard)))

    def _lost(self, lost: list[Track], now: float) -> Verdict:
        # If nothing at all has come since, it is the device that is silent.
        lasting = [
            track
            for track in lost
            if now - track.expires >= SIGNAL_LOST_DELAY_S
            and track.expires <= (self.last_reading or NEVER)
        ]
        if not lasting:
            return Sign.UNSURE if lost or self.last_reading is None else Sign.CLEAR
        newest = max(lasting, key=lambda track: track.expires)
        # A monitor gives no number for a heart or a breath that has stopped, either.
        grave = any(t.level or t.measure.name in ("heart_rate", "resp_rate") for t in lasting)
        labels = ", ".join(track.measure.label for track in lasting)
        return self._condition(
            "medium" if grave else "low",
            f"has no signal for: {labels}. Check the patient, then the sensor",
            Evidence(
                time=moment(newest.time),
                measure=newest.measure.name,
                value=newest.number,
                unit=newest.measure.unit,
            ),
            # A sensor may be off on purpose, so a person can close this.
            learned=newest.expires + SIGNAL_LOST_DELAY_S,
            severity=len(lasting),
        )

    def _wrong_clock(self) -> Verdict:
        offset = self.clock.offset
        if offset is None:
            return Sign.CLEAR
        wrong = f"{span(abs(offset))} {'behind' if offset > 0 else 'ahead'}"
        reason = f"has a clock that is {wrong}, so its readings are timed by their arrival"
        return self._condition("low", reason, None, learned=self.clock_changed)

    def _bad_data(self, now: float) -> Verdict:
        """A spot reading that was set aside leaves no silence behind, so it needs its own alarm."""
        if self.refused is None:
            return Sign.UNSURE if self.last_reading is None else Sign.CLEAR
        time, cause = self.refused
        if (self.last_reading or NEVER) > time and now - time > BAD_DATA_STANDS_S:
            return Sign.CLEAR
        reason = f"sent a reading that could not be used: {cause}"
        return self._condition("low", reason, Evidence(time=moment(time)), learned=time)

    def _condition(
        self,
        priority: Priority,
        reason: str,
        evidence: Evidence | None,
        learned: float | None = None,
        severity: float = 0,
    ) -> Condition:
        said = f"{self.device.name} {reason}."
        return Condition(
            priority, said, evidence, self.device.id, severity, technical=True, learned=learned
        )
