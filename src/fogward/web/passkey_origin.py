"""A passkey belongs to a host name. On a bare address, this says which name to open."""

import ipaddress
from urllib.parse import urlsplit

from fogward.domain.errors import ConflictError, InvalidError
from fogward.web import access
from fogward.web.announcer import local_name
from fogward.web.api.common import Request


def page_origin(request: Request) -> str:
    """The guard has checked that any `Origin` is ours. Behind a proxy, only it tells of TLS."""
    return request.headers.get("origin") or f"{request.url.scheme}://{request.url.netloc}"


def passkey_origin(request: Request) -> str:
    """Return the origin for which a passkey is made or used."""
    if advice := passkey_advice(request):
        raise ConflictError(advice)
    return page_origin(request)


def passkey_advice(request: Request) -> str | None:
    """Say what to do, if passkeys cannot work at the address in use."""
    try:
        url = urlsplit(page_origin(request))
        port = f":{url.port}" if url.port else ""
    except ValueError:
        raise InvalidError("the request's origin is not a URL") from None
    if not url.hostname:
        raise InvalidError("the request's origin has no host")
    try:
        address = ipaddress.ip_address(url.hostname)
    except ValueError:
        return None
    gateway = access.gateway_of(request)
    if gateway.site.public_url:
        way = f"open {gateway.site.public_url}"
    elif address.is_loopback:
        way = f"open {url.scheme}://localhost{port}"
    elif gateway.mdns:
        way = f"open https://{local_name(gateway.store.log.site_id)}{port}"
    else:
        way = "give this machine a name on your network, start fogward with --name, and open that"
    return f"passkeys need a host name, and this is a bare address; {way}"
