"""The Wi-Fi node's logic on this machine, and the whole of it in MicroPython against a gateway."""

import asyncio
import json
import shutil
import ssl
import struct
import sys
import tempfile
from contextlib import chdir, contextmanager
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from subprocess import PIPE, Popen
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogward.security.certificates import server_files
from fogward.signals.ecg.synthetic import SyntheticEcg
from fogward.signals.ppg.synthetic import SyntheticPpg
from fogward.web.server import Address
from tests.harness import Harness, eventually

BOARD = Path(__file__).with_name("wifi_board.py")
FIRMWARE = BOARD.parents[2] / "firmware/wifi"
FS, START_MS = 250, 1_800_000_000_000
RAMP = np.column_stack([np.arange(1000), [50] * 1000, [590] * 1000]).astype("<i2").tobytes()


@pytest.fixture(scope="module")
def firmware():
    sys.path.insert(0, str(FIRMWARE))
    modules = {name: import_module(name) for name in ("cuff", "node", "uplink")}
    yield SimpleNamespace(Board=import_module("tests.protocols.wifi_board").Board, **modules)
    sys.path.remove(str(FIRMWARE))


class Receiver:
    """Stands for the gateway. `fault` is a status, `down`, or `mute` for a reply that is lost."""

    def __init__(self):
        self.fault, self.ecg, self.now_ms = None, {}, lambda: START_MS

    async def ask(self, path, body=None):
        if path.endswith("ecg") and self.fault in (None, "mute"):
            for item in json.loads(body):
                assert self.ecg.setdefault((item["boot"], item["seq"]), item) == item
        if self.fault in ("down", "mute"):
            raise OSError(self.fault)
        return self.fault or 200, self.now_ms()


def started(firmware, receiver, at_s=0, **options):
    board = firmware.Board(RAMP, receiver, **options)
    receiver.now_ms = lambda: START_MS + 1000 * at_s + board.sampler.uptime_ms - 1000
    return board


def cuff_let_down(systolic, diastolic, rate=72, fall=3, top=None, fs=25):
    """An arm whose pulse follows the textbook's shares, from pumping up to opening the valve."""
    top, mean = top or systolic + 35, diastolic + (systolic - diastolic) / 3
    falling = (top - diastolic + 25) / fall
    times = np.arange(round((falling + 10) * fs)) / fs
    mmhg = np.interp(times, np.cumsum([0, 6, falling, 2]), [0, top, diastolic - 25, 0])
    size = np.where(
        mmhg > mean,
        0.55 ** (((mmhg - mean) / (systolic - mean)) ** 2),
        0.75 ** (((mmhg - mean) / (diastolic - mean)) ** 2),
    )
    beats = SyntheticPpg(fs, 4).wave(len(times) / fs, rate, 15)
    return mmhg + 2 * size * (beats - beats.mean())


def measured(firmware, pressures):
    cuff = firmware.cuff.Cuff()
    return [each for each in map(cuff.add, pressures.tolist()) if each]


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from([None, "down", "mute", 401, 503]), st.integers(1, 20)), max_size=5
    )
)
def test_no_run_of_faults_loses_or_moves_a_second(firmware, spells):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        board = started(firmware, receiver := Receiver())
        for receiver.fault, seconds in [*spells, (None, 1)]:
            board.live(seconds)
            asyncio.run(board.send())
        assert sorted(receiver.ecg) == [(1, second) for second in range(board.ticks // FS)]
        for (_, second), item in receiver.ecg.items():
            assert item["time"] == START_MS + 1000 * second
            assert item["samples"] == [n % 1000 for n in range(second * FS, (second + 1) * FS)]
        assert not list(Path("backlog").iterdir())


def test_a_full_flash_keeps_the_newest_through_a_change_of_battery(firmware, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board = started(firmware, receiver := Receiver(), most_files=3)
    asyncio.run(board.send())
    board.live(50)
    Path("backlog/2").write_bytes(b"cut")
    started(firmware, receiver, 60, boot=2).live(20)  # This start never learns the time.
    board = started(firmware, receiver, 100, boot=3)
    board.live(2)
    assert asyncio.run(board.send()) == "sent"
    seconds = [(item["time"] - START_MS) // 1000 for item in receiver.ecg.values()]
    assert seconds == [100, 101, *range(24, 40)]


def test_missed_samples_keep_their_places(firmware, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board = started(firmware, Receiver())
    for elapsed_ms in [4, 12, 0, 0, 4, 40, *[4] * FS]:
        board.tick(elapsed_ms)
    samples = struct.unpack(f"<{FS}h", board.sampler.seconds[0][1])
    assert samples == (0, 3, 3, 3, 4, *[-1] * 9, *range(14, FS))


@pytest.mark.parametrize("arm", [(120, 80, 72), (180, 105, 55), (90, 55, 120), (150, 70, 90, 4)])
def test_the_cuff_gives_the_pressure_of_a_simulated_arm(firmware, arm):
    [pressure] = measured(firmware, cuff_let_down(*arm))
    assert (pressure["systolic"], pressure["diastolic"]) == pytest.approx(arm[:2], abs=5)


def test_a_spoilt_measurement_gives_no_pressure(firmware):
    moved, knocked = cuff_let_down(120, 80), cuff_let_down(120, 80)
    moved[280:330] += 4 * np.sin(np.arange(50))
    knocked[600:610] += 8
    spoilt = {
        "not pumped high enough": cuff_let_down(170, 90, top=160),
        "let down too fast": cuff_let_down(120, 80, fall=9),
        "not on an arm": np.linspace(180, 0, 1500),
        "moved": moved,
        "knocked": knocked,
    }
    assert not [name for name, pressures in spoilt.items() if measured(firmware, pressures)]


@given(st.datetimes(datetime(2000, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC)))  # noqa: DTZ001
def test_dates_become_unix_time(firmware, date):
    assert firmware.uplink.unix_ms(*date.timetuple()[:6]) == int(date.timestamp() // 1) * 1000


@contextmanager
def micropython(folder, gateway, token, authority):
    (folder / "ca.der").write_bytes(ssl.PEM_cert_to_DER_cert(authority))
    command = [shutil.which("micropython"), BOARD, str(gateway.port), token]
    env = {"MICROPYPATH": f".frozen:{FIRMWARE}"}
    with Popen(command, cwd=folder, env=env, stdin=PIPE, stdout=PIPE, text=True) as board:

        def tell(line):
            print(line, file=board.stdin, flush=True)
            return board.stdout.readline().strip()

        yield tell


def test_the_node_in_micropython_fills_in_an_outage(tmp_path, monkeypatch):
    if not shutil.which("micropython"):
        pytest.skip("needs micropython 1.23 or newer on the PATH")
    scene = np.zeros((60 * FS, 3)) + np.array([512, 50, 3.8 / 2 / 3.3 * 1024])
    scene[:, 0] += 200 * SyntheticEcg(FS, 3).next(60, 66)
    scene[-FS:, 0] = -1
    cuff = cuff_let_down(135, 85, 66, fs=FS)
    scene[: len(cuff), 1] += cuff / 0.3
    (tmp_path / "scene").write_bytes(np.rint(scene).astype("<i2").tobytes())
    monkeypatch.setattr(Address, "is_loopback", False)  # So it speaks TLS, as on a network.
    gateway = Harness(tmp_path / "data")
    gateway.start()
    try:
        ada = gateway.admit()
        device = gateway.device(ada, interval_s=1, since=gateway.iso(-600))
        stranger = server_files(tmp_path / "other", []).ca.read_text()
        with micropython(tmp_path, gateway, device["token"], stranger) as tell:
            assert "certificate" in tell("send")
        with micropython(
            tmp_path, gateway, device["token"], gateway.core.ca_file.read_text()
        ) as tell:
            gateway.stop()
            tell(60)
            assert tell("send").startswith("failed")
            gateway.start()
            assert tell("send") == "sent"
            gateway.restart()
            tell(1)
            assert [tell("send")[:4] for _ in range(2)] == ["fail", "sent"]
        assert not list((tmp_path / "backlog").iterdir())
        eventually(lambda: len(gateway.values(ada, "heart_rate")) > 30)
        assert np.median(gateway.values(ada, "heart_rate")) == 66
        pressure = gateway.values(ada, "systolic") + gateway.values(ada, "diastolic")
        assert pressure == pytest.approx([135, 85], abs=5)
        assert gateway.get(f"/api/devices/{device['id']}")["battery"]["percent"] == 50
        traces = gateway.get(f"/api/patients/{ada}/ecg", seconds=100)["traces"]
        samples = np.array([each for trace in traces for each in trace["samples"]], float)
        sent = np.rint(np.where(scene[:, 0] < 0, np.nan, scene[:, 0]))
        np.testing.assert_array_equal(samples, [*sent, *sent[:FS]])
    finally:
        gateway.stop()
