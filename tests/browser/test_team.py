"""The Team page, and sharing from a patient's pages."""

from playwright.sync_api import expect

from tests.browser.support import PHONE, chart, has_ink, press, square_wave, submit
from tests.browser.test_pages import SCRIPT
from tests.browser.test_stethoscope import NOTE_PLAYED
from tests.gateway.test_stethoscope import Chart, hiss
from tests.team.colleagues import Staff

FITS = """() => {
  const bar = document.querySelector(".top");
  return bar.scrollWidth <= bar.clientWidth && bar.offsetHeight;
}"""


def test_a_second_opinion_is_asked_for_given_and_withdrawn(gateway, visit):
    sam = Staff(gateway, "Dr Sam Mwangi")
    patient = gateway.admit("Ada Obi", bed="1", birth_date="1950-02-03", sex="female")
    chart(gateway, patient, heart_rate=88, spo2=91, temperature=37.9)
    monitor = gateway.device(patient, since=gateway.iso(-120))
    gateway.send(monitor, square_wave(gateway.now(-60), 30), "ecg")
    Chart(gateway, patient_id=patient).add(hiss())
    phone = visit("/", name=sam.name, size=PHONE, before=lambda p: p.add_init_script(NOTE_PLAYED))
    desk = visit(f"/patients/{patient}", "admin", name="Joy Achieng")
    assert 0 < desk.evaluate(FITS) < 60

    def share(button, question):
        button.click()
        submit(desk, "Share", to=sam.id, text=question)
        expect(desk.get_by_role("dialog")).to_be_hidden()

    share(desk.get_by_role("button", name="Share case"), SCRIPT)
    expect(desk.locator("#strip .beat, #strip .trace[d^=M]").first).to_be_attached()
    share(desk.locator("#share-strip"), "Is this flutter?")
    desk.goto(f"/patients/{patient}/heart-sounds")
    share(desk.locator(".sound").get_by_role("button", name="Share"), "A murmur?")

    phone.get_by_role("link", name="Team 3 unread").click()
    expect(phone.locator("main")).to_contain_text("This is no way to raise an alarm.")
    assert phone.evaluate(FITS)
    phone.get_by_role("link", name="Joy Achieng").click()
    messages = phone.locator("#talk li")
    expect(messages.first).to_contain_text(SCRIPT)
    expect(phone.locator("#unread")).to_be_hidden()
    desk.goto(f"/team#{sam.id}")
    expect(desk.locator("#talk li b")).to_have_text(["✓✓ Read"] * 3)

    shown = phone.get_by_role("dialog")
    press(messages.nth(0), "Open")
    expect(shown).to_contain_text("Ada Obi · 76 y · female")
    expect(shown.get_by_role("row", name="Heart rate")).to_contain_text("88 /min")
    press(shown, "Close")
    press(messages.nth(1), "Open")
    expect(shown.locator(".paper .trace[d^=M]").first).to_be_visible()
    submit(phone, "Send", text="No, a square wave.")
    expect(desk.locator("#talk li").last).to_contain_text("About the ECG strip")
    desk.get_by_label("Message", exact=True).fill("Thank you")
    desk.keyboard.press("Enter")
    expect(messages.last).to_contain_text("Thank you")

    press(messages.nth(2), "Open")
    press(shown, "Play")
    phone.wait_for_function("() => window.played?.duration === 5")
    assert has_ink(shown.locator("canvas"))
    press(desk.locator("#talk li").nth(2), "Withdraw")
    submit(desk, "Withdraw")
    expect(shown).to_be_hidden()
    expect(messages.nth(2)).to_contain_text("Withdrawn")

    # Whoever signs in next at a screen finds nothing of the last user's on it.
    accounts, joy = gateway.core.accounts, desk.context.cookies()[0]
    kim = gateway.call(accounts.issue, "session", Staff(gateway, "Kim").user_id, None)
    desk.get_by_label("Message", exact=True).fill("Half written")
    desk.context.add_cookies([joy | {"value": kim}])
    expect(desk.locator("#talk li")).to_have_count(0)
    desk.get_by_role("link", name=sam.name).click()
    expect(desk.get_by_label("Message", exact=True)).to_have_value("")
