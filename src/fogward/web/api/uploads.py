"""A device's export or an ECG recording, uploaded to a patient's chart."""

import asyncio
from typing import Annotated, Literal

from litestar import post
from litestar.datastructures import UploadFile
from litestar.params import FromPath, FromQuery, QueryParameter
from msgspec import Struct, to_builtins

from fogward.devices.files import upload
from fogward.devices.files.messages import Tally
from fogward.devices.files.text import pairs
from fogward.domain.errors import InvalidError
from fogward.store import review
from fogward.web.api.common import FILES, Request, TheGateway
from fogward.web.api.patients import PATIENT

_MOST_FILES = 8

Option = FromQuery[str | None]
Pairs = Annotated[list[str] | None, QueryParameter(description="NAME=VALUE, and may be repeated.")]


class Imported(Struct):
    contents: upload.Contents
    stored: int
    duplicates: int
    rejected: int


@post(
    f"{PATIENT}/import",
    action="chart",
    takes=FILES,
    status_code=200,
    request_max_body_size=upload.MAX_BYTES,
)
async def import_file(
    request: Request,
    gateway: TheGateway,
    patient_id: FromPath[str],
    suffix: Annotated[str, QueryParameter(description="The file's ending, as in .xlsx")] = ".csv",
    preview: FromQuery[bool] = False,
    dates: FromQuery[Literal["day-first", "month-first"] | None] = None,
    unit: Pairs = None,
    column: Pairs = None,
    encoding: Option = None,
    sheet: Option = None,
    pick: Option = None,
    start: Option = None,
    zone: Option = None,
    fs: FromQuery[float | None] = None,
    lead: Option = None,
) -> Imported:
    """Load the table or ECG in the body as history, with the options of `fogward import`.

    Send the files of a WFDB record as multipart/form-data. With `preview`, only say what it holds.
    """
    gateway.registry.chartable(patient_id)
    choices = upload.Choices(
        zone or gateway.site.zone.key,
        dates,
        pairs("--unit", unit or ()),
        pairs("--column", column or ()),
        encoding,
        sheet,
        pick,
        start,
        fs,
        lead,
    )
    files = await files_of(request, suffix)
    one_at_a_time: asyncio.Lock = request.app.state.setdefault("uploading", asyncio.Lock())
    async with one_at_a_time:
        contents, batches = await upload.read(files, choices)
    kind, tally = "ecg" if contents.ecg else "vitals", Tally(contents.notes.append)
    period = contents.first.timestamp(), contents.last.timestamp()
    asked = (gateway.store.queries, patient_id, *period)
    if kind == "ecg" and await asyncio.to_thread(review.first_ecg, *asked) is not None:
        contents.notes.append("this patient already has ECG in that period; check the time")
    last_id = 0
    while not preview and (batch := await asyncio.to_thread(next, batches, None)) is not None:
        receipt = gateway.intake.entries.history(patient_id, kind, batch.body)
        if contents.ecg and receipt.stored:
            last_id = gateway.store.log.last_id
        await gateway.store.log.saved()
        tally.add(batch, to_builtins(receipt))
        await gateway.waveforms.keep_pace()
    if last_id:
        await gateway.waveforms.end_import(patient_id, last_id)
    return Imported(contents, tally.stored, tally.duplicates, tally.rejected)


async def files_of(request: Request, suffix: str) -> dict[str, bytes]:
    if request.content_type[0] != "multipart/form-data":
        return {f"upload{suffix}": await request.body()}
    parts = [part for _, part in (await request.form()).multi_items()]
    files = [part for part in parts if isinstance(part, UploadFile)]
    if not 0 < len(files) <= _MOST_FILES:
        raise InvalidError(f"send from 1 to {_MOST_FILES} files")
    return {file.filename: await file.read() for file in files}


ROUTES = [import_file]
