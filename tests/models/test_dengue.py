import numpy as np
import pytest

from fogward.domain.errors import InvalidError
from fogward.models import dengue, packages
from fogward.models.cnn_tlstm import transformed_gate


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("dengue", {"centre": np.ones(3)}),
        ("dengue", {"intercept": np.full(2, np.nan)}),
        ("dengue-paper", {"mean": np.ones(3)}),
    ],
)
def test_numbers_that_do_not_fit_are_refused(tmp_path, name, change):
    package = packages.load(packages.SHIPPED / name, dengue.KIND)
    arrays, card = package.arrays, package.card
    packages.save(tmp_path, dengue.KIND, name, arrays | change, card)
    with pytest.raises(InvalidError, match="is damaged"):
        dengue.load(str(tmp_path))


def test_the_transformed_gate_falls_as_the_usual_one_rises():
    assert transformed_gate(np.array([-50, 0, 50])) == pytest.approx([1, 0.538, 0.238], abs=1e-3)
