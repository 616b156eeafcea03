"""The small network that turns a link's evidence into its logit, and the ranks that it gives."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pyneuro.arrays import Array, groups_of
from pyneuro.cores import each_in_threads
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.result import Score
from pyneuro.grounding.path_rules.edges import NOTHING, Asked, Edges
from pyneuro.grounding.path_rules.evidence import EVIDENCE, StepRules, batches
from pyneuro.training.optimizer import Adam, Average

CANDIDATES = 200
_WIDTH, _BATCH, _EPOCHS, _FEWEST_STEPS, _PRECISION = 32, 128, 6, 200, 6.0
_FEWEST_QUERIES = 50


@dataclass(frozen=True, slots=True, eq=False)
class Contests:
    """For each query, its candidates. One of them may be its answer."""

    evidence: Tensor  # [queries, candidates, EVIDENCE]
    is_out: Tensor  # [queries, candidates] the other true ends, and the places without a candidate
    answers: Tensor  # [queries] or NOTHING


def contests(
    rules: Mapping[int, StepRules], true: Edges, queries: Array, budget: Budget, *, hide: bool
) -> Contests:
    """For as many of the [queries, 3] as there is time for. With `hide`, they are edges of the graph."""
    width = min(CANDIDATES, true.nodes)
    evidence = np.zeros((len(queries), width, len(EVIDENCE)), np.float32)
    is_out, answers = np.ones((len(queries), width), bool), np.full(len(queries), NOTHING)

    def fill(rows: Array) -> Array:
        if budget.is_over:
            return rows[:0]
        sources, (step, *_), ends = queries[rows].T
        own, asked = rules[step], Asked(step, sources, ends) if hide else Asked.of(step, sources)
        arrivals = own.follow(asked)
        cells = own.best_cells(asked, arrivals, width)
        owners, offered = np.divmod(cells, true.nodes)
        places, is_answer = np.arange(len(cells)) - owners.searchsorted(owners), offered == ends[owners]
        evidence[rows[owners], places] = own.evidence(asked, own.applying(asked, arrivals, cells))
        is_out[rows[owners], places] = true.has(step, sources[owners], offered) & ~is_answer
        answers[rows[owners[is_answer]]] = places[is_answer]
        return rows

    runs = [rows[run] for _, rows in groups_of(queries[:, 1]) for run in batches(true, len(rows))]
    runs.sort(
        key=lambda rows: rows[0]
    )  # the queries are shuffled, so time that runs out cuts all steps alike
    done = np.sort(np.concatenate([np.zeros(0, np.int64), *each_in_threads(fill, runs)]))
    kept = (each if len(done) == len(each) else each[done] for each in (evidence, is_out, answers))
    return Contests(*map(torch.from_numpy, kept))


@dataclass(frozen=True, slots=True, eq=False)
class Network:
    direct: Tensor
    layer: Tensor
    bias: Tensor
    readout: Tensor

    @staticmethod
    def plain() -> "Network":
        """It passes the total on."""
        return Network(
            torch.eye(len(EVIDENCE))[0], torch.zeros(1, len(EVIDENCE)), torch.zeros(1), torch.zeros(1)
        )

    def logits(self, evidence: Tensor, is_out: Tensor) -> Tensor:
        logits = evidence @ self.direct + F.linear(evidence, self.layer, self.bias).relu() @ self.readout
        return logits.masked_fill(is_out, -torch.inf)

    def score(self, given: Contests) -> Score | None:
        if not len(given.answers):
            return None
        logits = self.logits(given.evidence, given.is_out)
        own = logits.gather(1, given.answers.clamp(min=0)[:, None])
        ranks = ((logits > own).sum(1) + (logits >= own).sum(1) + 1) / 2
        ranks[given.answers == NOTHING] = torch.inf
        return Score(int((ranks == 1).sum()), len(ranks), float((1 / ranks).mean()))


@torch.enable_grad()
def fit_network(given: Contests, seed: int, budget: Budget) -> Network:
    rows = (given.answers != NOTHING).nonzero()[:, 0]
    if len(rows) < _FEWEST_QUERIES or budget.is_over:
        return Network.plain()
    random, size = torch.Generator().manual_seed(seed), len(EVIDENCE)
    seen = given.evidence[rows[:3000]][~given.is_out[rows[:3000]]]
    mean, scale = seen.mean(0), 1 / (seen.std(0) + 0.1)
    first = {
        "direct": torch.eye(size)[0] * 0.7 / scale,
        "layer": torch.randn(_WIDTH, size, generator=random) / (3 * size) ** 0.5,
        "bias": torch.zeros(_WIDTH),
        "readout": torch.randn(_WIDTH, generator=random) / 100,
    }
    weights = {name: each.requires_grad_() for name, each in first.items()}
    penalties = {name: _PRECISION / len(rows) * (name in ("layer", "readout")) for name in weights}
    steps = max(_FEWEST_STEPS, _EPOCHS * len(rows) // _BATCH)
    network, adam, average = (
        Network(**weights),
        Adam(weights, 0.01, penalties, fused=False),
        Average(weights, steps // 5),
    )
    for _ in range(steps):
        if budget.is_over:
            break
        batch = rows[torch.randint(len(rows), (_BATCH,), generator=random)]
        logits = network.logits((given.evidence[batch] - mean) * scale, given.is_out[batch])
        gradients = torch.autograd.grad(F.cross_entropy(logits, given.answers[batch]), list(weights.values()))
        for weight, gradient in zip(weights.values(), gradients, strict=True):
            weight.grad = gradient
        adam.step()
        average.update()
    direct, layer, bias, readout = average.state().values()
    as_written = direct * scale, layer * scale, bias - (layer * scale) @ mean, readout
    return Network(*(each.round(decimals=4) for each in as_written))
