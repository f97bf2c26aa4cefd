"""Reviewing a patient's ECG: marked strips, summaries, findings and verdicts."""

import asyncio
from collections.abc import Iterator
from datetime import datetime
from tempfile import TemporaryFile
from typing import IO, Annotated

from litestar import MediaType, Response, get, put
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from litestar.response import Stream
from msgspec import Struct

from fogward.analysis.holter import CONTENT_POLICY
from fogward.domain.errors import InvalidError
from fogward.domain.time import DAY, LATE_AFTER, moment, span
from fogward.domain.verdicts import Answer
from fogward.gateway.ecg_review import strips
from fogward.gateway.ecg_review.findings import (
    KINDS,
    AfBurden,
    FindingView,
    VerdictView,
    view_verdict,
)
from fogward.gateway.ecg_review.summary import EcgSummary
from fogward.gateway.gateway import Gateway
from fogward.gateway.labels import write_labels
from fogward.gateway.verdicts import give_verdict, verdicts_on
from fogward.store import review
from fogward.store.queries import FOREVER
from fogward.web.api.chart import When, seconds
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Page,
    Request,
    Text,
    TheGateway,
    page,
    read_cursor,
    time_cursor,
)
from fogward.web.api.patients import PATIENT
from fogward.web.headers import CONFINED

FINDING = f"{PATIENT}/findings/{{finding_id:str}}"
Kinds = Annotated[list[str] | None, QueryParameter(name="kind", description="May be repeated.")]

_LONGEST_BURDEN_S = 366 * DAY
_PIECE_BYTES = 1 << 20


class MarkedStrip(Struct):
    runs: list[strips.MarkedRun]
    """Longest first. Runs overlap where two sources covered the same time."""
    sources: dict[str, str]
    """The name of each run's device, by its id."""


class Extent(Struct):
    """The last day of ECG, or of findings if all is pruned. None if there has been neither."""

    since: datetime | None
    until: datetime | None


class NewVerdict(Body, kw_only=True):
    answer: Answer | None
    """Null withdraws the verdict."""
    note: Text | None = None


@get(f"{PATIENT}/ecg/extent", action="view")
async def get_extent(gateway: TheGateway, patient_id: FromPath[str]) -> Extent:
    """Say where the newest ECG is."""
    gateway.registry.patients[patient_id]
    queries, now = gateway.store.queries, gateway.clock.now()

    def read() -> Extent:
        if last := queries.last_ecg(patient_id, now + LATE_AFTER):
            first = review.first_ecg(queries, patient_id, last.end - DAY, FOREVER)
            return Extent(moment(first or last.time), moment(last.end))
        for finding in review.findings(queries, patient_id, 0, FOREVER, KINDS)[-1:]:
            end = (finding.end or finding.start).timestamp()
            return Extent(moment(end - DAY), moment(end))
        return Extent(None, None)

    return await asyncio.to_thread(read)


@get(f"{PATIENT}/ecg/strip", action="view")
async def get_marked_strip(
    gateway: TheGateway, patient_id: FromPath[str], since: When = None, until: When = None
) -> MarkedStrip:
    """Return up to five minutes of ECG, with each beat's type."""
    period = period_asked(gateway, patient_id, since, until, 10, strips.LONGEST_S)
    runs = await gateway.review.strip(patient_id, *period)
    devices = {run.device_id: gateway.registry.devices.get(run.device_id) for run in runs}
    names = {key: device.name if device else "Imported file" for key, device in devices.items()}
    return MarkedStrip(runs, names)


@get(f"{PATIENT}/ecg/summary", action="view")
async def get_summary(
    gateway: TheGateway, patient_id: FromPath[str], since: When = None, until: When = None
) -> EcgSummary:
    """Summarise up to a day of ECG. Each call analyses three more hours, until `progress` is 1."""
    period = period_asked(gateway, patient_id, since, until, DAY, DAY)
    return await gateway.review.summary(patient_id, *period)


# The second address is for browsers, which are shown a refusal as a page.
@get(
    [f"{PATIENT}/ecg/report", "/patients/{patient_id:str}/ecg-report"],
    action="view",
    media_type=MediaType.HTML,
)
async def get_report(
    gateway: TheGateway, patient_id: FromPath[str], since: When = None, until: When = None
) -> Response[str]:
    """Return the Holter report of up to a day, as one HTML file that prints on A4."""
    period = period_asked(gateway, patient_id, since, until, DAY, DAY)
    patient = gateway.registry.patients[patient_id]
    html = await gateway.review.report(patient, gateway.site.zone, *period)
    policy = {"Content-Security-Policy": f"{CONTENT_POLICY}; form-action 'none'; {CONFINED}"}
    return Response(html, media_type=MediaType.HTML, headers=policy)


@get(f"{PATIENT}/af-burden", action="view")
async def get_af_burden(
    gateway: TheGateway, patient_id: FromPath[str], since: When = None, until: When = None
) -> AfBurden:
    """Return the atrial fibrillation of up to a year, less what was rejected: by default, a day."""
    period = period_asked(gateway, patient_id, since, until, DAY, _LONGEST_BURDEN_S)
    return await gateway.review.af_burden(patient_id, *period)


@get(f"{PATIENT}/findings", action="view")
async def list_findings(
    request: Request,
    gateway: TheGateway,
    patient_id: FromPath[str],
    since: When = None,
    until: When = None,
    kinds: Kinds = None,
    live: FromQuery[bool] = False,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[FindingView]:
    """List the ECG's episodes and patterns that touch a period, newest first, with verdicts.

    With `live`, those that have only just begun are listed too, though they are not yet stored.
    """
    gateway.registry.patients[patient_id]
    if unknown := set(kinds or ()) - set(KINDS):
        raise InvalidError(f"there is no kind {min(unknown)!r:.40}; choose from {', '.join(KINDS)}")
    before = read_cursor(after)
    period = seconds(since, 0), min(seconds(until, FOREVER), before[0] + 1)
    found = await gateway.review.findings(patient_id, *period, kinds or KINDS)
    listed = (each for each in reversed(found) if each.stored or live)
    earlier = [each for each in listed if (each.start.timestamp(), each.id) < before]
    return page(request, earlier, limit, lambda each: time_cursor(each.start, each.id))


@put(f"{FINDING}/verdict", action="chart")
async def set_verdict(
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    finding_id: FromPath[str],
    data: JSONBody[NewVerdict],
) -> VerdictView:
    """Confirm or reject a finding. Earlier verdicts are kept, and no alarm is changed."""
    chart, note = gateway.registry.chartable(patient_id), (data.note or "").strip() or None
    verdict = await give_verdict(
        gateway.store, gateway.clock, chart, finding_id, data.answer, who.name, note
    )
    return await gateway.saved(view_verdict(verdict))


@get(f"{FINDING}/verdicts", action="view")
async def list_verdicts(
    gateway: TheGateway, patient_id: FromPath[str], finding_id: FromPath[str]
) -> Page[VerdictView]:
    """List every verdict that has been given on a finding, oldest first."""
    given = await asyncio.to_thread(verdicts_on, gateway.store.queries, patient_id, finding_id)
    return Page(list(map(view_verdict, given)))


@get("/api/labels", action="export_labels", media_type="application/zip")
async def export_labels(gateway: TheGateway) -> Stream:
    """Return every verdict with its signal, for retraining: a zip with no names or dates."""
    patients = {patient.id for patient in gateway.registry.patients}

    def pieces() -> Iterator[bytes]:
        file: IO[bytes]
        with TemporaryFile(dir=gateway.site.data) as file:
            write_labels(gateway.store.queries, patients, file)
            file.seek(0)
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")

    # Litestar takes each piece of a plain iterator on a thread.
    headers = {"Content-Disposition": 'attachment; filename="labels.zip"'}
    return Stream(pieces(), media_type="application/zip", headers=headers)


def period_asked(
    gateway: Gateway, patient_id: str, since: When, until: When, usual_s: float, longest_s: float
) -> tuple[float, float]:
    """Return the period of a query about a patient. By default it ends now."""
    gateway.registry.patients[patient_id]
    end = seconds(until, gateway.clock.now())
    start = seconds(since, end - usual_s)
    if not 0 < end - start < longest_s + 1:
        raise InvalidError(f"since must be before until, by {span(longest_s)} at most")
    return start, end


ROUTES = [
    get_extent,
    get_marked_strip,
    get_summary,
    get_report,
    get_af_burden,
    list_findings,
    set_verdict,
    list_verdicts,
    export_labels,
]
