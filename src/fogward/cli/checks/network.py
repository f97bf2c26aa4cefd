"""Is the gateway there, can it be reached, and will a client trust it?"""

import errno
import socket
import ssl
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

from fogward.cli.checks.visit import ANSWER_S, Finding, Visit, fault, ok, shell, warning
from fogward.domain.errors import InvalidError
from fogward.domain.time import DAY, span
from fogward.security.certificates import served_certificate
from fogward.web.server import Address

EXPIRES_SOON_S = 30 * DAY
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_AS_A_SERVER_WOULD = getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR)


def gateway(visit: Visit) -> Iterator[Finding]:
    start = f"Start it: fogward {'hub ' * visit.is_hub}serve --data {shell(visit.data)}"
    loss = "no site is being heard" if visit.is_hub else "nobody is being watched"
    if visit.client:
        status = visit.status
        work = "as a hub" if visit.is_hub else f"with {status['patients']} admitted"
        yield ok(f"fogward {status['version']} is running, {work}.")
    elif visit.silence:
        yield fault(
            f"One seems to be running, but cannot be asked: {visit.silence}.",
            "Run this as the user that runs the gateway. If you are, read its log and restart it.",
        )
    elif visit.console:
        yield fault(
            f"It was not stopped properly, and has not come back. {loss.capitalize()}.",
            f"Its log may say why. {start}",
        )
    else:
        yield warning(f"Not running, so {loss}.", start)


def ports(visit: Visit) -> Iterator[Finding]:
    if visit.stopped:
        for protocol, address in visit.listeners.items():
            yield can_listen(protocol, address, f"choose another with --{protocol.lower()}")
    elif visit.client and visit.console:
        visit.own("HTTP")
        yield ok(f"Answers at {visit.console.url}.", "HTTP")
        visit.own("MQTT")
        for url in visit.status["mqtt"]:
            yield _answers(url, visit.console.ca_file)


def certificates(visit: Visit) -> Iterator[Finding]:
    folder = visit.data / "tls"
    try:
        certificate = served_certificate(folder)
    except InvalidError as error:
        yield fault("The authority has no key, so no certificate can be renewed.", str(error))
        return
    renew = "The gateway makes a new one as it starts, and every 10 minutes if it can write there."
    if certificate is None:
        if (folder / "ca.crt").exists():
            yield warning(f"The certificate in {folder} is missing or does not fit its key.", renew)
        else:
            yield ok("None yet. They are made at the first start off loopback.")
        return
    in_use = visit.console and visit.console.ca_file and not visit.stopped
    report, now = fault if in_use else warning, time.time()
    left = certificate.not_valid_after_utc.timestamp() - now
    if certificate.not_valid_before_utc.timestamp() > now:
        yield report("The gateway's certificate is not valid yet.", f"Check the date. {renew}")
    elif left < EXPIRES_SOON_S:
        state = f"expires in {span(left)}" if left > 0 else "has expired"
        yield report(f"The gateway's certificate {state}.", f"Check the date. {renew}")
    else:
        yield ok(f"The gateway's is good for {span(left)}, and is renewed by itself.")


def can_listen(name: str, address: Address, otherwise: str) -> Finding:
    """Try a port without listening on it, so that no device connects to the doctor."""
    where = address.url("tcp").removeprefix("tcp://")
    try:
        with socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET) as trial:
            trial.setsockopt(socket.SOL_SOCKET, _AS_A_SERVER_WOULD, 1)
            trial.bind(address)
    except OSError as error:
        advice = {
            errno.EADDRINUSE: f"Stop what has it (ss -ltnp 'sport = :{address.port}' names it)",
            errno.EACCES: "A port below 1024 needs CAP_NET_BIND_SERVICE; grant that",
        }.get(error.errno or 0, "Give this machine that address")
        detail = f"Cannot listen on {where}: {error.strerror}."
        return fault(detail, f"{advice}, or {otherwise}.", name)
    return ok(f"{where} is free.", name)


def _answers(url: str, ca_file: str | None) -> Finding:
    parts = urlsplit(url)
    address = Address(parts.hostname or "", parts.port or 0)
    host = _LOOPBACK.get(address.host, address.host)
    try:
        with socket.create_connection((host, address.port), ANSWER_S) as connection:
            if parts.scheme == "mqtts":
                trust = ssl.create_default_context(cafile=ca_file)
                trust.wrap_socket(connection, server_hostname=host).close()
    except OSError as error:
        advice = "Check this machine's firewall, then restart the gateway."
        return fault(f"Cannot connect to {url}: {error}.", advice, "MQTT")
    if address.is_loopback:
        return ok(f"Answers at {url}, to this machine only.", "MQTT")
    if parts.scheme == "mqtt":
        return warning(
            f"{url} has no TLS, so its network can read its readings and tokens.",
            "Keep those devices on a network of their own, or drop --mqtt-plain.",
            "MQTT",
        )
    return ok(f"Answers at {url}.", "MQTT")
