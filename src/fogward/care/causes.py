"""Which alarms have one cause, and so are shown as one."""

from fogward.domain.measures import PULSES
from fogward.domain.records import Alarm

TOGETHER_S = 15.0
"""Devices that fall silent within this of each other have most likely lost one network."""

_CAUSES = {
    kind: cause
    for cause, kinds in {
        "fast heart": "vf vt tachycardia heart_rate_high pulse_rate_high",
        "slow heart": "asystole heart_rate_zero bradycardia heart_rate_low pulse_rate_low",
        "low pressure": "systolic_low diastolic_low mean_pressure_low",
        "high pressure": "systolic_high diastolic_high mean_pressure_high",
        "breathing": "spo2_low resp_rate_low resp_rate_high",
        "no signal": "device_silent signal_lost lead_off ecg_unreadable ecg_lost ppg_lost",
        "no store": "disk_full store_failed store_damaged",
    }.items()
    for kind in kinds.split()
}
_PAIRS = [{"news2", "sepsis_risk"}, *({"ecg_doubtful", kind} for kind in ("asystole", "vf"))]
_ONE_FACT = {"fast heart", "slow heart", "low pressure", "high pressure"}


def share_a_cause(one: Alarm, other: Alarm) -> bool:
    if one.patient_id != other.patient_id:
        together = abs((one.started - other.started).total_seconds()) <= TOGETHER_S
        return one.kind == other.kind == "device_silent" and together
    if one.kind in _CAUSES and _CAUSES[one.kind] == _CAUSES.get(other.kind):
        return True
    if {one.kind, other.kind} in _PAIRS:
        return True
    return _is_scored_in(one, other) or _is_scored_in(other, one)


def say_the_same(one: Alarm, other: Alarm) -> bool:
    """Say whether two of a patient's alarms are one fact, seen by two sensors."""
    cause = _CAUSES.get(one.kind)
    return cause in _ONE_FACT and cause == _CAUSES.get(other.kind) and not one.latching


def _is_scored_in(alarm: Alarm, score: Alarm) -> bool:
    """Say whether `score` is a NEWS2 alarm, and `alarm` is about one of its parameters."""
    points = score.evidence.points if score.evidence else None
    measure = alarm.evidence.measure if alarm.evidence and not alarm.technical else None
    return points is not None and ("heart_rate" if measure in PULSES else measure) in points
