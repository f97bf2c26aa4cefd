"""How much a ward's alarms ask of its staff, and how soon they are answered."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import date, datetime, time, timedelta
from statistics import median
from typing import NamedTuple, TypeVar

from msgspec import Struct

from fogward.domain.records import URGENCY, Alarm, Priority
from fogward.domain.time import DAY, HOUR, moment
from fogward.gateway.beds import place_order
from fogward.gateway.reports.episodes import Episode, episodes
from fogward.gateway.reports.sources import Sources, same_ward
from fogward.gateway.reports.words import alarm_title
from fogward.store import lookback

K = TypeVar("K", bound=Hashable)
Place = tuple[str | None, str | None]

NOISIEST = 10
_LEAST_FOR_A_RATE_S = HOUR


class Load(Struct, kw_only=True):
    """Alarms with one cause count as one."""

    clinical: int
    technical: int
    bed_days: float
    """For how long beds were occupied."""
    clinical_per_bed_day: float | None
    technical_per_bed_day: float | None
    """None with under an hour in bed, when a rate would mislead."""


class Day(Struct):
    date: date
    load: Load


class BedLoad(Struct):
    ward: str | None
    bed: str | None
    load: Load


class Answers(Struct, kw_only=True):
    priority: Priority
    alarms: int
    median_s: float | None
    p90_s: float | None
    never_answered: int
    """Ended with nobody having acknowledged, paused or closed them."""
    waiting: int
    """Still open, and not yet answered."""


class Noisy(Struct, kw_only=True):
    id: str
    """A device's id, or a kind of alarm."""
    name: str
    clinical: int
    technical: int
    never_answered: int


class Review(Struct, kw_only=True):
    since: datetime
    until: datetime
    ward: str | None
    load: Load
    days: list[Day]
    beds: list[BedLoad]
    answers: list[Answers]
    devices: list[Noisy]
    kinds: list[Noisy]


class _Stay(NamedTuple):
    place: Place
    since: float
    until: float


def review(
    sources: Sources,
    ward: str | None,
    since: float,
    until: float,
    shown: Callable[[Alarm], bool] = bool,
) -> Review:
    newest_first = sources.queries.filed(Alarm, since=since, before=(until + 0.001, ""))
    alarms = [
        alarm for alarm in reversed(newest_first) if same_ward(ward, alarm.ward) and shown(alarm)
    ]
    found = episodes(alarms)
    stays = [stay for stay in _stays(sources, since, until) if same_ward(ward, stay.place[0])]
    return Review(
        since=moment(since),
        until=moment(until),
        ward=ward or None,
        load=_load(found, sum(stay.until - stay.since for stay in stays)),
        days=list(_days(sources, found, stays, since, until)),
        beds=_beds(found, stays),
        answers=[
            _answers(priority, [each for each in found if each.lead.priority == priority])
            for priority in reversed(URGENCY)
        ],
        devices=_noisiest(
            _by(found, lambda alarm: alarm.device_id),
            sources.name_of,
        ),
        kinds=_noisiest(_by(found, lambda alarm: alarm.kind), alarm_title),
    )


def _stays(sources: Sources, since: float, until: float) -> Iterator[_Stay]:
    for patient in sources.admitted_since(since):
        versions = lookback.versions(sources.queries, patient.id)
        ends = [version.time for version in versions[1:]]
        for version, end in zip(versions, [*ends, until], strict=False):
            was = version.patient
            stay = _Stay((was.ward, was.bed), max(since, version.time), min(until, end))
            if not was.discharged and stay.since < stay.until:
                yield stay


def _by(found: list[Episode], key: Callable[[Alarm], K | None]) -> dict[K, list[Episode]]:
    """File each episode once under each key that any of its alarms has."""
    filed: dict[K, list[Episode]] = defaultdict(list)
    for episode in found:
        for each in {key(alarm) for alarm in episode.alarms}:
            if each:
                filed[each].append(episode)
    return filed


def _days(
    sources: Sources, found: list[Episode], stays: list[_Stay], since: float, until: float
) -> Iterator[Day]:
    by_date: dict[date, list[Episode]] = defaultdict(list)
    for episode in found:
        by_date[episode.alarms[0].started.astimezone(sources.zone).date()].append(episode)
    day = sources.local(since).date()
    while (start := datetime.combine(day, time(), sources.zone)).timestamp() < until:
        first, last = start.timestamp(), (start + timedelta(days=1)).timestamp()
        in_bed_s = sum(max(0, min(last, s.until) - max(first, s.since)) for s in stays)
        yield Day(day, _load(by_date[day], in_bed_s))
        day += timedelta(days=1)


def _beds(found: list[Episode], stays: list[_Stay]) -> list[BedLoad]:
    in_bed_s: dict[Place, float] = defaultdict(float)
    for stay in stays:
        in_bed_s[stay.place] += stay.until - stay.since
    by_bed = _by(found, lambda alarm: (alarm.ward, alarm.bed) if alarm.patient_id else None)
    places = sorted({*in_bed_s, *by_bed}, key=lambda place: place_order(*place))
    return [BedLoad(*place, _load(by_bed[place], in_bed_s[place])) for place in places]


def _load(found: list[Episode], in_bed_s: float) -> Load:
    technical = sum(episode.lead.technical for episode in found)
    clinical, days = len(found) - technical, in_bed_s / DAY

    def rate(count: int) -> float | None:
        return round(count / days, 2) if in_bed_s >= _LEAST_FOR_A_RATE_S else None

    return Load(
        clinical=clinical,
        technical=technical,
        bed_days=round(days, 3),
        clinical_per_bed_day=rate(clinical),
        technical_per_bed_day=rate(technical),
    )


def _answers(priority: Priority, found: list[Episode]) -> Answers:
    waits = sorted(wait for each in found if (wait := each.answered_in_s) is not None)
    never = _never_answered(found)
    return Answers(
        priority=priority,
        alarms=len(found),
        median_s=round(median(waits), 1) if waits else None,
        p90_s=round(waits[math.ceil(0.9 * len(waits)) - 1], 1) if waits else None,
        never_answered=never,
        waiting=len(found) - len(waits) - never,
    )


def _never_answered(found: Iterable[Episode]) -> int:
    return sum(each.answered_in_s is None and not each.is_open for each in found)


def _noisiest(filed: dict[str, list[Episode]], name_of: Callable[[str], str]) -> list[Noisy]:
    loudest = sorted(filed.items(), key=lambda item: (-len(item[1]), item[0]))[:NOISIEST]
    noisy = []
    for key, found in loudest:
        technical = Counter(episode.lead.technical for episode in found)
        noisy.append(
            Noisy(
                id=key,
                name=name_of(key),
                clinical=technical[False],
                technical=technical[True],
                never_answered=_never_answered(found),
            )
        )
    return noisy
