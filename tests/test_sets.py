"""Proving sets of goals gives what proving them one by one gives: answers, values, labels and errors."""

import random

import numpy as np
import pytest
import torch

import pyneuro.cores as cores
from pyneuro import Data, LimitError, Model, PyneuroError, train
from pyneuro.grounding import ground
from pyneuro.grounding.sets import facts
from pyneuro.grounding.sets.index import Index, Numbering, distinct


def outcome(model, data, goals, prover, **options):
    try:
        graph = model.ground(data, goals, prover=prover, fix_members=False, **options)
    except PyneuroError as error:
        return type(error), str(error), None
    scores = {key: value.flatten().tolist() for key, value in model.scores(graph).items()}
    labels = {key: value.tolist() for key, value in graph.labels.items()}
    return (graph.queries, graph.examples, graph.proved.tolist(), graph.parts, labels), scores, graph


def same_both_ways(rules, data, goals, **options):
    """Returns the graph that sets gave, or None after an error."""
    model = Model.from_text(rules).double()
    data = Data.from_text(data) if isinstance(data, str) else data
    (*wanted, _), (*found, graph) = (outcome(model, data, goals, way, **options) for way in ("goals", "sets"))
    assert found[0] == wanted[0]
    if graph is None:
        assert found == wanted
    for key in wanted[1] if graph else ():
        assert found[1][key] == pytest.approx(wanted[1][key], nan_ok=True)
    return graph


NUMBERS = ["0", "1", "2", "3", "-2", "7", "4611686018427387904", "9007199254740993"]
COLUMNS = {
    "small": NUMBERS[:6],
    "large": NUMBERS,
    "floats": ["0.5", "1.0", "2.0", "-0.0", "0.0", "3.25"],
    "mixed": ["1", "1.0", "2", "2.5"],
    "terms": ["a", "'B c'", "1", "1.0", "f(a)", "f(1)", "[]", "[1,2]", '"s"', "a-b"],
}
HELPERS = """
:- table far/2.
far(A, B) :- e(A, B) ; far(A, C), e(C, B).
near(A, B) :- e(A, B) ; e(B, A).
first(A, B) :- e(A, B), !.
size(A, small) :- e(A, B), B @< 2.
size(A, none) :- \\+ e(A, _).
size(1, one).
anyhow(Name, A, B) :- Goal =.. [Name, A, B], catch(Goal, _, fail).
reach(A, B) <= e(A, B).
reach(A, B) <= {reach(A, C)}, e(C, B).
"""
GENERATORS = [
    "e(X, Z)",
    "near(Y, Z)",
    "far(X, Z)",
    "first(Y, Z)",
    "size(X, Z)",
    "anyhow(e, Y, Z)",
    "{reach(X, Z)}",
]
GENERATORS += [
    "Z = g(X, Y)",
    "X = f(Z)",
    "member(Z, [X, Y, 1])",
    "(X == Y -> Z = 1 ; Z = X)",
    "findall(W, e(X, W), Z)",
]
OPERATORS = ["+", "-", "*", "/", "//", " mod ", " rem ", " div ", "**"]
TESTS = ["<", "=<", ">", ">=", "=:=", "=\\=", "==", "\\==", "\\=", "@<", "@>="]


def random_case(draw):
    kind = draw.choice(list(COLUMNS))

    def expression():
        one, other = draw.choice("XY"), draw.choice(["X", "Y", "2", "0.5"])
        calls = [f"max({one}, {other})", f"abs({one})", f"floor({one})", f"float({one})", f"-{one}"]
        operator = draw.choice(OPERATORS[:-1] if kind == "large" else OPERATORS)
        return draw.choice([one, f"{one} {operator} {other}", draw.choice(calls)])

    def test():
        plain = f"{draw.choice(['X', 'Y', 'Z'])} {draw.choice(TESTS[6:])} {draw.choice(['X', 'Z', '1'])}"
        others = [plain, f"{draw.choice(['atom', 'integer', 'number', 'compound'])}(Z)", "\\+ e(Y, X)"]
        return draw.choice(
            [*others, *[f"{expression()} {draw.choice(TESTS[:6])} {expression()}"] * 3 * (kind != "terms")]
        )

    source = draw.choice(GENERATORS) if kind == "terms" or draw.random() < 0.5 else f"Z is {expression()}"
    body = ", ".join(["e(X, Y)", source, *(test() for _ in range(draw.randrange(3)))])
    rules = (
        f":- input(e/2). :- weight(w(_), []).{HELPERS}h(X) <= sum(w(Z)), {body}.\ng(Z) <= sum(1), {body}.\n"
    )

    def some_facts():
        return "".join(f"e({draw.choice(COLUMNS[kind])}, {draw.choice(COLUMNS[kind])}).\n" for _ in range(7))

    worlds = "".join(f":- example(w{k}).\n{some_facts()}" for k in range(draw.choice([0, 0, 2])))
    return rules, some_facts() * (not worlds or draw.random() < 0.5) + worlds


@pytest.mark.parametrize("seed", range(150))
def test_random_goals_on_random_terms(seed):
    rules, data = random_case(random.Random(seed))
    print(rules, data)
    graph = same_both_ways(rules, data, ["h(X)", "g(Z)", "h(1)", "h(99)"])
    # Prolog forgives an error in a test that it ran ahead of a guard, if that guard fails.
    assert graph is None or "goals" not in graph.report.ways or "Arithmetic" in graph.report.why_by_goals


LABELLED = """
:- input(x/1, [2]). :- input(row/3). :- input(c/1, [2]). :- weight(w, [2,2]).
:- output(y/1, classes([a, 'B', 3])). :- output(z/2, regression, [unproved(0)]). :- output(b/0, binary).
:- splits(part/2).
[N, 1] :: c(I) :- row(I, N, _).
y(I) <= concat(w * c(I), total(optional(x(I)))).
z(I, K) <= total(x(I)) * K, row(I, K, _).
b <= total(mean(x(_))).
L :: y(I) :- row(I, _, L).
part(Atom, Part) :- ( Atom = y(I), integer(I) -> Part is I mod 2 ; Part = 1 ).
"""
ROWS = """[1, 2] :: x(1). [3, 4] :: x(p). row(1, 5, a). row(p, 0.5, 'B'). 2.5 :: z(p, 0.5). 1 :: z(7, 7).
:- example(first). row(2, 6, 3). yes :: b. a :: y(1).
:- example(second). row(2, 1, a). [0, 1] :: x(2). no :: b.
"""


@pytest.mark.parametrize("share", [(0, 1), (0, 2), (1, 2)])
@pytest.mark.parametrize("worlds", [True, False])
def test_labels_parts_and_computed_inputs(share, worlds):
    data = ROWS if worlds else ROWS.split(":- example")[0]
    assert "goals" not in same_both_ways(LABELLED, data, None, share=share).report.ways
    same_both_ways(LABELLED, data, ["c(I)", "x(p)", "z(I, I)", "z(p, K)"], share=share)


@pytest.mark.parametrize(
    "mistake",
    [
        "3 :: y(1).",
        "row(9, 1, other).",
        "row(9, one, a).",
        "row(1, 6, a).",
        "1 :: b. b <= b.",
        "a :: y(lost).",
    ],
)
def test_a_mistake_has_the_same_message(mistake):
    rules, data = (LABELLED + mistake, ROWS) if "<=" in mistake else (LABELLED, f"{mistake}\n{ROWS}")
    if graph := same_both_ways(rules, data, None):
        with pytest.raises(PyneuroError, match=r"y\(lost\) in example first has no proof.*\n.*c\(lost\)"):
            graph.require_proofs()


@pytest.mark.parametrize(
    "window",
    [
        "Then < Now, Then >= Now - 5",
        "Now - Then =< 2.5, Now > Then",
        "Age is Now - Then, Then + 3 > Now, Age > 0",
        "Now is Then + 1",
    ],
)
def test_a_range_visits_only_its_rows(window, monkeypatch):
    times = np.random.default_rng(0).permutation(600)
    data = Data.from_columns("sale", times % 2, times) + Data.from_columns("ask", times[:90] % 3, times[:90])
    rules = (
        f":- input(sale/2). :- input(ask/2).\nh(C, Now) <= sum(Then), ask(C, Now), sale(C, Then), {window}."
    )
    sizes, pieces = [], facts.Matches.pieces
    monkeypatch.setattr(facts.Matches, "pieces", lambda self: sizes.append(self.total) or pieces(self))
    monkeypatch.setattr(facts, "_ROWS_AT_ONCE", 50)
    asked = [f"h({c}, {t})" for c, t in zip(times[:90] % 3, times[:90], strict=True)]
    assert same_both_ways(rules, data, asked).proved.any()
    assert max(sizes) < 400  # of the 18,000 pairs


def test_an_answer_that_is_computed_is_a_join():
    graph = Model.from_text("a(X) <= X, between(1, 30000, X).\nb(Y) <= sum(a(X)), Y is X * 2.").ground(
        None, "b(Y)"
    )
    assert set(graph.report.ways) == {"sets", "sets+calls"} and len(graph) == 30000
    same_both_ways("a(X) <= X, between(1, 90, X).\nb(Y) <= sum(a(X)), Y is X * X mod 50.", None, "b(Y)")


def test_an_exploding_join_is_refused_from_its_size():
    model = Model.from_text(":- input(n/1).\nh <= sum(1), n(_), n(_).")
    with pytest.raises(LimitError, match=r"<model>:2: .* join 10,000,000,000 rows"):
        model.ground(Data.from_columns("n", np.arange(100_000)), "h")


def test_the_way_is_chosen_for_each_job():
    def ways(rules, size, goal):
        chain = Data.from_columns("next", np.arange(size), np.arange(size) + 1)
        report = Model.from_text(f":- input(next/2).\n{rules}").ground(chain, goal).report
        return report.ways, report.why_by_goals

    awkward = "g(X) <= next(X, _).\nh(X) <= N * g(X), findall(Y, next(Y, X), Ys), length(Ys, N), next(X, _)."
    assert ways(awkward, 100, "h(X)") == (("goals", "goals"), "")
    assert ways(awkward, 3000, "h(X)") == (("sets", "sets+calls"), "")
    assert ways("h(0) <= 1.\nh(Y) <= h(X), next(X, Y).", 3000, "h(3000)")[1].endswith("long and thin")
    assert "assertz/1" in ways("h(X) <= next(X, _), assertz(met(X)).", 3000, "h(X)")[1]


def test_each_grounding_draws_its_own_random_number():
    model = Model.from_text(":- input(n/1).\nu(R) :- R is random_float.\nh(X) <= R, n(X), u(R).")
    graph = model.ground(Data.from_columns("n", np.arange(50)), "h(X)", prover="sets")
    assert "goals" not in graph.report.ways and len(model(graph).unique()) == 50


def test_a_few_queries_read_a_few_rows_of_a_tensor():
    model, x = (
        Model.from_text(":- input(x/1, []).\nh(X) <= 2 * x(X)."),
        torch.arange(99.0, requires_grad=True),
    )
    graph = model.ground(Data.from_columns("x", range(99), values=x), ["h(7)", "h(3)"], prover="sets")
    assert len(graph.forest.inputs["x/1"]) == 2 and model(graph, inputs={"x": x + 1}).tolist() == [16, 8]


@pytest.mark.parametrize("seed", range(30))
def test_rows_are_found_as_in_a_dict(seed):
    draw = np.random.default_rng(seed)
    pools = [
        draw.integers(-(top := 1 << draw.choice([1, 8, 40, 61])), top, 6) for _ in range(draw.integers(5))
    ]

    def batch(count):
        columns = [draw.choice(pool[draw.integers(3) :], count) for pool in pools]
        return columns, [tuple(int(column[k]) for column in columns) for k in range(count)]

    numbering, known = Numbering(), {}
    for count in draw.integers(1, 40, 30):
        (columns, rows), (others, wanted) = batch(count), batch(9)
        first, kinds = distinct(columns, count)
        assert [rows[k] for k in first] == sorted(set(rows)) and [rows[k] for k in first[kinds]] == rows
        index = Index(columns, count)
        for row, start, size in zip(wanted, *index.spans(others, 9), strict=True):
            assert index.rows(np.arange(start, start + size)).tolist() == [
                k for k in range(count) if rows[k] == row
            ]
        assert numbering.find(columns, count).tolist() == [known.get(row, -1) for row in rows]
        new = [k for k in first if rows[k] not in known]
        known |= zip([rows[k] for k in new], numbering.add([c[new] for c in columns], len(new)), strict=True)


def test_a_checkpoint_resumes_with_the_prover_that_it_began_with(tmp_path, monkeypatch):
    # Prolog proves this `for` anew in each layer, so the two forests differ.
    rules = """:- input(x/1, []). :- input(e/2). :- output(y/1, regression). :- weight(w, []).
    layer(1). layer(2).
    h(K, A) <= w * x(A) * sum(x(B) for e(A, B)), layer(K).
    y(A) <= h(1, A), h(2, A).
    1 :: x(a). 2 :: x(b). e(a, b). 1 :: y(a). 0 :: y(b)."""
    train(Model.from_text(rules), epochs=1, checkpoint=tmp_path / "goals")
    monkeypatch.setattr(ground, "FEWEST_FACTS_FOR_SETS", 0)
    for path in ("sets", "sets", "goals", "goals"):
        assert len(train(Model.from_text(rules), epochs=2, checkpoint=tmp_path / path).history) == 2


def test_two_cores_make_one_cores_forest(monkeypatch):
    rules = (
        ":- input(e/2). :- input(x/1, []).\ng(A) <= sum(x(B)), e(A, B).\nh(A) <= sum(g(B) for e(B, A)), x(A)."
    )
    links = np.divmod(np.random.default_rng(0).choice(2500, 400, replace=False), 50)
    data = Data.from_columns("e", *links) + Data.from_columns("x", range(50), values=np.arange(50.0))
    model = Model.from_text(rules)
    alone = model(model.ground(data, "h(A)", prover="sets"))
    monkeypatch.setattr(cores, "core_count", lambda: 2)
    monkeypatch.setattr(cores, "_FEWEST_ROWS", 8)
    monkeypatch.setattr(cores, "_CACHED_ROWS", 7)
    assert torch.equal(model(same_both_ways(rules, data, "h(A)")), alone)
