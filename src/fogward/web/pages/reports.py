"""The pages that look back, most of them for printing. The server renders them whole."""

import asyncio

from litestar import Response, get
from litestar.params import FromPath

from fogward.analysis.news2 import PARAMETERS
from fogward.gateway.gateway import Gateway
from fogward.gateway.reports.chart import band_of, bands
from fogward.gateway.sight import Sight
from fogward.gateway.views import Latest
from fogward.web.api.chart import When
from fogward.web.api.common import Request, TheGateway, TheSight
from fogward.web.api.reports import (
    ChartHours,
    Days,
    ShiftHours,
    Ward,
    make_chart,
    make_handover,
    make_review,
)
from fogward.web.pages.rendering import render
from fogward.web.pages.wording import Wording


@get("/handover", action="view", reach="filters", include_in_schema=False)
async def handover(
    request: Request,
    gateway: TheGateway,
    sight: TheSight,
    ward: Ward = None,
    hours: ShiftHours = 12,
) -> Response[str]:
    report = await make_handover(gateway, sight, ward, hours)
    return await asyncio.to_thread(
        render,
        request,
        "handover.html",
        report=report,
        hours=hours,
        pulse_of=_pulse_of,
        **_common(gateway, sight, ward),
    )


@get("/patients/{patient_id:str}/chart", action="view", include_in_schema=False)
async def chart(
    request: Request,
    gateway: TheGateway,
    sight: TheSight,
    patient_id: FromPath[str],
    hours: ChartHours = 24,
    until: When = None,
) -> Response[str]:
    report = await make_chart(gateway, patient_id, hours, until)
    return await asyncio.to_thread(
        render,
        request,
        "chart.html",
        report=report,
        hours=hours,
        patient=gateway.registry.patients[patient_id],
        bands={} if report.unscored else {p: bands(p, report.spo2_scale) for p in PARAMETERS},
        band_of=band_of,
        **_common(gateway, sight, None),
    )


@get("/alarm-review", action="view", reach="filters", include_in_schema=False)
async def alarm_review(
    request: Request,
    gateway: TheGateway,
    sight: TheSight,
    ward: Ward = None,
    days: Days = 7,
    since: When = None,
    until: When = None,
) -> Response[str]:
    report = await make_review(gateway, sight, ward, days, since, until)
    return await asyncio.to_thread(
        render,
        request,
        "alarm-review.html",
        report=report,
        days=days,
        **_common(gateway, sight, ward),
    )


def _pulse_of(vitals: dict[str, Latest]) -> Latest | None:
    """Return the freshest pulse of either kind, which is the one that NEWS2 uses."""
    pulses = (vitals[name] for name in ("heart_rate", "pulse_rate") if name in vitals)
    return min(pulses, key=lambda each: (each.state == "expired", each.age_s), default=None)


def _common(gateway: Gateway, sight: Sight, ward: str | None) -> dict[str, object]:
    wards = {patient.ward for patient in sight.patients() if patient.ward}
    return {
        "say": Wording(gateway.site.zone, gateway.clock.moment()),
        "wards": sorted(wards, key=str.casefold),
        "ward": (ward or "").strip(),
    }


ROUTES = [handover, chart, alarm_review]
