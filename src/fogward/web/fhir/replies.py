"""What is sent: Bundles, whole or in pieces, OperationOutcomes and the CapabilityStatement."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime
from importlib.metadata import version
from typing import Any

import msgspec
from litestar import Response

from fogward.web.fhir.elements import Json, sparse
from fogward.web.fhir.kinds import KINDS, Kind
from fogward.web.fhir.observations import PROFILE, PROFILES
from fogward.web.fhir.results import Results
from fogward.web.problems import Problem, problem_response

MEDIA_TYPE = "application/fhir+json; charset=utf-8"

_ISSUES = {
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    406: "not-supported",
    409: "conflict",
    413: "too-costly",
    415: "not-supported",
    429: "throttled",
    500: "exception",
    503: "transient",
}
_EVERYTHING = {
    "name": "everything",
    "definition": "http://hl7.org/fhir/OperationDefinition/Patient-everything",
    "documentation": "For one patient. Takes start, end, _type and _count, but not _since.",
}


def reply(resource: Json) -> Response[bytes]:
    return Response(msgspec.json.encode(resource), media_type=MEDIA_TYPE)


def outcome(problem: Problem) -> Response[Any]:
    """FHIR keeps 422 for a resource that breaks a rule, and has 400 for a bad search."""
    issue = {"severity": "error", "code": _ISSUES.get(problem.status, "invalid")}
    said = {"resourceType": "OperationOutcome", "issue": [issue | {"diagnostics": problem.detail}]}
    return Response(
        msgspec.json.encode(said),
        status_code=400 if problem.status == 422 else problem.status,
        media_type=MEDIA_TYPE,
        headers=problem_response(problem).headers,
    )


def bundle(now: datetime, links: dict[str, str], total: int | None, entries: list[bytes]) -> Json:
    return sparse(
        resourceType="Bundle",
        type="searchset",
        timestamp=now,
        total=total,
        link=[{"relation": relation, "url": url} for relation, url in links.items()],
        entry=list(map(msgspec.Raw, entries)),
    )


async def streamed(empty: Json, results: Results) -> AsyncIterator[bytes]:
    """Fill an empty Bundle with every page. One that is cut short is not valid JSON."""
    yield msgspec.json.encode(empty).removesuffix(b"}")
    total, more = 0, True
    while more:
        page = await asyncio.to_thread(results.page)
        if page.matches:
            yield (b"," if total else b',"entry":[') + b",".join(page.matches + page.included)
        total, more = total + len(page.matches), page.next is not None
    yield b"]" * bool(total) + b',"total":%d}' % total


def capabilities(base: str, started: datetime) -> Json:
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": started,
        "kind": "instance",
        "software": {"name": "fogward", "version": version("fogward")},
        "implementation": {"description": "A fogward gateway", "url": base},
        "fhirVersion": "4.0.1",
        "format": ["json", "application/fhir+json"],
        "rest": [
            {
                "mode": "server",
                "documentation": "Read-only. A parameter that is not supported is refused.",
                "security": {"description": "Send an API token as `Authorization: Bearer TOKEN`."},
                "resource": [_capability(kind) for kind in KINDS.values()],
            }
        ],
    }


def _capability(kind: Kind) -> Json:
    profiles = sorted({PROFILE + name for name in PROFILES.values()})
    return sparse(
        type=kind.name,
        supportedProfile=profiles if kind.name == "Observation" else None,
        interaction=[{"code": "read"}, {"code": "search-type"}],
        versioning="no-version",
        searchInclude=list(kind.includes),
        searchParam=[
            sparse(name=name, type=each.type, documentation=each.about)
            for name, each in kind.parameters.items()
        ],
        operation=[_EVERYTHING] if kind.name == "Patient" else None,
    )
