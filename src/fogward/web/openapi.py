"""The OpenAPI document: what Litestar reads from the routes, put right where that is untrue.

A route that reads its own body names the media types in `takes`. One that can answer with a second
status, in the same form as its first, names it in `also`.
"""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import msgspec
from litestar import Litestar
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.spec import Components, SecurityScheme
from litestar.routes import HTTPRoute

from fogward.web.api.common import Body
from fogward.web.problems import MEDIA_TYPE, Problem

Schema = dict[str, Any]
Amend = Callable[[str, str, HTTPRouteHandler, Schema], None]
"""Changes the description of the operation with this method, path and handler."""

_CONFIG = OpenAPIConfig(
    "fogward",
    version("fogward"),
    use_handler_docstrings=True,
    components=Components(security_schemes={"token": SecurityScheme("http", scheme="bearer")}),
    security=[{"token": []}],
)
_REFUSAL = {
    "description": "Refused or failed. `detail` says why, and can be shown to a user.",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def describe(routes: list[Any], dependencies: dict[str, Any], amend: Amend | None) -> Schema:
    # From an app of its own: Litestar would add pages that load from the internet to ours.
    app = Litestar(routes, dependencies=dependencies, openapi_config=_CONFIG, logging_config=None)
    document = app.openapi_schema.to_schema()
    schemas = document["components"]["schemas"]
    schemas |= msgspec.json.schema_components([Problem])[1]
    for route in (each for each in app.routes if isinstance(each, HTTPRoute)):
        for method, operation in document["paths"].get(route.path_format, {}).items():
            handler, _ = route.route_handler_map[method.upper()]
            _put_request_right(operation, handler, schemas)
            _put_replies_right(operation["responses"], handler)
            if amend:
                amend(method.upper(), route.path_format, handler, operation)
    return document


def _put_request_right(operation: Schema, handler: HTTPRouteHandler, schemas: Schema) -> None:
    if handler.opt["action"] == "enter":
        operation["security"] = []
    if takes := handler.opt.get("takes"):
        operation["requestBody"] = {"required": True, "content": {t: {"schema": {}} for t in takes}}
    elif (data := handler.parsed_fn_signature.parameters.get("data")) and data.is_subclass_of(Body):
        for content in operation["requestBody"]["content"].values():
            if name := content["schema"].get("$ref", "").rpartition("/")[2]:
                schemas[name]["additionalProperties"] = False


def _put_replies_right(replies: Schema, handler: HTTPRouteHandler) -> None:
    replies.pop("400", None)  # Litestar's own form of error, which is never sent.
    replies.get("204", {}).pop("content", None)
    if also := handler.opt.get("also"):
        replies[str(also)] = replies[str(handler.status_code)] | {"description": "See above."}
    replies |= {"4XX": _REFUSAL, "5XX": _REFUSAL}
