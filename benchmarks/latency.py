"""From a spot reading that must alarm to the alarm on the wall, in a ward full of ECG."""

import argparse
import asyncio
import json
import random
import secrets
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvloop
from playwright.async_api import Page, async_playwright
from websockets.asyncio.client import connect

from benchmarks.rig.devices import ALARMING_SPO2, NORMAL_SPO2, Oximeter
from benchmarks.rig.gateway import Gateway, running_gateway
from benchmarks.rig.report import percentile, print_table
from benchmarks.rig.ward import CHUNK_S, streaming_ward

STAGES = {
    "ack": "PUBACK at the device",
    "socket": "Alarm on a WebSocket",
    "dom": "Alarm in the page's DOM",
    "frame": "Start of the frame that draws it",
}
PROBED_PATIENTS = 20
SETTLE_S = 12
ALARM = '[data-alarm-id][data-kind="spo2_low"]'
QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# The page reads the machine's clock itself, so that the way back to Python is not counted.
# Date.now() rounds down, hence the added millisecond.
WATCH_PAGE = """selector => {
  const seen = new Set();
  const now = () => (Date.now() + 1) / 1000;
  new MutationObserver((changes) => {
    const added = changes.flatMap((change) => [...change.addedNodes]);
    if (!added.some((node) => node instanceof Element)) return;
    for (const { dataset } of document.querySelectorAll(selector)) {
      if (seen.has(dataset.alarmId)) continue;
      seen.add(dataset.alarmId);
      reached("dom", dataset.patientId, now());
      requestAnimationFrame(() => reached("frame", dataset.patientId, now()));
    }
  }).observe(document.body, { childList: true, subtree: true });
}"""


class Stopwatch:
    """Times one alarm after another through each stage."""

    def __init__(self) -> None:
        self.delays: dict[str, list[float]] = {stage: [] for stage in STAGES}
        self._patient_id = ""
        self._reached: dict[str, float] = {}
        self._finished = asyncio.Event()

    def reached(self, stage: str, patient_id: str, at: float) -> None:
        if patient_id == self._patient_id:
            self._reached.setdefault(stage, at)
            if len(self._reached) == len(STAGES):
                self._finished.set()

    async def time_alarm(self, oximeter: Oximeter) -> None:
        self._patient_id, self._reached = oximeter.device.patient_id, {}
        self._finished.clear()
        oximeter.on_ack = lambda _: self.reached("ack", oximeter.device.patient_id, time.time())
        sent = time.time()
        oximeter.measure(ALARMING_SPO2)
        async with asyncio.timeout(30):
            await self._finished.wait()
        for stage, at in self._reached.items():
            self.delays[stage].append(at - sent)


async def watch_socket(gateway: Gateway, stopwatch: Stopwatch) -> None:
    url = gateway.url.replace("http", "ws", 1) + "/api/live"
    async with connect(url, additional_headers=gateway.headers, max_size=None, proxy=None) as live:
        async for text in live:
            arrived = time.time()
            for alarm in json.loads(text).get("alarms", ()):
                if alarm["kind"] == "spo2_low":
                    stopwatch.reached("socket", alarm["patient_id"], arrived)


@asynccontextmanager
async def open_wall(gateway: Gateway, stopwatch: Stopwatch) -> AsyncIterator[Page]:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        raise SystemExit("chromium is not installed: see benchmarks/README.md")
    password = secrets.token_urlsafe()
    await asyncio.to_thread(
        gateway.post, "/api/users", name="nurse", role="clinician", password=password
    )
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        page = await browser.new_page(viewport={"width": 1920, "height": 1080})
        await page.expose_function("reached", stopwatch.reached)
        await page.goto(f"{gateway.url}/sign-in")
        await page.fill("[name=name]", "nurse")
        await page.fill("[name=password]", password)
        await page.press("[name=password]", "Enter")
        await page.wait_for_url(f"{gateway.url}/")
        await page.evaluate(WATCH_PAGE, ALARM)
        yield page
        await browser.close()


async def measure(gateway: Gateway, beds: int, alarms: int, chunk_s: float) -> None:
    stopwatch, chance = Stopwatch(), random.Random(0)
    async with (
        open_wall(gateway, stopwatch) as page,
        streaming_ward(gateway, chunk_s) as ward,
        asyncio.TaskGroup() as tasks,
    ):
        watching = tasks.create_task(watch_socket(gateway, stopwatch))
        await ward.fill(beds)
        oximeters = []
        for bed in ward.beds[:PROBED_PATIENTS]:
            device = await asyncio.to_thread(gateway.add_device, bed.device.patient_id)
            oximeters.append(oximeter := Oximeter(device))
            await oximeter.connect(gateway.mqtt_port)
        await asyncio.sleep(SETTLE_S)
        for number in range(alarms):
            oximeter = oximeters[number % len(oximeters)]
            await stopwatch.time_alarm(oximeter)
            oximeter.measure(NORMAL_SPO2)
            await page.wait_for_selector(ALARM, state="detached")
            # At random, so that alarms meet every phase of the gateway's and the page's timers.
            await asyncio.sleep(chance.uniform(0.1, 0.4))
        watching.cancel()
        stale = await ward.count_stale()

    print(f"{alarms} alarms; {beds} ECG beds sending every {chunk_s:g} s, {stale} of them stale")
    print_table(
        ["From the reading's sending to", "p50 ms", "p99 ms", "Slowest ms"],
        (
            [name, *(f"{percentile(stopwatch.delays[stage], p) * 1000:.0f}" for p in (50, 99, 100))]
            for stage, name in STAGES.items()
        ),
    )
    print("The target is a p99 under 75 ms to the DOM.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beds", type=int, default=200)
    parser.add_argument("--alarms", type=int, default=300)
    parser.add_argument("--chunk-s", type=float, default=CHUNK_S, help="of ECG in a message")
    options = parser.parse_args()
    with running_gateway() as gateway:
        uvloop.run(measure(gateway, options.beds, options.alarms, options.chunk_s))


if __name__ == "__main__":
    main()
