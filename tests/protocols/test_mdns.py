"""The announcement. Whatever multicasts runs in a network namespace of its own."""

import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from fogward.web.announcer import Offer, offers
from tests.harness import Harness

ADAPTERS = [["127.0.0.1", "::1"], ["192.0.2.1", "2001:db8::1", "fe80::1"], ["169.254.0.7"]]


def test_each_network_is_told_only_of_what_can_be_reached_on_it():
    urls = ["https://0.0.0.0:8470", "mqtts://127.0.0.1:8883", "mqtt://169.254.0.7:1883"]
    assert offers(urls, ADAPTERS) == {
        Offer(("192.0.2.1",), (("https", 8470),)),
        Offer(("169.254.0.7",), (("https", 8470), ("mqtt", 1883))),
    }
    assert offers(["https://[::]:443"], ADAPTERS) == {Offer(("2001:db8::1",), (("https", 443),))}


def test_on_loopback_nothing_is_announced(tmp_path):
    gateway = Harness(tmp_path)
    gateway.listening = {"mdns": True}
    gateway.start(ready=False)
    try:
        assert "mdns" not in {thread.name for thread in threading.enumerate()}
        assert "mDNS" not in {check["name"] for check in gateway.get("/api/status")["checks"]}
    finally:
        gateway.stop()


def test_a_gateway_is_found_and_trusted_by_name_as_its_address_changes(tmp_path):
    apart = ["unshare", "--map-root-user", "--net"]
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("needs unshare and ip on the PATH")
    if subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("needs leave to make a network namespace")
    done = subprocess.run(
        [*apart, sys.executable, "-m", "tests.protocols.mdns_ward", tmp_path],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["before_the_network"] == "No network to announce on."
    assert seen["services"] == {
        "_https._tcp.local.": [8470, ["192.0.2.1"], {"product": "fogward", "path": "/"}],
        "_secure-mqtt._tcp.local.": [8883, ["192.0.2.1"], {"product": "fogward"}],
        "_mqtt._tcp.local.": [1883, ["192.0.2.1"], {"product": "fogward"}],
    }
    assert seen["by_name"] == 200
    assert seen["first_address"] == ["192.0.2.9"]
    assert seen["doctor"]["mDNS"] == ["ok"]
    assert seen["doctor"]["MQTT"] == ["ok", "warning"]
    assert seen["doctor"]["Certificates"] == ["ok"]
