"""`why`: values against the naive evaluator, and shares against arithmetic done by hand."""

import math
import random

import numpy as np
import pytest
import torch
from reference import Expected, data_text, generate, model_text, open_queries

import pyneuro
from pyneuro.errors import GroundingError
from pyneuro.explain.multipliers import TensorGroups
from pyneuro.explain.shares import rule_shares
from pyneuro.explain.values import Values
from pyneuro.language.functions.registry import find_function
from pyneuro.runtime.modes import evaluating

data = pyneuro.Data.from_text


def doubles(value):
    return torch.tensor(value, dtype=torch.float64)


def outline(step):
    """Each step below the root, with its depth and share."""
    return [(depth, each.text, pytest.approx(each.share)) for depth, each in step.walk()][1:]


def influences(explanation):
    return {each.fact: pytest.approx(each.influence) for each in explanation.facts}


def assert_adds_up(explanation):
    for _, step in explanation.proof.walk():
        if step.steps:
            shares = [each.share for each in step.steps]
            assert sum(shares) == pytest.approx(step.share, abs=2e-4 * sum(map(abs, shares)) + 1e-9)
            sizes = [abs(each.share) for each in step.steps if each.kind != "more"]
            assert sizes == pytest.approx(sorted(sizes, reverse=True), abs=2e-6 * max(sizes))


GRAPH = """
:- input(edge/2).  :- input(x/1, []).
:- weight(w, [], [init(2)]).  :- weight(b, [], [init(0.5)]).
:- activation(identity).
h(X) <= w * sum(x(Y)), b, edge(X, Y).
top <= sum(h(X)).
"""
FACTS = "edge(a, p). edge(a, q).\nedge(b, q).\n3 :: x(p).\n-1 :: x(q).\n7 :: x(unread)."


def test_a_linear_model_has_its_terms_as_shares(build):
    why = build(GRAPH).why(data(FACTS, "facts.pl"), "top")
    assert (why.query, why.score, why.measure, why.result) == ("top", 3, "value", 3)
    assert outline(why.proof) == [
        *[(1, "h(a)", 4.5), (2, "x(p)", 6), (2, "x(q)", -2), (2, "b", 0.5)],
        *[(1, "h(b)", -1.5), (2, "x(q)", -2), (2, "b", 0.5)],
    ]
    h, fact = why.proof.steps[0], why.proof.steps[0].steps[0]
    assert (h.kind, h.value, h.where, h.rule[:7]) == ("atom", 4.5, "<model>:6", "h(X)<=w")
    assert (fact.kind, fact.value, fact.where, fact.given) == ("fact", 3, "facts.pl:3", ("edge(a,p)",))
    # A value counts whole, and the edge that leads to it half.
    assert influences(why) == {"x(p)": 6, "x(q)": -4, "edge(a,p)": 3, "edge(a,q)": -1, "edge(b,q)": -1}
    assert [each.where for each in why.facts[:3]] == ["facts.pl:3", "facts.pl:4", "facts.pl:1"]


def test_the_text(build):
    assert str(build(GRAPH).why(data(FACTS, "facts.pl"), "top", steps=3)).splitlines() == [
        "top = 3",
        "Shares of its value:",
        "  +3.00  top = 3  <model>:7",
        "  +4.50  | h(a) = 4.5  <model>:6",
        "  +6.00  | | x(p) = 3  if edge(a,p)  facts.pl:3",
        "  -1.50  | | 2 more steps",
        "  -1.50  | h(b) = -1.5  <model>:6",
        "Facts by influence:",
        "  +6.00  x(p)  facts.pl:3",
        "  -4.00  x(q)  facts.pl:4",
        "  +3.00  edge(a,p)  facts.pl:1",
        "  -1.00  edge(a,q)  facts.pl:1",
        "  -1.00  edge(b,q)  facts.pl:2",
    ]


def test_merged_proofs_keep_their_own_names_and_shares(build):
    model = build("""
        :- input(colour/2).  :- input(left/1).  :- input(right/1).
        :- weight(e(_), [], [init(1)]).  :- activation(identity).
        h(X) <= e(C), colour(X, C).
        top <= 3 * sum(h(X) for left(X)), -5 * sum(h(Y) for right(Y)).""")
    facts = data("colour(a, red). colour(b, red). colour(c, red). left(a). left(b). right(b). right(c).")
    assert model.ground(facts, "top").plan.tally[0].tolist() == [3, 1]  # three atoms in one row
    why = model.why(facts, "top")
    assert {(step.text, step.given, step.share, step.steps[0].given) for step in why.proof.steps} == {
        ("h(a)", ("left(a)",), 3, ("colour(a,red)",)),
        ("h(b)", ("left(b)",), 3, ("colour(b,red)",)),
        ("h(b)", ("right(b)",), -5, ("colour(b,red)",)),
        ("h(c)", ("right(c)",), -5, ("colour(c,red)",)),
    }
    assert [influences(why)[f"colour({node},red)"] for node in "abc"] == [3, -2, -5]


SIGMOID = 1 / (1 + math.exp(-5))


@pytest.mark.parametrize(
    ("body", "p", "q"),
    [
        ("tanh(100 * x(p) + 100 * x(q))", 0.4, 0.6),  # saturated: the gradient is 0
        ("sigmoid(x(p) + x(q))", 0.4 * (SIGMOID - 0.5), 0.6 * (SIGMOID - 0.5)),
        ("log(x(p) + x(q))", 0.4 * math.log(5), 0.6 * math.log(5)),
        ("x(p) * x(q)", 3, 3),
        ("x(p) / x(q)", 2 / 3, None),
        ("6 / x(p), x(q)", 3, 3),
        ("10 / (x(p) + x(q))", 0.8, 1.2),
        ("(x(p) - 10) / 2, sigmoid(x(q) - 3)", -4, 0.5),  # each only recodes a fact
        ("max(x(p), x(q))", 0, 3),
        ("max(x(_))", 0, 3),
        ("min(x(_))", 2, 0),
        ("mean(x(_))", 1, 1.5),
        ("x(_)", 1, 1.5),
        ("product(x(_))", 3, 3),
        ("std(x(_))", -1, 1.5),
        ("sum(attend(x(Y)) * x(Y))", 2 / (1 + math.e), 3 * math.e / (1 + math.e)),
        ("total(normalize([x(p), x(q)]))", 2 / 13**0.5, 3 / 13**0.5),
        ("at(layer_norm([x(p), x(q)]), 1)", -2, 3),
        (
            "at(softmax([x(p), x(q)]), 1)",
            -2 * (math.e / (1 + math.e) - 0.5),
            3 * (math.e / (1 + math.e) - 0.5),
        ),
        ("x(p), optional(x(q)), optional(x(none))", 2, 3),
    ],
)
def test_each_kind_of_function(build, body, p, q):
    why = build(f":- input(x/1, []).\ntop <= {body}.").why(data("2 :: x(p). 3 :: x(q)."), "top")
    shares = {step.text: step.share for step in why.proof.steps if step.kind == "fact"}
    assert shares == pytest.approx({"x(p)": p} if q is None else {"x(p)": p, "x(q)": q}, abs=1e-4)
    assert_adds_up(why)


@pytest.mark.parametrize("seed", range(40))
def test_random_programs(seed):
    """Every step has the naive evaluator's value, and the shares add up."""
    program = generate(seed)
    expected = Expected(program)
    model = pyneuro.Model.from_text(model_text(program, seed)).double()
    facts = data(data_text(program))
    expected.set_families(model, model.ground(facts, queries=open_queries(program)))
    atoms = [*expected.scores]
    for world, atom in atoms[-1:] + atoms[len(atoms) // 2 :][:1]:
        why = model.why(facts, atom, example=world, steps=60)
        torch.testing.assert_close(doubles(why.score), expected.scores[world, atom].detach())
        assert_adds_up(why)
        assert all(math.isfinite(each.influence) for each in why.facts)
        for _, step in why.proof.walk():
            key = f"{step.text.partition('(')[0]}/{step.text.count(',') + ('(' in step.text)}"
            if step.kind == "atom" and key not in model.program.outputs:
                torch.testing.assert_close(doubles(step.value), expected.scores[world, step.text].detach())


@pytest.mark.parametrize("seed", range(60))
def test_the_rules_that_shares_pass_through_compute_what_the_runtime_does(seed):
    """An offset makes any shares add up, so this is what shows that each function is the real one."""
    program = generate(seed)
    model = pyneuro.Model.from_text(model_text(program, seed)).double()
    graph = model.ground(data(data_text(program)), queries=open_queries(program))
    with evaluating(model):
        values = Values(model, graph.select(graph.proved))
        for block in values.blocks:
            predicate, wanted = model.program.predicates[block.key], values.atoms(block.key, block.atoms)
            rules = rule_shares(values, block.key, block.atoms, torch.ones_like(wanted))
            heads = [r.selection.heads for r in rules]
            side_by_side, owners = torch.cat([r.values for r in rules]), torch.tensor(np.concatenate(heads))
            joined = TensorGroups(owners, len(wanted)).reduce(predicate.combine, side_by_side)
            torch.testing.assert_close(find_function(predicate.activation, 1).run(joined), wanted)


@pytest.mark.parametrize("seed", range(5))
def test_influence_is_the_sum_over_all_the_paths_of_the_tree(build, seed):
    rng = random.Random(seed)
    model = build(
        """
        :- input(edge/2).  :- input(x/1, [2]).  :- weight(w(_), [2,2]).  :- weight(v, [2,2]).
        h(0, X) <= x(X).
        h(K, X) <= w(K) * h(J, Y), between(1, 2, K), J is K - 1, edge(X, Y).
        h(K, X) <= v * max(h(J, Y) for edge(Y, X)), between(1, 2, K), J is K - 1, {x(X)}.""",
        seed,
    )
    facts = [f"[{rng.gauss():f},{rng.gauss():f}] :: x({node})." for node in range(4)]
    facts += [f"edge({node},{rng.randrange(4)})." for node in [*range(4)] * 2]
    why = model.why(data("\n".join(facts)), "h(2,0)", steps=10_000)
    assert not [step for _, step in why.proof.walk() if step.kind in ("more", "offset")]
    for fact, influence in influences(why).items():
        paths = [step for _, step in why.proof.walk() if step.kind != "rule"]
        supplied = sum(step.share for step in paths if step.text == fact)
        selected = sum(step.share for step in paths if fact in step.given)
        assert supplied + selected / 2 == influence


def test_several_rules_are_steps_of_their_own(build):
    why = build(":- input(p/1).\n:- combine(top/0, mean).\ntop <= 4.\ntop <= p(_).\ntop <= 9, p(none).").why(
        data("p(a). p(b)."), "top"
    )
    assert outline(why.proof) == [(1, "rule", 2), (2, "4", 2), (1, "rule", 0.5), (2, "1", 0.5)]
    assert [step.where for step in why.proof.steps] == ["<model>:4", "<model>:5"]
    assert why.proof.steps[1].steps[0].given == ("p(a)", "...")
    assert influences(why) == {"p(a)": 0.25, "p(b)": 0.25}


def test_a_weight_is_credited_to_the_fact_that_names_it(build):
    model = build("""
        :- input(colour/2).  :- input(size/2).  :- input(age/2).  :- input(rank/2).  :- activation(identity).
        :- weight(c(_), [], [init(5)]).  :- weight(s(_), [], [init(2)]).  :- weight(r, [2], [init([7,1])]).
        top(X) <= c(C), s(S), 3 * Half, dot(r, onehot(R, 2)),
                  colour(X, C), size(X, S), age(X, A), Half is A / 2, rank(X, R).""")
    why = model.why(data("colour(a, red). size(a, big). age(a, 8). rank(a, 0)."), "top(a)")
    assert influences(why) == {"age(a,8)": 12, "rank(a,0)": 7, "colour(a,red)": 5, "size(a,big)": 2}


@pytest.mark.parametrize(
    ("term", "red", "blue"), [("w(C)", 8, 0), ("w(C) * 3 * x(X)", 48, 0), ("x(X) * w(C)", 16, 0)]
)
def test_a_name_counts_half_for_what_the_mean_member_gives(build, term, red, blue):
    model = build(f"""
        :- input(colour/2).  :- input(x/1, []).  :- activation(identity).
        :- weight(w(red), [], [init(12)]).  :- weight(w(blue), [], [init(4)]).
        top(X) <= {term}, colour(X, C).""")
    facts = data("colour(a, red). colour(b, blue). 2 :: x(a). 2 :: x(b).")
    assert influences(model.why(facts, "top(a)"))["colour(a,red)"] == red  # 12 less half of 8
    assert influences(model.why(facts, "top(b)"))["colour(b,blue)"] == blue


@pytest.mark.parametrize(
    ("helper", "facts"),
    [
        ("near(X) :- edge(X, c) ; edge(b, X) ; edge(X, b).", {"edge(a,b)": 6}),
        ("near(X) :- edge(X, Y), \\+ edge(Y, X), !, edge(Y, _).", {"edge(a,b)": 3, "edge(b,c)": 3}),
        (
            "near(X) :- aggregate_all(count, edge(_, _), 3), X \\== z.",
            {"edge(a,b)": 2, "edge(b,c)": 2, "edge(c,a)": 2},
        ),
        ("near(X) :- maplist(edge, [X, b], [b, c]).", {"edge(a,b)": 3, "edge(b,c)": 3}),
        ("near(X) :- forall(edge(X, Y), edge(Y, _)).", {"edge(a,b)": 3, "edge(b,c)": 3}),
        ("near(X) :- {far(X)}.\nfar(X) <= edge(X, Y), edge(Y, _).", {"edge(a,b)": 3, "edge(b,c)": 3}),
        (
            ":- table path/2.\npath(X, Z) :- path(X, Y), edge(Y, Z).\npath(X, Y) :- edge(X, Y).\n"
            "near(X) :- path(X, c).",
            {"edge(a,b)": 3, "edge(b,c)": 3},
        ),
        (":- input(near/1).\nnear(X) :- edge(X, _).", {"edge(a,b)": 6}),
        (":- input(near/1).\nnear(X) :- member(X, [a]).", {"near(a)": 6}),
        ("near(a).", {}),
    ],
)
def test_a_condition_is_followed_to_its_facts(build, helper, facts):
    model = build(f":- input(edge/2).\n{helper}\ntop <= 6, near(a).")
    why = model.why(data("edge(a, b). edge(b, c). edge(c, a)."), "top")
    assert why.proof.steps[0].given == ("near(a)",)
    assert influences(why) == facts


def test_a_long_path_through_a_tabled_helper(build):
    model = build("""
        :- input(edge/2).  :- table path/2.
        path(X, Z) :- path(X, Y), edge(Y, Z).
        path(X, Y) :- edge(X, Y).
        top <= 1, path(0, 60).""")
    edges = " ".join(f"edge({k},{k + 1}). edge({k + 1},{k})." for k in range(60))
    assert {each.fact for each in model.why(data(edges), "top").facts} == {
        f"edge({k},{k + 1})" for k in range(60)
    }


def test_a_fixpoint_hands_its_share_round_the_loop(build):
    model = build("""
        :- input(edge/2).  :- input(x/1, []).  :- fixpoint(h/1).
        h(X) <= x(X), 0.5 * sum(h(Y) for edge(X, Y)).""")
    why = model.why(data("edge(a, b). edge(b, a). 3 :: x(a). 6 :: x(b)."), "h(a)")
    # h(a) = (x(a) + x(b) / 2) * 4 / 3
    assert {fact: influences(why)[fact] for fact in ("x(a)", "x(b)")} == pytest.approx({"x(a)": 4, "x(b)": 4})
    assert outline(why.proof) == [(1, "h(b)", 5), (2, "x(b)", 3), (2, "h(a)", 2), (1, "x(a)", 3)]


def test_networks_tensors_and_standardised_inputs():
    network = torch.nn.Sequential(torch.nn.Linear(2, 1), torch.nn.Dropout(0.9))
    with torch.no_grad():
        network[0].weight.copy_(torch.tensor([[1.0, 10.0]]))
        network[0].bias.fill_(0.25)
    model = pyneuro.Model.from_text(
        """:- use_module(library(pyneuro)).
        :- input(x/1, [2]).  :- input(z/1, []).  :- standardize(z/1).
        :- network(f/1, []).  :- output(y/1, regression).
        y(X) <= f(x(X)), z(X).""",
        networks={"f": network},
    ).double()
    tensor = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    facts = pyneuro.Data.from_columns("x", [0, 1], values=tensor)
    facts += data("10 :: z(0). 30 :: z(1). 0 :: y(0). 0 :: y(1).")
    model.ground(facts)
    why = model.why(facts, "y(1)")
    assert outline(why.proof) == [
        (1, "x(1)", 43),
        (1, "z(1)", 1),
        (1, "what its functions give for zeros", 0.25),
    ]
    assert [step.value for step in why.proof.steps[:2]] == [[3, 4], 30]
    assert model.training and network[0].weight.grad is None


CLASSES = ":- input(x/1, [3]).\n:- output(kind/1, classes([ant, bee, cow])).\nkind(X) <= x(X).\nv(X) <= x(X)."


@pytest.mark.parametrize(
    ("goal", "component", "measure", "result"),
    [
        ("kind(a)", None, "logit for cow, less the others' mean", 4.5),
        ("kind(a)", "bee", "logit for bee, less the others' mean", 0),
        ("v(a)", None, "length", 45**0.5),
        ("v(a)", 1, "component 1", 3),
        ("x(a)", 2, "component 2", 6),
    ],
)
def test_what_is_shared_out(build, goal, component, measure, result):
    why = build(CLASSES).why(data("[0, 3, 6] :: x(a)."), goal, component=component)
    assert (why.measure, why.result, why.proof.text) == (measure, pytest.approx(result), goal)
    assert influences(why) == {"x(a)": result}


WORLDS = "1 :: x(common).\n:- example('A b').\n2 :: x(a).\n:- example(7).\n5 :: x(a). 6 :: x(b)."


def test_worlds(build):
    model = build(":- input(x/1, []).\nh(X) <= x(X), x(common).")
    assert model.why(data(WORLDS), "h(b)").example == "7"
    for example, score, line in (("A b", 3, 3), ("'A b'", 3, 3), (7, 6, 5), ("7", 6, 5)):
        why = model.why(data(WORLDS), "h(a)", example=example)
        assert (why.score, [each.where for each in why.facts]) == (score, [f"<data>:{line}", "<data>:1"])


@pytest.mark.parametrize(
    ("goal", "options", "message"),
    [
        ("h(a)", {}, r"h\(a\) has 2 answers, so pick a world with example=: 'A b': h\(a\), 7: h\(a\)"),
        ("h(c)", {}, r"h\(c\) has no proof:\n  <model>:3: x\(c\) fails"),
        ("h(a)", {"example": "z"}, "the data has no example z: its first is 'A b'"),
        ("h(b)", {"component": 1}, "no component 1: they run from 0 to 0"),
        ("h(b)", {"steps": 0}, "at least one step"),
        ("bad(b)", {}, "is not finite"),
    ],
)
def test_refusals(build, goal, options, message):
    with pytest.raises(GroundingError, match=message):
        build(":- input(x/1, []).\nh(X) <= x(X).\nbad(X) <= log(-x(X)).").why(data(WORLDS), goal, **options)


def test_a_row_of_a_table_is_named_by_its_line(build, write):
    table = write("person.csv", "name,age\nann,30\nbob,1.5\n")
    why = build(":- input(person/2).\nold(X) <= A, person(X, A).").why(pyneuro.Data.load(table), "old(bob)")
    assert [(each.fact, each.where) for each in why.facts] == [("person(bob,1.5)", f"{table}:3")]


def test_a_long_list_is_cut_in_depth_and_in_print(build):
    model = build(":- input(items/1).\nn([]) <= 0.\nn([_|T]) <= 1, n(T).\ntop <= n(L), items(L).")
    why = model.why(data(f"items({[*range(400)]})."), "top", steps=1000)
    assert why.result == 400
    assert max(depth for depth, _ in why.proof.walk()) <= 100
    assert max(len(step.text) for _, step in why.proof.walk()) < 60
    assert_adds_up(why)


def test_a_wide_proof_reaches_a_fact(build):
    model = build(":- input(x/2, []).\nh(I) <= sum(x(I, _)).\ntop <= sum(h(_)).")
    why = model.why(
        data(" ".join(f"{9 + i / 99} :: x({i}, {j})." for i in range(30) for j in range(3))), "top"
    )
    assert [step.text for _, step in why.proof.walk()][:3] == ["top", "h(29)", "x(29,0)"]
    assert_adds_up(why)
