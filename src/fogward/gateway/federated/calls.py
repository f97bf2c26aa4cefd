"""The rounds of federated training. These types are all that crosses the link."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from fogward.domain.federated import FEWEST_IN_A_SUM, FEWEST_ROWS, MOST_ROWS
from fogward.gateway.uplink.link import Call
from fogward.models.heart import WIDTH, Floats
from fogward.models.heart_sums import PAINS, Curves, Sums

_SUMS, _ERROR = 4 * WIDTH + 2 * WIDTH**2, (WIDTH + 1) ** 2

# The bounds also refuse NaN.
_Number = Annotated[float, Meta(ge=-1e12, le=1e12)]
_Id = Annotated[str, Meta(max_length=64)]
_Age = Annotated[int, Meta(ge=0, le=130)]
_Two = tuple[_Number, _Number]
Pain = Annotated[list[_Number], Meta(min_length=2 * PAINS, max_length=2 * PAINS)]
Flat = Annotated[list[_Number], Meta(min_length=_SUMS, max_length=_SUMS)]


class Counts(Struct, kw_only=True):
    offer_id: _Id
    """Later questions name it, so that one training never mixes two tables."""
    rows: Annotated[int, Meta(ge=FEWEST_ROWS, le=MOST_ROWS)]
    ill: Annotated[int, Meta(ge=FEWEST_IN_A_SUM, le=MOST_ROWS)]
    ages: tuple[_Age, _Age] | None
    """The range, rounded inwards, since its ends are single patients."""
    pain: Pain


class Summing(Struct, kw_only=True):
    offer_id: _Id
    pain: Pain
    """Added over the sites. It fixes the curves."""


class Summed(Struct):
    sums: Flat


class Trying(Summing, kw_only=True):
    total: Flat
    weight: Annotated[float, Meta(gt=0, le=1)]
    """With which this site's sums stand in the total."""
    calibration: _Two
    """The slope and the intercept to try."""


class Tried(Struct, kw_only=True):
    """How the joint model does on the site's patients, each held out of it in turn."""

    gradient: _Two
    curvature: tuple[_Two, _Two]
    """Of their mean log likelihood, by the slope and the intercept."""
    auc: Annotated[float, Meta(ge=0, le=1)]
    error: Annotated[list[_Number], Meta(min_length=_ERROR, max_length=_ERROR)]
    """This site's part of the covariance of the weights."""


COUNT = Call("heart-count", type(None), Counts)
SUM = Call("heart-sum", Summing, Summed)
TRY = Call("heart-try", Trying, Tried)


def flatten(*arrays: Floats) -> list[float]:
    return [number for array in arrays for number in array.ravel().tolist()]


def sums_of(flat: list[float]) -> Sums:
    vectors, squares = np.split(np.array(flat), [4 * WIDTH])
    return Sums(*vectors.reshape(4, WIDTH), *squares.reshape(2, WIDTH, WIDTH))


def curves_of(pain: list[float]) -> Curves:
    return Curves.of(np.reshape(pain, (2, PAINS)))
