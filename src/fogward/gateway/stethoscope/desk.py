"""Every change to a patient's heart sounds. Nothing is held in memory between changes."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from fogward.analysis.heart_sound import HeartSoundAnalyser
from fogward.analysis.heart_sound.judges import KIND
from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.examinations import (
    OUTCOMES,
    STETHOSCOPE,
    ChestSite,
    Examination,
    Outcome,
    Processing,
    SoundRecording,
)
from fogward.domain.heart_sound import RATE
from fogward.domain.records import Finding, Stamp
from fogward.domain.time import EARLIEST
from fogward.domain.verdicts import Answer, Clip, Excerpt, FindingVerdict, excerpt_id
from fogward.gateway.models.in_use import InUse
from fogward.gateway.record.book import RecordBook
from fogward.gateway.registry import Registry
from fogward.gateway.stethoscope import views
from fogward.gateway.stethoscope.listener import Listener
from fogward.gateway.stethoscope.views import KIND_PREFIX, ExaminationView, RecordingView, Verdicts
from fogward.gateway.verdicts import put_verdict, verdict_on
from fogward.store.store import Store

ONE_SITTING = timedelta(minutes=30)
MOST_RECORDINGS = 24


class Changed(Struct, kw_only=True):
    recording: RecordingView
    examination: ExaminationView
    repeat: bool = False
    """The patient had this sound already, so nothing was stored."""


class Stethoscope:
    """Each change is on disk when its call returns."""

    def __init__(self, store: Store, registry: Registry, book: RecordBook, models: InUse) -> None:
        self._store, self._registry, self._book = store, registry, book
        self._models, self.listener = models, Listener(models)
        self._one_at_a_time = asyncio.Lock()

    async def add(
        self,
        patient_id: str,
        file: AsyncIterable[bytes],
        site: ChestSite,
        by: str,
        *,
        time: datetime,
        processing: tuple[Processing, ...] = (),
        new_examination: bool = False,
    ) -> Changed:
        """Analyse a file, and put it in the examination that was going on at its time."""
        if time.timestamp() < EARLIEST:
            raise InvalidError(f"{time.date()} is too long ago to be when this was recorded")
        self._book.check(patient_id, None, time)
        heard = await self.listener.hear(file)

        def place() -> tuple[Examination, int, Verdicts, bool]:
            queries = self._store.queries
            earlier = queries.filed(Examination, patient_id)
            if repeat := _repeat(earlier, heard.digest, site):
                return *repeat, views.verdicts_in(queries, repeat[:1]), True
            going_on = None if new_examination else _going_on(earlier, time)
            examination = going_on or Examination(patient_id=patient_id, time=time)
            count = len(examination.recordings)
            recording = SoundRecording(
                id=f"{examination.id}-{count + 1}",
                site=site,
                time=time,
                by=by,
                digest=heard.digest,
                processing=processing,
                report=heard.report,
            )
            verdicts = views.verdicts_in(queries, [examination])
            return self._with(examination, count, recording, verdicts), count, verdicts, False

        async with self._changing():
            examination, at, verdicts, repeat = await asyncio.to_thread(place)
            self._registry.chartable(patient_id)
            if not repeat:
                clip = Clip(
                    signal=f"PCG {site}",
                    unit="NU",
                    time=time.timestamp(),
                    fs=RATE,
                    scale=heard.scale,
                    packed=heard.packed,
                )
                sound = Excerpt(id=excerpt_id(examination.recordings[at].id), clip=clip)
                self._store.log.put(sound, "recorded", by)
                self._store.log.put(examination, "recorded", by)
        return _changed(examination, at, verdicts, repeat=repeat)

    async def review(
        self, patient_id: str, recording_id: str, heard: Outcome | None, who: Stamp
    ) -> Changed:
        """Say what a recording really holds, or with None take that back."""
        return await self._revise(patient_id, recording_id, heard, who, withdraw=False)

    async def withdraw(self, patient_id: str, recording_id: str, why: Stamp) -> Changed:
        """Mark a recording as entered in error. Its label goes too: nobody knows whose it is."""
        return await self._revise(patient_id, recording_id, None, why, withdraw=True)

    async def _revise(
        self,
        patient_id: str,
        recording_id: str,
        heard: Outcome | None,
        stamp: Stamp,
        *,
        withdraw: bool,
    ) -> Changed:
        def revise() -> tuple[Examination, int, Verdicts]:
            examination, at = views.find(self._store.queries, patient_id, recording_id)
            recording = examination.recordings[at]
            if recording.withdrawn:
                raise ConflictError(f"{recording.withdrawn.by} has withdrawn this recording")
            verdicts = dict(views.verdicts_in(self._store.queries, [examination]))
            if heard or recording_id in verdicts:
                verdicts[recording_id] = _verdict(patient_id, recording, heard, stamp)
            if withdraw:
                recording = replace(recording, withdrawn=stamp)
            return self._with(examination, at, recording, verdicts), at, verdicts

        async with self._changing():
            examination, at, verdicts = await asyncio.to_thread(revise)
            self._registry.chartable(patient_id)
            if recording_id in verdicts:
                put_verdict(self._store, verdicts[recording_id])
            action = "withdrawn" if withdraw else "reviewed"
            self._store.log.put(examination, action, stamp.by, stamp.reason)
        return _changed(examination, at, verdicts)

    def _with(
        self, examination: Examination, at: int, recording: SoundRecording, verdicts: Verdicts
    ) -> Examination:
        """Put a recording in its place, and join the sites again."""
        recordings = (*examination.recordings[:at], recording, *examination.recordings[at + 1 :])
        results = [
            (each, views.result_of(each, verdicts)) for each in recordings if not each.withdrawn
        ]
        reports = [each.report for each, result in results if result == each.outcome]
        analyser = self._models.made(KIND, HeartSoundAnalyser)
        combined = analyser.combine(reports) if reports else None
        # What any one site shows stays in the result, whichever model judged it.
        found = {result for _, result in results} | {combined.verdict if combined else None}
        result = next((outcome for outcome in OUTCOMES if outcome in found), None)
        return replace(examination, recordings=recordings, combined=combined, result=result)

    @asynccontextmanager
    async def _changing(self) -> AsyncIterator[None]:
        """A change reads from the disk, so all before it must be there, a failed one too."""
        await self._models.ready(KIND)
        async with self._one_at_a_time:
            await self._store.log.saved()
            yield
            await self._store.log.saved()


def _repeat(
    earlier: list[Examination], digest: str, site: ChestSite
) -> tuple[Examination, int] | None:
    for examination in earlier:
        for at, recording in enumerate(examination.recordings):
            if recording.digest != digest or recording.withdrawn:
                continue
            if recording.site == site:
                return examination, at
            # A dead microphone gives the same silence at every site.
            if recording.report.usable:
                raise ConflictError(
                    f"this patient already has this sound, with {recording.site} as its site; "
                    "if that is wrong, withdraw it first"
                )
    return None


def _going_on(newest_first: list[Examination], time: datetime) -> Examination | None:
    for examination in newest_first:
        if any(abs(each.time - time) <= ONE_SITTING for each in examination.recordings):
            if len(examination.recordings) >= MOST_RECORDINGS:
                raise ConflictError(
                    f"an examination takes {MOST_RECORDINGS} recordings; begin a new one"
                )
            return examination
    return None


def _verdict(
    patient_id: str, recording: SoundRecording, heard: Outcome | None, stamp: Stamp
) -> FindingVerdict:
    finding = Finding(
        id=recording.id,
        patient_id=patient_id,
        device_id=STETHOSCOPE,
        kind=KIND_PREFIX + recording.outcome,
        start=recording.time,
        end=recording.time + timedelta(seconds=recording.report.duration),
        analyser=recording.report.model,
    )
    if heard and heard != recording.outcome:
        return replace(verdict_on(finding, "rejected", stamp), instead=KIND_PREFIX + heard)
    answer: Answer | None = "confirmed" if heard else None
    return verdict_on(finding, answer, stamp)


def _changed(
    examination: Examination, at: int, verdicts: Verdicts, *, repeat: bool = False
) -> Changed:
    shown = views.view(examination, verdicts)
    return Changed(recording=shown.recordings[at], examination=shown, repeat=repeat)
