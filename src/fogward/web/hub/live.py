"""The live stream at a hub: the alarms of every site, or one site's ward as its copy has it."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from litestar import websocket
from msgspec import Struct
from msgspec.structs import asdict

from fogward.domain.errors import FogwardError, NotFoundError, UnavailableError
from fogward.gateway.board import trace
from fogward.gateway.gateway import Gateway
from fogward.gateway.sight import Sight
from fogward.gateway.uplink.calls import WATCH, Watching
from fogward.gateway.uplink.sender import WATCHED_S
from fogward.gateway.views import Alarms, Sweep, Trace, Ward
from fogward.hub.hub import Hub
from fogward.hub.overview import Overview, PlacedAlarm
from fogward.hub.site import HubSite
from fogward.security.accounts import Principal
from fogward.web import reach
from fogward.web.api.live import HEARTBEAT_S, Screen, WebSocket, encode, stream, user_of
from fogward.web.api.locked import Locked, nameless
from fogward.web.hub.common import TheHub, named_site, overview_of, sites_of, visible

_LOOK_S = 0.25
_ECG_LAG_S = 4.0
"""ECG comes in batches, so it is played this far behind to run without a break."""


class EveryAlarm(Struct, kw_only=True, tag="alarms"):
    time: datetime
    alarms: list[PlacedAlarm]
    left_out: int


class CopyState(Struct, kw_only=True):
    live: bool
    """Whether the site is in touch. If not, nothing in this stream describes the present."""
    age_s: float | None
    """Since the hub last confirmed a batch."""
    behind_s: float
    orders_waiting: int
    sounding_elsewhere: int


class CopiedWard(Ward, kw_only=True, tag="ward"):
    copy: CopyState


@websocket("/api/live", action="view", reach="filters", while_locked=True)
async def live(socket: WebSocket, hub: TheHub) -> None:
    """With `site`, what that gateway's own stream would say. Without, every site's alarms."""
    site_id, overview = named_site(socket), overview_of(socket)
    send = partial(_one_site, site_id) if site_id else _every_site
    locked = partial(_while_locked, site_id, hub, overview)
    await stream(socket, partial(send, hub, overview), locked, socket.app.state.feed.screens)


async def _while_locked(
    site_id: str | None, hub: Hub, overview: Overview, who: Principal
) -> Locked:
    if site_id and site_id in sites_of(hub, who):
        with suppress(NotFoundError):  # The hub may hold no copy yet.
            view = await hub.view(site_id)
            alarms = Sight(view, who.reach).alarms(view.alarms.open())
            return nameless(view, alarms, in_touch=hub.site(site_id).in_touch)
    await overview.refresh()
    return nameless(hub.own, overview.alarms(sites_of(hub, who), who.reach)[0])


async def _every_site(hub: Hub, overview: Overview, socket: WebSocket, screen: Screen) -> None:
    clock, sent, seen, beat = hub.own.clock, None, None, float("-inf")
    while True:
        who = _user(socket)
        await overview.refresh()
        news = overview.version, screen.wanted, who.reach
        if news != seen or clock.steady() - beat >= HEARTBEAT_S:
            seen, beat = news, clock.steady()
            if (
                found := overview.alarms(sites_of(hub, who), who.reach, screen.wanted.site)
            ) != sent:
                alarms, left_out = sent = found
                message = EveryAlarm(time=clock.moment(), alarms=alarms, left_out=left_out)
                await socket.send_text(encode(message))
            await socket.send_text(encode(hub.own.board.ward()))
        await asyncio.sleep(_LOOK_S)


async def _one_site(
    site_id: str, hub: Hub, overview: Overview, socket: WebSocket, screen: Screen
) -> None:
    try:
        site = hub.site(visible(hub, _user(socket), site_id))
        asking = asyncio.create_task(_ask_for_ecg(site, screen))
        try:
            await _send_copy(site, hub, overview, socket, screen)
        finally:
            asking.cancel()
    except NotFoundError:
        await socket.close(1008, "the hub holds no copy of such a site")


async def _send_copy(
    site: HubSite, hub: Hub, overview: Overview, socket: WebSocket, screen: Screen
) -> None:
    clock, sent, seen, beat, played = hub.own.clock, None, None, float("-inf"), 0.0
    while True:
        who, news = _user(socket), (site.records_version, site.in_touch)
        if news == seen and clock.steady() - beat < HEARTBEAT_S:
            await asyncio.sleep(_LOOK_S)
            continue
        seen, beat = news, clock.steady()
        view = await hub.view(visible(hub, who, site.id))
        await overview.refresh()
        sight = Sight(view, who.reach)
        if (alarms := sight.alarms(view.alarms.open())) != sent:
            sent = alarms
            await socket.send_text(encode(Alarms(time=view.clock.moment(), alarms=alarms)))
        copy = CopyState(
            live=site.in_touch,
            age_s=site.confirmed and round(max(0.0, clock.now() - site.confirmed), 1),
            behind_s=site.standing.behind_s,
            orders_waiting=len(hub.orders.waiting(site.id)),
            sounding_elsewhere=overview.sounding_beyond(site.id, sites_of(hub, who), who.reach),
        )
        # With no readings the screen shows its values as out of date, and alarms still reach it.
        with suppress(UnavailableError):
            ward = sight.ward(view.board.ward())
            await socket.send_text(encode(CopiedWard(**asdict(ward), copy=copy)))
            until = view.clock.now() - _ECG_LAG_S
            since, played = max(played, until - 2 * HEARTBEAT_S), until
            wanted = list(filter(sight.patient, screen.wanted.ecg))
            if wanted and site.in_touch and since < until:
                traces = await asyncio.to_thread(_traces, view, wanted, since, until)
                await socket.send_text(encode(Sweep(traces=traces)))
        await asyncio.sleep(_LOOK_S)


async def _ask_for_ecg(site: HubSite, screen: Screen) -> None:
    """While there is a backlog, the gateway's own order of urgency is left alone."""
    while True:
        if screen.wanted.ecg and site.link and not site.standing.rows:
            with suppress(FogwardError):
                await site.link.call(WATCH, Watching(screen.wanted.ecg))
        await asyncio.sleep(WATCHED_S / 3 if screen.wanted.ecg else _LOOK_S)


def _user(socket: WebSocket) -> Principal:
    who = user_of(socket)
    return replace(who, reach=reach.of_screen(socket, who))


def _traces(view: Gateway, patient_ids: Iterable[str], since: float, until: float) -> list[Trace]:
    chunks = (each for key in patient_ids for each in view.store.queries.ecg(key, since, until))
    return [part for chunk in chunks if (part := trace(chunk, since, until)).samples]


ROUTES = [live]
