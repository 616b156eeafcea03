"""Compares one use of a library model with its twin in torch, in values and gradients."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch

import pyneuro

NODES, WIDTH, EDGE_WIDTH = 9, 4, 2
# Plain arrays are folded and merged when the plan is built; tensors are not, and have a gradient.
both_ways = pytest.mark.parametrize("stacked", [False, True], ids=["on-data", "stacked-in-worlds"])


@dataclass
class World:
    x: torch.Tensor
    index: torch.Tensor  # [2, edges]: from, to
    e: torch.Tensor
    kind: torch.Tensor


def random_world(seed):
    random = np.random.default_rng(seed)
    links = random.random((NODES, NODES)) < 0.35
    links[0, :] = links[:, 0] = False  # isolated
    links[1, :] = links[:, 1] = False  # alone with its own loop
    links[:, 2] = False  # only sends
    links[1, 1] = links[3, 3] = links[2, 3] = True
    index = torch.tensor(np.array(links.nonzero()))
    edges = index.shape[1]
    x, e = (torch.tensor(random.normal(size=size)) for size in ((NODES, WIDTH), (edges, EDGE_WIDTH)))
    return World(x, index, e, torch.tensor(random.permutation(edges) % 3))


def data_of(worlds, tensors):
    """`tensors` has the values of each input that must keep its gradient."""

    def facts(name, columns, values=None):
        parts = [columns(world) for world in worlds]
        examples = [k for k, part in enumerate(parts) for _ in part[0]] if len(worlds) > 1 else None
        if values is not None:
            values = tensors.get(
                name, torch.cat([getattr(world, values) for world in worlds]).detach().numpy()
            )
        joined = [np.concatenate(column) for column in zip(*parts, strict=True)]
        return pyneuro.Data.from_columns(name, *joined, values=values, examples=examples)

    return pyneuro.Data.join(
        facts("raw", lambda world: [np.arange(NODES)], "x"),
        facts("edge", lambda world: world.index.numpy()),
        facts("bond", lambda world: world.index.numpy(), "e"),
        facts("typed", lambda world: [*world.index.numpy(), world.kind.numpy()]),
    )


INPUTS = f"""
:- input(raw/1, [{WIDTH}]).  :- input(edge/2).  :- input(bond/2, [{EDGE_WIDTH}]).  :- input(typed/3).
:- activation(identity).
"""


def compare(build, stacked, rules, twin, asked=None, unbound="h(_)"):
    """`rules` define h from {X} and {BOND}. `twin(weights, world)` has a row for each of `asked`."""
    asked = asked or [f"h({node})" for node in range(NODES)]
    worlds, tensors = [random_world(seed) for seed in range(2 if stacked else 1)], {}
    if stacked:
        tensors["raw"] = torch.cat([world.x for world in worlds]).requires_grad_()
        tensors["bond"] = torch.cat([world.e for world in worlds]).requires_grad_()
        bonds = tensors["bond"].split([len(world.e) for world in worlds])
        for world, x, e in zip(worlds, tensors["raw"].split(NODES), bonds, strict=True):
            world.x, world.e = x, e
    below = "below(N) <= sin(raw(N)).  carried(A, B) <= sin(bond(A, B))." if stacked else ""
    names = {"X": "below", "BOND": "carried"} if stacked else {"X": "raw", "BOND": "bond"}
    model = build(INPUTS + below + "\n" + rules.format(**names)).eval()
    graph = model.ground(data_of(worlds, tensors), queries=[unbound] if stacked and unbound else asked)
    model.weights.fix(graph)
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(0, 0.6, generator=generator)
    if stacked:
        worlds = [World(world.x.sin(), world.index, world.e.sin(), world.kind) for world in worlds]
    wanted = torch.cat([twin(lambda name: model.weights[f"h_{name}"], world) for world in worlds])
    places = {pair: row for row, pair in enumerate(zip(graph.examples, graph.queries, strict=True))}
    rows = [places.pop((example, atom)) for example in ("01" if stacked else [None]) for atom in asked]
    assert not places
    found = model(graph)[rows]
    torch.testing.assert_close(found, wanted, atol=1e-9, rtol=1e-9)
    if not stacked:  # no function of the model may keep its share from the data
        why = model.why(data_of(worlds, tensors), asked[-1], steps=1)
        assert any(each.influence for each in why.facts if each.fact.startswith("raw("))
    if leaves := [*model.parameters(), *tensors.values()]:
        gradients = [
            torch.autograd.grad(each.sin().sum(), leaves, materialize_grads=True) for each in (found, wanted)
        ]
        torch.testing.assert_close(*gradients, atol=1e-8, rtol=1e-8)


def call(module, parameters, *arguments, **options):
    """The module's result with these tensors as all of its parameters."""
    shapes = {name: parameter.shape for name, parameter in module.named_parameters()}
    assert shapes.keys() == parameters.keys()
    given = {name: tensor.reshape(shapes[name]) for name, tensor in parameters.items()}
    return torch.func.functional_call(module.double(), given, arguments, options)


def affine(prefix, weight, bias):
    return {f"{prefix}weight": weight, f"{prefix}bias": bias}


def perceptron(*sizes):
    return torch.nn.Sequential(torch.nn.Linear(*sizes[:2]), torch.nn.ReLU(), torch.nn.Linear(*sizes[1:]))


def perceptron_weights(w, prefix="", own=""):
    first, second = (w(own + "w"), w(own + "b")), (w(own + "v"), w(own + "c"))
    return affine(f"{prefix}0.", *first) | affine(f"{prefix}2.", *second)


def gru_weights(w, inputs, prefix="", suffix=""):
    """Torch has two biases for each gate, of which only the sum matters."""
    gates = torch.cat([w("wr"), w("wz")])
    parameters = {
        "weight_ih": torch.cat([gates[:, :inputs], w("wn")]),
        "weight_hh": torch.cat([gates[:, inputs:], w("un")]),
        "bias_ih": torch.cat([w("br"), w("bz"), w("bn")]),
        "bias_hh": torch.cat([gates.new_zeros(len(gates)), w("cn")]),
    }
    return {prefix + name + suffix: tensor for name, tensor in parameters.items()}
