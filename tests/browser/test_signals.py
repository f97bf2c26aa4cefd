import edfio
import numpy as np
from playwright.sync_api import expect

from fogward.web.access import display_cookie_name


def wear_everything(gateway):
    patient, now = gateway.admit(bed="4"), gateway.now()
    vest = gateway.device(patient, "Vest", since=gateway.iso(-1))
    hour = [
        {
            "time": now - 3000 + 30 * n,
            "room_temperature": 0,
            "skin_conductance": round(4 + np.sin(n / 8), 2),
            "posture": ("supine", "left", "upright")[n // 34],
            "latitude": -0.001 + n / 50_000,
            "longitude": -78.46 + np.sin(n / 30) / 500,
        }
        for n in range(100)
    ]
    gateway.api.post(f"/api/patients/{patient}/history/vitals", json=hour)
    noise = np.random.default_rng(1).normal(0, 8, (3, 5000))
    eeg = np.rint(noise + 30 * np.sin(np.arange(5000) / 4)).tolist()
    eeg[1][3500:4100] = [None] * 600
    message = {"time": now - 20, "fs": 250, "samples": eeg}
    gateway.api.post(f"/api/patients/{patient}/history/eeg", json=message)
    gateway.send(vest, {"spo2": 97, "battery": 14, "posture": "walking"})
    return patient


def test_other_signals_are_plotted_and_a_recording_downloads(gateway, visit):
    page = visit(f"/patients/{wear_everything(gateway)}")
    expect(page.locator("#other-signals .chart")).to_have_count(3)
    expect(page.locator("#other-signals")).to_contain_text("0.0 °C")
    expect(page.locator("#eeg")).to_contain_text("no signal")
    expect(page.locator("#emg")).to_be_hidden()
    expect(page.locator("#devices")).to_contain_text("low battery 14%")
    page.locator("#position summary").click()
    expect(page.locator("#position")).to_contain_text("0.00098° N, 78.46032° W")
    page.get_by_label("Earlier EEG").click()
    expect(page.locator("#eeg")).not_to_contain_text("no signal")

    page.get_by_role("button", name="Export recording").click()
    with page.expect_download() as download:
        page.locator("#export-recording").get_by_role("button", name="Download").click()
    edf = edfio.read_edf(download.value.path())
    assert (edf.labels, edf.duration) == (("EEG 1", "EEG 2", "EEG 3"), 20)


def test_a_wall_display_shows_no_position_whoever_is_signed_in(gateway, visit):
    patient, accounts = wear_everything(gateway), gateway.core.accounts
    gateway.post("/api/users", name="Wall", role="display")
    secret = gateway.call(lambda: accounts.issue("display", accounts.named("Wall").id, None))
    cookie = {"name": display_cookie_name(gateway.core), "value": secret, "url": gateway.url}
    page = visit(f"/patients/{patient}", before=lambda page: page.context.add_cookies([cookie]))
    expect(page.locator("#other-signals")).to_be_visible()
    expect(page.locator("#whereabouts")).to_be_hidden()
    assert page.request.get(f"/api/patients/{patient}/positions").status == 403
    assert "latitude" not in page.request.get(f"/api/patients/{patient}/other-signals.csv").text()
