"""Choosing a hub's Cassandra, and moving to it."""

import subprocess
import sys
from contextlib import closing

import pytest
from msgspec.structs import replace

from fogward.domain.errors import ConflictError, InvalidError, StoreError, UnavailableError
from fogward.hub.cluster import choose
from fogward.store import copies, database
from fogward.store.cassandra import charts, migration, parts, setting
from fogward.store.shipment import Rows
from tests.cluster.logs import NAMES, batches, give, held, made_up, site_file
from tests.commands import fogward
from tests.harness import eventually

LOG = made_up(1200)


class StoppedError(Exception):
    pass


def stop_at(wanted):
    def tell(step, rows):
        if step == wanted:
            raise StoppedError

    return tell


@pytest.fixture
def path(tmp_path):
    """A site's file at a hub that has never had Cassandra."""
    give(path := site_file(tmp_path), batches(LOG, 400))
    return path


def test_the_command_moves_a_hub_which_then_goes_on_with_no_option(district, cassandra):
    hub, clinic = district.hub, district.clinic()
    device = clinic.device(patient := clinic.admit())
    clinic.send(device, {"spo2": 97})
    district.synced(clinic)
    before, command = hub.readings(patient), ("hub", "migrate", "--data", hub.data)
    assert "already running" in fogward(*command, "--cassandra", cassandra.address).stderr
    hub.stop()
    assert "Verified 1 row" in fogward(*command, "--cassandra", cassandra.address).stdout
    assert (hub.data / setting.FILE_NAME).stat().st_mode & 0o077 == 0

    hub.start()
    assert hub.readings(patient) == before
    clinic.send(device, {"spo2": 96})
    eventually(lambda: hub.values(patient, "spo2") == [97, 96])
    assert not copies.holds_rows(district.copy_of(clinic))


def test_a_move_that_is_stopped_goes_on_where_it_was(path, tmp_path, use_cassandra, monkeypatch):
    before, keyspace = held(path), use_cassandra(tmp_path, migrating=True)
    monkeypatch.setitem(migration.STEP_ROWS, "readings", 300)
    with pytest.raises(StoppedError):
        migration.migrate(path, keyspace, stop_at("copied"))
    assert not copies.in_cassandra(path)
    told = []
    migration.migrate(path, keyspace, lambda step, rows: told.append(rows * (step == "copied")))
    assert sum(told) == len(LOG["readings"]) + len(LOG["chunks"]) - 300
    migration.migrate(path, keyspace, stop_at("copied"))
    assert (held(path), copies.holds_rows(path)) == (before, False)


def test_what_a_hub_did_between_two_tries_is_moved_too(path, tmp_path, use_cassandra):
    keyspace = use_cassandra(tmp_path, migrating=True)
    with pytest.raises(StoppedError):
        migration.migrate(path, keyspace, stop_at("verified"))
    give(path, [Rows(NAMES, {"readings": [(7, *LOG["readings"][0][1:])]}, [], [])])
    with closing(copies.open_copy(path)) as copy:
        copy.erase("cy")
    before = held(path)
    migration.migrate(path, keyspace, stop_at(None))
    assert (held(path), copies.in_cassandra(path)) == (before, True)


def test_nothing_is_deleted_if_a_row_comes_back_changed(path, tmp_path, use_cassandra, monkeypatch):
    before, keyspace = held(path), use_cassandra(tmp_path, migrating=True)
    encode = parts.encode
    monkeypatch.setattr(parts, "encode", lambda rows: encode([(*rows[0][:-1], 1.0), *rows[1:]]))
    with pytest.raises(StoreError, match="changed, so nothing"):
        migration.migrate(path, keyspace, stop_at(None))
    assert (held(path), copies.in_cassandra(path)) == (before, False)


def test_rows_cannot_be_split_between_stores(path, tmp_path, use_cassandra, cassandra):
    with pytest.raises(ConflictError, match="hub migrate"):
        use_cassandra(tmp_path)
    keyspace = use_cassandra(tmp_path, migrating=True)
    migration.migrate(path, keyspace, stop_at(None))
    with pytest.raises(UnavailableError, match="elsewhere"):
        choose(tmp_path, replace(keyspace.setting, keyspace="elsewhere"))
    with pytest.raises(UnavailableError, match="not the keyspace"):
        copies.keyspace_for(replace(keyspace.setting, hub="another")).check()
    assert setting.load(tmp_path) == keyspace.setting
    (tmp_path / setting.FILE_NAME).unlink()
    with pytest.raises(StoreError, match="put it back"):
        copies.open_copy(path)


def test_rows_that_cassandra_has_lost_are_an_error_and_not_a_gap(tmp_path, use_cassandra):
    keyspace = use_cassandra(tmp_path)
    give(path := site_file(tmp_path), batches(LOG, 400))
    with closing(database.open_reader(path)) as db:
        part, copy = parts.where(db, "kind = 'readings'")[0], parts.copy_id(db)
    keyspace.remove(copy, part.key, {part.last})
    charts.forget()
    with pytest.raises(StoreError, match="lost 1 of this site's readings"):
        held(path)


@pytest.mark.parametrize("address", ["", "db:0", "db:70000", "me:secret@db", "db/Bad", "db/a;b"])
def test_a_bad_address_is_refused_without_being_repeated(address):
    with pytest.raises(InvalidError, match="HOST") as refusal:
        setting.parse(address, None, None, None)
    assert "secret" not in str(refusal.value)


def test_a_hub_without_cassandra_never_loads_the_driver():
    code = "import sys, fogward.web.server; sys.exit('cassandra' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
