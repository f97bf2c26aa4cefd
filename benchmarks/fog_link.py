"""A link on loopback that behaves like a distant one: delay, jitter, bandwidth and outages."""

import asyncio
import multiprocessing
import random
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import uvloop

from benchmarks.rig.process import HOST, free_ports, wait_until

_UP, _DOWN, _STALLED_UNTIL, _LISTENING = range(4)
_SEGMENT_BYTES = 16 << 10
_WINDOW_SEGMENTS = 64
"""What one connection may have under way before its sender is held up."""


@dataclass(frozen=True)
class Shape:
    delay_ms: float = 40
    """One way."""
    jitter_ms: float = 10
    """The standard deviation of that delay. A connection's bytes still keep their order."""
    mbit_s: float = 50
    """Each way, shared by every connection, first come first served."""


class _Direction:
    def __init__(self, shape: Shape, shared: Any, counter: int) -> None:
        self._shape, self._shared, self._counter = shape, shared, counter
        self._free, self._chance = 0.0, random.Random(counter)

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(_WINDOW_SEGMENTS)

        async def take() -> None:
            with suppress(OSError):
                while data := await reader.read(_SEGMENT_BYTES):
                    await under_way.put((self._arrival(len(data)), data))
            await under_way.put((0, b""))

        taking = asyncio.create_task(take())
        with suppress(OSError, RuntimeError), closing(writer):
            while (segment := await under_way.get())[1]:
                if (wait := segment[0] - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                writer.write(segment[1])
                self._shared[self._counter] += len(segment[1])
                await writer.drain()
        taking.cancel()

    def _arrival(self, size: int) -> float:
        start = max(time.monotonic(), self._free, self._shared[_STALLED_UNTIL])
        self._free = start + size * 8 / (self._shape.mbit_s * 1e6)
        delay_ms = self._chance.gauss(self._shape.delay_ms, self._shape.jitter_ms)
        return self._free + max(0.0, delay_ms) / 1000


def _relay(shape: Shape, ports: dict[int, int], shared: Any) -> None:
    up, down = _Direction(shape, shared, _UP), _Direction(shape, shared, _DOWN)

    async def join(port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError), closing(writer):
            far_reader, far_writer = await asyncio.open_connection(HOST, port)
            await asyncio.gather(up.carry(reader, far_writer), down.carry(far_reader, writer))

    async def serve() -> None:
        for far, near in ports.items():
            await asyncio.start_server(partial(join, far), HOST, near, backlog=1024)
        shared[_LISTENING] = 1
        await asyncio.Event().wait()

    uvloop.run(serve())


class ShapedLink:
    """A TCP relay in a process of its own. `near` gives the port that leads to each far one."""

    def __init__(self, shape: Shape, *far_ports: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.near = dict(zip(far_ports, free_ports(len(far_ports)), strict=True))
        self._shared = context.RawArray("d", 4)
        arguments = (shape, self.near, self._shared)
        self._process = context.Process(target=_relay, args=arguments, daemon=True)
        self._process.start()
        wait_until(lambda: self._shared[_LISTENING], "the link to listen")

    @property
    def carried(self) -> tuple[float, float]:
        """The bytes so far, towards the far end and back."""
        return self._shared[_UP], self._shared[_DOWN]

    def stall(self, seconds: float) -> None:
        """Let nothing new through for a time. Connections stay open, and nothing is dropped."""
        self._shared[_STALLED_UNTIL] = time.monotonic() + seconds

    def close(self) -> None:
        self._process.terminate()
        self._process.join()
