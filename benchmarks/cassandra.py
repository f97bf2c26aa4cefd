"""Readings into Cassandra through a hub, against a row for each; Cassandra killed under load."""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import psutil
import uvloop
from cassandra.concurrent import execute_concurrent_with_args

from benchmarks.crash import Tally
from benchmarks.rig import district
from benchmarks.rig.devices import NORMAL_SPO2, Oximeter
from benchmarks.rig.process import wait_until
from benchmarks.rig.report import print_table, progress
from fogward.domain.measures import MEASURES
from fogward.domain.records import new_id
from fogward.domain.sync import Enrolment, Standing
from fogward.gateway.uplink import dialling
from fogward.gateway.uplink.calls import HELLO, TAKE, Batch, Hello
from fogward.store import copies
from fogward.store.cassandra import charts, setting
from fogward.store.cassandra.keyspace import cluster_of
from fogward.store.cassandra.node import Node
from fogward.store.database import Origin
from fogward.store.shipment import Rows, pack
from fogward.store.site_log import SiteLog
from fogward.store.wire import Row

CODES = [
    MEASURES[name].code for name in ("heart_rate", "spo2", "resp_rate", "systolic", "diastolic")
]
SHAPES = {
    "A backlog: 100 beds, 30 s a batch": (100, 30, 5),
    "Live: 100 beds, 2 s a batch": (100, 2, 5),
    "One reading a patient in each batch": (100, 1, 1),
}
"""Patients, seconds in a batch, and measures a second."""
IN_FLIGHT = (32, 128)

_PEER = """CREATE TABLE fogward.peer (
    site text, day int, id bigint, source bigint, patient bigint, time bigint, delay bigint,
    measure int, value double, PRIMARY KEY ((site, patient, day), measure, time, id))"""
_INSERT = """INSERT INTO fogward.peer (site, day, id, source, patient, time, delay, measure, value)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""


@contextmanager
def running_hub() -> Iterator[tuple[Node, district.Hub]]:
    with tempfile.TemporaryDirectory(prefix="fogward-benchmark-") as folder:
        node = Node(Path(folder))

        class Hub(district.Hub):
            def arguments(self) -> list[str | Path]:
                return [*super().arguments(), "--cassandra", node.address]

        with node.running(), district.running(Hub) as hub:
            yield node, hub


def made_up(count: int, patients: int, seconds: int, measures: int) -> list[list[Row]]:
    chance, start, size = random.Random(0), int(time.time()) - 86_400, patients * seconds * measures
    rows = []
    for number in range(-(-count // size) * size):
        second, patient = divmod(number // measures, patients)
        envelope = (
            patients + patient + 1,
            patient + 1,
            (start + second) * 1000,
            20,
            0,
            0,
            None,
            None,
        )
        rows.append(
            (number + 1, *envelope, CODES[number % measures], float(chance.randint(60, 99)))
        )
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def through_the_hub(hub: district.Hub, batches: list[list[Row]], timed: Callable[..., Any]) -> None:
    """Be a new site, which sends each batch over a real link once the last is confirmed."""
    site, keys = new_id(), {key for row in batches[0] for key in row[1:3]}
    names = [(key, f"name {key}") for key in sorted(keys)]
    shipments = [
        pack(
            Rows(names * (rows is batches[0]), {"readings": rows}, [], [("readings", rows[-1][0])])
        )
        for rows in batches
    ]

    async def send() -> None:
        joined, _ = await dialling.join(hub.url, hub.invite(site), site)
        place = {"url": hub.url, "name": site, "token": joined.token, "authority": None}
        async with dialling.dialled(Enrolment(**place, joined=datetime.now(UTC))) as link:
            receiving = asyncio.create_task(link.run())
            origins = [Origin(0, site, new_id())]
            await link.call(HELLO, Hello(version="", zone="UTC", origins=origins, last_id=0))
            with timed():
                for shipment in shipments:
                    await link.call(TAKE, Batch(shipment, Standing()))
            receiving.cancel()

    uvloop.run(send())
    with closing(SiteLog(hub.copy_of(site).parent)) as log:
        assert [*chain(*log.by_id("readings", 0, 1 << 62))] == [*chain(*batches)]


def row_for_each(session: Any, rows: list[Row], in_flight: int, timed: Callable[..., Any]) -> None:
    site, insert = new_id(), session.prepare(_INSERT)
    values = [(site, row[3] // 86_400_000, *row[:5], *row[9:]) for row in rows]
    with timed():
        execute_concurrent_with_args(session, insert, values, concurrency=in_flight)


def speed(node: Node, hub: district.Hub, readings: int, runs: int) -> None:
    java, costs = psutil.Process(node.process.pid), dict[object, list[tuple[float, float]]]()

    def clocks() -> tuple[float, float]:
        cpu_s = time.process_time() + hub.process.cpu_s + sum(java.cpu_times()[:2])
        return time.perf_counter(), cpu_s

    @contextmanager
    def timed(name: object, count: int) -> Iterator[None]:
        before = clocks()
        yield
        wall_s, cpu_s = (after - start for start, after in zip(before, clocks(), strict=True))
        costs.setdefault(name, []).append((count / wall_s, count / cpu_s))

    with cluster_of(setting.parse(node.address, None, None, None)) as cluster:
        (session := cluster.connect()).execute(_PEER)
        rows = [*chain(*made_up(readings, 100, 2, 5))]
        for run in range(runs + 1):
            progress(f"run {run} of {runs}" if run else "warming up")
            for in_flight in IN_FLIGHT:
                row_for_each(session, rows, in_flight, partial(timed, in_flight, len(rows)))
            for name, shape in SHAPES.items():
                batches = made_up(readings * shape[1] // 3, *shape)
                through_the_hub(hub, batches, partial(timed, name, sum(map(len, batches))))
    rates = {
        name: [statistics.median(each) for each in zip(*found[1:], strict=True)]
        for name, found in costs.items()
    }
    peer = [max(each) for each in zip(*(rates[each] for each in IN_FLIGHT), strict=True)]
    lines = {"A prepared row for each reading": peer} | {name: rates[name] for name in SHAPES}
    print_table(
        ["Way in", "Readings a second", "Ratio", "For a CPU-second", "Ratio"],
        (
            [name, f"{wall:,.0f}", f"{wall / peer[0]:.1f}", f"{cpu:,.0f}", f"{cpu / peer[1]:.1f}"]
            for name, (wall, cpu) in lines.items()
        ),
    )


def reads(hub: district.Hub) -> None:
    """Time the queries behind a chart, on six hours of one patient, in this process."""
    batches = made_up(6 * 3600 * len(CODES), 1, 30, len(CODES))
    since, until = batches[0][0][3] / 1000, batches[-1][-1][3] / 1000
    paths = [hub.copy_of("cassandra"), hub.folder / "plain" / "sites" / "sqlite" / "fogward.db"]
    asked: dict[str, Callable[[Any], object]] = {
        "A six-hour trend, not cached": lambda each: each.trends("ada", since, until, 300),
        "The same again": lambda each: each.trends("ada", since, until, 300),
        "1,000 readings, cached": lambda each: each.readings("ada", ["spo2"], (0, 0), until, 1000),
    }
    lines = [[name] for name in asked]
    for path in paths:
        path.parent.mkdir(parents=True)
        with closing(copies.open_copy(path)) as copy:
            for rows in batches:
                copy.take(Rows([(1, "ada"), (2, "monitor")], {"readings": rows}, [], []), 0)
        with closing(SiteLog(path.parent)) as log:
            for line, ask in zip(lines, asked.values(), strict=True):
                began = time.process_time()
                ask(log.queries)
                line.append(f"{(time.process_time() - began) * 1000:,.0f}")
    print_table(["The hub's CPU time, ms", "Cassandra", "SQLite"], lines)


async def kills(node: Node, hub: district.Hub, clinic: district.Clinic, count: int) -> bool:
    """After each kill, what the hub had confirmed is read from Cassandra and nowhere else."""
    clinic.post("/api/hub", url=hub.url, code=hub.invite("Riverside"))
    folder, chance = hub.copy_of(clinic.get("/api/status")["site_id"]).parent, random.Random(0)
    oximeters, acknowledged = [Oximeter(clinic.admit(bed)) for bed in range(50)], [0]

    def on_ack(_: object) -> None:
        acknowledged[0] += 1

    async def load() -> None:
        while True:
            for oximeter in oximeters:
                oximeter.measure(NORMAL_SPO2)
            await asyncio.sleep(0.1)

    def compare(last: int) -> Tally:
        charts.forget()
        with closing(SiteLog(folder)) as log:
            found = list(chain(*log.by_id("readings", 0, last)))
        return Tally.of(
            district.rows(clinic.store, f"SELECT * FROM readings WHERE id <= {last}"), found
        )

    def confirmed() -> int:
        query = "SELECT coalesce(max(id), 0) FROM received WHERE part = 'readings'"
        return int(district.rows(folder / clinic.store.name, query)[0][0])

    def kill() -> tuple[list[str], Tally]:
        before = confirmed()
        wait_until(lambda: confirmed() > before, "a batch")
        # Batches come every two seconds: kill it just after one, or about when the next is written.
        time.sleep(chance.choice([0, chance.uniform(1.95, 2.1)]))
        node.kill()
        taken, began = acknowledged[0], time.monotonic()
        time.sleep(3)
        last, behind = confirmed(), clinic.get("/api/hub")
        node.start()
        back, taken = time.monotonic(), acknowledged[0] - taken
        ((end,),) = district.rows(clinic.store, "SELECT max(id) FROM readings")
        wait_until(lambda: confirmed() >= end, "the gateway to catch up")
        times = (f"{back - began:.0f}", f"{time.monotonic() - back:.0f}")
        copies.keyspace_for(setting.load(hub.folder / "data")).close()
        tally = compare(last)
        counts = (f"{each:,}" for each in (tally.expected, tally.lost, taken))
        return [*counts, "yes" if behind["linked"] else "no", *times], tally

    for oximeter in oximeters:
        oximeter.on_ack = on_ack
        await oximeter.connect(clinic.mqtt_port)
    loading = asyncio.create_task(load())
    outcomes = [await asyncio.to_thread(kill) for _ in range(count)]
    loading.cancel()
    await asyncio.sleep(1)
    wait_until(lambda: not clinic.get("/api/hub")["backlog_rows"], "sync")
    heads = ["Confirmed", "Lost", "Messages taken meanwhile", "Linked", "Down, s", "Caught up, s"]
    print_table(heads, (line for line, _ in outcomes))
    whole = compare(1 << 62)
    print(f"In the end: {whole.expected:,} readings, {whole.lost} lost, {whole.extra} doubled.")
    return whole.whole and all(tally.whole for _, tally in outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed", "kills"])
    parser.add_argument("--readings", type=int, default=30_000, help="in each run of the peer")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--kills", type=int, default=5)
    options = parser.parse_args()

    if options.only != "kills":
        with running_hub() as (node, hub):
            speed(node, hub, options.readings, options.runs)
            reads(hub)
    if options.only != "speed":
        with running_hub() as (node, hub), district.running(district.Clinic) as clinic:
            raise SystemExit(0 if uvloop.run(kills(node, hub, clinic, options.kills)) else 1)


if __name__ == "__main__":
    main()
