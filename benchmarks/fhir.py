"""Times a FHIR page of 1,000 observations from a store of ten million readings.

The readings go straight into a real store, in the order in which a ward would send them. A real
gateway is then asked over HTTP. The yardstick is a page as long from its own `/readings`.
"""

import argparse
import asyncio
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.rig.gateway import Gateway
from benchmarks.rig.report import percentile, print_table, progress
from fogward.devices import payloads
from fogward.domain.measures import MEASURES
from fogward.domain.records import Device, Patient
from fogward.domain.time import DAY, Clock, moment
from fogward.store import database, indexes
from fogward.store.rows import as_json
from fogward.store.store import Store

PATIENTS = 100
VALUES = {"heart_rate": 75, "spo2": 95, "resp_rate": 16, "systolic": 120, "diastolic": 75}
STEP_S = 1000
PAGE = 1000


async def fill(data: Path, readings: int) -> None:
    """Make a store in which each patient's monitor sent every value once a second."""
    seconds = readings // PATIENTS // len(VALUES)
    start = int(time.time() - DAY - seconds)
    data.mkdir(parents=True)
    store = Store(data, Clock())
    writer, log, series = asyncio.create_task(store.log.run()), store.log, []
    for number in range(PATIENTS):
        patient = Patient(name=f"Patient {number}", admitted=moment(start))
        device = Device(name="Monitor", patient_id=patient.id, added=moment(start))
        log.put(patient, "admitted")
        log.put(device, "added")
        keys = log.key(device.id), log.key(patient.id), number * 1000 // PATIENTS
        series += [(*keys, MEASURES[name].code, value) for name, value in VALUES.items()]
    log.stop()
    await writer
    store.close()
    with closing(database.open_writer(store.path)) as db:
        db.pragma("synchronous", "off")
        db.execute(
            """CREATE TEMP TABLE series AS SELECT key AS place, value ->> 0 AS source,
            value ->> 1 AS chart, value ->> 2 AS ms, value ->> 3 AS code, value ->> 4 AS usual
            FROM json_each(?)""",
            (as_json(series),),
        )
        for first in range(0, seconds, STEP_S):
            with db:
                db.execute(f"""
                    WITH RECURSIVE seconds (second) AS (
                        SELECT {first} UNION ALL SELECT second + 1 FROM seconds
                        WHERE second + 1 < {min(first + STEP_S, seconds)})
                    INSERT INTO readings (id, source, patient, time, delay, flags, measure, value)
                    SELECT {log.last_id + 1} + second * {len(series)} + place, source, chart,
                        ({start} + second) * 1000 + ms, 20, 0, code, usual + random() % 4
                    FROM seconds CROSS JOIN series""")
                indexes.catch_up(db, db.execute("SELECT max(id) FROM readings").get)


def searches(gateway: Gateway) -> dict[str, list[str]]:
    """Return each kind of call, once for each patient, so that no page is read twice."""
    patients = [each["id"] for each in gateway.items("/api/patients")]
    ends = [
        gateway.get(f"/fhir/Observation?_count=1&_sort={order}")["entry"][0]["resource"]
        for order in ("date", "-date")
    ]
    first, last = (payloads.seconds(each["effectiveDateTime"]) for each in ends)
    times = [
        f"{moment(first + (last - first) * (0.1 + 0.8 * n / PATIENTS)):%Y-%m-%dT%H:%M:%SZ}"
        for n in range(PATIENTS)
    ]
    fhir = f"/fhir/Observation?_count={PAGE}&"
    forms = {
        "/api/patients/{id}/readings": "/api/patients/{0}/readings?measure=spo2",
        "A patient and a code": fhir + "patient={0}&code=8867-4",
        "The same, from a date": fhir + "patient={0}&code=8867-4&date=ge{1}",
        "A patient's blood pressures": fhir + "patient={0}&code=85354-9&date=ge{1}",
        "All of a patient, newest first": fhir + "patient={0}&_sort=-date",
        "A code for all 100 patients": fhir + "code=2708-6&date=ge{1}",
        "Everyone's, newest first": fhir + "_sort=-date&date=le{1}",
    }
    pairs = list(zip(patients, times, strict=True))
    return {name: [form.format(*pair) for pair in pairs] for name, form in forms.items()}


def measure(gateway: Gateway, paths: list[str]) -> tuple[float, float, float]:
    """Return the median and the 95th percentile of the wait, and the gateway's mean CPU, in ms."""
    waits, cpu = [], gateway.process.cpu_s
    for path in paths:
        began = time.perf_counter()
        reply = gateway.api.get(path)
        waits.append(1000 * (time.perf_counter() - began))
        page = reply.raise_for_status().json()
        assert len(page.get("entry") or page["items"]) == PAGE, path
    return median(waits), percentile(waits, 95), 1000 * (gateway.process.cpu_s - cpu) / len(paths)


def export(gateway: Gateway) -> str:
    """Download a whole record, and meanwhile see how long the gateway takes to answer others."""
    path = f"/fhir/Patient/{next(gateway.items('/api/patients'))['id']}/$everything"
    waits, cpu = [], gateway.process.cpu_s
    with ThreadPoolExecutor(1) as thread:
        download = thread.submit(gateway.api.get, path)
        while not wait([download], 0.02).done:
            began = time.perf_counter()
            gateway.get("/health")
            waits.append(1000 * (time.perf_counter() - began))
    cpu, reply = gateway.process.cpu_s - cpu, download.result()
    return (
        f"A whole record: {reply.json()['total']:,} resources, {len(reply.content) / 1e6:.0f} MB, "
        f"{cpu:.1f} s of CPU. /health meanwhile: {median(waits):.0f} ms, {max(waits):.0f} at worst."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readings", type=int, default=10_000_000, help="5,000,000 at least")
    parser.add_argument("--calls", type=int, default=50, help=f"of each kind; {PATIENTS} at most")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the store between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="fogward-benchmark-") as temporary:
        folder = options.keep or Path(temporary)
        if not (folder / "data").exists():
            progress(f"Storing {options.readings:,} readings.")
            asyncio.run(fill(folder / "data", options.readings))
        gateway = Gateway(folder)
        gateway.launch()
        try:
            gateway.wait_until_healthy()
            figures = {
                name: measure(gateway, paths[: options.calls])
                for name, paths in searches(gateway).items()
            }
            whole = export(gateway)
        finally:
            gateway.process.stop()
    floor = next(iter(figures.values()))[0]
    print_table(
        [f"A page of {PAGE:,}", "Median", "p95", "Gateway's CPU", "Median to that of /readings"],
        (
            [name, *(f"{ms:.0f} ms" for ms in times), f"{times[0] / floor:.1f}×"]
            for name, times in figures.items()
        ),
    )
    print(whole)


if __name__ == "__main__":
    main()
