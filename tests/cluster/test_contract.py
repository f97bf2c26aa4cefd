"""What a site's copy promises, whichever store holds its readings and chunks."""

import math
import random
from contextlib import closing
from itertools import chain

import pytest

from fogward.domain.errors import ConflictError
from fogward.domain.limits import Limit
from fogward.domain.time import DAY
from fogward.store import copies, lookback, periods, review, scans, sets, signals
from fogward.store.copy import DivergedError
from fogward.store.database import Origin
from fogward.store.queries import FOREVER
from fogward.store.shipment import Positions, Rows
from fogward.store.site_log import SiteLog
from tests.cluster.logs import (
    CHARTS,
    MEASURES,
    NAMES,
    START,
    batches,
    give,
    held,
    made_up,
    site_file,
)

LOG = made_up()


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The log in SQLite, taken in turn and once."""
    path = site_file(tmp_path_factory.mktemp("plain"))
    give(path, batches(LOG, 500))
    return path


@pytest.fixture
def path(hub_data):
    return site_file(hub_data)


def test_rows_are_kept_once_however_they_are_cut_ordered_and_repeated(path, plain, request):
    random_ = random.Random(2)
    for rows in batches(LOG, 170):
        ahead = {table: random_.sample(LOG[table], 30) for table in ("readings", "chunks")}
        give(path, [Rows(NAMES, ahead, [], []), rows])
        if random_.random() < 0.3:
            held(path)  # What has been read before must not hide what comes after.
    give(path, batches(LOG, 777))
    found = held(path)
    assert (found["readings"], found["chunks"]) == (LOG["readings"], LOG["chunks"])
    assert found["readings", "cy"], "only corrections put rows on this chart"
    assert found == held(plain)
    assert copies.holds_rows(path) == ("sqlite" in request.node.name)


def answers(queries, chart, since, until):
    """Ask each of the store's questions about readings and chunks."""
    ms, ids = (since * 1000, until * 1000), [row[0] for row in LOG["readings"][::200]]
    scan, codes = scans.Scan([chart, "cy"], *ms, since % 2, 300), [*range(1, 5)]
    minutes = periods.minutes(queries, chart, "heart_rate", Limit(low=60, high=90), since, until)
    return [
        queries.readings(chart, MEASURES, (since, 0), until, 50),
        queries.newest(chart, "spo2", 0, until, 7),
        queries.newest(chart, "cholesterol", 0, FOREVER, 1),
        queries.last_readings(chart, since, until, 3),
        queries.charts_in_use([chart, "monitor"]),
        queries.times_of(ids),
        queries.extent(chart, since),
        [
            queries.trends(chart, end - span, end, 100)
            for end in [until]
            for span in (900, DAY, 30 * DAY)
        ],
        [chunk.id for chunk in queries.ecg(chart, since, until)],
        (last := queries.last_ecg(chart, until)) and last.id,
        lookback.minutes(queries, chart, since // 60 * 60, until),
        lookback.spots(queries, chart, [("spo2", since, until, False)], ["patch"]),
        minutes and [each.tolist() for each in minutes],
        periods.next_readings(queries, chart, *ms, 20),
        review.chunk_stamps(queries, chart, since, until),
        review.first_ecg(queries, chart, since, until),
        review.minutes_read(queries, chart, since, until),
        review.seconds_read(queries, chart, since, until),
        [(w, sorted(row.id for row in rows)) for w, rows in scans.readings(queries, scan, codes)],
        [sorted(rows) for rows in scans.chunks(queries, scan, [1000])],
        scans.last_time(queries, chart, [], ms[1]),
        scans.last_time(queries, chart, codes, ms[1]),
        [scans.place_of_row(queries, each) for each in (*ids[:3], LOG["chunks"][9][0], 1)],
        sets.newest_sets(queries, [chart], ["patch"], until, 10, 60),
        signals.series_in(queries, chart, since, until, ["ecg"]),
        signals.last_end(queries, chart, "ecg", until),
        signals.postures(queries, chart, since, until, 20),
    ]


def test_every_query_gives_the_same_answer(path, plain):
    give(path, batches(LOG, 90))
    random_ = random.Random(3)
    with closing(SiteLog(path.parent)) as log, closing(SiteLog(plain.parent)) as expected:
        for chart in [*CHARTS, "nobody"] * 3:
            since = START + random_.randrange(-3000, 14_000)
            asked = (chart, since, since + random_.choice([61, 2000, 20_000]))
            assert answers(log.queries, *asked) == answers(expected.queries, *asked)


def test_a_reader_is_given_each_new_row_once_though_some_came_out_of_turn(path):
    give(path, [Rows(NAMES, {"readings": LOG["readings"][::7]}, [], [])])
    seen, before = [], Positions()
    with closing(SiteLog(path.parent)) as log:
        for rows in batches(LOG, 400):
            give(path, [rows])
            seen += chain(*log.between("readings", before, before := log.positions()))
        assert seen == LOG["readings"]
        assert log.charts("chunks") == CHARTS


def test_erasing_a_chart_takes_what_was_moved_to_it_and_leaves_what_was_moved_off(path):
    give(path, batches(LOG, 300))
    before = held(path)
    with closing(copies.open_copy(path)) as copy:
        copy.erase("ada")
        copy.erase("ada")
    after = held(path)
    for table in ("readings", "chunks"):
        assert set(before[table]) - set(after[table]) == set(before[table, "ada"])
        assert [after[table, chart] for chart in CHARTS] == [
            [],
            before[table, "ben"],
            before[table, "cy"],
        ]
    assert after["sums"] == [row for row in before["sums"] if row[1] != 1]


def test_a_row_that_cannot_be_stored_is_set_aside_and_the_rest_are_kept(path):
    first, second, third = LOG["readings"][:3]
    rows = {"readings": [first, (*second[:-1], math.nan), third]}
    assert give(path, [Rows(NAMES, rows, [], [("readings", third[0])])]) == 1
    assert held(path)["readings"] == [first, third]


def test_a_log_that_ends_before_rows_that_came_out_of_turn_is_not_followed(path):
    row = LOG["chunks"][5]
    give(path, [Rows(NAMES, {"chunks": [row]}, [], [])])
    with closing(copies.open_copy(path)) as copy:
        copy.follow([Origin(0, "site", "epoch")], row[0])
        with pytest.raises(DivergedError):
            copy.follow([Origin(0, "site", "epoch")], row[0] - 1)


def test_the_twin_check_reads_and_digests_the_same_rows(path, plain):
    give(path, [*batches(LOG, 130), *batches(LOG, 900)])
    spans = [(1000, 90_000), (130_000, 300_001)]

    def seen(path):
        with closing(copies.open_copy(path)) as copy:
            return [copy.hours(spans)] + [
                (
                    copy.next_id(part, 400_000),
                    copy.read(part, spans, 9000),
                    copy.digest(part, spans, b"s"),
                )
                for part in ("events", "readings", "chunks")
            ]

    assert seen(path) == seen(plain)


def test_a_repair_replaces_adds_and_deletes_rows_but_stores_no_nonsense(path):
    first, second, third, *rest = LOG["readings"]
    give(path, batches(LOG | {"readings": [first, third, *rest]}, 1000))
    held(path)
    changed = (*first[:2], 3, *first[3:-1], 1.5)
    with closing(copies.open_copy(path)) as copy:
        for old, new in [(first, changed), (first, changed), (None, second), (third, None)]:
            copy.replace("readings", old, new)
        with pytest.raises(ConflictError, match="cannot be stored"):
            copy.replace("readings", second, (*second[:3], "noon", *second[4:]))
        with pytest.raises(ConflictError, match="has changed"):
            copy.replace("readings", first, None)
    found = held(path)
    assert found["readings"] == [changed, second, *rest]
    assert sorted(chain(*(found["readings", chart] for chart in CHARTS))) == found["readings"]
