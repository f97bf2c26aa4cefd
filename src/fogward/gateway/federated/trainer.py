"""Keeps the table that a site has offered, and answers its hub's rounds from it."""

import asyncio
import hashlib
import io
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from fogward.domain.errors import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    StoreError,
    ThrottledError,
)
from fogward.domain.federated import TrainingOffer
from fogward.domain.heart import COLUMN, HeartFindings
from fogward.domain.time import HOUR, Clock
from fogward.gateway.federated.calls import COUNT, SUM, TRY, Counts, Summed, Summing, Tried, Trying
from fogward.gateway.federated.cohort import Cohort
from fogward.gateway.uplink.link import Link
from fogward.gateway.uplink.uplink import Uplink
from fogward.models.heart import WIDTH, Floats
from fogward.store.store import Store

T = TypeVar("T")

FILE_NAME = "heart-training.npy"
"""Beside the store and not in it, so that neither sync nor a backup can carry a row away."""
MOST_AN_HOUR = 60
_ADULT = 18


class Trainer:
    def __init__(self, store: Store, uplink: Uplink, clock: Clock) -> None:
        self._uplink, self._clock = uplink, clock
        self._offers = store.table(TrainingOffer)
        self._path = store.path.with_name(FILE_NAME)
        self._turn = asyncio.Lock()
        self._asked: deque[float] = deque(maxlen=MOST_AN_HOUR)
        uplink.jobs.append(self._attend)

    @property
    def offer(self) -> TrainingOffer | None:
        offer, enrolment = self._offers.only(), self._uplink.enrolment
        return offer if offer and enrolment and offer.enrolment_id == enrolment.id else None

    async def opt_in(
        self, patients: Sequence[tuple[HeartFindings, bool]], by: str
    ) -> TrainingOffer:
        """Offer a table, in place of any other. Children are left out."""
        if (enrolment := self._uplink.enrolment) is None:
            raise ConflictError("this gateway is not enrolled with a hub; join one first")
        table = await asyncio.to_thread(_table, patients)
        async with self._turn:
            digest = await asyncio.to_thread(_save, table, self._path)
            if before := self._offers.only():
                self._offers.change(before, "replaced", by, withdrawn=True)
            offer = TrainingOffer(
                enrolment_id=enrolment.id,
                digest=digest,
                rows=len(table),
                ill=int(table[:, -1].sum()),
                offered=self._clock.moment(),
            )
            return self._offers.put(offer, "offered", by)

    async def opt_out(self, by: str) -> None:
        async with self._turn:
            if offer := self._offers.only():
                self._offers.change(offer, "withdrawn", by, withdrawn=True)
            await asyncio.to_thread(self._path.unlink, missing_ok=True)

    async def _attend(self, link: Link) -> None:
        link.answer(COUNT, self._count)
        link.answer(SUM, self._sum)
        link.answer(TRY, self._try)

    async def _count(self, _: None) -> Counts:
        offer_id = self._standing().id
        return await self._answer(offer_id, lambda cohort: cohort.count(offer_id))

    async def _sum(self, asked: Summing) -> Summed:
        return await self._answer(asked.offer_id, lambda cohort: cohort.sum(asked))

    async def _try(self, asked: Trying) -> Tried:
        return await self._answer(asked.offer_id, lambda cohort: cohort.try_out(asked))

    async def _answer(self, offer_id: str, work: Callable[[Cohort], T]) -> T:
        now = self._clock.steady()
        if len(self._asked) == MOST_AN_HOUR and now - self._asked[0] < HOUR:
            raise ThrottledError(f"it answers {MOST_AN_HOUR} questions an hour, and has had them")
        self._asked.append(now)
        async with self._turn:
            offer = self._standing()
            if offer.id != offer_id:
                raise ConflictError("its table was replaced during the training")
            answer = await asyncio.to_thread(lambda: work(_load(self._path, offer.digest)))
            self._offers.change(offer, "answered the hub", answers=offer.answers + 1)
            return answer

    def _standing(self) -> TrainingOffer:
        if self.offer is None:
            raise ForbiddenError("it has not opted in")
        return self.offer


def _table(patients: Sequence[tuple[HeartFindings, bool]]) -> Floats:
    """Return [patient, input], with the label in a last column."""
    table = np.empty((len(patients), WIDTH + 1))
    for at, (findings, ill) in enumerate(patients):
        try:
            table[at] = [*findings.row(), ill]
        except InvalidError as error:
            raise InvalidError(f"patient {at + 1}: {error}") from None
    empty = np.isnan(table[:, :WIDTH]).all(axis=1)
    return table[~empty & ~(table[:, COLUMN["age"]] < _ADULT)]


def _save(table: Floats, path: Path) -> str:
    content, draft = io.BytesIO(), path.with_suffix(".new")
    np.save(content, table)
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(content.getvalue())
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise StoreError(f"the table could not be saved: {error.strerror}") from None
    return hashlib.sha256(content.getvalue()).hexdigest()


def _load(path: Path, digest: str) -> Cohort:
    content = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != digest:
        raise NotFoundError("its table is missing or damaged, and must be offered again")
    table = np.load(io.BytesIO(content))
    return Cohort(table[:, :WIDTH], table[:, WIDTH] == 1)
