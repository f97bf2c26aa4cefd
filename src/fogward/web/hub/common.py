"""What the hub's routes share."""

from typing import Annotated

from litestar.di import NamedDependency
from litestar.params import QueryParameter

from fogward.domain.errors import NotFoundError
from fogward.hub.hub import Hub
from fogward.hub.overview import Overview
from fogward.security.accounts import Principal
from fogward.web.access import Connection

TheHub = NamedDependency[Hub]
Search = Annotated[str, QueryParameter(max_length=100)]


def named_site(connection: Connection) -> str | None:
    """Return the site that a request names outright."""
    return connection.query_params.get("site") or connection.headers.get("x-site") or None


def overview_of(connection: Connection) -> Overview:
    overview: Overview = connection.app.state.overview
    return overview


def visible(hub: Hub, who: Principal, site_id: str) -> str:
    """Return a site's id, or say that there is no such site if the user may not see it."""
    if site_id not in sites_of(hub, who):
        raise NotFoundError(f"there is no site with the id {site_id!r:.60}")
    return site_id


def sites_of(hub: Hub, who: Principal) -> list[str]:
    """Return the ids of the sites that a user of the hub may see, if only for one patient."""
    reach = who.reach
    return [
        each.id for each in hub.members.all if reach.has_site(each.id) or each.id in reach.opened_at
    ]
