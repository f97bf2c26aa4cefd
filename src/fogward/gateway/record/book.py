"""Every change to a health record. Nothing in it is ever deleted."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from typing import TypeVar

from msgspec.structs import replace

from fogward.domain.errors import ConflictError, InvalidError, NotFoundError
from fogward.domain.health import Allergies, AnyDetail, EarlierFact, Fact, NoAllergies
from fogward.domain.records import EarlierText, Note, Patient, Signed, Stamp
from fogward.domain.time import LATE_AFTER, Clock
from fogward.gateway.registry import Registry
from fogward.store.store import Store

S = TypeVar("S", bound=Signed)

MOST_CORRECTIONS = 50
_EARLIEST_YEAR = 1900


class RecordBook:
    """A record outlasts a discharge, and follows its patient into a merge."""

    def __init__(self, store: Store, registry: Registry, clock: Clock) -> None:
        self._store, self._registry, self._clock = store, registry, clock
        self._facts = store.table(Fact)
        self._by_patient: dict[str, dict[str, Fact]] = {}
        for fact in self._facts:
            self._by_patient.setdefault(fact.patient_id, {})[fact.id] = fact
        self._one_at_a_time = asyncio.Lock()
        self.on_change: Callable[[str], None] = lambda patient_id: None
        tell_the_others = registry.on_patient

        def follow(patient: Patient, by: str | None) -> None:
            tell_the_others(patient, by)
            if patient.merged_into:
                for fact in self._by_patient.pop(patient.id, {}).values():
                    self._put(replace(fact, patient_id=patient.merged_into), "merged", by)
            self.on_change(patient.id)

        registry.on_patient = follow

    @property
    def patient_ids(self) -> list[str]:
        return list(self._by_patient)

    def of(self, patient_id: str) -> list[Fact]:
        """Return a patient's current facts, newest first. Safe to call from any thread."""
        facts = self._by_patient.get(patient_id, {}).copy().values()
        return sorted(facts, key=lambda fact: (fact.time, fact.id), reverse=True)

    def forget(self, patient_id: str) -> None:
        self._by_patient.pop(patient_id, None)

    def allergies(self, patient_id: str) -> Allergies:
        return Allergies.of(self.of(patient_id))

    def check(self, patient_id: str, detail: AnyDetail | None, time: datetime) -> None:
        """Raise the error that adding this would. A note has no detail."""
        born = self._registry.patients[self._registry.chartable(patient_id)].birth_date
        if time.timestamp() > self._clock.now() + LATE_AFTER:
            raise InvalidError(f"{time:%Y-%m-%d %H:%M} is in the future")
        # A day's grace, as a birth date has no zone.
        if time.year < _EARLIEST_YEAR or (born and time.date() < born - timedelta(days=1)):
            raise InvalidError(f"{time.date()} is before the patient was born")
        if detail is not None:
            detail.check()
        allergies = self.allergies(patient_id) if isinstance(detail, NoAllergies) else None
        if allergies and allergies.state == "allergic":
            raise ConflictError("this patient has an allergy on record; end or withdraw it first")

    def add(
        self,
        patient_id: str,
        detail: AnyDetail,
        by: str,
        time: datetime | None = None,
        *,
        imported: bool = False,
        ended: Stamp | None = None,
    ) -> Fact:
        now = self._clock.moment()
        self.check(patient_id, detail, time or now)
        fact = Fact(patient_id=patient_id, detail=detail, time=time or now, by=by, recorded=now)
        fact = replace(fact, imported=imported, ended=ended)
        return self._put(fact, "imported" if imported else "written", by)

    def write(self, patient_id: str, text: str, by: str, time: datetime | None = None) -> Note:
        chart = self._registry.chartable(patient_id)
        note = Note(patient_id=chart, time=time or self._clock.moment(), by=by, text=text.strip())
        return self._put(note, "written", by)

    async def correct(
        self, patient_id: str, fact_id: str, detail: AnyDetail, time: datetime | None, why: Stamp
    ) -> Fact:
        async with self._editing(Fact, patient_id, fact_id) as fact:
            if type(detail) is not type(fact.detail):
                raise InvalidError("an entry cannot change its kind; withdraw it, and add another")
            time = time or fact.time
            _check_correctable(len(fact.earlier), (detail, time) != (fact.detail, fact.time))
            self.check(patient_id, detail, time)
            earlier = (*fact.earlier, EarlierFact(fact.detail, fact.time, why))
            fact = replace(fact, detail=detail, time=time, earlier=earlier)
            return self._put(fact, "corrected", why.by, why.reason)

    async def correct_note(self, patient_id: str, note_id: str, text: str, why: Stamp) -> Note:
        async with self._editing(Note, patient_id, note_id) as note:
            _check_correctable(len(note.earlier), text.strip() != note.text)
            earlier = (*note.earlier, EarlierText(note.text, why))
            note = replace(note, text=text.strip(), earlier=earlier)
            return self._put(note, "corrected", why.by, why.reason)

    async def end(self, patient_id: str, fact_id: str, why: Stamp) -> Fact:
        """Say that something was true, and no longer is."""
        async with self._editing(Fact, patient_id, fact_id) as fact:
            if not fact.detail.standing:
                raise InvalidError("a result cannot end; correct it, or withdraw it")
            if fact.ended:
                raise ConflictError(f"{fact.ended.by} has ended this already")
            return self._put(replace(fact, ended=why), "ended", why.by, why.reason)

    async def withdraw(self, kind: type[S], patient_id: str, entry_id: str, why: Stamp) -> S:
        """Say that an entry was never true of this patient."""
        async with self._editing(kind, patient_id, entry_id) as entry:
            return self._put(replace(entry, withdrawn=why), "withdrawn", why.by, why.reason)

    @asynccontextmanager
    async def _editing(self, kind: type[S], patient_id: str, entry_id: str) -> AsyncIterator[S]:
        """Hold an entry's newest version, so that two changes at once lose neither."""
        async with self._one_at_a_time:
            await self._store.log.saved()
            entry = await asyncio.to_thread(self._store.queries.record, kind, entry_id)
            self._registry.chartable(patient_id)
            if entry is None or entry.patient_id != patient_id:
                raise NotFoundError(f"this patient has no entry with the id {entry_id!r:.60}")
            if entry.withdrawn:
                raise ConflictError(f"{entry.withdrawn.by} has withdrawn this entry")
            yield entry

    def _put(self, entry: S, action: str, by: str | None, reason: str | None = None) -> S:
        if isinstance(entry, Fact):
            own = self._by_patient.setdefault(entry.patient_id, {})
            own[entry.id] = self._facts.put(entry, action, by, reason)
            if not entry.current:
                del own[entry.id]
            self.on_change(entry.patient_id)
        else:
            self._store.log.put(entry, action, by, reason)
        return entry


def _check_correctable(corrections: int, differs: bool) -> None:
    if not differs:
        raise InvalidError("nothing was changed")
    if corrections >= MOST_CORRECTIONS:
        raise ConflictError(f"an entry takes {MOST_CORRECTIONS} corrections; withdraw this one")
