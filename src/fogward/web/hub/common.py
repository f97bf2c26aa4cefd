"""What the hub's routes share."""

from litestar.di import NamedDependency

from fogward.hub.hub import Hub
from fogward.security.accounts import Principal
from fogward.web.access import Connection

TheHub = NamedDependency[Hub]


def named_site(connection: Connection) -> str | None:
    """Return the site that a request names outright."""
    return connection.query_params.get("site") or connection.headers.get("x-site") or None


def sites_of(hub: Hub, who: Principal) -> list[str]:
    """Return the ids of the sites that a user of the hub may see."""
    return [member.id for member in hub.members.all]
