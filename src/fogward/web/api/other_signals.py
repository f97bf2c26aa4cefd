"""What devices say of a patient beside the vital signs: room, skin, posture and position."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime

from litestar import get
from litestar.params import FromPath
from litestar.response import Stream
from msgspec import Struct

from fogward.domain.errors import ForbiddenError
from fogward.domain.measures import OTHER_MEASURES, POSITION, WATCHED_OTHERS, Value
from fogward.domain.time import LATE_AFTER, moment
from fogward.gateway.reports.sources import Sources
from fogward.gateway.views import Trend
from fogward.store import signals
from fogward.store.rows import Reading
from fogward.web import access, csv_export
from fogward.web.api.chart import TREND_STEPS, When, trend_period, view_trends
from fogward.web.api.common import Caller, Request, TheGateway
from fogward.web.api.export import Edge, period
from fogward.web.api.patients import PATIENT

_OPEN = [name for name in OTHER_MEASURES if name not in POSITION]
_BATCH = 2000


class Last(Struct, kw_only=True):
    value: Value
    time: datetime
    expired: bool
    """Whether it is too old to describe now."""


class OtherSignals(Struct, kw_only=True):
    latest: dict[str, Last]
    """Each measure's newest reading, whatever the period."""
    trends: list[Trend]
    """A posture has no mean, so its trend holds the last one in each step."""


class Fix(Struct):
    time: datetime
    latitude: float
    longitude: float


class Positions(Struct, kw_only=True):
    latest: Fix | None
    """The newest, whatever the period."""
    track: list[Fix]
    """The last in each of 400 steps of the period, oldest first."""


@get(f"{PATIENT}/other-signals", action="view")
async def get_other_signals(
    gateway: TheGateway, patient_id: FromPath[str], since: When = None, until: When = None
) -> OtherSignals:
    """Summarise room temperature, skin conductance and posture: by default, over the last day."""
    start, end = trend_period(gateway, patient_id, since, until)
    queries, now = gateway.store.queries, gateway.clock.now()

    def read() -> OtherSignals:
        latest = {
            name: Last(
                value=OTHER_MEASURES[name].value(reading.number),
                time=moment(reading.time),
                expired=now - reading.time >= OTHER_MEASURES[name].expires_s,
            )
            for name in _OPEN
            for reading in queries.newest(patient_id, name, 0, now + LATE_AFTER, 1)
        }
        step_s, found = queries.trends(patient_id, start, end, TREND_STEPS, WATCHED_OTHERS)
        trends = view_trends(step_s, found)
        if postures := signals.postures(queries, patient_id, start, end, TREND_STEPS):
            times, each = map(list, zip(*postures, strict=True))
            same = {"mean": each, "low": each, "high": each}
            trends.append(Trend(measure="posture", unit="", step_s=step_s, time=times, **same))
        return OtherSignals(latest=latest, trends=trends)

    return await asyncio.to_thread(read)


@get(f"{PATIENT}/positions", action="view_position")
async def get_positions(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    since: When = None,
    until: When = None,
) -> Positions:
    """Return where the patient has been: by default, in the last day."""
    if not access.may_locate(request, who):
        raise ForbiddenError("a patient's position is not shown on a wall display")
    start, end = trend_period(gateway, patient_id, since, until)
    queries, now = gateway.store.queries, gateway.clock.now()

    def fixes(since: float, until: float, steps: int) -> list[Fix]:
        found = signals.fixes(queries, patient_id, since, until, steps)
        return [Fix(moment(time), latitude, longitude) for time, latitude, longitude in found]

    def read() -> Positions:
        newest = fixes(0, now + LATE_AFTER, 1)
        return Positions(
            latest=newest[-1] if newest else None, track=fixes(start, end, TREND_STEPS)
        )

    return await asyncio.to_thread(read)


@get(f"{PATIENT}/other-signals.csv", action="export", media_type=csv_export.MEDIA_TYPE)
async def export_other_signals(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    since: Edge = None,
    until: Edge = None,
) -> Stream:
    """Stream a row for each reading, oldest first. Positions are for those who may see them."""
    gateway.registry.patients[patient_id]
    start, end = period(since, until, gateway.site.zone)
    names = list(OTHER_MEASURES) if access.may_locate(request, who) else _OPEN
    sources = await Sources.of(gateway)

    def row(reading: Reading) -> tuple[object, ...]:
        measure, source = OTHER_MEASURES[reading.measure], sources.name_of(reading.source)
        time = sources.local(reading.time).isoformat(timespec="milliseconds")
        value = measure.value(reading.number)
        return time, measure.name, value, measure.unit, csv_export.inert(source)

    def part(after: tuple[float, int]) -> tuple[str, list[Reading]]:
        found = sources.queries.readings(patient_id, names, after, (end - 1) / 1000, _BATCH)
        return csv_export.lines(map(row, found)), found

    async def parts() -> AsyncIterator[str]:
        yield csv_export.START + csv_export.lines([("time", "measure", "value", "unit", "source")])
        text, found = await asyncio.to_thread(part, (start / 1000, 0))
        while found:
            yield text
            text, found = await asyncio.to_thread(part, (found[-1].time, found[-1].id))

    headers = csv_export.download(f"other-signals-{patient_id[-6:]}.csv")
    return Stream(parts(), media_type=csv_export.MEDIA_TYPE, headers=headers)


ROUTES = [get_other_signals, get_positions, export_other_signals]
