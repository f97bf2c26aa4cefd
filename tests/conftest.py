"""Fixtures: a real gateway on real sockets, and the real recordings."""

import os
from copy import copy
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from fogward.web import api, app
from tests.harness import Harness
from tests.syncing import District

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _routes_built_once():
    """Building the routes is nine tenths of a gateway's start, and they are the same for all."""
    routed, usual = app.routed, list(api.ROUTES)
    once = cache(routed)

    def shared(for_a_hub):
        return routed(for_a_hub) if usual != api.ROUTES else copy(once(for_a_hub))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(app, "routed", shared)
        yield


@pytest.fixture
def gateway(tmp_path):
    """A running gateway. See `Harness` for what it offers."""
    harness = Harness(tmp_path / "data")
    harness.start()
    yield harness
    harness.stop()


@pytest.fixture
def district(tmp_path, monkeypatch):
    """A running hub, for clinics to join. See `District`."""
    monkeypatch.setattr("fogward.gateway.uplink.sender.GATHER_S", 0.05)
    monkeypatch.setattr("fogward.gateway.uplink.uplink.LAST_RETRY_S", 0.25)
    made = District(tmp_path)
    yield made
    made.close()


@pytest.fixture(scope="session")
def datasets():
    folder = os.environ.get("FOGWARD_DATASETS")
    if not folder:
        pytest.skip("needs real recordings: set FOGWARD_DATASETS to their folder")
    return Path(folder).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With FOGWARD_NO_SKIPS set, as in CI, a test that skips has failed."""
    report = yield
    if report.skipped and os.environ.get("FOGWARD_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which FOGWARD_NO_SKIPS forbids: {report.longrepr}"
    return report
