"""Makes a running gateway let go of a patient who is being erased."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass

from fogward.care.alarms import AlarmBook
from fogward.domain.bluetooth import Pairing
from fogward.domain.erasure import Erasure, Span
from fogward.domain.errors import ConflictError
from fogward.domain.records import Correction, Patient
from fogward.gateway.adapters.hl7_feeds import Feeds
from fogward.gateway.fever.book import FeverBook
from fogward.gateway.intake import Intake
from fogward.gateway.messages.directory import Directory
from fogward.gateway.registry import Registry
from fogward.security.accounts import Accounts
from fogward.store.store import Store


@dataclass
class Memory:
    store: Store
    registry: Registry
    accounts: Accounts
    alarms: AlarmBook
    intake: Intake
    directory: Directory
    feeds: Feeds
    fevers: FeverBook
    forgetters: list[Callable[[str], None]]
    """Each drops what it holds on a patient outside its table."""

    def erasable(self, patient_id: str) -> Patient:
        """Return the patient, unless erasing them would end care that is going on."""
        patient = self.registry.patients[self.registry.chartable(patient_id)]
        if not patient.discharged:
            raise ConflictError("only a patient who has been discharged can be erased")
        if patient_id in self.fevers.followed:
            raise ConflictError("this patient's fever is still followed at home; end that first")
        if self.alarms.of(patient_id):
            raise ConflictError("this patient still has an open alarm; close it first")
        if len(self.store.tables[Correction.__name__]):
            raise ConflictError("a correction is being carried out; try again in a minute")
        return patient

    def ids(self) -> list[str]:
        return [each.id for table in self.store.tables.values() for each in table]

    def holds(self, ids: Collection[str]) -> bool:
        return any(table.get(each) for table in self.store.tables.values() for each in ids)

    def forget(self, step: Erasure, erased: Collection[str]) -> None:
        """Drop the patient, and the records with these ids. The store refuses to save them anew."""
        charts, gone = set(step.charts), set(erased)
        self._wind_up(charts, gone, step.by)
        for name, table in self.store.tables.items():
            for each in table:
                theirs = getattr(each, "patient_id", None) in charts and name != "Hl7Feed"
                if theirs or each.id in gone:
                    table.forget(each.id)
        for chart in charts:
            self.fevers.followed.pop(chart, None)
            for forget in (self.intake.last.forget, *self.forgetters):
                forget(chart)
        self.registry.index_again()
        self.accounts.index_again()

    def refuse_resends(self, spans: Collection[Span], *, just_erased: bool) -> None:
        """A device's last messages may be the patient's too."""
        by_device = defaultdict(set)
        for device_id, first, last in spans:
            by_device[device_id].add((first, last))
        known = self.intake.timing.erased
        for device_id, times in by_device.items():
            known[device_id] = sorted({*known.get(device_id, ()), *times})
        for device_id in by_device if just_erased else ():
            self.intake.last.forget(device_id)
        pairings = self.store.tables[Pairing.__name__]
        for each in pairings:
            if just_erased and each.device_id in by_device and each.last_record:
                pairings.change(each, "erased", last_record=None)

    def _wind_up(self, charts: set[str], gone: set[str], by: str) -> None:
        """A gateway that was restored may still have them admitted, with devices and alarms."""
        registry = self.registry
        for patient in filter(None, map(registry.patients.get, charts)):
            registry.discharge(patient.id, by)
            self.alarms.withdraw(patient.id, "patient erased", by)
            if self.directory.steps((patient.id, None)):
                self.directory.set_circle((patient.id, None), [], by)
        for device in registry.devices:
            if device.patient_id in charts:
                registry.assign(device.id, None, by)
        for feed in self.feeds.all():
            if feed.record.id in gone and not self.feeds.device(feed).retired:
                registry.retire(feed.record.device_id, by)
        self.feeds.review()
        pairings = self.store.tables[Pairing.__name__]
        for each in pairings:
            if each.user_patient_id in charts:
                pairings.change(each, "erased", by, user=None, user_patient_id=None)
