"""The routes under /fhir. Each type shares them, since the router does not backtrack."""

import asyncio
from typing import Any
from urllib.parse import parse_qsl, urlencode

from litestar import Response, get, post
from litestar.exceptions import HTTPException
from litestar.params import FromPath
from litestar.response import Stream

from fogward.domain.errors import InvalidError, NotFoundError, TooLargeError
from fogward.domain.time import moment
from fogward.gateway.reports.sources import Sources
from fogward.gateway.sight import Sight
from fogward.web.access import may_locate, site_of
from fogward.web.api.common import Request, TheGateway
from fogward.web.csv_export import download
from fogward.web.fhir import replies
from fogward.web.fhir.feeds import Asking
from fogward.web.fhir.kinds import Kind, kind_named
from fogward.web.fhir.results import Results
from fogward.web.fhir.search import CURSOR, Pairs, Search

ROOT = "/fhir"
MOST_QUERY_BYTES = 16 << 10

_FORM = "application/x-www-form-urlencoded"


def is_fhir(path: str) -> bool:
    return f"{path}/".startswith(f"{ROOT}/")


@get(f"{ROOT}/metadata", action="view", reach="no_patients")
async def metadata(request: Request, gateway: TheGateway) -> Response[bytes]:
    _pairs(request)
    return replies.reply(replies.capabilities(_base(request), gateway.started))


@get(f"{ROOT}/{{kind:str}}", action="export", reach="filters")
async def search(request: Request, kind: FromPath[str]) -> Response[bytes]:
    return await _searched(request, kind_named(kind), _pairs(request))


@post(f"{ROOT}/{{kind:str}}/_search", action="export", reach="filters", status_code=200)
async def search_by_form(request: Request, kind: FromPath[str]) -> Response[bytes]:
    known, body = kind_named(kind), await request.body()
    if body and request.content_type[0] != _FORM:
        raise HTTPException(status_code=415, detail=f"send the parameters as {_FORM}")
    return await _searched(request, known, _pairs(request, body))


@get(f"{ROOT}/{{kind:str}}/{{resource_id:str}}", action="export", reach="filters")
async def read(
    request: Request, kind: FromPath[str], resource_id: FromPath[str]
) -> Response[bytes]:
    _pairs(request)
    wanted = Search([kind_named(kind)], ids=frozenset([resource_id]), errors=True, count=1)
    results = Results(await asking_of(request), wanted)
    if resource := await asyncio.to_thread(next, results.resources(), None):
        request.state.patient_ids = results.subjects
        return replies.reply(resource)
    raise NotFoundError(f"there is no {kind} with the id {resource_id!r:.60}")


@get(f"{ROOT}/{{kind:str}}/{{resource_id:str}}/{{part:str}}", action="export", reach="filters")
async def of_a_patient(
    request: Request, kind: FromPath[str], resource_id: FromPath[str], part: FromPath[str]
) -> Response[Any]:
    """Search a patient's resources of one type, or give `$everything`."""
    if kind != "Patient" or part == "Patient":
        raise NotFoundError("only Patient/ID/$everything and Patient/ID/TYPE are served here")
    patient_id, pairs = site_of(request).registry.chartable(resource_id), _pairs(request)
    if part != "$everything":
        return await _searched(request, kind_named(part), [("patient", patient_id), *pairs])
    asking = await asking_of(request)
    wanted = Search.everything(patient_id, pairs, asking.sources)
    url = f"{asking.base}/Patient/{patient_id}/{part}"
    if {"_count", CURSOR} & dict(pairs).keys() or not wanted.count:
        return await asyncio.to_thread(_page, request, asking, wanted, url, pairs)
    empty = replies.bundle(moment(asking.sources.now), {"self": _link(url, pairs)}, None, [])
    return Stream(
        replies.streamed(empty, Results(asking, wanted)),
        media_type=replies.MEDIA_TYPE,
        headers=download(f"record-{patient_id[-6:]}.fhir.json"),
    )


async def asking_of(request: Request) -> Asking:
    gateway, who = site_of(request), request.state.principal
    sources, sight = await Sources.of(gateway), Sight(gateway, who.reach)
    within = None if sight.whole else frozenset(each.id for each in sight.patients())
    return Asking(gateway, sources, within, may_locate(request, who), _base(request))


async def _searched(request: Request, kind: Kind, pairs: Pairs) -> Response[bytes]:
    asking = await asking_of(request)
    wanted = await asyncio.to_thread(Search.of, kind, pairs, asking.sources, asking.base)
    url = f"{asking.base}/{kind.name}"
    return await asyncio.to_thread(_page, request, asking, wanted, url, pairs)


def _page(
    request: Request, asking: Asking, wanted: Search, url: str, pairs: Pairs
) -> Response[bytes]:
    results, now = Results(asking, wanted), moment(asking.sources.now)
    links = {"self": _link(url, pairs)}
    if not wanted.count:
        return replies.reply(replies.bundle(now, links, results.total(), []))
    page = results.page()
    request.state.patient_ids = results.subjects
    if page.next:
        same = [(name, value) for name, value in pairs if name != CURSOR]
        links["next"] = _link(url, [*same, (CURSOR, page.next.encode())])
    total = None if page.next or wanted.cursor else len(page.matches)
    return replies.reply(replies.bundle(now, links, total, page.matches + page.included))


def _link(url: str, pairs: Pairs) -> str:
    return f"{url}?{urlencode(pairs)}" if pairs else url


def _base(request: Request) -> str:
    return f"{request.url.scheme}://{request.url.netloc}{ROOT}"


def _pairs(request: Request, body: bytes = b"") -> Pairs:
    """Return the parameters, repeats and blanks included. Refuse a caller who takes no JSON."""
    query = request.scope["query_string"] + b"&" + body
    if len(query) > MOST_QUERY_BYTES:
        raise TooLargeError(f"the parameters take {MOST_QUERY_BYTES:,} bytes at most")
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidError("the parameters are not UTF-8") from None
    accepted = dict(pairs).get("_format") or request.headers.get("accept") or "json"
    if not any(each in accepted.lower() for each in ("json", "*/*", "application/*")):
        raise HTTPException(status_code=406, detail="only application/fhir+json is served")
    return pairs


ROUTES = [metadata, search, search_by_form, read, of_a_patient]
