"""How each change to an alarm changes its climb."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from fogward.care.alarms import REMIND_AFTER
from fogward.domain.messages import Climb, Pace, Topic
from fogward.domain.records import URGENCY, Alarm, new_id
from fogward.gateway.messages import wording

CHANNEL_FAILED = "channel_failed"
SLOWEST_REMINDER = timedelta(hours=2)


def followed(
    climb: Climb, alarm: Alarm, action: str, pace: Pace, now: datetime, *, spot: bool
) -> Climb:
    """Return the climb with an alarm's new version in it. `spot` is for a single reading's."""
    others = tuple(topic for topic in climb.topics if topic.alarm_id != alarm.id)
    before = next((topic for topic in climb.topics if topic.alarm_id == alarm.id), None)
    if before and not _sounds_afresh(before, alarm, action):
        unanswered = before.owed and alarm.state != "acknowledged" and not alarm.closed_by
        topic = _topic(alarm, before.sounding, before.time, unanswered)
        quiet = before.quiet_until if alarm.state == "active" else None
        return _with(climb, others, replace(topic, reminders=before.reminders, quiet_until=quiet))
    evidence = alarm.evidence.time if alarm.evidence else now
    recurred = before is not None and action != "still present"
    time = alarm.happened or (evidence if recurred else before.time if before else alarm.started)
    # Someone who keeps pressing the help button must not keep putting the codes out of date.
    same = before if before and before.state == "active" and action == "returned" else None
    topic = _topic(alarm, same.sounding if same else new_id(), time, owed=alarm.state == "active")
    if before and spot and action == "still present":
        # Nothing new is known, so each such message waits twice as long as the last.
        wait = min(REMIND_AFTER * 2 ** min(before.reminders, 10), SLOWEST_REMINDER) - REMIND_AFTER
        topic = replace(topic, reminders=before.reminders + 1)
        topic = replace(topic, owed=False, quiet_until=now + wait) if wait else topic
    if not topic.owed:
        return _with(climb, others, topic)
    first = now + timedelta(seconds=pace.first_s)
    calling = [each for each in climb.topics if each.calling]
    if not calling:
        climb = _from_the_top(climb, first)
    elif not climb.tried:
        climb = replace(climb, due=min(climb.due, first))
    elif before or _is_graver(alarm, calling):
        # The timer runs on. Were it reset, a patient who kept worsening would never get past
        # a first contact who does not answer.
        due = min(climb.due, now + timedelta(seconds=pace.next_s))
        climb = replace(climb, due=due, round=0, again=True)
    return _with(climb, others, topic)


def reminded(climb: Climb, now: datetime) -> Climb:
    """Return the climb with the reminders that have waited their time calling again."""
    topics = tuple(
        replace(topic, quiet_until=None, owed=True)
        if topic.quiet_until and topic.quiet_until <= now
        else topic
        for topic in climb.topics
    )
    if topics != climb.topics and not any(topic.calling for topic in climb.topics):
        climb = _from_the_top(climb, now)
    return replace(climb, topics=topics)


def _from_the_top(climb: Climb, due: datetime) -> Climb:
    return replace(climb, due=due, tried=(), round=0, again=False, awaiting=(), put_off=False)


def _sounds_afresh(before: Topic, alarm: Alarm, action: str) -> bool:
    news = action == "worse" or (action == "returned" and alarm.latching)
    return alarm.state == "active" and (news or before.state != "active")


def _is_graver(alarm: Alarm, group: list[Topic]) -> bool:
    """An arrest is news even to someone who has been told of a high alarm for a slow heart."""
    arrest = alarm.latching and alarm.priority == "high"
    return arrest or URGENCY[alarm.priority] > URGENCY[wording.most_urgent(group)]


def _with(climb: Climb, others: tuple[Topic, ...], topic: Topic) -> Climb:
    if topic in climb.topics:
        return climb
    return replace(climb, topics=(*others, topic))


def _topic(alarm: Alarm, sounding: str, time: datetime, owed: bool) -> Topic:
    outcome, outcome_time = _outcome(alarm)
    return Topic(
        alarm_id=alarm.id,
        sounding=sounding,
        priority=alarm.priority,
        what=wording.what(alarm),
        time=time,
        place=(alarm.ward, alarm.bed),
        state=alarm.state,
        paused=alarm.paused_until is not None,
        outcome=outcome,
        outcome_time=outcome_time,
        about_channels=alarm.kind == CHANNEL_FAILED,
        owed=owed,
    )


def _outcome(alarm: Alarm) -> tuple[str | None, datetime | None]:
    if alarm.retracted:
        return "withdrawn as a mistake", alarm.closed
    if alarm.closed:
        return f"closed by {alarm.closed_by}" if alarm.closed_by else "ended", alarm.closed
    if alarm.state == "acknowledged":
        return f"not ended, acknowledged by {alarm.acknowledged_by}", alarm.acknowledged
    if alarm.paused_until:
        return "not ended, paused", None
    return None if alarm.holds else "still open", None
