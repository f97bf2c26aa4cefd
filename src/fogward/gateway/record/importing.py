"""Adds a table's rows to the patients' records, or says what that would do."""

import asyncio
from datetime import datetime

from msgspec import Struct

from fogward.devices.files.records import RecordTable, Row
from fogward.devices.files.records.entries import Item
from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.health import Allergy, Fact, Medicine
from fogward.domain.records import Note, Patient, Stamp
from fogward.gateway.gateway import Gateway
from fogward.gateway.record.matching import Matcher
from fogward.store.queries import FOREVER, Queries

MOST_LISTED = 200
_MOST_NAMED = 10
_ROWS_AT_ONCE = 50

Seen = dict[Item, set[datetime]]


class Added(Struct):
    line: int
    patient_id: str
    patient: str
    time: datetime
    title: str
    text: str


class Refused(Struct):
    line: int
    cause: str


class Outcome(Struct, kw_only=True):
    rows: int
    notes: list[str]
    stored: int = 0
    duplicates: int = 0
    """How many entries were new, and how many the records had already."""
    rejected: int = 0
    """How many rows were left out."""
    entries: list[Added] = []
    problems: list[Refused] = []
    """The first 200 of each."""


async def import_table(
    gateway: Gateway,
    table: RecordTable,
    among: list[Patient],
    only: str | None,
    by: str,
    *,
    preview: bool,
) -> Outcome:
    """A row goes in whole, or not at all."""
    outcome = Outcome(rows=len(table.rows), notes=table.notes)
    matcher = await asyncio.to_thread(Matcher, among, only)
    seen: dict[str, Seen] = {}
    added: set[tuple[str, Item]] = set()
    lapsed: list[str] = []
    for number, row in enumerate(table.rows):
        if number % _ROWS_AT_ONCE == 0:
            await gateway.store.log.saved()
        time = row.time or table.day or gateway.clock.moment()
        try:
            if row.problem or not row.items:
                raise InvalidError(row.problem or "the row holds no entry")
            patient = matcher.whose(row, time.date(), gateway.clock.moment().date())
            if patient.id not in seen:
                seen[patient.id] = await asyncio.to_thread(_seen, gateway.store.queries, patient.id)
            own = seen[patient.id]
            new = [item for item in row.items if not _is_repeat(item, row, table.day, own)]
            _check_not_ending(gateway, patient, row, new)
            for item in new:
                _check(gateway, patient, item, time, dated=bool(row.time or table.day))
        except (InvalidError, ConflictError) as error:
            outcome.rejected += 1
            if outcome.rejected <= MOST_LISTED:
                outcome.problems.append(Refused(row.line, str(error)))
            continue
        outcome.duplicates += len(row.items) - len(new)
        end = _end(row, gateway.clock.moment())
        if not end:
            lapsed += _lapsed(gateway, patient, row, new, added)
        for item in new:
            own.setdefault(item, set()).add(time)
            added.add((patient.id, item))
            ended = Stamp(end, by) if end and item in row.ending else None
            if not preview:
                _add(gateway, patient, item, time, ended, by)
            outcome.stored += 1
            if outcome.stored <= MOST_LISTED:
                title, text = (
                    ("Note", item) if isinstance(item, str) else (item.title, item.words())
                )
                title += ", ended" * bool(ended)
                outcome.entries.append(Added(row.line, patient.id, patient.name, time, title, text))
    if lapsed:
        listed = "; ".join(lapsed[:_MOST_NAMED]) + " and more" * (len(lapsed) > _MOST_NAMED)
        outcome.notes.append(f"not added again, as the record has ended or changed them: {listed}")
    return await gateway.saved(outcome)


def _seen(queries: Queries, patient_id: str) -> Seen:
    """Return all that a record has ever said, so that no import undoes a correction."""
    seen: Seen = {}
    for fact in queries.filed(Fact, patient_id, since=-FOREVER):
        seen.setdefault(fact.detail, set()).add(fact.time)
        for version in fact.earlier:
            seen.setdefault(version.detail, set()).add(version.time)
    for note in queries.filed(Note, patient_id, since=-FOREVER):
        for text in (note.text, *(old.text for old in note.earlier)):
            seen.setdefault(text, set()).add(note.time)
    return seen


def _is_repeat(item: Item, row: Row, day: datetime | None, seen: Seen) -> bool:
    """A result is of its own day: the same one on a later day is news."""
    is_result = not isinstance(item, str) and not item.standing
    time = row.time or (day if is_result else None)
    return item in seen and (time is None or time in seen[item])


def _lapsed(
    gateway: Gateway, patient: Patient, row: Row, new: list[Item], added: set[tuple[str, Item]]
) -> list[str]:
    """Name the repeats that are not in force, or the table would seem to agree with the record."""
    return [
        f"line {row.line}, {item.words():.60}"
        for item in row.items
        if isinstance(item, Allergy | Medicine)
        and item not in new
        and (patient.id, item) not in added
        and all(fact.detail != item for fact in gateway.record.of(patient.id))
    ]


def _check(gateway: Gateway, patient: Patient, item: Item, time: datetime, *, dated: bool) -> None:
    detail = None if isinstance(item, str) else item
    if detail and not detail.standing and not dated:
        raise InvalidError("a result needs its date, or an old one would pass for new")
    gateway.record.check(patient.id, detail, time)


def _check_not_ending(gateway: Gateway, patient: Patient, row: Row, new: list[Item]) -> None:
    """An import only adds. Passed over as a repeat, a stopped medicine would stay in force."""
    for fact in gateway.record.of(patient.id) if _end(row, gateway.clock.moment()) else ():
        repeated = fact.detail in row.ending and fact.detail not in new
        if repeated and row.time in (None, fact.time):
            raise ConflictError(f"the record has {fact.detail.words():.60} in force; end it there")


def _end(row: Row, now: datetime) -> datetime | None:
    """A course that is to stop next week is still being taken."""
    if isinstance(row.ended, bool):
        return now if row.ended else None
    return row.ended if row.ended <= now else None


def _add(
    gateway: Gateway, patient: Patient, item: Item, time: datetime, ended: Stamp | None, by: str
) -> None:
    if isinstance(item, str):
        gateway.record.write(patient.id, item, by, time)
    else:
        gateway.record.add(patient.id, item, by, time, imported=True, ended=ended)
