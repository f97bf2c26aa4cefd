"""What someone types into a page stays out of the addresses that it asks for."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.support import press


def test_a_name_is_sought_and_exported_without_entering_an_address(gateway, visit):
    gateway.admit("Zoë Canary", sex="female", birth_date="1962-01-01")
    gateway.admit("Ben Adler", sex="male", birth_date="1962-01-01")
    asked = []
    page = visit("/heart-risk", before=lambda page: page.on("request", asked.append))
    expect(page.locator("#unknown")).to_contain_text("Ben Adler")
    page.get_by_label("Name or number").fill("Zoë Canary")
    expect(page.locator("#unknown tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.locator("#export").click()
    table = Path(download.value.path()).read_text("utf-8")
    assert ("Canary" in table, "Adler" in table) == (True, False)

    page.goto("/patients")
    press(page, "Admit a patient")
    dialog = page.get_by_role("dialog")
    dialog.locator("[name=name]").fill("Zoe Canary")
    expect(dialog).to_contain_text("Zoë Canary")
    assert [each.url for each in asked if "Canary" in each.url] == []
