"""Alarms, and what people do about them."""

import asyncio
import heapq
from datetime import datetime
from typing import Annotated, Literal

from litestar import get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec import Struct

from fogward.domain.messages import Trail
from fogward.domain.records import Alarm, AlarmState
from fogward.domain.time import moment
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Page,
    Request,
    TheGateway,
    TheSight,
    keeping,
    page,
    read_cursor,
    time_cursor,
)

ALARM = "/api/alarms/{alarm_id:str}"


class Pause(Body, kw_only=True):
    seconds: float = 120


class Change(Struct):
    time: datetime
    action: str
    by: str | None
    note: str | None


@get("/api/alarms", action="view", reach="filters")
async def list_alarms(
    request: Request,
    gateway: TheGateway,
    sight: TheSight,
    patient_id: FromQuery[str | None] = None,
    which: Annotated[AlarmState | Literal["all"] | None, QueryParameter(name="state")] = None,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[Alarm]:
    """List alarms, newest first. Without `state`, all that are not closed."""
    before = read_cursor(after)
    # Open alarms come from memory, so that they show even when the store has failed.
    found = {
        alarm.id: alarm
        for alarm in sight.alarms(gateway.alarms.open())
        if patient_id in (None, "", alarm.patient_id)
        and which in (None, "all", alarm.state)
        and (alarm.started.timestamp(), alarm.id) < before
    }
    await gateway.store.log.settled()
    if which in ("closed", "all"):
        closed = await asyncio.to_thread(
            gateway.store.queries.filed,
            Alarm,
            patient_id,
            before=before,
            current=False,
            limit=limit + 1,
        )
        found |= {alarm.id: alarm for alarm in closed}
    alarms = sorted(found.values(), key=lambda alarm: (alarm.started, alarm.id), reverse=True)
    whole = page(request, alarms, limit, lambda alarm: time_cursor(alarm.started, alarm.id))
    return keeping(whole, sight.alarm)


@get(ALARM, action="view")
async def get_alarm(gateway: TheGateway, alarm_id: FromPath[str]) -> Alarm:
    return await gateway.alarm(alarm_id)


@get(f"{ALARM}/history", action="view")
async def alarm_history(gateway: TheGateway, alarm_id: FromPath[str]) -> Page[Change]:
    """List each change to an alarm, and each message sent about it."""
    await gateway.alarm(alarm_id)
    await gateway.store.log.settled()
    own, sent = [
        await asyncio.to_thread(gateway.store.queries.history, each)
        for each in (alarm_id, Trail.id_for(alarm_id))
    ]
    events = heapq.merge(own, sent, key=lambda event: event.time)
    return Page([Change(moment(e.time), e.action, e.actor, e.note) for e in events])


@post(f"{ALARM}/acknowledge", action="answer_alarms", status_code=200)
async def acknowledge(gateway: TheGateway, who: Caller, alarm_id: FromPath[str]) -> Alarm:
    """Stop the sound. It starts again if the condition worsens or lasts ten more minutes."""
    return await gateway.settled(
        gateway.alarms.acknowledge(await gateway.alarm(alarm_id), who.name)
    )


@post(f"{ALARM}/pause", action="answer_alarms", status_code=200)
async def pause(
    gateway: TheGateway, who: Caller, alarm_id: FromPath[str], data: JSONBody[Pause | None] = None
) -> Alarm:
    """Silence the alarm on every screen, for ten minutes at most. 0 seconds ends a pause."""
    alarm = await gateway.alarm(alarm_id)
    return await gateway.settled(gateway.alarms.pause(alarm, (data or Pause()).seconds, who.name))


@post(f"{ALARM}/close", action="answer_alarms", status_code=200)
async def close(gateway: TheGateway, who: Caller, alarm_id: FromPath[str]) -> Alarm:
    """Close the alarm. Refused while its condition holds."""
    return await gateway.settled(gateway.alarms.close(await gateway.alarm(alarm_id), who.name))


ROUTES = [list_alarms, get_alarm, alarm_history, acknowledge, pause, close]
