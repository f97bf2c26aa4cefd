"""Erasure at the hub, which is an order to the patient's gateway."""

import asyncio

from litestar import Response, get, post
from litestar.params import FromPath, JSONBody

from fogward.domain.erasure import Erasures, Progress
from fogward.domain.errors import ConflictError, NotFoundError
from fogward.domain.sync import Asker, Order
from fogward.web.api.common import Caller, Request
from fogward.web.api.erasure import ERASURE, Confirmation
from fogward.web.hub.common import TheHub, sites_of


@post(ERASURE, action="erase_patient", own=True, status_code=200)
async def erase_patient(
    request: Request,
    hub: TheHub,
    who: Caller,
    patient_id: FromPath[str],
    data: JSONBody[Confirmation],
) -> Response[Progress | Order]:
    """Have a patient's gateway erase them. If it is out of reach, 202 gives the order."""
    found = hub.catalogue.find(patient_id)
    if found is None or found[0] not in sites_of(hub, who):
        raise NotFoundError(f"there is no patient with the id {patient_id!r:.60}")
    site_id, seen, _ = found
    if hub.members.all[site_id].digest is None:
        raise ConflictError("that site's gateway has been revoked, so nothing can reach it")
    data.check((await hub.view(site_id)).eraser.memory.erasable(patient_id))
    request.state.site_id, request.state.patient_ids = site_id, {patient_id}
    order = Order(
        site_id=site_id,
        patient_id=None,  # Or it would be erased too. For that reason it is not given the name.
        record_id=patient_id,
        seen=seen,
        method="POST",
        path=request.url.path,
        by=Asker(who.id, who.name, who.role),
        time=hub.own.clock.moment(),
    )
    outcome = await hub.orders.place(order, hub.site(site_id))
    if outcome is None:
        return Response(order, status_code=202, headers={"Location": f"/api/orders/{order.id}"})
    if outcome.cause:
        raise ConflictError(outcome.cause)
    return Response(Progress(patient_id=patient_id, time=order.time, by=who.name, finished=False))


@get("/api/erasures", action="erase_patient", own=True)
async def list_erasures(hub: TheHub) -> Erasures:
    """List the erasures that have reached the hub, and its copies that they cannot reach."""
    return await asyncio.to_thread(hub.own.eraser.report, hub.erasures.unfinished)


ROUTES = [erase_patient, list_erasures]
