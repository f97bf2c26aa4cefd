import asyncio
import threading
from contextlib import closing

import apsw
import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from fogward.analysis.ecg import EcgAnalyser
from fogward.analysis.kinds import KINDS
from fogward.domain.models import PURPOSE, Edition, Signed
from fogward.domain.records import Finding
from fogward.gateway.models import checks
from fogward.gateway.models.in_use import ECG_KINDS
from fogward.hub.learning.editions import Editions
from fogward.security import signing
from fogward.signals.ecg.synthetic import LEAD_II, SyntheticEcg
from tests.harness import eventually
from tests.modelling import candidate, model, promote, takes, variant

FS = 250
SHIPPED = KINDS["risk"].shipped.version


def trouble(clinic, words):
    def told():
        clinic.skip(1)
        said = [each["detail"] for each in clinic.get("/api/status")["checks"] if not each["ok"]]
        return words in " ".join(said) and "model_trouble" in clinic.alarms()

    eventually(told)


def scored_by(harness, patient):
    return harness.get(f"/api/patients/{patient}/risk")["model"]


def test_the_ecg_models_change_under_a_live_stream_and_nothing_is_lost(district):
    clinic, rng = district.clinic(ready=True), np.random.default_rng(0)
    patient = clinic.admit()
    device, heart = clinic.device(patient), SyntheticEcg(FS, 1, LEAD_II[1:])
    af = [heart.next(0.25, rng.uniform(60, 160)) for _ in range(4 * 200)]
    signal = np.concatenate([*af, SyntheticEcg(FS, 2).next(80, 72)]).round(3)
    start, swapped = clinic.now(), threading.Event()

    def play(first, last):
        for second in range(first, last):
            clinic.clock.skipped += max(0, start + second + 1 - clinic.now())
            samples = signal[second * FS : (second + 1) * FS].tolist()
            clinic.send(device, {"time": start + second, "fs": FS, "samples": samples}, "ecg")
            swapped.wait(0.03 * (second >= 80))

    play(0, 80)
    alarm = eventually(lambda: clinic.alarms(patient).get("af"))
    stream = threading.Thread(target=play, args=(80, 180))
    stream.start()
    try:
        versions = {kind: promote(district.hub, variant(kind)) for kind in ECG_KINDS}
        for kind, version in versions.items():
            takes(clinic, kind, version)
    finally:
        swapped.set()
        stream.join()
    assert [
        each["id"]
        for each in clinic.get("/api/alarms", state="all")["items"]
        if each["kind"] == "af"
    ] == [alarm["id"]]
    # The last seconds came in a burst, so the analyser may be behind the skipped clock.
    eventually(lambda: clinic.alarms(patient)["af"]["holds"])
    assert clinic.alarms(patient)["af"]["id"] == alarm["id"]
    play(180, 280)

    untouched = EcgAnalyser(FS).feed(signal)
    eventually(lambda: len(clinic.values(patient, "heart_rate")) >= len(untouched.rates))
    assert clinic.values(patient, "heart_rate") == [round(rate) for _, rate in untouched.rates]
    (expected,) = (each for each in untouched.episodes if each.kind == "af" and each.end)
    (found,) = eventually(
        lambda: [each for each in clinic.core.store.queries.filed(Finding) if each.kind == "af"]
    )
    assert found.start.timestamp() - start == pytest.approx(expected.start, abs=0.01)
    assert found.end.timestamp() - start == pytest.approx(expected.end, abs=0.01)
    assert {KINDS["rhythm"].shipped.version, *versions.values()} <= set(found.analyser.split())


def test_every_kind_is_rolled_out_and_kept_through_a_restart_with_no_hub(district):
    clinic = district.clinic()
    patient = clinic.admit(birth_date="1960-01-01")
    versions = {kind: promote(district.hub, variant(kind)) for kind in KINDS}
    for kind, version in versions.items():
        takes(clinic, kind, version)
    district.synced(clinic)
    district.cut(clinic)
    clinic.restart()
    assert scored_by(clinic, patient) == versions["risk"]
    assert clinic.post("/api/heart-risk", age=60, sex="male")["model"] == versions["heart-risk"]
    assert clinic.core.fevers.analyser.model.version == versions["dengue"]
    for kind, version in versions.items():
        takes(clinic, kind, version)

    with closing(apsw.Connection(str(district.copy_of(clinic)))) as db:
        kinds = {kind for (kind,) in db.execute("SELECT kind FROM events")}
    assert "Received" in kinds
    assert not kinds & {"ModelFiles", "Trust"}
    seen = model(district.hub, "falls", site=clinic.site_id)
    assert (seen["version"], seen["card"]) == (versions["falls"], "# Variant 1\n")
    assert model(district.hub, "falls")["sites"][0]["version"] == versions["falls"]
    assert scored_by(district.hub, patient) == versions["risk"]


def test_either_end_rolls_back_and_the_same_model_does_not_come_again(district):
    hub, one, two = district.hub, district.clinic("One"), district.clinic("Two")
    first = promote(hub, variant("risk", 1))
    takes(one, "risk", first)
    second = promote(hub, variant("risk", 2))
    takes(one, "risk", second)

    path = "/api/models/risk/rollback"
    assert (
        one.client(one.token_for("clinician")).post(path, json={"version": second}).status_code
        == 403
    )
    assert one.post(path, version=second)["version"] == first
    assert one.api.post(path, json={"version": second}).status_code == 409
    one.stop()
    one.start(ready=False)
    takes(one, "dengue", promote(hub, variant("dengue")))
    takes(one, "risk", first)
    takes(two, "risk", second)
    district.synced(one)
    assert "rolled it back there" in model(hub, "risk")["sites"][0]["note"]

    district.cut(two)
    assert hub.post(path, version=second)["version"] == first
    two.wire.mend()
    takes(two, "risk", first)
    hub.post(path, version=first)
    takes(one, "risk", SHIPPED)
    takes(two, "risk", SHIPPED)
    again = hub.api.post("/api/models", content=msgspec.json.encode(variant("risk", 2)))
    assert (again.status_code, "rolled back" in again.text) == (409, True)


def test_a_withdrawal_does_not_wait_for_another_models_files(district, monkeypatch):
    async def never(self, candidate_id):
        await asyncio.Event().wait()

    hub, clinic = district.hub, district.clinic()
    takes(clinic, "dengue", promote(hub, variant("dengue", 1)))
    takes(clinic, "risk", bad := promote(hub, variant("risk")))
    district.cut(clinic)
    monkeypatch.setattr(Editions, "files", never)
    promote(hub, variant("dengue", 2))
    hub.post("/api/models/risk/rollback", version=bad)
    clinic.wire.mend()
    eventually(lambda: model(clinic, "risk")["version"] == SHIPPED)


def test_a_tampered_unsigned_misnamed_broken_or_replayed_model_is_never_used(district):
    hub, clinic = district.hub, district.clinic()
    editions, patient = hub.hub.learning.editions, clinic.admit()
    takes(clinic, "risk", promote(hub, variant("risk", 1)))
    (old,) = editions._published
    good = promote(hub, variant("risk", 2))
    takes(clinic, "risk", good)
    (genuine,) = editions._published
    serials = iter(range(genuine.serial + 1, genuine.serial + 99))

    def announce(signed):
        def put():
            editions._published.change(genuine, "test", serial=next(serials), signed=signed)
            changed, editions._changed = editions._changed, type(editions._changed)()
            changed.set()

        hub.call(put)

    def refused(signed, words):
        announce(genuine.signed)
        eventually(lambda: all(check.ok for check in clinic.core.models.checks()))
        announce(signed)
        trouble(clinic, words)
        assert scored_by(clinic, patient) == good

    bad = candidate(hub, variant("risk", 3))
    text = msgspec.json.encode(Edition(kind="risk", serial=2**40, model=bad))
    refused(Signed(text, b""), "signature")
    refused(Signed(text, genuine.signed.signature), "signature")
    refused(Signed(text, signing.sign(signing.new_key(), PURPOSE, text)), "signature")
    refused(Signed(text, signing.sign(editions._key(), "audit", text)), "signature")
    refused(old.signed, "older")

    other = msgspec.json.encode(
        Edition(kind="risk", serial=genuine.serial + 1, model=replace(bad, layout="sepsis@1234"))
    )
    announce(Signed(other, signing.sign(editions._key(), PURPOSE, other)))
    trouble(clinic, "made for the inputs of sepsis@1234")

    curves = KINDS["risk"].shipped.arrays["curves"]
    for files, changed, words in (
        (variant("risk", 5), {"version": "sepsis@00000000"}, "are those of"),
        (variant("dengue", 6), {"kind": "risk", "layout": SHIPPED, "number": 50}, "not a 'risk'"),
        (variant("risk", 7, curves=-curves), {"number": 51}, "made-up case wrong"),
        (variant("risk", 8, curves=curves[1:]), {"number": 52}, "shape"),
    ):
        promote(hub, files, **changed)
        trouble(clinic, words)
        assert scored_by(clinic, patient) == good

    district.cut(clinic)
    promote(hub, variant("risk", 9), number=53)
    hub.call(hub.core.store.log.put, swapped(variant("risk", 9), variant("risk", 10)), "test")
    clinic.wire.mend()
    trouble(clinic, "not those that were signed")
    assert scored_by(clinic, patient) == good


def swapped(signed, other):
    """Return a whole package, filed in a store where another belongs."""
    return replace(checks.to_keep(other), id=checks.to_keep(signed).id)


def test_a_model_changed_on_disk_gives_way_loudly_to_the_last_good_one_until_fetched(district):
    hub, clinic = district.hub, district.clinic()
    patient, first = clinic.admit(), promote(hub, variant("risk", 1))
    takes(clinic, "risk", first)
    second = promote(hub, variant("risk", 2))
    takes(clinic, "risk", second)
    district.cut(clinic)
    clinic.call(clinic.core.store.log.put, swapped(variant("risk", 2), variant("risk", 3)), "test")
    clinic.stop()
    clinic.start(ready=False)
    assert scored_by(clinic, patient) == first
    trouble(clinic, f"{second} cannot be used: its files are not those that were signed")
    clinic.wire.mend()
    takes(clinic, "risk", second)
    assert model(clinic, "risk")["trouble"] is None


def test_a_new_key_is_trusted_only_after_joining_again(district):
    hub, clinic = district.hub, district.clinic()
    editions, first = hub.hub.learning.editions, promote(hub, variant("risk", 1))
    takes(clinic, "risk", first)
    assert clinic.get("/api/models")["key"] == hub.get("/api/models")["key"]
    hub.call(
        lambda: editions._keys.change(editions._keys.only(), "test", private=signing.new_key())
    )
    second = promote(hub, variant("risk", 2))
    trouble(clinic, "join it again")
    takes(clinic, "risk", first)
    district.join(clinic)
    takes(clinic, "risk", second)
    assert model(clinic, "risk")["previous"] == SHIPPED


def test_a_lost_key_is_replaced_and_the_model_in_force_comes_back(district):
    hub, clinic = district.hub, district.clinic()
    takes(clinic, "risk", first := promote(hub, variant("risk", 1)))
    hub.stop()
    (hub.data / "secrets.key").unlink()
    hub.start()
    refused = hub.api.post("/api/models/risk/rollback", json={"version": first})
    assert "rotate model-key" in refused.json()["detail"]
    assert clinic.api.post("/api/rotate/model-key").status_code == 409
    assert hub.api.post("/api/rotate/model-key").status_code == 204
    trouble(clinic, "join it again")
    takes(clinic, "risk", first)
    district.join(clinic)
    eventually(lambda: clinic.get("/api/models")["key"] == hub.get("/api/models")["key"])
    takes(clinic, "risk", first)


def test_a_model_that_is_set_on_the_machine_is_not_overruled(district, monkeypatch):
    monkeypatch.setenv("FOGWARD_RISK_MODEL", "paper")
    clinic = district.clinic()
    promote(district.hub, variant("risk"))
    takes(clinic, "dengue", promote(district.hub, variant("dengue")))
    shown = model(clinic, "risk")
    assert shown["origin"] == "setting"
    assert shown["version"].startswith("sepsis-paper@")
    assert scored_by(clinic, clinic.admit()) == shown["version"]
