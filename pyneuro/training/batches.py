"""A graph's batches for training: how large they are by default, and which of them stay in memory.

Batches that share much of their proofs each compute that part again. If it grows with the data, as all that
lies behind a hub does, then batches of a fixed size make an epoch's cost grow with the square of the data.
"""

import math
from collections.abc import Iterator

import torch

from pyneuro.compiler.cost import bytes_of, work_of
from pyneuro.distributed import ShardedGraph
from pyneuro.model.graph import Graph
from pyneuro.model.query_set import random_generator
from pyneuro.ranks import everywhere
from pyneuro.training.settings import Settings

AnyGraph = Graph | ShardedGraph

FULL_BATCH_LIMIT = 1024
SMALLEST_BATCH, _LARGEST_BATCH = 128, 2048  # past this, a label costs no less, and steps only get fewer
BATCHES_AN_EPOCH = 48

_MOST_REPEATS = 16  # an epoch may cost this many steps on the whole graph
_FREE_WORK = 1_000_000  # any step takes about as long as this much work, so it is not counted
_UPDATE_WORK = 3  # for each number in a family. Adam moves them all in every step
_SAMPLED_PROBES = 4  # sampled batches cannot be used again, so only a few are measured

# Batches stay in memory up to this many times the graph's own plan, or these bytes if they are more.
_KEPT_COPIES = 4
_KEPT_BYTES = 1 << 29


class Batches:
    """Each epoch's batches, without end.

    Cutting a batch costs more than running it, so batches are drawn once and only their order changes.
    Sampled ones are drawn anew.
    """

    def __init__(self, graph: AnyGraph, settings: Settings, size: int) -> None:
        self.size, self.label_count = int(size), len(graph)
        self.graph, self._settings = graph, settings
        self._positions = graph.batch_positions(size, random_generator(settings.seed))
        self._kept: dict[int, AnyGraph] = {0: graph} if size >= len(graph) else {}
        self._room = max(_KEPT_BYTES, _KEPT_COPIES * bytes_of(local(graph).plan))

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[Iterator[AnyGraph]]:
        random = torch.Generator().manual_seed(self._settings.seed)  # not dropout's: it differs between ranks
        while self._settings.sample is not None:
            seed = int(torch.randint(1 << 62, (), generator=random))
            yield self.graph.batches(self.size, True, seed, self._settings.sample)
        while True:
            yield map(self._batch, torch.randperm(len(self), generator=random).tolist())

    def examples(self) -> Iterator[AnyGraph]:
        """Batches that show what an epoch costs."""
        if (sample := self._settings.sample) is None:
            return map(self._batch, range(len(self)))
        return (self.graph.select(own, sample, seed=0) for own in self._positions[:_SAMPLED_PROBES])

    def _batch(self, number: int) -> AnyGraph:
        if number in self._kept:
            return self._kept[number]
        batch = self.graph.select(self._positions[number])
        if (needed := bytes_of(local(batch).plan)) <= self._room:
            self._kept[number] = batch
            self._room -= needed
        return batch


def batches_for(graph: AnyGraph, settings: Settings, minibatch_size: int | None = None) -> Batches:
    """`minibatch_size` is the default size that an earlier part of the same run chose."""
    if settings.batch_size is not None or len(graph) <= FULL_BATCH_LIMIT:
        return Batches(graph, settings, settings.batch_size or len(graph))
    if minibatch_size is not None:
        return Batches(graph, settings, minibatch_size)
    update = max(everywhere(lambda: _UPDATE_WORK * _family_numbers(local(graph))))
    whole = _work(graph) + update
    size = min(_LARGEST_BATCH, max(SMALLEST_BATCH, math.ceil(len(graph) / BATCHES_AN_EPOCH)))
    batches = Batches(graph, settings, size)
    while len(batches) > _MOST_REPEATS and (repeats := _repeats(batches, whole, update)) > _MOST_REPEATS:
        # A larger batch costs no less, so no size between these two would do.
        doublings = math.ceil(math.log2(repeats / _MOST_REPEATS))
        batches = Batches(graph, settings, batches.size << doublings)
    return batches


def _repeats(batches: Batches, whole: int, update: int) -> float:
    """An epoch's cost, in steps on the whole graph. It stops measuring once that is clearly too high."""
    spent = estimate = 0.0
    for count, batch in enumerate(batches.examples(), start=1):
        spent += max(0, _work(batch) + update - _FREE_WORK) / whole
        estimate = spent * len(batches) / count
        if spent > 1 + _MOST_REPEATS * count / len(batches):
            break
    return estimate


def local(graph: AnyGraph) -> Graph:
    return graph if isinstance(graph, Graph) else graph.local


def _work(graph: AnyGraph) -> int:
    return sum(everywhere(lambda: work_of(local(graph).plan)))


def _family_numbers(graph: Graph) -> int:
    declared = graph.program.weights
    weights = (declared[each.declaration] for each in graph.plan.used_members() if each.declaration >= 0)
    return sum(math.prod(weight.shape) for weight in weights if weight.family and weight.trainable)
