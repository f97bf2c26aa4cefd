"""The verdicts in the sites' copies, and the rule that says whose teach and whose judge."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from fogward.domain.records import Patient
from fogward.domain.verdicts import Clip, Excerpt, FindingVerdict, excerpt_id
from fogward.store.queries import Queries
from fogward.store.site_log import SiteLog
from fogward.store.store import FILE_NAME

TAUGHT_BY = {"heart-sound": "heart_sound_*", "rhythm": "af"}
"""For each kind of model that verdicts can teach, a pattern of the findings whose verdicts do."""
JUDGING_SHARE = 3
"""One patient in this many judges. To change it would let patients judge what they have taught."""
MOST_EACH = 8
"""Of one patient's verdicts, the newest."""
MOST = 10_000
"""Shared equally among the sites."""

Part = Literal["teaches", "judges"]

_VERSIONS = """FROM records CROSS JOIN events ON events.record = records.id
    WHERE records.kind = 'FindingVerdict' AND body ->> 'kind' GLOB ?"""


class Labelled(NamedTuple):
    site: str
    patient: str
    verdict: FindingVerdict
    clip: Clip


def part_of(ids: Iterable[str]) -> Part | None:
    """Return a patient's part, from every id that their recordings have ever been filed under.

    It follows from those ids alone, so more data moves nobody. One who would have been on both
    sides, through a merge or a correction, is on neither.
    """
    digests = (hashlib.sha256(f"judge/{each}".encode()).digest() for each in ids)
    judging = {int.from_bytes(digest[:8]) % JUDGING_SHARE == 0 for digest in digests}
    return None if len(judging) != 1 else "judges" if judging.pop() else "teaches"


def count(sites: Iterable[Path], kind: str) -> int:
    """Return how many verdicts have been given, changed or withdrawn."""
    query = f"SELECT count(*) {_VERSIONS} AND action != 'moved'"
    return sum(queries.rows(query, (TAUGHT_BY[kind],))[0][0] for queries in _copies(sites))


def gather(sites: Mapping[str, Path], kind: str) -> dict[Part, list[Labelled]]:
    """Return the verdicts that stand, with what they were given on. `sites` are by name."""
    found: dict[Part, list[Labelled]] = {"teaches": [], "judges": []}
    for name, folder in sites.items():
        for queries in _copies([folder]):
            for part, labelled in _of_site(name, queries, TAUGHT_BY[kind], MOST // len(sites)):
                found[part].append(labelled)
    # One sound can be sent in for two patients. It may have taught already, so it cannot judge.
    taught = {each.clip.packed for each in found["teaches"]}
    found["judges"] = [each for each in found["judges"] if each.clip.packed not in taught]
    return found


def _of_site(
    name: str, queries: Queries, pattern: str, most: int
) -> Iterator[tuple[Part, Labelled]]:
    merged = {each.id: each.merged_into for each in queries.current(Patient)}

    def kept(patient_id: str) -> str:
        return kept(into) if (into := merged.get(patient_id)) else patient_id

    filed_under: dict[str, set[str]] = defaultdict(set)
    ids: dict[str, set[str]] = defaultdict(set)
    taken: dict[str, list[FindingVerdict]] = defaultdict(list)
    for record, patient_id in queries.rows(
        f"SELECT record, body ->> 'patient_id' {_VERSIONS}", (pattern,)
    ):
        filed_under[record].add(patient_id)
    verdicts = [each for each in queries.filed(FindingVerdict) if each.id in filed_under]
    for verdict in verdicts:
        patient = kept(verdict.patient_id)
        ids[patient] |= {patient, *filed_under[verdict.id]}
        # What was entered in error is on no chart, and nobody knows whose it is.
        if verdict.answer and patient in merged and len(taken[patient]) < MOST_EACH:
            taken[patient].append(verdict)
    for patient, verdict in [(p, v) for p, own in taken.items() for v in own][:most]:
        excerpt = queries.record(Excerpt, excerpt_id(verdict.finding_id))
        if excerpt and excerpt.clip and (part := part_of(ids[patient])):
            yield part, Labelled(name, patient, verdict, excerpt.clip)


def _copies(sites: Iterable[Path]) -> Iterator[Queries]:
    for folder in sites:
        if (folder / FILE_NAME).exists():
            with closing(SiteLog(folder)) as log:
                yield log.queries
