"""Watches the gateway itself: its disk, its store, its analysers, its clock and its backups."""

import shutil
from collections.abc import Callable
from datetime import UTC, datetime

import apsw

from fogward.care.alarms import AlarmBook
from fogward.domain.conditions import Condition, Sign, Verdict, Verdicts
from fogward.domain.records import Priority
from fogward.domain.time import DAY, LATE_AFTER, MINUTE, Clock, span
from fogward.gateway.backups import Backups
from fogward.gateway.monitor import Monitor
from fogward.gateway.pruner import Pruner, low_disk
from fogward.gateway.waveforms import WaveformStage
from fogward.store.database import DAMAGE
from fogward.store.store import Store

GATEWAY = ""
"""The subject of the gateway's own alarms."""

CRITICAL_DISK_BYTES = 100 << 20
FEW_DAYS, VERY_FEW_DAYS = 7.0, 2.0
JUMP_S = 5.0
_NO_EARLIER_THAN = datetime(2025, 1, 1, tzinfo=UTC).timestamp()


class SystemWatch:
    def __init__(
        self,
        store: Store,
        monitor: Monitor,
        waveforms: WaveformStage,
        pruner: Pruner,
        backups: Backups,
        alarms: AlarmBook,
        clock: Clock,
    ) -> None:
        self._store, self._monitor, self._waveforms = store, monitor, waveforms
        self._pruner, self._backups = pruner, backups
        self._alarms, self._clock = alarms, clock
        self._lead = self._most_lead = clock.now() - clock.steady()
        self._jump: Condition | None = None
        self._damage: dict[object, Condition] = {}
        self.disk = shutil.disk_usage(store.path.parent)
        self.verdicts: Verdicts = {}
        self.more_verdicts: list[Callable[[], Verdicts]] = [pruner.verdicts]
        """Each gives what another part, such as the channels, says of itself."""
        self.behind = max(0.0, store.log.last_time - clock.now())
        """How far the clock was, at start-up, behind the last thing stored."""
        if self.behind > LATE_AFTER:
            self._note_jump(-self.behind)

    def clock_jump(self) -> float:
        """Return how far the date has jumped since the last call, or 0."""
        lead = self._clock.now() - self._clock.steady()
        jump, self._lead = lead - self._lead, lead
        self._most_lead = max(self._most_lead, lead)
        if abs(jump) > LATE_AFTER:
            self._note_jump(jump)
        return jump if abs(jump) > JUMP_S else 0.0

    def set_back(self) -> float:
        """Return how far the date has gone back since the start, even once its alarm is closed."""
        return max(0.0, self._most_lead - self._clock.now() + self._clock.steady())

    def doubts_clock(self) -> bool:
        return "gateway_clock" in self._alarms.of(GATEWAY)

    @property
    def days_left(self) -> float | None:
        growth = self._pruner.growth
        return None if growth is None else growth.days_left(self.disk.free, self._pruner.days)

    def review(self) -> None:
        self.disk = shutil.disk_usage(self._store.path.parent)
        self.verdicts = {
            "disk_full": self._disk(),
            "store_failed": self._saving(),
            "store_damaged": self._damaged(),
            "analyser_stalled": self._analysis(),
            "gateway_clock": self._date(),
            "backup_overdue": self._backups.verdict(),
        }
        for more in self.more_verdicts:
            self.verdicts |= more()
        self._alarms.report(GATEWAY, None, self.verdicts)

    def _disk(self) -> Verdict:
        if isinstance(self._store.log.recent_failure, apsw.FullError):
            return _alarm(
                "high", "The disk is full. Readings are watched, but not saved. Free some space."
            )
        low = low_disk(self.disk.total)
        free, days = self.disk.free, self.days_left
        if free < low:
            priority: Priority = "high" if free < CRITICAL_DISK_BYTES else "medium"
            return _alarm(priority, f"The disk is nearly full: {free >> 20:,} MB are left.")
        if days is not None and days < FEW_DAYS:
            return _alarm(
                "medium" if days < VERY_FEW_DAYS else "low",
                f"The disk will be full in about {span(days * DAY)}. "
                "Free some space, or keep waveforms for less time.",
            )
        ample = free > 1.1 * low and (days is None or days > 1.2 * FEW_DAYS)
        return Sign.CLEAR if ample else Sign.UNSURE

    def _saving(self) -> Verdict:
        failure = self._store.log.recent_failure
        if failure is None or isinstance(failure, (apsw.FullError, *DAMAGE)):
            return Sign.CLEAR
        return _alarm("high", f"Readings are watched, but cannot be saved: {failure}.")

    def _damaged(self) -> Verdict:
        kept = self._store.damaged
        if kept is None:
            return Sign.UNSURE
        reason = (
            f"The store was damaged, and is kept as {kept.name}. Monitoring goes on in a new one, "
            "without the earlier readings. Check that each patient and device is as it should be."
        )
        return self._damage.setdefault(kept, _alarm("high", reason, self._clock.now()))

    def _analysis(self) -> Verdict:
        fault = self._waveforms.fault
        if self._clock.steady() - self._monitor.failed < MINUTE:
            fault = "The vital-signs analyser is failing"
        if fault is None:
            return Sign.CLEAR if self._waveforms.ready else Sign.UNSURE
        return _alarm("high", f"{fault}, so alarms may be missed. Watch the patients directly.")

    def _date(self) -> Verdict:
        if self._clock.now() < _NO_EARLIER_THAN:
            return _alarm(
                "medium", "The gateway's date is wrong. Alarms work, but times are not true."
            )
        return self._jump or Sign.CLEAR

    def _note_jump(self, seconds: float) -> None:
        jump = f"{span(abs(seconds))} {'forwards' if seconds > 0 else 'backwards'}"
        reason = f"The gateway's clock has jumped {jump}. Check its date and time, then close this."
        self._jump = _alarm("medium", reason, self._clock.now())


def _alarm(priority: Priority, reason: str, learned: float | None = None) -> Condition:
    return Condition(priority, reason, technical=True, learned=learned)
