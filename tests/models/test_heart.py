import numpy as np
import pytest

from fogward.domain.errors import InvalidError
from fogward.models import packages
from fogward.models.heart import KIND, SHIPPED, HeartModel


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("heart-risk", {"shift": np.ones(12)}),
        ("heart-risk", {"error": np.full((14, 14), np.nan)}),
        ("heart-risk", {"ages": np.ones(3)}),
        ("heart-risk-paper", {"network.dense.w": np.ones((3, 5))}),
    ],
)
def test_numbers_that_do_not_fit_are_refused(tmp_path, name, change):
    package = packages.load(packages.SHIPPED / name, KIND)
    arrays, card = package.arrays, package.card
    packages.save(tmp_path, KIND, name, arrays | change, card)
    with pytest.raises(InvalidError, match="is damaged"):
        HeartModel.load(str(tmp_path))


@pytest.mark.parametrize("name", SHIPPED.values())
def test_a_card_names_those_who_recorded_the_data(name):
    card = packages.load(packages.SHIPPED / name, KIND).card
    assert all(word in card for word in ("Detrano", "Janosi", "Steinbrunn", "Pfisterer", "CC BY"))
