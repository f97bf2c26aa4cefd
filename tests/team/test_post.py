"""Messages and shares between sites, through a hub."""

import asyncio
import random
import shutil

import pytest

from fogward.domain.errors import ThrottledError
from fogward.domain.records import new_id
from fogward.domain.team import Person
from fogward.gateway.team import calls
from fogward.gateway.uplink.link import Link, LinkError
from tests.gateway.test_stethoscope import Chart, hiss
from tests.harness import eventually
from tests.team.colleagues import Staff, acts, holds, kinds_kept


@pytest.fixture
def pair(district, monkeypatch):
    monkeypatch.setattr("fogward.gateway.team.courier.AGAIN_S", 0.3)
    monkeypatch.setattr("fogward.gateway.team.desk.LOOK_FOR_ERASURES_S", 0.3)
    joy, sam = Staff(district.clinic("Riverside"), "Joy"), Staff(district.clinic("Hilltop"), "Sam")
    joy.finds(sam)
    sam.finds(joy)
    return joy, sam


def restart(site):
    site.stop()
    site.start(ready=False)


def held(district):
    return len(district.hub.core.store.tables["HeldPost"])


def over_link(site, call, question):
    asked = site.core.uplink.link.call(call, question)
    return asyncio.run_coroutine_threadsafe(asked, site.running.loop).result()


def test_post_waits_through_outages_and_restarts_of_each_party(district, pair):
    joy, sam = pair
    for each in pair:
        district.cut(each.site)
    restart(joy.site)
    assert joy.directory("hill sa") == {"Sam": "Hilltop"}
    sent = [joy.write(sam, text) for text in ("one", "two", "three")]
    restart(joy.site)
    joy.site.wire.mend()
    eventually(lambda: held(district) == 3)
    assert joy.column(sam, "state") == ["waiting"] * 3
    district.cut(joy.site)
    restart(district.hub)
    sam.site.wire.mend()
    sam.sees(joy, ["one", "two", "three"])
    district.cut(sam.site)
    sam.read(joy, sent[1])
    restart(sam.site)
    for each in pair:
        each.site.wire.mend()
    joy.sees(sam, ["read", "read", "delivered"], "state")
    eventually(lambda: held(district) == 0 and "HeldParcel" not in kinds_kept(district.hub))
    district.synced(joy.site)
    assert b"LetterText" not in district.copy_of(joy.site).read_bytes()


def test_lost_calls_and_lost_answers_neither_repeat_nor_reorder(district, pair, monkeypatch):
    joy, sam = pair
    dice, call, losses = random.Random(0), Link.call, []

    async def unreliable(self, kind, question):
        fate = dice.random() if kind.name.startswith("post") else 1
        answer = await call(self, kind, question) if fate > 0.1 else None
        if fate < 0.25:
            losses.append(kind.name)
            raise LinkError("the link was cut")
        return answer

    monkeypatch.setattr(Link, "call", unreliable)
    monkeypatch.setattr("fogward.gateway.team.courier.AGAIN_S", 0.05)
    texts = [str(n) for n in range(25)]
    for text in texts:
        joy.write(sam, text)
    joy.sees(sam, ["delivered"] * 25, "state")
    assert sam.column(joy) == texts
    assert {"post", "post-collect", "post-sign"} <= set(losses)


def test_a_hub_that_is_put_back_from_an_old_copy_is_sent_what_it_lost(district, pair, tmp_path):
    joy, sam = pair
    hub = district.hub
    district.cut(sam.site)
    joy.write(sam, "one")
    eventually(lambda: held(district) == 1)
    hub.stop()
    shutil.copytree(hub.data, tmp_path / "old")
    hub.start()
    joy.write(sam, "two")
    eventually(lambda: held(district) == 2)
    hub.stop()
    shutil.rmtree(hub.data)
    shutil.move(tmp_path / "old", hub.data)
    hub.start()
    joy.write(sam, "three")
    sam.site.wire.mend()
    sam.sees(joy, ["one", "two", "three"])


def test_a_share_gives_no_name_and_no_access_and_is_withdrawn_there(district, pair):
    joy, sam = pair
    patient = joy.site.admit("Ada Okafor")
    bare = joy.share(sam, patient, text="A question")
    named = joy.share(sam, patient, with_name=True)
    sam.sees(joy, ["case", "case"], "share")
    opened = sam.open(bare)
    assert (opened["snapshot"]["name"], opened["patient_id"]) == (None, None)
    assert sam.open(named)["snapshot"]["name"] == "Ada Okafor"
    assert sam.ask("GET", f"/api/patients/{patient}").status_code == 404
    assert not holds(sam.site, patient)
    eventually(lambda: ("Sam at Hilltop", "opened a share") in acts(joy.site, patient))

    district.cut(sam.site)
    unseen = joy.share(sam, patient, text="Never seen")
    eventually(lambda: held(district) == 1)
    for each in (bare, named, unseen):
        assert joy.withdraw(each)["still_there"]
    eventually(lambda: held(district) == 3)
    sam.site.wire.mend()
    joy.sees(sam, [False] * 3, "still_there")
    assert sam.column(joy, "removal") == ["withdrawn"] * 3
    assert not {"Enclosure", "LetterText"} & kinds_kept(sam.site)


def test_an_erasure_takes_the_share_and_its_answers_from_both_sites(district, pair):
    joy, sam = pair
    patient = joy.site.admit("Ada Okafor")
    joy.write(sam, "Good morning")
    first, second = (joy.share(sam, patient, text="About her") for _ in range(2))
    sam.sees(joy, [None, "case", "case"], "share")
    sam.write(joy, "About her too", answers=first["id"])
    joy.sees(sam, ["Good morning", "About her", "About her", "About her too"])
    joy.withdraw(first)
    sam.sees(joy, [None, "withdrawn", None, None], "removal")
    district.cut(sam.site)
    sam.write(joy, "About her, late", answers=second["id"])
    joy.site.post(f"/api/patients/{patient}/discharge")
    joy.site.post(f"/api/patients/{patient}/erasure", confirm="Ada Okafor")
    joy.sees(sam, [False, True, True, False], "still_there")
    sam.site.wire.mend()
    for one, other in (pair, pair[::-1]):
        one.sees(other, [None, *["erased"] * 4], "removal")
        one.sees(other, [False] * 5, "still_there")
        assert not holds(one.site, "About her")
        assert "Enclosure" not in kinds_kept(one.site)


def test_the_hubs_staff_write_and_share_from_a_sites_copy(district, pair):
    joy, sam = pair
    doctor, patient = Staff(district.hub, "Dr Amin"), joy.site.admit("Ada Okafor")
    joy.finds(doctor)
    assert joy.directory()["Dr Amin"] == "The hub"
    district.synced(joy.site)
    names = []
    for colleague in pair:
        shared = doctor.share(colleague, patient)
        colleague.sees(doctor, ["case"], "share")
        names.append(colleague.open(shared)["snapshot"]["name"])
    assert names == ["Ada Okafor", None]
    sam.finds(doctor)
    sam.write(doctor, "Looks well", answers=shared["id"])
    doctor.sees(sam, [None, shared["id"]], "answers")
    district.hub.patch(f"/api/users/{doctor.user_id}", sites=[sam.site.site_id])
    refused = doctor.ask("POST", f"/api/patients/{patient}/shares", to=sam.id, kind="case")
    assert refused.status_code == 403


def test_a_site_neither_speaks_as_another_nor_takes_its_post(district, pair, monkeypatch):
    joy, sam = pair
    eve = Staff(district.clinic("Elsewhere"), "Eve")
    district.cut(sam.site)
    sent = joy.write(sam, "For Sam")
    eventually(lambda: held(district) == 1)
    key, ref = calls.letter_key(sent["id"], None), joy.site.core.team.letters.get(sent["id"]).ref
    assert over_link(eve.site, calls.HOLDING, calls.Keys([key])).keys == []
    over_link(eve.site, calls.SIGN, calls.Signature(key, None))

    def hand_in(target, item):
        over_link(eve.site, calls.HAND_IN, calls.Outgoing(target.site.site_id, item))

    as_joy = {"sender": Person(joy.user_id, "Joy"), "user_id": sam.user_id}
    as_joy["time"] = eve.site.clock.moment()
    hand_in(joy, calls.Receipt(letter_id=sent["id"], state="read"))
    eventually(lambda: held(district) == 1)
    assert joy.column(sam, "state") == ["waiting"]
    hand_in(sam, calls.Posted(ref=ref, removal="erased", **as_joy))
    hand_in(sam, calls.Posted(ref=new_id(), text="Forged", **as_joy))
    hand_in(sam, calls.Posted(ref=new_id(), share="case", enclosure=b"noise", **as_joy))
    monkeypatch.setattr("fogward.hub.post.MOST_HELD", 3)
    with pytest.raises(ThrottledError):
        hand_in(sam, calls.Posted(ref=new_id(), text="One too many", **as_joy))
    sam.site.wire.mend()
    eventually(lambda: held(district) == 0)
    assert sam.column(joy) == ["For Sam"]
    talks = sam.do("GET", "/api/team/conversations")["items"]
    assert [(each["site"], each["unread"]) for each in talks] == [
        ("Elsewhere", 1),
        ("Riverside", 1),
    ]
    assert not holds(eve.site, "For Sam")


def test_what_cannot_be_delivered_says_why(district, pair):
    joy, sam = pair
    district.cut(joy.site)
    sam.site.patch(f"/api/users/{sam.user_id}", disabled=True)
    joy.write(sam, "Are you there?")
    joy.site.wire.mend()
    joy.sees(sam, ["they no longer have an account there"], "cause")
    kim = Staff(sam.site, "Kim")
    joy.finds(kim)
    district.cut(sam.site)
    joy.write(kim, "And you?")
    eventually(lambda: held(district) == 1)
    district.hub.call(district.hub.hub.revoke, sam.site.site_id, "admin")
    joy.sees(kim, ["their site is no longer with this hub"], "cause")
    eventually(lambda: "Hilltop" not in joy.directory().values())


def test_an_alarm_overtakes_a_large_share(district, pair):
    joy, sam = pair
    chart = Chart(joy.site)
    recording = chart.add(hiss(seconds=60))
    district.synced(joy.site)
    joy.site.patch("/api/hub", cap_kbit_s=32)  # At which the share takes a minute.
    link = joy.site.core.uplink.link
    before = link.sent_bytes
    joy.share(sam, chart.id, "heart_sound", recording_id=recording["id"])
    eventually(lambda: link.sent_bytes > before + 4000)
    joy.site.post(f"/api/patients/{chart.id}/observations", heart_rate=190)
    eventually(lambda: "heart_rate_high" in district.hub.alarms())
    assert (held(district), sam.messages(joy)) == (0, [])
    joy.site.patch("/api/hub", cap_kbit_s=None)
    sam.sees(joy, ["heart_sound"], "share")
