"""How each kind of model stands, in one shape for a gateway and for a hub."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from fogward.analysis.kinds import KINDS, Kind
from fogward.domain.errors import FogwardError
from fogward.domain.models import Received, Trial
from fogward.gateway.models.in_use import SETTINGS
from fogward.gateway.models.shelf import Shelf
from fogward.models import packages
from fogward.security.signing import fingerprint

MOST_SHOWN = 20

State = Literal["in_force", "earlier", "refused", "rolled_back", "withdrawn", "unfit"]


class CandidateView(Struct, kw_only=True):
    version: str | None
    """None for an attempt that made no model."""
    time: datetime
    offered_by: str | None
    """None if it was trained on verdicts."""
    state: State
    note: str | None = None
    """Who rolled it back, or why it is unfit."""
    trial: Trial


class SiteModel(Struct):
    site_id: str
    name: str
    version: str | None
    """None is a model of the site's own: the one that it shipped with, or that it has chosen."""
    note: str | None = None
    """Why that is not the hub's."""


class ModelView(Struct, kw_only=True):
    kind: str
    title: str
    version: str
    origin: Literal["shipped", "hub", "setting"] = "shipped"
    since: datetime | None = None
    card: str
    previous: str | None = None
    """What rolling back would put in force."""
    trouble: str | None = None
    candidates: list[CandidateView] = []
    """Newest first."""
    learning: str | None = None
    """At a hub: what it is doing about this model, or what it lacks."""
    busy: bool = False
    can_retrain: bool = False
    sites: list[SiteModel] = []


class Models(Struct, kw_only=True):
    items: list[ModelView]
    next: None = None
    key: str | None
    """The fingerprint of the key that models are signed with."""

    def of(self, kind: str) -> ModelView:
        return next(each for each in self.items if each.kind == kind)


def shipped_view(kind: Kind) -> ModelView:
    shipped = kind.shipped
    return ModelView(kind=kind.name, title=kind.title, version=shipped.version, card=shipped.card)


def on_shelf(shelf: Shelf) -> Models:
    """The first call reads the shipped packages, so make it on a thread."""
    items = [_view(shelf, kind) for kind in KINDS.values()]
    return Models(items=items, key=shelf.key and fingerprint(shelf.key))


def _view(shelf: Shelf, kind: Kind) -> ModelView:
    view, kept, trouble = shipped_view(kind), shelf.kept(kind.name), shelf.trouble(kind.name)
    view.trouble = trouble[1] if trouble else None
    if setting := shelf.in_use.settings.get(kind.name):
        kept, view.origin, view.version, view.card = [], "setting", setting, ""
        words = {"paper": f"{kind.shipped_as}-paper"}
        try:
            package = packages.choose(setting, words, kind.name)
            view.version, view.card = package.version, package.card
        except FogwardError as error:
            view.trouble = f"{SETTINGS[kind.name]} is wrong: {error}."
    elif kept:
        view.previous = kept[1].model.version if kept[1:] else view.version
        view.version, view.card = str(kept[0].model.version), kept[0].card
        view.origin, view.since = "hub", max(each.time for each in _changes(shelf, kept[0]))
    shown = shelf.received(kind.name)[:MOST_SHOWN]
    view.candidates = [_candidate(each, each in kept[:1]) for each in shown]
    return view


def _changes(shelf: Shelf, in_force: Received) -> list[Received]:
    """A model comes into force when it arrives, and again when a later one is taken back."""
    later = shelf.received(in_force.model.kind)
    return [each for each in later if each.serial >= in_force.serial and each.card] or [in_force]


def _candidate(received: Received, in_force: bool) -> CandidateView:
    model, state = received.model, received.state
    return CandidateView(
        version=model.version,
        time=model.time,
        offered_by=model.offered_by,
        state=state if state != "kept" else "in_force" if in_force else "earlier",
        note=received.note,
        trial=model.trial,
    )
