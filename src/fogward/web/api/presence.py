"""Setting up presence, and what it holds about oneself. Who is near a bed is on its tile."""

from datetime import datetime
from typing import Annotated, Literal

from litestar import delete, get, patch, post, put
from litestar.params import FromPath, JSONBody
from msgspec import UNSET, Meta, Struct, UnsetType

from fogward.devices.beacons import MAX_RECEIVER
from fogward.domain.presence import Badge, PresenceRules, Room
from fogward.gateway.gateway import Gateway
from fogward.gateway.presence.presence import KEPT_S
from fogward.gateway.presence.track import STALE_S
from fogward.web.api.common import Body, Caller, Name, Text, TheGateway

BEACON = "/api/presence/beacons/{badge_id:str}"
ROOM = "/api/presence/rooms/{room_id:str}"

Receiver = Annotated[
    str, Meta(min_length=1, max_length=MAX_RECEIVER, pattern=r"^[^/+#\x00-\x1f]+$(?!\n)")
]
State = Literal["in_room", "still", "on_premises", "away", "unknown"]


class NewBadge(Body, kw_only=True):
    beacon: Text
    user_id: str
    contact_id: str | None = None


class NewRoom(Body, kw_only=True):
    name: Name
    receiver: Receiver | None
    """Its room in ESPresense's topics, or null for the gateway's own radio."""
    ward: Text | None = None
    beds: Annotated[tuple[Name, ...], Meta(max_length=200)] = ()


class RulesEdit(Body, kw_only=True):
    nearest_first: bool | UnsetType = UNSET
    on_premises_only: bool | UnsetType = UNSET


class BadgeView(Struct, kw_only=True):
    id: str
    beacon: str
    user_id: str
    user: str
    contact_id: str | None
    contact: str | None
    state: State
    """`still` seems to have been put down. `on_premises` is heard, but in no known room."""
    room: str | None
    heard: datetime | None


class RoomView(Struct, kw_only=True):
    id: str
    name: str
    receiver: str | None
    ward: str | None
    beds: tuple[str, ...]
    fault: str | None


class FoundBeacon(Struct, kw_only=True):
    beacon: str
    receiver: str | None
    level_db: int
    heard: datetime


class PresenceView(Struct, kw_only=True):
    nearest_first: bool
    on_premises_only: bool
    beacons: list[BadgeView]
    rooms: list[RoomView]
    looking: bool
    found: list[FoundBeacon]
    """While looking, the beacons that are nobody's, loudest first."""
    receivers: list[str]
    """Those that have been heard from, and are in no room."""


class OwnPresence(Struct, kw_only=True):
    """All that presence holds about one person."""

    beacon: BadgeView | None
    since: datetime | None = None
    """When its room last changed."""
    levels_db: list[tuple[str, int]] = []
    """How loud it is in each room that hears it."""
    samples_db: list[int] = []
    """Its recent levels in its room, which tell whether it is being carried."""
    kept_s: float = KEPT_S
    nearest_first: bool
    on_premises_only: bool


@get("/api/presence", action="manage_users")
async def get_presence(gateway: TheGateway) -> PresenceView:
    presence, plan = gateway.presence, gateway.presence.plan
    faults = presence.faults()
    found = [
        FoundBeacon(
            beacon=beacon,
            receiver=each.receiver,
            level_db=round(each.level),
            heard=presence.dated(each.time),
        )
        for beacon, each in presence.found.items()
        if beacon not in plan.by_beacon
    ]
    return PresenceView(
        nearest_first=plan.rules.nearest_first,
        on_premises_only=plan.rules.on_premises_only,
        beacons=[_badge(gateway, badge) for badge in plan.badges],
        rooms=[_room(room, faults.get(room.id)) for room in plan.rooms],
        looking=presence.looking,
        found=sorted(found, key=lambda each: -each.level_db),
        receivers=sorted(name for name in presence.receivers.alive if name not in plan.by_receiver),
    )


@patch("/api/presence", action="manage_users")
async def set_presence_rules(
    gateway: TheGateway, who: Caller, data: JSONBody[RulesEdit]
) -> PresenceRules:
    return await gateway.saved(gateway.presence.plan.set_rules(who.name, **data.given()))


@post("/api/presence/look", action="manage_users", status_code=204)
async def look_for_beacons(gateway: TheGateway) -> None:
    """For two minutes, list the beacons and receivers that have not been set up."""
    gateway.presence.look()


@post("/api/presence/beacons", action="manage_users")
async def add_beacon(gateway: TheGateway, who: Caller, data: JSONBody[NewBadge]) -> Badge:
    return await _put_badge(gateway, Badge(**data.given()), who.name)


@put(BEACON, action="manage_users")
async def edit_beacon(
    gateway: TheGateway, who: Caller, badge_id: FromPath[str], data: JSONBody[NewBadge]
) -> Badge:
    badge = Badge(id=gateway.presence.plan.badges[badge_id].id, **data.given())
    return await _put_badge(gateway, badge, who.name)


@delete(BEACON, action="manage_users")
async def remove_beacon(gateway: TheGateway, who: Caller, badge_id: FromPath[str]) -> None:
    gateway.presence.plan.remove_badge(badge_id, who.name)
    await _changed(gateway)


@post("/api/presence/rooms", action="manage_users")
async def add_room(gateway: TheGateway, who: Caller, data: JSONBody[NewRoom]) -> Room:
    return await _put_room(gateway, Room(**data.given()), who.name)


@put(ROOM, action="manage_users")
async def edit_room(
    gateway: TheGateway, who: Caller, room_id: FromPath[str], data: JSONBody[NewRoom]
) -> Room:
    room = Room(id=gateway.presence.plan.rooms[room_id].id, **data.given())
    return await _put_room(gateway, room, who.name)


@delete(ROOM, action="manage_users")
async def remove_room(gateway: TheGateway, who: Caller, room_id: FromPath[str]) -> None:
    gateway.presence.plan.remove_room(room_id, who.name)
    await _changed(gateway)


@get("/api/account/presence", action="secure_account")
async def get_own_presence(gateway: TheGateway, who: Caller) -> OwnPresence:
    presence, plan = gateway.presence, gateway.presence.plan
    badge = plan.by_user.get(who.id)
    own = OwnPresence(
        beacon=_badge(gateway, badge) if badge else None,
        nearest_first=plan.rules.nearest_first,
        on_premises_only=plan.rules.on_premises_only and who.role != "admin",
    )
    if badge and (track := presence.track(badge)):
        rooms = ((plan.rooms.get(key), level) for key, level in track.levels.items())
        own.levels_db = [(room.name, round(level.db)) for room, level in rooms if room]
        own.since, own.samples_db = presence.dated(track.since), list(map(round, track.samples))
    return own


async def _put_badge(gateway: Gateway, badge: Badge, by: str) -> Badge:
    badge = gateway.presence.plan.put_badge(badge, by)
    await _changed(gateway)
    return badge


async def _put_room(gateway: Gateway, room: Room, by: str) -> Room:
    room = gateway.presence.plan.put_room(room, by)
    await _changed(gateway)
    return room


async def _changed(gateway: Gateway) -> None:
    gateway.presence.tick()
    await gateway.saved(None)


def _badge(gateway: Gateway, badge: Badge) -> BadgeView:
    presence, now = gateway.presence, gateway.clock.steady()
    track, contact = presence.track(badge), presence.plan.contacts.get(badge.contact_id or "")
    room = presence.room_of(track) if track else None
    state: State = "away" if presence.is_away(badge.user_id) else "unknown"
    if track and room:
        state = "still" if track.is_still(now) else "in_room"
    elif track and now - track.heard <= STALE_S:
        state = "on_premises"
    return BadgeView(
        id=badge.id,
        beacon=badge.beacon,
        user_id=badge.user_id,
        user=presence.plan.user(badge).name,
        contact_id=contact.id if contact else None,
        contact=contact.name if contact else None,
        state=state,
        room=room.name if room else None,
        heard=presence.dated(track.heard) if track else None,
    )


def _room(room: Room, fault: str | None) -> RoomView:
    name, receiver = room.name, room.receiver
    return RoomView(
        id=room.id, name=name, receiver=receiver, ward=room.ward, beds=room.beds, fault=fault
    )


ROUTES = [
    get_presence,
    set_presence_rules,
    look_for_beacons,
    add_beacon,
    edit_beacon,
    remove_beacon,
    add_room,
    edit_room,
    remove_room,
    get_own_presence,
]
