"""What each re-scoring found, on disk: a summary, and its changes one to a line."""

import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from fogward.domain.errors import NotFoundError, StoreError
from fogward.hub.spark import FOLDER
from fogward.hub.spark.changes import Change, Outcome

T = TypeVar("T")

LISTED = 20


class SiteReport(Struct, kw_only=True):
    site_id: str
    patients: int = 0
    ecg_s: float = 0
    analysers: set[str] = set()
    """The versions that the gateway's findings name."""
    findings: dict[str, dict[Outcome, int]] = {}
    """By kind."""
    failures: list[str] = []
    """What could not be re-scored, and why."""


class Report(Struct, kw_only=True):
    id: str
    started: datetime
    took_s: float
    analyser: str
    """The version of the analyser that re-scored, and of each of its models."""
    sites: list[SiteReport]

    def totals(self) -> dict[str, dict[Outcome, int]]:
        """Return the findings of all its sites, by kind."""
        totals: dict[str, dict[Outcome, int]] = {}
        for site in self.sites:
            for kind, counts in site.findings.items():
                total = totals.setdefault(kind, no_outcomes())
                for outcome, count in counts.items():
                    total[outcome] += count
        return dict(sorted(totals.items()))


def no_outcomes() -> dict[Outcome, int]:
    return {"same": 0, "shifted": 0, "new": 0, "gone": 0}


class Reports:
    """A summary is saved last, so a run that was cut short leaves no report."""

    def __init__(self, hub_data: Path) -> None:
        self._folder = hub_data / FOLDER / "rescorings"

    def save(self, report: Report, changes: Iterable[Change]) -> None:
        path = self._folder / f"{report.id}.json"
        try:
            self._folder.mkdir(exist_ok=True)
            with self.changes_file(report.id).open("wb") as file:
                file.writelines(msgspec.json.encode(change) + b"\n" for change in changes)
            path.with_suffix(".part").write_bytes(msgspec.json.encode(report))
            path.with_suffix(".part").replace(path)
        except OSError as error:
            raise StoreError(f"the report cannot be saved as {path}: {error.strerror}") from None

    def erase(self, site_id: str, patient_ids: Container[str]) -> None:
        """Drop some patients' changes from every report. Its totals stay."""
        for path in self._folder.glob("*.jsonl"):
            draft = path.with_suffix(".erasing")
            with path.open("rb") as file, draft.open("wb") as kept:
                for line in file:
                    with suppress(msgspec.DecodeError):  # A line that is damaged may be theirs.
                        change = msgspec.json.decode(line, type=Change)
                        if change.site_id != site_id or change.patient_id not in patient_ids:
                            kept.write(line)
            draft.replace(path)

    def newest(self) -> list[Report]:
        paths = sorted(self._folder.glob("*.json"), reverse=True)[:LISTED]
        return [_decoded(path, path.read_bytes(), Report) for path in paths]

    def changes_file(self, report_id: str) -> Path:
        return self._folder / f"{report_id}.jsonl"

    def changes(
        self, report_id: str, sites: Container[str], after: int, limit: int
    ) -> list[tuple[int, Change]]:
        """Return changes at these sites, each with the number of its line."""
        path = self.changes_file(report_id)
        if not re.fullmatch(r"[\d-]{1,40}", report_id) or not path.is_file():
            raise NotFoundError(f"there is no re-scoring with the id {report_id!r:.60}")
        with path.open("rb") as file:
            lines = islice(enumerate(file, 1), after, None)
            found: Iterator[tuple[int, Change]]
            found = ((number, _decoded(path, line, Change)) for number, line in lines)
            return list(islice((each for each in found if each[1].site_id in sites), limit))


def _decoded(path: Path, content: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=kind)
    except msgspec.DecodeError as error:
        raise StoreError(f"the report {path.name} is damaged ({error}); delete it") from None
