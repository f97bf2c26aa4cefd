"""The ward's present state: every admitted patient and every device, and their alarms."""

import logging
from collections.abc import Callable, Mapping
from operator import attrgetter

from fogward.analysis.ecg import rules as ecg_rules
from fogward.analysis.ecg.rules import EcgState
from fogward.analysis.sensor_rules import SensorState
from fogward.analysis.tracks import Source
from fogward.care.alarms import AlarmBook
from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.fevers import FEVER_ALARMS
from fogward.domain.home import CALLS, FALLS
from fogward.domain.limits import Limit, limits_for
from fogward.domain.measures import MEASURES, WATCHED_OTHERS
from fogward.domain.records import Alarm, Device, Patient
from fogward.domain.time import LATE_AFTER, Clock
from fogward.domain.wearables import Calibration
from fogward.gateway.device_watch import DeviceWatch
from fogward.gateway.models.in_use import InUse
from fogward.gateway.patient_watch import PatientWatch
from fogward.gateway.registry import Registry
from fogward.gateway.risk_stage import RiskStage
from fogward.gateway.waiting import spot_readings
from fogward.store.queries import Queries
from fogward.store.rows import DERIVED, HISTORY, Envelope, millis

logger = logging.getLogger(__name__)

_RESTORED_READINGS = 3
_WATCHED = (*MEASURES, *WATCHED_OTHERS)
_DERIVED_INTERVAL_S = 2.0


class Monitor:
    def __init__(self, registry: Registry, alarms: AlarmBook, models: InUse, clock: Clock) -> None:
        self._registry, self._alarms, self._clock = registry, alarms, clock
        self.patients: dict[str, PatientWatch] = {}
        self.devices: dict[str, DeviceWatch] = {}
        self.models = models
        self.risk = RiskStage(self.patients, models, clock)
        self.recovering = True
        """After a start, what is unknown is left as it was until the waveform stage catches up."""
        self.waiting_version = 0
        """Changes whenever the readings that wait to be placed do."""
        self.failed = float("-inf")
        """When judging a patient last failed, on the steady clock."""
        self.on_change: Callable[[], None] = lambda: None
        alarms.place_of = lambda patient_id: attrgetter("ward", "bed")(
            registry.patients[patient_id]
        )
        for patient in registry.patients:
            self._follow_patient(patient, None)
        for device in registry.devices:
            self._follow_device(device, None)
        registry.on_patient, registry.on_device = self._patient_changed, self._follow_device

    def recall(self, chart: str, queries: Queries) -> None:
        """Take a patient's last readings, or a shared device's waiting ones, from the store."""
        now = self._clock.now()
        if device := self.devices.get(chart):
            device.battery.recall(queries, chart)
        if device and device.device.shared:
            device.unplaced.clear()
            for each in spot_readings(queries, device.device, now):
                device.note_unplaced(each.time, each.arrived, {each.measure: each.number})
            self._review_device(device)
        if watch := self.patients.get(chart):
            self._recall_readings(watch, queries, now)
            watch.risk.start_again()
            self.review_patient(watch)
        self.waiting_version += 1
        self.on_change()

    def forget(
        self, chart: str, gone: set[tuple[str, int]], device_id: str | None, *, ecg: bool
    ) -> set[str]:
        """Drop readings, given by measure and time in ms. Return the NEWS2 parameters lost."""
        watch = self.patients.get(chart)
        if watch is None:
            return set()
        watch.risk.rules.corrected()
        if ecg:
            watch.ecg = {
                key: state for key, state in watch.ecg.items() if device_id not in (None, key)
            }
        return watch.vitals.forget(lambda track: (track.measure.name, millis(track.time)) in gone)

    def merge(self, duplicate_id: str, kept_id: str) -> None:
        """Carry a duplicate's present state over, so that its alarms go on without a break."""
        if duplicate := self.patients.get(duplicate_id):
            kept = self.patients.setdefault(kept_id, PatientWatch(self._registry.patients[kept_id]))
            kept.vitals.absorb(duplicate.vitals)
            kept.ecg |= duplicate.ecg

    def _recall_readings(self, watch: PatientWatch, queries: Queries, now: float) -> None:
        patient_id, stays = watch.patient.id, watch.patient.earlier_stays
        since, until = stays[-1].discharged.timestamp() if stays else 0, now + LATE_AFTER
        readings = queries.last_readings(patient_id, since, until, _RESTORED_READINGS, _WATCHED)
        for reading in readings:
            known = self.devices.get(reading.source)
            source = known.source if known else Source()
            if reading.flags & DERIVED:
                derive = _derived if reading.measure == "heart_rate" else self._ppg
                source = derive(reading.source)
            if source.uncalibrated and reading.measure == "spo2":
                continue  # Only its lows are kept, so the last of them is not the last known.
            numbers = {reading.measure: reading.number}
            watch.vitals.take(source, reading.time, reading.arrived, numbers)

    def take(self, source: Source, message: Envelope, numbers: Mapping[str, float | None]) -> None:
        """Follow one message. If it calls for an alarm now, that joins the same transaction."""
        watch = self.patients.get(message.patient_id or "")
        if watch and watch.vitals.take(source, message.time, message.arrived, numbers):
            self.review_patient(watch)
        elif message.patient_id is None and source.interval_s is None:
            self._wait(self.devices[message.source], message, numbers)

    def take_others(self, source: Source, message: Envelope, numbers: Mapping[str, float]) -> None:
        """Hold the other measures that have limits against them. None waits to be placed."""
        if message.patient_id is not None:
            self.take(source, message, {n: numbers[n] for n in WATCHED_OTHERS if n in numbers})

    def take_derived(self, message: Envelope, numbers: Mapping[str, float]) -> None:
        if not message.flags & HISTORY:
            self.take(_derived(message.source), message, numbers)

    def take_ppg(
        self, message: Envelope, numbers: Mapping[str, float | None], interval_s: float
    ) -> None:
        if not message.flags & HISTORY:
            self.take(self._ppg(message.source, interval_s), message, numbers)

    def calibration(self, device_id: str) -> Calibration | None:
        """Safe to call from any thread."""
        watch = self.devices.get(device_id)
        return watch.device.spo2_calibration if watch else None

    def is_spot(self, alarm: Alarm) -> bool:
        """Say whether an alarm rests only on single readings, and so learns nothing by waiting."""
        watch, evidence = self.patients.get(alarm.patient_id or ""), alarm.evidence
        if watch is None or evidence is None or alarm.technical:
            return False
        names = {name for name, points in (evidence.points or {}).items() if points}
        if "heart_rate" in names:
            names.add("pulse_rate")
        now, names = self._clock.now(), names or {evidence.measure or ""}
        tracks = [t for t in watch.vitals.tracks() if t.measure.name in names and now < t.expires]
        return bool(tracks) and not any(track.streaming and track.counts for track in tracks)

    def sends_itself(self, message: Envelope, measure: str) -> bool:
        """Say whether a device is streaming its own number, which beats one from its PPG."""
        watch = self.patients.get(message.patient_id or "")
        return watch is not None and any(
            (track.measure.name, track.source.id) == (measure, message.source)
            and track.streaming
            and not track.source.from_ppg
            and message.arrived < track.expires
            for track in watch.vitals.tracks()
        )

    def take_sensor(self, patient_id: str, state: SensorState, *, late: bool) -> None:
        watch = self.devices.get(state.device_id)
        if watch and watch.device.patient_id == patient_id and not late:
            watch.sensors[state.signal] = state

    def sound(self, patient_id: str, kind: str, event: Condition) -> None:
        """Raise a latching alarm for what happened once. Even in comfort care it needs a person."""
        if (patient_id := self.kept_id(patient_id)) in self.patients:
            others: Verdicts = dict.fromkeys(self._alarms.of(patient_id), Sign.UNSURE)
            self._alarms.report(patient_id, patient_id, others | {kind: event})

    def kept_id(self, patient_id: str) -> str:
        """Return a patient's id after any merges. Safe to call from any thread."""
        patient = self._registry.patients.get(patient_id)
        return self.kept_id(patient.merged_into) if patient and patient.merged_into else patient_id

    def take_ecg(self, patient_id: str, state: EcgState) -> None:
        watch = self.patients.get(patient_id)
        before = watch and watch.ecg.get(state.device_id)
        if watch is None or (before and state.late and state.end < before.end):
            return
        watch.ecg[state.device_id] = state
        if not before or (state.ongoing, state.ended) != (before.ongoing, before.ended):
            self.review_patient(watch)

    def heart_rate_limit(self, patient_id: str) -> Limit:
        """Safe to call from any thread."""
        watch = self.patients.get(patient_id)
        return (watch.vitals.limits if watch else limits_for(None))["heart_rate"]

    def review(self, part: int, parts: int) -> None:
        """Judge a part of the ward by the time that has passed. Parts keep each call short."""
        watches = list(self.patients.values())[part::parts]
        self.risk.refresh(watches)
        for watch in watches:
            self.review_patient(watch)
        for device in list(self.devices.values())[part::parts]:
            self._review_device(device)

    def review_patient(self, watch: PatientWatch) -> None:
        now = self._clock.now()
        try:
            patient = watch.patient
            if why := watch.standby_ending(now):
                self._registry.end_standby(patient.id, None, why)
            elif not patient.care.comfort:
                self._report(patient.id, patient.id, watch.verdicts(now))
        except Exception:
            # One patient's fault must not leave the others unwatched.
            if self._clock.steady() - self.failed > LATE_AFTER:
                logger.exception("Judging patient %s failed.", watch.patient.id)
            self.failed = self._clock.steady()

    def follow_birthdays(self) -> None:
        for watch in self.patients.values():
            self._follow_patient(watch.patient, None)

    def set_clock_back(self, seconds: float) -> None:
        for watch in self.patients.values():
            watch.vitals.set_clock_back(seconds)
            watch.risk.shift(-seconds)
            watch.ecg.clear()
        for device in self.devices.values():
            device.sensors.clear()

    def _ppg(self, device_id: str, interval_s: float = _DERIVED_INTERVAL_S) -> Source:
        uncalibrated = self.calibration(device_id) is None
        return Source(device_id, interval_s, from_ppg=True, uncalibrated=uncalibrated)

    def _wait(
        self, watch: DeviceWatch, message: Envelope, numbers: Mapping[str, float | None]
    ) -> None:
        if watch.device.shared:
            watch.note_unplaced(message.time, message.arrived, numbers)
            self._review_device(watch)
        self.waiting_version += 1
        self.on_change()

    def _review_device(self, watch: DeviceWatch) -> None:
        device, now = watch.device, self._clock.now()
        patient = self.patients.get(device.patient_id or "")
        if device.shared and not device.retired:
            self._alarms.report(device.id, None, watch.sharing_verdicts(now))
        if patient is None or patient.patient.standby or patient.patient.care.comfort:
            return
        lost = patient.vitals.lost_signals(device.id, now)
        verdicts = watch.verdicts(lost, now, self._clock.steady())
        if state := patient.ecg.get(device.id):
            verdicts |= ecg_rules.device_verdicts(
                state, now, device.interval_s and watch.last_reading
            )
        self._report(device.id, device.patient_id, verdicts)

    def _report(self, subject: str, patient_id: str | None, verdicts: Verdicts) -> None:
        if self.recovering:
            verdicts = dict.fromkeys(self._alarms.of(subject), Sign.UNSURE) | verdicts
        self._alarms.report(subject, patient_id, verdicts)

    def _patient_changed(self, patient: Patient, by: str | None) -> None:
        self._follow_patient(patient, by)
        if watch := self.patients.get(patient.id):
            self.review_patient(watch)
        self.on_change()

    def _follow_patient(self, patient: Patient, by: str | None) -> None:
        if patient.discharged:
            self.patients.pop(patient.id, None)
            # A fever is still followed at home, and what it has raised since then stands.
            alarms = self._alarms.of(patient.id)
            later = [kind for kind in alarms if alarms[kind].started > patient.discharged]
            self._alarms.withdraw(patient.id, "patient discharged", by, FEVER_ALARMS.keys() & later)
            return
        watch = self.patients.get(patient.id) or PatientWatch(patient)
        watch.patient, watch.age = patient, patient.age(self._clock.moment().date())
        watch.vitals.configure(watch.age, patient.limits, patient.care)
        self.patients[patient.id] = watch
        if patient.care.comfort:
            self._alarms.withdraw(patient.id, "comfort care", by, but=(*CALLS, *FALLS))
        if patient.care.comfort or patient.standby:
            for device in self._registry.devices_of(patient.id):
                self._alarms.withdraw(
                    device.id, "standby" if patient.standby else "comfort care", by
                )

    def _follow_device(self, device: Device, by: str | None) -> None:
        before = self.devices.get(device.id)
        same_patient = before is not None and before.device.patient_id == device.patient_id
        if before and same_patient and before.device.interval_s == device.interval_s:
            before.device = device
        else:
            self.devices[device.id] = DeviceWatch.begin(device, self._clock.steady())
            if before:
                self.devices[device.id].battery = before.battery
        if before and before.device.shared and (device.retired or not device.shared):
            self._alarms.withdraw(device.id, "no longer shared", by)
        if before and not same_patient:
            self._alarms.withdraw(device.id, "device taken off the patient", by)
            if patient := self.patients.get(before.device.patient_id or ""):
                patient.ecg.pop(device.id, None)
        self.on_change()


def _derived(device_id: str) -> Source:
    return Source(f"{device_id}/ecg", _DERIVED_INTERVAL_S, derived=True)
