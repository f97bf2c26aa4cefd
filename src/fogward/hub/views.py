"""A site as its own gateway would show it, read from the hub's copy."""

import asyncio
from collections import OrderedDict
from typing import NamedTuple
from zoneinfo import ZoneInfo

from fogward.domain.errors import NotFoundError
from fogward.domain.sync import Member
from fogward.domain.time import Clock
from fogward.gateway.gateway import Gateway, Site
from fogward.hub.site import HubSite

KEPT = 8


class _View(NamedTuple):
    version: tuple[int, int]
    gateway: asyncio.Future[Gateway]


class Views:
    """A view is a gateway that never runs. It is made when asked for, and again once it is old."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._kept: OrderedDict[str, _View] = OrderedDict()

    async def of(self, site: HubSite, member: Member) -> Gateway:
        if site.confirmed is None or not site.path.exists():
            raise NotFoundError(f"nothing has come from {member.name} yet")
        version, view = (site.records_version, site.rows_version), self._kept.get(site.id)
        if view is None or view.version != version:
            place = Site(site.folder, ZoneInfo(member.zone), part="copy")
            view = _View(version, asyncio.ensure_future(asyncio.to_thread(self._open, place)))
        self._kept[site.id] = view
        self._kept.move_to_end(site.id)
        if len(self._kept) > KEPT:
            self._kept.popitem(last=False)
        try:
            return await asyncio.shield(view.gateway)
        except Exception:
            self._kept.pop(site.id, None)
            raise

    def _open(self, place: Site) -> Gateway:
        gateway = Gateway(place, self._clock)
        gateway.recall()
        return gateway
