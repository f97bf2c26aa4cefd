"""Scanning for Bluetooth devices, pairing them, and the R-R intervals that they have sent."""

import asyncio
from typing import Annotated

from litestar import get, patch, post
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta

from fogward.domain.bluetooth import BeatIntervals
from fogward.gateway.adapters.ble import BluetoothView, Paired
from fogward.store.queries import FOREVER
from fogward.web.api.chart import When, seconds
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Name,
    Page,
    Request,
    TheGateway,
    TheSight,
    page,
    read_cursor,
    time_cursor,
)
from fogward.web.api.patients import PATIENT

# macOS hides a device's address behind a UUID.
_HEX = "[0-9A-Fa-f]"
_ADDRESS = rf"^({_HEX}{{2}}(:{_HEX}{{2}}){{5}}|{_HEX}{{8}}(-{_HEX}{{4}}){{3}}-{_HEX}{{12}})$(?!\n)"
CuffUser = Annotated[int, Meta(ge=0, le=255)]


class Scan(Body, kw_only=True):
    seconds: Annotated[float, Meta(gt=0, le=300)]


class NewPairing(Body, kw_only=True):
    address: Annotated[str, Meta(pattern=_ADDRESS)]
    name: Name
    patient_id: str | None = None
    continuous: bool = False
    """Worn all the time, so that its silence alarms."""
    shared: bool = False
    user: CuffUser | None = None


class PairingEdit(Body, kw_only=True):
    user: CuffUser | None


@get("/api/bluetooth", action="assign_devices", reach="filters")
async def get_bluetooth(gateway: TheGateway, sight: TheSight) -> BluetoothView:
    """Return the state of the radio, what the last scan heard, and the paired devices."""
    view = gateway.adapters.bluetooth.view()
    view.paired = [each for each in view.paired if sight.device(each.device_id)]
    for each in view.paired:
        if each.last and not sight.message(each.device_id, each.last.arrived):
            each.last = None
    return view


@post("/api/bluetooth/scan", action="manage_devices", status_code=202)
async def scan_bluetooth(gateway: TheGateway, data: JSONBody[Scan]) -> BluetoothView:
    gateway.adapters.bluetooth.scan(data.seconds)
    return gateway.adapters.bluetooth.view()


@post("/api/bluetooth/devices", action="manage_devices")
async def pair_device(gateway: TheGateway, who: Caller, data: JSONBody[NewPairing]) -> Paired:
    """Add a device, which is connected whenever it is heard, until it is retired."""
    return await gateway.saved(gateway.adapters.bluetooth.pair(**data.given(), by=who.name))


@patch("/api/bluetooth/devices/{device_id:str}", action="assign_devices")
async def choose_cuff_user(
    gateway: TheGateway, who: Caller, device_id: FromPath[str], data: JSONBody[PairingEdit]
) -> Paired:
    """Say which of a cuff's users is its present patient."""
    return await gateway.saved(
        gateway.adapters.bluetooth.choose_user(device_id, data.user, who.name)
    )


@get(f"{PATIENT}/rr-intervals", action="view")
async def list_rr_intervals(
    request: Request,
    gateway: TheGateway,
    patient_id: FromPath[str],
    since: When = None,
    until: When = None,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[BeatIntervals]:
    """List the runs of R-R intervals that began in a period, newest first."""
    found = await asyncio.to_thread(
        gateway.store.queries.filed,
        BeatIntervals,
        gateway.registry.patients[patient_id].id,
        since=seconds(since, 0),
        before=min(read_cursor(after), (seconds(until, FOREVER), "")),
        limit=limit + 1,
    )
    return page(request, found, limit, lambda run: time_cursor(run.start, run.id))


ROUTES = [get_bluetooth, scan_bluetooth, pair_device, choose_cuff_user, list_rr_intervals]
