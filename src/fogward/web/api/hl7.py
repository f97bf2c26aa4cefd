"""HL7: who may send it, and settling the beds that match no patient."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from litestar import get, patch, post
from litestar.params import FromPath, JSONBody
from msgspec import UNSET, Meta, Struct, UnsetType

from fogward.domain.errors import ConflictError, NotFoundError
from fogward.domain.hl7 import Claim, Hl7Bed, Outlet, Sender
from fogward.domain.time import moment
from fogward.gateway.adapters.hl7 import Hl7
from fogward.gateway.adapters.hl7_feeds import Feed
from fogward.gateway.sight import Sight
from fogward.web.api.common import Body, Caller, Moment, Name, Page, TheGateway, TheSight
from fogward.web.reach import OutOfReachError

FEED = "/api/hl7/feeds/{feed_id:str}"


class Hl7Edit(Body, kw_only=True):
    on: bool | UnsetType = UNSET
    host: Name | UnsetType = UNSET
    port: Annotated[int, Meta(ge=1, le=65535)] | UnsetType = UNSET
    senders: Annotated[tuple[Sender, ...], Meta(max_length=500)] | UnsetType = UNSET


class Hl7State(Struct, kw_only=True):
    on: bool
    host: str
    port: int
    senders: tuple[Sender, ...]
    listening: bool
    fault: str | None
    connected: dict[str, int]
    """How many connections each sender has, by its `address`."""
    turned_away: dict[str, datetime]
    beds: list[Hl7Bed]
    """Those that are ignored, or stand for a bed of another name."""


class Hl7FeedView(Struct, kw_only=True):
    id: str
    outlet: Outlet
    place: str
    claim: Claim
    device_id: str
    patient_id: str | None
    confirmed: bool
    """Whether a person chose the patient."""
    hold: str | None
    waiting_since: datetime | None
    ignored: bool
    heard: datetime | None


class Hl7Settling(Body, kw_only=True):
    patient_id: str
    since: Moment | None = None
    """The held readings from then on are theirs. By default, those of the present hold."""
    remember_bed: bool = False
    """Read this sender's bed as the patient's bed from now on."""


@get("/api/hl7", action="manage_devices")
async def get_hl7(gateway: TheGateway) -> Hl7State:
    return _state(gateway.adapters.hl7)


@patch("/api/hl7", action="manage_devices")
async def edit_hl7(gateway: TheGateway, who: Caller, data: JSONBody[Hl7Edit]) -> Hl7State:
    """`senders` replaces the whole list. Any that it leaves out are disconnected at once."""
    await gateway.adapters.hl7.configure(who.name, **data.given())
    return await gateway.saved(_state(gateway.adapters.hl7))


@get("/api/hl7/feeds", action="view", reach="filters")
async def list_feeds(gateway: TheGateway, sight: TheSight) -> Page[Hl7FeedView]:
    hl7 = gateway.adapters.hl7
    return Page([_view(hl7, feed) for feed in hl7.feeds.all() if _shows(sight, feed)])


@post(f"{FEED}/settle", action="assign_devices", reach="filters", status_code=200)
async def settle_feed(
    gateway: TheGateway,
    who: Caller,
    sight: TheSight,
    feed_id: FromPath[str],
    data: JSONBody[Hl7Settling],
) -> Hl7FeedView:
    """Give the feed to a patient, with the readings that it holds."""
    hl7 = gateway.adapters.hl7
    feed = hl7.feeds.by_id(feed_id)
    if not _shows(sight, feed):
        raise OutOfReachError
    since = data.since or feed.record.waiting_since
    hl7.feeds.settle(feed, data.patient_id, data.remember_bed, who.name)
    if since:
        with hl7.holds.placing(feed), suppress(ConflictError):  # Rounds may have placed them.
            chart = feed.record.device_id
            await gateway.corrections.move(chart, data.patient_id, who.name, "placed", since=since)
    await hl7.review()
    return await gateway.saved(_view(hl7, feed))


@post(f"{FEED}/ignore", action="manage_devices", status_code=200)
async def ignore_feed(gateway: TheGateway, who: Caller, feed_id: FromPath[str]) -> Hl7FeedView:
    """Store nothing more from this bed of this sender, because it is not one of ours."""
    hl7 = gateway.adapters.hl7
    feed = hl7.feeds.by_id(feed_id)
    hl7.feeds.ignore(feed.record.outlet, who.name)
    await hl7.review()
    return await gateway.saved(_view(hl7, feed))


@post("/api/hl7/beds/{bed_id:str}/forget", action="manage_devices", status_code=200)
async def forget_bed(gateway: TheGateway, who: Caller, bed_id: FromPath[str]) -> Hl7State:
    """Go back to matching a sender's bed by its own name."""
    hl7 = gateway.adapters.hl7
    bed = next((each for each in hl7.feeds.beds.values() if each.id == bed_id), None)
    if bed is None:
        raise NotFoundError(f"there is no HL7 bed with the id {bed_id!r:.60}")
    hl7.feeds.set_bed(bed.outlet, who.name, bed=None, ignored=False)
    return await gateway.saved(_state(hl7))


def _shows(sight: Sight, feed: Feed) -> bool:
    return sight.device(feed.record.device_id) and sight.patient(feed.record.patient_id)


def _state(hl7: Hl7) -> Hl7State:
    senders = (hl7.sender(each.address) for each in hl7.listener.connections)
    return Hl7State(
        on=hl7.setup.on,
        host=hl7.setup.host,
        port=hl7.setup.port,
        senders=hl7.setup.senders,
        listening=hl7.listener.address is not None,
        fault=hl7.fault,
        connected=Counter(sender.address for sender in senders if sender),
        turned_away={address: moment(time) for address, time in hl7.strangers.items()},
        beds=[bed for bed in hl7.feeds.beds.values() if bed.bed or bed.ignored],
    )


def _view(hl7: Hl7, feed: Feed) -> Hl7FeedView:
    record = feed.record
    return Hl7FeedView(
        id=record.id,
        outlet=record.outlet,
        place=str(record.outlet.place),
        claim=record.claim,
        device_id=record.device_id,
        patient_id=record.patient_id,
        confirmed=record.confirmed_in is not None,
        hold=record.hold,
        waiting_since=record.waiting_since,
        ignored=hl7.feeds.ignores(record.outlet),
        heard=None if feed.heard is None else moment(feed.heard),
    )


ROUTES = [get_hl7, edit_hl7, list_feeds, settle_feed, ignore_feed, forget_bed]
