"""The register of mosquito sites: their sensors' tokens and readings, and their surveys."""

import asyncio
from datetime import date
from typing import Annotated

from litestar import Response, delete, get, post, put
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct
from msgspec.structs import astuple

from fogward.domain.district import MosquitoSite, SiteKind, SiteReading, Survey, SurveyLimits
from fogward.domain.errors import NotFoundError
from fogward.gateway.district.picture import SurveyView, survey_view
from fogward.web import csv_export
from fogward.web.api import common
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Name,
    Page,
    Request,
    TheGateway,
)
from fogward.web.api.district import DISTRICT

SITE = f"{DISTRICT}/sites/{{site_id:str}}"

Count = Annotated[int, Meta(ge=0, le=1_000_000)]
IndexLimit = Annotated[float, Meta(ge=0, le=1000)] | None


class NewSite(Body, kw_only=True):
    name: Name
    kind: SiteKind = "breeding"
    lat: float
    lon: float


class NewSurvey(Body, kw_only=True):
    day: date
    houses: Annotated[int, Meta(ge=1, le=1_000_000)]
    houses_positive: Count
    containers: Count
    containers_positive: Count


class NewLimits(Body, kw_only=True):
    house: IndexLimit
    container: IndexLimit
    breteau: IndexLimit


class Sensor(Struct):
    id: str
    token: str


@get(f"{DISTRICT}/sites", action="view_district")
async def list_sites(gateway: TheGateway) -> Page[MosquitoSite]:
    return Page(list((await gateway.district.ledger.now()).sites.values()))


@post(f"{DISTRICT}/sites", action="manage_sites")
async def add_site(gateway: TheGateway, who: Caller, data: JSONBody[NewSite]) -> MosquitoSite:
    near = await gateway.district.near()
    return await gateway.saved(gateway.district.sites.add(**data.given(), near=near, by=who.name))


@delete(SITE, action="manage_sites")
async def remove_site(gateway: TheGateway, who: Caller, site_id: FromPath[str]) -> None:
    gateway.district.sites.remove(site_id, who.name)
    await gateway.saved(None)


@post(f"{SITE}/token", action="manage_devices")
async def issue_token(gateway: TheGateway, who: Caller, site_id: FromPath[str]) -> Sensor:
    """Return what the site's sensor signs in with. Any old token stops working."""
    return await gateway.saved(
        Sensor(site_id, gateway.district.sites.issue_token(site_id, who.name))
    )


@get(f"{SITE}/readings", action="view_district")
async def list_readings(
    request: Request,
    gateway: TheGateway,
    site_id: FromPath[str],
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[SiteReading]:
    """List a site's readings, newest first."""
    district, before = gateway.district, common.read_cursor(after)
    if site_id not in (await district.ledger.now()).sites:
        raise NotFoundError(f"there is no site with the id {site_id!r:.60}")
    found = await asyncio.to_thread(district.readings, site_id, limit + 1, before)
    return common.page(request, found, limit, lambda each: common.time_cursor(each.time, each.id))


@post(f"{SITE}/surveys", action="manage_sites")
async def add_survey(
    gateway: TheGateway, who: Caller, site_id: FromPath[str], data: JSONBody[NewSurvey]
) -> SurveyView:
    """Record a larval survey. It takes the place of one of the same site and day."""
    sites, today = gateway.district.sites, gateway.district.ledger.today()
    survey = sites.add_survey(Survey(site_id=site_id, **data.given()), today, who.name)
    return await gateway.saved(survey_view(survey, sites.limits))


@put(f"{DISTRICT}/survey-limits", action="manage_sites")
async def set_limits(gateway: TheGateway, who: Caller, data: JSONBody[NewLimits]) -> SurveyLimits:
    """Say above what each index is marked. Null marks none."""
    return await gateway.saved(gateway.district.sites.set_limits(who.name, **data.given()))


@get(f"{DISTRICT}/surveys.csv", action="view_district", media_type=csv_export.MEDIA_TYPE)
async def surveys_csv(gateway: TheGateway) -> Response[str]:
    known, counts = await gateway.district.ledger.now(), NewSurvey.__struct_fields__
    rows = [
        (
            *(site.number, csv_export.inert(site.name), site.kind),
            *(getattr(each, name) for name in counts),
            *astuple(each.indices),
        )
        for each in sorted(gateway.district.surveys(known), key=lambda each: each.day)
        if (site := known.sites.get(each.site_id))
    ]
    heads = ("site", "name", "kind", *counts, "house_index", "container_index", "breteau_index")
    return csv_export.whole("larval-surveys.csv", [heads, *rows])


ROUTES = [
    list_sites,
    add_site,
    remove_site,
    issue_token,
    list_readings,
    add_survey,
    set_limits,
    surveys_csv,
]
