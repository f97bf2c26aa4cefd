"""Getting in, and what must hold on every page."""

from playwright.sync_api import expect

from tests.browser.support import PHONE, alarm, chart, press, square_wave, submit

SCRIPT = """<img src=x onerror="alert(1)"></title><script>alert(2)</script>"""
PASSWORD = "a long night shift"


def sign_in(page, name, password):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def test_the_first_link_makes_the_admin_who_adds_a_nurse_who_signs_in(gateway, visit):
    link = f"/welcome#{gateway.call(gateway.core.accounts.welcome_link)}"
    page = visit(link, role=None)
    page.get_by_label("Once more").fill("something else")
    sign_in(page, "Imani", PASSWORD)
    expect(page.get_by_role("alert")).to_have_text("The two passwords differ.")
    page.get_by_label("Once more").fill(PASSWORD)
    press(page, "Make the account")

    page.get_by_role("link", name="Status").click()
    expect(page.locator("#checks")).to_contain_text("Working")
    page.get_by_role("link", name="Staff", exact=True).click()
    press(page, "Add a user")
    submit(page, "Add", name="Joy", role="clinician", password=PASSWORD)
    expect(page.get_by_role("status")).to_have_text("Joy can now sign in.")
    press(page, "Sign out")
    page.wait_for_url("/sign-in")

    page.goto(link)
    expect(page.get_by_text("This link has been used")).to_be_visible()
    page.goto("/patients")
    sign_in(page, "Joy", "a wrong password")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    sign_in(page, "Joy", PASSWORD)
    expect(page.locator(".top")).to_contain_text("Joy clinician")


def test_a_demo_link_signs_straight_in(gateway, visit):
    accounts = gateway.core.accounts
    secret = gateway.call(lambda: accounts.welcome_link(accounts.named("admin script")))
    page = visit(f"/welcome#{secret}", role=None)
    expect(page.get_by_text("Nobody is admitted")).to_be_visible()
    assert secret not in page.url


def test_every_page_fits_a_phone_shows_alarms_and_keeps_text_as_text(gateway, visit):
    ada = gateway.admit(SCRIPT, bed=SCRIPT, record_number="W" * 100)
    device = gateway.device(ada, name=SCRIPT, since=gateway.iso(-60))
    gateway.send(device, {SCRIPT: SCRIPT})
    gateway.send(device, square_wave(gateway.now(-2), 2), "ecg")
    chart(gateway, ada, glucose=2, systolic=182, diastolic=104, consciousness="A")
    page = visit("/", role="admin", size=PHONE)
    ready = {
        "/": ".tile",
        "/rounds": "#round li",
        "/patients": "#patients td",
        f"/patients/{ada}": "#patient:has(.chart):has(.paper):has(#devices td):has(#limits td)",
        "/devices": "#set-aside td",
        "/status": "#checks td",
        "/messages": "#defaults .circle",
        "/patients/nobody": "h1:text('Not found')",
    }
    for path, selector in ready.items():
        page.goto(path)
        expect(page.locator(selector).first).to_be_visible()
        expect(page.locator("#banner")).to_contain_text(SCRIPT)
        assert page.locator("body script:not([src^='/static/']), img[src=x]").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path


def test_a_viewer_is_shown_no_control_that_changes_anything(gateway, visit):
    ada = gateway.admit()
    gateway.device(ada)
    chart(gateway, ada, glucose=2)
    page = visit("/", role="viewer")
    expect(alarm(page, "glucose_low")).to_be_visible()
    looking = {"Test sound", "Sign out", "Sound is off. Tap to hear alarms.", "Now", "Newest", ""}
    looking |= {"Switch user: viewer viewer", "Export CSV", "Export recording", "More"}
    ready = {
        "/": ".alarm",
        "/rounds": "#round li",
        "/patients": "#patients td",
        f"/patients/{ada}": "#patient:has(.alarm):has(#devices td):has(#limits td)",
        "/devices": "#devices td",
        "/status": "#checks td",
    }
    for path, selector in ready.items():
        page.goto(path)
        expect(page.locator(selector).first).to_be_visible()
        buttons = {" ".join(text.split()) for text in page.get_by_role("button").all_inner_texts()}
        assert buttons <= looking, path


def test_a_phone_reaches_the_less_used_pages_under_more(visit):
    page = visit("/", size=PHONE)
    links = page.get_by_role("navigation").get_by_role("link")
    expect(links).to_have_text(
        ["Ward", "Rounds", "Patients", "Hand-over", "Team"], use_inner_text=True
    )
    press(page, "More")
    expect(page.get_by_role("link", name="Status")).to_be_visible()
    page.get_by_role("link", name="Devices").click()
    page.wait_for_url("/devices")
