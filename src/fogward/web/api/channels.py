"""Channels, their tests, the heartbeat, and the pace of the climb."""

import asyncio
from datetime import datetime
from typing import Annotated

from litestar import delete, get, post, put
from litestar.params import FromPath, JSONBody
from msgspec import Meta, Struct
from msgspec.structs import replace

from fogward.care.channels import ChannelError, addresses
from fogward.care.channels.services import Service
from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.messages import AddressKind, Channel, Delivery, Pace, Timing
from fogward.domain.records import new_id
from fogward.domain.time import DAY
from fogward.gateway.gateway import Gateway
from fogward.web.api.common import Body, Caller, Name, Page, TheGateway

CHANNEL = "/api/channels/{channel_id:str}"
SHORTEST_WAIT_S = 10

Url = Annotated[str, Meta(min_length=1, max_length=2000)]


class NewChannel(Body, kw_only=True):
    name: Name
    port: Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00]*$")] | None = None
    """A GSM modem's serial port."""
    baud: Annotated[int, Meta(ge=1200, le=4_000_000)] = 115_200
    url: Url | None = None
    """An Apprise URL, with `{to}` where a contact's address goes. An edit may leave it out."""
    takes: AddressKind | None = None
    """What kind of address that is."""


class ChannelView(Struct, kw_only=True):
    id: str
    name: str
    service: str
    """`modem`, or the scheme of its URL. The rest of a URL is never given back."""
    takes: AddressKind
    port: str | None
    baud: int | None
    fault: str | None
    """Why it is failing now."""
    waiting: int


class Test(Body):
    contact_id: str


class NewHeartbeat(Body, kw_only=True):
    url: Url | None = None
    """Leave it out to keep the one already set."""
    every_s: Annotated[float, Meta(ge=SHORTEST_WAIT_S, le=DAY)] = 60


class HeartbeatState(Struct, kw_only=True):
    every_s: float | None
    """None when there is no heartbeat."""
    last: datetime | None
    error: str | None


class NewTiming(Body, kw_only=True):
    high: Pace
    medium: Pace
    low: Pace


class Links(Struct):
    origin: str | None
    """Where the links in messages lead. None if they have none."""


@get("/api/channels", action="manage_contacts", reach="no_patients")
async def list_channels(gateway: TheGateway) -> Page[ChannelView]:
    return Page([_view(gateway, channel) for channel in gateway.messages.directory.channels])


@post("/api/channels", action="manage_channels")
async def add_channel(gateway: TheGateway, who: Caller, data: JSONBody[NewChannel]) -> ChannelView:
    return await _put(gateway, data, None, who.name)


@put(CHANNEL, action="manage_channels")
async def edit_channel(
    gateway: TheGateway, who: Caller, channel_id: FromPath[str], data: JSONBody[NewChannel]
) -> ChannelView:
    return await _put(gateway, data, gateway.messages.directory.channels[channel_id], who.name)


@delete(CHANNEL, action="manage_channels")
async def remove_channel(gateway: TheGateway, who: Caller, channel_id: FromPath[str]) -> None:
    """What waits for it goes by each contact's next channel, or is cancelled if they have none."""
    channels = gateway.messages.directory.channels
    channels.change(channels[channel_id], "removed", who.name, removed=True, url=None)
    gateway.messages.changed()
    await gateway.saved(None)


@post(f"{CHANNEL}/test", action="manage_contacts", status_code=202)
async def send_test(
    gateway: TheGateway, who: Caller, channel_id: FromPath[str], data: JSONBody[Test]
) -> Delivery:
    """Send a contact a test message, which is tried once. Its delivery tells how that went."""
    return await gateway.settled(gateway.messages.test(channel_id, data.contact_id, who.name))


@get("/api/heartbeat", action="manage_contacts", reach="no_patients")
async def get_heartbeat(gateway: TheGateway) -> HeartbeatState:
    return _heartbeat(gateway)


@put("/api/heartbeat", action="manage_channels")
async def set_heartbeat(
    gateway: TheGateway, who: Caller, data: JSONBody[NewHeartbeat]
) -> HeartbeatState:
    _refuse_in_demo(gateway)
    gateway.messages.heartbeat.set(data.url, data.every_s, who.name)
    return await gateway.saved(_heartbeat(gateway))


@delete("/api/heartbeat", action="manage_channels", status_code=200)
async def stop_heartbeat(gateway: TheGateway, who: Caller) -> HeartbeatState:
    gateway.messages.heartbeat.remove(who.name)
    return await gateway.saved(_heartbeat(gateway))


@post("/api/heartbeat/test", action="manage_channels", status_code=200)
async def beat_now(gateway: TheGateway) -> HeartbeatState:
    if gateway.messages.heartbeat.setting is None:
        raise ConflictError("no heartbeat has been set")
    await gateway.messages.heartbeat.beat()
    return _heartbeat(gateway)


@get("/api/timing", action="view", reach="no_patients")
async def get_timing(gateway: TheGateway) -> NewTiming:
    return _timing(gateway.messages.directory.timing)


@put("/api/timing", action="manage_channels")
async def set_timing(gateway: TheGateway, who: Caller, data: JSONBody[NewTiming]) -> NewTiming:
    """Set how soon each priority's first message goes, and how long each contact has to answer."""
    for priority, pace in data.given().items():
        if not (0 <= pace.first_s <= DAY and SHORTEST_WAIT_S <= pace.next_s <= DAY):
            raise InvalidError(
                f"{priority}: the first message must go within a day, "
                f"and each contact must have from {SHORTEST_WAIT_S} s to a day"
            )
    timing = gateway.messages.directory.set_timing(data.given(), who.name)
    return await gateway.saved(_timing(timing))


@get("/api/links", action="manage_contacts", reach="no_patients")
async def get_links(gateway: TheGateway) -> Links:
    return Links(gateway.messages.origin())


async def _put(gateway: Gateway, data: NewChannel, before: Channel | None, by: str) -> ChannelView:
    _refuse_in_demo(gateway)
    url = data.url or (before.url if before and not data.port else None)
    if bool(url) == bool(data.port):
        raise InvalidError("give either a modem's port or an Apprise URL")
    takes = data.takes or (before.takes if before else "none") if url else "phone"
    if url:
        addresses.check_url(url, takes)
        try:
            await asyncio.to_thread(Service(url).load, takes)
        except ChannelError as error:
            raise InvalidError(str(error)) from None
    channel = Channel(name=data.name.strip(), takes=takes, port=data.port, baud=data.baud, url=url)
    channel = replace(channel, id=before.id if before else new_id())
    gateway.messages.directory.put_channel(channel, by)
    gateway.messages.changed()
    return await gateway.saved(_view(gateway, channel))


def _refuse_in_demo(gateway: Gateway) -> None:
    if gateway.site.simulated:
        raise ConflictError("the demo sends nothing, as its patients are not real")


def _view(gateway: Gateway, channel: Channel) -> ChannelView:
    outbox = gateway.messages.outbox
    waiting = [each for each in outbox.waiting if each.channel_id == channel.id]
    failed = (f"{each.to} cannot be reached: {each.error}" for each in waiting if each.error)
    return ChannelView(
        id=channel.id,
        name=channel.name,
        service=channel.url.partition("://")[0] if channel.url else "modem",
        takes=channel.takes,
        port=channel.port,
        baud=channel.baud if channel.port else None,
        fault=outbox.port_faults.get(channel.id) or next(failed, None),
        waiting=len(waiting),
    )


def _heartbeat(gateway: Gateway) -> HeartbeatState:
    pulse = gateway.messages.heartbeat
    every_s = pulse.setting.every_s if pulse.setting else None
    return HeartbeatState(every_s=every_s, last=pulse.last, error=pulse.error)


def _timing(timing: Timing) -> NewTiming:
    return NewTiming(high=timing.high, medium=timing.medium, low=timing.low)


ROUTES = [
    list_channels,
    add_channel,
    edit_channel,
    remove_channel,
    send_test,
    get_heartbeat,
    set_heartbeat,
    stop_heartbeat,
    beat_now,
    get_timing,
    set_timing,
    get_links,
]
