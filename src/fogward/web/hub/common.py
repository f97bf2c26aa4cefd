"""What the hub's routes share."""

from litestar.di import NamedDependency

from fogward.hub.hub import Hub
from fogward.security.accounts import Principal

TheHub = NamedDependency[Hub]


def sites_of(hub: Hub, who: Principal) -> list[str]:
    """Return the ids of the sites that a user of the hub may see."""
    return [member.id for member in hub.members.all]
