"""Codes as people type them, and as apps read them."""

import pyotp
from hypothesis import given
from hypothesis import strategies as st

from fogward.security import codes

SECRET = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
"""The key of RFC 6238's examples, in which the code at second 59 ends in 287082."""


def test_a_code_counts_in_its_step_and_the_two_beside_it():
    found = [codes.step_of(SECRET, "287082", now) for now in (0, 59, 89, 90)]
    assert found == [1, 1, 1, None]


@given(st.lists(st.sampled_from(["", " ", "-", "\u00a0", "\u200e", "\n"]), min_size=6, max_size=6))
def test_what_comes_between_the_digits_is_ignored(gaps):
    assert codes.as_typed("".join(map(str.__add__, "287082", gaps))) == "287082"


@given(st.text(min_size=1, max_size=60).filter(str.strip))
def test_an_app_reads_the_secret_whatever_the_users_name(name):
    assert pyotp.parse_uri(codes.app_address(SECRET, name, "ward.local")).secret == SECRET
