"""Takes query parameters from a header, since proxies and browsers keep the URLs that they see."""

from typing import Any
from urllib.parse import parse_qsl, quote_from_bytes

from litestar import Request

_HEADER = "x-query"
_NAME = _HEADER.encode()


class PrivateQuery:
    """Wraps the application, so the guard and the routes see one query, however it was sent."""

    def __init__(self, app: Any) -> None:
        self._app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        for name, value in scope["headers"]:
            if name == _NAME:
                more = quote_from_bytes(value, "%&=+").encode()
                scope["query_string"] = b"&".join(filter(None, (scope["query_string"], more)))
        await self._app(scope, receive, send)


def public_query(request: Request[Any, Any, Any]) -> dict[str, Any]:
    """Return the parameters that may go into a link. The caller sends the others again."""
    private = dict(parse_qsl(request.headers.get(_HEADER, ""), keep_blank_values=True))
    return {
        name: value for name, value in dict(request.query_params).items() if name not in private
    }
