"""Re-scoring on Spark, against the gateway's findings and on two cores against one."""

import argparse
import os
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.rig.district import District, rows, running_district
from benchmarks.rig.gateway import FOGWARD
from benchmarks.rig.process import wait_until
from benchmarks.rig.report import print_table, progress
from fogward.gateway.waveforms.lanes import PAUSED_S
from fogward.hub.spark.reports import Report, Reports
from fogward.lab.ecg import data as ecg_data
from fogward.store import database
from fogward.store.site_log import SITES_FOLDER
from fogward.store.store import FILE_NAME

DATASET = "ecg-mitdb"
CHUNK_S, MESSAGE_CHUNKS, COUNTS_PER_MV = 5, 24, 200


def monitor(district: District, names: list[str]) -> None:
    """Send each record from a device, as a backlog, and wait until the hub has every finding."""
    clinic, start = district.clinic, time.time() - 3600
    for number, name in enumerate(names):
        record = ecg_data.read(DATASET, name)
        device, size = clinic.admit(number, since=start - 60), int(CHUNK_S * record.fs)
        counts = np.rint(record.leads[0] * COUNTS_PER_MV).astype(int)
        shared = {"fs": record.fs, "scale": 1 / COUNTS_PER_MV}
        chunks = [
            shared | {"time": start + at / record.fs, "samples": counts[at : at + size].tolist()}
            for at in range(0, len(counts), size)
        ]
        headers = {"Authorization": f"Bearer {device.token}"}
        for at in range(0, len(chunks), MESSAGE_CHUNKS):
            message = chunks[at : at + MESSAGE_CHUNKS]
            clinic.api.post("/api/ingest/ecg", json=message, headers=headers).raise_for_status()
    behind = "SELECT 1 FROM chunks WHERE id > (SELECT id FROM cursors WHERE stage = 'ecg') LIMIT 1"
    wait_until(lambda: not rows(clinic.store, behind), "the gateway's analysis")
    time.sleep(PAUSED_S + 1)  # Then it stores the episodes that are going on.
    district.wait_until_synced()


def copy_site(copy: Path, hub_data: Path, times: int) -> None:
    for number in range(times):
        folder = hub_data / SITES_FOLDER / f"site-{number}"
        folder.mkdir(parents=True)
        with closing(database.open_reader(copy)) as db:
            db.execute("VACUUM INTO ?", (str(folder / FILE_NAME),))


class Run(NamedTuple):
    report: Report
    whole_s: float
    cpu_s: float
    busiest_s: float
    """The CPU time of the process that had most."""
    others_s: float
    """What the rest of the machine took meanwhile. Unless it is near zero, no ratio holds."""


def rescore(hub_data: Path, cores: int) -> Run:
    """Run the command with Java and every worker held to so many cores."""
    allowed, began, busy_s = sorted(os.sched_getaffinity(0))[:cores], time.monotonic(), _busy_s()
    command = psutil.Popen(
        [*FOGWARD, "hub", "rescore", "--data", hub_data, "--cores", str(cores)],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    used: dict[int, float] = {}
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for each in (command, *command.children(recursive=True)):
                used[each.pid] = sum(each.cpu_times()[:2])
        time.sleep(0.25)
    if command.returncode:
        raise RuntimeError("the re-scoring failed")
    whole_s, cpu_s = time.monotonic() - began, sum(used.values())
    others_s = max(0, _busy_s() - busy_s - cpu_s)
    return Run(Reports(hub_data).newest()[0], whole_s, cpu_s, max(used.values()), others_s)


def _busy_s() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


def print_runs(runs: dict[int, Run]) -> None:
    one, table = runs[1], []
    for cores, run in runs.items():
        report = run.report
        found = sum(map(Counter, report.totals().values()), Counter())
        table.append(
            [
                str(cores),
                f"{sum(site.ecg_s for site in report.sites) / 3600:.0f} h",
                f"{found['same']:,} of {found.total():,}",
                f"{report.took_s:.1f} s ({one.report.took_s / report.took_s:.2f}×)",
                f"{run.whole_s:.1f} s ({one.whole_s / run.whole_s:.2f}×)",
                *(f"{each:.1f} s" for each in (run.cpu_s, run.busiest_s, run.others_s)),
            ]
        )
    heads = ["Cores", "ECG", "Findings the same", "The job", "With Spark's start"]
    print_table([*heads, "CPU", "Busiest worker", "Other programs"], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=48)
    parser.add_argument("--sites", type=int, default=12, help="how often the clinic is copied")
    options = parser.parse_args()
    names = (ecg_data.folder(DATASET) / "RECORDS").read_text().split()[-options.records :]
    with tempfile.TemporaryDirectory(prefix="fogward-benchmark-") as folder:
        with running_district() as district:
            progress(f"A gateway is monitoring {len(names)} records.")
            monitor(district, names)
            ((stored,),) = rows(
                district.copy, "SELECT count(*) FROM records WHERE kind = 'Finding'"
            )
            copy_site(district.copy, Path(folder), options.sites)
        runs = {}
        for cores in (1, 2):
            progress(f"Re-scoring with --cores {cores}.")
            runs[cores] = rescore(Path(folder), cores)

    print_runs(runs)
    print(
        f"\nThe gateway stored {stored:,} findings, here {options.sites} times over. "
        "Those at the very end of a stream that may go on are not compared."
    )


if __name__ == "__main__":
    main()
