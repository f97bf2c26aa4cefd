"""Federated training between a real hub and its gateways."""

import asyncio
import re
from base64 import b64decode

import msgspec
import numpy as np
import pytest

from fogward.analysis.heart_risk import HeartRiskAnalyser
from fogward.cli import federated
from fogward.domain.errors import FogwardError
from fogward.domain.heart import COLUMN, HeartFindings
from fogward.gateway.federated import calls, trainer
from fogward.gateway.federated.cohort import Cohort
from fogward.hub.federated import rounds
from fogward.models.heart import HeartModel
from tests.harness import eventually
from tests.syncing import District

OFFER, TRAIN = "/api/hub/training", "/api/training/heart-risk"


def cohort(seed, count=200):
    rng = np.random.default_rng(seed)
    ill = rng.random(count) < 0.45
    rows = np.full((count, 13), np.nan)
    rows[:, COLUMN["age"]] = rng.normal(52 + 5 * ill, 8).clip(20, 90)
    rows[:, COLUMN["sex"]] = rng.random(count) < 0.4 + 0.45 * ill
    rows[:, COLUMN["chest_pain"]] = np.where(rng.random(count) < 0.2 + 0.5 * ill, 3, 1)
    rows[:, COLUMN["peak_heart_rate"]] = rng.normal(155 - 20 * ill, 20).clip(60, 220)
    rows[:, COLUMN["exercise_angina"]] = rng.random(count) < 0.15 + 0.4 * ill
    rows[:, COLUMN["st_depression"]] = rng.normal(0.5 + ill, 1).clip(0, 6)
    return rows, ill


def offer(clinic, rows, labels):
    patients = [
        {"findings": msgspec.to_builtins(HeartFindings.of(row)), "ill": bool(ill)}
        for row, ill in zip(rows, labels, strict=True)
    ]
    return clinic.api.put(OFFER, json={"patients": patients}).raise_for_status().json()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    district = District(tmp_path_factory.mktemp("federated"))
    for name in ("North", "South", "Third"):
        district.clinic(name)
    yield district
    district.close()


@pytest.fixture
def district(shared):
    """North and South have opted in, and each test does as it likes with Third."""
    for seed, clinic in enumerate(shared.clinics):
        clinic.call(clinic.core.trainer._asked.clear)
        clinic.wire.mend()
        eventually(lambda clinic=clinic: shared.site(clinic)["linked"])
        asyncio.run_coroutine_threadsafe(
            clinic.core.trainer._attend(clinic.core.uplink.link), clinic.running.loop
        ).result()
        offer(clinic, *cohort(seed))
    shared.third = shared.clinics[2]
    return shared


def assert_left_out(district, why):
    """The model must be, to the bit, the one that the other two make alone."""
    trained = district.hub.post(TRAIN)
    assert re.search(why, trained["left_out"]["Third"])
    district.third.api.delete(OFFER)
    alone = district.hub.post(TRAIN)
    assert [each["site"] for each in alone["sites"]] == ["North", "South"]
    assert trained["version"] == alone["version"]


def test_the_commands_make_a_package_that_the_analyser_loads(district, tmp_path, capsys):
    rows, ill = cohort(7)
    lines = [f"p{at};{row[0]:.0f};{row[7]:.0f};{ill[at]}" for at, row in enumerate(rows)]
    extra = ["child;9;180;no", "unlabelled;60;120;", lines[0]]
    table = tmp_path / "table.csv"
    table.write_text("\n".join(["Patient;Age;MaxHR;CAD", *lines, *extra]))
    federated.opt_in(table, data=district.third.data, label="cad")
    federated.train(out=tmp_path / "model", data=district.hub.data)
    said = capsys.readouterr().out
    assert f"Third: 200 patients, {ill.sum()} ill" in said
    assert "Rows not used: 3" in said

    rows, ill = cohort(8, 4000)
    found = HeartRiskAnalyser(str(tmp_path / "model")).assess_rows(rows)
    risks = np.array([each.risk for each in found])
    assert (risks[ill, None] > risks[~ill]).mean() > 0.88
    assert risks.mean() == pytest.approx(ill.mean(), abs=0.05)
    assert all(each.low <= each.risk <= each.high for each in found)
    with pytest.raises(FogwardError, match="is in use"):
        federated.train(out=tmp_path / "model", data=district.hub.data)


def test_no_row_enters_a_log_and_what_is_sent_does_not_grow(district):
    third, sent = district.third, []
    for count in (100, 10_000):
        offer(third, *cohort(3, count))
        before = third.core.uplink.link.sent_bytes
        trained = district.hub.post(TRAIN)
        sent.append(third.core.uplink.link.sent_bytes - before)
    assert max(sent) < 11_000
    assert [each["weight"] for each in trained["sites"]] == [1, 1, 0.05]
    assert "| Third | 10,000 |" in b64decode(trained["files"]["card.md"]).decode()
    assert third.get(OFFER)["answers"] == 5
    assert (third.data / trainer.FILE_NAME).stat().st_mode & 0o077 == 0

    logged = third.core.store.queries.rows("SELECT * FROM events WHERE kind = 'TrainingOffer'", ())
    assert logged
    assert max(len(repr(row)) for row in logged) < 600
    assert "TrainingOffer" not in repr(district.synced(third))
    third.api.delete(OFFER)
    assert not (third.data / trainer.FILE_NAME).exists()
    assert third.api.get(OFFER).status_code == 404


def reversed_sex(rows, ill):
    rows[:, COLUMN["sex"]] = 1 - rows[:, COLUMN["sex"]]
    return rows, ill


def leaked_label(rows, ill):
    rows[:, COLUMN["vessels"]] = 3 * ill
    return rows, ill


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda rows, ill: (rows[:29], ill[:29]), "too small"),
        (lambda rows, ill: (rows, np.arange(len(ill)) >= 4), "too small"),
        (lambda rows, ill: (rows, ~ill), "labels reversed"),
        (lambda rows, ill: (rows, ill[::-1]), "labels reversed or mixed"),
        (reversed_sex, "sex points the wrong way"),
        (leaked_label, "vessels all but gives"),
    ],
)
def test_a_bad_table_is_left_out(district, spoil, why):
    offer(district.third, *spoil(*cohort(2, 400)))
    assert_left_out(district, why)


@pytest.mark.parametrize(
    ("method", "change", "why"),
    [
        ("count", {"ill": 1000}, "cannot have come"),
        ("count", {"rows": 10**9}, "cannot be read"),
        ("sum", {"sums": [float("nan")] * 390}, "cannot be read"),
        ("sum", {"sums": [1.0]}, "cannot be read"),
        ("sum", {"sums": [1e9] * 390}, "cannot have come"),
        ("sum", {"sums": [0.0] * 390}, "too few findings"),
        ("try_out", {"gradient": (50.0, 0.0)}, "far outside"),
        ("try_out", {"auc": 0.2}, "well above its ill"),
        ("try_out", {"error": [-1.0] * 196}, "cannot have come"),
    ],
)
def test_nonsense_is_left_out(district, monkeypatch, method, change, why):
    offer(district.third, *cohort(2, 123))
    honest = getattr(Cohort, method)

    def faulty(self, asked):
        answer = honest(self, asked)
        return msgspec.structs.replace(answer, **change) if len(self._rows) == 123 else answer

    monkeypatch.setattr(Cohort, method, faulty)
    assert_left_out(district, why)


@pytest.mark.parametrize("cut", [False, True])
def test_a_site_that_drops_out_while_calibrating(district, monkeypatch, cut):
    async def stall(_):
        if cut:
            await asyncio.to_thread(district.third.wire.cut)
        await asyncio.Event().wait()

    monkeypatch.setattr(rounds, "ANSWER_S", 3)
    district.third.core.uplink.link.answer(calls.TRY, stall)
    assert_left_out(district, "link" if cut else "did not answer")


def test_a_damaged_table_is_not_used(district):
    (district.third.data / trainer.FILE_NAME).write_bytes(b"\0" * 100)
    assert_left_out(district, "missing or damaged")


def test_a_site_answers_only_so_often(district):
    district.third.core.trainer._asked.extend([district.third.clock.steady()] * 59)
    assert_left_out(district, "60 questions an hour")


def test_one_site_is_no_federation(district):
    for clinic in district.clinics[1:]:
        clinic.api.delete(OFFER)
    refused = district.hub.api.post(TRAIN)
    assert refused.status_code == 409
    assert "South: it has not opted in" in refused.json()["detail"]


def test_an_offer_outlasts_a_restart_but_not_the_enrolment(district):
    third = district.third
    third.stop()
    eventually(lambda: not district.site(third)["linked"])
    third.start(ready=False)
    eventually(lambda: district.site(third)["linked"])
    assert len(district.hub.post(TRAIN)["sites"]) == 3
    third.api.delete("/api/hub")
    eventually(lambda: not district.site(third)["linked"])
    district.join(third)
    assert district.hub.post(TRAIN)["left_out"] == {"Third": "it has not opted in"}


def test_nothing_is_sent_about_a_handful_of_patients():
    rows, ill = cohort(0)
    rows[:4, COLUMN["chest_pain"]] = 0
    rows[np.flatnonzero(ill)[:4], COLUMN["vessels"]] = 2
    rows[~ill, COLUMN["vessels"]] = 0
    rows[:52, COLUMN["systolic"]], rows[48:, COLUMN["cholesterol"]] = 150, 6
    site = Cohort(rows, ill)
    counts = site.count("offer")
    sums = calls.sums_of(site.sum(calls.Summing(offer_id="offer", pain=counts.pain)).sums)
    assert counts.pain[0] == counts.pain[4] == 0
    assert [age % 5 for age in counts.ages] == [0, 0]
    assert not any(part[COLUMN["vessels"]].any() for part in sums)
    assert sums.pairs[COLUMN["systolic"], COLUMN["cholesterol"]] == 0
    assert sums.pairs[COLUMN["systolic"], COLUMN["systolic"]] == 52


def test_the_three_hospitals_give_the_model_that_their_pooled_rows_do(district, datasets, tmp_path):
    from fogward.lab.heart import data

    files = sorted((datasets / "uci_heart").glob("processed.*.data"))
    for clinic, file in zip(district.clinics, files, strict=True):
        federated.opt_in(file, data=clinic.data)
    federated.train(out=tmp_path, data=district.hub.data)
    rows = data.uci(datasets).rows
    ours, pooled = (HeartModel.load(each).estimate(rows) for each in (str(tmp_path), "default"))
    assert np.abs(ours.log_odds - pooled.log_odds).mean() < 0.15
    assert np.median(ours.error / pooled.error) == pytest.approx(1, abs=0.1)
