"""Finding one altered row among ten million, against a scan that only adds the columns up.

A real gateway and a real hub read every row. The rows are simulated, and put straight into both
logs, with no indexes, as the check reads none.
"""

import argparse
import random
import time
from contextlib import closing
from pathlib import Path

import apsw

from benchmarks.rig.district import District, running_district
from benchmarks.rig.process import wait_until
from benchmarks.rig.report import print_table, progress
from fogward.store.twin_reader import COLUMNS

START_MS, BEDS, CHUNK_BYTES = 1_790_000_000_000, 20, 200

# Each second, each bed gives five readings, and a sixth or a chunk. One row in 1,000 is a record.
FILL = f"""
    CREATE TEMP VIEW n AS WITH RECURSIVE ids (i) AS (SELECT {{first}} UNION ALL
        SELECT i + 1 FROM ids WHERE i < {{last}})
    SELECT i, i / 6 % {BEDS} + 1 AS source, i / 6 % {BEDS} + 101 AS patient,
        {START_MS} + i / {6 * BEDS} * 1000 AS time, i * 7 % 300 AS delay, 0, 0, 'a1b2c3',
        i / {6 * BEDS} FROM ids;
    INSERT INTO readings SELECT *, i % 6 + 1, iif(i % 6 = 1, 36 + i % 31 / 10.0, 60 + i % 41)
        FROM n WHERE i % 1000 AND (i % 6 OR NOT {{waveforms}});
    INSERT INTO chunks SELECT *, 1000, abs(random() % 4294967296), 250, 0.001,
        randomblob({CHUNK_BYTES}) FROM n WHERE i % 1000 AND NOT i % 6 AND {{waveforms}};
    INSERT INTO events SELECT i, time, 'Note', hex(i), 'written', NULL, NULL,
        json_quote(hex(randomblob(150))) FROM n WHERE NOT i % 1000;
    UPDATE cursors SET id = {{last}} WHERE stage IN ('index', 'ecg');
"""
COPY = """INSERT INTO {0} SELECT * FROM log.{0} WHERE id >= :first;
    REPLACE INTO received SELECT '{0}', 0, id FROM {0} ORDER BY id DESC LIMIT 1"""


def opened(path: Path) -> closing[apsw.Connection]:
    db = apsw.Connection(str(path))
    db.set_busy_timeout(10_000)
    db.pragma("synchronous", "off")
    return closing(db)


def fill(district: District, rows: int, *, waveforms: bool) -> None:
    hub, clinic, _, copy = district
    clinic.process.stop()
    hub.process.stop()
    first = 1001
    with opened(clinic.store) as db:
        db.pragma("journal_mode", "off")
        db.execute(FILL.format(first=first, last=first + rows - 1, waveforms=waveforms))
    with opened(copy) as db:
        db.pragma("journal_mode", "off")
        db.execute("ATTACH ? AS log", (str(clinic.store),))
        for table in ("events", "readings", "chunks"):
            db.execute(COPY.format(table), {"first": first})
    hub.start()
    clinic.start()
    wait_until(lambda: hub.get(f"/api/sites/{copy.parent.name}")["linked"], "the link")
    time.sleep(5)  # Both are loading their compiled code.


def plain_scan_s(store: Path) -> float:
    started = time.process_time()
    with opened(store) as db:
        for table in ("readings", "chunks"):
            sums = ", ".join(f"total({name})" for name in COLUMNS[table])
            db.execute(f"SELECT {sums.replace('(samples)', '(length(samples))')} FROM {table}")
    return time.process_time() - started


def find_one(district: District, store: Path, row_id: int) -> tuple[float, float, float, int]:
    """Alter a value by its last bit. Return the seconds, each end's CPU seconds, and the bytes."""
    hub, clinic, wire, copy = district
    site = f"/api/sites/{copy.parent.name}"
    with opened(store) as db:
        alter = """UPDATE readings SET value = value * (1 + 2.3e-16)
            WHERE id = (SELECT min(id) FROM readings WHERE id >= ?) RETURNING id"""
        ((altered,),) = db.execute(alter, (row_id,)).fetchall()

    def meters() -> list[float]:
        cpu = [clinic.process.cpu_s, hub.process.cpu_s]
        return [time.perf_counter(), *cpu, wire.sent + wire.returned]

    before = meters()
    hub.post(f"{site}/check")
    seconds, at_gateway, at_hub, size = (b - a for a, b in zip(before, meters(), strict=True))
    (found,) = hub.get(f"{site}/differences")["items"]
    assert (found["row_id"], found["columns"]) == (altered, ["value"])
    hub.post(f"{site}/differences/{found['id']}/settle", keep="gateway" if store == copy else "hub")
    return seconds, at_gateway, at_hub, int(size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows, table, chance = parser.parse_args().rows, [], random.Random(1)
    for title, waveforms in (("Vitals", False), ("Vitals and ECG", True)):
        progress(f"{title}: writing {rows:,} rows")
        with running_district() as district:
            fill(district, rows, waveforms=waveforms)
            scan_s = plain_scan_s(district.copy)
            for side, store in (("gateway", district.clinic.store), ("hub", district.copy)):
                *times, size = find_one(district, store, chance.randrange(rows))
                ratio = f"{max(times[1:]) / scan_s:.1f}"
                table.append(
                    [title, side, *(f"{each:.1f} s" for each in times), ratio, f"{size / 1e3:.0f}"]
                )
    heads = ["Log", "Altered at", "Found in", "Gateway's CPU", "Hub's CPU", "× plain scan", "KB"]
    print_table(heads, table)


if __name__ == "__main__":
    main()
