"""How each kind of model stands at the hub, and at each of its sites."""

import asyncio
from contextlib import closing
from pathlib import Path

from fogward.analysis.kinds import KINDS, Kind
from fogward.domain.models import Candidate, Received
from fogward.gateway.models.views import (
    MOST_SHOWN,
    CandidateView,
    Models,
    ModelView,
    SiteModel,
    State,
    shipped_view,
)
from fogward.hub.learning import jobs
from fogward.hub.learning.learning import Learning
from fogward.hub.learning.verdicts import TAUGHT_BY
from fogward.hub.site import HubSite
from fogward.security.signing import fingerprint
from fogward.store.site_log import SiteLog


async def at_hub(learning: Learning, sites: dict[str, HubSite]) -> Models:
    """`sites` are by name."""
    received = await asyncio.to_thread(
        lambda: {name: _received(site.path) for name, site in sites.items()}
    )
    views = [await _view(learning, kind) for kind in KINDS.values()]
    for view in views:
        for name, site in sites.items():
            own = [each for each in received[name] if each.model.kind == view.kind]
            if own or view.origin == "hub":
                view.sites.append(_at_site(site.id, name, own, view))
    key = learning.editions.public_key
    return Models(items=views, key=key and fingerprint(key))


async def _view(learning: Learning, kind: Kind) -> ModelView:
    view, editions = shipped_view(kind), learning.editions
    standing, candidates = editions.standing(kind.name), editions.candidates(kind.name)
    if standing:
        package = await asyncio.to_thread(editions.package, standing[0])
        view.previous = standing[1].version if standing[1:] else view.version
        view.version, view.origin = str(standing[0].version), "hub"
        view.since, view.card = standing[0].time, package.card if package else ""
        view.trouble = None if package else "Its files at the hub are damaged. Roll it back."
    view.candidates = [_candidate(each, each in standing[:1]) for each in candidates[:MOST_SHOWN]]
    view.busy = kind.name in learning.waiting
    view.can_retrain = kind.name in TAUGHT_BY and jobs.has_lab() and not view.busy
    if view.busy:
        view.learning = "A candidate is being tried."
    elif kind.name in TAUGHT_BY:
        held, due = learning.counts[kind.name], learning.due_at(kind.name)
        then = f"It retrains at {due:,}." if jobs.has_lab() else jobs.NO_LAB
        view.learning = f"Verdicts so far: {held:,}. {then}"
    return view


def _candidate(candidate: Candidate, in_force: bool) -> CandidateView:
    state: State = "in_force" if in_force else "earlier" if candidate.trial.passed else "refused"
    return CandidateView(
        version=candidate.version,
        time=candidate.time,
        offered_by=candidate.offered_by,
        state="rolled_back" if candidate.withdrawn_by else state,
        note=candidate.withdrawn_by,
        trial=candidate.trial,
    )


def _received(copy: Path) -> list[Received]:
    """Newest first."""
    if not copy.exists():
        return []
    with closing(SiteLog(copy.parent)) as log:
        return sorted(log.queries.current(Received), key=lambda each: -each.serial)


def _at_site(site_id: str, name: str, received: list[Received], view: ModelView) -> SiteModel:
    version = next((each.model.version for each in received if each.state == "kept"), None)
    if version == (view.version if view.origin == "hub" else None):
        return SiteModel(site_id, name, version)
    note = "It has not taken the hub's choice yet."
    for each in received:
        if each.model.version == view.version and each.state == "rolled_back":
            note = f"{each.note} rolled it back there."
        elif each.model.version == view.version and each.state == "unfit":
            note = f"It cannot use the hub's choice: {each.note}."
    return SiteModel(site_id, name, version, note)
