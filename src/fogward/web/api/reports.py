"""Summaries of what has happened. Each is worked out on a thread."""

import asyncio
from dataclasses import replace
from typing import Annotated

from litestar import get
from litestar.params import FromPath, QueryParameter

from fogward.domain.errors import InvalidError
from fogward.domain.time import DAY
from fogward.gateway.gateway import Gateway
from fogward.gateway.reports.chart import Chart, chart
from fogward.gateway.reports.handover import Handover, handover
from fogward.gateway.reports.review import Review, review
from fogward.gateway.reports.sources import Sources
from fogward.gateway.sight import Sight
from fogward.web.api.chart import When, seconds
from fogward.web.api.common import TheGateway, TheSight
from fogward.web.api.patients import PATIENT

LONGEST_REVIEW_DAYS = 366

Ward = Annotated[str | None, QueryParameter(description="By default, every ward.")]
ShiftHours = Annotated[float, QueryParameter(ge=1, le=72)]
ChartHours = Annotated[float, QueryParameter(ge=1, le=168)]
Days = Annotated[float, QueryParameter(gt=0, le=LONGEST_REVIEW_DAYS)]


@get("/api/handover", action="view", reach="filters")
async def get_handover(
    gateway: TheGateway, sight: TheSight, ward: Ward = None, hours: ShiftHours = 12
) -> Handover:
    """Say how each patient is, and what happened in the last hours."""
    return await make_handover(gateway, sight, ward, hours)


@get(f"{PATIENT}/chart", action="view")
async def get_chart(
    gateway: TheGateway, patient_id: FromPath[str], hours: ChartHours = 24, until: When = None
) -> Chart:
    """Return scored columns: one for each set of observations, and one for each streamed hour."""
    return await make_chart(gateway, patient_id, hours, until)


@get("/api/alarm-review", action="view", reach="filters")
async def get_review(
    gateway: TheGateway,
    sight: TheSight,
    ward: Ward = None,
    days: Days = 7,
    since: When = None,
    until: When = None,
) -> Review:
    """Count and time the alarms of the `days` before `until`, or of those from `since`."""
    return await make_review(gateway, sight, ward, days, since, until)


async def make_handover(gateway: Gateway, sight: Sight, ward: str | None, hours: float) -> Handover:
    sources, tiles = await _within(gateway, sight), gateway.board.ward().tiles
    return await asyncio.to_thread(handover, sources, tiles, gateway.started, ward, hours)


async def make_chart(gateway: Gateway, patient_id: str, hours: float, until: str | None) -> Chart:
    patient, sources = gateway.registry.patients[patient_id], await Sources.of(gateway)
    return await asyncio.to_thread(chart, sources, patient, hours, seconds(until, 0) or None)


async def make_review(
    gateway: Gateway,
    sight: Sight,
    ward: str | None,
    days: float,
    since: str | None,
    until: str | None,
) -> Review:
    sources = await _within(gateway, sight)
    end = min(seconds(until, sources.now), sources.now)
    start = seconds(since, end - days * DAY)
    if not 0 < end - start <= LONGEST_REVIEW_DAYS * DAY:
        raise InvalidError(f"since must be before until, by {LONGEST_REVIEW_DAYS} days at most")
    return await asyncio.to_thread(review, sources, ward, start, end, sight.alarm)


async def _within(gateway: Gateway, sight: Sight) -> Sources:
    sources = await Sources.of(gateway)
    return replace(sources, patients={each.id: each for each in sight.patients()})


ROUTES = [get_handover, get_chart, get_review]
