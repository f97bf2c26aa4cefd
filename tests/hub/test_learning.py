import io
import subprocess
import sys

import msgspec
import numpy as np
import pytest
import soundfile

from fogward.analysis.kinds import KINDS
from fogward.domain.errors import FogwardError
from fogward.domain.heart_sound import RATE
from fogward.domain.models import Comparison, Rate
from fogward.domain.time import moment
from fogward.domain.verdicts import Clip, FindingVerdict
from fogward.hub.learning import jobs, learning, verdicts
from fogward.hub.learning.verdicts import part_of
from fogward.lab.updates import SUBJECTS, gate, teaching
from fogward.lab.updates.attempts import Attempt, file_of
from fogward.lab.updates.frozen import freeze
from fogward.lab.updates.subjects import Case
from fogward.models import packages
from fogward.signals.sounds.synthetic import heart
from fogward.store import waveforms
from tests import rhythms
from tests.harness import eventually
from tests.modelling import model, takes, variant

KIND = "heart-sound"
RING = 0.05
"""The site's stethoscope rings in systole, which the shipped model takes for a murmur."""


def sound(seed, ill, ring=0.0):
    rng = np.random.default_rng(seed)
    made = heart(5, rng.uniform(60, 90), seed)
    time = np.arange(len(made.samples)) / RATE
    beats = zip(made.s1, made.s2[made.s2 > made.s1[0]], strict=False)
    systole = sum((time > s1 + 0.05) & (time < s2 - 0.03) for s1, s2 in beats)
    hiss = np.convolve(rng.normal(size=len(time)), np.hanning(7) / 2, "same")
    added = 0.1 * ill * hiss + ring * np.sin(2 * np.pi * 150 * time)
    return (made.samples + systole * added).astype(np.float32)


def cases(seeds, ring=0.0, said=lambda seed: seed % 2, by=""):
    truths = {0: np.zeros(3), 1: np.array([1, 1, np.nan])}
    return [Case(str(n), sound(n, n % 2, ring), truths[said(n)], RATE, by) for n in seeds]


def frozen_in(folder):
    freeze(file_of(folder, KIND, "reference"), cases(range(1000, 1020)))
    freeze(file_of(folder, KIND, "rehearsal"), cases(range(2000, 2020)))
    return folder


def record(clinic, patient, samples):
    file = io.BytesIO()
    soundfile.write(file, samples / abs(samples).max(), RATE, format="WAV")
    reply = clinic.api.post(f"/api/patients/{patient}/heart-sounds", content=file.getvalue())
    return reply.json()["recording"]


def review(clinic, patient, recording, heard):
    path = f"/api/patients/{patient}/heart-sounds/{recording['id']}/verdict"
    clinic.api.put(path, json={"heard": heard}).raise_for_status()


def admit_as(clinic, part):
    while part_of([patient := clinic.admit()]) != part:
        pass
    return patient


def test_verdicts_at_a_clinic_become_a_better_model_there(district, monkeypatch):
    monkeypatch.setattr(learning, "FEWEST_NEW", 40)
    hub, clinic = district.hub, district.clinic()
    frozen_in(hub.data / learning.FOLDER)
    for seed in range(54):
        patient = admit_as(clinic, "teaches" if seed < 30 else "judges")
        recording = record(clinic, patient, sound(seed, seed % 2, RING))
        review(clinic, patient, recording, "murmur" if seed % 2 else "normal")
    before = record(clinic, clinic.admit(), sound(500, 0, RING))["report"]
    assert (before["verdict"], before["model"]) == ("murmur", KINDS[KIND].shipped.version)
    district.synced(clinic)

    hub.call(hub.hub.learning._asked.set)  # Its ten minutes are up.
    (tried,) = eventually(lambda: hub.hub.learning.editions.candidates(KIND), 120)
    trial = tried.trial
    assert trial.passed, trial.reason
    assert trial.judged.patients == 24
    assert trial.judged.candidate > trial.judged.current + 0.3
    takes(clinic, KIND, tried.version)
    assert "Taught by verdicts" in model(clinic, KIND)["card"]
    assert model(hub, KIND)["learning"] == "Verdicts so far: 54. It retrains at 94."
    for ill, verdict in enumerate(("normal", "murmur")):
        after = record(clinic, clinic.admit(), sound(500, ill, RING))["report"]
        assert (after["verdict"], after["model"]) == (verdict, tried.version)

    command = [sys.executable, "-m", "fogward", "model", "rollback", KIND, "--data", clinic.data]
    assert tried.version in subprocess.check_output(command, text=True)
    assert record(clinic, clinic.admit(), sound(500, 0, RING))["report"] == before

    # A patient whose two records were on opposite sides is on neither.
    judge, teacher = admit_as(clinic, "judges"), admit_as(clinic, "teaches")
    for seed, patient in enumerate((judge, teacher), 600):
        review(clinic, patient, record(clinic, patient, sound(seed, 0)), "normal")

    def sides():
        district.synced(clinic)
        found = verdicts.gather({"Riverside": district.copy_of(clinic).parent}, KIND)
        return len(found["teaches"]), len(found["judges"])

    assert sides() == (31, 25)
    clinic.post(f"/api/patients/{teacher}/merge", into=judge, reason="One person")
    eventually(lambda: sides() == (30, 24))


@pytest.fixture(scope="module")
def attempt(tmp_path_factory):
    return Attempt(KINDS[KIND].shipped, frozen_in(tmp_path_factory.mktemp("frozen")), None)


def outcome(attempt, lessons, judges):
    try:
        trial = attempt.learn(lessons, judges)[1]
    except FogwardError as error:
        return False, str(error)
    return trial.passed, trial.reason


@pytest.mark.parametrize(
    "said", [lambda n: 1 - n % 2, lambda n: n // 2 % 2], ids=["inverted", "random"]
)
def test_mislabelled_verdicts_fail_the_gate(attempt, said):
    passed, reason = outcome(
        attempt, cases(range(32), RING, said), cases(range(32, 56), RING, said)
    )
    assert not passed
    assert "against the model" in reason or "no more than chance" in reason


def test_one_clinicians_inverted_verdicts_are_left_out(attempt):
    wrong = cases(range(100, 124), RING, lambda n: 1 - n % 2, "Ann at Hill")
    lessons, judges = cases(range(32), RING) + wrong[:12], cases(range(32, 56), RING) + wrong[12:]
    trial = attempt.learn(lessons, judges)[1]
    assert trial.passed
    assert trial.judged.patients == 24
    assert "Ann at Hill" in trial.reason


def test_an_offered_model_that_is_worse_or_only_as_good_is_refused(attempt):
    def offered(**changed):
        return attempt.offer(packages.unpack(variant(KIND, **changed), KIND, ""), judges)

    judges = cases(range(24), RING)
    assert "by more than chance" in offered().reason
    assert not offered().passed
    deaf = offered(thresholds=np.full(3, 0.999))
    assert (deaf.passed, deaf.reason) == (False, "It is worse on the reference set.")
    assert "smoke run" in offered(thresholds=np.zeros(3)).reason
    assert offered(thresholds=np.full(3, 0.8)).passed


def test_a_better_score_is_not_bought_with_misses():
    rates = (Rate("healthy", 100, 60, 90), Rate("unwell", 100, 90, 80))
    better = Comparison(patients=200, current=0.75, candidate=0.85, chance=0.0001, rates=rates)
    assert "“unwell”" in gate.objection(better, better)


def test_chance_is_counted_by_patient():
    assert gate.chance_of(np.full(5, 0.1)) == pytest.approx(1 / 32, abs=0.005)
    assert gate.chance_of(np.array([0.5])) > 0.4
    assert gate.chance_of(np.zeros(9)) == 1


def test_each_generation_starts_from_the_untaught_model(attempt):
    learner, lessons, rehearsal = SUBJECTS[KIND], cases(range(24), RING), cases(range(50, 56))
    first, _ = teaching.teach(learner, KINDS[KIND].shipped, lessons, rehearsal)
    again, _ = teaching.teach(learner, packages.unpack(first, KIND, ""), lessons, rehearsal)
    assert again == first


def test_a_verdict_on_af_teaches_the_episode_and_not_what_led_up_to_it():
    packed, scale = waveforms.pack(rhythms.sinus(60).astype(np.float64).round(3), 1.0)
    clip = Clip(signal="ECG", unit="mV", time=1000.0, fs=rhythms.FS, scale=scale, packed=packed)
    about = dict.fromkeys(("finding_id", "patient_id", "device_id", "analyser", "by"), "")
    times = {"start": moment(1010), "end": moment(1050), "time": moment(2000)}
    verdict = FindingVerdict(kind="af", answer="rejected", **about, **times)
    learner, shipped = SUBJECTS["rhythm"], KINDS["rhythm"].shipped
    case = learner.case("A", verdict, clip)
    assert (len(case.data), case.truth.tolist()) == (40 * rhythms.FS, [0])
    assert list(learner.marker(shipped)(case)) == [("not AF", True)]
    assert (learner.viewer(shipped)(case).odds < 0).all()


def test_with_no_reference_set_or_no_lab_nothing_is_promoted(district, monkeypatch):
    hub, body = district.hub, msgspec.json.encode(variant("risk"))
    monkeypatch.delenv("FOGWARD_DATASETS", raising=False)
    assert hub.api.post("/api/models", content=body).json()["busy"]
    eventually(lambda: hub.hub.learning.editions.candidates("risk"), 60)
    (tried,) = model(hub, "risk")["candidates"]
    assert tried["state"] == "refused"
    assert "no reference set" in tried["trial"]["reason"]

    damaged = msgspec.json.encode(msgspec.structs.replace(variant("risk"), card=b"other"))
    assert "does not match" in hub.api.post("/api/models", content=damaged).text
    monkeypatch.setattr(jobs, "_LAB", ("no_such_library",))
    assert "lab extra" in model(hub, KIND)["learning"]
    assert "lab extra" in hub.api.post(f"/api/models/{KIND}/retrain").text
