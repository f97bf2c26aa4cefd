"""New tokens, keys and certificates, with no gap in monitoring."""

import socket
import ssl

import pytest

from fogward.cli import rotate
from fogward.domain.errors import ConflictError, FogwardError
from fogward.gateway.audit import verifying
from fogward.gateway.uplink.renewal import NEXT_TOKEN
from fogward.security.accounts import digest_of
from fogward.web.server import Address
from tests.harness import Harness, eventually
from tests.team.protecting import Board, started


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    harness = started(Harness(tmp_path_factory.mktemp("rotation") / "data"))
    yield harness
    harness.stop()


def works(site, device):
    headers = {"Authorization": f"Bearer {device['token']}"}
    return site.api.post("/api/ingest/vitals", json={"spo2": 97}, headers=headers).is_success


def successor(site, device, **body):
    return device | site.post(f"/api/devices/{device['id']}/rotate", **body)


def test_a_devices_old_token_works_until_the_new_is_used(site, capsys):
    old = site.device(site.admit(), name="Oximeter 4")
    with Board(site, old) as board:
        unused = successor(site, old)
        rotate.device("oximeter 4", data=site.data)
        new = old | {"token": capsys.readouterr().out.strip()}
        site.skip(1)
        assert board.publish({"spo2": 97})
        assert not works(site, unused)
        with Board(site, new) as moved:
            site.skip(1)
            assert not board.publish({"spo2": 97})
            assert moved.publish({"spo2": 97})
    assert not works(site, old)


def test_an_old_token_ends_at_the_stated_time_across_a_restart(site):
    old = site.device(site.admit())
    new = successor(site, old, hours=1)
    site.stop()
    with Board(started(site), old) as board:
        assert board.publish({"spo2": 97})
        site.skip(3601)
        assert not board.publish({"spo2": 97})
    assert (works(site, old), works(site, new)) == (False, True)


def test_replacing_a_stolen_token_ends_its_successor_too(site):
    old = site.device(site.admit())
    new = successor(site, old)
    fresh = site.post(f"/api/devices/{old['id']}/token")
    assert [works(site, each) for each in (old, new, fresh)] == [False, False, True]


def test_an_api_token_gives_way_to_its_successor(site, capsys):
    old = site.client(site.token_for("viewer"))
    rotate.token("viewer script", data=site.data)
    new = site.client(capsys.readouterr().out.strip())
    assert [each.get("/api/ward").status_code for each in (old, new, old)] == [200, 200, 401]


def test_the_audit_log_is_whole_across_a_new_key(site):
    before = site.core.audit.public_key
    rotate.audit_key(data=site.data)
    site.admit()
    assert site.core.audit.public_key != before
    assert [log.flaws for log in verifying.verify(site.data)] == [[]]


def test_the_hub_token_changes_without_dropping_the_link(district):
    clinic, hub = district.clinic(), district.hub
    uplink, members = clinic.core.uplink, hub.hub.members
    old, link = uplink.enrolment.token, uplink.link
    rotate.hub_token(data=clinic.data)
    assert uplink.link is link
    assert hub.call(members.identify, old) is None
    clinic.stop()
    started(clinic).admit()
    district.synced(clinic)


def test_a_hub_token_that_was_announced_ends_with_a_revocation(district):
    clinic, hub = district.clinic(), district.hub
    assert NEXT_TOKEN.name in hub.hub.site(clinic.site_id).link._answerers
    hub.call(hub.hub.members.expect, clinic.site_id, digest_of("next"))
    assert hub.call(hub.hub.members.identify, clinic.core.uplink.enrolment.token)
    hub.call(hub.hub.revoke, clinic.site_id, "admin")
    assert hub.call(hub.hub.members.identify, "next") is None


def served(port, authority):
    with socket.create_connection(("127.0.0.1", port), 10) as plain:
        trust = ssl.create_default_context(cadata=authority)
        with trust.wrap_socket(plain, server_hostname="localhost") as secure:
            return secure.getpeercert(binary_form=True)


def test_gateways_follow_their_hubs_new_authority(district, monkeypatch, capsys):
    hub = district.hub
    hub.stop()
    monkeypatch.setattr(Address, "is_loopback", False)  # So that loopback speaks TLS.
    hub.start()
    monkeypatch.setattr(Address, "is_loopback", True)
    near, away = district.clinic("Near"), district.clinic("Away")
    old = (hub.data / "tls" / "ca.crt").read_text()
    first = served(hub.port, old)
    rotate.certificate(data=hub.data)
    assert served(hub.port, old) != first
    with pytest.raises(FogwardError, match="no next authority"):
        rotate.authority(finish=True, data=hub.data)
    district.cut(away)
    capsys.readouterr()
    rotate.authority(data=hub.data)
    new, link = capsys.readouterr().out, near.core.uplink.link
    eventually(lambda: hub.call(hub.hub.renewals.lagging) == ["Away"])
    with pytest.raises(FogwardError, match="yet to reach Away"):
        rotate.authority(finish=True, data=hub.data)
    away.wire.mend()
    eventually(lambda: not hub.call(hub.hub.renewals.lagging))
    district.cut(away)
    rotate.authority(finish=True, data=hub.data)
    assert served(hub.port, new)
    with pytest.raises(ssl.SSLCertVerificationError):
        served(hub.port, old)
    away.wire.mend()
    for clinic in (near, away):
        eventually(lambda clinic=clinic: clinic.core.uplink.enrolment.authority == new)
    assert near.core.uplink.link is link


def test_a_name_that_two_devices_have_is_refused(site):
    site.device(name="Twin"), site.device(name="twin")
    with pytest.raises(ConflictError, match="more than one device"):
        rotate.device("Twin", data=site.data)
