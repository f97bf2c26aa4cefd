"""An admin allows a central station, and a nurse settles a bed that names a stranger."""

import socket
from contextlib import closing

from playwright.sync_api import expect

from tests.browser.support import PHONE, press, submit
from tests.hl7 import Station, obx, turn_on


def test_allowing_a_station_and_settling_its_bed(gateway, visit):
    patient = gateway.admit(ward="ICU", bed="1", record_number="A1")
    port = turn_on(gateway, address="192.0.2.7")
    socket.create_connection(("127.0.0.1", port)).close()
    admin = visit("/devices", "admin")
    admin.locator("#hl7 summary").click()
    expect(admin.locator("#hl7")).to_contain_text("Turned away")
    press(admin.locator("#hl7"), "Allow")
    submit(admin, "Save", name="Central", interval_s="1")
    expect(admin.locator("#hl7")).not_to_contain_text("Turned away")

    with closing(Station(gateway, port)) as station:
        station.send(obx("heart_rate", 88), pid="B2||<b>Eze</b>^Ben")
    nurse = visit("/devices", size=PHONE)
    held = nurse.locator("#hl7-held")
    expect(held).to_contain_text("Ben <b>Eze</b>")
    press(held, "Choose patient")
    nurse.get_by_role("dialog").locator("[name=patient_id]").select_option(patient)
    submit(nurse, "Put on this chart")
    expect(held).to_be_hidden()
    assert gateway.values(patient, "heart_rate") == [88]
