"""Takes a person's verdict on a finding, and keeps with it a copy of what they judged."""

import asyncio
from collections.abc import Callable

import msgspec
import numpy as np

from fogward.domain.errors import NotFoundError
from fogward.domain.recordings import unit_of
from fogward.domain.records import Finding, Stamp
from fogward.domain.time import Clock
from fogward.domain.verdicts import Answer, Clip, Excerpt, FindingVerdict, excerpt_id, verdict_id
from fogward.gateway.ecg_review import findings as ecg_findings
from fogward.gateway.ecg_review.runs import runs_of
from fogward.store import waveforms
from fogward.store.queries import Queries
from fogward.store.store import Store

_AROUND_S = 10.0
_LONGEST_S = 60.0


def _ecg_excerpt(queries: Queries, finding: Finding) -> Excerpt | None:
    start = finding.start.timestamp()
    since = start - _AROUND_S
    until = min(
        since + _LONGEST_S, (finding.end.timestamp() if finding.end else np.inf) + _AROUND_S
    )
    chunks = queries.ecg(finding.patient_id, since, until)
    for run in runs_of([chunk for chunk in chunks if chunk.source == finding.device_id]):
        offset, samples = run.cut(since, until)
        if len(samples):
            packed, scale = waveforms.pack(samples.astype(np.float64).round(4), 1.0)
            time = float(run.time_at(np.array([offset]))[0])
            unit = unit_of("ecg", scale)
            clip = Clip(signal="ECG", unit=unit, time=time, fs=run.fs, scale=scale, packed=packed)
            return Excerpt(id=excerpt_id(finding.id), clip=clip)
    return None


_EXCERPTS: dict[str, Callable[[Queries, Finding], Excerpt | None]] = dict.fromkeys(
    ecg_findings.KINDS, _ecg_excerpt
)
"""How to copy what a finding rests on, by its kind. Another analyser adds its kinds here."""


async def give_verdict(
    store: Store,
    clock: Clock,
    patient_id: str,
    finding_id: str,
    answer: Answer | None,
    by: str,
    note: str | None = None,
) -> FindingVerdict:
    """Confirm or reject a finding, or with None withdraw the verdict. No alarm is changed."""
    queries = store.queries
    finding = await asyncio.to_thread(_finding, queries, patient_id, finding_id)
    excerpt = await asyncio.to_thread(_new_excerpt, queries, finding) if answer else None
    if excerpt:
        store.log.put(excerpt, "copied", by)
    return put_verdict(store, verdict_on(finding, answer, Stamp(clock.moment(), by, note)))


def verdict_on(finding: Finding, answer: Answer | None, stamp: Stamp) -> FindingVerdict:
    return FindingVerdict(
        id=verdict_id(finding.id),
        finding_id=finding.id,
        patient_id=finding.patient_id,
        device_id=finding.device_id,
        kind=finding.kind,
        start=finding.start,
        end=finding.end,
        analyser=finding.analyser,
        answer=answer,
        by=stamp.by,
        time=stamp.time,
        note=stamp.reason,
    )


def put_verdict(store: Store, verdict: FindingVerdict) -> FindingVerdict:
    store.log.put(verdict, verdict.answer or "withdrawn", verdict.by, verdict.note)
    return verdict


def verdicts_on(queries: Queries, patient_id: str, finding_id: str) -> list[FindingVerdict]:
    return verdict_history(queries, _finding(queries, patient_id, finding_id).id)


def verdict_history(queries: Queries, finding_id: str) -> list[FindingVerdict]:
    """Return every verdict that has been given on a finding, oldest first."""
    events = queries.history(verdict_id(finding_id))
    given = (event.body for event in events if event.action != "moved")
    return [msgspec.json.decode(body, type=FindingVerdict) for body in given]


def _finding(queries: Queries, patient_id: str, finding_id: str) -> Finding:
    finding = queries.record(Finding, finding_id)
    if finding is None or finding.patient_id != patient_id:
        raise NotFoundError(f"this patient has no finding with the id {finding_id!r:.60}")
    return finding


def _new_excerpt(queries: Queries, finding: Finding) -> Excerpt | None:
    """The first copy stands: by the time of a second verdict, the signal may be partly pruned."""
    copy = _EXCERPTS.get(finding.kind)
    if copy is None or queries.record(Excerpt, excerpt_id(finding.id)):
        return None
    return copy(queries, finding)
