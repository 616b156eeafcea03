"""Weights are used only with the rules, constants and column types that they were trained with."""

from pathlib import Path

import pytest
from user_support import LINE, refusal, save, save_table, succeeds, values

import pyneuro
from pyneuro import Data, DataError, Model, WeightsError

pytestmark = pytest.mark.usefixtures("empty_folder")

RULES = """:- use_module(sizes).
:- input(x/1, []). :- input(edge/2). :- input(big/1). :- output(y/1, regression).
:- weight(w, []). :- weight(k, [], [fixed, init(2)]). :- weight(shown, [], [fixed, init(10)]).
:- assertz(bonus(1)). :- activation(percent/1, identity).
limit(3).
near(A, B) :- edge(A, B), limit(L), B < L.
big(A) :- edge(A, B), is_large(B).
h(A) <= w * x(A).
h(A) <= k, big(A).
y(A) <= sum(h(B) for near(A, B)), h(A), C, call(bonus, C).
percent(A) <= shown * y(A).
"""
SIZES = ":- module(sizes, [is_large/1]).\nis_large(N) :- N > 1.\n"
DATA = "1 :: x(1). 2 :: x(2). edge(1, 2). edge(2, 1). 3 :: y(1). 1 :: y(2)."


@pytest.fixture
def trained(empty_folder, request):
    name = f"sizes_{abs(hash(request.node.name))}"  # a module belongs to the process
    save(f"{name}.pl", SIZES.replace("sizes", name))
    save("m.pl", RULES.replace("sizes", name))
    model = Model("m.pl")
    pyneuro.train(model, Data.from_text(DATA), epochs=2)
    model.save("w")
    return model


def edited(old, new):
    [path] = [path for path in Path().glob("*.pl") if old in path.read_text()]
    path.write_text(path.read_text().replace(old, new))
    return Model("m.pl")


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("w * x(A)", "-w * x(A)", "h/1"),
        ("sum(h(B)", "max(h(B)", "y/1"),
        ("percent(A) <=", "h(A) <= 1, edge(A, _).\npercent(A) <=", "h/1"),
        ("B < L", "B =< L", "near/2"),
        ("limit(3)", "limit(4)", "limit/1"),
        ("is_large(B)", "is_large(A), B > 0", "big/1"),
        ("N > 1", "N > 0", "is_large/1"),
        ("bonus(1)", "bonus(2)", "bonus/1"),
        ("init(2)", "init(3)", "the init of k"),
        ("weight(w, [])", "weight(w, [], [fixed, init(1)])", "the init of w"),
        ("limit(3).", "limit(3). :- activation(relu).", "h/1"),
        ("limit(3).", "limit(3). :- combine(h/1, max).", "h/1"),
    ],
)
def test_a_change_under_what_was_trained_is_refused_unless_it_is_meant(trained, old, new, named):
    model = edited(old, new)
    with pytest.raises(WeightsError, match=f"changed: {named}. .*reuse"):
        model.load("w")
    model.load("w", reuse=True)
    assert model.weights["w"].item() == (1 if named == "the init of w" else trained.weights["w"].item())
    assert model.weights["k"].item() == (3 if named == "the init of k" else 2)


@pytest.mark.parametrize(
    ("old", "new", "factor"),
    [
        ("h(A) <= w * x(A).", "% a comment\nh(Node) <=\n    w*x(Node).", 10),
        ("h(A) <= w * x(A).\nh(A) <= k, big(A).", "h(A) <= k, big(A).\nh(A) <= w * x(A).", 10),
        ("weight(w, [])", "weight(w, [], [init(5)])", 10),
        ("weight(w, [])", "weight(w, [], [fixed])", 10),
        ("N > 1.", "N > 1.\nis_small(0).", 10),
        ("limit(3).", "limit(3). 5 :: x(7). 1 :: y(7).", 10),
        ("shown * y(A)", "2 * shown * y(A)", 20),
        ("init(10)", "init(100)", 100),
        ("shown * y(A).", "more * y(A). :- weight(more, [], [fixed, init(7)]).", 7),
    ],
)
def test_other_changes_are_fine(trained, old, new, factor):
    score = values(trained, Data.from_text(DATA), "y(1)")["y(1)"]
    model = edited(old, new)
    model.load("w")
    assert values(model, Data.from_text(DATA), "percent(1)") == {"percent(1)": pytest.approx(factor * score)}


def test_every_command_refuses_and_can_reuse():
    save("m.pl", LINE), save_table("x.csv", "id,v", [(1, 2)]), save("y.pl", "2 :: y(1).")
    succeeds("train m.pl x.csv y.pl --epochs 1 --out w")
    save("edited.pl", LINE.replace("<= w", "<= -w")), save("renamed.pl", LINE.replace("y", "z"))
    for command in ("query -q y(1)", "explain -q y(1)", "test", "sql --dialect duckdb"):
        assert "y/1" in refusal(f"{command} edited.pl x.csv y.pl --weights w")
        succeeds(f"{command} edited.pl x.csv y.pl --weights w --reuse-weights")
    assert "--reuse-weights" in refusal("query renamed.pl x.csv -q z(1) --weights w")


def test_reuse_takes_what_fits_and_names_the_rest(caplog):
    old = Model.from_text(":- weight(a, [2]). :- weight(b, [2]). :- weight(c, []). h <= a * b * c.", seed=1)
    new = Model.from_text(":- weight(a, [2]). :- weight(b, []). :- weight(d, []). h <= a * b * d.")
    old.save("w")
    first = new.weights["b"].item()
    new.load("w", reuse=True)
    assert new.weights["a"].equal(old.weights["a"]) and new.weights["b"].item() == first
    assert "keep their own: b, d" in caplog.text


GRADES = """:- input(item/2). :- output(sold/1, binary). :- weight(of(_), []).
sold(I) <= of(Grade), item(I, Grade).
"""


@pytest.fixture
def grades(empty_folder):
    save("m.pl", GRADES), save("labels.pl", "1 :: sold(0). 0 :: sold(1). 1 :: sold(2).")
    save_table("old/item.csv", "id,grade", [(0, 1), (1, 2), (2, "X")])
    save_table("new/item.csv", "grade,id", [(1, 0), (2, 1), (2, 2)])
    succeeds("train m.pl old labels.pl --epochs 3 --out w")


def test_a_column_is_read_as_it_was_in_training(grades):
    for command, score in (("query", "value"), ("explain", "score")):
        old, new = (
            succeeds(f"{command} m.pl {d} --weights w -q sold(1) --json").json for d in ("old", "new")
        )
        assert new[0][score] == old[0][score] != 0.5


def test_a_graph_that_was_read_with_other_types_is_refused(grades):
    save_table("new/item.csv", "id,grade", [(0, 1), (1, 2), (2, 2)])
    succeeds("ground m.pl new labels.pl --out g")
    assert "grade:text" in refusal("test g --weights w")
    model = Model("m.pl")
    graph = model.ground(Data.load("new"), "sold(I)")
    model(graph), model.load("w")
    with pytest.raises(DataError, match="grade of item/2 as integer"):
        model(graph)
