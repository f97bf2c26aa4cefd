"""Passkeys in Chromium's virtual authenticator, codes, and a lock that goes on sounding."""

import pyotp
from playwright.sync_api import expect

from tests.browser.support import HIGH, PHONE, chart, hear, press, submit, turn_sound_on
from tests.browser.test_staff import WATCH
from tests.harness import eventually

PASSWORD = "a long night shift"


def give_authenticator(page):
    """Return a function that says whether its fingerprint reader knows the finger."""
    tools = page.context.new_cdp_session(page)
    tools.send("WebAuthn.enable")
    able = dict.fromkeys(("hasResidentKey", "hasUserVerification", "isUserVerified"), True)
    options = {"protocol": "ctap2", "transport": "internal", **able}
    made = tools.send("WebAuthn.addVirtualAuthenticator", {"options": options})
    return lambda known: tools.send("WebAuthn.setUserVerified", made | {"isUserVerified": known})


def sign_in(page, name):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.keyboard.press("Enter")


def signed_in(gateway, visit, name, role, **options):
    gateway.post("/api/users", name=name, role=role, password=PASSWORD)
    return visit(options.pop("path", "/account"), role=role, name=name, **options)


def test_an_admin_on_a_network_is_led_to_a_passkey_and_then_needs_no_password(gateway, visit):
    gateway.listening = {"proxies": ("127.0.0.9",)}
    gateway.restart()
    gateway.post("/api/users", name="Imani", role="admin", password=PASSWORD)
    named = gateway.url.replace("127.0.0.1", "localhost")
    page = visit("/sign-in", role=None)
    set_finger_known = give_authenticator(page)
    press(page, "Use a passkey instead")
    expect(page.get_by_role("alert")).to_contain_text(f"bare address; open {named}")

    page.goto(f"{named}/sign-in")
    sign_in(page, "Imani")
    expect(page.get_by_text("Add a second factor.")).to_be_visible()
    page.goto(f"{named}/staff")
    press(page, "Add a passkey")
    submit(page, "Add", name="<b>Phone</b>")
    expect(page.locator("#recovery pre")).to_contain_text("-")
    press(page, "I have kept them")
    expect(page.locator("#passkeys")).to_contain_text("<b>Phone</b>")
    expect(page.get_by_text("Add a second factor.")).to_be_hidden()

    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    set_finger_known(False)
    press(page, "Use a passkey instead")
    expect(page.get_by_role("alert")).to_contain_text("No passkey was given")
    set_finger_known(True)
    press(page, "Use a passkey instead")
    page.get_by_role("link", name="Staff", exact=True).click()
    expect(page.locator("#sessions")).to_contain_text("by passkey")

    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    sign_in(page, "Imani")
    press(page, "Use my passkey")
    page.get_by_role("link", name="Staff", exact=True).click()
    expect(page.locator("#sessions")).to_contain_text("by password and passkey")


def test_a_nurse_sets_up_an_app_and_a_reset_link_still_asks_for_its_code(gateway, visit):
    page = signed_in(gateway, visit, "Joy", "clinician", size=PHONE)
    gateway.skip(11 * 60)
    page.locator("[data-slot=appButton]").click()
    submit(page, "Go on", password=PASSWORD)
    expect(page.get_by_role("img", name="QR code")).to_be_visible()
    app = pyotp.TOTP(page.locator("#app-form pre").inner_text().replace(" ", ""))
    dialog = submit(page, "Turn on", code=app.now())
    expect(dialog.get_by_role("alert")).to_contain_text("clock is 11 min ahead of this device's")
    submit(page, "Turn on", code=app.at(int(gateway.now())))
    press(page, "I have kept them")
    expect(page.locator("#factors")).to_contain_text("10 left")

    user_id = gateway.call(gateway.core.accounts.named, "Joy").id
    page.goto(gateway.post(f"/api/users/{user_id}/reset")["link"])
    page.get_by_label("Once more").fill(PASSWORD)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Save and sign in")
    page.get_by_label("Code").fill(app.at(int(gateway.now(30))))
    page.keyboard.press("Enter")
    expect(page.locator("body")).to_have_attribute("data-link", "live")


def test_an_idle_screen_hides_names_keeps_sounding_and_comes_back_as_it_was(gateway, visit):
    ada = gateway.admit("Ada Obi", bed="4")
    chart(gateway, ada, glucose=2)
    page = signed_in(gateway, visit, "Joy", "clinician", path=f"/patients/{ada}")
    turn_sound_on(page)
    hear(page, HIGH)
    page.get_by_role("button", name="Change limit").first.click()
    page.get_by_role("dialog").locator("[name=reason]").fill("half written")
    page.evaluate(WATCH)

    gateway.skip(16 * 60)
    expect(page.locator("#lock .alarm").first).to_contain_text("Bed 4")
    chart(gateway, gateway.admit("Bo Chen", bed="7"), glucose=2)
    expect(page.locator("#lock")).to_contain_text("Bed 7")
    assert [name for name in ("Ada Obi", "Bo Chen") if name in page.content()] == []
    expect(page.get_by_role("button", name="Acknowledge")).to_be_hidden()
    sign_in(page, "Joy")
    expect(page.get_by_role("dialog").locator("[name=reason]")).to_have_value("half written")
    assert page.evaluate("lapses") == []
    press(page.get_by_role("dialog"), "Cancel")

    page.locator("#user").click()
    press(page, "Lock this screen")
    expect(page.locator("#lock")).to_be_visible()
    gateway.skip(8 * 24 * 3600)
    page.reload()
    expect(page.locator("#lock")).to_contain_text("Bed 7")
    assert "Ada Obi" not in page.content()
    turn_sound_on(page)
    hear(page, HIGH)
    sign_in(page, "Joy")
    eventually(lambda: "Ada Obi" in page.title())


def test_the_ward_is_drawn_again_after_a_lock_and_an_officer_is_shown_the_door(gateway, visit):
    gateway.admit()
    wall = signed_in(gateway, visit, "Joy", "clinician", path="/")
    gateway.post("/api/users", name="Olu", role="officer", password=PASSWORD)
    office = visit("/sign-in", role=None)
    sign_in(office, "Olu")
    office.get_by_role("link", name="Olu").click()
    expect(office.locator("#sessions")).to_contain_text("This screen")

    gateway.skip(16 * 60)
    expect(wall.locator("#lock")).to_be_visible()
    office.wait_for_url("/sign-in")
    sign_in(wall, "Joy")
    expect(wall.locator("#census")).to_have_text("1 patient · sickest first")
