"""The bridge to a site's own broker: its settings, what it carries, and the mappings."""

from datetime import datetime
from typing import Annotated

from litestar import delete, get, post, put
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import UNSET, Meta, Struct, UnsetType

from fogward.devices.bridge.catalogue import MAX_TOPIC, SeenTopic
from fogward.devices.bridge.fields import BARE, MAX_FIELD
from fogward.domain.bridge import Broker, Mapping
from fogward.domain.measures import ALL_MEASURES, Measure
from fogward.domain.time import moment
from fogward.gateway.adapters.bridge import Bridge, State
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Body,
    Caller,
    Limit,
    Page,
    Request,
    Text,
    TheGateway,
    page_by_id,
)

BRIDGE = "/api/bridge"

_SPELT = {"°f": "°F", "kpa": "kPa", "mg/dl": "mg/dL", "s": "S"}
_PLAIN = r"^[^\x00-\x1f\x7f-\x9f]*$"
Topic = Annotated[str, Meta(min_length=1, max_length=MAX_TOPIC, pattern=_PLAIN)]


class NewBroker(Body, kw_only=True):
    host: Annotated[str, Meta(min_length=1, max_length=253)]
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    """1883, or with TLS 8883."""
    tls: bool = False
    ca: Annotated[str, Meta(min_length=1, max_length=20_000)] | None = None
    """The certificate of the authority to trust, as PEM. Without one, the system's are."""
    username: Annotated[str, Meta(min_length=1, max_length=200, pattern=_PLAIN)] | None = None
    password: Annotated[str, Meta(max_length=2000)] | UnsetType | None = UNSET
    """Never given back. Leave it out to keep the one already set."""
    browse: Topic = "#"
    """A filter for the topics to list."""


class BrokerView(Struct, kw_only=True):
    host: str
    port: int
    tls: bool
    ca: str | None
    username: str | None
    has_password: bool
    browse: str


class BridgeView(Struct, kw_only=True):
    broker: BrokerView | None
    state: State
    ok: bool
    detail: str | None
    looking_until: datetime | None
    """While it lists all that the broker carries."""


class Target(Struct, kw_only=True):
    """A measure that a field can be mapped to."""

    measure: str
    label: str
    units: list[str]
    """Ours first."""


class NewMapping(Body, kw_only=True):
    topic: Topic
    field: Annotated[str, Meta(max_length=MAX_FIELD)] = BARE
    """As in `DS18B20.Temperature`. Leave it out where the message is a bare value."""
    device_id: str
    measure: str
    unit: Text | None = None
    on_body: bool = False
    """Must be true for `temperature`, which is charted as the patient's own."""


class MappingView(Struct, kw_only=True):
    id: str
    topic: str
    field: str
    device_id: str
    measure: str
    unit: str | None
    last: datetime | None
    """When a message last held the field, since the gateway started."""
    retained: bool
    """Whether that was only the broker's old copy."""
    fault: str | None


@get(BRIDGE, action="manage_devices")
async def get_bridge(gateway: TheGateway) -> BridgeView:
    return _view(gateway.adapters.bridge, gateway.clock.now())


@put(BRIDGE, action="manage_devices")
async def set_broker(gateway: TheGateway, who: Caller, data: JSONBody[NewBroker]) -> BridgeView:
    """Connect to a broker, in place of any other, and list its topics for an hour."""
    bridge, details = gateway.adapters.bridge, data.given()
    details["port"] = data.port or (8883 if data.tls else 1883)
    await bridge.set_broker(Broker(**details), data.password is UNSET, who.name)
    return await gateway.saved(_view(bridge, gateway.clock.now()))


@delete(BRIDGE, action="manage_devices")
async def remove_broker(gateway: TheGateway, who: Caller) -> None:
    """Disconnect. The mappings are kept for the next broker."""
    gateway.adapters.bridge.remove_broker(who.name)
    await gateway.saved(None)


@post(f"{BRIDGE}/look", action="manage_devices", status_code=200)
async def look(gateway: TheGateway) -> BridgeView:
    """List the broker's topics for another hour."""
    gateway.adapters.bridge.look()
    return _view(gateway.adapters.bridge, gateway.clock.now())


@get(f"{BRIDGE}/topics", action="manage_devices")
async def list_topics(
    gateway: TheGateway, containing: FromQuery[str] = "", limit: Limit = 100
) -> Page[SeenTopic]:
    """List the topics heard, with their fields. Those that look like readings come first."""
    return Page(gateway.adapters.bridge.catalogue.topics(containing)[:limit])


@get(f"{BRIDGE}/measures", action="manage_devices")
async def list_targets() -> Page[Target]:
    return Page([_target(measure) for measure in ALL_MEASURES.values()])


@get(f"{BRIDGE}/mappings", action="manage_devices")
async def list_mappings(
    request: Request,
    gateway: TheGateway,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[MappingView]:
    bridge = gateway.adapters.bridge
    views = [_mapping_view(bridge, mapping) for mapping in bridge.mappings.table]
    return page_by_id(request, views, limit, after)


@post(f"{BRIDGE}/mappings", action="manage_devices")
async def add_mapping(gateway: TheGateway, who: Caller, data: JSONBody[NewMapping]) -> MappingView:
    bridge, details = gateway.adapters.bridge, data.given()
    on_body = details.pop("on_body")
    mapping = bridge.add_mapping(Mapping(**details), on_body, who.name)
    return await gateway.saved(_mapping_view(bridge, mapping))


@delete(f"{BRIDGE}/mappings/{{mapping_id:str}}", action="manage_devices")
async def remove_mapping(gateway: TheGateway, who: Caller, mapping_id: FromPath[str]) -> None:
    gateway.adapters.bridge.remove_mapping(mapping_id, who.name)
    await gateway.saved(None)


def _view(bridge: Bridge, now: float) -> BridgeView:
    broker, checks = bridge.broker, bridge.checks()
    return BridgeView(
        broker=_broker_view(broker) if broker else None,
        state=bridge.state,
        ok=all(check.ok for check in checks),
        detail=checks[0].detail if checks else None,
        looking_until=moment(bridge.looking_until) if bridge.looking_until > now else None,
    )


def _broker_view(broker: Broker) -> BrokerView:
    return BrokerView(
        host=broker.host,
        port=broker.port,
        tls=broker.tls,
        ca=broker.ca,
        username=broker.username,
        has_password=bool(broker.password),
        browse=broker.browse,
    )


def _mapping_view(bridge: Bridge, mapping: Mapping) -> MappingView:
    outcome = bridge.mappings.outcomes.get(mapping.id)
    return MappingView(
        id=mapping.id,
        topic=mapping.topic,
        field=mapping.field,
        device_id=mapping.device_id,
        measure=mapping.measure,
        unit=mapping.unit,
        last=moment(outcome.time) if outcome else None,
        retained=bool(outcome and outcome.retained),
        fault=outcome.fault if outcome else None,
    )


def _target(measure: Measure) -> Target:
    """Offer each unit once, in its first spelling."""
    spellings = {(1.0, 0.0): measure.unit}
    for spelling, conversion in measure.conversions.items():
        spellings.setdefault(conversion, _SPELT.get(spelling, spelling))
    units = [] if measure.choices else list(spellings.values())
    return Target(measure=measure.name, label=measure.label, units=units)


ROUTES = [
    get_bridge,
    set_broker,
    remove_broker,
    look,
    list_topics,
    list_targets,
    list_mappings,
    add_mapping,
    remove_mapping,
]
