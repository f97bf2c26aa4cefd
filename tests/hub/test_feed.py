"""A feed fills a copy exactly, whatever the sizes, the urgent patients and the lost shipments."""

import random
from contextlib import closing

import apsw
import msgspec
import numpy as np
import pytest

from fogward.domain.records import Correction, Note
from fogward.domain.time import Clock
from fogward.store import database, feed, recharting, shipment, waveforms
from fogward.store.batch import Batch
from fogward.store.copy import Copy, DivergedError
from fogward.store.feed import Feed
from fogward.store.rows import Envelope
from fogward.store.shipment import TABLES, Rows
from fogward.store.store import FILE_NAME, Store
from tests.syncing import rows

PATIENTS = ["ada", "bo", "cy", "di"]
PACKED, SCALE = waveforms.pack(np.arange(20.0), 1.0)
NOW = Clock().moment()


class Source:
    """A gateway's store, written without a loop."""

    def __init__(self, folder):
        self.folder, self.time = folder, 1.8e9
        self.store = Store(folder, Clock())
        self.log = self.store.log
        self.log._db.pragma("synchronous", "off")

    def measure(self, patient, table="readings"):
        self.time += 1
        message = Envelope(f"{patient}'s", patient, self.time, self.time)
        if table == "chunks":
            self.log.add_chunk(message, 20.0, SCALE, PACKED)
        else:
            self.log.add_readings(message, {"spo2": self.time % 100, "pulse_rate": 70})

    def note(self, text="Seen.", **more):
        self.log.put(Note(patient_id="ada", time=NOW, by="Nurse", text=text, **more), "written")

    def correct(self, origin, target):
        self.log.key(target)
        fix = Correction(
            origin=origin, target=target, time=NOW, by="Nurse", reason="", last_id=self.log.last_id
        )
        self.log.put(fix, "begun")
        self.log.execute(lambda db: recharting.move_all(db, self.log.names, fix))
        self.commit()

    def commit(self):
        batch, self.log._batch = self.log._batch, Batch()
        self.log._commit(batch, self.log.last_id)

    def feed(self, copy):
        held = copy.follow(self.log.origins, self.log.last_id)
        return Feed(self.store.queries, [origin.key for origin in self.log.origins], held)


@pytest.fixture
def source(tmp_path):
    made = Source(tmp_path)
    yield made
    made.store.close()


@pytest.fixture
def copy(tmp_path):
    (tmp_path / "copy").mkdir()
    with closing(Copy(tmp_path / "copy" / FILE_NAME)) as made:
        made._db.pragma("synchronous", "off")
        yield made


def carry(batch, copy):
    data = msgspec.msgpack.encode(shipment.pack(batch, plain=True))
    return copy.take(msgspec.msgpack.decode(data, type=shipment.Shipment).unpack(), 0)


def drain(source, copy, most_bytes=1 << 20):
    """Return what was left out."""
    going, left_out = source.feed(copy), []
    while going.behind:
        batch = going.next(most_bytes)
        assert carry(batch, copy) == 0
        left_out += batch.left_out
    return left_out


def derived(path):
    with closing(database.open_reader(path)) as db:
        names = ("records", "chart_index", "chunk_index", "summaries")
        return {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in names}


@pytest.mark.parametrize("seed", range(8))
def test_a_copy_ends_as_its_source_whatever_happens_on_the_way(source, copy, seed):
    chance = random.Random(seed)
    going = source.feed(copy)
    for _ in range(60):
        for _ in range(chance.choice([0, 3, 20])):
            source.measure(chance.choice(PATIENTS), chance.choice(["readings", "chunks"]))
        source.note(str(chance.random()), id=f"note {chance.randrange(9)}")
        source.commit()
        luck = chance.random()
        if luck < 0.08:
            source.correct(*chance.sample(PATIENTS, 2))
        elif luck < 0.12:
            with source.log._db as db:
                database.begin_epoch(db, source.log.site_id)
            source.store.close()
            source.__init__(source.folder)
            source.time += 1e4 * len(source.log.origins)
            going = source.feed(copy)
        elif luck < 0.3:
            latest = (source.log.last_id - 40, source.log.last_id)
            carry(feed.newest_events(source.store.queries, latest)[0], copy)
        urgent = [source.log.names.find(each) for each in chance.sample(PATIENTS, seed % 3)]
        batch = going.next(chance.choice([1, 500, 4000]), urgent, gather=chance.random() < 0.5)
        arrivals = chance.choice([0, 1, 1, 1, 1, 2])
        for _ in range(arrivals):
            assert carry(batch, copy) == 0
        if not arrivals or chance.random() < 0.1:
            going = source.feed(copy)
    while True:
        carry(going.next(4000), copy)
        if not going.behind:
            break

    assert rows(copy.path) == rows(source.store.path)
    assert derived(copy.path) == derived(source.store.path)


def test_urgent_patients_go_first_and_once_and_short_links_still_gain(source, copy):
    for _ in range(50):
        for patient in PATIENTS:
            source.measure(patient), source.measure(patient, "chunks")
    source.commit()
    urgent, going, sent = [source.log.key("di")], source.feed(copy), []
    while going.behind:
        batch = going.next(2000, urgent)
        sent += [(table, row[0], row[2]) for table in TABLES for row in batch.tables[table]]

    assert len(sent) == len(set(sent)) == 600
    assert [table for table, _, _ in sent] == ["readings"] * 400 + ["chunks"] * 200
    for table, part in (("readings", sent[:140]), ("chunks", sent[400:470])):
        assert {each for each in sent if each[::2] == (table, *urgent)} <= set(part)

    for _ in range(250):  # Each link lasts for one batch.
        carry(source.feed(copy).next(2000, urgent), copy)
    assert rows(copy.path) == rows(source.store.path)


def test_while_waveforms_gather_only_urgent_ones_go(source, copy):
    going = source.feed(copy)
    going.next(2000)
    source.measure("ada"), source.measure("ada", "chunks"), source.measure("bo", "chunks")
    source.commit()
    ada, bo = source.log.key("ada"), source.log.key("bo")

    first, second = going.next(2000, [bo], gather=True).tables, going.next(2000, [bo]).tables
    assert [[row[2] for row in each["chunks"]] for each in (first, second)] == [[bo], [ada]]
    assert len(first["readings"]) == 2


def test_a_row_that_cannot_be_stored_is_set_aside_and_the_rest_go_on(source, copy):
    source.note(), source.note(), source.measure("ada"), source.commit()
    batch = source.feed(copy).next(2000)
    events, readings = batch.tables["events"], batch.tables["readings"]
    events[0] = (*events[0][:2], "Alarm", *events[0][3:7], "{not JSON")
    readings[0] = (*readings[0][:-1], float("nan"))

    assert copy.take(batch, 0) == 2
    assert rows(copy.path) == {"events": events[1:], "readings": readings[1:], "chunks": []}
    assert copy.rows("SELECT topic FROM set_aside") == [("events",), ("readings",)]
    assert not any(source.feed(copy).next(2000).tables.values())


def test_an_event_too_large_to_send_is_named_and_passed_over(source, copy, monkeypatch):
    monkeypatch.setattr(feed, "MOST_EVENT_BYTES", 100_000)
    source.note(), source.note("é" * 60_000), source.note("x" * 90_000), source.commit()

    assert drain(source, copy, 2000) == ["its event 2, a Note, is too large to send"]
    assert copy.rows("SELECT id FROM events ORDER BY id") == [(1,), (3,)]


def test_a_damaged_page_is_named_and_passed_over(source, copy):
    for _ in range(400):
        source.measure("ada", "chunks")
    source.commit()
    source.store.close()
    with closing(apsw.Connection(str(source.store.path))) as db:
        leaves = "SELECT pageno, ncell FROM dbstat WHERE name = 'chunks' AND pagetype = 'leaf'"
        (page, lost), size = db.execute(leaves).fetchall()[2], db.pragma("page_size")
    with source.store.path.open("r+b") as file:
        file.seek((page - 1) * size), file.write(b"\xff" * size)
    source.__init__(source.folder)

    (left_out,) = drain(source, copy)
    assert "damaged" in left_out
    assert copy.rows("SELECT count(*), max(id) FROM chunks") == [(400 - lost, 400)]


@pytest.mark.parametrize("ahead", ["out of turn", "a later epoch"])
def test_a_log_that_is_behind_its_copy_has_diverged(source, copy, ahead):
    source.note(), source.commit()
    drain(source, copy)
    (event,) = rows(copy.path)["events"]
    row_id = 2 if ahead == "out of turn" else (1 << database.SEQUENCE_BITS) + 1
    carry(Rows([], {"events": [(row_id, *event[1:])]}, [], []), copy)

    with pytest.raises(DivergedError):
        source.feed(copy)
