"""A registered function takes the arguments that its signature does."""

import functools

import pytest
import torch

import pyneuro


@pytest.mark.parametrize(
    ("function", "calls", "expected"),
    [
        (lambda a, b: 1 - (1 - a) * (1 - b), "own(0.5, 0.5)", 0.75),
        (lambda a, b=10: a + b, "[own(1), own(1, 2)]", [11, 3]),
        (lambda *parts: sum(parts), "[own(1), own(1, 2, 3)]", [1, 6]),
        (functools.partial(lambda a, b, *, by: (a + b) * by, by=2), "own(1, 2)", 6),
        (torch.hypot, "own(3, 4)", 5),
        (torch.nn.Softsign(), "own(1)", 0.5),
        (lambda a, b: a > b, "own(2, 1) - own(1, 2)", 1),
    ],
)
def test_a_registered_function_takes_its_arity_from_its_signature(ask, function, calls, expected):
    pyneuro.register_function("own", function)
    assert ask(f"h <= {calls}.", "h") == {"h": expected}


@pytest.mark.parametrize(
    ("function", "arity", "cause"),
    [
        (lambda a, b: a, 1, r"\(a, b\) does not take 1"),
        (lambda: 1, None, "one or more positional"),
        (lambda a, *, by: a, None, r"\(a, \*, by\) does not take"),
        (3, None, "not a function"),
    ],
)
def test_one_that_no_rule_could_call_is_refused(function, arity, cause):
    with pytest.raises(pyneuro.ModelError, match=cause):
        pyneuro.register_function("never", function, arity)


@pytest.mark.parametrize("vector", ["[1, 2]", "[1]"])
def test_a_scalar_s_rows_are_not_taken_for_components(build, vector):
    pyneuro.register_function("both", lambda a, b: a * b)
    with pytest.raises(pyneuro.ModelError, match="shape mismatch: both"):
        build(f"h(X) <= both(X, {vector}).")
