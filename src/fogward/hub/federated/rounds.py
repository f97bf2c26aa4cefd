"""Runs the rounds. If a site fails part of the way, they start again without it."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from msgspec import Struct

from fogward.domain.errors import ConflictError, FogwardError
from fogward.gateway.federated import calls
from fogward.gateway.federated.calls import COUNT, SUM, TRY, Counts, Summing, Tried, Trying
from fogward.gateway.uplink.link import Call, Link
from fogward.hub.federated import checks
from fogward.models.heart import WIDTH, Floats, HeartModel
from fogward.models.heart_sums import Sums

Q = TypeVar("Q")
A = TypeVar("A")

FEWEST_SITES = 2
ANSWER_S = 30.0
_MOST_STARTS = 5
_FULL_WEIGHT_ROWS = 500
_CALIBRATING_ROUNDS = 3
_LONGEST_STEP = np.array([0.25, 0.5])
"""Of the slope and of the intercept, which bounds what one site can do to either."""
_LONGEST_CAUSE = 200


class Share(Struct, kw_only=True):
    """A site that a model has learned from, by its own word."""

    site: str
    rows: int
    ill: int
    weight: float
    auc: float
    """Of the joint model there, over ten folds."""


@dataclass
class Rounds:
    """One training. `links` and `left_out` are by the sites' names."""

    links: Mapping[str, Link | None]
    left_out: dict[str, str] = field(default_factory=dict)

    async def run(self) -> tuple[HeartModel, list[Share]]:
        everyone = dict.fromkeys(self.links)
        counts = await self._ask(COUNT, everyone, lambda _, answer: checks.check_counts(answer))
        for _ in range(_MOST_STARTS):
            counts = {site: each for site, each in counts.items() if site not in self.left_out}
            if len(counts) < FEWEST_SITES:
                raise self._failure(f"training takes {FEWEST_SITES} sites, and has {len(counts)}")
            if trained := await self._fit(counts):
                return trained
        raise self._failure(f"sites failed in each of {_MOST_STARTS} starts")

    async def _fit(self, counts: Mapping[str, Counts]) -> tuple[HeartModel, list[Share]] | None:
        weights = _weights(counts)
        pain = calls.flatten(
            np.sum([weights[site] * np.array(each.pain) for site, each in counts.items()], axis=0)
        )
        curves = calls.curves_of(pain)
        summed = await self._ask(
            SUM,
            {site: Summing(offer_id=each.offer_id, pain=pain) for site, each in counts.items()},
            lambda site, answer: checks.check_sums(
                calls.sums_of(answer.sums), counts[site], curves
            ),
        )
        if len(summed) < len(counts):
            return None
        total = Sums.total((weights[site], calls.sums_of(summed[site].sums)) for site in counts)
        flat = calls.flatten(*total)
        rows = {site: weights[site] * each.rows for site, each in counts.items()}
        ill = sum(weights[site] * each.ill for site, each in counts.items())
        line = np.array([1.0, np.log(ill / (sum(rows.values()) - ill))])
        for _ in range(_CALIBRATING_ROUNDS):
            questions = {
                site: Trying(
                    offer_id=each.offer_id,
                    pain=pain,
                    total=flat,
                    weight=weights[site],
                    calibration=line.tolist(),
                )
                for site, each in counts.items()
            }
            tried = await self._ask(
                TRY, questions, lambda site, answer: checks.check_trial(answer, counts[site])
            )
            if len(tried) < len(counts):
                return None
            line += _step(tried, rows)
        shares = [
            Share(
                site=site, rows=each.rows, ill=each.ill, weight=weights[site], auc=tried[site].auc
            )
            for site, each in counts.items()
        ]
        ages = [age for each in counts.values() for age in each.ages or ()]
        if not ages:
            raise self._failure("no site's table has the patients' ages")
        error = np.sum([each.error for each in tried.values()], axis=0).reshape(WIDTH + 1, -1)
        model = replace(total.discriminant(curves), calibration=line, error=line[0] ** 2 * error)
        return HeartModel(model, np.array([min(ages), max(ages)], float)), shares

    async def _ask(
        self, call: Call[Q, A], questions: Mapping[str, Q], check: Callable[[str, A], None]
    ) -> dict[str, A]:
        """Return the answers that came in time, and passed."""

        async def ask(site: str) -> A | None:
            try:
                if (link := self.links[site]) is None:
                    raise ConflictError("it is not linked")
                async with asyncio.timeout(ANSWER_S):
                    answer = await link.call(call, questions[site])
                check(site, answer)
                return answer
            except TimeoutError:
                self.left_out[site] = f"it did not answer within {ANSWER_S:g} s"
            except FogwardError as error:
                cause = str(error)[:_LONGEST_CAUSE]
                self.left_out[site] = "".join(filter(str.isprintable, cause))
            return None

        answers = zip(questions, await asyncio.gather(*map(ask, questions)), strict=True)
        return {site: answer for site, answer in answers if answer is not None}

    def _failure(self, what: str) -> ConflictError:
        causes = (f"{site}: {cause}" for site, cause in sorted(self.left_out.items()))
        return ConflictError("\n  ".join([what, *causes]))


def _weights(counts: Mapping[str, Counts]) -> dict[str, float]:
    """Nobody can check a site's size, so a large one weighs no more than the others together."""
    total = sum(each.rows for each in counts.values())
    return {
        site: min(1.0, max(_FULL_WEIGHT_ROWS, total - each.rows) / each.rows)
        for site, each in counts.items()
    }


def _step(tried: Mapping[str, Tried], rows: Mapping[str, float]) -> Floats:
    """Return Newton's step towards the calibration that suits all the held-out patients."""
    gradient = np.sum([rows[site] * np.array(tried[site].gradient) for site in rows], axis=0)
    curvature = np.sum([rows[site] * np.array(tried[site].curvature) for site in rows], axis=0)
    return np.asarray(np.linalg.lstsq(curvature, gradient)[0].clip(-_LONGEST_STEP, _LONGEST_STEP))
