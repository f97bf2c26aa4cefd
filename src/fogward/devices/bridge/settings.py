"""Checks a broker's settings as they are entered, so that a mistake is named there and then."""

import asyncio
import re
import ssl

from fogward.domain.bridge import Broker
from fogward.domain.errors import InvalidError

_HOST = re.compile(
    r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|([0-9a-fA-F]*:){2}[0-9a-fA-F:.]{0,40}", re.ASCII
)


async def tls_context(broker: Broker) -> ssl.SSLContext:
    """Loading the system's authorities is too slow for the event loop."""
    return await asyncio.to_thread(ssl.create_default_context, cadata=broker.ca)


async def check(broker: Broker) -> None:
    if not _HOST.fullmatch(broker.host):
        raise InvalidError(
            f"{broker.host!r:.80} is no host's name or address; give it without mqtt:// or a port"
        )
    if broker.password and not broker.username:
        raise InvalidError("a password needs a user name")
    levels = broker.browse.removesuffix("/#").split("/") if broker.browse != "#" else []
    if any("#" in level or ("+" in level and level != "+") for level in levels):
        raise InvalidError("in a filter, + stands for one whole level, and # only for the last")
    if broker.ca is not None:
        if not broker.tls:
            raise InvalidError("an authority's certificate is of use only with TLS")
        try:
            await tls_context(broker)
        except (ssl.SSLError, TypeError, ValueError):
            raise InvalidError("the authority's certificate is not in PEM form") from None
