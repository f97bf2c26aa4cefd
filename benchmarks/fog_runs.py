"""Runs one ward with its analysis at the bedside or beyond the link, and measures it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from benchmarks.fog_link import Shape, ShapedLink
from benchmarks.fog_ward import Alarm, Ward
from benchmarks.rig.district import Hub, running
from benchmarks.rig.gateway import Gateway, running_gateway
from benchmarks.rig.process import HOST
from benchmarks.rig.report import percentile, progress
from fogward.gateway.uplink.sender import GATHER_S

Place = Literal["fog", "cloud"]

ALARMS_PER_S, OUTAGE_ALARMS_PER_S = 8, 2
_SETTLE_S, _PATIENCE_S = 2, 20
_AUDITED_NODES = 20


@dataclass(frozen=True)
class Step:
    nodes: int
    alarms: int
    alarm_ms: float
    """The mean."""
    alarm_p95_ms: float
    jitter_ms: float
    response_ms: float
    up_kb_s: float
    down_kb_s: float
    near_mb: float
    far_mb: float
    near_cores: float
    far_cores: float


@dataclass(frozen=True)
class Outage:
    alarms: int
    shown_meanwhile: int
    never_shown: int
    slowest_s: float
    slowest_response_s: float
    audited: int
    missing: int
    """Of the audited nodes' readings, at the far end."""


class Run(NamedTuple):
    steps: list[Step]
    outage: Outage


class Layout(NamedTuple):
    ward: Ward
    link: ShapedLink
    near: Gateway | None
    far: Gateway

    def spent(self) -> np.ndarray:
        near = self.near.process.cpu_s if self.near else 0
        return np.array([*self.link.carried, near, self.far.process.cpu_s])


@contextmanager
def laid_out(place: Place, shape: Shape) -> Iterator[Layout]:
    with ExitStack() as stack:
        gateway = stack.enter_context(running_gateway())
        ports = (gateway.mqtt_port, gateway.http_port)
        if place == "cloud":
            link = stack.enter_context(closing(ShapedLink(shape, *ports)))
            yield Layout(Ward(gateway, *link.near.values()), link, None, gateway)
        else:
            hub = stack.enter_context(running(Hub))
            link = stack.enter_context(closing(ShapedLink(shape, hub.http_port)))
            url = f"http://{HOST}:{link.near[hub.http_port]}"
            gateway.post("/api/hub", url=url, code=hub.invite("Ward"))
            yield Layout(Ward(gateway, *ports), link, gateway, hub)


async def run(layout: Layout, sizes: Sequence[int], seconds: float, outage_s: float) -> Run:
    ward, steps, began = layout.ward, [], time.monotonic()
    # The admissions must have reached the hub, or they would count as traffic.
    settle_s = GATHER_S + 1 if layout.near else _SETTLE_S
    async with _meanwhile(ward.stream()):
        for nodes in sizes:
            # With the screen open, each admission would redraw the ward, and take far longer.
            await ward.fill(nodes)
            ward.watching.clear()
            async with _meanwhile(ward.watch()):
                async with asyncio.timeout(_PATIENCE_S):
                    await ward.watching.wait()
                await ward.raise_alarms(settle_s, ALARMS_PER_S)
                steps.append(await _step(layout, seconds))
                progress(f"{time.monotonic() - began:.0f} s: {nodes:,} nodes measured")
                if nodes == sizes[-1]:
                    outage = await _outage(layout, outage_s)
    return Run(steps, outage)


@asynccontextmanager
async def _meanwhile(job: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    async with asyncio.TaskGroup() as tasks:
        task = tasks.create_task(job)
        yield
        task.cancel()


async def _step(layout: Layout, seconds: float) -> Step:
    ward, near = layout.ward, layout.near
    ward.responses.clear()
    before = layout.spent()
    alarms = await ward.raise_alarms(seconds, ALARMS_PER_S)
    up, down, near_cores, far_cores = (layout.spent() - before) / seconds
    if not await _soon(lambda: all(each.shown for each in alarms)):
        raise RuntimeError(f"an alarm was not shown in {_PATIENCE_S} s, with the link up")
    delays = 1000 * np.array(_delays(alarms))
    return Step(
        nodes=len(ward.nodes),
        alarms=len(alarms),
        alarm_ms=delays.mean(),
        alarm_p95_ms=percentile(delays.tolist(), 95),
        jitter_ms=delays.std(),
        response_ms=1000 * float(np.mean(ward.responses)),
        up_kb_s=up / 1000,
        down_kb_s=down / 1000,
        near_mb=near.process.memory_mb if near else 0,
        far_mb=layout.far.process.memory_mb,
        near_cores=near_cores,
        far_cores=far_cores,
    )


async def _outage(layout: Layout, seconds: float) -> Outage:
    ward, audited = layout.ward, layout.ward.nodes[:: len(layout.ward.nodes) // _AUDITED_NODES]

    def missing() -> int:
        def held(patient_id: str) -> int:
            path = f"/api/patients/{patient_id}/readings"
            return len(list(layout.far.items(path, measure="heart_rate")))

        return sum(
            node.acknowledged + len(node.unacknowledged) - held(node.device.patient_id)
            for node in audited
        )

    ward.responses.clear()
    layout.link.stall(seconds)
    mended = time.monotonic() + seconds
    alarms = await ward.raise_alarms(seconds, OUTAGE_ALARMS_PER_S)
    await _soon(lambda: all(each.shown for each in alarms))
    ward.sending = False
    await _soon(lambda: not any(node.unacknowledged for node in ward.nodes) and not missing())
    return Outage(
        alarms=len(alarms),
        shown_meanwhile=sum(each.shown < mended for each in alarms if each.shown),
        never_shown=sum(each.shown is None for each in alarms),
        slowest_s=max(_delays(alarms), default=float("nan")),
        slowest_response_s=max(ward.responses),
        audited=sum(node.acknowledged + len(node.unacknowledged) for node in audited),
        missing=await asyncio.to_thread(missing),
    )


async def _soon(check: Callable[[], object]) -> bool:
    deadline = time.monotonic() + _PATIENCE_S
    while not await asyncio.to_thread(check):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.25)
    return True


def _delays(alarms: list[Alarm]) -> list[float]:
    return [each.shown - each.sent for each in alarms if each.shown]
