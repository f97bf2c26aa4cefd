"""A technician connects the site's broker, and maps a sensor by picking its field."""

import json

from playwright.sync_api import expect

from tests.harness import eventually
from tests.protocols.mosquitto import PASSWORD, USER, Mosquitto


def test_a_sensor_is_mapped_by_picking_and_is_the_rooms_unless_confirmed(gateway, visit, tmp_path):
    patient = gateway.admit()
    gateway.device(patient, name="Probe")
    topic = "tele/<b>probe/SENSOR"
    message = json.dumps({"DS18B20": {"Temperature": 98.6}, "TempUnit": "F"})
    with Mosquitto(tmp_path) as broker:
        broker.publish(topic, message, retain=True)
        page = visit("/devices", "admin")
        page.locator("#bridge summary").click()
        page.get_by_role("button", name="Connect a broker").click()
        form = page.locator("#bridge-form")
        typed = {"host": "127.0.0.1", "port": broker.port, "username": USER, "password": PASSWORD}
        for name, text in typed.items():
            form.locator(f"[name={name}]").fill(str(text))
        form.get_by_role("button", name="Connect").click()

        page.get_by_role("button", name="DS18B20.Temperature 98.6 °F · age unknown").click()
        form = page.locator("#bridge-map-form")
        expect(form.get_by_label("Read it as")).to_have_value("room_temperature")
        form.get_by_label("Read it as").select_option("temperature")
        form.get_by_label("From the device").select_option(label="Probe")
        form.get_by_role("button", name="Map").click()
        assert gateway.get("/api/bridge/mappings")["items"] == []
        form.get_by_role("checkbox").check()
        form.get_by_role("button", name="Map").click()

        mapped = page.locator("#bridge-mappings")
        expect(mapped).to_contain_text(topic)
        expect(mapped).to_contain_text("only the broker's old copy")
        broker.publish(topic, message)
        assert eventually(lambda: gateway.values(patient, "temperature")) == [37]
        expect(mapped).to_contain_text("s ago")
