"""The one answer to "may they see this patient?", and what follows for alarms and devices."""

from datetime import datetime

from msgspec.structs import replace

from fogward.domain.messages import Contact
from fogward.domain.reach import Reach
from fogward.domain.records import Alarm, Patient
from fogward.gateway.gateway import Gateway
from fogward.gateway.views import Ward
from fogward.security.accounts import Principal


def may_see(gateway: Gateway, who: Principal, patient_id: str) -> bool:
    """At a hub, `gateway` is the view of the patient's site."""
    return who.may("view") and Sight(gateway, who.reach).patient(patient_id)


class Sight:
    """What a reach takes in at one site, as its patients are placed now."""

    def __init__(self, gateway: Gateway, reach: Reach) -> None:
        self._registry, self._directory = gateway.registry, gateway.messages.directory
        copy = gateway.site.part == "copy"
        reach = reach.at(gateway.store.log.site_id) if copy else reach
        if reach.opened:
            kept = filter(None, map(self._kept, reach.opened))
            reach = replace(reach, opened=frozenset(each.id for each in kept))
        self.reach, self.whole = reach, not reach.limited

    def patient(self, patient_id: str | None) -> bool:
        """What is about no patient is everyone's. A duplicate goes with the record that is kept."""
        if self.whole or patient_id is None:
            return True
        kept = self._kept(patient_id)
        return kept is not None and self.reach.sees(kept)

    def device(self, device_id: str | None) -> bool:
        """A device goes with its patient, and a spare one with those who have no ward."""
        device = self._registry.devices.get(device_id or "")
        if device and device.patient_id:
            return self.patient(device.patient_id)
        return self.reach.has_ward(None)

    def message(self, device_id: str, time: datetime) -> bool:
        """What a device sent stays with whoever had the device then."""
        owner, _ = self._registry.assignments.owner(device_id, time.timestamp())
        return self.device(device_id) and self.patient(owner)

    def alarm(self, alarm: Alarm) -> bool:
        if alarm.patient_id:
            return self.patient(alarm.patient_id)
        # A hub's alarm about a site has that site for its device. Elsewhere no site is left out.
        at_hand = alarm.device_id is None or self.reach.has_site(alarm.device_id)
        return at_hand and self.device(alarm.device_id)

    def alarms(self, alarms: list[Alarm]) -> list[Alarm]:
        return alarms if self.whole else list(filter(self.alarm, alarms))

    def patients(self) -> list[Patient]:
        return [each for each in self._registry.patients if self.patient(each.id)]

    def contacts(self) -> list[Contact]:
        """Leave out the families of patients who are out of reach."""
        hidden = self._directory.only_behind(lambda each: not self.patient(each))
        return [each for each in self._directory.contacts if each.id not in hidden]

    def ward(self, ward: Ward) -> Ward:
        return replace(ward, tiles=[tile for tile in ward.tiles if self.patient(tile.id)])

    def _kept(self, patient_id: str) -> Patient | None:
        patient = self._registry.patients.get(patient_id)
        return self._kept(patient.merged_into) if patient and patient.merged_into else patient
