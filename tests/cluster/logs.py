"""A made-up site's log, with late rows, a second key for a name, and corrections."""

import random
from contextlib import closing
from itertools import chain, product

import msgspec
import numpy as np

from fogward.domain.measures import ALL_MEASURES
from fogward.domain.records import Correction
from fogward.domain.time import moment
from fogward.store import waveforms
from fogward.store.cassandra.parts import BULK
from fogward.store.copies import open_copy
from fogward.store.rows import DERIVED, HISTORY
from fogward.store.shipment import Filing, Rows
from fogward.store.site_log import SiteLog

START = 1_790_000_000
CHARTS = ["ada", "ben", "cy"]
_ADA_AGAIN, _PATCH_AGAIN = 1 << 24 | 1, 1 << 24 | 2
NAMES = [*enumerate([*CHARTS, "monitor", "patch"], 1), (_ADA_AGAIN, "ada"), (_PATCH_AGAIN, "patch")]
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
        chart = random_.choice([1, 2, _ADA_AGAIN if epoch else 1])
        source = random_.choice([4, _PATCH_AGAIN if epoch else 5])
        flags = random_.choice([0, 0, DERIVED, HISTORY])
        boot = random_.choice([(None, None), ("boot", number)])
        shared = (row_id, source, chart, time, late * 1000, None, flags, *boot)
        if number % (count // 12) == 0:
            tables["events"].append(_correction(random_, row_id, number, tables["readings"]))
        elif number % 5:
            code = ALL_MEASURES[random_.choice(MEASURES)].code
            tables["readings"].append((*shared, code, random_.randrange(200, 400) / 4))
        else:
            tables["chunks"].append((*shared, waveforms.ECG, number, 250.0, scale, packed))
    return tables


def _correction(random_, row_id, number, readings):
    origin, target = random_.sample(CHARTS, 2)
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


def site_file(hub_data):
    (folder := hub_data / "sites" / "riverside").mkdir(parents=True, exist_ok=True)
    return folder / "fogward.db"


def give(path, some_batches):
    """Return how many rows were set aside."""
    with closing(open_copy(path)) as copy:
        return sum(copy.take(rows, START) for rows in some_batches)


def held(path):
    """Return all that the copy shows: its rows by id, by chart, and summed."""
    with closing(SiteLog(path.parent)) as log:
        found = {table: [*chain(*log.by_id(table, 0, 1 << 62))] for table in BULK}
        for table, chart in product(BULK, CHARTS):
            found[table, chart] = [*chain(*log.by_chart(table, chart))]
        return found | {"sums": log.queries.rows("SELECT * FROM summaries ORDER BY 1, 2, 3, 4")}
