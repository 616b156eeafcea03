"""Do explanations find what a model uses?

    python -m benchmarks.explanations

Planted causes: how often the cause ranks first, on held-out graphs. Mutagenesis: how far the logit moves when
the top facts are removed and the rest is proved again, beside the same number of random ones.
"""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch

import pyneuro
from pyneuro import Data, Model, datasets

NODES, COLOURS = 12, ("green", "blue", "grey", "white")
PLANTED_MODEL = """:- use_module(library(pyneuro)).
:- input(node/2).  :- input(colour/2).  :- input(size/1, []).  :- input(edge/3).
:- output(sick/1, binary).
:- weight(paint(_), [8]).  :- weight(big, [8]).  :- weight(own, [8,8]).  :- weight(along(_), [8,8]).
:- weight(kind(_), [8]).  :- weight(readout, [1,8]).  :- weight(bias, []).
linked(A, B, Kind) :- edge(A, B, Kind) ; edge(B, A, Kind).
x(A) <= paint(C), big * size(A), colour(A, C).
h(A) <= own * x(A).
h(A) <= along(K) * x(B), kind(K), linked(A, B, K).
sick(G) <= readout * max(h(A)), bias, node(G, A).
"""
CAUSES = ("colour", "size", "edge")


@dataclass(frozen=True)
class Case:
    goal: str
    facts: list[str]
    cause: str | None = None

    def data(self, without: tuple[str, ...] = ()) -> Data:
        kept = [fact for fact in self.facts if fact.rpartition(":: ")[2] not in without]
        return Data.from_text("".join(f"{fact}.\n" for fact in kept))


def planted(cause: str, number: int, rng: random.Random) -> Case:
    """A random graph. An odd one is sick, through one red node, one large node or one double edge."""
    nodes = [f"n{number}_{k}" for k in range(NODES)]
    pairs = {tuple(sorted((node, rng.choice(nodes[:k])))) for k, node in enumerate(nodes) if k}
    pairs |= {tuple(sorted(rng.sample(nodes, 2))) for _ in range(4)}
    facts = {
        "colour": [f"colour({node},{rng.choice(COLOURS)})" for node in nodes],
        "size": [f"{rng.uniform(-1, 1):.2f} :: size({node})" for node in nodes],
        "edge": [f"edge({a},{b},single)" for a, b in sorted(pairs)],
        "node": [f"node(g{number},{node})" for node in nodes],
    }
    fact = None
    if number % 2:
        at = rng.randrange(len(facts[cause]))
        start = facts[cause][at].rpartition(",")[0]
        fact = {"colour": f"{start},red)", "edge": f"{start},double)"}.get(cause) or f"size({nodes[at]})"
        facts[cause][at] = f"3 :: {fact}" if cause == "size" else fact
    return Case(f"sick(g{number})", [each for own in facts.values() for each in own], fact)


def trained_on_planted(cause: str, seed: int, held_out: int, epochs: int = 200) -> tuple[Model, list[Case]]:
    """A model of 200 graphs, and sick graphs that it has not seen."""
    rng = random.Random(seed)
    cases = [planted(cause, number, rng) for number in range(200 + 2 * held_out)]
    labels = [f"{int(case.cause is not None)} :: {case.goal}" for case in cases[:200]]
    everything = Case("", [*labels, *(fact for case in cases[:200] for fact in case.facts)])
    model = Model.from_text(PLANTED_MODEL, seed=seed)
    pyneuro.train(model, everything.data(), epochs=epochs, holdout=0, patience=0, lr=0.02, seed=seed)
    return model, cases[201::2]


def logit(model: Model, case: Case, without: tuple[str, ...] = ()) -> float:
    with torch.no_grad():
        return float(model.double()(model.ground(case.data(without), case.goal)).logit())


def moves(
    model: Model, case: Case, count: int, rng: random.Random, eligible: Callable[[str], bool] = bool
) -> tuple[float, float]:
    """How far the logit moves without the top facts that push one way, and without random ones."""
    facts = [each for each in model.why(case.data(), case.goal).facts if eligible(each.fact)]
    top = [each.fact for each in facts if each.influence * facts[0].influence > 0][:count]
    drawn = [each.fact for each in rng.sample(facts, len(top))]
    before = logit(model, case)
    return abs(logit(model, case, tuple(top)) - before), abs(logit(model, case, tuple(drawn)) - before)


def molecules(seed: int) -> tuple[Model, Iterator[Case]]:
    model = Model(Path(__file__).parent.parent / "examples" / "mutagenesis" / "atoms.pl", seed=seed)
    files = datasets.files("mutagenesis")
    graph = model.ground(Data.load(*files))
    pyneuro.train(model, graph, seed=seed)
    lines = next(path for path in files if path.name == "atom_bond.pl").read_text().replace(" ", "").split()

    def case(goal: str) -> Case:
        own = f"({goal[len('active(') : -1]},"
        return Case(goal, [line.removesuffix(".") for line in lines if own in line])

    return model, map(case, graph.queries)


def main() -> None:
    rng = random.Random(0)
    print("cause   ranks first   move without the top fact   without a random one")
    for cause in CAUSES:
        firsts, moved = [], []
        for seed in range(20, 25):
            model, cases = trained_on_planted(cause, seed, held_out=20)
            firsts += [model.why(case.data(), case.goal).facts[0].fact == case.cause for case in cases]
            moved += [moves(model, case, 1, rng) for case in cases]
        top, drawn = map(statistics.mean, zip(*moved, strict=True))
        print(f"{cause:8}{sum(firsts):3} of {len(firsts)}  {top:14.2f}{drawn:26.2f}")

    model, found = molecules(0)
    cases = list(found)
    for name, eligible in (("facts", bool), ("bonds", lambda fact: fact.startswith("bond"))):
        moved = [moves(model, case, 3, rng, eligible) for case in cases]
        top, drawn = map(statistics.mean, zip(*moved, strict=True))
        wins = sum(first > second for first, second in moved)
        print(f"Mutagenesis, 3 {name}: top {top:.2f}, random {drawn:.2f}; top wins in {wins} of {len(cases)}")
    data = Data.load(*datasets.files("mutagenesis"))
    start = time.perf_counter()
    for case in cases[:20]:
        model.why(data, case.goal)
    print(f"One explanation, with all the molecules as data: {(time.perf_counter() - start) / 20:.2f} s")


if __name__ == "__main__":
    main()
