"""Limiting a nurse to a ward, her emergency access beyond it, and its review."""

from playwright.sync_api import expect

from tests.browser.support import chart, press, submit


def test_a_nurse_is_limited_and_opens_a_patient_in_an_emergency(gateway, visit):
    gateway.admit("Ada Obi", ward="Acacia", bed="1")
    other = gateway.admit("Ben Okoro", ward="Baobab", bed="4", birth_date="1960-01-01")
    chart(gateway, other, glucose=2)
    gateway.post("/api/users", name="Joy", role="clinician", password="a long night shift")
    nurse, admin = visit("/", name="Joy"), visit("/staff", "admin")
    expect(nurse.locator("main")).to_contain_text("Ben Okoro")

    admin.locator("#people tr", has_text="Joy").get_by_role("button", name="Wards").click()
    admin.get_by_label("Acacia").check()
    submit(admin, "Save")
    expect(admin.locator("#people")).to_contain_text("Only Acacia")
    expect(nurse.locator("#banner")).to_contain_text("No alarms in your wards")
    expect(nurse.locator("main")).not_to_contain_text("Ben Okoro")

    press(nurse, "Emergency access")
    submit(nurse, "Find", search="okoro")
    expect(nurse.get_by_role("radio", name="Ben Okoro")).to_be_checked()
    submit(nurse, "Open the patient", reason="Collapsed in the corridor")
    expect(nurse.locator("#reach")).to_contain_text("Ben Okoro until")
    expect(nurse.locator("h1")).to_contain_text("Ben Okoro")

    admin.goto("/emergencies")
    expect(admin.locator("#uses")).to_contain_text("Collapsed in the corridor")
    press(nurse, "End now")
    expect(nurse.locator("main")).to_contain_text("not one of yours")
    press(admin, "Review")
    submit(admin, "Mark as reviewed", note="Right to")
    expect(admin.locator("#uses .empty").first).to_be_visible()


def test_no_page_asks_for_what_a_limited_nurse_is_refused(gateway, visit):
    patient, refused = gateway.admit(ward="Acacia"), []
    gateway.device(patient)
    gateway.post("/api/tokens", name="Joy", role="clinician", wards=["Acacia"])
    page = visit("/rounds", name="Joy")
    page.on("response", lambda reply: reply.status == 403 and refused.append(reply.url))
    for path in ("patients", f"patients/{patient}", "devices", "messages", "status", "district"):
        page.goto(f"/{path}")
        expect(page.locator("#reach")).to_contain_text("Limited to Acacia")
        page.wait_for_load_state("networkidle")
    assert refused == []
