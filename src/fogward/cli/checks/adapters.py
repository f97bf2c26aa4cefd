"""Serial, Bluetooth, HL7 and the bridge. A running gateway speaks for its own connections."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from fogward.cli.checks.visit import Finding, Visit, fault, ok, shell

_ADVICE = {
    "Analysis": "If it has just started, wait a minute. If not, read its log and restart it.",
    "Public certificate": "Renew the files given as --certificate and --key.",
    "mDNS": "Connect the network, and allow UDP port 5353. Or start with --no-mdns.",
}
_OTHERWISE = "Check its cable, power and settings. The Devices page shows what it last sent."


def the_rest(visit: Visit) -> Iterator[Finding]:
    for check in visit.unsaid:
        known = (advice for name, advice in _ADVICE.items() if check.name.startswith(name))
        advice = next(known, _OTHERWISE)
        yield ok(check.detail, check.name) if check.ok else fault(check.detail, advice, check.name)


def serial_port(name: str, port: str) -> Finding:
    """Look at a port without opening it, which would restart an Arduino or upset a modem."""
    path = Path(port)
    if sys.platform == "win32" or not path.is_absolute():
        return ok(f"{port} is tried once the gateway runs.", name)
    if not path.exists():
        advice = "Plug it in. A name in /dev/serial/by-id stays the same in any socket."
        return fault(f"There is no {port}.", advice, name)
    if not os.access(path, os.R_OK | os.W_OK):
        advice = f"sudo usermod -aG $(stat -Lc %G {shell(path)}) $USER, then sign in again."
        return fault(f"You may not open {port}.", advice, name)
    return ok(f"{port} is there.", name)
