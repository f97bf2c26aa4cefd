"""The Models page, at a gateway and at a hub."""

from litestar import Response, get

from fogward.web import access
from fogward.web.api.common import Request
from fogward.web.pages.rendering import render


@get("/models", action="view", reach="no_patients", include_in_schema=False)
async def models(request: Request) -> Response[str]:
    return render(request, "models.html", part=access.site_of(request).site.part)


ROUTES = [models]
