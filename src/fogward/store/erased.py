"""Tells whether a row, wherever it comes from, is one that a log's erasures have named."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from fogward.domain.audit import AuditEntry
from fogward.domain.records import Correction
from fogward.store.rows import as_json, millis
from fogward.store.shipment import Part, Querying
from fogward.store.wire import Row

BLANKS: dict[str, dict[str, Any]] = {
    "Correction": {"reason": "erased", "examples": []},
    "Hl7Feed": {"cuff": {}, "hold": None},
    "Pairing": {"last_record": None},
}
"""The kinds that are scrubbed, and what takes the place of their words and values."""

AMONG = "IN (SELECT value FROM json_each(?))"
_KIND, _RECORD, _NOTE, _BODY = 2, 3, 6, 7
_KEYS = "SELECT key, id FROM names WHERE id IN erased_charts"


@dataclass
class Erased:
    records: set[str] = field(default_factory=set)
    scrubbed: dict[str, int] = field(default_factory=dict)
    charts: dict[int, str] = field(default_factory=dict)
    fixes: list[Correction] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)

    @classmethod
    def read(cls, log: Querying) -> Self:
        """Return what can judge any row."""
        erased = cls.for_rows(log, 0)
        erased.records = {each for (each,) in log.rows("SELECT id FROM erased_records")}
        erased.scrubbed = dict(log.rows("SELECT * FROM scrubbed_records"))
        return erased

    @classmethod
    def for_events(cls, log: Querying, events: Sequence[Row]) -> Self:
        ids = (as_json([each[_RECORD] for each in events]),)
        gone = log.rows(f"SELECT id FROM erased_records WHERE id {AMONG}", ids)
        scrubbed = log.rows(f"SELECT * FROM scrubbed_records WHERE id {AMONG}", ids)
        return cls({each for (each,) in gone}, dict(scrubbed))

    @classmethod
    def for_rows(cls, log: Querying, first_id: int) -> Self:
        """Return what can judge readings and chunks from an id on."""
        if not log.rows("SELECT 1 FROM erased_charts LIMIT 1"):
            return cls()
        query = "SELECT body FROM corrections WHERE last_id >= ? ORDER BY last_id, turn"
        bodies = log.rows(query, (first_id,))
        fixes = [msgspec.json.decode(body, type=Correction) for (body,) in bodies]
        names = dict(log.rows("SELECT key, id FROM names")) if fixes else {}
        return cls(charts=dict(log.rows(_KEYS)), fixes=fixes, names=names)

    def refuses(self, part: Part, row: Row) -> bool:
        """Say whether a row must not be stored as it is."""
        if part == "events":
            return self._is_gone(row) or self._as_kept(row) != row
        if part == "names" or not self.charts:
            return False
        if not self.fixes:
            return row[2] in self.charts
        return self._chart_of(row) in self.charts.values()

    def sift(self, events: Iterable[Row]) -> list[Row]:
        return [self._as_kept(each) for each in events if not self._is_gone(each)]

    def _is_gone(self, event: Row) -> bool:
        return event[_RECORD] in self.records and event[_KIND] != AuditEntry.__name__

    def _as_kept(self, event: Row) -> Row:
        return scrub(event) if event[0] <= self.scrubbed.get(event[_RECORD], -1) else event

    def _chart_of(self, row: Row) -> str | None:
        row_id, source, patient, time, *_ = row
        chart = self.names.get(patient)
        for fix in self.fixes:
            if (
                fix.origin == chart
                and row_id <= fix.last_id
                and (fix.since is None or millis(fix.since.timestamp()) <= time)
                and (fix.until is None or time <= millis(fix.until.timestamp()))
                and fix.device_id in (None, self.names.get(source))
                and (fix.reading_ids is None or row_id in fix.reading_ids)
            ):
                chart = fix.target
        return chart


def unerased(log: Querying, part: Part, rows: list[Row]) -> list[Row]:
    """Return those of some arriving rows that may be stored, as they may be."""
    if not rows:
        return rows
    if part == "events":
        return Erased.for_events(log, rows).sift(rows)
    erased = Erased.for_rows(log, min(row[0] for row in rows))
    return [row for row in rows if not erased.refuses(part, row)] if erased.charts else rows


def scrub(event: Row) -> Row:
    """Every copy gets the same bytes by this, however often it is done."""
    with suppress(KeyError, TypeError, msgspec.DecodeError):  # The twin check names a bad row.
        body = msgspec.json.decode(event[_BODY]) | BLANKS[event[_KIND]]
        return (*event[:_NOTE], None, as_json(body))
    return event
