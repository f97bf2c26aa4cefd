"""The caller's own conversations with colleagues, and shares for a second opinion."""

import asyncio
from dataclasses import replace
from typing import Annotated, Any

from litestar import get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec import Meta, Struct

from fogward.domain import shares
from fogward.domain.errors import ForbiddenError, InvalidError
from fogward.domain.team import MOST_CHARACTERS, Kind, ShareSubject
from fogward.gateway.gateway import Gateway
from fogward.gateway.sight import may_see
from fogward.gateway.team import snapshots, views
from fogward.gateway.team.desk import Share
from fogward.gateway.team.inbox import OPENED
from fogward.gateway.team.views import Colleague, Conversation, Message
from fogward.web.api.common import Body, Caller, Limit, Moment, Page, Request, TheGateway, page
from fogward.web.api.patients import PATIENT

CONVERSATION = "/api/team/conversations/{colleague:str}"
SHARE = "/api/team/shares/{share:str}"
OWN: dict[str, Any] = {"action": "consult", "reach": "no_patients"}

Key = Annotated[str, Meta(min_length=1, max_length=100)]


class Pulse(Struct):
    user_id: str
    unread: int
    version: str
    """It changes whenever any of the caller's conversations does."""
    linked: bool | None
    """Whether post can reach the hub now. None where there is no hub to reach."""


class NewMessage(Body, kw_only=True):
    text: Annotated[str, Meta(max_length=MOST_CHARACTERS, pattern=r"\S")]
    answers: Key | None = None
    """The id of a share in this conversation."""
    key: Key | None = None
    """Anything unique. A repeat with the same key sends nothing, and returns the first."""


class Reading(Body):
    through: Key
    """The id of the last message that was seen."""


class NewShare(Body, kw_only=True):
    to: Key
    kind: Kind
    text: Annotated[str, Meta(max_length=MOST_CHARACTERS)] = ""
    with_name: bool | None = None
    """By default the name goes only to a colleague at the patient's own site."""
    recording_id: Key | None = None
    since: Moment | None = None
    until: Moment | None = None
    device_id: Key | None = None
    key: Key | None = None


class Opened(Struct):
    snapshot: shares.Snapshot
    patient_id: str | None
    """Only for a caller who may see that patient anyway."""


@get("/api/team/unread", **OWN)
async def get_pulse(gateway: TheGateway, who: Caller) -> Pulse:
    """Count the caller's unread messages. It reads no disk, so a page asks each second."""
    letters, me = gateway.team.letters, gateway.team.party(who.id)
    linked = gateway.uplink.link is not None if gateway.uplink.enrolment else None
    return Pulse(who.id, len(letters.unread.get(me.id, ())), letters.version(me.id), linked)


@get("/api/team/colleagues", audited_as="looked up colleagues", **OWN)
async def list_colleagues(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    search: Annotated[str, QueryParameter(max_length=100)] = "",
    limit: Limit = 100,
    after: FromQuery[str | None] = None,
) -> Page[Colleague]:
    """List who can be written to, here and at the hub's other sites."""
    found = views.colleagues(gateway.team, gateway.team.party(who.id), search)
    return page(request, _after(found, after), limit, lambda each: each.id)


@get("/api/team/conversations", audited_as="read messages", **OWN)
async def list_conversations(gateway: TheGateway, who: Caller) -> Page[Conversation]:
    """List the caller's conversations, newest first."""
    return Page(views.conversations(gateway.team, gateway.team.party(who.id)))


@get(CONVERSATION, audited_as="read messages", **OWN)
async def list_messages(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    colleague: FromPath[str],
    limit: Limit = 100,
    after: FromQuery[str | None] = None,
) -> Page[Message]:
    """List the messages between the caller and a colleague, newest first."""
    team, me = gateway.team, gateway.team.party(who.id)
    letters = _after(team.letters.between(me.id, colleague)[::-1], after)[: limit + 1]
    return page(request, await views.messages(team, me, letters), limit, lambda each: each.id)


@post(CONVERSATION, audited_as="wrote to a colleague", **OWN)
async def send_message(
    gateway: TheGateway, who: Caller, colleague: FromPath[str], data: JSONBody[NewMessage]
) -> Message:
    """Write to a colleague. The reply follows the commit here, whether or not the link is up."""
    team, me = gateway.team, gateway.team.party(who.id)
    letter = await team.write(me, colleague, data.text, key=data.key, answers=data.answers)
    return (await views.messages(team, me, [await gateway.saved(letter)]))[0]


@post(f"{CONVERSATION}/read", status_code=204, audited_as="read messages", **OWN)
async def mark_read(
    gateway: TheGateway, who: Caller, colleague: FromPath[str], data: JSONBody[Reading]
) -> None:
    """Mark a colleague's messages as read."""
    gateway.team.mark_read(gateway.team.party(who.id), colleague, data.through)
    await gateway.saved(None)


@post(f"{PATIENT}/shares", action="consult", audited_as="shared with a colleague")
async def share(
    request: Request,
    gateway: TheGateway,
    who: Caller,
    patient_id: FromPath[str],
    data: JSONBody[NewShare],
) -> Message:
    """Send a colleague a copy of a heart sound, an ECG strip or the case as it stands."""
    team, me = gateway.team, gateway.team.party(who.id)
    site = await _about(request, gateway, patient_id)
    patient, site_id = site.registry.patients[patient_id], site.store.log.site_id
    # A share would outlast emergency access.
    if not may_see(site, replace(who, reach=who.reach.everyday()), patient_id):
        raise ForbiddenError("only someone from this patient's own ward can share them")
    site.registry.chartable(patient_id)
    named = team.directory[data.to].site_id == site_id if data.with_name is None else data.with_name
    team.sharing.count(me.id)
    packed = await snapshots.packed(site, patient, await _take(site, patient_id, data), named=named)
    enclosed = Share(data.kind, packed, patient_id, site_id)
    letter = await team.write(me, data.to, data.text, key=data.key, share=enclosed)
    return (await views.messages(team, me, [await gateway.saved(letter)]))[0]


@post(f"{SHARE}/open", status_code=200, audited_as=OPENED, action="consult", reach="filters")
async def open_share(
    request: Request, gateway: TheGateway, who: Caller, share: FromPath[str]
) -> Opened:
    """Return what was shared. Its sender is told, and so is the audit log of the patient's site."""
    snapshot = await gateway.team.open(gateway.team.party(who.id), share)
    patient_id = None
    if subject := await _subject(gateway, share):
        site = await _about(request, gateway, subject)
        patient_id = subject if may_see(site, who, subject) else None
    return await gateway.settled(Opened(snapshot, patient_id))


@post(f"{SHARE}/withdraw", status_code=200, audited_as="withdrew a share", **OWN)
async def withdraw_share(
    request: Request, gateway: TheGateway, who: Caller, share: FromPath[str]
) -> Message:
    """Delete a share here, and at the colleague's site as soon as that can be reached."""
    team, me = gateway.team, gateway.team.party(who.id)
    letter = await gateway.saved(team.withdraw(me, share))
    if subject := await _subject(gateway, share):
        await _about(request, gateway, subject)
    return (await views.messages(team, me, [letter]))[0]


async def _take(
    site: Gateway, patient_id: str, data: NewShare
) -> shares.Sound | shares.Ecg | shares.Case:
    if data.kind == "case":
        return await snapshots.case(site, patient_id)
    if data.kind == "heart_sound":
        if data.recording_id is None:
            raise InvalidError("a heart sound needs its recording_id")
        return await asyncio.to_thread(snapshots.sound, site, patient_id, data.recording_id)
    if data.since is None or data.until is None:
        raise InvalidError("an ECG strip needs since and until")
    period = data.since.timestamp(), data.until.timestamp()
    return await snapshots.ecg(site, patient_id, *period, data.device_id)


async def _subject(gateway: Gateway, share_id: str) -> str | None:
    subject = await gateway.team.letters.part(ShareSubject, share_id)
    return subject.patient_id if subject else None


async def _about(request: Request, gateway: Gateway, patient_id: str) -> Gateway:
    """Return the site that has a patient's chart, and tell the audit hook of them both."""
    request.state.patient_ids = {patient_id}
    if (hub := request.app.state.hub) and (found := hub.catalogue.find(patient_id)):
        request.state.site_id = found[0]
        view: Gateway = await hub.view(found[0])
        return view
    return gateway


def _after(items: list[Any], after: str | None) -> list[Any]:
    ids = [each.id for each in items]
    if after and after not in ids:
        raise InvalidError("after must be taken from the `next` of an earlier reply")
    return items[ids.index(after) + 1 :] if after else items


ROUTES = [
    get_pulse,
    list_colleagues,
    list_conversations,
    list_messages,
    send_message,
    mark_read,
    share,
    open_share,
    withdraw_share,
]
