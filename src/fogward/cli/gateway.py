"""`fogward serve`, `fogward demo` and `fogward token`."""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from fogward.cli.options import DEFAULT_DATA, DEFAULT_HTTP, DEFAULT_MQTT, Data
from fogward.domain.errors import InvalidError

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from fogward.gateway.gateway import Site
    from fogward.web.server import Listeners, Running

token = App(name="token", help="Make API tokens.")


def serve(
    *,
    data: Data = DEFAULT_DATA,
    http: str = DEFAULT_HTTP,
    mqtt: str = DEFAULT_MQTT,
    mqtt_plain: str | None = None,
    name: Annotated[tuple[str, ...], Parameter(negative="", show_default=False)] = (),
    zone: str | None = None,
    public_url: str | None = None,
    proxy: Annotated[tuple[str, ...], Parameter(negative="", show_default=False)] = (),
    certificate: Path | None = None,
    key: Path | None = None,
    mdns: bool = True,
) -> None:
    """Run the gateway.

    Args:
        http: Where the pages and the API listen. Off loopback, with TLS.
        mqtt: Where MQTT listens. Off loopback, with TLS.
        mqtt_plain: A further MQTT listener without TLS, for boards too small for it.
            Anyone on that network can read its readings and tokens.
        name: A further host name for the certificate.
        zone: The site's time zone, as in Asia/Bangkok. By default, this machine's.
        public_url: Where phones at home find the gateway, as in https://ward.example.org.
            QR codes and the links in messages lead there.
        proxy: The address or network of a reverse proxy, whose forwarded headers are believed.
        certificate: A PEM certificate chain for the public name. Renewals are picked up.
        key: That certificate's private key.
        mdns: Announce the listeners that are off loopback, under a .local name.
    """
    from dataclasses import replace

    from fogward.gateway.gateway import Site
    from fogward.web.server import Address

    listeners, origin = listeners_and_origin(http, name, public_url, proxy, certificate, key)
    plain = Address.parse(mqtt_plain) if mqtt_plain else None
    listeners = replace(listeners, mqtt=Address.parse(mqtt), mqtt_plain=plain, mdns=mdns)
    run_until_stopped(Site(data, local_zone(zone), public_url=origin), listeners, greet_first_admin)


def demo(*, http: str | None = None, mqtt: str | None = None, beds: int = 9) -> None:
    """Run a simulated ward in a throw-away folder, and print a link that signs you in.

    Args:
        http: Where the pages listen. By default 127.0.0.1:8470, or any free port.
        mqtt: Where MQTT listens. By default 127.0.0.1:1883, or any free port.
        beds: How many patients to simulate.
    """
    from fogward.gateway.demo import Demo
    from fogward.gateway.gateway import Site
    from fogward.web.server import Address, Listeners

    if not 1 <= beds <= 500:
        raise InvalidError("--beds must be from 1 to 500")

    async def simulate(running: "Running") -> None:
        ward = Demo(running.gateway, beds)
        user = await running.gateway.accounts.add_user("Demo", "admin", None, None)
        link = running.gateway.accounts.welcome_link(user)
        print(f"A simulated ward is running. Open {running.url}/welcome#{link}", flush=True)
        await ward.run()

    listeners = Listeners(
        Address.parse(http) if http else Address.preferring(8470),
        Address.parse(mqtt) if mqtt else Address.preferring(1883),
    )
    with TemporaryDirectory(prefix="fogward-demo-") as folder:
        run_until_stopped(Site(Path(folder), local_zone(None), simulated=True), listeners, simulate)


@token.command
def add(
    name: str,
    /,
    *,
    role: Literal["admin", "clinician", "viewer", "officer"],
    data: Data = DEFAULT_DATA,
) -> None:
    """Print a new API token. It works whether or not the gateway is running.

    Args:
        name: Who or what will use it. The record of each change carries this name.
        role: What it may do.
    """
    from fogward.cli.console import connect

    with connect(data, create=True) as client:
        print(client.post("/api/tokens", json={"name": name, "role": role}).json()["token"])


def local_zone(name: str | None) -> "ZoneInfo":
    from zoneinfo import ZoneInfo

    from tzlocal import get_localzone_name

    try:
        return ZoneInfo(name or get_localzone_name() or "UTC")
    except (LookupError, ValueError, OSError):
        problem = f"{name!r} is not a time zone" if name else "this machine's time zone is unknown"
        raise InvalidError(f"{problem}; give --zone a name like Asia/Bangkok") from None


def listeners_and_origin(
    http: str,
    names: tuple[str, ...],
    public_url: str | None,
    proxy: tuple[str, ...],
    certificate: Path | None,
    key: Path | None,
) -> tuple["Listeners", str | None]:
    """Check the options that a gateway and a hub share."""
    from fogward.web.public import proxy_network, public_origin
    from fogward.web.server import Address, Listeners

    files = (certificate, key) if certificate and key and public_url else None
    if (certificate or key) and not files:
        raise InvalidError("--certificate and --key go together, and need --public-url")
    proxies = tuple(map(proxy_network, proxy))
    listeners = Listeners(Address.parse(http), names=names, proxies=proxies, certificate=files)
    return listeners, public_origin(public_url) if public_url else None


async def greet_first_admin(running: "Running") -> None:
    accounts = running.gateway.accounts
    if not accounts.has_admin:
        link = await running.gateway.settled(accounts.welcome_link())
        print(f"Open this link once, to make the admin: {running.url}/welcome#{link}", flush=True)


def run_until_stopped(
    site: "Site", listeners: "Listeners", then: Callable[["Running"], Awaitable[None]]
) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    import asyncio
    import os
    import signal
    from contextlib import suppress

    from fogward.gateway import logs
    from fogward.gateway.process import tune
    from fogward.web.server import run, serving

    async def main() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task is not None
        with suppress(NotImplementedError):
            loop.add_signal_handler(signal.SIGTERM, task.cancel)
        async with serving(site, listeners) as running:
            where = ", ".join([running.url, *running.gateway.mqtt_urls])
            print(f"fogward is listening on {where}. Press Ctrl-C to stop.", file=sys.stderr)
            tune()
            await then(running)
            await asyncio.Event().wait()

    logs.begin()
    os.umask(0o077)  # For what libraries and child processes make.
    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        run(main)
