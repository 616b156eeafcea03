"""Count and weigh the rules of one step. Each training fact is a query whose own edge is hidden.

The weights are those of a softmax over all the ends. It is estimated from a sample of them, in which an end
is the likelier the more the rules speak for it, and counts for one over its chance of being drawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from pyneuro.arrays import Array, distinct, offsets_of, owners_of
from pyneuro.discovery.budget import Budget
from pyneuro.grounding.path_rules.constant_rules import DOUBT
from pyneuro.grounding.path_rules.edges import Asked, Edges
from pyneuro.grounding.path_rules.evidence import PathRule, batches, degrees_of_ends
from pyneuro.grounding.path_rules.walks import Arrivals, Path, Tree

_BY_RULES, _AT_RANDOM = 100, 30  # draws for a query
_FEW_NODES = 300  # all are taken
_STEPS = 25
# The deviations of the weights' normal priors.
_WEIGHT, _SLOPE, _END_WEIGHT, _END_SLOPE, _POPULARITY = 0.3, 1.2, 0.3, 0.15, 2.0
_LEAST_WEIGHT = 0.03


@dataclass(frozen=True, slots=True, eq=False)
class _Sample:
    """Some ends of each query, query by query."""

    features: sparse.csr_array
    sizes: Array  # [queries]
    is_answer: Array
    log_counts: Array  # of the ends that each stands for


def weighed_rules(
    edges: Edges, asked: Asked, paths: Sequence[Path], known: int, random: np.random.Generator, budget: Budget
) -> list[PathRule]:
    """Without the rules that say next to nothing, but for the first `known`. It raises OutOfTime."""
    tree, walked = Tree(paths), []
    right, cases, gains, squares = np.zeros((4, len(paths)))
    for rows in batches(edges, len(asked)):
        budget.check()
        own = asked.take(rows)
        arrivals = tree.follow(edges, own)
        states = _states(edges, own)[arrivals.cells]
        hits, arrivals = arrivals.where(states > 0), arrivals.where(states >= 0)
        right += np.bincount(hits.paths, minlength=len(paths))
        gains += np.bincount(hits.paths, hits.chances, len(paths))
        cases += np.bincount(arrivals.paths, minlength=len(paths))
        squares += np.bincount(arrivals.paths, arrivals.chances**2, len(paths))
        walked.append((own, arrivals))
    confidences, slopes = (
        (right / (cases + DOUBT)).astype(np.float32),
        (gains / (squares + 1)).astype(np.float32),
    )
    samples = []
    while walked:
        budget.check()
        own, arrivals = walked.pop()
        promises = confidences[arrivals.paths] + slopes[arrivals.paths] * arrivals.chances
        samples.append(_sample(edges, own, arrivals, promises, len(paths), random))
    deviations = np.repeat([_WEIGHT, _SLOPE, _END_WEIGHT, _END_SLOPE], [len(paths)] * 2 + [edges.steps] * 2)
    deviations[2 * len(paths) + (asked.step ^ 1) :: edges.steps] = _POPULARITY
    weights = _fit(samples, deviations, budget).round(2)
    of_paths, of_ends = weights[: 2 * len(paths)].reshape(2, -1), weights[2 * len(paths) :].reshape(2, -1)
    rules = [
        PathRule(paths[k], of_paths[0, k].item(), of_paths[1, k].item(), int(right[k]), int(cases[k]))
        for k in ((np.abs(of_paths).sum(0) >= _LEAST_WEIGHT) | (np.arange(len(paths)) < known)).nonzero()[0]
    ]
    return rules + _end_rules(edges, asked, of_ends)


def _states(edges: Edges, asked: Asked) -> Array:
    """[cells] 1 for the hidden end, -1 for a known one, and else 0."""
    states = np.zeros((len(asked), edges.nodes), np.int8)
    states[edges.known(asked)] = -1
    states[np.arange(len(asked)), asked.hidden] = 1
    return states.ravel()


def _end_rules(edges: Edges, asked: Asked, weights: Array) -> list[PathRule]:
    answers = degrees_of_ends(edges, asked, np.arange(len(asked)) * edges.nodes + asked.hidden)
    right = np.bincount(answers.indices[answers.data > 0], minlength=edges.steps)
    known = edges.by_node[edges.known(asked)[1]]
    cases = len(asked) * np.bincount(edges.by_node.indices, minlength=edges.steps)
    cases -= np.bincount(known.indices, minlength=edges.steps)
    return [
        PathRule((), weights[0, k].item(), weights[1, k].item(), int(right[k]), int(cases[k]), has=k)
        for k in (np.abs(weights).sum(0) >= 2 * _LEAST_WEIGHT).nonzero()[0].tolist()
    ]


def _sample(
    edges: Edges, asked: Asked, arrivals: Arrivals, promises: Array, paths: int, random: np.random.Generator
) -> _Sample:
    count, nodes, states = len(asked), edges.nodes, _states(edges, asked)
    owners = arrivals.cells // np.int32(nodes)
    scales = (_BY_RULES / np.bincount(owners, promises, count).clip(1e-9)).astype(np.float32)
    entering = np.sqrt(edges.degree(asked.step ^ 1, np.arange(nodes)))
    popularity = (entering / entering.sum() + 1 / nodes) / 2
    if nodes <= _FEW_NODES:
        drawn = np.arange(count * nodes)
    else:
        by_rules = random.standard_exponential(len(promises), np.float32) < scales[owners] * promises
        queries = np.arange(count).repeat(random.poisson(_AT_RANDOM, count))
        at_random = queries * nodes + random.choice(nodes, len(queries), p=popularity)
        drawn = np.concatenate([arrivals.cells[by_rules], at_random, np.arange(count) * nodes + asked.hidden])
    cells = distinct(drawn, count * nodes)
    cells = cells[states[cells] >= 0]
    own = Arrivals(arrivals.cells, np.arange(len(promises), dtype=np.int32), arrivals.chances).at(
        cells, count * nodes
    )
    rates = np.bincount(own.cells, promises[own.paths], len(cells)) * scales[cells // nodes]
    rates += _AT_RANDOM * popularity[cells % nodes]
    is_answer = states[cells] > 0
    log_counts = np.where(is_answer | (nodes <= _FEW_NODES), 0, -np.log(-np.expm1(-rates)))
    roots = sparse.csr_array(
        (np.sqrt(own.chances), (own.cells, arrivals.paths[own.paths])), (len(cells), paths)
    )
    degrees = degrees_of_ends(edges, asked, cells).astype(np.float32)
    features = sparse.hstack([roots.sign(), roots, degrees.sign(), degrees.log1p()], format="csr")
    return _Sample(features, np.bincount(cells // nodes, minlength=count), is_answer, log_counts)


def _fit(samples: list[_Sample], deviations: Array, budget: Budget) -> Array:
    features = sparse.vstack([each.features for each in samples], format="csr")
    sizes, is_answer, log_counts = map(
        np.concatenate, zip(*((each.sizes, each.is_answer, each.log_counts) for each in samples), strict=True)
    )
    samples.clear()
    offsets = offsets_of(sizes)
    starts, owners, precisions = offsets[:-1], owners_of(offsets), deviations**-2.0
    # The search takes its steps in units of each weight's rough curvature.
    units = (precisions + np.bincount(features.indices, features.data**2, len(deviations)) / 500) ** -0.5

    def loss(scaled: Array) -> tuple[float, Array]:
        budget.check()
        weights = scaled * units
        logits = features @ weights.astype(np.float32) + log_counts
        logits -= np.maximum.reduceat(logits, starts)[owners]
        shares = np.exp(logits)
        sums = np.add.reduceat(shares, starts)
        errors = (shares / sums[owners] - is_answer).astype(np.float32)
        value = np.log(sums).sum() - logits[is_answer].sum() + (precisions * weights**2).sum() / 2
        return value, (features.T @ errors + precisions * weights) * units

    found = optimize.minimize(
        loss, np.zeros(len(units)), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}
    )
    return np.asarray(found.x * units)
