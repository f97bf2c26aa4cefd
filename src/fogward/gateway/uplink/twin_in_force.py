"""Puts in force the records that a repair, or its returning past, brings to a running gateway."""

from collections.abc import Collection
from typing import Any

import apsw
import msgspec

from fogward.care.alarms import AlarmBook
from fogward.domain.home import Phone
from fogward.domain.records import (
    Alarm,
    Assignment,
    Bed,
    Credential,
    Device,
    Patient,
    Record,
    User,
)
from fogward.domain.time import Clock
from fogward.gateway.beds import bed_key
from fogward.gateway.registry import Registry
from fogward.security.accounts import Accounts
from fogward.store import twin_repair
from fogward.store.batch import Task
from fogward.store.store import Store
from fogward.store.wire import Row

_BY = "hub"
_AT_ONCE = (Patient, Device, Bed, Assignment, User, Phone, Credential, Alarm)
"""What monitoring and signing in need."""


class InForce:
    def __init__(
        self, store: Store, registry: Registry, accounts: Accounts, alarms: AlarmBook, clock: Clock
    ) -> None:
        self._store, self._registry, self._accounts = store, registry, accounts
        self._alarms, self._clock = alarms, clock
        self.need_a_restart = False
        """Whether records of other kinds, such as contacts, have changed in the store alone."""

    async def commit(self, task: Task, events: Collection[Row]) -> bool:
        """Run a task that adds or changes these events. Say whether what is in force changes."""
        tables = self._store.tables
        touched = {row[3]: tables[row[2]] for row in events if row[2] in tables}
        before = {record_id: table.get(record_id) for record_id, table in touched.items()}

        def change(db: apsw.Connection) -> dict[str, tuple[int, Record] | None]:
            task(db)
            return {record_id: twin_repair.newest(db, record_id) for record_id in touched}

        stored = await self._store.log.run_task(change)
        changed: list[tuple[Record | None, Record]] = []
        waited = self.need_a_restart
        for record_id, found in stored.items():
            table, old = touched[record_id], before[record_id]
            if table.get(record_id) is not old:
                continue  # It was changed at the bedside meanwhile, and that is newer.
            if found is None:
                self._drop(old)
            elif type(new := found[1]) is table.kind and _is_news(old, new):
                if table.kind in _AT_ONCE:
                    table.adopt(new)
                    changed.append((old, new))
                else:
                    self.need_a_restart = True
        if changed:
            self._follow(changed)
        return bool(changed) or self.need_a_restart != waited

    def _drop(self, old: Record | None) -> None:
        """A forged token stops working at once."""
        if isinstance(old, Credential):
            self._accounts.revoke(lambda each: each.id == old.id, None)
        elif old:
            self.need_a_restart = True

    def _follow(self, changed: list[tuple[Any, Any]]) -> None:
        """Where a record clashes with what has been done since, the bedside wins."""
        registry, now = self._registry, self._clock.moment()
        patients = {new.id: old for old, new in changed if isinstance(new, Patient)}
        self._settle_patients(patients)
        self._accounts.index_again()
        registry.index_again()
        for device in registry.devices:
            if registry.assignments.owner(device.id, now.timestamp())[0] != device.patient_id:
                registry.assignments.hand(device.id, device.patient_id, now, now, _BY)
        alarms = [new for _, new in changed if isinstance(new, Alarm)]
        for alarm in sorted(alarms, key=lambda each: each.current):
            patient = registry.patients.get(alarm.patient_id or "")
            watched = alarm.patient_id is None or bool(patient and not patient.discharged)
            self._alarms.take_back(alarm, watched=watched)
        for _, device in changed:
            if isinstance(device, Device):
                registry.on_device(device, _BY)
        for patient_id in patients:
            registry.on_patient(registry.patients[patient_id], _BY)

    def _settle_patients(self, returned: dict[str, Patient | None]) -> None:
        """Each of `returned` is the version that was in force before."""
        patients = self._registry.patients
        taken = {bed_key(p.ward, p.bed) for p in patients if p.bed and p.id not in returned}
        for patient_id, old in returned.items():
            new = patients[patient_id]
            if old and new.discharged and self._registry.devices_of(patient_id):
                new = patients.put(old, "kept, as a device is on them", _BY)
            if new.bed and bed_key(new.ward, new.bed) in taken:
                patients.change(new, "bed taken meanwhile", _BY, bed=None)
            elif new.bed:
                taken.add(bed_key(new.ward, new.bed))


def _is_news(old: Record | None, new: Record) -> bool:
    return msgspec.json.encode(old) != msgspec.json.encode(new) if old else new.current
