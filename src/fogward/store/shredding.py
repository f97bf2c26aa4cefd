"""Deletes every version of some records. It is for `local` kinds, of which no hub has a copy."""

from collections.abc import Iterable

import apsw

from fogward.store.batch import Task
from fogward.store.queries import Queries
from fogward.store.rows import as_json

_AMONG = "IN (SELECT value FROM json_each(?))"


def shredding(record_ids: Iterable[str]) -> Task:
    ids = (as_json(list(record_ids)),)

    def shred(db: apsw.Connection) -> None:
        db.execute(f"DELETE FROM events WHERE record {_AMONG}", ids)
        db.execute(f"DELETE FROM records WHERE id {_AMONG}", ids)

    return shred


def stored(queries: Queries, record_ids: Iterable[str]) -> set[str]:
    """Return those of the ids that the store has a record for."""
    rows = queries.rows(f"SELECT id FROM records WHERE id {_AMONG}", (as_json(list(record_ids)),))
    return {record_id for (record_id,) in rows}
