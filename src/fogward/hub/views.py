"""A site as its own gateway would show it, read from the hub's copy."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from fogward.domain.errors import NotFoundError
from fogward.domain.records import Correction
from fogward.domain.sync import Member
from fogward.domain.time import Clock, moment
from fogward.gateway.gateway import Gateway, Site
from fogward.gateway.risk_watch import RiskWatch
from fogward.hub.cluster import records_regardless
from fogward.hub.recollection import CopiedBoard, recollect
from fogward.hub.site import HubSite

KEPT = 32
_LASTS_S = 30
"""Time alone changes a risk, so even with nothing new a view is made again after this long."""


class _SiteClock(Clock):
    """A reading's age is by the clock that stamped it, which may not agree with the hub's."""

    def __init__(self, hubs: Clock, site: HubSite) -> None:
        self._hubs, self._site = hubs, site

    def now(self) -> float:
        return self._hubs.now() + self._site.clock_ahead_s

    def steady(self) -> float:
        return self._hubs.steady()


@dataclass
class _Kept:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    version: object = None
    view: Gateway | None = None
    risks: dict[str, RiskWatch] = field(default_factory=dict)
    risks_version: object = None

    def release(self) -> None:
        """Close the view's files now. A request that still uses it opens its own."""
        if self.view:
            self.view.store.queries.close()


class Views:
    """A view is a gateway that never runs. It is made when asked for, and again once it is old."""

    def __init__(self, clock: Clock, lend_models: Callable[[Gateway], None]) -> None:
        self._clock, self._lend_models = clock, lend_models
        self._kept: OrderedDict[str, _Kept] = OrderedDict()

    async def of(self, site: HubSite, member: Member) -> Gateway:
        if site.confirmed is None or not site.path.exists():
            raise NotFoundError(f"nothing has come from {member.name} yet")
        kept = self._kept.setdefault(site.id, _Kept())
        self._kept.move_to_end(site.id)
        if len(self._kept) > KEPT:
            self._kept.popitem(last=False)[1].release()
        return await asyncio.shield(self._renewed(kept, site, member, self._version(site)))

    async def _renewed(self, kept: _Kept, site: HubSite, member: Member, asked: object) -> Gateway:
        """One is made at a time, and serves all who asked before it was begun."""
        async with kept.turn:
            version = self._version(site)
            if kept.view is None or kept.version not in (asked, version):
                view = await asyncio.to_thread(self._open, kept, site, member)
                kept.release()
                kept.view, kept.version = view, version
            return kept.view

    def _version(self, site: HubSite) -> object:
        period = self._clock.steady() // _LASTS_S
        return site.records_version, site.rows_version, site.clock_ahead_s, site.hello, period

    def _open(self, kept: _Kept, site: HubSite, member: Member) -> Gateway:
        place = Site(site.folder, ZoneInfo(member.zone), part="copy")
        view = Gateway(place, _SiteClock(self._clock, site))
        self._lend_models(view)
        view.started = (site.hello and site.hello.started) or moment(0)
        view.board = CopiedBoard(view, site)
        # A correction, or a backlog that drains, changes the histories behind the risks.
        query = "SELECT count(*) FROM records WHERE kind = ?"
        version = view.store.queries.rows(query, (Correction.__name__,)), site.catch_ups
        with records_regardless(view):
            kept.risks = recollect(view, kept.risks if version == kept.risks_version else {})
            kept.risks_version = version
        view.monitor.waiting_version = site.rows_version
        return view
