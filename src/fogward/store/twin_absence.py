"""Which rows may rightly be missing from a log, because an event in it says that they went."""

from bisect import bisect_left, bisect_right
from contextlib import suppress
from itertools import pairwise

import msgspec

from fogward.domain.storage import Pruning
from fogward.domain.twins import Part
from fogward.store.erased import Erased
from fogward.store.twin_reader import Reader, Span
from fogward.store.wire import Row

_AT_ONCE = 2000
_PRUNINGS = f"""SELECT id, CAST(body AS BLOB) FROM events
    WHERE record = (SELECT site || '/pruning' FROM origins LIMIT 1) AND kind = 'Pruning' AND id > ?
    ORDER BY id LIMIT {_AT_ONCE}"""
_ERASURES = """SELECT count(*) FROM events
    WHERE record IN (SELECT id FROM records WHERE kind = 'Erasure')"""


class Absence:
    def __init__(self) -> None:
        self._read_to = 0
        self._edges: list[int] = []
        """The spans of pruned chunks, one after another."""
        self._erased, self._erasure_steps = Erased(), 0

    def learn_erasures(self, reader: Reader) -> None:
        if (steps := reader.rows(_ERASURES)[0][0]) != self._erasure_steps:
            self._erased, self._erasure_steps = Erased.read(reader), steps

    def learn(self, reader: Reader) -> bool:
        """Read some more of the events that tell of pruning, and say whether more follow."""
        found = reader.rows(_PRUNINGS, (self._read_to,))
        for self._read_to, body in found:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # The check will name it.
                step = msgspec.json.decode(body, type=Pruning)
                kept = step.kept_ids
                ends = [*(row_id - 1 for row_id in kept), step.through]
                for after, last in zip([step.after, *kept], ends, strict=True):
                    self._add(after, last)
        return len(found) == _AT_ONCE

    def rightly_absent(self, part: Part, row: Row) -> bool:
        """Say whether a row is no difference, and must never be brought back.

        The check, repair, the return of a gateway's past and a rebuild all ask this.
        """
        pruned = part == "chunks" and bisect_left(self._edges, row[0]) % 2 == 1
        return pruned or self._erased.refuses(part, row)

    def split(self, part: Part, span: Span) -> tuple[list[Span], list[Span]]:
        """Return the spans in which rows may be left, and the pruned ones between them."""
        after, last = span
        edges = self._edges if part == "chunks" else []
        first = bisect_right(edges, after)
        cuts = [after, *edges[first : bisect_left(edges, last)], last]
        pieces = list(pairwise(cuts))
        return pieces[first % 2 :: 2], pieces[1 - first % 2 :: 2]

    def _add(self, after: int, last: int) -> None:
        if after < last:
            low, high = bisect_left(self._edges, after), bisect_right(self._edges, last)
            self._edges[low:high] = [after] * (1 - low % 2) + [last] * (1 - high % 2)
