"""A real gateway in a throw-away folder, reached only as its users reach it."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from benchmarks.rig.devices import Device
from benchmarks.rig.process import HOST, Process, allow_many_sockets, free_ports

FOGWARD = (sys.executable, "-m", "fogward")


class Gateway:
    process: Process

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.http_port, self.mqtt_port = free_ports(2)
        self.url = f"http://{HOST}:{self.http_port}"
        add_token = [*FOGWARD, "token", "add", "benchmark", "--role", "admin"]
        token = subprocess.check_output([*add_token, "--data", folder / "data"], text=True)
        self.headers = {"Authorization": f"Bearer {token.strip()}"}
        self.api = httpx.Client(
            base_url=self.url, headers=self.headers, timeout=60, trust_env=False
        )

    def launch(self) -> None:
        where = ["--data", self.folder / "data", "--http", f"{HOST}:{self.http_port}"]
        self.process = Process([*self.command(), *where], self.folder / "gateway.log")

    def command(self) -> list[str | Path]:
        return [*FOGWARD, "serve", "--mqtt", f"{HOST}:{self.mqtt_port}"]

    def wait_until_healthy(self) -> None:
        self.process.wait_until(self._healthy, "/health to answer 200")

    def start(self) -> None:
        self.launch()
        self.wait_until_healthy()

    def get(self, path: str) -> Any:
        return self.api.get(path).raise_for_status().json()

    def post(self, path: str, **body: object) -> Any:
        return self.api.post(path, json=body).raise_for_status().json()

    def items(self, path: str, **query: str) -> Iterator[dict[str, Any]]:
        """Yield a whole list, page after page."""
        url: str | None = str(httpx.URL(path, params={**query, "limit": 10_000}))
        while url:
            page = self.get(url)
            yield from page["items"]
            url = page["next"]

    def add_device(self, patient_id: str, **settings: object) -> Device:
        device = self.post("/api/devices", name="Benchmark", patient_id=patient_id, **settings)
        return Device(device["id"], device["token"], patient_id)

    def admit(self, number: int, **device_settings: object) -> Device:
        """Put a new patient in a new bed, and return their device."""
        patient = self.post("/api/patients", name=f"Patient {number}", bed=str(number))
        return self.add_device(patient["id"], **device_settings)

    def _healthy(self) -> bool:
        try:
            return self.api.get("/health").status_code == 200
        except httpx.TransportError:
            return False


@contextmanager
def new_gateway() -> Iterator[Gateway]:
    """Yield a gateway that has just been launched, and stop it and remove its data afterwards."""
    allow_many_sockets()
    with tempfile.TemporaryDirectory(prefix="fogward-benchmark-") as folder:
        gateway = Gateway(Path(folder))
        gateway.launch()
        try:
            yield gateway
        finally:
            gateway.api.close()
            gateway.process.stop()


@contextmanager
def running_gateway() -> Iterator[Gateway]:
    with new_gateway() as gateway:
        gateway.wait_until_healthy()
        yield gateway
