"""Seeing, hearing and answering alarms."""

import re

from playwright.sync_api import expect

from fogward.domain.conditions import Condition
from tests.browser.support import (
    HIGH,
    LOW,
    MEDIUM,
    SILENCE,
    alarm,
    chart,
    hear,
    press,
    submit,
    taking,
    tile,
    turn_sound_on,
)
from tests.harness import eventually

FLASHES_A_SECOND = "1000 / banner.getAnimations({subtree: true})[0].effect.getTiming().duration"


def test_sound_is_off_until_a_tap_and_the_page_says_so(gateway, visit):
    chart(gateway, gateway.admit(), spo2=80)
    # Playwright's every look at a page counts as a tap, so audio is held as a browser holds it.
    hold = """
      window.AudioContext = class extends AudioContext {
        constructor() { super(); this.suspend(); }
      }"""
    page = visit("/", before=lambda page: page.add_init_script(hold))
    expect(alarm(page, "spo2_low")).to_be_visible()
    expect(page.locator("#sound-off")).to_contain_text("Sound is off")
    expect(page.locator("#sound-off")).to_be_visible()
    hear(page, SILENCE)

    page.locator("#sound-off").click()
    expect(page.locator("#sound-off")).to_be_hidden()
    hear(page, HIGH)


def test_every_kind_and_the_test_reach_the_speaker_by_priority(gateway, visit):
    ada = gateway.admit()
    page = visit("/status")
    turn_sound_on(page)
    hear(page, SILENCE)

    device = gateway.device(ada, interval_s=1)
    gateway.send(device, {"pulse_rate": 70})
    gateway.skip(15)
    expect(page.locator("#banner")).to_contain_text("Device silent")
    priority = gateway.alarms()["device_silent"]["priority"]
    hear(page, {"low": LOW, "medium": MEDIUM, "high": HIGH}[priority])
    press(page.locator("#banner"), "Acknowledge")
    hear(page, SILENCE)

    chart(gateway, ada, temperature=39.5)
    hear(page, MEDIUM)
    assert page.evaluate(FLASHES_A_SECOND) == 1 / 1.6
    chart(gateway, ada, glucose=2)
    hear(page, HIGH)
    assert page.evaluate(FLASHES_A_SECOND) == 2
    expect(page.locator("#banner")).to_contain_text(re.compile(r"!!!\s*Glucose low"))

    gateway.post(f"/api/patients/{ada}/discharge")
    hear(page, SILENCE)
    press(page, "Test sound")
    hear(page, HIGH)


def test_a_pause_holds_on_every_screen_for_its_full_time(gateway, visit):
    ada = gateway.admit()
    chart(gateway, ada, glucose=2)
    wall, desk = visit("/"), visit("/patients")
    for page in (wall, desk):
        turn_sound_on(page)
        hear(page, HIGH)

    press(alarm(wall, "glucose_low"), "Pause 2 min")
    expect(alarm(wall, "glucose_low")).to_contain_text(re.compile(r"Paused, [12]:\d\d left"))
    gateway.skip(75)
    chart(gateway, ada, glucose=2)
    desk.reload()
    turn_sound_on(desk)
    for page in (wall, desk):
        expect(page.locator("#banner")).to_contain_text(re.compile(r"Paused, 0:\d\d left"))
        hear(page, SILENCE)

    gateway.skip(46)
    for page in (wall, desk):
        hear(page, HIGH)


def test_an_alarm_is_answered_from_the_keyboard_and_closed_once_it_is_over(gateway, visit):
    ada = gateway.admit()
    chart(gateway, ada, glucose=2)
    page = visit("/")
    card = alarm(page, "glucose_low")
    expect(card).to_contain_text(gateway.alarms()["glucose_low"]["reason"])
    expect(card.get_by_role("button", name="Close")).to_be_disabled()

    acknowledge = card.get_by_role("button", name="Acknowledge")
    expect(acknowledge).to_be_enabled()
    acknowledge.press("Enter")
    expect(card).to_contain_text("Acknowledged by clinician")

    gateway.skip(7 * 3600)
    expect(card).to_contain_text("No longer detected")
    press(card, "Close")
    expect(card).to_have_count(0)
    assert gateway.alarms(state="closed")["glucose_low"]["closed_by"] == "clinician"


def test_a_tap_meant_for_something_else_does_not_answer_a_new_alarm(gateway, visit):
    ada = gateway.admit()
    page = visit("/")
    page.evaluate("""new MutationObserver(() => {
      for (const button of document.querySelectorAll("[data-slot=acknowledge]")) button.click();
    }).observe(alarms, { childList: true })""")
    chart(gateway, ada, glucose=2)
    press(alarm(page, "glucose_low"), "Pause 2 min")
    expect(alarm(page, "glucose_low")).to_contain_text("Paused")
    assert gateway.alarms()["glucose_low"]["state"] == "active"


def test_an_ended_session_is_as_loud_as_a_lost_connection(gateway, visit):
    gateway.device()
    page = visit("/devices")
    expect(page.locator("#devices")).to_contain_text("Never sent")
    turn_sound_on(page)
    (session,) = gateway.get("/api/sessions")["items"]
    gateway.api.delete(f"/api/sessions/{session['id']}")
    expect(page.locator("#banner")).to_contain_text("Signed out")
    expect(page.locator("#devices")).to_contain_text("Not live")
    hear(page, HIGH)
    page.get_by_role("link", name="Sign in", exact=True).click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_gateway_alarm_of_a_kind_the_page_has_never_met_shows_and_sounds(gateway, visit):
    page = visit("/")
    turn_sound_on(page)
    verdicts = {"fan_stopped": Condition("low", "The fan has stopped.", technical=True)}
    gateway.call(gateway.core.alarms.report, "fan", None, verdicts)
    expect(alarm(page, "fan_stopped")).to_contain_text(re.compile("Fan stopped.*Gateway", re.S))
    hear(page, LOW)


def test_alarms_with_one_cause_are_shown_counted_and_answered_as_one(gateway, visit):
    ada = gateway.admit()
    chart(gateway, ada, spo2=80)
    page = visit("/")
    card = page.locator(".alarm")
    press(card, "Acknowledge")
    expect(card).to_contain_text("Acknowledged")

    chart(gateway, ada, resp_rate=30)
    expect(card.get_by_role("heading")).to_have_text(re.compile("Respiration high|NEWS2 raised"))
    for kind, each in gateway.alarms().items():
        expect(alarm(page, kind)).to_contain_text(each["reason"])
    expect(page.locator("#banner")).to_contain_text(re.compile("with.*SpO₂ low"))
    expect(page.locator("#banner")).not_to_contain_text("+")
    press(card, "Pause 2 min")
    eventually(lambda: all(each["paused_until"] for each in gateway.alarms().values()))


def test_a_limit_is_changed_from_its_alarm_while_the_banner_stays_in_reach(gateway, visit):
    ada = gateway.admit()
    chart(gateway, ada, temperature=39.5)
    raised = gateway.alarms()["temperature_high"]["id"]
    page = visit("/")
    press(alarm(page, "temperature_high"), "Change limit")
    dialog = submit(page, "Save", high=40)
    expect(dialog.locator("[name=reason]:invalid")).to_be_focused()

    press(page.locator("#banner"), "Acknowledge")
    expect(page.locator("#banner")).to_contain_text("Acknowledged")
    submit(page, "Save", reason="Known fever")
    expect(tile(page, ada)).to_contain_text("Own limits")
    expect(page.locator("#banner")).to_be_visible()
    assert gateway.get(f"/api/patients/{ada}/limits")["temperature"]["high"] == 40
    history = gateway.get(f"/api/alarms/{raised}/history")["items"]
    assert ("clinician", "Known fever") in [(change["by"], change["note"]) for change in history]


def test_silent_beds_share_a_card_from_which_one_goes_on_standby_in_two_taps(gateway, visit):
    ada, ben = gateway.admit(bed="1"), gateway.admit("Ben Adler", bed="2")
    for device in [gateway.device(patient, interval_s=1) for patient in (ada, ben)]:
        gateway.send(device, {"pulse_rate": 70})
    gateway.skip(15)
    page = visit("/")
    expect(page.locator(".alarm .who")).to_have_text("Bed 1 · Bed 2")
    line = page.locator(".alarm li")
    away = line.get_attribute("data-patient-id")

    with taking(page, taps=2):
        press(line, "Standby")
        press(page, "Shower")
    expect(tile(page, away)).to_contain_text("Shower · 30 min left")
    expect(alarm(page, "device_silent")).to_have_attribute(
        "data-patient-id", ben if away == ada else ada
    )

    with taking(page, taps=2):
        press(tile(page, away), "End or renew the standby")
        press(page, "Back now")
    expect(tile(page, away).get_by_text("Standby")).to_be_hidden()
