"""The hub's pages, and a site's pages served from its copy."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import (
    HIGH,
    MEDIUM,
    SILENCE,
    alarm,
    has_ink,
    hear,
    press,
    square_wave,
    submit,
    tile,
    turn_sound_on,
    vital,
)
from tests.harness import eventually


@pytest.fixture
def gateway(district, request):
    """`visit` opens the hub, unless a test asks for a clinic that has yet to join."""
    return district.clinic(join=False) if hasattr(request, "param") else district.hub


@pytest.fixture
def sites(district):
    """Two, so that a call that forgets its site is refused."""
    district.clinic("Ash <b>Vale").admit("Émile Zola", record_number="R-77")
    clinic = district.clinic("Riverside")
    patient = clinic.admit("Ada Obi", bed="1")
    clinic.post(f"/api/patients/{patient}/observations", heart_rate=72)
    for each in district.clinics:
        district.synced(each)
    return clinic, patient


def test_the_front_page_sounds_finds_invites_and_revokes(district, sites, visit):
    clinic, patient = sites
    page = visit("/", "admin")
    turn_sound_on(page)
    names = page.locator("#sites [data-slot=name]")
    expect(names).to_have_text(["Ash <b>Vale", "Riverside"])

    clinic.post(f"/api/patients/{patient}/observations", heart_rate=190)
    hear(page, HIGH)
    expect(page.locator("#banner")).to_contain_text("Riverside · Bed 1 · Ada Obi")
    expect(names).to_have_text(["Riverside", "Ash <b>Vale"])

    district.cut(clinic)
    expect(alarm(page, "heart_rate_high")).to_contain_text("Not live")
    expect(page.locator("#sites tbody tr").first).to_contain_text("Out of touch")
    district.hub.skip(61)
    district.clinics[0].admit("Bo Li")  # Or it too seems quiet, until its next heartbeat.
    hear(page, MEDIUM)
    expect(page.locator("#banner [data-slot=detail]")).to_have_text("Riverside")

    page.get_by_role("searchbox").fill("zola émi")
    expect(page.locator("#found tbody tr")).to_contain_text(["R-77"])

    press(page, "Invite a site")
    submit(page, "Make a code", name="Hilltop")
    expect(page.locator("#invited-command")).to_contain_text(f"hub join {district.hub.url} ")

    page.goto(f"/sites/{clinic.site_id}")
    press(page, "Revoke")
    submit(page, "Revoke")
    expect(page.locator("#site .chip")).to_have_text("Revoked")


def test_a_sites_ward_is_live_until_the_site_goes_quiet(district, sites, visit):
    clinic, patient = sites
    device = clinic.device(patient, interval_s=1)
    page = visit(f"/?site={clinic.site_id}")
    turn_sound_on(page)
    expect(page.locator("#copy")).to_contain_text("Riverside")
    clinic.send(device, square_wave(clinic.now(-8), 8), "ecg")
    eventually(lambda: has_ink(tile(page, patient).locator("canvas")))
    clinic.send(device, {"spo2": 97})
    expect(vital(page, patient, "spo2")).to_have_attribute("data-state", "live")

    district.cut(clinic)
    expect(vital(page, patient, "spo2")).to_have_attribute("data-state", "stale")
    expect(page.locator("#banner")).to_contain_text("Out of touch")
    hear(page, MEDIUM)
    press(page, "Silence")
    hear(page, SILENCE)

    tile(page, patient).get_by_role("link").click()
    expect(page.locator("#trends figure").first).to_be_visible()
    press(page, "Manage")
    press(page, "Edit details")
    submit(page, "Save", name="Ada Obi-Eze")
    expect(page.locator("#toast")).to_contain_text("Not in force yet")
    press(page, "Observations")
    expect(submit(page, "Save", spo2=95)).to_contain_text("has not been done")
    press(page.get_by_role("dialog"), "Cancel")

    page.get_by_role("link", name="1 change waiting").click()
    expect(page.locator("#orders tbody tr")).to_contain_text(["Name: Ada Obi-Eze"])
    clinic.wire.mend()
    expect(page.get_by_text("No change is waiting.")).to_be_visible()


def test_every_link_of_a_sites_pages_stays_with_it_and_works(sites, visit):
    clinic, patient = sites
    refused = []

    def listen(page):
        page.on("response", lambda reply: reply.status >= 400 and refused.append(reply.url))

    page = visit(f"/?site={clinic.site_id}", "admin", before=listen)
    seen, coming = {"/", f"/sites/{clinic.site_id}"}, [f"/patients/{patient}"]
    while coming:
        if (href := coming.pop()) in seen:
            continue
        seen.add(href)
        if href.startswith(("/api/", "/fhir/", "/account", "/team")):  # No pages of the site's.
            assert page.request.get(href).ok, href
            continue
        page.goto(href)
        expect(page.locator("#copy [data-slot=age]"), href).to_contain_text("old")
        assert clinic.site_id in page.url or patient in page.url
        links = page.locator("a[href^='/']:not([href='/sign-in'])")
        coming += links.evaluate_all("all => all.map(a => a.getAttribute('href').split('#')[0])")
    assert f"/fevers?site={clinic.site_id}" in seen
    assert not refused


@pytest.mark.parametrize("gateway", ["clinic"], indirect=True)
def test_a_gateway_joins_caps_and_leaves_on_its_status_page(district, gateway, visit):
    page = visit("/status", "admin")
    panel, url = page.locator("#uplink"), f"http://127.0.0.1:{gateway.wire.port}"
    press(page, "Join a hub")
    expect(submit(page, "Join", url=url, code="0-0").get_by_role("alert")).not_to_be_empty()
    submit(page, "Join", code=district.invite("Riverside"))
    expect(panel).to_contain_text("Linked")
    press(page, "Change the cap")
    submit(page, "Save", cap_kbit_s=64)
    expect(panel).to_contain_text("64 kbit/s")

    district.cut(gateway)
    gateway.admit()
    expect(panel.locator("[data-slot=backlog]")).to_contain_text("behind")
    expect(panel.locator(".chip")).to_have_text("No link")
    press(page, "Leave")
    submit(page, "Leave")
    expect(page.get_by_text("has joined no hub")).to_be_visible()


def test_a_fault_that_is_told_once_is_not_said_to_have_passed(district, visit):
    hub, clinic = district.hub, district.clinic()
    hub.call(hub.hub.site(clinic.site_id)._report, "its copy is damaged")
    card = alarm(visit("/"), "sync_trouble")
    expect(card).to_contain_text("its copy is damaged")
    expect(card).not_to_contain_text("No longer detected")
