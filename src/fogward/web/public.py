"""The gateway as the world outside sees it: its public address, and a proxy in front of it."""

import ipaddress
import logging
import socket
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import httpx
import msgspec

from fogward.domain.errors import InvalidError
from fogward.web.headers import HEADERS
from fogward.web.problems import Problem

logger = logging.getLogger(__name__)

_STAY_ON_HTTPS = (b"strict-transport-security", b"max-age=31536000")


def public_origin(text: str) -> str:
    """Check a public URL, and return it as a browser would name its origin."""
    example = "give --public-url as in https://ward.example.org"
    try:
        url = httpx.URL(text.strip().lower())
    except httpx.InvalidURL as error:
        raise InvalidError(f"{text!r} is not a URL ({error}); {example}") from None
    if url.scheme != "https" or not url.host:
        raise InvalidError(f"a phone needs an https address; {example}")
    if url.raw_path != b"/" or url.userinfo or url.fragment:
        raise InvalidError(f"the gateway needs a host name of its own, with no path; {example}")
    return f"https://{url.netloc.decode()}"


def host_of(url: str) -> str:
    """Return a URL's host name as it is sent, or "" if it has none."""
    with suppress(httpx.InvalidURL):
        return httpx.URL(url).raw_host.decode().rstrip(".")
    return ""


def proxy_network(text: str) -> str:
    """Check the address of a proxy whose forwarded headers are to be believed."""
    try:
        network = ipaddress.ip_network(text.strip())
    except ValueError:
        raise InvalidError(
            f"{text!r} is not an address; give --proxy as in 127.0.0.1 or 10.0.0.0/24"
        ) from None
    if not network.prefixlen:
        raise InvalidError("--proxy must name the proxy: anyone else could claim any address")
    return str(network)


class PublicDoor:
    """Wraps the application of a gateway that has a public name.

    It answers to that name, to this machine's and to addresses. Any other name is someone else's,
    pointed here so that their page may count as the gateway's own.
    """

    def __init__(self, app: Any, public_url: str, names: Iterable[str], *, proxied: bool) -> None:
        self._app, self._url, self._host = app, public_url, host_of(public_url)
        machine = socket.gethostname()
        short = machine.split(".")[0]
        own = ("localhost", machine, short, f"{short}.local", *names)
        self._names = {self._host, *(host_of(f"//{name}") for name in own)} - {""}
        self._warned = proxied

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        host = host_of("//" + headers.get(b"host", b"").decode("latin-1"))
        if b"x-forwarded-for" in headers and not self._warned:
            self._warned = True
            logger.warning("Requests come through a proxy that --proxy does not name.")
        if host not in self._names and not _is_address(host):
            await _refuse(scope, send, f"this gateway is {self._url}; add other names with --name")
        elif host != self._host:
            await self._app(scope, receive, send)
        elif scope["scheme"] in ("https", "wss"):
            await self._app(scope, receive, _staying_on_https(send))
        else:
            cause = "name its proxy with --proxy, and have that set X-Forwarded-Proto"
            await _refuse(scope, send, f"{self._url} is served over HTTPS only; {cause}")


def _is_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return False


def _staying_on_https(send: Any) -> Any:
    async def marked(message: dict[str, Any]) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], _STAY_ON_HTTPS]
        await send(message)

    return marked


async def _refuse(scope: Any, send: Any, detail: str) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
        return
    headers = [(b"content-type", b"application/problem+json")]
    headers += [(name.lower().encode(), value.encode()) for name, value in HEADERS.items()]
    body = msgspec.json.encode(Problem("Misdirected Request", 421, detail))
    await send({"type": "http.response.start", "status": 421, "headers": headers})
    await send({"type": "http.response.body", "body": body})
