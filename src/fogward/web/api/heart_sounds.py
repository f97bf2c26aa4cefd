"""A patient's heart sounds: sending a recording, playing it back, and reviewing its verdict."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from litestar import Response, get, post, put
from litestar.datastructures import UploadFile
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from fogward.domain.errors import InvalidError, TooLargeError
from fogward.domain.examinations import ChestSite, Examination, Outcome, Processing
from fogward.domain.heart_sound import SoundQuality
from fogward.domain.records import Stamp
from fogward.domain.time import moment
from fogward.gateway.ecg_review.findings import VerdictView, view_verdict
from fogward.gateway.stethoscope import views
from fogward.gateway.stethoscope.desk import Changed
from fogward.gateway.stethoscope.listener import MOST_BYTES
from fogward.gateway.verdicts import verdict_history
from fogward.web.api.chart import When, seconds
from fogward.web.api.common import (
    FILES,
    Body,
    Caller,
    Limit,
    Page,
    Request,
    Text,
    TheGateway,
    page_of_filed,
)
from fogward.web.api.patients import PATIENT
from fogward.web.api.record import Withdrawal

SOUNDS = f"{PATIENT}/heart-sounds"
RECORDING = f"{SOUNDS}/{{recording_id:str}}"

_MOST_CHECKED_BYTES = 4 << 20
_MOST_FORM_BYTES = 32 << 20
_PIECE_BYTES = 1 << 20


class Review(Body, kw_only=True):
    heard: Outcome | None
    """The model's own verdict confirms it, and another corrects it. Null takes a review back."""
    note: Text | None = None


@post(SOUNDS, action="chart", takes=FILES, also=200, request_max_body_size=MOST_BYTES)
async def add_heart_sound(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    site: FromQuery[ChestSite] = "other",
    time: When = None,
    new_examination: FromQuery[bool] = False,
    processing: Annotated[
        list[Processing] | None, QueryParameter(description="What the recorder left on.")
    ] = None,
) -> Response[Changed]:
    """Analyse and store the sound file in the body. A repeat stores nothing, and gives 200.

    `time` is when it was recorded, if that was not just now.
    """
    added = await gateway.stethoscope.add(
        patient_id,
        _pieces(request, MOST_BYTES),
        site,
        who.name,
        time=moment(seconds(time, gateway.clock.now())),
        processing=tuple(dict.fromkeys(processing or ())),
        new_examination=new_examination,
    )
    return Response(added, status_code=200 if added.repeat else 201)


@post(
    "/api/heart-sounds/check",
    action="chart",
    takes=FILES,
    reach="no_patients",
    status_code=200,
    request_max_body_size=_MOST_CHECKED_BYTES,
)
async def check_heart_sound(request: Request, gateway: TheGateway) -> SoundQuality:
    """Say whether the last five seconds of the sound file could be judged. Nothing is stored."""
    return await gateway.stethoscope.listener.check(_pieces(request, _MOST_CHECKED_BYTES))


@get(SOUNDS, action="view")
async def list_examinations(
    request: Request,
    gateway: TheGateway,
    patient_id: FromPath[str],
    limit: Limit = 100,
    after: FromQuery[str | None] = None,
) -> Page[views.ExaminationView]:
    """List a patient's examinations, newest first, each with its recordings."""
    found = await page_of_filed(request, gateway, Examination, patient_id, limit, after)
    shown = await asyncio.to_thread(views.view_all, gateway.store.queries, found.items)
    return Page(shown, found.next)


@get(f"{RECORDING}/sound.wav", action="view", media_type="audio/wav")
async def get_heart_sound(
    gateway: TheGateway, patient_id: FromPath[str], recording_id: FromPath[str]
) -> bytes:
    """Return a recording as it was analysed: one channel of 16 bits at 2,000 Hz."""
    return await asyncio.to_thread(views.wav_of, gateway.store.queries, patient_id, recording_id)


@put(f"{RECORDING}/verdict", action="chart")
async def review_heart_sound(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    recording_id: FromPath[str],
    data: JSONBody[Review],
) -> Changed:
    """Confirm or correct a recording's result, which makes it a label for retraining."""
    stamp = Stamp(gateway.clock.moment(), who.name, (data.note or "").strip() or None)
    return await gateway.stethoscope.review(patient_id, recording_id, data.heard, stamp)


@get(f"{RECORDING}/verdicts", action="view")
async def list_heart_sound_reviews(
    gateway: TheGateway, patient_id: FromPath[str], recording_id: FromPath[str]
) -> Page[VerdictView]:
    """List every review that a recording has had, oldest first."""
    queries = gateway.store.queries
    await asyncio.to_thread(views.find, queries, patient_id, recording_id)
    given = await asyncio.to_thread(verdict_history, queries, recording_id)
    return Page(list(map(view_verdict, given)))


@post(f"{RECORDING}/withdraw", action="chart", status_code=200)
async def withdraw_heart_sound(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    recording_id: FromPath[str],
    data: JSONBody[Withdrawal],
) -> Changed:
    """Mark a recording as another patient's, or otherwise in error. It then counts for nothing."""
    why = Stamp(gateway.clock.moment(), who.name, data.reason)
    return await gateway.stethoscope.withdraw(patient_id, recording_id, why)


async def _pieces(request: Request, most_bytes: int) -> AsyncIterator[bytes]:
    """Yield the body as it arrives, or the one file of a form."""
    if (request.content_length or 0) > most_bytes:
        raise TooLargeError(f"the sound file may hold {most_bytes >> 20} MB at most")
    if request.content_type[0] != "multipart/form-data":
        async for piece in request.stream():
            yield piece
        return
    if (request.content_length or most_bytes) > _MOST_FORM_BYTES:
        raise TooLargeError(
            f"a form must state its length, of {_MOST_FORM_BYTES >> 20} MB at most; "
            "send the file as the whole body instead"
        )
    parts = [part for _, part in (await request.form()).multi_items()]
    if len(parts) != 1 or not isinstance(file := parts[0], UploadFile):
        raise InvalidError("send one sound file and no other field; the site goes in the address")
    while piece := await file.read(_PIECE_BYTES):
        yield piece


ROUTES = [
    add_heart_sound,
    check_heart_sound,
    list_examinations,
    get_heart_sound,
    review_heart_sound,
    list_heart_sound_reviews,
    withdraw_heart_sound,
]
