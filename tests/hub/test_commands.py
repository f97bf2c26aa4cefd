"""The hub's commands, as real processes, over TLS."""

import subprocess
import sys

from tests.harness import Harness, eventually


def fogward(*arguments):
    command = [sys.executable, "-m", "fogward", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_a_gateway_joins_by_a_code_that_names_the_hubs_authority(tmp_path, monkeypatch):
    monkeypatch.setattr("fogward.web.server.Listeners.secured", property(lambda it: [it.http]))
    code = fogward("hub", "invite", "Riverside", "--data", tmp_path / "hub").stdout
    assert len(code.split()) == 1
    hub = Harness(tmp_path / "hub", part="hub")
    hub.start()
    monkeypatch.undo()
    clinic = Harness(tmp_path / "clinic")
    try:
        forged = code.split("-")[0] + "-" + "0" * 24
        refused = fogward("hub", "join", hub.url, forged, "--data", clinic.data)
        assert (refused.returncode, "not from the hub" in refused.stderr) == (1, True)
        joined = fogward("hub", "join", hub.url, code.strip(), "--data", clinic.data)
        assert joined.stdout == f"Joined {hub.url} as Riverside.\n"
        assert hub.url.startswith("https")

        clinic.start(ready=False)
        patient = clinic.admit()
        eventually(lambda: hub.api.get(f"/api/patients/{patient}").is_success)
        assert fogward("hub", "revoke", "riverside", "--data", hub.data).returncode == 0
        eventually(lambda: "revoked" in (clinic.get("/api/hub")["fault"] or ""))
    finally:
        clinic.stop()
        hub.stop()
