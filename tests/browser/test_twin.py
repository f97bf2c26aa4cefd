"""The twin check on a site's page."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import press
from tests.hub.test_twin import Pair, sql


@pytest.fixture
def gateway(district):
    """`visit` opens the hub."""
    return district.hub


def test_an_admin_checks_sees_both_versions_and_settles(district, visit):
    pair = Pair(district)
    page = visit(f"/sites/{pair.clinic.site_id}", "admin")
    panel = page.locator("#twin")
    expect(panel).to_contain_text("Not checked yet")

    sql(pair.copy, "UPDATE events SET body = replace(body, 'Ada', '<b>Eve') WHERE kind = 'Patient'")
    sql(pair.gateway, "UPDATE readings SET value = 120 WHERE id = ?", pair.rows["readings"][0][0])
    press(panel, "Check now")
    expect(panel).to_contain_text("2 differences")
    for shown, keep, left in (("<b>Eve Obi", "gateway", "1 difference"), ("120", "hub", "Alike")):
        press(panel.locator("tr", has_text=shown), "Settle")
        page.get_by_label("Keep").select_option(keep)
        press(page.locator("#twin-form"), "Keep it")
        expect(panel).to_contain_text(left)
    pair.assert_as_it_was()
