"""`fogward doctor` on a gateway that has joined a hub, and on the hub."""

import json

from fogward.cli.checks.sync import sync
from fogward.cli.checks.visit import visiting
from tests.commands import fogward
from tests.harness import eventually


def findings(end):
    with visiting(end.data, {}) as visit:
        return [(each.level, each.detail) for each in sync(visit)]


def test_a_gateway_says_how_its_sync_stands(district):
    clinic = district.clinic(join=False)
    assert findings(clinic) == []
    district.join(clinic)
    district.synced(clinic)
    assert findings(clinic)[0][0] == "ok"

    district.cut(clinic)
    clinic.admit()
    ((level, detail),) = findings(clinic)
    assert (level, "No link" in detail, "rows wait" in detail) == ("warning", True, True)
    assert findings(district.hub) == [("fault", "Out of touch: Riverside.")]

    district.hub.post(f"/api/sites/{clinic.site_id}/revoke")
    clinic.wire.mend()
    eventually(lambda: findings(clinic)[0][0] == "fault")
    clinic.stop()
    assert "was confirmed" in findings(clinic)[0][1]


def test_a_stopped_hub_is_not_taken_for_a_gateway(district):
    district.hub.stop()
    said = fogward("doctor", "--json", "--data", district.hub.data, "--http", "127.0.0.1:0")
    found = {each["check"]: each for each in map(json.loads, said.stdout.splitlines())}
    assert "fogward hub serve" in found["Hub"]["advice"]
    assert "hub invite" in found["Sync"]["advice"]
    assert not {"MQTT", "Gateway"} & found.keys()
