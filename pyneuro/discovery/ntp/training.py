"""Train a prover to score facts above their corruptions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F

from pyneuro.arrays import Array, groups_of
from pyneuro.data import Data
from pyneuro.discovery.budget import UNLIMITED, Budget
from pyneuro.discovery.links import Links
from pyneuro.discovery.ntp.files import known_clauses, write_rules
from pyneuro.discovery.ntp.prover import Bodies, NeuralProver
from pyneuro.discovery.ntp.templates import Clause, Survey, Tally, choose_shapes, survey
from pyneuro.discovery.result import Discovered
from pyneuro.errors import TrainingError
from pyneuro.model.graph import Graph
from pyneuro.options import POSITIVE, Allowed, one_of, require, whole
from pyneuro.progress import progress_bar

# How far a template starts on the way from a random point to a known rule, and to a drawn one.
KNOWN_PULL, DRAWN_PULL = 0.99, 0.6
_MARGIN = 1e-4  # keeps the loss finite for a fact without a proof


@dataclass(frozen=True, slots=True)
class Settings:
    templates: str | Sequence[str] | None = None
    copies: int | None = None
    start: str = "paths"
    size: int = 16
    nearest: int = 1
    negatives: int = 4
    steps: int = 200
    rounds: int = 10
    batch_size: int = 512
    lr: float = 0.03
    max_paths: int = 3_000_000

    def __post_init__(self) -> None:
        require(one_of(("paths", "random")), start=self.start)
        require(POSITIVE, lr=self.lr)
        count = Allowed("a positive integer", whole(1).holds)
        require(count.or_none(), copies=self.copies)
        require(count, size=self.size, nearest=self.nearest, negatives=self.negatives, steps=self.steps)
        require(count, rounds=self.rounds, batch_size=self.batch_size, max_paths=self.max_paths)


@dataclass(frozen=True, slots=True, eq=False)
class Trained:
    prover: NeuralProver
    survey: Survey
    started: set[Clause]  # the rules that the templates started as
    known: Sequence[Clause]

    def discovered(self, min_confidence: float = 0.05) -> Discovered:
        """The known rules, and the decoded templates that are right in this share of their cases."""
        tallies = self.survey.tallies
        clauses = sorted({*self.known, *((self.prover.decoded() | self.started) & tallies.keys())})
        kept = {}
        for clause in clauses:
            support, derived = tallies.get(clause, (1, 2))  # a known rule that derives no fact is in doubt
            if support / derived >= min_confidence or clause in self.known:
                kept[clause] = support / derived
        if not kept:
            raise TrainingError(
                f"no rule reached a confidence of {min_confidence}: lower min_confidence, "
                "or raise steps or copies"
            )
        return write_rules(self.prover.links.relations, kept, tallies)


def fit(
    data: Data | Links,
    settings: Settings | None = None,
    *,
    seed: int = 0,
    known: str | None = None,
    progress: bool = False,
    budget: Budget = UNLIMITED,
) -> Trained:
    """As `discover`, but it keeps the prover, whose embeddings the rules leave behind."""
    settings, links = settings or Settings(), data if isinstance(data, Links) else Links.of(data)
    clauses = known_clauses(known, links.relations)
    random = np.random.default_rng(seed)
    shapes = list(dict.fromkeys(choose_shapes(links, settings.templates) + [rule.shape for rule in clauses]))
    found = survey(links, shapes, settings.max_paths)
    copies = settings.copies or min(max(20, 8 * len(links.relations)), 200)
    given = {shape: [rule for rule in clauses if rule.shape == shape] for shape in shapes}
    prover = NeuralProver(
        links,
        found.pairs,
        copies=copies + max(map(len, given.values())),
        size=settings.size,
        nearest=settings.nearest,
        seed=seed,
        progress=progress,
    )
    for shape in shapes:
        drawn = _draw(found.tallies, shape, copies, random) if settings.start == "paths" else []
        for copy, rule in enumerate(given[shape] + drawn):
            prover.place(copy, rule, KNOWN_PULL if copy < len(given[shape]) else DRAWN_PULL)
    started = prover.decoded()
    _descend(prover, settings, random, budget, progress=progress)
    return Trained(prover, found, started, clauses)


def _draw(
    tallies: Mapping[Clause, Tally], shape: str, count: int, random: np.random.Generator
) -> list[Clause]:
    """Rules to start near, likelier the more often they are right.

    Only a goal's best proof has a gradient, so a template that starts far from every useful rule stays there.
    """
    rules = sorted(rule for rule in tallies if rule.shape == shape)
    if not rules:
        return []
    # The power favours exact rules, as a goal is scored by its best proof and not by their number.
    support, derived = np.array([tallies[rule] for rule in rules]).T
    odds = support * (support / derived) ** 4
    return [rules[k] for k in random.choice(len(rules), min(count, len(rules)), False, odds / odds.sum())]


@dataclass(frozen=True, slots=True, eq=False)
class _Batch:
    goals: Array
    labels: Array
    fact_proofs: Graph
    bodies: Bodies


def _batches(prover: NeuralProver, settings: Settings, random: np.random.Generator) -> Iterator[_Batch]:
    """Each round draws new negatives and finds the nearest facts again, then goes over them many times."""
    links = prover.links
    # A batch has all the goals of some subjects, so that its bodies are the same in every round.
    block_of = random.permutation(len(links.constants)) % math.ceil(len(links.facts) / settings.batch_size)
    owners = block_of[prover.bodies.rows[:, 2]]
    bodies = [prover.bodies.select((owners == block).nonzero()[0]) for block in range(block_of.max() + 1)]
    for steps in np.array_split(np.arange(settings.steps), min(settings.rounds, settings.steps)):
        goals = np.concatenate([links.facts, links.negatives(settings.negatives, random)])
        groups = list(groups_of(block_of[goals[:, 1]]))
        batches: dict[int, _Batch] = {}
        for step in steps:
            block, own = groups[step % len(groups)]
            if block not in batches:
                proofs = prover.fact_proofs(goals[own])
                batches[block] = _Batch(goals[own], own < len(links.facts), proofs, bodies[block])
            yield batches[block]


def _loss(scores: torch.Tensor, labels: Array) -> torch.Tensor:
    return F.binary_cross_entropy(_MARGIN + (1 - 2 * _MARGIN) * scores, torch.from_numpy(labels).float())


def _descend(
    prover: NeuralProver, settings: Settings, random: np.random.Generator, budget: Budget, *, progress: bool
) -> None:
    optimizer = torch.optim.Adam(prover.model.parameters(), lr=settings.lr)
    # Steps of a fixed size would keep an embedding from settling on another.
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, settings.steps)
    batches = _batches(prover, settings, random)
    with progress_bar(progress, iterable=batches, desc="ntp", total=settings.steps, unit="step") as bar:
        for batch in bar:
            if budget.is_over:
                break
            by_rule = prover.by_rule(batch.goals, batch.bodies)
            by_fact, logits = prover.model(batch.fact_proofs).unbind(1)
            # With the best proof's loss alone, constants would learn nothing from a goal that a rule proves.
            scores = torch.maximum(by_rule, by_fact), by_fact, logits.sigmoid()
            loss = torch.stack([_loss(each, batch.labels) for each in scores]).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            bar.set_postfix_str(f"loss {loss.item():.3f}", refresh=False)
