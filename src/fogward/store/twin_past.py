"""The rows of a gateway's earlier epochs that only the hub still holds: reading and taking them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import apsw

from fogward.domain.twins import Part
from fogward.store import arrivals, database, erasing, shipment
from fogward.store.rows import as_json
from fogward.store.shipment import Positions, Rows
from fogward.store.twin_absence import Absence
from fogward.store.twin_reader import COLUMNS, Hour, Reader, Span

Gap = tuple[Part, Span]

PORTION_BYTES = 512 << 10
_PORTION_IDS = 1 << 16
_MOST_IN_FORCE = 40_000

_ADD_HOUR = """INSERT INTO pruned_spans
    VALUES (coalesce((SELECT same_as FROM names WHERE key = ?1), ?1), ?2, ?3, ?4)
    ON CONFLICT DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)"""


def gaps(db: apsw.Connection) -> list[Gap]:
    """Return the ids that the hub has yet to be asked for, in the order to ask.

    A backup holds the start of an epoch with no gap. Its end is noted before anything is added,
    and once the hub has given all it has, that epoch is closed for good.
    """
    found: list[Gap] = []
    for part in COLUMNS:
        for origin in database.origins(db)[:-1]:
            first, last = Positions().ahead(part, origin.key)
            column = "key" if part == "names" else "id"
            end = f"SELECT max(?3, coalesce(max({column}), 0)) FROM {part} WHERE {column} <= ?4"
            known = (part, origin.key)
            db.execute(
                f"INSERT OR IGNORE INTO received SELECT ?1, ?2, ({end})", (*known, first, last)
            )
            after = db.execute("SELECT id FROM received WHERE part = ? AND origin = ?", known).get
            if after < last:
                found.append((part, (after, last)))
    return found


def in_force(reader: Reader, absence: Absence, wanted: Sequence[Gap]) -> Rows:
    """Return the names and the current records, which make sense only when they come together."""
    names = reader.read("names", [span for part, span in wanted if part == "names"])
    query = f"""SELECT events.* FROM records INDEXED BY records_current
        JOIN events ON events.id = event WHERE current AND +records.kind != 'Erasure' AND EXISTS (
            SELECT 1 FROM json_each(?) AS span
            WHERE event > span.value ->> 0 AND event <= span.value ->> 1)
        ORDER BY event LIMIT {_MOST_IN_FORCE}"""
    found = reader.rows(query, (as_json([span for part, span in wanted if part == "events"]),))
    events = [row for row in found if not absence.rightly_absent("events", row)]
    closed: list[tuple[Part, int]] = [(part, last) for part, (_, last) in wanted if part == "names"]
    pairs = [(key, name) for key, name in names]
    return Rows(pairs, {"events": events}, shipment.filings(reader, events), closed)


def portion(reader: Reader, absence: Absence, gap: Gap) -> tuple[Rows, list[Hour]]:
    """Return a gap's first rows, and what stands for the pruned chunks among them."""
    part, (after, last) = gap
    assert part != "names"
    first = reader.next_id(part, after)
    if first is None or first > last:
        return Rows([], {}, [], [(part, last)]), []
    end = min(last, first + _PORTION_IDS)
    found = reader.read(part, absence.split(part, (after, end))[0], PORTION_BYTES)
    end = found[-1][0] if found else end
    rows = [row for row in found if not absence.rightly_absent(part, row)]
    filings = shipment.filings(reader, rows) if part == "events" else []
    pruned = absence.split(part, (after, end))[1]
    return Rows([], {part: rows}, filings, [(part, end)]), reader.hours(pruned) if pruned else []


@contextmanager
def receiving(db: apsw.Connection) -> Iterator[None]:
    """Make a gateway's own writer ready to take rows in, for one task."""
    db.execute(erasing.LIST_CORRECTIONS)
    with arrivals.prepared(db):
        yield


def take(db: apsw.Connection, rows: Rows, pruned: Sequence[Hour], now: float) -> None:
    """Add rows to a gateway's store. A device that sends one of them again is known to repeat."""
    with receiving(db):
        arrivals.take_what_fits(db, rows, now, receipts=True)
    db.executemany(_ADD_HOUR, pruned)
    if rows.tables.get("events"):  # They may be about someone who was erased without them.
        db.execute(erasing.SWEEP_AGAIN)
    if rows.tables.get("chunks"):  # They were analysed in their own day.
        epoch = database.origins(db)[-1].key << database.SEQUENCE_BITS
        db.execute("UPDATE cursors SET id = max(id, ?) WHERE stage = 'ecg'", (epoch,))
