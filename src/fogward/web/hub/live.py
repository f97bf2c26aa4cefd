"""The live stream at a hub: the alarms of every site, or one site's ward as its copy has it."""

import asyncio
from collections.abc import Iterable
from datetime import datetime
from functools import partial

from litestar import websocket
from msgspec import Struct
from msgspec.structs import asdict

from fogward.domain.errors import NotFoundError
from fogward.gateway.board import trace
from fogward.gateway.gateway import Gateway
from fogward.gateway.views import Alarms, Sweep, Trace, Ward
from fogward.hub.hub import Hub
from fogward.hub.overview import Overview, PlacedAlarm
from fogward.web import access
from fogward.web.api.live import HEARTBEAT_S, Screen, WebSocket, encode, stream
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


@websocket("/api/live", action="view")
async def live(socket: WebSocket, hub: TheHub) -> None:
    """With `site`, what that gateway's own stream would say. Without, every site's alarms."""
    site_id, overview = named_site(socket), overview_of(socket)
    send = partial(_one_site, site_id) if site_id else _every_site
    await stream(socket, partial(send, hub, overview), socket.app.state.feed.screens)


async def _every_site(hub: Hub, overview: Overview, socket: WebSocket, screen: Screen) -> None:
    clock, sent, beat = hub.own.clock, None, float("-inf")
    while True:
        who = access.check(socket, socket.route_handler)
        assert who is not None
        await overview.refresh()
        if (found := overview.alarms(sites_of(hub, who))) != sent:
            alarms, left_out = sent = found
            message = EveryAlarm(time=clock.moment(), alarms=alarms, left_out=left_out)
            await socket.send_text(encode(message))
        if clock.steady() - beat >= HEARTBEAT_S:
            beat = clock.steady()
            await socket.send_text(encode(hub.own.board.ward()))
        await asyncio.sleep(_LOOK_S)


async def _one_site(
    site_id: str, hub: Hub, overview: Overview, socket: WebSocket, screen: Screen
) -> None:
    clock, sent, beat, played = hub.own.clock, None, float("-inf"), 0.0
    seen: object = None
    while True:
        who = access.check(socket, socket.route_handler)
        assert who is not None
        try:
            site = hub.site(visible(hub, who, site_id))
            news = (site.records_version, site.in_touch)
            if news == seen and clock.steady() - beat < HEARTBEAT_S:
                await asyncio.sleep(_LOOK_S)
                continue
            view = await hub.view(site_id)
        except NotFoundError as error:
            return await socket.close(1008, str(error).encode()[:100].decode(errors="ignore"))
        seen, beat = news, clock.steady()
        await overview.refresh()
        if (alarms := view.alarms.open()) != sent:
            sent = alarms
            await socket.send_text(encode(Alarms(time=view.clock.moment(), alarms=alarms)))
        copy = CopyState(
            live=site.in_touch,
            age_s=site.confirmed and round(max(0.0, clock.now() - site.confirmed), 1),
            behind_s=site.standing.behind_s,
            orders_waiting=len(hub.orders.waiting(site_id)),
            sounding_elsewhere=overview.sounding_beyond(site_id, sites_of(hub, who)),
        )
        await socket.send_text(encode(CopiedWard(**asdict(view.board.ward()), copy=copy)))
        until = view.clock.now() - _ECG_LAG_S
        since, played = max(played, until - 2 * HEARTBEAT_S), until
        if screen.wanted.ecg and site.in_touch and since < until:
            traces = await asyncio.to_thread(_traces, view, screen.wanted.ecg, since, until)
            await socket.send_text(encode(Sweep(traces=traces)))
        await asyncio.sleep(_LOOK_S)


def _traces(view: Gateway, patient_ids: Iterable[str], since: float, until: float) -> list[Trace]:
    chunks = (each for key in patient_ids for each in view.store.queries.ecg(key, since, until))
    return [part for chunk in chunks if (part := trace(chunk, since, until)).samples]


ROUTES = [live]
