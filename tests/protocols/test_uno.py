"""The Uno's sketch, compiled, run in simavr with simulated sensors, and read by a real gateway."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from fogward.devices.serial import frames
from fogward.signals.ecg.synthetic import SyntheticEcg
from fogward.signals.motion.synthetic import SyntheticMotion
from fogward.signals.ppg.synthetic import SyntheticPpg
from tests.harness import eventually
from tests.protocols.boards import STEP_S, Board, stepped_gateway

HERE = Path(__file__).parent
FS = 250
ECG, LM35, BREATH, LEAD_OFF, PLUGGED, RED, IR, X, Y, Z, CUFF = range(11)


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    """Return a function that runs a scene, and gives what the UART sent in each 4 ms of it."""
    folders = ("/usr/include/simavr", "/usr/share/arduino/hardware/arduino/avr")
    if not all(
        [*map(shutil.which, ("avr-g++", "cc", "make")), *(Path(f).exists() for f in folders)]
    ):
        pytest.skip("needs gcc, make, gcc-avr, arduino-core-avr and libsimavr-dev")
    build = tmp_path_factory.mktemp("uno")
    subprocess.run(["make", "-C", HERE.parents[1] / "firmware/uno", f"BUILD={build}"], check=True)
    compiler = ["cc", f"-I{folders[0]}", HERE / "uno_board.c", "-lsimavr", "-o", build / "board"]
    subprocess.run(compiler, check=True)

    def simulate(scene):
        text = "\n".join(" ".join(map(str, row)) for row in np.rint(scene).astype(int).tolist())
        command = [build / "board", build / "uno.elf"]
        sent = subprocess.run(command, input=text, text=True, capture_output=True, check=True)
        return [bytes.fromhex(line) for line in sent.stdout.splitlines()]

    return simulate


def patient(seconds, breaths=18):
    """A pulse of 78, 38.4 °C and a ratio of light that means 95%, standing still."""
    scene, times = np.zeros((seconds * FS, 11)), np.arange(seconds * FS) / FS
    noise = np.random.default_rng(1).normal(0, 2, (2, len(times)))
    scene[:, ECG] = 1650 + 800 * SyntheticEcg(FS, 3).next(seconds, 78)
    scene[:, LM35] = 384 + noise[0]
    scene[:, BREATH] = 1600 + 60 * np.sin(2 * np.pi * breaths / 60 * times) + times + noise[1]
    scene[:, PLUGGED] = 1
    scene[:, RED : IR + 1] = SyntheticPpg(FS, 2).light(seconds, 78, 18, 0.6)
    scene[:, X : Z + 1] = 256 * SyntheticMotion(FS, 1).standing(seconds)
    return scene


def cuff_prints(scene, second, line):
    scene[second * FS : second * FS + len(line), CUFF] = list(line)


def by_second(sent):
    """Return the frames that ended in each second. Every one must be whole."""
    tail, seconds = b"", []
    for start in range(0, len(sent), FS):
        *lines, tail = (tail + b"".join(sent[start : start + FS])).split(b"\r\n")
        seconds.append([frames.parse(line) for line in lines if line])
    return seconds


def vitals(found):
    return {k: v for f in found if isinstance(f, frames.VitalsFrame) for k, v in f.values.items()}


def test_every_sensor_reaches_the_chart(simulate, tmp_path):
    scene, motion = patient(36), SyntheticMotion(FS, 1)
    scene[20 * FS :, X : Z + 1] = 256 * np.vstack([motion.falling(), motion.lying(14)])
    cuff_prints(scene, 12, b" 129, 087, 078\r\n")
    sent, step = simulate(scene), round(STEP_S * FS)
    with stepped_gateway(tmp_path) as gateway:
        board = Board(gateway, tmp_path / "uno", 115_200).connect()
        gateway.patch(f"/api/devices/{board.device}", spo2_calibration={"a": 110, "b": -25})
        board.play(b"".join(sent[at : at + step]) for at in range(0, len(sent), step))
        eventually(lambda: "fall" in gateway.alarms(board.patient))
        expected = {"heart_rate": 78, "pulse_rate": 78, "spo2": 95, "resp_rate": 18}
        for measure, value in expected.items():
            assert np.median(board.values(measure)) == pytest.approx(value, abs=1), measure
        assert np.array(board.values("temperature")) == pytest.approx(38.4, abs=0.11)
        assert (board.values("systolic"), board.values("diastolic")) == ([129], [87])
        assert board.view["rates"] == pytest.approx({"ecg": 250, "ppg": 50, "motion": 50}, rel=0.01)
        board.unplug()


def test_a_sensor_that_fails_gives_no_number_and_stops_no_other(simulate):
    scene = patient(24, breaths=40)
    scene[2 * FS : 5 * FS, LEAD_OFF], scene[6 * FS : 9 * FS, PLUGGED] = 1, 0
    scene[10 * FS : 13 * FS, LM35], scene[16 * FS :, BREATH] = 0, 1616
    cuff_prints(scene, 3, b" 29, 087, 078\r\n")
    cuff_prints(scene, 4, b" 000, 000, 000\r\n")
    seconds = by_second(simulate(scene))
    waves = [[f for f in found if isinstance(f, frames.WaveFrame)] for found in seconds]
    assert np.isnan([f.rows for f in waves[3] if f.signal == "ecg"]).all()
    assert [len({f.signal for f in waves[second]}) for second in (5, 7, 10)] == [3, 1, 3]
    numbers = [f.first for found in waves for f in found if f.signal == "ecg"]
    assert numbers == list(range(0, 10 * len(numbers), 10))
    assert vitals(seconds[12])["temperature"] is None
    assert vitals(seconds[15])["resp_rate"] == pytest.approx(40, abs=1)
    assert vitals(seconds[23])["resp_rate"] is None
    assert not any("systolic" in vitals(found) for found in seconds)
