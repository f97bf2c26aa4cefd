"""Renders a page for the caller's role, and serves the files that pages use."""

import hashlib
from http import HTTPStatus
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from litestar import MediaType, Response
from litestar.datastructures import CacheControlHeader
from litestar.response import Redirect
from litestar.static_files import create_static_files_router

from fogward.analysis import dengue
from fogward.analysis.heart_risk import MEANING
from fogward.domain import dengue as fever
from fogward.domain.errors import NotFoundError
from fogward.domain.examinations import OUTCOMES
from fogward.domain.heart import INPUTS, TESTS
from fogward.domain.home import SYMPTOMS
from fogward.domain.measures import ALL_MEASURES, MEASURES, OTHER_MEASURES
from fogward.domain.time import DAY
from fogward.gateway.reports.words import ALARM_TITLES
from fogward.security.accounts import csrf_token
from fogward.web import access
from fogward.web.api.common import Request
from fogward.web.problems import Problem

_HERE = Path(__file__).parents[1]
_FILES = sorted(path for path in (_HERE / "static").rglob("*") if path.is_file())
ASSETS = [path.relative_to(_HERE / "static").as_posix() for path in _FILES]
# No alarm sounds while a page loads, so browsers keep its files until this address changes.
STATIC = "/static/" + hashlib.sha256(b"".join(map(Path.read_bytes, _FILES))).hexdigest()[:12]
TEMPLATES = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals["symptoms"] = SYMPTOMS
TEMPLATES.globals["sound_outcomes"] = OUTCOMES
TEMPLATES.globals["heart"] = {"inputs": INPUTS, "tests": TESTS, "meaning": MEANING}
TEMPLATES.globals["dengue"] = {
    "inputs": fever.INPUTS,
    "sections": fever.SECTIONS,
    "meaning": dengue.MEANING,
    "words": {
        "classes": dengue.CLASSES,
        "groups": dengue.GROUPS,
        "signs": {name: each.label for name, each in fever.INPUTS.items() if each.choices},
    },
}
_MEASURE_FIELDS = ("label", "unit", "decimals", "lowest", "highest", "choices", "expires_s")
_MEASURES = {
    name: {key: getattr(measure, key) for key in _MEASURE_FIELDS}
    for name, measure in ALL_MEASURES.items()
}
_VITALS = {name: _MEASURES[name] for name in MEASURES}
_OTHERS = {name: _MEASURES[name] for name in OTHER_MEASURES}


def error_page(request: Request, problem: Problem) -> Response[Any]:
    """Explain a problem to a person, or send them to sign in if that is all it needs."""
    refused = problem.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
    if refused and access.phone_of(request) and not access.identify(request):
        return Redirect("/home", status_code=303)
    if refused and request.url.path == "/" and access.controls(request)["view_district"]:
        return Redirect("/district", status_code=303)
    if refused and access.locked_viewer(request):
        return render(request, "locked.html")
    if refused and (user := access.identify(request)) and user.needs_factor:
        return Redirect("/account", status_code=303)
    if problem.status == HTTPStatus.UNAUTHORIZED:
        return Redirect("/sign-in", status_code=303)
    response = render(request, "error.html", problem=problem)
    response.status_code = problem.status
    return response


def render(request: Request, template: str, **context: object) -> Response[str]:
    gateway, user = access.site_of(request), access.identify(request) or access.locked_at(request)
    member = request.state.get("member")
    site = {
        "now": gateway.clock.now(),
        "zone": gateway.site.zone.key,
        "csrf": csrf_token(access.session_secret(request)) if user else "",
        "measures": _VITALS,
        "other_measures": _OTHERS,
        "alarm_titles": ALARM_TITLES,
        "user_id": user and user.id,
        "part": gateway.site.part,
        "copy_of": member and {"id": member.id, "name": member.name},
    }
    html = TEMPLATES.get_template(template).render(
        static=STATIC,
        site=site,
        site_json=msgspec.json.encode(site).decode(),
        simulated=gateway.site.simulated,
        user=user,
        at_site=f"?site={member.id}" if member else "",
        to_review=sum(1 for _ in access.gateway_of(request).accounts.emergencies.unreviewed),
        may=access.controls(request),
        consults=bool(user and user.may("consult")),  # On a site's pages at the hub too.
        **context,
    )
    return Response(html, media_type=MediaType.HTML)


def _only_assets(connection: access.Connection, _: object) -> None:
    """No other path gets as far as the file system, which fails on some."""
    if connection.scope["path"].removeprefix(f"{STATIC}/") not in ASSETS:
        raise NotFoundError("there is no such file")


static_files = create_static_files_router(
    STATIC,
    [_HERE / "static"],
    cache_control=CacheControlHeader(max_age=int(365 * DAY), immutable=True),
    guards=[_only_assets],
    opt={"action": "enter"},
)
