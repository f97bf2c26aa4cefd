"""Serial, Bluetooth, HL7 and the bridge. A running gateway speaks for its own connections."""

import os
import socket
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from fogward.cli.checks.network import can_listen
from fogward.cli.checks.visit import ANSWER_S, Finding, Visit, fault, ok, shell
from fogward.domain.bluetooth import Pairing
from fogward.domain.bridge import Broker
from fogward.domain.hl7 import Hl7Setup
from fogward.domain.records import Device
from fogward.domain.serial import SerialLink
from fogward.web.server import Address

RADIOS = Path("/sys/class/bluetooth")

_ADVICE = {
    "Analysis": "If it has just started, wait a minute. If not, read its log and restart it.",
    "Public certificate": "Renew the files given as --certificate and --key.",
    "mDNS": "Connect the network, and allow UDP port 5353. Or start with --no-mdns.",
    "Serial": "Plug it in, and close any serial monitor. The Devices page shows what it prints.",
    "Bluetooth": "Turn the radio on (bluetoothctl power on). Wake the device, and bring it near.",
    "HL7": "Free its port, or choose another on the Devices page.",
    "Broker": "See that the broker runs, and check its address and password on the Devices page.",
}
_OTHERWISE = "Check its cable, power and settings. The Devices page shows what it last sent."


def serial(visit: Visit) -> Iterator[Finding]:
    devices = _in_service(visit)
    for link in visit.records(SerialLink):
        if visit.stopped and link.device_id in devices:
            yield serial_port(f"Serial: {devices[link.device_id]}", link.port)


def bluetooth(visit: Visit) -> Iterator[Finding]:
    devices = _in_service(visit)
    paired = sum(each.device_id in devices for each in visit.records(Pairing))
    if not (visit.stopped and paired):
        return
    if find_spec("bleak") is None:
        yield fault("Devices are paired, but bleak is missing.", "Install fogward[ble].")
    elif sys.platform == "linux" and not any(RADIOS.glob("hci*")):
        yield fault("Devices are paired, but this machine has no radio.", "Plug its adapter in.")
    else:
        yield ok(f"{paired} paired. They are tried once the gateway runs.")


def hl7(visit: Visit) -> Iterator[Finding]:
    for setup in visit.records(Hl7Setup):
        if visit.stopped and setup.on:
            address = Address(setup.host, setup.port)
            yield can_listen("HL7", address, "choose another on the Devices page")


def broker(visit: Visit) -> Iterator[Finding]:
    """Connect, but do not sign in, which would take what the broker is keeping for the gateway."""
    for each in visit.records(Broker) if visit.stopped else ():
        try:
            socket.create_connection((each.host, each.port), ANSWER_S).close()
        except OSError as error:
            yield fault(f"Cannot connect to {each.address}: {error}.", _ADVICE["Broker"])
        else:
            yield ok(f"{each.address} answers. Its password is tried once the gateway runs.")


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


def _in_service(visit: Visit) -> dict[str, str]:
    return {each.id: each.name for each in visit.records(Device) if not each.retired}
