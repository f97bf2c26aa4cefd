"""Boards on pseudo-terminals, what stock sketches print, and a gateway whose time stands still."""

import os
import termios
import time
import tty
from binascii import crc_hqx
from contextlib import contextmanager
from itertools import accumulate
from select import select

import numpy as np
import pytest

from fogward.gateway.adapters import serial_port
from fogward.signals.ecg.synthetic import SyntheticEcg
from tests.harness import Harness, MovableClock

STEP_S = 0.1


class SteppedClock(MovableClock):
    """Moves only when it is told to, so that a busy machine changes no sample rate."""

    def __init__(self):
        self._now, self._steady = time.time(), time.monotonic()

    def now(self):
        return self._now + self.skipped

    def steady(self):
        return self._steady + self.skipped


@contextmanager
def stepped_gateway(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(serial_port, "POLL_S", 0.004)
        patch.setattr(serial_port, "RETRY_S", 0.05)
        gateway = Harness(folder / "data")
        gateway.clock = SteppedClock()
        gateway.start()
        try:
            yield gateway
        finally:
            gateway.stop()


class Board:
    """`path` is a link to its terminal, as in /dev/serial. Heard at another `baud`, it is noise."""

    def __init__(self, gateway, path, baud=9600):
        self.gateway, self.path, self.baud = gateway, path, baud
        self.plug_in()

    def plug_in(self):
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.path.symlink_to(os.ttyname(self._theirs))

    def unplug(self):
        self.path.unlink()
        os.close(self._ours)
        os.close(self._theirs)

    def connect(self, **settings):
        """Give it a new patient and a new device, and wait until the gateway listens."""
        self.patient = self.gateway.admit()
        self.device = self.gateway.device(self.patient, name=self.path.name)["id"]
        self.body = {"port": str(self.path), "device_id": self.device}
        self.id = self.gateway.post("/api/serial/links", **self.body, **settings)["id"]
        return self.opened()

    def opened(self):
        wait(lambda: self.view["state"] != "closed")
        return self

    @property
    def view(self):
        links = self.gateway.get("/api/serial/links")["items"]
        return next(link for link in links if link["id"] == self.id)

    def play(self, steps):
        """Send each piece, a step of the clock after the last."""
        listener = self.gateway.core.adapters.serial.listeners[self.id]
        for data in steps:
            if termios.tcgetattr(self._theirs)[4] != getattr(termios, f"B{self.baud}"):
                data = b"\xf8\x80\x00" * bool(data)
            self.gateway.clock.skipped += STEP_S
            if data:
                before = listener.received
                os.write(self._ours, data)
                # What comes while the baud rate changes is thrown away.
                wait(lambda: listener.received >= before + len(data), 1, needed=False)  # noqa: B023

    def typed(self):
        return os.read(self._ours, 100) if select([self._ours], [], [], 0)[0] else b""

    def values(self, measure):
        return self.gateway.values(self.patient, measure)


def wait(check, seconds=20, needed=True):
    deadline = time.monotonic() + seconds
    while not check() and time.monotonic() < deadline:
        time.sleep(0.003)
    assert not needed or check()


def in_steps(timed_lines, step=STEP_S):
    """Gather `(seconds, line)` into what has come at each step."""
    steps = [b""] * (int(timed_lines[-1][0] / step) + 1)
    for seconds, line in timed_lines:
        steps[int(seconds / step)] += line
    return steps


def at_rate(lines, hz):
    return [((index + 1) / hz, line + b"\r\n") for index, line in enumerate(lines)]


def ad8232(seconds, rate=72, baud=9600, loop_s=0.0011, middle=400, off=(0, 0)):
    """The stock sketch: it waits for the wire, or for its own `delay`, whichever is slower."""
    trace = np.rint(middle + 200 * SyntheticEcg(2000, 3).next(seconds, rate)).astype(int)
    now, lines = 0.0, []
    while now < seconds - 0.01:
        line = b"!\r\n" if off[0] <= now < off[1] else b"%d\r\n" % trace[int(now * 2000)]
        now += max(loop_s, len(line) * 10 / baud)
        lines.append((now, line))
    return lines


def pulse_sketch(fingers, rate=72):
    """The stock MAX30102 pulse sketch at 50 Hz, for `(seconds, whether a finger is on)`."""
    beats = accumulate(60 / rate + 0.01 * (index % 3 - 1) for index in range(10_000))
    lines, rates, latest, last, beat = [], [0] * 4, 0.0, 0.0, next(beats)
    for finger in [on for seconds, on in fingers for _ in range(50 * seconds)]:
        if len(lines) / 50 >= beat:
            if finger:
                latest, last = 60 / (beat - last), beat
                rates = [*rates[1:], int(latest)] if 20 < latest < 255 else rates
            beat = next(beats)
        line = b"IR=%d, BPM=%.2f, Avg BPM=%d" % (
            110_000 if finger else 900,
            latest,
            sum(rates) // 4,
        )
        lines.append(line + b" No finger?" * (not finger))
    return at_rate(lines, 50)


def frame(body):
    return b"$%s*%04X" % (body, crc_hqx(body, 0xFFFF))
