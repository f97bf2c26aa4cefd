"""The audit log is whole after every honest history of a hub and a gateway, and only then."""

import asyncio

import apsw
import pytest

from fogward.cli.console import connect
from fogward.gateway.restore import restore
from tests.harness import eventually
from tests.hub.test_recovery import PASSPHRASE, back_up
from tests.hub.test_twin import sql
from tests.team.test_audit import acts, flaws

ENTRIES = "FROM events WHERE kind = 'AuditEntry'"


@pytest.fixture
def clinic(district, monkeypatch):
    monkeypatch.setattr("fogward.gateway.audit.exchange.EVERY_S", 0.05)
    clinic = district.clinic()
    clinic.patient = clinic.admit()
    settle(district, clinic)
    return clinic


def settle(district, clinic):
    """Have the hub add an entry, and wait until both ends hold all that the other has."""
    district.synced(clinic)
    district.hub.post(f"/api/patients/{clinic.patient}/notes", text="Seen.")

    def shared():
        return [end.get("/api/audit", patient_id=clinic.patient) for end in (clinic, district.hub)]

    eventually(lambda: (both := shared())[0] == both[1])
    district.synced(clinic)


def assert_whole(district, clinic):
    settle(district, clinic)
    assert flaws(clinic.data) == flaws(district.hub.data) == set()
    clinic.skip(0)
    assert "audit_flaw" not in clinic.alarms()


def damage(end):
    end.call(end.core.store._on_failure, apsw.CorruptError(), None)


def test_a_command_on_a_stopped_hub(district, clinic):
    district.hub.skip(301)
    eventually(lambda: district.hub.core.audit._due_anchor() is None)
    district.hub.get(f"/api/patients/{clinic.patient}")
    district.hub.stop()
    with connect(district.hub.data) as client:
        client.post("/api/tokens", json={"name": "Script", "role": "viewer"})
    assert flaws(district.hub.data) == set()


def test_a_hub_whose_store_is_damaged_in_an_outage(district, clinic):
    hub = district.hub
    district.cut(clinic)
    hub.get(f"/api/patients/{clinic.patient}")
    hub.get("/api/audit")
    damage(hub)
    assert flaws(hub.data) == set()
    clinic.wire.mend()
    assert_whole(district, clinic)


def test_a_gateway_that_loses_the_hubs_entries_before_it_has_sent_them_on(district, clinic):
    clinic.core.uplink.sender._send = lambda ready: asyncio.Event().wait()
    district.hub.get(f"/api/patients/{clinic.patient}")
    eventually(lambda: ("admin script", "viewed") in acts(clinic, patient_id=clinic.patient))
    district.cut(clinic)
    damage(clinic)
    clinic.wire.mend()
    assert_whole(district, clinic)


def test_a_gateway_restored_from_before_a_new_key(district, clinic, tmp_path):
    back_up(clinic, tmp_path / "backup")
    clinic.call(clinic.core.audit.rotate_key)
    settle(district, clinic)
    clinic.admit("Bo Li")
    district.synced(clinic)
    ((last,),) = sql(clinic.data / "fogward.db", f"SELECT max(id) {ENTRIES}")
    clinic.stop()
    restore(tmp_path / "backup", clinic.data, lambda: PASSPHRASE, replace=True)
    clinic.start(ready=False)
    eventually(lambda: (None, "got its past back from the hub") in acts(clinic))
    assert (None, "began again from a backup or the hub's copy") in acts(clinic, flagged=True)
    assert flaws(clinic.data) == set()
    clinic.stop()
    sql(clinic.data / "fogward.db", f"DELETE {ENTRIES} AND id = ?", last)
    assert flaws(clinic.data) == {"removed"}


def test_the_hubs_newest_entry_about_a_site_cannot_go_unseen(district, clinic):
    district.cut(clinic)
    district.hub.get(f"/api/patients/{clinic.patient}")
    district.hub.stop()
    assert flaws(district.hub.data) == set()
    sql(district.hub.data / "fogward.db", f"DELETE {ENTRIES} AND action = 'viewed'")
    assert flaws(district.hub.data) == {"removed"}


def test_enrolments_and_looks_at_a_sites_orders_and_rows_are_logged(district, clinic):
    viewer = district.hub.client(district.hub.token_for("viewer"))
    viewer.get(f"/api/sites/{clinic.site_id}/orders").raise_for_status()
    district.hub.get(f"/api/sites/{clinic.site_id}/differences")
    assert {
        (None, "enrolled a gateway"),
        ("viewer script", "viewed a list of patients"),
        ("admin script", "GET /api/sites/{site_id}/differences"),
    } <= set(acts(district.hub))
