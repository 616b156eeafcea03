"""`why` of a probability and the most probable world, against enumeration; and both at the prompt."""

import math
import subprocess
import sys
from itertools import product

import pytest
from user_support import save, succeeds

import pyneuro
from pyneuro import Data, GroundingError, Model

TEXT = """:- weight(w, [], [init(0.4)]).
0.3 :: a.  sigmoid(w) :: b.  1.0 :: c.  0.2 :: d(1) ; 0.45 :: d(2).  0.6 :: e.
q :- a, c, \\+ d(1).
q :- b, d(_).
seen :- e ; a, b.
"""
CHOICES = [
    {"a": 0.3, "\\+a": 0.7},
    {"b": 1 / (1 + math.exp(-0.4)), "\\+b": 1 / (1 + math.exp(0.4))},
    {"c": 1.0, "\\+c": 0.0},
    {"d(1)": 0.2, "d(2)": 0.45, "\\+(d(1);d(2))": 0.35},
    {"e": 0.6, "\\+e": 0.4},
]


def holds(world):
    return {"a", "c"} <= world and "d(1)" not in world or ("b" in world and bool({"d(1)", "d(2)"} & world))  # noqa: RUF021


def is_seen(world):
    return "e" in world or {"a", "b"} <= world


def weighted_worlds(choices):
    return [
        ({name for name, _ in each}, math.prod(p for _, p in each))
        for each in product(*map(dict.items, choices))
    ]


def chance(choices, given):
    worlds = [(world, weight) for world, weight in weighted_worlds(choices) if given(world)]
    return sum(weight for world, weight in worlds if holds(world)) / sum(weight for _, weight in worlds)


@pytest.mark.parametrize("learnt", [True, False])
@pytest.mark.parametrize(("goal", "given"), [("q", lambda _: True), ("prob(q, seen)", is_seen)])
def test_a_facts_effect_is_that_of_fixing_its_choice(goal, given, learnt):
    text = TEXT if learnt else TEXT.replace("sigmoid(w)", str(CHOICES[1]["b"]))
    found = Model.from_text(text).double().why(None, goal)
    assert found.score == pytest.approx(chance(CHOICES, given)) == found.probabilities[0].value
    assert {each.fact for each in found.facts} == {"a", "b", "c", "d(1)", "d(2)", *["e"] * (goal != "q")}
    for each in found.facts:
        (own,) = (choice for choice in CHOICES if each.fact in choice)
        rest = [choice for choice in CHOICES if choice is not own]
        others = {name: weight or 1 for name, weight in own.items() if name != each.fact}
        assert each.if_true == pytest.approx(chance([*rest, {each.fact: 1}], given))
        assert each.if_false == pytest.approx(chance([*rest, others], given))
    sizes = [round(abs(each.effect), 9) for each in found.facts]
    assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize(
    ("evidence", "given"),
    [("q, seen", lambda w: holds(w) and is_seen(w)), ("q, \\+ seen", lambda w: holds(w) and not is_seen(w))],
)
def test_the_most_probable_world_is_the_best_of_all(evidence, given):
    worlds = [each for each in weighted_worlds(CHOICES) if given(each[0])]
    best, weight = max(worlds, key=lambda each: each[1])
    found = pyneuro.most_probable(Model.from_text(TEXT).double(), evidence=evidence)
    assert set(found.facts) == best
    assert found.probability == pytest.approx(weight / sum(each for _, each in worlds))


def test_no_world_is_the_most_probable_of_impossible_evidence():
    with pytest.raises(GroundingError, match="impossible"):
        pyneuro.most_probable(Model.from_text(TEXT), evidence="\\+ c")


def test_a_rule_without_a_probability_keeps_its_proof():
    model = Model.from_text(TEXT + ":- input(x/1, []). h(X) <= 2 * x(X).\ng <= prob(a) + prob(e).")
    assert "Shares of its" in str(model.why(Data.from_text("3 :: x(k)."), "h(k)"))
    assert [each.facts[0].fact for each in model.why(None, "g").probabilities] == ["a", "e"]


def test_the_command_writes_text_json_a_page_and_a_picture(empty_folder):
    save("m.pl", "0.3 :: '<b>'.  0.5 :: c :- '<b>'.")
    printed = succeeds("explain m.pl -q c --html why.html --dot why.dot").stdout
    assert "+0.500  '<b>'  0.5 if true, 0 if not  m.pl:1" in printed
    assert "(c:-'<b>')  0.3 if true" in printed
    page = (empty_folder / "why.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>&#39;" not in page
    assert "0.5 if true" in (empty_folder / "why.dot").read_text()
    assert succeeds("explain m.pl -q c --json").json[0]["probabilities"][0]["facts"][0][
        "if_true"
    ] == pytest.approx(0.5)


def test_rules_come_and_go_at_the_prompt(empty_folder):
    save(
        "m.pl",
        text := ":- weight(w, [], [init(2)]).  :- activation(identity).\n0.5 :: a.\nq <- a.\nh(x) <= w.\n",
    )
    goals = [
        "add_rule([0.5 :: b, (q :- b)]), prob(q, X)",
        "remove_rule((q :- a)), prob(q, \\+ a, X)",
        "add_rule((h(Y) <= prob(q), member(Y, [x]))), score(h(x), X)",
        "remove_rule((h(_) <= w)), score(h(x), X)",
        "catch(remove_rule(0.5 :: b), _, true), prob(q, X)",  # q needs b, so nothing changes
        "catch(remove_rule(nothing), error(pyneuro(X), _), true)",
        "most_probable([q], X, _)",
        "reload_model, score(h(x), X)",
    ]
    typed = "".join(f"\\+ \\+ ({goal}, format('found ~w~n', [X])).\n" for goal in goals)
    command = [sys.executable, "-m", "pyneuro", "repl", "m.pl"]
    printed = subprocess.run(command, input=typed, capture_output=True, text=True, check=True).stdout
    found = [line.partition("found ")[2] for line in printed.splitlines() if "found " in line]
    assert [float(each) for each in (*found[:5], found[7])] == pytest.approx([0.75, 0.5, 2.5, 0.5, 0.5, 2])
    assert found[5:7] == ["the model's own text has no clause nothing", "[b]"]
    assert (empty_folder / "m.pl").read_text() == text
