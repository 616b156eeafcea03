"""Merging, cutting and sampling leave values and gradients as they are."""

import random

import numpy as np
import pytest
import torch
from reference import Expected, Features, data_text, generate, model_text, open_queries

import pyneuro
from pyneuro.compiler import merge
from pyneuro.compiler.schedule import schedule

STARS = pyneuro.Data.from_columns("edge", [0] * 50 + [1] * 2, [*range(50), 0, 1]) + pyneuro.Data.from_columns(
    "x", range(50), values=np.arange(50.0)
)
GRAPH = ":- input(edge/2).  :- input(x/1, []).  :- weight(w, [], [init(1)]).  :- activation(identity).  "


def rows(graph):
    return sum(node.rows for node in graph.plan.nodes)


def grounded(seed, **options):
    program = generate(seed, Features(repeated_values=True))
    model = pyneuro.Model.from_text(model_text(program, seed)).double().eval()
    graph = model.ground(pyneuro.Data.from_text(data_text(program)), open_queries(program), **options)
    expected = Expected(program)
    expected.set_families(model, graph)
    return model, graph, expected


@pytest.mark.parametrize("seed", range(1000, 1030))
def test_merged_unmerged_and_cut_plans_agree_with_the_evaluator(seed):
    model, merged, expected = grounded(seed)
    _, plain, _ = grounded(seed, merge=False)
    chosen = random.Random(seed).choices(range(len(merged)), k=4)
    for graph in (merged, plain):
        expected.assert_agrees(model, graph)
        expected.assert_agrees(model, graph.select(sorted(set(chosen), reverse=True)))
    expected.assert_agrees(model, merged.select(sorted(set(chosen)), sample=10**6))


@pytest.mark.parametrize("seed", range(1030, 1040))
def test_a_hash_that_always_collides_merges_nothing_wrongly(seed, monkeypatch):
    monkeypatch.setattr(merge, "mixed", np.zeros_like)
    model, graph, expected = grounded(seed)
    expected.assert_agrees(model, graph)


def test_equal_examples_cost_one(build):
    model = build(GRAPH + "h(X) <= relu(w * x(Y)), edge(X, Y).  y <= max(tanh(w * h(_))).")
    world = "edge(a, b).  edge(b, a).  edge(b, c).  1 :: x(a).  2 :: x(b).  3 :: x(c).\n"
    one = model.ground(pyneuro.Data.from_text(world), ["y"])
    many = model.ground(
        pyneuro.Data.from_text("".join(f":- example({k}). {world}" for k in range(20))), ["y"]
    )
    assert rows(many) == rows(one) == rows(many.select([3, 7]))
    assert model(many).tolist() == model(one).tolist() * 20


def test_a_repeated_child_is_not_one_child(build):
    model = build(GRAPH + "h(X) <= sum(relu(w * x(Y))), edge(X, Y).  p(X) <= product(w * x(Y)), edge(X, Y).")
    data = pyneuro.Data.from_text("edge(a,1). edge(b,1). edge(b,2). 3 :: x(1). 3 :: x(2).")
    assert model(model.ground(data, ["h(_)", "p(_)"])).tolist() == [3, 6, 3, 9]


@pytest.mark.parametrize("value", ["w * x(0)", "x(0)"])
def test_nothing_merges_after_dropout(build, value):
    model = build(GRAPH + f"d(X) <= dropout({value} + 1, 0.5), {{x(X)}}.  h(X) <= relu(2 * d(X)).")
    graph = model.ground(STARS, ["h(_)"])
    torch.manual_seed(0)
    for part in (graph, graph.select(range(10, 40))):
        assert set(model.train()(part).tolist()) == {0, 4}
        assert set(model.eval()(part).tolist()) == {2}


def test_one_dropped_value_serves_all_its_readers(build):
    model = build(GRAPH + "d <= dropout(w, 0.5).  h(X) <= d, {x(X)}.")
    graph = model.ground(STARS, ["h(_)"])
    assert all(len(set(model(graph).tolist())) == 1 for _ in range(10))


def test_the_plan_does_not_grow_with_the_data(build):
    model = build(
        GRAPH + "h(0, X) <= x(X).  h(K, X) <= tanh(w * h(J, Y)), between(1, 3, K), J is K-1, edge(X, Y)."
    )

    def operations(size):
        ring = np.arange(size)
        data = pyneuro.Data.from_columns("edge", [*ring, *ring], [*np.roll(ring, 1), *np.roll(ring, 2)])
        return len(
            model.ground(data + pyneuro.Data.from_columns("x", ring, values=ring), ["h(3, _)"]).plan.nodes
        )

    assert operations(10) == operations(500)


@pytest.mark.parametrize("members", [3, 40])
def test_a_family_of_matrices(build, members):
    model = build(
        ":- input(x/2, [3]).  :- weight(m(_), [2,3]).  :- activation(identity).  h(I) <= m(K) * x(I, K)."
    )
    generator = np.random.default_rng(0)
    kinds, values = generator.integers(members, size=300) ** 2 // members, generator.normal(size=(300, 3))
    graph = model.ground(pyneuro.Data.from_columns("x", range(300), kinds, values=values), ["h(_)"])
    model.weights.fix(graph)
    found = model(graph)
    wanted = torch.stack(
        [model.weights[f"m({k})"] @ torch.tensor(x) for k, x in zip(kinds, values, strict=True)]
    )
    torch.testing.assert_close(found, wanted)
    gradients = [torch.autograd.grad(each.sin().sum(), model.weights["m(_)"]) for each in (found, wanted)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("count", [5, 1200])  # the larger takes the kernel for long, narrow products
def test_a_sum_of_products_is_one_product(build, count):
    model = build("""
        :- input(x/1, [3]).  :- input(y/1, [4]).
        :- weight(a, [2,3]).  :- weight(b, [2,4]).  :- weight(c, [2]).
        :- weight(d, [5,2]).  :- weight(e, [5,2]).
        h(I) <= a * x(I), b * y(I), c.
        g(I) <= d * h(I), e * sin(h(I)).""")
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(count, 3)), generator.normal(size=(count, 4))
    data = pyneuro.Data.from_columns("x", range(count), values=x)
    graph = model.ground(data + pyneuro.Data.from_columns("y", range(count), values=y), "g(_)")
    assert str(graph.plan).count("linear") == 2
    a, b, c, d, e = weights = [model.weights[name] for name in "abcde"]
    h = (torch.tensor(x) @ a.T + torch.tensor(y) @ b.T + c).tanh()
    wanted = (h @ d.T + h.sin() @ e.T).tanh()
    for found, rows in ((model(graph), slice(None)), (model(graph.select([3, 1])), [3, 1])):
        torch.testing.assert_close(found, wanted[rows])
        totals = found.sin().sum(), wanted[rows].sin().sum()
        torch.testing.assert_close(
            *(torch.autograd.grad(each, weights, retain_graph=True) for each in totals)
        )


def test_second_derivatives(build):
    model = build(GRAPH + "h(X) <= sum(w * w * x(Y)), edge(X, Y).")
    (first,) = torch.autograd.grad(
        model(model.ground(STARS, ["h(0)"])), model.weights["w"], create_graph=True
    )
    assert torch.autograd.grad(first, model.weights["w"])[0].item() == 2 * sum(range(50))


def test_a_batch_of_one_world_holds_only_its_own_proofs(build):
    graph = build(GRAPH + "h(X) <= tanh(w * x(Y)), edge(X, Y).").ground(STARS, ["h(_)"])
    assert max(node.rows for node in graph.select([1]).plan.nodes) == 2


def test_sampling(build):
    model = build(
        GRAPH + "n(X) <= sum(1), edge(X, _).  a(X) <= sum(attend(w * x(Y))), edge(X, Y).\n"
        "o(X) <= mean(onehot(Y, 50)), edge(X, Y)."
    )
    graph = model.ground(STARS, ["n(_)", "a(0)", "o(_)"])
    draws = [model.scores(graph.select(range(5), sample=5, seed=seed)) for seed in [0, *range(100)]]
    for scores in draws:
        assert scores["n/1"].tolist() == pytest.approx([50, 2])
        assert scores["a/1"].item() == pytest.approx(1)
        assert (scores["o/1"] > 0).sum(1).tolist() == [5, 2]
    assert torch.equal(draws[0]["o/1"], draws[1]["o/1"])
    assert (sum(scores["o/1"][0] for scores in draws) > 0).all()


def test_several_threads_make_one_threads_forest(build, monkeypatch):
    model = build(GRAPH + ":- weight(e(_), []).  h(X) <= e(Y) * x(Y) + Y, edge(X, Y).  y <= sum(h(_)).")
    generator = np.random.default_rng(0)
    edges = generator.integers(9, size=(3, 300))
    data = pyneuro.Data.from_columns("edge", edges[0], edges[1], examples=edges[2])
    data += pyneuro.Data.from_columns("x", range(9), values=generator.normal(size=9))
    alone = model.ground(data, ["y"])
    monkeypatch.setattr("pyneuro.grounding.prover._FACTS_A_THREAD", 1)
    monkeypatch.setattr("pyneuro.grounding.prover.core_count", lambda: 3)
    shared = model.ground(data, ["y"])
    assert shared.examples == alone.examples and torch.equal(model(shared), model(alone))


@pytest.mark.parametrize("seed", range(1040, 1060))
def test_sampled_batches_that_are_compiled_together_equal_those_compiled_alone(seed, monkeypatch):
    model, graph, expected = grounded(seed)
    for batch in graph.batches(3, sample=10**6):
        expected.assert_agrees(model, batch)
    together = list(graph.batches(3, shuffle=True, seed=seed, sample=1))
    monkeypatch.setattr("pyneuro.model.graph._COMPILED_TOGETHER", 0)
    for one, other in zip(together, graph.batches(3, shuffle=True, seed=seed, sample=1), strict=True):
        assert one.queries == other.queries
        torch.testing.assert_close(model.scores(one), model.scores(other), equal_nan=True)


@pytest.mark.parametrize("neighbourhoods", [7, 300])
def test_long_sums_equal_a_dense_product_and_merge_where_they_repeat(build, neighbourhoods):
    rng = np.random.default_rng(0)
    adjacent = (rng.random((neighbourhoods, 300)) < 0.1)[np.arange(300) % neighbourhoods]
    values = rng.random(300)
    data = pyneuro.Data.from_columns("edge", *adjacent.nonzero())
    data += pyneuro.Data.from_columns("x", range(300), values=values)
    model = build(GRAPH + "h(X) <= tanh(w * x(X)).  m(X) <= mean(h(Y)), edge(X, Y).").double()
    graph = model.ground(data, [f"m({node})" for node in range(300)])
    assert model(graph).tolist() == pytest.approx(adjacent @ np.tanh(values) / adjacent.sum(1))
    assert graph.plan.nodes[-1].rows == neighbourhoods


@pytest.mark.parametrize(
    "step", ["J is K - 1", "between(0, K, J), J < K", "member(D, [1, 3]), J is K - D, J >= 0"]
)
def test_a_recursion_has_a_block_for_each_depth_whether_or_not_it_is_layered(build, step):
    graph = build(GRAPH + f"h(0) <= w.  h(K) <= mean(h(J)), K > 0, {step}.").ground(queries="h(9)")
    blocks = schedule(graph.program, graph.forest, graph.asked.atoms)
    assert [len(block.atoms) for block in blocks if block.key == "h/1"] == [1] * 10
