"""The audit log's page."""

from playwright.sync_api import expect

from tests.browser.support import press


def test_an_admin_sees_who_looked_and_finds_an_altered_entry(gateway, visit):
    patient = gateway.admit("Ada Obi")
    gateway.client(gateway.token_for("viewer")).get(f"/api/patients/{patient}")
    page = visit(f"/patients/{patient}", role="admin", size={"width": 360, "height": 740})
    page.get_by_role("link", name="Who looked").click()

    expect(page.locator("h1")).to_have_text("Who looked at Ada Obi")
    expect(page.locator("tr", has_text="viewer script")).to_contain_text("viewed")
    press(page, "Verify the log")
    expect(page.locator("#verdict")).to_contain_text("The log is whole")

    change = "UPDATE events SET body = replace(body, 'viewer script', 'nobody') WHERE kind = ?"
    gateway.call(gateway.core.store.log.execute, lambda db: db.execute(change, ("AuditEntry",)))
    press(page, "Verify the log")
    expect(page.locator("#verdict")).to_contain_text("was altered")
