"""Which site each patient, device, alarm and record of the district is at, in its newest version.

All but the times at which sites were heard is derived from their copies.
"""

import threading
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

import apsw
import msgspec

from fogward.domain.district import CaseList, MosquitoSite, SiteReading, Survey
from fogward.domain.errors import StoreError
from fogward.domain.fevers import Fever
from fogward.domain.records import Alarm, Device, Patient, R, Record
from fogward.store import database, erasing
from fogward.store.queries import FOREVER
from fogward.store.rows import as_json, millis
from fogward.store.wire import Row

KINDS: dict[str, type[Record]] = {
    kind.__name__: kind
    for kind in (Patient, Device, Alarm, Fever, CaseList, MosquitoSite, SiteReading, Survey)
}

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS entries (
        id TEXT PRIMARY KEY, site TEXT NOT NULL, kind TEXT NOT NULL, current INTEGER NOT NULL,
        patient TEXT, time INTEGER, event INTEGER NOT NULL, body TEXT NOT NULL
    ) STRICT;
    CREATE INDEX IF NOT EXISTS entries_by_id ON entries (kind, id);
    CREATE INDEX IF NOT EXISTS entries_by_time ON entries (kind, current, time, id);
    CREATE INDEX IF NOT EXISTS entries_by_patient ON entries (patient, current, time, id);
    CREATE INDEX IF NOT EXISTS entries_by_site ON entries (site, kind, current);
    CREATE TABLE IF NOT EXISTS sites (id TEXT PRIMARY KEY, heard REAL) STRICT;
"""

# An id stays with the site that brought it first, so no site can speak for another's patient.
_ENTER = """INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE
    SET current = ?4, patient = ?5, time = ?6, event = ?7, body = ?8
    WHERE site = ?2 AND kind = ?3 AND event <= ?7"""

# Nor does a site's record count if it is about another's patient, whose name it would borrow.
_ITS_OWN = """NOT EXISTS (SELECT 1 FROM entries AS subject
    WHERE subject.id = entries.patient AND subject.site != entries.site)"""

_AMONG = f"(:sites IS NULL OR site IN (SELECT value FROM json_each(:sites))) AND {_ITS_OWN}"


class Catalogue:
    """Any thread may use it."""

    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        self._path, self._db, self._writing = path, apsw.Connection(str(path)), threading.Lock()
        self._db.set_busy_timeout(2000)
        self._db.pragma("journal_mode", "wal")
        self._db.pragma("synchronous", "full")
        self._db.pragma("secure_delete", True)
        self._db.execute(_SCHEMA)
        if self._db.pragma("user_version") != len(KINDS):  # Each copy is then catalogued again.
            self._db.execute(f"DELETE FROM sites; PRAGMA user_version = {len(KINDS)}")
        self._readers = threading.local()
        self.forgettings = 0
        self.version = 0
        """Changes whenever an entry may have."""

    def enter(self, site_id: str, events: Iterable[Row]) -> None:
        """Take note of the events that are of its kinds."""
        if entries := [entry for event in events if (entry := _entry(site_id, event))]:
            self._write(_ENTER, entries)
            self.version += 1

    def forget(self, site_id: str, ids: list[str] | None = None) -> None:
        """Drop some of a site's entries, or all."""
        if ids is None:
            self._write("DELETE FROM entries WHERE site = ?", [(site_id,)])
        else:
            self._write("DELETE FROM entries WHERE site = ? AND id = ?", [*product([site_id], ids)])
        self.forgettings += 1
        self.version += 1

    def empty_wal(self) -> bool:
        with self._writing:
            return erasing.empty_wal(self._db)

    def heard(self) -> dict[str, float | None]:
        """Return when each site that it covers last had a batch confirmed."""
        return dict(self.rows("SELECT id, heard FROM sites"))

    def note_heard(self, times: dict[str, float | None]) -> None:
        self._write("REPLACE INTO sites VALUES (?, ?)", list(times.items()))

    def find(self, record_id: str) -> tuple[str, int, str | None] | None:
        """Return a record's site, its newest event, and the patient whom it is or is about."""
        query = f"""SELECT site, event, iif(kind = 'Patient', id, patient) FROM entries
            WHERE id = ? AND {_ITS_OWN}"""
        return next(iter(self.rows(query, (record_id,))), None)

    def patients(self, ids: list[str]) -> list[Patient]:
        query = """SELECT site, body FROM entries
            WHERE id IN (SELECT value FROM json_each(:ids)) AND +kind = :kind"""
        return [each for _, each in self._records(Patient, query, None, ids=as_json(ids))]

    def wards(self) -> list[str | None]:
        query = "SELECT DISTINCT body ->> 'ward' FROM entries WHERE kind = 'Patient'"
        return [ward for (ward,) in self.rows(query)]

    def by_id(
        self,
        kind: type[R],
        sites: list[str] | None,
        after: str = "",
        limit: int = -1,
        where: str = "TRUE",
        **arguments: str,
    ) -> list[tuple[str, R]]:
        """Return records with their sites, oldest first. None is every site."""
        query = f"""SELECT site, body FROM entries INDEXED BY entries_by_id
            WHERE kind = :kind AND id > :after AND {_AMONG} AND {where} ORDER BY id LIMIT :limit"""
        return self._records(kind, query, sites, after=after, limit=limit, **arguments)

    def of_ids(self, kind: type[R], ids: list[str]) -> list[tuple[str, R]]:
        query = """SELECT site, body FROM entries INDEXED BY entries_by_id
            WHERE kind = :kind AND id IN (SELECT value FROM json_each(:ids))"""
        return self._records(kind, query, None, ids=as_json(ids))

    def filed(
        self,
        kind: type[R],
        sites: list[str] | None,
        patient_id: str | None = None,
        *,
        current: bool,
        state: str | None = None,
        before: tuple[float, str] = (FOREVER, ""),
        limit: int = -1,
    ) -> list[tuple[str, R]]:
        """Return records with their sites, newest first, from before a (time, id) if given."""
        index = "entries_by_patient" if patient_id else "entries_by_time"
        query = f"""SELECT site, body FROM entries INDEXED BY {index}
            WHERE {"patient = :patient AND" if patient_id else ""} kind = :kind
            AND current = :current AND (time, id) < (:time, :id) AND {_AMONG}
            AND (:state IS NULL OR body ->> 'state' = :state)
            ORDER BY time DESC, id DESC LIMIT :limit"""
        where = {"current": current, "state": state, "time": millis(before[0]), "id": before[1]}
        return self._records(kind, query, sites, limit=limit, patient=patient_id, **where)

    def rows(self, query: str, arguments: Any = ()) -> list[Any]:
        if not hasattr(self._readers, "db"):
            self._readers.db = database.open_reader(self._path)
        rows: list[Any] = self._readers.db.execute(query, arguments).fetchall()
        return rows

    def close(self) -> None:
        self._db.close()

    def _records(
        self, kind: type[R], query: str, sites: list[str] | None, **arguments: Any
    ) -> list[tuple[str, R]]:
        arguments |= {"kind": kind.__name__, "sites": None if sites is None else as_json(sites)}
        decoder = msgspec.json.Decoder(kind)
        return [(site, decoder.decode(body)) for site, body in self.rows(query, arguments)]

    def _write(self, statement: str, rows: list[Any]) -> None:
        try:
            with self._writing, self._db:
                self._db.executemany(statement, rows)
        except apsw.Error as error:
            raise StoreError(f"the hub's catalogue could not be saved: {error}") from error


def holding(search: str, fields: Iterable[str]) -> tuple[str, dict[str, str]]:
    """Return a test that the fields hold each word of a search, with its arguments."""
    words = {f"word{n}": _in_any_case(word) for n, word in enumerate(search.split())}
    text = ", ".join(f"body ->> '{field}', ' '" for field in fields)
    return " AND ".join(["TRUE", *(f"concat({text}) GLOB :{name}" for name in words)]), words


def _in_any_case(word: str) -> str:
    """Return a GLOB pattern, since SQLite's LIKE knows the cases of English letters only."""

    def either(letter: str) -> str:
        cases = {each for each in (letter, letter.lower(), letter.upper()) if len(each) == 1}
        return f"[{''.join(cases)}]" if len(cases) > 1 or letter in "*?[" else letter

    return f"*{''.join(map(either, word))}*"


def _entry(site_id: str, event: Row) -> Row | None:
    event_id, _, kind, record_id, *_, body = event
    if kind not in KINDS:
        return None
    try:
        record = msgspec.json.decode(body, type=KINDS[kind])
    except (msgspec.DecodeError, TypeError):
        return None  # The copy keeps it as it came.
    if record.id != record_id:
        return None
    patient_id, time = record.filed_under
    filed = millis(time.timestamp()) if time else None
    return record.id, site_id, kind, record.current, patient_id, filed, event_id, body
