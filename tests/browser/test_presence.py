"""Setting up presence, who is near on the wall and a patient's page, and one's own beacon."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import LAPTOP, PHONE
from tests.team.beacons import Floor, report


@pytest.mark.parametrize("size", [PHONE, LAPTOP])
def test_a_beacon_is_given_out_and_its_carrier_shows_as_near(gateway, visit, monkeypatch, size):
    for limit in ("track.STALE_S", "receivers.SILENT_S"):  # However slowly the pages load.
        monkeypatch.setattr(f"fogward.gateway.presence.{limit}", 600)
    floor, patient = Floor(gateway, monkeypatch), gateway.admit(ward="East", bed="1")
    gateway.admit("Ben Osei", ward="East", bed="3")
    gateway.admit("Cy Tran", ward="West", bed="5")
    gateway.post("/api/tokens", name="<b>Kim</b>", role="clinician")
    page = visit("/staff", "admin", size)
    panel = page.locator("#presence")
    panel.locator("summary").click()
    panel.get_by_role("button", name="Add a room").click()
    for name, text in {"name": "Side", "receiver": "side", "ward": "West", "beds": "5, 6,"}.items():
        page.locator(f"#room-form [name={name}]").fill(text)
    page.locator("#room-form").get_by_role("button", name="Save").click()
    expect(panel.get_by_role("row", name="West · Bed 5, Bed 6")).to_contain_text("Offline")
    panel.get_by_role("button", name="Listen").click()
    expect(panel).to_contain_text("Hold the beacon beside a receiver")
    floor.publish("devices/any/bay1", report(7))
    panel.get_by_role("button", name="Give to someone").click()
    page.locator("#beacon-form [name=user_id]").select_option(label="<b>Kim</b>")
    page.locator("#beacon-form").get_by_role("button", name="Save").click()
    expect(panel.get_by_role("row", name="<b>Kim</b>")).to_contain_text("Unknown")
    floor.minors["Kim"] = 7
    floor.wait(45, Kim="bay1")
    expect(panel.get_by_role("row", name="<b>Kim</b>")).to_contain_text("Bay 1")

    page = visit("/", size=size, name="<b>Kim</b>")
    marks = page.locator("[data-flag=near], [data-flag=nobody]")
    expect(marks).to_have_text(
        [
            "Staff in room: <b>Kim</b>",
            "Staff on ward: <b>Kim</b>",
            "Staff near: unknown · receiver offline",
        ]
    )
    page.goto(f"/patients/{patient}")
    expect(page.locator("#heading")).to_contain_text("Staff near: <b>Kim</b> (Bay 1,")
    page.goto("/account")
    expect(page.locator("#own-presence")).to_contain_text("Bay 1 -6 dB")


def test_a_record_closes_when_its_reader_leaves_and_alarms_go_on(gateway, visit, monkeypatch):
    floor, patient = Floor(gateway, monkeypatch), gateway.admit(ward="East", bed="1")
    floor.carrier("Kim")
    gateway.patch("/api/presence", on_premises_only=True)
    floor.wait(540, step=60)
    page = visit(f"/patients/{patient}", size=PHONE, name="Kim")
    expect(page.locator("#heading")).to_contain_text("Staff near: unknown")
    floor.wait(180, step=60)
    expect(page.locator("#problem")).to_contain_text("beacon is not heard")
    page.goto("/")
    gateway.post(f"/api/patients/{patient}/observations", spo2=70)
    expect(page.locator("#banner")).to_contain_text("East · Bed 1")
    expect(page.locator("#banner")).to_have_attribute("data-sounding", "true")
    expect(page.locator("#reach")).to_contain_text("Alarms still sound")
    expect(page.locator("#empty-ward")).to_be_hidden()
    expect(page.locator("body")).not_to_contain_text("Ada")
