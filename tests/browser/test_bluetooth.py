"""The Bluetooth panel of the devices page, with virtual devices."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import LAPTOP, PHONE
from tests.protocols.radio import Radio


@pytest.mark.parametrize("size", [PHONE, LAPTOP])
def test_a_cuff_is_found_and_paired(gateway, visit, monkeypatch, size):
    radio, patient = Radio(gateway, monkeypatch), gateway.admit(bed="4")
    cuff = radio.add("<b>Cuff</b>", 0x1810, 0x2A35)
    radio.add("Chest strap", 0x180D, 0x2A37)
    page = visit("/devices", "admin", size)
    panel = page.locator("#bluetooth")
    panel.locator("summary").click()
    panel.get_by_role("button", name="Scan").click()
    panel.get_by_role("row", name="<b>Cuff</b>").get_by_role("button", name="Pair").click()
    form = page.locator("#pair-form")
    form.locator("[name=patient_id]").select_option(patient)
    form.get_by_role("button", name="Pair").click()
    expect(panel).to_contain_text("Connected")
    cuff.send("08 78 00 50 00 5D 00 02")
    expect(panel).to_contain_text("Set aside: it is from the cuff's user 2")
    panel.get_by_role("button", name="Choose user").click()
    page.locator("#cuff-user-form [name=user]").fill("2")
    page.keyboard.press("Enter")
    expect(panel.get_by_role("button", name="User 2")).to_be_visible()
    cuff.send("18 79 00 50 00 5D 00 02 04 00")
    expect(panel).to_contain_text("the pulse was irregular")
    assert gateway.values(patient, "systolic") == [121]


def test_a_missing_radio_is_said_plainly(gateway, visit, monkeypatch):
    Radio(gateway, monkeypatch).broken = FileNotFoundError()
    panel = visit("/devices", "admin").locator("#bluetooth")
    panel.locator("summary").click()
    panel.get_by_role("button", name="Scan").click()
    expect(panel).to_contain_text("This computer has no Bluetooth radio")
