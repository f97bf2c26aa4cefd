"""One hub and two gateways on loopback, which all the guard scenarios share."""

import pytest
from argon2 import PasswordHasher

from tests.syncing import District


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    made = District(tmp_path_factory.mktemp("guarded"), public_url="https://hub.example.org")
    for end in (made.hub, made.clinic("Riverside"), made.clinic("Hilltop")):
        end.core.accounts.passwords._hasher = PasswordHasher(1, 8, 1)
    yield made
    made.close()


@pytest.fixture
def riverside(guarded, monkeypatch):
    monkeypatch.setattr("fogward.gateway.uplink.sender.GATHER_S", 0.05)
    return _forgiving(guarded.clinics[0])


@pytest.fixture
def hilltop(guarded):
    return _forgiving(guarded.clinics[1])


@pytest.fixture
def their_hub(guarded):
    return _forgiving(guarded.hub)


def _forgiving(end):
    """All the scenarios come from one address, and one's wrong tokens must not slow the next."""
    end.call(end.core.sentry.refusals._by_address.clear)
    return end
