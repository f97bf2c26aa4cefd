"""Deletes old waveforms a step at a time, except the strips around alarms.

A step is planned on a reader, so the writer is held only for the deleting. A cursor passes each
chunk once, and so what is kept is never looked at again.
"""

from itertools import pairwise

import apsw

from fogward.domain.storage import STRIP_S, Pruning
from fogward.store.indexes import HOUR_MS, IDENTIFYING, TIMED
from fogward.store.queries import MAX_CHUNK_S, Queries
from fogward.store.rows import AGAIN, millis
from fogward.store.waveforms import COUNTED_AS

STEP_CHUNKS = 500
STEP_BYTES = 1 << 20

# Every other stage's cursor holds pruning back, so nothing goes that one of them has yet to see.
# The alarm may be on any chart that the chunk has been on: a correction can part the two.
_CANDIDATES = f"""
    SELECT id, time, length(samples),
        id <= (SELECT min(id) FROM cursors WHERE stage NOT IN ('prune', :despite)
            AND NOT (stage = 'ecg' AND chunks.flags & {AGAIN})),
        (SELECT min((SELECT min(time) FROM alarm_times
            WHERE patient = names.id AND time >= chunks.time - {millis(STRIP_S)}))
        FROM names WHERE key = chunks.patient
            OR key IN (SELECT patient FROM moved_chunks WHERE id = chunks.id))
    FROM chunks WHERE id > :after AND id <= :last_id ORDER BY id LIMIT {STEP_CHUNKS}
"""

_IN_STEP = "id > :after AND id <= :through AND id NOT IN (SELECT value FROM json_each(:kept))"
_GONE = f"FROM chunks WHERE {_IN_STEP}"
_DELETE = f"""
    DELETE FROM chunk_index WHERE (patient, signal, time, id) IN
        (SELECT patient, signal, time, id {_GONE});
    DELETE FROM chunk_index WHERE (patient, signal, time, id) IN
        (SELECT moved.patient, signal, time, id
        FROM moved_chunks AS moved CROSS JOIN chunks USING (id) WHERE {_IN_STEP});
    DELETE FROM moved_chunks WHERE id > :after AND id <= :through;

    DELETE FROM seen_values WHERE (source, time, measure, value) IN
        (SELECT source, {IDENTIFYING}, signal, CAST(digest AS REAL) {_GONE} AND {TIMED});
    DELETE FROM seen_counters WHERE (source, waveform, boot, counter) IN
        (SELECT source, CAST({COUNTED_AS} AS INTEGER), boot, counter {_GONE} AND boot IS NOT NULL);
    INSERT INTO pruned_spans
        SELECT source, {IDENTIFYING} / {HOUR_MS}, min({IDENTIFYING}), max({IDENTIFYING})
        {_GONE} AND {TIMED} GROUP BY 1, 2
        ON CONFLICT DO UPDATE
        SET first = min(first, excluded.first), last = max(last, excluded.last);

    DELETE {_GONE};
    UPDATE cursors SET id = :through WHERE stage = 'prune';
"""


def plan(queries: Queries, record_id: str, last_id: int, despite: str = "") -> Pruning | None:
    """Return the next step, which goes no further than `last_id`. None if there is none to take.

    It does not wait for the stage named by `despite`.
    """
    after = through = queries.cursor("prune")
    kept, size = [after], 0
    wanted = {"after": after, "last_id": last_id, "despite": despite}
    for row_id, time, length, seen, alarm in queries.rows(_CANDIDATES, wanted):
        if not seen or size > STEP_BYTES:
            break
        if alarm is not None and _reaches(queries, row_id, time / 1000, alarm / 1000 - STRIP_S):
            kept.append(row_id)
        through, size = row_id, size + length
    if through == after:
        return None
    gaps = [later - earlier for earlier, later in pairwise(kept)]
    return Pruning(id=record_id, after=after, through=through, kept=gaps)


def carry_out(db: apsw.Connection, step: Pruning) -> None:
    """Delete a step's chunks, with their index entries and receipts. Twice does no more."""
    arguments = {"after": step.after, "through": step.through, "kept": str(step.kept_ids)}
    db.execute(_DELETE, arguments)


def _reaches(queries: Queries, row_id: int, start: float, time: float) -> bool:
    """Say whether a chunk lasts until a time. Its length is known only by unpacking it."""
    if not start < time <= start + MAX_CHUNK_S:
        return start >= time
    (row,) = queries.rows("SELECT * FROM chunks WHERE id = ?", (row_id,))
    return queries.chunk(row).end > time
