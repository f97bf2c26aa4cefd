"""Serial ports, and the devices on them."""

import asyncio
from typing import Annotated

from litestar import delete, get, post, put
from litestar.params import FromPath, JSONBody
from msgspec import Meta
from msgspec.structs import replace

from fogward.devices.serial import ports
from fogward.domain.errors import ConflictError
from fogward.domain.records import new_id
from fogward.domain.serial import Bare, SerialLink
from fogward.gateway.adapters.serial_port import LinkView
from fogward.gateway.gateway import Gateway
from fogward.web.api.common import Body, Caller, Page, TheGateway

LINK = "/api/serial/links/{link_id:str}"


class NewSerialLink(Body, kw_only=True):
    port: Annotated[str, Meta(min_length=1, max_length=255, pattern=r"^[^\x00-\x1f]*$")]
    device_id: str
    baud: Annotated[int, Meta(ge=1200, le=2_000_000)] | None = None
    """Leave it out to have it found."""
    bare: Bare | None = None
    """What numbers with no unit are."""


@get("/api/serial/ports", action="manage_devices")
async def list_serial_ports(gateway: TheGateway) -> Page[ports.Port]:
    """List the ports that are plugged in, and that no device or modem has."""
    taken = [*_modems(gateway), *(view.port for view in gateway.adapters.serial.views())]
    found = await asyncio.to_thread(ports.available)
    return Page([port for port in found if not any(ports.same(port.path, each) for each in taken)])


@get("/api/serial/links", action="manage_devices")
async def list_serial_links(gateway: TheGateway) -> Page[LinkView]:
    return Page(gateway.adapters.serial.views())


@post("/api/serial/links", action="manage_devices")
async def add_serial_link(
    gateway: TheGateway, who: Caller, data: JSONBody[NewSerialLink]
) -> LinkView:
    """Read a port as a device. One with no `interval_s` is given 1 s, so its silence alarms."""
    return await _put(gateway, new_id(), data, who.name)


@put(LINK, action="manage_devices")
async def edit_serial_link(
    gateway: TheGateway, who: Caller, link_id: FromPath[str], data: JSONBody[NewSerialLink]
) -> LinkView:
    return await _put(gateway, gateway.adapters.serial.link(link_id).id, data, who.name)


@delete(LINK, action="manage_devices")
async def remove_serial_link(gateway: TheGateway, who: Caller, link_id: FromPath[str]) -> None:
    gateway.adapters.serial.remove(link_id, who.name)
    await gateway.saved(None)


async def _put(gateway: Gateway, link_id: str, data: NewSerialLink, by: str) -> LinkView:
    ports.check(data.port)
    port = await asyncio.to_thread(ports.lasting, data.port)
    if any(ports.same(port, each) for each in _modems(gateway)):
        raise ConflictError("that port is the modem's, which sends messages")
    link = replace(SerialLink(id=link_id, **data.given()), port=port)
    return await gateway.saved(gateway.adapters.serial.put(link, by))


def _modems(gateway: Gateway) -> list[str]:
    return [channel.port for channel in gateway.messages.directory.channels if channel.port]


ROUTES = [
    list_serial_ports,
    list_serial_links,
    add_serial_link,
    edit_serial_link,
    remove_serial_link,
]
