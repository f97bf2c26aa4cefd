"""A TCP proxy on loopback that counts bytes, and can be cut or slowed."""

import asyncio
import threading
from contextlib import closing, suppress


class Wire:
    """While `up` is false it refuses, and while `deaf` the replies are dropped.

    With `bytes_s` it is slow outwards, behind a buffer as deep as a modem's.
    """

    def __init__(self, port):
        self.up, self.deaf, self.bytes_s, self._writers = True, False, None, set()
        self.sent = self.returned = 0
        self._to, self._loop = port, asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        starting = asyncio.start_server(self._serve, "127.0.0.1", 0)
        self._server = asyncio.run_coroutine_threadsafe(starting, self._loop).result()
        self.port = self._server.sockets[0].getsockname()[1]

    def cut(self):
        self.up = False
        asyncio.run_coroutine_threadsafe(self._cut(), self._loop).result()

    def mend(self):
        self.up, self.deaf = True, False

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)
        self.cut()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _cut(self):
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    async def _serve(self, reader, writer):
        with suppress(OSError), closing(writer):
            if self.up:
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._to)
                self._writers |= {writer, far_writer}
                with closing(far_writer):
                    if self.up:
                        await asyncio.gather(
                            self._pass(reader, far_writer, True),
                            self._pass(far_reader, writer, False),
                        )
                self._writers -= {writer, far_writer}

    async def _pass(self, reader, writer, outward):
        with suppress(OSError), closing(writer):
            while data := await reader.read(self.bytes_s // 20 if self.bytes_s else 1 << 16):
                self.sent += len(data) * outward
                self.returned += len(data) * (not outward)
                if outward and self.bytes_s and self.up:
                    await asyncio.sleep(len(data) / self.bytes_s)
                if outward or not self.deaf:
                    writer.write(data)
                    await writer.drain()
