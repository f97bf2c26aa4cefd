"""Line lists that have been imported as the district's cases."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from fogward.devices.files.cases import Choices, places, read_line_list
from fogward.domain.district import CaseList
from fogward.domain.errors import InvalidError, NotFoundError, TooLargeError
from fogward.domain.time import Clock
from fogward.gateway.district.cells import Place, Tally, tally
from fogward.store.store import Store

MAX_BYTES = 32 << 20
MOST_ROWS = 300_000
MOST_CASES = 1_500_000
"""In all lists together, which leaves a scan room for the clinic's own."""
EARLIEST = date(1980, 1, 1)


class Contents(Struct):
    cases: int
    new: int
    """Those that the source's earlier lists do not hold."""
    first: date
    last: date
    notes: list[str]
    """All that was changed, doubted or left out."""


class CaseLists:
    def __init__(self, store: Store, clock: Clock) -> None:
        self.table, self._clock = store.table(CaseList), clock
        self._turn = asyncio.Lock()

    async def load(
        self,
        files: dict[str, bytes],
        choices: Choices,
        source: str,
        near: Place | None,
        today: date,
        by: str | None,
    ) -> Contents:
        """Read a line list, and keep it unless `by` is None."""
        async with self._turn:
            counts, notes = await asyncio.to_thread(_read, files, choices, near, today)
            same = [each for each in self.table if _key(each.source) == _key(source)]
            new = await asyncio.to_thread(lambda: (counts - united(same)).total())
            rows = len(counts) + sum(len(each.rows) for each in self.table)
            cases = counts.total() + sum(each.cases for each in self.table)
            if rows > MOST_ROWS or cases > MOST_CASES:
                raise TooLargeError(
                    f"all lists together may hold {MOST_CASES:,} cases, in {MOST_ROWS:,} counts "
                    "of a day and a map cell; remove an old list, or send fewer"
                )
            if by and new:
                self.add(counts, source, by)
            return Contents(counts.total(), new, min(counts)[0], max(counts)[0], notes)

    def add(self, counts: Tally, source: str, by: str) -> None:
        kept = CaseList(
            source=source.strip(),
            imported=self._clock.moment(),
            by=by,
            first=min(counts)[0],
            last=max(counts)[0],
            cases=counts.total(),
            rows=tuple((day, cell, count) for (day, cell), count in counts.items()),
        )
        self.table.put(kept, "imported", by)

    def remove(self, list_id: str, by: str) -> None:
        if (found := self.table.get(list_id)) is None:
            raise NotFoundError(f"there is no line list with the id {list_id!r:.60}")
        self.table.change(found, "removed", by, removed=True, rows=())


def united(lists: Iterable[CaseList]) -> Tally:
    """Sources add up. One source's lists do not, as each export repeats the one before."""
    sources: dict[str, Tally] = defaultdict(Counter)
    for each in lists:
        sources[_key(each.source)] |= Counter({(day, cell): n for day, cell, n in each.rows})
    return sum(sources.values(), Counter())


def with_others(own: list[CaseList], others: list[CaseList]) -> list[CaseList]:
    """One file that several clinics have imported is one source, whatever each has called it."""
    if not others:
        return own
    lists, firsts, same = [*own, *others], dict[object, str](), dict[str, str]()

    def source(key: str) -> str:
        return source(same[key]) if key in same else key

    for each in lists:
        key = source(_key(each.source))
        first = source(firsts.setdefault(frozenset(each.rows), key))
        if first != key:
            same[key] = first
    return [replace(each, source=source(_key(each.source))) for each in lists]


def _key(source: str) -> str:
    return " ".join(source.casefold().split())


def _read(
    files: dict[str, bytes], choices: Choices, near: Place | None, today: date
) -> tuple[Tally, list[str]]:
    with TemporaryDirectory() as folder:
        paths = []
        for name, content in files.items():
            ending = re.search(r"\.[a-z0-9]{1,8}$", name.lower())
            paths.append(Path(folder, "cases" + (ending[0] if ending else ".csv")))
            paths[-1].write_bytes(content)
        tables = [path for path in paths if path.suffix != ".geo"]
        if len(tables) != 1:
            raise InvalidError("send one table, or SaTScan's .cas file with its .geo")
        read = read_line_list(tables[0], choices, near)
    cases, notes = read.cases.between(EARLIEST, today), read.notes
    if odd := read.cases.total - cases.total:
        notes = [*notes, f"left out {odd:,} dated after today or before {EARLIEST.year}"]
    if not cases.total:
        raise InvalidError("; ".join(["the file holds no case", *notes]))
    if near is None and places.either_way(*(middle := places.middle(cases.lat, cases.lon))):
        doubt = (
            f"the cases lie around latitude {middle[0]:.1f}, longitude {middle[1]:.1f}; check that "
            "these are not swapped, as there is no site yet to tell by"
        )
        notes = [*notes, doubt]
    return tally(cases), notes
