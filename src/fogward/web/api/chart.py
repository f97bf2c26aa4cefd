"""What has been measured and found for one patient."""

import asyncio
from datetime import datetime
from typing import Annotated, Any

from litestar import get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec import Struct

from fogward.devices import payloads
from fogward.domain.errors import InvalidError
from fogward.domain.measures import (
    ALL_MEASURES,
    MEASURES,
    OTHER_MEASURES,
    POSITION,
    Value,
    measure_named,
)
from fogward.domain.time import DAY, LATE_AFTER, moment
from fogward.gateway.board import trace
from fogward.gateway.corrections import in_error
from fogward.gateway.gateway import Gateway
from fogward.gateway.receipts import Receipt
from fogward.gateway.views import Strip, Trend
from fogward.store.queries import FOREVER, Step
from fogward.store.rows import BY_ARRIVAL, CORRECTED, HISTORY, Reading
from fogward.web.api.common import (
    DEFAULT_LIMIT,
    Caller,
    Limit,
    Page,
    Request,
    TheGateway,
    page,
    read_cursor,
    time_cursor,
)
from fogward.web.api.patients import PATIENT

When = Annotated[str | None, QueryParameter(description="ISO 8601 with a zone, or Unix time.")]

TREND_STEPS = 400
_LISTED = {name: each for name, each in (MEASURES | OTHER_MEASURES).items() if name not in POSITION}


class ReadingView(Struct, kw_only=True):
    id: int
    measure: str
    time: datetime
    value: Value
    unit: str
    arrived: datetime
    late: bool
    source: str
    """A device's id, or `hand`, `self` (from a phone at home) or `import`."""
    moved_from: str | None
    """The patient on whose chart it was first put, if that was another."""
    device_time: datetime | None
    """What the device's clock said, when that was wrong and `time` is from the arrival."""


@get(f"{PATIENT}/readings", action="view")
async def list_readings(
    request: Request,
    gateway: TheGateway,
    patient_id: FromPath[str],
    measure: FromQuery[str | None] = None,
    since: When = None,
    until: When = None,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
    errors: Annotated[bool, QueryParameter(name="in_error")] = False,
) -> Page[ReadingView]:
    """List readings, oldest first. With `in_error`, those marked as entered in error instead."""
    gateway.registry.patients[patient_id]
    measures = [measure_named(measure, _LISTED).name] if measure else list(MEASURES)
    start = (seconds(since, 0), 0)
    if after:
        time, last_id = read_cursor(after)
        start = (time, int(last_id) if last_id.isdecimal() and len(last_id) < 19 else 0)
    found = await asyncio.to_thread(
        gateway.store.queries.readings,
        in_error(patient_id) if errors else patient_id,
        measures,
        start,
        seconds(until, FOREVER),
        limit + 1,
    )
    views = [view_reading(reading, patient_id) for reading in found]
    return page(request, views, limit, lambda view: time_cursor(view.time, view.id))


@post(f"{PATIENT}/observations", action="chart")
async def add_observations(
    gateway: TheGateway, who: Caller, patient_id: FromPath[str], data: JSONBody[dict[str, Any]]
) -> Receipt:
    """Chart one set of observations by hand, in the form that devices use. All or nothing."""
    return await gateway.saved(gateway.intake.entries.by_hand(patient_id, data, who.id))


@get(f"{PATIENT}/trends", action="view")
async def list_trends(
    gateway: TheGateway, patient_id: FromPath[str], since: When = None, until: When = None
) -> Page[Trend]:
    """Summarise each measure over a period: by default, the last day."""
    start, end = trend_period(gateway, patient_id, since, until)
    step_s, found = await asyncio.to_thread(
        gateway.store.queries.trends, patient_id, start, end, TREND_STEPS
    )
    return Page(view_trends(step_s, found))


@get(f"{PATIENT}/ecg", action="view")
async def get_ecg(
    gateway: TheGateway,
    patient_id: FromPath[str],
    until: When = None,
    length: Annotated[float, QueryParameter(name="seconds", gt=0, le=300)] = 10,
) -> Strip:
    """Return the ECG that ends at `until`: by default, the newest stored."""
    gateway.registry.patients[patient_id]
    queries = gateway.store.queries

    def read() -> Strip:
        newest = None if until else queries.last_ecg(patient_id, gateway.clock.now() + LATE_AFTER)
        end = seconds(until, newest.end if newest else 0)
        chunks = queries.ecg(patient_id, end - length, end)
        return Strip(traces=[trace(chunk, end - length, end) for chunk in chunks])

    return await asyncio.to_thread(read)


def seconds(when: str | None, otherwise: float) -> float:
    """Return a time from a query, where the + of a zone may have become a space."""
    if not when:
        return otherwise
    try:
        return payloads.seconds(float(when))
    except ValueError:
        return payloads.seconds(when.replace(" ", "+") if "T" in when else when)


def trend_period(
    gateway: Gateway, patient_id: str, since: str | None, until: str | None
) -> tuple[float, float]:
    """Return the period asked for, by default the last day, of a patient who must exist."""
    gateway.registry.patients[patient_id]
    end = seconds(until, gateway.clock.now())
    start = seconds(since, end - DAY)
    if start >= end:
        raise InvalidError("since must be before until")
    return start, end


def view_trends(step_s: float, found: dict[str, list[Step]]) -> list[Trend]:
    return [
        Trend(
            measure=name,
            unit=ALL_MEASURES[name].unit,
            step_s=step_s,
            time=[step.start + step_s / 2 for step in steps],
            mean=[round(step.mean, 2) for step in steps],
            low=[step.low for step in steps],
            high=[step.high for step in steps],
        )
        for name, steps in found.items()
    ]


def view_reading(reading: Reading, patient_id: str) -> ReadingView:
    measure = ALL_MEASURES[reading.measure]
    wrong_clock = reading.flags & (BY_ARRIVAL | CORRECTED)
    return ReadingView(
        id=reading.id,
        measure=measure.name,
        time=moment(reading.time),
        value=measure.value(reading.number),
        unit=measure.unit,
        arrived=moment(reading.arrived),
        late=bool(reading.flags & HISTORY) or reading.arrived - reading.time > LATE_AFTER,
        source=reading.source.partition("/")[0],
        moved_from=None
        if reading.first_chart in (patient_id, reading.source)
        else reading.first_chart,
        device_time=moment(reading.stamp) if wrong_clock and reading.stamp is not None else None,
    )


ROUTES = [list_readings, add_observations, list_trends, get_ecg]
