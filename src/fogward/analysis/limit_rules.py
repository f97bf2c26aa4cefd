"""When a measure beyond its limits is an alarm, and when that alarm has ended."""

from collections.abc import Collection
from typing import NamedTuple

from fogward.analysis.tracks import ALWAYS_STREAMED, Track
from fogward.domain.conditions import Condition, Sign, Verdict, worst
from fogward.domain.records import Evidence
from fogward.domain.time import MINUTE, moment

HIGH_DELAY_S = 10.0
MEDIUM_DELAY_S = 30.0
"""How long a continuous value must stay beyond a critical limit, or a limit, to alarm."""
SLOWEST_STREAM_S = MINUTE
"""Up to this interval, medium priority also waits for a second reading, and so does an ending."""

CLEAR_S = 10.0
"""A continuous alarm ends when the value has been in range this long and is clear of the limit
by its margin, or has been in range for `HOVER_S` however close."""
HOVER_S = 5 * MINUTE

BACKLOG_S = 3.0
"""Late readings wait this long, since the rest of their backlog may overtake them."""

SPOT_STANDS_S = 2 * MINUTE
"""A stream overtakes a spot reading only after this, so the two can disagree out loud."""


class _Steps(NamedTuple):
    margin: float
    worse_low: float
    worse_high: float


_STEPS = {
    "heart_rate": _Steps(5, 8, 20),
    "pulse_rate": _Steps(5, 8, 20),
    "resp_rate": _Steps(2, 3, 8),
    "spo2": _Steps(2, 5, 5),
    "systolic": _Steps(5, 10, 20),
    "diastolic": _Steps(5, 10, 15),
    "mean_pressure": _Steps(5, 10, 15),
    "temperature": _Steps(0.3, 1, 1),
    "glucose": _Steps(0.3, 0.5, 5),
    "consciousness": _Steps(0, 1, 1),
    "room_temperature": _Steps(1, 4, 4),
    "skin_conductance": _Steps(0.5, 1, 10),
}


def delays(name: str, interval_s: float | None) -> tuple[float, float]:
    """Return the delays for medium and for high priority, for a source that sends this often."""
    wait_s = _next_reading_s(interval_s) if name in ALWAYS_STREAMED else 0
    return max(MEDIUM_DELAY_S, wait_s), HIGH_DELAY_S


def _next_reading_s(interval_s: float | None) -> float:
    """Return how long a second opinion takes from a slow stream, or 0 if that is too long."""
    return 1.5 * interval_s if interval_s and interval_s <= SLOWEST_STREAM_S else 0


def kind_of(name: str, side: int) -> str:
    """Return the kind of alarm for a measure on the low (-1) or high (1) side."""
    # Consciousness is numbered upwards from alert, so a high number is a low level.
    return f"{name}_{'low' if side < 0 or name == 'consciousness' else 'high'}"


def severity(name: str, level: int, number: float) -> float:
    """Return how bad a value on one side of its limits is, in steps that count as worse."""
    steps = _STEPS[name]
    return -number / steps.worse_low if level < 0 else number / steps.worse_high


def judge(tracks: Collection[Track], side: int, now: float) -> Verdict | None:
    """Return the verdict of all sources on one side of one measure, or None if it is unknown."""
    tracks = [track for track in tracks if _has_a_say(track, side, now)]
    if not tracks:
        return None
    newest = max(tracks, key=lambda track: track.time)
    verdicts = [
        _judge_current(track, side, now)
        for track in tracks
        if now < track.expires and not track.source.derived and not _overtaken(track, tracks)
    ]
    if newest.level * side > 0 and now >= newest.expires and not newest.source.derived:
        # The last thing known was bad. Older or absent good news cannot end that.
        # One wild value just before a signal is lost is how a probe falls off.
        believed = newest.good_time == newest.time
        if abs(newest.level) == 2 and believed and _has_waited(newest, now):
            verdicts.append(_condition(newest, 2 * side, holds=False))
        return found if isinstance(found := worst(*verdicts), Condition) else None
    if not verdicts and now < newest.expires and newest.level * side <= 0:
        return Sign.CLEAR
    return worst(*verdicts) if verdicts else None


def _has_a_say(track: Track, side: int, now: float) -> bool:
    """An unverified value can raise a low alarm, and is silent once it could end one."""
    if not track.unverified:
        return True
    just_back = now < track.expires and track.own_time(now) - track.beyond.changed < CLEAR_S
    return side < 0 and (track.level < 0 or (just_back and not track.level))


def _overtaken(track: Track, tracks: Collection[Track]) -> bool:
    return not track.streaming and any(
        other.time > track.time + (SPOT_STANDS_S if other.streaming else 0)
        for other in tracks
        if not other.unverified
    )


def _has_waited(track: Track, now: float) -> bool:
    if track.late and now - track.arrived < BACKLOG_S:
        return False
    return track.source.interval_s is None or track.critical.lasted(track.own_time(now))


def _judge_current(track: Track, side: int, now: float) -> Verdict:
    time = track.own_time(now)
    if track.level * side > 0:
        holds = not (track.late and track.streaming)
        if _has_waited(track, now):
            return _condition(track, track.level, holds=holds)
        if track.source.interval_s is not None and holds and track.beyond.lasted(time):
            return _condition(track, side, holds=True)
        return Sign.UNSURE
    if not track.streaming or track.level:
        return Sign.CLEAR
    calm_for = time - track.beyond.changed
    nearer = track.number + side * _STEPS[track.measure.name].margin
    clear_of_limit = track.limit.level(nearer) * side <= 0
    needed = max(CLEAR_S, _next_reading_s(track.source.interval_s)) if clear_of_limit else HOVER_S
    return Sign.CLEAR if calm_for >= needed else Sign.UNSURE


def _condition(track: Track, level: int, *, holds: bool) -> Condition:
    measure = track.measure
    bound = track.limit.bound(level)
    critical = "critical " if abs(level) == 2 else ""
    if bound is None:  # Only a critical limit is set on this side.
        bound, critical = track.limit.bound(track.level), "critical "
    assert bound is not None
    if measure.choices:
        reason = f"{measure.label} is {measure.say(track.number)} on the ACVPU scale."
    else:
        reason = (
            f"{measure.label} {measure.say(track.number)} is "
            f"{'below' if level < 0 else 'above'} the {critical}limit of {bound:g}."
        )
    reached = track.good
    if level != track.level:
        # On its way to high priority. To call it worse now would sound twice within seconds.
        reached = bound
    return Condition(
        "high" if abs(level) == 2 else "medium",
        reason,
        Evidence(
            time=moment(track.time),
            measure=measure.name,
            value=measure.value(track.number),
            unit=measure.unit,
            limit=None if measure.choices else bound,
        ),
        device_id=track.source.id,
        severity=severity(measure.name, level, reached),
        learned=None if holds else track.arrived,
        happened=track.time if track.late else None,
    )
