"""Keeps a listener on each serial port that has been given a device."""

import asyncio
from functools import partial

from fogward.devices.serial import ports
from fogward.domain.errors import ConflictError
from fogward.domain.serial import Bare, SerialLink
from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.serial_port import LinkView, Listener
from fogward.gateway.views import Check

MAX_LINKS = 32
INTERVAL_S = 1.0
_REVIEW_S = 0.2


class SerialAdapter:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._links = parts.store.table(SerialLink)
        self.listeners = {link.id: self._listener(link) for link in self._links}

    def views(self) -> list[LinkView]:
        return [listener.view() for listener in self.listeners.values()]

    def put(self, link: SerialLink, by: str) -> LinkView:
        """Add a link, or change the one with its id."""
        device = self._parts.registry.in_service(link.device_id)
        others = [each for each in self._links if each.id != link.id]
        if device.shared:
            raise ConflictError("a board on a cable sends all the time, so it cannot be shared")
        if any(ports.same(each.port, link.port) for each in others):
            raise ConflictError("that port already has a device")
        if any(each.device_id == link.device_id for each in others):
            raise ConflictError("that device is already on a port")
        if len(others) >= MAX_LINKS:
            raise ConflictError(f"too many serial ports: the limit is {MAX_LINKS}")
        if device.interval_s is None:  # Or else a pulled cable would raise no alarm.
            self._parts.registry.edit_device(device.id, by, interval_s=INTERVAL_S)
        self._links.put(link, "edited" if self._links.get(link.id) else "added", by)
        self.listeners[link.id] = self._listener(link)
        return self.listeners[link.id].view()

    def link(self, link_id: str) -> SerialLink:
        return self._links[link_id]

    def remove(self, link_id: str, by: str | None) -> None:
        self._links.change(self._links[link_id], "removed", by, removed=True)
        del self.listeners[link_id]

    async def run(self) -> None:
        tasks: dict[Listener, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                for link in self._links:
                    if self._parts.registry.devices[link.device_id].retired:
                        self.remove(link.id, None)
                for old in tasks.keys() - self.listeners.values():
                    tasks[old].cancel()
                    await asyncio.wait([tasks.pop(old)])  # Its successor may want the same port.
                for new in self.listeners.values() - tasks.keys():
                    tasks[new] = group.create_task(new.run())
                await asyncio.sleep(_REVIEW_S)

    def checks(self) -> list[Check]:
        return [
            Check(
                name=f"Serial: {self._parts.registry.devices[view.device_id].name}",
                ok=view.state in ("reading", "no_signal"),
                detail=view.detail,
            )
            for view in self.views()
        ]

    def _listener(self, link: SerialLink) -> Listener:
        return Listener(link, self._parts, partial(self._recognise, link))

    def _recognise(self, link: SerialLink, bare: Bare) -> None:
        """Keep what was found: with its leads on, the same board proves nothing."""
        if self._links.get(link.id) is link:
            self.listeners[link.id].link = self._links.change(link, "recognised", bare=bare)
