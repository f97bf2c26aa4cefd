"""Sets the findings of a replay beside the gateway's."""

from collections import defaultdict, deque
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from msgspec import Struct

from fogward.domain.records import Finding

Outcome = Literal["same", "shifted", "new", "gone"]
Pair = tuple[Finding | None, Finding | None]
"""The gateway's finding, and the replay's."""


class Stretch(Struct):
    start: datetime
    end: datetime
    beats: int | None

    @classmethod
    def of(cls, finding: Finding) -> "Stretch":
        return cls(finding.start, finding.end or finding.start, finding.beats)


class Change(Struct, kw_only=True):
    site_id: str
    patient_id: str
    device_id: str
    kind: str
    outcome: Outcome
    finding_id: str | None
    """The gateway's."""
    before: Stretch | None
    after: Stretch | None


def paired(before: list[Finding], after: list[Finding]) -> Iterator[Pair]:
    """Pair findings of one kind and device that are equal, and then those that overlap."""
    groups: defaultdict[tuple[str, str], tuple[list[Finding], list[Finding]]]
    groups = defaultdict(lambda: ([], []))
    unmatched: defaultdict[object, list[Finding]] = defaultdict(list)
    for finding in before:
        unmatched[_identity(finding)].append(finding)
    for finding in after:
        if equal := unmatched[_identity(finding)]:
            yield equal.pop(), finding
        else:
            groups[finding.device_id, finding.kind][1].append(finding)
    for finding in (each for left in unmatched.values() for each in left):
        groups[finding.device_id, finding.kind][0].append(finding)
    for sides in groups.values():
        yield from _overlapping(*(deque(sorted(side, key=lambda f: f.start)) for side in sides))


def change_of(site_id: str, patient_id: str, pair: Pair) -> Change:
    old, new = pair
    before, after = (Stretch.of(each) if each else None for each in pair)
    either = old or new
    assert either is not None
    both: Outcome = "same" if before == after else "shifted"
    return Change(
        site_id=site_id,
        patient_id=patient_id,
        device_id=either.device_id,
        kind=either.kind,
        outcome="new" if old is None else "gone" if new is None else both,
        finding_id=old.id if old else None,
        before=before,
        after=after,
    )


def _identity(finding: Finding) -> object:
    return finding.device_id, finding.kind, finding.start, finding.end, finding.beats


def _overlapping(before: deque[Finding], after: deque[Finding]) -> Iterator[Pair]:
    while before or after:
        if not after or (before and Stretch.of(before[0]).end < after[0].start):
            yield before.popleft(), None
        elif not before or Stretch.of(after[0]).end < before[0].start:
            yield None, after.popleft()
        else:
            yield before.popleft(), after.popleft()
