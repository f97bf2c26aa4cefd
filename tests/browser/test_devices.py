"""The devices page, and its examples run just as they are shown."""

import os
import shutil
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

import numpy as np
import pytest
from playwright.sync_api import expect

from fogward.web.server import Address
from tests.browser.support import press, submit


def snippets(page):
    """Return the text of each block in the dialog that shows a token, by its first word."""
    expect(page.locator("#connect")).to_be_visible()
    return {
        figure.locator("span").inner_text().split()[0]: figure.locator("pre").inner_text()
        for figure in page.locator(".snippet").all()
    }


def paste(text, shell, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return Popen([shell, "-c", text], cwd=folder, env={"PATH": path}, stdout=PIPE, stderr=STDOUT)


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_the_examples_work_when_pasted(gateway, visit, tmp_path, monkeypatch, tls):
    if not (shutil.which("mosquitto_pub") and shutil.which("curl")):
        pytest.skip("needs mosquitto_pub and curl on the PATH")
    if tls:
        # The gateway then speaks TLS, as it does on a network, while staying on loopback.
        monkeypatch.setattr(Address, "is_loopback", False)
        gateway.restart()
    (tmp_path / "100.hea").write_text("100 1 250 125\n100.dat 16 200 16 0 0 0 0 II\n")
    np.arange(125, dtype="<i2").tofile(tmp_path / "100.dat")
    ada = gateway.admit()
    page = visit("/devices", role="admin", ignore_https_errors=True)

    press(page, "Add a device")
    submit(page, "Add", name="Oximeter", patient_id=ada)
    shown = snippets(page)
    if tls:
        with page.expect_download() as saving:
            page.get_by_role("link", name="fogward-ca.pem").click()
        saving.value.save_as(tmp_path / saving.value.suggested_filename)
    shells = {"MQTT": "sh", "curl": "sh", "Replay": "sh", "Python": sys.executable}
    for process in [paste(shown[title], shell, tmp_path) for title, shell in shells.items()]:
        output, _ = process.communicate(timeout=120)
        assert process.returncode == 0, output

    assert gateway.values(ada, "spo2") == [97, 97, 97]
    assert gateway.get(f"/api/patients/{ada}/ecg")["traces"]
    press(page, "Done")
    expect(page.locator("body")).not_to_contain_text(shown["Token"])


def test_a_device_is_assigned_flagged_given_a_new_token_and_retired(gateway, visit):
    ada = gateway.admit(bed="4")
    device = gateway.device(name="Oximeter", interval_s=60)
    gateway.send(device, {"spo2": 140})
    for second in range(4):
        gateway.send(device, {"time": gateway.now(3 * 3600 + second / 10), "spo2": 97})
    page = visit("/devices", role="admin")
    row = page.locator("#devices tbody tr")
    expect(row).to_contain_text("Clock is 3 h fast")
    expect(page.locator("#set-aside")).to_contain_text("spo2 140 % is impossible")

    press(row, "Assign or edit")
    submit(page, "Save", patient_id=ada)
    expect(row).to_contain_text("Bed 4 · Ada Obi")

    press(row, "New token")
    submit(page, "Make a new token")
    gateway.send({"token": snippets(page)["Token"]}, {"spo2": 96})
    assert gateway.values(ada, "spo2") == [96]
    press(page, "Done")

    press(row, "Retire")
    submit(page, "Retire")
    expect(row).to_contain_text("Retired")
    expect(row.get_by_role("button")).to_have_count(0)


def test_a_patients_device_is_marked_as_shared(gateway, visit):
    device = gateway.device(gateway.admit(), interval_s=60)
    page = visit("/devices", role="admin")
    press(page, "Assign or edit")
    submit(page, "Save", shared="true")
    expect(page.locator("#devices")).to_contain_text("shared between beds")
    assert gateway.get(f"/api/devices/{device['id']}")["patient_id"] is None


def test_a_devices_messages_are_followed_as_they_come(gateway, visit):
    device = gateway.device(name="Oximeter")
    page = visit("/devices")
    press(page, "See what it sent")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_text("Nothing has come from this device")).to_be_visible()

    gateway.send(device, {"temperature": {"value": 98.6, "unit": "degF"}, "<b>": 1, "spo2": 140})
    expect(dialog).to_contain_text("Partly refused")
    for words in ("degF", "Temperature 37 °C", "Ignored: '<b>'", "spo2 140 % is impossible"):
        expect(dialog).to_contain_text(words)

    gateway.call(gateway.core.intake.decoded, device["id"], "vitals", [{"spo2": 96}], b"\x00\x60")
    expect(dialog.locator("article")).to_have_count(2)
    expect(dialog).to_contain_text("00 60")
