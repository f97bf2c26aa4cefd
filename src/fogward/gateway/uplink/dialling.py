"""How a gateway reaches a hub: its address, the trust in its certificate, and joining it."""

import hashlib
import ipaddress
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import httpx
import msgspec
import websockets

from fogward.domain.errors import CredentialError, FogwardError, InvalidError
from fogward.domain.sync import Enrolment
from fogward.gateway.uplink.calls import JOIN_PATH, LINK_PATH, REFUSED, Joined, Joining
from fogward.gateway.uplink.link import Link, LinkError

_WAIT_S = 20.0
_NO_CHECK_TIME = 0x200000


def fingerprint(authority: str) -> str:
    """Return the part of an invitation's code that tells the hub from an impostor."""
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(authority)).hexdigest()[:24]


def hub_url(text: str) -> str:
    """Check a hub's address, and return it with no final slash."""
    example = "give it as in https://hub.example.org:8480"
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL as error:
        raise InvalidError(f"{text!r} is not a URL ({error}); {example}") from None
    if url.scheme not in ("http", "https") or not url.host or url.raw_path != b"/" or url.userinfo:
        raise InvalidError(f"{text!r} is not a hub's address; {example}")
    if url.scheme == "http" and not is_loopback(url.host):
        raise InvalidError(f"patients' data leaves this machine over TLS only; {example}")
    return f"{url.scheme}://{url.netloc.decode()}"


async def join(url: str, code: str, site_id: str | None) -> tuple[Joined, str | None]:
    """Use up a code. Return the hub's answer, and its authority if it is its own."""
    secret, _, expected = code.strip().lower().partition("-")
    try:
        authority = await _own_authority(url, expected) if url.startswith("https") else None
        async with httpx.AsyncClient(verify=_trust(authority), timeout=_WAIT_S) as client:
            body = msgspec.to_builtins(Joining(secret=secret, site_id=site_id))
            response = await client.post(url + JOIN_PATH, json=body)
        if response.status_code in (401, 409, 422, 429):
            raise InvalidError(f"the hub refused: {response.json()['detail']}")
        return msgspec.json.decode(response.content, type=Joined), authority
    except httpx.TransportError as error:
        raise InvalidError(f"the hub at {url} cannot be reached: {error or 'no answer'}") from None
    except (ValueError, LookupError, TypeError):
        raise InvalidError(f"what answers at {url} is not a fogward hub") from None


@asynccontextmanager
async def dialled(enrolment: Enrolment) -> AsyncIterator[Link]:
    """Give a link to the hub, for the caller to run."""
    secure = enrolment.url.startswith("https")
    try:
        connection = await websockets.connect(
            "ws" + enrolment.url.removeprefix("http") + LINK_PATH,
            additional_headers={"Authorization": f"Bearer {enrolment.token}"},
            ssl=_trust(enrolment.authority) if secure else None,
            proxy=True if secure else None,
            compression=None,
            ping_interval=None,
            max_size=1 << 16,
            open_timeout=_WAIT_S,
        )
    except (OSError, websockets.WebSocketException) as error:
        raise LinkError(f"it cannot be reached ({error or 'no answer'})") from None
    try:
        yield Link(connection.send, lambda: connection.recv(decode=False))
    except* FogwardError:
        if connection.close_code == REFUSED:
            raise CredentialError(connection.close_reason) from None
        raise
    finally:
        connection.transport.abort()


async def _own_authority(url: str, expected: str) -> str | None:
    """Return the authority that the code names, unless another has signed the hub's certificate."""
    # Nothing is sent on this connection, and what comes back must match the code.
    async with httpx.AsyncClient(verify=False, timeout=_WAIT_S) as client:
        response = await client.get(f"{url}/ca.pem")
    if response.is_error:
        return None
    if fingerprint(response.text) != expected:
        raise InvalidError(f"this code is not from the hub at {url}, or is mistyped")
    try:
        async with httpx.AsyncClient(verify=_trust(response.text), timeout=_WAIT_S) as client:
            await client.get(f"{url}/ca.pem")
    except httpx.ConnectError:
        return None
    return response.text


def _trust(authority: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=authority)
    if authority:
        # It signs for this one hub, under whatever name, and a gateway's date may be wrong.
        context.check_hostname = False
        context.verify_flags |= _NO_CHECK_TIME
    return context


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
