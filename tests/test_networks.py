"""Torch modules as functions in rules, and tensors as inputs."""

import pytest
import torch
from click.testing import CliRunner
from torch import nn

import pyneuro
from pyneuro.cli import main

RULES = """
:- input(x/1, [3]).  :- input(pair/2).  :- output(y/2, regression).
:- network(encode/1, [2]).  :- network(compare/2, []).
code(X) <= encode(x(X)).
y(A, B) <= compare(code(A), code(B)), pair(A, B).
"""
LEFT, RIGHT = [0, 0, 1, 2], [1, 2, 2, 3]


def networks(seed=0):
    torch.manual_seed(seed)
    return {"encode": nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2)), "compare": nn.Bilinear(2, 2, 1)}


def data(x):
    facts = pyneuro.Data.from_columns("x", range(4), values=x) + pyneuro.Data.from_columns(
        "pair", LEFT, RIGHT
    )
    return facts + pyneuro.Data.from_columns("y", LEFT, RIGHT, values=[1.0, 0, 2, 1])


def by_hand(modules, x):
    code = modules["encode"](x)
    return modules["compare"](code[LEFT], code[RIGHT]).flatten()


@pytest.fixture
def x():
    # Two rows are equal, and batch norm must see both.
    return torch.randn(3, 3, generator=torch.Generator().manual_seed(1))[[0, 1, 1, 2]]


@pytest.mark.parametrize("as_tensor", [True, False])
def test_values_and_gradients_with_one_call_each(x, as_tensor):
    modules, calls = networks(), []
    model = pyneuro.Model.from_text(RULES, networks=modules)
    graph = model.ground(data(x if as_tensor else x.numpy()))
    hooks = [
        module.register_forward_hook(lambda _, given, __: calls.append(len(given[0])))
        for module in modules.values()
    ]
    found = model(graph)
    assert calls == [4, 4] and len(hooks) == 2
    wanted = by_hand(modules, x)
    torch.testing.assert_close(found, wanted)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.sum(), list(model.parameters())) for each in (found, wanted))
    )


def test_a_tensor_keeps_its_gradient_and_can_be_replaced(x):
    modules = networks()
    model = pyneuro.Model.from_text(RULES, networks=modules).eval()
    graph = model.ground(data(x.requires_grad_()))
    other = torch.randn(4, 3, requires_grad=True)
    for batch, rows in (
        (graph, [0, 1, 2, 3]),
        (graph.select([3, 0]), [3, 0]),
        (graph.select([2], sample=9), [2]),
    ):
        for tensor, inputs in ((x, None), (other, {"x": other}), (other, {"x/1": other})):
            found, wanted = model(batch, inputs), by_hand(modules, tensor)[rows]
            torch.testing.assert_close(found, wanted)
            torch.testing.assert_close(*(torch.autograd.grad(each.sum(), tensor) for each in (found, wanted)))
    with pytest.raises(pyneuro.DataError, match=r"\[4, 3\], not \[5, 3\]"):
        model(graph, {"x": torch.zeros(5, 3)})
    with pytest.raises(pyneuro.DataError, match="were a tensor"):
        model(model.ground(data(x.detach().numpy())), {"x": other})


def test_measuring_leaves_each_network_in_its_mode(x):
    modules = networks()
    model = pyneuro.Model.from_text(RULES, networks=modules)
    modules["encode"].eval()  # as one freezes a batch norm
    pyneuro.evaluate(model, data(x))
    assert modules["compare"].training and not modules["encode"].training


def test_networks_are_trained_saved_and_reset(x, tmp_path):
    model = pyneuro.Model.from_text(RULES, networks=networks())
    graph = model.ground(data(x))
    first = model.predict(graph)
    assert model.training and model.predict(graph) == first  # batch norm did not move
    pyneuro.train(model, graph, epochs=5, progress=False)
    model.save(tmp_path / "w")
    other = pyneuro.Model.from_text(RULES, networks=networks(1))
    other.load(tmp_path / "w")
    assert other.predict(graph) == model.predict(graph) != first
    model.reset()
    assert model.predict(graph) == first


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encode": nn.Linear(3, 5)}, r"<model>:3: shape mismatch.*encode.*\[4,2\].*\[4,5\]"),
        ({"encode": nn.Linear(7, 2)}, r"<model>:3: the network encode failed on \[3\]"),
        ({"encode": None}, "encode was not given"),
        ({"decode": nn.Tanh()}, "no network decode"),
    ],
)
def test_a_wrong_network_is_named(x, change, cause):
    modules = {name: module for name, module in (networks() | change).items() if module is not None}

    def run():
        model = pyneuro.Model.from_text(RULES, networks=modules)
        model(model.ground(data(x)))

    with pytest.raises(pyneuro.ModelError, match=cause):
        run()


def test_from_the_command_line(write, tmp_path):
    model = write(
        "m.pl", ":- network(f/1, []).  :- output(y/1, regression).  y(X) <= f([X]).  2 :: y(1).  4 :: y(2)."
    )
    module = write("net.py", "import torch\nmake = lambda: torch.nn.Linear(1, 1)")
    network = f"f={module}:make"
    weights, runner = str(tmp_path / "w"), CliRunner()
    options = ["--network", network, "--epochs", "400", "--lr", "0.2", "--out", weights, "--no-progress"]
    assert runner.invoke(main, ["train", str(model), *options]).exit_code == 0
    asked = ["query", str(model), "-q", "y(5)", "--weights", weights]
    assert runner.invoke(main, [*asked, "--network", network]).stdout == "y(5) = 10\n"
    missing = runner.invoke(main, asked)
    assert missing.exit_code == 2 and "--network f=" in missing.stderr


def test_batch_norm_trains_where_a_depth_has_a_single_atom():
    rules = """:- input(x/1, [2]). :- network(bn/1, [2]). :- output(y/1, regression).
               h(0, I) <= x(I).  h(K, I) <= bn(h(J, I)), K > 0, J is K - 1.
               y(K-I) <= total(h(K, I)).
               [1, 2] :: x(a). [3, 8] :: x(b).  1 :: y(1-a). 1 :: y(1-b). 0 :: y(2-a)."""
    norm, twin = nn.BatchNorm1d(2), nn.BatchNorm1d(2)
    model = pyneuro.Model.from_text(rules, networks={"bn": norm})
    scores = model(graph := model.ground())
    first = twin(torch.tensor([[1.0, 2], [3, 8]]))
    expected = dict(zip(["y(1-a)", "y(1-b)"], first.sum(1), strict=True))
    expected["y(2-a)"] = twin.eval()(first[:1]).sum()
    torch.testing.assert_close(dict(zip(graph.queries, scores, strict=True)), expected)
    model.loss(graph).backward()
    assert norm.training and norm.weight.grad.any()
