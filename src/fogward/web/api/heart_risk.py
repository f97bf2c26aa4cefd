"""Heart-disease risk: of one patient, of given findings, and of the whole clinic."""

import asyncio
from datetime import datetime
from typing import Annotated, Literal

from litestar import Response, get, post
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from msgspec.structs import asdict

from fogward.analysis.heart_risk import MEANING, HeartRisk
from fogward.analysis.heart_risk.unreferred import assess_unreferred
from fogward.domain.errors import InvalidError
from fogward.domain.heart import TESTS, HeartFindings
from fogward.domain.heart_assessments import Known
from fogward.gateway.heart_risk.inputs import Unused
from fogward.gateway.heart_risk.ranking import Ranked, ranking
from fogward.gateway.record.timeline import LEVEL_WORDS
from fogward.gateway.reports.sources import same_ward
from fogward.web import csv_export
from fogward.web.api.common import DEFAULT_LIMIT, Limit, Page, Request, TheGateway, TheSight, page
from fogward.web.api.patients import PATIENT

Years = Annotated[int | None, QueryParameter(ge=0, le=130)]
Chosen = NamedDependency[list[Ranked]]

_COLUMNS = Ranked.__struct_fields__[1:]


class Explained(HeartRisk, frozen=True, kw_only=True):
    meaning: str = MEANING


class PatientRisk(Explained, frozen=True, kw_only=True):
    time: datetime
    inputs: tuple[Known, ...]
    unused: list[Unused]
    urgent: bool
    told: datetime | None
    """When the care circle was sent word of a high risk."""


@post("/api/heart-risk", action="view", reach="no_patients", status_code=200)
async def assess_findings(
    gateway: TheGateway, data: JSONBody[HeartFindings], referred: FromQuery[bool] = False
) -> Explained:
    """Assess whichever findings are given. Nothing is stored, and nobody is told.

    With `referred`, having no chest pain always counts, as it does in a table of referrals.
    """
    analyser = gateway.heart.analyser
    risk = analyser.assess(data) if referred else assess_unreferred(analyser, data)
    return Explained(**asdict(risk))


@get(f"{PATIENT}/heart-risk", action="view")
async def get_heart_risk(gateway: TheGateway, patient_id: FromPath[str]) -> PatientRisk:
    """Assess a patient from their record and their chart as they stand now."""
    assessed = await gateway.heart.assess(gateway.registry.chartable(patient_id))
    spell = gateway.heart.stored.get(patient_id)
    return PatientRisk(
        **asdict(assessed.result),
        time=assessed.time,
        inputs=assessed.inputs,
        unused=assessed.unused,
        urgent=bool(spell and spell.urgent),
        told=spell.told if spell else None,
    )


async def _choose(
    gateway: TheGateway,
    sight: TheSight,
    level: FromQuery[Literal["high", "normal", "low", "known", "unknown"] | None] = None,
    status: FromQuery[Literal["admitted", "discharged", "all"]] = "all",
    ward: FromQuery[str | None] = None,
    sex: FromQuery[Literal["female", "male", "other"] | None] = None,
    min_age: Years = None,
    max_age: Years = None,
    search: FromQuery[str] = "",
) -> list[Ranked]:
    def wanted(row: Ranked) -> bool:
        ageless = min_age is None and max_age is None
        oldest = 130 if max_age is None else max_age
        return (
            level in (None, row.level, "known" if row.level else "unknown")
            and status in ("all", "admitted" if row.admitted else "discharged")
            and same_ward(ward, row.ward)
            and sex in (None, row.sex)
            and (ageless or (row.age is not None and (min_age or 0) <= row.age <= oldest))
            and search.strip().casefold() in f"{row.name} {row.record_number or ''}".casefold()
        )

    await gateway.heart.catch_up()
    present = sight.patients(), gateway.heart.latest, gateway.clock.moment().date()
    return await asyncio.to_thread(lambda: list(filter(wanted, ranking(*present))))


_FILTERS = {"chosen": Provide(_choose)}


@get("/api/heart-risk", action="view", reach="filters", dependencies=_FILTERS)
async def rank(
    request: Request,
    chosen: Chosen,
    limit: Limit = DEFAULT_LIMIT,
    after: FromQuery[str | None] = None,
) -> Page[Ranked]:
    """List patients, the highest risk first. Those with too little known follow, with no level."""
    ids = [None, *(row.id for row in chosen)]
    if after not in ids:
        raise InvalidError("the list has changed since that `next` was given; begin again")
    return page(request, chosen[ids.index(after) :], limit, lambda row: row.id)


@get(
    "/api/heart-risk.csv",
    action="export",
    media_type=csv_export.MEDIA_TYPE,
    reach="filters",
    dependencies=_FILTERS,
)
async def export(gateway: TheGateway, chosen: Chosen) -> Response[str]:
    """Return the same list, whole, for a spreadsheet."""

    def cells(row: Ranked) -> list[object]:
        assessed = row.assessed and row.assessed.astimezone(gateway.site.zone)
        worded = asdict(row) | {
            "admitted": "yes" if row.admitted else "no",
            "level": LEVEL_WORDS[row.level].lower(),
            "reasons": "; ".join(row.reasons),
            "next_test": TESTS.get(row.next_test or ""),
            "assessed": assessed and assessed.isoformat(timespec="minutes"),
        }
        found = (worded[name] for name in _COLUMNS)
        return [csv_export.inert(cell) if isinstance(cell, str) else cell for cell in found]

    text = await asyncio.to_thread(lambda: csv_export.lines([_COLUMNS, *map(cells, chosen)]))
    headers = csv_export.download("heart-risk.csv")
    return Response(csv_export.START + text, media_type=csv_export.MEDIA_TYPE, headers=headers)


ROUTES = [assess_findings, get_heart_risk, rank, export]
