"""Reading who was ill from a heart table."""

import pytest

from fogward.devices.files.heart.labelled import read_labelled
from fogward.domain.errors import InvalidError


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "table.csv").write_text(text)
        return read_labelled(tmp_path / "table.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "age,chol,disease\n50,200,1\n60,210,0\n70,220,\n",
        "Referrals\n\nAGE;Chol;Heart Disease\nyears;mg/dL;\n50;200;Yes\n\n60;210;no\n70;220;?\n",
        "num\tage\n3.0\t50\n0\t60\nNA\t70\n",
        "\n".join(f"{age},1,4,145,233,1,2,150,0,2.3,3,0,6,{n}" for age, n in ["52", "60", "7?"]),
    ],
)
def test_labels_as_people_save_them(read, text):
    table = read(text)
    assert (table.labels, table.usable(), table.ignored) == ([True, False, None], [0, 1], [])


def test_a_patients_last_labelled_row_counts(read):
    assert read("id,age,label\na,50,0\nb,60,1\na,51,1\na,52,\n,70,0\n").usable() == [1, 2, 4]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("age,target\n50,1\n", {}, "name it with --label"),
        ("age,disease\n50,1\n", {"label": "cad"}, "no column is named 'cad'"),
        ("age,disease\n50,1\n60,maybe\n", {}, "line 3: a label must be"),
        ("age,disease\n50,0.5\n", {}, "line 2: a label must be"),
    ],
)
def test_a_doubtful_label_is_refused(read, text, options, cause):
    with pytest.raises(InvalidError, match=cause):
        read(text, **options)
