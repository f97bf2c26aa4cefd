"""The page of contacts and channels, and the one that a message's link opens."""

from litestar import Response, get

from fogward.gateway.messages.desk import LINK_PATH
from fogward.web.api.common import Request
from fogward.web.pages.rendering import render


@get("/messages", action="manage_contacts", reach="no_patients", include_in_schema=False)
async def messages(request: Request) -> Response[str]:
    return render(request, "messages.html")


@get(LINK_PATH, action="enter", include_in_schema=False)
async def answer(request: Request) -> Response[str]:
    return render(request, "ack.html")


ROUTES = [messages, answer]
