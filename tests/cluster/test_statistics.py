"""Population statistics, from a clinic's readings through Spark to the hub's API."""

import sys
from collections import Counter
from contextlib import closing
from random import Random

import numpy as np
import pytest

from fogward.cli import spark as cli
from fogward.domain.errors import ConflictError, FogwardError, InvalidError
from fogward.domain.measures import ALL_MEASURES
from fogward.domain.time import DAY
from fogward.hub.spark import readings
from fogward.hub.spark.readings import Look, Recount
from fogward.hub.spark.tallies import FORGET, LOOKED, Tallies
from fogward.store.copy import Copy
from fogward.store.shipment import Positions
from fogward.store.site_log import SiteLog
from tests.cluster import logs


def count(spark, data, **how):
    from fogward.hub.spark.statistics import counting

    with counting(spark, data, 60, once=True, **how) as query:
        query.awaitTermination()


class Bed:
    def __init__(self, clinic, name, **patient):
        self.clinic, self.id = clinic, clinic.admit(name, **patient)
        self.device = clinic.device(self.id, name=name, since=clinic.iso(-3 * DAY))

    def send(self, rates, ago_s):
        start = self.clinic.now(-ago_s)
        messages = [{"time": start + at, "heart_rate": rate} for at, rate in enumerate(rates)]
        self.clinic.send(self.device, messages)

    def move(self, **what):
        self.clinic.post(f"/api/patients/{self.id}/corrections", reason="wrong bed", **what)


def heart_rate(district):
    period = {"since": district.hub.now(-2 * DAY), "hours": 72}
    found = district.hub.get("/api/statistics", measure="heart_rate", **period)
    (window,), (site,) = found["items"], found["sites"]
    return window, site


def expect(district, patients, rates, outside):
    window, _ = heart_rate(district)
    assert (window["patients"], window["readings"]) == (patients, len(rates))
    assert (window["low"], window["high"]) == (min(rates), max(rates))
    assert (window["mean"], window["sd"]) == pytest.approx(
        (np.mean(rates), np.std(rates)), abs=1e-3
    )
    assert window["outside"] == outside / len(rates)


def test_each_reading_counts_once_through_a_crash_a_backlog_and_corrections(
    spark, hub_data, district
):
    hub, clinic = district.hub, district.clinic()
    assert hub.get("/api/statistics")["sites"][0]["stale"] == "Never counted"
    ada, baby = Bed(clinic, "Ada"), Bed(clinic, "Baby", birth_date=clinic.iso(-90 * DAY)[:10])
    ada.send([70, 80, 130], 600)
    baby.send([131, 140], 600)
    clinic.send(clinic.device(name="Nobody's"), {"heart_rate": 33})
    district.synced(clinic)
    count(spark, hub.data)
    expect(district, 2, [70, 80, 130, 131, 140], outside=1)
    assert heart_rate(district)[1]["stale"] is None

    district.cut(clinic)
    assert heart_rate(district)[1]["stale"] == "The site is out of touch"
    Bed(clinic, "Cy").send([60, 30], DAY)
    baby.send([99, 98], DAY)
    ids = [each["id"] for each in clinic.readings(ada.id) if each["value"] == 130]
    ada.move(patient_id=baby.id, reading_ids=ids)
    baby.move(patient_id=None, since=clinic.iso(-DAY - 60), until=clinic.iso(-DAY + 60))
    clinic.wire.mend()
    district.synced(clinic)
    # As if it had been killed between saving the first batch and noting so in the checkpoint.
    for commit in (Tallies(hub.data).folder / "checkpoint" / "commits").iterdir():
        commit.unlink()
    count(spark, hub.data)
    expect(district, 3, [70, 80, 130, 131, 140, 60, 30], outside=1)
    hub.skip(600)
    assert heart_rate(district)[1]["stale"] == "Counting has stopped or fallen behind"


@pytest.mark.parametrize("seed", range(4))
def test_the_pieces_add_up_to_the_charts_however_rows_and_corrections_arrive(
    tmp_path, monkeypatch, seed
):
    monkeypatch.setattr("fogward.hub.spark.history.History.is_patient", lambda *_: True)
    monkeypatch.setattr(readings, "_PIECE_IDS", 7_000)
    folder, tables, random = tmp_path / "sites" / "a", logs.made_up(900, seed), Random(seed)
    folder.mkdir(parents=True)
    Copy(tmp_path / "fogward.db").close()
    # Records go first, so a correction may come long before the rows that it moves.
    early = tables["events"][: 2 * seed]
    batches = [
        *logs.batches({"events": early}, 10),
        *logs.batches(tables | {"events": tables["events"][2 * seed :]}, 40),
    ]
    counted, earlier = Counter(), Look()
    with closing(Copy(folder / "fogward.db")) as copy:
        copy.take(batches.pop(0), 0)
        for _ in range(len(batches) + 2):
            later = readings.look_at(folder)
            # Some arrive between the look and the reading.
            for batch in [batches.pop(0) for _ in range(min(len(batches), random.randint(1, 3)))]:
                copy.take(batch, 0)
            pieces = readings.pieces(folder, earlier, later)
            for chart, since, _ in (each for each in pieces if isinstance(each, Recount)):
                for row in [row for row in counted if row.chart == chart and row.time >= since]:
                    del counted[row]
            counted.update(row for each in pieces for row in readings.read(folder, 0, each))
            earlier = later
    with closing(SiteLog(folder)) as log:
        charted = Counter(
            (chart, row[3] / 1000, row[-1])
            for chart in log.charts("readings")
            for rows in log.by_chart("readings", chart)
            for row in rows
            if row[-2] != ALL_MEASURES["posture"].code
        )
    assert charted.total() > 400
    assert Counter((row.chart, row.time, row.value) for row in counted.elements()) == charted


def test_a_copy_that_was_replaced_repaired_or_put_back_is_counted_from_its_start():
    def look(last_id, **fields):
        return Look(positions=Positions({"readings": {0: last_id}}), **{"copy": 0} | fields)

    assert look(9, corrections=1).follows(look(5))
    assert not any(each.follows(look(5)) for each in (look(4), look(9, copy=1), look(9, repairs=1)))


def test_a_batch_is_added_once_and_only_in_its_turn(tmp_path):
    tallies = Tallies(tmp_path)
    tallies.folder.mkdir(parents=True)
    one = ("a", 3600, "spo2", "ada", 1, 95.0, 9025.0, 95.0, 95.0, 0, 3700.0)

    def mark(what, time):
        return "a", time, what, None, 0, None, None, None, None, None, float(time)

    def total():
        return sum(each.readings for each in tallies.windows(["a"], 0, 7200, 1))

    for number in (0, 0, 1, 1):
        tallies.add(number, [one, mark(LOOKED, 4000)], 60)
    assert (total(), tallies.looks()) == (2, {"a": (4000, 60)})
    with pytest.raises(ConflictError, match="--afresh"):
        tallies.add(5, [one], 60)
    tallies.add(2, [one, mark(FORGET, 0)], 60)
    assert total() == 1


def test_the_api_names_what_is_wrong_with_a_question(district):
    def refusal(path="/api/statistics", **params):
        reply = district.hub.api.get(path, params=params)
        assert reply.is_client_error
        return reply.json()["detail"]

    assert "use heart_rate" in refusal(measure="consciousness")
    assert "92 days" in refusal(since=district.hub.now(-100 * DAY))
    assert "before until" in refusal(since=district.hub.now(DAY))
    assert "no site" in refusal(site="nowhere")
    assert "no re-scoring" in refusal("/api/rescorings/20270101/changes")


@pytest.mark.parametrize("command", [cli.statistics, cli.rescore])
def test_the_commands_say_what_to_install(tmp_path, monkeypatch, command):
    with pytest.raises(InvalidError, match="no hub's data folder"):
        command(data=tmp_path)
    (tmp_path / "sites").mkdir()
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setitem(sys.modules, "pyspark", None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(FogwardError, match=r"`cluster` extra: pip install .* and Java 17"):
        command(data=tmp_path)
