"""A settled plan gives the values and gradients of the plan that it was made from."""

import numpy as np
import pytest
import torch

import pyneuro
from pyneuro.ir.plan import Apply, Standardized
from pyneuro.runtime.settling import settled

COMMON = """:- input(x/1, [3]).  :- input(u/1, [2]).  :- standardize(x/1).  :- standardize(u/1).
:- input(few/2).  :- input(many/2).  :- input(link/2).  :- output(y/1, binary).
:- weight(a, [8,3]).  :- weight(b, [8,4]).  :- weight(m, [8,8]).  :- weight(c, [1,8]).
:- weight(bias(_), [8]).  :- weight(e(_, _), [8]).  :- weight(w, [8,2]).  :- weight(s, []).
g(G) <= w * u(G), bias(g).
h(X) <= a * x(X), bias(x).
y(X) <= c * h(X).
"""
ADDED = [
    "h(X) <= b * concat(u(G), u(K)), bias(u), few(X, K), many(X, G).",
    "h(X) <= e(few, K), few(X, K).",
    "h(X) <= e(many, G), many(X, G).",
    "h(X) <= m * g(G), many(X, G).",
    "h(X) <= m * g(K), few(X, K).",
    "h(X) <= mean(w * u(G)), link(X, G).",
    "h(X) <= sum(w * u(G) + e(link, G)), link(X, G).",
    "h(X) <= max(g(G)), link(X, G).",
    "h(X) <= 0.5 * (w * tanh(u(K)) + bias(rare)), few(X, K), X < 20.",
    "h(X) <= m * tanh(a * x(X)).",
    "h(X) <= s * (a * x(X)) + s.",
    "y(X) <= c * (w * u(K) + a * x(X)), few(X, K).",
]


def grounded(rules, count=600):
    random, rows, groups = np.random.default_rng(0), np.arange(count), np.arange(200)
    columns = pyneuro.Data.from_columns
    data = columns("x", rows, values=5 + 3 * random.normal(size=(count, 3)))
    data += columns("u", groups, values=random.normal(size=(200, 2)))
    data += columns("y", rows, values=random.integers(2, size=count))
    data += columns("few", rows[count // 4 :], random.integers(4, size=count - count // 4))
    data += columns("few", rows[:10], rows[:10] % 2)
    data += columns("many", rows, random.integers(200, size=count))
    data += columns("link", random.integers(count, size=2 * count), random.integers(200, size=2 * count))
    model = pyneuro.Model.from_text(COMMON + "\n".join(rules)).double()
    return model, model.ground(data)


def scores_and_gradients(model, graph):
    model.zero_grad()
    model.loss(graph).backward()
    return model(graph), {name: each.grad for name, each in model.named_parameters()}


@pytest.mark.parametrize("seed", range(12))
def test_random_layers(seed):
    random = np.random.default_rng(seed)
    model, graph = grounded([ADDED[seed], *random.choice(ADDED, random.integers(6), replace=False)])
    for count in (1, 40, 600):
        rows = random.permutation(600)[:count]
        plain, fast = graph.select(rows), graph.select(rows)
        model._prepared(fast, settle=True)
        torch.testing.assert_close(scores_and_gradients(model, fast), scores_and_gradients(model, plain))


def test_a_layer_of_many_rules_is_one_product():
    model, graph = grounded(ADDED[:2] + ADDED[5:6])
    operations = [node.operation for node in settled(graph.plan, model.weights).nodes]
    functions = [each.function for each in operations if isinstance(each, Apply)]
    assert functions == ["affine", "tanh", "linear"]
    assert not any(isinstance(each, Standardized) for each in operations)


def test_a_settled_batch_still_names_the_rule_that_is_not_finite():
    model, graph = grounded(["h(X) <= w * sqrt(u(G)), many(X, G)."], count=1600)
    with pytest.raises(pyneuro.TrainingError, match=r"<model>:8.*sqrt"):
        pyneuro.train(model, graph)


SPLITS = {
    "pure": "part(y(X), P) :- few(X, K), ( K > 1 -> P = test ; P = train ).  part(z(_), valid) :- few(_, _).",
    "two clauses": "part(y(X), test) :- few(X, K), K > 1.  part(y(X), train) :- few(X, K), K =< 1.",
    "cut": "part(y(X), test) :- few(X, K), K > 1, !.  part(y(_), train).",
    "any atom": "part(Atom, P) :- arg(1, Atom, X), few(X, K), ( K > 1 -> P = test ; P = train ).",
}


@pytest.mark.parametrize("kind", SPLITS)
def test_the_set_prover_finds_the_declared_parts(kind):
    rows = np.arange(50)
    data = pyneuro.Data.from_columns("few", rows, rows % 4) + pyneuro.Data.from_columns(
        "y", rows, values=rows % 2
    )
    rules = ":- input(few/2).  :- output(y/1, binary).  :- weight(s, []).  y(X) <= s, few(X, _).\n"
    graph = pyneuro.Model.from_text(f"{rules}:- splits(part/2).  {SPLITS[kind]}").ground(data, prover="sets")
    assert graph.parts == ["test" if row % 4 > 1 else "train" for row in rows]
