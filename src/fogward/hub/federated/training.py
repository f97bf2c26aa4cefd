"""Trains the heart-risk model across a hub's sites, and makes a package of it."""

import asyncio
import re
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from fogward.analysis.heart_risk import MEANING
from fogward.hub.federated.rounds import Rounds, Share
from fogward.hub.hub import Hub
from fogward.models.heart import HeartModel

NAME = "heart-risk-federated"

_CARD = """\
# {name}

{meaning}

## Method
The default Gaussian discriminant, fitted by `fogward hub train` on {time:%Y-%m-%d} from sums that
each site worked out from its own table. No row left a site.

## Data and scores
These are the sites' own figures. Each AUC is the joint model's, over ten folds of that site.

| Site | Patients | Ill | Weight of each patient | AUC |
|---|---|---|---|---|
{sites}

## Limits
- It has not been tested on patients from anywhere else, nor against the model in force.
- The ages run from about {ages[0]:.0f} to {ages[1]:.0f}.
- Its probabilities suit the share who were ill in these tables.
"""


class Trained(Struct, kw_only=True):
    version: str
    sites: list[Share]
    left_out: dict[str, str]
    """Why, by the site's name."""
    files: dict[str, bytes]
    """The package. It is unsigned, and in force nowhere."""


async def train(hub: Hub) -> Trained:
    members = (member for member in hub.members.all if member.digest)
    rounds = Rounds({member.name: hub.site(member.id).link for member in members})
    model, shares = await rounds.run()
    card = _card(model, shares, hub.own.clock.moment())
    version, files = await asyncio.to_thread(_package, model, card)
    return Trained(version=version, sites=shares, left_out=rounds.left_out, files=files)


def _card(model: HeartModel, shares: list[Share], time: datetime) -> str:
    sites = "\n".join(
        f"| {_plain(each.site)} | {each.rows:,} | {each.ill:,} "
        f"| {each.weight:.2f} | {each.auc:.2f} |"
        for each in shares
    )
    return _CARD.format(name=NAME, meaning=MEANING, time=time, sites=sites, ages=model.ages)


def _plain(text: str) -> str:
    return re.sub(r"([\\|<>\[\]*_`])", r"\\\1", " ".join(text.split()))


def _package(model: HeartModel, card: str) -> tuple[str, dict[str, bytes]]:
    with TemporaryDirectory() as folder:
        model.save(Path(folder), NAME, card)
        files = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
        return HeartModel.load(folder).version, files
