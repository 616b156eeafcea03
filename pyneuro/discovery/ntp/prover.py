"""The rules of prover.pl, with a knowledge base to prove goals from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pyneuro.arrays import Array, groups_of, offsets_of
from pyneuro.data import Data
from pyneuro.discovery.links import Links
from pyneuro.discovery.ntp.templates import SHAPES, Clause
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model

SPREAD = 2.0  # the distance between two symbols at first
NEAR_RELATIONS = 3  # the facts nearest to a goal are sought in this many relations, its own included
_CELLS = 2_000_000  # distances held at once
_GOALS = 20_000  # scored at once
_NONE = -1  # no relation is hidden


@dataclass(frozen=True, slots=True, eq=False)
class Bodies:
    """The proofs of the templates' bodies. They are the same for all the goals between two constants."""

    graph: Graph
    rows: Array  # [queries, 4] the shape's number, the hidden relation, X and Y; sorted

    def select(self, rows: Array) -> "Bodies":
        return Bodies(self.graph.select(rows), self.rows[rows])


class NeuralProver:
    """`pairs` has, for each shape of template, the constants that its body connects."""

    def __init__(
        self,
        links: Links,
        pairs: Mapping[str, Array],
        *,
        copies: int,
        size: int,
        nearest: int,
        seed: int,
        progress: bool = False,
    ) -> None:
        self.links, self.shapes, self.nearest = links, list(pairs), nearest
        start = f"[init(normal({SPREAD / (2 * size) ** 0.5:.6f}))]"
        slots = [(shape, step) for shape in pairs for step in range(len(SHAPES[shape]) + 1)]
        declarations = [
            f"weight(relation(_), [{size}], {start})",
            f"weight(constant(_), [{size}], {start})",
            f"weight(bilinear(_), [{size},{size}])",
            f"weight(slot(_, _), [{copies},{size}], {start})",
            f"weight(copies, [{copies}], [init(ones), fixed])",
            f"limit(groundings, {10**12})",  # max_paths is the limit that users set
        ]
        rules = Path(__file__).with_suffix(".pl").read_text(encoding="utf-8")
        self.model = Model.from_text(rules + "".join(f":- {each}.\n" for each in declarations), seed)
        ways = "".join(f"ways({shape}, [{', '.join(SHAPES[shape])}]).\n" for shape in pairs)
        data = Data.from_text(ways) + Data.from_columns("fact", *links.facts.T)

        relations = range(len(links.relations))
        unifying = [f"unify({shape},{step},{p})" for shape, step in slots for p in relations]
        symbols = self.model.ground(data, [*unifying, "symbols"])
        self.model.weights.fix(symbols)
        self._slots, self._matches = slots, symbols.select(np.arange(len(unifying)))

        rows = [np.c_[np.tile([k, _NONE], (len(own), 1)), own] for k, own in enumerate(pairs.values())]
        if "implication" in pairs:
            hiding = links.facts[self._hides(links.facts)]
            rows.append(np.insert(hiding, 0, self.shapes.index("implication"), 1))
        asked = np.unique(np.concatenate(rows), axis=0)
        queries = [
            f"body({self.shapes[k]},{'none' if hidden == _NONE else hidden},{x},{y})"
            for k, hidden, x, y in asked.tolist()
        ]
        graph = self.model.ground(data, queries, progress=progress)
        self.bodies = Bodies(graph, asked).select(graph.proved.nonzero()[0])

    def _hides(self, goals: Array) -> Array:
        return self.links.holds(goals) & (goals[:, 1] != goals[:, 2])

    def _embeddings(self, family: str, count: int) -> Tensor:
        rows = {name: row for row, name in enumerate(self.model.weights.members(f"{family}(_)"))}
        return self.model.weights[f"{family}(_)"][[rows[f"{family}({k})"] for k in range(count)]]

    def matches(self) -> dict[tuple[str, int], Tensor]:
        """For each shape and step, [relations, copies] how well the two unify. Step 0 is the head."""
        return dict(zip(self._slots, self.model(self._matches).split(len(self.links.relations)), strict=True))

    @torch.no_grad()
    def place(self, copy: int, clause: Clause, pull: float) -> None:
        """Move a template's embeddings towards a rule's relations: all the way if `pull` is 1."""
        weights = self.model.weights
        for step, relation in enumerate((clause.head, *clause.path)):
            weights[f"slot({clause.shape},{step})"][copy].lerp_(weights[f"relation({relation})"], pull)

    def by_rule(self, goals: Array, bodies: Bodies) -> Tensor:
        """Each goal's best proof through a template, or 0."""
        scores = torch.zeros(len(goals), len(self.shapes))
        if not len(bodies.rows):
            return scores.amax(1)
        values, matches = self.model(bodies.graph), self.matches()
        keys = self._keys(bodies.rows[:, 0], bodies.rows[:, 1], bodies.rows[:, 2:])
        for number, shape in enumerate(self.shapes):
            hidden = np.where(self._hides(goals), goals[:, 0], _NONE) if shape == "implication" else _NONE
            wanted = self._keys(number, hidden, goals[:, 1:])
            rows = keys.searchsorted(wanted).clip(max=len(keys) - 1)
            found = keys[rows] == wanted
            # The head is matched here, so that new negatives need no new proofs of the bodies.
            heads = matches[shape, 0].index_select(0, torch.from_numpy(goals[found, 0]))
            proofs = torch.minimum(heads, values.index_select(0, torch.from_numpy(rows[found])))
            scores[found, number] = proofs.max(1).values
        return scores.amax(1)

    def _keys(self, shape: Array | int, hidden: Array | int, pairs: Array) -> Array:
        size = len(self.links.constants)
        kind = shape * (len(self.links.relations) + 1) + hidden + 1
        return (kind * size + pairs[:, 0]) * size + pairs[:, 1]

    def fact_proofs(self, goals: Array) -> Graph:
        """The goals' proofs from the facts that are now nearest to them. The model scores these in order."""
        owners, facts = self._nearest_facts(goals)
        near = Data.from_columns("near", owners, *self.links.facts[facts].T)
        numbers = np.arange(len(goals))
        # Labelled atoms cross the bridge as columns, which is faster than queries as text.
        asked = Data.from_columns("direct", numbers, values=np.zeros((len(goals), 2)))
        return self.model.ground(Data.from_columns("goal", numbers, *goals.T) + near + asked)

    @torch.no_grad()
    def _nearest_facts(self, goals: Array) -> tuple[Array, Array]:
        """Pairs of a goal and a fact. A fact is as far as its farthest symbol, as a proof's score has it."""
        facts, constants = self.links.facts, self._embeddings("constant", len(self.links.constants))
        relations = self._embeddings("relation", len(self.links.relations))
        between = torch.cdist(relations, relations)
        offsets = offsets_of(np.bincount(facts[:, 0]))
        owners, chosen = [], []
        for relation, own in groups_of(goals[:, 0]):
            close = between[relation].argsort()[:NEAR_RELATIONS].tolist()
            pool = np.concatenate([np.arange(offsets[p], offsets[p + 1]) for p in close])
            p, a, b = torch.from_numpy(facts[pool]).T
            for part in np.array_split(own, min(len(own), len(own) * len(pool) // _CELLS + 1)):
                # Facts are the rows, so that each gather copies whole rows.
                far = torch.cdist(constants, constants[goals[part, 1]])[a]
                far.clamp_(min=torch.cdist(constants, constants[goals[part, 2]])[b])
                far.clamp_(min=between[relation, p, None])
                best = pool[far.topk(min(self.nearest + 1, len(pool)), 0, largest=False).indices.T.numpy()]
                # A goal that is a fact is hidden from its own proof.
                other = (facts[best] != goals[part, None]).any(2)
                other &= other.cumsum(1) <= self.nearest
                owners.append(part[other.nonzero()[0]])
                chosen.append(best[other])
        return np.concatenate(owners), np.concatenate(chosen)

    @torch.no_grad()
    def score(self, goals: Array) -> Array:
        """The score of each goal's best proof, other than the goal itself as a fact."""
        parts = np.array_split(goals, len(goals) // _GOALS + 1)
        by_fact = torch.cat([self.model(self.fact_proofs(part))[:, 0] for part in parts])
        return torch.maximum(by_fact, self.by_rule(goals, self.bodies)).numpy()

    @torch.no_grad()
    def decoded(self) -> set[Clause]:
        """Each template as a rule, with each embedding replaced by the nearest relation."""
        matches, clauses = self.matches(), set()
        for shape in self.shapes:
            nearest = [matches[shape, step].argmax(0).tolist() for step in range(len(SHAPES[shape]) + 1)]
            clauses |= {Clause(head, shape, tuple(path)) for head, *path in zip(*nearest, strict=True)}
        return clauses
