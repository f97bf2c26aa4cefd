"""Patients, their stays and their devices. None has a time, so a period leaves none out."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from fogward.devices.files.text import plain
from fogward.domain.records import Device, Patient
from fogward.store.rows import millis
from fogward.web.fhir.elements import HL7, OURS, Json, coding, concept, reference, sparse
from fogward.web.fhir.feeds import END, Found, Scope


def patients(scope: Scope) -> list[Found]:
    everyone, duplicates = scope.sources.patients, defaultdict(list)
    for each in everyone.values():
        duplicates[each.merged_into].append(each.id)

    def found(one: Patient) -> Found:
        born = one.birth_date.toordinal() if scope.sort == "birthdate" and one.birth_date else -END
        name = plain(one.name) if scope.sort == "name" else ""
        return Found(born, one.id, partial(_patient, one, duplicates.get(one.id, [])), name)

    return scope.in_order(found(everyone[patient_id]) for patient_id in scope.patients)


def devices(scope: Scope) -> list[Found]:
    return scope.in_order(
        Found(1 - END, each.id, partial(device, each))
        for each in scope.sources.devices.values()
        if scope.patient_ids is None or each.patient_id in scope.patient_ids
    )


def stays(scope: Scope) -> list[Found]:
    return scope.in_order(
        Found(2 - END, stay_id, partial(_encounter, one, stay_id, start, end))
        for one in map(scope.sources.patients.__getitem__, scope.patients)
        if not one.merged_into
        for start, end in _stays(one)
        for stay_id in [f"{one.id}-{millis(start.timestamp())}"]
    )


def device(one: Device) -> Json:
    return sparse(
        resourceType="Device",
        id=one.id,
        status="inactive" if one.retired else "active",
        deviceName=[{"name": one.name, "type": "user-friendly-name"}],
        patient=one.patient_id and reference("Patient", one.patient_id),
    )


def _patient(one: Patient, duplicates: list[str]) -> Json:
    number = {
        "type": concept(f"{HL7}v2-0203", "MR"),
        "system": f"{OURS}record-number",
        "value": one.record_number,
    }
    links = [("replaces", each) for each in duplicates]
    links += [("replaced-by", one.merged_into)] if one.merged_into else []
    return sparse(
        resourceType="Patient",
        id=one.id,
        identifier=[number] if one.record_number else None,
        active=not one.merged_into,
        name=[{"use": "temp" if one.unidentified else "usual", "text": one.name}],
        gender=one.sex,
        birthDate=one.birth_date,
        link=[{"other": reference("Patient", other), "type": way} for way, other in links],
    )


def _stays(one: Patient) -> Iterator[tuple[datetime, datetime | None]]:
    yield from ((stay.admitted, stay.discharged) for stay in one.earlier_stays)
    yield one.admitted, one.discharged


def _encounter(one: Patient, stay_id: str, start: datetime, end: datetime | None) -> Json:
    bed = None if end else one.bed
    place = ", ".join(filter(None, [one.ward, f"bed {bed}"]))
    return sparse(
        resourceType="Encounter",
        id=stay_id,
        status="finished" if end else "in-progress",
        subject=reference("Patient", one.id),
        period=sparse(start=start, end=end),
        location=[{"location": {"display": place}}] if bed else None,
    ) | {
        # Nothing says whether someone with no bed is at home or in a corridor.
        "class": coding(f"{HL7}v3-ActCode", "IMP") if bed else coding(f"{HL7}v3-NullFlavor", "UNK")
    }
