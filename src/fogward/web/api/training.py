"""This site's opting in to its hub's training, and out of it."""

from datetime import datetime
from typing import Annotated

from litestar import delete, get, put
from litestar.params import JSONBody
from msgspec import Meta, Struct

from fogward.domain.errors import NotFoundError
from fogward.domain.federated import MOST_ROWS, TrainingOffer
from fogward.domain.heart import HeartFindings
from fogward.gateway.federated.cohort import too_few
from fogward.web.api.common import Body, Caller, TheGateway

TRAINING = "/api/hub/training"
_MOST_BYTES = 400 * MOST_ROWS


class Labelled(Body, kw_only=True):
    findings: HeartFindings
    ill: bool


class Offering(Body, kw_only=True):
    patients: Annotated[list[Labelled], Meta(min_length=1, max_length=MOST_ROWS)]


class OfferView(Struct, kw_only=True):
    rows: int
    ill: int
    offered: datetime
    answers: int
    """How many of the hub's questions have been answered from it."""
    declines: str | None
    """Why the site will take no part, if it will not."""


@get(TRAINING, action="manage_sync")
async def get_offer(gateway: TheGateway) -> OfferView:
    if gateway.trainer.offer is None:
        raise NotFoundError("this site has not opted in to training")
    return _view(gateway.trainer.offer)


@put(TRAINING, action="manage_sync", request_max_body_size=_MOST_BYTES)
async def opt_in(gateway: TheGateway, who: Caller, data: JSONBody[Offering]) -> OfferView:
    """Let the hub train on a labelled heart table. Its rows stay on this machine."""
    patients = [(each.findings, each.ill) for each in data.patients]
    return await gateway.saved(_view(await gateway.trainer.opt_in(patients, who.name)))


@delete(TRAINING, action="manage_sync")
async def opt_out(gateway: TheGateway, who: Caller) -> None:
    """Take no further part, and delete the gateway's copy of the table."""
    await gateway.trainer.opt_out(who.name)
    await gateway.saved(None)


def _view(offer: TrainingOffer) -> OfferView:
    return OfferView(
        rows=offer.rows,
        ill=offer.ill,
        offered=offer.offered,
        answers=offer.answers,
        declines=too_few(offer.rows, offer.ill),
    )


ROUTES = [get_offer, opt_in, opt_out]
