"""Runs a gateway with its listeners."""

import asyncio
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from ssl import SSLContext
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import uvicorn

from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.time import Clock
from fogward.gateway.folder import Console, Folder
from fogward.gateway.gateway import Gateway, Site
from fogward.gateway.uplink.dialling import is_loopback
from fogward.gateway.uplink.orders import Orders
from fogward.hub.hub import Hub
from fogward.web import relayed
from fogward.web.announcer import announced, local_name
from fogward.web.app import create_app
from fogward.web.private_query import PrivateQuery
from fogward.web.public import PublicDoor

T = TypeVar("T")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        host, _, port = text.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise InvalidError(f"{text!r} is not an address like 127.0.0.1:8470")
        return cls(host.strip("[]"), int(port))

    @classmethod
    def preferring(cls, port: int) -> "Address":
        """Return this port on loopback if it is free, and otherwise any that is."""
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            port = 0
        return cls("127.0.0.1", port)

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def is_wildcard(self) -> bool:
        return self.host in ("0.0.0.0", "::")

    def url(self, scheme: str) -> str:
        return f"{scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


@dataclass(frozen=True)
class Listeners:
    """Off loopback, `http` and `mqtt` speak TLS. `mqtt_plain` never does."""

    http: Address
    mqtt: Address | None = None
    mqtt_plain: Address | None = None
    names: tuple[str, ...] = ()
    """Further host names for the certificate."""
    proxies: tuple[str, ...] = ()
    """The networks whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed."""
    certificate: tuple[Path, Path] | None = None
    """The chain and the key for the public name. With them `http` speaks TLS on loopback too."""
    mdns: bool = False
    """Whether to announce those that are off loopback."""
    for_command: bool = False
    """Opens the gateway for a command only: nothing is watched and no alarm is raised."""

    @property
    def secured(self) -> list[Address]:
        exposed = [each for each in (self.http, self.mqtt) if each and not each.is_loopback]
        return [self.http, *exposed] if self.certificate else exposed


class Running(NamedTuple):
    gateway: Gateway
    url: str
    """Where a browser on this machine finds it."""
    loop: asyncio.AbstractEventLoop
    hub: Hub | None

    @property
    def console(self) -> Console:
        ca_file = self.gateway.ca_file
        return Console(
            self.url, self.gateway.accounts.console_token, str(ca_file) if ca_file else None
        )


class _HttpServer(uvicorn.Server):
    def capture_signals(self) -> Any:
        """Leave signals to whoever runs the gateway."""
        return nullcontext()


@asynccontextmanager
async def serving(
    site: Site, listeners: Listeners, clock: Clock | None = None
) -> AsyncIterator[Running]:
    folder, watching = Folder(site.data), not listeners.for_command
    with folder.held(), _bind(listeners.http) as http_socket:
        gateway = Gateway(site, clock or Clock())
        bound = listeners.http._replace(port=http_socket.getsockname()[1])
        # Set before it runs: a message that outlasted a restart leaves at once, and needs its link.
        gateway.messages.origin.listening = None if bound.is_loopback else bound.url("https")
        gateway.accounts.sittings.networked = partial(_is_networked, gateway, listeners)
        hub = Hub(gateway) if site.part == "hub" else None
        app = create_app(gateway, hub)
        gateway.uplink.jobs.append(Orders(gateway, partial(relayed.respond, app)).attend)
        gateway.uplink.jobs.append(partial(relayed.attend_phones, app, gateway))
        async with (
            gateway.running(watching=watching),
            hub.running(watching=watching) if hub else nullcontext(),
            _certificates(gateway, listeners) as tls,
        ):
            await _listen_for_mqtt(gateway, listeners, tls)
            config = uvicorn.Config(
                _behind_door(PrivateQuery(app), gateway, listeners),
                proxy_headers=bool(listeners.proxies),
                forwarded_allow_ips=list(listeners.proxies),
                ws="websockets-sansio",
                ws_max_size=1 << 16,
                ws_per_message_deflate=False,
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=2,
            )
            config.load()
            config.ssl = tls if listeners.http in listeners.secured else None
            server = _HttpServer(config)
            task = asyncio.create_task(server.serve([http_socket]))
            # On some systems `localhost` is IPv4 only, where a listener on `::` is not.
            here = {"0.0.0.0": "localhost", "::": "::1"}.get(bound.host, bound.host)
            local = bound._replace(host=here)
            url = local.url("https" if config.ssl else "http")
            running = Running(gateway, url, asyncio.get_running_loop(), hub)
            try:
                with folder.announced(running.console) if watching else nullcontext():
                    async with _announced(gateway, listeners, http_socket):
                        yield running
            finally:
                server.should_exit = True
                await task


@contextmanager
def in_background(
    site: Site, listeners: Listeners, clock: Clock | None = None
) -> Iterator[Running]:
    """Run a gateway on a thread of its own."""
    started: Future[tuple[Running, asyncio.Event]] = Future()

    async def main() -> None:
        try:
            async with serving(site, listeners, clock) as running:
                started.set_result((running, stop := asyncio.Event()))
                await stop.wait()
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=run, args=(main,), name="gateway", daemon=True)
    thread.start()
    running, stop = started.result()
    try:
        yield running
    finally:
        running.loop.call_soon_threadsafe(stop.set)
        thread.join()


def run(main: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run on the fastest event loop that this system has."""
    if sys.platform == "win32":
        return asyncio.run(main())
    import uvloop

    return uvloop.run(main())


def _is_networked(gateway: Gateway, listeners: Listeners) -> bool:
    hl7 = gateway.adapters.hl7.listener.address
    every = (listeners.http, listeners.mqtt, listeners.mqtt_plain, hl7 and Address(*hl7))
    exposed = any(each and not each.is_loopback for each in every)
    return exposed or bool(listeners.proxies or gateway.site.public_url)


def _bind(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    with _explained(address, "HTTP"):
        return socket.create_server(address, family=family, backlog=1024)


async def _listen_for_mqtt(gateway: Gateway, listeners: Listeners, tls: SSLContext | None) -> None:
    for address, secure in ((listeners.mqtt, True), (listeners.mqtt_plain, False)):
        if address is None:
            continue
        context = tls if secure and not address.is_loopback else None
        with _explained(address, "MQTT"):
            port = await gateway.mqtt.listen(address.host, address.port, context)
        gateway.mqtt_urls.append(address._replace(port=port).url("mqtts" if context else "mqtt"))


def _certificates(
    gateway: Gateway, listeners: Listeners
) -> AbstractAsyncContextManager[SSLContext | None]:
    """Give the TLS context, if one is needed."""
    if not listeners.secured:
        return nullcontext()
    from fogward.web.tls import certificates

    hosts = [each.host for each in listeners.secured if not each.is_wildcard]
    return certificates(gateway, [*_names(gateway, listeners), *hosts], listeners.certificate)


def _announced(
    gateway: Gateway, listeners: Listeners, http_socket: socket.socket
) -> AbstractAsyncContextManager[None]:
    if not listeners.mdns:
        return nullcontext()
    urls = [Address(*http_socket.getsockname()[:2]).url("https")]
    for url, host in zip(map(urlsplit, gateway.mqtt_urls), gateway.mqtt.bound, strict=True):
        urls.append(Address(host, url.port or 0).url(url.scheme))
    name = local_name(gateway.store.log.site_id)
    return announced(name, urls, lambda check: setattr(gateway, "mdns", check))


def _names(gateway: Gateway, listeners: Listeners) -> list[str]:
    return [*listeners.names, local_name(gateway.store.log.site_id)]


def _behind_door(app: Any, gateway: Gateway, listeners: Listeners) -> Any:
    public_url = gateway.site.public_url
    if public_url is None:
        return app
    names = [*_names(gateway, listeners), listeners.http.host]
    return PublicDoor(app, public_url, names, proxied=bool(listeners.proxies))


@contextmanager
def _explained(address: Address, protocol: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConflictError(
            f"cannot listen for {protocol} on {address.host}:{address.port} ({error.strerror}); "
            f"choose another address with --{protocol.lower()}"
        ) from None
