"""Wards and beds, which are made on first use, and who is in each bed."""

import re

from msgspec.structs import replace

from fogward.domain.errors import ConflictError
from fogward.domain.records import Bed, Patient
from fogward.store.table import Table


class Beds:
    """Names are matched whatever their case, and keep their first spelling."""

    def __init__(self, beds: Table[Bed], patients: Table[Patient]) -> None:
        self._table = beds
        self._beds = {bed_key(bed.ward, bed.name): bed for bed in beds}
        self._wards = {each.ward.casefold(): each.ward for each in (*beds, *patients) if each.ward}
        self._occupants = {bed_key(p.ward, p.bed): p.id for p in patients if p.bed}

    def all(self) -> list[tuple[Bed, str | None]]:
        """Return each bed with its patient's id, in walking order."""
        beds = sorted(self._beds.values(), key=lambda bed: place_order(bed.ward, bed.name))
        return [(bed, self._occupants.get(bed_key(bed.ward, bed.name))) for bed in beds]

    def place(self, patient: Patient, before: Patient | None, by: str | None) -> Patient:
        """Put a patient where their record says, and return it with the names as they are spelt."""
        ward, name = (patient.ward or "").strip(), (patient.bed or "").strip()
        key = bed_key(ward, name)
        if self._occupants.get(key, patient.id) != patient.id:
            raise ConflictError(f"bed {name} is taken; move or discharge that patient first")
        spelt = self._wards.setdefault(ward.casefold(), ward) if ward else None
        if before and before.bed:
            del self._occupants[bed_key(before.ward, before.bed)]
        if not name:
            return replace(patient, ward=spelt, bed=None)
        if key not in self._beds:
            self._beds[key] = self._table.put(Bed(name=name, ward=spelt), "added", by)
        self._occupants[key] = patient.id
        return replace(patient, ward=spelt, bed=self._beds[key].name)


def place_order(ward: str | None, bed: str | None) -> tuple[str, bool, list[tuple[int, str]]]:
    """Sort by ward, with bed 2 before bed 10, and no bed last."""
    parts = re.findall(r"([0-9]+)|([^0-9]+)", (bed or "").casefold())
    return (ward or "").casefold(), not bed, [(int(digits or -1), text) for digits, text in parts]


def bed_key(ward: str | None, bed: str) -> tuple[str, str]:
    return (ward or "").casefold(), bed.casefold()
