"""Every change to a patient or a device."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from itertools import count
from string import ascii_uppercase
from typing import Any

from msgspec.structs import asdict, replace

from fogward.domain.care import USUAL_CARE, Standby
from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.limits import Limit, check_limit, limits_for
from fogward.domain.records import Assignment, Bed, Device, Patient, Stay
from fogward.domain.time import LATE_AFTER, Clock
from fogward.gateway.assignments import Assignments
from fogward.gateway.beds import Beds
from fogward.store.store import Store

NEW_DEVICE_GRACE = timedelta(seconds=10)
"""A device added for a patient also gives them what it measured just before: device clocks run a
little behind, and those readings can be nobody else's."""

_IDENTITY = ("birth_date", "record_number", "sex")


class Registry:
    """Each method makes all its changes at once, so they are saved in one transaction."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._clock = clock
        self.patients = store.table(Patient)
        self.devices = store.table(Device)
        self._beds, self._periods = store.table(Bed), store.table(Assignment)
        self.index_again()
        self.on_patient: Callable[[Patient, str | None], None] = lambda patient, by: None
        self.on_device: Callable[[Device, str | None], None] = lambda device, by: None

    def index_again(self) -> None:
        """Follow records that have changed in their tables by another way than this."""
        self.beds = Beds(self._beds, self.patients)
        self.assignments = Assignments(self._periods)

    # Patients

    def admit(self, by: str, name: str | None = None, **details: Any) -> Patient:
        """Admit a patient. One without a name gets a made-up one, never used before."""
        # Erasure lowers the count, so the name that it gives may be somebody's.
        taken = set() if name else {each.name for each in self.patients}
        names = (f"Unknown {_in_letters(number)}" for number in count(len(self.patients)))
        unknown = next(each for each in names if each not in taken)
        patient = Patient(
            name=name or unknown, unidentified=not name, admitted=self._clock.moment(), **details
        )
        return self._put(patient, "admitted", by)

    def edit(self, patient_id: str, by: str, **details: Any) -> Patient:
        patient = self.admitted(patient_id) if details.get("bed") else self.patients[patient_id]
        edited = replace(patient, **details)
        moved = (edited.ward, edited.bed) != (patient.ward, patient.bed)
        edited = replace(edited, unidentified=patient.unidentified and edited.name == patient.name)
        return self._put(edited, "moved" if moved else "edited", by)

    def discharge(self, patient_id: str, by: str) -> Patient:
        patient = self.patients[patient_id]
        if patient.discharged:
            return patient
        for device in self.devices_of(patient_id):
            self.assign(device.id, None, by)
        gone = replace(patient, bed=None, standby=None, discharged=self._clock.moment())
        return self._put(gone, "discharged", by)

    def readmit(self, patient_id: str, ward: str | None, bed: str | None, by: str) -> Patient:
        """Begin a new stay. Orders from the last one, such as alarms off, do not carry over."""
        patient = self._unmerged(patient_id)
        if patient.discharged is None:
            raise ConflictError("this patient is already admitted")
        again = replace(
            patient,
            ward=ward,
            bed=bed,
            admitted=self._clock.moment(),
            discharged=None,
            earlier_stays=(*patient.earlier_stays, Stay(patient.admitted, patient.discharged)),
            carers=(),
            care=USUAL_CARE,
            limits={},
        )
        return self._put(again, "readmitted", by)

    def check_merge(self, duplicate_id: str, kept_id: str) -> None:
        duplicate, kept = self._unmerged(duplicate_id), self._unmerged(kept_id)
        if duplicate is kept:
            raise InvalidError("a patient cannot be merged with themselves")
        for field in _IDENTITY:
            values = {getattr(duplicate, field), getattr(kept, field)} - {None, ""}
            if len(values) > 1:
                raise ConflictError(
                    f"the two records differ in {field.replace('_', ' ')} "
                    f"({' and '.join(sorted(map(str, values)))}); correct one first"
                )
        both_here = not duplicate.discharged and not kept.discharged
        if both_here and duplicate.care.comfort != kept.care.comfort:
            raise ConflictError("only one of the two records is on comfort care; settle that first")

    def merge(self, duplicate_id: str, kept_id: str, by: str, reason: str) -> None:
        """Give the kept record the duplicate's devices, and whatever else it lacks."""
        duplicate, kept = self.patients[duplicate_id], self.patients[kept_id]
        ended = duplicate.discharged or self._clock.moment()
        self._put(
            replace(duplicate, bed=None, discharged=ended, merged_into=kept_id),
            "merged",
            by,
            reason,
        )
        self._put(_combined(kept, duplicate), "merged", by, reason)
        self.assignments.merge(duplicate_id, kept_id, by)
        for device in self.devices_of(duplicate_id):
            self.on_device(self.devices.change(device, "merged", by, patient_id=kept_id), by)

    def set_care(self, patient_id: str, by: str, reason: str | None, **changes: Any) -> Patient:
        patient = self.admitted(patient_id)
        care = replace(patient.care, **changes)
        if care.comfort and not patient.care.comfort and not (reason or "").strip():
            raise InvalidError("comfort care turns every alarm off, so it needs a reason")
        return self._put(replace(patient, care=care), "care changed", by, reason)

    def set_limit(
        self, patient_id: str, measure: str, limit: Limit | None, by: str, reason: str | None
    ) -> Patient:
        """Give a patient their own limit for a measure, or with None the default again."""
        patient = self.admitted(patient_id)
        limits = {name: own for name, own in patient.limits.items() if name != measure}
        if limit is not None:
            limits[measure] = check_limit(measure, limit)
        return self._put(replace(patient, limits=limits), "limits changed", by, reason)

    def begin_standby(self, patient_id: str, reason: str, seconds: float, by: str) -> Patient:
        now = self._clock.moment()
        standby = Standby(reason=reason, since=now, until=now + timedelta(seconds=seconds), by=by)
        return self._put(
            replace(self.admitted(patient_id), standby=standby), "standby begun", by, reason
        )

    def end_standby(self, patient_id: str, by: str | None, why: str | None = None) -> Patient:
        patient = self.admitted(patient_id)
        if patient.standby is None:
            return patient
        return self._put(replace(patient, standby=None), "standby ended", by, why)

    def set_carer(self, patient_id: str, user_id: str, caring: bool, by: str) -> Patient:
        patient = self.admitted(patient_id)
        carers = (*(each for each in patient.carers if each != user_id), *[user_id] * caring)
        return self._put(
            replace(patient, carers=carers), "taken on" if caring else "handed back", by
        )

    def limits(self, patient_id: str) -> dict[str, Limit]:
        """Return the limits in force for a patient."""
        patient = self.patients[patient_id]
        return limits_for(patient.age(self._clock.moment().date()), patient.limits, patient.care)

    def admitted(self, patient_id: str) -> Patient:
        patient = self._unmerged(patient_id)
        if patient.discharged:
            raise ConflictError("this patient has been discharged")
        return patient

    def chartable(self, patient_id: str) -> str:
        """Return the id, if readings can go on that patient's chart."""
        return self._unmerged(patient_id).id

    # Devices

    def add_device(
        self,
        name: str,
        interval_s: float | None,
        patient_id: str | None,
        since: datetime | None,
        by: str,
        **settings: Any,
    ) -> Device:
        now = self._clock.moment()
        if patient_id is not None:
            self.admitted(patient_id)
        if since is not None and (since - now).total_seconds() > LATE_AFTER:
            raise InvalidError("since is in the future")
        device = Device(name=name, interval_s=interval_s, added=now, **settings)
        _check_sharing(replace(device, patient_id=patient_id))
        self.devices.put(device, "added", by)
        return self.assign(device.id, patient_id, by, min(since or now - NEW_DEVICE_GRACE, now))

    def edit_device(self, device_id: str, by: str | None, **details: Any) -> Device:
        """Change a device's details, and with `patient_id` whose it is."""
        _check_sharing(replace(self.in_service(device_id), **details))
        if "patient_id" in details:
            self._hand(self.devices[device_id], details.pop("patient_id"), by or "", None)
        if details:
            self.devices.change(self.devices[device_id], "edited", by, **details)
        self.on_device(self.devices[device_id], by)
        return self.devices[device_id]

    def assign(
        self, device_id: str, patient_id: str | None, by: str, since: datetime | None = None
    ) -> Device:
        """Make a device's readings one patient's from now on, or nobody's."""
        self._hand(self.in_service(device_id), patient_id, by, since)
        self.on_device(self.devices[device_id], by)
        return self.devices[device_id]

    def retire(self, device_id: str, by: str) -> Device:
        device = self.assign(device_id, None, by)
        device = self.devices.change(device, "retired", by, retired=self._clock.moment())
        self.on_device(device, by)
        return device

    def in_service(self, device_id: str) -> Device:
        device = self.devices[device_id]
        if device.retired:
            raise ConflictError("this device has been retired")
        return device

    def devices_of(self, patient_id: str) -> list[Device]:
        return [device for device in self.devices if device.patient_id == patient_id]

    def _hand(
        self, device: Device, patient_id: str | None, by: str, since: datetime | None
    ) -> None:
        if patient_id is not None:
            self.admitted(patient_id)
        if patient_id != device.patient_id:
            self.assignments.hand(device.id, patient_id, self._clock.moment(), since, by)
            self.devices.change(device, "assigned", by, patient_id=patient_id)

    def _unmerged(self, patient_id: str) -> Patient:
        patient = self.patients[patient_id]
        if patient.merged_into:
            raise ConflictError(f"this record has been merged into {patient.merged_into}")
        return patient

    def _put(
        self, patient: Patient, action: str, by: str | None, note: str | None = None
    ) -> Patient:
        before = self.patients.get(patient.id)
        if before is None or before.birth_date != patient.birth_date:
            _check_birth_date(patient.birth_date, self._clock.moment().date())
        patient = self.patients.put(self.beds.place(patient, before, by), action, by, note)
        self.on_patient(patient, by)
        return patient


def _combined(kept: Patient, duplicate: Patient) -> Patient:
    """Return the kept record with its gaps filled. The present stay is whichever is still open."""
    present, other = kept, duplicate
    if kept.discharged and not duplicate.discharged:
        present, other = duplicate, kept
    stays = [*kept.earlier_stays, *duplicate.earlier_stays]
    if other.discharged and other.discharged <= present.admitted:
        stays.append(Stay(other.admitted, other.discharged))
    overlapping = not other.discharged and not present.discharged
    place = other if overlapping and not present.bed else present
    named = duplicate if kept.unidentified else kept
    orders = {
        name: getattr(other.care, name)
        for name, usual in asdict(USUAL_CARE).items()
        if getattr(present.care, name) == usual
    }
    return replace(
        present,
        id=kept.id,
        name=named.name,
        unidentified=named.unidentified,
        ward=place.ward,
        bed=place.bed,
        admitted=min(present.admitted, other.admitted) if overlapping else present.admitted,
        earlier_stays=tuple(sorted(stays, key=lambda stay: stay.discharged)),
        care=replace(present.care, **orders) if overlapping else present.care,
        carers=tuple(dict.fromkeys(present.carers + other.carers * overlapping)),
        standby=present.standby or other.standby,
        limits=other.limits | present.limits if overlapping else present.limits,
        **{field: getattr(kept, field) or getattr(duplicate, field) for field in _IDENTITY},
    )


def _in_letters(number: int) -> str:
    """Count A to Z, then AA: a number in a name could be taken for a bed."""
    rest, last = divmod(number, len(ascii_uppercase))
    return (_in_letters(rest - 1) if rest else "") + ascii_uppercase[last]


def _check_sharing(device: Device) -> None:
    if device.shared and (device.patient_id or device.interval_s):
        raise ConflictError("a shared device gives spot readings, and has no patient of its own")


def _check_birth_date(born: date | None, today: date) -> None:
    if born is not None and not today.year - 130 <= born.year <= today.year + 1:
        raise InvalidError(f"the birth date {born} cannot be right")
    if born is not None and born > today + timedelta(days=1):
        raise InvalidError(f"the birth date {born} is in the future")
