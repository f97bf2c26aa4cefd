from playwright.sync_api import expect

from tests.harness import eventually
from tests.modelling import promote, takes, variant


def test_an_admin_reads_the_scores_and_rolls_a_model_back(gateway, district, visit):
    gateway.post("/api/hub", url=district.hub.url, code=district.invite("Riverside"))
    version = promote(district.hub, variant("risk"))
    takes(gateway, "risk", version)
    page = visit("/models", "admin")
    panel = page.locator(".model", has_text="Risk of sepsis")
    expect(panel.locator("header")).to_contain_text(version)
    expect(panel.locator("tbody")).to_contain_text("71.0% → 78.0%")
    expect(page.get_by_role("button", name="Roll back")).to_have_count(1)
    panel.get_by_role("button", name="Roll back").click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(panel.locator("header")).to_contain_text("as shipped")
    expect(panel.locator("tbody")).to_contain_text("Rolled back")
    eventually(lambda: "risk" not in gateway.core.models.in_use.packages)
