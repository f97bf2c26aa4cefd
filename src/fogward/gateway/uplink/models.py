"""A gateway asks its hub for new models. The hub pushes nothing, so a refusal stays one."""

import asyncio
import logging
from typing import Annotated

from msgspec import Meta, Struct

from fogward.domain.errors import FogwardError, NotFoundError
from fogward.domain.models import Candidate, Signed
from fogward.domain.time import MINUTE
from fogward.gateway.models.shelf import Shelf
from fogward.gateway.uplink.link import Call, Link, LinkError
from fogward.gateway.uplink.uplink import Uplink
from fogward.models.packages import Files

logger = logging.getLogger(__name__)

RETRY_S = MINUTE
_PAUSE_S = 0.2


class Offer(Struct, kw_only=True):
    revision: int
    key: Annotated[str, Meta(max_length=1000)]
    editions: Annotated[list[Signed], Meta(max_length=100)]


MODELS = Call("models", int, Offer)
"""Answered as soon as the hub's revision is another than this one."""
MODEL_FILES = Call("model files", str, Files)
"""By the candidate's id."""


class Updates:
    def __init__(self, shelf: Shelf, uplink: Uplink) -> None:
        self._shelf, self._uplink = shelf, uplink

    async def follow(self, link: Link) -> None:
        """Keep up with the hub for as long as a link lasts. No fault here may cut that link."""

        async def fetch(model: Candidate) -> Files:
            return await link.call(MODEL_FILES, model.id)

        enrolment, revision = self._uplink.enrolment, -1
        while enrolment:
            try:
                offer = await link.call(MODELS, revision)
                await self._shelf.take(enrolment.id, offer.key, offer.editions, fetch)
                revision = offer.revision
                await asyncio.sleep(_PAUSE_S)
            except (LinkError, NotFoundError):  # The second is a hub too old to have models.
                return
            except Exception as error:
                known = isinstance(error, FogwardError)
                logger.error("Models could not be updated: %s.", error, exc_info=not known)
                await asyncio.sleep(RETRY_S)
