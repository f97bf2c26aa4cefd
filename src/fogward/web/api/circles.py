"""Contacts, duty roles, and the circles that they stand in."""

from typing import Annotated

from litestar import delete, get, post, put
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct, field
from msgspec.structs import asdict, replace

from fogward.domain.errors import ForbiddenError, InvalidError
from fogward.domain.messages import Contact, Shift, Step
from fogward.domain.records import Priority
from fogward.gateway.gateway import Gateway
from fogward.gateway.messages.directory import MOST_CHANNELS, Owner
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Name,
    Page,
    Request,
    Text,
    TheGateway,
    TheSight,
    page_by_id,
)

CONTACT = "/api/contacts/{contact_id:str}"
CIRCLE = "/api/patients/{patient_id:str}/circle"


class NewContact(Body, kw_only=True):
    name: Name
    addresses: Annotated[dict[str, Text], Meta(max_length=MOST_CHANNELS)] = field(
        default_factory=dict
    )
    """By the id of a channel."""
    rota: Annotated[tuple[Shift, ...], Meta(max_length=500)] | None = None
    """Makes it a duty role."""


class ContactView(Contact, frozen=True, kw_only=True):
    on_duty: list[str] | None
    """For a duty role, the names of those who hold it now."""
    reachable: bool


class NewCircle(Body, kw_only=True):
    steps: Annotated[tuple[Step, ...], Meta(max_length=20)]


class NewDefault(NewCircle, kw_only=True):
    ward: Text | None = None
    """None is the whole site, which also hears of the gateway's own alarms."""


class Member(Struct, kw_only=True):
    contact_id: str
    name: str
    lowest: Priority
    on_duty: list[str] | None
    reachable: bool


class CircleView(Struct, kw_only=True):
    patient_id: str | None
    ward: str | None
    steps: list[Member]


@get("/api/contacts", action="manage_contacts", reach="filters")
async def list_contacts(
    request: Request,
    gateway: TheGateway,
    sight: TheSight,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[ContactView]:
    found = page_by_id(request, sight.contacts(), limit, after)
    return Page([_contact(gateway, each) for each in found.items], found.next)


@post("/api/contacts", action="manage_contacts", reach="no_patients")
async def add_contact(gateway: TheGateway, who: Caller, data: JSONBody[NewContact]) -> ContactView:
    return await _put(gateway, Contact(**data.given()), who.name)


@put(CONTACT, action="manage_contacts")
async def edit_contact(
    gateway: TheGateway, who: Caller, contact_id: FromPath[str], data: JSONBody[NewContact]
) -> ContactView:
    """Messages that are waiting go to the new address."""
    before = gateway.messages.directory.contacts[contact_id]
    return await _put(gateway, replace(before, **data.given()), who.name)


@delete(CONTACT, action="manage_contacts")
async def remove_contact(gateway: TheGateway, who: Caller, contact_id: FromPath[str]) -> None:
    """They leave every circle and rota, and their links and codes stop working."""
    contacts = gateway.messages.directory.contacts
    contacts.change(contacts[contact_id], "removed", who.name, removed=True, addresses={})
    gateway.messages.changed()
    await gateway.saved(None)


@get(CIRCLE, action="view")
async def get_circles(gateway: TheGateway, patient_id: FromPath[str]) -> Page[CircleView]:
    """Return the patient's own circle, then their ward's and the site's, which stand behind it."""
    gateway.registry.patients[patient_id]
    return _circles(gateway, gateway.messages.directory.owners(patient_id))


@put(CIRCLE, action="manage_contacts")
async def set_circle(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[NewCircle]
) -> Page[CircleView]:
    directory = gateway.messages.directory
    directory.set_circle((gateway.registry.chartable(patient_id), None), data.steps, who.name)
    gateway.messages.changed()
    return await gateway.saved(_circles(gateway, directory.owners(patient_id)))


@get("/api/circles", action="view", reach="no_patients")
async def list_defaults(gateway: TheGateway) -> Page[CircleView]:
    """Return the site's circle, and each ward's."""
    return _circles(gateway, gateway.messages.directory.defaults())


@put("/api/circles", action="manage_contacts", reach="filters")
async def set_default(
    gateway: TheGateway, who: Caller, sight: TheSight, data: JSONBody[NewDefault]
) -> Page[CircleView]:
    """Set a ward's circle, or the site's. With no steps it is removed."""
    if data.ward is not None and not data.ward.strip():
        raise InvalidError("name the ward, or give null for the whole site")
    if not sight.whole and (data.ward is None or not sight.reach.has_ward(data.ward)):
        raise ForbiddenError("you may set the circles of your own wards only")
    directory = gateway.messages.directory
    directory.set_circle((None, data.ward and " ".join(data.ward.split())), data.steps, who.name)
    gateway.messages.changed()
    return await gateway.saved(_circles(gateway, directory.defaults()))


async def _put(gateway: Gateway, contact: Contact, by: str) -> ContactView:
    contact = gateway.messages.directory.put_contact(contact, by)
    gateway.messages.changed()
    return await gateway.saved(_contact(gateway, contact))


def _contact(gateway: Gateway, contact: Contact) -> ContactView:
    """Channels and people that have been removed are left out."""
    directory, is_role = gateway.messages.directory, contact.rota is not None
    rota = tuple(shift for shift in contact.rota or () if directory.contacts.get(shift.contact_id))
    addresses = {each.id: contact.addresses[each.id] for each in directory.channels_of(contact)}
    return ContactView(
        **asdict(replace(contact, addresses=addresses, rota=rota if is_role else None)),
        on_duty=[person.name for person in directory.people(contact)] if is_role else None,
        reachable=gateway.messages.can_reach(contact),
    )


def _circles(gateway: Gateway, owners: list[Owner]) -> Page[CircleView]:
    directory = gateway.messages.directory

    def member(step: Step) -> Member:
        contact = _contact(gateway, directory.contacts[step.contact_id])
        return Member(
            **asdict(step), name=contact.name, on_duty=contact.on_duty, reachable=contact.reachable
        )

    return Page(
        [
            CircleView(
                patient_id=each[0], ward=each[1], steps=[*map(member, directory.steps(each))]
            )
            for each in owners
        ]
    )


ROUTES = [
    list_contacts,
    add_contact,
    edit_contact,
    remove_contact,
    get_circles,
    set_circle,
    list_defaults,
    set_default,
]
