"""The phone page as a hub serves it, with the clinic's link up and cut."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import PHONE, press
from tests.browser.test_home import enter, wake
from tests.harness import eventually
from tests.phones import invite, secret_of


@pytest.fixture
def gateway(district, monkeypatch):
    """The pages are the hub's, whose 503s Chromium logs."""
    from tests.browser import conftest

    unreachable = "Failed to load resource: the server responded with a status of 503"
    monkeypatch.setattr(conftest, "HANDLED", (*conftest.HANDLED, unreachable))
    district.hub.public_url = "https://hub.example.org"
    district.hub.restart()
    return district.hub


def test_a_phone_joins_at_the_hub_and_is_told_when_its_clinic_is_out_of_reach(district, visit):
    clinic = district.clinic()
    eventually(clinic.core.uplink.doorway)
    ada = clinic.admit()
    page = visit(f"/home#join={secret_of(invite(clinic, ada))}", role=None, size=PHONE)
    district.cut(clinic)
    press(page, "Join this phone")
    expect(page.locator("#door")).to_contain_text("The clinic cannot be reached just now. Try")
    page.screenshot(path="/tmp/athome-0.png")  # SHOT
    clinic.wire.mend()
    eventually(lambda: district.site(clinic)["linked"])
    press(page, "Join this phone")
    expect(page.locator("#link")).to_contain_text("Connected")
    page.screenshot(path="/tmp/athome-1.png")  # SHOT

    district.cut(clinic)
    enter(page, "Pulse", "72")
    press(page, "Call for help")
    expect(page.locator("#call")).to_contain_text("Your call has NOT got through")
    expect(page.locator("#call a")).to_have_attribute("href", "tel:+6625550100")
    expect(page.locator("#link")).to_contain_text("No connection")
    page.screenshot(path="/tmp/athome-2.png")  # SHOT
    assert "Ada Obi" in district.hub.alarms()["help_stranded"]["reason"]
    page.reload()
    expect(page.locator("#link")).to_contain_text("No connection")
    expect(page.locator("#waiting")).to_contain_text("Not sent yet")
    expect(page.locator("#door")).to_be_hidden()

    clinic.wire.mend()
    eventually(lambda: district.site(clinic)["linked"])
    wake(page)
    eventually(lambda: clinic.values(ada, "pulse_rate") == [72])
    clinic.post(f"/api/alarms/{eventually(lambda: clinic.alarms(ada).get('help'))['id']}/acknowledge")
    wake(page)
    expect(page.locator("#call")).to_contain_text("has answered")
    page.screenshot(path="/tmp/athome-3.png")  # SHOT
    s = visit("/", role="admin", size=PHONE); s.wait_for_timeout(1500); s.screenshot(path="/tmp/athome-4.png")  # SHOT
