"""Takes from a patient's chart what is to be shared. At a hub, `gateway` is the view of a site."""

import asyncio
import re
from collections.abc import Iterable

from fogward.domain import shares
from fogward.domain.errors import ConflictError, InvalidError, NotFoundError
from fogward.domain.examinations import OUTCOMES, Examination
from fogward.domain.heart_sound import RATE, Stretch
from fogward.domain.measures import MEASURES
from fogward.domain.records import Patient
from fogward.domain.shares import LONGEST_S, MOST_LINES, Line, Section, Snapshot, Span
from fogward.domain.time import DAY
from fogward.gateway.gateway import Gateway
from fogward.gateway.reports.words import alarm_title
from fogward.gateway.stethoscope import views
from fogward.gateway.views import Latest, Tile

_WAV_HEADER_BYTES = 44
_LEVELS = {-2: "Critically low", -1: "Low", 1: "High", 2: "Critically high"}
_LEFT_OUT = "[left out]"


async def packed(
    gateway: Gateway,
    patient: Patient,
    content: shares.Sound | shares.Ecg | shares.Case,
    *,
    named: bool,
) -> bytes:
    """No date of birth, record number, bed, device or id goes with it, even when the name does."""
    now = gateway.clock.moment()
    age = patient.age(now.astimezone(gateway.site.zone).date())
    if isinstance(content, shares.Case) and not named:
        _leave_out_name(content, patient)
    snapshot = Snapshot(
        taken=now,
        name=patient.name if named else None,
        # An exact age would give the date of birth.
        age=None if age is None else max(0, int(age) if age >= 2 else round(age * 52) / 52),
        sex=patient.sex,
        content=content,
    )
    return await asyncio.to_thread(shares.pack, snapshot)


def sound(gateway: Gateway, patient_id: str, recording_id: str) -> shares.Sound:
    """Of a long recording, take the minute around what drove the verdict. Call it on a thread."""
    queries = gateway.store.queries
    examination, at = views.find(queries, patient_id, recording_id)
    recording = views.view_all(queries, [examination])[0].recordings[at]
    if recording.withdrawn:
        raise ConflictError(f"{recording.withdrawn.by} has withdrawn this recording")
    report = recording.report
    middle = (report.stretch.start + report.stretch.end) / 2 if report.stretch else 0
    start = max(0, int(min(middle - LONGEST_S / 2, report.duration - LONGEST_S)))
    samples = views.wav_of(queries, patient_id, recording_id)[_WAV_HEADER_BYTES:]

    def marks(times: Iterable[float]) -> list[float]:
        return [round(time - start, 3) for time in times if 0 <= time - start <= LONGEST_S]

    def spans(parts: Iterable[Stretch]) -> list[Span]:
        cut = (Span(max(0, one.start - start), min(LONGEST_S, one.end - start)) for one in parts)
        return [each for each in cut if each.start < each.end]

    return shares.Sound(
        site=recording.site,
        time=recording.time,
        result=recording.result,
        reviewed=recording.review is not None,
        heart_rate=report.heart_rate,
        processing=recording.processing,
        whole_s=report.duration,
        stretch=next(iter(spans(filter(None, [report.stretch]))), None),
        skipped=spans(report.skipped),
        s1=marks(report.s1),
        s2=marks(report.s2),
        samples=samples[2 * RATE * start : 2 * RATE * (start + LONGEST_S)],
    )


async def ecg(
    gateway: Gateway, patient_id: str, since: float, until: float, device_id: str | None
) -> shares.Ecg:
    """Take one source's ECG: the one named, or else the one with the longest run."""
    if not 0 < until - since <= LONGEST_S + 0.01:
        raise InvalidError(f"since must be before until, by {LONGEST_S} s at most")
    runs = await gateway.review.strip(patient_id, since, until)
    runs = [run for run in runs if run.device_id == (device_id or runs[0].device_id)]
    if not runs:
        raise NotFoundError("no ECG is stored at that time")
    shared = [
        shares.Run(
            time=run.time,
            fs=run.fs,
            samples=run.samples,
            beats=[shares.Beat(beat.time, beat.type) for beat in run.beats],
            unreadable=[(start, end) for start, end in run.unreadable],
        )
        for run in runs[: shares.MOST_RUNS]
    ]
    return shares.Ecg(since=since, seconds=min(LONGEST_S, until - since), runs=shared)


async def case(gateway: Gateway, patient_id: str) -> shares.Case:
    """Notes stay behind: they are free text, and name people."""
    queries, now = gateway.store.queries, gateway.clock.now()
    tile = gateway.board.tile(patient_id) if patient_id in gateway.monitor.patients else None
    _, trends = await asyncio.to_thread(queries.trends, patient_id, now - DAY, now, 1440)
    findings = await gateway.review.findings(patient_id, now - DAY, now)
    examinations = await asyncio.to_thread(queries.filed, Examination, patient_id, limit=3)
    vitals = []
    for name, measure in MEASURES.items():
        latest, steps = tile.vitals.get(name) if tile else None, trends.get(name)
        if not latest and not steps:
            continue
        ends = [min(one.low for one in steps), max(one.high for one in steps)] if steps else []
        vital = shares.Vital(
            label=measure.label,
            value=_say(name, latest) if latest else None,
            time=latest.time if latest else None,
            remark=_remark(latest) if latest else None,
            range=" to ".join(dict.fromkeys(_words(measure.say(end)) for end in ends)) or None,
        )
        vitals.append(vital)
    record = [
        Line(f"{fact.detail.title}: {fact.detail.words()}", fact.time)
        for fact in gateway.record.of(patient_id)
    ]
    alarms = [
        Line(f"{alarm_title(alarm.kind)} ({alarm.priority} priority)", alarm.started)
        for alarm in gateway.alarms.open()
        if alarm.patient_id == patient_id
    ]
    found = [
        Line(f"ECG: {alarm_title(each.kind)}", each.start)
        for each in reversed(findings)
        if not each.rejected
    ]
    heard = [
        Line(f"Heart sounds: {OUTCOMES[each.result]}", each.time)
        for each in examinations
        if each.result
    ]
    summary = [Line(_standing(tile)), Line(gateway.record.allergies(patient_id).words[:4000])]
    sections = {
        "Summary": summary,
        "Open alarms": alarms,
        "Findings": heard + found,
        "Health record": record,
    }
    return shares.Case(vitals=vitals, sections=[_section(*each) for each in sections.items()])


def _standing(tile: Tile | None) -> str:
    if tile is None:
        return "Not being monitored"
    if tile.care.comfort:
        return "In comfort care: every alarm is turned off"
    if (score := tile.news2) is None:
        return "No NEWS2"
    if score.missing:
        return f"NEWS2 at least {score.total}, with {len(score.missing)} of its signs missing"
    return f"NEWS2 {score.total}"


def _say(name: str, latest: Latest) -> str:
    value = latest.value
    return _words(MEASURES[name].say(value) if isinstance(value, float) else str(value))


def _words(said: str) -> str:
    return {"True": "Yes", "False": "No"}.get(said, said)


def _remark(latest: Latest) -> str | None:
    return "Too old to count" if latest.state == "expired" else _LEVELS.get(latest.level)


def _section(title: str, lines: list[Line]) -> Section:
    more = [Line(f"{len(lines) - MOST_LINES} more are left out")] * (len(lines) > MOST_LINES)
    return Section(title, lines[:MOST_LINES] + more)


def _leave_out_name(case: shares.Case, patient: Patient) -> None:
    """Someone may have typed it into the health record."""
    known = [word for word in re.split(r"[\s,.\-]+", patient.name) if len(word) > 2]
    known += filter(None, [patient.name, patient.record_number])
    either = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)({either})(?!\w)", re.IGNORECASE)
    for section in case.sections:
        for line in section.lines:
            line.text = pattern.sub(_LEFT_OUT, line.text)[:4200]
