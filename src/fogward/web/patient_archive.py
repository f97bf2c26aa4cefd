"""Writes all that is held on one patient as a zip, which is sent as it is made."""

from collections.abc import AsyncIterator, Iterator
from functools import partial
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from litestar import get
from litestar.params import FromPath
from litestar.response import Stream
from msgspec.structs import replace

from fogward.domain.examinations import Examination
from fogward.domain.recordings import SIGNAL_NAMES
from fogward.domain.records import Patient
from fogward.domain.time import HOUR, moment
from fogward.gateway.corrections import in_error
from fogward.gateway.exports import edf
from fogward.gateway.exports.tape import Tape
from fogward.gateway.exports.wfdb import Pipe
from fogward.gateway.stethoscope.views import wav_of
from fogward.store import belongings, signals
from fogward.store.queries import FOREVER, Queries
from fogward.store.rows import millis
from fogward.web.api.common import Request, TheGateway
from fogward.web.api.export import Sheet
from fogward.web.api.patients import PATIENT
from fogward.web.api.recordings import in_turn, on_export_thread
from fogward.web.csv_export import download
from fogward.web.fhir import replies
from fogward.web.fhir.feeds import Asking
from fogward.web.fhir.results import Results
from fogward.web.fhir.routes import asking_of
from fogward.web.fhir.search import Search

Files = AsyncIterator[tuple[str, AsyncIterator[bytes]]]

_FILE_S = 6 * HOUR
_SECRET = ("Credential", "Ticket")
_VERSIONS = "SELECT kind, time, action, actor, note, body FROM events WHERE record = ? ORDER BY id"
_PERIODS = f"""SELECT DISTINCT time / {millis(_FILE_S)} FROM waveforms
    WHERE patient = (SELECT key FROM names WHERE id = ?)"""
_README = b"""All that fogward holds on one patient.

record.fhir.json    The whole record, as a FHIR R4 bundle.
readings.csv        The vital signs, for a spreadsheet.
waveforms/          ECG and other signals as EDF+, up to six hours in a file.
heart-sounds/       Each recording, as WAV.
entered-in-error/   Readings and waveforms that were taken off the chart.
history.jsonl       Every version of every record, with who made it and why.
"""


@get(f"{PATIENT}/everything.zip", action="export_patient", media_type="application/zip")
async def export_patient(
    request: Request, gateway: TheGateway, patient_id: FromPath[str]
) -> Stream:
    """Stream one archive of the FHIR record, readings, waveforms, heart sounds and history."""
    patient = gateway.registry.patients[gateway.registry.chartable(patient_id)]
    return Stream(
        _write(await asking_of(request), patient),
        media_type="application/zip",
        headers=download(f"everything-{patient_id[-6:]}.zip"),
    )


async def _write(asking: Asking, patient: Patient) -> AsyncIterator[bytes]:
    """Give the zip's pieces. Its directory comes last, so one that is cut short does not open."""
    pipe = Pipe()
    with ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        async for name, pieces in _files(asking, patient):
            with archive.open(name, "w", force_zip64=True) as file:
                async for piece in pieces:
                    await on_export_thread(partial(file.write, piece))
                    if packed := pipe.drain():
                        yield packed
    yield pipe.drain()


async def _files(asking: Asking, patient: Patient) -> Files:
    sources, queries = asking.sources, asking.sources.queries
    yield "README.txt", in_turn(iter([_README]))
    empty = replies.bundle(moment(sources.now), {}, None, [])
    everything = Results(asking, Search.everything(patient.id, [], sources))
    yield "record.fhir.json", replies.streamed(empty, everything)
    yield "history.jsonl", in_turn(_history(queries, patient.id))
    for folder, chart in (("", patient.id), ("entered-in-error/", in_error(patient.id))):
        sheet = Sheet(sources, replace(patient, id=chart), asking.gateway.store.log.names.ids)
        rows = sheet.parts(0, millis(FOREVER))
        yield f"{folder}readings.csv", (text.encode() async for text in rows)
        for number, series in enumerate(
            await on_export_thread(partial(_series, queries, chart)), 1
        ):
            tape = await on_export_thread(partial(Tape, queries, series))
            name = f"{number:03}_{series.signal}_{sources.local(series.since):%Y%m%d_%H%M%S}"
            yield (
                f"{folder}waveforms/{name}.edf",
                in_turn(edf.write(tape, asking.gateway.site.zone)),
            )
    for examination in await on_export_thread(lambda: queries.filed(Examination, patient.id)):
        for each in examination.recordings:
            sound = map(partial(wav_of, queries, patient.id), [each.id])
            yield f"heart-sounds/{each.id}_{each.site}.wav", in_turn(sound)


def _series(queries: Queries, chart: str) -> list[signals.Series]:
    """A chunk that begins in one period may end in the next."""
    periods = {first + more for (first,) in queries.rows(_PERIODS, (chart,)) for more in (0, 1)}
    return [
        series
        for start in sorted(number * _FILE_S for number in periods)
        for series in signals.series_in(queries, chart, start, start + _FILE_S, SIGNAL_NAMES)
    ]


def _history(queries: Queries, patient_id: str) -> Iterator[bytes]:
    found = belongings.find(queries, belongings.charts_of(queries, patient_id))
    for record_id in dict.fromkeys([*found.first, *found.later]):
        for kind, time, action, by, note, body in queries.rows(_VERSIONS, (record_id,)):
            if kind not in _SECRET:
                head = {"kind": kind, "time": moment(time / 1000), "action": action, "by": by}
                yield (
                    msgspec.json.encode(head | {"note": note, "record": msgspec.Raw(body)}) + b"\n"
                )


ROUTES = [export_patient]
