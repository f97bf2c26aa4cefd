"""A store that a release wrote opens whole. Beside each is what that release said of it."""

import json
import lzma
from pathlib import Path

import pytest

from tests.harness import Harness

RELEASES = sorted(Path(__file__).with_name("released").iterdir())


def within(then, now):
    """Return `now` less the fields that later releases have added."""
    if isinstance(then, dict):
        return {name: within(value, now[name]) for name, value in then.items()}
    if isinstance(then, list):
        return [within(*pair) for pair in zip(then, now, strict=True)]
    return now


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_it_answers_as_it_did_and_goes_on(release, tmp_path):
    said = json.loads((release / "said.json").read_text())
    (tmp_path / "fogward.db").write_bytes(lzma.decompress((release / "fogward.db.xz").read_bytes()))
    gateway = Harness(tmp_path)
    gateway.token, gateway.clock.error = said["token"], said["time"] + 5 - gateway.now()
    gateway.start(ready=False)
    try:
        for path, reply in said["replies"].items():
            assert within(reply, gateway.api.get(path).json()) == reply, path
        assert gateway.get(f"/api/alarms/{said['alarm']}")["state"] == "acknowledged"
        assert gateway.send(said["device"], said["repeat"])["duplicates"] == 1
        assert gateway.send(said["device"], {"heart_rate": 64})["stored"] == 1
        signing_in = {"name": "Joy", "password": "a long night shift"}
        assert gateway.client().post("/api/session", json=signing_in).is_success
        assert gateway.post("/api/audit/verify")["whole"]
    finally:
        gateway.stop()
