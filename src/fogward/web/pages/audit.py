"""The audit log's page, and the review of emergency access."""

from litestar import Response, get
from litestar.params import FromQuery

from fogward.web import access
from fogward.web.api.audit import entries
from fogward.web.api.common import Request, page, time_cursor
from fogward.web.pages.rendering import render
from fogward.web.pages.wording import Wording

_ROWS = 100


@get("/audit", action="read_audit", include_in_schema=False)
async def audit(
    request: Request,
    patient_id: FromQuery[str | None] = None,
    actor: FromQuery[str | None] = None,
    flagged: FromQuery[bool] = False,
    after: FromQuery[str | None] = None,
) -> Response[str]:
    gateway, hub = access.gateway_of(request), request.app.state.hub
    found = await entries(request, patient_id, actor, flagged, _ROWS + 1, after)
    ids = list(filter(None, {patient_id, *(each.patient_id for each in found)}))
    known = hub.catalogue.patients(ids) if hub else map(gateway.registry.patients.get, ids)
    return render(
        request,
        "audit.html",
        entries=page(request, found, _ROWS, lambda each: time_cursor(each.time, each.id)),
        names={patient.id: patient.name for patient in known if patient},
        patient_id=patient_id,
        actor=actor,
        flagged=flagged,
        users=sorted(gateway.accounts.users, key=lambda user: user.name.casefold()),
        say=Wording(gateway.site.zone, gateway.clock.moment()),
    )


@get("/emergencies", action="read_audit", include_in_schema=False)
async def emergencies(request: Request) -> Response[str]:
    return render(request, "emergencies.html")


ROUTES = [audit, emergencies]
