"""A patient with something of every kind, and a walk that looks for them on every route."""

import re
from types import SimpleNamespace

from litestar.routes import HTTPRoute

from fogward.domain.messages import Delivery
from fogward.web.app import routed
from fogward.web.fhir.kinds import KINDS
from tests.harness import eventually

CANARY = "Zebulon Canary"
_QUERIES = {
    "/api/similar-patients": {"name": CANARY},
    "/api/alarms": {"state": "all"},
    "/api/patients": {"state": "all", "limit": 1},
}
_FINDS_ON_PURPOSE = "/api/emergencies"


def limit(gateway, user, **limits):
    gateway.patch(f"/api/users/{user['id']}", **limits)


def fill(gateway, name, ward, bed="1"):
    """Return their ids, under the names that routes give them."""
    patient_id = gateway.admit(name, ward=ward, bed=bed, birth_date="1960-01-01", sex="male")
    path, device = f"/api/patients/{patient_id}", gateway.device(patient_id, f"{name}'s monitor")
    gateway.post(f"{path}/observations", spo2=70)
    gateway.send(device, {"temperature": 38.9})
    gateway.api.put(f"{path}/fever", json={"onset": gateway.iso()[:10]}).raise_for_status()
    contact = gateway.post("/api/contacts", name=f"Son of {name}")["id"]
    gateway.api.put(f"{path}/circle", json={"steps": [{"contact_id": contact}]}).raise_for_status()
    sent = Delivery(
        contact_id=contact,
        channel_id="",
        to="Son",
        by="SMS",
        patient_id=patient_id,
        created=gateway.clock.moment(),
        title=name,
        state="sent",
    )
    gateway.call(gateway.core.store.log.put, sent, "sent", None, None)
    alarms = eventually(lambda: gateway.alarms(patient_id))
    return SimpleNamespace(
        patient_id=patient_id,
        resource_id=patient_id,
        device=device,
        device_id=device["id"],
        alarm_id=next(iter(alarms.values()))["id"],
        note_id=gateway.post(f"{path}/notes", text=f"{name} slept well")["id"],
        contact_id=contact,
        delivery_id=sent.id,
        site_id=gateway.core.store.log.site_id,
    )


def asks(gateway, about, *, own=None, changing=False):
    """Yield a request for each route. With `own`, only its `patient_id` is theirs."""
    ids = vars(about) | ({"patient_id": own.patient_id} if own else {}) | {"part": "$everything"}
    for route in routed(gateway.hub is not None).routes:
        for handler in route.route_handlers if isinstance(route, HTTPRoute) else ():
            inner = bool(re.search(r"{patient_id.*{(note|alarm)_id", route.path))
            if handler.opt.get("action") in (None, "enter", "hold_session", "secure_account"):
                continue
            if route.path.startswith(_FINDS_ON_PURPOSE) or (own and "patient_id" not in route.path):
                continue
            for method in handler.http_methods - {"OPTIONS"}:
                for kind in KINDS if route.path.startswith("/fhir/{") else ["vitals"]:
                    known = ids | {"kind": kind}
                    path = re.sub(r"{(\w+).*?}", lambda m, at=known: at.get(m[1], "x"), route.path)
                    if method == "GET" or changing or (own and inner):
                        yield method, path, _QUERIES.get(path, {}), {"text": "x", "reason": "x"}


def leaks(client, walk, canary):
    """Return the paths whose replies hold the canary's name, or their id."""
    found = set()
    for method, path, query, body in walk:
        reply = client.request(method, path, params=query, json=None if method == "GET" else body)
        assert reply.status_code != 500, (method, path)
        echo = reply.status_code == 404 and canary.patient_id in path
        if "canary" in reply.text.lower() or (canary.patient_id in reply.text and not echo):
            found.add(path)
    return found
