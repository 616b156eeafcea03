"""Under autocast, matrix products and networks lose digits, and nothing else changes.

CUDA's policy is imitated on the CPU: it widens more functions, promotes no index_copy, and refuses one loss.
"""

import contextlib

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import pyneuro
from pyneuro import Data, Model

RULES = """
:- input(x/1, [4]).  :- input(edge/2).  :- network(net/1, [4]).  :- weight(r, [2,4]).  :- weight(m(_), [4,4]).
:- output(b/1, binary, [unproved(0.5)]).  :- output(c/1, classes([l, r]), [unproved([0.5, 0.5])]).
:- output(p/1, probability, [unproved(0)]).  :- output(y/1, regression, [unproved(0)]).
:- gcn(g, x, edge, 4, 4).  :- gat(a, g, edge, 4, 2, 2).  :- transformer(t, a, edge, 4, 2, 4).
h(A) <= net(x(A)), x(A), m(A) * t(A), max(g(B) for edge(B, A)), product(softmax(a(B)) for edge(B, A)).
h(A) <= normalize(std(g(B))), logsumexp(a(B)), edge(B, A).
c(A) <= r * h(A).
b(A) <= at(c(A), 0).
p(A) <= product(at(sigmoid(r * h(A)), 1) + 0 * I for between(0, A, I)).
y(A) <= total(concat(c(A), x(A))).
"""
WIDENED = {"softmax", "log_softmax", "exp", "log", "log1p", "sum", "rsqrt", "normalize", "mse_loss"}


class CudaPolicy(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        name = getattr(function, "__name__", "")
        assert name != "binary_cross_entropy"
        if name == "index_copy":
            assert arguments[0].dtype == arguments[3].dtype
        if name in WIDENED and arguments[0].dtype == torch.bfloat16:
            arguments = (arguments[0].float(), *arguments[1:])
        return function(*arguments, **(options or {}))


def data_of(nodes=5):
    random = np.random.default_rng(0)
    data = Data.from_columns("x", range(nodes), values=random.normal(size=(nodes, 4)))
    data += Data.from_columns("edge", *(random.random((nodes, nodes)) < 0.5).nonzero())
    labels = "1 :: b({0}). l :: c({0}). 0 :: p({0}). 2 :: y({0}). "
    return data + Data.from_text("".join(map(labels.format, range(nodes + 1))))  # the last has no proof


def model_of(rules=RULES):
    torch.manual_seed(0)
    return Model.from_text(rules, networks={"net": torch.nn.Linear(4, 4)})


def outcome(model, graph, *contexts):
    with contextlib.ExitStack() as stack:
        for context in contexts:
            stack.enter_context(context)
        scores, loss = model.scores(graph), model.loss(graph)
    return scores, loss, torch.autograd.grad(loss, model.weights["r"])[0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("policy", [contextlib.nullcontext, CudaPolicy])
def test_scores_losses_and_gradients_stay_close(policy, dtype):
    model = model_of()
    graph = model.ground(data_of())
    expected = outcome(model, graph)
    found = outcome(model.to(dtype), graph, torch.autocast("cpu", torch.bfloat16), policy())
    assert {score.dtype for score in found[0].values()} == {dtype}
    assert not torch.equal(found[1], expected[1])
    torch.testing.assert_close(found, expected, atol=0.1, rtol=0.05, check_dtype=False)


def test_a_fixpoint_settles():
    model = Model.from_text(":- input(x/1, [4]).  :- input(edge/2).  :- scarselli(h, x, edge, 4, 4, 2).")
    graph = model.ground(data_of(), "h(A)")
    with torch.autocast("cpu", torch.bfloat16):
        found = model(graph)
        found.sum().backward()
    torch.testing.assert_close(found, model(graph), atol=0.05, rtol=0.05)
    assert model.weights["h_recur"].grad.any()


def test_training_and_explaining():
    model = model_of()
    with torch.autocast("cpu", torch.float16):
        history = pyneuro.train(model, data_of(), epochs=5, holdout=0, patience=0).history
        found = model.why(data_of(), "b(1)").facts
    plain = pyneuro.train(model_of(), data_of(), epochs=5, holdout=0, patience=0).history
    assert history[-1].train_loss == pytest.approx(plain[-1].train_loss, rel=0.01)
    expected = {each.fact: each.influence for each in model.why(data_of(), "b(1)").facts}
    assert {each.fact: each.influence for each in found} == pytest.approx(expected, abs=0.01)
