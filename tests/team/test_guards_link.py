"""Guards against a gateway or a hub that has been taken over, and so says what it likes."""

import json

import msgspec
import pytest
from msgspec.structs import replace
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from fogward.domain.audit import Deed
from fogward.domain.errors import FogwardError
from fogward.domain.models import PURPOSE, Edition, Signed
from fogward.domain.sync import Asker
from fogward.gateway.audit.exchange import EXCHANGE, Offer
from fogward.gateway.uplink.calls import ASK, LINK_PATH, Asking
from fogward.gateway.uplink.phone_calls import PHONE, FromPhone
from fogward.gateway.uplink.twin_calls import PAST, Wanted
from fogward.security import signing, tangle
from tests.harness import eventually
from tests.modelling import candidate, model, promote, takes, variant
from tests.team.guarding import alarmed, at_hub, awaited, holder, refused, someone, unchanged

BOSS = Asker("1", "Boss", "admin")


def ask(hub, clinic, method, path, by=BOSS, headers=(), **body):
    asking = Asking(
        method=method, path=path, by=by, headers=[*headers], body=json.dumps(body).encode()
    )
    return awaited(hub, hub.hub.site(clinic.site_id).link.call, ASK, asking)


def test_a_gateways_token_opens_no_page_at_the_hub_or_at_another_site(
    their_hub, riverside, hilltop
):
    (_, name, path), token = someone(riverside), hilltop.core.uplink.enrolment.token
    assert at_hub(their_hub, path)["name"] == name
    for end in (their_hub, riverside):
        refused(end.client(token).get(path), 401, name)


def test_a_site_cannot_ask_over_its_link_for_anothers_patient(their_hub, riverside, hilltop):
    _, name, path = someone(riverside)
    at_hub(their_hub, path)
    with pytest.raises(FogwardError):
        awaited(hilltop, hilltop.core.uplink.link.call, ASK, Asking(method="GET", path=path))
    last = riverside.core.store.log.last_id
    wanted = Wanted([("events", (last - 20, last))])

    def past(clinic):
        return repr(awaited(clinic, clinic.core.uplink.link.call, PAST, wanted).shipment.unpack())

    eventually(lambda: name in past(riverside))
    assert name not in past(hilltop)


def test_a_site_cannot_claim_anothers_patient(their_hub, riverside, hilltop):
    patient, name, path = someone(riverside)
    at_hub(their_hub, path)
    claim = replace(riverside.core.registry.patients[patient], name="Claimed")
    hilltop.call(hilltop.core.store.log.put, claim, "admitted")
    at_hub(their_hub, someone(hilltop)[2])
    assert their_hub.get(path)["name"] == name
    assert their_hub.get("/api/patients", search="Claimed")["items"] == []
    with unchanged(hilltop):
        their_hub.patch(path, bed="Claimed 1")
    assert riverside.get(path)["bed"] == "Claimed 1"


def test_a_site_cannot_raise_an_alarm_in_the_name_of_anothers_patient(
    their_hub, riverside, hilltop
):
    (patient, name, path), (own, own_name, _) = someone(riverside), someone(hilltop)
    at_hub(their_hub, path)
    forged = replace(
        hilltop.core.open_alarms[alarmed(hilltop, own)], id="f" * 28, patient_id=patient
    )
    hilltop.call(hilltop.core.store.log.put, forged, "raised")
    at_hub(their_hub, someone(hilltop)[2])
    assert their_hub.get("/api/alarms", patient_id=patient)["items"] == []
    their_hub.get("/api/overview")
    token = their_hub.post("/api/tokens", name="Hilltop's", role="viewer", sites=[hilltop.site_id])
    headers = {"Authorization": f"Bearer {token['token']}"}
    with connect(f"ws://127.0.0.1:{their_hub.port}/api/live", additional_headers=headers) as stream:
        said = next(each for each in iter(lambda: stream.recv(20), "") if own_name in each)
    assert name not in said


def test_a_hubs_user_sees_only_their_own_sites(their_hub, riverside, hilltop):
    (_, name, path), (_, _, own) = someone(riverside), someone(hilltop)
    at_hub(their_hub, path), at_hub(their_hub, own)
    nurse = holder(their_hub, sites=[hilltop.site_id])
    with unchanged(riverside):
        for site in (riverside.site_id, hilltop.site_id):
            for reply in (
                nurse.get(path, params={"site": site}),
                nurse.get("/api/ward", headers={"X-Site": site}),
                nurse.get("/api/patients", headers={"X-Query": f"site={site}"}),
                nurse.post(f"{path}/discharge", params={"site": site}),
            ):
                assert name not in reply.text
    assert nurse.get(own).is_success


def test_a_code_does_not_take_another_sites_place_or_work_twice(guarded, their_hub, riverside):
    def join(secret, site_id):
        return their_hub.client().post(
            "/api/sync/join", json={"secret": secret, "site_id": site_id}
        )

    secret = guarded.invite("Newcomer").rpartition("-")[0]
    with unchanged(their_hub):
        refused(join(secret, riverside.site_id), 409)
        refused(join(secret, None), 409)
        refused(join(secret, "../" * 9 + "a"), 422)
    assert join(secret, "a" * 28).is_success
    refused(join(secret, "b" * 28), 401)


def test_a_revoked_gateway_sends_nothing(guarded, their_hub, hilltop):
    token = hilltop.core.uplink.enrolment.token
    their_hub.post(f"/api/sites/{hilltop.site_id}/revoke")
    _, name, path = someone(hilltop)
    url, headers = (
        f"ws://127.0.0.1:{their_hub.port}{LINK_PATH}",
        {"Authorization": f"Bearer {token}"},
    )
    with (
        connect(url, additional_headers=headers) as link,
        pytest.raises(ConnectionClosed, match="4401"),
    ):
        link.recv(20)
    assert name not in their_hub.api.get(path).text
    guarded.join(hilltop)
    assert at_hub(their_hub, path)["name"] == name


@pytest.mark.parametrize(
    "call",
    [
        "POST /api/tokens",
        "POST /api/users",
        "POST /api/devices",
        "GET /api/channels",
        "GET /api/audit",
        "GET /api/labels",
        "POST /api/rotate/audit-key",
        "POST /api/session",
        "DELETE /api/hub",
    ],
)
def test_a_hub_gets_no_more_than_a_clinician_may(their_hub, riverside, call):
    stolen = [("authorization", f"Bearer {riverside.token}")]
    with unchanged(riverside):
        for by in (BOSS, None):
            reply = ask(their_hub, riverside, *call.split(), by, stolen, name="Boss", role="admin")
            assert reply.status == 403
    assert ask(their_hub, riverside, "POST", "/api/patients", name="By the hub").status == 201


def test_a_hub_cannot_pass_for_a_phone(their_hub, riverside):
    _, name, path = someone(riverside)
    link = their_hub.hub.site(riverside.site_id).link
    for each in (f"{path}/home/today", f"{path}/notes"):
        asked = FromPhone(method="GET", path=each, secret=riverside.token)
        assert awaited(their_hub, link.call, PHONE, asked).status == 401
    caretaker = Asker("1", "Nok", "caretaker")
    assert ask(their_hub, riverside, "GET", f"{path}/home/today", caretaker).status == 403
    assert name.encode() in ask(their_hub, riverside, "GET", path).body


@pytest.fixture(scope="module")
def genuine(guarded):
    """A model that the hub has signed, which a gateway takes."""
    version = promote(guarded.hub, variant("risk"))
    takes(guarded.clinics[0], "risk", version)
    return version


@pytest.mark.parametrize("how", ["unsigned", "by a stranger", "altered", "other files"])
def test_a_tampered_model_is_not_used(their_hub, riverside, genuine, how):
    editions, files = their_hub.hub.learning.editions, variant("risk", 2)
    (published,) = editions._published
    edition = Edition(kind="risk", serial=published.serial + 1, model=candidate(their_hub, files))
    text = msgspec.json.encode(edition)
    signature = {
        "unsigned": b"",
        "by a stranger": signing.sign(signing.new_key(), PURPOSE, text),
        "altered": published.signed.signature,
        "other files": signing.sign(editions._key(), PURPOSE, text),
    }[how]

    async def fetch(_):
        return variant("risk", 3) if how == "other files" else files

    shelf, hub_id = riverside.core.models, riverside.core.uplink.enrolment.id
    awaited(riverside, shelf.take, hub_id, editions.public_key, [Signed(text, signature)], fetch)
    assert model(riverside, "risk")["version"] == genuine
    assert [each for each in shelf.checks() if not each.ok and "sign" in each.detail]


def test_a_forged_audit_entry_is_found_at_both_ends(their_hub, riverside):
    assert '"forged"' not in riverside.api.post("/api/audit/verify").text
    key, deed = signing.new_key(), Deed(act="viewed", actor="1", name="Somebody else")
    key_id, now = tangle.key_id(signing.public_key(key)), int(riverside.now() * 1000)
    entry = tangle.make(key, key_id, (), now, deed, riverside.site_id)
    riverside.call(riverside.core.store.log.put, entry, "made")
    assert entry.id in riverside.api.post("/api/audit/verify").text
    at_hub(their_hub, someone(riverside)[2])
    offer = Offer(riverside.core.audit.public_key, None)

    def flaw():
        awaited(riverside, riverside.core.uplink.link.call, EXCHANGE, offer)
        their_hub.call(their_hub.hub.review)
        return their_hub.alarms().get("audit_flaw")

    assert "forged" in eventually(flaw)["reason"]
