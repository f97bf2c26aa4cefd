"""Notes of where the log stood every few minutes, which tell a row's age and the store's growth.

They count the time for which the gateway has run. A date can be wrong by years, and that cannot.
"""

from itertools import pairwise
from typing import NamedTuple

import apsw

from fogward.domain.time import DAY, HOUR
from fogward.store.queries import Queries

MEASURED_OVER_S = DAY
MEASURED_AFTER_S = HOUR
MOST_DAYS = 3650.0
_CHUNK_OVERHEAD_BYTES = 105
"""What a chunk takes beside its samples: its other columns, its index entry and its receipt."""

# Pruning stops at a mark's last chunk, so the next chunk is the first of a later mark.
_PRUNED_BYTES = """
    SELECT coalesce(max(added), 0) FROM marks WHERE last_id < coalesce((SELECT min(id) FROM chunks
        WHERE id > (SELECT id FROM cursors WHERE stage = 'prune')), last_id + 1)"""


class Mark(NamedTuple):
    """A row of the `marks` table."""

    running: int
    last_id: int
    added: int
    lasting: int


class Growth(NamedTuple):
    waveforms_per_day: float
    lasting_per_day: float
    """Bytes a day that are kept for good: numerics, records and strips."""
    waveforms: int
    """Bytes that pruning has yet to reach."""
    reusable: int
    """Bytes of the file that pruning has freed."""

    def days_left(self, free: int, waveform_days: float) -> float:
        """Return how long `free` bytes will last, if waveforms stop growing after their period."""
        room = free + self.reusable
        to_come = self.waveforms_per_day * waveform_days - self.waveforms
        before_pruning = room / max(1.0, self.waveforms_per_day + self.lasting_per_day)
        with_pruning = (room - to_come) / max(1.0, self.lasting_per_day)
        return min(MOST_DAYS, max(before_pruning, with_pruning))


def newest(queries: Queries) -> Mark | None:
    rows = queries.rows("SELECT * FROM marks ORDER BY running DESC LIMIT 1")
    return Mark(*rows[0]) if rows else None


def measure(queries: Queries, running: float, last_id: int) -> Mark:
    """Return the next mark. Every row up to `last_id` must have been committed, or have failed."""
    before = newest(queries) or Mark(0, 0, 0, 0)
    query = f"""SELECT total(length(samples) + {_CHUNK_OVERHEAD_BYTES}) FROM chunks
        WHERE id > ? AND id <= ?"""
    added = before.added + int(queries.rows(query, (before.last_id, last_id))[0][0])
    waveforms = added - _number(queries, _PRUNED_BYTES)
    used = _bytes(queries, "page_count") - _bytes(queries, "freelist_count")
    return Mark(int(running), last_id, added, used - waveforms)


def save(db: apsw.Connection, mark: Mark) -> None:
    """Add a mark, and drop those that neither pruning nor `growth` will read again."""
    db.execute(
        """DELETE FROM marks WHERE running < ? AND running < (SELECT max(running) FROM marks
            WHERE last_id <= (SELECT id FROM cursors WHERE stage = 'prune'));
        INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?)""",
        (mark.running - MEASURED_OVER_S, *mark),
    )


def last_id_at(queries: Queries, running: float) -> int:
    """Return an id up to which every row had arrived by then."""
    query = "SELECT coalesce(max(last_id), 0) FROM marks WHERE running <= ?"
    return _number(queries, query, running)


def growth(queries: Queries) -> Growth | None:
    """Return how the store has grown lately, or None if it is too early to tell."""
    query = "SELECT * FROM marks WHERE running >= (SELECT max(running) FROM marks) - ? ORDER BY 1"
    marks = [Mark(*row) for row in queries.rows(query, (MEASURED_OVER_S,))]
    if not marks or marks[-1].running - marks[0].running < MEASURED_AFTER_S:
        return None
    return Growth(
        _per_day([(mark.running, mark.added) for mark in marks]),
        _per_day([(mark.running, mark.lasting) for mark in marks]),
        marks[-1].added - _number(queries, _PRUNED_BYTES),
        reusable(queries),
    )


def reusable(queries: Queries) -> int:
    """Return the bytes of the file that pruning has freed."""
    return _bytes(queries, "freelist_count")


def _per_day(sizes: list[tuple[int, int]]) -> float:
    """Return a rate without its most extreme steps, so that one import is not taken for a trend."""
    steps = [(after[0] - before[0], after[1] - before[1]) for before, after in pairwise(sizes)]
    steps.sort(key=lambda step: step[1] / step[0])
    if extreme := min(3, len(steps) // 10):
        steps = steps[extreme:-extreme]
    seconds, size = map(sum, zip(*steps, strict=True))
    return max(0.0, DAY * size / seconds)


def _bytes(queries: Queries, pages: str) -> int:
    return _number(queries, f"PRAGMA {pages}") * _number(queries, "PRAGMA page_size")


def _number(queries: Queries, query: str, *arguments: float) -> int:
    return int(queries.rows(query, arguments)[0][0])
