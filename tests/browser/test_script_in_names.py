"""Markup in every name stays text on every page, where scripts build most of what is shown."""

import re

import pytest
from litestar.routes import HTTPRoute
from playwright.sync_api import expect

from fogward.web.app import create_app
from tests.browser.support import press
from tests.phones import invite

MARKUP = "\"'><i data-planted>Zed</i>"


@pytest.fixture
def gateway(district):
    return district.clinic(MARKUP.replace("/", ""))


@pytest.fixture
def patient(district, gateway):
    patient = gateway.admit(MARKUP, ward=MARKUP, bed=MARKUP, record_number=MARKUP)
    path = f"/api/patients/{patient}"
    gateway.send(gateway.device(patient, MARKUP), {"glucose": 2, MARKUP: 1})
    gateway.post(f"{path}/notes", text=MARKUP)
    gateway.api.put(f"{path}/fever", json={"onset": gateway.iso()[:10]}).raise_for_status()
    gateway.post("/api/contacts", name=MARKUP)
    gateway.post("/api/district/sites", name=MARKUP, kind="breeding", lat=13.7, lon=100.5)
    for end in (gateway, district.hub):
        end.post("/api/tokens", name=MARKUP, role="clinician")
    district.synced(gateway)
    return patient


def pages(end, **ids):
    for route in create_app(end.core, end.hub).routes:
        if isinstance(route, HTTPRoute) and "GET" in route.methods:
            path, (handler, _) = route.path_format, route.route_handler_map["GET"]
            known = set(re.findall(r"{(\w+)}", path)) <= ids.keys()
            if known and handler.opt["action"] != "enter" and not re.match("/api|/fhir", path):
                yield path.format(**ids)


def test_markup_in_names_makes_no_element(district, gateway, patient, visit):
    hub, site, showing = district.hub, gateway.site_id, set()
    page = visit("/", "admin")
    page.context.set_extra_http_headers({"Authorization": f"Bearer {gateway.token}"})
    at_hub = visit("/sign-in", None, url=hub.url)
    at_hub.context.set_extra_http_headers({"Authorization": f"Bearer {hub.token}"})
    own = list(pages(gateway, patient_id=patient))
    hubs = {*pages(hub, patient_id=patient, site_id=site)} - {*own}
    for screen, paths in ((page, own), (at_hub, [*hubs, "/", "/audit", f"/patients/{patient}"])):
        for path in paths:
            screen.goto(path, wait_until="networkidle")
            assert screen.locator("[data-planted]").count() == 0, path
            if "<i data-planted>" in screen.locator("body").text_content():
                showing.add(screen.url)
    assert {f"{gateway.url}/", f"{gateway.url}/staff", f"{hub.url}/"} <= showing

    phone = visit(invite(gateway, patient, "caretaker")["link"], None)
    press(phone, "Join this phone")
    expect(phone.locator("body")).to_contain_text("<i data-planted>")
    assert phone.locator("[data-planted]").count() == 0
