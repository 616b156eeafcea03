"""`why_not`: each rule's first goal that fails."""

import pytest

import pyneuro
from pyneuro.errors import GroundingError

RULES = """:- input(edge/2).  :- input(x/1, []).  :- input(age/2).
h(X) <= x(Y), edge(X, Y).
h(X) <= A, A > 60, age(X, A).
h(root) <= 1.
top(X) <= h(X), \\+ edge(_, X).
loop(X) <= loop(X).
far(X) <= x(Z), edge(X, Y), edge(Y, Z)."""
FACTS = "edge(a, gone). age(a, 30). edge(c, b). edge(b, d). 1 :: x(d). edge(e, gone). edge(e, a)."


@pytest.mark.parametrize(
    ("goal", "lines"),
    [
        ("h(a)", ["3: x(gone) fails", "4: 30>60 fails", "5: the head does not match"]),
        ("top(b)", ["6: \\+edge(_,b) fails"]),
        (
            "top(z)",
            ["6: h(z) fails", "  3: edge(z,_) fails", "  4: age(z,_) fails", "  5: the head does not match"],
        ),
        ("loop(a)", ["7: loop(a) fails"]),
        ("loop(X)", ["7: loop(_) fails"]),
        ("far(e)", ["8: x(gone) fails"]),  # through a, which gets further than through gone
    ],
)
def test_failing_goals(build, goal, lines):
    text = str(build(RULES).why_not(pyneuro.Data.from_text(FACTS), goal))
    assert [line[2:].replace("<model>:", "") for line in text.splitlines()[1:]] == lines


def test_a_missing_fact(build):
    assert str(build(RULES).why_not(None, "x(a)")) == "x(a) has no proof: there is no such fact"


def test_the_world_that_gets_furthest_is_chosen(build):
    data = pyneuro.Data.from_text(":- example(one). edge(b, c). :- example(two). edge(a, gone).")
    failure = build(RULES).why_not(data, "top(a)")
    assert (failure.example, failure.rules[0].rules[0].goal) == ("two", "x(gone)")
    assert build(RULES).why_not(data, "top(a)", example="one").rules[0].rules[0].goal == "edge(a,_)"


def test_a_goal_with_a_proof_is_refused(build):
    with pytest.raises(GroundingError, match=r"h\(X\) has a proof, so ask why: h\(b\), h\(root\)"):
        build(RULES).why_not(pyneuro.Data.from_text(FACTS), "h(X)")
