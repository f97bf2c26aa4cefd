"""A real hub, and a real gateway that reaches it over a wire."""

import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from benchmarks.rig.gateway import FOGWARD, Gateway
from benchmarks.rig.process import HOST, allow_many_sockets, wait_until
from benchmarks.rig.wire import Wire
from fogward.store import database, shipment
from fogward.store.store import FILE_NAME


class Clinic(Gateway):
    """A gateway whose date can be put out."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.store, self._error = folder / "data" / FILE_NAME, folder / "clock"
        self._error.write_bytes(bytes(8))

    def skew(self, seconds: float) -> None:
        with self._error.open("r+b") as file:
            file.write(struct.pack("d", seconds))

    def command(self) -> list[str | Path]:
        return [sys.executable, "-m", "benchmarks.rig.skewed", self._error, *self.arguments()]

    def arguments(self) -> list[str | Path]:
        return super().command()[len(FOGWARD) :]


class Hub(Clinic):
    def arguments(self) -> list[str | Path]:
        return ["hub", "serve"]

    def invite(self, name: str) -> str:
        return self.post("/api/sites/invitations", name=name)["code"]

    def copy_of(self, site_id: str) -> Path:
        return self.folder / "data" / "sites" / site_id / FILE_NAME


C = TypeVar("C", bound=Clinic)


class District(NamedTuple):
    hub: Hub
    clinic: Clinic
    wire: Wire
    copy: Path

    def wait_until_synced(self, timeout_s: float = 120) -> None:
        wait_until(lambda: not self.clinic.get("/api/hub")["backlog_rows"], "sync", timeout_s)

    def differences(self) -> int:
        """Count the rows that only one of the two stores holds, in the log or its indexes."""
        parts = {table: shipment.shipped(table) for table in shipment.TABLES}
        parts |= {"records": shipment.shipped("events")}
        with closing(database.open_reader(self.clinic.store)) as db:
            db.execute("ATTACH ? AS copy", (str(self.copy),))
            sides = [
                (f"SELECT * FROM main.{table} WHERE {where}", f"SELECT * FROM copy.{table}")
                for table, where in parts.items()
            ]
            sides += [
                ("SELECT * FROM main.chart", "SELECT * FROM copy.chart_index"),
                ("SELECT * FROM main.waveforms", "SELECT * FROM copy.chunk_index"),
            ]
            return sum(
                db.execute(f"SELECT count(*) FROM ({one} EXCEPT {other})").get
                for pair in sides
                for one, other in (pair, pair[::-1])
            )


def rows(store: Path, query: str) -> list[Any]:
    with closing(database.open_reader(store)) as db:
        return db.execute(query).fetchall()


@contextmanager
def running(kind: type[C]) -> Iterator[C]:
    allow_many_sockets()
    with tempfile.TemporaryDirectory(prefix="fogward-benchmark-") as folder:
        server = kind(Path(folder))
        server.launch()
        try:
            server.wait_until_healthy()
            yield server
        finally:
            server.api.close()
            server.process.stop()


@contextmanager
def running_district() -> Iterator[District]:
    with ExitStack() as stack:
        hub = stack.enter_context(running(Hub))
        wire = stack.enter_context(closing(Wire(hub.http_port)))
        clinic = stack.enter_context(running(Clinic))
        clinic.post("/api/hub", url=f"http://{HOST}:{wire.port}", code=hub.invite("Riverside"))
        district = District(hub, clinic, wire, hub.copy_of(clinic.get("/api/status")["site_id"]))
        district.wait_until_synced()
        yield district
