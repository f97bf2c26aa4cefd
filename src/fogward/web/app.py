"""The web application: every route behind one guard, with one set of headers and errors."""

from functools import cache
from typing import Any

from litestar import Litestar, Response, get
from litestar.datastructures import MutableScopeHeaders, State
from litestar.di import Provide
from litestar.enums import ScopeType
from litestar.middleware import ASGIMiddleware
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from fogward.devices.payloads import MAX_BYTES
from fogward.gateway.gateway import Gateway
from fogward.gateway.sight import Sight
from fogward.hub.hub import Hub
from fogward.hub.overview import Overview
from fogward.security.accounts import Principal
from fogward.web import access, api, fhir, pages, patient_archive, reach
from fogward.web import hub as at_hub
from fogward.web.api.common import Request
from fogward.web.api.live import Feed
from fogward.web.auditing import Auditing
from fogward.web.headers import HEADERS
from fogward.web.hub.dispatch import Dispatch, describe_dispatch
from fogward.web.hub.phones import PassPhones
from fogward.web.openapi import describe
from fogward.web.problems import problem_of, problem_response
from fogward.web.refusing import counted


def create_app(gateway: Gateway, hub: Hub | None = None) -> Litestar:
    app, overview = routed(hub is not None), hub and Overview(hub)
    app.state = State({"gateway": gateway, "hub": hub, "feed": Feed(gateway), "overview": overview})
    if hub:
        app.state.update(phones=PassPhones(hub), dispatch=Dispatch(hub))
    app.before_send = [_add_headers, Auditing(gateway, hub).note]
    return app


def routed(for_a_hub: bool) -> Litestar:
    """Routes may take `gateway`, `hub`, and unless their action is `enter`, `who` and `sight`.

    At a hub, `gateway` is the view of the site that the request is about, if there is one.
    """
    routes = [*api.ROUTES, *patient_archive.ROUTES, *pages.ROUTES]
    routes = at_hub.in_place_of(routes) if for_a_hub else routes

    def who(request: Request) -> Principal:
        principal: Principal = request.state.principal
        return principal

    def the_gateway(request: Request) -> Gateway:
        return access.site_of(request)

    def sight(request: Request) -> Sight:
        return Sight(access.site_of(request), who(request).reach)

    def the_hub(state: State) -> Hub | None:
        hub: Hub | None = state.hub
        return hub

    dependencies = {
        "gateway": Provide(the_gateway, sync_to_thread=False),
        "hub": Provide(the_hub, sync_to_thread=False),
        "sight": Provide(sight, sync_to_thread=False),
        "who": Provide(who, sync_to_thread=False),
    }

    @cache
    def schema() -> dict[str, Any]:
        return describe(routes, dependencies, describe_dispatch if for_a_hub else None)

    @get("/api/openapi.json", action="enter", sync_to_thread=True)
    def openapi() -> dict[str, Any]:
        return schema()

    return Litestar(
        [*routes, *fhir.ROUTES, openapi],
        guards=[access.guard, reach.guard],
        middleware=[_FromState("phones"), _FromState("dispatch")] if for_a_hub else [],
        dependencies=dependencies,
        exception_handlers={Exception: _on_error},
        request_max_body_size=MAX_BYTES,
        logging_config=None,
        openapi_config=None,
    )


class _FromState(ASGIMiddleware):
    """Hands a request to a part of the app's state, so that the routes belong to no one hub."""

    scopes = (ScopeType.HTTP,)

    def __init__(self, name: str) -> None:
        self._name = name

    async def handle(self, scope: Scope, receive: Receive, send: Send, next_app: ASGIApp) -> None:
        await Litestar.from_scope(scope).state[self._name].handle(scope, receive, send, next_app)


def _on_error(request: Request, error: Exception) -> Response[Any]:
    problem = problem_of(counted(request, error))
    if fhir.is_fhir(request.url.path):
        return fhir.outcome(problem)
    wants_page = "text/html" in request.headers.get("accept", "")
    if wants_page and not request.url.path.startswith("/api/"):
        return pages.error_page(request, problem)
    return problem_response(problem)


async def _add_headers(message: Message, scope: Scope) -> None:
    if message["type"] == "http.response.start":
        headers = MutableScopeHeaders.from_message(message)
        for name, value in HEADERS.items():
            headers.setdefault(name, value)
