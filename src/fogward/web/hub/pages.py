"""The hub's own pages. A site's ward and its patients are the gateway's pages, from the copy."""

from litestar import Response, get
from litestar.params import FromPath

from fogward.web.api.common import Caller, Request
from fogward.web.hub.common import TheHub, named_site, visible
from fogward.web.pages.rendering import render


@get("/", action="view", reach="no_patients", include_in_schema=False)
async def front(request: Request) -> Response[str]:
    return render(request, "wall.html" if named_site(request) else "sites.html")


@get("/sites/{site_id:str}", action="view", reach="no_patients", own=True, include_in_schema=False)
async def site(request: Request, hub: TheHub, who: Caller, site_id: FromPath[str]) -> Response[str]:
    return render(request, "site.html", member=hub.members.all[visible(hub, who, site_id)])


ROUTES = [front, site]
