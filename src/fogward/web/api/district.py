"""The district's cases: the week's picture, line lists, who is told, exports and the report."""

import asyncio
from datetime import date, datetime, timedelta
from typing import Annotated, Literal

from litestar import Response, delete, get, post, put
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec import Struct

from fogward.devices.files.cases import Choices
from fogward.devices.files.text import pairs
from fogward.domain.district import Area, Audience
from fogward.domain.errors import InvalidError
from fogward.gateway.district import basemap, curve, lists, masking
from fogward.gateway.district.cells import centre_of
from fogward.gateway.district.picture import Picture, cells_in, picture
from fogward.gateway.gateway import Gateway
from fogward.gateway.sight import Sight
from fogward.outbreak.granules import FINEST, Slot
from fogward.web import csv_export
from fogward.web.api.common import FILES, Body, Caller, Page, Request, TheGateway, TheSight
from fogward.web.api.uploads import Option, Pairs, files_of

DISTRICT = "/api/district"
SUBSCRIBER = f"{DISTRICT}/subscribers/{{contact_id:str}}"
_LONGEST = timedelta(366)

Week = Annotated[date | None, QueryParameter(description="Any day of the week.")]
Index = Annotated[int, QueryParameter(ge=0, lt=1 << 24)]


class GranuleView(Struct):
    cell: str
    start: date
    cases: int
    reports: int
    means: dict[str, float]


class ListView(Struct):
    id: str
    source: str
    imported: datetime
    by: str
    first: date
    last: date
    cases: int


class Subscription(Body, kw_only=True):
    audience: Audience
    lat: float | None = None
    lon: float | None = None


class SubscriberView(Struct):
    contact_id: str
    name: str
    audience: Audience
    place: tuple[float, float] | None
    reachable: bool


@get(DISTRICT, action="view_district")
async def get_picture(gateway: TheGateway, who: Caller, week: Week = None) -> Picture:
    """Show a week. Whoever may not see every patient gets no small cell or cluster."""
    return await picture(gateway.district, week, masked=not who.sees_everyone)


@get(f"{DISTRICT}/granules", action="view", own=True)
async def list_granules(
    gateway: TheGateway,
    since: FromQuery[date],
    until: FromQuery[date],
    resolution: FromQuery[int] = FINEST,
    slot: FromQuery[Slot] = "day",
) -> Page[GranuleView]:
    """Cases, fevers and the sites' readings by map cell and time slot, for up to a year."""
    if not timedelta(0) <= until - since <= _LONGEST:
        raise InvalidError("until must be from since to a year after it")
    known = await gateway.district.ledger.now(readings=True)

    def views() -> list[GranuleView]:
        items = known.granules(since, until).roll_up(resolution, slot).items
        return [GranuleView(*key, g.cases, g.reports, g.means) for key, g in sorted(items.items())]

    return Page(await asyncio.to_thread(views))


@post(f"{DISTRICT}/scan", action="manage_sites", status_code=200)
async def scan_now(gateway: TheGateway) -> Page[Area]:
    """Run the daily scan now, and tell of any cluster that is news."""
    return await gateway.saved(Page(list(masking.blurred(await gateway.district.scan()))))


@get(f"{DISTRICT}/lists", action="import_cases")
async def list_lists(gateway: TheGateway) -> Page[ListView]:
    table = gateway.district.lists.table
    return Page([ListView(*(getattr(e, f) for f in ListView.__struct_fields__)) for e in table])


@post(
    f"{DISTRICT}/lists",
    action="import_cases",
    takes=FILES,
    status_code=200,
    request_max_body_size=lists.MAX_BYTES,
)
async def import_list(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    source: Annotated[str, QueryParameter(max_length=100, pattern=r"\S")] = "Line list",
    suffix: FromQuery[str] = ".csv",
    preview: FromQuery[bool] = False,
    dates: FromQuery[Literal["day-first", "month-first"] | None] = None,
    column: Pairs = None,
    encoding: Option = None,
    sheet: Option = None,
) -> lists.Contents:
    """Take the line list in the body as cases. With `preview`, only say what it holds."""
    columns, district = pairs("--column", column or ()), gateway.district
    contents = await district.lists.load(
        await files_of(request, suffix),
        Choices(dates=dates, columns=columns, encoding=encoding, sheet=sheet),
        source,
        await district.near(),
        district.ledger.today(),
        None if preview else who.name,
    )
    return await gateway.saved(contents)


@delete(f"{DISTRICT}/lists/{{list_id:str}}", action="import_cases")
async def remove_list(gateway: TheGateway, who: Caller, list_id: FromPath[str]) -> None:
    gateway.district.lists.remove(list_id, who.name)
    await gateway.saved(None)


@get(f"{DISTRICT}/subscribers", action="manage_contacts", reach="filters")
async def list_subscribers(gateway: TheGateway, sight: TheSight) -> Page[SubscriberView]:
    return Page(subscribers(gateway, sight))


@put(SUBSCRIBER, action="manage_contacts", reach="no_patients", status_code=204)
async def subscribe(
    gateway: TheGateway, who: Caller, contact_id: FromPath[str], data: JSONBody[Subscription]
) -> None:
    """Tell a contact of the clusters near a place, or with no place of all of them."""
    if (data.lat is None) != (data.lon is None):
        raise InvalidError("give both latitude and longitude, or neither")
    place = None if data.lat is None or data.lon is None else (data.lat, data.lon)
    near = await gateway.district.near()
    gateway.district.alerts.subscribe(contact_id, data.audience, place, near, who.name)
    await gateway.saved(None)


@delete(SUBSCRIBER, action="manage_contacts", reach="no_patients")
async def unsubscribe(gateway: TheGateway, who: Caller, contact_id: FromPath[str]) -> None:
    gateway.district.alerts.unsubscribe(contact_id, who.name)
    await gateway.saved(None)


@get(f"{DISTRICT}/report.pdf", action="view_district", media_type="application/pdf")
async def report_pdf(gateway: TheGateway, week: Week = None) -> Response[bytes]:
    report = await gateway.bulletin.report(week)
    headers = csv_export.download(report.file_name)
    return Response(await gateway.press.pdf(report), media_type="application/pdf", headers=headers)


@get(f"{DISTRICT}/weeks.csv", action="view_district", media_type=csv_export.MEDIA_TYPE)
async def weeks_csv(gateway: TheGateway, week: Week = None) -> Response[str]:
    """The epidemic curve, with its channel and forecast."""
    shown = (await picture(gateway.district, week, masked=True)).curve
    ahead = {each.week: (each.median, each.low, each.high) for each in shown.forecast}
    rows = (
        (
            *(each.week, None if each.cases is None else round(each.cases)),
            *(each.lower, each.median, each.upper, each.zone),
            *ahead.get(each.week, [None] * 3),
        )
        for each in shown.weeks
    )
    heads = "week_start_date total_cases lower median upper zone forecast low high"
    return csv_export.whole("dengue-weeks.csv", [heads.split(), *rows])


@get(f"{DISTRICT}/cells.csv", action="view_district", media_type=csv_export.MEDIA_TYPE)
async def cells_csv(gateway: TheGateway, week: Week = None) -> Response[str]:
    """Cases by week and map cell, for the curve's weeks. It is masked whoever asks."""
    last = (await picture(gateway.district, week, masked=True)).week
    known = await gateway.district.ledger.now()

    def rows() -> list[tuple[object, ...]]:
        return [
            (monday, each.cell, *centre_of(each.cell), each.km2, each.cases)
            for monday in (last - curve.WEEK * back for back in reversed(range(curve.WEEKS_SHOWN)))
            for each in masking.as_cells(masking.masked(cells_in(known, monday)))
        ]

    heads = ("week_start_date", "cell", "centre_lat", "centre_lon", "km2", "cases")
    return csv_export.whole("dengue-cells.csv", [heads, *await asyncio.to_thread(rows)])


@get(f"{DISTRICT}/basemap", action="view_district", sync_to_thread=True)
def get_basemap(gateway: TheGateway) -> basemap.Basemap:
    return basemap.basemap(gateway.site.data)


@get(f"{DISTRICT}/tile", action="view_district", media_type="image/*", sync_to_thread=True)
def get_tile(
    gateway: TheGateway, z: Annotated[int, QueryParameter(ge=0, le=24)], x: Index, y: Index
) -> Response[bytes]:
    content, media_type = basemap.tile(gateway.site.data, z, x, y)
    headers = {"Cache-Control": "private, max-age=3600"}
    return Response(content, media_type=media_type, headers=headers)


def subscribers(gateway: Gateway, sight: Sight) -> list[SubscriberView]:
    reaches, shown = gateway.messages.can_reach, {each.id for each in sight.contacts()}
    return [
        SubscriberView(who.id, who.name, each.audience, each.place, reaches(who))
        for each, who in gateway.district.alerts.subscribers()
        if who.id in shown
    ]


ROUTES = [
    get_picture,
    list_granules,
    scan_now,
    list_lists,
    import_list,
    remove_list,
    list_subscribers,
    subscribe,
    unsubscribe,
    report_pdf,
    weeks_csv,
    cells_csv,
    get_basemap,
    get_tile,
]
