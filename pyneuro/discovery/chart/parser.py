"""The chart: what each story's chains amount to under a composition table, proved and compiled once."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from string import Template

import torch
from torch import Tensor

from pyneuro.data import Data
from pyneuro.discovery.stories import Chain, Stories
from pyneuro.model.model import Model

# All stories are in one world, so a sub-chain is proved once however many of them have it.
_RULES = Template("""
:- use_module(library(pyneuro)).
:- input(chain/2).
:- weight(composition, [$size, $pairs], [init(zeros)]).
:- weight(stop, [$size], [init(ones)]).
:- activation(identity).

chart([R]) <= stop * onehot(R, $size).
chart(Chain) <= halves(Chain, Left, Right), composition * flatten(sum(outer(chart(Left), chart(Right)))).
halves(Chain, [A|As], [B|Bs]) :- append([A|As], [B|Bs], Chain).

story(Story) <= chain(Story, Chain), sum(chart(Chain)).
""")


@dataclass(frozen=True, slots=True, eq=False)
class Cases:
    """Stories with the same chains, taken together."""

    chains: Sequence[tuple[Chain, ...]]
    labels: Tensor  # [cases, real relations] how many stories have each label


def cases_of(stories: Stories, most_splits: int, seed: int) -> Cases:
    """The shortest cases first, for as long as their sub-chains can be split in `most_splits` ways in all."""
    labels: dict[tuple[Chain, ...], Counter[str]] = defaultdict(Counter)
    for story in stories:
        if len(story.chains[0]) > 1:
            labels[story.chains][story.label] += 1
    order = sorted(labels)
    random.Random(seed).shuffle(order)
    order.sort(key=lambda chains: len(chains[0]))
    kept: list[tuple[Chain, ...]] = []
    seen: set[Chain] = set()
    splits = 0
    for chains in order:
        new = {c[i:j] for c in chains for i in range(len(c)) for j in range(i + 2, len(c) + 1)} - seen
        splits += sum(len(part) - 1 for part in new)
        if kept and splits > most_splits:
            break
        seen |= new
        kept.append(chains)
    counts = [[labels[chains][name] for name in stories.relations] for chains in kept]
    return Cases(kept, torch.tensor(counts, dtype=torch.float64))


class Chart:
    """A table is a tensor [head, first, second] over `names`, which start with the real relations."""

    def __init__(self, cases: Cases, names: Sequence[str]) -> None:
        self.names = names
        self.labels = cases.labels
        self.size = len(names)
        # Double precision: a long chain's score is a product of many small numbers.
        self._model = Model.from_text(_RULES.substitute(size=self.size, pairs=self.size**2)).double()
        place = {name: k for k, name in enumerate(names)}
        facts = (
            f"chain({k}, {[place[name] for name in chain]}).\n"
            for k, chains in enumerate(cases.chains)
            for chain in chains
        )
        queries = [f"story({k})" for k in range(len(cases.chains))]
        self._graph = self._model.ground(Data.from_text("".join(facts)), queries)

    def scores(self, table: Tensor, stop: Tensor | None = None) -> Tensor:
        """[cases, real relations], differentiable in the table and in `stop`, a factor for each edge."""
        given = {
            "composition": table.flatten(1),
            "stop": torch.ones(self.size, dtype=table.dtype) if stop is None else stop,
        }
        own = {id(self._model.weights[name]): tensor for name, tensor in given.items()}
        swapped = {name: own[id(weight)] for name, weight in self._model.named_parameters()}
        scores: Tensor = torch.func.functional_call(self._model, swapped, (self._graph,))
        return scores[:, : self.labels.shape[1]]
