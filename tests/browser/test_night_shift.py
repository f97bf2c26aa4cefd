"""One night on a ward, as its nurse works it. docs/ward.md quotes these taps."""

import re
import time

from playwright.sync_api import expect

from fogward.domain.time import DAY, HOUR, MINUTE
from tests.browser.support import (
    HIGH,
    LAPTOP,
    PHONE,
    SILENCE,
    alarm,
    chart,
    hear,
    press,
    sheets,
    taking,
    tile,
    turn_sound_on,
)
from tests.browser.test_patient import manage
from tests.browser.test_rounds import pick, row
from tests.harness import eventually

WALL = {"width": 1920, "height": 1080}
KEY_S, TAP_S = 0.35, 0.7
PASSWORD = "a long night shift"
WELL = {
    "resp_rate": 16,
    "spo2": 97,
    "pulse_rate": 72,
    "systolic": 124,
    "diastolic": 78,
    "temperature": 36.8,
    "on_oxygen": False,
    "consciousness": "A",
}


def test_a_night_shift(gateway, visit):
    night = Night(gateway, visit)
    night.take_over()
    night.choose_my_patients()
    night.evening_round()
    night.shower()
    night.unknown_admission()
    night.set_on_the_wrong_patient()
    night.desaturation()
    night.missed_observation()
    night.comfort_care_and_a_note()
    night.morning_round()
    night.hand_over()


class Night:
    """Joy's shift, with a shared `station`, her `phone`, and a `wall` that only watches."""

    def __init__(self, gateway, visit):
        self.gateway = gateway
        gateway.api.put("/api/idle-lock", json={"minutes": 0})  # The hours are skipped untouched.
        self.midnight = (gateway.now() // DAY + 2) * DAY
        self.wait_until(-7)
        beds = [
            gateway.admit(name, ward="North", bed=str(bed), birth_date=f"{1940 + bed}-03-02")
            for bed, name in enumerate(["Ada Obi", "Ben Adler", "Chen Wei", "Tomás Rivera"], 1)
        ]
        for patient in beds:
            chart(gateway, patient, **WELL)
        self.ada, self.ben, self.chen, self.tomas = beds
        gateway.post(f"/api/patients/{self.tomas}/discharge")
        self.cuff = gateway.device(name="Cuff", shared=True)
        self.oximeter = gateway.device(name="Oximeter", interval_s=5)
        for name in ("Dana", "Joy"):
            gateway.post("/api/users", name=name, role="clinician", password=PASSWORD)
        display = gateway.post("/api/users", name="Corridor", role="display")

        self.wait_until(-4)
        chart(gateway, gateway.admit("Eva Novak", ward="North", bed="5"), **WELL)
        self.wall = visit(display["link"], role=None, size=WALL)
        self.phone = visit("/", name="Joy", size=PHONE)
        self.station = visit("/", name="Dana")
        turn_sound_on(self.wall)

    def wait_until(self, hour):
        """Hours count from midnight, so -4 is 20:00."""
        self.gateway.skip(self.midnight + hour * HOUR - self.gateway.now())

    def give_oximeter(self, patient):
        self.gateway.patch(f"/api/devices/{self.oximeter['id']}", patient_id=patient)

    def oximeter_reads(self, spo2, seconds):
        for _ in range(seconds // 5):
            self.gateway.skip(5)
            self.gateway.send(self.oximeter, {"spo2": spo2, "pulse_rate": 84})

    def go_to(self, section):
        self.phone.get_by_role("link", name=section, exact=True).click()
        expect(self.phone.locator("body")).to_have_attribute("data-link", "live")

    def open_patient(self, patient):
        tile(self.phone, patient).click()
        expect(self.phone.locator("#monitor .tile")).to_be_visible()

    def finish_set(self, digits):
        form = self.phone.locator("#round-form")
        self.phone.keyboard.type(digits.replace(" ", ""))
        form.get_by_label("Air").check()
        form.get_by_label("Alert").check()
        press(form, "Save")
        expect(self.phone.locator("#result [data-slot=outcome]")).to_be_visible()

    def take_over(self):
        station = self.station
        with taking(station, 3):
            station.locator("#user").click()
            station.keyboard.type("Joy")
            station.get_by_label("Password", exact=True).click()
            station.keyboard.type(PASSWORD)
            press(station, "Sign in")
        expect(station.locator("#user")).to_contain_text("Joy")

    def choose_my_patients(self):
        with taking(self.phone, 5):
            press(self.phone, "My patients")
            for name in ("Ada Obi", "Ben Adler", "Chen Wei"):
                self.phone.get_by_label(name).check()
            press(self.phone, "Done")
        expect(self.phone.locator("[data-tile]")).to_have_count(3)

    def evening_round(self):
        gateway, phone = self.gateway, self.phone
        self.go_to("Rounds")
        expect(row(phone, self.ada)).to_be_visible()
        digits, began = "16 97 72 124 78 36.8", time.monotonic()
        with taking(phone, 4):
            row(phone, self.ada).click()
            self.finish_set(digits)
        by_hand = 4 * TAP_S + len(digits.replace(" ", "")) * KEY_S
        assert by_hand + time.monotonic() - began < 20

        gateway.send(self.cuff, {"systolic": 132, "diastolic": 84, "pulse_rate": 80})
        with taking(phone, 5):
            pick(phone, "Next: Bed 2")
            pick(phone.locator("#round-form"), "BP 132/84")
            expect(phone.get_by_label("Systolic")).to_have_value("132")
            self.finish_set("18 96 37.1")
        press(phone.locator("#result"), "Done")

        gateway.send(self.cuff, {"systolic": 118, "diastolic": 70})
        with taking(phone, 1):
            pick(phone.locator("#waiting"), "Chen Wei")
        eventually(lambda: 118 in gateway.values(self.chen, "systolic"))
        assert sorted(gateway.values(self.ben, "systolic")) == [124, 132]

    def shower(self):
        self.wait_until(-3)
        self.give_oximeter(self.ben)
        self.oximeter_reads(96, 15)
        self.gateway.skip(30)
        with taking(self.station, 2):
            press(alarm(self.station, "device_silent"), "Standby")
            press(self.station, "Shower")
        expect(tile(self.wall, self.ben)).to_contain_text("Shower · 30 min left")
        self.gateway.skip(20 * MINUTE)
        self.oximeter_reads(96, 30)
        expect(tile(self.wall, self.ben).get_by_text("Standby")).to_be_hidden()
        self.give_oximeter(None)

    def unknown_admission(self):
        phone = self.phone
        self.wait_until(-1)
        self.go_to("Ward")
        with taking(phone, 2):
            press(phone, "Admit unknown")
            press(phone, "Bed 4")
        unknown = phone.locator("[data-tile]", has_text="Unidentified").get_attribute("data-tile")
        chart(self.gateway, unknown, **WELL | {"temperature": 37.6})

        with taking(phone, 4):
            self.open_patient(unknown)
            press(phone, "Name this patient")
            expect(phone.get_by_role("dialog").get_by_label("Name")).to_be_focused()
            phone.keyboard.type("Tomas Rivera")
            press(phone, "Merge…")
            press(phone.get_by_role("dialog"), "Merge")
            phone.wait_for_url(f"/patients/{self.tomas}")
        expect(tile(self.wall, self.tomas)).to_contain_text(re.compile("Bed 4.*37.6", re.S))

    def set_on_the_wrong_patient(self):
        phone = self.phone
        self.wait_until(0.5)
        self.go_to("Rounds")
        row(phone, self.ada).click()
        self.finish_set("21 95 96 142 88 37.9")
        with taking(phone, 4):
            phone.get_by_role("link", name="Wrong patient").click()
            newest = phone.locator("#sets li", has_text="Sys 142")
            expect(newest).to_be_in_viewport(ratio=1)
            press(newest, "Wrong patient")
            phone.get_by_label("Chen Wei").check()
            press(phone, "Move")
        expect(tile(self.wall, self.chen)).to_contain_text(re.compile(r"142/88.*NEWS2\s+4", re.S))
        expect(tile(self.wall, self.ada)).to_contain_text(re.compile(r"124/78.*NEWS2\s+0", re.S))

    def desaturation(self):
        station = self.station
        self.wait_until(2)
        self.go_to("Ward")
        self.give_oximeter(self.ben)
        self.oximeter_reads(83, 20)
        card = alarm(station, "spo2_low")
        hear(self.wall, HIGH)
        with taking(station, 1):
            press(card, "Acknowledge")
        hear(self.wall, SILENCE)

        self.oximeter_reads(89, 20)
        with taking(station, 3):
            press(card, "Change limit")
            expect(station.get_by_role("dialog").locator("[name=low]")).to_be_focused()
            station.keyboard.type("86")
            station.get_by_role("dialog").get_by_label("Reason").click()
            station.keyboard.type("Sleep apnoea, agreed with Dr Rao")
            press(station, "Save")
        expect(tile(self.wall, self.ben)).to_contain_text("Own limits")
        assert self.gateway.get(f"/api/patients/{self.ben}/limits")["spo2"]["low"] == 86
        self.oximeter_reads(94, 30)
        expect(card).to_have_count(0)
        self.give_oximeter(None)

    def missed_observation(self):
        phone = self.phone
        self.wall.set_viewport_size(LAPTOP)
        self.wait_until(5.75)
        expect(tile(self.wall, self.chen)).to_contain_text("!! Observations overdue")
        with taking(phone, 5):
            phone.locator("#banner").get_by_text("Observations overdue").click()
            row(phone, self.chen).click()
            self.finish_set("20 95 94 138 86 37.8")
        expect(tile(self.wall, self.chen)).not_to_contain_text("overdue")
        press(phone.locator("#result"), "Done")

    def comfort_care_and_a_note(self):
        phone = self.phone
        self.go_to("Ward")
        with taking(phone, 4):
            self.open_patient(self.chen)
            manage(phone, "Comfort care")
            expect(phone.get_by_role("dialog").get_by_label("Reason")).to_be_focused()
            phone.keyboard.type("Agreed with the family and Dr Rao")
            press(phone, "Turn every alarm off")
        expect(tile(self.wall, self.chen)).to_contain_text("ALARMS OFF")
        with taking(phone, 2):
            press(phone, "Add a note")
            phone.keyboard.type("Settled. Her son is staying.")
            press(phone, "Save")
        expect(phone.locator("#timeline")).to_contain_text("Her son is staying.")

    def morning_round(self):
        phone = self.phone
        self.wait_until(6.5)
        self.go_to("Rounds")
        with taking(phone, 13):
            row(phone, self.ada).click()
            self.finish_set("15 98 68 120 76 36.6")
            for name in ("Ben Adler", "Tomás Rivera"):
                pick(phone, re.compile(f"Next: .*{name}"))
                self.finish_set("17 96 74 128 80 36.9")
            press(phone.locator("#result"), "Done")
        expect(self.wall.locator("#banner")).to_contain_text("No alarms")

    def hand_over(self):
        station = self.station
        self.wait_until(7.5)
        station.add_init_script("print = () => (document.body.dataset.printed = true)")
        with taking(station, 2):
            station.get_by_role("link", name="Hand-over").click()
            self.print_one_sheet()
        for told in ("Shower", "Sleep apnoea", "Observations overdue", "Her son is staying."):
            expect(station.locator("#report")).to_contain_text(told)

        station.get_by_role("link", name="Ward", exact=True).click()
        with taking(station, 3):
            tile(station, self.ben).click()
            station.get_by_role("link", name="Print chart").click()
            self.print_one_sheet()
        expect(station.locator("#report")).to_contain_text("37.1")

    def print_one_sheet(self):
        expect(self.station.locator("#print")).to_be_visible()
        expect(self.station.locator("body")).to_have_attribute("data-link", "live")
        press(self.station, "Print")
        expect(self.station.locator("body")).to_have_attribute("data-printed", "true")
        assert sheets(self.station) == 1
