"""The page of conversations with colleagues."""

from litestar import Response, get

from fogward.web.api.common import Request
from fogward.web.pages.rendering import render


@get("/team", action="consult", reach="no_patients", include_in_schema=False)
async def team(request: Request) -> Response[str]:
    return render(request, "team.html")


ROUTES = [team]
