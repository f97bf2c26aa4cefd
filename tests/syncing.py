"""A hub and its gateways for a test, with a link between them that can be cut."""

import asyncio
import threading
from contextlib import closing, suppress

import httpx

from fogward.store import database, shipment
from tests.harness import Harness, eventually


class Wire:
    """A TCP proxy. While `up` is false it refuses, and while `deaf` the replies are dropped."""

    def __init__(self, port):
        self.up, self.deaf, self.sent, self._writers = True, False, 0, set()
        self._to, self._loop = port, asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._serve, "127.0.0.1", 0)
        )
        self.port = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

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
            while data := await reader.read(1 << 16):
                self.sent += len(data) * outward
                if outward or not self.deaf:
                    writer.write(data)
                    await writer.drain()


class District:
    """`hub` is a `Harness`. So is each clinic, with its `wire` to the hub and its `site_id`."""

    def __init__(self, folder):
        self._folder, self.clinics = folder, []
        self.hub = Harness(folder / "hub", part="hub")
        self.hub.start()

    def clinic(self, name="Riverside", *, join=True, ready=False):
        """Start a gateway. Its waveform analysers are waited for only if `ready`."""
        clinic = Harness(self._folder / name)
        clinic.start(ready)
        clinic.name, clinic.wire = name, Wire(self.hub.port)
        clinic.site_id = clinic.core.store.log.site_id
        self.clinics.append(clinic)
        if join:
            self.join(clinic)
        return clinic

    def invite(self, name):
        return self.hub.post("/api/sites/invitations", name=name)["code"]

    def join(self, clinic, **more):
        url = str(httpx.URL(self.hub.url, host="127.0.0.1", port=clinic.wire.port))
        clinic.post("/api/hub", url=url, code=self.invite(clinic.name), **more)
        eventually(lambda: self.site(clinic)["linked"])

    def site(self, clinic):
        return self.hub.get(f"/api/sites/{clinic.site_id}")

    def cut(self, clinic):
        clinic.wire.cut()
        eventually(lambda: not self.site(clinic)["linked"] and not clinic.get("/api/hub")["linked"])

    def copy_of(self, clinic):
        return self.hub.data / "sites" / clinic.site_id / "fogward.db"

    def synced(self, clinic):
        """Wait until the hub's copy holds every row of the clinic's log, and return those."""

        def alike():
            own, copy = rows(clinic.data / "fogward.db"), rows(self.copy_of(clinic))
            return all(set(own[table]) <= set(copy[table]) for table in own) and own

        found = eventually(alike, 40)
        eventually(lambda: clinic.get("/api/hub")["backlog_rows"] == 0)
        return found

    def close(self):
        for clinic in self.clinics:
            clinic.stop()
            clinic.wire.close()
        self.hub.stop()


def rows(path):
    """Return the rows of a store that sync carries, by table."""
    with closing(database.open_reader(path)) as db, db:
        return {
            table: db.execute(f"SELECT * FROM {table} WHERE {shipment.shipped(table)}").fetchall()
            for table in shipment.TABLES
        }
