"""The life of an alarm: raised, acknowledged, paused, sounded again, closed."""

from collections.abc import Callable, Container, Iterable
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from fogward.care.causes import say_the_same, share_a_cause
from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.records import URGENCY, Alarm, new_id
from fogward.domain.time import MINUTE, Clock, moment

REMIND_AFTER = timedelta(minutes=10)
MAX_PAUSE_S = 10 * MINUTE
_GRAVITY = {"vt": 1, "asystole": 2, "heart_rate_zero": 2, "vf": 3}

Save = Callable[[Alarm, str, str | None], object]
"""Keeps a new version of an alarm, given what happened to it and who did that."""


class AlarmBook:
    """Holds the open alarms: at most one for each subject and kind.

    Analysers say what is true now, as often as they like, and the book works out what changed.
    That makes a restart or a replayed message harmless.
    """

    def __init__(self, alarms: Iterable[Alarm], save: Save, clock: Clock) -> None:
        """`alarms` are the open ones, and any closed ones that must not be raised again."""
        self._save = save
        self._clock = clock
        self._open: dict[str, dict[str, Alarm]] = {}
        self._by_patient: dict[str | None, dict[str, Alarm]] = {}
        self._last_silent: str | None = None
        self._closed: dict[tuple[str, str], float] = {}
        self.place_of: Callable[[str], tuple[str | None, str | None]] = lambda _: (None, None)
        """Gives a patient's ward and bed."""
        self.on_change: Callable[[], None] = lambda: None
        for alarm in alarms:
            self._file(alarm)

    def open(self) -> list[Alarm]:
        """Return the open alarms, most urgent first."""
        alarms = (alarm for alarms in self._open.values() for alarm in alarms.values())
        return sorted(alarms, key=_rank)

    def of(self, subject: str) -> dict[str, Alarm]:
        """Return a subject's open alarms, by kind."""
        return self._open.get(subject, {})

    def report(self, subject: str, patient_id: str | None, verdicts: Verdicts) -> None:
        """Bring a subject's alarms into line with all that is known of it."""
        alarms = self.of(subject)
        for kind, alarm in list(alarms.items()):
            verdict = verdicts.get(kind)
            if isinstance(verdict, Condition):
                self._continue(alarm, verdict)
            elif verdict is Sign.CLEAR and not alarm.latching:
                self._close(alarm, "ended", None)
            elif verdict is Sign.UNBROKEN:
                if not alarm.holds:
                    self._change(alarm, "not shown to have ended", holds=True)
            elif verdict is not Sign.UNSURE and alarm.holds:
                self._change(alarm, "ended" if verdict else "no longer known", holds=False)
        for kind, verdict in verdicts.items():
            if isinstance(verdict, Condition) and kind not in alarms:
                self._raise(subject, patient_id, kind, verdict)

    def call(self, patient_id: str, kind: str, found: Condition) -> None:
        """Sound what a person has asked for. Unlike a verdict it is never a repeat.

        So no time is compared with the last call's, which a clock set back would put in the future.
        """
        alarm = self.of(patient_id).get(kind)
        if alarm is None:
            self._closed.pop((patient_id, kind), None)
            self._raise(patient_id, patient_id, kind, found)
        elif not alarm.sounding or found.happened is None or _is_news(found, alarm):
            self._sound_again(alarm, "returned", **_description(found))

    def tick(self) -> None:
        """End the pauses that are up, and sound again what has been acknowledged for too long."""
        now = self._clock.moment()
        for alarm in self.open():
            if alarm.paused_until and alarm.paused_until <= now:
                alarm = self._change(alarm, "pause ended", paused_until=None)
            waited = alarm.acknowledged and now - alarm.acknowledged >= REMIND_AFTER
            advice = alarm.priority == "low" and not alarm.technical
            if alarm.state == "acknowledged" and alarm.holds and waited and not advice:
                self._change(alarm, "still present", state="active")

    def acknowledge(self, alarm: Alarm, by: str) -> Alarm:
        _require_open(alarm)
        if alarm.state == "acknowledged":
            return alarm
        return self._change(
            alarm,
            "acknowledged",
            by,
            state="acknowledged",
            acknowledged=self._clock.moment(),
            acknowledged_by=by,
            answered=self._answered(alarm),
        )

    def pause(self, alarm: Alarm, seconds: float, by: str) -> Alarm:
        """Silence an alarm on every screen. 0 seconds ends the pause."""
        _require_open(alarm)
        if not seconds >= 0:
            raise InvalidError("seconds must be 0 or more")
        if seconds > MAX_PAUSE_S:
            raise ConflictError(f"an alarm can be paused for {MAX_PAUSE_S:.0f} seconds at most")
        if not seconds:
            return self._change(alarm, "pause ended", by, paused_until=None)
        until = moment(self._clock.now() + seconds)
        return self._change(alarm, "paused", by, paused_until=until, answered=self._answered(alarm))

    def close(self, alarm: Alarm, by: str, action: str = "closed") -> Alarm:
        if alarm.state == "closed":
            return alarm
        if alarm.holds:
            raise ConflictError(f"this alarm cannot be closed while it holds: {alarm.reason}")
        return self._close(replace(alarm, answered=self._answered(alarm)), action, by)

    def withdraw(self, subject: str, why: str, by: str | None, but: Container[str] = ()) -> None:
        """Close all of a subject's alarms, because it is no longer being watched."""
        for alarm in list(self.of(subject).values()):
            if alarm.kind not in but:
                self._close(alarm, why, by)

    def retract(self, alarm: Alarm, by: str) -> None:
        """Close an alarm whose readings have been corrected."""
        self._close(replace(alarm, retracted=True), "readings corrected", by)

    def hand_over(self, alarm: Alarm, patient_id: str, by: str) -> None:
        """Make a patient's alarm another's, unless they have one of that kind already."""
        if own := self.of(patient_id).get(alarm.kind):
            self.retract(alarm, by)
            if alarm.sounding and not own.sounding:
                self._sound_again(own, "unanswered on another record", by)
        else:
            self._unfile(alarm)
            self._change(alarm, "moved to the right patient", by, patient_id=patient_id)

    def repeat_for(self, alarm: Alarm, patient_id: str, by: str) -> None:
        """Raise for the right patient what was raised for the wrong one, unless they have it."""
        if alarm.kind not in self.of(patient_id):
            self._keep(copy_for(alarm, patient_id, *self.place_of(patient_id)), "raised", by)

    def take_back(self, alarm: Alarm, *, watched: bool) -> None:
        """Follow a version that the gateway had lost. An alarm raised since has the first claim."""
        rival = self.of(alarm.subject).get(alarm.kind, alarm)
        if alarm.closed is None and (rival.id != alarm.id or not watched):
            self._close(alarm, "overtaken while it was lost", None)
        else:
            self._keep(alarm, "brought back from the hub", None)

    def follow_clock(self, seconds: float) -> None:
        """Keep pauses and reminders their true length when the gateway's clock jumps."""
        jump = timedelta(seconds=seconds)
        self._closed = {key: time + seconds for key, time in self._closed.items()}
        for alarm in self.open():
            timers = {"paused_until": alarm.paused_until, "acknowledged": alarm.acknowledged}
            if moved := {name: time + jump for name, time in timers.items() if time}:
                self._change(alarm, "clock changed", None, **moved)

    def _raise(self, subject: str, patient_id: str | None, kind: str, found: Condition) -> None:
        if found.learned is not None and found.learned <= self._closed.get((subject, kind), 0):
            return
        ward, bed = self.place_of(patient_id) if patient_id else (None, None)
        alarm = Alarm(
            ward=ward,
            bed=bed,
            patient_id=patient_id,
            kind=kind,
            started=self._clock.moment(),
            technical=found.technical,
            latching=found.latching,
            **_description(found),
        )
        alarm = self._keep(replace(alarm, group=self._group_for(alarm)), "raised", None)
        for other in list(self.of(subject).values()):
            answered = other.state == "acknowledged" and other.holds
            if (
                answered
                and say_the_same(alarm, other)
                and URGENCY[other.priority] >= URGENCY[alarm.priority]
            ):
                answer = {
                    "acknowledged": other.acknowledged,
                    "acknowledged_by": other.acknowledged_by,
                }
                self._change(
                    alarm, "acknowledged with its cause", None, state=other.state, **answer
                )
                return

    def _group_for(self, new: Alarm) -> str:
        others = self._by_patient.get(new.patient_id, {}).values()
        silent = self._last_silent and self.of(self._last_silent).get("device_silent")
        if new.kind == "device_silent":
            self._last_silent = new.subject
        candidates = (*others, silent) if silent else others
        return next((other.group for other in candidates if share_a_cause(new, other)), new.id)

    def _continue(self, alarm: Alarm, found: Condition) -> None:
        holds = found.learned is None
        rise = URGENCY[found.priority] - URGENCY[alarm.priority]
        if rise > 0:
            self._sound_again(alarm, "worse", **_description(found))
        elif rise == 0 and found.severity >= alarm.severity + 1:
            self._change(alarm, "worse", state="active", **_description(found))
        elif rise == 0 and not alarm.holds and alarm.latching and _is_news(found, alarm):
            self._sound_again(alarm, "returned", **_description(found))
        elif holds != alarm.holds:
            self._change(alarm, "returned" if holds else "no longer known", holds=holds)

    def _sound_again(self, alarm: Alarm, action: str, by: str | None = None, **to: Any) -> None:
        self._change(alarm, action, by, state="active", paused_until=None, **to)

    def _answered(self, alarm: Alarm) -> datetime:
        return alarm.answered or self._clock.moment()

    def _close(self, alarm: Alarm, action: str, by: str | None) -> Alarm:
        ending = {"closed": self._clock.moment(), "closed_by": by, "paused_until": None}
        return self._change(alarm, action, by, state="closed", holds=False, **ending)

    def _change(self, alarm: Alarm, action: str, by: str | None = None, **to: Any) -> Alarm:
        return self._keep(replace(alarm, **to), action, by)

    def _keep(self, alarm: Alarm, action: str, by: str | None) -> Alarm:
        self._save(alarm, action, by)
        self._file(alarm)
        self.on_change()
        return alarm

    def _file(self, alarm: Alarm) -> None:
        key = (alarm.subject, alarm.kind)
        if alarm.closed is None:
            self._open.setdefault(alarm.subject, {})[alarm.kind] = alarm
            self._by_patient.setdefault(alarm.patient_id, {})[alarm.id] = alarm
            return
        self._unfile(alarm)
        # One that ended by itself may return on the same knowledge, if what ended it was an error.
        if alarm.closed_by is not None:
            self._closed[key] = max(alarm.closed.timestamp(), self._closed.get(key, 0))

    def _unfile(self, alarm: Alarm) -> None:
        self._by_patient.get(alarm.patient_id, {}).pop(alarm.id, None)
        alarms = self.of(alarm.subject)
        if alarm.kind in alarms and alarms[alarm.kind].id == alarm.id:
            del alarms[alarm.kind]


class CopiedAlarms(AlarmBook):
    """Another gateway's alarms, which only that gateway may judge."""

    def report(self, subject: str, patient_id: str | None, verdicts: Verdicts) -> None:
        pass

    def _keep(self, alarm: Alarm, action: str, by: str | None) -> Alarm:
        return alarm


def copy_for(alarm: Alarm, patient_id: str, ward: str | None, bed: str | None) -> Alarm:
    """Return another patient's alarm as this one's. If it is open, nobody has answered it yet."""
    copy_id = new_id()
    copy = replace(alarm, id=copy_id, group=copy_id, patient_id=patient_id, ward=ward, bed=bed)
    unanswered = dict.fromkeys(("acknowledged", "acknowledged_by", "answered", "paused_until"))
    return copy if alarm.closed else replace(copy, state="active", **unanswered)


def _rank(alarm: Alarm) -> tuple[int, bool, int, datetime]:
    """An arrest goes before the older alarms that led up to it, and so gives its group its name."""
    gravity = _GRAVITY.get(alarm.kind, 0)
    gravity += max(_GRAVITY.values()) * bool(gravity and alarm.holds)
    return -URGENCY[alarm.priority], alarm.state != "active", -gravity, alarm.started


def _description(found: Condition) -> dict[str, Any]:
    return {
        "device_id": found.device_id,
        "priority": found.priority,
        "reason": found.reason,
        "evidence": found.evidence,
        "severity": found.severity,
        "holds": found.learned is None,
        "happened": None if found.happened is None else moment(found.happened),
    }


def _is_news(found: Condition, alarm: Alarm) -> bool:
    """Say whether a latched alarm's condition has come back, if only for a moment."""
    if found.learned is None:
        return True
    return bool(found.evidence and alarm.evidence and found.evidence.time > alarm.evidence.time)


def _require_open(alarm: Alarm) -> None:
    if alarm.state == "closed":
        raise ConflictError("this alarm is already closed")
