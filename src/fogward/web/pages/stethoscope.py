"""The stethoscope's page, and the printable report of one examination."""

import asyncio

from litestar import Response, get
from litestar.params import FromPath

from fogward.domain.errors import NotFoundError
from fogward.domain.examinations import Examination
from fogward.web import access
from fogward.web.api.common import Request, TheGateway
from fogward.web.pages.rendering import render
from fogward.web.pages.wording import Wording

_PAGE = "/patients/{patient_id:str}/heart-sounds"


@get(_PAGE, action="view", include_in_schema=False)
async def stethoscope(
    request: Request, gateway: TheGateway, patient_id: FromPath[str]
) -> Response[str]:
    if access.controls(request)["chart"]:
        gateway.stethoscope.listener.wake()
    return _render(request, "stethoscope.html", patient_id)


@get(f"{_PAGE}/{{examination_id:str}}", action="view", include_in_schema=False)
async def stethoscope_report(
    request: Request, gateway: TheGateway, patient_id: FromPath[str], examination_id: FromPath[str]
) -> Response[str]:
    found = await asyncio.to_thread(gateway.store.queries.record, Examination, examination_id)
    if found is None or found.patient_id != patient_id:
        raise NotFoundError(f"this patient has no examination with the id {examination_id!r:.60}")
    return _render(request, "stethoscope-report.html", patient_id, examination=found)


def _render(request: Request, template: str, patient_id: str, **context: object) -> Response[str]:
    gateway = access.site_of(request)
    return render(
        request,
        template,
        patient=gateway.registry.patients[patient_id],
        say=Wording(gateway.site.zone, gateway.clock.moment()),
        **context,
    )


ROUTES = [stethoscope, stethoscope_report]
