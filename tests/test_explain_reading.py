"""What a reader gets from `why`: its text, its refusals, and the proofs of discovered rules."""

import math
from pathlib import Path

import pytest

import pyneuro
from pyneuro.errors import GroundingError
from pyneuro.explain.places import whole_once

FAMILY = Path(__file__).parent.parent / "examples" / "kinship" / "family.pl"
RULES = ":- input(x/1, []).  :- weight(w, [1], [init(2)]).  :- activation(identity).\nh(X) <= w * x(X).\n"
data = pyneuro.Data.from_text


def test_text_names_a_folder_once_and_a_vector_of_one_number_as_that_number(write):
    path = write("m.pl", RULES + "top <= h(a).\n3 :: x(a).")
    explanation = pyneuro.Model(path).why(None, "top")
    assert str(explanation).splitlines()[2:] == [
        f"  +6.00  top = 6  {path}:3",
        "  +6.00  | h(a) = 6  m.pl:2",
        "  +6.00  | | x(a) = 3  m.pl:4",
        "Facts by influence:",
        "  +6.00  x(a)  m.pl:4",
    ]
    assert "[6]" not in explanation.to_dot().replace("top = [6]", "")  # the score, as `query` prints it
    assert ">= 6</code>" in explanation.to_html()


def test_files_of_one_name_keep_their_folders():
    places = ["a/m.pl:1, a/d.pl:1", "b/m.pl:2", "a/m.pl:3, a/d.pl:2", "", "row 3"]
    assert list(map(whole_once(places), places)) == [*places[:2], "a/m.pl:3, d.pl:2", *places[3:]]


@pytest.mark.parametrize(
    ("facts", "advice"),
    [
        ("x('P1'). x('P2').", "so name one atom: .*\nP1 is a variable"),
        (":- example(1). x(a). :- example(2). x(a).", "so pick a world with example=: "),
        (":- example(1). x(a). :- example(2). x(b).", "so name one atom and pick a world with example=: "),
    ],
)
def test_a_goal_with_several_answers_is_told_what_it_lacks(facts, advice):
    with pytest.raises(GroundingError, match=advice):
        pyneuro.Model.from_text(RULES).why(data(facts), "h(P1)")


def test_arguments_of_the_wrong_kind_are_named():
    model, facts = pyneuro.Model.from_text(RULES), data("x(a).")
    for ask in model.why, model.why_not:
        for first, second in (model.ground(facts, "h(a)"), "h(a)"), ("h(a)", facts), (facts, ["h(a)"]):
            with pytest.raises(GroundingError, match=f"a Data and then one goal.* {type(first).__name__} "):
                ask(first, second)


@pytest.mark.parametrize("body", ["log(sum(x(_)) + 0.01)", "log(0.01 + sum(x(_)))"])
def test_the_constant_under_a_log_is_its_value_for_zeros(body):
    model = pyneuro.Model.from_text(f":- input(x/1, []). h <= {body}.")
    steps = model.why(data("0.3 :: x(a). 0.1 :: x(b)."), "h").proof.steps
    rise = math.log(0.41 / 0.01)
    assert [step.kind for step in steps] == ["offset", "fact", "fact"]
    assert [step.share for step in steps] == pytest.approx([math.log(0.01), 0.75 * rise, 0.25 * rise], 1e-5)


def test_a_discovered_answer_rests_on_the_edges_of_its_path():
    model = pyneuro.discover("chart", pyneuro.Data.load(FAMILY), restarts=1).model()
    strangers = data("edge(a, b, mother). edge(b, c, mother). edge(a, d, mother). edge(e, c, mother).")
    explanation = model.why(strangers, "relation(a, c)")
    assert "grandmother" in explanation.measure
    assert explanation.proof.steps[0].text == "chart([mother,mother])"
    assert {each.fact for each in explanation.facts} == {"edge(a,b,mother)", "edge(b,c,mother)"}
    assert all(each.influence > 0 for each in explanation.facts)
