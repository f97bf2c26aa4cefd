"""A day of ECG out of the store as EDF and WFDB, against gathering it for edfio and wfdb."""

import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import edfio
import numpy as np
import wfdb

from fogward.domain.time import DAY
from fogward.gateway.exports import edf
from fogward.gateway.exports import wfdb as our_wfdb
from fogward.gateway.exports.tape import Tape
from fogward.store import signals, waveforms
from fogward.store.rows import AGAIN, Envelope
from tests.harness import Harness

FS, CHUNK_S, START, UTC = 250, 5, 1_750_000_000, ZoneInfo("UTC")


def fill(gateway: Harness, patient: str) -> None:
    """The flag keeps the analyser off these chunks, so only the export is timed."""
    log, rng = gateway.core.store.log, np.random.default_rng(0)
    for at in range(START, START + int(DAY), CHUNK_S):
        packed, scale = waveforms.pack(rng.integers(-9, 10, FS * CHUNK_S).cumsum() * 1.0, 0.005)
        log.add_chunk(Envelope("monitor", patient, at, at, flags=AGAIN), FS, scale, packed)
    log.execute(lambda db: None)  # Brings the indexes up to date.


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        gateway = Harness(folder / "data")
        gateway.start()
        patient = gateway.admit()
        gateway.call(fill, gateway, patient)
        gateway.get(f"/api/patients/{patient}/recordings")  # It answers after the commit.
        queries = gateway.core.store.queries
        (series,) = signals.series_in(queries, patient, 0, START + DAY, ["ecg"])

        def save(pieces) -> None:
            with (folder / "ours").open("wb") as file:
                file.writelines(pieces)

        def gathered():
            chunks = signals.chunks_of(queries, series)
            return np.concatenate([chunk.samples for chunk, _ in chunks]).astype(float)

        naming = {"channel_names": ["ECG"], "units": ["mV"]}
        ways = {
            "EDF, ours": lambda: save(edf.write(Tape(queries, series), UTC)),
            "EDF, edfio": lambda: edfio.Edf([edfio.EdfSignal(gathered(), FS)]).write(folder / "e"),
            "WFDB, ours (zipped)": lambda: save(our_wfdb.write(Tape(queries, series), UTC, "r")),
            "WFDB, wfdb": lambda: wfdb.write_signals(
                folder / "w", gathered()[:, None], fs=FS, kind="physical", formats="16", **naming
            ),
        }
        print("| Writer | CPU, s | Peak memory, MB |\n|---|---|---|")
        for label, write in ways.items():
            began = time.thread_time()
            write()
            seconds = time.thread_time() - began
            tracemalloc.start()
            write()
            print(f"| {label} | {seconds:.1f} | {tracemalloc.get_traced_memory()[1] / 1e6:.0f} |")
            tracemalloc.stop()
        gateway.stop()


if __name__ == "__main__":
    main()
