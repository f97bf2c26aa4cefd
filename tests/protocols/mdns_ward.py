"""Run in an empty network namespace: a gateway, and a client that looks for it. Prints JSON."""

import json
import socket
import ssl
import subprocess
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

import httpx
from zeroconf import ServiceBrowser, ServiceStateChange, Zeroconf

from fogward.cli.checks import examine
from fogward.cli.checks.visit import visiting
from fogward.gateway.gateway import Site
from fogward.web import announcer
from fogward.web.server import Address, Listeners, in_background
from tests.harness import eventually

TYPES = ["_https._tcp.local.", "_secure-mqtt._tcp.local.", "_mqtt._tcp.local."]


def ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def ask(address, kind, name):
    with Zeroconf(interfaces=[address]) as client:
        return client.get_service_info(kind, name, timeout=20_000)


def main(data):
    up = subprocess.run(["ip", "-o", "link", "show", "up"], capture_output=True, check=True)
    assert not up.stdout, "this is not an empty network namespace"
    ip("link set lo up", "link add ward type veth peer name far")
    announcer.LOOK_EVERY_S = 0.1
    site = Site(data, ZoneInfo("UTC"), public_url="https://ward.example.org")
    listeners = Listeners(*(Address("0.0.0.0", port) for port in (8470, 8883, 1883)), mdns=True)
    seen, found = {"services": {}, "doctor": {}}, {}

    def note(zeroconf, service_type, name, state_change):
        if state_change is ServiceStateChange.Removed:
            found.pop(service_type, None)
        else:
            found[service_type] = name

    with in_background(site, listeners) as running:
        seen["before_the_network"] = eventually(lambda: running.gateway.mdns).detail
        ip("link set far up", "link set ward up", "addr add 192.0.2.9/24 dev ward")
        eventually(lambda: running.gateway.mdns.ok)
        name = announcer.local_name(running.gateway.store.log.site_id)
        instance = f"{name.removesuffix('.local')}.{TYPES[0]}"
        seen["first_address"] = ask("192.0.2.9", TYPES[0], instance).parsed_addresses()
        ip("addr flush dev ward", "addr add 192.0.2.1/24 dev ward")
        eventually(lambda: "192.0.2.1" in running.gateway.mdns.detail)

        client = Zeroconf(interfaces=["192.0.2.1"])
        ServiceBrowser(client, TYPES, handlers=[note])
        eventually(lambda: len(found) == len(TYPES))
        for kind in TYPES:
            info = client.get_service_info(kind, found[kind], timeout=20_000)
            assert info.server == f"{name}."
            seen["services"][kind] = [info.port, info.parsed_addresses(), info.decoded_properties]
        trust = ssl.create_default_context(cafile=data / "tls/ca.crt")
        with httpx.Client(verify=trust, trust_env=False, headers={"Host": name}) as browser:
            reply = browser.get("https://192.0.2.1:8470/ca.pem", extensions={"sni_hostname": name})
        seen["by_name"] = reply.status_code
        with socket.create_connection(("192.0.2.1", 8883)) as mqtt:
            trust.wrap_socket(mqtt, server_hostname=name).close()
        with visiting(data, {}) as visit:
            for finding in examine(visit):
                seen["doctor"].setdefault(finding.check, []).append(finding.level)
    eventually(lambda: not found)  # It said goodbye.
    client.close()
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
