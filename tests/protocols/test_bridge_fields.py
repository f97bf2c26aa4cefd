"""Reading the messages on a site's broker, and listing them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fogward.devices.bridge import catalogue, fields
from fogward.domain.errors import InvalidError


@pytest.mark.parametrize(
    ("payload", "value"),
    [(b"36.6\n", 36.6), (b'"72"', 72), (b"nan", None), (b"ON", True), (b"36,6", "36,6")],
)
def test_a_bare_value(payload, value):
    assert fields.read(payload) == {fields.BARE: value}


@pytest.mark.parametrize(
    ("message", "time"),
    [
        ({"last_seen": "2027-01-15T09:00:00+01:00"}, 1_800_000_000),
        ({"last_seen": 1_800_000_000_500}, 1_800_000_000.5),
        ({"Time": "2027-01-15T09:00:00"}, None),
        ({"Time": "1970-01-01T00:00:09+00:00"}, None),
        ({"time": 5123}, None),
    ],
)
def test_only_a_time_that_can_be_placed_counts(message, time):
    assert fields.time_of(fields.read(json.dumps(message).encode())) == time


_KEYS = st.text("a.\\0", min_size=1, max_size=3)
_TREES = st.recursive(
    st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=6,
)


def _leaves(tree, depth=0):
    if isinstance(tree, int):
        return [tree] * (depth <= 8)
    branches = tree.values() if isinstance(tree, dict) else tree
    return [leaf for branch in branches for leaf in _leaves(branch, depth + 1)]


@given(st.dictionaries(_KEYS, _TREES, max_size=4))
def test_each_number_has_a_field_of_its_own(message):
    assert list(fields.read(json.dumps(message).encode()).values()) == _leaves(message)


@given(st.sampled_from([b"", b'{"a":', b'{"a":' * 3000]), st.binary())
def test_any_bytes_are_read_or_refused(start, rest):
    try:
        found = fields.read(start + rest)
    except InvalidError:
        return
    assert not any(isinstance(value, dict | list) for value in found.values())


def test_the_catalogue_is_bounded_and_never_suggests_a_patients_temperature():
    seen = catalogue.Catalogue()
    found = {"body_temperature": 37, "Temperature": 37} | {f"f{n}": n for n in range(400)}
    for number in range(catalogue.MOST_TOPICS + 5):
        seen.note(f"topic/{number}", found, None)
    topics = seen.topics("")
    assert (len(topics), len(topics[0].fields)) == (catalogue.MOST_TOPICS, catalogue.MOST_FIELDS)
    assert [field.suggestion for field in topics[0].fields[:2]] == [None, "room_temperature"]
