"""Whose an HL7 message is. Where that is not certain, it is nobody's."""

import re
from collections import defaultdict
from typing import NamedTuple

from fogward.devices.files.text import plain
from fogward.domain.hl7 import Claim, Place
from fogward.domain.records import Patient

NAMES_ANOTHER = "it names a different patient from the one in that bed"


class Match(NamedTuple):
    patient: Patient | None
    hold: str | None = None
    """Why there is no patient. It names nobody, since alarms leave the site as messages."""
    numbered: bool = False
    """Whether the message has the patient's record number."""


class Directory:
    """The patients as they were at one moment, by bed and by record number."""

    def __init__(self, patients: list[Patient]) -> None:
        self.patients = patients
        self._by_id = {patient.id: patient for patient in patients}
        self._beds: dict[tuple[str, str], list[Patient]] = defaultdict(list)
        self._numbers: dict[str, set[str]] = defaultdict(set)
        for patient in patients:
            if patient.bed:
                self._beds[_key(patient.ward), _key(patient.bed)].append(patient)
            if patient.record_number:
                kept = patient
                while kept.merged_into:
                    kept = self._by_id[kept.merged_into]
                self._numbers[patient.record_number.strip().casefold()].add(kept.id)

    def numbered(self, claim: Claim) -> list[Patient]:
        ids = {
            each for number in claim.numbers for each in self._numbers.get(number.casefold(), ())
        }
        return [self._by_id[each] for each in ids]

    def match(self, place: Place, claim: Claim) -> Match:
        known = self.numbered(claim)
        admitted = [patient for patient in known if not patient.discharged]
        if len(admitted) > 1:
            return Match(None, "more than one patient has its record number")
        named = admitted[0] if admitted else None
        occupants = self._beds.get((_key(place.ward), _key(f"{place.room} {place.bed}")), [])
        if not place.is_bed:
            if named is None:
                return Match(None, "it gives no bed, and no admitted patient's record number")
        elif named and occupants and named not in occupants:
            return Match(None, NAMES_ANOTHER)
        elif named is None:
            return _by_bed(occupants, claim, known)
        elif not occupants and not _could_be_in(named, place):
            return Match(None, "the patient that it names is not in that bed")
        if _differs(named, claim):
            return Match(None, "its name or birth date is not that of its record number")
        return Match(named, numbered=True)


def _by_bed(occupants: list[Patient], claim: Claim, known: list[Patient]) -> Match:
    if len(occupants) > 1:
        return Match(None, "more than one bed has that name")
    if not occupants:
        return Match(None, "nobody is admitted to a bed of that name")
    patient = occupants[0]
    if known or (claim.numbers and patient.record_number) or _differs(patient, claim):
        return Match(None, NAMES_ANOTHER)
    # Relatives share a surname, so with no number to go on, the whole name must agree.
    if (claim.numbers or claim.name) and _words(claim.name) != _words(patient.name):
        return Match(None, "nothing shows that the patient it names is the one in that bed")
    return Match(patient)


def _differs(patient: Patient, claim: Claim) -> bool:
    if claim.born and patient.birth_date and claim.born != patient.birth_date:
        return True
    words = _words(claim.name)
    return bool(words) and not patient.unidentified and words.isdisjoint(_words(patient.name))


def _could_be_in(patient: Patient, place: Place) -> bool:
    """Say whether a bed is theirs, but for a ward or a room that only one side names."""
    same_ward = not (place.ward and patient.ward) or _key(place.ward) == _key(patient.ward)
    names = (place.bed or place.room, f"{place.room} {place.bed}")
    return same_ward and _key(patient.bed) in map(_key, names)


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", plain(name)))


def _key(name: str | None) -> str:
    """`BED03` is bed 3, and `2^A` is bed 2A."""
    parts = re.findall(r"\d+|[^\s\d_./-]+", (name or "").casefold())
    return " ".join(part.lstrip("0") or "0" for part in parts if part != "bed")
