"""Fog against cloud: one ward, analysed at the bedside or at the far end of a shaped link."""

import argparse
import os
import platform
import time

import psutil
import uvloop

from benchmarks.fog_link import Shape
from benchmarks.fog_runs import Place, Run, laid_out, run
from benchmarks.fog_ward import OXIMETERS
from benchmarks.rig.report import progress

PLACES: tuple[Place, ...] = ("fog", "cloud")


def main() -> None:
    from benchmarks.fog_report import Report  # The link's process imports this module too.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--nodes", type=int, nargs="+", default=[100, 250, 500, 750, 1000],
        help="the sizes; the largest is held out of the model's fit",
    )  # fmt: skip
    parser.add_argument("--seconds", type=float, default=12, help="measured at each size")
    parser.add_argument("--outage-s", type=float, default=15)
    parser.add_argument("--delay-ms", type=float, default=Shape.delay_ms, help="one way")
    parser.add_argument("--jitter-ms", type=float, default=Shape.jitter_ms)
    parser.add_argument("--mbit-s", type=float, default=Shape.mbit_s, help="each way")
    parser.add_argument("--write", action="store_true", help="rewrite docs/fog-and-cloud.md")
    options = parser.parse_args()
    sizes = sorted(set(options.nodes))
    if len(sizes) < 3 or sizes[0] < OXIMETERS:
        parser.error(f"--nodes takes three sizes or more, from {OXIMETERS} up")
    if options.seconds < 1 or not 1 <= options.outage_s <= 18:
        parser.error("--seconds is at least 1, and --outage-s from 1 to 18")

    shape = Shape(options.delay_ms, options.jitter_ms, options.mbit_s)
    busy, began = psutil.cpu_percent(2), time.monotonic()
    runs: dict[Place, Run] = {}
    for place in PLACES:
        progress(place)
        with laid_out(place, shape) as layout:
            runs[place] = uvloop.run(run(layout, sizes, options.seconds, options.outage_s))
    conditions = (
        f"One run of {time.monotonic() - began:.0f} s on {os.cpu_count()} {platform.machine()} "
        f"cores, which other work kept {busy:.0f}% busy just before it.\n"
        f"The link has {shape.delay_ms:g} ms of delay, {shape.jitter_ms:g} ms of jitter and "
        f"{shape.mbit_s:g} Mbit/s each way. Each row is {options.seconds:g} s and "
        f"{runs['fog'].steps[0].alarms} alarms, and the outage lasts {options.outage_s:g} s."
    )
    report = Report(runs, shape, conditions)
    print(*report.sections().values(), sep="\n")
    if options.write:
        report.write()


if __name__ == "__main__":
    main()
