"""Re-scoring on Spark, against what a real gateway found in real recordings."""

import time
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from fogward.analysis.ecg import EcgModels
from fogward.domain.errors import InvalidError, NotFoundError
from fogward.domain.records import Finding
from fogward.domain.time import DAY, moment
from fogward.gateway.waveforms.lanes import IDLE_S
from fogward.gateway.waveforms.stage import CURSOR
from fogward.hub.spark.changes import change_of, paired
from fogward.hub.spark.rescoring import models_named, rescore
from fogward.lab.ecg import data as ecg_data
from fogward.models import packages
from fogward.models.rhythm import AF
from fogward.store.site_log import SiteLog, site_folders
from tests.harness import eventually


class Bed:
    """Sends a recording in chunks of two seconds, as they happen in skipped time."""

    def __init__(self, clinic, dataset, name):
        self.clinic, self.record = clinic, ecg_data.read(dataset, name)
        self.id, self.start = clinic.admit(name), clinic.now()
        self.device = clinic.device(self.id, name=name, since=clinic.iso(-DAY))

    def play(self, since, until):
        fs, lead = int(self.record.fs), self.record.leads[0]
        for first in range(since, until, 30):
            chunks = [
                {"time": self.start + at, "fs": fs, "samples": _listed(lead[at * fs :][: 2 * fs])}
                for at in range(first, first + 30, 2)
            ]
            self.clinic.clock.skipped += max(0, self.start + first + 30 - self.clinic.now())
            self.clinic.send(self.device, chunks, "ecg")
        queries = self.clinic.core.store.queries
        eventually(lambda: not queries.chunks_after(queries.cursor(CURSOR), 1), 60)


def _listed(samples):
    return [None if np.isnan(each) else each for each in samples.astype(float).round(3).tolist()]


def blind_to_af(folder):
    arrays = packages.load(packages.SHIPPED / "rhythm", "rhythm").arrays
    tilt = arrays["tilt"].copy()
    tilt[AF] = 1e-12
    packages.save(folder, "rhythm", "blind", arrays | {"tilt": tilt}, "It never says AF.")
    return str(folder)


def outcomes(report):
    return sum(map(Counter, report.totals().values()), Counter())


def test_the_same_model_finds_the_same_and_another_is_only_reported(
    spark, datasets, hub_data, district, tmp_path
):
    hub, clinic = district.hub, district.clinic(ready=True)
    clinic.clock.error = -DAY
    af = Bed(clinic, "ecg-mitdb", "221")
    af.play(0, 120)
    clinic.api.put(f"/api/patients/{af.id}/limits/heart_rate", json={"high": 70}).raise_for_status()
    af.play(120, 210)
    af.play(270, 360)
    af.play(210, 270)  # The gap is filled late.
    vf = Bed(clinic, "ecg-cudb", "cu01")
    vf.play(0, 300)
    real = clinic.admit("The same person")
    for bed in (af, vf):
        clinic.post(f"/api/devices/{bed.device['id']}/retire")
    clinic.skip(IDLE_S + 1)
    lanes = clinic.core.waveforms._lanes
    eventually(lambda: not lanes._lanes)
    clinic.post(f"/api/patients/{vf.id}/merge", into=real)
    district.synced(clinic)
    stored = clinic.core.store.queries.filed(Finding)
    assert {"af", "vf", "tachycardia"} <= {each.kind for each in stored}
    folders = site_folders(hub.data)

    def all_that_the_hub_holds():
        with closing(SiteLog(folders[0])) as log:
            return log.queries.filed(Finding), log.positions().through["readings"]

    before = all_that_the_hub_holds(), hub.alarms().keys()
    same = rescore(spark, hub.data, folders, models_named([]))
    assert outcomes(same) == {"same": len(stored)}
    assert (same.sites[0].patients, same.sites[0].analysers) == (2, {same.analyser})

    other = rescore(spark, hub.data, folders, models_named([blind_to_af(tmp_path / "blind")]))
    assert other.totals()["af"]["same"] == 0
    assert other.totals()["vf"] == same.totals()["vf"]
    newest, older = hub.get("/api/rescorings")["items"]
    assert (older["id"], "blind@" in newest["analyser"]) == (same.id, True)
    changes = hub.get(f"/api/rescorings/{other.id}/changes")["items"]
    assert {(each["patient_id"], each["outcome"]) for each in changes} == {(af.id, "gone")}
    assert {each["finding_id"] for each in changes} == {f.id for f in stored if f.kind == "af"}
    assert (all_that_the_hub_holds(), hub.alarms().keys()) == before
    assert rescore(spark, hub.data, folders, EcgModels(), time.time()).sites[0].patients == 0


def test_findings_are_paired_if_equal_and_otherwise_if_they_overlap():
    def found(*stretches):
        who = {"patient_id": "ada", "device_id": "patch", "analyser": "ecg"}
        return [Finding(kind=k, start=moment(a), end=moment(b), **who) for k, a, b in stretches]

    before = found(("af", 0, 50), ("af", 40, 90), ("af", 200, 300), ("vt", 400, 410))
    after = found(("af", 40, 90), ("af", 210, 250), ("af", 260, 300), ("vf", 400, 410))
    changes = [change_of("site", "ada", pair) for pair in paired(before, after)]
    told = {(c.kind, c.outcome, (c.before or c.after).start.timestamp()) for c in changes}
    assert told == {
        ("af", "gone", 0),
        ("af", "same", 40),
        ("af", "shifted", 200),
        ("af", "new", 260),
        ("vt", "gone", 400),
        ("vf", "new", 400),
    }


def test_a_model_that_cannot_rescore_is_refused_before_spark_starts(tmp_path):
    with pytest.raises(InvalidError, match="'risk' model; re-scoring takes rhythm"):
        models_named([str(packages.SHIPPED / "sepsis")])
    with pytest.raises(InvalidError, match="two rhythm models"):
        models_named(["paper", "default"])
    with pytest.raises(NotFoundError, match="no manifest"):
        models_named([str(tmp_path)])
    with pytest.raises(NotFoundError, match="use default, paper"):
        models_named(["best"])
