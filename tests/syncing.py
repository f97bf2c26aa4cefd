"""A hub and its gateways for a test, with a link between them that can be cut."""

from contextlib import closing

import httpx

from benchmarks.rig.wire import Wire
from fogward.store import database, shipment
from fogward.store.copies import open_queries
from fogward.store.names import Names
from tests.harness import Harness, eventually


class District:
    """`hub` is a `Harness`. So is each clinic, with its `wire` to the hub and its `site_id`."""

    def __init__(self, folder, public_url=None):
        self._folder, self.clinics = folder, []
        self.hub = Harness(folder / "hub", part="hub")
        self.hub.public_url = public_url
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
    with closing(database.open_reader(path)) as db:
        names = Names(db)
    with closing(open_queries(path, names)) as queries, queries.connection() as db, db:
        return {
            table: db.execute(f"SELECT * FROM {table} WHERE {shipment.shipped(table)}").fetchall()
            for table in shipment.TABLES
        }
