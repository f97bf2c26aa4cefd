"""Guards on what staff say to each other, on where they are, and on erasing a patient."""

import pytest
from msgspec.structs import replace

from fogward.domain.sync import Asker, Order
from fogward.gateway.uplink.calls import ORDER, Ordering
from tests.harness import eventually
from tests.team.colleagues import Staff
from tests.team.guarding import at_hub, awaited, holder, refused, someone, unchanged


@pytest.fixture(scope="module")
def people(guarded):
    riverside = guarded.clinics[0]
    made = [Staff(riverside, name) for name in ("Asha", "Ben")] + [Staff(riverside, "Cy", "admin")]
    riverside.patch(f"/api/users/{made[1].user_id}", wards=["Oak"])
    return made


def test_not_even_an_admin_reads_a_conversation(people):
    asha, ben, admin = people
    asha.write(ben, "Between us.")
    for part in ("", f"/{asha.id}", f"/{ben.id}"):
        assert "Between us." not in admin.ask("GET", f"/api/team/conversations{part}").text
    assert "Between us." not in admin.ask("GET", "/api/audit").text
    assert "Between us." in ben.column(asha)


def test_a_share_opens_only_for_its_two_people_and_gives_no_other_access(riverside, people):
    (patient, name, path), (asha, ben, admin) = someone(riverside, ward="Elm"), people
    share = f"/api/team/shares/{asha.share(ben, patient)['id']}"
    with unchanged(riverside):
        refused(admin.ask("POST", f"{share}/open"), 404, name)
        assert not ben.ask("POST", f"{share}/withdraw").is_success
    assert name in ben.ask("POST", f"{share}/open").text
    refused(ben.ask("GET", path), 403, name)
    asha.do("POST", f"{share}/withdraw")
    refused(ben.ask("POST", f"{share}/open"), 409, name)


def test_nobody_shares_a_patient_who_is_not_theirs(riverside, people):
    (other, name, path), (asha, ben, _) = someone(riverside, ward="Elm"), people
    with unchanged(riverside):
        refused(ben.ask("POST", f"{path}/shares", to=asha.id, kind="case"), 403, name)
    ben.do("POST", "/api/emergencies", patient_id=other, reason="Collapsed in the hall.")
    refused(ben.ask("POST", f"{path}/shares", to=asha.id, kind="case"), 403, name)
    assert ben.share(asha, someone(riverside, ward="Oak")[0])


def test_only_an_admin_lists_or_gives_out_beacons(riverside, people):
    asha, _, admin = people
    beacon = {"beacon": "e2c56db5-dffb-48d2-b060-d0f5a71096e0-1-2", "user_id": asha.user_id}
    with unchanged(riverside):
        refused(asha.ask("POST", "/api/presence/beacons", **beacon), 403)
        refused(asha.ask("PATCH", "/api/presence", on_premises_only=False), 403)
    admin.do("POST", "/api/presence/beacons", **beacon)
    refused(holder(riverside).get("/api/presence"), 403, "e2c56db5")
    assert "e2c56db5" not in holder(riverside).get("/api/account/presence").text
    assert "e2c56db5" in admin.ask("GET", "/api/presence").text


@pytest.fixture
def gone_home(riverside, their_hub):
    patient, name, path = someone(riverside)
    riverside.post(f"{path}/discharge")
    eventually(lambda: at_hub(their_hub, path)["discharged"])
    return patient, name, path


def test_only_an_admin_who_types_the_name_erases_a_patient(riverside, their_hub, gone_home):
    _, name, path = gone_home
    for end in (riverside, their_hub):
        nurse = holder(end)
        with unchanged(riverside):
            refused(nurse.post(f"{path}/erasure", json={"confirm": name}), 403)
            refused(nurse.get(f"{path}/everything.zip"), 403)
            refused(end.api.post(f"{path}/erasure", json={"confirm": "Someone else"}), 422)
    their_hub.post(f"{path}/erasure", confirm=name)
    for end in (riverside, their_hub):
        eventually(lambda end=end: end.api.get(path).status_code == 404)


def test_no_other_change_at_the_hub_passes_for_an_erasure(riverside, their_hub, gone_home):
    _, name, path = gone_home
    for each in ("notes", "record", "limits"):
        reply = their_hub.api.put(f"{path}/{each}/erasure", json={"text": "Well."})
        assert not reply.is_success
    assert riverside.get(path)["name"] == name
    assert their_hub.post(f"{path}/notes", text="erasure")


def test_a_hub_cannot_erase_a_patient_who_is_on_the_ward(riverside, their_hub):
    patient, name, path = someone(riverside)

    def order():
        made = Order(
            site_id=riverside.site_id,
            patient_id=None,
            record_id=patient,
            seen=riverside.core.store.log.last_id,
            method="POST",
            path=f"{path}/erasure",
            by=Asker("1", "Boss", "admin"),
            time=their_hub.clock.moment(),
        )
        link = their_hub.hub.site(riverside.site_id).link
        return awaited(their_hub, link.call, ORDER, Ordering(made, 0, True))

    assert "discharge" in order().cause
    assert riverside.get(path)["name"] == name
    riverside.post(f"{path}/discharge")
    assert order().cause is None


def test_a_site_cannot_erase_anothers_patient(their_hub, riverside, hilltop, gone_home):
    (patient, name, path), (own, own_name, own_path) = gone_home, someone(hilltop)
    hilltop.post(f"{own_path}/discharge")
    at_hub(their_hub, own_path)
    hilltop.post(f"{own_path}/erasure", confirm=own_name)
    step = eventually(lambda: hilltop.core.eraser.last_step(own))
    forged = replace(
        step, id=step.id_for(patient), patient_id=patient, charts=(patient,), records=(patient,)
    )
    hilltop.call(hilltop.core.store.log.put, forged, "erased")
    at_hub(their_hub, someone(hilltop)[2])
    eventually(lambda: their_hub.api.get(own_path).status_code == 404)
    assert their_hub.get(path)["name"] == riverside.get(path)["name"] == name
