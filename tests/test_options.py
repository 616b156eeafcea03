"""The checks that every option goes through."""

import math
import re

import pytest

from pyneuro.errors import DataError, TrainingError
from pyneuro.options import POSITIVE, at_least, between, one_of, require, whole


@pytest.mark.parametrize(
    ("allowed", "good", "bad"),
    [
        (at_least(1), [1, 2.5], [0, None, "1", math.nan]),
        (at_least(1).or_none(), [1, None], [0]),
        (whole(0), [0, 3], [-1, 1.0, True, None]),
        (between(0, 0.5), [0, 0.5], [-0.1, 0.6, math.nan]),
        (POSITIVE, [1e-9], [0, math.inf, math.nan]),
        (one_of({"a": 1, "b": 2}), ["b"], ["c", ["a"]]),
    ],
)
def test_only_a_bad_value_is_refused_and_by_name(allowed, good, bad):
    for value in good:
        require(allowed, size=value)
    for value in bad:
        with pytest.raises(TrainingError, match=f"^size must be .*, not {re.escape(repr(value))}$"):
            require(allowed, other=good[0], size=value)


def test_the_caller_chooses_the_error():
    with pytest.raises(DataError, match="width must be at least 1, not 0"):
        require(at_least(1), DataError, width=0)
