"""The district's map, and its weekly report."""

import asyncio

import msgspec
from litestar import Response, get

from fogward.domain.district import AUDIENCES, SITE_KINDS, SITE_MEASURES
from fogward.domain.time import DAY, span
from fogward.gateway.district import alerts, curve, masking, report
from fogward.gateway.district.picture import picture
from fogward.gateway.monthly import charts, phrases
from fogward.web.api.common import Caller, Request, TheGateway, TheSight
from fogward.web.api.district import Week, subscribers
from fogward.web.pages.rendering import render

STALE_S = 2 * DAY


@get("/district", action="view_district", include_in_schema=False)
async def district(
    request: Request, gateway: TheGateway, who: Caller, sight: TheSight, week: Week = None
) -> Response[str]:
    district, now = gateway.district, gateway.clock.now()
    shown = await picture(district, week, masked=not who.sees_everyone)
    places = [each.site for each in shown.sites]
    marks = {"cells": shown.cells, "clusters": shown.clusters, "sites": places}
    return render(
        request,
        "district.html",
        shown=shown,
        marks=msgspec.json.encode(marks).decode(),
        week_title=report.week_title(shown.week),
        summary=report.summary(shown),
        chart=curve.chart(shown.curve),
        clusters=[(alerts.where(e, places), alerts.excess(e), e.p) for e in shown.clusters],
        today=district.ledger.today(),
        scanned=district.scanned,
        is_own=district.sites.has,
        limits=district.sites.limits,
        lists=list(district.lists.table),
        subscribers=subscribers(gateway, sight),
        contacts=[(each.id, each.name) for each in sight.contacts()],
        day=lambda day: f"{phrases.day(day)} {day.year}",
        ago=lambda time: f"{span(max(1, now - time.timestamp()))} ago",
        stale=lambda time: now - time.timestamp() > STALE_S,
        drawing=charts,
        curve_key=curve.KEY,
        fewest=masking.FEWEST,
        audiences=AUDIENCES,
        kinds=SITE_KINDS,
        site_measures=SITE_MEASURES,
    )


@get("/district/report", action="view_district", include_in_schema=False)
async def weekly_report(request: Request, gateway: TheGateway, week: Week = None) -> Response[str]:
    made = await gateway.bulletin.report(week)
    return await asyncio.to_thread(
        render, request, "district-report.html", report=made, drawing=charts
    )


ROUTES = [district, weekly_report]
