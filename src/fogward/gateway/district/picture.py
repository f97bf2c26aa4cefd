"""The district in one week, as the page, the API, the exports and the report all show it."""

import asyncio
from collections import Counter
from datetime import date, datetime, timedelta

from msgspec import Struct

from fogward.domain.district import Area, Indices, MosquitoSite, Survey, SurveyLimits
from fogward.domain.errors import InvalidError
from fogward.gateway.district import masking
from fogward.gateway.district.cells import tally
from fogward.gateway.district.curve import WEEK, Curve, curve, monday_of
from fogward.gateway.district.district import District
from fogward.gateway.district.ledger import Known
from fogward.gateway.district.lists import EARLIEST
from fogward.gateway.monthly import phrases

_LOOK_BACK = 20
"""Messages searched for each measure's newest value."""


class Latest(Struct, frozen=True):
    value: float
    time: datetime


class SurveyView(Struct, frozen=True):
    survey: Survey
    indices: Indices
    over: list[str]
    """The indices that are over their limits."""


class SiteView(Struct, frozen=True):
    site: MosquitoSite
    readings: dict[str, Latest]
    survey: SurveyView | None
    """The last by the week's end."""
    refused: str | None


class Picture(Struct, frozen=True, kw_only=True):
    week: date
    first_week: date
    last_week: date
    """The first and the last that are worth asking for."""
    so_far: bool
    """Whether the week is not over."""
    masked: bool
    cases: int | None
    """None if nobody was counting."""
    unmapped: int
    """Of those, the cases with no place, and the ones too scattered to show."""
    cells: list[masking.Cell]
    clusters: list[Area]
    scanned_to: date
    curve: Curve
    sites: list[SiteView]
    notes: list[str]


async def picture(district: District, day: date | None, *, masked: bool) -> Picture:
    """Show the week of `day`: by default, the last whole week in which cases were counted."""
    known = await district.ledger.now()
    today, this_week = known.today, monday_of(known.today)
    if day and not EARLIEST <= day <= today:
        raise InvalidError(f"the week must be from {EARLIEST} to today, not {day}")
    counted_until = max((last for _, last in known.covered), default=today)
    first_week = monday_of(min((first for first, _ in known.covered), default=today - WEEK))
    end = today if today - counted_until <= 3 * WEEK else counted_until
    week = monday_of(day or max(first_week, end - WEEK))
    sunday = week + timedelta(6)
    # Whoever looks at the latest whole week wants the clusters of now.
    scanned_to = today if week >= this_week - WEEK else sunday
    clusters = await district.clusters(known.cases, scanned_to)
    surveys, refused = district.surveys(known), dict(district.sites.refused)
    limits, elsewhere = district.sites.limits, district.ledger.elsewhere
    missing = elsewhere.notes()

    def draw() -> Picture:
        counts = cells_in(known, week)
        shown = masking.masked(counts) if masked else counts
        unplaced = sum(n for onset, n in known.unplaced.items() if week <= onset <= sunday)
        cases = counts.total() + unplaced
        counting = any(first <= sunday and week <= last for first, last in known.covered)
        last_surveys = {
            each.site_id: survey_view(each, limits)
            for each in sorted(surveys, key=lambda each: each.day)
            if each.day <= scanned_to
        }
        return Picture(
            week=week,
            first_week=min(week, first_week),
            last_week=max(week, monday_of(end)),
            so_far=week == this_week,
            masked=masked,
            cases=cases if counting else None,
            unmapped=cases - sum(shown.values()),
            cells=masking.as_cells(shown),
            clusters=list(masking.blurred(clusters)) if masked else clusters,
            scanned_to=scanned_to,
            curve=curve(known, week),
            sites=[
                SiteView(site, _latest(district, key), last_surveys.get(key), refused.get(key))
                for key, site in known.sites.items()
            ],
            notes=_notes(known, counted_until, sunday, district.failure, elsewhere.whose) + missing,
        )

    return await asyncio.to_thread(draw)


def cells_in(known: Known, week: date) -> Counter[str]:
    counts: Counter[str] = Counter()
    for (_, cell), count in tally(known.cases.between(week, week + timedelta(6))).items():
        counts[cell] += count
    return counts


def survey_view(survey: Survey, limits: SurveyLimits) -> SurveyView:
    return SurveyView(survey, survey.indices, limits.passed_by(survey.indices))


def _latest(district: District, site_id: str) -> dict[str, Latest]:
    return {
        name: Latest(value, reading.time)
        for reading in reversed(district.readings(site_id, _LOOK_BACK))
        for name, value in reading.values.items()
    }


def _notes(
    known: Known, counted_until: date, sunday: date, failure: str | None, whose: str
) -> list[str]:
    def said(day: date) -> str:
        return f"{phrases.day(day)} {day.year}"

    notes = []
    if not known.covered:
        notes.append("No cases are being counted yet. Register a fever, or import a line list.")
    elif counted_until < known.today:
        notes.append(f"Nothing is known of cases after {said(counted_until)}.")
    elif known.listed_until and known.listed_until < min(sunday, known.today):
        notes.append(
            f"The line lists end on {said(known.listed_until)}. Later days have only {whose} cases."
        )
    if failure:
        notes.append(f"The daily scan or the weekly report failed ({failure}); see the log.")
    return notes
