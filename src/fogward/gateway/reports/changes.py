"""What people did for a patient in a shift, in a line each."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from fogward.domain.care import Care
from fogward.domain.limits import Limit, limits_for
from fogward.domain.measures import ALL_MEASURES
from fogward.domain.records import Correction, Note, Patient
from fogward.domain.time import moment, span
from fogward.gateway.reports.sources import Sources
from fogward.gateway.reports.words import place
from fogward.store.lookback import Version

Kind = Literal["movement", "standby", "limits", "care", "identity", "correction", "note"]


class Entry(Struct):
    time: datetime
    kind: Kind
    text: str
    by: str | None
    reason: str | None = None


def entries(sources: Sources, versions: list[Version], since: float) -> list[Entry]:
    """Return the changes to a patient's record and chart, and their notes, oldest first."""
    patient_id = versions[-1].patient.id
    found = [
        Entry(moment(new.time), kind, text, new.by, new.note)
        for old, new in zip([None, *versions], versions, strict=False)
        if new.time >= since
        for kind, text in _differences(old.patient if old else None, new)
    ]
    for fix in sources.queries.corrections([patient_id]):
        if fix.time.timestamp() >= since and not fix.merge:
            text = _correction(sources, fix, patient_id)
            found.append(Entry(fix.time, "correction", text, fix.by, fix.reason))
    for note in sources.queries.filed(Note, patient_id, since=since):
        if not note.withdrawn:
            corrected = f"corrected by {note.earlier[-1].corrected.by}" if note.earlier else None
            found.append(Entry(note.time, "note", note.text, note.by, corrected))
    return sorted(found, key=lambda entry: entry.time)


def care_flags(care: Care) -> list[str]:
    """Say how a patient's care differs from the usual."""
    flags = {
        "Comfort care: alarms off": care.comfort,
        "SpO2 scale 2": care.spo2_scale == 2,
        "Pregnant": care.pregnant,
        f"Observe every {span(care.observe_every_s or 0)}": care.observe_every_s,
    }
    if care.observe is not None:
        only = ", ".join(ALL_MEASURES[name].label for name in care.observe)
        flags[f"Observe only {only}" if only else "No routine observations"] = True
    return [flag for flag, applies in flags.items() if applies]


def _differences(old: Patient | None, version: Version) -> Iterator[tuple[Kind, str]]:
    new = version.patient
    where = place(new.ward, new.bed)
    if old is None or (old.discharged and not new.discharged):
        yield "movement", f"{'Readmitted' if old else 'Admitted'}: {where}"
        return
    if new.discharged and not old.discharged:
        yield "movement", f"Discharged from {place(old.ward, old.bed)}"
        return
    if (old.ward, old.bed) != (new.ward, new.bed):
        wards = (None, None) if old.ward == new.ward else (old.ward, new.ward)
        yield "movement", f"Moved from {place(wards[0], old.bed)} to {place(wards[1], new.bed)}"
    if version.action == "merged":
        yield "identity", "A duplicate record was merged into this one"
    if old.name != new.name:
        yield "identity", f"Renamed from {old.name}"
    if new.standby and new.standby != old.standby:
        planned_s = (new.standby.until - new.standby.since).total_seconds()
        yield "standby", f"Standby for up to {span(planned_s)}"
    elif old.standby and not new.standby:
        yield "standby", f"Standby ended after {span(version.time - old.standby.since.timestamp())}"
    if old.care != new.care:
        yield "care", f"Care set to: {'; '.join(care_flags(new.care)) or 'usual'}"
    age = new.age(moment(version.time).date())
    before, after = (limits_for(age, each.limits, each.care) for each in (old, new))
    for name in sorted({*old.limits, *new.limits}):
        if moved := _limit_change(before[name], after[name]):
            yield "limits", f"{ALL_MEASURES[name].label} limits: {moved}"


def _limit_change(old: Limit, new: Limit) -> str:
    def say(bound: float | None) -> str:
        return "none" if bound is None else f"{bound:g}"

    return ", ".join(
        f"{side.replace('_', ' ')} {say(bound)} → {say(getattr(new, side))}"
        for side, bound in asdict(old).items()
        if bound != getattr(new, side)
    )


def _correction(sources: Sources, fix: Correction, patient_id: str) -> str:
    readings = f"{fix.readings} reading{'s' * (fix.readings != 1)}"
    what = " and ".join([readings] * bool(fix.readings) + ["waveforms"] * bool(fix.chunks))
    if fix.origin == patient_id:
        other = sources.patients.get(fix.target)
        return f"{what} moved to {other.name}" if other else f"{what} marked as entered in error"
    other = sources.patients.get(fix.origin)
    return f"{what} moved here from {other.name}" if other else f"{what} restored"
