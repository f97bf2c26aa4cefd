"""A patient's readings as CSV, written a few thousand at a time on a thread."""

import asyncio
import re
from collections.abc import AsyncIterator
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import Annotated
from zoneinfo import ZoneInfo

from litestar import get
from litestar.params import FromPath, QueryParameter
from litestar.response import Stream

from fogward.domain.errors import InvalidError
from fogward.domain.measures import MEASURES
from fogward.domain.records import Patient
from fogward.gateway.reports.sources import Sources
from fogward.store import periods
from fogward.store.queries import FOREVER
from fogward.store.rows import MEASURE_NAMES, millis
from fogward.web import csv_export
from fogward.web.api.chart import seconds
from fogward.web.api.common import TheGateway
from fogward.web.api.patients import PATIENT

BATCH = 1000
"""Readings of each measure."""

Edge = Annotated[
    str | None,
    QueryParameter(description="ISO 8601 with a zone, Unix time, or a whole day of the site's."),
]

_HEADS = [f"{name} ({m.unit})" if m.unit else name for name, m in MEASURES.items()]
_PLACES = {measure.code: place for place, measure in enumerate(MEASURES.values(), 4)}


@get(f"{PATIENT}/readings.csv", action="export", media_type=csv_export.MEDIA_TYPE)
async def export_readings(
    gateway: TheGateway, patient_id: FromPath[str], since: Edge = None, until: Edge = None
) -> Stream:
    """Stream a row for each time and source, oldest first, as `fogward import` reads them."""
    patient = gateway.registry.patients[patient_id]
    start, end = period(since, until, gateway.site.zone)
    sheet = Sheet(await Sources.of(gateway), patient, gateway.store.log.names.ids)
    return Stream(
        sheet.parts(start, end),
        media_type=csv_export.MEDIA_TYPE,
        headers=csv_export.download(f"readings-{patient.id[-6:]}.csv"),
    )


def period(since: str | None, until: str | None, zone: ZoneInfo) -> tuple[int, int]:
    """Return a period's first millisecond, and the first after it."""
    start, end = _edge(since, zone, 0, last=False), _edge(until, zone, FOREVER * 1000, last=True)
    if start >= end:
        raise InvalidError("since must be before until")
    return start, end


def _edge(text: str | None, zone: ZoneInfo, otherwise: float, *, last: bool) -> int:
    """Return the first millisecond of a period, or the first after it."""
    if not text:
        return round(otherwise)
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return millis(seconds(text, 0)) + last
    try:
        day = date.fromisoformat(text) + timedelta(last)
        return millis(datetime.combine(day, time(), zone).timestamp())
    except (ValueError, OverflowError):
        raise InvalidError(f"there is no such day as {text}") from None


class Sheet:
    def __init__(self, sources: Sources, patient: Patient, names: dict[int, str]) -> None:
        self._sources, self._patient = sources, patient
        self._who = csv_export.inert(patient.record_number or patient.name)
        self._source = cache(lambda key: csv_export.inert(sources.name_of(names[key])))
        self._minute = lru_cache(1)(self._minute_parts)

    async def parts(self, start: int, end: int) -> AsyncIterator[str]:
        heads = ["time", "patient", "age", "sex", *_HEADS, "source"]
        yield csv_export.START + csv_export.lines([heads])
        while start < end:
            text, start = await asyncio.to_thread(self._part, start, end)
            yield text

    def _part(self, start: int, end: int) -> tuple[str, int]:
        patient, blank = self._patient, [""] * len(MEASURES)
        found, end = periods.next_readings(self._sources.queries, patient.id, start, end, BATCH)
        rows: list[list[str]] = []
        last = None
        for at, source, _, code, number in found:
            # A second value of a measure, at one time and from one source, begins another row.
            if (at, source) != last or rows[-1][_PLACES[code]]:
                last, (before, offset, age) = (at, source), self._minute(at // 60_000)
                stamp = f"{before}{at % 60_000 / 1000:06.3f}{offset}"
                rows.append(
                    [stamp, self._who, age, patient.sex or "", *blank, self._source(source)]
                )
            rows[-1][_PLACES[code]] = _cell(code, number)
        return csv_export.lines(rows), end

    def _minute_parts(self, minute: int) -> tuple[str, str, str]:
        """Return what goes before and after the seconds of a time, and the patient's age."""
        local = self._sources.local(minute * 60)
        stamp, age = local.isoformat(), self._patient.age(local.date())
        years = "" if age is None or age < 0 else f"{age:.3f}" if age < 2 else f"{int(age)}"
        return stamp[:17], stamp[19:], years


@lru_cache(4096)
def _cell(code: int, number: float) -> str:
    value = MEASURES[MEASURE_NAMES[code]].value(number)
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


ROUTES = [export_readings]
