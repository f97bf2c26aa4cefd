"""Rows that differ between a gateway and its hub are found, alarmed and repaired."""

import math
import random
import zlib
from contextlib import closing
from itertools import pairwise

import apsw
import msgspec
import pytest

from fogward.domain.storage import Pruning
from fogward.store import database
from fogward.store.twin_absence import Absence
from fogward.store.twin_reader import COLUMNS, Reader
from tests.harness import eventually
from tests.hub.test_sync import ward
from tests.syncing import District, rows

SEED = b"sixteen bytes..."


def sql(path, statement, *arguments):
    with closing(apsw.Connection(str(path))) as db:
        db.set_busy_timeout(5000)
        return db.execute(statement, arguments).fetchall()


def own_alarms(end):
    """Return reasons by kind. A hub's API lists its gateways' alarms too."""
    end.skip(0)
    return {alarm.kind: alarm.reason for alarm in end.call(end.core.alarms.open)}


class Pair:
    """A synced clinic, with the paths of its store and its copy."""

    def __init__(self, district):
        self.district, self.hub, self.clinic = district, district.hub, district.clinic()
        self.patient, self.device = ward(self.clinic, 40)
        self.rows = district.synced(self.clinic)
        self.site = f"/api/sites/{self.clinic.site_id}"
        self.gateway, self.copy = self.clinic.data / "fogward.db", district.copy_of(self.clinic)

    def check(self):
        return self.hub.post(f"{self.site}/check")["last"]

    def differences(self, **more):
        return self.hub.get(f"{self.site}/differences", **more)["items"]

    def settle(self, keep):
        for each in self.differences():
            self.hub.post(f"{self.site}/differences/{each['id']}/settle", keep=keep)

    def assert_as_it_was(self):
        assert (self.check()["repaired"], self.differences()) == (0, [])
        for path in (self.gateway, self.copy):
            now = rows(path)
            assert (now["readings"], now["chunks"]) == (self.rows["readings"], self.rows["chunks"])
            assert set(self.rows["events"]) <= set(now["events"])
            charted = "SELECT patient, measure, time, id, value FROM {} ORDER BY id"
            assert sql(path, charted.format("chart")) == sql(path, charted.format("readings"))
            charted = "SELECT patient, signal, time, id FROM {} ORDER BY id"
            assert sql(path, charted.format("waveforms")) == sql(path, charted.format("chunks"))
            summed = sql(path, "SELECT total(total) FROM summaries WHERE width = 3600000")
            assert summed == sql(path, "SELECT total(value) FROM chart_index")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with closing(District(tmp_path_factory.mktemp("twin"))) as district:
        yield Pair(district)


@pytest.mark.parametrize("part", COLUMNS)
def test_the_least_change_to_any_column_changes_the_digest(part, tmp_path):
    head = (5, 1, 2, 1_790_000_000_000, 7, None, 0, None, None)
    reals = [36.6, 0.0, -1e-6, 1e-300, 1e300]
    versions = {
        "names": [(5, "a", None)],
        "events": [(5, 1, "Note", "r", "a", None, "", "{}")],
        "readings": [(*head, 1, real) for real in reals] + [(*head[:7], "b", 2**62, 1, 60.0)],
        "chunks": [(*head, 1000, 9, 250.0, real, b"\0\xff\0") for real in reals],
    }[part]
    with closing(database.open_writer(tmp_path / "log.db")) as db:
        db.pragma("synchronous", "off")

        def digest(row):
            db.execute(
                f"DELETE FROM {part}; INSERT INTO {part} VALUES (?{',?' * len(row[1:])})", row
            )
            return Reader(db).digest(part, [(0, 100)], SEED)

        for row in versions:
            for index, value in enumerate(row[: len(COLUMNS[part])]):
                name = COLUMNS[part][index]
                if value is None:
                    other = "" if name in ("boot", "actor") else 0
                elif isinstance(value, float):
                    other = math.nextafter(value, 1e308)
                else:
                    other = value + {int: 1, str: "\0", bytes: b"\0"}[type(value)]
                assert digest(row) != digest((*row[:index], other, *row[index + 1 :])), (name, row)
            assert digest(row) == digest(row)


def test_what_is_absent_is_what_any_pruning_took():
    class Steps:
        def rows(self, query, arguments):
            return [(1, msgspec.json.encode(step)) for step in steps]

    chance = random.Random(1)
    for _ in range(200):
        steps, gone = [], set()
        for _ in range(chance.randrange(5)):
            after, through = sorted(chance.sample(range(40), 2))
            kept = [each for each in range(after + 1, through + 1) if chance.random() < 0.3]
            gaps = [later - earlier for earlier, later in pairwise([after, *kept])]
            steps.append(Pruning(after=after, through=through, kept=gaps))
            gone |= set(range(after + 1, through + 1)) - set(kept)
        absence = Absence()
        absence.learn(Steps())
        assert {each for each in range(42) if absence.rightly_absent("chunks", (each,))} == gone
        after, last = sorted(chance.sample(range(42), 2))
        left, pruned = (
            {each for low, high in spans for each in range(low + 1, high + 1)}
            for spans in absence.split("chunks", (after, last))
        )
        within = set(range(after + 1, last + 1))
        assert (left, pruned) == (within - gone, within & gone)


@pytest.mark.parametrize(("wrong", "right"), [("gateway", "hub"), ("copy", "gateway")])
def test_an_altered_row_alarms_at_both_ends_and_waits_for_an_admin(pair, wrong, right):
    row_id = pair.rows["readings"][7][0]
    sql(
        getattr(pair, wrong),
        "UPDATE readings SET value = 99, time = time + 7e6 WHERE id = ?",
        row_id,
    )
    assert pair.check()["open"] == pair.check()["open"] == 1

    (found,) = pair.differences()
    assert (found["row_id"], found["columns"]) == (row_id, ["time", "value"])
    assert found[right]["value"] == 67
    assert pair.clinic.get("/api/hub/differences")["items"] == [found]
    for end in (pair.hub, pair.clinic):
        assert f"readings {row_id} (altered)" in own_alarms(end)["twin_differs"]
    nurse = pair.hub.client(pair.hub.token_for("clinician"))
    assert nurse.get(f"{pair.site}/check").json()["open"] == 1
    assert nurse.get(f"{pair.site}/differences").status_code == 403

    pair.settle(right)
    pair.assert_as_it_was()
    for end, path in ((pair.hub, pair.site), (pair.clinic, "/api/hub")):
        assert "twin_differs" not in own_alarms(end)
        evidence = end.get(f"{path}/differences", settled=True)["items"][0]
        assert {evidence["gateway"]["value"], evidence["hub"]["value"]} == {67, 99}
        assert (evidence["kept"], evidence["by"]) == (right, "admin script")


@pytest.mark.parametrize("side", ["gateway", "copy"])
def test_missing_rows_and_a_rotten_chunk_are_repaired_unasked(pair, side):
    path, chunks = getattr(pair, side), pair.rows["chunks"]
    admitted = next(row[0] for row in pair.rows["events"] if row[2] == "Patient")
    sql(path, "DELETE FROM readings WHERE id >= ?", pair.rows["readings"][5][0])
    sql(path, "DELETE FROM events WHERE id = ?", admitted)
    sql(path, "DELETE FROM names WHERE id = ?", pair.patient)
    sql(path, "DELETE FROM chunks WHERE id = ?", chunks[0][0])
    sql(path, "UPDATE chunks SET samples = x'00' WHERE id = ?", chunks[3][0])

    assert pair.check()["repaired"] == 39
    pair.assert_as_it_was()
    for end in (pair.hub, pair.clinic):
        assert f"chunks {chunks[3][0]} (altered)" in own_alarms(end)["twin_repaired"]
        assert len(end.values(pair.patient, "heart_rate")) == 40


def test_forgeries_are_never_spread_unasked(pair):
    token = next(row for row in pair.rows["events"] if row[2] == "Credential")
    reading, chunk = pair.rows["readings"][0], pair.rows["chunks"][0]
    sql(pair.copy, "DELETE FROM events WHERE id = ?", token[0])
    for row_id in (1 << 39, -4, token[0]):
        sql(pair.copy, f"INSERT INTO readings VALUES (?{',?' * 10})", row_id, *reading[1:])
    forged = (b"\0", zlib.crc32(b"\0"), chunk[0])
    sql(pair.copy, "UPDATE chunks SET samples = ?, digest = ? WHERE id = ?", *forged)

    assert (pair.check()["repaired"], len(pair.differences())) == (0, 5)
    pair.settle("gateway")
    pair.assert_as_it_was()


def test_a_repaired_record_is_in_force_at_once(pair):
    ((event,),) = sql(pair.copy, "SELECT event FROM records WHERE id = ?", pair.patient)
    rename = "UPDATE events SET body = replace(body, ?, CAST(? AS TEXT)) WHERE id = ?"
    sql(pair.copy, rename, "Ada", b"Eve\xff", event)
    pair.check()
    sql(pair.copy, rename, b"Eve\xff", "Eve", event)
    (stale,) = pair.differences()
    late = pair.hub.api.post(f"{pair.site}/differences/{stale['id']}/settle", json={"keep": "hub"})
    assert "check again" in late.json()["detail"]

    pair.check()
    pair.settle("hub")
    for end in (pair.hub, pair.clinic):
        assert [each["name"] for each in end.get("/api/patients")["items"]] == ["Eve Obi"]
    assert pair.clinic.tile(pair.patient)["name"] == "Eve Obi"
    sql(pair.gateway, rename, "Eve", "Ada", event)
    pair.check()
    pair.settle("gateway")
    assert pair.hub.get("/api/patients")["items"][0]["name"] == "Ada Obi"
    pair.assert_as_it_was()


def test_it_runs_by_itself_and_passes_over_what_is_local_or_unsent(pair):
    pair.clinic.post("/api/channels", name="Hook", takes="phone", url="json://127.0.0.1:9/{to}")
    before = pair.check()["time"]
    pair.clinic.admit("Bo Li")
    pair.hub.skip(6 * 3600)
    eventually(lambda: pair.clinic.get("/api/hub/check")["last"]["time"] != before)
    last = pair.hub.get(f"{pair.site}/check")["last"]
    assert (last["repaired"], last["open"], last["whole"]) == (0, 0, True)

    pair.district.cut(pair.clinic)
    assert pair.hub.api.post(f"{pair.site}/check").status_code == 503
    assert "cannot be reached" in pair.hub.get(f"{pair.site}/check")["failure"]
    pair.clinic.wire.mend()
