"""The pages for signing in, and for managing who can."""

from typing import Any

from litestar import Response, get
from litestar.response import Redirect

from fogward.web import access
from fogward.web.api.common import Request
from fogward.web.pages.rendering import render


@get("/sign-in", action="enter", include_in_schema=False)
async def sign_in(request: Request) -> Response[Any]:
    if access.locked_viewer(request):
        return Redirect("/", status_code=303)
    return render(request, "sign-in.html")


@get("/welcome", action="enter", include_in_schema=False)
async def welcome(request: Request) -> Response[str]:
    return render(request, "welcome.html")


@get("/staff", action="manage_users", include_in_schema=False)
async def staff(request: Request) -> Response[str]:
    return render(request, "staff.html")


@get("/account", action="secure_account", include_in_schema=False)
async def account(request: Request) -> Response[str]:
    return render(request, "account.html")


ROUTES = [sign_in, welcome, staff, account]
