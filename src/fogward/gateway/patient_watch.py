"""Watches one patient: their readings, their ECG, their risk, their rounds and their time away."""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from fogward.analysis import risk_rules, schedule
from fogward.analysis.ecg import rules as ecg_rules
from fogward.analysis.ecg.pulse_check import PulseCheck
from fogward.analysis.ecg.rhythm import Person
from fogward.analysis.ecg.rules import EcgState
from fogward.analysis.schedule import Due
from fogward.analysis.vitals import VitalsAnalyser
from fogward.domain.conditions import Sign, Verdicts, worst
from fogward.domain.home import USUAL_SET
from fogward.domain.measures import MEASURES, WATCHED_OTHERS
from fogward.domain.records import Patient
from fogward.gateway.risk_watch import RiskWatch

AWAY_S = 10.0
"""A signal must have been gone this long for its return to end a standby. Unplugging flickers."""


@dataclass(slots=True)
class PatientWatch:
    patient: Patient
    age: float | None = None
    vitals: VitalsAnalyser = field(default_factory=VitalsAnalyser)
    ecg: dict[str, EcgState] = field(default_factory=dict)
    """By device."""
    risk: RiskWatch = field(default_factory=RiskWatch)
    has_phone: bool = False
    has_fever: bool = False
    _gone: dict[str, float] = field(default_factory=dict)
    _checks: dict[str, PulseCheck] = field(default_factory=lambda: defaultdict(PulseCheck))

    def person(self, now: float) -> Person:
        latest = self.vitals.latest(now)
        tracks = map(latest.get, ("systolic", "diastolic"))
        pressures = (track.good if track and now < track.expires else None for track in tracks)
        return Person(self.age, self.patient.sex, *pressures)

    def due(self, now: float) -> Due | None:
        """No round is made at home, so there only a care plan or a high score makes any due."""
        patient, care = self.patient, self.patient.care
        if (self.has_phone or self.has_fever) and not patient.bed and care.observe is None:
            care = replace(care, observe=USUAL_SET if care.observe_every_s else ())
        return schedule.next_due(self.vitals, care, patient.admitted.timestamp(), now)

    def verdicts(self, now: float) -> Verdicts:
        """A standby excuses missing data. It never silences data that does arrive."""
        verdicts = self.vitals.verdicts(now)
        limit = self.vitals.limits["heart_rate"]
        for state in self.ecg.values():
            shown = ecg_rules.patient_verdicts(state, limit, now)
            checked = self._checks[state.device_id].check(
                shown, self.vitals.tracks(), now, beating=state.is_beating(now)
            )
            for kind, verdict in checked.items():
                verdicts[kind] = worst(verdict, verdicts.get(kind, verdict))
        away = self.patient.standby is not None
        verdicts["observation_overdue"] = Sign.CLEAR if away else schedule.judge(self.due(now), now)
        # An alarm on the patient makes the advisory wait. One on the room must not.
        own = {kind: each for kind, each in verdicts.items() if not kind.startswith(WATCHED_OTHERS)}
        risk = self.risk.rules.judge(own, now) if self.vitals.scored else Sign.CLEAR
        if risk is not None:
            verdicts[risk_rules.KIND] = risk
        return verdicts

    def standby_ending(self, now: float) -> str | None:
        """Return why the patient's standby is over, if it is."""
        standby = self.patient.standby
        if standby is None:
            self._gone.clear()
            return None
        if not standby.since.timestamp() - 1 <= now < standby.until.timestamp():
            return "the time is up"
        # By measure, since the patient may come back to another device.
        signals: dict[str, bool] = {}
        for track in self.vitals.tracks():
            if track.streaming and track.measure.name in MEASURES:
                name, live = track.measure.name, now < track.expires and not track.late
                signals[name] = live or signals.get(name, False)
        for signal, present in signals.items():
            if not present:
                self._gone.setdefault(signal, now)
            elif now - self._gone.pop(signal, now) >= AWAY_S:
                return "the signal returned"
        return None
