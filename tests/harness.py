"""Runs a real gateway for a test, with a clock that the test can move."""

import asyncio
import math
import time
from contextlib import ExitStack
from dataclasses import replace
from zoneinfo import ZoneInfo

import httpx

from fogward.domain.time import Clock, moment
from fogward.gateway.gateway import TICKS_PER_S, Site
from fogward.web.server import Address, Listeners, in_background


class MovableClock(Clock):
    """The real time, plus what has been skipped, plus any error in the date."""

    skipped = 0.0
    error = 0.0

    def now(self):
        return time.time() + self.skipped + self.error

    def steady(self):
        return time.monotonic() + self.skipped

    def stop(self):
        """From now on only `skipped` moves it. It stands on a whole second, which sums exactly."""
        now, steady = math.ceil(self.now()), self.steady()
        self.skipped = 0.0
        self.now, self.steady = lambda: now + self.skipped, lambda: steady + self.skipped


def eventually(check, seconds=20):
    """Return the first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.02)
    return result


class Harness:
    """`url` and `mqtt_port` say where it listens. `api` is a client with the admin `token`."""

    def __init__(self, data, zone="UTC", part="gateway"):
        self.part = part
        self.data, self.zone, self.clock = data, zone, MovableClock()
        self.port = self.mqtt_port = 0
        self.token = self.public_url = None
        self.listening = {}
        """Further fields of `Listeners`, for the next start."""
        self._stack = ExitStack()

    def start(self, ready=True):
        """Start, on the same ports as last time."""
        listeners = Listeners(Address("127.0.0.1", self.port), Address("127.0.0.1", self.mqtt_port))
        if self.part == "hub":
            listeners = replace(listeners, mqtt=None)
        listeners = replace(listeners, **self.listening)
        site = Site(self.data, ZoneInfo(self.zone), public_url=self.public_url, part=self.part)
        self.running = self._stack.enter_context(in_background(site, listeners, self.clock))
        self.core, self.url = self.running.gateway, self.running.url
        self.port = httpx.URL(self.url).port
        self.hub = self.running.hub
        self.mqtt_port = 0 if self.hub else httpx.URL(self.core.mqtt_urls[0]).port
        if self.token is None:
            self.token = self.token_for("admin", self.running.console.token)
        self.api = self.client(self.token)
        eventually(lambda: self.core.waveforms.ready or not ready or self.hub, 120)

    def stop(self):
        self._stack.close()

    def restart(self):
        self.stop()
        self.start()

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # It is plain HTTP, and loading the system's authorities for each client is slow.
        client = httpx.Client(base_url=self.url, headers=headers, timeout=30, verify=False)
        return self._stack.enter_context(client)

    def token_for(self, role, admin_token=None):
        client = self.client(admin_token or self.token)
        return _ok(client.post("/api/tokens", json={"name": f"{role} script", "role": role}))[
            "token"
        ]

    def call(self, function, *arguments):
        """Run a function on the gateway's own loop."""

        async def on_loop():
            return function(*arguments)

        return asyncio.run_coroutine_threadsafe(on_loop(), self.running.loop).result()

    def now(self, plus=0):
        return self.clock.now() + plus

    def iso(self, plus=0):
        return moment(self.now(plus)).isoformat()

    def skip(self, seconds, stalling=False):
        """Let time pass in an instant, and the gateway's timers see it."""

        def jump():
            self.clock.skipped += seconds
            stage = self.core.waveforms
            if stage._behind_since and not stalling:
                stage._behind_since += seconds  # Its pass did not really take so long.
            for number in range(1, TICKS_PER_S + 1):
                self.core.tick(number)
            if self.hub:
                self.hub.review()

        self.call(jump)

    def get(self, path, **params):
        return _ok(self.api.get(path, params=params))

    def post(self, path, **body):
        return _ok(self.api.post(path, json=body))

    def patch(self, path, **body):
        return _ok(self.api.patch(path, json=body))

    def admit(self, name="Ada Obi", **details):
        """Return the new patient's id."""
        return self.post("/api/patients", name=name, **details)["id"]

    def device(self, patient_id=None, name="Monitor", **details):
        """Return the new device, with its `id` and `token`."""
        return self.post("/api/devices", name=name, patient_id=patient_id, **details)

    def send(self, device, message, kind="vitals"):
        headers = {"Authorization": f"Bearer {device['token']}"}
        return _ok(self.api.post(f"/api/ingest/{kind}", json=message, headers=headers))

    def stream(self, device, seconds, **values):
        """Send the values once a second, in skipped time."""
        for _ in range(seconds):
            self.send(device, values | {"time": self.now()})
            self.skip(1)

    def alarms(self, patient_id=None, **params):
        """Return alarms by kind: the newest of each."""
        if patient_id:
            params["patient_id"] = patient_id
        return {each["kind"]: each for each in reversed(self.get("/api/alarms", **params)["items"])}

    def readings(self, patient_id, **params):
        return self.get(f"/api/patients/{patient_id}/readings", limit=10_000, **params)["items"]

    def values(self, patient_id, measure):
        return [reading["value"] for reading in self.readings(patient_id, measure=measure)]

    def tile(self, patient_id):
        return next(tile for tile in self.get("/api/ward")["tiles"] if tile["id"] == patient_id)


def _ok(response):
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json()
