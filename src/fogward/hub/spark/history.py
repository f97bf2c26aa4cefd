"""A site's patients as its gateway knew them at any moment."""

from bisect import bisect_right
from typing import NamedTuple

import msgspec

from fogward.domain.limits import Limit, limits_for
from fogward.domain.records import Patient
from fogward.domain.time import DAY, moment
from fogward.store.queries import Queries


class Known(NamedTuple):
    patient: Patient | None
    age: float | None
    limits: dict[str, Limit]


NOBODY = Known(None, None, limits_for(None))


class History:
    def __init__(self, queries: Queries) -> None:
        self._queries = queries
        self._versions: dict[str, tuple[list[float], list[Patient]]] = {}
        self._known: dict[tuple[str, int, float], Known] = {}

    def is_patient(self, chart: str) -> bool:
        """Other charts hold what waits to be placed, or was entered in error."""
        return self._queries.record(Patient, chart) is not None

    def at(self, patient_id: str, time: float) -> Known:
        """Before a patient's admission, they are as they were admitted."""
        if patient_id not in self._versions:
            events = self._queries.history(patient_id) if self.is_patient(patient_id) else []
            patients = [msgspec.json.decode(event.body, type=Patient) for event in events]
            self._versions[patient_id] = [event.time for event in events], patients
        times, patients = self._versions[patient_id]
        if not patients:
            return NOBODY
        version = bisect_right(times, time, lo=1) - 1
        key = patient_id, version, time // DAY
        if key not in self._known:
            patient = patients[version]
            age = patient.age(moment(time).date())
            self._known[key] = Known(patient, age, limits_for(age, patient.limits, patient.care))
        return self._known[key]
