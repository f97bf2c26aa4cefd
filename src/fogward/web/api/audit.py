"""Reading and verifying the audit log."""

import asyncio
import heapq
from datetime import datetime

from litestar import get, post
from litestar.params import FromQuery
from msgspec import Struct
from msgspec.structs import asdict

from fogward.domain.audit import AuditEntry, Deed
from fogward.domain.time import moment
from fogward.gateway.audit import verifying
from fogward.gateway.audit.verifying import Verified
from fogward.store import audit as stored
from fogward.web import access
from fogward.web.api.common import Limit, Page, Request, page, read_cursor, time_cursor


class Logged(Deed, frozen=True, kw_only=True, omit_defaults=False):
    id: str
    time: datetime
    site_id: str | None
    """Set if it was done at the hub: the site that it was about."""


class Verification(Struct):
    whole: bool
    logs: list[Verified]


@get("/api/audit", action="read_audit")
async def list_entries(
    request: Request,
    patient_id: FromQuery[str | None] = None,
    actor: FromQuery[str | None] = None,
    flagged: FromQuery[bool] = False,
    limit: Limit = 100,
    after: FromQuery[str | None] = None,
) -> Page[Logged]:
    """List entries, newest first. With `patient_id` it tells who has looked at that patient.

    `actor` is a user's id, and `flagged` keeps only what was refused or out of the ordinary.
    """
    found = await entries(request, patient_id, actor, flagged, limit + 1, after)
    return page(request, found, limit, lambda each: time_cursor(each.time, each.id))


@post("/api/audit/verify", action="read_audit", status_code=200)
async def verify(request: Request) -> Verification:
    """Check every entry's hash, work, signature and parents."""
    gateway = access.gateway_of(request)
    await gateway.store.log.settled()
    async with request.app.state.setdefault("verifying", asyncio.Lock()):
        logs = await asyncio.to_thread(verifying.verify, gateway.site.data)
    return Verification(not any(log.flaws for log in logs), logs)


async def entries(
    request: Request,
    patient_id: str | None,
    actor: str | None,
    flagged: bool,
    limit: int,
    after: str | None,
) -> list[Logged]:
    """At a hub, a patient's entries are its own and those in the copy of the patient's site."""
    own, hub = access.gateway_of(request), request.app.state.hub
    found = hub and patient_id and hub.catalogue.find(patient_id)
    site = await hub.view(found[0]) if found else own
    merged = (each.id for each in site.registry.patients if each.merged_into == patient_id)
    wanted = stored.Wanted([patient_id, *merged] if patient_id else None, actor, flagged)
    await own.store.log.settled()
    unique: dict[str, AuditEntry] = {}
    for queries in {own.store.queries, site.store.queries}:
        some = await asyncio.to_thread(stored.search, queries, wanted, read_cursor(after), limit)
        unique |= {each.id: each for each in some}
    return [
        Logged(**asdict(each.deed), id=each.id, time=moment(each.time / 1000), site_id=each.site_id)
        for each in heapq.nlargest(limit, unique.values(), key=lambda each: (each.time, each.id))
    ]


ROUTES = [list_entries, verify]
