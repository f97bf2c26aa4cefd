"""The address at which a phone finds this gateway, for QR codes and the links in messages."""

from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address

import httpx
import ifaddr

from fogward.domain.sync import Doorway
from fogward.security.stamps import stamped


@dataclass
class Origin:
    """Its own public address comes first, then its hub's, and then the one that it listens on."""

    public_url: str | None
    listening: str | None = None
    """The URL that the gateway listens on, unless that is loopback, which no phone can reach."""
    site_id: str = ""
    doorway: Callable[[], Doorway | None] = lambda: None

    @property
    def public(self) -> str | None:
        doorway = self.doorway()
        return self.public_url or (doorway.url if doorway else None)

    def for_link(self, secret: str) -> str:
        """Return a secret as it goes in a link: stamped, if that leads to the hub."""
        return self.for_hub(secret) if self.public != self.public_url else secret

    def for_hub(self, secret: str) -> str:
        doorway = self.doorway()
        return stamped(secret, self.site_id, doorway.key) if doorway else secret

    def __call__(self) -> str | None:
        if self.public or not self.listening:
            return self.public
        url = httpx.URL(self.listening)
        if url.host not in ("0.0.0.0", "::"):
            return self.listening
        # Looked up each time, as addresses change. Real adapters come before virtual ones.
        found = (ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips)
        addresses = (ip_address(each) for each in found if isinstance(each, str))
        host = next((a for a in addresses if not (a.is_loopback or a.is_link_local)), None)
        return str(url.copy_with(host=str(host))) if host else None
