"""`paths`: complete a knowledge graph with weighted path rules, and rules with constants."""

import math
from collections import defaultdict

import numpy as np

from pyneuro.data import Data
from pyneuro.data.names import hint
from pyneuro.discovery.budget import UNLIMITED, Budget
from pyneuro.discovery.known import known_rules
from pyneuro.discovery.paths import writing
from pyneuro.discovery.paths.combining import contests, fit_network
from pyneuro.discovery.paths.graph import Graph, read_graph
from pyneuro.discovery.paths.mining import Miner, usual_longest
from pyneuro.discovery.result import Discovered
from pyneuro.errors import ModelError
from pyneuro.grounding.path_rules.edges import Edges, in_both_directions
from pyneuro.grounding.path_rules.evidence import StepRules
from pyneuro.grounding.path_rules.walks import Path
from pyneuro.options import between, require
from pyneuro.progress import progress_bar
from pyneuro.prolog_text import constant

BUDGET = 1200
_MOST_FITTED, _MOST_MEASURED = 15_000, 1000  # facts
_LAST_SECONDS = 2  # for each of the two measurements, once the budget is over


def discover(
    data: Data,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    budget: Budget = UNLIMITED,
    holdout: float = 0.2,
    longest: int = 0,
) -> Discovered:
    """`longest` is the most steps in a path. By default the graph's density decides."""
    random = np.random.default_rng(seed)
    graph = read_graph(data, random)
    edges = graph.edges
    codable = int(62 / math.log2(edges.steps + 1))  # a path's code is one integer
    require(between(0, min(codable, 8)), longest=longest)
    miner = Miner(edges, longest or min(usual_longest(edges), codable), _known_paths(known, graph), seed)
    with progress_bar(progress, desc="paths", unit=" facts", leave=False) as bar:
        miner.run(graph.lessons(random), budget.part(0.6), bar)
    rules = {step: StepRules(edges, step, own) for step, own in miner.rules.items()}

    held_out, fitted = np.split(graph.validation, [min(int(holdout * len(graph.validation)), _MOST_MEASURED)])
    queries = [random.permutation(in_both_directions(each)) for each in (fitted[:_MOST_FITTED], held_out)]
    true = Edges(np.concatenate([graph.training, fitted]), edges.nodes, edges.steps // 2)
    network = fit_network(
        contests(rules, true, queries[0], budget.part(0.55), hide=False), seed, budget.part(0.4)
    )

    true = Edges(np.concatenate([graph.training, graph.validation]), edges.nodes, edges.steps // 2)
    trained = random.permutation(in_both_directions(graph.training[:_MOST_MEASURED]))
    unseen, seen = (
        network.score(contests(rules, true, own, Budget(max(budget.left / 3, _LAST_SECONDS)), hide=hide))
        for own, hide in ((queries[1], False), (trained, True))
    )
    constants = list(writing.constant_rules(rules, graph.wording, budget.part(0.5)))
    found = sorted([*writing.path_rules(rules, graph.wording), *constants], key=writing.strength)
    remark = (
        "A label is a link from one of its ends, and is right if it is ranked first. These are samples,"
        " in which the test's links count as wrong answers."
    )
    text = writing.model_text(rules, constants, network, graph.wording)
    return Discovered("paths", found, text, seen, unseen, [remark])


def _known_paths(text: str | None, graph: Graph) -> dict[int, list[Path]]:
    """For each step."""
    paths: dict[int, list[Path]] = defaultdict(list)
    names = list(graph.wording.relations)
    advice = "a rule's body is a path from X to Y, as in aunt(X, Y) :- parent(X, Z), sister(Z, Y)."
    for place, head, ways, body in known_rules("paths", text, advice):
        for name in (head, *body):
            if constant(name) not in names:
                raise ModelError(f"{place}: the graph has no relation {name}{hint(name, names)}")
        step = 2 * names.index(constant(head))
        path = tuple(
            2 * names.index(constant(name)) + (way == "back") for name, way in zip(body, ways, strict=True)
        )
        paths[step].append(path)
        paths[step ^ 1].append(tuple(each ^ 1 for each in reversed(path)))
    return {step: list(dict.fromkeys(own)) for step, own in paths.items()}
