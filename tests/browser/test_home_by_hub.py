"""The phone page as a hub serves it, with the clinic's link up and cut."""

import pytest
from playwright.sync_api import expect

from tests.browser import conftest
from tests.browser.support import PHONE, press
from tests.browser.test_home import enter, wake
from tests.harness import eventually
from tests.phones import invite, secret_of


@pytest.fixture
def gateway(district, monkeypatch):
    """The pages are the hub's, whose 503s Chromium logs."""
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
    clinic.wire.mend()
    eventually(lambda: district.site(clinic)["linked"])
    press(page, "Join this phone")
    expect(page.locator("#link")).to_contain_text("Connected")

    district.cut(clinic)
    enter(page, "Pulse", "72")
    press(page, "Call for help")
    expect(page.locator("#call")).to_contain_text("Your call has NOT got through")
    expect(page.locator("#call a")).to_have_attribute("href", "tel:+6625550100")
    expect(page.locator("#link")).to_contain_text("No connection")
    assert "Ada Obi" in district.hub.alarms()["help_stranded"]["reason"]
    page.reload()
    expect(page.locator("#link")).to_contain_text("No connection")
    expect(page.locator("#waiting")).to_contain_text("Not sent yet")
    expect(page.locator("#door")).to_be_hidden()

    clinic.wire.mend()
    eventually(lambda: district.site(clinic)["linked"])
    wake(page)
    eventually(lambda: clinic.values(ada, "pulse_rate") == [72])
    called = eventually(lambda: clinic.alarms(ada).get("help"))
    clinic.post(f"/api/alarms/{called['id']}/acknowledge")
    wake(page)
    expect(page.locator("#call")).to_contain_text("has answered")

    page.goto(f"/ack#{clinic.core.messages.origin.for_link('expired')}")
    expect(page.locator("#ack")).to_contain_text("This link has expired")
    district.cut(clinic)
    page.goto(f"/ack#{clinic.core.messages.origin.for_link('another')}")
    expect(page.locator("#ack")).to_contain_text("The clinic cannot be reached")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
