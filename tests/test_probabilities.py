"""Probabilities too near 0 or 1 for floats keep their loss and its gradient, and products their zeros."""

import math

import numpy as np
import pytest
import torch

import pyneuro
from pyneuro import Data, Model
from tests.user_support import values

LOG2 = math.log(2)
HALVES = "product(sigmoid(w) + 0 * I for between(1, {}, I))"
CHAIN = "s(0) <= 1. s(N) <= sigmoid(w) * s(M), N > 0, M is N - 1."
VECTORS = (
    ":- weight(t, [2,2], [init(0.25), fixed]). v(0) <= [1, 0] * sigmoid(w). "
    "v(N) <= 1.0e-30 * (t * v(M)), N > 0, M is N - 1."
)


def model_of(rule, first, label, task="probability"):
    declarations = f":- weight(w, [], [init({first})]). :- output(p/0, {task}). :- activation(identity)."
    return Model.from_text(f"{declarations} p <= {rule}. {label} :: p.")


@pytest.mark.parametrize(
    ("rule", "first", "label", "loss", "gradient"),
    [
        (HALVES.format(80), 0, 1, 80 * LOG2, -40),
        (HALVES.format(2000), 0, 1, 2000 * LOG2, -1000),
        (HALVES.format(200), 0, 0.25, 50 * LOG2, -25),
        (HALVES.format(200), 0, 0, 0, 0),
        ("1 - " + HALVES.format(2000), 0, 0, 2000 * LOG2, -1000),
        (HALVES.format(10), 60, 0, 60 - math.log(10), 1),
        ("sigmoid(w)", 20, 0, 20, 1),
        ("sigmoid(w)", 1000, 0, 1000, 1),
        ("sigmoid(w)", -1000, 1, 1000, -1),
        ("sigmoid([w] * [1] + [0])", 50, 0, 50, 1),
        ("exp(w)", -900, 1, 900, -1),
        ("exp(-exp(w))", -50, 0, 50, -1),
        ("at(softmax([w, 0, 0]), 0)", 50, 0, 50 - LOG2, 1),
        ("at(softmax([w, 0, 0]), 1)", 900, 1, 900, 1),
        ("mean(sigmoid(w + 0 * I) for between(1, 10, I))", 50, 0, 50, 1),
        ("max(sigmoid(w * I) for between(1, 3, I))", 50, 0, 150, 3),
        ("min(sigmoid(w * I) for between(1, 3, I))", -500, 1, 1500, -3),
        ("sigmoid(w) + sigmoid(2 * w) - sigmoid(w) * sigmoid(2 * w)", 10, 0, 30.000045, 3),
        ("square(sigmoid(w)) / 2", -500, 1, 1000 + LOG2, -2),
        ("1.0e-60 * sigmoid(w)", 0, 1, 60 * math.log(10) + LOG2, -0.5),
        ("s(160). " + CHAIN[:-1], 0, 1, 160 * LOG2, -80),
        ("total(v(12)). " + VECTORS[:-1], 0, 1, 360 * math.log(10) + 13 * LOG2, -0.5),
    ],
)
def test_a_small_probability_keeps_its_gradient(rule, first, label, loss, gradient):
    model = model_of(rule, first, label)
    found = model.loss(model.ground())
    found.backward()
    assert (found.item(), model.weights["w"].grad.item()) == pytest.approx((loss, gradient), rel=1e-5)


@pytest.mark.parametrize(
    ("rule", "label", "task", "loss"),
    [
        ("w", 0, "binary", 200),
        ("[w, 0]", "b", "classes([a, b])", 200),
        ("[w, 1]", "[197, 0]", "regression", 5),
        ("sigmoid(w)", 0, "probability", 200),
        ("relu(-w)", 1, "probability", 100),
    ],
)
def test_the_reported_loss_is_the_trained_one(rule, label, task, loss):
    model = model_of(rule, 200, label, task)
    graph = model.ground()
    assert pyneuro.evaluate(model, graph).metrics["loss"] == model.loss(graph).item() == pytest.approx(loss)


def test_a_probability_of_exactly_zero_is_pushed_up_as_torch_does():
    model, zero = model_of("w", 0, 1), torch.zeros((), requires_grad=True)
    model.loss(model.ground()).backward()
    torch.nn.functional.binary_cross_entropy(zero, torch.ones(())).backward()
    torch.testing.assert_close(model.weights["w"].grad, zero.grad)


def test_one_extreme_label_leaves_the_others_and_their_dropout_as_they_are():
    rules = """:- input(x/2, []). :- weight(w, [], [init(1)]). :- output(p/1, probability).
               p(A) <= 1 - product(1 - sigmoid(dropout(w * x(A, _), 0.2)))."""
    x = np.random.default_rng(0).normal(size=60) + 1.5 * (np.arange(60) >= 50)
    owners = np.repeat(range(11), [5] * 10 + [10])
    data = Data.from_columns("x", owners, range(60), values=x)
    data += Data.from_columns("p", range(11), values=np.arange(11) % 2)
    model = Model.from_text(rules).double()
    graph, labels = model.ground(data), torch.arange(11.0).double() % 2
    found = []
    for loss in (model.loss, lambda graph: torch.nn.functional.binary_cross_entropy(model(graph), labels)):
        torch.manual_seed(0)
        value = loss(graph)
        found.append((value.item(), torch.autograd.grad(value, model.weights["w"])[0].item()))
    model.float().zero_grad()
    torch.manual_seed(0)
    (value := model.loss(graph)).backward()
    assert found[0] == pytest.approx(found[1], rel=1e-6)
    assert (value.item(), model.weights["w"].grad.item()) == pytest.approx(found[1], rel=1e-5)


def test_a_product_with_zeros_is_zero():
    model = """:- input(x/1, []). :- weight(w, [], [init(1)]). :- activation(identity).
               p <= product(relu(w * x(_)))."""
    assert values(model, Data.from_columns("x", range(200), values=[3.0, 0.0] * 100), "p") == {"p": 0}
    late = Data.from_columns("x", range(101), values=[3.0] * 100 + [0.0])
    assert [each.influence for each in Model.from_text(model).why(late, "p").facts] == [0] * 101


@pytest.mark.parametrize(
    ("factors", "product", "gradient"),
    [
        ([1e30, 1e30, 0, 0], 0, [0, 0, 0, 0]),
        ([1e30, 1e30, 0, 1e-30], 0, [0, 0, 1e30, 0]),
        ([1e30, 1e30, 0], 0, [0, 0, math.inf]),
        ([3] * 1000 + [0, 0], 0, [0] * 1002),
        ([1e30, -1e30, 1e-30, 1e-30], -1, [-1e-30, 1e-30, -1e30, -1e30]),
        ([1e-30, 1e-30], 0, [1e-30, 1e-30]),
        ([math.inf, 0, 0], 0, [0, 0, 0]),
        ([0.5, 0, 0.25], 0, [0, 0.125, 0]),
    ],
)
def test_a_product_and_its_gradient_do_not_overflow_on_the_way(factors, product, gradient):
    model, x = Model.from_text(":- input(x/1, []). p <= product(x(_))."), torch.tensor(factors).float()
    graph = model.ground(Data.from_columns("x", range(len(x)), values=torch.ones_like(x)), "p")
    found = model(graph, inputs={"x": x.requires_grad_()})
    found.backward()
    np.testing.assert_allclose([found.item(), *x.grad], [product, *gradient], rtol=1e-6)
