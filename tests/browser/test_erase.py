"""The dialog that exports or erases all that is held on a patient."""

from playwright.sync_api import expect


def test_an_admin_erases_a_discharged_patient_by_typing_their_name(gateway, visit):
    patient = gateway.admit("Ada <b>Obi")
    (gateway.data / "damaged-20270104-101500-000000.db").touch()
    page = visit(f"/patients/{patient}", role="admin")
    form = page.locator("#erase-form")

    def open_dialog():
        page.get_by_role("button", name="Manage").click()
        page.locator("#erase").click()

    open_dialog()
    expect(form.get_by_role("button", name="Erase for good")).to_be_disabled()
    form.get_by_role("button", name="Cancel").click()
    gateway.post(f"/api/patients/{patient}/discharge")
    open_dialog()
    expect(form).to_contain_text("a damaged store")
    form.get_by_role("textbox").fill("Ada")
    form.get_by_role("button", name="Erase for good").click()
    expect(form).to_contain_text("nothing has been erased")
    form.get_by_role("textbox").fill("ada <b>obi")
    form.get_by_role("button", name="Erase for good").click()
    page.wait_for_url("**/patients")
    assert gateway.get("/api/patients")["items"] == []
