"""The Wi-Fi node with a simulated MCP3008. It runs in MicroPython as well as in CPython.

As a program it takes the gateway's port and a token, finds `ca.der` and `scene` in its folder, and
obeys lines: a number lets that many seconds pass, and `send` sends all that it can.
"""

import asyncio
import struct
import sys

import settings
from backlog import Backlog
from node import Node
from sampler import FS, PERIOD_MS, Mcp3008, Sampler


class Board:
    """Each row of the scene is 4 ms of the converter's first three channels. -1 is a lead off."""

    def __init__(self, scene, uplink, boot=1, most_files=300):
        self._scene, self._row, self._selected, self.ticks = scene, None, False, 0
        settings.CUFF_ZERO_COUNTS, settings.CUFF_MMHG_PER_COUNT = 50, 0.3
        self.sampler = Sampler(Mcp3008(self, self._select), lambda: self._row[0] < 0)
        self.node = Node(self.sampler, Backlog("backlog", boot, most_files), uplink, settings)

    def _select(self, level):
        self._selected = not level

    def write_readinto(self, asked, answer):
        assert self._selected
        assert (asked[0], asked[1] >> 7) == (1, 1), "a start bit, then single-ended"
        count = self._row[asked[1] >> 4 & 7]
        answer[:] = bytes([0xFF, 0xF8 | count >> 8, count & 0xFF])  # The line floats at first.

    def tick(self, elapsed_ms=PERIOD_MS):
        self.ticks += elapsed_ms // PERIOD_MS
        self._row = struct.unpack_from("<3h", self._scene, 6 * (self.ticks - 1) % len(self._scene))
        self.sampler.tick(elapsed_ms)

    def live(self, seconds):
        for _ in range(seconds):
            for _ in range(FS):
                self.tick()
            self.node.collect()

    async def send(self):
        try:
            while await self.node.send():
                pass
        except OSError as error:
            return f"failed: {error}"
        return "sent"


async def obey(port, token):
    from uplink import Uplink

    with open("ca.der", "rb") as authority, open("scene", "rb") as scene:
        uplink = Uplink("127.0.0.1", int(port), token, authority.read(), lambda *date: None)
        board = Board(scene.read(), uplink)
    while line := sys.stdin.readline().strip():
        print(await board.send() if line == "send" else board.live(int(line)))


if __name__ == "__main__":
    asyncio.run(obey(*sys.argv[1:]))
