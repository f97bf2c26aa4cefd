"""Devices, their tokens, their last messages, and those that were set aside."""

import asyncio
from typing import Annotated

from litestar import get, patch, post
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import asdict, replace

from fogward.domain.errors import ForbiddenError
from fogward.domain.time import DAY, moment
from fogward.domain.wearables import Calibration, Worn
from fogward.gateway.gateway import Gateway
from fogward.gateway.last_messages import LastMessage, as_hex
from fogward.gateway.views import DeviceView, SetAside
from fogward.security.accounts import Principal
from fogward.web import access
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Moment,
    Name,
    Page,
    Request,
    TheGateway,
    TheSight,
    keeping,
    page,
    page_by_id,
)

DEVICE = "/api/devices/{device_id:str}"
_WITHHELD = "Not shown on a wall display, since a message can hold a position."
Interval = Annotated[float, Meta(gt=0, le=7 * DAY)]


class NewDevice(Body, kw_only=True):
    name: Name
    patient_id: str | None = None
    since: Moment | None = None
    interval_s: Interval | None = None
    shared: bool = False
    worn: Worn = "waist"
    spo2_calibration: Calibration | None = None


class DeviceEdit(Body, kw_only=True):
    name: Name | UnsetType = UNSET
    patient_id: str | UnsetType | None = UNSET
    interval_s: Interval | UnsetType | None = UNSET
    shared: bool | UnsetType = UNSET
    worn: Worn | UnsetType = UNSET
    spo2_calibration: Calibration | UnsetType | None = UNSET


class DeviceWithToken(DeviceView, frozen=True, kw_only=True):
    token: str
    """Shown this once."""


@get("/api/devices", action="view", reach="filters")
async def list_devices(
    request: Request,
    gateway: TheGateway,
    sight: TheSight,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[DeviceView]:
    devices = [
        gateway.board.device(device.id)
        for device in gateway.registry.devices
        if sight.device(device.id)
    ]
    return page_by_id(request, devices, limit, after)


@post("/api/devices", action="manage_devices")
async def add_device(
    gateway: TheGateway, who: Caller, data: JSONBody[NewDevice]
) -> DeviceWithToken:
    device = gateway.registry.add_device(**data.given(), by=who.name)
    return await _with_new_token(gateway, device.id, who)


@get(DEVICE, action="view")
async def get_device(gateway: TheGateway, device_id: FromPath[str]) -> DeviceView:
    return gateway.board.device(gateway.registry.devices[device_id].id)


@patch(DEVICE, action="assign_devices")
async def edit_device(
    gateway: TheGateway, who: Caller, device_id: FromPath[str], data: JSONBody[DeviceEdit]
) -> DeviceView:
    """With `patient_id`, the device's readings are that patient's from now on."""
    details = data.given()
    if details.keys() - {"patient_id"} and not who.may("manage_devices"):
        raise ForbiddenError(f"the {who.role} role may change only a device's patient")
    gateway.registry.edit_device(device_id, who.name, **details)
    return await gateway.saved(gateway.board.device(device_id))


@post(f"{DEVICE}/token", action="manage_devices", status_code=200)
async def replace_token(
    gateway: TheGateway, who: Caller, device_id: FromPath[str]
) -> DeviceWithToken:
    """Give the device a new token. The old one stops working at once."""
    return await _with_new_token(gateway, device_id, who)


@post(f"{DEVICE}/retire", action="manage_devices", status_code=200)
async def retire_device(gateway: TheGateway, who: Caller, device_id: FromPath[str]) -> DeviceView:
    gateway.retire_device(device_id, who.name)
    return await gateway.saved(gateway.board.device(device_id))


@get(f"{DEVICE}/messages", action="assign_devices")
async def last_messages(
    request: Request, gateway: TheGateway, sight: TheSight, device_id: FromPath[str]
) -> Page[LastMessage]:
    """Give the last message of each kind, and the last refused, since the gateway started."""
    found = gateway.intake.last.of(gateway.registry.devices[device_id].id)
    if access.on_display(request):
        found = [replace(each, form="text", raw=_WITHHELD, read_as=[]) for each in found]
    return Page([each for each in found if sight.message(device_id, each.arrived)])


@get("/api/set-aside", action="assign_devices", reach="filters")
async def list_set_aside(
    request: Request,
    gateway: TheGateway,
    sight: TheSight,
    device_id: FromQuery[str | None] = None,
    limit: Limit = 100,
    after: FromQuery[int] = 1 << 62,
) -> Page[SetAside]:
    """List refused messages with their causes, newest first."""
    before = max(0, min(after, 1 << 62))
    rows = await asyncio.to_thread(gateway.store.queries.set_aside, device_id, before, limit + 1)
    found = [
        SetAside(
            id=row_id,
            time=moment(time),
            device_id=device,
            topic=topic,
            cause=cause,
            payload=payload.decode(errors="backslashreplace"),
            hex=as_hex(payload),
        )
        for row_id, time, device, topic, cause, payload in rows
    ]
    if access.on_display(request):
        found = [replace(each, payload=_WITHHELD, hex=None) for each in found]
    whole = page(request, found, limit, lambda each: str(each.id))
    return keeping(whole, lambda each: sight.message(each.device_id, each.time))


async def _with_new_token(gateway: Gateway, device_id: str, who: Principal) -> DeviceWithToken:
    token = gateway.issue_device_token(device_id, who.name)
    return await gateway.saved(
        DeviceWithToken(**asdict(gateway.board.device(device_id)), token=token)
    )


ROUTES = [
    list_devices,
    add_device,
    get_device,
    edit_device,
    replace_token,
    retire_device,
    last_messages,
    list_set_aside,
]
