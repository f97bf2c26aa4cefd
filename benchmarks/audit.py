"""What the audit log adds to a request, and how long 100,000 entries take to verify.

python -m benchmarks.audit
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import httpx

from fogward.domain.audit import Deed
from fogward.domain.records import new_id
from fogward.gateway.gateway import Site
from fogward.web.auditing import Auditing
from fogward.web.server import Address, Listeners, in_background

ENTRIES, REQUESTS = 100_000, 2000


def timed_hook(times: list[float]) -> None:
    note = Auditing.note

    async def timed(self, message, scope):
        began = time.perf_counter()
        await note(self, message, scope)
        if message["type"] == "http.response.start":
            times.append(time.perf_counter() - began)

    Auditing.note = timed


def main() -> None:
    timed_hook(times := [])
    with TemporaryDirectory() as folder:
        listeners = Listeners(Address("127.0.0.1", 0), for_command=True)
        with in_background(Site(Path(folder), ZoneInfo("UTC")), listeners) as running:
            headers = {"Authorization": f"Bearer {running.console.token}"}
            with httpx.Client(base_url=running.url, headers=headers) as client:
                patient = client.post("/api/patients", json={"name": "Ada"}).json()["id"]
                for number in range(REQUESTS):
                    client.patch(f"/api/patients/{patient}", json={"record_number": str(number)})
                mean, p99 = statistics.mean(times), statistics.quantiles(times, n=100)[-1]
                print(f"Added to a logged request: {mean * 1e3:.2f} ms, p99 {p99 * 1e3:.2f}")

                def fill() -> None:
                    for _ in range(ENTRIES - REQUESTS):
                        deed = Deed(act="viewed", actor=patient, name="Nia", patient_id=new_id())
                        running.gateway.audit.write(deed)

                running.loop.call_soon_threadsafe(fill)
                client.get("/health", timeout=300)
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "fogward", "audit", "verify", "--data", folder])
        print(f"`fogward audit verify`: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main()
