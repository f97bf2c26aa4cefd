"""Announces the listeners by mDNS, so that nobody has to find and type an address."""

import asyncio
import hashlib
import logging
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

import ifaddr

from fogward.gateway.views import Check

logger = logging.getLogger(__name__)

LOOK_EVERY_S = 10.0
_TYPES = {"https": "_https._tcp", "mqtts": "_secure-mqtt._tcp", "mqtt": "_mqtt._tcp"}


class Offer(NamedTuple):
    """What is said on one network."""

    addresses: tuple[str, ...]
    ports: tuple[tuple[str, int], ...]
    """Each listener's scheme and port."""


def local_name(site_id: str) -> str:
    """Return a name that lasts as long as the site, and tells nothing about it.

    The machine's own `.local` name is the system's to announce, which would take ours for a rival.
    """
    return f"fogward-{hashlib.sha256(site_id.encode()).hexdigest()[:6]}.local"


def offers(urls: Sequence[str], adapters: Sequence[Sequence[str]]) -> set[Offer]:
    """Give each network only its own addresses, and the listeners that can be reached there."""
    found = set()
    for addresses in adapters:
        served, ports = set(), {}
        for url in map(urlsplit, urls):
            reached = {each for each in addresses if _reaches(each, url.hostname or "")}
            if reached and url.scheme in _TYPES and url.port:
                served |= reached
                ports[url.scheme] = url.port
        if ports:
            found.add(Offer(tuple(sorted(served)), tuple(ports.items())))
    return found


@asynccontextmanager
async def announced(
    name: str, urls: Sequence[str], report: Callable[[Check], None]
) -> AsyncIterator[None]:
    """`urls` hold the addresses as bound. With all on loopback, no socket or thread is opened."""
    if all(ip_address(urlsplit(url).hostname or "").is_loopback for url in urls):
        yield
        return
    stop = threading.Event()
    thread = threading.Thread(
        target=_follow, args=(name, urls, report, stop), name="mdns", daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        stop.set()
        await asyncio.to_thread(thread.join)


def _follow(
    name: str, urls: Sequence[str], report: Callable[[Check], None], stop: threading.Event
) -> None:
    """Keep up with the machine's addresses: a gateway often starts before its network does."""
    live: dict[Offer, ExitStack] = {}
    before = None
    while not stop.is_set():
        wanted, faults = offers(urls, _adapters()), []
        for offer in live.keys() - wanted:
            live.pop(offer).close()
        for offer in wanted - live.keys():
            try:
                with ExitStack() as stack:
                    stack.enter_context(_responder(name, offer))
                    live[offer] = stack.pop_all()
            except Exception as error:
                faults.append(f"Cannot announce on {offer.addresses[0]}: {error!r}.")
        where = ", ".join(sorted(each for offer in live for each in offer.addresses))
        state = f"Announced as {name}, at {where}." if live else "No network to announce on."
        check = Check(name="mDNS", ok=bool(live) and not faults, detail=" ".join([state, *faults]))
        if check != before:
            logger.log(logging.INFO if check.ok else logging.WARNING, "%s", check.detail)
            report(before := check)
        stop.wait(LOOK_EVERY_S)
    for stack in live.values():
        stack.close()


@contextmanager
def _responder(name: str, offer: Offer) -> Iterator[None]:
    """Answer on one network, from a thread of its own, and say goodbye at the end."""
    from zeroconf import ServiceInfo, Zeroconf

    versions = {ip_address(each).version: each for each in offer.addresses}
    with Zeroconf(interfaces=list(versions.values())) as responder:
        for scheme, port in offer.ports:
            kind = f"{_TYPES[scheme]}.local."
            service = ServiceInfo(
                kind,
                f"{name.removesuffix('.local')}.{kind}",
                port,
                properties={"product": "fogward"} | ({"path": "/"} if scheme == "https" else {}),
                server=f"{name}.",
                parsed_addresses=list(offer.addresses),
            )
            # With a cable and Wi-Fi on one network, two of these answer for the same name.
            responder.register_service(service, cooperating_responders=True)
        yield


def _adapters() -> list[list[str]]:
    return [
        [each.ip if isinstance(each.ip, str) else each.ip[0] for each in adapter.ips]
        for adapter in ifaddr.get_adapters()
    ]


def _reaches(address: str, listener: str) -> bool:
    own, bound = ip_address(address), ip_address(listener)
    # A browser cannot use an IPv6 link-local address. One of IPv4 is all there is without DHCP.
    if own.is_loopback or (own.version == 6 and own.is_link_local):
        return False
    return own.version == bound.version if bound.is_unspecified else own == bound
