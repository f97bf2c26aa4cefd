"""From a reading to its message, and what is left of the alarms after an outage and kill -9."""

import argparse
import asyncio
import re
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from benchmarks.rig.devices import Device
from benchmarks.rig.gateway import Gateway, running_gateway
from benchmarks.rig.process import HOST, Process, wait_until
from benchmarks.rig.report import percentile, print_table
from tests.harness import MovableClock
from tests.receivers import Mail, PlayedModem, Web

HOUR_S = 3600


class Outage(NamedTuple):
    alarms: int
    delivered: int
    said_ended: int
    ended: int
    messages: int
    refused: int


class SkippingGateway(Gateway):
    """A real gateway in its own process, whose clock is ahead by the seconds in a file."""

    def launch(self) -> None:
        self.skipped = self.folder / "skipped"
        self.skipped.touch()
        ports = (self.http_port, self.mqtt_port)
        serve = f"from benchmarks.messages import serve; serve({str(self.folder)!r}, *{ports})"
        self.process = Process([sys.executable, "-c", serve], self.folder / "gateway.log")


def serve(folder: str, *ports: int) -> None:
    from fogward.gateway.gateway import Site
    from fogward.web.server import Address, Listeners, run, serving

    clock, skipped = MovableClock(), Path(folder, "skipped")
    site = Site(Path(folder, "data"), ZoneInfo("UTC"))

    async def main() -> None:
        clock.skipped = float(skipped.read_text() or 0)
        async with serving(site, Listeners(*(Address(HOST, port) for port in ports)), clock):
            while True:
                await asyncio.sleep(0.02)
                clock.skipped = float(skipped.read_text() or clock.skipped)

    run(main)


def read(gateway: Gateway, device: Device, glucose: float) -> None:
    headers = {"Authorization": f"Bearer {device.token}"}
    reading = {"glucose": glucose}
    gateway.api.post("/api/ingest/vitals", json=reading, headers=headers).raise_for_status()


def set_circle(gateway: Gateway, path: str, channel_id: str, address: str) -> None:
    contact = gateway.post("/api/contacts", name=address, addresses={channel_id: address})
    steps = [{"contact_id": contact["id"], "lowest": "high"}]
    gateway.api.put(path, json={"steps": steps}).raise_for_status()


def latencies(alarms: int) -> dict[str, list[float]]:
    """Time each channel from a reading's POST until the far end has the whole message."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Web()) as web,
        closing(Mail()) as mail,
        closing(PlayedModem(Path(folder, "modem"))) as modem,
        running_gateway() as gateway,
    ):
        ways: dict[str, tuple[dict[str, str], str, Callable[[], list[float]]]] = {
            "Webhook": (
                {"url": f"json://{web.address}/{{to}}", "takes": "name"},
                "nurse{}",
                lambda: [call.time for call in web.calls],
            ),
            "E-mail": ({"url": mail.url, "takes": "email"}, "n{}@example.org", lambda: mail.times),
            "Modem": (
                {"port": str(modem.path)},
                "+1555555{:04}",
                lambda: [sms.time for sms in modem.sent],
            ),
        }
        found: dict[str, list[float]] = {name: [] for name in ways}
        for place, (name, (settings, address, arrivals)) in enumerate(ways.items()):
            channel = gateway.post("/api/channels", name=name, **settings)
            for number in range(alarms):
                device = gateway.admit(place * alarms + number)
                path = f"/api/patients/{device.patient_id}/circle"
                set_circle(gateway, path, channel["id"], address.format(number))
                began = time.monotonic()
                read(gateway, device, 2.0)
                wait_until(lambda: len(arrivals()) > number, "the message")  # noqa: B023
                found[name].append(arrivals()[number] - began)
        return found


def outage(alarms: int, kills: int) -> Outage:
    """Raise alarms through an hour in which the channel refuses all, and end every other one."""
    with tempfile.TemporaryDirectory() as folder, closing(Web()) as web:
        web.status = 503
        gateway = SkippingGateway(Path(folder))
        gateway.start()
        try:
            url = f"json://{web.address}/{{to}}"
            channel = gateway.post("/api/channels", name="Hook", url=url, takes="name")
            set_circle(gateway, "/api/circles", channel["id"], "nurse")
            for number in range(alarms):
                device = gateway.admit(number)
                read(gateway, device, 2.0)
                if number % 2:
                    read(gateway, device, 6.0)
                if (number + 1) % (alarms // kills) == 0:
                    gateway.process.kill()
                    gateway.start()
                gateway.skipped.write_text(str(HOUR_S * (number + 1) / alarms))
                time.sleep(0.1)
            wait_until(lambda: web.refused, "a refusal")
            web.status = 200
            gateway.skipped.write_text(str(HOUR_S + 60))
            waiting = "/api/deliveries?state=waiting"
            wait_until(lambda: web.calls and not gateway.get(waiting)["items"], "an empty outbox")
        finally:
            gateway.api.close()
            gateway.process.stop()
    told = re.findall(r"bed (\d+): Glucose low .*? at \d\d:\d\d(.*)", "\n".join(web.texts("nurse")))
    said_ended = {bed for bed, rest in told if "ended" in rest and int(bed) % 2}
    beds = len({bed for bed, _ in told})
    return Outage(alarms, beds, len(said_ended), alarms // 2, len(web.calls), web.refused)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alarms", type=int, default=40)
    parser.add_argument("--kills", type=int, default=4)
    options = parser.parse_args()
    print_table(
        ["Channel", "Alarms", "Median", "Slowest"],
        [
            [name, str(len(times)), *(f"{percentile(times, p) * 1000:.0f} ms" for p in (50, 100))]
            for name, times in latencies(options.alarms).items()
        ],
    )
    print()
    result = outage(options.alarms, options.kills)
    print_table([*Outage._fields, "kills"], [[*map(str, result), str(options.kills)]])


if __name__ == "__main__":
    main()
