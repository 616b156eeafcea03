"""Exact probabilities: ProbLog's own tests, every world of random programs, and their place in a model."""

import itertools
import math
import random
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import torch
from reference.worlds import Program, atom_text
from user_support import refusal, save, succeeds, values

import pyneuro
from benchmarks.inference import grid, smokers
from pyneuro import Data, Graph, GroundingError, LimitError, Model, PyneuroError, sql
from pyneuro.circuits import diagrams

ALARM = """0.1 :: burglary. 0.2 :: earthquake. 0.7 :: hears(X) :- member(X, [john, mary]).
alarm :- burglary ; earthquake.
calls(X) :- alarm, hears(X).
"""
DIGITS = """:- input(logits/1, [3]).  :- output(total/2, probability).  :- weight(w, [], [init(1)]).
softmax(w * logits(I)) :: digit(I, D) for between(0, 2, D).
adds([], 0).
adds([I|Is], Sum) :- digit(I, D), adds(Is, Rest), Sum is D + Rest.
total(Is, Sum) <= prob(adds(Is, Sum)).
"""


def chances(text, goal="query(_)", data=None):
    return values(Model.from_text(text).double(), data, goal)


def expected_of(text):
    """The results that stand in the comments of one of ProbLog's tests. None if it must be refused."""
    if re.search(r"^% *ERROR", text, re.M):
        return None
    blocks = "".join(re.findall(r"^%Expected outcome: *\n((?:% .*\n)+)", text, re.M))
    pairs = re.findall(r"^% +(\S+) +([\d.]+) *$", blocks, re.M)
    pairs += re.findall(r"^query\((.*)\)\.\s*% outcome: (\S+)", text, re.M)
    return {query.replace("'<'", "<"): float(value) for query, value in pairs}


def test_problogs_own_programs_run_unchanged(data_folder):
    paths = sorted((data_folder / "problog").glob("*.pl"))
    assert len(paths) == 47
    for path in paths:
        if (expected := expected_of(path.read_text())) is None:
            assert re.search(rf"{path.name}:\d+: ", refusal("query", str(path))), path
        else:
            found = {each["query"]: each["value"] for each in succeeds("query --json", str(path)).json}
            assert expected
            assert found == pytest.approx(expected, abs=1e-7), path


@pytest.mark.parametrize("seed", range(40))
def test_values_and_gradients_are_those_of_all_the_worlds(seed):
    program, draw = Program(seed), random.Random(seed)
    weights = torch.tensor(program.weights, dtype=torch.float64, requires_grad=True)
    each_world, worlds = program.worlds(weights)
    holds = torch.tensor([[atom in world for world in worlds] for atom in program.atoms], dtype=torch.float64)
    seen = [
        (k, program.atoms[k] in worlds[seed % len(worlds)]) for k in draw.sample(range(len(holds)), seed % 3)
    ]
    fits = math.prod((holds[k] == is_true for k, is_true in seen), start=torch.ones(len(worlds)))
    expected = (holds * fits) @ each_world / (each_world * fits).sum()

    evidence = "".join(f"evidence({atom_text(program.atoms[k])}, {str(each).lower()}).\n" for k, each in seen)
    model = Model.from_text(program.text() + evidence).double()
    found = model(model.ground(queries=list(map(atom_text, program.atoms))))
    torch.testing.assert_close(found, expected, atol=1e-10, rtol=0)
    mixture = torch.randn(len(found), dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    if found.requires_grad:
        (found @ mixture).backward()
    if len(weights):
        (wanted,) = torch.autograd.grad(expected @ mixture, weights)
        own = [model.weights[f"w({k})"].grad for k in range(len(weights))]
        assert [0 if each is None else each.item() for each in own] == pytest.approx(
            wanted.tolist(), abs=1e-9
        )

    by_text = dict(zip(map(atom_text, program.atoms), expected.tolist(), strict=True))
    for goal in ("q(X, Y)", "p(X)"):  # an open goal lists at least what is possible
        listed = {query: value for query, value in values(model, None, goal).items() if value > 1e-12}
        assert listed == pytest.approx({q: v for q, v in by_text.items() if q[0] == goal[0] and v > 1e-12})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ALARM + "both :- calls(john), calls(mary). query(both).", {"both": 0.28 * 0.49}),
        (
            ALARM + "query(prob(burglary, [calls(john), \\+ earthquake])).",
            {"prob(burglary,[calls(john),\\+earthquake])": 1},
        ),
        (ALARM + "query(\\+ calls(_)).", {"\\+calls(_)": 1 - 0.28 * 0.91}),
        (ALARM + "query(calls(zoe)). query(calls(f(_))).", {"calls(zoe)": 0, "calls(f(_))": 0}),
        (ALARM + "q :- maplist(hears, [john, mary]). query(q).", {"q": 0.49}),
        (ALARM + "q :- forall(member(G, [burglary, earthquake]), G). query(q).", {"q": 0.02}),
        (ALARM + "q :- ( burglary -> earthquake ; alarm ). query(q).", {"q": 0.2}),
        (ALARM + "q :- once(alarm). query(q).", {"q": 0.28}),
        ("0.5 :: c(_). n(0) :- !. n(N) :- c(N), M is N - 1, n(M). query(n(3)).", {"n(3)": 0.125}),
        (
            "0.5 :: c(_). s(X, A, B) :- c(X), B is A + X. q(S) :- foldl(s, [1, 2], 0, S). query(q(_)).",
            {"q(3)": 0.25},
        ),
        ("0.5 :: c(_). q(X, Y) :- X is 4 / 2, Y is -1 // 2, Z=-1, c(Z). query(q(_, _)).", {"q(2.0,-1)": 0.5}),
        ("0.5 :: close(a). open(a, b, c). q :- \\+(close(a), open(_, _, _)). query(q).", {"q": 0.5}),
        ("0.5 :: a. unasked :- missing. query(a).", {"a": 0.5}),
        ("0.4 :: a. b:-\\+a, c. c. query(b).", {"b": 0.6}),
        (
            "s(3). 0.5 :: s(_). n(N) :- s(N), N > 2. n(N) :- \\+ s(N), M is N + 1, n(M). query(n(1)).",
            {"n(1)": 0.25},
        ),
        ("[0.2, 0.3] :: pick(X) for member(X, [a, b]). query(pick(_)).", {"pick(a)": 0.2, "pick(b)": 0.3}),
        ("0 :: a. 1 :: b. c :- a ; \\+ b. query(c). query(b).", {"c": 0, "b": 1}),
        (
            ":- use_module(library(lists)). q(X) :- select_weighted(1, [1, 3], [a, b], X, _)."
            " r(X, Y) :- select_uniform(2, [a, b], X, L), select_uniform(3, L, Y, _)."
            " query(q(_)). query(r(a, _)).",
            {"q(a)": 0.25, "q(b)": 0.75, "r(a,b)": 0.5},
        ),
        ("w(not-1). 0.5 :: a. q :- w(K-_), K == (not), not a. query(q).", {"q": 0.5}),
    ],
)
def test_forms(text, expected):
    assert chances(text) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.5 :: a.", "the probability 1.5 is outside 0 to 1"),
        ("P :: a :- P is 1 - 2.", "the probability -1.0 is outside 0 to 1"),
        (":- weight(w, [], [init(2)]). w :: a.", "the probability 2 is outside 0 to 1"),
        ("0.6 :: a ; 0.5 :: c.", "add up to 1.1, which is above 1"),
        (":- weight(w, [], [init(0.6)]). w :: a ; w :: c.", "add up to 1.2, which is above 1"),
        ("high :: a.", "high is not a probability"),
        ("P :: a :- P = high.", "high is not a probability"),
        ("c :: a. c.", "c is not a probability"),
        (":- weight(w, [2], [init(0.1)]). w :: a.", "needs 1 probabilities, and its value has the shape [2]"),
        ("0.5 :: a ; c.", "cannot read the head c"),
        ("a :- b. evidence(b). evidence(a, false).", "the evidence is impossible"),
        ("0.0 :: a. evidence(a).", "the evidence is impossible"),
        (":- weight(w, [], [init(0)]). w :: a. evidence(a).", "the evidence is impossible"),
        (
            "0.1 :: a ; 0.2 :: c ; 0.7 :: d. evidence((a ; c ; d), false).",
            "impossible",
        ),
        ("0.5 :: c(_). a. evidence(c(_)).", "evidence is certain, and says that a ground goal"),
        ("0.5 :: c(_). a :- c(_).", "the choice c(_) is not ground"),
        ("a :- b, \\+ c. c :- a.", "a cycle through negation"),
        ("a :- b, !.", "a cut (!) cannot follow b/0"),
        ("0.5 :: a :- true, !.", "a probabilistic clause cannot have a cut"),
        ("a :- findall(x, b, [_]).", "findall/3 is not supported over b/0"),
        ("a :- G = b, findall(x, G, [_]).", "only true or false will do"),
        ("0.5 :: c(1). a :- ( c(X) -> X > 0 ; true ).", "no first answer to commit to"),
        ("a. h <= 1, b.", "b/0 is uncertain, so it is no condition"),
        ("a :- b, X is foo + 1, X > 0.", "foo"),
        ("a :- b, missing.", "unknown predicate missing/0"),
        ("t(0.5) :: a.", "ProbLog's t/1 is not supported"),
        ("nn(net, [X], Y, [0, 1]) :: c(X, Y). a.", "ProbLog's nn/4 is not supported"),
        ("?::a.", "decisions are not offered"),
        ("x ~ normal(0, 1). a.", "no continuous distribution"),
        ("a :- subquery(b, P), P > 0.", "ProbLog's subquery/2 is not supported"),
        (":- use_module(library(cut)). a.", "ProbLog's library(cut) is not supported"),
        (":- table c(max). c(1) :- b. a :- c(_).", "a table with modes"),
    ],
)
def test_a_mistake_is_refused_with_its_line(text, message):
    with pytest.raises(PyneuroError, match=rf"<model>:2: .*{re.escape(message)}"):
        chances(f"0.5 :: b.\n{text}\nquery(a).")


def test_a_probabilistic_fact_beside_an_input_of_almost_its_name_is_a_slip():
    with pytest.raises(PyneuroError, match="prices/1"):
        Model.from_text(":- input(price/1, []). h(X) <= price(X).\n0.5 :: prices(tea).")


def digits_data(count=6, labels=""):
    logits = torch.randn(count, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    return logits, Data.from_columns("logits", range(count), values=logits.numpy()) + Data.from_text(labels)


def test_an_open_argument_takes_each_possible_value():
    logits, data = digits_data()
    first, second = logits[:2].softmax(1).numpy()
    found = values(Model.from_text(DIGITS).double(), data, "total([0, 1], Sum)")
    assert list(found.values()) == pytest.approx(np.convolve(first, second).tolist())
    assert values(DIGITS, data, "total([0, 0], 1)") == {"total([0,0],1)": 0}  # one image has one digit


def test_a_rules_other_goals_bind_first_and_a_lone_variable_is_local():
    text = ALARM + "mean <= prob(hears(X)), member(X, [john, zoe]).\nany <= prob(hears(_))."
    assert chances(text, "mean") == pytest.approx({"mean": 0.35})
    assert chances(text, "any") == pytest.approx({"any": 0.91})


def test_a_probability_may_be_made_of_others():
    text = ALARM + "later(0) <= prob(alarm).\nlater(T) <= prob(again(S)), between(1, 2, T), S is T - 1.\n"
    assert chances(text + "0.5 * later(T) :: again(T).", "later(2)") == pytest.approx({"later(2)": 0.07})


@pytest.mark.parametrize(
    ("label", "loss"), [(1, 300 * 60 + 300 * math.log(1 + 2 * math.exp(-60))), (0, 60 - math.log(600))]
)
def test_the_loss_is_right_where_the_probability_rounds_to_0_or_1(label, loss):
    rules = DIGITS.replace(
        "total(Is, Sum) <= prob(adds(Is, Sum))", "total(N, D) <= prob(forall(between(1, N, I), digit(I, D)))"
    )
    data = Data.from_columns("logits", range(1, 301), values=np.tile([60.0, 0, 0], (300, 1)))
    model = Model.from_text(rules)
    found = model.loss(model.ground(data + Data.from_text(f"{label} :: total(300, {label}).")))
    found.backward()
    assert found.item() == pytest.approx(loss, rel=1e-4)
    assert model.weights["w"].grad.item() == pytest.approx(18000 if label else 60, rel=1e-3)


def test_a_positive_label_that_no_world_allows_is_refused():
    model = Model.from_text(DIGITS)
    with pytest.raises(PyneuroError, match=r"(?s)total\(\[0,9\],1\).*holds in no world"):
        model.loss(model.ground(digits_data(labels="1 :: total([0, 1], 1). 1 :: total([0, 9], 1).")[1]))


def test_batches_samples_and_saved_groundings_keep_the_scores(tmp_path):
    labels = "".join(
        f"{k % 2} :: total({list(each)}, {k % 5}).\n"
        for k, each in enumerate(itertools.combinations(range(6), 3))
    )
    model = Model.from_text(DIGITS).double()
    graph = model.ground(digits_data(labels=labels)[1])
    whole, some = model(graph), [7, 2, 11]
    torch.testing.assert_close(model(graph.select(some)), whole[some])
    torch.testing.assert_close(model(graph.select(some, sample=1, seed=0)), whole[some])
    graph.save(tmp_path / "saved")
    loaded = Graph.load(tmp_path / "saved")
    torch.testing.assert_close(Model.from_graph(loaded).double()(loaded), whole)
    assert torch.autograd.gradgradcheck(
        lambda w: torch.func.functional_call(model, {"weights.w": w}, graph),
        torch.ones((), dtype=torch.float64).requires_grad_(),
    )


def test_a_label_is_known_again_whatever_was_compiled_beside_it():
    labels = [f"1 :: total({each}, 3)." for each in ([0, 1, 2, 3, 4], [5, 4, 3, 2, 1], [0, 1, 2])]
    model = Model.from_text(DIGITS)
    together = model.ground(digits_data(labels="\n".join(labels) + "\n0 :: total([5], 0).")[1])
    marks = dict(zip(together.queries, together.marks["proof"].tolist(), strict=True))
    assert len(set(marks.values())) == 4
    for label in labels:
        alone = model.ground(digits_data(labels=label)[1])
        assert alone.marks["proof"].tolist() == [marks[alone.queries[0]]]


def test_a_table_gives_probabilities_and_each_world_its_evidence():
    text = """:- input(link/2, []).  :- input(evidence/2).
        link(A, B) :: edge(A, B).
        path(A, B) :- edge(A, B) ; edge(A, C), path(C, B)."""
    facts = "0.5 :: link(a, b). 0.4 :: link(b, c). 0.1 :: link(a, c).\n:- example(1).\n"
    data = Data.from_text(facts + ":- example(2).\nevidence(edge(a, b), true).")
    model = Model.from_text(text)
    assert model(model.ground(data, "path(a, c)")).tolist() == pytest.approx([0.28, 0.46])


def test_weights_notice_an_edit_of_a_probabilistic_clause(tmp_path):
    model = Model.from_text(DIGITS)
    pyneuro.train(model, digits_data(labels="1 :: total([0, 1], 1).")[1], epochs=1, holdout=0)
    model.save(tmp_path / "w")
    Model.from_text("% a remark\n" + DIGITS).load(tmp_path / "w")
    for old, new in ("w * logits", "2 * w * logits"), ("D + Rest", "D - Rest"):
        with pytest.raises(PyneuroError, match="changed"):
            Model.from_text(DIGITS.replace(old, new)).load(tmp_path / "w")


def test_a_ranking_may_score_by_a_probability():
    text = ALARM + ":- output(best/1, ranking(1), [candidates(who/1)]).  who(zoe). who(john).\n"
    best = pyneuro.rank(Model.from_text(text + "best(X) <= prob(calls(X))."), None, "best(X)")
    assert [(row.item, row.value) for row in best] == [("john", pytest.approx(0.196)), ("zoe", 0)]


def test_sql_refuses_a_probability():
    with (
        closing(sqlite3.connect(":memory:")) as database,
        pytest.raises(PyneuroError, match=r":4: cannot export to SQL: prob"),
    ):
        sql.export(Model.from_text(ALARM + "h <= prob(alarm)."), Data.load(database))


@pytest.mark.parametrize("text", [grid(4, directed=False), smokers(7)], ids=["grid", "smokers"])
def test_a_process_of_its_own_and_another_order_give_the_same(text, monkeypatch):
    monkeypatch.setattr(diagrams, "_FEWEST_NODES", 1 << 16)
    quick = chances(text)
    monkeypatch.setattr(diagrams, "_MOST_UNTIMED_NODES", 0)
    assert chances(text) == pytest.approx(quick, abs=1e-12)


def test_a_long_chain_and_a_wide_disjunction():
    chain = "0.999 :: link(_). to(0). to(N) :- N > 0, link(N), M is N - 1, to(M). query(to(5000))."
    assert chances(chain) == pytest.approx({"to(5000)": 0.999**5000})
    wide = "0.01 :: a(_). 0.1 :: c(_). b(X) :- c(X), X > 0. q :- between(1, 3000, X), a(X), b(X). query(q)."
    assert chances(wide) == pytest.approx({"q": 1 - 0.999**3000})


def test_past_the_limit_the_best_proofs_give_a_lower_bound(empty_folder):
    text = grid(4, directed=False)
    (exact,) = chances(text).values()
    with pytest.raises(LimitError, match=r"<model>:1: .*limit of 300 nodes.*best_proofs\(K\)"):
        chances(text + ":- limit(circuit, 300).")
    bounds = [value for count in (1, 5, 200) for value in chances(f"{text}:- best_proofs({count}).").values()]
    assert 0 < bounds[0] < bounds[1] < exact == pytest.approx(bounds[2])  # there are 184 simple paths

    save("m.pl", ALARM + "query(alarm).")
    assert succeeds("query m.pl").stdout == "alarm = 0.28\n"
    assert succeeds("query m.pl --best-proofs 1").stdout == "alarm >= 0.2\n"
    assert succeeds("query m.pl --best-proofs 1 --json").json[0]["bound"] == "lower"


def test_the_other_commands_take_a_model_with_probabilities(empty_folder):
    save("m.pl", DIGITS)
    save(
        "d.pl",
        "[1, 0, 0] :: logits(0). [0, 2, 0] :: logits(1). 1 :: total([0, 1], 1). 0 :: total([0, 1], 2).",
    )
    assert "Proved 2 of 2" in succeeds("check m.pl d.pl --plan --dot m.dot").stdout
    save("whole.pl", succeeds("check m.pl --expand").stdout)
    assert (
        succeeds("query whole.pl d.pl -q total([0,1],S)").stdout
        == succeeds("query m.pl d.pl -q total([0,1],S)").stdout
    )
    succeeds("train m.pl d.pl --epochs 2 --holdout 0 --out w.safetensors")
    save("calls.pl", ALARM + ":- output(rings/1, probability). rings(X) <= prob(calls(X)).")
    assert '"john",0.196' in succeeds("predict calls.pl --all").stdout
    with pytest.raises(GroundingError, match="no query/1 clause"):
        chances(DIGITS)
