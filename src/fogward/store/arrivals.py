"""Takes rows that were written elsewhere into a store, in any order and any number of times."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain

import apsw
import msgspec

from fogward.domain.erasure import Erasure
from fogward.domain.records import Correction
from fogward.store import erasing, indexes, recharting
from fogward.store.batch import insert
from fogward.store.erased import unerased
from fogward.store.names import Names
from fogward.store.rows import as_json, millis
from fogward.store.shipment import Rows, origin_of
from fogward.store.twin_reader import Reader
from fogward.store.wire import Row, Table

UNFIT = (apsw.ConstraintError, apsw.MismatchError, apsw.SQLError, msgspec.DecodeError)

_KIND, _RECORD, _BODY = 2, 3, 7
_SHARED = "id INTEGER PRIMARY KEY, source, patient, time, delay, skew, flags, boot, counter"

# These hide the views of the same names, so the statements that index a log's end index them.
_STAGES = f"""
    CREATE TEMP TABLE IF NOT EXISTS new_readings ({_SHARED}, measure, value);
    CREATE TEMP TABLE IF NOT EXISTS new_chunks ({_SHARED}, signal, digest, fs, scale, samples);
"""

_ADD_NAME = """INSERT OR IGNORE INTO names
    VALUES (?1, ?2, (SELECT key FROM names WHERE id = ?2 AND same_as IS NULL))"""

_KNOWN = "SELECT id FROM events WHERE id IN (SELECT value FROM json_each(?))"

_FILE = """INSERT INTO records SELECT record, kind, ?2, ?3, ?4, id FROM events WHERE id = ?1
    ON CONFLICT DO UPDATE SET current = ?2, patient = ?3, time = ?4, event = ?1 WHERE event < ?1"""

_RECEIVE = """INSERT INTO received VALUES (?, ?, ?)
    ON CONFLICT DO UPDATE SET id = max(id, excluded.id)"""


def prepare(db: apsw.Connection) -> None:
    """Make ready a connection that only ever takes rows in."""
    db.execute(_STAGES)


@contextmanager
def prepared(db: apsw.Connection) -> Iterator[None]:
    """Make a gateway's own writer ready, for a moment. All its rows must have been indexed."""
    prepare(db)
    try:
        yield
    finally:
        db.execute("DROP TABLE IF EXISTS temp.new_readings; DROP TABLE IF EXISTS temp.new_chunks")


def take(db: apsw.Connection, rows: Rows, *, receipts: bool = False) -> None:
    """Add the rows that are new and not erased, and index them. Call it inside a transaction.

    With `receipts`, a device that sends one of them again is known to repeat itself.
    """
    db.executemany(_ADD_NAME, rows.names)
    if events := unerased(Reader(db), "events", rows.tables.get("events", [])):
        # OR IGNORE would also pass over a row that breaks a constraint, and say nothing.
        known = {key for (key,) in db.execute(_KNOWN, (as_json([row[0] for row in events]),))}
        new = {row[0]: row for row in events if row[0] not in known}
        insert(db, "INSERT INTO events", 8, [*chain(*new.values())], cached=False)
        db.executemany(_FILE, rows.filings)
        for event in events:
            if event[_KIND] == Correction.__name__:
                _correct(db, event)
            elif event[_KIND] == Erasure.__name__ and event[0] in new:
                erasing.carry_out(db, msgspec.json.decode(event[_BODY], type=Erasure))
    first_ids = [
        _stage(db, table, kept)
        for table, some in rows.tables.items()
        if table != "events" and (kept := unerased(Reader(db), table, some))
    ]
    if first_ids:
        _index(db, min(first_ids), receipts=receipts)
    db.executemany(_RECEIVE, [(part, origin_of(part, last), last) for part, last in rows.through])


def take_what_fits(db: apsw.Connection, rows: Rows, now: float, *, receipts: bool = False) -> int:
    """Take rows, and return how many could not be stored and have been set aside.

    One such row must not hold up all those behind it.
    """
    with suppress(*UNFIT), db:
        take(db, rows, receipts=receipts)
        return 0
    unfit, filings = 0, {filing.event: [filing] for filing in rows.filings}
    with db:
        take(db, Rows(rows.names, {}, [], rows.through))
        for table, some in rows.tables.items():
            for row in some:
                single = Rows([], {table: [row]}, filings.get(row[0], []), [])
                try:
                    with db:
                        take(db, single, receipts=receipts)
                except UNFIT as error:
                    kept = (millis(now), table, str(error), msgspec.msgpack.encode(row))
                    db.execute("INSERT INTO set_aside VALUES (NULL, ?, '', ?, ?, ?)", kept)
                    unfit += 1
    return unfit


def _correct(db: apsw.Connection, event: Row) -> None:
    fix = msgspec.json.decode(event[_BODY], type=Correction)
    known = (event[_RECORD], fix.last_id, event[_BODY])
    db.execute("INSERT OR IGNORE INTO corrections VALUES (NULL, ?, ?, ?)", known)
    if db.changes():
        recharting.move_all(db, Names(db), fix)


def _stage(db: apsw.Connection, table: Table, rows: list[Row]) -> int:
    """Append the new rows to the log, and leave them staged. Return the least id."""
    # A hub holds a connection for each site, and these statements would double its memory.
    insert(db, f"INSERT OR IGNORE INTO new_{table}", len(rows[0]), [*chain(*rows)], cached=False)
    db.execute(
        f"""DELETE FROM new_{table} AS new WHERE EXISTS (SELECT 1 FROM {table} WHERE id = new.id);
        INSERT INTO {table} SELECT * FROM new_{table}"""
    )
    return int(min(row[0] for row in rows))


def _index(db: apsw.Connection, first_id: int, *, receipts: bool) -> None:
    if db.execute("SELECT 1 FROM names WHERE same_as IS NOT NULL LIMIT 1").get:
        # Pruning finds a chunk's index entry by the row's own key, or by these.
        db.execute("""INSERT OR IGNORE INTO moved_chunks SELECT new_chunks.id, same_as
            FROM new_chunks JOIN names ON key = patient WHERE same_as IS NOT NULL""")
        for stage in ("new_readings", "new_chunks"):
            for column in ("patient", "source"):
                db.execute(f"""UPDATE {stage} SET {column} = same_as FROM names
                    WHERE key = {column} AND same_as IS NOT NULL""")
    earlier = "SELECT body FROM corrections WHERE last_id >= ? ORDER BY last_id, turn"
    if bodies := list(db.execute(earlier, (first_id,))):
        names = Names(db)
        for (body,) in bodies:
            recharting.move_arrivals(db, names, msgspec.json.decode(body, type=Correction))
    db.execute(
        f"""{indexes.CHART_NEW_ROWS} {indexes.RECEIPT_NEW_ROWS * receipts}
        DELETE FROM new_readings; DELETE FROM new_chunks"""
    )
