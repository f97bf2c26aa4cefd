"""Re-scores stored ECG on Spark, a patient to a task, and reports how the findings differ."""

import gc
import time
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

import apsw

from fogward.analysis import ecg
from fogward.analysis.ecg.episodes import LETHAL, Kind, PatternKind
from fogward.domain.errors import FogwardError, InvalidError
from fogward.domain.records import Finding
from fogward.domain.time import moment
from fogward.gateway.models.in_use import ECG_KINDS
from fogward.hub.spark import session
from fogward.hub.spark.changes import Change, Stretch, change_of, paired
from fogward.hub.spark.history import History
from fogward.hub.spark.replay import Replayed, replay
from fogward.hub.spark.reports import Report, Reports, SiteReport, no_outcomes
from fogward.models import packages
from fogward.models.rhythm import SHIPPED
from fogward.store import review, signals
from fogward.store.queries import FOREVER
from fogward.store.site_log import SiteLog

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_KINDS = tuple(dict.fromkeys((*LETHAL, *get_args(Kind), *get_args(PatternKind))))
_UNREADABLE = (FogwardError, apsw.Error)


class _Patient(NamedTuple):
    lasted_s: float
    folder: Path
    id: str


class _Result(NamedTuple):
    site_id: str
    ecg_s: float
    analysers: set[str]
    changes: list[Change]
    failure: str | None = None


def models_named(choices: Sequence[str]) -> ecg.EcgModels:
    """Each package's manifest says which model it replaces. The others are the shipped ones."""
    chosen: dict[str, packages.Package] = {}
    for choice in choices:
        if choice in SHIPPED or not Path(choice).is_dir():
            package = packages.choose(choice, SHIPPED, "rhythm")
        else:
            package = packages.unpack(packages.read(Path(choice)), None, choice)
        if package.kind not in ECG_KINDS:
            kinds = ", ".join(ECG_KINDS)
            raise InvalidError(
                f"{choice} is a {package.kind!r:.40} model; re-scoring takes {kinds}"
            )
        if chosen.setdefault(package.kind, package) is not package:
            raise InvalidError(f"two {package.kind} models are named; re-score with one at a time")
    models = ecg.EcgModels(*(chosen.get(kind, "default") for kind in ECG_KINDS))
    # A bad package fails here, and the kernels are compiled once and not by every worker.
    ecg.warm_up(models)
    return models


def rescore(
    spark: "SparkSession",
    hub_data: Path,
    folders: Sequence[Path],
    models: ecg.EcgModels,
    since: float = 0,
) -> Report:
    """Re-score all the ECG of each patient who has any since a time, and save the report."""
    session.folder_in(hub_data)
    started = time.time()
    sites = {folder.name: SiteReport(site_id=folder.name) for folder in folders}
    patients: list[_Patient] = []
    for folder in folders:
        try:
            patients += _patients(folder.absolute(), since)
        except _UNREADABLE as error:
            sites[folder.name].failures.append(f"The whole site: {error}")
    shared = spark.sparkContext.broadcast(models)
    # The longest go first, so that no core is left alone with one at the end.
    tasks = spark.sparkContext.parallelize(sorted(patients, reverse=True), len(patients) or 1)
    results = tasks.map(lambda patient: _rescored(patient, shared.value, started)).collect()
    changes = [change for result in results for change in _entered(result, sites[result.site_id])]
    report = Report(
        id=f"{moment(started):%Y%m%d-%H%M%S-%f}"[:-3],
        started=moment(started),
        took_s=round(time.time() - started, 1),
        analyser=ecg.EcgAnalyser(250, model=models).version,
        sites=list(sites.values()),
    )
    Reports(hub_data).save(report, sorted(changes, key=_gravest_first))
    return report


def _patients(folder: Path, since: float) -> list[_Patient]:
    patients = []
    with closing(SiteLog(folder)) as log:
        for chart in filter(History(log.queries).is_patient, log.charts("chunks")):
            last = signals.last_end(log.queries, chart, "ecg", FOREVER)
            if last is not None and last >= since:
                first = review.first_ecg(log.queries, chart, 0, FOREVER) or last
                patients.append(_Patient(last - first, folder, chart))
    return patients


def _rescored(patient: _Patient, models: ecg.EcgModels, now: float) -> _Result:
    """One patient's failure, whatever it is, must not lose the hours spent on the others."""
    site_id = patient.folder.name
    _prepare_worker()
    try:
        with closing(SiteLog(patient.folder)) as log:
            replayed = replay(log, patient.id, models, now)
            stored = review.findings(log.queries, patient.id, 0, FOREVER, _KINDS)
    except Exception as error:
        return _Result(site_id, 0, set(), [], f"Patient {patient.id}: {error}")
    stored = [finding for finding in stored if _is_held(finding, replayed)]
    changes = [
        change_of(site_id, patient.id, pair)
        for pair in paired(stored, replayed.findings)
        if all(_is_settled(finding, replayed) for finding in pair if finding)
    ]
    return _Result(site_id, replayed.seconds, {each.analyser for each in stored}, changes)


@cache
def _prepare_worker() -> None:
    """Spark collects garbage after each task, and would walk all of Numba every time."""
    ecg.warm_up()
    gc.freeze()


def _is_held(finding: Finding, replayed: Replayed) -> bool:
    """A finding reaches the hub before its ECG does, and that may be pruned unsent."""
    start, end = finding.start.timestamp(), Stretch.of(finding).end.timestamp()
    spans = replayed.spans.get(finding.device_id, ())
    return any(start <= last and first <= end for first, last in spans)


def _is_settled(finding: Finding, replayed: Replayed) -> bool:
    return Stretch.of(finding).end.timestamp() < replayed.unsettled.get(finding.device_id, FOREVER)


def _entered(result: _Result, site: SiteReport) -> list[Change]:
    """Add a patient to their site's sums, and return what differs."""
    if result.failure:
        site.failures.append(result.failure)
        return []
    site.patients += 1
    site.ecg_s += result.ecg_s
    site.analysers |= result.analysers
    for change in result.changes:
        site.findings.setdefault(change.kind, no_outcomes())[change.outcome] += 1
    return [change for change in result.changes if change.outcome != "same"]


def _gravest_first(change: Change) -> tuple[bool, int, str]:
    return change.outcome == "shifted", _KINDS.index(change.kind), change.patient_id
