"""Recordings as EDF and WFDB, read back by edfio, by wfdb and by our own reader."""

import io
from datetime import datetime
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import edfio
import numpy as np
import pytest
import wfdb
from hypothesis import given, settings
from hypothesis import strategies as st

from fogward.cli.export import export
from fogward.devices.files import read_ecg
from fogward.domain.errors import FogwardError
from tests.harness import Harness, eventually

START = 1_750_000_000.125
ZONE = "Asia/Bangkok"
LOCAL = datetime.fromtimestamp(START, ZoneInfo(ZONE)).replace(tzinfo=None)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    harness = Harness(tmp_path_factory.mktemp("data"), ZONE)
    harness.start()
    yield harness
    harness.stop()


def listed(counts):
    return np.where(np.isnan(counts), None, counts).tolist()


def store(gateway, signal, fs, counts, scale=1.0, *, lost=(), names=None, patient=None, at=START):
    """Import [sample, channel] in chunks of 100, less those `lost`. Return what should be kept."""
    patient, kept, messages = patient or gateway.admit(), counts * scale, []
    for first in range(0, len(counts), 100):
        if first // 100 in lost:
            kept[first : first + 100] = np.nan
            continue
        channels = listed(counts[first : first + 100].T)
        fields = dict(zip(names, channels, strict=True)) if names else {"samples": channels}
        messages.append({"time": at + first / fs, "fs": fs, "scale": scale, **fields})
    reply = gateway.api.post(f"/api/patients/{patient}/history/{signal}", json=messages)
    assert reply.json()["rejected"] == []
    return patient, kept


def download(gateway, patient, recording, form, **query):
    reply = gateway.api.get(f"/api/patients/{patient}/recordings/{recording}/{form}", params=query)
    assert reply.is_success, reply.text
    return reply.content


def from_edf(content):
    """Return [sample, channel], with NaN at the digital minimum."""
    edf = edfio.read_edf(content)
    channels = [np.where(s.digital == s.digital_min, np.nan, s.data) for s in edf.signals]
    return edf, np.column_stack(channels)


def from_wfdb(content, folder):
    ZipFile(io.BytesIO(content)).extractall(folder)
    return wfdb.read_record(folder / "r", layout="uniform").to_legacy_record()


@pytest.mark.parametrize(
    ("signal", "fs", "size", "scale", "names", "labels", "unit"),
    [
        ("ecg", 250, 2000, 0.005, ["samples"], ["ECG"], "mV"),
        ("ecg", 128.37, 2000, -1 / 4096, ["samples"], ["ECG"], "mV"),
        ("ppg", 100, 250_000, 1, ["red", "ir"], ["PPG red", "PPG ir"], "NU"),
        ("ppg", 25, 500, 1, ["ppg"], ["PPG"], "NU"),
        ("motion", 50, 1500, 0.001, "xyz", ["Accel x", "Accel y", "Accel z"], "g"),
        ("eeg", 256, 8_000_000, 0.02235, None, [f"EEG {n}" for n in range(1, 9)], "uV"),
        ("emg", 2000, 900, 2, None, ["EMG"], "uV"),
    ],
)
def test_every_signal_comes_back(gateway, tmp_path, signal, fs, size, scale, names, labels, unit):
    counts = np.random.default_rng(1).integers(-size, size, (3030, len(labels))).astype(float)
    counts[420:517, 0] = np.nan
    patient, kept = store(gateway, signal, fs, counts, scale, lost=range(9, 14), names=names)

    record = from_wfdb(download(gateway, patient, signal, "wfdb", name="r"), tmp_path)
    assert (record.fs, record.sig_name, record.units[0]) == (fs, labels, unit)
    assert record.base_datetime == LOCAL
    np.testing.assert_allclose(record.p_signal, kept, rtol=3e-7, atol=1e-9)

    edf, samples = from_edf(download(gateway, patient, signal, "edf"))
    assert (list(edf.labels), edf.startdatetime, edf.is_continuous) == (labels, LOCAL, True)
    assert edf.signals[0].sampling_frequency == pytest.approx(fs, rel=1e-8)
    exact = size < 2**15 and scale > 0
    step = 1e-9 if exact else 1.01 * size * abs(scale) / 2**16
    np.testing.assert_allclose(samples[: len(kept)], kept, rtol=0, atol=step)
    assert np.isnan(samples[len(kept) :]).all()
    noted = np.zeros(len(samples), bool)
    for onset, duration, _ in edf.annotations:
        noted[round(onset * fs) : round((onset + duration) * fs)] = True
    missing = np.isnan(samples).any(axis=1)
    assert noted[missing].all()
    assert fs > 1000 or (noted == missing).all()


@settings(max_examples=25)
@given(
    fs=st.sampled_from([50, 99.9, 360, 1050]),
    size=st.sampled_from([0, 1, 32_767, 32_768, 2**24]),
    scale=st.sampled_from([1e-7, 0.001, 0.3, 1]),
    offset=st.sampled_from([0, -700, 512]),
    off=st.lists(st.tuples(st.integers(0, 1200), st.integers(1, 300)), max_size=6),
)
def test_no_sample_moves_and_no_gap_fills(gateway, fs, size, scale, offset, off):
    counts = np.rint(size * np.sin(np.arange(1200.0)))[:, None] + offset
    for first, length in off:
        counts[first : first + length] = np.nan
    if size * scale > 1e6:
        scale = 0.5
    patient, kept = store(gateway, "emg", fs, counts, scale)
    edf, samples = from_edf(download(gateway, patient, "emg", "edf"))
    (signal,) = edf.signals
    step = (signal.physical_max - signal.physical_min) / (signal.digital_max - signal.digital_min)
    np.testing.assert_allclose(samples[:1200], kept, rtol=2e-7, atol=step * 0.501)


def test_the_command_writes_what_our_reader_takes(gateway, tmp_path):
    counts = np.rint(300 * np.sin(np.arange(70_000) / 9))[:, None]
    counts[32_000:66_000] = np.nan
    patient, kept = store(gateway, "ecg", 500, counts, 0.005, lost=[3], names=["samples"])
    for name in ("ada.edf", "ada.hea"):
        export(tmp_path / name, patient=patient, data=gateway.data)
        read = read_ecg(tmp_path / name)
        assert (read.fs, read.start) == (500, LOCAL)
        np.testing.assert_allclose(read.samples, kept[:, 0], atol=1e-6)
    notes = edfio.read_edf(tmp_path / "ada.edf").annotations
    assert notes == ((0.6, 0.2, "No signal"), (64, 68, "No signal"))

    period = {"since": str(START + 1), "until": str(START + 3)}
    export(tmp_path / "ada.hea", patient=patient, data=gateway.data, replace=True, **period)
    np.testing.assert_allclose(read_ecg(tmp_path / "ada.hea").samples, kept[500:1500, 0], atol=1e-6)
    for name, options, cause in [
        ("ada.edf", {}, "add --replace"),
        ("ada.txt", {}, "must end in"),
        ("a b.hea", {}, "letters, digits"),
        ("none/ada.edf", {}, "could not be written"),
        ("eeg.edf", {"signal": "eeg"}, "it holds ecg-"),
    ]:
        with pytest.raises(FogwardError, match=cause):
            export(tmp_path / name, patient=patient, data=gateway.data, **options)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["ada.dat", "ada.edf", "ada.hea"]


def test_a_change_of_rate_keeps_the_time(gateway):
    patient, _ = store(gateway, "emg", 100, np.arange(0.0, 600, 2)[:, None])
    store(gateway, "emg", 200, np.arange(600.0, 800)[:, None], patient=patient, at=START + 3)
    _, samples = from_edf(download(gateway, patient, "emg", "edf"))
    np.testing.assert_allclose(samples[:, 0], np.arange(800), atol=1)


def test_two_devices_are_never_mixed_and_a_long_period_is_refused(gateway):
    patient = gateway.admit()
    for name, level in (("Left arm", 5), ("Right arm", 9)):
        gateway.send(gateway.device(patient, name), {"fs": 1000, "samples": [level] * 10}, "emg")
    path = f"/api/patients/{patient}/recordings"
    assert "Left arm" in gateway.api.get(f"{path}/emg/edf").json()["detail"]
    ids = {each["source"]: each["id"] for each in gateway.get(path)["items"]}
    assert set(from_edf(download(gateway, patient, ids["Right arm"], "edf"))[1][:10, 0]) == {9}

    for at in (START, START + 200_000):
        store(gateway, "eeg", 1000, np.ones((10, 1)), patient=patient, at=at)
    assert "too long" in gateway.api.get(f"{path}/eeg/wfdb").json()["detail"]


def test_eeg_is_shown_and_holds_up_no_stage(gateway):
    patient = gateway.admit()
    device = gateway.device(patient, "Headband", interval_s=1)
    receipt = gateway.send(
        device,
        [
            {"fs": 50, "samples": [[1]] * 9},
            {"fs": 50, "samples": [[1], [1, 2]]},
            {"fs": 50, "samples": [1, [2]]},
            {"fs": 50, "scale": 0.5, "samples": [[2, None], [6, 8]]},
        ],
        "eeg",
    )
    assert [each["index"] for each in receipt["rejected"]] == [0, 1, 2]
    (waves,) = gateway.get(f"/api/patients/{patient}/waves", signal="eeg")["items"]
    assert waves["samples"] == [[1, None], [3, 4]]
    assert gateway.get(f"/api/patients/{patient}/waves", signal="emg")["items"] == []
    queries = gateway.core.store.queries
    eventually(lambda: [(queries.cursor("ecg"),)] == queries.rows("SELECT max(id) FROM chunks"))
    assert gateway.core.waveforms.fault is None


@pytest.mark.parametrize(("scale", "unit"), [(1, "NU"), (0.005, "mV")])
def test_an_ecg_in_a_converters_counts_is_never_called_millivolts(gateway, tmp_path, scale, unit):
    patient = gateway.admit()
    message = {"time": START, "fs": 250, "scale": scale, "samples": [510, 514, None, 700] * 125}
    gateway.api.post(f"/api/patients/{patient}/history/ecg", json=message)
    (recording,) = gateway.get(f"/api/patients/{patient}/recordings")["items"]
    edf, _ = from_edf(download(gateway, patient, "ecg", "edf"))
    record = from_wfdb(download(gateway, patient, "ecg", "wfdb", name="r"), tmp_path)
    assert {recording["unit"], edf.signals[0].physical_dimension, *record.units} == {unit}
