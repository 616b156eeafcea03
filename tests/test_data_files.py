"""Data files: facts, worlds, labels and splits, given or computed."""

import math

import pytest

import pyneuro

MODEL = """
:- input(x/1, []).
:- input(v/1, [2]).
:- input(edge/2).
:- output(y/1, binary).
:- output(kind/1, classes([cat, dog])).
:- output(size/1, regression).
total <= sum(x(_)).
edges <= sum(1), edge(_, _).
pair(X) <= v(X).
y(X) <= x(X).
kind(X) <= v(X).
size(X) <= x(X).
"""


@pytest.fixture
def model(build):
    return build(MODEL)


def values(model, data, *goals):
    return [(a.example, a.query, a.value) for a in model.predict(model.ground(data, queries=list(goals)))]


@pytest.mark.parametrize(
    ("data", "goal", "expected"),
    [
        pytest.param("0.5 :: x(a).  -2 :: x(b).  1.0e1 :: x(c).", "total", 8.5, id="numbers"),
        pytest.param("[0.1, -2] :: v(a).", "pair(a)", [0.1, -2], id="a vector"),
        pytest.param("x(a).", "total", 1, id="a bare fact is worth 1"),
        pytest.param("edge(a, b).  edge(a, b).", "edges", 1, id="a fact twice"),
        pytest.param("3 :: x(a).  3 :: x(a).", "total", 3, id="a valued fact twice"),
        pytest.param("edge(a, b).  other(1).  2 :: more(a).", "edges", 1, id="undeclared"),
        pytest.param("% a\n/* b */ edge(a,\n b). % c", "edges", 1, id="comments"),
        pytest.param("edge(a, '2020-01-02').  edge(a, 1-2).", "edges", 2, id="not unquoted dates"),
        pytest.param("[1, 2] :: v('žluť 日本').", "pair('žluť 日本')", [1, 2], id="unicode"),
        pytest.param("", "edges", None, id="empty"),
        pytest.param(
            ":- dynamic edge/2.\n:- discontiguous(edge/2).\n:- multifile edge/2, x/1.\n"
            ":- style_check(-discontiguous).\nedge(a, b).",
            "edges",
            1,
            id="harmless directives",
        ),
    ],
)
def test_facts(model, write, data, goal, expected):
    assert values(model, pyneuro.Data.load(write("data.pl", data)), goal) == [(None, goal, expected)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("edge(X, Y) :- edge(Y, X).", "body|rule|fact"),
        ("total <= 1.", "body|rule|fact"),
        ("edge --> [a].", "body|rule|fact"),
        (":- use_module(library(lists)).", "directive|use_module"),
        (":- include(other).", "directive|include"),
        ("?- true.", "directive"),
        ("edge(a, b", "(?i)syntax"),
        ("edge(a, _).", "ground|variable"),
        ("edge(a, 2020-01-02).", "date|2020"),
        ("7 :: x(a).", r"x\(a\)"),
        ("[1, 2] :: x(b).", r"x\(b\)|x/1"),
        ("[1, 2, 3] :: v(b).", r"v\(b\)|v/1"),
        ("high :: x(b).", "high"),
        ("1 + 2 :: x(b).", r"x\(b\)|x/1"),
        ("v(b).", r"v\(b\)|v/1"),
        ("0.5 :: edge(a, b).", "edge"),
        ("pair(a).", "pair"),
        ("[1, 2] :: pair(a).", "pair"),
        ("maybe :: y(a).", "maybe"),
        ("2 :: y(a).", r"y\(a\)|y/1"),
        ("bird :: kind(a).", "bird"),
        ("big :: size(a).", "big"),
        ("1 :: y(a).  0 :: y(a).", r"y\(a\)"),
    ],
)
def test_refused_with_file_and_line(model, write, line, cause):
    path = write("data.pl", f"1 :: x(a).\n[1, 2] :: v(a).\n{line}\n")
    with pytest.raises(pyneuro.DataError, match=r"data\.pl:3\b") as refusal:
        model.ground(pyneuro.Data.load(path), queries=None if " :: " in line else ["total"])
    refusal.match(cause)


@pytest.mark.parametrize("form", [":- {}.", ":- initialization(({})).", "term_expansion(_, _) :- {}."])
def test_nothing_in_a_data_file_is_run(model, write, tmp_path, form):
    witness = tmp_path / "witness"
    path = write("data.pl", form.format(f"make_directory('{witness}')") + "\nedge(a, b).\n")
    with pytest.raises(pyneuro.DataError):
        model.ground(pyneuro.Data.load(path), queries=["edges"])
    assert not witness.exists()


def test_a_missing_file_is_named(model, tmp_path):
    with pytest.raises(pyneuro.DataError, match="absent.pl"):
        model.ground(pyneuro.Data.load(tmp_path / "absent.pl"), queries=["edges"])


def test_data_joins_the_models_own_facts_for_one_grounding(ask, build):
    model = build(MODEL + "1 :: x(own).")
    assert ask(model, "total", data="1 :: x(own).  10 :: x(a).") == {"total": 11}
    assert ask(model, "total", data="20 :: x(a).") == {"total": 21}
    assert ask(model, "total") == {"total": 1}


def test_one_data_object_serves_two_models(build, model):
    data = pyneuro.Data.from_text("2 :: x(a).  other(5).")
    assert values(model, data, "total") == [(None, "total", 2)]
    assert values(build(":- input(other/1).  h <= N, other(N)."), data, "h") == [(None, "h", 5)]


def test_a_goal_is_asked_in_each_world(ask):
    data = "1 :: x(common).  :- example(one).  2 :: x(a).  edge(a, a).  :- example(m(2)).  5 :: x(a)."
    assert ask(MODEL, "total", "edges", data=data) == {
        ("one", "total"): 3,
        ("m(2)", "total"): 6,
        ("one", "edges"): 1,
        ("m(2)", "edges"): None,
    }


def test_worlds_join_across_files(model, write):
    first = write("first.pl", "1 :: x(p).\n:- example(a).\n10 :: x(q).\n:- example(b).\n20 :: x(q).")
    second = write("second.pl", "100 :: x(r).\n:- example(a).\n1000 :: x(s).")
    assert values(model, pyneuro.Data.load(first, second), "total") == [
        ("a", "total", 1111),
        ("b", "total", 121),
    ]


def test_a_fact_both_common_and_in_a_world_counts_once(ask):
    data = "2 :: x(a).  :- example(one).  2 :: x(a).  :- example(two)."
    assert ask(MODEL, "total", data=data) == {("one", "total"): 2, ("two", "total"): 2}


def test_a_world_cannot_give_a_common_atom_another_value(ask):
    with pytest.raises(pyneuro.DataError, match=r"x\(a\)"):
        ask(MODEL, "total", data="2 :: x(a).  :- example(one).  3 :: x(a).")


def test_tables_and_computed_inputs_are_made_for_each_world(ask):
    rules = """
        :- input(edge/2).
        :- input(degree/1, []).
        :- table reach/2.
        reach(X, Y) :- edge(X, Y).
        reach(X, Z) :- reach(X, Y), edge(Y, Z).
        N :: degree(a) :- aggregate_all(count, edge(a, _), N).
        h <= [sum(1), degree(a)], reach(a, _).
    """
    data = ":- example(1).  edge(a, b).  edge(b, c).  edge(c, d).  :- example(2).  edge(a, b).  edge(a, c)."
    assert ask(rules, "h", data=data) == {("1", "h"): [3, 1], ("2", "h"): [2, 2]}


def test_a_label_belongs_to_its_world(model):
    data = (
        ":- example(a).  1 :: x(k).  1 :: size(k).  :- example(b).  :- example(c).  2 :: x(k).  5 :: size(k)."
    )
    graph = model.ground(pyneuro.Data.from_text(data))
    assert (graph.queries, graph.examples) == (["size(k)", "size(k)"], ["a", "c"])
    assert model.loss(graph).item() == pytest.approx((0 + 3**2) / 2)


@pytest.mark.parametrize(
    ("label", "likelihood"),
    [
        *((f"{word} :: y(a).", 0.75) for word in ("1", "true", "yes")),
        *((f"{word} :: y(a).", 0.25) for word in ("0", "-1", "false", "no")),
        ("cat :: kind(a).", 0.25),
        ("dog :: kind(a).", 0.75),
    ],
)
def test_label_spellings(model, label, likelihood):
    data = pyneuro.Data.from_text(f"{math.log(3)} :: x(a).  [0, {math.log(3)}] :: v(a).  {label}")
    assert model.loss(model.ground(data)).item() == pytest.approx(-math.log(likelihood))


def test_a_label_neither_proves_its_atom_nor_changes_its_value(ask):
    rules = MODEL + "seen(X) <= size(X)."
    data = "2 :: x(a).  9 :: size(a).  9 :: size(b)."
    assert ask(rules, "seen(a)", "seen(b)", data=data) == {"seen(a)": 2, "seen(b)": None}


def test_computed_inputs_and_labels(build):
    model = build(
        """
        :- input(row/3).
        :- input(x/1, [2]).
        :- output(y/1, regression).
        [N, Square] :: x(X) :- row(X, N, _), Square is N * N.
        Label :: y(X) :- row(X, _, Label).
        y(X) <= total(x(X)).
        """
    )
    graph = model.ground(pyneuro.Data.from_text("row(a, 2, 6).  row(b, 3, 10)."))
    assert dict(zip(graph.queries, model(graph).tolist(), strict=True)) == {"y(a)": 6, "y(b)": 12}
    assert model.loss(graph).item() == pytest.approx((0 + 2**2) / 2)


def test_a_computed_input_may_read_another(ask):
    rules = """
        :- input(node/1).
        :- input(first/1, []).
        :- input(second/1, []).
        3 :: second(X) :- first(X).
        2 :: first(X) :- node(X).
        h(X) <= first(X) * second(X).
    """
    assert ask(rules, "h(_)", data="node(a).") == {"h(a)": 6}


@pytest.mark.parametrize(
    ("rules", "data", "expected"),
    [
        (":- input(part/2).", "part(y(a), test).  part(y(b), train).", ["test", "train"]),
        ("part(y(a), valid).  part(y(b), train).", "", ["valid", "train"]),
        (":- input(fold/2).  part(y(X), K) :- fold(X, K).", "fold(a, 2).  fold(b, 1).", [2, 1]),
    ],
    ids=["an input", "facts", "a rule"],
)
def test_splits(build, rules, data, expected):
    model = build(MODEL + ":- splits(part/2).\n" + rules)
    graph = model.ground(pyneuro.Data.from_text("x(a).  x(b).  1 :: y(a).  0 :: y(b).  " + data))
    assert (graph.queries, list(graph.parts)) == (["y(a)", "y(b)"], expected)


def test_an_unknown_part_is_refused(build):
    model = build(MODEL + ":- splits(part/2).  part(_, holdout).")
    with pytest.raises(pyneuro.PyneuroError, match="holdout"):
        model.ground(pyneuro.Data.from_text("x(a).  1 :: y(a)."))


def test_a_labelled_atom_without_proof_stops_training(model):
    with pytest.raises(pyneuro.PyneuroError, match=r"y\(b\)"):
        model.loss(model.ground(pyneuro.Data.from_text("x(a).  1 :: y(a).  0 :: y(b).")))


def test_an_output_may_say_what_no_proof_means(build):
    model = build(":- input(x/1, []).  :- output(y/1, binary, [unproved(0.25)]).  y(X) <= x(X).")
    graph = model.ground(pyneuro.Data.from_text("0 :: x(a).  1 :: y(a).  0 :: y(b)."))
    assert [(answer.value, answer.proved) for answer in model.predict(graph)] == [(0.5, True), (0.25, False)]
    # No weight can change the declared score, so the loss leaves it out.
    assert model.loss(graph).item() == pytest.approx(-math.log(0.5))
