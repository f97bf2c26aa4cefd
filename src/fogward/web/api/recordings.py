"""A patient's waveforms: which there are, a strip of one, and the whole as EDF or WFDB."""

import asyncio
import re
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Annotated, Any

from litestar import get
from litestar.params import FromPath, FromQuery, QueryParameter
from litestar.response import Stream
from msgspec import Struct

from fogward.devices.files.leads import MAX_SAMPLES
from fogward.domain.errors import InvalidError, NotFoundError
from fogward.domain.recordings import SIGNAL_NAMES, Signal, labels
from fogward.domain.time import LATE_AFTER, moment
from fogward.gateway.exports import edf, wfdb
from fogward.gateway.exports.tape import Tape
from fogward.gateway.gateway import Gateway
from fogward.gateway.reports.sources import Sources
from fogward.store import signals
from fogward.store.signals import Series
from fogward.web.api.chart import When, seconds
from fogward.web.api.common import Page, T, TheGateway
from fogward.web.api.export import Edge, period
from fogward.web.api.patients import PATIENT
from fogward.web.csv_export import download

RECORDING = f"{PATIENT}/recordings/{{recording:str}}"
_EDF, _ZIP = "application/octet-stream", "application/zip"
_THREAD = ThreadPoolExecutor(1, "exports")
"""However many are asked for at once, they take turns here and leave the other threads free."""


class RecordingView(Struct, kw_only=True):
    """What one source gave of one signal."""

    id: str
    signal: Signal
    name: str
    source: str
    """The device's name, or `Imported`."""
    channels: tuple[str, ...]
    unit: str
    fs: float
    since: datetime
    until: datetime
    longest_s: float
    """The most of it that one file holds."""


class Waves(RecordingView, kw_only=True):
    samples: list[list[float | None]]
    """Each channel's, evenly from `since`. None is a gap or an electrode off."""


@get(f"{PATIENT}/recordings", action="view")
async def list_recordings(
    gateway: TheGateway, patient_id: FromPath[str], since: Edge = None, until: Edge = None
) -> Page[RecordingView]:
    """List the waveforms that are stored for a period: by default, all of them."""
    sources, found = await _find(gateway, patient_id, since, until)
    return Page([RecordingView(**_described(sources, series)) for series in found])


@get(f"{PATIENT}/waves", action="view")
async def list_waves(
    gateway: TheGateway,
    patient_id: FromPath[str],
    signal: FromQuery[Signal],
    until: When = None,
    length: Annotated[float, QueryParameter(name="seconds", ge=1, le=30)] = 10,
) -> Page[Waves]:
    """Return, from each source, the last seconds of a signal that were stored before `until`."""
    gateway.registry.patients[patient_id]
    sources = await Sources.of(gateway)
    queries, latest = sources.queries, seconds(until, sources.now + LATE_AFTER)

    def waves(series: Series) -> Waves:
        blocks = [block.round(4) for block in Tape(queries, series).blocks()]
        samples = [
            [sample for block in blocks for sample in block[:, channel].tolist()]
            for channel in range(series.channels)
        ]
        return Waves(**_described(sources, series), samples=samples)

    def read() -> list[Waves]:
        end = min(latest, signals.last_end(queries, patient_id, signal, latest) or 0)
        return list(map(waves, signals.series_in(queries, patient_id, end - length, end, [signal])))

    return Page(await asyncio.to_thread(read))


@get(f"{RECORDING}/edf", action="export", media_type=_EDF)
async def export_edf(
    gateway: TheGateway,
    patient_id: FromPath[str],
    recording: FromPath[str],
    since: Edge = None,
    until: Edge = None,
) -> Stream:
    """Stream a recording as EDF+. Name it by its id, or by its signal if only one has that."""
    tape, name = await _tape(gateway, patient_id, recording, since, until)
    pieces = in_turn(edf.write(tape, gateway.site.zone))
    return Stream(pieces, media_type=_EDF, headers=download(f"{name}.edf"))


@get(f"{RECORDING}/wfdb", action="export", media_type=_ZIP)
async def export_wfdb(
    gateway: TheGateway,
    patient_id: FromPath[str],
    recording: FromPath[str],
    since: Edge = None,
    until: Edge = None,
    name: FromQuery[str | None] = None,
) -> Stream:
    """Stream a recording as a zip of a WFDB record's `.hea` and `.dat`, which are called `name`."""
    if name and not re.fullmatch(r"[\w-]{1,40}", name, re.ASCII):
        raise InvalidError("a WFDB record's name is up to 40 letters, digits, - and _")
    tape, usual = await _tape(gateway, patient_id, recording, since, until)
    pieces = in_turn(wfdb.write(tape, gateway.site.zone, name or usual))
    return Stream(pieces, media_type=_ZIP, headers=download(f"{name or usual}.zip"))


async def _find(
    gateway: Gateway, patient_id: str, since: str | None, until: str | None
) -> tuple[Sources, list[Series]]:
    gateway.registry.patients[patient_id]
    start, end = (edge / 1000 for edge in period(since, until, gateway.site.zone))
    sources = await Sources.of(gateway)
    found = await on_export_thread(
        lambda: signals.series_in(sources.queries, patient_id, start, end, SIGNAL_NAMES)
    )
    return sources, found


async def _tape(
    gateway: Gateway, patient_id: str, recording: str, since: str | None, until: str | None
) -> tuple[Tape, str]:
    """Return the recording that is meant, and a name for its file."""
    sources, found = await _find(gateway, patient_id, since, until)
    meant = [series for series in found if recording.lower() in (series.signal, _id(series))]
    listed = ", ".join(f"{_id(each)} ({sources.name_of(each.source)})" for each in meant or found)
    if not meant:
        raise NotFoundError(
            f"there is no {recording!r:.40} in that period; it holds {listed or 'no waveform'}"
        )
    if len(meant) > 1:
        raise InvalidError(f"that period holds several recordings; choose one of {listed}")
    (series,) = meant
    name = f"{series.signal}_{patient_id[-6:]}_{sources.local(series.since):%Y%m%d_%H%M%S}"
    return await on_export_thread(lambda: Tape(sources.queries, series)), name


def _id(series: Series) -> str:
    return f"{series.signal}-{zlib.crc32(f'{series.source}/{series.channels}'.encode()):08x}"


def _described(sources: Sources, series: Series) -> dict[str, Any]:
    return {
        "id": _id(series),
        "signal": series.signal,
        "name": SIGNAL_NAMES[series.signal],
        "source": sources.name_of(series.source),
        "channels": labels(series.signal, series.channels),
        "unit": series.unit,
        "fs": series.fs,
        "since": moment(series.since),
        "until": moment(series.until),
        "longest_s": MAX_SAMPLES // series.fs,
    }


async def on_export_thread(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREAD, work)


async def in_turn(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (piece := await on_export_thread(lambda: next(pieces, None))) is not None:
        yield piece


ROUTES = [list_recordings, list_waves, export_edf, export_wfdb]
