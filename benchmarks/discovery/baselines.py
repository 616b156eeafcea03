"""R-GCN and edge-GAT on GraphLog: `python -m benchmarks.discovery.baselines [--seeds N] [--only ...]`."""

import argparse
import copy
import random
import time
from dataclasses import replace

import torch

import pyneuro
from benchmarks.discovery.lengths import report
from pyneuro import datasets
from pyneuro.discovery.stories import read_stories

WORLDS = ("GraphLog-17", "GraphLog-32", "GraphLog-re_0")
LAYERS = {"rgcn": "rgcn({}, {}, edge, 32, 32)", "edge_gat": "edge_gat({}, {}, link, 32, {count}, 4, 8)"}
DEPTH = 3

# Edge-GAT reads an edge only to attend, so the nodes also start with the relations of their edges.
RULES = """
:- use_module(library(pyneuro)).
:- input(edge/3).
:- input(asked/2).
:- output(relation/2, classes({names})).
:- activation(relu).
:- weight(first, [32, {features}]).
:- weight(hidden, [64, 96]).
:- weight(bias, [64], [init(zeros)]).
:- weight(last, [{count}, 64]).

node(N) :- edge(N, _, _) ; edge(_, N, _).
place(R, I) :- nth0(I, {names}, R).
unit(R) <= place(R, I), onehot(I, {count}).
link(A, B) <= edge(A, B, R), sum(unit(R)).
h0(N) <= first * concat(sum(1 for asked(N, _)), sum(1 for asked(_, N)),
                        sum(unit(R) for edge(_, N, R)), sum(unit(R) for edge(N, _, R))).
{layers}
relation(X, Y) <= last * relu(hidden * concat(top(X), top(Y), mean(top(N) for node(N))) + bias).
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--only", nargs="+", choices=WORLDS, default=WORLDS)
    arguments = parser.parse_args()
    for world in arguments.only:
        task = datasets.relation_task(world)
        assert task.valid is not None
        parts = [task.train, task.valid, task.tests["all"]]
        names = sorted({name for part in parts for name in read_stories(part).relations})
        for layer in LAYERS:
            model = pyneuro.Model.from_text(_rules(layer, names))
            graphs = [model.ground(_with_questions(part)) for part in parts]
            runs = []
            for seed in range(arguments.seeds):
                runs.append(_run(model, graphs, seed, arguments.epochs))
                report(f"{world} {layer} seed {seed}", runs[-1:])
            report(f"{world} {layer}, {len(runs)} seeds", runs)


def _rules(layer: str, names: list[str]) -> str:
    states = [*(f"h{k}" for k in range(DEPTH)), "top"]
    uses = (LAYERS[layer].format(states[k + 1], states[k], count=len(names)) for k in range(DEPTH))
    layers = "\n".join(f":- {use}." for use in uses)
    return RULES.format(names=names, count=len(names), features=2 + 2 * len(names), layers=layers)


def _with_questions(data: pyneuro.Data) -> pyneuro.Data:
    """The labelled pairs again, without their labels, so that the nodes can tell who is asked about."""
    asked = [replace(each, name="asked", values=None) for each in data.relations if each.name == "relation"]
    return pyneuro.Data([*data.relations, *asked], data.examples)


def _run(model: pyneuro.Model, graphs: list[pyneuro.Graph], seed: int, epochs: int) -> dict[str, float]:
    """The epoch is chosen on the validation part."""
    train, valid, test = graphs
    start = time.process_time()
    model.reset(seed)
    model.weights.fix(train)
    batches = list(train.batches(256, shuffle=True, seed=seed))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    draw = random.Random(seed)
    best, kept = -1.0, {}
    for _ in range(epochs):
        for batch in draw.sample(batches, len(batches)):
            optimizer.zero_grad()
            model.loss(batch).backward()
            optimizer.step()
        if (accuracy := pyneuro.evaluate(model, valid).metrics["accuracy"]) > best:
            best, kept = accuracy, copy.deepcopy(model.state_dict())
    model.load_state_dict(kept)
    accuracy = pyneuro.evaluate(model, test).metrics["accuracy"]
    return {"accuracy": accuracy, "validation": best, "CPU seconds": time.process_time() - start}


if __name__ == "__main__":
    main()
