"""A made-up site's log, with late rows, a second key for a name, and corrections."""

import random

import msgspec
import numpy as np

from fogward.domain.measures import ALL_MEASURES
from fogward.domain.records import Correction
from fogward.domain.time import moment
from fogward.store import waveforms
from fogward.store.rows import DERIVED, HISTORY
from fogward.store.shipment import Filing, Rows

START = 1_790_000_000
NAMES = [(1, "ada"), (2, "ben"), (3, "cy"), (4, "monitor"), (5, "patch"), (1 << 24 | 1, "ada")]
MEASURES = ["heart_rate", "spo2", "posture"]


def made_up(count=3000, seed=1):
    """Return whole rows by table. The ids are far apart, and the last third is a second epoch."""
    random_, tables = random.Random(seed), {"events": [], "readings": [], "chunks": []}
    packed, scale = waveforms.pack(np.arange(250.0), 0.005)
    for number in range(1, count + 1):
        epoch = number > count * 2 // 3
        row_id = epoch << 40 | number * 200
        late = random_.choice([0] * 19 + [random_.randrange(20_000)])
        time = (START + number * 5 - late) * 1000
        chart = random_.choice([1, 2, NAMES[-1][0] if epoch else 1])
        flags = random_.choice([0, 0, DERIVED, HISTORY])
        boot = random_.choice([(None, None), ("boot", number)])
        shared = (row_id, random_.choice([4, 5]), chart, time, late * 1000, None, flags, *boot)
        if number % (count // 6) == 0:
            tables["events"].append(_correction(random_, row_id, number, tables["readings"]))
        elif number % 5:
            code = ALL_MEASURES[random_.choice(MEASURES)].code
            tables["readings"].append((*shared, code, random_.randrange(200, 400) / 4))
        else:
            tables["chunks"].append((*shared, waveforms.ECG, number, 250.0, scale, packed))
    return tables


def _correction(random_, row_id, number, readings):
    origin, target = random_.sample(["ada", "ben", "cy"], 2)
    since = START + random_.randrange(number * 5)
    chosen = random_.choice(
        [
            {"since": moment(since), "until": moment(since + 4000)},
            {"since": moment(since), "device_id": "patch"},
            {"reading_ids": [row[0] for row in random_.sample(readings, 40)]},
        ]
    )
    said = {"time": moment(START), "by": "nurse", "reason": "wrong bed"}
    fix = Correction(origin=origin, target=target, last_id=row_id, **said, **chosen)
    body = msgspec.json.encode(fix).decode()
    return row_id, START * 1000, "Correction", fix.id, "made", None, None, body


def batches(tables, size):
    """Cut a log into batches of so many rows, in turn."""
    rows = sorted((row[0], table, row) for table, some in tables.items() for row in some)
    for start in range(0, len(rows), size):
        batch = {table: [] for table in tables}
        for _, table, row in rows[start : start + size]:
            batch[table].append(row)
        ends = {(table, row[0] >> 40): row[0] for table in batch for row in batch[table]}
        filings = [Filing(event[0], 0, None, None) for event in batch["events"]]
        yield Rows(NAMES, batch, filings, [(table, last) for (table, _), last in ends.items()])
