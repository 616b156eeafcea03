"""Every way that torch has to take a derivative agrees with finite differences, and with the others."""

import numpy as np
import pytest
import torch
from reference import Expected, data_text, generate, model_text, open_queries
from torch import func

from pyneuro import Data, Model, ModelError
from pyneuro.language.functions.registry import BUILT_IN, find_function, written_functions

HEAD = """
:- input(x/1, [2]).  :- input(edge/2).  :- weight(w, [2,2]).  :- weight(b, [2]).  :- weight(m(_), [2,2]).
edge(0, 1).  edge(1, 2).  edge(2, 0).  edge(0, 2).  edge(2, 2).
"""
OUTPUT = ":- output(y/1, {}).  {} :: y(0).  {} :: y(2).  "
REGRESSION = OUTPUT.format("regression", 1, -1) + "y(A) <= dot(b, h(A)).  "
AGGREGATORS = ("sum", "mean", "max", "min", "product", "std", "logsumexp")
RULES = {
    "aggregators": REGRESSION
    + "".join(f"h(A) <= {kind}(w * x(B)), edge(B, A).  " for kind in AGGREGATORS)
    + "h(A) <= sum(attend(dot(b, x(B))) * (m(B) * x(B))), edge(B, A).  :- activation(h/1, sin).",
    "empty sums": REGRESSION
    + "e(A) <= sum(w * x(B) for (edge(B, A), A > 0)).  h(A) <= x(A), normalize(e(A)), norm(e(A)).",
    "zero factors": REGRESSION + "h(A) <= product(w * x(B) * 20 - w * x(2) * 20 + b * (B - 2)), edge(B, A).",
    "fixpoint": REGRESSION
    + ":- fixpoint(h/1, [contraction(none)]).  h(A) <= x(A), b, mean(0.1 * (w * h(B)) for edge(B, A)).",
    "small probability": OUTPUT.format("probability", 1, 0)
    + "y(A) <= product(sigmoid(dot(b, w * x(B)) + 400 * (A - 1))), edge(B, A).",
    "probability": OUTPUT.format("probability", 1, 0.3) + "y(A) <= sigmoid(dot(b, w * x(A))).",
    "classes": OUTPUT.format("classes([l, r])", "l", "r") + ":- standardize(x/1).  y(A) <= w * x(A) + b.",
}


def with_weights(model, method, weights, *arguments):
    """`functional_call` for a method other than `forward`."""
    caller = torch.nn.ModuleDict({"model": model})
    caller.forward = method
    return func.functional_call(caller, {f"model.{name}": each for name, each in weights.items()}, arguments)


def loss_of(rules):
    """The loss as a function of one vector, which holds x and the weight b, and that vector's value."""
    model = Model.from_text(HEAD + rules).double()
    x = torch.tensor(np.random.default_rng(0).normal(size=(3, 2)))
    graph = model.ground(Data.from_columns("x", range(3), values=x))

    def function(point):
        return with_weights(model, model.loss, {"weights.b": point[6:]}, graph, {"x": point[:6].view(3, 2)})

    return function, torch.cat([x.flatten(), model.weights["b"].detach()])


def difference(function, point, direction, step=1e-5):
    return (function(point + step * direction) - function(point - step * direction)) / (2 * step)


def assert_derivatives_agree(function, point):
    def close(found, expected):
        torch.testing.assert_close(found, expected, rtol=1e-5, atol=1e-5)

    def gradient(at, create_graph=False):
        at = at if at.requires_grad else at.clone().requires_grad_()
        return torch.autograd.grad(function(at), at, create_graph=create_graph)[0]

    def slope(at):
        return func.jvp(function, (at,), (direction,))[1]

    direction = torch.arange(len(point)).double().add(1).sin()
    hessian = func.hessian(function)(point)  # the first call, which fills the graph's caches
    first, second = gradient(point), difference(gradient, point, direction)
    close(first @ direction, difference(function, point, direction))
    close(hessian @ direction, second)
    close(func.grad(lambda at: func.grad(function)(at) @ direction)(point), second)
    close(func.grad(slope)(point), second)
    close(func.jvp(slope, (point,), (direction,))[1], second @ direction)
    leaf = point.clone().requires_grad_()
    close(torch.autograd.grad(gradient(leaf, create_graph=True), leaf, direction)[0], second)
    with torch.autograd.forward_ad.dual_level(), torch.no_grad():
        dual = function(torch.autograd.forward_ad.make_dual(point, direction))
        close(torch.autograd.forward_ad.unpack_dual(dual).tangent, first @ direction)
    close(func.vmap(func.grad(function))(torch.stack([point / 2, point]))[1], first)


@pytest.mark.parametrize("name", RULES)
def test_first_and_second_derivatives_in_every_mode(name):
    assert_derivatives_agree(*loss_of(RULES[name]))


def test_those_of_every_function():
    special = {
        "sqrt": "sqrt(exp(x(A)))",
        "log": "log(1 + exp(x(A)))",
        "outer": "outer(x(A), b) * b",
        "concat": "slice(concat(b, x(A)), 1, 3)",
        "transpose": "transpose(outer(x(A), b)) * b",
        "slice": "slice(x(A), 1, 2)",
        "reshape": "reshape(concat(x(A), b), [2,2]) * b",
        "dropout": "dropout(x(A), 0)",
        "scale_rows": "scale_rows(x(A), w) * b",
        "leaky_relu": "leaky_relu(x(A), 0.2)",
        "limit_norm": "limit_norm(w + outer(x(A), b), 0.1) * b",
        "layer_norm": "slice(layer_norm(concat(x(A), b)), 0, 2)",
        "at": "at(x(A), 1)",
        "onehot": "onehot(1, 2)",
    }
    calls = [
        special.get(name, f"'{name}'(x(A))" if arity == 1 else f"'{name}'(x(A), b)")
        for name, arity in written_functions()
        if find_function(name, 1 if arity == "any" else arity) in BUILT_IN
    ]
    rules = "".join(f"h(A) <= {call}, 0 * x(A).  " for call in calls)
    assert_derivatives_agree(*loss_of(f"{REGRESSION}{rules}  :- combine(h/1, mean)."))


def test_a_third_derivative_through_a_fixpoint():
    model = Model.from_text(":- input(x/0, []).  :- fixpoint(h/0).  h <= 1.  h <= x * h.").double()
    x = torch.tensor([0.25], dtype=torch.float64, requires_grad=True)
    graph = model.ground(Data.from_columns("x", values=x), "h")
    derivative = model(graph)
    for _ in range(3):
        (derivative,) = torch.autograd.grad(derivative.sum(), x, create_graph=True)
    assert derivative.item() == pytest.approx(6 / 0.75**4)


def test_third_derivatives_of_layer_norm():
    function, point = loss_of(REGRESSION + "h(A) <= slice(layer_norm(concat(x(A), b)), 0, 2).")

    def gradient(at):
        return torch.autograd.grad(function(at), at, create_graph=True)[0]

    assert torch.autograd.gradgradcheck(gradient, point.requires_grad_(), fast_mode=True)


def test_the_batched_gradients_of_autograd_are_right_or_refused():
    function, point = loss_of(RULES["aggregators"])
    hessian = torch.autograd.functional.hessian
    torch.testing.assert_close(hessian(function, point, vectorize=True), hessian(function, point))
    with pytest.raises(ModelError, match=r"fixpoint of h/1 .* use torch\.func"):
        hessian(*loss_of(RULES["fixpoint"]), vectorize=True)


def test_forward_mode_derivatives():
    model, x = Model.from_text(":- input(x/1, []).\ns <= sum(square(x(_)))."), torch.tensor([1.0, 2.0])
    graph = model.ground(Data.from_columns("x", [0, 1], values=x), "s")
    for derivative in (func.jacfwd, func.grad, func.jacrev):
        assert derivative(lambda x: model(graph, inputs={"x": x}).sum())(x).tolist() == [2, 4]


@pytest.mark.parametrize("seed", range(5))
def test_second_derivatives_of_random_programs_are_those_of_the_naive_evaluator(seed):
    program = generate(seed)
    expected, model = Expected(program), Model.from_text(model_text(program)).double().eval()
    graph = model.ground(Data.from_text(data_text(program)), open_queries(program))
    expected.set_families(model, graph)

    def total(scores):
        return sum(each.sin().sum() for each in scores if not each.isnan().any())

    def total_at(step):
        """Along the direction in which each weight moves by its own cosine."""
        moved = {name: each + step * each.detach().cos() for name, each in trained.items()}
        scores = with_weights(model, model.scores, moved, graph)
        return step * 0 + total(row for rows in scores.values() for row in rows)

    trained = {name: each for name, each in model.named_parameters() if each.requires_grad}
    weights = [each for each in expected.weights.values() if each.requires_grad]
    wanted = total(expected.scores.values())
    for _ in range(2):
        wanted = wanted + 0 * sum(each.pow(3).sum() for each in weights)  # so that it reads every weight
        gradients = torch.autograd.grad(wanted, weights, create_graph=True)
        wanted = sum(
            (part * each.detach().cos()).sum() for part, each in zip(gradients, weights, strict=True)
        )
    found = func.grad(lambda step: func.jvp(total_at, (step,), (step.new_ones(()),))[1])
    torch.testing.assert_close(found(torch.zeros((), dtype=torch.float64)), wanted)
