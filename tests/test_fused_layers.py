"""Layers of many rows run fused, in tiles. They must agree with the same network written in plain torch."""

import time

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import pyneuro
from pyneuro.datasets import Graphs
from pyneuro.datasets.graphs import distinct_edges
from pyneuro.runtime import dense, layers
from pyneuro.runtime.choices import prefers_other
from pyneuro.runtime.fusion import FusedLayers

NODES, FEATURES, CLASSES = 5000, 5, 3
RULES = """
:- use_module(library(pyneuro)).
:- input(x/1, [5]).
:- input(edge/2).
:- output(y/1, classes([0, 1, 2])).
:- activation({activation}).
:- weight(first, [{width},5]).
:- weight(own, [{width},{width}]).
:- weight(w, [{width},{width}]).
:- weight(b, [{width}]).
:- weight(last, [3,{width}]).
:- weight(c, [3]).

h(X) <= first * x(X), b.
k(X) <= own * h(X), w * mean(h(Y) for edge(Y, X)), h(X), b.
y(X) <= last * sum(k(Y) for edge(Y, X)), c, {{x(X)}}.
"""


class Case:
    def __init__(self, activation="tanh", width=20):
        random = np.random.default_rng(0)
        targets = np.tile(np.arange(NODES), 3)
        edges = distinct_edges((targets + random.integers(1, NODES, len(targets))) % NODES, targets, NODES)
        x, y = random.standard_normal((NODES, FEATURES), np.float32), random.integers(CLASSES, size=NODES)
        self.model = pyneuro.Model.from_text(RULES.format(activation=activation, width=width))
        self.graph = self.model.ground(Graphs(x, edges, y).facts())
        self.x, self.edges, self.y = map(torch.from_numpy, (x, edges, y))
        self.activate = getattr(torch, activation)
        self.weights = dict(self.model.weights.items())

    def ours(self):
        return self.model.loss(self.graph)

    def by_hand(self):
        w = {name: weight.double() for name, weight in self.weights.items()}
        sources, targets = self.edges

        def summed(rows):
            return torch.zeros_like(rows).index_add(0, targets, rows[sources])

        h = self.activate(self.x.double() @ w["first"].T + w["b"])
        k = self.activate(h @ w["own"].T + summed(h) / targets.bincount()[:, None] @ w["w"].T + h + w["b"])
        return torch.nn.functional.cross_entropy(summed(k) @ w["last"].T + w["c"], self.y).float()

    def gradients(self, loss, **options):
        trained = [weight for weight in self.weights.values() if weight.requires_grad]
        return torch.autograd.grad(loss, trained, **options)


def close(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=2e-5)


@pytest.mark.parametrize(("tile", "by_numpy"), [(2**19, False), (7001, False), (40001, True)])
@pytest.mark.parametrize(("activation", "width"), [("relu", 32), ("tanh", 10), ("sigmoid", 20)])
def test_values_and_gradients(activation, width, tile, by_numpy, monkeypatch):
    monkeypatch.setattr(dense, "_numpy_wins_wide", lambda: by_numpy)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    monkeypatch.setattr(layers, "_TILE", tile)
    case = Case(activation, width)
    loss = case.ours()
    assert any(isinstance(step.function, FusedLayers) for step in case.graph.prepared.routine.steps)
    close(loss, case.by_hand())
    first = case.gradients(loss, retain_graph=True)
    close(first, case.gradients(case.by_hand()))
    assert all(map(torch.equal, first, case.gradients(loss)))
    with torch.inference_mode():
        assert case.ours() == loss


def test_frozen_weights_get_no_gradient():
    case = Case()
    for name in ("first", "b", "last"):
        case.weights[name].requires_grad_(False)
    close(case.gradients(case.ours()), case.gradients(case.by_hand()))


def test_second_derivatives():
    case = Case()

    def second(loss):
        return case.gradients(sum(each.square().sum() for each in case.gradients(loss, create_graph=True)))

    close(second(case.ours()), second(case.by_hand()))


def test_batched_gradients():
    case, scales = Case(), torch.tensor([1.0, -2.0])
    batched = case.gradients(case.ours(), grad_outputs=scales, is_grads_batched=True)
    close([each[1] for each in batched], [-2 * each for each in case.gradients(case.by_hand())])


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
def test_torch_func_and_forward_mode():
    case = Case()
    (expected,) = torch.autograd.grad(case.model(case.graph)[:, 0].mean(), case.weights["own"])

    def score(own):
        return torch.func.functional_call(case.model, {"weights.own": own}, (case.graph,))[:, 0].mean()

    own = case.weights["own"].detach()
    close(torch.func.grad(score)(own), expected)
    with forward_ad.dual_level():
        close(forward_ad.unpack_dual(score(forward_ad.make_dual(own, own))).tangent, (expected * own).sum())


def test_autocast_rounds_the_products():
    case = Case()
    with torch.autocast("cpu"):
        rounded = case.ours()
    assert 0 < abs(rounded - case.ours()) < 0.01


def test_an_overflow_gives_no_warning_from_numpy(recwarn):
    case = Case("relu", 10)
    for weight in case.weights.values():
        weight.data.mul_(1e30)
    loss = case.ours()
    loss.backward()
    assert not loss.isfinite() and not recwarn.list


@pytest.mark.parametrize(("usual", "other", "expected"), [(2, 1, True), (1.1, 1, False), (1, 2, False)])
def test_the_first_choice_of_a_kernel_stands(usual, other, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("PYNEURO_CACHE", str(tmp_path))
    spent = []
    monkeypatch.setattr(time, "perf_counter", lambda: sum(spent))
    assert prefers_other("test", lambda: spent.append(usual), lambda: spent.append(other)) == expected
    assert prefers_other("test", lambda: spent.append(other), lambda: spent.append(usual)) == expected


def test_without_a_cache_folder_the_usual_kernel_is_taken(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PYNEURO_CACHE", str(tmp_path / "file"))
    assert not prefers_other("test", pytest.fail, pytest.fail)


def test_a_large_sum_of_scaled_constants():
    random = np.random.default_rng(0)
    edges = distinct_edges(*random.integers(2000, size=(2, 600_000)), 2000)
    x = random.standard_normal((2000, 3))
    model = pyneuro.Model.from_text("""
        :- use_module(library(pyneuro)).
        :- input(x/1, [3]).
        :- input(edge/2).
        :- output(y/1, classes([0, 1, 2])).
        :- activation(identity).
        degree(X) <= sum(1), edge(X, _).
        y(X) <= sum(x(Y) / degree(Y)), edge(Y, X).
    """).double()
    graph = model.ground(Graphs(x, edges, random.integers(3, size=2000)).facts())
    expected = np.zeros_like(x)
    np.add.at(expected, edges[1], (x / np.bincount(edges[0])[:, None])[edges[0]])
    assert edges.shape[1] > 2**19
    torch.testing.assert_close(model(graph), torch.from_numpy(expected).softmax(1))
